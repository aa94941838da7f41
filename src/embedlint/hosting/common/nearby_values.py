"""This module reads the value that is written beside a header's name, in a language that has no parser here."""

from __future__ import annotations

import html
import re
from typing import NamedTuple

from embedlint.core.source import Source
from embedlint.core.values import HOLE, Text

_REACH = 200  # characters before the name in which a setter is looked for
_MAX_PARTS = 100  # strings that are joined to one value

_STRING = re.compile(
    r"""(?xs) (?P<triple>\"\"\"|''') (?P<long>.{0,20000}?) (?P=triple) | r\#"(?P<raw>[^\n]*?)"\#
    | @"(?P<doubled>(?:[^"]|"")*+)" | (?P<prefix>[fbr$]?|~[sS])
      (?: "(?P<double>(?:\\.|[^"\\])*+)" | '(?P<single>(?:\\.|''|[^'\\])*+)' | `(?P<backtick>[^`]*+)` )"""
)
_STRING_KINDS = ("long", "raw", "doubled", "double", "single", "backtick")
_PAIRED_VALUE = re.compile(
    r"""(?xi) ["']? (?:\s*</[\w-]+>)? [\s,]*+ (?:["']?(?:override|append)\w*["']?\s*[:=]\s*\w+[\s,]*+)?
    (?: ["']?(?:header_?)?value["']?[ \t]*(?:=>|[:=])\s* | <(?:param-)?value>\s* )"""
)
_SEPARATOR = re.compile(
    r"""["'`]\s*(?:,|=>|:|\]\s*(?:\|\|)?=(?!=)|=(?!=)|\bto\b)\s*|:(?!:)[ \t]*|[ \t]*=(?![=>])[ \t]*"""
)
_TO_THE_NEXT = r"""["']?+[)\]]{0,2}(?:\.\w+\(\))*\s*(?:,|=>|=)?\s*(?:\w+: )?(?:&?[\w:.]+!?\(\s*){0,2}"""
_WRAPPED = re.compile(_TO_THE_NEXT + r"""(?=(?:r#|~[sS])?["'])""")
_NAMED = re.compile(_TO_THE_NEXT + r"""&?([@$]?\w+)(?=\s*[),;}\r\n]|\.(?:parse|to_|into))""")
_SETTER = re.compile(
    r"""(?xi) (?: (?<![a-z])(?:set|add|append|put|insert|with|replace)[\w-]*header\w*
    | \bheaders?(?:\(\))?(?:(?:\.|->)(?:set|add|append|put|insert|setdefault))? \s*\(
    | \bheader(?:\ always)?\ (?:set|add) | \.(?:set|add)\s*\(
    | add-header\s*= | addheader:
    | more_set_headers | put_resp_header\s*\((?:\w+,)? | set\ (?:be)?resp\.http\. ) [\s("'`]* $"""
)
_READER = re.compile(
    r"(?i)http-?equiv|request[-_.]?header|http-request|proxy_set_header|assert|expect\("
    r"""|\bgrep\b|(?:get|has|contains|includes)\w*\(\s*["'`]$"""
    r"|(?:del|unset|remove|hide)\w*[-_ ]?header"
)
_ANOTHER_NAME = re.compile(r"""(?i)["']\s*,\s*["'](?:x-[\w-]+|[\w-]+-(?:policy|security|control|type))["']""")
_OPTION_CALL = re.compile(r"""\s*\(\s*(?:\w+\s*[-=]>\s*\w+\s*\.\s*policy\w*\(\s*)?""")
_OPTION_BLOCK = re.compile(r"\s+do\b|\s*\{\s*$", re.MULTILINE)
INTERPOLATION = re.compile(
    r"[$#%]\{[^{}]*\}|\{\{[^{}]*\}\}|\{\$?[\w.>()-]*\}|<[%?][^<]*?[%?]>|%\[[^\[\]]*\]|%[sv]|\$\w[\w>-]*"
)
_GOES_ON = re.compile(r"""\s*(?:\+|\.(?![a-zA-Z_])|<>|\\\r?\n|\.(?:concat|replace|gsub))|[ \t]+["']""")
_JOINT = re.compile(r"\s*(?:\+|\.|<>|\\)?\s*")


