"""This module finds the applications of servers whose routes are declared by calls, and lists their pages."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice

from embedlint.core.groups import grouped
from embedlint.core.headers import PERMISSIONS_POLICY, POLICY_HEADERS, Header
from embedlint.core.routes import is_page_path, sample_path
from embedlint.core.source import Span, Unchecked
from embedlint.core.urls import Url
from embedlint.core.values import Scalar, Unknown
from embedlint.hosting.common.interface import Host, Mount, Response, Route
from embedlint.hosting.common.remedies import STATE_THE_HEADERS
from embedlint.hosting.frameworks.header_writes import (
    UNREACHED,
    HeaderWrites,
    perhaps,
    possible_writes,
)
from embedlint.hosting.frameworks.host_builder import HandledRequest, application_host
from embedlint.hosting.frameworks.javascript import security_headers
from embedlint.hosting.frameworks.javascript.call_routers import CallRouter, route_of
from embedlint.hosting.frameworks.javascript.endings import RequestEnding
from embedlint.hosting.frameworks.javascript.runtime import Runtime, unwrapped_function
from embedlint.hosting.frameworks.javascript.web import ANY_URL
from embedlint.interp.js.files import files_of
from embedlint.interp.js.machine import Call, Native
from embedlint.interp.js.objects import Closure, Val
from embedlint.parsers import javascript
from embedlint.project.facts import found_in
from embedlint.project.files import Project
from embedlint.project.packages import npm_package_of
from embedlint.project.paths import is_within, join

UNANSWERED = 404  # the status of a request that no layer answers
MAX_LATER_FUNCTIONS = 10_000
MAX_APPLICATION_STEPS = 1_000_000  # for its set-up and all its requests
_TOO_MANY_ROUTES = "this application takes too many steps to follow, so its later routes were not found"
_ADDING_WORDS = (b".listen(", b".use(", b".register(", b"serve(")
_ENTRY_NAMES = re.compile(r"(^|/)(index|main|server|app|www|start|worker|routes?)\.\w+$")


class StaticMiddleware(Native):
    """This is middleware that sends the files of a folder."""

    folder: str | None = None  # `None` when the project lacks it
    keeps_prefix = False  # whether the path that it is mounted at is also a part of each file's path


class ServerFramework(ABC):
    """This class finds and runs the applications of one package."""

    stack: str
    creation: str  # a regular expression for the code that makes an application
    factory_package = ""  # a package whose default export makes one, under whatever name it is imported

    def __init__(self, project: Project, package: str) -> None:
        self.project, self.package = project, package
        self.runtime = Runtime(project, package)
        self.runtime.library |= security_headers.library(self.runtime)
        self.applications: list[CallRouter] = []
        self.unreached: HeaderWrites = ()

    @property
    def outermost(self) -> list[CallRouter]:
        return [application for application in self.applications if not application.is_mounted]

    @abstractmethod
    def handle(self, application: CallRouter, url: Url) -> Sequence[RequestEnding]: ...

    @abstractmethod
    def middleware_for(self, name: str, route: str, policy: str) -> str:
        """Return a line that gives a route its policy. `name` is the application's variable."""

    @classmethod
    def discover(cls, project: Project, candidates: Sequence[str]) -> Iterator[Host]:
        creators = (path for path in candidates if project.matches(path, cls._creation_pattern(project, path).encode()))
        for package, paths in grouped((npm_package_of(project, path), path) for path in creators).items():
            framework = cls(project, package)
            framework.set_up(paths)
            hosts = [_ServerApplication(framework, router).host() for router in framework.outermost]
            yield from [host for host in hosts if host.routes or host.mounts or host.written] or hosts[:1]

    @classmethod
    def _creation_pattern(cls, project: Project, path: str) -> str:
        """Return `creation`, with the name under which a file imports the factory."""
        specifier = rf"""["']{re.escape(cls.factory_package)}["']"""
        imported = rf"""\b(?:import|const|let|var)\s+(\w+)(?:[^;"'=]*from\s*|\s*=\s*require\(){specifier}"""
        names = project.learn(path, found_in, imported.encode()) if cls.factory_package else ()
        return "|".join([cls.creation, *(rf"\b{name}\(" for name in names)])

    def set_up(self, creators: Sequence[str]) -> None:
        """Run the files that make an application, those that add to it, and the factories that nothing called."""
        runtime, project = self.runtime, self.project
        for path in (*creators, *self._importers(creators)):
            runtime.guarded(project.read(path).span(0, 0), runtime.module(project.read(path)).start)
        for function in sorted(runtime.closures, key=lambda function: function.span.start):
            span = function.span
            made = (application.span for application in self.applications if application.span.source is span.source)
            is_unrun = span.path in creators and not any(span.start <= place.start < span.end for place in made)
            if is_unrun and re.search(self._creation_pattern(project, span.path), span.text):
                runtime.run(function, [Unknown(span)] * 4, span)
        self.finish_loading()
        self._finish_later_setup()
        self.finish_loading()

    def finish_loading(self) -> None:  # noqa: B027
        """Run the set-up that the framework has put off until the application starts."""

    def _finish_later_setup(self) -> None:
        """Run functions that use an application and that nothing was seen to call."""
        runtime = self.runtime
        names = "|".join(re.escape(_variable(application.span)) for application in self.applications)
        adds = re.compile(
            rf"(?<![\w$.])(?:{names})\.(?:use|all|route|get|register|addHook)\(|[(,]\s*(?:{names})\s*[,)]"
        ).search
        uses = re.compile(rf"(?<![\w$])(?:{names})(?:\.(?:use|fetch|handle))?\(").search
        files = {application.span.path for application in self.applications}
        handlers = {
            id(unwrapped_function(layer.handler)) for application in self.applications for layer in application.layers
        }
        # Running one makes more. The limit is for code that would go on doing so.
        for function in islice(runtime.closures, len(runtime.closures) + MAX_LATER_FUNCTIONS):
            is_uncalled = function not in runtime.called and id(function) not in handlers
            if not is_uncalled or function.span.path not in files:
                continue
            if adds(text := function.span.text):
                self._run_later(function)
            elif uses(text) and (keys := [key for key in POLICY_HEADERS if key in text.lower()]):
                # It wraps the application, or is a method whose object is not known.
                self.unreached += possible_writes(function.span, UNREACHED, keys)

    def _run_later(self, function: Closure) -> None:
        """Run a function. A callback, as for a database that is ready, does run, with no error; any other only may."""
        runtime, span = self.runtime, function.span
        arguments: list[Val] = [Unknown(span)] * 4
        if function in runtime.passed_as_callbacks:
            if re.match(r"[^={]*?\b(e|err|error)\b", span.text):
                arguments[0] = Scalar(None, span)
            runtime.run(function, arguments, span)
        else:
            runtime.guarded(span, partial(runtime.maybe, partial(runtime.call, function, arguments, span)))

    def _importers(self, creators: Sequence[str]) -> Iterator[str]:
        """Yield the package's files that may add to an application that they import."""
        project, graph = self.project, files_of(self.project).graph
        for path in (path for path in project.ending(*javascript.SUFFIXES) if is_within(path, self.package)):
            may_add = _ENTRY_NAMES.search(path) or project.mentions(path, *_ADDING_WORDS)
            if may_add and any(imported in creators for imported in graph.imports(path)):
                yield path


