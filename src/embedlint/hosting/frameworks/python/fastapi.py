"""FastAPI and Starlette: routers, dependencies, both kinds of middleware, and static folders."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterator
from functools import partial

from embedlint.core.values import HOLE
from embedlint.hosting.common.directives import MAX_NESTING
from embedlint.hosting.common.interface import Host, Mount, Response
from embedlint.hosting.common.samples import route_name
from embedlint.hosting.frameworks.python import response_makers
from embedlint.hosting.frameworks.python.application import (
    PythonApplication,
    PythonEndpoint,
    name_of,
    path_test,
    quoted,
    snippet,
)
from embedlint.hosting.frameworks.python.instances import application_name, find_applications, library_part
from embedlint.hosting.frameworks.python.request import RequestObject
from embedlint.hosting.frameworks.python.response_object import ResponseObject, responses_in
from embedlint.hosting.frameworks.python.web_interpreter import WebInterpreter
from embedlint.hosting.frameworks.resolver import dropped_steps
from embedlint.interp.python.objects import (
    Arguments,
    DictValue,
    ExternalObject,
    Guards,
    ListValue,
    PythonClass,
    PythonFunction,
    PythonInstance,
    Value,
    either,
    possible_items,
    string_of,
    unwrap,
)
from embedlint.project.files import Project
from embedlint.project.paths import folder_of, join, lineage

_CLASSES = ("fastapi.FastAPI()", "starlette.applications.Starlette()")
_REGISTERS = (b"@app.", b"add_middleware")
_MAX_DEPENDENCY_DEPTH = 4


def discover(project: Project, candidates: list[str]) -> Iterator[Host]:
    for python, app in find_applications(project, candidates, _CLASSES, _REGISTERS, _model):
        yield _FastAPI(python, app).host()


def _model(python: WebInterpreter) -> None:
    modules = "fastapi fastapi.responses starlette.responses"
    others = "JSONResponse ORJSONResponse RedirectResponse PlainTextResponse StreamingResponse"
    templates = "fastapi.templating.Jinja2Templates() starlette.templating.Jinja2Templates()"
    python.known |= {
        **response_makers.named(modules, others, response_makers.sends_no_page(python)),
        **response_makers.named(modules, "HTMLResponse", response_makers.wraps_body(python, is_html=True)),
        **response_makers.named(modules, "Response", response_makers.wraps_body(python)),
        **response_makers.named(modules, "FileResponse", response_makers.sends_file(python)),
        **response_makers.named(templates, "TemplateResponse get_template", response_makers.renders(python, 0, 1)),
        "starlette.datastructures.MutableHeaders": lambda call: call.get(0, "scope") or call.get(None, "raw"),
    }


class _FastAPI(PythonApplication):
    stack = "FastAPI"

    def __init__(self, python: WebInterpreter, app: ExternalObject) -> None:
        assert app.call
        super().__init__(python, app.call.span)
        self._layers: dict[Arguments, list[tuple[Arguments, Guards]]] = {}  # by application, innermost first
        self._outermost = app.call
        self.prepare(lambda: self._register(app, "", ()))

    def _register(self, owner: ExternalObject, prefix: str, within: tuple[Arguments, ...]) -> None:
        """Add a router's routes. `within` holds the calls that made or included the routers around it."""
        made = owner.call
        if made is None or made in within or len(within) > MAX_NESTING:
            return
        prefix, within = prefix + self._prefix_of(made), (*within, made)
        listed = [
            entry.call
            for entry in possible_items(made.get(None, "middleware", ListValue()))
            if isinstance(entry, ExternalObject)
        ]
        layers = self._layers[made] = [(call, ()) for call in reversed(listed) if call]
        for method, call, rule, guards in self.uses(owner, *possible_items(made.get(None, "routes", ListValue()))):
            if method in ("get()()", "api_route()()", "route()()") and rule:
                self._add(rule, call.get(0), prefix, within)
            elif method in ("add_api_route()", "add_route()", "Route()"):
                self._add(call, call.get(1, "endpoint"), prefix, within)
            elif method == "include_router()" and (router := library_part(call.get(0, "router"))):
                self._register(router, prefix + self._prefix_of(call), (*within, call))
            elif method in ("mount()", "Mount()"):
                self._mount(call, prefix + string_of(call.get(0, "path")).rstrip("/"), within)
            elif method in ("add_middleware()", "middleware()()"):
                layers.append((call, guards))

    def _add(self, rule: Arguments, view: Value, prefix: str, within: tuple[Arguments, ...]) -> None:
        name = string_of(rule.named["name"]) if "name" in rule.named else name_of(view)
        self.add_rule(prefix + string_of(rule.get(0, "path")), view, rule, within, endpoint=name)

    def _prefix_of(self, call: Arguments) -> str:
        return string_of(call.named.get("prefix", self.text("")))

    def _mount(self, call: Arguments, prefix: str, within: tuple[Arguments, ...]) -> None:
        app = library_part(call.get(1, "app")) or ExternalObject("Router()", None, call)
        if app.last_name != "StaticFiles()" or app.call is None:
            self._register(app, prefix, within)
            return
        written = string_of(app.call.get(None, "directory")).rpartition(HOLE)[2]
        folders = (join(above, written) for above in lineage(folder_of(call.span.path)))
        folder = (
            next((candidate for candidate in folders if candidate in self.python.project.folders), None)
            if written
            else None
        )
        if folder is not None and HOLE not in prefix:
            self.mounts.append(Mount(folder, f"{prefix}/"))

    def request(self, path: str, found: PythonEndpoint | None) -> PythonInstance:
        scope = DictValue(self.span)
        for key, value in (("type", "http"), ("path", path), ("method", "GET"), (HOLE, HOLE)):
            scope.put(self.text(key), self.text(value))
        return RequestObject(
            self.python.environment,
            self.span,
            url=PythonInstance(path=self.text(path)),
            method=self.text("GET"),
            scope=scope,
            state=PythonInstance(),
        )

    def view(self, found: PythonEndpoint, request: PythonInstance) -> Value:
        if found.rule is None:
            return None
        calls = (*found.within, found.rule)
        classes = (
            call.named.get(name) for call in calls[::-1] for name in ("response_class", "default_response_class")
        )
        stated = next((given for given in classes if given is not None), None)
        made = self.call(stated, self.text(HOLE))
        injected = self.python.new_response(found.span, isinstance(made, ResponseObject) and bool(made.is_page))
        for call in calls:
            for dependency in possible_items(call.named.get("dependencies", ListValue())):
                self._inject(unwrap(dependency)[0], request, injected, 1)
        responses = responses_in(self._inject(found.view, request, injected, 0))
        for response in (returned for returned in responses if returned is not injected):
            why = "FastAPI ignores the `response` parameter when the view returns its own"
            response.dropped += dropped_steps(injected.writes, why, response.span)
        return either(responses or [injected])

    def _inject(self, view: Value, request: PythonInstance, response: ResponseObject, depth: int) -> Value:
        function = unwrap(view)[0]
        if not isinstance(function, PythonFunction) or depth > _MAX_DEPENDENCY_DEPTH:
            return None
        signature, named = function.node.args, dict[str, Value]()
        by_kind: dict[str, Value] = {"Request": request, "Response": response}
        for parameter in (*signature.args, *signature.kwonlyargs):
            kind = (
                ast.unparse(parameter.annotation).rpartition(".")[2] if parameter.annotation else parameter.arg.title()
            )
            if kind in by_kind:
                named[parameter.arg] = by_kind[kind]
        for node in ast.walk(signature):
            if isinstance(node, ast.Call) and node.args and ast.unparse(node.func).endswith("Depends"):
                self._inject(self.python.evaluate(node.args[0], function.scope), request, response, depth + 1)
        return self.python.call(view, Arguments(function.span, [], {**named, HOLE: None}))

    def handle(self, request: PythonInstance, found: PythonEndpoint | None, inner: Callable[[], Value]) -> Value:
        for app in reversed(found.within if found else [self._outermost]):
            for call, guards in self._layers.get(app, ()):
                inner = partial(self.layer, inner, guards, partial(self._through, call, request))
        return inner()

    def _through(self, added: Arguments, request: PythonInstance, inner: Callable[[], Value]) -> Value:
        middleware = added.named.get("dispatch") or added.get(0, "middleware_class")
        if isinstance(unwrap(middleware)[0], PythonFunction):
            return self.call(middleware, request, lambda call: inner())
        if not isinstance(middleware, PythonClass):
            if isinstance(middleware, ExternalObject):
                self.note_unmodelled_library(middleware.name, added.span)
            else:
                self.doubt(added.span, "this middleware could not be worked out")
            return inner()
        sent: list[Value] = []

        def app(call: Arguments) -> None:
            self.call(call.get(2, "send"), inner())

        instance = self.call(middleware, app, *added.positional[1:], **added.named)
        if isinstance(dispatch := self.python.attribute(instance, "dispatch"), PythonFunction):
            return self.call(dispatch, request, lambda call: inner())
        self.call(instance, request.attributes["scope"], PythonInstance(), lambda call: sent.append(call.get(0)))
        return either(sent)

    def advise(self, route: str, response: Response, value: str) -> str:
        lines = [
            f'@{application_name(self.span)}.middleware("http")',
            f"async def policy_of_{route_name(route)}(request, call_next):",
            "    response = await call_next(request)",
            f"    if {path_test(route, 'request.url.path')}:",
            f'        response.headers["Permissions-Policy"] = {quoted(value)}',
            "    return response",
        ]
        return snippet(f"After all other middleware of the application at {self.span.place}:", lines)
