"""A Go program. `main` is run until it listens, and a request then goes to the handler that it listens with."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import ClassVar

from embedlint.core.routes import sample_path
from embedlint.core.values import HOLE, Text
from embedlint.hosting.common.interface import Host, Response
from embedlint.hosting.frameworks.base.application import DeclaredRoute, FrameworkApplication, quoted
from embedlint.hosting.frameworks.base.coverage import CodeSigns
from embedlint.hosting.frameworks.base.exchange import REQUEST_STEPS, ending, on_response, writing
from embedlint.hosting.frameworks.base.request_inputs import COOKIE, HEADER, QUERY, reading, testing_for
from embedlint.hosting.frameworks.go.handlers import GoServer, wrapped_in
from embedlint.hosting.frameworks.go.libraries import HEADER_LIBRARIES, echo_defaults
from embedlint.hosting.frameworks.go.router_kinds import ROUTER_KINDS
from embedlint.hosting.frameworks.go.routers import GoRouter
from embedlint.hosting.frameworks.header_writes import (
    UNREACHED,
    stray_writes,
)
from embedlint.interp.conditions import Question
from embedlint.interp.generic.languages.go import GoEvaluator, GoSymbols
from embedlint.interp.generic.library import CallTable, expand_names
from embedlint.interp.generic.symbols import Declared
from embedlint.interp.generic.values import (
    ABSENT,
    FunctionValue,
    Invocation,
    ObjectValue,
    UnknownValue,
    Value,
    string,
    table_of,
)
from embedlint.parsers.shapes.tree import FunctionDefinition
from embedlint.project.files import Project
from embedlint.project.paths import folder_of, lineage

LONG_REQUEST = 1_500  # steps
_MAKES_ROUTER = tuple(f"{call}(" for kind in ROUTER_KINDS.values() for call in kind.constructors)
_LISTENS = ("ListenAndServe", "http.Serve(", "http.Server{")
_ADDS_ROUTE = ('.GET("/', '.Get("/', "HandleFunc(", '.Handle("')
_FAILURE = re.compile(r"http\.Status(?:Bad\w+|Unauthorized|Forbidden|NotFound|MethodNotAllowed|InternalServerError)")
_PRINTS = ("fmt.Fprint", "fmt.Fprintf", "fmt.Fprintln", "io.WriteString", "io.Copy", "http.Redirect", "http.Error")
_SENDS_A_BODY = (
    "response.Write",
    *(f"context.{method}" for method in ("String", "JSON", "Data", "Blob", "File", "NoContent")),
)


def discover(project: Project, candidates: Sequence[str]) -> Iterator[Host]:
    modules = set(map(folder_of, project.named("go.mod")))
    by_module: dict[str, list[str]] = {}
    for path in project.ending(".go"):
        if not path.endswith("_test.go"):
            by_module.setdefault(
                next((ancestor for ancestor in lineage(folder_of(path)) if ancestor in modules), ""), []
            ).append(path)
    for folder, paths in by_module.items():
        if first := next((path for path in candidates if path in set(paths)), None):
            with project.contained(first):
                evaluator = GoEvaluator(GoSymbols(project, paths, folder), project.read(first).line_span(1))
                host = GoApplication(evaluator, folder).host()
                yield from [host] if host.routes or host.mounts or host.written else []


def _listen(app: GoApplication, call: Invocation) -> Value:
    app.listening.append(call.get(-1) or app.default_router)
    return None


def _new_server(app: GoApplication, call: Invocation) -> Value:
    app.listening.append(UnknownValue(call.span, "Server", exists=True, guards=app.evaluator.guards))
    return app.listening[-1]


def _cookie(app: GoApplication, call: Invocation) -> Value:
    """Return a cookie and an error, which is not nil if the request lacks the cookie."""
    if app.evaluator.environment.cookie(string(call.get(0))) is not None:
        return ABSENT
    return table_of(call.span, (None, UnknownValue(call.span, exists=True)))


def _read(app: GoApplication, call: Invocation) -> Value:
    value = app.exchange.header(call.get(0))
    return (
        value
        if value is ABSENT
        else app.evaluator.branch(app.evaluator.truth(value, call.span), lambda: value, lambda: app.text(""))
    )


def _gin_header(app: GoApplication, call: Invocation) -> Value:
    """An empty value removes the header."""
    if isinstance(call.get(1), Text) and not call.get(1).value:
        app.exchange.write("remove", call.get(0), None, call.span)
        return None
    return ABSENT


def _write_status(app: GoApplication, call: Invocation) -> None:
    status = call.get(0)
    name = str(status) if isinstance(status, int) else getattr(status, "name", "")
    app.exchange.end("head", call.span)
    if re.fullmatch(r"[345]\d\d|http\.Status(?!OK)\w+", name):
        app.exchange.end("redirect", call.span)


class GoApplication(FrameworkApplication[GoEvaluator]):
    STACK = "Go"
    SIGNS = CodeSigns(
        words=tuple(
            word.encode() for word in ("func main(", "http.Handler", "Use(", *_MAKES_ROUTER, *_LISTENS, *_ADDS_ROUTE)
        ),
        library_words=(b"secure.New", b"iddleware.Secure", b"helmet.New", b"echo.Header", b"fiber.Header"),
        library_calls=re.compile(
            r"\b(?:secure|helmet)\.New\(|iddleware\.Secure\w*\(|\.Header(?:\w+Policy|XFrameOptions)\b"
        ),
        callbacks=("ServeHTTP", "WriteHeader", "Write"),
    )
    stops_at_body = True
    ALIASES = {
        **dict.fromkeys(("ResponseWriter", "context.Writer", "context.Response()", "response.Writer"), "response"),
        **dict.fromkeys(("Request", "context.Request", "context.Request()", "request.WithContext()"), "request"),
        **dict.fromkeys(
            ("request.URL.Path", "request.RequestURI", "request.URL.EscapedPath()", "context.Path()"), "path"
        ),
        **dict.fromkeys(("request.Method", "context.Method()", "http.MethodGet"), "GET"),
        **dict.fromkeys(("Context", "Ctx", "context.Status()"), "context"),
    }
    CALLS: ClassVar[CallTable[GoApplication]] = {
        **dict.fromkeys(("http.ListenAndServe", "http.ListenAndServeTLS", "http.Serve"), _listen),
        **dict.fromkeys(("http.Handle", "http.HandleFunc"), lambda app, call: app.default_router.receive(call)),
        **dict.fromkeys(("*.Set", "*.Header", "*.SetHeader", "*.[]="), on_response(writing("set"))),
        **dict.fromkeys(("*.Add", "*.Append"), on_response(writing("add"))),
        "context.Header": _gin_header,
        "context.FullPath": lambda app, call: (
            app.text(found.route) if (found := app.find(app.exchange.path)) else ABSENT
        ),
        "*.Del": on_response(writing("remove")),
        "*.Get": _read,
        **expand_names(
            {
                "request.Header.Get context.GetHeader": reading(HEADER, ""),
                "request.URL.Query().Get request.FormValue": reading(QUERY, ""),
                "context.Query context.DefaultQuery context.QueryParam": reading(QUERY, ""),
                "request.URL.Query().Has": testing_for(QUERY),
                "request.Cookie context.Cookie": _cookie,
                "context.Cookies": reading(COOKIE, ""),
            }
        ),
        **dict.fromkeys(("*.JSON", "*.IndentedJSON", "*.Encode", "*.XML", "*.NoContent", "*.Upgrade"), ending("data")),
        **dict.fromkeys(("*.Redirect", "http.NotFound", "http.Error"), ending("redirect")),
        **dict.fromkeys(("context.HTML", "context.Render", "*.ExecuteTemplate"), ending("page")),
        "response.WriteHeader": _write_status,
        "new Server": _new_server,
    }

    def __init__(self, evaluator: GoEvaluator, folder: str) -> None:
        super().__init__(evaluator, folder)
        self.server = GoServer(self)
        self.default_router: GoRouter = self.server.router(ROUTER_KINDS["net/http"], self.span)
        self.listening: list[Value] = []  # the handlers and servers that the program listens with
        self.main: Value = None  # the handler that gets the requests for which no route is known
        self.library.add_calls(HEADER_LIBRARIES, self.server)
        self.library.interceptors.append(self._notice_body)
        self.library.before_call = self._stop_at_failure

    def set_up(self) -> None:
        self.library.values |= {"GET": self.text("GET"), "http.DefaultServeMux": self.default_router}
        self.library.values["middleware.DefaultSecureConfig"] = echo_defaults(self.server, self.span)
        self.library.values |= {
            f"http.Method{method}": self.text(method.upper())
            for method in ("Post", "Put", "Delete", "Patch", "Options")
        }
        self.library.values["http.MethodHead"] = self.text("HEAD")
        functions = list(self._functions())
        for name in ("init", "main"):
            for found in (function for function in functions if function.shape.name == name and not function.owner):
                self._start(found)
        # A command-line or injection library may stand between `main` and the server.
        made: list[Value] = []
        for words in (_LISTENS, _MAKES_ROUTER, _ADDS_ROUTE):
            for found in functions:
                if found.shape.span not in self.evaluator.ran and any(word in found.shape.span.text for word in words):
                    made += [self._start(caller) for caller in self._outermost(found, functions)]
        servers = [
            listener
            for listener in self.listening
            if getattr(listener, "name", "") != "Server" or "Handler" in listener.entries
        ]
        default = [self.default_router] if len(servers) < len(self.listening) else []
        self.stops_at_body = not any(router.kind.buffers_response for router in self.server.routers)
        self._survey([*servers, *default, *(router for router in self.server.routers if router.is_listening)], made)

    def _functions(self) -> Iterator[Declared]:
        for unit in (
            self.symbols.unit(path) for path in self.symbols.paths if self.project.mentions(path, *self.SIGNS.words)
        ):
            for holder, shape in unit.declarations:
                if isinstance(shape, FunctionDefinition):
                    yield Declared(shape, unit, None if holder == unit.namespace else self.symbols.exactly(holder))

    def _outermost(self, found: Declared, functions: Sequence[Declared]) -> Iterator[Declared]:
        """Yield the functions of a package that call a function, and then that function."""
        call = f"{found.shape.name}("
        callers = [
            function
            for function in functions
            if function.unit.namespace == found.unit.namespace and call in function.shape.span.text
        ]
        return (
            function
            for function in (*(caller for caller in callers if caller is not found), found)
            if function.shape.span not in self.evaluator.ran
        )

    def _start(self, found: Declared) -> Value:
        """Run a function that may start the server. A method is called on what its type's constructor gives."""
        shape, unit, owner = found
        if owner and owner not in self.evaluator.instances:
            named = (self.evaluator.symbols.within(unit.namespace, name) for name in (f"New{owner.name}", "New"))
            for maker in [
                declared
                for namesakes in named
                for declared in namesakes
                if owner.name in getattr(declared.shape, "returns", "")
            ][:1]:
                self._start(maker)
        this = owner and self.evaluator.instances.get(owner, ObjectValue(owner, shape.span, is_open=True))
        self.evaluator.call_steps_left = self.evaluator.steps_left
        return (
            None
            if shape.span in self.evaluator.ran
            else self.evaluator.invoke(self.evaluator.value_of(found, this, shape.span), shape.span)
        )

    def _survey(self, listening: list[Value], made: list[Value]) -> None:
        """Find where each router is mounted by sending requests. One that none reaches is served by itself."""
        routers = sorted(self.server.routers, key=lambda router: -len(router.table))
        guesses = [result for result in made if wrapped_in(result) or _is_handler(result)]
        counted: list[tuple[int, Value, bool, list[DeclaredRoute]]] = []
        for root in (*listening, *guesses, *routers):
            is_mounted = isinstance(root, GoRouter) and root.root.base is not None
            if is_mounted or self._repeats(root, [entry[1] for entry in counted]):
                continue
            is_sure = any(root is listener for listener in listening) or not any(
                entry[2] and entry[0] for entry in counted
            )
            endpoints = list(self._reach(root, is_sure))
            counted.append((len(endpoints), root, is_sure, endpoints))
        counted.sort(key=lambda entry: (not entry[2], -entry[0]))
        self.main = next((root for count, root, _, _ in counted if count), next(iter(listening), None))
        self.endpoints = [endpoint for *_, endpoints in counted for endpoint in endpoints]

    def _repeats(self, root: Value, surveyed: list[Value]) -> bool:
        """Return whether a handler is another copy of one that was surveyed, and can lead to no new route.

        A program may build its whole tree of routers once for each way of listening.
        """
        reached = [router for router in self.server.routers if router.base is not None]
        if _made_at(root) not in map(_made_at, (*surveyed, *reached)):
            return False
        known = {router.outline() for router in reached}
        return all(router.outline() in known for router in self.server.routers if router.table)

    def _reach(self, root: Value, is_sure: bool) -> Iterator[DeclaredRoute]:
        done = [router for router in self.server.routers if router.base is not None]
        self.exchange.attempt(partial(self._enter, root), "/")
        while router := next(
            (router for router in self.server.routers if router.base is not None and router not in done), None
        ):
            done.append(router)
            for own in router.table:
                route = f"{router.base}{own.route}"
                folder = re.sub(r":\w+\*$", "", route)
                if folder != route:
                    self.exchange.attempt(partial(self._enter, root), sample_path(folder))
                yield replace(
                    own, route=folder if router.kind.has_subtree_patterns else route, handler=(root, is_sure, own)
                )

    def _enter(self, root: Value) -> Value:
        self.server.hidden, self.server.onward = "", []
        return self.server.serve(root, self.span)

    def handle(self, endpoint: DeclaredRoute | None) -> Value:
        root, is_sure, own = endpoint.handler if endpoint else (self.main, True, None)
        self.server.forced = own if endpoint and (not endpoint.is_get or HOLE in endpoint.route) else None
        if not is_sure and endpoint:
            # It is not known where this router is mounted, so the main one's middleware may run first.
            self.evaluator.branch(Question(endpoint.span), partial(self._skirt, self.main))
        return self._enter(root)

    def _skirt(self, root: Value) -> None:
        count, path = len(self.exchange.endings), self.exchange.path
        self.exchange.path = "/\0"
        self._enter(root)
        self.exchange.path = path
        del self.exchange.endings[count:]

    def _stop_at_failure(self, call: Invocation) -> None:
        """Each check of a handler may lead to the same long way of failing. A long request stops at the status."""
        is_long = self.exchange.passage and REQUEST_STEPS - self.evaluator.steps_left > LONG_REQUEST
        if (
            is_long
            and self.evaluator.branches
            and any(_FAILURE.fullmatch(getattr(argument, "name", "")) for argument in call.arguments)
        ):
            self.exchange.end("redirect", call.span)
            self.evaluator.jump("return")

    def _notice_body(self, name: str, call: Invocation) -> Value:
        """The headers are sent as soon as a handler writes any of the body."""
        is_printed = name in _PRINTS and getattr(call.get(0), "name", "") == "response"
        if is_printed or name in _SENDS_A_BODY:
            self.exchange.end("head", call.span)
        return ABSENT

    def try_more(self) -> None:
        self.follow(HOLE)
        for span, write in [*self.server.unused.items()]:
            writes = self.exchange.attempt(write).writes if write else ()
            self.strays += [
                stray for write in writes if write.header for stray in stray_writes(write.header, UNREACHED, span)
            ]

    def advise(self, route: str, response: Response, policy: str) -> str:
        line = f'w.Header().Set("Permissions-Policy", {quoted(policy)})'
        return f"// first in the handler of {route}\n{line}"


def _made_at(handler: Value) -> object:
    """Return the place of the code that made a handler, looking through servers and libraries' wrappers."""
    while inner := wrapped_in(handler):
        handler = inner
    return handler.function.span if isinstance(handler, FunctionValue) else getattr(handler, "span", handler)


def _is_handler(value: Value) -> bool:
    has_method = isinstance(value, ObjectValue) and value.type.find("ServeHTTP")
    return bool(has_method or (hasattr(value, "function") and len(value.function.parameters) == 2))
