"""Telling a bad page from a bad moment: hosts that are down, and hosts that block the crawl."""
