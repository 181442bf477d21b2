"""Watching a program's data from run to run: what has changed, and telling someone."""
