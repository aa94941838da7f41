"""This package defines spans, values, URLs, header lines and findings, which every layer uses."""
