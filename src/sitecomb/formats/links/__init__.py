"""What a page refers to: its links, its fragments and the files that it loads."""
