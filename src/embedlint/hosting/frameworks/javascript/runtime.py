"""This module sets the evaluator up to run one application's configuration and middleware."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from functools import partial

from embedlint.core.headers import CSP, PERMISSIONS_POLICY, POLICY_HEADERS, Header
from embedlint.core.source import Span
from embedlint.core.values import Text, Unknown
from embedlint.hosting.frameworks.header_writes import HeaderWrites, is_followed, possible_writes, unknown_writes
from embedlint.hosting.frameworks.javascript import paths, web
from embedlint.hosting.frameworks.javascript.endings import RequestEnding, page_ending
from embedlint.hosting.frameworks.javascript.recorder import RecordingEvaluator
from embedlint.interp.js.choices import either, is_nullish, span_of
from embedlint.interp.js.coercion import map_options, string_of
from embedlint.interp.js.machine import Call, Hooks, Native
from embedlint.interp.js.objects import (
    ABSENT,
    Arr,
    Box,
    Callee,
    Choice,
    Closure,
    External,
    Jump,
    Obj,
    Val,
    Writes,
    options_of,
)
from embedlint.project.files import Project

# Any other package is taken to leave the policy headers alone.
_SETS_HEADERS = re.compile(r"(?i)helmet|csp|secur|polic|safe|nosecone|lusca|frameguard|header|proxy|shield")
_SETS_ONLY = {
    "lusca|csp|frameguard": (CSP, "x-frame-options"),
    "nosecone": tuple(key for key in POLICY_HEADERS if key not in (PERMISSIONS_POLICY, "feature-policy")),
}
_WRITES = re.compile("(set|append|remove|delete)(Header)?|header")
_LOGS = re.compile(r"(?:[\w.]*(?:\blog|Log)(?:ger)?\.(?:trace|debug|info|warn|error)|log(?!In|Out)[A-Z]\w*)\([^)]")
_PROJECT_IMPORT = re.compile(r"(?!.*/paraglide/)(?:[./~#]|@/|\$lib)")  # Paraglide writes its code into the project


class Runtime(RecordingEvaluator):
    def __init__(self, project: Project, folder: str) -> None:
        # Stand-ins for functions, by "package:member.member". A global has no package.
        self.library: dict[str, web.Function] = {**paths.library(folder), **web.library(self)}
        self.provided: Callable[[str], Val | None] = lambda name: None  # the globals that a framework adds
        self.behind: HeaderWrites = ()  # what a package's handler of the request answers with, where that is known
        self.stray_writes: HeaderWrites = ()  # of the request under way, to objects that are not known
        self.closures: list[Closure] = []  # those made outside any request
        self.called: set[Closure] = set()
        self.passed_as_callbacks: set[Closure] = set()  # to code that cannot be followed, outside any request
        super().__init__(project, folder, _RuntimeHooks(self))

    @property
    def written(self) -> tuple[Header, ...]:
        return tuple(self.recorder.written)

    def function_in(self, path: str, name: str = "default") -> Val:
        """Return a function that a file exports, without any package's wrapper around it."""
        return unwrapped_function(self.export(self.project.read(path), name))

    def exported(self, path: str, *names: str) -> Val | None:
        """Return the first of these names that a file exports, if it exports any."""
        source = self.project.read(path)
        return next((self.export(source, name) for name in names if name in self.module(source).start().props), None)

    def fault_writes(self, *paths: str) -> HeaderWrites:
        """Return the writes that put headers in doubt if one of these files was not evaluated to its end."""
        for code in (self.files.code(self.project.read(path)) for path in paths):
            if error := code.first_error():
                return unknown_writes(code.span(error), "this file has a syntax error, or syntax that cannot be read")
        if not (paths and self.unchecked):
            return ()
        for limit in self.unchecked:
            self.project.note(limit)
        start = self.project.read(next(iter(self.unchecked)).path).span(0, 0)
        return self.recorder.unevaluated(start, "this file is too complex to evaluate")

    def unevaluated(self, code: Val, span: Span) -> HeaderWrites:
        """Return what code that cannot be evaluated may do to the headers."""
        if isinstance(code, External) and not _PROJECT_IMPORT.match(code.package):
            name = code.package or ".".join(code.path[:1])
            keys = next((keys for words, keys in _SETS_ONLY.items() if re.search(words, name)), POLICY_HEADERS)
            if _SETS_HEADERS.search(code.package) or name == "fetch":
                return possible_writes(span, f"it is not known which headers `{name}` gives", keys)
            return ()
        return self.recorder.unevaluated(span, "this code cannot be evaluated, and may set the header")

    def request(self, span: Span, handle: Callable[[], Sequence[RequestEnding]]) -> RequestEnding:
        """Run one request within the limits, and leave the application as it was."""
        self.stray_writes = ()
        with self.isolation():
            endings = self.guarded(span, handle)
        if isinstance(endings, Unknown) or not endings:
            return RequestEnding(span, self.recorder.unevaluated(span, "this code is too complex to evaluate"))
        return page_ending(endings, self.recorder.one_of).then(self.stray_writes)

    def fetch(self, span: Span, respond: Callable[[], Val | None]) -> RequestEnding:
        """Run one request whose handler returns a `Response`."""
        return self.request(span, lambda: self.endings(respond() or ABSENT, span))

    def endings(self, result: Val, span: Span) -> list[RequestEnding]:
        """Return the endings for the `Response` that a function returned. With none, the request goes on untouched."""
        endings = []
        for option in options_of(result):
            if isinstance(option, web.FetchResponse):
                endings.append(option.ending())
            elif isinstance(option, Box) and isinstance(headers := option.props.get("headers"), web.HeaderList):
                endings.append(RequestEnding(span, headers.writes))
            else:
                endings.append(RequestEnding(span, () if is_nullish(option) else self.unevaluated(option, span)))
        return endings

    def chain(
        self, middleware: Sequence[Val], arguments: Callable[[Val], Sequence[Val]], last: Callable[[], Val], span: Span
    ) -> Val:
        """Run middleware of which each wraps the rest, around `last`. `arguments` is given the function `next`.

        Middleware that cannot be evaluated, or that returns nothing, is taken to pass on what `next` gives.
        """
        if not middleware:
            return last()
        responses: list[Val] = []

        def call_next() -> Val:
            responses.append(self.chain(middleware[1:], arguments, last, span))
            return responses[-1]

        def run(layer: Val) -> Val:
            if isinstance(function := unwrapped_function(layer), Callee):
                return self.call(function, arguments(Native(span, lambda _: call_next())), span)
            response = call_next()
            if isinstance(headers := self.get(response, "headers", span), web.HeaderList) and not is_nullish(layer):
                headers.add(self.unevaluated(layer, span_of(layer, span)))
            return response

        result = self.choose([partial(run, layer) for layer in options_of(middleware[0])])
        if not any(map(is_nullish, options_of(result))):
            return result
        passed_on = either(*responses) if responses else call_next()
        return map_options(result, lambda option: passed_on if is_nullish(option) else option)

    def resume(self, ends: Sequence[tuple[Jump | None, Writes]]) -> Jump | None:
        """Follow only the visitor who is let in, after code such as `if (!user) return redirect(…)`."""
        let_in = [end for end in ends if not (end[0] and _turns_away(end[0]))]
        return super().resume(let_in or ends)

    def merge(self, ways: Sequence[Writes]) -> None:
        """Join the branches' header writes at once, so that their number does not multiply with each condition."""
        super().merge(ways)
        for store in dict.fromkeys(box for way in ways for box, _ in way if isinstance(box, web.HeaderStore)):
            store.replace(store.writes)

    def get(self, target: Val, name: str, span: Span) -> Val:
        found = super().get(target, name, span)
        if isinstance(found, Choice) and name == "headers":
            # Whichever of several responses it is, that one gets the header.
            given = [option for option in found.options if not is_nullish(option)]
            lists = [option for option in given if isinstance(option, web.HeaderList)]
            if lists and len(lists) == len(given):
                return web.HeaderList(self, span, lists)
        return found

    def call(
        self, callee: Val, args: Sequence[Val], span: Span, this: Val = ABSENT, name: str = "", new: bool = False
    ) -> Val:
        if isinstance(callee, Closure) and not self.isolated:
            self.called.add(callee)
        elif isinstance(callee, Closure) and _LOGS.match(span.text) and not any(map(_may_lead_to_response, args)):
            return Unknown(span)  # following the project's logger can take three quarters of each request
        result = super().call(callee, args, span, this, name, new)
        if isinstance(result, External) and result.parent is callee and any(map(web.is_exchange, args)):
            # A package's own middleware, such as `intl(request)`, gives a response that the project may add to.
            headers = result.props["headers"] = web.HeaderList(self, span)
            headers.add(self.behind)
            for given in args:
                headers.add(given.headers.writes if isinstance(given, web.FetchResponse) else ())
            headers.add(self.unevaluated(callee, span))
        return result


