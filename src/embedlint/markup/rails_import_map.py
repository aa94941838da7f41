"""This module reads `config/importmap.rb`, from which Rails writes a page's import map."""

from __future__ import annotations

import re

from embedlint.core.content import Content, ImportMap, Loader, Script
from embedlint.core.source import Source
from embedlint.core.urls import is_remote
from embedlint.core.values import HOLE, Text
from embedlint.markup.expressions import interpolated

_PIN = re.compile(r"""(?:^|[\r\n])[ \t]*+(pin[ (]++["']([^"']++)["'](?:,\s*+|"[^"\r\n]*+"|[^\r\n#])*+)""")


def read_import_map(source: Source) -> Content:
    """Read config/importmap.rb. Rails preloads what is pinned, so each remote pin is a load."""
    imports: dict[str, Text] = {}
    integrity: dict[str, Text] = {}
    loads: list[Script] = []
    for pin in _PIN.finditer(source.text):
        call = source.span(pin.start(1), pin.start(1) + len(pin[1].rstrip()))
        url = _option("to", source, pin)
        if url and is_remote(url.value):
            imports[pin[2]] = url
            if hashed := _option("integrity", source, pin):
                integrity[url.value] = hashed
            loads.append(Script(call, url, Loader.IMPORT, module=True, conditional=True))
        elif pin[2] == "application":
            entry = Text(f"/{HOLE}/{url.value if url else 'application.js'}", call)
            loads.append(Script(call, entry, module=True, nonce=Text(HOLE, call)))  # Rails adds the nonce
    return (ImportMap(source.span(0, 0), imports, integrity), *loads) if imports else tuple(loads)


def _option(name: str, source: Source, pin: re.Match[str]) -> Text | None:
    found = re.compile(rf"""\b{name}(?::|\s*=>)\s*["']([^"']+)""").search(source.text, *pin.span(1))
    return found and Text(interpolated(found[1]), source.span(*found.span(1)))
