"""Model Go's header libraries: unrolled/secure, gin-contrib/secure, echo's `Secure` and Fiber's `helmet`."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial

from embedlint.core.source import Span
from embedlint.core.values import HOLE, Text
from embedlint.hosting.frameworks.base.exchange import header_called
from embedlint.hosting.frameworks.base.policies import CSP_HEADER, NONCE
from embedlint.hosting.frameworks.go.handlers import GoServer
from embedlint.hosting.frameworks.header_writes import Operation
from embedlint.interp.conditions import Question
from embedlint.interp.generic import builtins
from embedlint.interp.generic.library import CallTable
from embedlint.interp.generic.values import (
    FunctionValue,
    Invocation,
    LibraryFunction,
    LibraryObject,
    UnknownValue,
    Value,
    either,
    key_of,
    map_options,
    name_of,
    table_of,
)

_FRAMES = "X-Frame-Options"
_OTHER_NAMES = {"CustomFrameOptionsValue": _FRAMES, "PermissionPolicy": "Permissions-Policy"}
_ECHO = {"XFrameOptions": "SAMEORIGIN"}
_GIN: dict[str, str | bool] = {"FrameDeny": True, "ContentSecurityPolicy": "default-src 'self'"}
_HELMET = {
    **_ECHO,
    "ReferrerPolicy": "no-referrer",
    "CrossOriginEmbedderPolicy": "require-corp",
    "CrossOriginOpenerPolicy": "same-origin",
    "OriginAgentCluster": "?1",
}


@dataclass(eq=False)
class SecureMiddleware(LibraryObject):
    """A library's middleware wraps a handler that it is given, and writes the headers for a request."""

    server: GoServer
    span: Span
    options: dict[str, Value]
    is_off: Value = False
    is_known: bool = True  # false when the options came from code that was not followed

    def __post_init__(self) -> None:
        if not self.is_known:
            self.server.app.doubt(self.span, "the options of this middleware cannot be followed")
        self.server.unused[self.span] = self.server.unused.get(self.span, self._write)
        if self.server.evaluator.created_closures is not None:
            self._write()

    def receive(self, call: Invocation) -> Value:
        inner = call.get(0)
        if name_of(inner) in ("response", "context"):
            # Some methods only hand the headers to code that may copy them to the response.
            is_direct = not call.name.endswith(("ForRequestOnly", "NoModifyRequest"))
            self.server.evaluator.branch(is_direct or Question(call.span), self._write)
            return self.server.evaluator.apply(call.get(2), call) if "WithNext" in call.name else None
        if call.name == "HandlerForRequestOnly" or not call.arguments:
            return inner or self
        return LibraryFunction(lambda _: self._write() or self.server.serve(inner, call.span))

    def _write(self) -> Value:
        evaluator, span = self.server.evaluator, self.span
        self.server.unused[span] = None
        skipper = self.options.get("Skipper") or self.options.get("Next") or self.options.get("Filter")
        skips = self.is_off
        if isinstance(skipper, FunctionValue):
            skips = evaluator.invoke(skipper, span, UnknownValue(span, "context"))
        evaluator.when(skips, span, lambda: None, self._write_options)

    def _write_options(self) -> None:
        server, options = self.server, self.options
        denies = either(server.evaluator.truth(options.get("FrameDeny"), self.span), Text("DENY", self.span), None)
        for option, value in {"XFrameOptions": denies, **options}.items():
            if name := _OTHER_NAMES.get(option) or header_called(str(option)):
                span = value.span if isinstance(value, Text) else self.span
                report_only = name == CSP_HEADER and options.get("CSPReportOnly")
                text = map_options(_with_nonce, value)
                send = partial(server.exchange.send, name, text, span=span, report_only=report_only)
                server.evaluator.when(map_options(partial(builtins.is_filled, span), value), span, send)


def _with_nonce(value: Value) -> Value:
    if not isinstance(value, Text):
        return value
    return replace(value, value=value.value.replace("$NONCE", NONCE).replace("%[1]s", HOLE))


def _config(defaults: Mapping[str, str | bool], server: GoServer, call: Invocation) -> UnknownValue:
    entries = {key: Text(value, call.span) if isinstance(value, str) else value for key, value in defaults.items()}
    return UnknownValue(call.span, "Config", exists=True, entries=entries, guards=server.evaluator.guards)


def _secure(defaults: Mapping[str, str | bool], server: GoServer, call: Invocation) -> Value:
    def made(config: Value) -> Value:
        given = config.entries if isinstance(config, UnknownValue) else {}
        is_known = config is None or (isinstance(config, UnknownValue) and config.exists)
        # Of the two packages named `secure`, only gin's, which takes a `Config`, is off in development.
        is_off = name_of(config) == "Config" and given.get("IsDevelopment", False)
        options = {**given}
        for name, default in _config(defaults, server, call).entries.items():  # An empty option takes the default too.
            options[name] = map_options(partial(_or_default, default), given.get(name))
        return SecureMiddleware(server, call.span, options, is_off, is_known)

    return server.evaluator.for_each_option(call.get(0), made)


def _or_default(default: Value, value: Value) -> Value:
    return default if key_of(value) in (None, "") else value


def _to_middleware(server: GoServer, call: Invocation) -> Value:
    """Handle echo 5's `SecureConfig{…}.ToMiddleware()`, which also returns an error."""
    return table_of(call.span, (_secure({}, server, replace(call, arguments=[call.receiver])), None))


def _set_header(server: GoServer, call: Invocation) -> Value:
    def wrap(given: Invocation) -> Value:
        server.exchange.write(Operation.SET, call.get(0), call.get(1), call.span)
        return server.serve(given.get(0), call.span)

    return LibraryFunction(lambda given: LibraryFunction(lambda _: wrap(given)))


HEADER_LIBRARIES: CallTable[GoServer] = {
    "secure.New middleware.SecureWithConfig": partial(_secure, {}),
    "secure.DefaultConfig": partial(_config, _GIN),
    "middleware.Secure": partial(_secure, _ECHO),
    "SecureConfig.ToMiddleware": _to_middleware,
    "middleware.SetHeader": _set_header,
    "helmet.New": partial(_secure, _HELMET),
}


def echo_defaults(server: GoServer, span: Span) -> Value:
    return _config(_ECHO, server, Invocation(span))
