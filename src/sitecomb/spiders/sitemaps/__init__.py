"""Reading sitemaps with no crawl: the loader, `Sitemap`, and what `sitecomb urls` lists."""
