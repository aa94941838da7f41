"""This module gives a platform a header for every page. It goes first, so that a route's own rule still wins."""

from __future__ import annotations

import json
from collections.abc import Iterator
from textwrap import dedent

from embedlint.core.source import Source
from embedlint.core.values import Fields, Items, Value, field_of
from embedlint.hosting.site_wide.addition import (
    HEADER,
    Addition,
    Goal,
    at_end,
    at_start,
    before,
    found_in,
    inside,
    new_file,
    quoted,
)
from embedlint.parsers.structured import ParseError, items_of, read_json
from embedlint.project.paths import join


def netlify(goal: Goal) -> Iterator[Addition]:
    config = goal.host.span.source
    if not config.path.endswith(".toml") or _headers_file(goal):
        yield from headers_file(goal)
        return
    lines = "\n\n".join(
        f'[[headers]]\n  for = "{pattern}"\n  [headers.values]\n    {HEADER} = {quoted(value)}'
        for pattern, value in goal.policy.by_route("/*", "{}/*")
    )
    first_rule = found_in(config, r"^[ \t]*\[\[headers]]")
    yield before(first_rule, lines) if first_rule else at_end(config, lines)


def headers_file(goal: Goal) -> Iterator[Addition]:
    """Add to `_headers`. On Cloudflare, `/admin/*` misses `/admin`, and a second `/*` would replace the first."""
    file = _headers_file(goal)
    rules = [f"{pattern}\n  {HEADER}: {value}" for pattern, value in goal.policy.by_route("/*", "{}", "{}/*")]
    if general_rule := found_in(file, r"^/\*(?=[ \t\r]*$)"):
        yield inside(general_rule, f"{HEADER}: {goal.policy.value}")
        if rules[1:]:
            yield at_end(general_rule.source, "\n".join(rules[1:]))
    elif file:
        yield at_start(file, "\n".join(rules))
    else:
        served = (mount.folder for mount in goal.host.mounts if mount.folder in goal.project.folders)
        yield new_file(goal, "_headers", "\n".join(rules), next(served, join(goal.host.folder, "public")))


def _headers_file(goal: Goal) -> Source | None:
    published = (join(mount.folder, "_headers") for mount in goal.host.mounts)
    paths = (path for path in (*sorted(goal.host.claimed), *published) if path.endswith("_headers"))
    return next((goal.project.read(path) for path in paths if path in goal.project.files), None)


def vercel(goal: Goal) -> Iterator[Addition]:
    """Add to `headers`, or to the older `routes`, beside which Vercel refuses `headers`."""
    config = _config(goal)
    if items_of(config, "routes"):
        yield _first_under(
            config, "routes", [{"src": "/(.*)", "headers": {HEADER: goal.policy.value}, "continue": True}]
        )
    else:
        yield _first_under(config, "headers", _rules(goal, "/(.*)", "{}", "{}/(.*)"))


def firebase(goal: Goal) -> Iterator[Addition]:
    hosting = field_of(_config(goal), "hosting")
    site = next((value for value in items_of(hosting) if value.span.end > goal.host.span.start), hosting)
    yield _first_under(site, "headers", _rules(goal, "**", "{}{,/**}"))


def azure(goal: Goal) -> Iterator[Addition]:
    yield _first_under(_config(goal), "globalHeaders", {HEADER: goal.policy.value})


def _rules(goal: Goal, *patterns: str) -> list[object]:
    routes = goal.policy.by_route(*patterns)
    return [{"source": source, "headers": [{"key": HEADER, "value": value}]} for source, value in routes]


def _config(goal: Goal) -> Value | None:
    try:
        return read_json(goal.host.span.source)
    except ParseError:
        return None


def _first_under(parent: Value | None, key: str, members: object) -> Addition:
    """Put the members of a list or an object first in `parent[key]`, which is made if need be."""
    holder, lines = field_of(parent, key), _written(members)
    if holder is None:
        holder, lines = parent, _written({key: members})
    if not isinstance(holder, Items | Fields):
        return Addition("to the platform's config", lines)
    is_empty = not (holder.items if isinstance(holder, Items) else holder.fields)
    return inside(holder.span._replace(end=holder.span.start + 1), lines if is_empty else f"{lines},")


def _written(members: object) -> str:
    """Return the members of a list or an object, without the brackets around them."""
    return dedent(json.dumps(members, indent=2)[1:-1]).strip()
