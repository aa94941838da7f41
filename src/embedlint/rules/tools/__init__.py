"""This package holds the rules about how a tool is defined."""
