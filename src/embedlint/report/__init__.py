"""This package has one module per output format, each with `render(report)`."""
