"""A stored run as files: records, chunks, a Markdown folder and llms.txt. Start reading at `exporting.py`."""
