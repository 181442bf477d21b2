"""A page as Markdown, and what is made of that: sections, chunks and files. Start reading at `writing.py`."""
