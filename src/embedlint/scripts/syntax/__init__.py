"""This package answers questions about code from its syntax tree, with no evaluation."""
