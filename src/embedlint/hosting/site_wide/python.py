"""This module gives a Python framework a header for every page. A view's own header is left as it is."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from embedlint.core.source import Source, Span
from embedlint.hosting.site_wide.addition import (
    HEADER,
    Addition,
    Goal,
    after,
    found_in,
    inside,
    new_file,
    quoted,
)
from embedlint.project.paths import folder_of, is_within

_DJANGO_MODULE = "permissions_policy"


def flask(goal: Goal) -> Iterator[Addition]:
    importing = "\n    from flask import request\n" if goal.policy.closed_sections else ""
    yield _after_application(goal, f"after_request\ndef set_permissions_policy(response):{importing}", "request.path")


def fastapi(goal: Goal) -> Iterator[Addition]:
    opening = "async def set_permissions_policy(request, call_next):\n    response = await call_next(request)"
    yield _after_application(goal, f'middleware("http")\n{opening}', "request.url.path")


def _after_application(goal: Goal, opening: str, path: str) -> Addition:
    made_at = goal.host.span
    assignment = _assignment_at(made_at)
    name = ast.unparse(_target(assignment)) if assignment else "app"
    lines = f'@{name}.{opening}\n    response.headers.setdefault("{HEADER}", {_value(goal, path)})\n    return response'
    if assignment is None:
        return Addition(f"after the application is made, at {made_at.path}:{made_at.line}", lines)
    first, last = (made_at.source.line_span(line or 1) for line in (assignment.lineno, assignment.end_lineno))
    gap = "\n" if assignment.col_offset else "\n\n"
    is_spaced = not made_at.source.line_span(last.line + 1).text.strip()
    return after(first._replace(end=last.end), lines if is_spaced else lines + gap, gap=gap)


def _value(goal: Goal, path: str) -> str:
    """Return an expression for the policy of the request whose path is the expression `path`."""
    policy = goal.policy
    if not policy.closed_sections:
        return quoted(policy.value)
    prefixes = " ".join(f'"{section}/",' for section in policy.closed_sections)
    return f'{quoted(policy.closed_value)} if f"{{{path}}}/".startswith(({prefixes})) else {quoted(policy.value)}'


def _assignment_at(span: Span) -> ast.Assign | ast.AnnAssign | None:
    try:
        nodes = ast.walk(ast.parse(span.source.text))
    except (SyntaxError, ValueError):
        return None
    assignments = (node for node in nodes if isinstance(node, ast.Assign | ast.AnnAssign))
    return next((node for node in assignments if node.lineno <= span.line <= (node.end_lineno or 0)), None)


def _target(assignment: ast.Assign | ast.AnnAssign) -> ast.expr:
    return assignment.targets[0] if isinstance(assignment, ast.Assign) else assignment.target


def django(goal: Goal) -> Iterator[Addition]:
    """Add a middleware to the package that holds the URLs, since Django has no setting for this header."""
    lines = (
        "def middleware(get_response):\n"
        "    def set_policy(request):\n"
        "        response = get_response(request)\n"
        f'        response.setdefault("{HEADER}", {_value(goal, "request.path")})\n'
        "        return response\n\n"
        "    return set_policy"
    )
    settings = [goal.host.span.source, *_other_settings(goal)]
    listing = next(filter(None, (found_in(file, r"^[ \t]*MIDDLEWARE\b[^=\n]*= *[\[(]") for file in settings)), None)
    settings = [listing.source, *settings] if listing else settings  # another module may serve other URLs
    urls = next(filter(None, (found_in(file, r"""(?<=^ROOT_URLCONF = ["'])\w+(?=\.)""") for file in settings)), None)
    package = urls and next((path for path in _packages_above(urls.path) if f"/{path}".endswith(f"/{urls.text}")), None)
    if not (listing and urls and package):
        yield Addition("to a module of yours, and list the function first in `MIDDLEWARE`", lines)
        return
    yield new_file(goal, f"{_DJANGO_MODULE}.py", lines, package)
    yield inside(listing, f'"{urls.text}.{_DJANGO_MODULE}.middleware",')


def _other_settings(goal: Goal) -> Iterator[Source]:
    for path in goal.project.ending(".py"):
        if is_within(path, goal.host.folder) and "settings" in path and goal.project.mentions(path, b"MIDDLEWARE"):
            yield goal.project.read(path)


def _packages_above(path: str) -> Iterator[str]:
    while path := folder_of(path):
        yield path
