"""The faults of a site, from a run."""
