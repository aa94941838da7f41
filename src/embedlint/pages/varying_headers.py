"""This module finds the restrictions that a plain request gets, and that one with some query or cookie does not."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from embedlint.browser.allowlists import FEATURE_POLICY
from embedlint.core.groups import grouped
from embedlint.core.headers import CSP, PERMISSIONS_POLICY, Header
from embedlint.core.memo import kept_on_owner
from embedlint.core.routes import is_page_path
from embedlint.core.source import Source, Span
from embedlint.hosting.common.interface import Effect, Response
from embedlint.pages.model import Site

_RESTRICTIONS = (PERMISSIONS_POLICY, FEATURE_POLICY, CSP, "x-frame-options")
# The names for a URL with its query, in servers and frameworks. An nginx `map` has its tests on the lines that follow.
_WHOLE_URL = (
    r"(?i)\bmap\s+\$request_uri[^}]{0,2000}|\{(?:http\.request\.)?uri\}.{0,200}"
    r"|\b(?:req(?:uest)?\.url|original_?url|(?:get)?request_?uri|the_request|url_(?:sub|reg)|pathq"
    r"|(?:get_|original_)?full_?path)\b.{0,200}"
)
_MAX_URL_TESTS, _MAX_PATHS = 10, 3  # that are tried for each file, and for each line


class VaryingLine(NamedTuple):
    line: Header
    test: Span | None  # where the request is tested
    paths: list[str]  # the samples whose plain request gets the line


def is_document(path: str, response: Response) -> bool:
    return (response.status or 200) == 200 and is_page_path(path)


def varying_lines(site: Site) -> Iterator[VaryingLine]:
    pages = [(path, response) for path, response in site.samples if is_document(path, response)]
    traced = grouped(
        ((step.header, step.by), path)
        for path, response in pages
        for step in response.steps
        if step.header and step.effect is Effect.VARIES and step.header.key in _RESTRICTIONS
    )
    yield from (VaryingLine(line, test, paths) for (line, test), paths in traced.items())
    sent = grouped(
        (line, path) for path, response in pages for key in _RESTRICTIONS for line in response.headers.get(key) or ()
    )
    for line, paths in sent.items():
        if all(line != other for other, _ in traced) and (test := _test_that_loses(line, paths, site)):
            yield VaryingLine(line, test, paths)


def _test_that_loses(line: Header, paths: list[str], site: Site) -> Span | None:
    """Ask again with the words of each test of the whole URL as the query, since a query can satisfy such a test."""
    if site.respond is None:
        return None
    for test, query in _tests_of_the_whole_url(line.span.source):
        responses = ((path, site.respond(f"{path}?{query}")) for path in paths[:_MAX_PATHS])
        if any(is_document(path, other) and other.headers.get(line.key) == () for path, other in responses):
            return test
    return None


@kept_on_owner
def _tests_of_the_whole_url(source: Source) -> list[tuple[Span, str]]:
    """Return each mention of the whole URL, with a query made of the words around it."""
    tests = []
    for mention in islice(re.finditer(_WHOLE_URL, source.text), _MAX_URL_TESTS):
        line = source.line_span(source.position(mention.start())[0])
        words = re.findall(r"(?a)[\w=/?-]+", source.text[max(line.start, mention.start() - 200) : mention.end()])
        tests.append((line, "&".join(words)))
    return tests
