"""This module rewrites Haml and Slim as ERB, and Pug as Nunjucks."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from embedlint.core.source import Source
from embedlint.parsers.templates.indented_attributes import Attribute, attributes_at
from embedlint.parsers.templates.token import STRING, with_line_feeds
from embedlint.parsers.templates.translation import Translation


class _Syntax(NamedTuple):
    """Each pattern is tried at the start of a line's content, in this order."""

    hidden: str  # a comment or a filter, with all that is nested in it
    script: str  # a filter whose body is JavaScript
    raw: str  # one whose body is markup
    statement: str
    output: str
    tag: str  # its name, then its classes and id
    writes: str  # a tag of the other language, around an expression
    suffix: str  # of the other language


_SHORTHANDS = r"(?:[.#][\w-]++)"
_SYNTAXES = {
    "haml": _Syntax(
        r"-#|/|!!!|:(?!javascript|plain|erb|preserve)\w",
        r":javascript",
        r":\w+",
        r"-\s*",
        r"(?:[!&]?=(?!=)|~)\s*",
        rf"%([\w:-]++){_SHORTHANDS}*+|{_SHORTHANDS}++",
        "<%= {} %>",
        ".erb",
    ),
    "slim": _Syntax(
        r"/|doctype\b|(?:css|scss|sass|markdown|ruby|coffee):",
        r"javascript:",
        r"[|']|erb:",
        r"-\s*",
        r"==?[<>']*\s*",
        rf"(?:([a-zA-Z](?:[\w-]|:(?=\w))*+){_SHORTHANDS}*+|{_SHORTHANDS}++)[<>]*+",
        "<%= {} %>",
        ".erb",
    ),
    "pug": _Syntax(
        r"//|doctype\b|:\w|-",
        r"(?!)",
        r"\||\.(?=\s*$)",
        r"(?=(?:if|else|unless|each|for|while|case|when|default|mixin|block|append|prepend|include|extends?)\b(?![-(]))",
        r"!?=\s*|\+",
        rf"([a-zA-Z](?:[\w-]|:(?=\w))*+){_SHORTHANDS}*+|{_SHORTHANDS}++",
        "{{{{ {} }}}}",
        ".njk",
    ),
}
_LINE = re.compile(r"(?m)^([ \t]*+)(?=\S)")
_CODE = re.compile(r"(?:[^\r\n]*+(?<=[,\\])\r?\n)*+[^\r\n]*+")  # a comma carries it on to the next line
_INTERPOLATION = re.compile(r"(?<!\\)[#!$]\{((?:[^{}]|\{[^{}]*+\})*+)\}")
_EMPTY = frozenset({"input", "meta", "link", "base", "br", "hr", "img", "embed"})


def translated(source: Source, language: str) -> Translation:
    return _Translator(source, language).run()


