"""Model Laravel's start-up, controllers and views."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from functools import partial
from itertools import product

from embedlint.core.source import Span
from embedlint.core.values import HOLE, Text
from embedlint.hosting.common.interface import Host, Mount, Response
from embedlint.hosting.frameworks.base.application import FrameworkApplication
from embedlint.hosting.frameworks.base.coverage import CodeSigns
from embedlint.hosting.frameworks.base.policies import setting
from embedlint.hosting.frameworks.base.routes import DeclaredRoute
from embedlint.hosting.frameworks.php.http_foundation import HttpFoundation, made_response, responding
from embedlint.hosting.frameworks.php.laravel_config import LaravelConfig
from embedlint.hosting.frameworks.php.laravel_kernel import LaravelKernel
from embedlint.hosting.frameworks.php.laravel_pages import PackagePages
from embedlint.hosting.frameworks.php.laravel_routes import LaravelAction, LaravelRouter, RouteChain
from embedlint.hosting.frameworks.php.runtime import PhpRuntime
from embedlint.interp.generic import builtins, text_functions
from embedlint.interp.generic.builtins import pure
from embedlint.interp.generic.languages.php import PhpEvaluator
from embedlint.interp.generic.library import returning
from embedlint.interp.generic.symbols import Declared
from embedlint.interp.generic.values import (
    ABSENT,
    Invocation,
    ObjectValue,
    SharedTable,
    TableValue,
    UnknownValue,
    Value,
    concatenated,
    items,
    map_options,
    string,
    strings,
    table_of,
)
from embedlint.project.files import Project
from embedlint.project.versions import Ecosystem

_ROUTE_FILE = re.compile(r"(?i)(?:^|/)routes/web\.php$")
_ABOUT_ROUTES = (b"routes", b"Route::", b"iddleware")
_COMPONENT_ENDINGS = ("vue", "tsx", "jsx", "svelte", "js", "ts")


def discover(project: Project, paths: list[str], folder: str) -> Iterator[Host]:
    declared_in = (path for path in paths if path.endswith(("app/Http/Kernel.php", "bootstrap/app.php")))
    yield Laravel(PhpEvaluator(project, paths, folder, next(declared_in, "")), folder).host()


def _matches(span: Span, subject: Value, *patterns: Value) -> Value:
    """Match a text against patterns as `Str::is` does."""
    texts = [string(subject), *strings(*patterns)]
    if any(HOLE in text for text in texts):
        return UnknownValue(span)
    return any(fnmatchcase(texts[0], pattern.replace("[", "[[]").replace("?", "[?]")) for pattern in texts[1:])


def _for_method(declared: Iterable[Value], method: str) -> list[Value]:
    """Return the middleware that a controller declares, without what `only` or `except` keeps from a method."""
    found: list[Value] = []
    for chain in declared:
        if not isinstance(chain, RouteChain):
            found.append(chain)
        elif chain.selects(method):
            found += chain.all("middleware")
    return found


def _collect(app: Laravel, call: Invocation) -> Value:
    def collection(given: Value) -> Value:
        if not isinstance(given, TableValue):
            return given
        return SharedTable(given.span, dict(given.entries), app.evaluator.guards, given.complete, given.keys)

    return map_options(collection, call.get(0) or TableValue(call.span))


class Laravel(FrameworkApplication[PhpEvaluator]):
    STACK = "Laravel"
    SIGNS = CodeSigns(words=(b"Route::", b"iddleware"), callbacks=("handle",))
    ECOSYSTEM = Ecosystem.COMPOSER
    ALIASES = {
        "App Application app() ServiceProvider.$app RouteServiceProvider.$app": "app",
        "Router $router Volt": "Route",
        "request.route()": "route",
    }

    def __init__(self, evaluator: PhpEvaluator, folder: str) -> None:
        super().__init__(evaluator, folder)
        self.runtime = PhpRuntime(self)
        self.http = HttpFoundation(self, self.render)
        config = LaravelConfig(self)
        self.kernel = LaravelKernel(config)
        self.router = LaravelRouter(self)
        self.package_pages = PackagePages(self.router, config, self._files_of)
        self.route_name: Value = None

    def set_up(self) -> None:
        self.mounts.append(Mount(self.file("public")))
        for kernel in self.symbols.types_in(self.first_file(["app/Http/Kernel.php"])):
            self.kernel.read_kernel(ObjectValue(kernel, self.span))
        self.evaluator.load(self.file("bootstrap/app.php"))
        for path in self.symbols.paths:
            if path.endswith("Provider.php") and self.project.mentions(path, *_ABOUT_ROUTES):
                self._boot(path)
        for path in filter(_ROUTE_FILE.search, self.symbols.paths):
            if not self.evaluator.recall("included", path):
                self._route_file(self.text(f"/{path}"), "web")
        self.package_pages.declare_installed()
        # A later route replaces one with the same path.
        declared = [*self.endpoints, *(route for chain in self.router.declared for route in chain.endpoints())]
        self.endpoints = list({(route.route, route.is_get): route for route in declared}.values())

    def _with_routing(self, call: Invocation) -> Value:
        self._route_file(call.get(1, "$web"), "web")
        self._route_file(call.get(2, "$api"), "api", call.named.get("$apiPrefix", self.text("api")))
        for function in items(call.get(0, "$using"), call.named.get("$then")):
            self.evaluator.invoke(function, call.span, self.evaluator.external("Route", call.span))
        return call.receiver

    def _with_middleware(self, call: Invocation) -> Value:
        self.evaluator.invoke(call.get(0), call.span, self.evaluator.external("Middleware", call.span))
        return call.receiver

    def _tap(self, call: Invocation) -> Value:
        self.evaluator.invoke(call.get(1), call.span, call.get(0))
        return call.get(0)

    def _route_file(self, files: Value, group: str, prefix: Value = None) -> None:
        chain = self.router.start(self.span, middleware=[self.text(group)], prefix=items(prefix))
        chain.receive(Invocation(self.span, [files], name="group"))

    def _boot(self, path: str) -> None:
        provider = self.symbols.type(path.rpartition("/")[2].removesuffix(".php"), self.symbols.unit(path))
        if provider is None:
            return
        for method in filter(provider.find, ("register", "boot", "map")):
            self.evaluator.invoke_method(ObjectValue(provider, provider.span), method, provider.span)
        if provider.find("panel"):
            self.package_pages.declare_filament(provider)

    def handle(self, endpoint: DeclaredRoute | None) -> Value:
        if self.http.sends_public_file():
            return None
        self.route_name = self.text(endpoint.name) if endpoint else UnknownValue(self.span)
        action: LaravelAction | None = endpoint.handler if endpoint else None
        for_any_page = [self.text("web")] if HOLE in self.exchange.path else []
        listed_here = action.middleware if action else for_any_page
        controller = self.evaluator.make(action.target, self.span) if action else None
        without = action.without if action else []
        if action and isinstance(controller, ObjectValue):
            method = action.method or "__invoke"
            listed_here = [*listed_here, *self._controller_middleware(controller, method)]
            without = [*without, *_for_method(self._attributes(controller, method, "WithoutMiddleware"), method)]
        layers = self.kernel.layers(listed_here, without)
        run_action = partial(self._run_action, endpoint, controller) if endpoint else lambda: None
        return self.exchange.through(layers, lambda: self.http.answer(run_action()))

    def _controller_middleware(self, controller: ObjectValue, method: str) -> list[Value]:
        declared = list(controller.entries.get(RouteChain, ()))
        if controller.type.is_a("HasMiddleware"):
            declared += items(self.evaluator.invoke_method(controller, "middleware", self.span))
        return _for_method([*declared, *self._attributes(controller, method, "Middleware")], method)

    def _attributes(self, controller: ObjectValue, method: str, name: str) -> Iterator[Value]:
        """Yield the middleware that attributes name: those of the parent classes first, and the method's last."""
        classes = (Declared(*part, kind) for kind in reversed(controller.type.lineage) for part in kind.parts)
        for shape, unit, owner in (*classes, *controller.find(method)[:1]):
            for attribute in shape.annotations:
                if unit.imports.get(attribute.name, attribute.name).rpartition(".")[2] == name:
                    yield self._own_middleware(self.evaluator.arguments_of(attribute, owner))

    def _own_middleware(self, call: Invocation) -> Value:
        """Handle `$this->middleware(…)` in a controller, and `new Middleware(…)`."""
        only, excepted = call.get(1, "$only"), call.get(2, "$except")
        if isinstance(only, TableValue) and 0 not in only.entries:
            only, excepted = setting(only, "only"), setting(only, "except")
        attributes = {"middleware": items(call.get(0, "$middleware")), "only": items(only), "except": items(excepted)}
        chain = RouteChain(self.router, None, call.span, attributes)
        if isinstance(call.receiver, ObjectValue):
            call.receiver.entries.setdefault(RouteChain, []).append(chain)
        return chain if isinstance(call.receiver, ObjectValue) or not call.name else ABSENT

    def _run_action(self, endpoint: DeclaredRoute, controller: Value) -> Value:
        action: LaravelAction = endpoint.handler
        if isinstance(controller, ObjectValue):
            method = action.method or ("render" if controller.type.find("render") else "__invoke")
            if not controller.type.find(method) and action.method:
                return table_of(endpoint.span, ())
            self.exchange.end("endpoint", endpoint.span)
            return self.http.run_action(controller, method, endpoint.span)
        self.exchange.end("endpoint", endpoint.span)
        if action.view:
            return made_response(endpoint.span, "page", action.view)
        return self.evaluator.invoke(controller, endpoint.span)

    def _files_of(self, view: str) -> list[str]:
        name = view.rpartition(":")[2].replace(".", "/")
        if not view.startswith("inertia:"):
            return self.first_file(f"resources/views/{name}{ending}" for ending in (".blade.php", ".php"))
        places = product(("Pages", "pages"), (name, name.title().replace("-", "")), _COMPONENT_ENDINGS)
        page = self.first_file(f"resources/js/{folder}/{stem}.{ending}" for folder, stem, ending in places)
        return [*self._files_of("app"), *page] if page else []

    def render(self, template: str, result: UnknownValue) -> None:
        files = self._files_of(template) or (self._files_of("app") if template.startswith("inertia:") else [])
        if files and template.startswith("livewire."):
            files[:0] = self._files_of("components.layouts.app") or self._files_of("layouts.app")
        missing = [] if files else [self.text(template.rpartition(":")[2].replace(".", "/"))]
        self.exchange.end("page", result.span, missing, files)

    def _declare_route(self, call: Invocation) -> Value:
        return ABSENT if self.exchange.path else self.router.start(call.span).receive(call)

    def _resolve(self, call: Invocation) -> Value:
        if string(call.get(0)) == "router":
            return self.evaluator.external("Route", call.span)
        return self.evaluator.make(call.get(0), call.span) if call.arguments else ABSENT

    def _path(self, call: Invocation) -> Value:
        return Text((self.exchange.path or HOLE).strip("/") or "/", call.span)

    def _segment(self, call: Invocation) -> Value:
        if HOLE in self.exchange.path or not isinstance(call.get(0), int):
            return UnknownValue(call.span)
        segment = "".join(self.exchange.path.split("/")[call.get(0) :][:1])
        return Text(segment, call.span) if segment else call.get(1)

    def registers_itself(self, declared: Declared) -> bool:
        return bool(declared.owner and declared.owner.is_a("ServiceProvider")) or super().registers_itself(declared)

    def _is_environment(self, call: Invocation) -> Value:
        environment = self.text("production")
        return _matches(call.span, environment, *call.arguments) if call.arguments else environment

    def _is_route(self, call: Invocation) -> Value:
        return _matches(call.span, self.route_name, *call.arguments)

    def advise(self, route: str, response: Response, policy: str) -> str:
        where = "In a global middleware, after `$response = $next($request);`"
        return self.http.setter(route, response, policy, "request()", where)

    CALLS = {
        "Route.*": _declare_route,
        "*.withRouting": _with_routing,
        "*.withMiddleware": _with_middleware,
        "*.routes *.booted": lambda app, call: app.evaluator.invoke(call.get(0), call.span),
        "*.loadRoutesFrom": lambda app, call: app.runtime.include(call),
        "*.middleware new:Middleware": _own_middleware,
        "base_path app.basePath": lambda app, call: app.text("/" + app.file(string(call.get(0)))),
        "app resolve app.make": _resolve,
        "app.environment": _is_environment,
        "app.isProduction": returning(True),
        "app.isLocal app.runningUnitTests app.runningInConsole app.hasDebugModeEnabled": returning(False),
        "Vite.isRunningHot": returning(False),
        "view View.make response.view": responding("page", 0, 3),
        "response response.make": responding("endpoint", 0, 2),
        "Inertia.render inertia": lambda app, call: made_response(
            call.span, "page", concatenated(call.span, (app.text("inertia:"), call.get(0)))
        ),
        "*.redirect back to_route Redirect.to Redirect.route response.redirectTo": responding("redirect"),
        "response.json response.download response.file response.stream": responding("data"),
        "response.streamDownload response.noContent Storage.download": responding("data"),
        "request.path": _path,
        "request.segment": _segment,
        "request.is": lambda app, call: _matches(call.span, app._path(call), *call.arguments),
        "request.routeIs route.named Route.is Route.currentRouteNamed": _is_route,
        "route.getName Route.currentRouteName": lambda app, call: app.route_name,
        "Str.is": pure(_matches, 1, 0),
        "Str.startsWith": pure(text_functions.starts_with),
        "Str.contains": pure(builtins.contains),
        "Str.squish": pure(text_functions.squished),
        "tap": _tap,
        "collect": _collect,
        ".implode": lambda _, call: builtins.joined(call.span, call.receiver, call.get(0)),
    }
