"""Model Spring MVC: the routes of controllers, their interceptors, and the views and files that they send."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property, partial

from embedlint.core.source import Span
from embedlint.core.values import Text
from embedlint.hosting.frameworks.base.application import FrameworkApplication, FrameworkPart
from embedlint.hosting.frameworks.base.exchange import NextLayer
from embedlint.hosting.frameworks.base.routes import DeclaredRoute, as_route
from embedlint.hosting.frameworks.spring.beans import SpringBeans
from embedlint.hosting.frameworks.spring.paths import PARAMETER, matches
from embedlint.interp.conditions import Guards, Test, all_of, negated
from embedlint.interp.generic.languages.java import JavaEvaluator
from embedlint.interp.generic.symbols import Declared, Type
from embedlint.interp.generic.values import (
    Invocation,
    LibraryFunction,
    LibraryObject,
    UnknownValue,
    Value,
    items,
    name_of,
    stand_in,
    string,
)
from embedlint.parsers.shapes.tree import FunctionDefinition

LAST = 2**31 - 1  # the order of what states none
_VIEWS = (".html", ".jsp", ".ftl", ".ftlh", ".mustache", ".jte", ".peb", ".vm", ".hbs")
_VIEW_FOLDER = re.compile(
    r"(?:^|.*?/)(?:templates|jte|webapp(?:/WEB-INF(?:/(?:views?|jsps?|pages|templates))?)?)/(?!src/)"
)


@dataclass(eq=False)
class SpringRegistration(LibraryObject):
    """This registers a filter, an interceptor or a view controller."""

    target: Value
    span: Span
    guards: Guards = ()
    order: int = 0
    included: list[Value] = field(default_factory=list)
    excluded: list[Value] = field(default_factory=list)
    is_enabled: Value = True

    def receive(self, call: Invocation) -> Value:
        if call.name in ("setFilter", "setViewName"):
            self.target = call.get(0)
        elif call.name in ("addUrlPatterns", "setUrlPatterns", "addPathPatterns"):
            self.included += call.arguments
        elif call.name == "excludePathPatterns":
            self.excluded += call.arguments
        elif call.name in ("setOrder", "order") and isinstance(call.get(0), int):
            self.order = call.get(0)
        elif call.name == "setEnabled":
            self.is_enabled = call.get(0)
        return self

    def covers(self, path: str, is_servlet: bool = False) -> Test:
        is_included = not self.included or matches(self.included, path, self.span, is_servlet)
        return all_of((self.is_enabled is not False, is_included, negated(matches(self.excluded, path, self.span))))


class SpringControllers(FrameworkPart[JavaEvaluator]):
    """This part routes a request to a controller, through its interceptors, and renders the view."""

    def __init__(self, beans: SpringBeans) -> None:
        super().__init__(beans.app)
        self.beans, self.container = beans, beans.container
        self.interceptors: list[SpringRegistration] = []
        self.advice: list[tuple[Type, Declared]] = []  # methods that run before every controller's
        self.request_and_response = stand_in("request", self.app.span), stand_in("response", self.app.span)

    @cached_property
    def _views(self) -> dict[str, str]:
        """Return the templates by their name. The application's own win over those of other modules."""
        paths = sorted(self.project.ending(*_VIEWS), key=lambda path: path.startswith(self.app.folder))
        names = {path: path[found.end() :] for path in paths if (found := _VIEW_FOLDER.match(path))}
        return {name.rpartition(".")[0]: path for path, name in names.items()}

    def files_of(self, view: str) -> list[str]:
        """Return a list of the template or else the static page that has a name. It is empty if there is none."""
        static = (f"{mount.folder}/{view or 'index'}.html" for mount in self.app.mounts)
        return [path for path in (self._views.get(view, ""), *static) if path in self.project.files][:1]

    def routes_of(self, kind: Type) -> Iterator[DeclaredRoute]:
        starts = self._paths(kind.annotated("RequestMapping"), kind)
        for function, found in kind.methods():
            declarations = (member.shape for member in kind.find(function.name)) if not function.annotations[1:] else ()
            marks = (mark for declaration in (function, *declarations) for mark in declaration.annotations)
            if mark := next((mark for mark in marks if mark.name.endswith("Mapping")), None):
                methods = re.findall(r"\b(?:GET|POST|PUT|PATCH|DELETE)\b", mark.span.text)
                is_get = mark.name == "GetMapping" or (mark.name == "RequestMapping" and "GET" in (methods or ["GET"]))
                for path in (f"{start}/{end}" for start in starts for end in self._paths(mark, kind)):
                    yield DeclaredRoute(as_route(path, PARAMETER), mark.span, (kind, found), is_get=is_get)

    def _paths(self, mark: Value, kind: Type) -> list[str]:
        paths = items(self.evaluator.argument(mark, kind, "value", "path"))
        return [string(self.beans.filled(path)) for path in paths] or [""]

    def registry(self) -> LibraryFunction:
        """Make the object that `addInterceptors` and `addViewControllers` are given."""

        def add(call: Invocation) -> Value:
            registration = SpringRegistration(call.get(0), call.span, self.evaluator.guards)
            if call.name == "addInterceptor":
                self.interceptors.append(registration)
            elif call.name == "addViewController":
                route = as_route(string(call.get(0)), PARAMETER)
                self.app.endpoints.append(DeclaredRoute(route, call.span, registration))
            return registration

        return LibraryFunction(add)

    def dispatch(self, endpoint: DeclaredRoute | None) -> Value:
        """Interceptors have run to their `postHandle` before the view is rendered."""
        chosen: list[Value] = []

        def intercept(registration: SpringRegistration, onward: NextLayer) -> None:
            covers, call = (
                registration.covers(self.exchange.path),
                partial(self.evaluator.call_hook, registration.target),
            )
            arguments = (*self.request_and_response, UnknownValue(self.app.span))
            self.evaluator.branch(covers, partial(call, ("preHandle",), *arguments))
            onward.proceed()
            self.evaluator.branch(covers, partial(call, ("postHandle",), *arguments, UnknownValue(self.app.span)))

        def act() -> None:
            if self.app.mounted(self.app.mounts, index=False) and (endpoint is None or endpoint.route.endswith("*")):
                self.app.send_file(self.app.mounts, self.app.span)
            elif endpoint:
                self.exchange.end("endpoint", endpoint.span)
                chosen.append(self._act(endpoint.handler))

        ordered = sorted(self.interceptors, key=lambda interceptor: interceptor.order)
        self.exchange.through([(interceptor.guards, partial(intercept, interceptor)) for interceptor in ordered], act)
        if endpoint and chosen:
            self.evaluator.for_each_option(chosen[-1], partial(self._render, endpoint))
        return None

    def _act(self, handler: Value) -> Value:
        if not isinstance(handler, tuple):
            return handler.target
        kind, found = handler
        if _sends_data(kind, found) and not self.container.is_header_source(kind):
            return None
        for owner, method in (*self.advice, *model_attributes(kind)):
            if owner is not kind or method.unit.path in self.coverage.sources:
                self.container.call(owner, method)
        return self.container.call(kind, found)

    def _render(self, endpoint: DeclaredRoute, result: Value) -> None:
        span, function = endpoint.span, endpoint.handler[1].shape if isinstance(endpoint.handler, tuple) else None
        if function and _sends_data(*endpoint.handler):
            self.exchange.end("page" if re.search(r"TEXT_HTML|text/html|\.html", function.span.text) else "data", span)
            return
        if isinstance(result, UnknownValue) and result.name == "ModelAndView":
            result = result.entries.get("view")
        if name_of(result) == "RedirectView" or (function and _only_redirects(function)):
            self.exchange.end("redirect", span)
            return
        if not isinstance(result, Text):
            # What a long method returns may not have been reached.
            written = re.findall(r'(?:return|View\(|ViewName\()\s*"([^"]+)"', function.span.text if function else "")
            result = Text(next((view for view in reversed(written) if ":" not in view), self.exchange.path), span)
        if result.value.strip().startswith("redirect:"):
            self.exchange.end("redirect", span)
        elif "::" in result.value:
            self.exchange.end("data", span)
        else:
            name = result.value.strip().rpartition(":")[2]
            files = self.files_of(re.sub(r"\.(?:html|jsp)$", "", name).lstrip("/"))
            self.exchange.end("page", span, [] if files else [result], files)


def model_attributes(kind: Type) -> list[tuple[Type, Declared]]:
    return [(kind, method) for function, method in kind.methods() if function.annotated("ModelAttribute")]


def _only_redirects(function: FunctionDefinition) -> bool:
    return function.returns == "RedirectView" or (function.returns == "void" and ".sendRedirect(" in function.span.text)


def _sends_data(kind: Type, found: Declared) -> bool:
    returns = found.shape.returns if isinstance(found.shape, FunctionDefinition) else ""
    is_marked = kind.annotated("RestController", "ResponseBody") or found.shape.annotated("ResponseBody")
    return returns != "ModelAndView" and bool(is_marked or returns.endswith(("Entity", "Emitter")))


def model_and_view(app: FrameworkApplication[JavaEvaluator], call: Invocation) -> Value:
    """Handle the constructor of `ModelAndView`, `setViewName` and `addObject`."""
    made = call.receiver or UnknownValue(call.span, "ModelAndView", exists=True, guards=app.evaluator.guards)
    if not call.name.startswith("add"):
        app.evaluator.store(made, "view", call.get(0), None)
    return made
