"""This package keeps what earlier runs learned of a project, so that it need not be worked out again."""
