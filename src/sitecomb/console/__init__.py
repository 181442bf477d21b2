"""The web console: pages, and a JSON API for the same."""
