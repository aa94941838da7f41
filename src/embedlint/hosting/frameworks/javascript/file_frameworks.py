"""What the frameworks with a file router share, and those among them whose pages pass through one hook."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial

from embedlint.core.source import Span
from embedlint.core.urls import Url
from embedlint.data.frameworks import Framework
from embedlint.hosting.common.interface import Host, Response, Route
from embedlint.hosting.frameworks.header_writes import (
    HeaderWrites,
    perhaps,
)
from embedlint.hosting.frameworks.host_builder import HandledRequest, application_host
from embedlint.hosting.frameworks.javascript import web
from embedlint.hosting.frameworks.javascript.endings import RequestEnding
from embedlint.hosting.frameworks.javascript.file_routes import FileRoutes, route_path
from embedlint.hosting.frameworks.javascript.recorder import STATIC_ADVICE, names_header, path_test, quoted
from embedlint.hosting.frameworks.javascript.runtime import Runtime, unwrapped_function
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
    def advise(self, route: str, response: Response, policy: str) -> str: ...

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
        """Of a page and an endpoint that both match, the one with fewer parameters answers."""
        page, endpoint = self.pages.route_at(url), self.endpoints.route_at(url)
        return endpoint if endpoint and (not page or endpoint.path.count(":") < page.path.count(":")) else None

    def endpoint_response(self, url: Url, export: str, arguments: Sequence[Val]) -> Val | None:
        """Return what an endpoint at this URL returns. One that names no policy header is not run."""
        endpoint = self.endpoint_at(url)
        if not (endpoint and names_header(self.project, endpoint.files[-1])):
            return None
        function = unwrapped_function(self.runtime.export(self.project.read(endpoint.files[-1]), export))
        return self.runtime.call(function, arguments, endpoint.span)

    def host(self) -> Host:
        probes = list(self.explore())
        return application_host(
            self.project,
            self.runtime.environment,
            self.follow,
            stack=self.framework.name,
            span=self.span,
            folder=self.package,
            advise=self.advise,
            routes=self.pages.routes,
            mounts=self.pages.mounts,
            written=self.runtime.written,
            probes=probes,
        )


class HookFramework(FileFramework):
    """The hook wraps each page that is rendered on demand. Public files and prerendered pages are sent without it."""

    hook_name: str
    hook_opening: str  # for advice: the start of a hook, up to where it has `response`
    hook_home: str  # for advice: the file that has the hook, or should have it
    path_expression: str  # for advice
    skipped: str  # why a prerendered page gets nothing from the hook
    hooks: Sequence[Val] = ()

    @abstractmethod
    def setters(self, route: Route | None) -> list[str]:
        """Return the files of a page that may set headers."""

    @abstractmethod
    def prerendered(self, route: Route | None) -> Span | bool | None:
        """Return the line that has the page built to a file, or else whether it is."""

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
            return ending.prerendered(self.skipped, prerendered if isinstance(prerendered, Span) else None)
        if prerendered is None:
            ending = RequestEnding(
                ending.span, perhaps(ending.writes, "it is not known whether this runs for each request")
            )
        return replace(ending, writes=self.own_csp() + ending.writes).handled()

    def advise(self, route: str, response: Response, policy: str) -> str:
        if self.prerendered(next((page for page in self.pages.routes if page.path == route), None)):
            return STATIC_ADVICE.format(policy=policy)
        test = path_test(self.path_expression, route)
        line = f'if ({test}) response.headers.set("Permissions-Policy", {quoted(policy)});'
        if self.hooks:
            return f"add this to `{self.hook_name}` in {self.hook_home}, just before it returns the response:\n{line}"
        opening = f"export async function {self.hook_name}{self.hook_opening}"
        return f"add this to {self.hook_home}:\n{opening}\n  {line}\n  return response;\n}}"

    def _run(self, url: Url, route: Route | None) -> RequestEnding:
        runtime, span = self.runtime, span_of(self.hooks[0], self.span) if self.hooks else self.span
        whole = Native(span, partial(self.chain, self.hooks))
        ending = runtime.request(
            span, lambda: runtime.endings(runtime.call(whole, self.arguments(url, route, span), span), span)
        )
        return ending.then(runtime.fault_writes(self.hook_home) if self.hook_home in self.project.files else ())
