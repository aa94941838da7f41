"""This module handles paths from a project's root, with `/`. A folder has no trailing slash, and the root is ""."""

from __future__ import annotations

import posixpath
import re
import warnings
from collections.abc import Callable, Iterable, Iterator


def folder_of(path: str) -> str:
    return path.rpartition("/")[0]


def lineage(folder: str) -> Iterator[str]:
    """Yield a folder and those above it, nearest first, ending with the root."""
    while folder:
        yield folder
        folder = folder_of(folder)
    yield ""


def is_within(path: str, folder: str) -> bool:
    return not folder or path == folder or path.startswith(folder + "/")


def join(folder: str, relative: str) -> str:
    """Resolve `relative` from `folder`. The result starts with `..` if it leaves the project."""
    joined = posixpath.normpath(f"{folder or '.'}/{relative}")
    return "" if joined == "." else joined


def path_matcher(patterns: Iterable[str]) -> Callable[[str], bool | None]:
    """Build a test of paths against `.gitignore` patterns. It gives `None` for a path that none of them mentions."""
    lines = list(patterns)
    if not lines:
        return lambda path: None
    from pathspec import GitIgnoreSpec

    with warnings.catch_warnings(action="ignore"):  # `[[slug]]` makes a regular expression that Python frowns at
        spec = GitIgnoreSpec.from_lines(lines, backend="simple")
    return lambda path: spec.check_file(path).include


def pattern_below(folder: str, pattern: str) -> str:
    """Rewrite a pattern of a `.gitignore` in `folder` as one of the root's."""
    if not folder:
        return pattern
    negation, body = ("!", pattern[1:]) if pattern.startswith("!") else ("", pattern)
    is_anchored = "/" in body.rstrip("/")
    literal_folder = re.sub(r"([][*?\\])", r"\\\1", folder)
    return f"{negation}/{literal_folder}/{body.lstrip('/') if is_anchored else f'**/{body}'}"


def is_pattern(line: str) -> bool:
    """Return whether git heeds this line, which it does not for one that ends in a backslash, for example."""
    try:
        path_matcher([line])
    except (ValueError, re.error):
        return False
    return True
