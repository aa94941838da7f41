"""This module stands in for the parts of the browser that make elements, load code, or hand over a caller's input."""

from __future__ import annotations

import re
from dataclasses import replace

from embedlint.core.content import Loader, Script
from embedlint.core.memo import kept_on_owner
from embedlint.core.source import Source, Span
from embedlint.core.values import HOLE, Scalar, Text, Unknown
from embedlint.interp.js.choices import either
from embedlint.interp.js.coercion import string_of
from embedlint.interp.js.machine import Call, Native
from embedlint.interp.js.members import set_member
from embedlint.interp.js.objects import ABSENT, Box, Closure, External, Obj, Val, options_of
from embedlint.scripts.elements import record_element, record_html, run_string
from embedlint.scripts.explorer import Explorer

_OWN_URL = (("location",), ("document", "location"), ("document", "URL"), ("document", "documentURI"))
_CHOSEN = (("document", "referrer"), ("name",))
_LOADED = ("DOMContentLoaded", "load")
_SETS_HTML = ("innerHTML", "outerHTML")
_JQUERY_INSERTS = ("html", "append", "prepend", "after", "before")


def member(explorer: Explorer, target: External | Unknown, name: str, span: Span) -> Val | None:
    taint = explorer.machine.taint
    if name == "ancestorOrigins":
        return taint.source(name, span)
    if isinstance(target, External) and not target.package:
        path = (*target.path, name)
        if path in _OWN_URL:
            return taint.source("location", span, own_url=True)
        if path in _CHOSEN and "." in span.text:
            return taint.source(name, span)
    return None


def assigned(explorer: Explorer, target: Box, name: str, value: Val, span: Span) -> None:
    if name in _SETS_HTML:
        record_html(explorer, value)
    elif isinstance(target, External) and name in ("onmessage", "onload"):
        _listen(explorer, target, name[2:], value)


def call(explorer: Explorer, call: Call) -> Val | None:
    name, callee = call.name, call.callee
    path = callee.path if isinstance(callee, External) and not callee.package else ()
    if name in ("createElement", "createElementNS") and not (isinstance(callee, External) and callee.package):
        tag = string_of(call.arg(1 if name == "createElementNS" else 0)).lower()
        return _element(explorer, tag, call.span) if tag in ("script", "iframe", "form") else None
    if name in ("getElementById", "querySelector"):
        return _element(explorer, "", call.span)
    if name == "createObjectURL":
        return Text(f"blob:{HOLE}", call.span)
    if name == "addEventListener":
        _listen(explorer, call.this, call.string(0) or "", call.arg(1))
    elif path in (("document", "write"), ("document", "writeln")) or name == "createContextualFragment":
        record_html(explorer, call.arg(0), runs_scripts=True)
    elif name == "setAttribute" and call.string(0) == "toolname":
        form = Obj(call.span, {"toolname": call.arg(1), HOLE: Unknown(call.span)})
        record_element(explorer, "form", form, replace(explorer.trail(), conditional=True))
    elif name == "insertAdjacentHTML":
        record_html(explorer, call.arg(1))
    elif path[:1] in (("$",), ("jQuery",)) and name in _JQUERY_INSERTS:
        record_html(explorer, call.arg(0), runs_scripts=True)
    elif path in (("eval",), ("Function",)) and call.args:
        run_string(explorer, call.args[-1])
    elif path in (("importScripts",), ("$", "getScript"), ("jQuery", "getScript")):
        trail = explorer.trail()
        for url in (option for given in call.args for option in options_of(given) if isinstance(option, Text)):
            explorer.record(Script(call.span, url, Loader.UNHASHABLE, conditional=trail.conditional), trail)
    return None


def _listen(explorer: Explorer, target: Val, event: str, listener: Val) -> None:
    if not isinstance(listener, Closure):
        return
    is_page = target is ABSENT or (isinstance(target, External) and target.path in ((), ("document",)))
    if event == "message" and is_page:
        explorer.arguments[listener] = [
            explorer.machine.taint.source(f"message {listener.span.start}", _parameter(listener))
        ]
    elif event in _LOADED and is_page and not explorer.is_muted and not explorer.trail().conditional:
        explorer.on_load.append(listener)


def _parameter(function: Closure) -> Span:
    node = function.node
    return function.scope.code.span(
        node.child_by_field_name("parameter") or node.child_by_field_name("parameters") or node
    )


@kept_on_owner
def _sets_allow(source: Source) -> bool:
    return bool(re.search(r"""allow(?:(?<=\.allow)\s*=|(?<=["']allow)["'])""", source.text))


def _element(explorer: Explorer, tag: str, span: Span) -> Val:
    """Return a stand-in for an element.

    With no `tag` it is one that the page already has, which counts as a frame once it is given an `allow`.
    """
    if not tag and not _sets_allow(span.source):
        return External(span, "", ("element",))
    machine, trail = explorer.machine, explorer.trail()
    element = Obj(span, None if tag else {HOLE: Unknown(span)}, machine.branch)

    def set_attribute(call: Call) -> Val:
        set_member(machine, element, string_of(call.arg(0)), call.arg(1), call.span)
        return Scalar(None, call.span)

    def add_token(call: Call) -> Val:
        machine.write(element, "sandbox", Text(HOLE, call.span))
        return Scalar(None, call.span)

    def finish() -> Val:
        has_allow = element.props.get("allow", ABSENT) is not ABSENT
        is_blank = tag == "iframe" and element.props.keys().isdisjoint(("src", "srcdoc", "allow", HOLE))
        if (tag or has_allow) and not is_blank:
            is_ordered = isinstance(flag := element.props.get("async"), Scalar) and not flag.value
            record_element(explorer, tag or "iframe", element, trail, deferred=not is_ordered)
        return ABSENT

    # With a prototype, every property that the code has not set reads as unknown.
    tokens = Obj(span, {"add": Native(span, add_token)})
    element.proto = Obj(span, {"setAttribute": Native(span, set_attribute), "sandbox": tokens})
    explorer.afterwards(finish)
    return element if tag else either(element, Scalar(None, span))
