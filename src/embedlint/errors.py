"""The one exception that users see."""


class UsageError(Exception):
    """embedlint could not run. The message is printed as it is, and the exit status is 2."""
