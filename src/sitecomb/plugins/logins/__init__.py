"""Being logged in: keeping the session, and noticing when it has ended."""
