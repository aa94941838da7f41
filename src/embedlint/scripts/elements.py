"""This module records the frames, scripts, forms and fields that code makes in JSX, the DOM or a string of HTML."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from embedlint import markup
from embedlint.core.content import Content, Field, Frame, Loader, Meta, MisplacedTool, Script, Tool
from embedlint.core.headers import CSP
from embedlint.core.source import Source, Unchecked
from embedlint.core.values import HOLE, Scalar, Text
from embedlint.interp.js.choices import is_nullish, span_of
from embedlint.interp.js.coercion import string_of
from embedlint.interp.js.members import is_complete
from embedlint.interp.js.objects import ABSENT, Arr, Element, Obj, Val, options_of
from embedlint.markup.forms import CONTROLS, AnyElement, field_of_control, form_tool
from embedlint.markup.items import frame_at, plugin_frame
from embedlint.markup.scripts import runs_as_script, script_of
from embedlint.markup.translated import relocated
from embedlint.parsers.javascript import Code, place_in_string
from embedlint.scripts.explorer import Explorer
from embedlint.scripts.occurrences import Trail
from embedlint.scripts.prefilter import passes_prefilter
from embedlint.scripts.state import addresses_assigned_to

_CODE = ("children", "innerhtml", "textcontent", "text", "innertext")
_LOCAL = r"https?://(?:localhost|127\.0\.0\.1)\b"


class Attributes(AnyElement):
    """These are the properties of an element, read as the attributes that they become."""

    def __init__(self, tag: str, element: Obj) -> None:
        self.tag = tag
        self.span = element.span
        self.values = {name.lower(): value for name, value in element.props.items() if value is not ABSENT}
        self._is_complete = is_complete(element)

    def may_add(self, name: str) -> bool:
        return not (self._is_complete or name in self.values)

    def written(self, name: str) -> Text | None:
        value = self.values.get(name, ABSENT)
        if all(map(_is_left_out, options_of(value))):
            return None
        if name == "type" and "password" in map(string_of, options_of(value)):  # a "show password" switch
            return Text("password", span_of(value, self.span))
        if isinstance(value, Scalar) and value.value is True:
            return Text("", value.span)
        return value if isinstance(value, Text) else Text(string_of(value), span_of(value, self.span))

    def urls(self) -> list[Text]:
        """Return each `src` that it may have."""
        given = [option for option in options_of(self.values.get("src", ABSENT)) if not _is_left_out(option)]
        urls = [Text(string_of(option), span_of(option, self.span)) for option in given if string_of(option)]
        urls = [url for url in urls if not re.match(_LOCAL, url.value)] or urls  # we judge what ships
        # `id ?? ""` in a URL does not make two URLs.
        starts = tuple(url.prefix for url in urls if not url.known and url.prefix.count("/") > 2)
        return [url for url in urls if not (url.known and url.value.startswith(starts))]


def _is_left_out(value: Val) -> bool:
    return is_nullish(value) or (isinstance(value, Scalar) and value.value is False)


def record_element(explorer: Explorer, tag: str, element: Obj, trail: Trail, deferred: bool = False) -> None:
    attributes = Attributes(tag, element)
    urls = attributes.urls()
    trail = replace(trail, conditional=trail.conditional or len(urls) > 1)
    if tag == "script":
        _record_script(explorer, attributes, trail, deferred)
    elif tag == "iframe":
        _record_frame(explorer, attributes, trail)
    elif tag in ("embed", "object"):
        if plugin := plugin_frame(attributes, tag, trail.conditional):
            explorer.record(plugin, trail)
    elif tag == "meta":
        kind = attributes.lower("name") or attributes.lower("httpequiv")
        if kind in ("referrer", "origin-trial") and (content := attributes.written("content")):
            explorer.record(Meta(element.span, kind, content), trail)
        elif kind == CSP and (policy := _policy_of_document(attributes)):
            explorer.record(Meta(element.span, kind, policy), trail)
        elif kind == CSP:
            reason = "it is not known which pages get the CSP that this component renders, so nothing is judged by it"
            explorer.record(Unchecked.at(element.span, reason, "check the built site with `embedlint crawl`"), trail)
    elif tag == "form":
        inner = (Attributes(child.name.lower(), child) for child in _descendants(element))
        controls = [control for control in inner if control.tag in CONTROLS]
        for name in options_of(attributes.values.get("toolname", ABSENT)):
            if not _is_left_out(name):
                text = Text(string_of(name), span_of(name, element.span))
                explorer.record(form_tool(attributes, text, controls, trail.conditional), trail)
    elif tag not in ("label", "div", "span") and (field := field_of_control(attributes)).secret:
        explorer.record(field, trail)


def _policy_of_document(meta: Attributes) -> Text | None:
    """Return the CSP of a `<meta>` in the component that renders a whole document, and so applies to all of it."""
    policy = meta.written("content")
    return policy if policy and policy.prefix.strip() and re.search(r"<[hH]tml\b", meta.span.source.text) else None


def _record_frame(explorer: Explorer, frame: Attributes, trail: Trail) -> None:
    html = frame.written("srcdoc")
    srcdoc = _read_html(html) if html else None
    sources: Sequence[Text | None] = frame.urls()
    for src in sources or [frame.get("src")]:
        explorer.record(frame_at(frame, src, trail.conditional, srcdoc), trail)
    if member := re.search(r"\ssrc=\{([\w$]+(?:\??\.[\w$]+)+)\}", frame.span.text):
        files = explorer.surroundings.files
        for later in addresses_assigned_to(files.code(frame.span.source), member[1].replace("?", ""), files):
            explorer.record(frame_at(frame, Text(string_of(later), later.span), True, srcdoc), trail)


def _record_script(explorer: Explorer, script: Attributes, trail: Trail, deferred: bool) -> None:
    kind = script.lower("type")
    if not runs_as_script(kind) and HOLE not in kind:
        return
    for url in script.urls():
        found = script_of(script, url, trail.conditional)
        explorer.record(replace(found, loader=Loader.ELEMENT, deferred=deferred or found.deferred), trail)
    inner = explorer.machine.get(script.values.get("dangerouslysetinnerhtml", ABSENT), "__html", script.span)
    for code in (inner, *(script.values.get(name, ABSENT) for name in _CODE)):
        run_string(explorer, code)


def run_string(explorer: Explorer, code: Val) -> None:
    """Evaluate code that is held in a string and that the page runs, as vendors' snippets are."""
    for option in options_of(code):
        if isinstance(option, Text) and passes_prefilter(option.value):
            explorer.machine.script(Code(option.span.source, option.value, grammar="javascript", held_by=option.span))


def record_html(explorer: Explorer, html: Val, runs_scripts: bool = False) -> None:
    """Record the items of HTML that code inserts. The browser runs no script that `innerHTML` inserts."""
    trail = replace(explorer.trail(), conditional=True)
    for option in options_of(html):
        for item in _read_html(option) if isinstance(option, Text) and "<" in option.value else ():
            if isinstance(item, Field | MisplacedTool):
                explorer.record(item, trail)
            elif isinstance(item, Frame | Tool) or (isinstance(item, Script) and item.url and runs_scripts):
                explorer.record(replace(item, conditional=True), trail)


def _read_html(html: Text) -> Content:
    source = Source("string.html", html.value)
    content = markup.read(source, templated="{{" in html.value)
    return relocated(content, source, lambda span: place_in_string(html.span, html.value, span.start, span.end))


def _descendants(element: Obj) -> Iterator[Element]:
    pending, seen = [element.props.get("children", ABSENT)], set()
    while pending:
        for option in options_of(pending.pop()):
            if isinstance(option, Arr | Element) and option not in seen:
                seen.add(option)
                pending += reversed(option.items) if isinstance(option, Arr) else [option.props.get("children", ABSENT)]
                if isinstance(option, Element):
                    yield option
