"""Hosting platforms: a config file beside the static files that it serves."""
