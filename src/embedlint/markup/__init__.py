"""This package turns HTML and templates into frames, scripts, forms and includes."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from types import MappingProxyType
from typing import TYPE_CHECKING

from embedlint.core.content import Content
from embedlint.core.source import Source, Span, decode
from embedlint.core.values import Value
from embedlint.parsers.templates.languages import LANGUAGES
from embedlint.project.facts import fact

if TYPE_CHECKING:
    from embedlint.data.site_generators import Dialect

SUFFIXES = tuple(suffix for suffixes in LANGUAGES.values() for suffix in suffixes)

# Template engines also make files that are no pages: nginx.conf.j2, index.json.erb, mail.txt.twig.
_OTHER_OUTPUT = (
    r"\.(conf|cfg|ini|env|service|ya?ml|toml|json|xml|rss|atom|te?xt|md|csv|sql|s?css|js|ts|py|rb|go|sh|exs?)\.\w+$"
)
_IN_PHP_CODE = (
    *(b"<script", b"<iframe", b"<input", b"<form", b"<meta", b"<base", b"<SCRIPT", b"<IFRAME", b"<INPUT", b"<FORM"),
    *(b"<META", b"get_header", b"get_footer", b"get_sidebar", b"get_template_part", b"_script"),
)
_PHP_INCLUDES = tuple(verb + rb"(?:_once)?\b(?! [a-z]+ [a-z])" for verb in (b"include", b"require"))  # and no prose


def is_markup(path: str) -> bool:
    path = path.lower()
    return path.endswith(SUFFIXES) and (path.endswith((".html", ".php")) or not re.search(_OTHER_OUTPUT, path))


def is_document(source: Source) -> bool:
    """Return whether it is a whole page, as opposed to a partial or a component."""
    indented = source.path.endswith((".haml", ".slim", ".pug", ".jade"))
    pattern = (
        r"(?:^|[\r\n])%?(?:html|doctype|extends)\b" if indented else r"(?i)<(?:!doctype\s+html|html|head|body)[\s>]"
    )
    return bool(re.search(pattern, source.text))


@fact
def is_only_code(data: bytes) -> bool:
    """Return whether a PHP file is a class or a list of translations, as opposed to a template."""
    return decode(data).lstrip().startswith("<?php") and not re.search(rb"\?>\s*<[a-zA-Z!]", data)


@fact
def is_inert_php(data: bytes) -> bool:
    """Return whether PHP code includes nothing and prints no element of interest, as is true of most."""
    if not decode(data).startswith("<?php") or b"?>" in data:
        return False
    return not any(word in data for word in _IN_PHP_CODE) and not any(
        re.search(pattern, data) for pattern in _PHP_INCLUDES
    )


def read(
    source: Source,
    variables: Mapping[str, str] = MappingProxyType({}),
    evaluate: Callable[[Span], Value] | None = None,
    templated: bool = True,
    dialect: Dialect | None = None,
) -> Content:
    """Return the items of a template or a page.

    `evaluate` gives the value of a JavaScript expression in a component. Served HTML is not `templated`.

    With a `dialect`, the file is Markdown.
    """
    from embedlint.markup.reader import read_source

    return read_source(source, variables, evaluate, templated, dialect)