class HeaderMention(NamedTuple):
    value: Text | None  # `None` when it is not a literal
    is_set: bool  # the line calls something that sets a header, whatever the value looks like
    may_be_set: bool  # it stands where a header is given a value


def value_beside(source: Source, text: str, start: int, end: int) -> HeaderMention | None:
    """Read the value of the name from `start` to `end` of `text`, which is the source without its comments.

    Return `None` where the name is only read, compared or spoken of.
    """
    before = text[max(start - _REACH, 0) : start]
    line = re.split(r"[\r\n]|\\n", before)[-1]  # a string may hold the lines of a file that is generated
    if _READER.search(line) or _ANOTHER_NAME.match(text, end):
        return None
    sighting = _in_a_known_form(source, text, start, end, before, line)
    quote = _open_quote(line)
    is_in_prose = not line.endswith((quote, '"')) if quote else "-" in text[start:end] and re.search(r"\w $", line)
    if sighting is None and is_in_prose:
        return None
    if sighting and sighting.value:
        return sighting
    if sighting is None and text[end : end + 1] not in "\"'":
        return HeaderMention(
            None, False, False
        )  # an identifier, which may also be an attribute or an option of `fetch`
    # The value is the next argument, in whatever the language wraps it, or a constant of the same file.
    value = None
    if wrapped := _WRAPPED.match(text, end):
        value = _literal(source, text, wrapped.end())
    elif named := _NAMED.match(text, end):
        value = _constant(source, text, named[1])
    return (sighting or HeaderMention(None, False, False))._replace(value=value)


def _constant(source: Source, text: str, name: str) -> Text | None:
    """Return the value of a constant that is defined once, as a string."""
    definition = rf"""(?<![\w.]){re.escape(name)}(?:\s*:[^=\n]{{1,30}})?(?:\s*:?=(?![=>])\s*| +(?=["~]))"""
    found = list(re.finditer(definition, text))
    is_added_to = re.search(rf"{re.escape(name)}\s*[+.]=", text)
    return _literal(source, text, found[0].end()) if len(found) == 1 and not is_added_to else None


def _in_a_known_form(source: Source, text: str, start: int, end: int, before: str, line: str) -> HeaderMention | None:
    is_option = "-" not in text[start:end]
    is_set, opening = bool(_SETTER.search(before)), _open_quote(line)
    if is_option and line.rstrip().endswith((".", "->")) and "headers." not in line.lower()[-8:]:
        return _option(source, text, end)
    if is_option and not re.search(r"(?i)headers|traefik", text[max(start - 10 * _REACH, 0) : start]):
        return None
    if paired := _PAIRED_VALUE.match(text, end):
        return HeaderMention(_value(source, text, paired.end()), is_set=False, may_be_set=True)
    separator = _SEPARATOR.match(text, end)
    if separator and opening and text[end] in ":=":  # one string holds the name and the value
        value = _literal(source, text, start - len(line) + line.rindex(opening), separator.end())
        is_whole = line.endswith(opening) or "traefik." in line
        return HeaderMention(value, is_set, is_set or "traefik." in line) if is_whole else None
    if separator:
        is_key = bool(re.fullmatch(r"""[\s"'{(-]*|.*[\[{,(]\s*["'`]|.*traefik\.\S*""", line))
        is_stored = "]" in separator[0] or (
            "," not in separator[0] and not is_option and _is_under_headers(text, start)
        )
        return (
            HeaderMention(_value(source, text, separator.end()), is_set, is_set or is_stored)
            if is_set or is_key
            else None
        )
    if is_set and (gap := re.compile(r"""["']?[ \t]+""").match(text, end)):
        return HeaderMention(_value(source, text, gap.end(), word_only=True), is_set=True, may_be_set=True)
    return None


