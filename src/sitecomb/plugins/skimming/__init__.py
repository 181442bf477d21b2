"""A second process reads the titles and links of pages that come faster than one core can: parsing holds the GIL."""
