"""Rules about frames and what is handed to them."""
