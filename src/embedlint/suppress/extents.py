"""This module finds where an element or statement ends, by the shapes that markup and config languages share."""

from __future__ import annotations

import re

# An apostrophe inside a word opens nothing. Only double quotes and backticks may span lines anywhere.
STRING = (
    r'''""".*?"""|\'\'\'.*?\'\'\'|(?<!\\)"(?:[^"\\]|\\.)*+"|`[^`]*+`|'''
    r"""(?:(?<!\w)|(?<=\b[bfr]))'(?:[^'\\#]|\\.|(?<!\s)#)*+'|(?<!\w)'[^'\r\n]*+'"""
)
TAG = r"""<[A-Za-z](?:=\s*"[^"]*+"|=\s*'[^']*+'|\{[^{}]*+\}|<[?%][^<]*?[?%]>|[^<>])*+>"""

_TOKEN = rf"(?s){STRING}|(?<!\S)(?:#|//)[^\r\n]*|\\\r?\n|[(\[{{)\]}};\n]"
_DEPTH_CHANGES = {"(": 1, "[": 1, "{": 1, ")": -1, "]": -1, "}": -1}
_VOID = ("area", "base", "br", "embed", "hr", "img", "input", "link", "meta", "source")


def construct_end(text: str, start: int) -> int:
    if tag := re.compile(TAG).match(text, start):
        return _element_end(text, tag)
    if table := re.compile(r"(?s)\[\[?([\w.]+)\]\]?\s.*?(?=\n[ \t]*\[(?!\1\.)|\Z)").match(text, start):
        return table.end()  # a TOML table, with its subtables
    return _statement_end(text, start)


def _element_end(text: str, tag: re.Match[str]) -> int:
    """Return where an element or a section of Apache's config ends. One that is never closed is only its start tag."""
    name = re.split(r"[\s/>]", tag[0][1:], maxsplit=1)[0]
    if name.lower() in _VOID or re.search(r"""["'}\s]/>$""", tag[0]):
        return tag.end()
    depth = 1
    for match in re.compile(rf"(?i)<(/?){re.escape(name)}(?=[\s>])").finditer(text, tag.end()):
        depth += -1 if match[1] else 1
        if not depth:
            return match.end()
    return tag.end()


def _statement_end(text: str, start: int) -> int:
    """Return where a statement ends.

    A statement goes on while a bracket is open, and over the lines that are indented below it.
    """
    indent = _indent(text, text.rfind("\n", 0, start) + 1)
    depth, line = 0, start
    for token in re.compile(_TOKEN).finditer(text, start):
        depth += _DEPTH_CHANGES.get(token[0], 0)
        if depth < 0 or (depth == 0 and token[0] == ";" and _ends_line(text, token.end())):
            return token.start()
        if depth == 0 and token[0] == "\n" and token.end() > line:
            is_decorator = re.compile(r"@[\w.]+(\(|\s*\n)").match(text, line)
            following = re.compile(r"\S").search(text, token.end())
            if not following:
                break
            line = following.start()
            if not is_decorator and _indent(text, text.rfind("\n", 0, line) + 1) <= indent and text[line] != "{":
                return token.start()
    return len(text)


def _indent(text: str, line_start: int) -> int:
    blank = re.compile(r"[ \t]*").match(text, line_start)
    return len(blank[0].expandtabs()) if blank else 0


def _ends_line(text: str, offset: int) -> bool:
    return bool(re.compile(r"[ \t]*(?:[\r\n#]|\Z)").match(text, offset))
