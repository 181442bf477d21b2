"""The processes that a scheduler, the console and `--workers` start."""
