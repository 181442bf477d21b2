"""Learning which shapes of URL bring real pages, and leaving the others. Start reading at `plugin.py`."""
