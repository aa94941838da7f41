"""This package holds the rules about the use of embedlint itself."""
