"""This package reads a project's files, its packages and its configuration."""
