"""Where a hosting platform gets a header for every page. It goes first, so that a route's own rule still wins."""

from __future__ import annotations

import json
from collections.abc import Iterator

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
)
from embedlint.parsers.structured import ParseError, items_of, read_json
from embedlint.project.paths import join


def netlify(goal: Goal) -> Iterator[Addition]:
    config = goal.host.span.source
    if not config.path.endswith(".toml") or _headers_file(goal):
        yield from cloudflare(goal)
        return
    lines = f'[[headers]]\n  for = "/*"\n  [headers.values]\n    {HEADER} = {goal.in_either_quotes}'
    first_rule = found_in(config, r"^[ \t]*\[\[headers]]")
    yield before(first_rule, lines) if first_rule else at_end(config, lines)


def cloudflare(goal: Goal) -> Iterator[Addition]:
    """On Pages, a second rule for `/*` would replace the first."""
    line, file = f"{HEADER}: {goal.policy}", _headers_file(goal)
    if general_rule := found_in(file, r"^/\*(?=[ \t\r]*$)"):
        yield inside(general_rule, line)
    elif file:
        yield at_start(file, f"/*\n  {line}")
    else:
        served = (mount.folder for mount in goal.host.mounts if mount.folder in goal.project.folders)
        yield new_file(goal, "_headers", f"/*\n  {line}", next(served, join(goal.host.folder, "public")))


def _headers_file(goal: Goal) -> Source | None:
    published = (join(mount.folder, "_headers") for mount in goal.host.mounts)
    paths = (path for path in (*sorted(goal.host.claimed), *published) if path.endswith("_headers"))
    return next((goal.project.read(path) for path in paths if path in goal.project.files), None)


def vercel(goal: Goal) -> Iterator[Addition]:
    """Vercel refuses `headers` beside the older `routes`."""
    config = _config(goal)
    if items_of(field_of(config, "routes")):
        yield _first_under(config, "routes", [{"src": "/(.*)", "headers": {HEADER: goal.policy}, "continue": True}])
    else:
        yield _first_under(config, "headers", [{"source": "/(.*)", "headers": [{"key": HEADER, "value": goal.policy}]}])


def firebase(goal: Goal) -> Iterator[Addition]:
    hosting = field_of(_config(goal), "hosting")
    site = next((each for each in items_of(hosting) if each.span.end > goal.host.span.start), hosting)
    yield _first_under(site, "headers", [{"source": "**", "headers": [{"key": HEADER, "value": goal.policy}]}])


def azure(goal: Goal) -> Iterator[Addition]:
    yield _first_under(_config(goal), "globalHeaders", {HEADER: goal.policy})


def _config(goal: Goal) -> Value | None:
    try:
        return read_json(goal.host.span.source)
    except ParseError:
        return None


def _first_under(parent: Value | None, key: str, members: object) -> Addition:
    """Put the members of a list or an object first in `parent[key]`, which is made if need be."""
    holder, lines = field_of(parent, key), json.dumps(members)[1:-1]
    if holder is None:
        holder, lines = parent, json.dumps({key: members})[1:-1]
    if not isinstance(holder, Items | Fields):
        return Addition("to the platform's config", lines)
    is_empty = not (holder.items if isinstance(holder, Items) else holder.fields)
    return inside(holder.span._replace(end=holder.span.start + 1), lines if is_empty else f"{lines},")
