"""This package turns a URL or a HAR file into responses."""
