"""This module determines where a JavaScript framework gets a header for every page."""

from __future__ import annotations

import re
from collections.abc import Iterator
from textwrap import indent

from embedlint.hosting.site_wide.addition import HEADER, Addition, Goal, after, inside, new_file, quoted
from embedlint.parsers.javascript import Code
from embedlint.project.packages import first_script


def nextjs(goal: Goal) -> Iterator[Addition]:
    entries = "\n".join(
        f'{{ source: "{source}", headers: [{{ key: "{HEADER}", value: {quoted(value)} }}] }},'
        for source, value in goal.policy.by_route("/:path*", "{}/:path*")
    )
    option = f"async headers() {{\n  return [\n{indent(entries, '    ')}\n  ];\n}},"
    yield _in_config(goal, "next.config", "headers", entries, option)


def nuxt(goal: Goal) -> Iterator[Addition]:
    routes = goal.policy.by_route("/**", "{}", "{}/**")
    entries = "\n".join(f'"{route}": {{ headers: {{ "{HEADER}": {quoted(value)} }} }},' for route, value in routes)
    yield _in_config(goal, "nuxt.config", "routeRules", entries, f"routeRules: {{\n{indent(entries, '  ')}\n}},")


def express(goal: Goal) -> Iterator[Addition]:
    request = "req" if goal.policy.closed_sections else "_req"
    setting = f'res.setHeader("{HEADER}", {_value(goal, "req.path")});'
    yield _first_middleware(goal, f"({request}, res, next) => {{\n  {setting}\n  next();\n}}")


def fastify(goal: Goal) -> Iterator[Addition]:
    request = "request" if goal.policy.closed_sections else "_request"
    value = _value(goal, 'request.url.split("?")[0]')
    hook = f'async ({request}, reply) => {{\n  reply.header("{HEADER}", {value});\n}}'
    yield _first_middleware(goal, f'"onRequest", {hook}', "addHook")


def hono(goal: Goal) -> Iterator[Addition]:
    setting = f'c.header("{HEADER}", {_value(goal, "c.req.path")});'
    yield _first_middleware(goal, f"async (c, next) => {{\n  await next();\n  {setting}\n}}")


def sveltekit(goal: Goal) -> Iterator[Addition]:
    """Add a call of `setHeaders`, which also works on a fetched response, whose headers are immutable."""
    line = f'event.setHeaders({{ "{HEADER}": {_value(goal, "event.url.pathname")} }});'
    if path := first_script(goal.project, goal.host.folder, "src/hooks.server", "src/hooks.server/index"):
        yield Addition(f"first in `handle` in {path}", line)
    else:
        hook = f"export async function handle({{ event, resolve }}) {{\n  {line}\n  return resolve(event);\n}}"
        yield new_file(goal, "src/hooks.server.js", hook)


def astro(goal: Goal) -> Iterator[Addition]:
    """Add a hook that copies the response, since one that was fetched has immutable headers."""
    line = f'response.headers.set("{HEADER}", {_value(goal, "context.url.pathname")});'
    if path := first_script(goal.project, goal.host.folder, "src/middleware", "src/middleware/index"):
        yield Addition(f"to `onRequest` in {path}, just before it returns the response", line)
    else:
        body = f"const rendered = await next();\nconst response = new Response(rendered.body, rendered);\n{line}"
        hook = f"export async function onRequest(context, next) {{\n{indent(body, '  ')}\n  return response;\n}}"
        yield new_file(goal, "src/middleware.js", hook)


def react_router(goal: Goal) -> Iterator[Addition]:
    where = "to entry.server, which `react-router reveal` writes, just before it makes the response"
    yield Addition(where, f'responseHeaders.set("{HEADER}", {_value(goal, "new URL(request.url).pathname")});')


def _value(goal: Goal, path: str) -> str:
    """Return an expression for the policy of the request whose path is the expression `path`."""
    policy = goal.policy
    if not policy.closed_sections:
        return quoted(policy.value)
    pattern = f"{policy.sections_pattern}(/|$)".replace("/", "\\/")
    return f"/{pattern}/i.test({path}) ? {quoted(policy.closed_value)} : {quoted(policy.value)}"


def _first_middleware(goal: Goal, arguments: str, method: str = "use") -> Addition:
    made_at = goal.host.span
    code = Code(made_at.source, made_at.source.text)
    before = made_at.source.line_span(made_at.line).text[: made_at.column - 1]
    named = re.search(r"([\w$.]+)\s*(?::[^=]*)?=\s*$", before)
    line = f"{named[1] if named else 'app'}.{method}({arguments});"
    blocks = ("program", "statement_block")
    statement = next((node for node in code.around(made_at.start) if node.parent and node.parent.type in blocks), None)
    if named is None or statement is None:
        return Addition(f"to {made_at.path}, before the routes and static files", line)
    return after(code.span(statement), line)


def _in_config(goal: Goal, stem: str, key: str, entry: str, whole_option: str) -> Addition:
    """Put `entry` first in the option `key` of a config file's export, or else add the whole option."""
    from embedlint.hosting.frameworks.javascript.configs import FrameworkConfig
    from embedlint.hosting.frameworks.javascript.runtime import Runtime

    path = first_script(goal.project, goal.host.folder, stem)
    if path is None:
        body = indent(whole_option, "  ")
        return new_file(goal, f"{stem}.mjs", f"const config = {{\n{body}\n}};\n\nexport default config;")
    config = FrameworkConfig(Runtime(goal.project, goal.host.folder), path, goal.host.span)
    if opening := config.opening_of(key):
        return inside(opening, entry)
    if config.has(key):
        return Addition(f"as the first entry of `{key}` in {path}", entry)
    if opening := config.opening_of():
        return inside(opening, whole_option)
    return Addition(f"to the config in {path}", whole_option)
