"""This module determines where a server or a proxy gets a header for every page."""

from __future__ import annotations

from collections.abc import Iterator

from embedlint.hosting.common.interface import Effect
from embedlint.hosting.common.samples import route_name
from embedlint.hosting.site_wide.addition import (
    HEADER,
    Addition,
    Goal,
    after,
    at_start,
    before,
    double_quoted,
    found_in,
    inside,
    new_file,
    quoted,
    starts_line,
)
from embedlint.project.paths import folder_of, is_within


def nginx(goal: Goal) -> Iterator[Addition]:
    """Add the line to each level that has any `add_header`, since one at a level drops the inherited ones."""
    server, policy = goal.host.span, goal.policy
    value = quoted(policy.value)
    if policy.closed_sections and server.text.startswith("server") and starts_line(server):
        # Unlike a location's header, `$request_uri` outlives internal redirects.
        choices = f'    "~{policy.sections_pattern}([/?]|$)" {quoted(policy.closed_value)};\n    default {value};'
        value = f"$permissions_policy_{route_name(server.path)}_{server.line}"
        yield before(server, f"map $request_uri {value} {{\n{choices}\n}}")
    line = f"add_header {HEADER} {value} always;"
    for response in goal.responses:
        sent = [step.span for step in response.steps if step.effect is Effect.SET]
        if directives := [span for span in sent if span.text.startswith("add_header")]:
            yield after(directives[-1], line)
        elif server.text.startswith("server") and (opening := found_in(server.source, r"\{", server.start)):
            yield inside(server._replace(end=opening.end), line)
        else:
            yield at_start(server.source, line)


def apache(goal: Goal) -> Iterator[Addition]:
    """Add the line inside `<IfModule>`: without mod_headers, a bare one would stop the server or fail requests."""
    lines = f"<IfModule mod_headers.c>\n    Header always set {HEADER} {double_quoted(goal.policy.value)}\n</IfModule>"
    section = goal.host.span
    root = next((mount.folder for mount in goal.host.mounts if mount.prefix == "/"), None)
    if section.path.endswith(".htaccess") and root is not None and not is_within(root, folder_of(section.path)):
        yield new_file(goal, ".htaccess", lines, root)  # the present file covers only its own subfolder
    elif section.text.startswith("<"):
        yield inside(section, lines)
    else:
        yield at_start(section.source, lines)


def caddy(goal: Goal) -> Iterator[Addition]:
    """Add a `header`, with `?` if a route has its own, which a general one would overwrite."""
    has_others = any(header.key == HEADER.lower() for header in goal.host.written)
    lines = f"header {'?' if has_others else ''}{HEADER} {double_quoted(goal.policy.value)}"
    if sections := goal.policy.closed_sections:
        lines += f"\n@sensitive path {' '.join(f'{section} {section}/*' for section in sections)}"
        lines += f"\nheader @sensitive {{\n\t{HEADER} {double_quoted(goal.policy.closed_value)}\n\tdefer\n}}"
    site = goal.host.span
    last_line = site.source.line_span(site.source.position(site.end)[0])
    yield inside(site._replace(end=last_line.end), lines)


def haproxy(goal: Goal) -> Iterator[Addition]:
    yield inside(goal.host.span, f"http-response set-header {HEADER} {quoted(goal.policy.value)}")
