"""This module reads a start tag wherever it is written, as in a string of any language, without parsing the file."""

from __future__ import annotations

import re
from collections.abc import Mapping
from functools import lru_cache

from embedlint.core.records import record
from embedlint.core.source import Source, Span
from embedlint.core.values import HOLE, Text
from embedlint.markup.forms import AnyElement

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
# As in `tag.iframe(src: …)`, `content_tag(:iframe, nil, src: …)`, `iframe { src: … }` and `[:iframe {:src …}]`.
_ARGUMENTS = rf"""(?:"[^"\n]*"|\((?:[^()]|\([^()]*\))*+\)|\[[^\[\]]*\]|{_BRACES}|,\s*|[^()\[\]{{}}\n;"])*+"""
_FRAME_CALL = re.compile(rf"""(?i)iframe["']?(?=\s*[({{\[,]|[ ]src){_ARGUMENTS}""")
# What follows the tag in `$("<iframe>", {src: …})` and `$("<iframe>").attr("src", …)`.
_JQUERY_CHAIN = re.compile(
    rf"""(?:</iframe>)?["'](?:\s*,\s*{_BRACES}\s*\)|\)(?=\s*\.))(?:\s*\.\w+\((?:[^()]|\([^()]*\))*+\))*+"""
)
_NAMED_ARGUMENT = re.compile(
    r"""(?x) (?<![\w-]) (?P<name>(?i:src|allow|sandbox|allowfullscreen|referrerpolicy)) \b
    (?:["']\]?(?=\s*[:,=]))? \s* (?:=>|[:=(,])? \s*
    (?: f?(?P<quote>["']) (?P<quoted>(?:(?!(?P=quote)).)*+) (?P=quote) (?!\s*(?:[+.]|%[^>])) | (?P<bare>) )"""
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


def element_call_at(text: str, position: int) -> re.Match[str] | None:
    """Return a frame that is written as a call or a list, from its name to the end of its arguments."""
    return _FRAME_CALL.match(text, position, position + _MAX_TAG_LENGTH)


def element_at(source: Source, position: int) -> WrittenElement | None:
    """Return the element whose start tag holds a position, or whose call starts there."""
    if tag := tag_around(source.text, position):
        attributes = list(_ATTRIBUTE.finditer(source.text, tag.end(1), tag.end() - 1))
        named = [attribute for attribute in attributes if attribute["name"]]
        values = {
            re.sub(r"^(?:v-bind)?:|[\[\]]", "", match["name"]).lower(): _value_of(match, source) for match in named
        }
        if chain := _JQUERY_CHAIN.match(source.text, tag.end()) if tag[1] == "iframe" else None:
            values |= _named_arguments(source, chain)
        return WrittenElement(
            tag[1], source.span(tag.start(), (chain or tag).end()), values, len(named) == len(attributes)
        )
    if call := element_call_at(source.text, position):
        values = _named_arguments(source, call)
        return WrittenElement(
            "iframe", source.span(*call.span()), values, not re.search(r"\*\*|\.\.\w|\.\.\.", call[0])
        )
    return _properties_at(source, position)


def _properties_at(source: Source, position: int) -> WrittenElement | None:
    """Return the frame of an object with `src` and `allow`, as in `createElement(Panel, {src: …, allow: …})`."""
    start = source.text.rfind("{", max(0, position - _MAX_TAG_LENGTH), position)
    properties = re.compile(_BRACES).match(source.text, start, start + _MAX_TAG_LENGTH) if start >= 0 else None
    if not (properties and position < properties.end() and source.text.startswith("allow", position)):
        return None
    values = _named_arguments(source, properties)
    return WrittenElement("iframe", source.span(*properties.span()), values, True) if "src" in values else None


def _named_arguments(source: Source, call: re.Match[str]) -> dict[str, Text]:
    arguments = _NAMED_ARGUMENT.finditer(source.text, *call.span())
    return {argument["name"].lower(): _value_of(argument, source) for argument in arguments}


@record
class WrittenElement(AnyElement):
    """This element was read from its start tag or its call alone."""

    tag: str
    span: Span
    values: Mapping[str, Text]
    is_complete: bool  # false when a computed part may add attributes

    def may_add(self, name: str) -> bool:
        return not self.is_complete

    def written(self, name: str) -> Text | None:
        return self.values.get(name)


def _value_of(attribute: re.Match[str], source: Source) -> Text:
    whole = source.span(*attribute.span())
    if attribute["name"].startswith((":", "[", "v-bind:")) or attribute["bare"] == "":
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
    return _constant(name[1], program) if name and program else HOLE


@lru_cache(maxsize=64)
def _constant(name: str, program: str) -> str:
    assigned = re.findall(rf"{name}(?<![\w.-]{name})(?: *: *[&\w' ]+| string)? *[:+]?= *([^\r\n]*)", program)
    values = [value for value in assigned if not value.startswith(("=", ">"))]
    string = re.fullmatch(r"""f?(["'`])([^"'`]*)\1[\s;,]*""", values[0]) if len(values) == 1 else None
    return _with_holes(string[2]) if string and string[2] else HOLE
