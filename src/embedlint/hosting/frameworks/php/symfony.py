"""Model Symfony's routes, from attributes and YAML, and the listeners of `kernel.response` with their arguments."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import partial

from embedlint.core.headers import PERMISSIONS_POLICY
from embedlint.core.source import Span
from embedlint.core.values import HOLE
from embedlint.hosting.common.interface import Host, Mount, Response
from embedlint.hosting.frameworks.base.application import FrameworkApplication
from embedlint.hosting.frameworks.base.policies import setting
from embedlint.hosting.frameworks.base.routes import DeclaredRoute, as_route
from embedlint.hosting.frameworks.php.http_foundation import HttpFoundation, made_response, responding
from embedlint.hosting.frameworks.php.nelmio import NelmioBundle
from embedlint.hosting.frameworks.php.runtime import PhpRuntime
from embedlint.hosting.frameworks.php.symfony_config import SymfonyConfiguration
from embedlint.interp.generic.languages.php import PhpEvaluator
from embedlint.interp.generic.library import returning
from embedlint.interp.generic.state import Work
from embedlint.interp.generic.symbols import Declared, Type
from embedlint.interp.generic.values import (
    ABSENT,
    Invocation,
    LexicalScope,
    TableValue,
    UnknownValue,
    Value,
    items,
    name_of,
    pairs_of,
    string,
    strings,
    table_of,
)
from embedlint.parsers.shapes import tree
from embedlint.project.files import Project
from embedlint.project.paths import is_within
from embedlint.project.versions import Ecosystem

_RESPONSE = ("kernel.response", "KernelEvents.RESPONSE", "event")

_ABOUT_RESPONSES = (b"ResponseEvent", b"RESPONSE", b"kernel.response", b"KernelResponse")
_PARAMETER = re.compile(r"\{!?(?P<name>\w+)(?::\w+)?(?:<.*?>)?(?P<optional>\?)?[^{}]*\}")


def discover(project: Project, paths: list[str], folder: str) -> Iterator[Host]:
    kernel = next((path for path in paths if path.endswith("src/Kernel.php")), "")
    yield Symfony(PhpEvaluator(project, paths, folder, kernel), folder).host()


def _is_response(event: Value) -> bool:
    return (name_of(event) or string(event)) in _RESPONSE


class Symfony(FrameworkApplication[PhpEvaluator]):
    STACK = "Symfony"
    ECOSYSTEM = Ecosystem.COMPOSER
    ALIASES = {
        "ResponseEvent FilterResponseEvent": "event",
        "event.getResponse()": "response",
        "event.getRequest() RequestStack.getCurrentRequest() RequestStack.getMainRequest()": "request",
    }

    def __init__(self, evaluator: PhpEvaluator, folder: str) -> None:
        super().__init__(evaluator, folder)
        self.runtime = PhpRuntime(self)
        self.http = HttpFoundation(self, self.render)
        self.route_name: Value = None
        self.library.injectors.append(self._inject_argument)

    def set_up(self) -> None:
        self.mounts.append(Mount(self.file("public")))
        self.configuration = SymfonyConfiguration(self.project, self.folder)
        self.settings_files += self.configuration.files
        # Bundles register theirs before the application does.
        bundle = NelmioBundle(self, self.configuration.section("nelmio_security"))
        self.listeners: list[tuple[int, Work]] = [(0, bundle.listen)]
        for kind in self.symbols.types_in(self.symbols.paths_mentioning(*_ABOUT_RESPONSES)):
            self._subscribe(kind)
        for kind in self.symbols.types_in(self.symbols.paths_mentioning(b"Route(", b"AdminDashboard(")):
            self._annotated_routes(kind)
        for name, route in self.configuration.routes.items():
            controller = setting(route, "controller") or setting(route, "defaults", "_controller")
            owner, _, method = string(controller).partition("::")
            template = setting(route, "defaults", "template")
            if setting(route, "path") and controller and "Redirect" not in owner:
                handler = (self.evaluator.class_of(self.text(owner)), method or "__invoke", template)
                self._add(setting(route, "path"), "", route.span, handler, name, setting(route, "methods"))

    def _subscribe(self, kind: Type) -> None:
        def listen(method: Value, priority: Value) -> None:
            name = string(method) or ("onKernelResponse" if kind.find("onKernelResponse") else "__invoke")
            self.listeners.append((priority if isinstance(priority, int) else 0, partial(self._notify, kind, name)))

        if "abstract" in kind.modifiers:
            return
        is_subscriber = kind.is_a("EventSubscriberInterface")
        events = self.evaluator.invoke_method(kind, "getSubscribedEvents", kind.span) if is_subscriber else None
        for given in (listeners for event, listeners in pairs_of(events) if _is_response(event)):
            nested = [item for item in items(given) if isinstance(item, TableValue)]
            for listener in nested or [given if isinstance(given, TableValue) else table_of(kind.span, [given])]:
                listen(listener.entries.get(0), listener.entries.get(1))
        for tag in items(setting(self.configuration.service(kind.full_name), "tags")):
            if _is_response(setting(tag, "event")):
                listen(setting(tag, "method"), setting(tag, "priority"))
        marked = [("", annotation) for annotation in kind.annotations()]
        marked += [(method.name, annotation) for method, _ in kind.methods() for annotation in method.annotations]
        for method, annotation in (pair for pair in marked if pair[1].name == "AsEventListener"):
            given = self.evaluator.arguments_of(annotation, kind)
            if given.get(0, "$event") is None or _is_response(given.get(0, "$event")):
                listen(self.text(method) if method else given.get(1, "$method"), given.get(2, "$priority"))

    def _notify(self, kind: Type, method: str) -> None:
        types = [getattr(member.shape, "parameters", ()) for member in kind.find(method)]
        if not any(parameters[0].type and "Response" not in parameters[0].type for parameters in types if parameters):
            listener = self.evaluator.make(kind, kind.span)
            self.evaluator.invoke_method(listener, method, kind.span, self.evaluator.external("event", kind.span))

    def _annotated_routes(self, kind: Type) -> None:
        arguments_of = partial(self.evaluator.arguments_of, owner=kind)
        own = kind.annotated("Route")
        outer = arguments_of(own) if own else Invocation(kind.span)
        imported = (prefix for folder, prefix in self.configuration.prefixes if is_within(kind.span.path, folder))
        prefix = next(imported, "") + "".join(strings(outer.get(0, "$path"))[:1])
        if dashboard := kind.annotated("AdminDashboard"):
            given = arguments_of(dashboard)
            name = string(given.get(1, "$routeName"))
            self._add(given.get(0, "$routePath"), prefix, given.span, (kind, "index", None), name, None)
        for method, _ in kind.methods():
            mark = method.annotated("Template")
            handler = kind, method.name, mark and arguments_of(mark).get(0, "$template")
            routes = [arguments_of(route) for route in method.marks("Route")]
            if not routes and own and method.name == "__invoke":
                routes = [Invocation(method.span)]
            for given in routes:
                name = string(outer.get(1, "$name")) + string(given.get(1, "$name"))
                self._add(given.get(0, "$path"), prefix, given.span, handler, name, given.named.get("$methods"))

    def _add(
        self, paths: Value, prefix: str, span: Span, handler: tuple[Type | None, str, Value], name: str, methods: Value
    ) -> None:
        is_get = methods is None or any("GET" in method.upper() for method in strings(methods))
        sensitive = "admin" if handler[0] and handler[0].is_a("AbstractDashboardController") else None  # of EasyAdmin
        for path in strings(paths) or [""]:
            route = as_route(f"{prefix}/{path}", _PARAMETER)
            if (path or prefix).endswith("/"):
                route = route.rstrip("/") + "/"
            self.endpoints.append(DeclaredRoute(route, span, handler, name, is_get, sensitive))

    def _inject_argument(self, variable: tree.Variable, scope: LexicalScope) -> Value:
        """A service's argument comes from `#[Autowire]` or from the configuration."""
        constructor = scope.owner and scope.owner.find(tree.CONSTRUCTOR)
        parameters = getattr(constructor[0].shape, "parameters", ()) if constructor else ()
        if scope.owner is None or variable not in parameters:
            return ABSENT
        if not (autowire := variable.annotated("Autowire")):
            return self.configuration.argument(scope.owner.full_name, variable.name, parameters.index(variable))
        given = self.evaluator.arguments_of(autowire, scope.owner)
        if name := given.named.get("$param"):
            return self._parameter(name)
        return self.configuration.resolved(given.get(0, "$value") or UnknownValue(variable.span))

    def _parameter(self, name: Value) -> Value:
        return self.configuration.parameter(string(name), self.span)

    def registers_itself(self, declared: Declared) -> bool:
        """Services may also be declared in XML, or in a bundle's own YAML, which are not read."""
        name = declared.owner.name.encode() if declared.owner else b"\0"
        others = (path for path in self.project.ending(".xml", ".yml", ".yaml") if path not in self.settings_files)
        return super().registers_itself(declared) or any(self.project.mentions(path, name) for path in others)

    def handle(self, endpoint: DeclaredRoute | None) -> Value:
        if self.http.sends_public_file():
            return None
        self.route_name = self.text(endpoint.name) if endpoint else UnknownValue(self.span)
        if endpoint:
            self.exchange.once(endpoint, partial(self._run_action, endpoint))
        for _, listener in sorted(self.listeners, key=lambda entry: -entry[0]):
            listener()

    def _run_action(self, endpoint: DeclaredRoute) -> None:
        kind, method, template = endpoint.handler
        self.exchange.end("endpoint", endpoint.span)
        result = kind and self.http.run_action(self.evaluator.make(kind, endpoint.span), method, endpoint.span)
        self.http.answer(made_response(endpoint.span, "page", template) if template else result)

    def render(self, template: str, result: UnknownValue) -> None:
        if template.endswith(".html.twig") or HOLE in template:
            files = self.first_file([f"templates/{template}"])
            self.exchange.end("page", result.span, [] if files else [self.text(template)], files)
        else:
            self.exchange.end("data", result.span)

    def _attribute(self, call: Invocation) -> Value:
        return self.route_name if string(call.get(0)) == "_route" else ABSENT

    def advise(self, route: str, response: Response, policy: str) -> str:
        where = "In a listener of `kernel.response`, with `$response = $event->getResponse();`"
        if any(line.span.path in self.settings_files for line in response.headers.get(PERMISSIONS_POLICY) or ()):
            # The bundle has no option for `tools`, and overwrites what an earlier listener sets.
            where = where.replace("`kernel.response`", "`kernel.response` with the priority -1")
        return self.http.setter(route, response, policy, "$event->getRequest()", where)

    CALLS = {
        "event.isMainRequest event.isMasterRequest": returning(True),
        "request.$attributes.get request.get": _attribute,
        "AbstractController.render AbstractController.renderForm Controller.render": responding("page", 0),
        "AbstractController.renderView Environment.render": responding("page", 0),
        "*.redirectToRoute AbstractController.redirect": responding("redirect"),
        "AbstractController.json AbstractController.file": responding("data"),
        "*.getParameter ParameterBagInterface.get": lambda app, call: app._parameter(call.get(0)),
        "KernelInterface.getEnvironment": returning("prod"),
        "KernelInterface.isDebug": returning(False),
    }
