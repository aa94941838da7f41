"""Django's URL patterns, and the views that come with it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from embedlint.core.source import Span
from embedlint.core.values import HOLE, Text, shown
from embedlint.hosting.common.directives import MAX_NESTING
from embedlint.hosting.common.samples import regex_samples
from embedlint.hosting.frameworks.python.application import PythonEndpoint, translated
from embedlint.hosting.frameworks.python.django_views import stock_page
from embedlint.hosting.frameworks.python.web_interpreter import WebInterpreter
from embedlint.interp.python.objects import (
    ExternalObject,
    ListValue,
    PythonScope,
    Value,
    options_of,
    possible_items,
    string_of,
)

_GROUP = re.compile(r"\((?:\?P<(\w+)>)?(?!\?)(?:\\.|\[[^\]]*\]|\([^()]*\)|[^()\\])*+\)(?![?*])")
# The pages that a package's URLs hold, each with the template by which a project replaces its look.
_PACKAGES = {
    "django.contrib.auth.urls": {
        "login/": "registration/login.html",
        "password_change/": "registration/password_change_form.html",
        "password_reset/": "registration/password_reset_form.html",
        "reset/<uidb64>/<token>/": "registration/password_reset_confirm.html",
    },
    "allauth.urls": {"login/": "account/login.html", "signup/": "account/signup.html"},
    "admin": {"<path:path>": "admin/base_site.html"},
    "wagtail.admin.urls": {"<path:path>": "wagtailadmin/base.html"},
}
_ADMIN_PACKAGES = ("admin", "wagtail.admin.urls")


class _Prefix(NamedTuple):
    route: str = "/"
    pattern: str = "/"
    namespace: str = ""
    app_name: str = ""

    def extended(self, route: str, pattern: str) -> _Prefix:
        return self._replace(route=self.route + route, pattern=self.pattern + pattern)


def endpoints_in(
    python: WebInterpreter, patterns: Value, prefix: _Prefix | None = None, depth: int = 0
) -> Iterator[PythonEndpoint]:
    prefix = prefix or _Prefix()
    for item in possible_items(patterns) if depth < MAX_NESTING else ():
        python.step()
        if not (isinstance(item, ExternalObject) and item.call and item.last_name in ("path()", "re_path()", "url()")):
            continue
        call = item.call
        written, target = string_of(call.get(0, "route")), call.get(1, "view")
        if written.startswith(f"{HOLE}/"):
            written = shown(written)  # a segment that the deployment names, as in f"{ADMIN_URL}/"
        elif prefix.route == "/" and (written != HOLE or getattr(target, "last_name", "") == "include()"):
            written = written.lstrip(HOLE)  # a base path that the deployment may set, and usually leaves empty
        own = prefix.extended(*(translated if item.last_name == "path()" else _from_regex)(written))
        if isinstance(target, ExternalObject) and target.last_name == "include()" and target.call:
            yield from _included(python, target, own, call.span, depth)
        elif isinstance(target, ExternalObject) and target.last_name == "urls" and "admin" in target.name.lower():
            yield from _stock(python, "admin", own._replace(namespace="admin", app_name="admin"), call.span)
        else:
            is_open_ended = item.last_name != "path()" and not written.endswith(("$", r"\Z"))
            own = own.extended("", ".*" if is_open_ended else "")
            yield _endpoint(own, target, call.span, string_of(call.get(3, "name", Text("", call.span))))


def _included(
    python: WebInterpreter, include: ExternalObject, prefix: _Prefix, span: Span, depth: int
) -> Iterator[PythonEndpoint]:
    assert include.call
    for target in options_of(include.call.get(0, "arg")):
        app_name = None
        if isinstance(target, ListValue) and len(target) == 2 and isinstance(target[1], Text):
            target, app_name = target
        package = target.name if isinstance(target, ExternalObject) else string_of(target)
        if package in _PACKAGES:
            yield from _stock(python, package, prefix, span)
            continue
        if isinstance(target, Text):
            target = python.module_named(target.value, span.path)
        if isinstance(target, PythonScope):
            app_name = python.attribute(target, "app_name") if "app_name" in target.names else app_name
            target = python.attribute(target, "urlpatterns")
        inner = prefix
        if app_name is not None:
            namespace = string_of(include.call.get(1, "namespace") or app_name)
            inner = prefix._replace(
                namespace=f"{prefix.namespace}:{namespace}".lstrip(":"),
                app_name=f"{prefix.app_name}:{string_of(app_name)}".lstrip(":"),
            )
        yield from endpoints_in(python, target, inner, depth + 1)


def _stock(python: WebInterpreter, package: str, prefix: _Prefix, span: Span) -> Iterator[PythonEndpoint]:
    for written, template in _PACKAGES[package].items():
        own = prefix.extended(*translated(written))
        endpoint = _endpoint(own, partial(stock_page, python, template), span, "login" if written == "login/" else HOLE)
        yield replace(endpoint, sensitive="admin") if package in _ADMIN_PACKAGES else endpoint


def _endpoint(at: _Prefix, view: Value, span: Span, name: str) -> PythonEndpoint:
    view_name = f"{at.namespace}:{name}".lstrip(":") or HOLE
    names = {"url_name": name, "namespace": at.namespace, "app_name": at.app_name, "view_name": view_name}
    return PythonEndpoint(at.route, at.pattern, view, span, names)


def _from_regex(written: str) -> tuple[str, str]:
    bare = written.removeprefix("^").removesuffix("$").removesuffix(r"\Z")
    route = _GROUP.sub(_parameter_for, bare)
    route = route.replace("/?", "/")
    if re.search(r"[(\[?+|]|\\\w|\.\*", route):
        route = next(iter(regex_samples(f"^/(?:{bare})$")), f"/{HOLE}")[1:]
    return route.replace("\\", ""), f"(?:{bare})" if "|" in bare else bare


def _parameter_for(group: re.Match[str]) -> str:
    name = f":{group[1] or 'value'}"
    return f"{name}*" if ".*" in group[0] or ".+" in group[0] else name
