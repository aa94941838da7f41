"""This package determines what a tool's `execute` is seen to do."""
