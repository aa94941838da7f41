"""This module parses nginx's config syntax."""

from __future__ import annotations

import re

from embedlint.core.values import HOLE, Text
from embedlint.hosting.common.directives import MAX_NESTING, ConfigError, Directive
from embedlint.hosting.servers.templates import Masked

_TOKEN = re.compile(
    r"""(?xsa) (?:\s++|\#[^\r\n]*+)*+
    (?: (?P<sign>[;{}]) | "(?P<double>(?:\\.|[^"\\])*+)" | '(?P<single>(?:\\.|[^'\\])*+)'
      | (?P<bare>(?!["'])(?:\\.|\$\{|[^\s;{])++) | (?P<unclosed>["']) | \Z )"""
)
# Lua's long strings and comments, its other comments and strings, and the braces outside them.
_LUA = re.compile(r"""(?s)(?:--)?\[(=*)\[.*?(?:\]\1\]|\Z)|--[^\n]*|"(?:\\.|[^"\\\n])*+"|'(?:\\.|[^'\\\n])*+'|[{}]""")
_ESCAPE = re.compile(r"""\\(["'\\trn])""")
_ESCAPED = {"t": "\t", "r": "\r", "n": "\n"}
_ALONE_ON_ITS_LINE = re.compile(rf"(?:{HOLE}+|\$\{{?[A-Z_0-9]+\}}?)[ \t]*[\r\n]")


def parse(masked: Masked) -> tuple[Directive, ...]:
    return _Parser(masked).block(None, 0)


class _Parser:
    def __init__(self, masked: Masked) -> None:
        self._masked = masked
        self._at = 0

    def block(self, opened: int | None, depth: int) -> tuple[Directive, ...]:
        if depth > MAX_NESTING:
            raise self._error(self._at, f"blocks are nested more than {MAX_NESTING} deep")
        directives: list[Directive] = []
        words: list[Text] = []
        start = 0
        while (token := _TOKEN.match(self._masked.text, self._at)) and token.lastgroup:
            kind, self._at = token.lastgroup, token.end()
            if kind == "unclosed":
                raise self._error(token.start(kind), "a quote is not closed")
            if kind != "sign":
                if not words:
                    start = token.start(kind) if kind == "bare" else token.start(kind) - 1
                words.append(self._word(token, kind))
                # A placeholder for whole directives has no semicolon of its own.
                if len(words) > 1 or not _ALONE_ON_ITS_LINE.match(self._masked.text, start):
                    continue
            elif token[kind] == "}" and not words and opened is not None:
                return tuple(directives)
            elif token[kind] == "}" or not words:
                fault = "a `;` is missing" if words else f"unexpected `{token[kind]}`"
                raise self._error(start if words else token.start(kind), fault)
            directives.append(self._directive(words, start, token[kind] == "{", opened or 0, depth))
            words = []
        if words or opened is not None:
            raise self._error(start if words else opened or 0, "a `;` is missing" if words else "a `{` is not closed")
        return tuple(directives)

    def _word(self, token: re.Match[str], kind: str) -> Text:
        start, end = token.span(kind)
        if kind != "bare" and self._masked.text[end + 1 : end + 2].strip() not in ("", ";", "{", ")"):
            raise self._error(end, "text follows a closing quote; escape the inner quotes, or use the other kind")
        value = _ESCAPE.sub(lambda escape: _ESCAPED.get(escape[1], escape[1]), self._masked.value(start, end))
        return Text(value, self._masked.source.span(start, end))

    def _directive(self, words: list[Text], start: int, opens: bool, block_start: int, depth: int) -> Directive:
        name, source = words[0].value, self._masked.source
        span = source.span(start, start + len(source.text[start : self._at - 1 if opens else self._at].rstrip()))
        block = None
        if opens:
            block = self._skip_lua(start) if name.endswith("_by_lua_block") else self.block(start, depth + 1)
        return Directive(name, tuple(words[1:]), span, block, self._masked.guards(start, block_start))

    def _skip_lua(self, start: int) -> tuple[Directive, ...]:
        depth = 1
        for token in _LUA.finditer(self._masked.text, self._at):
            depth += {"{": 1, "}": -1}.get(token[0], 0)
            if not depth:
                self._at = token.end()
                return ()
        raise self._error(start, "a `{` is not closed")

    def _error(self, at: int, fault: str) -> ConfigError:
        return ConfigError(self._masked.source.span(at, at), fault)
