"""Getting one answer for one request."""
