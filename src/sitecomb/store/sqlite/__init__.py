"""A project in a file, crawled by one process."""
