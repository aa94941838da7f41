"""Model Django's settings, and a request's way through `MIDDLEWARE` to a view."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from functools import partial

from embedlint.core.source import Span
from embedlint.core.values import HOLE, Text
from embedlint.hosting.common.interface import Host, Response
from embedlint.hosting.common.samples import route_name
from embedlint.hosting.frameworks.base.exchange import NextLayer
from embedlint.hosting.frameworks.header_writes import Operation
from embedlint.hosting.frameworks.python.advice import path_test, quoted, snippet
from embedlint.hosting.frameworks.python.application import PythonApplication, PythonEndpoint
from embedlint.hosting.frameworks.python.django_middleware import (
    MIDDLEWARE,
    MiddlewareCall,
    csp_keyword,
    decorator_name,
)
from embedlint.hosting.frameworks.python.django_settings import deployed_settings, include_settings
from embedlint.hosting.frameworks.python.django_urls import routes_in
from embedlint.hosting.frameworks.python.django_views import ClassViewRun
from embedlint.hosting.frameworks.python.responses import (
    ResponseObject,
    in_modules,
    rendering,
    responses_in,
    send_no_page,
    wrap_body,
)
from embedlint.interp.conditions import Guards
from embedlint.interp.generic.languages.python import BASE, unwrap
from embedlint.interp.generic.languages.python_functions import text_of
from embedlint.interp.generic.languages.python_modules import ImportedName, PythonModule
from embedlint.interp.generic.state import Work
from embedlint.interp.generic.symbols import Type
from embedlint.interp.generic.values import (
    FunctionValue,
    Invocation,
    LexicalScope,
    LibraryFunction,
    ObjectValue,
    UnknownValue,
    Value,
    items,
    name_of,
    table_of,
)
from embedlint.project.files import Project
from embedlint.project.paths import folder_of, is_within, join, lineage

_SETTING = re.compile(r"(?m)^(?:ROOT_URLCONF|MIDDLEWARE)\b")
_PASTES_SETTINGS = re.compile(r"(?m)^[ \t]*(exec\()")
_FRAME_DECORATORS = {"xframe_options_deny": "DENY", "xframe_options_sameorigin": "SAMEORIGIN"}

_HOOKS = ("__call__", "process_request", "process_response")
_HTTP = "django.http django.http.response django.shortcuts"


def discover(project: Project, candidates: list[str]) -> Iterator[Host]:
    bases: dict[str, Span] = {}
    for path in candidates:
        if found := _SETTING.search(project.read(path).text):
            bases.setdefault(deployed_settings(project, path), project.read(path).span(*found.span()))
    by_folder = {folder_of(path): (path, span) for path, span in reversed(bases.items())}
    for path, span in by_folder.values():
        yield Django(project, path, span).host()


class Django(PythonApplication):
    STACK = "Django"

    def __init__(self, project: Project, path: str, span: Span) -> None:
        super().__init__(project, span)
        self._layers: list[tuple[Value, Text, Guards]] = []  # outermost first
        self.library.resolvers.append(csp_keyword)
        self.settings = PythonModule(self.modules, LexicalScope(self.modules.unit(path)))
        self.run_start_up(partial(self._configure, path))
        managed = (folder for folder in lineage(folder_of(path)) if join(folder, "manage.py") in project.files)
        self.folder = next(managed, self.folder)

    def set_up(self) -> None:
        """The settings have been read already, since they show where the application's folder is."""

    def _include(self, call: Invocation) -> None:
        if not include_settings(self.modules, call):
            self.doubt(call.span, "not all of the settings that this includes were found")

    def _with_language(self, call: Invocation) -> Value:
        """The pages in the default language stand for the others."""
        language = text_of(self.settings.get("LANGUAGE_CODE", self.text("en-us")))
        prefix = "<language>/" if HOLE in language else f"{language}/"
        if call.named.get("prefix_default_language") is False:
            prefix = ""
        urls, span = self.evaluator.external("django.urls", call.span), call.span
        include = self.evaluator.invoke_method(urls, "include", span, table_of(span, call.arguments))
        return table_of(span, [self.evaluator.invoke_method(urls, "path", span, self.text(prefix), include)])

    def _doubt_pasted_settings(self) -> None:
        """Put the headers in doubt if `exec` runs settings that were not read."""
        project, loaded = self.project, self.modules.loaded
        for path in (*loaded, join(folder_of(self.span.path), "__init__.py")):
            if path in project.files and (found := _PASTES_SETTINGS.search(project.read(path).text)):
                beside = (other for other in project.ending(".py") if is_within(other, folder_of(path)))
                unread = (other for other in beside if other not in loaded)
                if any(project.mentions(other, b"_POLICY", b"MIDDLEWARE", b"CSP", b"X_FRAME") for other in unread):
                    self.doubt(project.read(path).span(*found.span(1)), "the settings that this takes in are not read")

    def _configure(self, path: str) -> None:
        evaluator, self.settings = self.evaluator, PythonModule(self.modules, self.modules.load(path))
        self.library.values["django.conf.settings"] = self.settings
        self._doubt_pasted_settings()
        listed = self.settings.get("MIDDLEWARE", self.settings.get("MIDDLEWARE_CLASSES"))
        if listed is None and self.project.mentions(self.span.path, b"MIDDLEWARE"):
            self.doubt(self.span, f"{path} was not seen to take in these settings")
        evaluator.each(listed, lambda _, entry: evaluator.for_each_option(entry, self._add_layer), self.span)
        name = text_of(self.settings.get("ROOT_URLCONF")) or HOLE
        urls = self.modules.resolved(ImportedName(self.settings.scope.unit.body.span, name))
        if isinstance(urls, PythonModule):
            segments = urls.scope.unit.path.removesuffix("/__init__.py").split("/")
            self.folder = "/".join(segments[: -len(name.split("."))])
            self.endpoints += (
                route for route in routes_in(self, urls.member("urlpatterns")) if HOLE not in route.route
            )

    def _add_layer(self, entry: Value) -> None:
        if not (isinstance(entry, Text) and entry.known):
            self.doubt(self.span, "not every entry of MIDDLEWARE could be worked out")
            return
        middleware = self.modules.dotted(entry.value, self.settings.scope.unit.body.span)
        if name_of(middleware) == entry.value and entry.value not in MIDDLEWARE:
            self.doubt_library(entry.value, entry.span)
        else:
            self._layers.append((middleware, entry, self.evaluator.guards))

    def describe_request(self, endpoint: PythonEndpoint | None) -> dict[str, Value]:
        match = self.holding(**endpoint.names) if endpoint else UnknownValue(self.span)
        return {"path": self.exchange.path, "path_info": self.exchange.path, "resolver_match": match}

    def run_view(self, endpoint: PythonEndpoint, span: Span) -> Value:
        if any(decorator_name(decorator) in ("require_POST", "api_view") for decorator in unwrap(endpoint.view)[1]):
            return None
        result = self.evaluator.invoke(endpoint.view, span, self.request)
        for response in responses_in(result):
            for value in filter(None, map(_FRAME_DECORATORS.get, map(decorator_name, response.decorators))):
                response.headers.send("X-Frame-Options", Text(value, span), Operation.SET_IF_MISSING)
        return result

    def run_class_view(self, view: Invocation, call: Invocation) -> Value:
        return ClassViewRun(self, view, call).result()

    def run_middleware(self, endpoint: PythonEndpoint | None, inner: Work) -> Value:
        for middleware, name, guards in reversed(self._layers):
            inner = partial(self.layer, inner, guards, partial(self._through, middleware, name))
        return inner()

    def _through(self, middleware: Value, name: Text, onward: NextLayer) -> Value:
        evaluator, span = self.evaluator, name.span
        bases = [base.name for base in evaluator.library_bases(middleware)]
        modelled = next((MIDDLEWARE[base] for base in bases if base in MIDDLEWARE), None)

        def inherited(call: Invocation) -> Value:
            result = call.get(1) or onward.proceed()
            if modelled:
                evaluator.for_each_option(result, partial(write, modelled))
            return result

        def write(model: Callable[[MiddlewareCall], None], response: Value) -> None:
            if isinstance(response, ResponseObject):
                model(MiddlewareCall(self, self.settings, response, span))

        if not isinstance(unwrap(middleware)[0], Type | FunctionValue):
            if not modelled:
                self.doubt(span, f"`{name.value}` was not found, or is too large to follow")
            return inherited(Invocation(span))
        instance = self.call(middleware, onward)
        if not isinstance(instance, ObjectValue):
            return self.call(instance, self.request)
        instance.entries.setdefault("get_response", onward)
        method = LibraryFunction(inherited)
        instance.entries[BASE] = self.holding(__call__=method, process_response=method)
        if modelled and any(function.name not in _HOOKS for function, _ in instance.type.methods()):
            self.doubt(span, f"`{name.value}` changes how a library sets its header")
        if instance.find("__call__"):
            return self.call(instance, self.request)
        evaluator.invoke_method(instance, "process_request", span, self.request)
        return evaluator.invoke_method(instance, "process_response", span, self.request, onward.proceed())

    def _method_decorator(self, call: Invocation) -> Value:
        """Methods are decorated once they are bound, so only a list of decorators needs adapting."""

        def decorate(given: Invocation) -> Value:
            view = given.get(0)
            for decorator in reversed(items(call.get(0, "decorator"))):
                view = self.evaluator.decorate(decorator, call.span, view)
            return view

        return LibraryFunction(decorate)

    def advise(self, route: str, response: Response, policy: str) -> str:
        lines = [
            f"def policy_of_{route_name(route)}(get_response):",
            "    def middleware(request):",
            "        response = get_response(request)",
            f"        if {path_test(route, 'request.path')}:",
            f'            response["Permissions-Policy"] = {quoted(policy)}',
            "        return response",
            "    return middleware",
        ]
        listed = self._layers[0][1].span if self._layers else self.span
        return snippet(f"In a module of yours, listed first in MIDDLEWARE at {listed.place}:", lines)

    CALLS = {
        in_modules(_HTTP, "redirect JsonResponse FileResponse StreamingHttpResponse HttpResponseGone"): send_no_page,
        in_modules(_HTTP, "HttpResponseRedirect HttpResponsePermanentRedirect HttpResponseNotFound"): send_no_page,
        in_modules(_HTTP, "HttpResponseForbidden HttpResponseBadRequest HttpResponseNotAllowed"): send_no_page,
        in_modules(_HTTP, "HttpResponse"): wrap_body,
        "django.shortcuts.render django.template.response.TemplateResponse": rendering(1),
        "django.template.response.SimpleTemplateResponse": rendering(0),
        "django.template.loader.render_to_string django.template.loader.get_template": rendering(0),
        "django.conf.urls.i18n.i18n_patterns": _with_language,
        "django.utils.decorators.method_decorator": _method_decorator,
        "split_settings.tools.include": _include,
    }
