"""This package holds the rules about the code that a page takes from other people."""
