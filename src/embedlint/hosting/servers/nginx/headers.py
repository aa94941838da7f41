"""This module models `add_header` and headers-more."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace

from embedlint.core.headers import Header
from embedlint.core.source import Span
from embedlint.core.urls import REDIRECTS
from embedlint.core.values import Text
from embedlint.hosting.common.directives import Directive
from embedlint.hosting.common.trace import Trace
from embedlint.hosting.servers.nginx.blocks import NginxBlock
from embedlint.hosting.servers.nginx.variables import Variables
from embedlint.hosting.servers.nginx.vocabulary import MORE_HEADERS

_GET_HEADERS_WITHOUT_ALWAYS = REDIRECTS | {200, 201, 204, 206, 304}


def in_force(block: NginxBlock, trace: Trace) -> list[Directive]:
    """Return the `add_header` lines of a level, with those that it inherits."""
    own = trace.present(block.own("add_header"))
    mode = block.word(trace, "add_header_inherit", "on")
    if block.parent and (mode == "merge" or (mode == "on" and not own)):
        return own + in_force(block.parent, trace)
    return own


def header_of(directive: Directive, value: Text | None = None) -> Header:
    """Return the header that a directive sends.

    nginx sends the name as it is written, so the browser ends it at a colon that it holds.
    """
    value = value or directive.arguments[1]
    name, colon, rest = directive.first.partition(":")
    return Header(name, Text(f"{rest}: {value.value}".lstrip(), value.span) if colon else value, directive.span)


def more_headers(directive: Directive) -> tuple[list[Header], dict[str, list[str]]]:
    """Return the headers and the options of one headers-more directive. A header that it clears has no value."""
    headers: list[Header] = []
    options: dict[str, list[str]] = {}
    arguments = iter(directive.arguments)
    for argument in arguments:
        if argument.value in ("-s", "-t"):
            options.setdefault(argument.value, []).extend(next(arguments, argument).value.split())
        elif argument.value == "-a":
            options["-a"] = []
        else:
            name, _, value = argument.value.partition(":")
            span = argument.span
            start = span.end - len(span.text.partition(":")[2].lstrip())
            value = value.strip() if directive.name == "more_set_headers" else ""
            headers.append(Header(name.strip(), Text(value, span._replace(start=start)), directive.span))
    return headers, options


def written_in(directives: Iterable[Directive]) -> Iterator[Header]:
    for directive in directives:
        if directive.name == "add_header" and len(directive.arguments) > 1 and directive.words[1]:
            yield header_of(directive)
        elif directive.name in MORE_HEADERS:
            yield from (header for header in more_headers(directive)[0] if header.value.value)


def apply_headers(block: NginxBlock, status: int, variables: Variables, trace: Trace) -> None:
    # headers-more's filter runs first, so it never sees what add_header adds.
    for level in reversed(list(block.lineage())):
        for directive in trace.present(level.more_headers):
            _apply_more(directive, status, variables, trace)
    for directive in in_force(block, trace):
        if status not in _GET_HEADERS_WITHOUT_ALWAYS and len(directive.arguments) < 3:
            trace.routed(directive.span, f"not sent with status {status}, as it lacks `always`")
        elif (value := variables.expand(directive.arguments[1])).value:
            variables.sent.append(header_of(directive, value))


def _apply_more(directive: Directive, status: int, variables: Variables, trace: Trace) -> None:
    headers, options = more_headers(directive)
    content_type = variables.fixed["sent_http_content_type"]
    if "-s" in options and str(status) not in options["-s"]:
        return
    if "-t" in options and not any(trace.equal(content_type, wanted, directive.span) for wanted in options["-t"]):
        return
    for header in headers:
        value = variables.expand(header.value)
        if not value.value:
            variables.sent.remove(header.key, directive.span, is_glob=True)
        elif "-a" in options:
            variables.sent.append(replace(header, value=value))
        else:
            variables.sent.set(replace(header, value=value))


def record_losses(block: NginxBlock, left: list[tuple[NginxBlock, Span]], variables: Variables, trace: Trace) -> None:
    """Record the headers that inheritance or a redirect dropped.

    `left` holds the levels that the request passed through, each with the line that sent it on.
    """
    kept = in_force(block, trace)
    for level in block.lineage():
        cutting = level.own("add_header") or level.own("add_header_inherit")
        if level.parent and cutting:
            lost = [directive for directive in in_force(level.parent, trace) if directive not in kept]
            note = "not inherited by a level that has an `add_header` of its own"
            variables.sent.drop(written_in(lost), note, cutting[0].span)
    for level, by in left:
        lost = [directive for directive in in_force(level, trace) + level.more_headers if directive not in kept]
        variables.sent.drop(written_in(lost), "the request ends in another block, which sets the headers", by)
