"""Telling whether a link may change something on its site, from its URL and its markup."""
