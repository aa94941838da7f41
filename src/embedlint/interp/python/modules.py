"""A project's Python files: finding them by name, parsing them, and places in them."""

from __future__ import annotations

import ast
import re
import sys
import warnings
from functools import cached_property

from embedlint.core.memo import kept_on_owner
from embedlint.core.source import Source, Span, Unchecked
from embedlint.project.files import Project
from embedlint.project.paths import folder_of, join, lineage

# A project's `utils/flask.py` is not Flask.
_LIBRARIES = sys.stdlib_module_names | {"django", "flask", "fastapi", "starlette", "csp", "werkzeug"}
_NEWER_SYNTAX = re.compile(r"""\s*(?:type \w|(?:async )?def \w+\[|class \w+\[|except [\w.]+,|.*\b[ft]["'])""")
_FORMATTED = re.compile(r"""\bf(["']).*\1""")
_MAX_RETRIES = 5


def _parse(text: str) -> list[ast.stmt]:
    """An f-string that needs a later Python than this one is read as a name that is not defined."""
    for _ in range(_MAX_RETRIES):
        try:
            return ast.parse(text).body
        except SyntaxError as error:
            lines = text.split("\n")
            at = min(error.lineno or 1, len(lines)) - 1
            if "f-string" not in error.msg or not _FORMATTED.search(lines[at]):
                raise
            lines[at] = _FORMATTED.sub(lambda found: "_" * len(found[0]), lines[at])
            text = "\n".join(lines)
    return ast.parse(text).body


class PythonModule:
    def __init__(self, project: Project, path: str) -> None:
        self.project, self.path = project, path
        self.source: Source = project.read(path)
        self.fault: Unchecked | None = None  # set by reading `body`

    @cached_property
    def body(self) -> list[ast.stmt]:
        """Return the module's statements. A file that cannot be parsed has none, and is listed as unchecked."""
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                return _parse(self._text)
        except SyntaxError as error:
            line, cause = error.lineno, error.msg
        except (ValueError, RecursionError, MemoryError):
            line, cause = None, "it is nested too deeply, or is not text"
        written = self.source.line_span(line or 1).text
        is_newer = "f-string" in cause or bool(_NEWER_SYNTAX.match(written))
        version = ".".join(map(str, sys.version_info[:2]))
        self.fault = Unchecked(self.path, line, f"cannot be parsed as Python {version}: {cause}", broken=not is_newer)
        self.project.note(self.fault)
        return []

    @cached_property
    def _text(self) -> str:
        """Return the source without the bytes that were not UTF-8, at the same length."""
        return self.source.text.encode(errors="replace").decode()

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(found.end() for found in re.finditer(r"\r\n?|\n", self._text))]

    @kept_on_owner
    def span(self, node: ast.expr | ast.stmt) -> Span:
        end = self._offset(node.end_lineno or node.lineno, node.end_col_offset or 0)
        return Span(self.source, self._offset(node.lineno, node.col_offset), end)

    def _offset(self, line: int, column: int) -> int:
        """Convert a position of `ast`, which counts columns in bytes, to an offset."""
        start = self._line_starts[min(line, len(self._line_starts)) - 1]
        if self._text.isascii():
            return start + column
        return start + len(self._text[start : start + column].encode()[:column].decode(errors="ignore"))

    @kept_on_owner
    def literal_span(self, node: ast.expr) -> Span:
        """Return what stands between a string's quotes."""
        span = self.span(node)
        written = span.text
        body = written.lstrip("rbufRBUF")
        quotes = 3 if len(body) >= 6 and body.startswith(('"""', "'''")) else 1
        return Span(self.source, span.end - len(body) + quotes, span.end - quotes)


def locate(project: Project, name: str, importer: str) -> str | None:
    """Return the file of a module, or the folder of a package that has no `__init__.py`. A leading dot is relative."""
    bare = name.lstrip(".")
    above = list(lineage(folder_of(importer)))
    if dots := len(name) - len(bare):
        roots = above[dots - 1 : dots]
    elif bare.partition(".")[0] in _LIBRARIES:
        return None
    else:
        # The search path is not written down. Folders that are no packages are the likelier ones.
        roots = sorted(above, key=lambda folder: join(folder, "__init__.py") in project.files)
        roots += [join(folder, inner) for folder in above for inner in ("src", "apps")]
    stems = [join(root, bare.replace(".", "/")) for root in roots]
    for stem in stems:
        for path in (join(stem, "__init__.py"), f"{stem}.py"):
            if path in project.files and (path != importer or dots or stem != stems[0] or path.endswith("__.py")):
                return path
    return next((stem for stem in stems if stem in project.folders and _holds_python(project, stem)), None)


def _holds_python(project: Project, folder: str) -> bool:
    return any(path.endswith(".py") and path.startswith(folder) for path in project.paths)


def import_root(project: Project, path: str) -> str:
    """Return the folder above the packages that a file is in."""
    above = lineage(folder_of(path))
    return next((folder for folder in above if join(folder, "__init__.py") not in project.files), "")
