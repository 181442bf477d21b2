"""Later runs: asking only for what has changed, and keeping what an earlier run knew."""
