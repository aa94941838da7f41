"""Rules about how a tool is defined."""
