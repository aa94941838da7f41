"""Laravel's middleware: its groups and aliases, from `Kernel.php` or `bootstrap/app.php`, and a route's stack."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import ClassVar

from embedlint.core.values import HOLE, Text
from embedlint.hosting.frameworks.base.application import FrameworkApplication, FrameworkPart
from embedlint.hosting.frameworks.php import laravel_packages
from embedlint.hosting.frameworks.php.laravel_config import LaravelConfig
from embedlint.interp.conditions import Guards
from embedlint.interp.generic.languages.php import PhpEvaluator
from embedlint.interp.generic.library import CallTable, expand_names
from embedlint.interp.generic.symbols import Type
from embedlint.interp.generic.values import (
    FunctionValue,
    Invocation,
    LibraryFunction,
    ObjectValue,
    TableValue,
    UnknownValue,
    Value,
    items,
    string,
)

_GLOBAL = ""  # the group that every request passes
_MAY_WRITE = (b"eader", b"EADER", b"olicy", b"Csp", b"CSP")


_CONFIGURING = "append prepend use web api alias group appendToGroup prependToGroup remove removeFromGroup"


class LaravelKernel(FrameworkPart[PhpEvaluator]):
    """The part that collects middleware and lines it up for a route."""

    def __init__(self, app: FrameworkApplication[PhpEvaluator], config: LaravelConfig) -> None:
        super().__init__(app)
        self.config = config
        self.groups: dict[str, list[tuple[Value, Guards]]] = {}
        self.aliases: dict[str, Value] = {}
        self.library.add_calls(laravel_packages.CALLS, config)

    def read_kernel(self, kernel: ObjectValue) -> None:
        def own(name: str) -> list[tuple[Value, Value]]:
            table = self.evaluator.own_member(kernel, name, self.app.span)
            return table.pairs() if isinstance(table, TableValue) else []

        self.register(_GLOBAL, [middleware for _, middleware in own("$middleware")])
        for name, members in own("$middlewareGroups"):
            self.register(string(name), items(members))
        self.aliases |= {
            string(name): middleware for name, middleware in (*own("$routeMiddleware"), *own("$middlewareAliases"))
        }

    def register(self, group: str, middleware: list[Value], is_first: bool = False) -> None:
        added, earlier = [(member, self.evaluator.guards) for member in middleware], self.groups.get(group, [])
        self.groups[group] = [*added, *earlier] if is_first else [*earlier, *added]

    def configure(self, call: Invocation) -> Value:
        """Handle a method of the kernel, of the router, or of the object that `withMiddleware` is given."""
        name, is_first = call.name, call.name.startswith("prepend")
        if name in ("web", "api"):
            self.register(name, items(call.get(0, "$append")))
            self.register(name, items(call.get(1, "$prepend")), True)
            self._remove(name, call.get(2, "$remove"))
        elif name == "alias" and isinstance(call.get(0), TableValue):
            self.aliases |= {string(key): value for key, value in call.get(0).pairs()}
        elif name == "aliasMiddleware":
            self.aliases[string(call.get(0))] = call.get(1)
        elif name.startswith("remove"):
            self._remove(string(call.get(-2)), call.get(-1))
        elif name.lower().endswith("group"):
            self.register(string(call.get(0)), items(call.get(1)), is_first)
        else:
            self.register(_GLOBAL, items(call.get(0)), is_first)
        return call.receiver

    def _remove(self, group: str, middleware: Value) -> None:
        self.groups[group] = [member for member in self.groups.get(group, ()) if member[0] not in items(middleware)]

    def layers(
        self, named: list[Value], without: list[Value]
    ) -> list[tuple[Guards, Callable[[LibraryFunction], Value]]]:
        """Return the global middleware and then a route's, less those that cannot write a header."""
        excluded = [middleware for middleware, _, _ in self._expanded(without)]
        routed = {entry[:2]: entry for entry in self._expanded(named) if entry[0] not in excluded}
        stack = [*self._expanded([self.app.text(_GLOBAL)]), *routed.values()]
        return [
            (guards, partial(self._pass, middleware, given))
            for middleware, given, guards in stack
            if self._may_write(middleware)
        ]

    def _expanded(self, names: list[Value], guards: Guards = (), depth: int = 0) -> Iterator[tuple[Value, str, Guards]]:
        """Yield each middleware that some names and groups stand for, with its parameters."""
        for listed in names if depth < 5 else ():
            name, _, given = listed.value.partition(":") if isinstance(listed, Text) else (HOLE, "", "")
            if name in self.groups or name == _GLOBAL:
                for member, own in self.groups.get(name, ()):
                    yield from self._expanded([member], (*guards, *own), depth + 1)
            else:
                found = self.aliases.get(name, listed)
                yield (
                    self.evaluator.class_of(found) or (found.name if isinstance(found, UnknownValue) else found),
                    given,
                    guards,
                )

    def _may_write(self, middleware: Value) -> bool:
        if isinstance(middleware, Type):
            is_library = not laravel_packages.MIDDLEWARE.keys().isdisjoint(middleware.external_bases)
            return is_library or any(
                self.project.mentions(ancestor.span.path, *_MAY_WRITE) for ancestor in middleware.lineage
            )
        return isinstance(middleware, FunctionValue) or middleware in laravel_packages.MIDDLEWARE

    def _pass(self, middleware: Value, given: str, onward: LibraryFunction) -> Value:
        arguments = (
            self.evaluator.external("request", self.app.span),
            onward,
            *(self.app.text(parameter) for parameter in given.split(",") if parameter),
        )
        if isinstance(middleware, FunctionValue):
            return self.evaluator.invoke(middleware, self.app.span, *arguments)
        if isinstance(middleware, Type) and middleware.find("handle"):
            return self.evaluator.invoke_method(
                self.evaluator.make(middleware, self.app.span), "handle", self.app.span, *arguments
            )
        response = self.evaluator.invoke(onward, self.app.span)
        for name in middleware.external_bases if isinstance(middleware, Type) else [middleware]:
            if name in laravel_packages.MIDDLEWARE:
                laravel_packages.MIDDLEWARE[name](self.config, given)
        return response

    CALLS: ClassVar[CallTable[LaravelKernel]] = expand_names(
        {
            "*.pushMiddleware *.prependMiddleware *.pushMiddlewareToGroup *.prependMiddlewareToGroup": configure,
            "*.appendMiddlewareToGroup Route.pushMiddlewareToGroup Route.aliasMiddleware": configure,
        }
    ) | expand_names({_CONFIGURING: configure}, "Middleware.")
