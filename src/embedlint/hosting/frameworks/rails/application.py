"""Model Rails's start-up, and the Rack middleware around its controllers."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from functools import partial

from embedlint.core.values import HOLE
from embedlint.hosting.common.interface import Host, Mount, Response
from embedlint.hosting.common.samples import has_parameters, route_pattern
from embedlint.hosting.frameworks.base.application import FrameworkApplication, quoted
from embedlint.hosting.frameworks.base.coverage import CodeSigns
from embedlint.hosting.frameworks.base.exchange import GuardedMiddleware, NextLayer
from embedlint.hosting.frameworks.base.header_libraries import headers_suggested_by
from embedlint.hosting.frameworks.base.request_inputs import COOKIE, HEADER, QUERY, reading, testing_for
from embedlint.hosting.frameworks.base.response_calls import as_header_method, header_method, read_page_header
from embedlint.hosting.frameworks.base.routes import DeclaredRoute
from embedlint.hosting.frameworks.header_writes import Operation
from embedlint.hosting.frameworks.rails.controllers import POLICY_WORDS, RailsControllers
from embedlint.hosting.frameworks.rails.policies import RailsPolicies
from embedlint.hosting.frameworks.rails.routes import RailsAction, RailsRouter
from embedlint.hosting.frameworks.rails.secure_headers import SecureHeadersGem
from embedlint.interp.environment import Environment
from embedlint.interp.generic.languages.ruby import RubyEvaluator
from embedlint.interp.generic.library import returning
from embedlint.interp.generic.symbols import Symbols, Type
from embedlint.interp.generic.values import (
    ABSENT,
    Invocation,
    TableValue,
    UnknownValue,
    Value,
    name_of,
    string,
    table_of,
)
from embedlint.parsers.shapes.ruby import Ruby
from embedlint.project.files import Project
from embedlint.project.paths import is_within
from embedlint.project.versions import Ecosystem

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


def _afterwards(write: Callable[[], None], onward: NextLayer) -> Value:
    """Run a library's middleware, which writes its headers once the inner layers have answered."""
    result = onward.proceed()
    write()
    return result


