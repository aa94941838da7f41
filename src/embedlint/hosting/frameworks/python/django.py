"""Django: the settings, and a request's way through `MIDDLEWARE` to a view."""

from __future__ import annotations

import operator
import re
from collections.abc import Callable, Iterator
from functools import partial

from embedlint.core.source import Span
from embedlint.core.values import HOLE, Text
from embedlint.hosting.common.interface import Host, Response
from embedlint.hosting.common.samples import route_name
from embedlint.hosting.frameworks.header_writes import Operation
from embedlint.hosting.frameworks.python import response_makers
from embedlint.hosting.frameworks.python.application import (
    PythonApplication,
    PythonEndpoint,
    path_test,
    quoted,
    snippet,
)
from embedlint.hosting.frameworks.python.django_middleware import MIDDLEWARE, MiddlewareCall
from embedlint.hosting.frameworks.python.django_settings import deployed_settings, include_settings
from embedlint.hosting.frameworks.python.django_urls import endpoints_in
from embedlint.hosting.frameworks.python.django_views import run_class_view
from embedlint.hosting.frameworks.python.request import RequestObject
from embedlint.hosting.frameworks.python.response_object import ResponseObject, responses_in
from embedlint.hosting.frameworks.python.web_interpreter import WebInterpreter
from embedlint.interp.conditions import Question
from embedlint.interp.python.objects import (
    UNKNOWN,
    Arguments,
    ExternalObject,
    Guards,
    ListValue,
    Maybe,
    PythonClass,
    PythonFunction,
    PythonInstance,
    PythonScope,
    Value,
    certain_part,
    either,
    items_of,
    options_of,
    string_of,
    truth,
    unwrap,
)
from embedlint.project.files import Project
from embedlint.project.paths import folder_of, is_within, join, lineage

_SETTING = re.compile(r"(?m)^(?:ROOT_URLCONF|MIDDLEWARE)\b")
_POLICY_SETTING = re.compile(r"(PERMISSIONS|CONTENT_SECURITY|SECURE_\w+)_POLICY|X_FRAME_OPTIONS|SECURE_CSP|CSP_\w+")
_PASTES_SETTINGS = re.compile(r"(?m)^[ \t]*(exec\()")
_FRAME_DECORATORS = {"xframe_options_deny": "DENY", "xframe_options_sameorigin": "SAMEORIGIN"}


def discover(project: Project, candidates: list[str]) -> Iterator[Host]:
    bases: dict[str, Span] = {}
    for path in candidates:
        if found := _SETTING.search(project.read(path).text):
            bases.setdefault(deployed_settings(project, path), project.read(path).span(*found.span()))
    by_folder = {folder_of(path): (path, span) for path, span in reversed(bases.items())}
    for path, span in by_folder.values():
        yield _Django(WebInterpreter(project), path, span).host()


def _once(inner: Callable[[], Value], request: PythonInstance) -> Callable[[], Value]:
    """Middleware passes a request on from several branches. Running each anew would multiply with every layer."""
    results: list[tuple[list[Value], Value]] = []

    def duplicates(result: Value) -> Value:
        return either(
            option.duplicate() if isinstance(option, ResponseObject) else option for option in options_of(result)
        )

    def run() -> Value:
        state = list(request.attributes.values())
        if not results or len(state) != len(results[-1][0]) or any(map(operator.is_not, state, results[-1][0])):
            result = inner()
            results.append((list(request.attributes.values()), result))
        return duplicates(results[-1][1])

    return run


