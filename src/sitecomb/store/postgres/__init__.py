"""A project in a PostgreSQL schema, crawled by any number of workers."""
