"""This module models file paths as a Node.js program works them out, and the project's files that they mean."""

from __future__ import annotations

import posixpath
from collections.abc import Callable

from embedlint.core.source import Span
from embedlint.core.values import HOLE, Text
from embedlint.interp.js.coercion import known, string_of
from embedlint.interp.js.machine import Call
from embedlint.interp.js.objects import Val
from embedlint.project.paths import folder_of

_ROOT = "/checkout/"  # where the program takes the project to be
FILE_SCHEME = "file://"


def library(folder: str) -> dict[str, Callable[[Call], Val | None]]:
    """Return stand-ins for Node's functions of paths. `folder` is the working directory."""

    def on_strings(compute: Callable[..., str]) -> Callable[[Call], Val]:
        return lambda call: Text(compute(*map(string_of, call.args or [Text("", call.span)])), call.span)

    return {
        "path:join": on_strings(lambda *parts: posixpath.normpath("/".join(filter(None, parts)))),
        "path:resolve": on_strings(lambda *parts: posixpath.normpath(posixpath.join(absolute(folder), *parts))),
        "path:dirname": on_strings(lambda path, *_: posixpath.dirname(path)),
        "path:extname": on_strings(lambda path, *_: HOLE if HOLE in path else posixpath.splitext(path)[1]),
        "url:fileURLToPath": on_strings(lambda url, *_: url.removeprefix(FILE_SCHEME)),
        ":process.cwd": lambda call: Text(absolute(folder), call.span),
    }


def absolute(path: str) -> str:
    return _ROOT + path


def location(name: tuple[str, ...], span: Span) -> Text | None:
    """Return the value of a global such as `__dirname`."""
    if name in (("__dirname",), ("import.meta", "dirname")):
        return Text(absolute(folder_of(span.path)), span)
    if name in (("__filename",), ("import.meta", "filename")):
        return Text(absolute(span.path), span)
    return Text(FILE_SCHEME + absolute(span.path), span) if name == ("import.meta", "url") else None


def in_project(value: Val, folder: str) -> str | None:
    """Return the path, from the project's root, that a program running in `folder` means."""
    if (written := known(value)) is None:
        return None
    path = posixpath.normpath(posixpath.join(absolute(folder), written)) + "/"
    return path[len(_ROOT) : -1] if path.startswith(_ROOT) else None
