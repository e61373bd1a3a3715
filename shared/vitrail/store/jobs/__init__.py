"""Background jobs, and the leases under which workers take their steps. `vitrail.jobs` runs them."""
