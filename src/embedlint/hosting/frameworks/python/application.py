"""What Django, Flask and FastAPI share: endpoints, a request's way through the layers, and the `Host` for it."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import field, replace
from functools import cached_property, partial

from embedlint.core.records import record
from embedlint.core.routes import sample_path
from embedlint.core.source import Span
from embedlint.core.urls import Url
from embedlint.core.values import HOLE, Text
from embedlint.hosting.common.interface import Effect, Host, Mount, Response, Route, Step
from embedlint.hosting.common.request import decoded, normalised
from embedlint.hosting.common.samples import has_parameters, route_pattern
from embedlint.hosting.common.shortlist import Shortlist, regex_needles
from embedlint.hosting.frameworks.header_writes import (
    TOO_MANY_STEPS,
    HeaderWrites,
    possible_writes,
    stray_writes,
    unknown_writes,
)
from embedlint.hosting.frameworks.host_builder import HandledRequest, application_host, paths_named_in
from embedlint.hosting.frameworks.python.response_object import ResponseObject, responses_in
from embedlint.hosting.frameworks.python.unreached_code import unreached_writes
from embedlint.hosting.frameworks.python.web_interpreter import WebInterpreter
from embedlint.hosting.frameworks.resolver import CodePath
from embedlint.interp.conditions import all_of, any_of
from embedlint.interp.python.modules import import_root
from embedlint.interp.python.objects import (
    Arguments,
    ExternalObject,
    Guards,
    LimitError,
    PythonFunction,
    PythonInstance,
    Value,
    either,
    is_certain,
    possible_items,
    string_of,
    unwrap,
)
from embedlint.interp.regex import PatternError, compile_pattern
from embedlint.project.paths import folder_of, is_within, join

MAX_ENDPOINTS = 50_000

_PARAMETER = re.compile(r"<(?:(\w+)(?:\([^<>]*\))?:)?(\w+)>|\{(\w+)(?::(\w+))?\}")
_CONVERTERS = {"int": "[0-9]+", "path": ".*", "uuid": "[0-9a-f-]+", "float": "[0-9.]+"}
_SETS_POLICIES = re.compile(r"(?i)policy|csp|secweb|helmet|secur\w*header|secure\.")


@record
class PythonEndpoint:
    route: str
    pattern: str  # a regular expression for the whole path
    view: Value
    span: Span
    names: dict[str, str] = field(default_factory=dict)  # what a request tells about it, such as `endpoint`
    rule: Arguments | None = None  # the call that declares it
    within: tuple[Arguments, ...] = ()  # the calls that made the blueprints or routers that hold it, outermost first
    sensitive: str | None = None  # as in `Route`


def name_of(view: Value) -> str:
    function, decorators = unwrap(view)
    for decorator in decorators:
        if decorator.last_name == "wraps()":
            return name_of(decorator.wrapped)
    return getattr(function.node, "name", HOLE) if isinstance(function, PythonFunction) else HOLE


def translated(written: str) -> tuple[str, str]:
    """Return a path with parameters as a route and as a regular expression."""
    route = pattern = ""
    position = 0
    for found in _PARAMETER.finditer(written):
        literal, kind, position = written[position : found.start()], found[1] or found[4], found.end()
        route += f"{literal}:{found[2] or found[3]}" + ("*" if kind == "path" else "")
        pattern += re.escape(literal) + _CONVERTERS.get(kind, "[^/]+")
    return route + written[position:], pattern + re.escape(written[position:])


class PythonApplication(ABC):
    stack: str

    def __init__(self, python: WebInterpreter, span: Span) -> None:
        self.python, self.span = python, span
        self.endpoints: list[PythonEndpoint] = []  # in the order in which they are tried
        self.mounts: list[Mount] = []
        self.strays: HeaderWrites = ()  # those that may happen for any request
        root = import_root(python.project, span.path)
        self.folder = folder_of(root) if root.rpartition("/")[2] == "src" else root

    @abstractmethod
    def request(self, path: str, found: PythonEndpoint | None) -> PythonInstance: ...

    @abstractmethod
    def view(self, found: PythonEndpoint, request: PythonInstance) -> Value:
        """Run an endpoint's view, and return its possible responses."""

    @abstractmethod
    def handle(self, request: PythonInstance, found: PythonEndpoint | None, inner: Callable[[], Value]) -> Value:
        """Run the middleware around `inner`."""

    @abstractmethod
    def advise(self, route: str, response: Response, value: str) -> str: ...

    def add(self, found: PythonEndpoint) -> None:
        self.python.step()
        if len(self.endpoints) >= MAX_ENDPOINTS:
            raise LimitError
        if HOLE not in found.route:
            self.endpoints.append(found)

    def add_rule(self, path: str, view: Value, rule: Arguments, within: tuple[Arguments, ...], **names: str) -> None:
        """Add a route of Flask or FastAPI, unless it lists methods and GET is not among them."""
        methods = rule.get(None, "methods")
        if methods is None or any(string_of(method).upper() in ("GET", HOLE) for method in possible_items(methods)):
            self.add(PythonEndpoint(*translated(path), view, rule.span, names, rule, within))

    def call(self, function: Value, *arguments: Value, **named: Value) -> Value:
        return self.python.call(function, Arguments(self.span, arguments, named))

    def text(self, value: str) -> Text:
        return Text(value, self.span)

    def under(self, guards: Guards, work: Callable[[], Value]) -> Value:
        """Run what was registered under these conditions."""
        outer = self.python.guards
        self.python.guards = (*outer, *guards)
        result, self.python.guards = work(), outer
        return result

    def uses(self, owner: ExternalObject, *listed: Value) -> Iterator[tuple[str, Arguments, Arguments | None, Guards]]:
        """Yield each call that is made on an application or router.

        An item holds the method, its arguments, the arguments of the decorator that it applies, and its conditions.
        """
        for use in (*listed, *owner.uses):
            self.python.step()
            if isinstance(use, ExternalObject) and use.call:
                guards = () if is_certain(owner.guards, use.guards) else use.guards
                yield use.last_name, use.call, use.parent.call if use.parent else None, guards

    def pages(self, result: Value, otherwise: Value = None) -> Value:
        """Return those of a layer's possible responses that are pages and that differ in their headers."""
        responses = responses_in(result)
        kept = [response for response in responses if response.is_page is not False] or (
            responses_in(otherwise) if otherwise else responses[:1]
        )
        distinct: dict[object, ResponseObject] = {}
        for response in kept or [self.python.new_response(self.span)]:
            if response in responses and response.returned_under:
                response.condition = all_of((response.condition, any_of(map(all_of, response.returned_under))))
            response.guards, response.returned_under = self.python.guards, []
            first = distinct.setdefault(response.signature, response)
            if first is not response:
                first.condition = any_of((first.condition, response.condition))
        return either(distinct.values())

    def layer(self, inner: Callable[[], Value], guards: Guards, work: Callable[[Callable[[], Value]], Value]) -> Value:
        """Run one middleware. If it may be absent, or its result is lost track of, what it was given still counts."""
        outer, given = self.python.guards, []

        def passed_on() -> Value:
            own, self.python.guards = self.python.guards, outer
            given.append(inner())
            self.python.guards = own
            for response in responses_in(given[-1]):
                response.guards = outer if guards else own
            return given[-1]

        result = self.under(guards, lambda: work(passed_on))
        return self.pages(result, given[-1] if given else inner())

    def note_unmodelled_library(self, name: str, span: Span) -> None:
        if _SETS_POLICIES.search(name):
            self.doubt(span, f"`{name}` is not modelled, and could change the headers")

    def doubt(self, span: Span, reason: str) -> None:
        """Record code that may change any header of any request."""
        if not any((write.span, write.reason) == (span, reason) for write in self.strays):
            self.strays += possible_writes(span, reason)

    def prepare(self, work: Callable[[], None]) -> None:
        if isinstance(self.python.attempt(work), LimitError) or self.python.is_cut_short:
            self.doubt(self.span, "setting up the application takes too many steps to follow")

    @cached_property
    def _shortlist(self) -> Shortlist[PythonEndpoint]:
        return Shortlist(self.endpoints, lambda found: regex_needles(found.pattern))

    @cached_property
    def _by_sample(self) -> dict[str, PythonEndpoint]:
        return {sample_path(found.route): found for found in reversed(self.endpoints)}

    def _find(self, path: str) -> PythonEndpoint | None:
        matching = (
            endpoint for endpoint in self._shortlist.among(path) if compile_pattern(endpoint.pattern).fullmatch(path)
        )
        return next(matching, None) or self._by_sample.get(path)

    def _mounted(self, path: str) -> str | None:
        for mount in (mount for mount in self.mounts if path.startswith(mount.prefix)):
            file = join(
                mount.folder, normalised(path)[len(mount.prefix) :] + ("index.html" if path.endswith("/") else "")
            )
            if file in self.python.project.files:
                return file
        return None

    def _run_view(self, found: PythonEndpoint | None, request: PythonInstance) -> Value:
        self.python.is_in_view = True
        try:
            return self.view(found, request) if found else None
        finally:
            self.python.is_in_view = False

    def _follow(self, path: str, found: PythonEndpoint | None) -> Value:
        request = self.request(path, found)
        return self.handle(request, found, lambda: self.pages(self._run_view(found, request)))

    def follow(self, url: Url) -> HandledRequest:
        path, python = decoded(url.path), self.python
        try:
            found = self._find(path)
        except PatternError as error:
            return HandledRequest([CodePath(unknown_writes(self.span, str(error)))], None)
        file = self._mounted(path) if found is None or found.route.endswith("*") else None
        python.unplaced.clear()
        result = python.attempt(lambda: self._follow(path, None if file else found))
        if isinstance(result, LimitError) or not (responses := responses_in(result)):
            return HandledRequest([CodePath(unknown_writes(self.span, TOO_MANY_STEPS))], None)
        strays = self.strays
        for header in python.unplaced:
            strays += stray_writes(header, "it is not known which responses get this header")
        span = found.span if found else self.span
        paths = [CodePath(response.writes + strays, response.condition, span=span) for response in responses]
        routed = [Step(Effect.ROUTED, found.span, f"handles {found.route}")] if found and not file else []
        status = 200 if file or (found and responses[0].is_page) else None
        return HandledRequest(paths, status, file=file, steps=(*routed, *responses[0].dropped))

    def _route(self, found: PythonEndpoint) -> Route | None:
        path = sample_path(found.route)
        result = self.python.attempt(lambda: self._run_view(found, self.request(path, found)))
        pages = (
            []
            if isinstance(result, LimitError)
            else [response for response in responses_in(result) if response.is_page]
        )
        templates = [name for page in pages[-1:] for name in page.templates if HOLE not in name]
        name = found.names.get("view_name") or found.names.get("endpoint", "")
        return (
            Route(found.route, found.span, templates=tuple(templates[:1]), name=name, sensitive=found.sensitive)
            if pages
            else None
        )

    def host(self) -> Host:
        python = self.python
        routes = [route for found in self.endpoints if (route := self._route(found))]
        # With an unknown path every branch of the middleware runs, and so shows what it could write.
        groups = {
            found.within: replace(found, view=None, names={}, rule=None) for found in self.endpoints if found.within
        }
        for found in (None, *groups.values()):
            python.attempt(partial(self._follow, HOLE, found))
        for found in self.endpoints if any(unreached_writes(python, self.folder)) else ():
            python.attempt(partial(self._follow, sample_path(found.route), found))
        self.strays += tuple(unreached_writes(python, self.folder))
        return application_host(
            python.project,
            python.environment,
            self.follow,
            stack=self.stack,
            span=self.span,
            folder=self.folder,
            advise=self.advise,
            routes=routes,
            mounts=self.mounts,
            written=python.written,
            probes=paths_named_in(header.span.source for header in python.written),
            modelled=(path for path in python.project.ending(".py") if is_within(path, self.folder)),
        )


def path_test(route: str, path: str) -> str:
    """Return Python code that tests whether the expression `path` is on a route."""
    prefix = re.fullmatch(rf"([^:{HOLE}]*/):\w+\*", route)
    if prefix:
        return f"{path}.startswith({quoted(prefix[1])})"
    if has_parameters(route):
        return f"re.fullmatch({quoted(route_pattern(route))}, {path})"
    return f"{path} == {quoted(route)}"


def quoted(value: str) -> str:
    return f'"{value}"' if repr(value) == f"'{value}'" and '"' not in value else repr(value)


def snippet(where: str, lines: Sequence[str], imports: Iterable[str] = ()) -> str:
    needed = ["import re", *imports] if any("re.fullmatch" in line for line in lines) else imports
    return "\n".join([f"# {where}", *needed, *lines])
