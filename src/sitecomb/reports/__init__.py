"""Answers read from a store."""
