"""Records as files: JSON Lines, JSON, CSV, Excel and Parquet."""
