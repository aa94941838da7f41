"""What a tool's `execute` is seen to do."""
