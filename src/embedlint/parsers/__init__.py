"""This package turns text into trees with spans. Nothing here knows of headers or tools."""
