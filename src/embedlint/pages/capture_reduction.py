"""This module cuts a capture down to what the rules need, before it is saved. What is not kept cannot leak.

Text is blanked and never moved, so a finding has the same line and column in the saved file as on the site.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TypeGuard

from turbohtml import parse

from embedlint import markup
from embedlint.core.content import Base, Content, Field, Frame, Handlers, ImportMap, Item, Meta, Script, Tool
from embedlint.core.digests import inline_digests_of
from embedlint.core.errors import Containment
from embedlint.core.source import Source, Span, blanked
from embedlint.core.tokens import mask_attributes
from embedlint.core.urls import Url, parse_url
from embedlint.crawl.capture import Body, BodySource, Capture, CapturedResponse, Observation, kept_headers
from embedlint.data.vendors import loader_at
from embedlint.pages.login_redirects import pages_that_read_alike
from embedlint.pages.needed_scripts import NeededScripts
from embedlint.parsers.javascript import uses_of
from embedlint.project.settings import Settings

Piece = tuple[int, str]  # text to keep, with its offset

# These decide whether an element is live, and what it is to a form.
_STRUCTURAL_ATTRIBUTES = ("type", "form", "disabled", "shadowrootmode")
_DIRECTIVE_PREFIXES = ("v-", "x-", "#", "slot", "*ng", "ng-")
_IGNORE_COMMENT = re.compile(r"<!--(?:(?!--|<)[\s\S]){0,40}embedlint(?:(?!-->)[\s\S]){0,500}-->")


def reduced(capture: Capture, settings: Settings) -> Capture:
    sources = {url: BodySource(found) for url, found in capture.exchanges.items() if found.body}
    documents: dict[Url, Content] = {}
    for url in (url for url in sources if capture.exchanges[url].is_html):
        with Containment(lambda cause: None):  # The analysis meets the same fault, and reports it.
            documents[url] = markup.read(sources[url], templated=False)
    inline = (
        item.code.text for content in documents.values() for item in content if _is_inline_script(item) and item.code
    )
    files = {url: source.text for url, source in sources.items() if not capture.exchanges[url].is_html}
    headers = (value for exchange in capture.exchanges.values() for _, value in exchange.headers)
    addresses = (str(url) for url in capture.exchanges.keys() - set(capture.pages))
    scripts = NeededScripts(inline, files.values(), "\n".join({*headers, *addresses}), settings)

    exchanges = {}
    for url, exchange in capture.exchanges.items():
        if url in documents:
            exchanges[url] = _reduced_document(exchange, sources[url], documents[url], scripts)
        else:
            exchanges[url] = replace(exchange, body=_body(scripts.kept(files[url])) if url in files else None)
    observed = {
        url: tuple(_reduced_observation(seen, scripts) for seen in found) for url, found in capture.observed.items()
    }
    forms = {url: sources[url] for url in capture.pages if any(map(_takes_password, documents.get(url, ())))}
    return replace(capture, exchanges=exchanges, observed=observed, lookalikes=tuple(pages_that_read_alike(forms)))


def _is_inline_script(item: Item) -> TypeGuard[Script]:
    return isinstance(item, Script) and item.url is None


def _takes_password(item: Item) -> bool:
    fields = item.fields if isinstance(item, Tool) else [item]
    return any(isinstance(field, Field) and field.secret == "password" for field in fields)


def _body(text: str) -> Body:
    return Body(text.encode(errors="surrogateescape"))


def _reduced_document(
    exchange: CapturedResponse, source: Source, content: Content, scripts: NeededScripts
) -> CapturedResponse:
    digests = {code.start: inline_digests_of(code.text) for code in _inline_code(content)}
    text = _reduced_markup(source, content, scripts)
    # One space keeps an error page with a body apart from one without.
    body = _body(text.rstrip() or text[:1])
    return replace(exchange, body=body, inline_digests={**digests, **exchange.inline_digests})


def _reduced_observation(observation: Observation, scripts: NeededScripts) -> Observation:
    if not observation.is_markup:
        return observation
    source = Source(observation.script, observation.text)
    return replace(observation, text=_reduced_markup(source, markup.read(source, templated=False), scripts))


def _inline_code(content: Content) -> Iterator[Span]:
    for item in content:
        for holder in item.scripts if isinstance(item, Handlers) else [item]:
            if isinstance(holder, Script | ImportMap) and holder.code:
                yield holder.code


def _reduced_markup(source: Source, content: Content, scripts: NeededScripts) -> str:
    text = source.text
    # Where two pieces overlap, the later one wins.
    pieces = [
        *((at, name) for name in scripts.functions_in(content) for at in uses_of(name, text)),
        *_vendor_switches(content, text),
        *_skeleton(text),
        *((match.start(), match[0]) for match in _IGNORE_COMMENT.finditer(text)),
        *(piece for item in content for piece in _pieces_of(item, scripts)),
    ]
    return _assembled(text, pieces)


def _skeleton(text: str) -> Iterator[Piece]:
    """Yield the bare tags, so that what is kept is parsed into the same tree."""
    tree = parse(text, source_locations=True, scripting=True, allow_declarative_shadow_roots=False)
    for element in tree.select("*"):
        if location := element.source_location:
            start, end = location.start_tag.start_offset, location.start_tag.end_offset
            yield start, text[start : start + 1 + len(element.tag)]
            closer = "/>" if text.startswith("/>", end - 2) else ">"
            yield end - len(closer), closer
            for name, place in location.attrs.items():
                if name in _STRUCTURAL_ATTRIBUTES:
                    yield place.start_offset, text[place.start_offset : place.end_offset]
                elif name.startswith(_DIRECTIVE_PREFIXES):
                    yield place.start_offset, name
            if location.end_tag:
                yield location.end_tag.start_offset, text[location.end_tag.start_offset : location.end_tag.end_offset]
    # A form in a table has no end tag in the tree, and still ends there.
    yield from ((match.start(), match[0]) for match in re.finditer(r"(?i)</form>", text))


def _pieces_of(item: Item, scripts: NeededScripts) -> Iterator[Piece]:
    if isinstance(item, Handlers):
        for attribute in (handler.span for handler in item.scripts):
            with_quote = attribute.source.text[attribute.start : attribute.end + 1]
            yield attribute.start, mask_attributes(f" {with_quote}")[1:]
    elif isinstance(item, Base):
        yield _start_tag(item.href.span)
    elif isinstance(item, Meta):
        if item.name == "referrer" or kept_headers([(item.name, "")]):
            yield from _text_that_ends_head(item)
            yield _start_tag(item.span)
    elif isinstance(span := getattr(item, "span", None), Span):
        yield _start_tag(span)
    if isinstance(item, Tool):
        yield from (_start_tag(field.span) for field in item.fields)
    elif isinstance(item, Frame) and item.srcdoc == ():
        for match in re.finditer(r"""(?is)\ssrcdoc\s*=\s*(["'])(.*?)\1""", item.span.text):
            yield item.span.start + match.start(2), _blank(match[2])
    elif isinstance(item, ImportMap) and item.code:
        yield item.code.start, item.code.text
    elif _is_inline_script(item) and item.code:
        # An empty statement stands for code that is dropped, so that the element is still a script for the CSP.
        code = item.code.text
        yield (item.code.start, kept) if (kept := scripts.kept(code)) else (item.code.end - len(code.lstrip()), ";")


def _start_tag(span: Span) -> Piece:
    """Return the start tag that a span is, or lies in."""
    text = span.source.text
    if not span.text.startswith("<"):
        span = span.source.span(text.rfind("<", 0, span.start), text.find(">", span.end) + 1)
    return span.start, mask_attributes(span.text)


def _text_that_ends_head(meta: Meta) -> Iterator[Piece]:
    before = meta.span.source.text[: meta.span.start].rstrip()
    if not meta.in_head and before and not before.endswith(">"):
        yield len(before) - 1, "."


def _vendor_switches(content: Content, text: str) -> Iterator[Piece]:
    """Yield the markup that sets a vendor's script going, or makes it work in another way."""
    urls = (parse_url(item.url.value) for item in content if isinstance(item, Script) and item.url)
    for _, use in filter(None, (loader_at(url) for url in urls if url)):
        for pattern in filter(None, (use.only_if, use.unless)):
            if match := re.search(pattern, text):
                start, end = max(text.rfind("<", 0, match.start()), 0), text.find(">", match.end()) + 1
                is_in_tag = ">" not in text[start : match.start()]
                yield (start, mask_attributes(text[start:end])) if is_in_tag else (match.start(), match[0])


def _blank(text: str) -> str:
    return blanked(r"[^\r\n]+", text)


def _assembled(text: str, pieces: Sequence[Piece]) -> str:
    characters = list(_blank(text))
    for start, piece in pieces:
        characters[start : start + len(piece)] = piece
    return "".join(characters)
