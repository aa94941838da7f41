"""This module holds what frameworks with a file router share, and those whose pages pass through one hook."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial

from embedlint.core.source import Span
from embedlint.core.urls import Url
from embedlint.data.frameworks import Framework
from embedlint.hosting.common.interface import Host, Response, Route, Step
from embedlint.hosting.frameworks.header_writes import HeaderWrites, perhaps
from embedlint.hosting.frameworks.host_builder import HandledRequest, application_host
from embedlint.hosting.frameworks.javascript import web
from embedlint.hosting.frameworks.javascript.endings import RequestEnding
from embedlint.hosting.frameworks.javascript.file_routes import FileRoutes, route_path
from embedlint.hosting.frameworks.javascript.recorder import names_header, route_write
from embedlint.hosting.frameworks.javascript.runtime import Runtime
from embedlint.hosting.frameworks.resolver import dropped_steps
from embedlint.interp.js.choices import span_of
from embedlint.interp.js.machine import Call, Native
from embedlint.interp.js.objects import Val
from embedlint.project.files import Project
from embedlint.project.paths import folder_of, is_within, join, lineage


class FileFramework(ABC):
    framework: Framework
    pages: FileRoutes
    endpoints: FileRoutes  # files that answer their own URL, and are no pages
    base = ""  # the path that every route starts with
    locale = "en"  # a real value for a `[locale]` folder
    static_by: Span | bool = False  # the setting that builds every page to a file
    skipped: str  # why a page that is built to a file gets no header

    def __init__(self, project: Project, package: str, declared_in: str) -> None:
        self.project, self.package = project, package
        self.span = project.read(declared_in).line_span(1)
        self.runtime = Runtime(project, package)
        self.endpoints = FileRoutes(project, (), "")

    @abstractmethod
    def explore(self) -> Iterable[str]:
        """Run the code that may write headers, so that they are all recorded. Return the paths that it tests for."""

    @abstractmethod
    def follow(self, url: Url) -> HandledRequest: ...

    @abstractmethod
    def advise(self, route: str, response: Response, policy: str) -> str:
        """Return the lines that give this policy to a page that is rendered on demand."""

    def prerendered(self, route: Route | None) -> Span | bool | None:
        """Return the line that has the page built to a file, or else whether it is."""
        return self.static_by

    def handled(self, ending: RequestEnding, route: Route | None, steps: Iterable[Step] = ()) -> HandledRequest:
        """Return what a visitor gets of an ending. The writes of a page that is built to a file never happen."""
        if built_by := self.prerendered(route):
            dropped = dropped_steps(ending.writes, self.skipped, built_by if isinstance(built_by, Span) else None)
            return HandledRequest([], file=ending.file, steps=dropped)
        return ending.handled(steps)

    def folder(self, *names: str) -> str | None:
        """Return the first of these folders that the package has."""
        return next((folder for name in names if (folder := join(self.package, name)) in self.project.folders), None)

    def route(self, segments: Iterable[str], *files: str) -> Route:
        """Return a route that is rendered by whichever of these files exist."""
        present = tuple(file for file in files if file in self.project.files)
        start = self.project.refer_to(present[-1]).span(0, 0)
        return Route(route_path(segments, self.base, self.locale), start, present)

    def around(self, page: str, root: str, names: Sequence[str]) -> list[str]:
        """Return the files with these names in the page's folder and above it, outermost first."""
        folders = [folder for folder in lineage(folder_of(page)) if is_within(folder, root)]
        return [
            path for above in reversed(folders) for name in names if (path := f"{above}/{name}") in self.project.files
        ]

    def setting_headers(self, files: Iterable[str], *words: bytes) -> list[str]:
        """Return the files that name a policy header and hold one of these words."""
        return [file for file in files if self.project.mentions(file, *words) and names_header(self.project, file)]

    def endpoint_at(self, url: Url) -> Route | None:
        """Return the endpoint for a URL. Of it and a page that both match, the one with fewer parameters answers."""
        page, endpoint = self.pages.route_at(url), self.endpoints.route_at(url)
        return endpoint if endpoint and (not page or endpoint.path.count(":") < page.path.count(":")) else None

    def endpoint_response(self, url: Url, export: str, arguments: Sequence[Val]) -> Val | None:
        """Return what an endpoint at this URL returns. One that names no policy header is not run."""
        endpoint = self.endpoint_at(url)
        if not (endpoint and names_header(self.project, endpoint.files[-1])):
            return None
        return self.runtime.call(self.runtime.function_in(endpoint.files[-1], export), arguments, endpoint.span)

    def host(self) -> Host:
        probes = list(self.explore())
        return application_host(
            self.project,
            self.runtime.environment,
            self.follow,
            stack=self.framework.name,
            span=self.span,
            folder=self.package,
            advise=self._advise,
            routes=self.pages.routes,
            mounts=self.pages.mounts,
            written=self.runtime.written,
            probes=probes,
        )

    def _advise(self, route: str, response: Response, policy: str) -> str:
        if self.prerendered(next((page for page in self.pages.routes if page.path == route), None)):
            return f"this page is built to a file, so the server or platform must send:\nPermissions-Policy: {policy}"
        return self.advise(route, response, policy)


