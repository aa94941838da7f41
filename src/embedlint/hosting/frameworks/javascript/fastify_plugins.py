"""This module models the plugins that packages supply for Fastify: helmet, static files, templates and autoload."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import partial
from urllib.parse import unquote

from embedlint.core.headers import CSP
from embedlint.core.source import Span
from embedlint.core.values import HOLE, Scalar, Text, Unknown
from embedlint.hosting.frameworks.header_writes import HeaderWrites, unknown_writes
from embedlint.hosting.frameworks.javascript.call_routers import flattened
from embedlint.hosting.frameworks.javascript.endings import RequestEnding, file_ending
from embedlint.hosting.frameworks.javascript.fastify_instance import (
    FastifyInstance,
    FastifyRoute,
    PluginModel,
    prefix_in,
    reply_in,
)
from embedlint.hosting.frameworks.javascript.fastify_reply import FastifyReply
from embedlint.hosting.frameworks.javascript.paths import absolute, in_project
from embedlint.hosting.frameworks.javascript.runtime import Runtime
from embedlint.hosting.frameworks.javascript.security_headers import helmet_writes
from embedlint.hosting.frameworks.javascript.servers import StaticMiddleware
from embedlint.interp.js.choices import is_nullish
from embedlint.interp.js.coercion import string_of, truth
from embedlint.interp.js.machine import Call, Native
from embedlint.interp.js.members import copy_properties
from embedlint.interp.js.modules import Module
from embedlint.interp.js.objects import Callee, Obj, Val
from embedlint.parsers import javascript
from embedlint.project.paths import folder_of, is_within, join

# With one of these options, @fastify/autoload may leave any file out.
_AUTOLOAD_FILTERS = ("ignorePattern", "ignoreFilter", "matchFilter", "scriptPattern", "indexPattern", "maxDepth")


class _StaticRoute(FastifyRoute, StaticMiddleware):
    """This is a route that sends the files of a folder."""


def _helmet(runtime: Runtime, instance: FastifyInstance, options: Val, span: Span) -> None:
    def writes(overrides: Val) -> HeaderWrites:
        merged = runtime.object(span)
        for source in (options, overrides):
            copy_properties(runtime, merged, source, span)
        made = helmet_writes(runtime, merged, span)
        if truth(runtime.get(merged, "enableCSPNonces", span)) is False or all(write.key != CSP for write in made):
            return made
        return made + unknown_writes(span, "the nonces of @fastify/helmet are not modelled", [CSP])

    def apply(reply: FastifyReply, overrides: Val) -> Val:
        reply.raw.headers.add(writes(overrides))
        return reply

    def apply_for_route(reply: FastifyReply, own: Val) -> Val:
        switch = runtime.get(options, "global", span) if is_nullish(own) else own
        run = partial(apply, reply, own if isinstance(own, Obj) else Obj(span))
        return run() if is_nullish(switch) else runtime.when(switch, run, lambda: reply, span)

    def on_request(call: Call) -> Val:
        reply = reply_in(call.arg(1))
        if "helmet" in reply.route.props and not any(reply.route is options for options in declared_earlier):
            return apply_for_route(reply, reply.route.props["helmet"])
        return apply_for_route(reply, runtime.get(reply.route.props["config"], "helmet", span))

    # The plugin does not see the option of a route that is declared before it has loaded.
    declared_earlier = [
        layer.handler.options for layer in instance.router.layers if isinstance(layer.handler, FastifyRoute)
    ]
    instance.add_hook("onRequest", Native(span, on_request), span)
    instance.reply_members["helmet"] = _reply_method(span, lambda reply, call: apply(reply, call.arg(0)))


def _static(runtime: Runtime, instance: FastifyInstance, options: Val, span: Span) -> None:
    project = runtime.project
    root, index, set_headers, serve, decorate = (
        runtime.get(options, name, span) for name in ("root", "index", "setHeaders", "serve", "decorateReply")
    )
    base = prefix_in(runtime, options, span).rstrip("/")
    stated = [name for value, _ in flattened([index]) if (name := _text(value))]
    index_names = ["index.html"] if is_nullish(index) else stated

    def send(reply: FastifyReply, folder: str | None, name: str) -> Val:
        file = join(folder or "", name.lstrip("/"))
        # Older versions give `setHeaders` Node's response, and newer ones the reply.
        reply.define(setHeader=reply.raw.props["setHeader"])
        runtime.call(set_headers, [reply, Text(absolute(file), span), Unknown(span)], span)
        return reply.finish(file_ending(project, span, name, None if folder is None else file))

    def answer(folder: str | None, call: Call) -> Val:
        reply = reply_in(call.arg(0))
        path = unquote(reply.url.path).split("/", (instance.prefix.rstrip("/") + base).count("/") + 1)[-1]
        names = [path, *(join(path, name) for name in index_names)]
        if folder in project.folders:
            names = [name for name in names if join(folder or "", name) in project.files]
        else:
            names = [] if path else index_names  # The folder is built, and most likely has an index.
        return send(reply, folder, names[0]) if names and reply.run_hooks() else reply

    def send_file(reply: FastifyReply, call: Call) -> Val:
        other_root = call.options(1, "root")[0] if isinstance(call.arg(1), Obj) else call.arg(1)
        folder = in_project(root if is_nullish(other_root) else other_root, runtime.folder)
        return send(reply, folder, string_of(call.arg(0)))

    if _is_on(decorate):
        instance.reply_members["sendFile"] = _reply_method(span, send_file)
    for one, _ in flattened([root] if _is_on(serve) else []):
        folder = in_project(one, runtime.folder)
        route = _StaticRoute(span, partial(answer, folder))
        route.folder = folder if folder in project.folders else None
        instance.add_route(route, f"{base}/*", {}, is_page=False)


def _view(runtime: Runtime, instance: FastifyInstance, options: Val, span: Span) -> None:
    root, templates, layout, method = (
        runtime.get(options, name, span) for name in ("root", "templates", "layout", "propertyName")
    )
    folder = in_project(templates if is_nullish(root) else root, runtime.folder) or ""

    def template(name: Val) -> str | None:
        """Return a template. A folder that the project lacks is a built copy, so the name alone is looked up."""
        written = _text(name)
        return join(folder, written.lstrip("/")) if written and folder in runtime.project.folders else written

    def render(reply: FastifyReply, call: Call) -> Val:
        (own_layout,) = call.options(2, "layout")
        around = template(layout if is_nullish(own_layout) else own_layout)
        return reply.finish(RequestEnding(call.span, is_html=True, view=template(call.arg(0)), layout=around))

    name = _text(method) or "view"
    instance.reply_members |= dict.fromkeys((name, f"{name}Async"), _reply_method(span, render))


def _autoload(runtime: Runtime, instance: FastifyInstance, options: Val, span: Span) -> None:
    """Register each script of a folder, or only its index, under a prefix that is made of the subfolders' names."""
    project, option = runtime.project, partial(runtime.get, options, span=span)
    top = in_project(option("dir"), runtime.folder) or HOLE
    scripts = [path for path in project.ending(*javascript.SUFFIXES) if is_within(path, top) and ".d." not in path]
    if not scripts:
        instance.add_hook("onRequest", Unknown(span), span)
    hook_files = [path for path in scripts if re.search(r"(?i)/[_.]?auto_?hooks\.\w+$", path)]
    indexes = {folder_of(path): path for path in scripts if re.search(r"/index\.\w+$", path)}
    passed = runtime.object(span) if is_nullish(option("options")) else option("options")

    def has_hooks_of(path: str, hook_file: str) -> bool:
        if truth(option("cascadeHooks")):
            return is_within(path, folder_of(hook_file))
        return folder_of(path) == folder_of(hook_file)

    def load(path: str) -> Val:
        module, own_options = runtime.module(project.read(path)), runtime.object(span)
        own_prefix, config = (_export(runtime, module, name) for name in ("autoPrefix", "autoConfig"))
        config = runtime.call(config, [instance], span) if isinstance(config, Callee) else config
        for source in (config, passed):
            copy_properties(runtime, own_options, source, span)
        prefix = folder_of(path).removeprefix(top) if _is_on(option("dirNameRoutePrefix")) else ""
        prefix = prefix.replace("/_", "/:") if truth(option("routeParams")) else prefix
        prefix = prefix_in(runtime, own_options, span).rstrip("/") + (_text(own_prefix) or prefix)
        hooks = [file for file in hook_files if truth(option("autoHooks")) and has_hooks_of(path, file)]
        parent = instance.child("") if hooks else instance
        for file in sorted(hooks, key=folder_of):
            parent.load(runtime.module(project.read(file)), passed, span, None)
        return parent.load(module, own_options, module.span, prefix if _is_on(option("encapsulate")) else None)

    for path in sorted(scripts, key=lambda path: (folder_of(path), path)):
        if path in hook_files or indexes.get(folder_of(path), path) != path:
            continue
        if all(is_nullish(option(name)) for name in _AUTOLOAD_FILTERS):
            load(path)
        else:
            runtime.maybe(partial(load, path))


def _export(runtime: Runtime, module: Module, name: str) -> Val:
    """Return a setting that a file exports, or that it puts on its default export."""
    span = module.span
    if name not in span.source.text:
        return Scalar(None, span)
    default = runtime.get(module, "default", span)
    is_on_default = isinstance(default, Callee) and name in default.props
    return runtime.get(default if is_on_default else module, name, span)


def _reply_method(span: Span, run: Callable[[FastifyReply, Call], Val]) -> Native:
    return Native(span, lambda call: run(call.this, call) if isinstance(call.this, FastifyReply) else Unknown(span))


def _text(value: Val) -> str | None:
    return value.value if isinstance(value, Text) and HOLE not in value.value else None


def _is_on(option: Val) -> bool:
    """Return whether an option that is on by default may still be on."""
    return is_nullish(option) or truth(option) is not False


PLUGINS: dict[str, PluginModel] = {
    "@fastify/autoload": _autoload,
    "@fastify/helmet": _helmet,
    "@fastify/static": _static,
    "@fastify/view": _view,
    # Their names before Fastify 4
    "fastify-autoload": _autoload,
    "fastify-static": _static,
    "point-of-view": _view,
}
