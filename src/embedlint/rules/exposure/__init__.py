"""Rules about who can call a tool."""
