"""Model application frameworks, with one package for each language or framework."""