class Rails(FrameworkApplication[RubyEvaluator]):
    STACK = "Rails"
    SIGNS = CodeSigns(
        words=(b"routes.draw", b"  resources :", b"iddleware", *POLICY_WORDS),
        library_words=(b"_policy",),
        library_calls=re.compile(r"\b(?:content_security|permissions)_policy(?= do\b| ?\{)"),
        callbacks=("call",),
    )
    ECOSYSTEM = Ecosystem.RUBY
    ALIASES = {
        "Rails.application.config Rails.configuration self.config": "config",
        "response.headers response.header self.headers": "headers",
        "Rack.Request.new ActionDispatch.Request.new self.request": "request",
        "request.path request.path_info": "path",
        "request.fullpath request.original_fullpath": "request_target",
        "Rails.application.middleware self.middleware": "config.middleware",
        "ActionDispatch.Response.default_headers": "config.action_dispatch.default_headers",
        "self.response Base.response": "response",
    }
    VALUES = {"Rails.env": "production", "request.method request.request_method": "GET"}

    def __init__(self, evaluator: RubyEvaluator, folder: str) -> None:
        super().__init__(evaluator, folder)
        self.policies = RailsPolicies(self)
        self.gem = SecureHeadersGem(self)
        self.controllers = RailsControllers(self.policies)
        self.library.interceptors.append(self._intercept)
        self.outer: list[GuardedMiddleware] = []
        self.inner: list[GuardedMiddleware] = []
        self.static_file_headers: Value = None
        self.router: RailsRouter | None = None
        self.defaults = TableValue(self.span, {name: self.text(value) for name, value in _DEFAULTS.items()})

    def set_up(self) -> None:
        self.library.values["config.action_dispatch.default_headers"] = self.defaults
        self.mounts.append(Mount(self.file("public")))
        initializers = (path for path in self.symbols.paths if is_within(path, self.file("config/initializers")))
        for path in (self.file("config/application.rb"), self.file("config/environments/production.rb"), *initializers):
            if self.project.mentions(path, *_CONFIGURES):
                self._load(path)
        self._load(self.file("config.ru"))
        self.router = RailsRouter(self)
        self._load(self.file("config/routes.rb"))
        self.router = None

    def _load(self, path: str) -> None:
        if path in self.project.files:
            self.coverage.is_relevant(unit := self.symbols.unit(path))
            self.evaluator.run_file(unit)

    def _intercept(self, name: str, call: Invocation) -> Value:
        """An application may go by its own name, as in `Shop::Application.config`."""
        is_config = re.fullmatch(r"\w+\.(?:Application\.)?config", name)
        return self.evaluator.external("config", call.span, call, call.receiver) if is_config else ABSENT

    def _draw(self, call: Invocation) -> Value:
        if self.router is None:
            return ABSENT
        self.router.receive(call)
        return UnknownValue(call.span)

    def _configure(self, call: Invocation) -> Value:
        config = self.evaluator.external("config", call.span)
        return self.evaluator.run_block(call, config) if self.evaluator.block_of(call) else ABSENT

    def _set_static_file_headers(self, call: Invocation) -> None:
        self.static_file_headers = call.get(0)

    def handle(self, endpoint: DeclaredRoute | None) -> Value:
        def route() -> Value:
            self.exchange.write_each(self.defaults)
            if endpoint:
                self.controllers.dispatch(endpoint.handler, endpoint.span)
            elif HOLE in self.exchange.path and self.controllers.class_of("application"):
                self.controllers.dispatch(RailsAction("application", ""), self.span)
            return self._triple()

        own: list[GuardedMiddleware] = [((), self._files), ((), partial(_afterwards, self.policies.write))]
        return self.exchange.through([*self.outer, *own, *self.inner], route)

    def _triple(self) -> TableValue:
        return table_of(self.span, (200, self.evaluator.external("headers", self.span), UnknownValue(self.span)))

    def _files(self, onward: NextLayer) -> Value:
        if HOLE in self.exchange.path or not self.send_file(self.mounts, self.span):
            return onward.proceed()
        self.exchange.write_each(self.static_file_headers)
        return self._triple()

    def _use(self, call: Invocation) -> None:
        is_placed = call.name.startswith("insert")
        place, (middleware, *given) = call.get(0), (call.arguments[1:] if is_placed else call.arguments) or [None]

        def layer(onward: NextLayer) -> Value:
            made = self.evaluator.instantiate(middleware, Invocation(call.span, [onward, *given], call.named))
            return self.evaluator.invoke_method(made, "call", call.span, self.evaluator.external("env", call.span))

        if isinstance(middleware, Type):
            is_early = call.name == "insert_before" or string(place) == "0"
            is_outer = is_placed and is_early and re.search(_BEFORE_FILES, name_of(place) or string(place))
            if is_outer or call.name == "unshift" or call.span.path.endswith(".ru"):
                position = len(self.outer) if call.span.path.endswith(".ru") else 0
                self.outer.insert(position, (self.evaluator.guards, layer))
            else:
                self.inner.append((self.evaluator.guards, layer))
        elif headers_suggested_by(name_of(middleware)):
            change = partial(self.exchange.pass_unmodelled, middleware.name.replace(".", "::"), call.span)
            self.inner.append((self.evaluator.guards, partial(_afterwards, change)))

    def _secure_headers(self, call: Invocation) -> None:
        """The gem takes the place of Rails's defaults, and its middleware is the outermost."""
        self.gem.configure(call)
        for name in _DEFAULTS:
            self.evaluator.store(self.defaults, name, ABSENT)
        self.outer.insert(0, (self.evaluator.guards, partial(_afterwards, self.gem.write)))

    def _replace_defaults(self, call: Invocation) -> None:
        unknown = [(self.text(HOLE), UnknownValue(call.span))]
        for name in self.defaults.entries:
            self.evaluator.store(self.defaults, name, ABSENT)
        for name, value in call.get(0).pairs() if isinstance(call.get(0), TableValue) else unknown:
            self.evaluator.put(self.defaults, name, value)

    def _merge(self, call: Invocation) -> Value:
        operation = Operation.SET_IF_MISSING if call.name.startswith("reverse") else Operation.SET
        for headers in (*call.arguments, call.named_table()):
            self.exchange.write_each(headers, operation)
        return call.receiver

    def _environment(self, call: Invocation) -> Value:
        if string(call.get(0)) in ("REQUEST_URI", "ORIGINAL_FULLPATH"):
            return self.library.values["request_target"]
        is_path = string(call.get(0)) in ("PATH_INFO", "REQUEST_PATH")
        if is_path or name_of(call.get(0)).endswith("PATH_INFO"):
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

    CALLS = {
        "*.configure *.draw *.to_prepare *.after_initialize *.append *.prepend": _configure,
        "self.*": _draw,
        "ActiveAdmin.routes": lambda app, call: app.router.active_admin(call) if app.router else None,
        "self.draw": lambda app, call: app._load(app.file(f"config/routes/{string(call.get(0))}.rb")),
        "config.middleware.use config.middleware.unshift config.middleware.insert self.use": _use,
        "config.middleware.insert_before config.middleware.insert_after": _use,
        "config.action_dispatch.default_headers=": _replace_defaults,
        "config.public_file_server.headers=": _set_static_file_headers,
        "SecureHeaders.Configuration.default SecureHeaders.Configuration.configure": _secure_headers,
        "headers.* response.[]= response.set_header response.add_header": header_method,
        "response.delete_header response.has_header?": header_method,
        "headers.replace": as_header_method("headers="),
        "headers.merge! headers.merge headers.update headers.reverse_merge!": _merge,
        "headers.[] response.get_header": read_page_header,
        "env.[] request.env.[] request.get_header": _environment,
        "self.params.[] request.params.[] request.query_parameters.[] request.GET.[]": _parameter,
        "self.params.key? self.params.has_key? request.params.key?": testing_for(QUERY),
        "self.cookies.[] request.cookies.[]": reading(COOKIE),
        "self.cookies.key? request.cookies.key?": testing_for(COOKIE),
        "request.headers.[]": reading(HEADER),
        "request.get? request.ssl? request.format.html? response.successful?": returning(True),
        "request.post? request.head? request.xhr? request.local?": returning(False),
        "request.format.json? response.redirect?": returning(False),
        "response.content_type response.media_type": returning("text/html"),
    }
