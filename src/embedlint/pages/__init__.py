"""Joins files, hosts and responses into sites and pages. Knows no file syntax."""
