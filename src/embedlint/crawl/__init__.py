"""From a URL or a HAR file to responses."""
