"""Laravel's middleware: its groups and aliases, from `Kernel.php` or `bootstrap/app.php`, and a route's stack."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial

from embedlint.core.values import HOLE, Text
from embedlint.hosting.frameworks.base.application import FrameworkApplication, FrameworkPart
from embedlint.hosting.frameworks.base.header_libraries import headers_suggested_by, not_modelled
from embedlint.hosting.frameworks.header_writes import Operation
from embedlint.hosting.frameworks.php.bepsvpt import BepsvptMiddleware
from embedlint.hosting.frameworks.php.laravel_config import LaravelConfig
from embedlint.hosting.frameworks.php.spatie import SpatieMiddleware
from embedlint.interp.conditions import Guards
from embedlint.interp.generic.languages.php import PhpEvaluator
from embedlint.interp.generic.library import CallTable, Handler, expand_names
from embedlint.interp.generic.symbols import Type
from embedlint.interp.generic.values import (
    ABSENT,
    FunctionValue,
    Invocation,
    LibraryFunction,
    ObjectValue,
    TableValue,
    UnknownValue,
    Value,
    items,
    key_of,
    string,
)

_GLOBAL = ""  # the group that every request passes
_MAY_WRITE = (b"eader", b"EADER", b"olicy", b"Csp", b"CSP")


_Member = tuple[Value, Guards]  # a middleware, and the conditions under which it was added


@dataclass(eq=False)
class MiddlewareGroup:
    """A list of middleware and the edits to it, which Laravel applies in this order wherever they are written."""

    base: list[_Member] | None = None  # `None` stands for the framework's own list, which writes no policy header
    replacements: list[tuple[Value, _Member]] = field(default_factory=list)
    removed: list[Value] = field(default_factory=list)
    prepended: list[_Member] = field(default_factory=list)
    appended: list[_Member] = field(default_factory=list)

    def members(self) -> list[_Member]:
        if self.base is None:
            base = [new for old, new in self.replacements if not isinstance(old, Type)]
        else:
            replacements = {_identity(old): new for old, new in self.replacements}
            base = [replacements.get(_identity(member[0]), member) for member in self.base]
        removed = set(map(_identity, self.removed))
        return [member for member in (*self.prepended, *base, *self.appended) if _identity(member[0]) not in removed]


def _identity(middleware: Value) -> Value:
    """Return a key that is equal for every mention of one middleware."""
    return middleware.name if isinstance(middleware, UnknownValue) else key_of(middleware)


class LaravelKernel(FrameworkPart[PhpEvaluator]):
    """The part that collects middleware and lines it up for a route."""

    def __init__(self, app: FrameworkApplication[PhpEvaluator], config: LaravelConfig) -> None:
        super().__init__(app)
        self.groups: dict[str, MiddlewareGroup] = {}
        self.aliases: dict[str, Value] = {}
        # Each of these writes the headers of a package's middleware, and is given that middleware's parameter.
        self._packages: dict[str, Callable[[str], None]] = {
            "SecureHeadersMiddleware": BepsvptMiddleware(app, config).write,
            "AddCspHeaders": SpatieMiddleware(app, config).write,
            "FrameGuard": self._frame_guard,
        }
        self.library.add_calls(_KERNEL_CALLS, self)
        self.library.interceptors.append(self._chain)

    def read_kernel(self, kernel: ObjectValue) -> None:
        def own(name: str) -> list[tuple[Value, Value]]:
            table = self.evaluator.own_member(kernel, name, self.app.span)
            return table.pairs() if isinstance(table, TableValue) else []

        self._define(_GLOBAL, self.evaluator.own_member(kernel, "$middleware", self.app.span))
        for name, members in own("$middlewareGroups"):
            self._define(string(name), members)
        self.aliases |= {
            string(name): middleware for name, middleware in (*own("$routeMiddleware"), *own("$middlewareAliases"))
        }

    def _group(self, name: str) -> MiddlewareGroup:
        return self.groups.setdefault(name, MiddlewareGroup())

    def _members(self, middleware: Value) -> list[_Member]:
        return [(member, self.evaluator.guards) for member in items(middleware)]

    def _define(self, group: str, middleware: Value) -> None:
        self._group(group).base = self._members(middleware)

    def _append(self, group: str, middleware: Value) -> None:
        self._group(group).appended += self._members(middleware)

    def _prepend(self, group: str, middleware: Value) -> None:
        self._group(group).prepended[:0] = self._members(middleware)

    def _remove(self, group: str, middleware: Value) -> None:
        self._group(group).removed += items(middleware)

    def _replace(self, group: str, old: Value, new: Value) -> None:
        self._group(group).replacements.append((old, (new, self.evaluator.guards)))

    def _edit_group(self, call: Invocation) -> Value:
        """Handle `web(…)` and `api(…)`, which make several edits at once."""
        self._append(call.name, call.get(0, "$append"))
        self._prepend(call.name, call.get(1, "$prepend"))
        self._remove(call.name, call.get(2, "$remove"))
        replacements = call.get(3, "$replace")
        for old, new in replacements.pairs() if isinstance(replacements, TableValue) else ():
            self._replace(call.name, old, new)
        return call.receiver

    def _alias(self, call: Invocation) -> Value:
        pairs = call.get(0).pairs() if isinstance(call.get(0), TableValue) else [(call.get(0), call.get(1))]
        self.aliases |= {string(name): middleware for name, middleware in pairs}
        return call.receiver

    def _chain(self, name: str, call: Invocation) -> Value:
        """The other methods of the object that `withMiddleware` is given return that object."""
        return call.receiver if name == f"Middleware.{call.name}" and name not in self.library.calls else ABSENT

    def _frame_guard(self, parameter: str) -> None:
        self.exchange.write(
            Operation.APPEND, self.app.text("X-Frame-Options"), self.app.text("SAMEORIGIN"), self.app.span
        )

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
                for member, own in self._group(name).members():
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
            is_library = any(map(self._is_header_package, middleware.external_bases))
            return is_library or any(
                self.project.mentions(ancestor.span.path, *_MAY_WRITE) for ancestor in middleware.lineage
            )
        return isinstance(middleware, FunctionValue) or self._is_header_package(_class_name(middleware))

    def _is_header_package(self, name: str) -> bool:
        return name in self._packages or bool(headers_suggested_by(name))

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
        for name in middleware.external_bases if isinstance(middleware, Type) else [_class_name(middleware)]:
            if name in self._packages:
                self._packages[name](given)
            else:
                self.exchange.may_change(self.app.span, not_modelled(name), headers_suggested_by(name))
        return response


def _class_name(middleware: Value) -> str:
    """Return the short name of a package's class, which may be written as a string."""
    written = middleware.value if isinstance(middleware, Text) else middleware
    return written.partition(":")[0].rpartition("\\")[2] if isinstance(written, str) else ""


