"""The workers that are alive, and figures on what they do."""
