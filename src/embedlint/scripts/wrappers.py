"""This module finds wrappers, which are functions whose callers may settle what the function alone leaves open."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from embedlint.core.source import Span
from embedlint.interp.js.declarations import functions_around, names_of
from embedlint.parsers.javascript import Code, takes_arguments, uses_of
from embedlint.scripts.frame_components import frame_components_in
from embedlint.scripts.occurrences import Sighting, left_open

if TYPE_CHECKING:
    from tree_sitter import Node

_NAMED_TOOL = r"""\bname: ?["'][\w.-]+["'],\s*(?:title|description)\b"""
_THE_API = ("modelContext.", "modelContext?.")  # after which `registerTool` means no wrapper of that name
_SMALL_CLASS = 20_000  # characters; a larger one is an application, not a wrapper
_IMPORT_CLAUSE = re.compile(
    r"(?P<default>\bdefault\s*(?:as\s|:)\s*)?(?<![\w$])(?P<name>[\w$]++)\s*(?:,\s*\{[^}]*\}\s*|(?P<brace>\})\s*)?"
    r"(?:from|=\s*require\s*\()\s*\Z"
)
_EXPORTS_DEFAULT = r"(?:export\s+default|module\.exports\s*=)\s*(?:[\w.]+\s*\(\s*|new\s+)*"


def wrappers_in(code: Code, sightings: Sequence[Sighting]) -> dict[str, Span]:
    """Return the wrappers in some code, by the names that other code may know them by.

    The default export is "default".
    """
    found = frame_components_in(code)
    found |= {alias: span for name, span in found.items() for alias in _aliases(name, code.text)}
    for trail, is_blank in left_open(sightings).items():
        for guessed in sorted(trail.guessed, key=lambda span: (span.path, span.start)):
            for name, span in _named(code, guessed, trail.calls, is_blank):
                if name not in found and name != "constructor" and re.fullmatch(r"[\w$]+", name):
                    found.update(dict.fromkeys([name, *_aliases(name, code.text)], span))
    return found


def _named(code: Code, guessed: Span, calls: tuple[Span, ...], is_blank: bool) -> Iterator[tuple[str, Span]]:
    if code.holds(guessed):
        functions = functions_around(code, guessed.start - code.offset)
        for function in functions if is_blank else filter(_takes_input, functions):
            if function.parent and function.parent.type == "arguments" and not _is_wrapped(code, function.parent):
                continue
            is_default = re.search(
                _EXPORTS_DEFAULT + r"\Z", code.text[max(0, function.start_byte - 80) : function.start_byte]
            )
            for name in (*names_of(code, function), *(["default"] if is_default else [])):
                yield name, code.span(function)
    # `const register = makeRegistrar()`
    for call in filter(code.holds, calls[:1] if is_blank else ()):
        node = code.root.descendant_for_byte_range(call.start - code.offset, call.end - code.offset)
        yield from ((name, guessed) for name in (names_of(code, node) if node else ()))


def _is_wrapped(code: Code, arguments: Node) -> bool:
    """Return whether a call gives back a function like its argument, as opposed to using that as a callback."""
    callee = arguments.parent.child_by_field_name("function") if arguments.parent else None
    return callee is not None and (callee.type == "identifier" or code.written(callee).startswith("React."))


def _takes_input(function: Node) -> bool:
    """Return whether a function takes input. A class does so through its constructor, or as a component."""
    if "class" not in function.type:
        return takes_arguments(function)
    written = function.text or b""
    return len(written) < _SMALL_CLASS and bool(re.search(rb"constructor\s*\(\s*[^\s)]|this\.props", written))


def _aliases(name: str, text: str) -> list[str]:
    """Return the other names of a function: under `as`, as a property or variable, or as the default export."""
    found = []
    for at in uses_of(name, text):
        before, after = text[max(0, at - 80) : at], text[at + len(name) : at + len(name) + 80]
        found += re.findall(r"\A\s+as\s+([\w$]+)\s*[,}]", after)
        if re.match(r"\s*[,;}]|[ \t]*[\r\n]", after):
            found += re.findall(r"(?<![\w$])([\w$]++)\s*[:=]\s*\Z", before)
        if ("export" in before) and re.search(_EXPORTS_DEFAULT + r"\Z", before):
            found.append("default")
    return found


def is_exported(name: str, text: str) -> bool:
    return any(re.search(r"\bexport\b[^;(]*\Z", text[max(0, at - 200) : at]) for at in uses_of(name, text))


def stem_of(path: str) -> str:
    """Return what an import of the file must say."""
    return re.sub(r"(?:/index)?\.\w+$", "", path).rpartition("/")[2]


def local_names(wrappers: Iterable[str], text: str, stem: str) -> dict[str, str]:
    """Return the wrappers that some other code mentions, by the names that it gives them.

    `stem` is that of their file.
    """
    found = {}
    for name in wrappers:
        if name == "default":
            for path in re.finditer(rf"""["'][^"'\n]*{re.escape(stem)}[\w./]*["']""", text):
                found.update(
                    dict.fromkeys(_default_import(text[max(0, path.start() - 300) : path.start()], stem), name)
                )
        elif any(not text.endswith(_THE_API, 0, at) for at in uses_of(name, text)):
            found.update(dict.fromkeys([name, *_aliases(name, text)], name))
    found.pop("default", None)
    return found


def _default_import(clause: str, stem: str) -> list[str]:
    """Return the name that an import, given up to its path, has for the default export.

    In braces that is `default as NAME`, or the file's own name, which a barrel usually gives it.
    """
    found = _IMPORT_CLAUSE.search(clause)
    if found is None:
        return []
    is_named_export = found["brace"] and not found["default"]
    is_files_name = found["name"].lower() == re.sub(r"[-_.]", "", stem).lower()
    return [found["name"]] if is_files_name or not is_named_export else []


def outermost_wrapper(code: Code, sighting: Sighting) -> dict[str, Span]:
    """Return the names of the top-level function whose argument a sighting lacks, if its own file never calls it."""
    if sighting.label is not None:
        return {}
    own = [span for span in sighting.trail.guessed if code.holds(span)]
    functions = functions_around(code, min(span.start for span in own) - code.offset) if own else []
    if len(functions) != 1 or not takes_arguments(functions[0]):
        return {}
    if re.search(_NAMED_TOOL, code.text):  # the argument may only pick one
        return {}
    names = list(names_of(code, functions[0]))
    calls = [at for name in names for at in uses_of(name, code.text) if code.text.startswith("(", at + len(name))]
    is_called = any(not functions[0].start_byte <= at < functions[0].end_byte for at in calls)
    return {} if is_called else dict.fromkeys(names, code.span(functions[0]))
