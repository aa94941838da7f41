"""This module models a Fastify instance: the hooks, decorators and routes that one plugin adds."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from functools import partial

from embedlint.core.source import Span
from embedlint.core.urls import Url
from embedlint.core.values import HOLE, Text
from embedlint.hosting.frameworks.javascript.call_routers import CallRouter, flattened
from embedlint.hosting.frameworks.javascript.fastify_reply import BEFORE_HANDLER, ON_SEND, FastifyHook, FastifyReply
from embedlint.hosting.frameworks.javascript.runtime import Runtime, unwrapped_function
from embedlint.hosting.frameworks.javascript.servers import chainable_no_op
from embedlint.hosting.frameworks.javascript.web import StandIn
from embedlint.interp.js.choices import is_nullish
from embedlint.interp.js.coercion import string_of
from embedlint.interp.js.machine import Call, Native
from embedlint.interp.js.members import copy_properties
from embedlint.interp.js.modules import Module
from embedlint.interp.js.objects import Callee, External, Obj, Val, options_of

OPTIONAL_SLASH = "{/}"
SKIP_OVERRIDE = "skip-override"  # the mark that fastify-plugin puts on a function
_CHAINABLE = (
    *("post", "put", "patch", "delete", "options", "head", "withTypeProvider", "decorateRequest", "addSchema"),
    *("setErrorHandler", "setValidatorCompiler", "setSerializerCompiler", "addContentTypeParser"),
)

# Sets a package's plugin up on an instance, with the options that it is registered with.
PluginModel = Callable[[Runtime, "FastifyInstance", Val, Span], None]


class FastifyRoute(Native):
    """This is a layer's handler. It gets a `FastifyReply` that has the hooks of `instance` and of `options`."""

    instance: FastifyInstance
    options: Obj
    is_fallback = False  # it answers only what no other route does


