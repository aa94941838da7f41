"""The formats of `embedlint map`, each with `render(surface)`."""
