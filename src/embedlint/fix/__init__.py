"""This package rewrites files: it applies edits and writes them safely."""
