"""This package works out the narrowest Permissions-Policy for each site, and writes it."""
