"""Run a Go program's `main` until it listens, and then give a request to the handler that it listens with."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from functools import partial

from embedlint.core.groups import grouped
from embedlint.core.source import Span
from embedlint.core.values import HOLE, Text
from embedlint.hosting.common.interface import Host, Response
from embedlint.hosting.frameworks.base.application import FrameworkApplication, module_of, quoted
from embedlint.hosting.frameworks.base.coverage import CodeSigns
from embedlint.hosting.frameworks.base.exchange import REQUEST_STEPS
from embedlint.hosting.frameworks.base.request_inputs import COOKIE, HEADER, QUERY, reading, testing_for
from embedlint.hosting.frameworks.base.response_calls import (
    as_header_method,
    ending,
    header_method,
    on_response,
)
from embedlint.hosting.frameworks.base.routes import DeclaredRoute
from embedlint.hosting.frameworks.go.handlers import GoServer
from embedlint.hosting.frameworks.go.libraries import HEADER_LIBRARIES, echo_defaults
from embedlint.hosting.frameworks.go.start_up import START_UP_WORDS, GoStartUp
from embedlint.hosting.frameworks.go.survey import RouteEntry, RouterSurvey
from embedlint.hosting.frameworks.header_writes import UNREACHED, Operation, stray_writes
from embedlint.interp.conditions import Question
from embedlint.interp.generic.languages.go import GoEvaluator, GoSymbols
from embedlint.interp.generic.values import (
    ABSENT,
    Invocation,
    UnknownValue,
    Value,
    map_options,
    name_of,
    string,
    table_of,
)
from embedlint.project.files import Project
from embedlint.project.paths import folder_of
from embedlint.project.versions import Ecosystem

LONG_REQUEST = 1_500  # steps
_FAILURE = re.compile(r"http\.Status(?:Bad\w+|Unauthorized|Forbidden|NotFound|MethodNotAllowed|InternalServerError)")
_PRINTS = ("fmt.Fprint", "fmt.Fprintf", "fmt.Fprintln", "io.WriteString", "io.Copy", "http.Redirect", "http.Error")
_SENDS_A_BODY = re.compile(r"response\.Write|context\.(?:String|JSON|Data|Blob|File|NoContent)")


def discover(project: Project, candidates: Sequence[str]) -> Iterator[Host]:
    modules = set(map(folder_of, project.named("go.mod")))
    sources = (path for path in project.ending(".go") if not path.endswith("_test.go"))
    for folder, paths in grouped((module_of(path, modules), path) for path in sources).items():
        if first := next((path for path in candidates if path in set(paths)), None):
            with project.contained(first):
                evaluator = GoEvaluator(GoSymbols(project, paths, folder), project.read(first).line_span(1))
                host = GoApplication(evaluator, folder).host()
                yield from [host] if host.routes or host.mounts or host.written else []


def _raw_query(app: GoApplication, name: str, span: Span) -> Value:
    query = app.evaluator.environment.query_string() if name == "request.URL.RawQuery" else HOLE
    return ABSENT if query == HOLE else app.text(query, span)


def _cookie(app: GoApplication, call: Invocation) -> Value:
    """Return a cookie and an error, which is not nil if the request lacks the cookie."""
    if app.evaluator.environment.cookie(string(call.get(0))) is not None:
        return ABSENT
    return table_of(call.span, (None, UnknownValue(call.span, exists=True)))


def _read(app: GoApplication, call: Invocation) -> Value:
    """A header that is not set reads as an empty string."""
    return map_options(lambda value: app.text("") if value is None else value, app.exchange.header(call.get(0)))


def _full_path(app: GoApplication, call: Invocation) -> Value:
    found = app.find(app.exchange.path)
    return app.text(found.route) if found else ABSENT


def _gin_header(app: GoApplication, call: Invocation) -> Value:
    """An empty value removes the header."""
    if isinstance(call.get(1), Text) and not call.get(1).value:
        app.exchange.write(Operation.REMOVE, call.get(0), None, call.span)
        return None
    return ABSENT


def _write_status(app: GoApplication, call: Invocation) -> None:
    status = call.get(0)
    name = str(status) if isinstance(status, int) else name_of(status)
    app.exchange.end("head", call.span)
    if re.fullmatch(r"[345]\d\d|http\.Status(?!OK)\w+", name):
        app.exchange.end("redirect", call.span)


class GoApplication(FrameworkApplication[GoEvaluator]):
    STACK = "Go"
    SIGNS = CodeSigns(
        words=tuple(word.encode() for word in START_UP_WORDS),
        library_words=(b"secure.New", b"iddleware.Secure", b"helmet.New", b"echo.Header", b"fiber.Header"),
        library_calls=re.compile(
            r"\b(?:secure|helmet)\.New\(|iddleware\.Secure\w*\(|\.Header(?:\w+Policy|XFrameOptions)\b"
        ),
        callbacks=("ServeHTTP", "WriteHeader", "Write"),
    )
    stops_at_body = True
    ECOSYSTEM = Ecosystem.GO
    ALIASES = {
        "ResponseWriter context.Writer context.Response() response.Writer": "response",
        "Request context.Request context.Request() request.WithContext()": "request",
        "request.URL.Path request.URL.EscapedPath() context.Path()": "path",
        "response.Header()": "headers",
        "request.RequestURI": "request_target",
        "Context Ctx context.Status()": "context",
    }
    VALUES = {
        "request.Method context.Method() http.MethodGet": "GET",
        **{f"http.Method{name}": name.upper() for name in ("Head", "Post", "Put", "Delete", "Patch", "Options")},
    }
    CALLS = {
        "headers.*": header_method,
        "headers.update": lambda app, call: app.exchange.write_each(call.get(0)),
        "*.Set *.SetHeader *.[]= *.Add *.Append *.Del": on_response(header_method),
        "*.Header": on_response(as_header_method("set")),
        "headers.Get *.Get": _read,
        "context.Header": _gin_header,
        "context.FullPath": _full_path,
        "request.Header.Get context.GetHeader": reading(HEADER, ""),
        "request.URL.Query().Get request.FormValue": reading(QUERY, ""),
        "context.Query context.DefaultQuery context.QueryParam": reading(QUERY, ""),
        "request.URL.Query().Has": testing_for(QUERY),
        "request.Cookie context.Cookie": _cookie,
        "context.Cookies": reading(COOKIE, ""),
        "*.JSON *.IndentedJSON *.Encode *.XML *.NoContent *.Upgrade": ending("data"),
        "*.Redirect http.NotFound http.Error": ending("redirect"),
        "context.HTML context.Render *.ExecuteTemplate": ending("page"),
        "response.WriteHeader": _write_status,
    }

    def __init__(self, evaluator: GoEvaluator, folder: str) -> None:
        super().__init__(evaluator, folder)
        self.server = GoServer(self)
        self.start_up = GoStartUp(self.server)
        self.main: Value = None  # the handler that gets the requests for which no route is known
        self.library.add_calls(HEADER_LIBRARIES, self.server)
        self.library.interceptors.append(self._notice_body)
        self.library.before_call = self._stop_at_failure

    def set_up(self) -> None:
        self.library.resolvers.append(partial(_raw_query, self))
        self.library.values["middleware.DefaultSecureConfig"] = echo_defaults(self.server, self.span)
        self.start_up.run()
        self.stops_at_body = not any(router.kind.buffers_response for router in self.server.routers)
        self.main, self.endpoints = RouterSurvey(self.server).run(self.start_up.listening(), self.start_up.results)

    def handle(self, endpoint: DeclaredRoute | None) -> Value:
        root, is_sure, own = endpoint.handler if endpoint else RouteEntry(self.main, True)
        self.server.forced = own if endpoint and (not endpoint.is_get or HOLE in endpoint.route) else None
        if not is_sure and endpoint:
            # It is not known where this router is mounted, so the main one's middleware may run first.
            self.evaluator.branch(Question(endpoint.span), partial(self._pass_middleware_of, self.main))
        return self.server.enter(root)

    def _pass_middleware_of(self, root: Value) -> None:
        """Run the middleware around a handler, with a path that none of its routes matches."""
        count, path = len(self.exchange.endings), self.exchange.path
        self.exchange.path = "/\0"
        self.server.enter(root)
        self.exchange.path = path
        del self.exchange.endings[count:]

    def _stop_at_failure(self, call: Invocation) -> None:
        """Each check of a handler may lead to the same long way of failing. A long request stops at the status."""
        is_long = self.exchange.continuation and REQUEST_STEPS - self.evaluator.steps_left > LONG_REQUEST
        if is_long and self.evaluator.branches and any(map(_FAILURE.fullmatch, map(name_of, call.arguments))):
            self.exchange.end("redirect", call.span)
            self.evaluator.jump("return")

    def _notice_body(self, name: str, call: Invocation) -> Value:
        """The headers are sent as soon as a handler writes any of the body."""
        is_printed = name in _PRINTS and name_of(call.get(0)) == "response"
        if is_printed or _SENDS_A_BODY.fullmatch(name):
            self.exchange.end("head", call.span)
        return ABSENT

    def follow_undeclared_requests(self) -> None:
        self.follow(HOLE)
        for span, run in [*self.server.unused.items()]:
            for write in self.exchange.attempt(run).writes if run else ():
                if write.header:
                    self.uncertain_writes += stray_writes(write.header, UNREACHED, span)

    def advise(self, route: str, response: Response, policy: str) -> str:
        line = f'w.Header().Set("Permissions-Policy", {quoted(policy)})'
        return f"// first in the handler of {route}\n{line}"
