"""Rules about the use of embedlint itself."""
