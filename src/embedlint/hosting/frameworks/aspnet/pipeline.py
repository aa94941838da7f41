"""Model `IApplicationBuilder`: the middleware that a request passes, and the calls that map endpoints."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from embedlint.core.values import HOLE, Text
from embedlint.hosting.common.interface import Mount
from embedlint.hosting.frameworks.aspnet.endpoints import EndpointConventions, EndpointRouting
from embedlint.hosting.frameworks.aspnet.nwebsec import NWEBSEC_METHODS, nwebsec_header
from embedlint.hosting.frameworks.base.exchange import GuardedMiddleware, Middleware, NextLayer
from embedlint.hosting.frameworks.base.header_libraries import headers_suggested_by
from embedlint.interp.generic import text_functions
from embedlint.interp.generic.state import Work
from embedlint.interp.generic.values import (
    FunctionValue,
    Invocation,
    LibraryFunction,
    LibraryObject,
    ObjectValue,
    UnknownValue,
    Value,
    parameter_count,
    string,
)
from embedlint.parsers.shapes.tree import CONSTRUCTOR


@dataclass(eq=False)
class Pipeline(LibraryObject):
    """This is the application's pipeline, a branch of it, or a group of endpoints."""

    routing: EndpointRouting
    prefix: str = ""
    layers: list[GuardedMiddleware] = field(default_factory=list)
    has_default_files: bool = False
    conventions: EndpointConventions = field(default_factory=EndpointConventions)

    def member(self, name: str) -> Value:
        return self.routing.evaluator.external(f"builder.{name}", self.routing.app.span)

    def receive(self, call: Invocation) -> Value:
        if call.name == "MapGroup":
            prefix = f"{self.prefix}/{string(call.get(0))}"
            return replace(self, prefix=prefix, conventions=EndpointConventions(self.conventions))
        if call.name.startswith("With"):
            self.conventions.receive(call)
            return self
        is_branch = call.name == "Map" and isinstance(call.get(1), FunctionValue) and _builds(call.get(1))
        name = "MapWhen" if is_branch else call.name
        if name.startswith("Map") and name != "MapWhen":
            return self.routing.map(call, self.prefix, self.conventions)
        if middleware := _MIDDLEWARE.get(name, _other)(self, call):
            self.layers.append((self.routing.evaluator.guards, middleware))
            if self.routing.evaluator.created_closures is not None:
                self.routing.exchange.through(self.layers[-1:], lambda: None)
        return self

    def run(self, otherwise: Work) -> Value:
        return self.routing.exchange.through(self.layers, otherwise)


def _builds(function: FunctionValue) -> bool:
    names = [parameter.name for parameter in function.function.parameters]
    return len(names) == 1 and bool(re.search(rf"\b{re.escape(names[0])}\s*\.(?:Use|Run)", function.function.span.text))


def _use(pipeline: Pipeline, call: Invocation) -> Middleware:
    invoke, context, function = pipeline.routing.evaluator.invoke, pipeline.routing.context, call.get(0)
    if parameter_count(function) == 1:  # `next => context => …`
        return lambda onward: invoke(invoke(function, call.span, onward), call.span, context)
    return lambda onward: invoke(function, call.span, context, onward)


def _use_class(pipeline: Pipeline, registration: Invocation) -> Middleware | None:
    """Add a middleware class. Its constructor takes `next`, then the call's arguments, and services."""
    routing, kind = pipeline.routing, pipeline.routing.evaluator.type_given(registration)
    if kind is None:
        return _other(pipeline, replace(registration, name=f"Use{''.join(registration.types)}"))
    nexts: list[NextLayer] = []
    extra = [argument for argument in registration.arguments if argument is not kind]
    named: dict[str, Value] = {}
    for parameter in getattr(next(iter(kind.find(CONSTRUCTOR)), [None])[0], "parameters", ()):
        fits = [argument for argument in extra if _is_of_type(argument, parameter.type)]
        if parameter.type == "RequestDelegate":
            named[parameter.name] = LibraryFunction(lambda _: nexts[-1].proceed() if nexts else None)
        elif fits:
            named[parameter.name] = extra.pop(extra.index(fits[0]))
    made = routing.evaluator.instantiate(kind, Invocation(registration.span, named=named))

    def run(onward: NextLayer) -> Value:
        arguments = [routing.context, onward] if kind.is_a("IMiddleware") else [routing.context]
        nexts.append(onward)
        try:
            return routing.evaluator.call_hook(made, ("InvokeAsync", "Invoke"), *arguments)
        finally:
            nexts.pop()

    return run


def _is_of_type(value: Value, name: str) -> bool:
    if isinstance(value, ObjectValue):
        return value.type.is_a(name.rpartition(".")[2])
    return not re.match(r"I(?:Logger|Configuration|\w*Environment)", name)


