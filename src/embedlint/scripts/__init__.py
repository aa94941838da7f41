"""This package determines what JavaScript and TypeScript put in a page: tools, frames, scripts and forms."""