class FastifyInstance(StandIn):
    """A plugin is given this. It has its ancestors' hooks and decorators, and its own stay hidden from them."""

    runtime: Runtime

    def __init__(
        self,
        runtime: Runtime,
        router: CallRouter,
        plugins: Mapping[str, PluginModel],
        parent: FastifyInstance | None = None,
        prefix: str = "",
    ) -> None:
        super().__init__(runtime, router.span, **dict.fromkeys(_CHAINABLE, chainable_no_op))
        self.router, self.prefix, self._plugins = router, prefix, plugins
        self.lineage: tuple[FastifyInstance, ...] = (*parent.lineage, self) if parent else (self,)
        self.hooks: list[FastifyHook] = parent.hooks if parent else []  # of the whole application, in order
        # Plugins and hooks wait here until the code that adds them has ended, or awaits one of them.
        self._queue: list[Callable[[], Val]] = parent._queue if parent else []
        self.reply_members: dict[str, Val] = {}
        # A member that the project did not add comes from a package's plugin, as `csrfProtection` does.
        self.proto = parent or External(self.span, "fastify", ("()",))
        self.define(register=self._register, prefix=Text(prefix, self.span), after=self._after, ready=self._after)
        self.define(addHook=self._add_hook, use=self._use, decorate=self._decorate, decorateReply=self._decorate_reply)
        self.define(get=self._get, all=self._get, route=self._route, setNotFoundHandler=self._set_not_found_handler)

    def child(self, prefix: str) -> FastifyInstance:
        joined = self.prefix.rstrip("/") + "/" + prefix.lstrip("/") if prefix else self.prefix
        return FastifyInstance(self.runtime, self.router, self._plugins, self, joined)

    def load(self, plugin: Val, options: Val, span: Span, prefix: str | None) -> Val:
        """Run a plugin. It gets a child under `prefix`, unless that is `None` or fastify-plugin has marked it."""
        runtime = self.runtime
        plugin = runtime.get(plugin, "default", span) if isinstance(plugin, Module) else plugin
        if isinstance(plugin, External) and plugin.package in self._plugins:
            self._plugins[plugin.package](runtime, self, options, span)
        elif isinstance(function := unwrapped_function(plugin), Callee):
            instance = self if prefix is None or SKIP_OVERRIDE in function.props else self.child(prefix)
            runtime.call(function, [instance, options, Native(span, chainable_no_op)], span)
            self.run_queue()
        else:
            self.add_hook("onRequest", plugin, span)  # for whatever hooks it may add
        return self

    def run_queue(self) -> None:
        """Run what is waiting, in order. What one step adds runs before the next."""
        steps = [*self._queue]
        self._queue.clear()
        for step in steps:
            step()
            self.run_queue()

    def _enqueue(self, call: Call, step: Callable[[], Val]) -> Val:
        self._queue.append(partial(self.runtime.maybe, step) if self.runtime.undecided else step)
        is_awaited = call.span.source.text[: call.span.start].rstrip().endswith("await")
        if is_awaited and not self.runtime.undecided:
            self.run_queue()
        return self

    def add_hook(self, stage: str, function: Val, span: Span) -> Val:
        for one, is_sure in flattened([function]):
            self.hooks.append(FastifyHook(stage, one, self, span, is_sure and not self.runtime.undecided))
        return self

    def add_route(self, route: FastifyRoute, path: str, options: Mapping[str, Val], is_page: bool = True) -> None:
        if self.prefix and path == "/":
            whole = self.prefix if self.prefix.endswith("/") else self.prefix + OPTIONAL_SLASH
        else:
            whole = self.prefix.rstrip("/") + path if path.startswith("/") else self.prefix + path
        route.instance, route.options = self, self.runtime.object(route.span, {"config": Obj(route.span), **options})
        route.options.props["url"] = Text(whole.removesuffix(OPTIONAL_SLASH), route.span)
        self.router.add(Text(whole, route.span), [route], route.span, is_route=is_page)

    def reply_to(self, url: Url, options: Obj) -> FastifyReply:
        """Return a reply with this instance's hooks, whether they were added before or after the route."""
        hooks = [hook for hook in self.hooks if hook.instance in self.lineage]
        hooks += [
            FastifyHook(stage, function, self, options.span, is_sure)
            for stage in (*BEFORE_HANDLER, ON_SEND)
            for function, is_sure in flattened([options.props[stage]] if stage in options.props else [])
            if not is_nullish(function)
        ]
        if HOLE in options.props:
            hooks.append(FastifyHook("preHandler", options.props[HOLE], self, options.span, True))
        reply = FastifyReply(self.runtime, url, options, hooks)
        reply.define(server=self)
        reply.request.define(server=self)
        for instance in self.lineage:
            reply.define(**instance.reply_members)
        return reply

    def _register(self, call: Call) -> Val:
        runtime, span, options = self.runtime, call.span, call.arg(1)
        options = runtime.call(options, [self], span) if isinstance(options, Callee) else options
        options = runtime.object(span) if is_nullish(options) else options
        prefix = prefix_in(runtime, options, span)
        loads = [partial(self.load, plugin, options, span, prefix) for plugin in options_of(call.arg(0))]
        return self._enqueue(call, partial(runtime.choose, loads))

    def _after(self, call: Call) -> Val:
        return self._enqueue(call, partial(self.runtime.call, call.arg(0), [], call.span))

    def _add_hook(self, call: Call) -> Val:
        return self._enqueue(call, partial(self.add_hook, string_of(call.arg(0)), call.arg(1), call.span))

    def _use(self, declared: Call) -> Val:
        """Add Express's middleware, which @fastify/middie and @fastify/express run on Node's own objects."""
        runtime, base = self.runtime, declared.string(0)
        is_below = re.compile(re.escape((self.prefix + base if base else "").rstrip("/")) + "(/|$)").match

        def run(middleware: Val, call: Call) -> Val:
            reply = reply_in(call.arg(1))
            if not is_below(reply.url.path):
                return reply
            return runtime.call(middleware, [reply.request.props["raw"], reply.raw, call.arg(2)], declared.span)

        for middleware in declared.args if base is None else declared.args[1:]:
            hook = Native(declared.span, partial(run, middleware))
            self._enqueue(declared, partial(self.add_hook, "onRequest", hook, declared.span))
        return self

    def _decorate(self, call: Call) -> Val:
        self.runtime.write(self, string_of(call.arg(0)), call.arg(1))
        return self

    def _decorate_reply(self, call: Call) -> Val:
        if isinstance(call.arg(1), Callee):
            self.reply_members[string_of(call.arg(0))] = call.arg(1)
        return self

    def _get(self, call: Call) -> Val:
        has_options = len(call.args) > 2 or isinstance(call.arg(1), Obj)
        options = self._copy(call.arg(1), call.span) if has_options else {}
        handler = options.get("handler") or call.arg(2 if has_options else 1)
        self.add_route(self._calling(handler, call.span), string_of(call.arg(0)), options)
        return self

    def _route(self, call: Call) -> Val:
        method, url, path, handler = call.options(0, "method", "url", "path", "handler")
        if any(string_of(name).upper() in ("GET", HOLE) for name, _ in flattened([method])):
            written = string_of(path if is_nullish(url) else url)
            self.add_route(self._calling(handler, call.span), written, self._copy(call.arg(0), call.span))
        return self

    def _set_not_found_handler(self, call: Call) -> Val:
        has_options = not isinstance(unwrapped_function(call.arg(0)), Callee)
        route = self._calling(call.arg(1 if has_options else 0), call.span)
        route.is_fallback = True
        for path in ("/*", "") if self.prefix else ("/*",):
            self.add_route(route, path, self._copy(call.arg(0), call.span) if has_options else {})
        return self

    def _copy(self, options: Val, span: Span) -> dict[str, Val]:
        copy = self.runtime.object(span)
        copy_properties(self.runtime, copy, options, span)
        return copy.props

    def _calling(self, handler: Val, span: Span) -> FastifyRoute:
        def run(call: Call) -> Val:
            reply = reply_in(call.arg(0))
            if reply.run_hooks():
                reply.run_handler(handler, self)
            return reply

        return FastifyRoute(span, run)


def prefix_in(runtime: Runtime, options: Val, span: Span) -> str:
    prefix = runtime.get(options, "prefix", span)
    return "" if is_nullish(prefix) else string_of(prefix)


def reply_in(value: Val) -> FastifyReply:
    """Return a value that only the model can have passed, as the reply that it is."""
    assert isinstance(value, FastifyReply)
    return value
