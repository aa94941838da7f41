"""This package says who gets what, as plain data: the map of a project, and the changes between two states of it."""
