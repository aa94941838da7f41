"""Rails's start-up, and the Rack middleware around its controllers."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import ClassVar

from embedlint.core.values import HOLE, Text
from embedlint.hosting.common.interface import Host, Mount, Response
from embedlint.hosting.common.samples import has_parameters, route_pattern
from embedlint.hosting.frameworks.base.application import DeclaredRoute, FrameworkApplication, quoted
from embedlint.hosting.frameworks.base.coverage import CodeSigns
from embedlint.hosting.frameworks.base.header_libraries import headers_suggested_by, not_modelled
from embedlint.hosting.frameworks.base.request_inputs import COOKIE, HEADER, QUERY, reading, testing_for
from embedlint.hosting.frameworks.base.response_calls import writing
from embedlint.hosting.frameworks.header_writes import Operation
from embedlint.hosting.frameworks.rails.controllers import POLICY_WORDS, RailsControllers
from embedlint.hosting.frameworks.rails.policies import RailsPolicies
from embedlint.hosting.frameworks.rails.routes import RailsAction, RailsRouter
from embedlint.hosting.frameworks.rails.secure_headers import SecureHeadersGem
from embedlint.interp.conditions import Guards
from embedlint.interp.environment import Environment
from embedlint.interp.generic.languages.ruby import SELF, RubyEvaluator
from embedlint.interp.generic.library import CallTable, expand_names, returning
from embedlint.interp.generic.symbols import Symbols, Type
from embedlint.interp.generic.values import (
    ABSENT,
    Invocation,
    LibraryFunction,
    TableValue,
    UnknownValue,
    Value,
    string,
    table_of,
)
from embedlint.parsers.shapes.ruby import Ruby
from embedlint.project.files import Project
from embedlint.project.paths import is_within, join

_Layer = tuple[Guards, Callable[[LibraryFunction], Value]]
_DEFAULTS = {"X-Frame-Options": "SAMEORIGIN", "Referrer-Policy": "strict-origin-when-cross-origin"}
_BEFORE_FILES = r"0$|Static|Sendfile|HostAuthorization|SSL|Cors"  # the places in the stack that `public` passes
_NOT_DEPLOYED = ("environments/development.rb", "environments/test.rb")
_CONFIGURES = (b"eaders", b"iddleware", b"_policy")


def discover(project: Project, candidates: list[str]) -> Iterator[Host]:
    """An engine has routes too, and no `application.rb`."""
    folders = {path.rpartition("config/")[0].rstrip("/"): path for path in sorted(candidates, reverse=True)}
    for folder, path in folders.items():
        if project.mentions(path, b"Application", b"application."):
            paths = [path for path in project.ending(".rb", "config.ru") if is_within(path, folder)]
            deployed = [path for path in paths if not path.endswith(_NOT_DEPLOYED)]
            application = Rails(RubyEvaluator(Symbols(project, Ruby, deployed), project.read(path).span(0, 0)), folder)
            application.settings_files += paths
            yield application.host()


class Rails(FrameworkApplication[RubyEvaluator]):
    STACK = "Rails"
    SIGNS = CodeSigns(
        words=(b"routes.draw", b"  resources :", b"iddleware", *POLICY_WORDS),
        library_words=(b"_policy",),
        library_calls=re.compile(r"\b(?:content_security|permissions)_policy(?= do\b| ?\{)"),
        callbacks=("call",),
    )
    ALIASES = {
        **dict.fromkeys(("Rails.application.config", "Rails.configuration", f"{SELF}.config"), "config"),
        **dict.fromkeys(("response.headers", "response.header", f"{SELF}.headers"), "headers"),
        **dict.fromkeys(("Rack.Request.new", "ActionDispatch.Request.new", f"{SELF}.request"), "request"),
        **dict.fromkeys(("request.path", "request.path_info"), "path"),
        **dict.fromkeys(("request.fullpath", "request.original_fullpath"), "request_target"),
        **dict.fromkeys(("Rails.application.middleware", f"{SELF}.middleware"), "config.middleware"),
        "ActionDispatch.Response.default_headers": "config.action_dispatch.default_headers",
        f"{SELF}.response": "response",
        "Base.response": "response",
    }

    def __init__(self, evaluator: RubyEvaluator, folder: str) -> None:
        super().__init__(evaluator, folder)
        self.policies = RailsPolicies(self)
        self.gem = SecureHeadersGem(self)
        self.controllers = RailsControllers(self, self.policies)
        self.library.interceptors.append(self._intercept)
        self.outer: list[_Layer] = []
        self.inner: list[_Layer] = []
        self.settings: dict[str, Value] = {}
        self.router: RailsRouter | None = None
        self.defaults = TableValue(self.span, {name: self.text(value) for name, value in _DEFAULTS.items()})

    def set_up(self) -> None:
        self.library.values |= {
            "config.action_dispatch.default_headers": self.defaults,
            "Rails.env": self.text("production"),
        }
        self.mounts.append(Mount(join(self.folder, "public")))
        initializers = (
            path for path in self.symbols.paths if is_within(path, join(self.folder, "config/initializers"))
        )
        own = [join(self.folder, name) for name in ("config/application.rb", "config/environments/production.rb")]
        for path in (*own, *initializers, join(self.folder, "config.ru")):
            if self.project.mentions(path, *_CONFIGURES) or path.endswith(".ru"):
                self._load(path)
        self.router = RailsRouter(self)
        self._load(join(self.folder, "config/routes.rb"))
        self.router = None

    def _load(self, path: str) -> None:
        if path in self.project.files:
            self.coverage.is_relevant(unit := self.symbols.unit(path))
            self.evaluator.run_file(unit)

    def _intercept(self, name: str, call: Invocation) -> Value:
        """Handle the calls whose names no table can list: those of the routes file, and settings."""
        if self.router and name.startswith(f"{SELF}.") and name not in self.library.calls:
            self.router.receive(call)
            return UnknownValue(call.span)
        if name.startswith("config.") and call.name.endswith("=") and name not in self.library.calls:
            self.settings[name.removeprefix("config.")[:-1]] = call.get(0)
        is_config = re.fullmatch(r"\w+\.(?:Application\.)?config", name)
        return self.evaluator.external("config", call.span, call, call.receiver) if is_config else ABSENT

    def handle(self, endpoint: DeclaredRoute | None) -> Value:
        def route() -> Value:
            self.write_all(Operation.SET, self.defaults)
            if endpoint or (HOLE in self.exchange.path and self.controllers.class_of("application")):
                self.controllers.dispatch(
                    endpoint.handler if endpoint else RailsAction("application", ""),
                    endpoint.span if endpoint else self.span,
                )
            return self._triple()

        return self.exchange.through(
            [*self.outer, ((), self._files), ((), partial(self._afterwards, self.policies.write)), *self.inner], route
        )

    def _triple(self) -> TableValue:
        return table_of(self.span, (200, self.evaluator.external("headers", self.span), UnknownValue(self.span)))

    def _files(self, onward: LibraryFunction) -> Value:
        if HOLE in self.exchange.path or not self.send_file(self.mounts, self.span):
            return self.evaluator.invoke(onward, self.span)
        self.write_all(Operation.SET, self.settings.get("public_file_server.headers"))
        return self._triple()

    def _afterwards(self, write: Callable[[], None], onward: LibraryFunction) -> Value:
        """Run a library's middleware, which writes its headers once the inner layers have answered."""
        result = self.evaluator.invoke(onward, self.span)
        write()
        return result

    def write_all(self, operation: Operation, headers: Value) -> None:
        def one(name: Value, value: Value) -> None:
            self.exchange.write(operation, name, value, getattr(name, "span", self.span))

        self.evaluator.each(headers, one, self.span)

    def _use(self, call: Invocation) -> None:
        is_placed = call.name.startswith("insert")
        place, (middleware, *given) = call.get(0), (call.arguments[1:] if is_placed else call.arguments) or [None]

        def layer(onward: LibraryFunction) -> Value:
            made = self.evaluator.instantiate(middleware, Invocation(call.span, [onward, *given], call.named))
            return self.evaluator.invoke_method(made, "call", call.span, self.evaluator.external("env", call.span))

        if isinstance(middleware, Type):
            is_early = call.name == "insert_before" or string(place) == "0"
            is_outer = is_placed and is_early and re.search(_BEFORE_FILES, getattr(place, "name", "") or string(place))
            if is_outer or call.name == "unshift" or call.span.path.endswith(".ru"):
                position = len(self.outer) if call.span.path.endswith(".ru") else 0
                self.outer.insert(position, (self.evaluator.guards, layer))
            else:
                self.inner.append((self.evaluator.guards, layer))
        elif isinstance(middleware, UnknownValue) and (keys := headers_suggested_by(middleware.name)):
            change = partial(
                self.exchange.may_change, call.span, not_modelled(middleware.name.replace(".", "::")), keys
            )
            self.inner.append((self.evaluator.guards, partial(self._afterwards, change)))

    def _secure_headers(self, call: Invocation) -> None:
        """The gem takes the place of Rails's defaults, and its middleware is the outermost."""
        self.gem.configure(call)
        for name in _DEFAULTS:
            self.evaluator.store(self.defaults, name, ABSENT)
        self.outer.insert(0, (self.evaluator.guards, partial(self._afterwards, self.gem.write)))

    def _replace_defaults(self, call: Invocation) -> None:
        given = (
            call.get(0).pairs() if isinstance(call.get(0), TableValue) else [(self.text(HOLE), UnknownValue(call.span))]
        )
        for name in self.defaults.entries:
            self.evaluator.store(self.defaults, name, ABSENT)
        for name, value in given:
            self.evaluator.put(self.defaults, name, value)

    def _merge(self, call: Invocation) -> Value:
        for headers in (*call.arguments, TableValue(call.span, dict(call.named))):
            self.write_all(Operation.SET_IF_MISSING if call.name.startswith("reverse") else Operation.SET, headers)
        return call.receiver

    def _read(self, call: Invocation) -> Value:
        if string(call.get(0)).lower() == "content-type":
            return Text("text/html; charset=utf-8", call.span)
        return self.exchange.header(call.get(0))

    def _environment(self, call: Invocation) -> Value:
        if string(call.get(0)) in ("REQUEST_URI", "ORIGINAL_FULLPATH"):
            return self.library.values["request_target"]
        is_path = string(call.get(0)) in ("PATH_INFO", "REQUEST_PATH")
        if is_path or getattr(call.get(0), "name", "").endswith("PATH_INFO"):
            return self.library.values["path"]
        return reading(Environment.cgi_variable)(self, call)

    def _parameter(self, call: Invocation) -> Value:
        """Read from `params`, which also holds what the router took from the path."""
        name, found = string(call.get(0)), self.find(self.exchange.path)
        is_routed = name in ("controller", "action", "format", "locale") or (found and f":{name}" in found.route)
        return ABSENT if is_routed else reading(QUERY)(self, call)

    def advise(self, route: str, response: Response, policy: str) -> str:
        if response.file:
            return f"# Rails sends this file as it is, so the server in front must send:\nPermissions-Policy: {policy}"
        test = f"match?(%r{{^{route_pattern(route)}$}})" if has_parameters(route) else f"eql?({quoted(route)})"
        return (
            "# In ApplicationController. A Rack middleware that sets the header must use `||=`:\n"
            f'after_action {{ response.headers["Permissions-Policy"] = {quoted(policy)} if request.path.{test} }}'
        )

    CALLS: ClassVar[CallTable[Rails]] = expand_names(
        {
            "*.configure *.draw *.to_prepare *.after_initialize *.append *.prepend": lambda app, call: (
                app.evaluator.run_block(call, app.evaluator.external("config", call.span))
                if app.evaluator.block_of(call)
                else ABSENT
            ),
            "ActiveAdmin.routes": lambda app, call: app.router.active_admin(call) if app.router else None,
            f"{SELF}.draw": lambda app, call: app._load(join(app.folder, f"config/routes/{string(call.get(0))}.rb")),
            f"config.middleware.use config.middleware.unshift config.middleware.insert {SELF}.use": _use,
            "config.middleware.insert_before config.middleware.insert_after": _use,
            "config.action_dispatch.default_headers=": _replace_defaults,
            "SecureHeaders.Configuration.default SecureHeaders.Configuration.configure": _secure_headers,
            "headers.[]= headers.store response.[]= response.set_header": writing(Operation.SET),
            "response.add_header": writing(Operation.APPEND),
            "headers.delete headers.except! response.delete_header": writing(Operation.REMOVE),
            "headers.merge! headers.merge headers.update headers.reverse_merge!": _merge,
            "headers.[] response.get_header": _read,
            "headers.key? headers.has_key? headers.include?": lambda app, call: app.exchange.has_header(call.get(0)),
            "env.[] request.env.[] request.get_header": _environment,
            f"{SELF}.params.[] request.params.[] request.query_parameters.[] request.GET.[]": _parameter,
            f"{SELF}.params.key? {SELF}.params.has_key? request.params.key?": testing_for(QUERY),
            f"{SELF}.cookies.[] request.cookies.[]": reading(COOKIE),
            f"{SELF}.cookies.key? request.cookies.key?": testing_for(COOKIE),
            "request.headers.[]": reading(HEADER),
            "request.get? request.ssl? request.format.html? response.successful?": returning(True),
            "request.xhr? request.local? request.format.json? response.redirect?": returning(False),
            "response.content_type response.media_type": returning("text/html"),
        }
    )
