"""Code that Cloudflare runs at the edge: a Worker's `fetch`, and Pages Functions with their middleware."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial

from embedlint.core.headers import ANY_HEADER, POLICY_HEADERS
from embedlint.core.source import Span
from embedlint.core.urls import Url
from embedlint.hosting.common.interface import Response, Route
from embedlint.hosting.frameworks.header_writes import (
    HeaderWrites,
    Operation,
    perhaps,
    unknown_writes,
    write_of,
)
from embedlint.hosting.frameworks.host_builder import HandledRequest, respond
from embedlint.hosting.frameworks.javascript import web
from embedlint.hosting.frameworks.javascript.endings import RequestEnding
from embedlint.hosting.frameworks.javascript.file_routes import FileRoutes, page_segments, paths_below, route_path
from embedlint.hosting.frameworks.javascript.recorder import path_test, quoted
from embedlint.hosting.frameworks.javascript.runtime import Runtime, unwrapped_function
from embedlint.interp.js.choices import is_nullish
from embedlint.interp.js.machine import Call
from embedlint.interp.js.objects import ABSENT, Arr, Callee, Closure, Obj, Val
from embedlint.project.files import Project
from embedlint.project.paths import folder_of, join, lineage

_SCRIPTS = (".js", ".mjs", ".ts", ".jsx", ".tsx")


class EdgeCode(ABC):
    def __init__(self, project: Project, package: str, files: Sequence[str]) -> None:
        self.project, self.files, self.runtime = project, files, Runtime(project, package)
        self.span = project.read(files[0]).line_span(1)

    @abstractmethod
    def handle(self, url: Url, context: web.StandIn) -> Val:
        """Return the response. `context` has the request, the bindings, and `next`, which gives the static file."""

    def takes(self, url: Url) -> bool:
        return True

    def explore(self) -> None:
        """Run the code for any path, so that every header it writes is noted."""
        self._run(web.ANY_URL, Response())

    def respond(self, url: Url, behind: Response) -> Response:
        """Return the response to a URL. `behind` is what the static files or the application answer."""
        return respond(self.project, self.runtime.environment, partial(self._follow, behind), url)

    def _follow(self, behind: Response, url: Url) -> HandledRequest:
        ending = self._run(url, behind)
        given = self.runtime.behind
        passes_on = ending.writes[: len(given)] == given and (given or not ending.is_html)
        if not passes_on:
            return ending.handled()
        handled = replace(replace(ending, writes=ending.writes[len(given) :]).handled(), behind=behind)
        if ending.status != 200:
            return handled
        return replace(handled, status=behind.status, location=behind.location, file=behind.file)

    def advise(self, route: str, policy: str) -> str:
        home = next((header.span.path for header in self.runtime.written), self.span.path)
        test = path_test("new URL(request.url).pathname", route)
        line = f'if ({test}) response.headers.set("Permissions-Policy", {quoted(policy)});'
        return f"add this to {home}, just before it returns the response:\n{line}"

    def _run(self, url: Url, behind: Response) -> RequestEnding:
        runtime, span = self.runtime, self.span
        runtime.behind = _writes_of(behind, span)

        def asset(call: Call) -> Val:
            response = web.FetchResponse(runtime, call.span)
            response.headers.is_of_page = (behind.file or "").endswith(".html")
            response.headers.add(runtime.behind)
            return response

        def handle() -> list[RequestEnding]:
            bindings = web.StandIn(runtime, span, ASSETS=web.StandIn(runtime, span, fetch=asset))
            context = web.StandIn(runtime, span, request=web.FetchRequest(runtime, url, span), env=bindings, next=asset)
            return runtime.endings(self.handle(url, context), span)

        return runtime.request(span, handle).then(
            tuple(write for path in self.files for write in runtime.fault_writes(path))
        )


class Worker(EdgeCode):
    def __init__(self, project: Project, package: str, path: str) -> None:
        super().__init__(project, package, [path])
        self._module = unwrapped_function(self.runtime.export(project.read(path)))
        if isinstance(self._module, Closure) and self._module.node.type.startswith("class"):  # a `WorkerEntrypoint`
            self._module = self.runtime.guarded(
                self.span, partial(self.runtime.call, self._module, [], self.span, new=True)
            )
        self.fetch = self.runtime.guarded(self.span, partial(self.runtime.get, self._module, "fetch", self.span))

    def handle(self, url: Url, context: web.StandIn) -> Val:
        if isinstance(self._module, Obj) and self._module.proto:
            self.runtime.write(self._module, "env", context.props["env"])
        arguments = [context.props["request"], context.props["env"], web.StandIn(self.runtime, self.span)]
        return self.runtime.call(self.fetch, arguments, self.span, self._module)


class PagesFunctions(EdgeCode):
    """Each folder's `_middleware` wraps what is below it, and the file that the path names comes last."""

    def __init__(self, project: Project, package: str, files: Sequence[str]) -> None:
        super().__init__(project, package, files)
        root = join(package, "functions")
        self._exports = cache(self._handlers_in)
        self._middleware = {folder_of(path): path for path in files if "/_middleware." in path}
        self._root = root
        own = (path for path in files if path not in self._middleware.values())
        self._routes = FileRoutes(project, (self._route(path, root) for path in own), root)

    def takes(self, url: Url) -> bool:
        return bool(self._files_for(url))

    def explore(self) -> None:
        for path in self._middleware.values():
            self._run(replace(web.ANY_URL, path=f"{folder_of(path)[len(self._root) :]}{web.ANY_URL.path}"), Response())

    def handle(self, url: Url, context: web.StandIn) -> Val:
        return self._chain([export for path in self._files_for(url) for export in self._exports(path)], context)

    def _route(self, path: str, root: str) -> Route:
        segments = (
            f"[...{segment.strip('[]')}]" if segment.startswith("[[") else segment
            for segment in page_segments(path, root)
        )
        return Route(route_path(segments), self.project.read(path).span(0, 0), (path,))

    def _files_for(self, url: Url) -> list[str]:
        folders = reversed(list(lineage(f"{self._root}{url.path}".rstrip("/"))))
        route = self._routes.route_at(url)
        return [
            *(self._middleware[folder] for folder in folders if folder in self._middleware),
            *(route.files if route else ()),
        ]

    def _handlers_in(self, path: str) -> list[Val]:
        source = self.project.read(path)
        names = self.runtime.module(source).start().props
        given = next(
            (self.runtime.export(source, name) for name in ("onRequestGet", "onRequest") if name in names), ABSENT
        )
        return list(given.items) if isinstance(given, Arr) else [] if is_nullish(given) else [given]

    def _chain(self, handlers: Sequence[Val], context: web.StandIn) -> Val:
        runtime, given = self.runtime, context.props
        if not handlers:
            return runtime.call(given["next"], [], self.span)
        call_next = partial(self._chain, handlers[1:], context)
        own = web.StandIn(runtime, self.span, request=given["request"], env=given["env"], next=lambda _: call_next())
        return runtime.through(handlers[0], [own], call_next, self.span)


def worker_at(project: Project, package: str, path: str) -> EdgeCode | None:
    """Return the Worker in a file, or `None` if it is built or is all a framework's."""
    worker = Worker(project, package, path) if path in project.files and path.endswith(_SCRIPTS) else None
    return worker if worker and isinstance(worker.fetch, Callee) else None


def functions_of(project: Project, package: str) -> EdgeCode | None:
    below = paths_below(project, join(package, "functions"), _SCRIPTS)
    files = [path for path in below if project.mentions(path, b"onRequest")]
    return PagesFunctions(project, package, files) if files else None


def _writes_of(response: Response, span: Span) -> HeaderWrites:
    """Return writes that would give a response's headers."""
    writes = tuple(write_of(line, Operation.APPEND) for line in response.headers.lines)
    for doubt in response.headers.doubts:
        if doubt.presumed:
            writes += perhaps([write_of(doubt.presumed)], doubt.cause.reason)
        else:
            writes += unknown_writes(
                span, doubt.cause.reason, POLICY_HEADERS if doubt.key == ANY_HEADER else [doubt.key]
            )
    return writes
