"""This module adds `integrity` and `crossorigin` beside a script's `src`, in the style that it is written in."""

from __future__ import annotations

import re
from collections.abc import Mapping
from html import unescape

from embedlint.core.content import Script
from embedlint.core.findings import Repair
from embedlint.core.source import Source, Span
from embedlint.core.values import Text
from embedlint.parsers.javascript import SUFFIXES

# What may stand around the URL in an attribute: quotes, also escaped in a string; JSX's braces; a Vue binding.
_OPENING = re.compile(r"""(?i)(\s+)(?:v-bind)?:?src\s*=\s*(\\?["']|\{\s*["'`]|"'|'"|)\Z""")
_CLOSING = re.compile(r"""["'`]\s*\}|"'|'"|\\?["']|""")
_ASSIGNED = re.compile(r"""([ \t]*)([\w$.]+)\.(?:src\s*=\s*|(setAttribute)\(\s*["']src["']\s*,\s*)(["'`]?)""")
_ASSIGNED_IN_LINE = re.compile(r"""; ?([\w$.]+)\.src\s*=\s*(["'`])\Z""")
_OPTION = re.compile(r"""(?:[{,]\s*src\s*:|javascript_include_tag\(?)\s*(["'])\Z""")
_AFTER_OPTION = re.compile(r"\s*(?:,\s*)?(?:[})]|-?%>|\w+\s*:|\Z)")  # and not a second URL
_CONSTANT = re.compile(r"""\bconst\s+([\w$]+)\s*(?::\s*string\s*)?=\s*["'`]\Z""")
_LOOK_BACK = 200


def repair_for(script: Script, file: Source, attributes: Mapping[str, str]) -> Repair | None:
    """Return `None` unless the element surely loads this one URL. `file` holds the element, as it is on disk."""
    url = script.url
    if url is None or unescape(url.span.text).strip() != url.value.strip():
        return None  # a hash must not outlive a variable's present value
    element = file.span(script.span.start, script.span.end)
    if re.match("<[A-Za-z]", element.text):
        return _in_tag(element, url, attributes)
    if url.span.path != file.path:
        return None
    if element.start < url.span.start < element.end:
        return _as_options(element, url, attributes)
    return _as_statements(element, url, attributes) or _within_line(element, url, attributes)


def _constant_of(url: Text) -> str | None:
    start = url.span.start
    match = _CONSTANT.search(url.span.source.text, max(0, start - _LOOK_BACK), start)
    return match[1] if match else None


def _in_tag(tag: Span, url: Text, attributes: Mapping[str, str]) -> Repair | None:
    text = tag.source.text
    if url.span.path == tag.path and tag.start < url.span.start < tag.end:
        opening, closing = _OPENING.search(text, tag.start, url.span.start), _CLOSING.match(text, url.span.end)
        if not (opening and closing):
            return None
        gap, end = opening[1], closing.end()
        quote = opening[2][-1] if re.fullmatch(r"""\\?["']""", opening[2]) else '"'
    elif (name := _constant_of(url)) and (named := re.search(rf"(\s+)src=\{{\s*{re.escape(name)}\s*\}}", tag.text)):
        gap, end, quote = named[1], tag.start + named.end(), '"'
    else:
        return None
    own_line = re.search(r"(?:\r\n?|\n)[ \t]*\Z", gap)
    names = _as_properties(attributes) if tag.path.lower().endswith(SUFFIXES) else attributes
    added = (f"{own_line[0] if own_line else ' '}{name}={quote}{value}{quote}" for name, value in names.items())
    return Repair(tag.source.span(end, end), "".join(added))


def _as_options(call: Span, url: Text, attributes: Mapping[str, str]) -> Repair | None:
    """Add options to a call such as `useHead({script: [{src: "…"}]})` or `javascript_include_tag "…"`."""
    file, end = call.source, url.span.end + 1
    opening = _OPTION.search(file.text, call.start, url.span.start)
    if not opening or not _AFTER_OPTION.match(file.text, end):
        return None
    names = _as_properties(attributes) if "createElement" in call.text else attributes
    return Repair(
        file.span(end, end), "".join(f", {name}: {opening[1]}{value}{opening[1]}" for name, value in names.items())
    )


def _within_line(creation: Span, url: Text, attributes: Mapping[str, str]) -> Repair | None:
    """A vendor's snippet is often one line. After a `;`, the assignment is no branch's whole body."""
    file = creation.source
    assigned = _ASSIGNED_IN_LINE.search(file.text, max(creation.end, url.span.start - _LOOK_BACK), url.span.start)
    if not assigned or not file.text.startswith(";", url.span.end + 1):
        return None
    element, quote, at = assigned[1], assigned[2], assigned.start(1)
    added = (f"{element}.{name}={quote}{value}{quote};" for name, value in _as_properties(attributes).items())
    return Repair(file.span(at, at), "".join(added))


def _as_statements(creation: Span, url: Text, attributes: Mapping[str, str]) -> Repair | None:
    """The new statements go before `script.src = ...`, because that assignment can start the request."""
    file = creation.source
    line = file.line_span(url.span.line)
    indent = re.match(r"[ \t]*", file.line_span(creation.line).text)
    assigned = _ASSIGNED.fullmatch(file.text, line.start, url.span.start)
    rest = re.fullmatch(r"""["'`]\)?(;?)\s*(?://.*)?""", file.text[url.span.end : line.end])
    # At another indentation it may be the body of an `if` that has no braces.
    if not (indent and assigned and rest) or assigned[1] != indent[0] or line.start < creation.end:
        return None
    element, quote = assigned[2], assigned[4]
    if assigned[3]:
        calls = [f"setAttribute({quote}{name}{quote}, {quote}{value}{quote})" for name, value in attributes.items()]
    else:
        calls = [f"{name} = {quote}{value}{quote}" for name, value in _as_properties(attributes).items()]
    line_end = "\r\n" if file.text.endswith("\r\n", 0, line.start) else file.text[line.start - 1]
    added = (f"{indent[0]}{element}.{call}{rest[1]}{line_end}" for call in calls)
    return Repair(file.span(line.start, line.start), "".join(added))


def _as_properties(attributes: Mapping[str, str]) -> dict[str, str]:
    return {name.replace("crossorigin", "crossOrigin"): value for name, value in attributes.items()}