def _editing(edit: Callable[..., None], *parameters: str) -> Handler[LaravelKernel]:
    """Make a handler for a method that edits a group, or the global list if it has no parameter `$group`."""

    def handle(kernel: LaravelKernel, call: Invocation) -> Value:
        given = {name: call.get(position, name) for position, name in enumerate(parameters)}
        group = string(given.pop("$group")) if "$group" in given else _GLOBAL
        edit(kernel, group, *given.values())
        return call.receiver

    return handle


_KERNEL_CALLS: CallTable[LaravelKernel] = expand_names(
    {
        "Middleware.use": _editing(LaravelKernel._define, "$middleware"),
        "Middleware.group Route.middlewareGroup": _editing(LaravelKernel._define, "$group", "$middleware"),
        "Middleware.append *.pushMiddleware": _editing(LaravelKernel._append, "$middleware"),
        "Middleware.appendToGroup *.appendMiddlewareToGroup": _editing(LaravelKernel._append, "$group", "$middleware"),
        "*.pushMiddlewareToGroup Route.pushMiddlewareToGroup": _editing(LaravelKernel._append, "$group", "$middleware"),
        "Middleware.prepend *.prependMiddleware": _editing(LaravelKernel._prepend, "$middleware"),
        "Middleware.prependToGroup *.prependMiddlewareToGroup Route.prependMiddlewareToGroup": _editing(
            LaravelKernel._prepend, "$group", "$middleware"
        ),
        "Middleware.remove": _editing(LaravelKernel._remove, "$middleware"),
        "Middleware.removeFromGroup Route.removeMiddlewareFromGroup": _editing(
            LaravelKernel._remove, "$group", "$middleware"
        ),
        "Middleware.replace": _editing(LaravelKernel._replace, "$search", "$replace"),
        "Middleware.replaceInGroup": _editing(LaravelKernel._replace, "$group", "$search", "$replace"),
        "Middleware.web Middleware.api": LaravelKernel._edit_group,
        "Middleware.alias Route.aliasMiddleware": LaravelKernel._alias,
    }
)
