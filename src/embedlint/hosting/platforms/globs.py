"""This module compiles globs with braces and extended groups, as Firebase reads them."""

from __future__ import annotations

import re
from functools import lru_cache

from embedlint.hosting.common.patterns import PathPattern, sample_of_regex
from embedlint.interp.regex import PatternError, compile_pattern

_TOKEN = r"(?s)\\.|/\*\*(?=[/},]|$)|[?*+@!]\(|\[[^\]]+\]|\*+|:[A-Za-z]\w*\*?|."
_IN_SEGMENT = "[^/]*"
_GROUP_ENDS = {"@(": ")", "?(": ")?", "*(": ")*", "+(": ")+", "!(": f")(?:/|$)){_IN_SEGMENT}", "{": ")"}


@lru_cache(maxsize=4096)
def compile_glob(source: str, *, captures: bool = False) -> PathPattern:
    """Compile a glob.

    `**` as a whole segment crosses folders, and a leading `!` negates. Only redirects have `:name` captures.
    """
    glob = "/" + source.removeprefix("!").removeprefix("/")
    regex, names = "", []
    open_groups: list[str] = []
    for found in re.finditer(_TOKEN, glob):
        token, inside = found[0], open_groups[-1] if open_groups else ""
        if token == "/**":
            regex += "(?:/.*)?" if glob.startswith("/", found.end()) else "/.*"
        elif token in _GROUP_ENDS:
            open_groups.append(token)
            if token == "!(" and glob[found.start() - 1] == "/":
                regex += "(?=[^/])"
            regex += "(?!(?:" if token == "!(" else "(?:"
        elif inside and token == ("}" if inside == "{" else ")"):
            regex += _GROUP_ENDS[open_groups.pop()]
        elif inside and token == ("," if inside == "{" else "|"):
            regex += "|"
        elif token.startswith("*"):
            regex += "[^/]+" if glob[found.start() - 1] == "/" and found.end() == len(glob) else _IN_SEGMENT
        elif captures and token.startswith(":") and len(token) > 1:
            names.append(token.strip(":*"))
            # `/old/:path*` also matches `/old`.
            if token.endswith("*") and regex.endswith("/"):
                regex = regex.removesuffix("/") + "(?:/|$)"
            regex += "(.*)" if token.endswith("*") else "([^/]+)"
        elif token.startswith("[") and len(token) > 1:
            regex += token.replace("[!", "[^", 1)
        else:
            regex += "[^/]" if token == "?" else re.escape(token.removeprefix("\\") or token)
    if open_groups:
        raise PatternError(f"in the glob `{source[:80]}`, a `{open_groups[-1]}` is not closed")
    if source.startswith("!"):
        return PathPattern(compile_pattern(f"^(?!{regex}/?$)"), (), "/")
    return PathPattern(compile_pattern(f"^{regex}/?$"), tuple(names), sample_of_regex(regex))
