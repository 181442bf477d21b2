"""A site's sitemap, from a run."""
