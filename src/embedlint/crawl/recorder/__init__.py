"""This package records what a project's Playwright tests reach, by hooks that the test runner loads."""
