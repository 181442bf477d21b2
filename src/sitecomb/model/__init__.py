"""The values that every other package passes around, the errors, and the one table of options."""
