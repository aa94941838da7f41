"""Read Django's URL patterns, with the pages of the packages that come with it."""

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
from embedlint.hosting.frameworks.base.routes import DeclaredRoute
from embedlint.hosting.frameworks.python.application import PythonApplication, PythonEndpoint, translated
from embedlint.hosting.frameworks.python.django_views import stock_page
from embedlint.interp.generic.languages.python_functions import text_of
from embedlint.interp.generic.languages.python_modules import ImportedName, PythonModule
from embedlint.interp.generic.values import (
    Invocation,
    LibraryFunction,
    TableValue,
    UnknownValue,
    Value,
    items,
    name_of,
    options,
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


def _call_named(value: Value, *names: str) -> Invocation | None:
    """Return the call that made a value, if it is of a function with one of some names."""
    call = value.call if isinstance(value, UnknownValue) else None
    return call if call and call.name in names else None


def routes_in(
    app: PythonApplication, patterns: Value, prefix: _Prefix | None = None, depth: int = 0
) -> Iterator[DeclaredRoute]:
    prefix = prefix or _Prefix()
    for item in dict.fromkeys(items(patterns)) if depth < MAX_NESTING else ():
        app.evaluator.step()
        if not (call := _call_named(item, "path", "re_path", "url")):
            continue
        written, target = text_of(call.get(0, "route")), call.get(1, "view")
        include = _call_named(target, "include")
        if written.startswith(f"{HOLE}/"):
            written = shown(written)  # a segment that the deployment names, as in f"{ADMIN_URL}/"
        elif prefix.route == "/" and (written != HOLE or include):
            written = written.lstrip(HOLE)  # a base path that the deployment may set, and usually leaves empty
        own = prefix.extended(*(translated if call.name == "path" else _from_regex)(written))
        if include:
            yield from _included(app, include, own, call.span, depth)
        elif name_of(target).endswith(".urls") and "admin" in target.name.lower():
            yield from _stock(app, "admin", own._replace(namespace="admin", app_name="admin"), call.span)
        else:
            is_open_ended = call.name != "path" and not written.endswith(("$", r"\Z"))
            own = own.extended("", ".*" if is_open_ended else "")
            yield _route(own, target, call.span, text_of(call.get(3, "name")))


def _included(
    app: PythonApplication, include: Invocation, prefix: _Prefix, span: Span, depth: int
) -> Iterator[DeclaredRoute]:
    for target in options(include.get(0, "arg")):
        app_name = None
        if isinstance(target, TableValue) and len(target.entries) == 2 and isinstance(target.entries.get(1), Text):
            target, app_name = target.entries.values()
        package = name_of(target) or text_of(target)
        if package in _PACKAGES:
            yield from _stock(app, package, prefix, span)
            continue
        if isinstance(target, Text):
            target = app.modules.resolved(ImportedName(span, target.value))
        if isinstance(target, PythonModule):
            app_name = target.member("app_name") if "app_name" in target.scope.entries else app_name
            target = target.member("urlpatterns")
        inner = prefix
        if app_name is not None:
            namespace = text_of(include.get(1, "namespace") or app_name)
            inner = prefix._replace(
                namespace=f"{prefix.namespace}:{namespace}".lstrip(":"),
                app_name=f"{prefix.app_name}:{text_of(app_name)}".lstrip(":"),
            )
        yield from routes_in(app, target, inner, depth + 1)


def _stock(app: PythonApplication, package: str, prefix: _Prefix, span: Span) -> Iterator[DeclaredRoute]:
    for written, template in _PACKAGES[package].items():
        view = LibraryFunction(partial(stock_page, app, template))
        route = _route(prefix.extended(*translated(written)), view, span, "login" if written == "login/" else HOLE)
        yield replace(route, sensitive="admin") if package in _ADMIN_PACKAGES else route


def _route(at: _Prefix, view: Value, span: Span, name: str) -> DeclaredRoute:
    view_name = f"{at.namespace}:{name}".lstrip(":") or HOLE
    names = {"url_name": name, "namespace": at.namespace, "app_name": at.app_name, "view_name": view_name}
    return DeclaredRoute(at.route, span, PythonEndpoint(at.pattern, view, names), view_name)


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
