"""Getting one response for one request: over HTTP, from a folder, or through a browser."""
