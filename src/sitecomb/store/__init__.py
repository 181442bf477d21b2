"""Where projects, runs, the queue and the results are kept."""
