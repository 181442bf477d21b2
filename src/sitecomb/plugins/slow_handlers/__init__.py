"""Naming the handlers that take long, and stopping those that pass their time limit."""
