"""Find a Spring application's filters, security chains and controllers as its component scan finds them."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from functools import partial

from embedlint.hosting.common.interface import Host, Mount, Response
from embedlint.hosting.frameworks.base.application import FrameworkApplication, module_of, quoted
from embedlint.hosting.frameworks.base.coverage import CodeSigns
from embedlint.hosting.frameworks.base.exchange import Middleware
from embedlint.hosting.frameworks.base.request_inputs import HEADER, QUERY, reading
from embedlint.hosting.frameworks.base.response_calls import (
    as_header_method,
    call_before_sending,
    header_method,
    on_response,
)
from embedlint.hosting.frameworks.base.routes import DeclaredRoute
from embedlint.hosting.frameworks.spring.beans import BUILD_FILES, COMPONENTS, SpringBeans
from embedlint.hosting.frameworks.spring.controllers import (
    LAST,
    SpringControllers,
    SpringRegistration,
    model_and_view,
    model_attributes,
)
from embedlint.hosting.frameworks.spring.filter_chains import FilterChains
from embedlint.hosting.frameworks.spring.filters import FILTER_METHODS, ServletFilters
from embedlint.hosting.frameworks.spring.paths import matches
from embedlint.interp.conditions import Guards
from embedlint.interp.generic.builtins import as_value
from embedlint.interp.generic.languages.java import JavaEvaluator
from embedlint.interp.generic.symbols import Declared, Symbols, Type
from embedlint.interp.generic.values import FunctionValue, Invocation, ObjectValue, UnknownValue, Value, string
from embedlint.parsers.shapes.java import Java
from embedlint.parsers.shapes.tree import FunctionDefinition
from embedlint.project.files import Project
from embedlint.project.paths import folder_of, join
from embedlint.project.versions import Ecosystem

_STATIC = ("resources/META-INF/resources", "resources/resources", "resources/static", "resources/public")
_REGISTERING = ("Mapping", "Advice", "Provider", "Aspect", "Bean", "Servlet")
_SECURITY_ORDER = -100


def discover(project: Project, candidates: Sequence[str]) -> Iterator[Host]:
    """Yield one application for each Boot module, or else one in all. A module that starts none may be part of any."""
    modules = set(map(folder_of, project.named(*BUILD_FILES)))

    home = partial(module_of, modules=modules)
    starts = {home(path): path for path in candidates if project.mentions(path, b"@SpringBootApplication")}
    starts = starts or {home(path): path for path in candidates[:1]}
    homes = {path: home(path) for path in project.ending(".java") if "/src/test/" not in f"/{path}"}
    for folder, first in starts.items():
        build = b"".join(project.data(join(folder, name)) for name in BUILD_FILES)
        libraries = modules - starts.keys()
        shared = {module for module in libraries if len(starts) == 1 or module.rpartition("/")[2].encode() in build}
        symbols = Symbols(project, Java, [path for path, at in homes.items() if at == folder or at in shared])
        with project.contained(first):
            host = Spring(JavaEvaluator(symbols, project.read(first).line_span(1)), folder).host()
            yield from [host] if host.routes or host.written else []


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
    ECOSYSTEM = Ecosystem.MAVEN
    ALIASES = {
        "HttpServletRequest ServletRequest exchange.getRequest()": "request",
        "HttpServletResponse ServletResponse exchange.getResponse()": "response",
        "response.getHeaders()": "headers",
        "request.getRequestURI() request.getServletPath() request.getPath() request.getURI().getPath()": "path",
    }
    VALUES = {
        "request.getMethod()": "GET",
        "request.getContextPath()": "",
        "request.isSecure()": True,
        "response.isCommitted()": False,
        "Ordered.HIGHEST_PRECEDENCE": -LAST - 1,
        "Ordered.LOWEST_PRECEDENCE": LAST,
    }
    CALLS = {
        "headers.* response.reset response.getHeaders": header_method,
        "*.containsHeader *.containsKey *.getHeader *.getFirst": header_method,
        "*.set *.setHeader *.add *.addHeader *.addIfAbsent *.remove": on_response(header_method),
        "*.header": on_response(as_header_method("add")),
        "request.getHeader": reading(HEADER),
        "request.getParameter": reading(QUERY),
        "request.getQueryString": reading(lambda environment, _: environment.query_string() or None),
        "request.getCookies": reading(lambda environment, _: environment.header("cookie")),
        "response.beforeCommit": call_before_sending,
        "new:ModelAndView ModelAndView.setViewName ModelAndView.addObject": model_and_view,
        "new:FilterRegistrationBean": lambda _, call: SpringRegistration(call.get(0), call.span, order=LAST),
        "AntPathMatcher.match": lambda _, call: as_value(matches([call.get(0)], string(call.get(1)), call.span)),
    }

    def __init__(self, evaluator: JavaEvaluator, folder: str) -> None:
        super().__init__(evaluator, folder)
        self.beans = SpringBeans(self)
        self.container = self.beans.container
        self.controllers = SpringControllers(self.beans)
        self.filters = ServletFilters(self)
        self.security = FilterChains(self.beans, self.filters)
        self.is_boot = "@SpringBootApplication" in self.span.source.text

    def host(self) -> Host:
        self.container.doubt_views(".jsp", ".jspf")
        return self.container.claim_settings(super().host())

    def set_up(self) -> None:
        served = (*_STATIC, "webapp") if self.is_boot else ("webapp",)
        folders = [self.file(f"src/main/{name}") for name in served]
        self.mounts = [Mount(folder) for folder in folders if folder in self.project.folders]
        words = (*self.SIGNS.words, b"Filter", b"@Controller", b"html", b"ModelAndView")
        relevant = {*self.coverage.sources, *self.symbols.paths_mentioning(*words)}
        kinds = self.symbols.types_in(path for path in self.symbols.paths_mentioning(b"@") if path in relevant)
        concrete = [kind for kind in kinds if kind.modifiers.isdisjoint({"abstract", "interface"})]
        for kind in concrete:
            self.security.find_customizers(kind)
        for kind in concrete:
            self.evaluator.branch(self.beans.is_active(kind.annotations(), kind), partial(self._scan, kind))
        self._add_welcome_page()
        self.security.add_default_chain()
        for login in (chain.login for chain in self.security.chains if chain.login):
            self.endpoints.append(DeclaredRoute(login.value, login.span, SpringRegistration(login, login.span)))

    def _add_welcome_page(self) -> None:
        if self.controllers.files_of("index"):
            self.endpoints.append(DeclaredRoute("/", self.span, SpringRegistration(self.text("index"), self.span)))

    def _scan(self, kind: Type) -> None:
        if kind.annotated("Controller", "RestController"):
            self.endpoints += self.controllers.routes_of(kind)
        if kind.annotated("ControllerAdvice") and kind.unit.path in self.coverage.sources:
            self.controllers.advice += model_attributes(kind)
        is_component, mark = kind.annotated(*COMPONENTS), kind.annotated("WebFilter")
        is_scanned = mark and (not self.is_boot or "@ServletComponentScan" in self.span.source.text)
        if (is_component or is_scanned) and any(map(kind.find, FILTER_METHODS)) and kind.external_bases:
            patterns = [self.evaluator.argument(mark, kind, "value", "urlPatterns")] if not is_component else []
            bean = self.container.singleton(kind)
            self.filters.register(SpringRegistration(bean, kind.span, order=self._order(kind), included=patterns))
        for function, found in kind.methods() if is_component else ():
            is_active = self.beans.is_active(function.annotations, kind)
            self.evaluator.branch(is_active, partial(self._configure, kind, function, found))

    def _order(self, kind: Type, function: FunctionDefinition | None = None) -> int:
        mark = (function and function.annotated("Order")) or kind.annotated("Order")
        order = self.evaluator.argument(mark, kind, "value")
        if order is None and not function:
            order = self.evaluator.call_hook(self.container.singleton(kind), ("getOrder",))
        return order if isinstance(order, int) else LAST

    def _configure(self, kind: Type, function: FunctionDefinition, found: Declared) -> None:
        span, count = function.span, len(self.security.chains)
        is_bean = function.annotated("Bean") and re.search("Filter|Customizer|Configurer", function.returns)
        takes_security = any("Security" in parameter.type for parameter in function.parameters)
        is_adapter = function.name == "configure" and takes_security
        if not (is_bean or is_adapter or function.name in ("addInterceptors", "addViewControllers")):
            return
        arguments = [] if is_bean or is_adapter else [self.controllers.registry()]
        made = self.evaluator.call_declared(found, self.container.singleton(kind), Invocation(span, [*arguments]))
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
        layers: list[tuple[int, Guards, Middleware]] = [
            (registration.order, registration.guards, partial(self.filters.run, registration))
            for registration in self.filters.registered
        ]
        layers.append((_SECURITY_ORDER, (), self.security.run))
        ordered = sorted(layers, key=lambda layer: layer[0])
        return self.exchange.through([layer[1:] for layer in ordered], partial(self.controllers.dispatch, endpoint))

    def advise(self, route: str, response: Response, policy: str) -> str:
        line = f'response.setHeader("Permissions-Policy", {quoted(policy)});'
        return f"// in the controller method of {route}, with a parameter HttpServletResponse response\n{line}"
