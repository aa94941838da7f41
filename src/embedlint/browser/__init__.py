"""What a browser does with a response. Pure functions, no I/O."""
