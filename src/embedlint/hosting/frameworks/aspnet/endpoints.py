"""Map and answer ASP.NET Core's endpoints, with their filters, actions and views."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import product

from embedlint.core.source import Span
from embedlint.core.values import Text
from embedlint.hosting.common.interface import Mount
from embedlint.hosting.frameworks.aspnet import routes
from embedlint.hosting.frameworks.aspnet.netescapades import NetEscapades
from embedlint.hosting.frameworks.aspnet.routes import Convention, MvcAction, RazorView
from embedlint.hosting.frameworks.base.application import FrameworkPart
from embedlint.hosting.frameworks.base.container import ServiceContainer
from embedlint.hosting.frameworks.base.exchange import NextLayer
from embedlint.hosting.frameworks.base.routes import DeclaredRoute, as_route
from embedlint.hosting.frameworks.header_writes import Operation
from embedlint.interp.conditions import Guards, Question
from embedlint.interp.generic.languages.csharp import CSharpEvaluator
from embedlint.interp.generic.state import Work
from embedlint.interp.generic.symbols import Declared, Type
from embedlint.interp.generic.values import (
    ABSENT,
    FunctionValue,
    Invocation,
    LexicalScope,
    LibraryObject,
    TableValue,
    UnknownValue,
    Value,
    options,
    pairs_of,
    stand_in,
    string,
)
from embedlint.parsers.shapes.tree import Annotation
from embedlint.project.paths import is_within, join

_DEFAULT_ROUTE = "{controller=Home}/{action=Index}/{id?}"
_IDENTITY_PAGES = ("Login", "Register", "ForgotPassword", "ResetPassword", "Manage", "Manage/ChangePassword")
_HAS_TOKEN = re.compile(rb"""(?i)<form[^>]*method=["']?post|AntiForgeryToken|BeginForm|<EditForm""")


VIEW_ENDINGS = (".cshtml", ".razor")


@dataclass(eq=False)
class EndpointConventions(LibraryObject):
    """A `Map…` call or a group returns this, and the endpoints' metadata is then set on it."""

    group: EndpointConventions | None = None
    header_policy: Value = None

    def receive(self, call: Invocation) -> Value:
        if call.name == "WithSecurityHeadersPolicy":
            self.header_policy = call.get(0)
        return self

    def inherited_header_policy(self) -> Value:
        return self.header_policy or (self.group and self.group.inherited_header_policy())


