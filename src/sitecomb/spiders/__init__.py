"""What users program against."""
