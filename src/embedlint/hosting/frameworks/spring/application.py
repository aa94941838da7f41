"""A Spring application: its filters, security chains and controllers, found as its component scan finds them."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import ClassVar

from embedlint.hosting.common.interface import Host, Mount, Response
from embedlint.hosting.frameworks.base.application import DeclaredRoute, FrameworkApplication, quoted
from embedlint.hosting.frameworks.base.coverage import CodeSigns
from embedlint.hosting.frameworks.base.request_inputs import HEADER, QUERY, reading
from embedlint.hosting.frameworks.base.response_calls import on_response, writing
from embedlint.hosting.frameworks.header_writes import Operation
from embedlint.hosting.frameworks.spring.beans import BUILD_FILES, COMPONENTS, SpringBeans
from embedlint.hosting.frameworks.spring.controllers import LAST, SpringControllers, SpringRegistration, model_and_view
from embedlint.hosting.frameworks.spring.filter_chains import FilterChains
from embedlint.hosting.frameworks.spring.filters import FILTER_METHODS, ServletFilters
from embedlint.hosting.frameworks.spring.paths import matches
from embedlint.interp.conditions import Guards
from embedlint.interp.generic.builtins import as_value
from embedlint.interp.generic.languages.java import JavaEvaluator
from embedlint.interp.generic.library import CallTable
from embedlint.interp.generic.symbols import Declared, Symbols, Type
from embedlint.interp.generic.values import (
    FunctionValue,
    Invocation,
    LibraryFunction,
    ObjectValue,
    UnknownValue,
    Value,
    string,
)
from embedlint.parsers.shapes.java import Java
from embedlint.parsers.shapes.tree import FunctionDefinition
from embedlint.project.files import Project
from embedlint.project.paths import folder_of, join, lineage

_STATIC = ("resources/META-INF/resources", "resources/resources", "resources/static", "resources/public")
_REGISTERING = ("Mapping", "Advice", "Provider", "Aspect", "Bean", "Servlet")
_SECURITY_ORDER = -100


def discover(project: Project, candidates: Sequence[str]) -> Iterator[Host]:
    """Yield one application for each Boot module, or else one in all. A module that starts none may be part of any."""
    modules = set(map(folder_of, project.named(*BUILD_FILES)))

    def home(path: str) -> str:
        return next((ancestor for ancestor in lineage(folder_of(path)) if ancestor in modules), "")

    starts = {home(path): path for path in candidates if project.mentions(path, b"@SpringBootApplication")}
    starts = starts or {home(path): path for path in candidates[:1]}
    homes = {path: home(path) for path in project.ending(".java") if "/src/test/" not in f"/{path}"}
    for folder, first in starts.items():
        build = b"".join(project.data(join(folder, name)) for name in BUILD_FILES)
        shared = {
            module
            for module in modules - starts.keys()
            if len(starts) == 1 or module.rpartition("/")[2].encode() in build
        }
        symbols = Symbols(project, Java, [path for path, at in homes.items() if at == folder or at in shared])
        with project.contained(first):
            host = Spring(JavaEvaluator(symbols, project.read(first).line_span(1)), folder).host()
            yield from [host] if host.routes or host.written else []


def _registration(app: Spring, call: Invocation) -> Value:
    return SpringRegistration(call.get(0), call.span, order=LAST)


class Spring(FrameworkApplication[JavaEvaluator]):
    STACK = "Spring"
    SIGNS = CodeSigns(
        words=(
            b"HttpSecurity",
            b"FilterRegistrationBean",
            b"addInterceptors",
            b"addViewControllers",
            b"WebSecurity",
            b"Customizer<",
        ),
        library_words=(b"HttpSecurity", b"HttpHeaders.", b"HeaderWriter", b"HeadersConfigurer"),
        library_calls=re.compile(
            r"\.(?:(?:permissions|contentSecurity|referrer|feature)Policy(?:Header)?|frameOptions)\("
            r"|HttpHeaders\.(?:\w+_POLICY|X_FRAME_OPTIONS)\b"
        ),
        callbacks=(*FILTER_METHODS, "preHandle", "postHandle", "writeHeaders"),
    )
    stops_at_body = True
    ALIASES = {
        **dict.fromkeys(("HttpServletRequest", "ServletRequest", "exchange.getRequest()"), "request"),
        **dict.fromkeys(("HttpServletResponse", "ServletResponse", "exchange.getResponse()"), "response"),
        **dict.fromkeys(("request.getRequestURI()", "request.getServletPath()", "request.getPath()"), "path"),
        "request.getURI().getPath()": "path",
    }
    CALLS: ClassVar[CallTable[Spring]] = {
        **dict.fromkeys(("*.setHeader", "*.set"), on_response(writing(Operation.SET))),
        **dict.fromkeys(("*.addHeader", "*.add", "*.header"), on_response(writing(Operation.APPEND))),
        "*.addIfAbsent": on_response(writing(Operation.SET_IF_MISSING)),
        "*.remove": on_response(writing(Operation.REMOVE)),
        **dict.fromkeys(("*.containsHeader", "*.containsKey"), lambda app, call: app.exchange.has_header(call.get(0))),
        **dict.fromkeys(("*.getHeader", "*.getFirst"), lambda app, call: app.exchange.header(call.get(0))),
        "request.getHeader": reading(HEADER),
        "request.getParameter": reading(QUERY),
        "request.getQueryString": reading(lambda environment, _: environment.query_string() or None),
        "request.getCookies": reading(lambda environment, _: environment.header("cookie")),
        "response.beforeCommit": lambda app, call: app.exchange.before_sending(
            lambda: app.evaluator.invoke(call.get(0), call.span)
        ),
        **dict.fromkeys(("new ModelAndView", "ModelAndView.setViewName", "ModelAndView.addObject"), model_and_view),
        "new FilterRegistrationBean": _registration,
        "AntPathMatcher.match": lambda _, call: as_value(matches([call.get(0)], string(call.get(1)), call.span)),
    }

    def __init__(self, evaluator: JavaEvaluator, folder: str) -> None:
        super().__init__(evaluator, folder)
        self.beans = SpringBeans(self)
        self.container = self.beans.container
        self.controllers = SpringControllers(self, self.beans)
        self.filters = ServletFilters(self)
        self.security = FilterChains(self, self.beans, self.filters)
        self.is_boot = "@SpringBootApplication" in self.span.source.text

    def host(self) -> Host:
        self.container.doubt_views(".jsp", ".jspf")
        return self.container.claim_settings(super().host())

    def set_up(self) -> None:
        self.library.values |= {"request.getMethod()": self.text("GET"), "request.getContextPath()": self.text("")}
        self.library.values |= {"Ordered.HIGHEST_PRECEDENCE": -LAST - 1, "Ordered.LOWEST_PRECEDENCE": LAST}
        self.library.values |= {"response.isCommitted()": False, "request.isSecure()": True}
        served = (*_STATIC, "webapp") if self.is_boot else ("webapp",)
        folders = [join(self.folder, f"src/main/{name}") for name in served]
        self.mounts = [Mount(folder) for folder in folders if folder in self.project.folders]
        words = (*self.SIGNS.words, b"Filter", b"@Controller", b"html", b"ModelAndView")
        paths = [
            path for path in self.symbols.paths if path in self.coverage.sources or self.project.mentions(path, *words)
        ]
        kinds = self.symbols.types_in(path for path in paths if self.project.mentions(path, b"@"))
        concrete = [kind for kind in kinds if kind.modifiers.isdisjoint({"abstract", "interface"})]
        for kind in concrete:
            self.security.find_customizers(kind)
        for kind in concrete:
            self.evaluator.call_steps_left = self.evaluator.steps_left
            self.evaluator.branch(self.beans.is_active(kind.annotations(), kind), partial(self._scan, kind))
        self._add_welcome_page()
        self.security.add_default_chain()
        for login in (chain.login for chain in self.security.chains if chain.login):
            self.endpoints.append(DeclaredRoute(login.value, login.span, SpringRegistration(login, login.span)))

    def _add_welcome_page(self) -> None:
        has_index = "index" in self.controllers.views or any(
            f"{mount.folder}/index.html" in self.project.files for mount in self.mounts
        )
        if has_index:
            self.endpoints.append(DeclaredRoute("/", self.span, SpringRegistration(self.text("index"), self.span)))

    def _scan(self, kind: Type) -> None:
        if kind.annotated("Controller", "RestController"):
            self.endpoints += self.controllers.routes_of(kind)
        if kind.annotated("ControllerAdvice") and kind.unit.path in self.coverage.sources:
            self.controllers.advice += [
                (kind, method) for function, method in kind.methods() if function.annotated("ModelAttribute")
            ]
        is_component, mark = kind.annotated(*COMPONENTS), kind.annotated("WebFilter")
        is_scanned = mark and (not self.is_boot or "@ServletComponentScan" in self.span.source.text)
        if (is_component or is_scanned) and any(map(kind.find, FILTER_METHODS)) and kind.external_bases:
            patterns = [self.evaluator.argument(mark, kind, "value", "urlPatterns")] if not is_component else []
            self.filters.register(
                SpringRegistration(
                    self.container.singleton(kind), kind.span, order=self._order(kind), included=patterns
                )
            )
        for function, found in kind.methods() if is_component else ():
            self.evaluator.branch(
                self.beans.is_active([*function.annotations], kind), partial(self._configure, kind, function, found)
            )

    def _order(self, kind: Type, function: FunctionDefinition | None = None) -> int:
        order = self.evaluator.argument(
            (function and function.annotated("Order")) or kind.annotated("Order"), kind, "value"
        )
        if order is None and not function:
            order = self.evaluator.call_hook(self.container.singleton(kind), ("getOrder",))
        return order if isinstance(order, int) else LAST

    def _configure(self, kind: Type, function: FunctionDefinition, found: Declared) -> None:
        span, count = function.span, len(self.security.chains)
        is_bean = function.annotated("Bean") and re.search("Filter|Customizer|Configurer", function.returns)
        is_adapter = function.name == "configure" and any(
            "Security" in parameter.type for parameter in function.parameters
        )
        if not (is_bean or is_adapter or function.name in ("addInterceptors", "addViewControllers")):
            return
        method = self.evaluator.value_of(found, self.container.singleton(kind), span)
        arguments = [] if is_bean or is_adapter else [self.controllers.registry()]
        made = self.evaluator.invoke(method, span, *arguments)
        for chain in self.security.chains[count:]:
            chain.order = self._order(kind, function)
        if function.returns == "WebSecurityCustomizer":
            self.evaluator.invoke(made, span, UnknownValue(span))
        elif function.returns.endswith("Configurer"):
            for name in ("addInterceptors", "addViewControllers"):
                self.evaluator.call_hook(made, (name,), self.controllers.registry())
        elif isinstance(made, SpringRegistration):
            self.filters.register(made)
        elif isinstance(made, ObjectValue | FunctionValue) and is_bean:
            self.filters.register(SpringRegistration(made, span, order=self._order(kind, function)))

    def registers_itself(self, declared: Declared) -> bool:
        """XML can name a filter or an interceptor."""
        owner = declared.owner
        if owner and any(self.project.mentions(path, owner.full_name.encode()) for path in self.project.ending(".xml")):
            return True
        marks = [*declared.shape.annotations, *(owner.annotations() if owner else ())]
        if not owner or self.beans.is_active(marks, owner) is False:
            return False
        is_other_component = owner.external_bases and owner.annotated(*COMPONENTS) and not owner.find("preHandle")
        return bool(is_other_component) or any(annotation.name.endswith(_REGISTERING) for annotation in marks)

    def handle(self, endpoint: DeclaredRoute | None) -> Value:
        layers: list[tuple[int, Guards, Callable[[LibraryFunction], Value]]] = [
            (registration.order, registration.guards, partial(self.filters.run, registration))
            for registration in self.filters.registered
        ]
        layers.append((_SECURITY_ORDER, (), self.security.run))
        ordered = sorted(layers, key=lambda layer: layer[0])
        return self.exchange.through([layer[1:] for layer in ordered], partial(self.controllers.dispatch, endpoint))

    def advise(self, route: str, response: Response, policy: str) -> str:
        line = f'response.setHeader("Permissions-Policy", {quoted(policy)});'
        return f"// in the controller method of {route}, with a parameter HttpServletResponse response\n{line}"