class EndpointRouting(FrameworkPart[CSharpEvaluator]):
    """This part maps endpoints and answers them."""

    def __init__(self, container: ServiceContainer, folders: Sequence[str]) -> None:
        super().__init__(container.app)
        self.container = container
        self.folders = folders  # the application's own, and those of the projects that it refers to
        self.context = stand_in("context", self.app.span)
        self.conventions: list[Convention] | None = None  # none until controllers are mapped
        self.filters: list[tuple[Guards, Value]] = []  # of every action and page
        self.has_identity_pages = False
        self.netescapades = NetEscapades(self.app)
        self._conventions_of: dict[DeclaredRoute, EndpointConventions] = {}
        self._controller_conventions = EndpointConventions()
        # These describe the request that is being followed.
        self.endpoint: DeclaredRoute | None = None
        self.marks: list[tuple[Annotation, Type]] = []
        self.chosen_views: list[tuple[Guards, Invocation]] = []

    @cached_property
    def _views(self) -> dict[str, str]:
        pairs = product(reversed(self.folders), self.project.ending(*VIEW_ENDINGS))
        return {path[len(folder) :].lstrip("/").lower(): path for folder, path in pairs if is_within(path, folder)}

    def map(self, call: Invocation, prefix: str = "", group: EndpointConventions | None = None) -> EndpointConventions:
        """Declare the endpoints of a `Map…` call."""
        conventions, count, routes_before = EndpointConventions(group), len(self.app.endpoints), self.conventions
        self._declare(call, prefix)
        self._conventions_of |= dict.fromkeys(self.app.endpoints[count:], conventions)
        if self.conventions is not routes_before:
            self._controller_conventions = conventions
        return conventions

    def header_policy(self) -> Value:
        """Return the name of the policy that the request's endpoint asks NetEscapades for."""
        if self.endpoint is None:
            return None
        conventions = self._conventions_of.get(self.endpoint, self._controller_conventions)
        marks = [(mark, owner) for mark, owner in self.marks if mark.name == "SecurityHeadersPolicy"]
        marked = self.evaluator.argument(*marks[-1]) if marks else None
        return conventions.header_policy or marked or conventions.inherited_header_policy()

    def _declare(self, call: Invocation, prefix: str) -> None:
        name, span = call.name, call.span
        if name in ("MapControllers", "MapRoute") or name.endswith(("ControllerRoute", "AreaRoute")):
            self.conventions = [*(self.conventions or ()), *_conventions(call)]
        elif name == "MapRazorPages":
            self.app.endpoints += routes.views(self.app, self.folders, ".cshtml")
            identity = _IDENTITY_PAGES if self.has_identity_pages else ()
            self.app.endpoints += [DeclaredRoute(f"/Identity/Account/{page}", span, RazorView("")) for page in identity]
        elif name in ("MapRazorComponents", "MapBlazorHub"):
            self.app.endpoints += routes.views(self.app, self.folders, ".razor")
        elif name == "MapStaticAssets":
            self.app.mounts.append(Mount(self.app.file("wwwroot")))
        elif name == "MapFallbackToFile":
            file = "".join(self.app.first_file([f"wwwroot/{string(call.get(-1))}"]))
            self.app.endpoints.append(DeclaredRoute("/:path*", span, RazorView(file)))
        elif isinstance(call.get(-1), FunctionValue):
            route = (
                "/:path*" if name == "MapFallback" else as_route(f"{prefix}/{string(call.get(0))}", routes.PARAMETER)
            )
            is_get = name in ("MapGet", "Map", "MapMethods", "MapFallback")
            self.app.endpoints.append(DeclaredRoute(route, span, call.get(-1), is_get=is_get))

    def answer(self) -> Value:
        target: Value = self.endpoint and self.endpoint.handler
        is_fallback = not self.endpoint or self.endpoint.route.endswith("*")
        if (is_fallback and self.app.send_file(self.app.mounts, self.app.span, index=False)) or not self.endpoint:
            return None
        span = self.endpoint.span
        self.exchange.end("endpoint", span)
        if isinstance(target, MvcAction):
            return self._act(target, span)
        return self._show(target.path, span) if isinstance(target, RazorView) else self._run_lambda(target, span)

    def _run_lambda(self, function: FunctionValue, span: Span) -> None:
        if len(function.function.parameters) == 1 and not function.function.parameters[0].type:
            self.evaluator.invoke(function, span, self.context)
        else:
            self.evaluator.call_handler(function)
        self.exchange.end("page" if "html" in function.function.span.text else "data", span)

    def _show(self, path: str, span: Span) -> Value:
        shells = ("components/app.razor", "pages/_host.cshtml") if path.endswith(".razor") else ()
        files = [*(self._views[shell] for shell in shells if shell in self._views), *filter(None, [path])]
        if not path.endswith(".cshtml"):
            return self._render(files, span)
        has_code = f"{path}.cs" in self.project.files and self.coverage.sources
        models = self.symbols.types_in([f"{path}.cs"] if has_code else [])
        model = next((kind for kind in models if _get_handlers(kind) or kind.lineage[1:]), None)
        self.marks = [(annotation, model) for annotation in model.annotations()] if model else []
        page = self._made_if_it_writes(model)

        def handler() -> None:
            if page and model and (handlers := _get_handlers(model)):
                self.container.call(model, handlers[0])
            self.library.values["result"] = stand_in("PageResult", span)

        return self._filtered(page, "PageHandler", handler, partial(self._render, files, span))

    def _made_if_it_writes(self, kind: Value) -> Value:
        is_needed = isinstance(kind, Type) and self.container.is_header_source(kind)
        return self.container.singleton(kind) if is_needed else None

    def _act(self, action: MvcAction, span: Span) -> Value:
        kind, method = action.controller, action.method.shape
        self.marks = [(annotation, kind) for annotation in (*kind.annotations(), *method.annotations)]
        self.chosen_views = []

        def handler() -> None:
            self.container.call(kind, action.method)
            if not self.chosen_views and re.search(r"\bView\(", method.span.text):
                self.chosen_views.append(((), Invocation(span)))
            self.library.values["result"] = stand_in("ViewResult" if self.chosen_views else "ObjectResult", span)

        def result() -> None:
            if not self.chosen_views:
                self.exchange.end("page" if "text/html" in method.span.text else "data", span)
            for guards, view_call in self.chosen_views:
                names = [string(option) for option in options(view_call.get(0, "viewName")) if isinstance(option, Text)]
                files = [path for name in names or [action.values["action"]] for path in self._view(name, action)]
                self.evaluator.run_guarded(guards, partial(self._render, files, span))

        return self._filtered(self._made_if_it_writes(kind), "Action", handler, result)

    def _view(self, name: str, action: MvcAction) -> list[str]:
        area, controller = action.values["area"], action.values["controller"]
        folders = [f"Areas/{area}/Views/{controller}", f"Areas/{area}/Views/Shared", f"Views/{controller}"]
        folders += ["Views/Shared", "Pages/Shared", f"Features/{controller}", ""]
        paths = (join(folder, name.lstrip("~/").removesuffix(".cshtml")).lower() + ".cshtml" for folder in folders)
        return [self._views[path] for path in paths if path in self._views][:1]

    def _render(self, files: list[str], span: Span) -> Value:
        if any(_HAS_TOKEN.search(self.project.data(file)) for file in files):
            # Antiforgery adds this with its token, unless it is told not to.
            send = partial(self.exchange.send, "X-Frame-Options", Text("SAMEORIGIN", span), Operation.SET_IF_MISSING)
            self.evaluator.branch(Question(span), send)
        return self.exchange.end("page" if files else "endpoint", span, files=files)

    def _own_filters(self) -> Iterator[Value]:
        for mark, owner in self.marks:
            scope, named = LexicalScope(self.symbols.unit(mark.span.path), owner=owner), self.evaluator.type_named
            kind = named(f"{mark.name}Attribute", scope) or named(mark.name, scope)
            if mark.name in ("ServiceFilter", "TypeFilter"):
                yield self._made_if_it_writes(self.evaluator.argument(mark, owner))
            elif kind and self.container.is_header_source(kind):
                call = self.evaluator.arguments_of(mark, owner)
                made = self.evaluator.instantiate(kind, call)
                made.entries.update(call.named)
                yield made

    def _filtered(self, own: Value, stage: str, handler: Work, result: Work) -> Value:
        """Run a handler and its result inside their filters. The controller or page is itself the outermost filter."""
        self.library.values["result"] = None
        listed = [((), own), *self.filters, *(((), marked) for marked in self._own_filters())]
        filters = [(guards, target) for guards, target in listed if target]
        context = stand_in("filter", self.app.span)
        self._notice_library_filters()

        def run(name: str, target: Value, onward: NextLayer) -> None:
            if self.evaluator.call_hook(target, (f"On{name}ExecutionAsync",), context, onward) is ABSENT:
                self.evaluator.call_hook(target, (f"On{name}Executing",), context)
                onward.proceed()
                self.evaluator.call_hook(target, (f"On{name}Executed",), context)

        def around(name: str, inner: Work) -> Value:
            return self.exchange.through([(guards, partial(run, name, target)) for guards, target in filters], inner)

        def handler_and_result() -> None:
            around(stage, handler)
            around("Result", result)

        return around("Resource", handler_and_result)

    def _notice_library_filters(self) -> None:
        """A library's filter or attribute, such as NWebsec's `[Csp]`, may change what the middleware has set."""
        for _, target in self.filters:
            if isinstance(target, UnknownValue):
                self.exchange.pass_unmodelled(target.name, target.span)
        for mark, _ in self.marks:
            is_own = self.symbols.declared(mark.name) or self.symbols.declared(f"{mark.name}Attribute")
            if not is_own and mark.name != "SecurityHeadersPolicy":
                self.exchange.pass_unmodelled(mark.name, mark.span)

    def add_filter(self, call: Invocation) -> None:
        kind = self.evaluator.type_given(call)
        self.filters.append((self.evaluator.guards, self._made_if_it_writes(kind) if kind else call.get(0)))


def _get_handlers(model: Type) -> list[Declared]:
    return [*model.find("OnGet"), *model.find("OnGetAsync")]


def _conventions(call: Invocation) -> Iterator[Convention]:
    texts = [argument.value for argument in call.arguments if isinstance(argument, Text)]
    pattern = call.named.get("pattern") or call.named.get("template")
    tables = (argument for argument in call.arguments if isinstance(argument, TableValue))
    given = call.named.get("defaults") or next(tables, None)
    defaults = {string(key).lower(): string(value) for key, value in pairs_of(given)}
    if "Area" in call.name:
        defaults["area"] = string(call.get(1, "areaName"))
    if "Default" in call.name:
        yield _DEFAULT_ROUTE, defaults
    elif pattern or texts:
        yield string(pattern) if pattern else texts[-1], defaults
