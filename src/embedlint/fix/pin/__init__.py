"""This package writes integrity hashes for third-party scripts."""
