"""A linter for header and embed configuration. The command line is its interface; every module is private."""

__version__ = "0.2.0"
__all__ = ["__version__"]
