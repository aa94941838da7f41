"""Reads a start tag wherever it is written, such as in a string of any language, without parsing the file."""

from __future__ import annotations

import re

from embedlint.core.source import Source, Span
from embedlint.core.values import HOLE, Text

_MAX_TAG_LENGTH = 3_000
_MAX_OPENERS = 4  # the `<` signs before a position that are tried as the start of its tag

_BRACES = r"\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*+\})*+\})*+\}"
_EMBEDDED_CODE = r"<[%?].*?[%?]>"
_TAG = re.compile(rf"(?s)<(\.?[A-Za-z][\w.:-]*+)(?:{_BRACES}|{_EMBEDDED_CODE}|[=-]>|[^<>])*+>")
# A quote is doubled in a verbatim string of C#, and escaped in most others.
_QUOTE = r'""(?=[\w/{])|\\*["\']'
_ATTRIBUTE = re.compile(
    rf"""(?sx) (?P<name>[:@\[]?[A-Za-z][\w:.-]*+\]?) (?: \s*=\s* (?:
        (?P<quote>{_QUOTE}) (?P<quoted>(?>{_BRACES}|{_EMBEDDED_CODE}|.)*?) (?P=quote)
        | (?P<bare>[$\#]?{_BRACES}|[^\s>]+) ) )?
    | {_BRACES} | {_EMBEDDED_CODE} | %[sv] | \$\w+ | \+\s*[\w.]+"""
)
# Interpolations, format placeholders, and the part from the end of one string to the start of the next.
_COMPUTED_PART = re.compile(
    rf"""(?sx) [$\#%@]?{_BRACES} | {_EMBEDDED_CODE} | %(?:\(\w+\)|\[\d\]|\d\$)?[svdq] | \$[A-Za-z_][\w>.-]* | \\\(.*?\)
    | ["`].*["`] | '\s*[+.,&|<].*'"""
)
_STRING_IN_BRACES = re.compile(r"""\{\s*(["'`])([^"'`]*)\1\s*\}""")


def tag_around(text: str, position: int) -> re.Match[str] | None:
    """Return the start tag that holds a position."""
    start = position + 1
    for _ in range(_MAX_OPENERS):
        start = text.rfind("<", max(0, position - _MAX_TAG_LENGTH), start)
        if start < 0:
            return None
        if tag := _TAG.match(text, start, start + _MAX_TAG_LENGTH):
            return tag if position < tag.end() else None
    return None


class WrittenTag:
    """The attributes of a start tag, with a `HOLE` for each part that a program fills in."""

    def __init__(self, source: Source, tag: re.Match[str]) -> None:
        self.tag = tag[1]
        self.span = source.span(*tag.span())
        self._values: dict[str, Text] = {}
        self._has_computed_attributes = False
        for attribute in _ATTRIBUTE.finditer(source.text, tag.end(1), tag.end() - 1):
            if name := attribute["name"]:
                self._values.setdefault(re.sub(r"^(?:v-bind)?:|[\[\]]", "", name).lower(), self._value(attribute))
            else:
                self._has_computed_attributes = True

    def get(self, name: str) -> Text | None:
        """Return `None` only when the attribute is surely absent."""
        return self.written(name) or (Text(HOLE, self.span) if self._has_computed_attributes else None)

    def written(self, name: str) -> Text | None:
        return self._values.get(name)

    def lower(self, name: str) -> str:
        value = self.written(name)
        return value.value.strip().lower() if value else ""

    def _value(self, attribute: re.Match[str]) -> Text:
        source, whole = self.span.source, Span(self.span.source, *attribute.span())
        if attribute["name"].startswith((":", "[", "v-bind:")):
            return Text(HOLE, whole)
        if attribute["quote"]:
            return Text(_with_holes(attribute["quoted"], source.text), source.span(*attribute.span("quoted")))
        # The span of an unquoted value is the whole attribute, which keeps fixes from adding quotes to a string.
        bare = attribute["bare"] or ""
        string = _STRING_IN_BRACES.fullmatch(bare)
        return Text(_with_holes(string[2] if string else bare, source.text), whole)


def _with_holes(written: str, program: str = "") -> str:
    value = _COMPUTED_PART.sub(lambda part: _constant_named_in(part[0], program), written)
    return re.sub(f"{HOLE}+", HOLE, value).replace("\\/", "/").replace("&amp;", "&")


def _constant_named_in(computed: str, program: str) -> str:
    """Return the value of a computed part that is only a name, if the program assigns one whole string to that."""
    name = re.fullmatch(r"""[\s"'`+.$#{]*([A-Za-z_]\w*)[\s"'`+.}]*""", computed)
    assigned = (
        re.findall(rf"(?<![\w.-]){name[1]}(?: *: *[&\w' ]+| string)? *[:+]?= *([^\r\n]*)", program) if name else []
    )
    values = [value for value in assigned if not value.startswith(("=", ">"))]
    string = re.fullmatch(r"""f?(["'`])([^"'`]*)\1[\s;,]*""", values[0]) if len(values) == 1 else None
    return _with_holes(string[2]) if string and string[2] else HOLE
