"""Django, Flask and FastAPI share their endpoints, their request, and a response's way out through the layers."""

from __future__ import annotations

import re
from abc import abstractmethod
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from typing import ClassVar

from embedlint.core.headers import POLICY_HEADERS, Header
from embedlint.core.records import record
from embedlint.core.routes import sample_path
from embedlint.core.source import Span
from embedlint.core.values import HOLE, Text
from embedlint.hosting.common.interface import Host
from embedlint.hosting.common.shortlist import Shortlist, regex_needles
from embedlint.hosting.frameworks.base.application import FrameworkApplication
from embedlint.hosting.frameworks.base.coverage import CodeSigns, unreached_places
from embedlint.hosting.frameworks.base.exchange import Followed, Middleware, NextLayer
from embedlint.hosting.frameworks.base.header_libraries import not_modelled
from embedlint.hosting.frameworks.base.request_inputs import HEADER, as_table, reading, testing_for
from embedlint.hosting.frameworks.base.routes import DeclaredRoute
from embedlint.hosting.frameworks.header_writes import TOO_MANY_STEPS, HeaderWrite, stray_writes, unknown_writes
from embedlint.hosting.frameworks.python.responses import ResponseObject, responses_in
from embedlint.hosting.frameworks.python.unreached_code import writes_as_scanned
from embedlint.interp.conditions import Guards
from embedlint.interp.environment import Environment
from embedlint.interp.generic.languages.python import PythonEvaluator, unwrap
from embedlint.interp.generic.languages.python_modules import PythonModules, import_root
from embedlint.interp.generic.library import CallTable
from embedlint.interp.generic.state import CodeThrew, Work
from embedlint.interp.generic.values import (
    ABSENT,
    FunctionValue,
    Invocation,
    LibraryFunction,
    UnknownValue,
    Value,
    name_of,
    options,
)
from embedlint.interp.regex import PatternError, compile_pattern
from embedlint.project.files import Project
from embedlint.project.paths import folder_of
from embedlint.project.versions import Ecosystem

MAX_PLAIN_MODULE_BYTES = 8_000  # a larger module is read only if it has one of the words below
_WEB_WORDS = (b"render", b"esponse", b"emplate", b"olicy", b"OLICY", b"rlpatterns", b"oute", b"MIDDLEWARE", b"CSP")
_DATA_LAYER = re.compile(
    r"(?:^|/)(?:models|forms|tables|filters|filtersets|serializers_?|schemas|tasks|signals)(?:/|\.py)"
)
_ABOUT_HEADERS = re.compile("eaders|olicy|OLICY|-Options")
_ABOUT_PAGES = re.compile(f"render|esponse|emplate|{_ABOUT_HEADERS.pattern}")
_PARAMETER = re.compile(r"<(?:(\w+)(?:\([^<>]*\))?:)?(\w+)>|\{(\w+)(?::(\w+))?\}")
_CONVERTERS = {"int": "[0-9]+", "path": ".*", "uuid": "[0-9a-f-]+", "float": "[0-9.]+"}
_SETS_POLICIES = re.compile(r"(?i)policy|csp|secweb|helmet|secur\w*header|secure\.")


@record
class PythonEndpoint:
    """This is the handler of a `DeclaredRoute`."""

    pattern: str  # a regular expression for the whole path
    view: Value
    names: dict[str, str]  # what a request can read about it, such as `endpoint`
    calls: tuple[Invocation, ...] = ()  # those that made the routers around it, outermost first, and then its own


def translated(written: str) -> tuple[str, str]:
    """Return a path with parameters as a route and as a regular expression."""
    route = pattern = ""
    position = 0
    for found in _PARAMETER.finditer(written):
        literal, kind, position = written[position : found.start()], found[1] or found[4], found.end()
        route += f"{literal}:{found[2] or found[3]}" + ("*" if kind == "path" else "")
        pattern += re.escape(literal) + _CONVERTERS.get(kind, "[^/]+")
    return route + written[position:], pattern + re.escape(written[position:])


