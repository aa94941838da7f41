"""This package joins files, hosts and responses into sites and pages. It knows no file syntax."""
