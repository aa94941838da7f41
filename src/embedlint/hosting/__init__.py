"""This package determines which headers a URL gets, from which lines, and which file or template it sends."""
