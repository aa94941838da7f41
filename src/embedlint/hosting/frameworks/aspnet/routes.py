"""Find the routes of MVC's actions, Razor Pages and Blazor components."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence

from embedlint.core.records import value_record
from embedlint.hosting.frameworks.base.application import FrameworkApplication
from embedlint.hosting.frameworks.base.routes import DeclaredRoute, as_route
from embedlint.interp.generic.languages.csharp import CSharpEvaluator
from embedlint.interp.generic.symbols import Declared, Type
from embedlint.parsers.shapes.tree import CONSTRUCTOR
from embedlint.project.paths import is_within

_CONTROLLER = rb"class\s+\w+Controller\b|:\s*\w*Controller(?:Base)?\b"

_TOKEN = re.compile(r"(?i)\[(area|controller|action)\]")
# A parameter is optional if it ends in `?` or has a default.
PARAMETER = re.compile(
    r"""(?x) \{ (?P<rest>\*{1,2})? (?P<name>\w+) (?:[^{}=]|\{\{|\}\})*?
    (?P<optional> \? | =(?P<default>(?:[^{}]|\{\{|\}\})*) )? \} (?!\})"""
)
_PAGE = re.compile(r'(?m)^\s*@page\b[ \t]*(?:"([^"\r\n]*)")?')
_PAGES_FOLDER = re.compile(r"(?:Areas/(\w+)/)?Pages/(.*)\.cshtml")
Convention = tuple[str, Mapping[str, str]]  # a pattern and its defaults


@value_record
class MvcAction:
    controller: Type
    method: Declared
    values: Mapping[str, str]  # its area, controller and action


@value_record
class RazorView:
    """A view is a Razor Page or a component."""

    path: str


def _below(outer: str, inner: str) -> str:
    return inner.lstrip("~") if inner.startswith(("/", "~/")) else f"{outer.lstrip('~')}/{inner}"


def actions(app: FrameworkApplication[CSharpEvaluator], conventions: list[Convention]) -> Iterator[DeclaredRoute]:
    paths = (path for path in app.symbols.paths_mentioning(b"Controller") if app.project.matches(path, _CONTROLLER))
    paths = (path for path in paths if path in app.coverage.sources or _may_send_pages(app, path))
    for kind in app.symbols.types_in(paths):
        if "abstract" not in kind.modifiers and (kind.name.endswith("Controller") or kind.is_a("Controller")):
            for function, found in kind.methods():
                is_action = "public" in function.modifiers and function.modifiers.isdisjoint({"static", "getter"})
                is_hook = function.name == CONSTRUCTOR or function.name.startswith(("OnAction", "Dispose"))
                if is_action and not is_hook and not function.annotated("NonAction"):
                    yield from _action_routes(app.evaluator, kind, found, conventions)


def _may_send_pages(app: FrameworkApplication[CSharpEvaluator], path: str) -> bool:
    return app.project.mentions(path, b"View", b"html") or not app.project.mentions(path, b"[ApiController")


def _action_routes(
    evaluator: CSharpEvaluator, kind: Type, found: Declared, conventions: list[Convention]
) -> Iterator[DeclaredRoute]:
    function, texts_of = found.shape, evaluator.texts_of
    values = {
        "area": "".join(texts_of(kind.annotated("Area"), kind)),
        "controller": kind.name.removesuffix("Controller"),
        "action": "".join(texts_of(function.annotated("ActionName"), kind)) or function.name.removesuffix("Async"),
    }
    verbs = [annotation for annotation in function.annotations if annotation.name.startswith("Http")]
    gets = function.marks("HttpGet")
    marks = [*(gets or verbs), *function.marks("Route")]
    own = [text for mark in marks for text in texts_of(mark, kind, "value", "template")]
    outer = [text for mark in kind.annotations() if mark.name == "Route" for text in texts_of(mark, kind)]
    if own or outer:
        joined = (_below(start, end) for start in outer[:2] or [""] for end in own or [""])
        templates = [_TOKEN.sub(lambda token: values[token[1].lower()], template) for template in joined]
    else:
        templates = [template for convention in conventions for template in _conventional(*convention, values)]
    action, span = MvcAction(kind, found, values), function.span.narrow(function.name)
    for template in templates:
        yield DeclaredRoute(as_route(template, PARAMETER), span, action, is_get=bool(gets or not verbs))


def _conventional(pattern: str, defaults: Mapping[str, str], values: Mapping[str, str]) -> Iterator[str]:
    """Yield the paths that leave out segments with default values, and then the one that names an action in full."""
    parameters = {found["name"].lower(): found["default"] for found in PARAMETER.finditer(pattern)}
    defaults = {**{key: default for key, default in parameters.items() if default}, **defaults}
    is_default = {key: defaults.get(key, "").lower() == value.lower() for key, value in values.items()}
    if not all(value if key in parameters else is_default[key] for key, value in values.items()):
        return
    segments = pattern.split("/")
    paths = [segments]
    while segments and (last := PARAMETER.fullmatch(segments[-1])):
        if not is_default.get(last["name"].lower(), last[0].endswith("?}") or last["name"].lower() in defaults):
            break
        segments = segments[:-1]
        if last["name"].lower() in values:
            paths.insert(0, segments)
    for path in paths:
        yield PARAMETER.sub(lambda parameter: values.get(parameter["name"].lower(), parameter[0]), "/".join(path))


def views(app: FrameworkApplication[CSharpEvaluator], folders: Sequence[str], ending: str) -> Iterator[DeclaredRoute]:
    for path in app.project.ending(ending):
        inside = _PAGES_FOLDER.fullmatch(path.removeprefix(f"{app.folder}/"))
        if not (inside or ending == ".razor") or not any(is_within(path, folder) for folder in folders):
            continue
        source, own = app.project.read(path), f"{inside[1] or ''}/{inside[2]}" if inside else ""
        for found in _PAGE.finditer(source.text):
            span = source.span(found.end() - len(found[0].lstrip()), found.end())
            for start in dict.fromkeys((own.removesuffix("/Index"), own)):
                yield DeclaredRoute(as_route(_below(start, found[1] or ""), PARAMETER), span, RazorView(path))
