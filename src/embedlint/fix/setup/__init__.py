"""The files that `embedlint init` adds to a repository."""
