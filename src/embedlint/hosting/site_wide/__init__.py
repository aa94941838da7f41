"""This package determines where a Permissions-Policy for a whole site goes, on each stack."""
