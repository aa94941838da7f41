"""What PHP does for a web request: `$_SERVER`, output, `include`, `exit` and `header()`."""

from __future__ import annotations

import re
from functools import partial

from embedlint.core.source import Span
from embedlint.core.values import HOLE, Text
from embedlint.hosting.common.samples import has_parameters, route_pattern
from embedlint.hosting.frameworks.base.application import FrameworkApplication, FrameworkPart
from embedlint.hosting.frameworks.base.request_inputs import as_table, reading
from embedlint.hosting.frameworks.header_writes import Operation
from embedlint.interp.conditions import Question
from embedlint.interp.environment import Environment
from embedlint.interp.generic.languages.php import PhpEvaluator
from embedlint.interp.generic.library import CallTable, expand_names, returning
from embedlint.interp.generic.state import CodeThrew
from embedlint.interp.generic.values import (
    ABSENT,
    Invocation,
    LexicalScope,
    ObjectValue,
    UnknownValue,
    Value,
    either,
    key_of,
    string,
)
from embedlint.parsers.shapes import tree
from embedlint.parsers.shapes.php import OUTPUT

MAX_GUESSES = 8  # files that an include of an unknown name may stand for

_LITERALS = {"true": True, "false": False, "null": None}  # as `env` reads them


class PhpRuntime(FrameworkPart[PhpEvaluator]):
    """The part that every PHP application has, with or without a framework."""

    def __init__(self, app: FrameworkApplication[PhpEvaluator]) -> None:
        super().__init__(app)
        self.library.add_calls(_RUNTIME_CALLS, self)
        self.library.resolvers.append(self._request_table)
        self.library.providers.append(self._provide_service)

    def _request_table(self, name: str, span: Span) -> Value:
        if name in ("$_GET", "$_REQUEST"):
            return as_table(self.evaluator.environment.query(), span)
        return as_table(self.evaluator.environment.cookies(), span) if name == "$_COOKIE" else ABSENT

    def server_variable(self, call: Invocation) -> Value:
        """Read from `$_SERVER`, for a visitor who asks for a page over HTTPS."""
        name = string(call.get(0))
        if name in ("PHP_SELF", "SCRIPT_NAME"):
            return self.evaluator.recall("script") or Text(HOLE, call.span)
        if name.startswith("APP_") or name in self.project.settings.variables:  # it also holds the environment
            return self.environment(call)
        given = {"REQUEST_URI": self.evaluator.environment.with_query(self.exchange.path or HOLE), "HTTPS": "on"}
        given["DOCUMENT_ROOT"] = "".join(f"/{mount.folder}" for mount in self.app.mounts[:1])
        return Text(given[name], call.span) if name in given else reading(Environment.cgi_variable)(self, call)

    def _provide_service(self, variable: tree.Variable, scope: LexicalScope) -> Value:
        """Only services that may have a part in a policy are built."""
        value = self.evaluator.default_value(variable, scope, None)
        if isinstance(value, ObjectValue) and not self.coverage.sources.keys().isdisjoint(
            (value.type.span.path, scope.unit.path)
        ):
            return self.evaluator.instantiate(value.type, Invocation(variable.span))
        return value

    def include(self, call: Invocation) -> Value:
        def one(name: Value) -> Value:
            if path := self.evaluator.locate(string(name), call.span.path):
                return self.evaluator.load(path, call.scope, call.name.endswith("once"))
            if HOLE in string(name).removesuffix(".php").rpartition("/")[2]:
                self._guess(string(name), call)
            return UnknownValue(call.span)

        return self.evaluator.for_each_option(call.get(0), one)

    def _guess(self, written: str, call: Invocation) -> None:
        """An unknown file may be one that sets the headers, or one that includes it."""
        if not self.exchange.writes and not self.evaluator.recall("guessed"):
            self.evaluator.remember("guessed")
            for path in list(self.coverage.sources)[:MAX_GUESSES]:
                self.evaluator.branch(Question(call.span), partial(self.evaluator.load, path, call.scope, True))

    def send_header(self, call: Invocation) -> Value:
        """Handle `header()`. After markup, it works only if the server buffers its output."""

        def one(line: Value) -> None:
            name, colon, value = string(line).partition(":")
            if name.lower() == "location" and self.evaluator.guards:
                raise CodeThrew
            if name == HOLE and not colon:
                self.exchange.write(Operation.SET, UnknownValue(call.span), line, call.span)
            elif colon:
                place = (
                    line.span.narrow(value.strip()) if line.span.text.lower().startswith(name.lower()) else line.span
                )
                is_added = call.get(1, "$replace") is False or key_of(call.get(1)) == 0
                self.exchange.write(
                    Operation.APPEND if is_added else Operation.SET,
                    Text(name.strip(), line.span),
                    Text(value.strip(), place),
                    call.span,
                )

        is_in_time = (
            self.evaluator.recall("output") is not True
            or bool(self.evaluator.recall("buffered"))
            or Question(call.span)
        )
        return self.evaluator.branch(is_in_time, lambda: self.evaluator.for_each_option(call.get(0), one))

    def remove_header(self, call: Invocation) -> None:
        for name in call.arguments or [Text(write.key, call.span) for write, _ in self.exchange.writes]:
            self.exchange.write(Operation.REMOVE, name, None, call.span)

    def exit(self, call: Invocation) -> Value:
        """Handle `exit`. Under an undecided condition, or with a message, it is taken to turn a visitor away."""
        if self.evaluator.branches or isinstance(call.get(0), Text):
            raise CodeThrew
        return self.evaluator.jump("exit")

    def environment(self, call: Invocation) -> Value:
        """Handle `getenv`, and Laravel's `env`, which takes a default."""
        has_default = call.name == "env" and len(call.arguments) > 1
        value = self.evaluator.environment_variable(call.get(0), call.span, call.get(1) if has_default else ABSENT)
        return _LITERALS.get(value.value.lower(), value) if call.name == "env" and isinstance(value, Text) else value


_RUNTIME_CALLS: CallTable[PhpRuntime] = expand_names(
    {
        "include include_once": PhpRuntime.include,
        "header": PhpRuntime.send_header,
        "header_remove": PhpRuntime.remove_header,
        "unset": lambda runtime, call: runtime.exchange.header(call.get(0)),  # a header's name there is not a write
        "exit die": PhpRuntime.exit,
        "$_SERVER.[]": PhpRuntime.server_variable,
        "getenv env $_ENV.[]": PhpRuntime.environment,
        OUTPUT: lambda runtime, call: runtime.evaluator.remember("output"),
        "ob_start": lambda runtime, call: runtime.evaluator.remember("buffered"),
        "headers_sent": lambda runtime, call: either(
            runtime.evaluator.recall("output") is True and Question(call.span), True, False
        ),
        "session_status": returning(ABSENT),
    }
)


def path_test(route: str, path: str) -> str:
    """Return PHP code that tests whether the expression `path` is on a route."""
    if has_parameters(route):
        return f"preg_match({quoted(f'#^{route_pattern(route)}$#')}, {path})"
    return f"{path} === {quoted(route)}"


def quoted(text: str) -> str:
    return "'" + re.sub(r"['\\]", r"\\\g<0>", text) + "'"
