"""Each module has a language's rules for names and calls, and the part of its standard library that builds values."""
