"""Whether a page has changed, and in which words."""
