"""Model FastAPI and Starlette: routers, dependencies, both kinds of middleware, and static folders."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from embedlint.core.source import Span
from embedlint.core.values import HOLE
from embedlint.hosting.common.directives import MAX_NESTING
from embedlint.hosting.common.interface import Mount, Response
from embedlint.hosting.common.samples import route_name
from embedlint.hosting.frameworks.base.exchange import NextLayer
from embedlint.hosting.frameworks.base.policies import setting
from embedlint.hosting.frameworks.python.advice import application_name, path_test, quoted, snippet
from embedlint.hosting.frameworks.python.application import PythonEndpoint
from embedlint.hosting.frameworks.python.responses import (
    ResponseObject,
    in_modules,
    rendering,
    responses_in,
    send_file,
    send_no_page,
    wrap_body,
)
from embedlint.hosting.frameworks.python.routers import PythonRouter, RoutedApplication, RouterCall, router_in
from embedlint.hosting.frameworks.resolver import dropped_steps
from embedlint.interp.generic.languages.python import function_name, library_part, unwrap
from embedlint.interp.generic.languages.python_functions import text_of
from embedlint.interp.generic.state import Work
from embedlint.interp.generic.symbols import Type
from embedlint.interp.generic.values import (
    ABSENT,
    FunctionValue,
    Invocation,
    LibraryFunction,
    TableValue,
    UnknownValue,
    Value,
    items,
    map_options,
    name_of,
)
from embedlint.parsers.shapes.tree import CallExpression
from embedlint.project.paths import folder_of, join, lineage

_RESPONSES = "fastapi fastapi.responses starlette.responses"
_TEMPLATES = "fastapi.templating.Jinja2Templates() starlette.templating.Jinja2Templates()"
_OTHER_RESPONSES = "JSONResponse ORJSONResponse RedirectResponse PlainTextResponse StreamingResponse"
_MAX_DEPENDENCY_DEPTH = 4


def _listed(call: Invocation, name: str) -> list[Invocation]:
    """Return the calls that made the items of a list such as `routes=[Route(…)]`."""
    return [item.call for item in items(call.named.get(name)) if isinstance(item, UnknownValue) and item.call]


class FastAPI(RoutedApplication):
    STACK = "FastAPI"
    CLASSES = ("fastapi.FastAPI", "starlette.applications.Starlette")
    REGISTERS = (b"@app.", b"add_middleware")

    def set_up(self) -> None:
        self._layers: dict[Invocation, list[RouterCall]] = {}  # by application, innermost first
        self._raw_headers: dict[Value, ResponseObject] = {}  # the response behind each list that a message has held
        self._register(self.router, "", ())

    def _register(self, router: PythonRouter, prefix: str, within: tuple[Invocation, ...]) -> None:
        """Add a router's routes. `within` holds the calls that made or included the routers around it."""
        made = router.made_by
        if made in within or len(within) > MAX_NESTING:
            return
        prefix, within = prefix + text_of(made.named.get("prefix")), (*within, made)
        layers = self._layers[made] = [RouterCall(call) for call in reversed(_listed(made, "middleware"))]
        for use in (*map(RouterCall, _listed(made, "routes")), *router.calls):
            call = use.call
            if call.name in ("get", "api_route", "route", "add_api_route", "add_route", "Route"):
                view = use.function or call.get(1, "endpoint")
                name = text_of(call.named["name"]) if "name" in call.named else function_name(view)
                self.add_rule(prefix + text_of(call.get(0, "path")), view, (*within, call), endpoint=name)
            elif call.name == "include_router" and (included := router_in(call.get(0, "router"))):
                self._register(included, prefix + text_of(call.named.get("prefix")), (*within, call))
            elif call.name in ("mount", "Mount"):
                self._mount(call, prefix + text_of(call.get(0, "path")).rstrip("/"), within)
            elif call.name in ("add_middleware", "middleware"):
                layers.append(use)

    def _mount(self, call: Invocation, prefix: str, within: tuple[Invocation, ...]) -> None:
        app = library_part(call.get(1, "app"))
        if not name_of(app).endswith(".StaticFiles()"):
            self._register(router_in(app) or PythonRouter(self.evaluator, call), prefix, within)
            return
        written = text_of(app.call.named.get("directory")).rpartition(HOLE)[2]
        folders = [join(above, written) for above in lineage(folder_of(call.span.path))]
        if written and HOLE not in prefix:
            self.mounts += [Mount(folder, f"{prefix}/") for folder in folders if folder in self.project.folders][:1]

    def describe_request(self, endpoint: PythonEndpoint | None) -> dict[str, Value]:
        given = self.holding(type="http", path=self.exchange.path, method="GET").entries
        scope = TableValue(self.span, given, complete=False)
        return {"url": self.holding(path=self.exchange.path), "scope": scope, "state": self.holding()}

    def run_view(self, endpoint: PythonEndpoint, span: Span) -> Value:
        names = ("response_class", "default_response_class")
        classes = [call.named[name] for call in reversed(endpoint.calls) for name in names if name in call.named]
        made = self.call(classes[0], self.text(HOLE)) if classes else None
        injected = ResponseObject(self.exchange, span, any(response.is_page for response in responses_in(made)))
        for call in endpoint.calls:
            for dependency in _listed(call, "dependencies"):
                self._inject(dependency.get(0), injected, 1)
        result = self._inject(endpoint.view, injected, 0)
        for response in responses_in(result):
            if response is not injected:
                why = "FastAPI ignores the `response` parameter when the view returns its own"
                response.dropped += dropped_steps(injected.writes, why, response.span)
        return result if responses_in(result) else injected

    def _inject(self, view: Value, response: ResponseObject, depth: int) -> Value:
        """Call a view or a dependency, after the dependencies that its parameters name."""
        function = unwrap(view)[0]
        if not isinstance(function, FunctionValue) or depth > _MAX_DEPENDENCY_DEPTH:
            return None
        by_kind = {"Request": self.request, "Response": response}
        named: dict[str, Value] = {HOLE: None}
        for parameter in function.function.parameters:
            kind = parameter.type.rpartition(".")[2] or parameter.name.title()
            if kind in by_kind:
                named[parameter.name] = by_kind[kind]
            for shape in (parameter.value, *(mark.arguments[0].value for mark in parameter.annotations)):
                if isinstance(shape, CallExpression) and shape.arguments and shape.callee.span.text.endswith("Depends"):
                    self._inject(self.evaluator.evaluate(shape.arguments[0].value, function.scope), response, depth + 1)
        return self.evaluator.apply(view, Invocation(function.function.span, named=named))

    def run_middleware(self, endpoint: PythonEndpoint | None, inner: Work) -> Value:
        for app in reversed(endpoint.calls[:-1] if endpoint else [self.router.made_by]):
            for added in self._layers.get(app, ()):
                inner = partial(self.layer, inner, added.guards, partial(self._through, added))
        return inner()

    def _through(self, added: RouterCall, onward: NextLayer) -> Value:
        call = added.call
        middleware = added.function or call.named.get("dispatch") or call.get(0, "middleware_class")
        if isinstance(unwrap(middleware)[0], FunctionValue):
            return self.call(middleware, self.request, onward)
        if isinstance(middleware, Type) and middleware.find("dispatch"):
            instance = self.evaluator.apply(middleware, replace(call, arguments=[onward, *call.arguments[1:]]))
            return self.evaluator.invoke_method(instance, "dispatch", call.span, self.request, onward)
        if isinstance(middleware, Type):
            return self._through_asgi(middleware, call, onward)
        if name_of(middleware)[:1].isidentifier():
            self.doubt_library(middleware.name, call.span)
        else:
            self.doubt(call.span, "this middleware could not be worked out")
        return onward.proceed()

    def _through_asgi(self, middleware: Type, added: Invocation, onward: NextLayer) -> None:
        """Run a middleware that changes the message which starts the response. Its headers are a list of pairs."""
        receivers: list[Callable[[Value], None]] = []  # the last takes the headers of the message that is on its way

        def start(send: Value, response: Value) -> None:
            pairs = response.raw_headers()
            self._raw_headers[pairs] = response
            receivers.append(partial(response.take_raw_headers, items(pairs)))
            entries = {"type": self.text("http.response.start"), "headers": pairs}
            self.call(send, TableValue(self.span, entries, self.evaluator.guards, complete=False))
            receivers.pop()

        def app(call: Invocation) -> None:
            self.evaluator.for_each_option(onward.proceed(), partial(start, call.get(2, "send")))

        def send(call: Invocation) -> None:
            if receivers:
                headers = map_options(lambda message: setting(message, "headers"), call.get(0))
                self.evaluator.for_each_option(headers, receivers[-1])

        arguments = [LibraryFunction(app), *added.arguments[1:]]
        instance = self.evaluator.apply(middleware, replace(added, arguments=arguments))
        self.call(instance, self.request.entries["scope"], self.holding(), LibraryFunction(send))

    def _mutable_headers(self, call: Invocation) -> Value:
        message = call.get(0, "scope")
        return self._raw_headers.get(setting(message, "headers") if message else call.named.get("raw"), ABSENT)

    def advise(self, route: str, response: Response, policy: str) -> str:
        lines = [
            f'@{application_name(self.span)}.middleware("http")',
            f"async def policy_of_{route_name(route)}(request, call_next):",
            "    response = await call_next(request)",
            f"    if {path_test(route, 'request.url.path')}:",
            f'        response.headers["Permissions-Policy"] = {quoted(policy)}',
            "    return response",
        ]
        return snippet(f"After all other middleware of the application at {self.span.place}:", lines)

    CALLS = {
        in_modules(_RESPONSES, _OTHER_RESPONSES): send_no_page,
        in_modules(_RESPONSES, "HTMLResponse Response"): wrap_body,
        in_modules(_RESPONSES, "FileResponse"): send_file,
        in_modules(_TEMPLATES, "TemplateResponse get_template"): rendering(0, 1),
        "starlette.datastructures.MutableHeaders": _mutable_headers,
    }


discover = FastAPI.discover
