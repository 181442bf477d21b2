"""A site's frame: what its pages repeat around their own content."""