class _ServerApplication:
    def __init__(self, framework: ServerFramework, router: CallRouter) -> None:
        self.framework, self.router, self.runtime = framework, router, framework.runtime
        self.layers = list(router.walk())
        self._run = self.runtime.environment.memoized(self._handle)
        self._headers_written: dict[Header, None] = {}
        self._fault_writes: HeaderWrites = self.runtime.fault_writes(router.span.path) + framework.unreached
        self.routes = list(self._routes())
        statics = [(layer.handler, layer.path) for layer in self.layers if isinstance(layer.handler, StaticMiddleware)]
        # Beside a single-page application, a server that sends no page is only its API.
        has_entry = join(framework.package, "index.html") in framework.project.files
        self._is_api = has_entry and not (statics or self.routes)
        self.mounts = tuple(
            Mount(static.folder, "/" if static.keeps_prefix else route_of(path).removesuffix("/:rest*") or "/")
            for static, path in statics
            if static.folder is not None
        )

    def host(self) -> Host:
        middleware = [sample_path(route_of(layer.path)) for layer in self.layers if not layer.is_route]
        for path in dict.fromkeys(["/", *middleware]):
            self._ending(path)  # for what it writes
        probes = dict.fromkeys([*middleware, *self.runtime.recorder.probes()])
        for path in probes:
            self._ending(path)
        return application_host(
            self.framework.project,
            self.runtime.environment,
            self.follow,
            stack=self.framework.stack,
            span=self.router.span,
            folder=self.framework.package,
            advise=self.advise,
            routes=self.routes,
            mounts=self.mounts,
            written=self.runtime.written if len(self.framework.outermost) == 1 else self._headers_written,
            probes=[path for path in probes if self._ending(path).writes],
        )

    def follow(self, url: Url) -> HandledRequest:
        ending = self._run(url)
        if ending.status == UNANSWERED:
            # The route may be one that we could not read, so what the middleware set still counts.
            writes = perhaps(ending.writes, "this server sends no pages") if self._is_api else ending.writes
            ending = RequestEnding(ending.span, writes)
        return ending.handled()

    def advise(self, route: str, response: Response, policy: str) -> str:
        span = self.router.span
        line = self.framework.middleware_for(_variable(span), route, policy)
        for header in (response.headers.get(PERMISSIONS_POLICY) or ())[-1:]:
            return f"add this before the routes, next to the code at {header.span.place}:\n{line}"
        return f"add this to {span.path}, before the routes and static files:\n{line}"

    def _handle(self, url: Url) -> RequestEnding:
        if self.runtime.total_steps > MAX_APPLICATION_STEPS and not self.runtime.is_halted:
            limit = Unchecked.at(self.router.span, _TOO_MANY_ROUTES, STATE_THE_HEADERS)
            self.framework.project.note(limit)
            self.runtime.halt(limit)
        ending = self.runtime.request(self.router.span, partial(self.framework.handle, self.router, url))
        self._headers_written.update((write.header, None) for write in ending.writes if write.header)
        return ending.then(self._fault_writes)

    def _ending(self, path: str) -> RequestEnding:
        return self._run(Url(ANY_URL.origin, path))

    def _routes(self) -> Iterator[Route]:
        for layer in self.layers:
            route = route_of(layer.path)
            # An earlier `/:id` would answer for one segment in the place of a catch-all.
            path = f"{sample_path(route)}/1" if route.endswith("*") else sample_path(route)
            if layer.is_route and is_page_path(route) and (ending := self._ending(path)).is_html:
                templates = tuple(filter(None, [ending.layout, ending.view]))
                yield Route(route, layer.span, (ending.file,) if ending.file else (), templates)


def _variable(made_at: Span) -> str:
    """Return the name that an application is given."""
    before = made_at.source.line_span(made_at.line).text[: made_at.column - 1]
    named = re.search(r"([\w$]+)\s*(:[^=]*)?=\s*$", before)
    return named[1] if named else "app"


def chainable_no_op(call: Call) -> Val:
    """Handle a chainable method that changes no policy."""
    return call.this
