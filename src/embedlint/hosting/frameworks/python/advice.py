"""Write the Python code that sets a policy on one route."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

from embedlint.core.source import Span
from embedlint.core.values import HOLE
from embedlint.hosting.common.samples import has_parameters, route_pattern


def path_test(route: str, path: str) -> str:
    """Return Python code that tests whether the expression `path` is on a route."""
    prefix = re.fullmatch(rf"([^:{HOLE}]*/):\w+\*", route)
    if prefix:
        return f"{path}.startswith({quoted(prefix[1])})"
    if has_parameters(route):
        return f"re.fullmatch({quoted(route_pattern(route))}, {path})"
    return f"{path} == {quoted(route)}"


def quoted(value: str) -> str:
    return f'"{value}"' if repr(value) == f"'{value}'" and '"' not in value else repr(value)


def snippet(where: str, lines: Sequence[str], imports: Iterable[str] = ()) -> str:
    needed = ["import re", *imports] if any("re.fullmatch" in line for line in lines) else imports
    return "\n".join([f"# {where}", *needed, *lines])


def application_name(made_at: Span) -> str:
    before = made_at.source.text[made_at.source.line_span(made_at.line).start : made_at.start]
    found = re.match(r"\s*([\w.]+)\s*[:=]", before)
    return found[1] if found else "app"