def _option(source: Source, text: str, end: int) -> HeaderMention | None:
    """Read a call of a framework's own method, such as Spring's `.permissionsPolicy(…)`."""
    if call := _OPTION_CALL.match(text, end):
        return HeaderMention(_literal(source, text, call.end()), False, text[call.end() :][:1] != ")")
    return HeaderMention(None, False, True) if _OPTION_BLOCK.match(text, end) else None


def _is_under_headers(text: str, start: int) -> bool:
    return "header" in text[max(start - 5 * _REACH, 0) : start].lower()


def _open_quote(line: str) -> str:
    """Return the quote of a string that is still open at the end of `line`."""
    rest = re.sub(r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|`[^`]*`|(["'`]).*""", lambda string: string[1] or "", line)
    return rest[-1:] if rest.endswith(('"', "'", "`")) else ""


def _value(source: Source, text: str, at: int, word_only: bool = False) -> Text | None:
    if _STRING.match(text, at):
        return _literal(source, text, at)
    if word_only:
        bare = re.compile(r"(?:\\ |[^\s;])+").match(text, at)
    elif source.path.endswith((".yaml", ".yml", ".tpl")):
        # A YAML scalar goes on for as long as its lines are indented further than its key.
        key = text[text.rfind("\n", 0, at) + 1 : at]
        deeper = rf"(?:\r?\n[ ]{{{len(key) - len(key.lstrip(' -')) + 1},}}\S[^\r\n]*)*"
        bare = re.compile(rf"(?![*&!\[{{])(?:[>|][+-]?)?(?:(?! #)[^\r\n])*{deeper}").match(text, at)
    elif source.path.endswith((".properties", ".ini", ".cfg", ".conf", ".xml")):
        bare = re.compile(r"[^\r\n<]+").match(text, at)
    else:
        return None
    written = re.sub(r"^[>|][+-]?", "", bare[0]).strip() if bare else ""
    if not (bare and written) or re.match(r"- |[\w-]+:\s", written):
        return None
    span = source.span(start := text.index(written, at), start + len(written))
    return Text(INTERPOLATION.sub(HOLE, _unescaped(" ".join(written.replace("\\ ", " ").split()), source)), span)


def _literal(source: Source, text: str, at: int, start: int | None = None, parts: int = 1) -> Text | None:
    """Return the string that opens at `at`, or what follows `start` in it. Code that is joined to it is a hole."""
    found = _STRING.match(text, at)
    if found is None:
        return None
    kind = next(kind for kind in _STRING_KINDS if found[kind] is not None)
    span = source.span(start or found.start(kind), found.end(kind))
    line_end = re.search(r"\\[rn]", span.text) if start else None  # where the string holds whole header lines
    if line_end:
        span = span._replace(end=span.start + line_end.start())
    value = span.text.replace('""', '"') if kind == "doubled" else span.text
    if kind in ("double", "single"):
        value = re.sub(r"(?<!\\)\\[rnt]", " ", value)
        value = re.sub(r"""\\(?:(["'\\/])|\r?\n\s*)""", r"\1", value.replace("''", "'") if kind == "single" else value)
    value = INTERPOLATION.sub(
        HOLE, re.sub(r"\s+", lambda space: " " if "\n" in space[0] else space[0], _unescaped(value, source))
    )
    is_markup = source.path.endswith((".xml", ".config", ".yaml", ".yml"))
    if is_markup or line_end or not (joint := _GOES_ON.match(text, found.end())):
        return Text(value, span)
    following = _JOINT.match(text, joint.start())
    rest = _literal(source, text, following.end(), parts=parts + 1) if following and parts < _MAX_PARTS else None
    return Text(value + rest.value, source.span(span.start, rest.span.end)) if rest else Text(value + HOLE, span)


def _unescaped(value: str, source: Source) -> str:
    return html.unescape(value) if source.path.lower().endswith((".xml", ".config")) else value