def _branch(pipeline: Pipeline, call: Invocation) -> Middleware:
    routing = pipeline.routing
    branch = Pipeline(routing, pipeline.prefix + (string(call.get(0)) if call.name == "Map" else ""))
    routing.evaluator.invoke(call.get(1), call.span, branch)

    def run(onward: NextLayer) -> Value:
        if call.name == "Map":
            taken = text_functions.in_segments(call.span, routing.library.values["path"], call.get(0))
        else:
            taken = routing.evaluator.invoke(call.get(0), call.span, routing.context)
        last = onward.proceed if call.name == "UseWhen" else lambda: routing.exchange.end("endpoint", call.span)
        return routing.evaluator.when(taken, call.span, lambda: branch.run(last), onward.proceed)

    return run


def _run(pipeline: Pipeline, call: Invocation) -> Middleware | None:
    routing = pipeline.routing
    if not isinstance(call.get(0), FunctionValue):
        return None

    def answer(_: NextLayer) -> None:
        routing.exchange.end("endpoint", call.span)
        routing.evaluator.invoke(call.get(0), call.span, routing.context)

    return answer


def _files(pipeline: Pipeline, call: Invocation) -> Middleware | None:
    routing, options = pipeline.routing, getattr(call.get(0), "entries", {})
    pipeline.has_default_files |= call.name in ("UseDefaultFiles", "UseFileServer")
    if call.name == "UseDefaultFiles" or "FileProvider" in options:
        return None
    prefix = string(call.get(0) if isinstance(call.get(0), Text) else options.get("RequestPath"))
    mount = Mount(routing.app.file("wwwroot"), f"{pipeline.prefix}{prefix}/")
    has_index = pipeline.has_default_files
    routing.app.mounts.append(mount)

    def run(onward: NextLayer) -> Value:
        # A file is only sent here if no endpoint was chosen.
        if routing.endpoint is None or routing.endpoint.route.endswith("*"):
            if HOLE in routing.exchange.path or routing.app.mounted([mount], has_index):
                routing.evaluator.invoke(options.get("OnPrepareResponse"), call.span, UnknownValue(call.span, "filter"))
            if routing.app.send_file([mount], call.span, has_index):
                return None
        return onward.proceed()

    return run


def _use_endpoints(pipeline: Pipeline, call: Invocation) -> Middleware:
    """Middleware that is added after this does not see the requests that an endpoint answers."""
    routing = pipeline.routing
    if call.name == "UseSpa":
        routing.map(replace(call, name="MapFallbackToFile", arguments=[Text("index.html", call.span)]))
    elif call.name != "UseEndpoints":
        routing.map(replace(call, name="MapRazorPages"))
        routing.map(replace(call, name="MapDefaultControllerRoute" if "Default" in call.name else "MapControllers"))
    if call.name != "UseSpa":
        routing.evaluator.invoke(call.get(0), call.span, pipeline)
    return lambda onward: routing.answer() if routing.endpoint else onward.proceed()


def _nwebsec(pipeline: Pipeline, call: Invocation) -> Middleware:
    name, value = nwebsec_header(pipeline.routing.app, call)
    return lambda _: pipeline.routing.exchange.send(name, value, span=call.span)


def _security_headers(pipeline: Pipeline, call: Invocation) -> Middleware:
    """NetEscapades writes as the response starts, so it overwrites the application's own."""
    routing, package = pipeline.routing, pipeline.routing.netescapades
    default = package.policy_of_middleware(call)
    return lambda _: routing.exchange.before_sending(lambda: package.write(default, routing.header_policy(), call.span))


def _other(pipeline: Pipeline, call: Invocation) -> Middleware | None:
    """Add a library's middleware that has no model, if its name suggests that it sets policy headers."""
    exchange = pipeline.routing.exchange
    if not (call.name.startswith("Use") and headers_suggested_by(call.name)):
        return None
    return lambda _: exchange.before_sending(lambda: exchange.pass_unmodelled(call.name, call.span))


_MIDDLEWARE: dict[str, Callable[[Pipeline, Invocation], Middleware | None]] = {
    **dict.fromkeys(("UseWhen", "MapWhen"), _branch),
    **dict.fromkeys(("UseStaticFiles", "UseDefaultFiles", "UseFileServer", "UseSpaStaticFiles"), _files),
    **dict.fromkeys(("UseEndpoints", "UseMvc", "UseMvcWithDefaultRoute", "UseSpa"), _use_endpoints),
    **dict.fromkeys(NWEBSEC_METHODS, _nwebsec),
    "Use": _use,
    "UseMiddleware": _use_class,
    "UseSecurityHeaders": _security_headers,
    "Run": _run,
}
