"""Feature names, vendors, word lists and library call shapes, each with its source."""
