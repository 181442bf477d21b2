"""Reading and writing sitemaps.

`reader` takes XML, text or a feed, gzipped or not, a chunk at a time. `markup` cuts XML into elements, `fields` makes
an entry of each, and `values` reads their URLs, dates and numbers. `writer` does the reverse. `strict` and
`extensions` say what a search engine would refuse.
"""