class _Django(PythonApplication):
    stack = "Django"

    def __init__(self, python: WebInterpreter, path: str, span: Span) -> None:
        super().__init__(python, span)
        self._settings: dict[str, Value] = {}
        self._layers: list[tuple[Value, Text, Guards]] = []  # outermost first
        self._model()
        self.prepare(lambda: self._configure(python.load(path)))
        project = python.project
        managed = (folder for folder in lineage(folder_of(path)) if join(folder, "manage.py") in project.files)
        self.folder = next(managed, self.folder)

    def _model(self) -> None:
        python, http = self.python, "django.http django.http.response django.shortcuts"
        others = "redirect JsonResponse FileResponse StreamingHttpResponse HttpResponseRedirect HttpResponseGone"
        errors = "HttpResponsePermanentRedirect HttpResponseNotFound HttpResponseForbidden HttpResponseBadRequest"
        python.run_class_view = partial(run_class_view, python)
        python.known |= {
            **response_makers.named(
                http, f"{others} {errors} HttpResponseNotAllowed", response_makers.sends_no_page(python)
            ),
            **response_makers.named(http, "HttpResponse", response_makers.wraps_body(python)),
            "django.shortcuts.render": response_makers.renders(python, 1),
            "django.template.response.TemplateResponse": response_makers.renders(python, 1),
            "django.template.response.SimpleTemplateResponse": response_makers.renders(python, 0),
            "django.template.loader.render_to_string": response_makers.renders(python, 0),
            "django.template.loader.get_template": response_makers.renders(python, 0),
            "django.conf.urls.i18n.i18n_patterns": self._with_language,
            "split_settings.tools.include": self._include,
        }

    def _include(self, call: Arguments) -> None:
        if not include_settings(self.python, call):
            self.doubt(call.span, "not all of the settings that this includes were found")

    def _with_language(self, call: Arguments) -> ListValue:
        """The pages in the default language stand for the others."""
        language = string_of(self._settings.get("LANGUAGE_CODE", self.text("en-us")))
        is_bare = truth(call.get(None, "prefix_default_language", True)) is False
        prefix = "" if is_bare else "<language>/" if HOLE in language else f"{language}/"
        include = ExternalObject("include()", None, Arguments(call.span, [ListValue(call.positional)]))
        return ListValue([ExternalObject("path()", None, Arguments(call.span, [self.text(prefix), include]))])

    def _doubt_pasted_settings(self) -> None:
        """Put the headers in doubt if `exec` runs settings that were not read."""
        project, loaded = self.python.project, [module.path for module in self.python.modules]
        for path in (*loaded, join(folder_of(self.span.path), "__init__.py")):
            if path in project.files and (found := _PASTES_SETTINGS.search(project.read(path).text)):
                unread = (
                    other
                    for other in project.ending(".py")
                    if other not in loaded and is_within(other, folder_of(path))
                )
                if any(project.mentions(other, b"_POLICY", b"MIDDLEWARE", b"CSP", b"X_FRAME") for other in unread):
                    self.doubt(project.read(path).span(*found.span(1)), "the settings that this takes in are not read")

    def _configure(self, scope: PythonScope) -> None:
        python = self.python
        python.known["django.conf.settings"] = scope
        self._doubt_pasted_settings()
        for name in [name for name in scope.names if _POLICY_SETTING.fullmatch(name) or name == "LANGUAGE_CODE"]:
            self._settings[name] = UNKNOWN if isinstance(scope.names[name], Maybe) else python.attribute(scope, name)
        listed = next((name for name in ("MIDDLEWARE", "MIDDLEWARE_CLASSES") if name in scope.names), None)
        if not listed and python.project.mentions(self.span.path, b"MIDDLEWARE"):
            self.doubt(self.span, f"{scope.module.path} was not seen to take in these settings")
        for item in items_of(python.attribute(scope, listed)) if listed else ():
            if isinstance(entry := certain_part(item), Text) and entry.known:
                guards = (Question(entry.span),) if isinstance(item, Maybe) else ()
                self._layers.append((python.dotted(entry.value, scope.module), entry, guards))
            else:
                self.doubt(self.span, "not every entry of MIDDLEWARE could be worked out")
        urls = python.module_named(written := string_of(python.attribute(scope, "ROOT_URLCONF")), scope.module.path)
        if isinstance(urls, PythonScope):
            self.folder = "/".join(urls.module.path.removesuffix("/__init__.py").split("/")[: -len(written.split("."))])
            for found in endpoints_in(python, python.attribute(urls, "urlpatterns")):
                self.add(found)

    def request(self, path: str, found: PythonEndpoint | None) -> PythonInstance:
        names = {key: self.text(value) for key, value in found.names.items()} if found else {}
        match = PythonInstance(**names) if found else UNKNOWN
        return RequestObject(
            self.python.environment,
            self.span,
            path=self.text(path),
            path_info=self.text(path),
            method=self.text("GET"),
            resolver_match=match,
        )

    def view(self, found: PythonEndpoint, request: PythonInstance) -> Value:
        if any(decorator.last_name in ("require_POST", "api_view()") for decorator in unwrap(found.view)[1]):
            return None
        result = self.python.call(found.view, Arguments(found.span, [request]))
        for response in responses_in(result):
            for value in (
                _FRAME_DECORATORS[decorator.last_name]
                for decorator in response.decorators
                if decorator.last_name in _FRAME_DECORATORS
            ):
                name = Text("X-Frame-Options", found.span)
                response.write(name, Text(value, found.span), found.span, (), Operation.SET_IF_MISSING)
        return result

    def handle(self, request: PythonInstance, found: PythonEndpoint | None, inner: Callable[[], Value]) -> Value:
        for middleware, name, guards in reversed(self._layers):
            if isinstance(middleware, ExternalObject) and name.value not in MIDDLEWARE:
                self.note_unmodelled_library(name.value, name.span)
            else:
                inner = partial(
                    self.layer, _once(inner, request), guards, partial(self._through, middleware, name, request)
                )
        return inner()

    def _through(self, middleware: Value, name: Text, request: PythonInstance, inner: Callable[[], Value]) -> Value:
        python = self.python
        bases = [base.name for base in python.lineage(middleware) if isinstance(base, ExternalObject)]
        modelled = next((MIDDLEWARE[base] for base in bases if base in MIDDLEWARE), None)

        def inherited(call: Arguments) -> Value:
            result = call.get(1) or inner()
            if modelled:
                for response in responses_in(result):
                    path = string_of(request.attributes["path"])
                    modelled(MiddlewareCall(python.project, response, self._settings, path, name.span, python.guards))
            return result

        if not isinstance(unwrap(middleware)[0], PythonClass | PythonFunction):
            if not modelled:
                self.doubt(name.span, f"`{name.value}` was not found, or is too large to follow")
            return inherited(Arguments(name.span))
        instance = self.call(middleware, get_response := lambda call: inner())
        if not isinstance(instance, PythonInstance):
            return self.call(instance, request)
        instance.attributes.setdefault("get_response", get_response)
        hooks = {hook: python.attribute(instance, hook) for hook in ("__call__", "process_request", "process_response")}
        if modelled and any(isinstance(method, PythonFunction) for method in python.own_methods(middleware, but=hooks)):
            self.doubt(name.span, f"`{name.value}` changes how a library sets its header")
        if instance.outside:
            instance.outside.attributes |= dict.fromkeys(("__call__", "process_response"), inherited)
        if isinstance(hooks["__call__"], PythonFunction):
            return self.call(instance, request)
        self.call(hooks["process_request"], request)
        if isinstance(hooks["process_response"], PythonFunction):
            return self.call(hooks["process_response"], request, inner())
        return inherited(Arguments(name.span))

    def advise(self, route: str, response: Response, value: str) -> str:
        lines = [
            f"def policy_of_{route_name(route)}(get_response):",
            "    def middleware(request):",
            "        response = get_response(request)",
            f"        if {path_test(route, 'request.path')}:",
            f'            response["Permissions-Policy"] = {quoted(value)}',
            "        return response",
            "    return middleware",
        ]
        listed = self._layers[0][1].span if self._layers else self.span
        return snippet(f"In a module of yours, listed first in MIDDLEWARE at {listed.place}:", lines)
