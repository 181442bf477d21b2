"""Calling a user's function, and what it can do."""
