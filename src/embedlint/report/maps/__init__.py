"""This package has the formats of `embedlint map`, each with a `render` function."""
