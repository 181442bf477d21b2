"""Keeping spiders running on their cron."""
