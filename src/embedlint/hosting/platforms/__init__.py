"""This package models hosting platforms, each of which has a config file beside the files that it serves."""
