"""Rules about `Permissions-Policy` and the other policy headers."""
