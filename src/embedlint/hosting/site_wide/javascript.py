"""Where a JavaScript framework gets a header for every page."""

from __future__ import annotations

import re
from collections.abc import Iterator
from textwrap import indent
from typing import TYPE_CHECKING

from embedlint.core.source import Source
from embedlint.hosting.site_wide.addition import (
    HEADER,
    Addition,
    Goal,
    after,
    inside,
    new_file,
    quoted,
)
from embedlint.parsers.javascript import FUNCTIONS, Code, part, parts, unwrapped, uses_of

if TYPE_CHECKING:
    from tree_sitter import Node

_SUFFIXES = ("js", "mjs", "ts", "cjs", "mts")
_MAX_STEPS = 20  # from an export to the literal that it stands for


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
    """A response that was fetched has immutable headers, and `setHeaders` is safe from that."""
    line = f'event.setHeaders({{ "{HEADER}": {_value(goal, "event.url.pathname")} }});'
    if file := _hook_file(goal, "src/hooks.server"):
        yield Addition(f"first in `handle` in {file.path}", line)
    else:
        hook = f"export async function handle({{ event, resolve }}) {{\n  {line}\n  return resolve(event);\n}}"
        yield new_file(goal, "src/hooks.server.js", hook)


def astro(goal: Goal) -> Iterator[Addition]:
    """A response that was fetched has immutable headers, so the hook copies it."""
    line = f'response.headers.set("{HEADER}", {_value(goal, "context.url.pathname")});'
    if file := _hook_file(goal, "src/middleware"):
        yield Addition(f"to `onRequest` in {file.path}, just before it returns the response", line)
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


def _hook_file(goal: Goal, stem: str) -> Source | None:
    return goal.first_file(*(f"{stem}{index}.{suffix}" for index in ("", "/index") for suffix in _SUFFIXES))


def _first_middleware(goal: Goal, arguments: str, method: str = "use") -> Addition:
    made_at = goal.host.span
    code = Code(made_at.source, made_at.source.text)
    named = re.search(
        r"([\w$.]+)\s*(?::[^=]*)?=\s*$", made_at.source.line_span(made_at.line).text[: made_at.column - 1]
    )
    line = f"{named[1] if named else 'app'}.{method}({arguments});"
    holders = code.around(made_at.start)
    statement = next(
        (node for node in holders if node.parent and node.parent.type in ("program", "statement_block")), None
    )
    if named is None or statement is None:
        return Addition(f"to {made_at.path}, before the routes and static files", line)
    return after(code.span(statement), line)


def _in_config(goal: Goal, stem: str, key: str, entry: str, whole_option: str) -> Addition:
    """Put `entry` first in the option `key` of a config file's export, or else add the whole option."""
    file = goal.first_file(*(f"{stem}.{suffix}" for suffix in _SUFFIXES))
    if file is None:
        body = indent(whole_option, "  ")
        return new_file(goal, f"{stem}.mjs", f"const config = {{\n{body}\n}};\n\nexport default config;")
    code = Code(file, file.text)
    config = _literal_of(code, _exported(code))
    option = next((member for member in parts(config) if _key_of(code, member) == key), None)
    if option is None and config is not None and not re.search(rf"\b{key}\s*[(:=]", file.text):
        return _first_in(file, config, whole_option)
    if holder := _literal_of(code, (option.child_by_field_name("value") or option) if option else None):
        return _first_in(file, holder, entry)
    if key in file.text:
        return Addition(f"as the first entry of `{key}` in {file.path}", entry)
    return Addition(f"to the config in {file.path}", whole_option)


def _first_in(file: Source, literal: Node, lines: str) -> Addition:
    return inside(file.span(literal.start_byte, literal.start_byte + 1), lines)


def _key_of(code: Code, member: Node) -> str:
    return code.written(member.child_by_field_name("key") or member.child_by_field_name("name") or member).strip("\"'")


def _exported(code: Code) -> Node | None:
    for statement in reversed(parts(code.root)):
        if re.match(r"export\s+default\b", code.written(statement)):
            return parts(statement)[-1]
        if re.match(r"module\.exports\s*=", code.written(statement)):
            return part(parts(statement)[0], "right")
    return None


def _literal_of(code: Code, node: Node | None) -> Node | None:
    """Follow names, wrapping calls and a function's only `return` to the object or array that they stand for."""
    for _ in range(_MAX_STEPS):
        if node is None or (node := unwrapped(node)).type in ("object", "array"):
            return node
        if node.type in ("identifier", "shorthand_property_identifier"):
            node = _definition(code, code.written(node))
        elif node.type == "call_expression":
            node = next(iter(parts(part(node, "arguments"))), None)
        elif node.type == "ternary_expression":
            node = part(node, "alternative")
        elif node.type in FUNCTIONS:
            node = part(node, "body")
        else:
            returns = [statement for statement in parts(node) if statement.type == "return_statement"]
            node = next(iter(parts(returns[0])), None) if len(returns) == 1 else None
    return None


def _definition(code: Code, name: str) -> Node | None:
    for position in uses_of(name, code.text):
        holder = next(code.around(position)).parent or code.root
        is_declaration = holder.type in ("variable_declarator", "function_declaration")
        if is_declaration and part(holder, "name").start_byte == position:
            return holder.child_by_field_name("value") or holder
    return None
