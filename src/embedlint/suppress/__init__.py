"""This package hides the findings that a project has chosen to live with, by comments and the baseline."""
