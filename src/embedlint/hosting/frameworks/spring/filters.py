"""Model servlet filters and reactive web filters."""

from __future__ import annotations

from functools import partial

from embedlint.hosting.frameworks.base.application import FrameworkApplication, FrameworkPart
from embedlint.hosting.frameworks.base.exchange import NextLayer
from embedlint.hosting.frameworks.base.header_libraries import maker_of
from embedlint.hosting.frameworks.spring.controllers import SpringRegistration
from embedlint.interp.generic.languages.java import JavaEvaluator
from embedlint.interp.generic.values import FunctionValue, ObjectValue, Value, parameter_count, stand_in

FILTER_METHODS = ("doFilterInternal", "doFilter", "filter")


class ServletFilters(FrameworkPart[JavaEvaluator]):
    """This part keeps the registered filters, and passes a request through one."""

    def __init__(self, app: FrameworkApplication[JavaEvaluator]) -> None:
        super().__init__(app)
        self.registered: list[SpringRegistration] = []

    def register(self, registration: SpringRegistration) -> None:
        """A filter that is both a component and in a registration runs as the registration says."""
        registration.guards = self.evaluator.guards
        same = [other for other in self.registered if other.target is registration.target]
        if not same or same[0].span == getattr(registration.target, "span", None):
            self.registered = [*(other for other in self.registered if other not in same), registration]

    def run(self, registration: SpringRegistration, onward: NextLayer) -> Value:
        is_covered = registration.covers(self.exchange.path, is_servlet=True)
        return self.evaluator.branch(is_covered, partial(self._call, registration, onward), onward.proceed)

    def _call(self, registration: SpringRegistration, onward: NextLayer) -> Value:
        evaluator, target, span = self.evaluator, registration.target, registration.span
        self.exchange.pass_unmodelled(maker_of(target), getattr(target, "span", span))
        is_reactive = parameter_count(target) == 2 or (
            isinstance(target, ObjectValue) and target.type.is_a("WebFilter")
        )
        names = ("exchange",) if is_reactive else ("request", "response")
        arguments = [stand_in(name, span) for name in names]
        if isinstance(target, FunctionValue):
            return evaluator.invoke(target, span, *arguments, onward)
        skips = evaluator.call_hook(target, ("shouldNotFilter",), arguments[0])
        call_filter = partial(evaluator.call_hook, target, FILTER_METHODS, *arguments, onward)
        return evaluator.when(skips, span, onward.proceed, call_filter)
