"""Evaluate programs and regular expressions within limits. No code of the project is run."""