class HookFramework(FileFramework):
    """The hook wraps each page that is rendered on demand. Public files and prerendered pages are sent without it."""

    hook_name: str
    hook_opening: str  # for advice: the start of a hook, up to where it has `response`
    hook_home: str  # for advice: the file that has the hook, or should have it
    path_expression: str  # for advice
    hooks: Sequence[Val] = ()

    @abstractmethod
    def setters(self, route: Route | None) -> list[str]:
        """Return the files of a page that may set headers."""

    @abstractmethod
    def own_csp(self) -> HeaderWrites: ...

    @abstractmethod
    def arguments(self, url: Url, route: Route | None, span: Span) -> list[Val]:
        """Return the arguments of the hook."""

    @abstractmethod
    def chain(self, hooks: Sequence[Val], call: Call) -> Val:
        """Run hooks as the framework's `sequence` does. A package's hook is taken to pass the request on."""

    def sequence(self, call: Call) -> Val:
        return Native(call.span, partial(self.chain, call.args))

    def explore(self) -> Iterable[str]:
        for route in (None, *filter(self.setters, self.pages.routes)):
            self._run(web.ANY_URL, route)
        return self.runtime.recorder.probes()

    def follow(self, url: Url) -> HandledRequest:
        if file := self.pages.file_at(url):
            return HandledRequest([], file=file)
        route = self.endpoint_at(url) or self.pages.route_at(url)
        ending, prerendered = self._run(url, route), self.prerendered(route)
        if prerendered:
            return self.handled(ending, route)
        if prerendered is None:
            reason = "it is not known whether this runs for each request"
            ending = RequestEnding(ending.span, perhaps(ending.writes, reason))
        return replace(ending, writes=self.own_csp() + ending.writes).handled()

    def advise(self, route: str, response: Response, policy: str) -> str:
        line = route_write(self.path_expression, route, policy)
        if self.hooks:
            return f"add this to `{self.hook_name}` in {self.hook_home}, just before it returns the response:\n{line}"
        opening = f"export async function {self.hook_name}{self.hook_opening}"
        return f"add this to {self.hook_home}:\n{opening}\n  {line}\n  return response;\n}}"

    def _run(self, url: Url, route: Route | None) -> RequestEnding:
        runtime, span = self.runtime, span_of(self.hooks[0], self.span) if self.hooks else self.span
        whole = Native(span, partial(self.chain, self.hooks))
        ending = runtime.fetch(span, lambda: runtime.call(whole, self.arguments(url, route, span), span))
        return ending.then(runtime.fault_writes(self.hook_home) if self.hook_home in self.project.files else ())
