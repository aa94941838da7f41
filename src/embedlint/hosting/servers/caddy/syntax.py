"""This module parses the Caddyfile's syntax: one directive a line, with a block if the line ends in `{`."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from embedlint.core.source import Span
from embedlint.core.values import HOLE, Text
from embedlint.hosting.common.directives import MAX_NESTING, ConfigError, Directive
from embedlint.hosting.servers.templates import Masked

_TOKEN = re.compile(
    r"""(?xs) (?: [^\S\n]++ | \\\r?\n | \#[^\n]*+ )*+
    (?: (?P<end>\n) | "(?P<double>(?:\\.|[^"\\])*+)" | `(?P<backtick>[^`]*+)`
      | <<(?P<marker>[\w-]+)\r?\n (?: (?P<heredoc>.*?)(?P=marker) | (?P<endless>) ) | (?P<unclosed>["`])
      | (?P<bare>(?:\{\$[^{}\n]{0,2000}+\}|(?!\\\r?\n)\S)++) | \Z )"""
)
_ENVIRONMENT = re.compile(r"\{\$([^:{}\n]+)(?::([^{}\n]*))?\}")
_WORD = re.compile(r""""((?:\\.|[^"\\])*+)"|`([^`]*+)`|(\S+)""")


class _Token(NamedTuple):
    sign: str  # a brace or a line end; empty for a word
    text: Text
    whole: Span  # with its quotes


def parse(masked: Masked, environment: Mapping[str, str]) -> tuple[Directive, ...]:
    return _block(_tokens(masked, environment), masked, None, 0)


def _block(tokens: Iterator[_Token], masked: Masked, opened: Span | None, depth: int) -> tuple[Directive, ...]:
    if opened and depth > MAX_NESTING:
        raise ConfigError(opened, f"blocks are nested more than {MAX_NESTING} deep")
    directives: list[Directive] = []
    line: list[_Token] = []
    for token in tokens:
        # A list of site addresses goes on after a comma.
        if not token.sign or (token.sign == "\n" and not depth and line and line[-1].whole.text.endswith(",")):
            line += [] if token.sign else [token]
            continue
        if token.sign == "{" and (line or not (depth or directives)):
            if next(tokens).sign != "\n":
                raise ConfigError(token.whole, "a `{` must end its line")
            directives.append(
                _directive(line or [token], _block(tokens, masked, token.whole, depth + 1), masked, opened)
            )
        elif token.sign == "{" and not depth and directives[-1].block is None:
            directives[-1] = directives[-1]._replace(block=_block(tokens, masked, token.whole, 1))
        elif token.sign == "{" or (token.sign == "}" and not opened):
            raise ConfigError(token.whole, f"unexpected `{token.sign}`")
        elif line:
            directives.append(_directive(line, None, masked, opened))
        if token.sign == "}":
            return tuple(directives)
        line = []
    if opened:
        raise ConfigError(opened, "a `{` is not closed")
    return (*directives, _directive(line, None, masked, None)) if line else tuple(directives)


def _directive(
    line: list[_Token], block: tuple[Directive, ...] | None, masked: Masked, opened: Span | None
) -> Directive:
    """Build a directive. The block of global options gets the name `{`."""
    span = masked.source.span(line[0].whole.start, line[-1].whole.end)
    guards = masked.guards(span.start, opened.start if opened else 0)
    return Directive(line[0].text.value, tuple(token.text for token in line[1:]), span, block, guards)


def _tokens(masked: Masked, environment: Mapping[str, str]) -> Iterator[_Token]:
    """Yield the tokens, of which the last is always a line end."""
    source, at = masked.source, 0
    while (found := _TOKEN.match(masked.text, at)) and (kind := found.lastgroup):
        at, start = found.end(), found.start("marker") - 2 if found["marker"] else found.start(kind)
        span = source.span(*found.span(kind))
        whole = source.span(start - 1 if kind in ("double", "backtick") else start, at)
        if kind in ("unclosed", "endless"):
            raise ConfigError(whole, "a quote is not closed" if kind == "unclosed" else "a heredoc is not closed")
        if kind == "end" or found["bare"] in ("{", "}"):
            yield _Token(found[kind], Text(found[kind], span), whole)
            continue
        written = masked.value(span.start, span.end)
        value = _ENVIRONMENT.sub(
            lambda match: environment.get(match[1], HOLE if match[2] is None else match[2]), written
        )
        yield from (_Token("", Text(word, span), whole) for word in _words(kind, value, value != written))
    yield _Token("\n", Text("", end := source.span(len(source.text))), end)


def _words(kind: str, value: str, is_filled: bool) -> list[str]:
    if kind == "double":
        return [_unescaped(value)]
    if kind == "heredoc":
        *lines, margin = value.split("\n")
        return ["\n".join(line.removeprefix(margin) for line in lines)]
    # Caddy fills in the environment before it reads any word, so one variable can hold several.
    if kind == "bare" and is_filled:
        return [_unescaped(double) or backtick or bare for double, backtick, bare in _WORD.findall(value)]
    return [value]


def _unescaped(value: str) -> str:
    return re.sub(r"(?s)\\(.)", lambda escape: '"' if escape[1] == '"' else escape[0], value)
