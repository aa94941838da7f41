"""What the frameworks with a file router share, and those among them whose pages pass through one hook."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from functools import partial

from embedlint.core.source import Span
from embedlint.core.urls import Url
from embedlint.data.frameworks import Framework
from embedlint.hosting.common.interface import Host, Response, Role, Route, Upstream
from embedlint.hosting.common.ledger import Ledger
from embedlint.hosting.frameworks.javascript import web
from embedlint.hosting.frameworks.javascript.changes import Changes, Ending, apply, perhaps, response_of, withhold
from embedlint.hosting.frameworks.javascript.file_routes import Pages, route_path
from embedlint.hosting.frameworks.javascript.header_writes import STATIC_ADVICE, names_header, path_test, quoted
from embedlint.hosting.frameworks.javascript.runtime import Runtime, wrapped
from embedlint.interp.js.choices import span_of
from embedlint.interp.js.machine import Call, Native
from embedlint.interp.js.objects import Val
from embedlint.project.files import Project
from embedlint.project.paths import folder_of, is_within, join, lineage


class FileFramework(ABC):
    framework: Framework
    pages: Pages
    endpoints: Pages  # files that answer their own URL, and are no pages
    base = ""  # the path that every route starts with
    locale = "en"  # a real value for a `[locale]` folder

    def __init__(self, project: Project, package: str, declared_in: str) -> None:
        self.project, self.package = project, package
        self.span = project.read(declared_in).line_span(1)
        self.runtime = Runtime(project, package)
        self.endpoints = Pages(project, (), "")

    @abstractmethod
    def explore(self) -> Iterable[str]:
        """Runs the code that may write headers, so that they are all noted. Gives the paths that it tests for."""

    @abstractmethod
    def respond(self, url: Url, upstream: Upstream) -> Response: ...

    @abstractmethod
    def advise(self, route: str, response: Response, policy: str) -> str: ...

    def folder(self, *names: str) -> str | None:
        """The first of these that the package has."""
        return next((folder for name in names if (folder := join(self.package, name)) in self.project.folders), None)

    def route(self, segments: Iterable[str], *files: str) -> Route:
        """Of the files that may render it, those that there are."""
        present = tuple(file for file in files if file in self.project.files)
        start = self.project.refer_to(present[-1]).span(0, 0)
        return Route(route_path(segments, self.base, self.locale), start, present)

    def around(self, page: str, root: str, names: Sequence[str]) -> list[str]:
        """Files with these names in the page's folder and those above it, outermost first."""
        folders = [folder for folder in lineage(folder_of(page)) if is_within(folder, root)]
        return [
            path for above in reversed(folders) for name in names if (path := f"{above}/{name}") in self.project.files
        ]

    def setting_headers(self, files: Iterable[str], *words: bytes) -> list[str]:
        """Those of a page's files that name a policy header, and one of the ways to set it."""
        return [file for file in files if self.project.mentions(file, *words) and names_header(self.project, file)]

    def endpoint_at(self, url: Url) -> Route | None:
        """Of a page and an endpoint that both match, the one with fewer parameters answers."""
        page, endpoint = self.pages.route_at(url), self.endpoints.route_at(url)
        return endpoint if endpoint and (not page or endpoint.path.count(":") < page.path.count(":")) else None

    def endpoint_reply(self, url: Url, export: str, arguments: Sequence[Val]) -> Val | None:
        """What an endpoint at this URL returns. One that names no policy header is not run."""
        endpoint = self.endpoint_at(url)
        if not (endpoint and names_header(self.project, endpoint.files[-1])):
            return None
        function = wrapped(self.runtime.export(self.project.read(endpoint.files[-1]), export))
        return self.runtime.call(function, arguments, endpoint.span)

    def host(self) -> Host:
        probes = tuple(dict.fromkeys(self.explore()))
        return Host(
            self.framework.name,
            Role.APPLICATION,
            self.span,
            self.package,
            self.respond,
            self.advise,
            mounts=self.pages.mounts,
            routes=self.pages.routes,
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
        """Those of a page's files that may set headers."""

    @abstractmethod
    def prerendered(self, route: Route | None) -> Span | bool | None:
        """The line that has the page built to a file, or else whether it is."""

    @abstractmethod
    def own_csp(self) -> Changes: ...

    @abstractmethod
    def arguments(self, url: Url, route: Route | None, span: Span) -> list[Val]:
        """What the hook is called with."""

    @abstractmethod
    def chain(self, hooks: Sequence[Val], call: Call) -> Val:
        """The framework's `sequence`. A package's hook is taken to pass the request on."""

    def sequence(self, call: Call) -> Val:
        return Native(call.span, partial(self.chain, call.args))

    def explore(self) -> Iterable[str]:
        for route in (None, *filter(self.setters, self.pages.routes)):
            self._run(web.ANY_URL, route)
        return self.runtime.notebook.probes()

    def respond(self, url: Url, upstream: Upstream) -> Response:
        ledger = Ledger(upstream(url))
        if file := self.pages.file_at(url):
            ledger.file = file
            return ledger.response()
        route = self.endpoint_at(url) or self.pages.route_at(url)
        ending, prerendered = self._run(url, route), self.prerendered(route)
        if prerendered:
            withhold(ledger, ending.changes, self.skipped, prerendered if isinstance(prerendered, Span) else None)
            return ledger.response()
        apply(ledger, self.own_csp())
        if prerendered is None:
            ending = Ending(ending.span, perhaps(ending.changes, "it is not known whether this runs for each request"))
        return response_of(ending, ledger)

    def advise(self, route: str, response: Response, policy: str) -> str:
        if self.prerendered(next((each for each in self.pages.routes if each.path == route), None)):
            return STATIC_ADVICE.format(policy=policy)
        test = path_test(self.path_expression, route)
        line = f'if ({test}) response.headers.set("Permissions-Policy", {quoted(policy)});'
        if self.hooks:
            return f"add this to `{self.hook_name}` in {self.hook_home}, just before it returns the response:\n{line}"
        opening = f"export async function {self.hook_name}{self.hook_opening}"
        return f"add this to {self.hook_home}:\n{opening}\n  {line}\n  return response;\n}}"

    def _run(self, url: Url, route: Route | None) -> Ending:
        runtime, span = self.runtime, span_of(self.hooks[0], self.span) if self.hooks else self.span
        whole = Native(span, partial(self.chain, self.hooks))
        ending = runtime.request(
            span, lambda: runtime.endings(runtime.call(whole, self.arguments(url, route, span), span), span)
        )
        return ending.then(runtime.faults(self.hook_home) if self.hook_home in self.project.files else ())
