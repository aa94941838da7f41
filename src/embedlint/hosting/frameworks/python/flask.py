"""Model Flask's routes, blueprints, configuration and `after_request`."""

from __future__ import annotations

import re
from dataclasses import replace
from functools import partial

from embedlint.core.source import Span
from embedlint.core.values import HOLE, Text
from embedlint.hosting.common.directives import MAX_NESTING
from embedlint.hosting.common.interface import Mount, Response
from embedlint.hosting.common.samples import route_name
from embedlint.hosting.frameworks.python import talisman
from embedlint.hosting.frameworks.python.advice import application_name, path_test, quoted, snippet
from embedlint.hosting.frameworks.python.application import ClassView, PythonEndpoint
from embedlint.hosting.frameworks.python.responses import in_modules, rendering, send_file, send_no_page, wrap_body
from embedlint.hosting.frameworks.python.routers import PythonRouter, RoutedApplication, RouterCall, router_in
from embedlint.interp.conditions import Guards
from embedlint.interp.generic.languages.python import function_name, unwrap
from embedlint.interp.generic.languages.python_functions import argument, text_of
from embedlint.interp.generic.languages.python_modules import PythonModule
from embedlint.interp.generic.state import Work
from embedlint.interp.generic.symbols import Type
from embedlint.interp.generic.values import (
    ABSENT,
    FunctionValue,
    Invocation,
    ObjectValue,
    TableValue,
    UnknownValue,
    Value,
    is_dict,
    table_of,
)
from embedlint.project.paths import folder_of, join

_LEAVES_SOMETHING = re.compile(r"after_this_request|\b(?:g|request)\.\w+ *=[^=]")  # for a later hook to find


