"""Model Laravel's middleware: its groups and aliases, from `Kernel.php` or `bootstrap/app.php`, and a route's stack."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial

from embedlint.core.values import HOLE, Text
from embedlint.hosting.frameworks.base.application import FrameworkPart
from embedlint.hosting.frameworks.base.exchange import GuardedMiddleware, NextLayer
from embedlint.hosting.frameworks.base.header_libraries import headers_suggested_by
from embedlint.hosting.frameworks.header_writes import Operation
from embedlint.hosting.frameworks.php.bepsvpt import write_secure_headers
from embedlint.hosting.frameworks.php.laravel_config import LaravelConfig
from embedlint.hosting.frameworks.php.spatie import SpatieMiddleware
from embedlint.interp.conditions import Guards
from embedlint.interp.generic.languages.php import PhpEvaluator
from embedlint.interp.generic.library import Handler, chaining
from embedlint.interp.generic.symbols import Type
from embedlint.interp.generic.values import (
    FunctionValue,
    Invocation,
    ObjectValue,
    UnknownValue,
    Value,
    items,
    key_of,
    name_of,
    pairs_of,
    string,
)

_GLOBAL = ""  # the group that every request passes
_MAY_WRITE = (b"eader", b"EADER", b"olicy", b"Csp", b"CSP")


_Member = tuple[Value, Guards]  # a middleware, and the conditions under which it was added


@dataclass(eq=False)
class MiddlewareGroup:
    """Laravel applies the edits to a list of middleware in the order of these fields, wherever they are written."""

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


def _editing(edit: Callable[..., None], *parameters: str) -> Handler[LaravelKernel]:
    """Make a handler for a method that edits a group, or the global list if it has no parameter `$group`."""

    def handle(kernel: LaravelKernel, call: Invocation) -> Value:
        given = {name: call.get(position, name) for position, name in enumerate(parameters)}
        group = string(given.pop("$group")) if "$group" in given else _GLOBAL
        edit(kernel, group, *given.values())
        return call.receiver

    return handle


class LaravelKernel(FrameworkPart[PhpEvaluator]):
    """This part collects middleware and lines it up for a route."""

    def __init__(self, config: LaravelConfig) -> None:
        super().__init__(config.app)
        self.groups: defaultdict[str, MiddlewareGroup] = defaultdict(MiddlewareGroup)
        self.aliases: dict[str, Value] = {}
        # Each of these writes the headers of a package's middleware, and is given that middleware's parameter.
        self._packages: dict[str, Callable[[str], None]] = {
            "SecureHeadersMiddleware": partial(write_secure_headers, config),
            "AddCspHeaders": SpatieMiddleware(config).write,
            "FrameGuard": lambda _: self.exchange.send(
                "X-Frame-Options", self.app.text("SAMEORIGIN"), Operation.APPEND
            ),
        }

    def read_kernel(self, kernel: ObjectValue) -> None:
        own = partial(self.evaluator.own_member, kernel, span=self.app.span)
        self._define(_GLOBAL, own("$middleware"))
        for name, members in pairs_of(own("$middlewareGroups")):
            self._define(string(name), members)
        for name, middleware in (*pairs_of(own("$routeMiddleware")), *pairs_of(own("$middlewareAliases"))):
            self.aliases[string(name)] = middleware

    def _members(self, middleware: Value) -> list[_Member]:
        return [(member, self.evaluator.guards) for member in items(middleware)]

    def _define(self, group: str, middleware: Value) -> None:
        self.groups[group].base = self._members(middleware)

    def _append(self, group: str, middleware: Value) -> None:
        self.groups[group].appended += self._members(middleware)

    def _prepend(self, group: str, middleware: Value) -> None:
        self.groups[group].prepended[:0] = self._members(middleware)

    def _remove(self, group: str, middleware: Value) -> None:
        self.groups[group].removed += items(middleware)

    def _replace(self, group: str, old: Value, new: Value) -> None:
        self.groups[group].replacements.append((old, (new, self.evaluator.guards)))

    def _edit_group(self, call: Invocation) -> Value:
        """Handle `web(…)` and `api(…)`, which make several edits at once."""
        self._append(call.name, call.get(0, "$append"))
        self._prepend(call.name, call.get(1, "$prepend"))
        self._remove(call.name, call.get(2, "$remove"))
        for old, new in pairs_of(call.get(3, "$replace")):
            self._replace(call.name, old, new)
        return call.receiver

    def _alias(self, call: Invocation) -> Value:
        pairs = pairs_of(call.get(0)) or [(call.get(0), call.get(1))]
        self.aliases |= {string(name): middleware for name, middleware in pairs}
        return call.receiver

    def layers(self, named: list[Value], without: list[Value]) -> list[GuardedMiddleware]:
        """Return the global middleware and then a route's, less those that cannot write a header."""
        excluded = [middleware for middleware, _, _ in self._expanded(without)]
        routed = {entry[:2]: entry for entry in self._expanded(named) if entry[0] not in excluded}
        stack = [*self._expanded([self.app.text(_GLOBAL)]), *routed.values()]
        writers = (entry for entry in stack if self._may_write(entry[0]))
        return [(guards, partial(self._pass, middleware, given)) for middleware, given, guards in writers]

    def _expanded(self, names: list[Value], guards: Guards = (), depth: int = 0) -> Iterator[tuple[Value, str, Guards]]:
        """Yield each middleware that some names and groups stand for, with its parameters."""
        for listed in names if depth < 5 else ():
            name, _, given = listed.value.partition(":") if isinstance(listed, Text) else (HOLE, "", "")
            if name in self.groups or name == _GLOBAL:
                for member, own in self.groups[name].members():
                    yield from self._expanded([member], (*guards, *own), depth + 1)
            else:
                found = self.aliases.get(name, listed)
                yield (self.evaluator.class_of(found) or name_of(found) or found, given, guards)

    def _may_write(self, middleware: Value) -> bool:
        if isinstance(middleware, Type):
            is_about_headers = any(self.project.mentions(kind.span.path, *_MAY_WRITE) for kind in middleware.lineage)
            return is_about_headers or any(map(self._is_header_package, middleware.external_bases))
        return isinstance(middleware, FunctionValue) or self._is_header_package(_class_name(middleware))

    def _is_header_package(self, name: str) -> bool:
        return name in self._packages or bool(headers_suggested_by(name))

    def _pass(self, middleware: Value, given: str, onward: NextLayer) -> Value:
        evaluator, span = self.evaluator, self.app.span
        arguments = (evaluator.external("request", span), onward, *map(self.app.text, filter(None, given.split(","))))
        if isinstance(middleware, FunctionValue):
            return evaluator.invoke(middleware, span, *arguments)
        if isinstance(middleware, Type) and middleware.find("handle"):
            return evaluator.invoke_method(evaluator.make(middleware, span), "handle", span, *arguments)
        response = onward.proceed()
        for name in middleware.external_bases if isinstance(middleware, Type) else [_class_name(middleware)]:
            if name in self._packages:
                self._packages[name](given)
            else:
                self.exchange.pass_unmodelled(name, span)
        return response

    CALLS = {
        "Middleware.use": _editing(_define, "$middleware"),
        "Middleware.group Route.middlewareGroup": _editing(_define, "$group", "$middleware"),
        "Middleware.append *.pushMiddleware": _editing(_append, "$middleware"),
        "Middleware.appendToGroup *.appendMiddlewareToGroup": _editing(_append, "$group", "$middleware"),
        "*.pushMiddlewareToGroup Route.pushMiddlewareToGroup": _editing(_append, "$group", "$middleware"),
        "Middleware.prepend *.prependMiddleware": _editing(_prepend, "$middleware"),
        "Middleware.prependToGroup": _editing(_prepend, "$group", "$middleware"),
        "*.prependMiddlewareToGroup Route.prependMiddlewareToGroup": _editing(_prepend, "$group", "$middleware"),
        "Middleware.remove": _editing(_remove, "$middleware"),
        "Middleware.removeFromGroup Route.removeMiddlewareFromGroup": _editing(_remove, "$group", "$middleware"),
        "Middleware.replace": _editing(_replace, "$search", "$replace"),
        "Middleware.replaceInGroup": _editing(_replace, "$group", "$search", "$replace"),
        "Middleware.web Middleware.api": _edit_group,
        "Middleware.alias Route.aliasMiddleware": _alias,
        "Middleware.*": chaining,
    }


def _class_name(middleware: Value) -> str:
    """Return the short name of a package's class, which may be written as a string."""
    written = middleware.value if isinstance(middleware, Text) else middleware
    return written.partition(":")[0].rpartition("\\")[2] if isinstance(written, str) else ""