class PythonApplication(FrameworkApplication[PythonEvaluator]):
    ECOSYSTEM = Ecosystem.PYTHON
    # Talisman sets the headers without naming them.
    SIGNS = CodeSigns(library_calls=re.compile(r"\bTalisman\((?!\))"), library_words=(b"Talisman(",))
    REGISTERS: ClassVar[tuple[bytes, ...]] = ()  # a module with one of these changes the application when imported

    def __init__(self, project: Project, span: Span) -> None:
        self.modules = PythonModules(project, self._should_load, self.REGISTERS)
        root = import_root(project, span.path)
        folder = folder_of(root) if root.rpartition("/")[2] == "src" else root
        super().__init__(PythonEvaluator(self.modules, span), folder)
        self.request = UnknownValue(span)
        self._is_in_view = False
        self.evaluator.decorate = self._decorate
        self.library.is_relevant = lambda unit, function: True
        self.library.around_function = self._run_if_worthwhile
        self.library.resolvers.append(self._request_table)
        self.library.interceptors.append(self._call_through_decorators)
        self.library.add_calls(_SHARED_CALLS, self)

    @abstractmethod
    def describe_request(self, endpoint: PythonEndpoint | None) -> dict[str, Value]:
        """Return the attributes that the framework's request has."""

    def context_variables(self) -> dict[str, Value]:
        """Return the library's names whose values belong to the current request."""
        return {}

    @abstractmethod
    def run_view(self, endpoint: PythonEndpoint, span: Span) -> Value:
        """Run an endpoint's view, and return its response."""

    def run_class_view(self, view: Invocation, call: Invocation) -> Value:
        """Run a class-based view. `view` is the call of `as_view`."""

    @abstractmethod
    def run_middleware(self, endpoint: PythonEndpoint | None, inner: Work) -> Value:
        """Run the middleware around `inner`, and return the response."""

    def host(self) -> Host:
        self.modules.paths = self.files_ending(".py")
        self.evaluator.facts, self.evaluator.impossible = {}, {}  # Those of a factory say nothing about a request.
        for unit in (scope.unit for scope in self.modules.loaded.values()):
            if unit.fault and self.project.mentions(unit.path, b"olicy", b"OLICY", b"MIDDLEWARE", b"Talisman"):
                self.uncertain_writes += unknown_writes(unit.source.line_span(unit.fault.line or 1), unit.fault.reason)
        return super().host()

    def _should_load(self, path: str) -> bool:
        mentions = partial(self.project.mentions, path, *self.REGISTERS)
        if _DATA_LAYER.search(path):
            return mentions(b"-Policy", b"-Options", b"urlpatterns", b"Blueprint(", b"APIRouter(")
        if path.endswith("__init__.py"):
            return True
        return len(self.project.data(path)) <= MAX_PLAIN_MODULE_BYTES or mentions(*_WEB_WORDS)

    def _run_if_worthwhile(self, closure: FunctionValue, call: Invocation, run: Work) -> Value:
        """Most of what a view calls is business logic, which would cost time and show nothing.

        A method or a nested function is always run, since it may be a link on the way to the page.
        """
        callers = self.evaluator.call_stack
        is_worthwhile = (
            not (self._is_in_view and callers)
            or _ABOUT_PAGES.search(closure.function.span.text)
            or _ABOUT_HEADERS.search(callers[-1][0].span.text)
            or any(map(responses_in, call.arguments))
            or closure.scope.parent
            or closure.scope.owner
        )
        return run() if is_worthwhile else UnknownValue(call.span)

    def _decorate(self, decorator: Value, span: Span, function: Value) -> Value:
        """A project's own decorator is followed only if its module has to do with headers or routes."""
        if isinstance(decorator, FunctionValue):
            text = decorator.scope.unit.source.text
            if "route" not in text and not _ABOUT_HEADERS.search(text):
                return function
        result = self.evaluator.invoke(decorator, span, function)
        is_callable = all(isinstance(unwrap(option)[0], FunctionValue | LibraryFunction) for option in options(result))
        return result if is_callable else function

    def _call_through_decorators(self, name: str, call: Invocation) -> Value:
        """A library's decorator is taken to call the view, and the response remembers it."""
        view, decorators = unwrap(call.receiver) if name == name_of(call.receiver) else (None, [])
        if not decorators:
            return ABSENT
        result = self.evaluator.apply(view, call)
        for response in responses_in(result):
            response.decorators += decorators
        return result

    def _request_table(self, name: str, span: Span) -> Value:
        environment = self.evaluator.environment
        if name in ("request.args", "request.values", "request.GET", "request.query_params"):
            return as_table(environment.query(), span)
        if name in ("request.cookies", "request.COOKIES"):
            return as_table(environment.cookies(), span)
        return Text(environment.query_string(), span) if name == "request.query_string" else ABSENT

    def call(self, function: Value, *arguments: Value) -> Value:
        return self.evaluator.invoke(function, self.span, *arguments)

    def holding(self, **attributes: Value) -> UnknownValue:
        """Make a library's object that has some attributes. Strings are converted."""
        entries = {name: self.text(value) if isinstance(value, str) else value for name, value in attributes.items()}
        return UnknownValue(self.span, exists=True, entries=entries)

    def doubt_library(self, name: str, span: Span) -> None:
        if _SETS_POLICIES.search(name):
            self.doubt(span, not_modelled(name))

    @cached_property
    def _shortlist(self) -> Shortlist[DeclaredRoute]:
        return Shortlist(self.endpoints, lambda route: regex_needles(route.handler.pattern))

    @cached_property
    def _by_sample(self) -> dict[str, DeclaredRoute]:
        return {sample_path(route.route): route for route in reversed(self.endpoints)}

    def find(self, path: str) -> DeclaredRoute | None:
        """Return the first route that matches, or else the one whose sample path this is."""
        if HOLE in path:
            return None
        candidates = self._shortlist.among(path)
        matching = (route for route in candidates if compile_pattern(route.handler.pattern).fullmatch(path))
        try:
            return next(matching, None) or self._by_sample.get(path)
        except PatternError as error:
            self.exchange.record(unknown_writes(self.span, str(error)))
            return None

    def _start_request(self, endpoint: PythonEndpoint | None) -> None:
        self.request = replace(self.holding(method="GET", **self.describe_request(endpoint)), name="request")
        self.library.values |= self.context_variables()

    def _run_view(self, endpoint: DeclaredRoute) -> Value:
        self._is_in_view = True
        try:
            return self.run_view(endpoint.handler, endpoint.span)
        finally:
            self._is_in_view = False

    def follow_route(self, endpoint: DeclaredRoute, path: str) -> Followed:
        """Only the view is run, since most routes of a large application send no page."""

        def show() -> None:
            self._start_request(endpoint.handler)
            if pages := [response for response in responses_in(self._run_view(endpoint)) if response.is_page]:
                self.exchange.end("page", endpoint.span, map(self.text, pages[-1].templates[:1]))

        return self.exchange.attempt(show, path)

    def follow_undeclared_requests(self) -> None:
        """Run the middleware of each router, and of each route if that still leaves a write unseen."""
        by_routers = {route.handler.calls[:-1]: route for route in self.endpoints}
        for route in by_routers.values():
            without_view = replace(route, handler=replace(route.handler, view=None))
            self.exchange.attempt(partial(self.handle, without_view))
        for route in self.endpoints if unreached_places(self.coverage) else ():
            self.follow(sample_path(route.route))

    def handle(self, endpoint: DeclaredRoute | None) -> Value:
        may_be_file = endpoint is None or endpoint.route.endswith("*")
        file = self.mounted(self.mounts, index=self.exchange.path.endswith("/")) if may_be_file else None
        route = None if file else endpoint
        span = endpoint.span if endpoint else self.span

        def view() -> Value:
            result = self._run_view(route) if route else None
            responses = responses_in(result) or [ResponseObject(self.exchange, span)]
            return self.pages(result, lambda: responses[0])

        def send(response: Value) -> None:
            self.exchange.record(response.writes)
            ending = self.exchange.end("page" if file or (route and response.is_page) else "data", span)
            ending.sent_file, ending.dropped = file, response.dropped

        self._start_request(route.handler if route else None)
        self.evaluator.for_each_option(self.run_middleware(route.handler if route else None, view), send)

    def unreached_writes(self, span: Span, key: str) -> Iterable[HeaderWrite]:
        return writes_as_scanned(self.coverage, self.modules, span, key)

    def unfinished_writes(self) -> Iterable[HeaderWrite]:
        return unknown_writes(self.span, TOO_MANY_STEPS)

    def pages(self, result: Value, otherwise: Work) -> Value:
        """Keep those of a layer's possible responses that may be pages, and one of each that have the same headers.

        The other branches are taken not to run, as those that raise an error are.
        """
        distinct: dict[object, ResponseObject] = {}

        def keep(response: Value) -> Value:
            if not isinstance(response, ResponseObject) or response.is_page is False:
                raise CodeThrew
            return distinct.setdefault(response.signature(), response)

        if any(response.is_page is not False for response in responses_in(result)):
            with suppress(CodeThrew):
                return self.evaluator.for_each_option(result, keep)
        return otherwise()

    def layer(self, inner: Work, guards: Guards, middleware: Middleware) -> Value:
        """Run one middleware. If its result is lost track of, the response that it was given counts."""
        proceed = partial(self.exchange.once, inner, inner)
        return self.evaluator.run_guarded(guards, lambda: self.pages(middleware(NextLayer(proceed)), proceed), proceed)


