"""Model what PHP does for a web request: `$_SERVER`, output, `include`, `exit` and `header()`."""

from __future__ import annotations

import re
from functools import partial

from embedlint.core.source import Span
from embedlint.core.values import HOLE, Text
from embedlint.hosting.common.samples import has_parameters, route_pattern
from embedlint.hosting.frameworks.base.application import FrameworkApplication, FrameworkPart
from embedlint.hosting.frameworks.base.request_inputs import as_table, reading
from embedlint.hosting.frameworks.base.response_calls import as_header_method
from embedlint.hosting.frameworks.header_writes import Operation
from embedlint.interp.conditions import Question
from embedlint.interp.environment import Environment
from embedlint.interp.generic.languages.php import PhpEvaluator
from embedlint.interp.generic.library import returning
from embedlint.interp.generic.state import CodeThrew
from embedlint.interp.generic.values import ABSENT, Invocation, LexicalScope, ObjectValue, UnknownValue, Value, string
from embedlint.parsers.shapes import tree
from embedlint.parsers.shapes.php import OUTPUT

STATIC_FILE_ADVICE = "# PHP does not run for this file, so the server must send:\nPermissions-Policy: "
MAX_GUESSES = 8  # files that an include of an unknown name may stand for

_LITERALS = {"true": True, "false": False, "null": None}  # as `env` reads them


class PhpRuntime(FrameworkPart[PhpEvaluator]):
    """Every PHP application has this part, with or without a framework."""

    def __init__(self, app: FrameworkApplication[PhpEvaluator]) -> None:
        super().__init__(app)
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
        given = {"REQUEST_URI": self.exchange.target, "HTTPS": "on"}
        given["DOCUMENT_ROOT"] = "".join(f"/{mount.folder}" for mount in self.app.mounts[:1])
        return Text(given[name], call.span) if name in given else reading(Environment.cgi_variable)(self, call)

    def _provide_service(self, variable: tree.Variable, scope: LexicalScope) -> Value:
        """Only services that may have a part in a policy are built."""
        value = self.evaluator.default_value(variable, scope, None)
        sources = self.coverage.sources
        if isinstance(value, ObjectValue) and (value.type.span.path in sources or scope.unit.path in sources):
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
                is_literal = line.span.text.lower().startswith(name.lower())
                text = Text(value.strip(), line.span.narrow(value.strip()) if is_literal else line.span)
                operation = Operation.APPEND if call.get(1, "$replace") == 0 else Operation.SET
                self.exchange.write(operation, Text(name.strip(), line.span), text, call.span)

        has_begun = self.evaluator.recall("output") is True and not self.evaluator.recall("buffered")
        is_in_time = Question(call.span) if has_begun else True
        return self.evaluator.branch(is_in_time, lambda: self.evaluator.for_each_option(call.get(0), one))

    def exit(self, call: Invocation) -> Value:
        """Handle `exit`. Under an undecided condition, or with a message, it is taken to turn a visitor away."""
        if self.evaluator.branches or isinstance(call.get(0), Text):
            raise CodeThrew
        return self.evaluator.jump("exit")

    def environment(self, call: Invocation) -> Value:
        """Handle `getenv`, and Laravel's `env`, which takes a default."""
        default = call.get_or_absent(1) if call.name == "env" else ABSENT
        value = self.evaluator.environment_variable(call.get(0), call.span, default)
        return _LITERALS.get(value.value.lower(), value) if call.name == "env" and isinstance(value, Text) else value

    def _headers_sent(self, call: Invocation) -> Value:
        return UnknownValue(call.span) if self.evaluator.recall("output") is True else False

    CALLS = {
        "include include_once": include,
        "header": send_header,
        "header_remove": lambda self, call: as_header_method("remove" if call.arguments else "clear")(self, call),
        "unset": as_header_method("get"),  # a header's name there is not a write
        "exit die": exit,
        "$_SERVER.[]": server_variable,
        "getenv env $_ENV.[]": environment,
        OUTPUT: lambda self, _: self.evaluator.remember("output"),
        "ob_start": lambda self, _: self.evaluator.remember("buffered"),
        "headers_sent": _headers_sent,
        "session_status": returning(ABSENT),  # listed so that `function_exists` finds it
    }


def path_test(route: str, path: str = "parse_url($_SERVER['REQUEST_URI'], PHP_URL_PATH)") -> str:
    """Return PHP code that tests whether the expression `path` is on a route."""
    if has_parameters(route):
        return f"preg_match({quoted(f'#^{route_pattern(route)}$#')}, {path})"
    return f"{path} === {quoted(route)}"


def quoted(text: str) -> str:
    return "'" + re.sub(r"['\\]", r"\\\g<0>", text) + "'"
