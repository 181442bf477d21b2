"""What became of one URL, and why."""