class _Translator:
    def __init__(self, source: Source, language: str) -> None:
        self.text, self.language, self.syntax = with_line_feeds(source.text), language, _SYNTAXES[language]
        self.out = Translation(source, self.syntax.suffix)
        self._open: list[tuple[int, str]] = []  # an indentation, and what ends the thing that was opened there

    def run(self) -> Translation:
        at = 0
        while line := _LINE.search(self.text, at):
            self._close(len(line[1]), at)
            at = self._line(line.end(), len(line[1]))
            self.out.add("\n", at)
        self._close(0, at)
        self.out.add("\n", at)
        return self.out

    def _close(self, indent: int, at: int) -> None:
        while self._open and self._open[-1][0] >= indent:
            self.out.add(self._open.pop()[1], at)

    def _starts(self, pattern: str, at: int) -> re.Match[str] | None:
        return re.compile(pattern, re.M).match(self.text, at)

    def _end_of_line(self, at: int) -> int:
        return len(self.text) if (end := self.text.find("\n", at)) < 0 else end

    def _end_of_nested(self, at: int, indent: int) -> int:
        outer = re.compile(rf"\n[ \t]{{0,{indent}}}+\S").search(self.text, at)
        return outer.start() if outer else len(self.text)

    def _line(self, at: int, indent: int) -> int:
        """Translate one line, and return where the reading stopped."""
        syntax = self.syntax
        if self._starts(syntax.hidden, at):
            return self._end_of_nested(at, indent)
        if script := self._starts(syntax.script, at):
            self.out.add("<script>", *script.span())
            self._open.append((indent, "</script>"))
        if raw := script or self._starts(syntax.raw, at):
            return self._text(raw.end(), self._end_of_nested(at, indent))
        if statement := self._starts(syntax.statement, at):
            return self._code(statement.end(), indent, writes=False)
        if output := self._starts(syntax.output, at):
            return self._code(output.end(), indent, writes=True)
        if tag := self._starts(syntax.tag, at):
            return self._element(tag, indent)
        return self._text(at, self._end_of_line(at))

    def _text(self, start: int, end: int) -> int:
        for hole in _INTERPOLATION.finditer(self.text, start, end):
            self.out.copy(start, hole.start())
            self._expression(*hole.span(1))
            start = hole.end()
        self.out.copy(start, end)
        return end

    def _expression(self, start: int, end: int, form: str = "") -> None:
        before, _, after = (form or self.syntax.writes).format("\0").partition("\0")
        self.out.add(before, start)
        self.out.copy(start, end)
        self.out.add(after, end)

    def _code(self, start: int, indent: int, writes: bool) -> int:
        line = _CODE.match(self.text, start)
        assert line
        code, end = line[0].rstrip(), start + len(line[0].rstrip())
        if self.language == "pug" and not writes:
            self._pug_statement(start, end, indent)
        elif self.language != "pug" and (not writes or re.search(r"\bdo\s*+(?:\|[^|]*+\|)?$", code)):
            has_body = self.text[end : self._end_of_nested(end, indent)].strip()
            opens = re.match(r"(?:if|unless|case|while|until|for)\b", code) or re.search(r"\bdo\b[^'\"]*$", code)
            if has_body and not opens:
                self.out.add("<% if branch %>", start)
            else:
                self._expression(start, end, "<%= {} %>" if writes else "<% {} %>")
            self._open += [(indent, "<% end %>")] if has_body or opens else []
        else:
            self._expression(start, end)
        return end

    def _pug_statement(self, start: int, end: int, indent: int) -> None:
        code = self.text[start:end]
        if included := re.match(r"(include|extends?)\s+(\S+)", code):
            verb = "include" if included[1] == "include" else "extends"
            self._expression(start + included.start(2), end, f'{{{{% {verb} "{{}}" %}}}}')
        elif block := re.fullmatch(r"(?:(?:block\s+)?(append|prepend)|block)\s+([\w-]+)", code):
            self.out.add(
                f"{{% block {block[2].replace('-', '_')} %}}" + ("{{ super() }}" if block[1] else ""), start, end
            )
            self._open.append((indent, "{% endblock %}"))
        elif not code.startswith("include"):
            self.out.add("{% if branch %}", start, end)
            self._open.append((indent, "{% endif %}"))

    def _element(self, tag: re.Match[str], indent: int) -> int:
        name = tag[1] or "div"
        attributes, at = attributes_at(self.text, tag.end(), self.language)
        self.out.add(f"<{name}", *tag.span())
        for attribute in attributes:
            self._attribute(attribute)
        self.out.add(">", at)
        self._open += [] if name in _EMPTY else [(indent, f"</{name}>")]
        if inner := self._starts(r":[ \t]++(?=[\w.#])" if self.language != "haml" else "(?!)", at):
            nested = self._starts(self.syntax.tag, inner.end())
            return self._element(nested, indent) if nested else self._end_of_line(at)
        if self.language == "pug" and self._starts(r"\.\s*$", at):
            return self._text(at + 1, self._end_of_nested(at, indent))
        if output := self._starts(
            r"[<>]*[ \t]*(?:[!&]?==?|~)\s*" if self.language == "slim" else r"[<>]*[!&]?=\s*", at
        ):
            return self._code(output.end(), indent, writes=True)
        return self._text(at, self._end_of_line(at))

    def _attribute(self, attribute: Attribute) -> None:
        name, start, end = attribute
        value = self.text[start:end]
        if value in ("false", "nil", "null", "undefined") and not name.startswith("data-"):
            return
        self.out.add(f" {name}", start)
        if not name:
            self._expression(start, end)
        elif value in ("true", "false") and name.startswith("data-"):
            self.out.add(f'="{value}"', start, end)
        elif value not in ("", "true"):
            quote = "'" if value[0] == "'" else '"'
            self.out.add(f"={quote}", start)
            for first, last, is_literal in _summands(self.text, start, end):
                (self._text if is_literal else self._expression)(first, last)
            self.out.add(quote, end)


def _summands(text: str, start: int, end: int) -> Iterator[tuple[int, int, bool]]:
    """Yield the parts of `"https://a.example/" + id`, each with whether it is the inside of a string."""
    literal = re.compile(rf"""(?:"(?:#\{{[^{{}}]*+\}}|[^"\\]|\\.)*+"|{STRING}|`[^`]*+`)(?=\s*+(\+|$))""")
    first = literal.match(text, start, end)
    if first is None or "?" in text[first.end() : end]:
        yield start, end, False
        return
    yield start + 1, first.end() - 1, True
    if first[1]:
        yield first.end(1), end, False
