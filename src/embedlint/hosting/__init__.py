"""For this URL: which headers, from which lines, and which file or template."""