def _write_elsewhere(app: PythonApplication, call: Invocation) -> Value:
    """Handle a header that is set on something which was not recognised as a response."""
    name, value = call.get(0), call.get(1)
    if isinstance(name, Text) and name.value.lower() in POLICY_HEADERS:
        header = Header(name.value, value if isinstance(value, Text) else Text(HOLE, call.span), call.span)
        app.exchange.written[header] = None
        app.exchange.used_names.add(name.span)
        app.exchange.record(stray_writes(header, "it is not known which responses get this header"))
    return ABSENT


def _secure_library(app: PythonApplication, call: Invocation) -> Value:
    for response in responses_in(call.get(0)):
        response.headers.may_change(call.span, "the `secure` library is not modelled")
    return ABSENT


@record
class ClassView(LibraryFunction):
    made_by: Invocation  # the call of `as_view`


_SHARED_CALLS: CallTable[PythonApplication] = {
    "request.headers.get request.headers.[]": reading(HEADER),
    "request.headers.__contains__": testing_for(HEADER),
    "request.META.get request.META.[] request.environ.get request.environ.[]": reading(Environment.cgi_variable),
    "request.META.__contains__ request.environ.__contains__": testing_for(Environment.cgi_variable),
    "*.as_view": lambda app, call: ClassView(partial(app.run_class_view, call), call),
    "*.[]= *.set *.add *.setdefault *.append": _write_elsewhere,
    "secure.*": _secure_library,
}
