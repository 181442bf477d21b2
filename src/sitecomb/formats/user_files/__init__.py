"""The lists and settings that users write, read as people and spreadsheets save them."""
