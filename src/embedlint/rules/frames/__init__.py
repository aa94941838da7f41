"""This package holds the rules about frames and what is handed to them."""
