"""Decide what Python code may write when it names a policy header and no request was seen to run it."""

from __future__ import annotations

import re
from collections.abc import Iterable

from embedlint.core.headers import ANY_HEADER
from embedlint.core.source import Span, Unchecked
from embedlint.hosting.common.remedies import STATE_THE_HEADERS
from embedlint.hosting.frameworks.base.coverage import Coverage, declared_at, has_run
from embedlint.hosting.frameworks.header_writes import UNREACHED, HeaderWrite, possible_writes, stray_writes
from embedlint.hosting.scan.writes import writes_in
from embedlint.interp.generic.languages.python_modules import PythonModules
from embedlint.parsers.shapes.tree import FunctionDefinition

_MAKES_A_RESPONSE = re.compile(
    r"\b(?:\w*Response|make_response|jsonify|send_(?:file|from_directory|header)|render\w*)\("
)
_GETS_A_RESPONSE = re.compile(r"get_response|call_next|\bsend\b|super\(|\*args|^[^:]*\bres(?:p|ponse)?\b")
_FOUND_BY_NAME = ("wsgi", "asgi", "main", "app", "apps", "run", "server")
_STARTERS = ("procfile", "dockerfile", ".sh", ".ini", ".toml", ".service", ".yml", ".yaml")


def writes_as_scanned(coverage: Coverage, modules: PythonModules, span: Span, key: str) -> Iterable[HeaderWrite]:
    """Take a place as the header scan reads it, unless it cannot reach a page."""
    project = coverage.project
    if key == ANY_HEADER:
        return possible_writes(span, UNREACHED)
    if not _may_reach_pages(coverage, span, key):
        return ()
    if span.path not in modules.loaded and not _is_named_elsewhere(modules, span.path):
        project.note(Unchecked.at(span, "nothing imports this module", STATE_THE_HEADERS))
        return ()
    for header in writes_in(project, span.path):
        is_here = header.span.start in (span.start, span.start - 1)  # with or without its quote
        if is_here and header.value.prefix.strip():
            return stray_writes(header, UNREACHED)
    return possible_writes(span, UNREACHED, [key])


def _may_reach_pages(coverage: Coverage, span: Span, key: str) -> bool:
    """Return false for a name that code has only passed over, and for a handler that makes its own response."""
    function = declared_at(coverage, span).shape
    if not (isinstance(function, FunctionDefinition) and function.name):
        return not any((header.span.path, header.key) == (span.path, key) for header in coverage.exchange.written)
    code = function.span.text
    is_handler = _MAKES_A_RESPONSE.search(code) and not _GETS_A_RESPONSE.search(code)
    return not is_handler and has_run(coverage, span) is False


def _is_named_elsewhere(modules: PythonModules, path: str) -> bool:
    """Return whether an import, or what starts the server, names a module."""
    project, stem = modules.project, path.removesuffix(".py").removesuffix("/__init__").rpartition("/")[2]
    outside_comments = rb"(?m)^[^#\n]*?\b%s\b" % re.escape(stem.encode())
    others = (*modules.paths_mentioning(stem.encode()), *project.ending(*_STARTERS))
    return stem in _FOUND_BY_NAME or any(project.matches(other, outside_comments) for other in others if other != path)
