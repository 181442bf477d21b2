"""The commands: parse arguments, call the library, print.

Each command is a module of its own, so that it imports only what it needs.
"""
