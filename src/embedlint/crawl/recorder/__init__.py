"""Records what a project's own Playwright tests reach, by hooks that its test runner loads from the environment."""
