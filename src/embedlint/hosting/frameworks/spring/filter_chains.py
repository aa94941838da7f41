"""Find Spring Security's filter chains, and choose the one that takes a request."""

from __future__ import annotations

import re
from functools import partial

from embedlint.core.source import Span, blanked
from embedlint.core.values import Text
from embedlint.hosting.frameworks.base.application import FrameworkPart
from embedlint.hosting.frameworks.base.exchange import NextLayer
from embedlint.hosting.frameworks.base.policies import words_of
from embedlint.hosting.frameworks.base.settings import find_setting
from embedlint.hosting.frameworks.spring.beans import BUILD_FILES, COMPONENTS, SpringBeans
from embedlint.hosting.frameworks.spring.controllers import LAST, SpringRegistration
from embedlint.hosting.frameworks.spring.filters import ServletFilters
from embedlint.hosting.frameworks.spring.header_writers import HeaderWriters
from embedlint.hosting.frameworks.spring.paths import for_pages, matches
from embedlint.hosting.frameworks.spring.security import CUSTOMIZED_SECTIONS, SecurityChain, SecurityConfigurer
from embedlint.interp.conditions import Guards, all_of
from embedlint.interp.generic.languages.java import JavaEvaluator
from embedlint.interp.generic.state import Work
from embedlint.interp.generic.symbols import Declared, Type
from embedlint.interp.generic.values import ABSENT, Invocation, LibraryFunction, Value

_APPLIES_CUSTOMIZERS_SINCE = {
    "spring-security-config": (7,),
    **dict.fromkeys(("spring-boot-starter-parent", "spring-boot-dependencies", "org.springframework.boot"), (4,)),
}
_SECURITY_DEFAULTS = re.compile(r"\b(?:Reactive|ServletWeb|ReactiveWeb)?SecurityAutoConfiguration\b")


class FilterChains(FrameworkPart[JavaEvaluator]):
    def __init__(self, beans: SpringBeans, filters: ServletFilters) -> None:
        super().__init__(beans.app)
        self.beans, self.container, self.filters = beans, beans.container, filters
        self.writers = HeaderWriters(self.app)
        self.chains: list[SecurityChain] = []
        self.customizers: list[tuple[Guards, str, Value]] = []  # each with the section that it configures
        self.ignored: list[Value] = []  # patterns that Spring Security leaves alone
        self.library.resolvers.append(self._provide_http_security)

    def _provide_http_security(self, name: str, span: Span) -> Value:
        if name not in ("HttpSecurity", "ServerHttpSecurity"):
            return ABSENT
        return self._new_chain(span, is_reactive=name == "ServerHttpSecurity")

    def _new_chain(self, span: Span, is_reactive: bool) -> SecurityConfigurer:
        http = SecurityConfigurer(SecurityChain(self.writers, span, LAST, self.evaluator.guards, is_reactive))
        if not self.exchange.path:
            self.chains.append(http.chain)
        for guards, section, customizer in sorted(self.customizers, key=lambda entry: bool(entry[1])):
            if section:
                customize = partial(http.receive, Invocation(span, [customizer], name=section))
            else:
                customize = partial(self.evaluator.invoke, customizer, span, http)
            self.evaluator.run_guarded(guards, customize)
        return http

    def find_customizers(self, kind: Type) -> None:
        """Since Spring Security 7, which comes with Boot 4, a `Customizer` bean is applied to every chain."""

        def add(section: str, found: Declared) -> None:
            self.customizers.append((self.evaluator.guards, section, self.container.call(kind, found)))

        for function, found in kind.methods() if kind.annotated(*COMPONENTS) else ():
            is_bean = function.annotated("Bean") and function.returns.endswith("Customizer")
            taken = re.search(r"Customizer<\s*(?:\w+\.)*(\w+)", function.span.text) if is_bean else None
            if taken and taken[1] in CUSTOMIZED_SECTIONS and self._applies_customizers():
                is_active = self.beans.is_active([*kind.annotations(), *function.annotations], kind)
                self.evaluator.branch(is_active, partial(add, CUSTOMIZED_SECTIONS[taken[1]], found))

    def _applies_customizers(self) -> bool:
        for artifact, first in _APPLIES_CUSTOMIZERS_SINCE.items():
            if version := self.app.version_of(artifact):
                return version >= first
        return True

    def _excludes_security(self) -> bool:
        """Return whether Boot is told not to build its default chain, by an annotation or by a setting."""
        code = self.app.span.source.text
        in_code = re.findall(r"@(?:SpringBootApplication|EnableAutoConfiguration)\s*\(([^()]*)", code)
        in_settings = words_of(find_setting(self.container.settings, "spring.autoconfigure.exclude"))
        return any(map(_SECURITY_DEFAULTS.search, (*in_code, *in_settings)))

    def add_default_chain(self) -> None:
        """Add the chain that Boot builds for an application with the security starter and no chain of its own."""
        if self.chains or self._excludes_security():
            return
        for source in (self.project.read(self.app.file(name)) for name in BUILD_FILES):
            code = blanked(r"(?s)<!--.*?-->|//[^\n]*", source.text)
            if found := re.search(r"spring-boot-starter-security(?!-)", code):
                is_reactive = "starter-webflux" in code and not re.search(r"starter-web(?:mvc)?\b", code)
                chain = self._new_chain(source.span(*found.span()), is_reactive).chain
                chain.login = chain.login or Text("/login", chain.span)
                return

    def run(self, onward: NextLayer) -> Value:
        """Pass the request through the first chain that takes it, unless its path is ignored."""
        path, choose = self.exchange.path, onward.proceed
        for chain in sorted(self.chains, key=lambda chain: chain.order)[::-1]:
            takes = all_of((*chain.guards, chain.takes(path)))
            choose = partial(self.evaluator.branch, takes, partial(self._pass, chain, onward.proceed), choose)
        return self.evaluator.branch(matches(self.ignored, path, self.app.span), onward.proceed, choose)

    def _pass(self, chain: SecurityChain, go_on: Work) -> Value:
        self.exchange.before_sending(chain.write)
        beans = [registration.target for registration in self.filters.registered]  # These run once, outside the chain.
        layers = [
            (guards, partial(self.filters.run, SpringRegistration(target, self.app.span)))
            for guards, target in chain.filters
            if target not in beans
        ]
        return self.exchange.through(layers, go_on)

    def _ignoring(self, call: Invocation) -> Value:
        def add(matcher: Invocation) -> Value:
            self.ignored += for_pages(matcher.arguments)
            return configurer

        configurer = LibraryFunction(add)
        return configurer

    CALLS = {"*.ignoring": _ignoring}
