"""Reading sitemaps: XML, text and feeds, gzipped or not, a chunk at a time."""
