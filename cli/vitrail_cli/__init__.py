"""The `vitrail` command and the embedded stack."""
