"""This module models Fastify: a tree of plugins, whose routes have the hooks of their own and of those above."""

from __future__ import annotations

import re
from collections.abc import Sequence

from embedlint.core.urls import Url
from embedlint.core.values import Scalar
from embedlint.hosting.common.patterns import PathPattern, compile_route
from embedlint.hosting.frameworks.header_writes import HeaderWrites
from embedlint.hosting.frameworks.javascript.call_routers import CallRouter, MatchedLayer
from embedlint.hosting.frameworks.javascript.endings import RequestEnding
from embedlint.hosting.frameworks.javascript.fastify_instance import (
    OPTIONAL_SLASH,
    SKIP_OVERRIDE,
    FastifyInstance,
    FastifyRoute,
)
from embedlint.hosting.frameworks.javascript.fastify_plugins import PLUGINS
from embedlint.hosting.frameworks.javascript.recorder import route_write
from embedlint.hosting.frameworks.javascript.servers import UNANSWERED, ServerFramework
from embedlint.interp.js.choices import is_nullish
from embedlint.interp.js.coercion import truth
from embedlint.interp.js.machine import Call
from embedlint.interp.js.objects import Callee, Obj, Val
from embedlint.project.files import Project

_DEFAULT_DIRECTIVES = "helmet:contentSecurityPolicy.getDefaultDirectives"


class Fastify(ServerFramework):
    stack = "Fastify"
    creation = r"""\b[fF]astify(["']\))?(\.default)?(<[^()]*>)?\("""
    factory_package = "fastify"

    def __init__(self, project: Project, package: str) -> None:
        super().__init__(project, package)
        self._roots: dict[CallRouter, FastifyInstance] = {}
        self.runtime.library |= {
            **dict.fromkeys(("fastify:", "fastify:fastify"), self._application),
            **dict.fromkeys(("fastify-plugin:", "fastify-plugin:fastifyPlugin"), _fastify_plugin),
            f"@fastify/{_DEFAULT_DIRECTIVES}": self.runtime.library[_DEFAULT_DIRECTIVES],
        }

    def finish_loading(self) -> None:
        for root in self._roots.values():
            self.runtime.guarded(root.span, root.run_queue)

    def handle(self, application: CallRouter, url: Url) -> Sequence[RequestEnding]:
        endings: list[RequestEnding] = []
        unanswered: list[HeaderWrites] = []
        for matched in sorted(application.matching_layers(lambda: url.path), key=_precedence):
            route = matched.layer.handler
            assert isinstance(route, FastifyRoute)
            with self.runtime.isolation():
                reply = route.instance.reply_to(url, route.options)
                self.runtime.call(route, [reply], route.span)
            if matched.layer.pattern is None:  # most likely the page of some other path
                unanswered += [ending.writes for ending in reply.endings]
                continue
            endings += reply.endings
            if reply.endings and matched.certain:
                return endings
        reply = self._roots[application].reply_to(url, Obj(application.span, {"config": Obj(application.span)}))
        if reply.run_hooks():
            reply.finish(RequestEnding(application.span))
        writes = self.runtime.recorder.one_of([*unanswered, *(ending.writes for ending in reply.endings[-1:])] or [()])
        return [*endings, RequestEnding(application.span, writes, UNANSWERED)]

    def middleware_for(self, name: str, route: str, policy: str) -> str:
        setting = route_write('request.url.split("?")[0]', route, policy, "reply.header(")
        return f'// below all other hooks\n{name}.addHook("onSend", async (request, reply) => {{ {setting} }});'

    def _application(self, call: Call) -> Val:
        def option(name: str) -> Val:
            nested, top = call.options(0, "routerOptions", name)
            return top if is_nullish(nested) else self.runtime.get(nested, name, call.span)

        strict = not truth(option("ignoreTrailingSlash"))
        sensitive = is_nullish(option("caseSensitive")) or truth(option("caseSensitive")) is not False

        def compile_path(path: str, prefix: bool) -> PathPattern:
            source = re.sub(r"\*$", "(.*)", re.sub(r"(?<=\()\^|\$(?=\))", "", path))
            source = source.replace(OPTIONAL_SLASH, f"{OPTIONAL_SLASH}?")
            return compile_route(source if strict else source.rstrip("/"), strict=strict, sensitive=sensitive)

        router = CallRouter(self.runtime, call.span, compile_path)
        self.applications.append(router)
        self._roots[router] = FastifyInstance(self.runtime, router, PLUGINS)
        return self._roots[router]


def _fastify_plugin(call: Call) -> Val:
    """Mark a plugin as one that adds to the instance that registers it."""
    plugin = call.arg(0)
    if isinstance(plugin, Callee) and not truth(call.options(1, "encapsulate")[0]):
        plugin.props[SKIP_OVERRIDE] = Scalar(True, call.span)
    return plugin


def _precedence(matched: MatchedLayer) -> tuple[bool, bool, list[tuple[bool, bool]]]:
    """Sort as Fastify's router does: segment by segment, a fixed one before a parameter, and that before a wildcard."""
    route, segments = matched.layer.handler, matched.layer.path.split("/")
    is_fallback = isinstance(route, FastifyRoute) and route.is_fallback
    kinds = [("*" in segment, ":" in segment) for segment in segments]
    return matched.layer.pattern is not None, is_fallback, kinds


discover = Fastify.discover
