"""A Spring application: its filters, security chains and controllers, found as its component scan finds them."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from functools import partial
from typing import ClassVar

from embedlint.core.source import Span
from embedlint.hosting.common.interface import Host, Mount, Response
from embedlint.hosting.frameworks.base.application import DeclaredRoute, FrameworkApplication, quoted
from embedlint.hosting.frameworks.base.coverage import CodeSigns
from embedlint.hosting.frameworks.base.exchange import on_response, writing
from embedlint.hosting.frameworks.base.policies import words_of
from embedlint.hosting.frameworks.base.request_inputs import HEADER, QUERY, reading
from embedlint.hosting.frameworks.base.settings import find_setting
from embedlint.hosting.frameworks.spring.beans import SpringBeans
from embedlint.hosting.frameworks.spring.controllers import LAST, SpringControllers, SpringRegistration, model_and_view
from embedlint.hosting.frameworks.spring.header_writers import HeaderWriters
from embedlint.hosting.frameworks.spring.paths import for_pages, matches
from embedlint.hosting.frameworks.spring.security import CUSTOMIZED_SECTIONS, SecurityChain, SecurityConfigurer
from embedlint.interp.conditions import Guards, all_of
from embedlint.interp.generic.builtins import as_value
from embedlint.interp.generic.languages.java import JavaEvaluator
from embedlint.interp.generic.library import CallTable
from embedlint.interp.generic.symbols import Declared, Symbols, Type
from embedlint.interp.generic.values import (
    ABSENT,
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
from embedlint.project.versions import Ecosystem, dependency_version

_BUILDS = ("pom.xml", "build.gradle", "build.gradle.kts")
_COMPONENTS = (
    "Component",
    "Configuration",
    "Service",
    "SpringBootApplication",
    "EnableWebSecurity",
    "AutoConfiguration",
)
_FILTER_METHODS = ("doFilterInternal", "doFilter", "filter")
_STATIC = ("resources/META-INF/resources", "resources/resources", "resources/static", "resources/public")
_REGISTERING = ("Mapping", "Advice", "Provider", "Aspect", "Bean", "Servlet")
_SECURITY_ORDER = -100
_APPLIES_CUSTOMIZERS_SINCE = {
    "spring-security-config": (7,),
    **dict.fromkeys(("spring-boot-starter-parent", "spring-boot-dependencies", "org.springframework.boot"), (4,)),
}
_SECURITY_DEFAULTS = re.compile(r"\b(?:Reactive|ServletWeb|ReactiveWeb)?SecurityAutoConfiguration\b")


def discover(project: Project, candidates: Sequence[str]) -> Iterator[Host]:
    """Yield one application for each Boot module, or else one in all. A module that starts none may be part of any."""
    modules = set(map(folder_of, project.named(*_BUILDS)))

    def home(path: str) -> str:
        return next((ancestor for ancestor in lineage(folder_of(path)) if ancestor in modules), "")

    starts = {home(path): path for path in candidates if project.mentions(path, b"@SpringBootApplication")}
    starts = starts or {home(path): path for path in candidates[:1]}
    homes = {path: home(path) for path in project.ending(".java") if "/src/test/" not in f"/{path}"}
    for folder, first in starts.items():
        build = b"".join(project.data(join(folder, name)) for name in _BUILDS)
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


def _ignoring(app: Spring, call: Invocation) -> Value:
    def add(given: Invocation) -> Value:
        app.ignored += for_pages(given.arguments)
        return hook

    hook = LibraryFunction(add)
    return hook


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
        callbacks=(*_FILTER_METHODS, "preHandle", "postHandle", "writeHeaders"),
    )
    stops_at_body = True
    ALIASES = {
        **dict.fromkeys(("HttpServletRequest", "ServletRequest", "exchange.getRequest()"), "request"),
        **dict.fromkeys(("HttpServletResponse", "ServletResponse", "exchange.getResponse()"), "response"),
        **dict.fromkeys(("request.getRequestURI()", "request.getServletPath()", "request.getPath()"), "path"),
        "request.getURI().getPath()": "path",
    }
    CALLS: ClassVar[CallTable[Spring]] = {
        **dict.fromkeys(("*.setHeader", "*.set"), on_response(writing("set"))),
        **dict.fromkeys(("*.addHeader", "*.add", "*.header"), on_response(writing("add"))),
        "*.addIfAbsent": on_response(writing("default")),
        "*.remove": on_response(writing("remove")),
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
        "*.ignoring": _ignoring,
        "AntPathMatcher.match": lambda _, call: as_value(matches([call.get(0)], string(call.get(1)), call.span)),
    }

    def __init__(self, evaluator: JavaEvaluator, folder: str) -> None:
        super().__init__(evaluator, folder)
        self.beans = SpringBeans(self)
        self.container = self.beans.container
        self.controllers = SpringControllers(self, self.beans)
        self.library.resolvers.append(self._provide_http_security)
        self.writers = HeaderWriters(self)
        self.customizers: list[tuple[Guards, str, Value]] = []  # each with the section that it configures
        self.filters: list[SpringRegistration] = []
        self.chains: list[SecurityChain] = []
        self.ignored: list[Value] = []  # patterns that Spring Security leaves alone
        self.is_boot = "@SpringBootApplication" in self.span.source.text

    def host(self) -> Host:
        self.container.doubt_views(".jsp", ".jspf")
        return self.container.claim_settings(super().host())

    def _provide_http_security(self, name: str, span: Span) -> Value:
        if name not in ("HttpSecurity", "ServerHttpSecurity"):
            return ABSENT
        return self._new_chain(span)

    def _new_chain(self, span: Span) -> SecurityConfigurer:
        http = SecurityConfigurer(SecurityChain(self.writers, span, LAST, self.evaluator.guards))
        if not self.exchange.path:
            self.chains.append(http.chain)
        for guards, section, customizer in sorted(self.customizers, key=lambda entry: bool(entry[1])):
            if section:
                customize = partial(http.receive, Invocation(span, [customizer], name=section))
            else:
                customize = partial(self.evaluator.invoke, customizer, span, http)
            self.evaluator.run_guarded(guards, customize, lambda: None)
        return http

    def _find_customizers(self, kind: Type) -> None:
        """Since Spring Security 7, which comes with Boot 4, a `Customizer` bean is applied to every chain."""

        def add(section: str, found: Declared) -> None:
            maker = self.evaluator.value_of(found, self.container.singleton(kind), found.shape.span)
            self.customizers.append((self.evaluator.guards, section, self.evaluator.call_handler(maker)))

        for function, found in kind.methods() if kind.annotated(*_COMPONENTS) else ():
            is_bean = function.annotated("Bean") and function.returns.endswith("Customizer")
            taken = re.search(r"Customizer<\s*(?:\w+\.)*(\w+)", function.span.text) if is_bean else None
            if taken and taken[1] in CUSTOMIZED_SECTIONS and self._applies_customizers():
                is_active = self.beans.is_active([*kind.annotations(), *function.annotations], kind)
                self.evaluator.branch(is_active, partial(add, CUSTOMIZED_SECTIONS[taken[1]], found))

    def _applies_customizers(self) -> bool:
        for artifact, first in _APPLIES_CUSTOMIZERS_SINCE.items():
            if version := dependency_version(self.project, self.folder, Ecosystem.MAVEN, artifact):
                return version >= first
        return True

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
            self._find_customizers(kind)
        for kind in concrete:
            self.evaluator.call_steps_left = self.evaluator.steps_left
            self.evaluator.branch(self.beans.is_active(kind.annotations(), kind), partial(self._scan, kind))
        self._add_boot_defaults()
        for login in (chain.login for chain in self.chains if chain.login):
            self.endpoints.append(DeclaredRoute(login.value, login.span, SpringRegistration(login, login.span)))

    def _add_boot_defaults(self) -> None:
        has_index = "index" in self.controllers.views or any(
            f"{mount.folder}/index.html" in self.project.files for mount in self.mounts
        )
        if has_index:
            self.endpoints.append(DeclaredRoute("/", self.span, SpringRegistration(self.text("index"), self.span)))
        for path in (join(self.folder, name) for name in _BUILDS if not (self.chains or self._excludes_security())):
            text = re.sub(
                r"(?s)<!--.*?-->|//[^\n]*", lambda comment: " " * len(comment[0]), self.project.read(path).text
            )
            if found := re.search(r"spring-boot-starter-security(?!-)", text):
                span = self.project.read(path).span(*found.span())
                chain = self._new_chain(span).chain
                chain.login = chain.login or self.text("/login", span)

    def _excludes_security(self) -> bool:
        """Return whether Boot is told not to build its default chain, by an annotation or by a setting."""
        in_code = re.findall(r"@(?:SpringBootApplication|EnableAutoConfiguration)\s*\(([^()]*)", self.span.source.text)
        in_settings = words_of(find_setting(self.container.settings, "spring.autoconfigure.exclude"))
        return any(map(_SECURITY_DEFAULTS.search, (*in_code, *in_settings)))

    def _scan(self, kind: Type) -> None:
        if kind.annotated("Controller", "RestController"):
            self.endpoints += self.controllers.routes_of(kind)
        if kind.annotated("ControllerAdvice") and kind.unit.path in self.coverage.sources:
            self.controllers.advice += [
                (kind, method) for function, method in kind.methods() if function.annotated("ModelAttribute")
            ]
        is_component, mark = kind.annotated(*_COMPONENTS), kind.annotated("WebFilter")
        is_scanned = mark and (not self.is_boot or "@ServletComponentScan" in self.span.source.text)
        if (is_component or is_scanned) and any(map(kind.find, _FILTER_METHODS)) and kind.external_bases:
            patterns = [self.evaluator.argument(mark, kind, "value", "urlPatterns")] if not is_component else []
            self._add_filter(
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
        order = (
            self.evaluator.call_hook(self.container.singleton(kind), ("getOrder",))
            if order is None and not function
            else order
        )
        return order if isinstance(order, int) else LAST

    def _add_filter(self, registration: SpringRegistration) -> None:
        """A filter that is both a component and in a registration runs as the registration says."""
        registration.guards = self.evaluator.guards
        same = [other for other in self.filters if other.target is registration.target]
        if not same or same[0].span == getattr(registration.target, "span", None):
            self.filters = [*(other for other in self.filters if other not in same), registration]

    def _configure(self, kind: Type, function: FunctionDefinition, found: Declared) -> None:
        span, count = function.span, len(self.chains)
        is_bean = function.annotated("Bean") and re.search("Filter|Customizer|Configurer", function.returns)
        is_adapter = function.name == "configure" and any(
            "Security" in parameter.type for parameter in function.parameters
        )
        if not (is_bean or is_adapter or function.name in ("addInterceptors", "addViewControllers")):
            return
        method = self.evaluator.value_of(found, self.container.singleton(kind), span)
        arguments = [] if is_bean or is_adapter else [self.controllers.registry()]
        made = self.evaluator.invoke(method, span, *arguments)
        for chain in self.chains[count:]:
            chain.order = self._order(kind, function)
        if function.returns == "WebSecurityCustomizer":
            self.evaluator.invoke(made, span, UnknownValue(span))
        elif function.returns.endswith("Configurer"):
            for name in ("addInterceptors", "addViewControllers"):
                self.evaluator.call_hook(made, (name,), self.controllers.registry())
        elif isinstance(made, SpringRegistration):
            self._add_filter(made)
        elif isinstance(made, ObjectValue | FunctionValue) and is_bean:
            self._add_filter(SpringRegistration(made, span, order=self._order(kind, function)))

    def registers_itself(self, declared: Declared) -> bool:
        """XML can name a filter or an interceptor."""
        owner = declared.owner
        if owner and any(self.project.mentions(path, owner.full_name.encode()) for path in self.project.ending(".xml")):
            return True
        marks = [*declared.shape.annotations, *(owner.annotations() if owner else ())]
        if not owner or self.beans.is_active(marks, owner) is False:
            return False
        is_other_component = owner.external_bases and owner.annotated(*_COMPONENTS) and not owner.find("preHandle")
        return bool(is_other_component) or any(annotation.name.endswith(_REGISTERING) for annotation in marks)

    def handle(self, endpoint: DeclaredRoute | None) -> Value:
        layers = [
            (registration.order, registration.guards, partial(self._filter, registration))
            for registration in self.filters
        ]
        layers.append((_SECURITY_ORDER, (), partial(self._secure, sorted(self.chains, key=lambda chain: chain.order))))
        ordered = sorted(layers, key=lambda layer: layer[0])
        return self.exchange.through([layer[1:] for layer in ordered], partial(self.controllers.dispatch, endpoint))

    def _filter(self, registration: SpringRegistration, onward: LibraryFunction) -> Value:
        target, span = registration.target, registration.span

        def run() -> Value:
            is_reactive = isinstance(target, FunctionValue) and len(target.function.parameters) == 2
            is_reactive |= isinstance(target, ObjectValue) and target.type.is_a("WebFilter")
            arguments = (
                [UnknownValue(span, "exchange", exists=True)] if is_reactive else self.controllers.request_and_response
            )
            if isinstance(target, FunctionValue):
                return self.evaluator.invoke(target, span, *arguments, onward)
            skips = self.evaluator.truth(
                self.evaluator.call_hook(target, ("shouldNotFilter",), self.controllers.request_and_response[0]), span
            )
            return self.evaluator.branch(
                skips, go_on, partial(self.evaluator.call_hook, target, _FILTER_METHODS, *arguments, onward)
            )

        go_on = partial(onward.run, Invocation(span))
        return self.evaluator.branch(registration.covers(self.exchange.path, is_servlet=True), run, go_on)

    def _secure(self, chains: list[SecurityChain], onward: LibraryFunction) -> Value:
        """Pass the request through Spring Security. The first chain that takes the request is the only one."""
        go_on = partial(onward.run, Invocation(self.span))
        if not chains:
            return go_on()

        def run() -> Value:
            self.exchange.before_sending(chains[0].write)
            beans = [registration.target for registration in self.filters]  # as `OncePerRequestFilter`s, these run once
            own = [
                (guards, SpringRegistration(target, self.span))
                for guards, target in chains[0].filters
                if target not in beans
            ]
            return self.exchange.through(
                [(guards, partial(self._filter, registration)) for guards, registration in own], go_on
            )

        takes = all_of((*chains[0].guards, chains[0].takes(self.exchange.path)))
        choose = partial(self.evaluator.branch, takes, run, partial(self._secure, chains[1:], onward))
        return self.evaluator.branch(matches(self.ignored, self.exchange.path, self.span), go_on, choose)

    def advise(self, route: str, response: Response, policy: str) -> str:
        line = f'response.setHeader("Permissions-Policy", {quoted(policy)});'
        return f"// in the controller method of {route}, with a parameter HttpServletResponse response\n{line}"
