"""This package holds the rules about `Permissions-Policy` and the other policy headers."""
