"""Model the language of `config/routes.rb`, with the routes that Devise adds."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import NamedTuple

from embedlint.core.records import value_record
from embedlint.core.values import Text
from embedlint.hosting.frameworks.base.application import FrameworkApplication
from embedlint.hosting.frameworks.base.policies import setting
from embedlint.hosting.frameworks.base.routes import DeclaredRoute, as_route
from embedlint.hosting.frameworks.rails import devise
from embedlint.interp.generic.languages.ruby import RubyEvaluator
from embedlint.interp.generic.values import FunctionValue, Invocation, name_of, string, strings

# For each admin engine: its gem, the option that holds its path, and the default path.
_ADMIN_ENGINES = {
    "RailsAdmin.Engine": ("rails_admin", "path", "admin"),
    "Avo.Engine": ("avo", "root_path", "avo"),
}

_GLOB = re.compile(r"(?P<rest>\*)(?P<name>\w+)")


class RailsAction(NamedTuple):
    controller: str  # such as `admin/orders`
    name: str
    gem: str = ""  # the one that supplies the controller and its view
    inherits: bool = False  # the gem's controller inherits from `ApplicationController`


@value_record
class _Place:
    """A place holds what the blocks around a route add to it."""

    path: str = ""
    module: str = ""
    prefix: str = ""  # of names
    controller: str = ""
    member: str = ""  # the paths of the resource whose block this is
    collection: str = ""


class RailsRouter:
    def __init__(self, app: FrameworkApplication[RubyEvaluator]) -> None:
        self._app, self._at = app, _Place()

    def receive(self, call: Invocation) -> None:
        """A call that is not known here, such as `constraints` or `authenticate`, only runs its block."""
        at = self._at
        first = "" if isinstance(call.get(0), FunctionValue) else string(call.get(0))
        if call.name in ("get", "match", "root"):
            self._route(call, first)
        elif call.name in ("resources", "resource"):
            for name in call.arguments[: -1 if self._app.evaluator.block_of(call) else None]:
                self._resource(call, string(name))
        elif call.name == "devise_for":
            for name in strings(*call.arguments):
                self._devise(call, name)
        elif call.name in ("mount", "mount_avo"):
            self._mount(call)
        elif call.name == "namespace":
            self._scope(call, first, first, first)
        elif call.name == "scope":
            self._scope(call, first, "", "")
        elif call.name in ("member", "collection"):
            self._within(replace(at, path=getattr(at, call.name)), call)
        elif call.name != "concern":
            self._within(replace(at, controller=f"{at.module}/{first}") if call.name == "controller" else at, call)

    def _within(self, place: _Place, call: Invocation) -> None:
        outer, self._at = self._at, place
        try:
            self._app.evaluator.run_block(call)
        finally:
            self._at = outer

    def _scope(self, call: Invocation, path: str, module: str, prefix: str) -> None:
        at, module = self._at, f"{self._at.module}/{_option(call, 'module', module)}"
        controller = f"{module}/{name}" if (name := _option(call, "controller")) else at.controller
        path, prefix = f"{at.path}/{_option(call, 'path', path)}", f"{at.prefix}_{_option(call, 'as', prefix)}"
        self._within(replace(at, path=path, module=module, prefix=prefix, controller=controller), call)

    def _route(self, call: Invocation, first: str) -> None:
        at, target = self._at, call.named.get("to")
        if call.name == "root":
            path, target = "", target or call.get(0)
        elif not first and call.named:
            path, target = next(iter(call.named.items()))
        else:
            path = _option(call, "path", first)
        verbs = set(strings(call.named.get("via"))) or {"get"}
        written = string(target) if target else re.sub(r"/(?=\w+$)", "#", first.strip("/"))
        controller, _, action = written.rpartition("#")
        controller = _option(call, "controller", controller)
        if isinstance(path, str) and verbs & {"get", "all"} and re.fullmatch(r"[\w/#-]*", written):
            owner = controller if controller.startswith("/") else f"{at.module}/{controller}"
            name = _option(call, "as", "root" if call.name == "root" else path.strip("/").replace("/", "_"))
            base = getattr(at, _option(call, "on"), at.path)
            action = _option(call, "action", action)
            self._add(call, f"{base}/{path}", owner if controller else at.controller, action, name)

    def _resource(self, call: Invocation, name: str) -> None:
        at, is_plural = self._at, call.name == "resources"
        one = _singular(_option(call, "as", name)) if is_plural else _option(call, "as", name)
        own = _option(call, "controller", name if is_plural else _plural(name))
        controller = f"{at.module}/{_option(call, 'module')}/{own}"
        collection = f"{at.path}/{_option(call, 'path', name)}"
        member = f"{collection}/:id" if is_plural else collection
        pages = {"new": (f"{collection}/new", f"new_{{}}_{one}"), "show": (member, f"{{}}_{one}")}
        pages["edit"] = (f"{member}/edit", f"edit_{{}}_{one}")
        pages |= {"index": (collection, f"{{}}_{name}")} if is_plural else {}
        only, excepted = strings(call.named.get("only")), strings(call.named.get("except"))
        for action, (path, route_name) in pages.items():
            if action not in excepted and (action in only or "only" not in call.named):
                self._add(call, path, controller, action, route_name)
        nested = f"{collection}/:{one}_id" if is_plural else collection
        self._within(_Place(nested, at.module, f"{at.prefix}_{one}", controller, member, collection), call)

    def _devise(self, call: Invocation, name: str) -> None:
        only, skipped = (set(map(_singular, strings(call.named.get(key)))) for key in ("only", "skip"))
        model = _option(call, "class_name", _singular(name).title().replace("_", "")).replace("::", ".").strip(".")
        base = f"{_option(call, 'path_prefix', self._at.path)}/{_option(call, 'path', name)}"
        for page in devise.pages_of(self._app.symbols, model):
            part = _singular(page.controller)
            if skipped.isdisjoint((part, "all")) and (part in only or "only" not in call.named):
                segments = (_path_name(call, segment) for segment in page.segments)
                module = _option(call, "module", self._at.module or "devise")
                given = setting(call.named.get("controllers"), page.controller)
                controller = string(given) or f"{module}/{page.controller}"
                route_name = page.name.format(f"{{}}_{_option(call, 'singular', _singular(name))}")
                action = RailsAction(_tidy(controller, "/"), page.action, gem="devise", inherits=True)
                self._declare(call, "/".join((base, *segments)), action, route_name)

    def _mount(self, call: Invocation) -> None:
        """Declare the page of an admin engine. Other engines and Rack applications are not followed."""
        engine, path = call.get(0), call.named.get("at")
        if call.named and not call.arguments:  # `mount Engine => "/path"`
            engine, path = next(iter(call.named.items()))
        name = "Avo.Engine" if call.name == "mount_avo" else name_of(engine)
        if name in _ADMIN_ENGINES:
            gem, option, default = _ADMIN_ENGINES[name]
            written = path.value if isinstance(path, Text) else self._configured(gem, option) or default
            inherits = self._configured(gem, "parent_controller").strip(":") == "ApplicationController"
            self._declare(call, f"{self._at.path}/{written}", RailsAction(gem, "index", gem, inherits), gem, "admin")

    def active_admin(self, call: Invocation) -> None:
        path = self._configured("active_admin", "default_namespace") or "admin"
        action = RailsAction("active_admin", "index", "active_admin", inherits=True)
        self._declare(call, f"{self._at.path}/{'' if path == 'false' else path}", action, "admin_root", "admin")

    def _configured(self, gem: str, option: str) -> str:
        """Return an option that a gem's initializer sets to a plain word or path."""
        path = self._app.file(f"config/initializers/{gem}.rb")
        code = self._app.project.read(path).text if path in self._app.project.files else ""
        found = re.search(rf"""(?m)^\s*config\.{option}\s*=\s*[:"']?([\w:/-]+)""", code)
        return found[1] if found else ""

    def _add(self, call: Invocation, path: str, controller: str, action: str, name: str) -> None:
        if controller := _tidy(controller, "/"):
            self._declare(call, path, RailsAction(controller, action.replace("-", "_")), name)

    def _declare(
        self, call: Invocation, path: str, action: RailsAction, name: str, sensitive: str | None = None
    ) -> None:
        while (bare := re.sub(r"\([^()]*\)", "", path)) != path:
            path = bare
        name = name.replace("{}", self._at.prefix) if "{}" in name else f"{self._at.prefix}_{name}"
        route = DeclaredRoute(as_route(path, _GLOB), call.span, action, _tidy(name, "_"), sensitive=sensitive)
        self._app.endpoints.append(route)


def _option(call: Invocation, name: str, default: str = "") -> str:
    return string(call.named[name]) if name in call.named else default


def _path_name(call: Invocation, segment: str) -> str:
    """Return a segment of Devise's paths as `path_names` spells it. The registration's own is empty by default."""
    given = setting(call.named.get("path_names"), segment)
    if given is not None:
        return string(given)
    return "" if segment == "registration" else segment


def _tidy(text: str, separator: str) -> str:
    return separator.join(filter(None, text.split(separator)))


def _singular(name: str) -> str:
    return re.sub(r"ies$", "y", name) if name.endswith("ies") else re.sub(r"(?<=ss|ch|sh)es$|s$", "", name)


def _plural(name: str) -> str:
    if name.endswith("s") and not name.endswith("ss"):
        return name
    return re.sub(r"(?<![aeiou])y$", "ie", name) + ("es" if name.endswith(("ss", "ch", "sh", "x")) else "s")