class Flask(RoutedApplication):
    STACK = "Flask"
    CLASSES = ("flask.Flask",)
    REGISTERS = (b".route(", b"after_request", b"after_app_request", b"add_url_rule", b"Talisman", b"@app.", b"bp.get(")
    VALUES = {"flask_talisman.DENY": "DENY", "flask_talisman.SAMEORIGIN": "SAMEORIGIN"}

    def set_up(self) -> None:
        # By the call that made their application or blueprint, in the order of registration.
        self._hooks: dict[Invocation, list[RouterCall]] = {}
        self._this_request: list[RouterCall] = []
        made = self.router.made_by
        self._register(self.router, "", (), ())
        # Werkzeug prefers a fixed segment to a parameter, whatever the order of the rules.
        self.endpoints.sort(key=lambda route: [(":" in part, part.endswith("*")) for part in route.route.split("/")])
        static = text_of(argument(made, 2, "static_folder", self.text("static"))).rpartition(HOLE)[2]
        prefix = text_of(argument(made, 1, "static_url_path") or self.text("/" + static.rstrip("/").rpartition("/")[2]))
        folder = join(folder_of(self.span.path), static)
        if static and folder in self.project.folders and HOLE not in prefix:
            self.mounts.append(Mount(folder, prefix.rstrip("/") + "/"))

    def _register(self, router: PythonRouter, prefix: str, within: tuple[Invocation, ...], guards: Guards) -> None:
        is_new = router.made_by not in self._hooks
        hooks = self._hooks.setdefault(router.made_by, [])
        for call, own, function in router.calls:
            if call.name in ("route", "get", "add_url_rule"):
                self._add(call, function or call.get(2, "view_func"), prefix, within)
            elif call.name == "register_blueprint" and len(within) < MAX_NESTING:
                blueprint = router_in(call.get(0, "blueprint"))
                if blueprint and (made := blueprint.made_by) not in within:
                    inner = argument(call, None, "url_prefix") or argument(made, None, "url_prefix")
                    self._register(blueprint, _joined(prefix, text_of(inner)), (*within, made), (*guards, *own))
            elif is_new and call.name in (talisman.INSTALLED, "after_request", "before_request"):
                hooks.append(RouterCall(call, own))
            elif is_new and call.name in ("after_app_request", "before_app_request"):
                self._hooks[self.router.made_by].append(RouterCall(call, (*guards, *own)))

    def _add(self, rule: Invocation, view: Value, prefix: str, within: tuple[Invocation, ...]) -> None:
        function = unwrap(view)[0]
        stated = argument(rule, 1, "endpoint") or (function.made_by.get(0) if isinstance(function, ClassView) else None)
        blueprint = ".".join(text_of(made.get(0, "name")) for made in within)
        name = (f"{blueprint}." if within else "") + (function_name(view) if stated is None else text_of(stated))
        path = _joined(prefix, text_of(rule.get(0, "rule")))
        self.add_rule(path, view, (*within, rule), endpoint=name, blueprint=blueprint, url_rule=path)

    def describe_request(self, endpoint: PythonEndpoint | None) -> dict[str, Value]:
        def name(key: str) -> Value:
            value = endpoint.names[key] if endpoint else HOLE
            return UnknownValue(self.span) if HOLE in value else value or None

        rule = self.holding(rule=name("url_rule"), endpoint=name("endpoint"))
        return {
            "path": self.exchange.path,
            "endpoint": name("endpoint"),
            "blueprint": name("blueprint"),
            "url_rule": rule,
        }

    def context_variables(self) -> dict[str, Value]:
        self._this_request = []
        return {"flask.request": self.request, "flask.g": self.holding(), "flask.current_app": self.router}

    def run_view(self, endpoint: PythonEndpoint, span: Span) -> Value:
        return self._as_response(self.call(endpoint.view), span)

    def run_class_view(self, view: Invocation, call: Invocation) -> Value:
        kind = view.receiver
        method = next(filter(kind.find, ("get", "dispatch_request")), None) if isinstance(kind, Type) else None
        return self.evaluator.invoke_method(ObjectValue(kind, call.span), method, call.span) if method else None

    def _as_response(self, result: Value, span: Span) -> Value:
        """A view may return a response, a body, or a tuple of a body with a status or headers."""

        def convert(body: Value, *rest: Value) -> Value:
            make = send_no_page if isinstance(body, TableValue) else wrap_body
            response = make(self, Invocation(span, [body]))
            headers = rest[-1] if len(rest) == 2 or (rest and isinstance(rest[0], TableValue)) else None
            return response.finish(rest[0] if rest else None, headers, span)

        def unpack(option: Value) -> Value:
            is_tuple = isinstance(option, TableValue) and not is_dict(option) and 1 < len(option.entries) < 4
            body, *rest = option.entries.values() if is_tuple else [option]
            return self.evaluator.for_each_option(body, lambda one: convert(one, *rest))

        return self.evaluator.for_each_option(result, unpack)

    def run_middleware(self, endpoint: PythonEndpoint | None, inner: Work) -> Value:

        owners = (self.router.made_by, *(endpoint.calls[:-1] if endpoint else ()))
        hooks = [hook for owner in owners for hook in self._hooks[owner]]
        for call, guards, _ in hooks:
            function = unwrap(call.get(0))[0] if call.name.startswith("before") else None
            if isinstance(function, FunctionValue) and _LEAVES_SOMETHING.search(function.function.span.text):
                self.evaluator.run_guarded(guards, partial(self.call, call.get(0)))
        result = inner()
        for hook in (*self._this_request, *reversed(hooks)):
            if not hook.call.name.startswith("before"):
                result = self._run_after(hook, endpoint, result)
        return result

    def _run_after(self, hook: RouterCall, endpoint: PythonEndpoint | None, result: Value) -> Value:
        def run(response: Value) -> Value:
            if hook.call.name == talisman.INSTALLED:
                talisman.apply(hook.call, response, unwrap(endpoint.view)[1] if endpoint else [])
                return response
            return self.pages(self.call(hook.call.get(0), response), lambda: response)

        run_for_each = partial(self.evaluator.for_each_option, result, run)
        return self.evaluator.run_guarded(hook.guards, run_for_each, lambda: result)

    def _make_response(self, call: Invocation) -> Value:
        given = call.get(0) if len(call.arguments) == 1 else table_of(call.span, call.arguments)
        return self._as_response(given, call.span)

    def _after_this_request(self, call: Invocation) -> None:
        self._this_request.append(RouterCall(call, self.evaluator.guards))

    def _install_talisman(self, call: Invocation) -> Value:
        if router := router_in(call.get(0, "app")):
            router.record(replace(call, name=talisman.INSTALLED))
        return ABSENT

    def _load_config(self, call: Invocation) -> Value:
        """Handle the methods of `app.config`. After one that reads something unknown, no key is known."""
        config, source = call.receiver, call.get(0)
        if not isinstance(config, TableValue):
            return ABSENT
        if call.name == "from_mapping":
            return self.evaluator.send(config, replace(call, name="update"))
        if call.name == "from_object":
            source = self.modules.dotted(source.value, call.span) if isinstance(source, Text) else source
        kind = source.type if isinstance(source, ObjectValue) else source
        names = [name for ancestor in kind.lineage for name in ancestor.members] if isinstance(kind, Type) else []
        names += source.scope.entries if isinstance(source, PythonModule) else []
        if not names:
            config.entries = {}
        for name in filter(str.isupper, names):
            self.evaluator.put(config, self.text(name), self.evaluator.member(source, name, call.span))
        return None

    def advise(self, route: str, response: Response, policy: str) -> str:
        lines = [
            f"@{application_name(self.span)}.after_request",
            f"def policy_of_{route_name(route)}(response):",
            f"    if {path_test(route, 'request.path')}:",
            f'        response.headers["Permissions-Policy"] = {quoted(policy)}',
            "    return response",
        ]
        where = f"Right after the application is made at {self.span.place}, because the first hook runs last:"
        return snippet(where, lines, ["from flask import request"])

    CALLS = {
        in_modules("flask flask.templating", "render_template stream_template"): rendering(0),
        in_modules("flask flask.json werkzeug.utils", "redirect jsonify"): send_no_page,
        in_modules("flask Flask()", "send_file send_from_directory send_static_file"): send_file,
        in_modules("flask flask.helpers Flask()", "make_response"): _make_response,
        "flask.render_template_string flask.Response": wrap_body,
        "flask.after_this_request": _after_this_request,
        "flask_talisman.Talisman flask_talisman.Talisman().init_app": _install_talisman,
        ".from_object .from_mapping .from_pyfile .from_envvar .from_file .from_prefixed_env": _load_config,
    }


def _joined(prefix: str, rule: str) -> str:
    return f"{prefix.rstrip('/')}/{rule.lstrip('/')}" if rule else prefix


discover = Flask.discover
