"""What changes when several workers share a run in PostgreSQL."""
