"""This module makes quick tests of a served script's text, which spare the evaluation of megabytes of library code."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import NamedTuple

from embedlint.core.source import Source
from embedlint.parsers.javascript import Code

LARGE_SCRIPT = 50_000  # characters, from which a script is evaluated only if that could give a verdict

_URL_REACH = 1_500  # characters between the making of an element and an address that may be meant for it
_NAME_REACH = 200  # characters after the making of an element, in which its attributes are set
# A queue that every chunk pushes to, as in `self.chunks = self.chunks || []`, gives no other script a value.
_ASSIGNED_GLOBAL = re.compile(r"(?:window|self|globalThis)\.([\w$]{3,})\s*=(?!=|\s*(?:\w+\.\1\s*\|\|\s*)?\[\])")
_DECLARATION = re.compile(r"(?:\b(?:var|let|const|class)|(?<![\w(\[,=:])(?<![,=:] )function)\s+([\w$]+)")
_LEADING_DECLARATION = re.compile(r"""(?:["']use strict["'];)?\s*(?:var|let|const)\s+([\w$]{3,})""")
_TOOL_WORDS = ("modelContext", "registerTool", "toolname", "inputSchema")
_ELEMENT = re.compile(r"""\(\s*["'`](?:iframe|script)["'`]\s*[,)]|<iframe\s|import\(\s*["'`]https?:""")
_ABSOLUTE_URL = re.compile(
    r"""//(?<=["'`:]//)(?!www\.w3\.org|react\.dev|reactjs\.org|github\.com)[\w-]+(?:\.[\w-]+|:\d)[^\s"'`]*+(?=["'`])"""
)
_ALLOW = re.compile(r"""[.{,]\s*["']?allow["']?\s*(?:[:,]|=[^=])|\(\s*["']allow["']|\sallow=""")
_ASSIGNED_NAME = re.compile(r"""([\w$]+)["']?\s*[=:]\s*["'`](?:https?:)?\Z""")


class ScriptSummary(NamedTuple):
    is_bundle: bool
    has_tools: bool
    is_worth_running: bool  # whatever the scripts before it declare
    declared: frozenset[str]  # the globals that it may share
    element_offsets: tuple[int, ...] = ()  # where a large script makes a frame or a script
    element_words: frozenset[str] = frozenset()  # the names that it uses there


def summary_of(code: str, is_file: bool, wrappers: tuple[str, ...]) -> ScriptSummary:
    has_tools = _mentions_tools(code, wrappers)
    is_large = is_file and len(code) >= LARGE_SCRIPT
    summary = ScriptSummary(is_large or (is_file and is_bundle(code)), has_tools, True, declared_globals(code))
    if has_tools or not is_large:
        return summary
    offsets = tuple(match.start() for match in _ELEMENT.finditer(code))
    words = frozenset(word for at in offsets for word in re.findall(r"[\w$]+", code[at : at + _NAME_REACH]))
    is_worth_running = bool(offsets) and _has_fixed_target(code, offsets, words)
    return summary._replace(is_worth_running=is_worth_running, element_offsets=offsets, element_words=words)


def is_served_library(code: Code, wrappers: tuple[str, ...]) -> bool:
    """Return whether code is a crawled bundle or large script without tools, which is mostly other people's work."""
    is_large = code.is_bulky or len(code.text) >= LARGE_SCRIPT
    return "://" in code.source.path and is_large and not _mentions_tools(code.text, wrappers)


def _mentions_tools(code: str, wrappers: tuple[str, ...]) -> bool:
    return any(word in code for word in (*_TOOL_WORDS, *wrappers))


def _has_fixed_target(code: str, offsets: tuple[int, ...], words: frozenset[str]) -> bool:
    """Return whether the code holds an `allow` or an absolute URL that one of its elements could be given."""
    if any(_ALLOW.search(code, max(0, at - _URL_REACH), at + _URL_REACH) for at in offsets):
        return True
    for url in _ABSOLUTE_URL.finditer(code):
        before = code[max(0, url.start() - 60) : url.start()]
        if not before.endswith(("'", '"', "`"), 0, len(before.removesuffix("http:").removesuffix("https:"))):
            continue  # It is a part of a message.
        is_named_there = (name := _ASSIGNED_NAME.search(before)) and name[1] in words
        is_near = any(abs(at - url.start()) < _URL_REACH for at in offsets)
        if is_named_there or is_near or re.search(r"\.m?js(?:\?|$)", url[0]):
            return True
    return False


def is_bundle(code: str) -> bool:
    return Code(Source("", code), code).is_bulky


@lru_cache(maxsize=512)
def declared_globals(code: str) -> frozenset[str]:
    """Return the names that a script may share. A bundle's many declarations are all in functions, but its first."""
    names = _ASSIGNED_GLOBAL.findall(code)
    if not is_bundle(code):
        return frozenset([*names, *_DECLARATION.findall(code)])
    first = _LEADING_DECLARATION.match(code)
    return frozenset([*names, *(first.groups() if first else ())])
