"""Finds the application objects of Flask and FastAPI, which any module or factory may make."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from functools import partial

from embedlint.core.source import Span
from embedlint.hosting.frameworks.python.web_interpreter import WebInterpreter
from embedlint.interp.python.objects import (
    Arguments,
    ExternalObject,
    LimitError,
    PythonFunction,
    PythonInstance,
    Value,
    unwrap,
)
from embedlint.project.files import Project
from embedlint.project.paths import folder_of, is_within

_ENTRY_NAMES = ("wsgi.py", "asgi.py", "main.py", "app.py", "run.py", "server.py")


def find_applications(
    project: Project,
    candidates: list[str],
    classes: tuple[str, ...],
    registers: tuple[bytes, ...],
    model: Callable[[WebInterpreter], None],
) -> Iterator[tuple[WebInterpreter, ExternalObject]]:
    """Yield each application. A module with one of the words in `registers` changes an application when imported."""
    maker = re.compile("|".join(rf"{name.rpartition('.')[2][:-2]}[()]" for name in classes))
    for path in candidates:
        if not maker.search(project.read(path).text):
            continue
        python = WebInterpreter(project, registers)
        model(python)
        python.is_cut_short = isinstance(python.attempt(partial(_start, python, path, maker)), LimitError)
        made = {
            created.call.span: created for created in reversed(python.made) if created.name in classes and created.call
        }
        apps = [app for span, app in reversed(made.items()) if span.path == path]
        mounted = {library_part(use.call.get(1, "app")) for app in apps for use in app.uses if use.call}
        yield from ((python, app) for app in apps if app not in mounted)


def _start(python: WebInterpreter, path: str, maker: re.Pattern[str]) -> None:
    """Run the module, then the entry points that import it, and then any factory that none of them called."""
    project, scope = python.project, python.load(path)
    stem = path.removesuffix("/__init__.py").removesuffix(".py")
    imports = re.compile(rf"(?m)^(?:from|import) +[\w.]*\b{re.escape(stem.rpartition('/')[2])}\b".encode())
    for entry in project.named(*_ENTRY_NAMES):
        is_near = folder_of(entry) in (folder_of(stem), folder_of(folder_of(stem))) or is_within(entry, stem)
        if is_near and imports.search(project.data(entry)):
            python.load(entry)
    for value in list(scope.names.values()):
        factory = unwrap(value)[0]
        if (
            isinstance(factory, PythonFunction)
            and factory.node not in python.called
            and maker.search(factory.span.text)
        ):
            python.call(factory, Arguments(factory.span))


def library_part(value: Value) -> ExternalObject | None:
    """Return a library's object, or that part of an object of the project's subclass."""
    return value if isinstance(value, ExternalObject) else value.outside if isinstance(value, PythonInstance) else None


def application_name(made_at: Span) -> str:
    before = made_at.source.text[made_at.source.line_span(made_at.line).start : made_at.start]
    found = re.match(r"\s*([\w.]+)\s*[:=]", before)
    return found[1] if found else "app"
