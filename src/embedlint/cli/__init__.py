"""This package is the command line: flags, commands, output and exit status."""