def _may_lead_to_response(argument: Val) -> bool:
    return any(isinstance(option, (Callee, web.StandIn)) for option in options_of(argument))


def _turns_away(jump: Jump) -> bool:
    return jump.kind == "throw" or all(
        isinstance(option, web.FetchResponse) and (option.status >= 300 or option.is_html is False)
        for option in options_of(jump.value)
    )


def handlers_in(value: Val | None) -> list[Val]:
    """Return the handlers of an export that may be one, a list of them, or missing."""
    if value is None or is_nullish(value):
        return []
    return value.items if isinstance(value, Arr) else [value]


def unwrapped_function(value: Val) -> Val:
    """Return the project's function inside a wrapper such as `asyncHandler(fn)`, or else the value itself."""
    if isinstance(value, External):
        inner = (unwrapped_function(given) for given in value.args)
        return next((given for given in inner if isinstance(given, Callee)), value)
    return value


class _RuntimeHooks(Hooks):
    def __init__(self, runtime: Runtime) -> None:
        self.runtime = runtime

    def call(self, call: Call) -> Val | None:
        runtime, callee = self.runtime, call.callee
        if isinstance(callee, External) and (run := runtime.library.get(f"{callee.package}:{'.'.join(callee.path)}")):
            return run(call)
        if runtime.isolated and (response := self._passed_on(call)):
            return response
        if runtime.isolated:
            for given in call.args:
                if headers := web.headers_of(given):
                    headers.add(runtime.unevaluated(callee, call.span))
            for given in call.args:
                if isinstance(given, Callee):
                    # A callback, which may be where the request goes on.
                    runtime.maybe(partial(runtime.call, given, [Unknown(call.span)] * 3, call.span))
            if isinstance(call.this, Unknown) and _WRITES.fullmatch(call.name) and is_followed(call.string(0) or ""):
                # What the header is written to may be the response.
                keys = [string_of(call.arg(0)).lower()]
                runtime.stray_writes += possible_writes(call.span, "it is not known which response this changes", keys)
        else:
            runtime.passed_as_callbacks.update(given for given in call.args if isinstance(given, Closure))
        return None

    def _passed_on(self, call: Call) -> Val | None:
        """Continue the request for a package's wrapper, as for languages or sign-in, that is given the next layer."""
        runtime, first, span = self.runtime, call.arg(0), call.span
        if not isinstance(call.callee, External) or runtime.unevaluated(call.callee, span):
            return None
        if isinstance(first, Obj) and isinstance(resolve := first.props.get("resolve"), Callee):
            return runtime.call(resolve, [runtime.get(first, "event", span)], span)
        if isinstance(first, web.FetchRequest) and isinstance(call.arg(1), Callee):
            return runtime.call(call.arg(1), [web.StandIn(runtime, span, request=first)], span)
        return None

    def member(self, target: External | Unknown, name: str, span: Span) -> Val | None:
        if isinstance(target, External) and target.package.startswith("next/constants") and name.startswith("PHASE_"):
            return Text(name.lower().replace("_", "-"), span)
        if not isinstance(target, External) or target.package:
            return None
        if not target.path and name == "URL":
            return Native(span, partial(web.new_url, self.runtime))
        return paths.location((*target.path, name), span) or (None if target.path else self.runtime.provided(name))

    def imported(self, specifier: Text, span: Span) -> None:
        """Run a module that is imported only for its effects, as in `import "./routes"`."""
        if re.match(r"""import\s*["']""", span.text):
            self.runtime.get(self.runtime.load(specifier.value, span), "default", span)

    def created(self, made: Box) -> None:
        if isinstance(made, Closure) and not self.runtime.isolated:
            self.runtime.closures.append(made)
