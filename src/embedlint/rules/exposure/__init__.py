"""This package holds the rules about who can call a tool."""
