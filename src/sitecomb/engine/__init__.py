"""The crawl itself: what is fetched next, how fast, and what becomes of each answer."""
