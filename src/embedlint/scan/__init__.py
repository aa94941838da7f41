"""This package lists what files may put into pages, and decides on whatever no reader accounts for."""
