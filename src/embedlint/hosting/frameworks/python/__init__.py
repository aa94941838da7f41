"""Model Django, Flask and FastAPI."""
