"""Code that names a policy header and that no request was seen to run."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable, Iterator

from embedlint.core.headers import POLICY_HEADERS, Header
from embedlint.core.source import Span, Unchecked
from embedlint.hosting.common.remedies import STATE_THE_HEADERS
from embedlint.hosting.frameworks.header_writes import (
    UNREACHED,
    HeaderWrite,
    possible_writes,
    stray_writes,
    unknown_writes,
)
from embedlint.hosting.frameworks.python.web_interpreter import WebInterpreter
from embedlint.hosting.scan.writes import writes_in
from embedlint.interp.python.modules import PythonModule
from embedlint.project.files import Project
from embedlint.project.paths import is_within

_NAMES_ONE = re.compile(rf"""(?i)["'](?:{"|".join(POLICY_HEADERS)})["']""".encode())
_MAKES_A_RESPONSE = re.compile(r"\b(?:\w*Response|make_response|jsonify|send_file|send_from_directory|render\w*)\(")
_GETS_A_RESPONSE = re.compile(r"get_response|call_next|\bsend\b|super\(|\*args|^[^:]*\bres(?:p|ponse)?\b")
_FOUND_BY_NAME = ("wsgi", "asgi", "main", "app", "apps", "run", "server")
_STARTERS = ("procfile", "dockerfile", ".sh", ".ini", ".toml", ".service", ".yml", ".yaml")
_WORDS = (b"-Policy", b"-policy", b"-POLICY", b"-Options", b"-options", b"-OPTIONS", b"-Cluster", b"-cluster")


def unreached_writes(python: WebInterpreter, folder: str) -> Iterator[HeaderWrite]:
    """Yield the writes that no request ran. They may still run, in a way that is not modelled."""
    project = python.project
    paths = [path for path in project.ending(".py") if is_within(path, folder)]
    written = {(header.span.path, header.key) for header in python.written}
    for module in python.modules:
        if module.fault and project.mentions(module.path, b"olicy", b"OLICY", b"MIDDLEWARE", b"Talisman"):
            yield from unknown_writes(module.source.line_span(module.fault.line or 1), module.fault.reason)
    for path in paths:
        if project.mentions(path, b"Talisman("):
            yield from _unreached_talismans(python, python.module_at(path), paths)
        if not (project.mentions(path, *_WORDS) and _NAMES_ONE.search(project.data(path))):
            continue
        module = python.module_at(path)
        for statement in module.body:
            for literal, function in _literals(statement):
                key = str(literal.value).lower()
                is_seen = function in python.called if function else (path, key) in written
                if is_seen or not (_may_reach_pages(function, module) and _may_be_used(statement, module, paths)):
                    continue
                if module not in python.modules and not _is_named_elsewhere(module, paths):
                    project.note(Unchecked.at(module.span(literal), "nothing imports this module", STATE_THE_HEADERS))
                elif header := _written_at(project, module.span(literal)):
                    yield from stray_writes(header, UNREACHED)
                else:
                    yield from possible_writes(module.span(literal), UNREACHED, [key])


def _written_at(project: Project, name: Span) -> Header | None:
    """Return the header that the baseline scan reads at the place of a name."""
    headers = (header for header in writes_in(project, name.path) if name.start <= header.span.start < name.end)
    return next((header for header in headers if header.value.prefix.strip()), None)


def _unreached_talismans(python: WebInterpreter, module: PythonModule, paths: list[str]) -> Iterator[HeaderWrite]:
    """Talisman sets the headers without naming them."""
    for statement in module.body:
        for node, function in _nodes(statement):
            if isinstance(node, ast.Call) and node.args and module.span(node.func).text.endswith("Talisman"):
                is_seen = function in python.called if function else module in python.modules
                if not is_seen and _may_be_used(statement, module, paths):
                    yield from possible_writes(module.span(node), UNREACHED)


def _literals(statement: ast.stmt) -> Iterator[tuple[ast.Constant, ast.AST | None]]:
    for node, function in _nodes(statement):
        if isinstance(node, ast.Constant) and isinstance(node.value, str | bytes):
            name = node.value if isinstance(node.value, str) else node.value.decode("latin-1")
            if name.lower() in POLICY_HEADERS:
                yield ast.copy_location(ast.Constant(name), node), function


def _nodes(statement: ast.stmt) -> Iterator[tuple[ast.AST, ast.AST | None]]:
    """Yield each node with the innermost function around it."""
    pending: list[tuple[ast.AST, ast.AST | None]] = [(statement, None)]
    while pending:
        node, function = pending.pop()
        yield node, function
        inner = node if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda) else function
        pending += [(child, inner) for child in ast.iter_child_nodes(node)]


def _may_reach_pages(function: ast.AST | None, module: PythonModule) -> bool:
    """Return false for a handler, whose headers go on a response of its own making."""
    text = module.span(function).text if isinstance(function, ast.stmt) else ""
    is_handler = _MAKES_A_RESPONSE.search(text) or "send_header(" in text
    return not is_handler or bool(_GETS_A_RESPONSE.search(text))


def _may_be_used(statement: ast.stmt, module: PythonModule, paths: list[str]) -> bool:
    """Return false for a definition that nothing names, such as a middleware that is not installed."""
    if not isinstance(statement, ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef) or statement.decorator_list:
        return True
    return _mentions(module.project, statement.name, paths) > 1


def _is_named_elsewhere(module: PythonModule, paths: list[str]) -> bool:
    """Return whether an import, or what starts the server, names a module."""
    stem = module.path.removesuffix(".py").removesuffix("/__init__").rpartition("/")[2]
    others = (path for path in (*paths, *module.project.ending(*_STARTERS)) if path != module.path)
    return stem in _FOUND_BY_NAME or _mentions(module.project, stem, others) > 0


def _mentions(project: Project, name: str, paths: Iterable[str]) -> int:
    mention = re.compile(rb"(?m)^[^#\n]*?\b" + re.escape(name.encode()) + rb"\b")
    return sum(len(mention.findall(project.data(path))) for path in paths if project.mentions(path, name.encode()))
