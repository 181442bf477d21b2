"""The optional features. Each meets the engine only through the hooks of `engine/plugin.py`."""
