"""The routes of MVC's actions, Razor Pages and Blazor components."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence

from embedlint.core.records import value_record
from embedlint.hosting.frameworks.base.application import DeclaredRoute, FrameworkApplication
from embedlint.interp.generic.languages.csharp import CSharpEvaluator
from embedlint.interp.generic.symbols import Declared, Type
from embedlint.parsers.shapes.tree import CONSTRUCTOR, FunctionDefinition
from embedlint.project.paths import is_within

_CONTROLLER = rb"class\s+\w+Controller\b|:\s*\w*Controller(?:Base)?\b"
_PARAMETER = re.compile(r"\{(\*{0,2})(\w+)((?:[^{}]|\{\{|\}\})*)\}")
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
    """A Razor Page or a component."""

    path: str


def as_route(template: str) -> str:
    def parameter(found: re.Match[str]) -> str:
        if found[1]:
            return f":{found[2]}*"
        is_optional = found[3].endswith("?") or "=" in found[3]
        return f":{found[2]}?" if is_optional else f":{found[2]}"

    return "/" + "/".join(filter(None, _PARAMETER.sub(parameter, template).split("/")))


def _below(outer: str, inner: str) -> str:
    return inner.lstrip("~") if inner.startswith(("/", "~/")) else f"{outer.lstrip('~')}/{inner}"


def actions(app: FrameworkApplication[CSharpEvaluator], conventions: list[Convention]) -> Iterator[DeclaredRoute]:
    paths = (path for path in app.symbols.paths if app.project.mentions(path, b"Controller"))
    paths = (path for path in paths if app.project.matches(path, _CONTROLLER))
    for kind in app.symbols.types_in(
        path for path in paths if path in app.coverage.sources or _may_send_pages(app, path)
    ):
        if "abstract" not in kind.modifiers and (kind.name.endswith("Controller") or kind.is_a("Controller")):
            for function, found in kind.methods():
                is_action = "public" in function.modifiers and function.modifiers.isdisjoint({"static", "getter"})
                is_hook = function.name == CONSTRUCTOR or function.name.startswith(("OnAction", "Dispose"))
                if is_action and not is_hook and not function.annotated("NonAction"):
                    yield from _action_routes(app, kind, function, found, conventions)


def _may_send_pages(app: FrameworkApplication[CSharpEvaluator], path: str) -> bool:
    return app.project.mentions(path, b"View", b"html") or not app.project.mentions(path, b"[ApiController")


def _action_routes(
    app: FrameworkApplication[CSharpEvaluator],
    kind: Type,
    function: FunctionDefinition,
    found: Declared,
    conventions: list[Convention],
) -> Iterator[DeclaredRoute]:
    values = {
        "area": "".join(app.evaluator.texts_of(kind.annotated("Area"), kind)),
        "controller": kind.name.removesuffix("Controller"),
        "action": "".join(app.evaluator.texts_of(function.annotated("ActionName"), kind))
        or function.name.removesuffix("Async"),
    }
    verbs = [annotation for annotation in function.annotations if annotation.name.startswith("Http")]
    gets = [verb for verb in verbs if verb.name == "HttpGet"]
    marks = [*(gets or verbs), *(annotation for annotation in function.annotations if annotation.name == "Route")]
    own = [text for annotation in marks for text in app.evaluator.texts_of(annotation, kind, "value", "template")]
    outer = [
        text
        for annotation in kind.annotations()
        if annotation.name == "Route"
        for text in app.evaluator.texts_of(annotation, kind)
    ]
    if own or outer:
        joined = (_below(start, end) for start in outer[:2] or [""] for end in own or [""])
        templates = [
            re.sub(r"(?i)\[(area|controller|action)\]", lambda token: values[token[1].lower()], template)
            for template in joined
        ]
    else:
        templates = [template for convention in conventions for template in _conventional(*convention, values)]
    for template in templates:
        action = MvcAction(kind, found, values)
        yield DeclaredRoute(
            as_route(template), function.span.narrow(function.name), action, is_get=bool(gets or not verbs)
        )


def _conventional(pattern: str, defaults: Mapping[str, str], values: Mapping[str, str]) -> Iterator[str]:
    """Yield the paths that leave out segments with default values, and then the one that names an action in full."""
    parameters = {found[2].lower(): found[3].partition("=")[2] for found in _PARAMETER.finditer(pattern)}
    defaults = {**{key: default for key, default in parameters.items() if default}, **defaults}
    is_default = {key: defaults.get(key, "").lower() == value.lower() for key, value in values.items()}
    if not all(value if key in parameters else is_default[key] for key, value in values.items()):
        return
    segments = pattern.split("/")
    paths = [segments]
    while segments and (last := _PARAMETER.fullmatch(segments[-1])):
        if not is_default.get(last[2].lower(), last[0].endswith("?}") or last[2].lower() in defaults):
            break
        segments = segments[:-1]
        if last[2].lower() in values:
            paths.insert(0, segments)
    for path in paths:
        yield _PARAMETER.sub(lambda parameter: values.get(parameter[2].lower(), parameter[0]), "/".join(path))


def views(app: FrameworkApplication[CSharpEvaluator], folders: Sequence[str], ending: str) -> Iterator[DeclaredRoute]:
    for path in app.project.ending(ending):
        inside = _PAGES_FOLDER.fullmatch(path.removeprefix(f"{app.folder}/"))
        if not (inside or ending == ".razor") or not any(is_within(path, folder) for folder in folders):
            continue
        source, own = app.project.read(path), f"{inside[1] or ''}/{inside[2]}" if inside else ""
        for found in _PAGE.finditer(source.text):
            for start in dict.fromkeys((re.sub(r"/Index$", "", own), own)):
                route = as_route(_below(start, found[1] or ""))
                yield DeclaredRoute(
                    route, source.span(found.end() - len(found[0].lstrip()), found.end()), RazorView(path)
                )
