"""This package writes the files that `embedlint init` adds to a repository."""
