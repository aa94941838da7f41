"""This module finds the scripts that server-side libraries put in pages of which the repository holds no template."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from embedlint.core.content import Loader, Script
from embedlint.core.source import Source, blanked
from embedlint.core.values import HOLE, Text
from embedlint.data.server_libraries import SERVER_LIBRARIES, ServerLibrary
from embedlint.project.files import Project

_ARGUMENTS = r"\(((?:[^()]|\((?:[^()]|\([^()]*+\))*+\))*+)\)"
_LONG_STRING = r"(?s)(\"{3}|'{3}).*?\1"  # such as a description in Markdown, which may hold any character


class LibraryScript(NamedTuple):
    script: Script
    route: str | None  # `None` where it may be on any of the site's pages


def library_scripts(project: Project) -> Iterator[LibraryScript]:
    for library in SERVER_LIBRARIES:
        paths = project.ending(*library.endings)
        using = [path for path in paths if project.matches(path, library.imported_as.encode())]
        found = [script for path in using for script in _scripts_in(project.read(path), library)]
        if found and not any(project.matches(path, library.unless_anywhere.encode()) for path in paths):
            yield from found


def _scripts_in(source: Source, library: ServerLibrary) -> Iterator[LibraryScript]:
    text = blanked(_LONG_STRING, source.text)
    # The start of the line keeps out comments and strings.
    for call in re.finditer(rf"(?m)^(?:[^#\r\n]*?[=(,])?[ \t]*(?:\w+\.)?({library.call}){_ARGUMENTS}", text):
        if text[call.start() : call.start(1)].lstrip().startswith(("//", "*")):
            continue
        route = library.route or None
        if library.route_option and re.search(rf"\b{library.route_option}\s*=|(?:^|,)\s*\*\*", call[2]):
            stated = re.search(rf"""\b{library.route_option}\s*=\s*["'](/[^"']*)["']\s*(?:,|$)""", call[2])
            if stated is None:
                continue  # it is switched off, at least under some condition
            route = stated[1]
        span = source.span(*call.span(1))
        # The libraries with a page of their own write no nonce. The others may be given one.
        nonce = None if library.route else Text(HOLE, span)
        script = Script(
            span, Text(library.script, span), Loader.TAG, nonce=nonce, conditional=True, added_by=library.name
        )
        yield LibraryScript(script, route)
