"""This module models Fastify's `request` and `reply`, and the hooks that run around a route's handler."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from embedlint.core.records import record
from embedlint.core.source import Span
from embedlint.core.urls import Url
from embedlint.core.values import Scalar, Text, Unknown, covers
from embedlint.hosting.frameworks.header_writes import HeaderWrites, Operation
from embedlint.hosting.frameworks.javascript import node, web
from embedlint.hosting.frameworks.javascript.endings import RequestEnding
from embedlint.hosting.frameworks.javascript.runtime import Runtime, unwrapped_function
from embedlint.hosting.frameworks.javascript.servers import chainable_no_op
from embedlint.interp.js.choices import is_nullish, span_of
from embedlint.interp.js.coercion import string_of, truth
from embedlint.interp.js.machine import Call, Native
from embedlint.interp.js.objects import Callee, Obj, Val, options_of

BEFORE_HANDLER = ("onRequest", "preParsing", "preValidation", "preHandler")
ON_SEND = "onSend"


@record
class FastifyHook:
    stage: str
    function: Val
    instance: Val  # the one that it was added to, which is its `this`
    span: Span
    certain: bool


class FastifyReply(node.ServerResponse):
    """This is the stand-in for `reply`. `route` holds the options of the route that answers."""

    def __init__(self, runtime: Runtime, url: Url, route: Obj, hooks: Sequence[FastifyHook]) -> None:
        span = route.span
        super().__init__(runtime, span)
        self.url, self.route, self._hooks = url, route, hooks
        self.request, self.raw = node.parsed_incoming(runtime, url, span), node.outgoing(runtime, span)
        self.request.define(raw=node.incoming(runtime, url, span), routeOptions=route)
        self.raw.define(end=self._end_raw)
        self.define(request=self.request, raw=self.raw, sent=Scalar(False, span))
        self.define(headers=self.props["header"], removeHeader=self._remove_header, code=self._status)
        self.define(getHeader=lambda call: node.get_header(self._all_headers(), call))
        self.define(hasHeader=lambda call: self._all_headers().has(call))
        self.define(send=lambda call: self._send(call.arg(0), call.span))
        self.define(**dict.fromkeys(("cookie", "setCookie", "clearCookie", "hijack"), chainable_no_op))

    @property
    def writes(self) -> HeaderWrites:
        """Return the writes. The reply's own headers replace those of Node's response, whichever were set first."""
        return self.raw.headers.writes + self.headers.writes

    def run_hooks(self) -> bool:
        """Run the hooks that come before the handler, and return whether the request may go on."""
        for hook in (hook for stage in BEFORE_HANDLER for hook in self._hooks if hook.stage == stage):
            self._run_hook(hook)
            if truth(self.props["sent"]):
                return False
        return True

    def run_handler(self, handler: Val, instance: Val) -> None:
        """Run a route's handler, and send what it returns."""
        sent_before = len(self.endings)
        result = self._call(handler, [self.request, self], instance, self.span)
        payloads = [one for one in options_of(result) if not (is_nullish(one) or isinstance(one, web.FetchResponse))]
        if len(self.endings) == sent_before or (payloads and not truth(self.props["sent"])):
            self._send(result, self.span)

    def record(self, ending: RequestEnding) -> None:
        """Run the `onSend` hooks, and record the ending with the headers that they leave."""
        with self.runtime.isolation():
            self.set_status(ending.status, ending.span)
            self.headers.set_html(ending.is_html)
            hooks, self._hooks = self._hooks, ()  # so that a hook that sends does not run itself again
            for hook in (hook for hook in hooks if hook.stage == ON_SEND):
                self._run_hook(hook)
            self._hooks = hooks
            self.endings.append(replace(ending, writes=self.writes))
        # A visitor who is turned away is not the one whose request is followed.
        self.runtime.write(self, "sent", Scalar(ending.status < 300, ending.span))
        self.set_status(200, ending.span)

    def _run_hook(self, hook: FastifyHook) -> None:
        payload = [Unknown(hook.span)] if hook.stage in ("preParsing", ON_SEND) else []
        arguments: list[Val] = [self.request, self, *payload, Native(hook.span, chainable_no_op)]
        run = partial(self._call, hook.function, arguments, hook.instance, hook.span)
        if hook.certain:
            run()
        else:
            self.runtime.maybe(run)

    def _call(self, function: Val, arguments: Sequence[Val], instance: Val, span: Span) -> Val:
        if isinstance(function := unwrapped_function(function), Callee):
            return self.runtime.call(function, arguments, span, instance)
        self.headers.add(self.runtime.unevaluated(function, span_of(function, span)))
        return Unknown(span)

    def _all_headers(self) -> web.HeaderList:
        headers = web.HeaderList(self.runtime, self.span)
        headers.restore(self.writes)
        headers.set_html(self.headers.is_html)
        return headers

    def _remove_header(self, call: Call) -> Val:
        self.raw.headers.change(Operation.REMOVE, call)
        if any(covers(string_of(call.arg(0)).lower(), write.key) for write in self.headers.writes):
            self.headers.change(Operation.REMOVE, call)
        return self

    def _send(self, payload: Val, span: Span) -> Val:
        """Send a payload. Without a type, Fastify sends a string as plain text and an object as JSON."""
        is_html = self.headers.is_html
        return self.finish(RequestEnding(span, is_html=bool(is_html) if isinstance(payload, (Text, Obj)) else is_html))

    def _end_raw(self, call: Call) -> Val:
        """Send through Node's response, which has none of the reply's headers and runs no hook."""
        status = web.status_of(self.raw.props["statusCode"], 200)
        is_html = self.raw.headers.is_html or web.looks_like_html(call.arg(0))
        self.endings.append(RequestEnding(call.span, self.raw.headers.writes, status, None, is_html))
        self.runtime.write(self, "sent", Scalar(status < 300, call.span))
        return web.FetchResponse(self.runtime, call.span, status, is_html)
