"""Flask: routes, blueprints, `after_request` and Talisman."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from functools import partial

from embedlint.core.values import HOLE
from embedlint.hosting.common.directives import MAX_NESTING
from embedlint.hosting.common.interface import Host, Mount, Response
from embedlint.hosting.common.samples import route_name
from embedlint.hosting.frameworks.python import response_makers, talisman
from embedlint.hosting.frameworks.python.application import (
    PythonApplication,
    PythonEndpoint,
    name_of,
    path_test,
    quoted,
    snippet,
)
from embedlint.hosting.frameworks.python.instances import application_name, find_applications, library_part
from embedlint.hosting.frameworks.python.request import RequestObject
from embedlint.hosting.frameworks.python.response_object import ResponseObject, responses_in
from embedlint.hosting.frameworks.python.web_interpreter import WebInterpreter
from embedlint.interp.python.objects import (
    UNKNOWN,
    Arguments,
    DictValue,
    ExternalObject,
    Guards,
    ListValue,
    PythonClass,
    PythonFunction,
    PythonInstance,
    Value,
    either,
    options_of,
    string_of,
    unwrap,
)
from embedlint.project.files import Project
from embedlint.project.paths import folder_of, join

_REGISTERS = (b".route(", b"after_request", b"after_app_request", b"add_url_rule", b"Talisman", b"@app.", b"bp.get(")
_LEAVES_SOMETHING = re.compile(r"after_this_request|\b(?:g|request)\.\w+ *=[^=]")  # for a later hook to find


def discover(project: Project, candidates: list[str]) -> Iterator[Host]:
    for python, app in find_applications(project, candidates, ("flask.Flask()",), _REGISTERS, _model):
        yield _Flask(python, app).host()


def _model(python: WebInterpreter) -> None:
    def make_response(call: Arguments) -> Value:
        return _as_responses(python, call.get(0) if len(call.positional) == 1 else ListValue(call.positional), call)

    python.known |= {
        **response_makers.named(
            "flask flask.templating", "render_template stream_template", response_makers.renders(python, 0)
        ),
        **response_makers.named(
            "flask flask.json werkzeug.utils", "redirect jsonify", response_makers.sends_no_page(python)
        ),
        **response_makers.named(
            "flask flask.Flask()", "send_file send_from_directory send_static_file", response_makers.sends_file(python)
        ),
        **response_makers.named("flask flask.helpers flask.Flask()", "make_response", make_response),
        "flask.render_template_string": response_makers.wraps_body(python, is_html=True),
        "flask.Response": response_makers.wraps_body(python),
        **talisman.model(python),
    }


def _as_responses(python: WebInterpreter, result: Value, call: Arguments) -> Value:
    """A view may return a response, a body, or a tuple of a body with a status or headers."""
    responses = []
    for option in options_of(result):
        body, *rest = option if isinstance(option, ListValue) and 1 < len(option) < 4 else [option]
        if body is None or isinstance(body, DictValue | ListValue):
            body = python.new_response(call.span, False)
        elif not isinstance(body, ResponseObject):
            body = response_makers.wraps_body(python)(Arguments(call.span, [body]))
        headers = rest[-1] if len(rest) == 2 or (rest and isinstance(rest[0], DictValue | ListValue)) else None
        responses.append(response_makers.finished(python, body, rest[0] if rest else None, headers, call))
    return either(responses)


class _Flask(PythonApplication):
    stack = "Flask"

    def __init__(self, python: WebInterpreter, app: ExternalObject) -> None:
        assert app.call
        super().__init__(python, app.call.span)
        self._app = app
        # By the call that made their application or blueprint, in the order of registration.
        self._hooks: dict[Arguments | None, list[tuple[str, Value, Guards]]] = {}
        self._this_request: list[tuple[Value, Guards]] = []
        self.prepare(lambda: self._register(app, "", (), ()))
        # Werkzeug prefers a fixed segment to a parameter, whatever the order of the rules.
        self.endpoints.sort(key=_generality)
        static = string_of(app.call.get(2, "static_folder", self.text("static"))).rpartition(HOLE)[2]
        prefix = app.call.get(1, "static_url_path") or self.text("/" + static.rstrip("/").rpartition("/")[2])
        folder = join(folder_of(self.span.path), static)
        if static and folder in python.project.folders and HOLE not in string_of(prefix):
            self.mounts.append(Mount(folder, string_of(prefix).rstrip("/") + "/"))

    def _register(self, owner: ExternalObject, prefix: str, within: tuple[Arguments, ...], guards: Guards) -> None:
        is_new = owner.call not in self._hooks
        hooks = self._hooks.setdefault(owner.call, [])
        for method, call, rule, own in self.uses(owner):
            if method in ("route()()", "get()()") and rule:
                self._add(rule, call.get(0), prefix, within)
            elif method == "add_url_rule()":
                self._add(call, call.get(2, "view_func"), prefix, within)
            elif method == "register_blueprint()" and len(within) < MAX_NESTING:
                blueprint = library_part(call.get(0, "blueprint"))
                if blueprint and (made := blueprint.call) and made not in within:
                    inner = call.get(None, "url_prefix") or made.get(None, "url_prefix") or self.text("")
                    self._register(blueprint, _joined(prefix, string_of(inner)), (*within, made), (*guards, *own))
            elif is_new and method == talisman.INSTALLED:
                hooks.append(("after", ExternalObject(method, None, call), own))
            elif is_new and method in ("after_request()", "before_request()"):
                hooks.append((method.partition("_")[0], call.get(0), own))
            elif is_new and method in ("after_app_request()", "before_app_request()"):
                self._hooks[self._app.call].append((method.partition("_")[0], call.get(0), (*guards, *own)))

    def _add(self, rule: Arguments, view: Value, prefix: str, within: tuple[Arguments, ...]) -> None:
        function = unwrap(view)[0]
        stated = rule.get(1, "endpoint") or (
            function.call.get(0) if isinstance(function, ExternalObject) and function.call else None
        )
        blueprint = ".".join(string_of(made.get(0, "name")) for made in within)
        name = (f"{blueprint}." if within else "") + (name_of(view) if stated is None else string_of(stated))
        path = _joined(prefix, string_of(rule.get(0, "rule")))
        self.add_rule(path, view, rule, within, endpoint=name, blueprint=blueprint, url_rule=path)

    def request(self, path: str, found: PythonEndpoint | None) -> PythonInstance:
        def name(key: str) -> Value:
            value = found.names.get(key, HOLE) if found else HOLE
            return UNKNOWN if HOLE in value else self.text(value) if value else None

        request = RequestObject(
            self.python.environment,
            self.span,
            path=self.text(path),
            method=self.text("GET"),
            endpoint=name("endpoint"),
            blueprint=name("blueprint"),
            url_rule=PythonInstance(rule=name("url_rule"), endpoint=name("endpoint")),
        )
        self._this_request = []
        self.python.known |= {
            "flask.request": request,
            "flask.g": PythonInstance(),
            "flask.current_app": self._app,
            "flask.after_this_request": lambda call: self._this_request.append((call.get(0), self.python.guards)),
        }
        return request

    def view(self, found: PythonEndpoint, request: PythonInstance) -> Value:
        view = unwrap(found.view)[0]
        if isinstance(view, ExternalObject) and view.call and isinstance(of := view.call.named.get(""), PythonClass):
            instance = PythonInstance(of)
            methods = (self.python.attribute(instance, name) for name in ("get", "dispatch_request"))
            result = self.call(next((method for method in methods if isinstance(method, PythonFunction)), None))
        else:
            result = self.call(found.view)
        return _as_responses(self.python, result, Arguments(found.span))

    def handle(self, request: PythonInstance, found: PythonEndpoint | None, inner: Callable[[], Value]) -> Value:
        hooks = [hook for owner in (self._app.call, *(found.within if found else ())) for hook in self._hooks[owner]]
        before, after = (
            [(hook, guards) for when, hook, guards in hooks if when == stage] for stage in ("before", "after")
        )
        for hook, guards in before:
            if isinstance(function := unwrap(hook)[0], PythonFunction) and _LEAVES_SOMETHING.search(function.span.text):
                self.under(guards, partial(self.call, hook))
        result = inner()
        for hook, guards in (*self._this_request, *reversed(after)):
            if isinstance(hook, ExternalObject) and hook.last_name == talisman.INSTALLED:
                for response in responses_in(result):
                    talisman.apply(hook, response, unwrap(found.view)[1] if found else [], guards)
            else:
                result = self.pages(self.under(guards, partial(self.call, hook, result)), result)
        return result

    def advise(self, route: str, response: Response, value: str) -> str:
        lines = [
            f"@{application_name(self.span)}.after_request",
            f"def policy_of_{route_name(route)}(response):",
            f"    if {path_test(route, 'request.path')}:",
            f'        response.headers["Permissions-Policy"] = {quoted(value)}',
            "    return response",
        ]
        where = f"Right after the application is made at {self.span.place}, because the first hook runs last:"
        return snippet(where, lines, ["from flask import request"])


def _joined(prefix: str, rule: str) -> str:
    return f"{prefix.rstrip('/')}/{rule.lstrip('/')}" if rule else prefix


def _generality(endpoint: PythonEndpoint) -> list[tuple[bool, bool]]:
    return [(":" in segment, segment.endswith("*")) for segment in endpoint.route.split("/")]
