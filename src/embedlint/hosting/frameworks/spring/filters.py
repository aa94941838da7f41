"""Servlet filters and reactive web filters."""

from __future__ import annotations

from functools import partial

from embedlint.hosting.frameworks.base.application import FrameworkApplication, FrameworkPart
from embedlint.hosting.frameworks.base.header_libraries import pass_unmodelled
from embedlint.hosting.frameworks.spring.controllers import SpringRegistration
from embedlint.interp.generic.languages.java import JavaEvaluator
from embedlint.interp.generic.values import FunctionValue, Invocation, LibraryFunction, ObjectValue, UnknownValue, Value

FILTER_METHODS = ("doFilterInternal", "doFilter", "filter")


class ServletFilters(FrameworkPart[JavaEvaluator]):
    """The part that keeps the registered filters, and passes a request through one."""

    def __init__(self, app: FrameworkApplication[JavaEvaluator]) -> None:
        super().__init__(app)
        self.registered: list[SpringRegistration] = []

    def register(self, registration: SpringRegistration) -> None:
        """A filter that is both a component and in a registration runs as the registration says."""
        registration.guards = self.evaluator.guards
        same = [other for other in self.registered if other.target is registration.target]
        if not same or same[0].span == getattr(registration.target, "span", None):
            self.registered = [*(other for other in self.registered if other not in same), registration]

    def run(self, registration: SpringRegistration, onward: LibraryFunction) -> Value:
        is_covered = registration.covers(self.exchange.path, is_servlet=True)
        go_on = partial(onward.run, Invocation(registration.span))
        return self.evaluator.branch(is_covered, partial(self._call, registration, onward), go_on)

    def _call(self, registration: SpringRegistration, onward: LibraryFunction) -> Value:
        evaluator, target, span = self.evaluator, registration.target, registration.span
        pass_unmodelled(self.exchange, target)
        is_reactive = isinstance(target, FunctionValue) and len(target.function.parameters) == 2
        is_reactive |= isinstance(target, ObjectValue) and target.type.is_a("WebFilter")
        names = ("exchange",) if is_reactive else ("request", "response")
        arguments = [UnknownValue(span, name, exists=True) for name in names]
        if isinstance(target, FunctionValue):
            return evaluator.invoke(target, span, *arguments, onward)
        skips = evaluator.truth(evaluator.call_hook(target, ("shouldNotFilter",), arguments[0]), span)
        call_filter = partial(evaluator.call_hook, target, FILTER_METHODS, *arguments, onward)
        return evaluator.branch(skips, partial(onward.run, Invocation(span)), call_filter)
