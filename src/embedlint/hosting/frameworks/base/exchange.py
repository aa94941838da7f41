"""Record one request: its writes to policy headers and the ways in which it ends, each with its condition."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, Literal

from embedlint.core.headers import POLICY_HEADERS
from embedlint.core.records import record
from embedlint.core.source import Span
from embedlint.core.values import HOLE, Text
from embedlint.hosting.common.interface import Step
from embedlint.hosting.frameworks.base.headers import Continuation, ResponseHeaders, reached
from embedlint.hosting.frameworks.header_writes import HeaderWrite
from embedlint.hosting.frameworks.resolver import CodePath
from embedlint.interp.conditions import Facts, Guards, Test, all_of, assume, holds
from embedlint.interp.generic.evaluator import GenericEvaluator
from embedlint.interp.generic.state import CallBudgetExceeded, StepLimitExceeded, Work
from embedlint.interp.generic.values import ABSENT, FunctionValue, Invocation, LibraryObject, Value, options, string

REQUEST_STEPS, REQUEST_CALL_BUDGET = 40_000, 1_500

MAX_ENDINGS = 12  # of one request

_BY_IDENTIFIER = {key.replace("-", ""): key.title() for key in POLICY_HEADERS}
_HEADER_CONSTANT = re.compile(r"(?:\.Header(?=[A-Z])|HeaderNames\.|HttpHeaders\.)(\w+)$")

# What a request was seen to end in. "endpoint" is a handler that was reached, whatever it then sends.
# After "head" the headers have been sent. "redirect" stands for an error too.
Kind = Literal["page", "endpoint", "data", "redirect", "head"]


@record
class NextLayer(LibraryObject):
    """A middleware is given this as its `next`. Calling it by any name passes the request on."""

    proceed: Work

    def receive(self, call: Invocation) -> Value:
        return self.proceed()


Middleware = Callable[[NextLayer], Value]
GuardedMiddleware = tuple[Guards, Middleware]  # with the conditions under which it was registered


@dataclass(eq=False)
class Ending:
    kind: Kind
    span: Span
    test: Test
    continuation: Continuation | None
    writes: int  # how many came before it
    templates: list[str] = field(default_factory=list)
    files: list[str] = field(default_factory=list)
    sent_file: str | None = None
    dropped: tuple[Step, ...] = ()  # lines that were written for this request, but not to this response

    @cached_property
    def condition(self) -> Test:
        """Return what must hold for the request to end here. This can only be read once the request is over."""
        return all_of((reached(self.continuation, is_over=True), self.test))


@record
class Followed:
    writes: list[HeaderWrite]
    endings: list[Ending]
    facts: Facts
    is_whole: bool = True  # false when it took too many steps, and its writes are not known

    def code_paths(self, stops_at_body: bool) -> Iterator[tuple[CodePath, list[HeaderWrite]]]:
        """Yield each way of sending a page, with the writes that surely come too late for it.

        Where no page was seen, the last handler that was reached stands for one.
        """
        pages, heads, handlers = (self.endings_of(kind) for kind in ("page", "head", "endpoint"))
        if not (pages or handlers):
            yield CodePath(self.writes, facts=self.facts), []
        for ending in pages[:MAX_ENDINGS] or handlers[-1:]:
            facts = dict(self.facts)
            assume(ending.condition, facts)
            begun = [head for head in heads if holds(head.condition, facts)] + ([ending] if pages else [])
            in_time = min((event.writes for event in begun if stops_at_body), default=len(self.writes))
            late = [replace(write, condition=True) for write in self.writes[in_time:] if holds(write.condition, facts)]
            yield CodePath(self.writes[:in_time], ending.condition, self.facts, ending.span), late

    def endings_of(self, kind: str) -> list[Ending]:
        return [ending for ending in self.endings if ending.kind == kind]


class FollowedExchange(ResponseHeaders):
    """Handlers of library calls record here what happens to the response of the request that is being followed."""

    def __init__(self, evaluator: GenericEvaluator) -> None:
        super().__init__(evaluator, {}, set())
        self.library = evaluator.library
        self.library.resolvers.append(_header_constant)
        self.library.interceptors.append(self._loop_over_unknown)
        self.begin("")

    def notice_data(self, span: Span) -> None:
        self.end("data", span)

    def begin(self, path: str) -> None:
        self.path, self.writes, self.continuation = path, [], None
        self.endings: list[Ending] = []
        self.before_send_callbacks: list[tuple[Guards, Work]] = []
        self._continuations: dict[Any, Continuation] = {}

    @property
    def target(self) -> str:
        """Return the request's path with its query. During start-up it is unknown."""
        return self.evaluator.environment.with_query(self.path or HOLE)

    def attempt(self, work: Work, path: str = HOLE) -> Followed:
        """Run some work as one request."""
        self.begin(path)
        self.library.values["path"] = self.evaluator.text(path)
        self.library.values["request_target"] = self.evaluator.text(self.target)
        self.evaluator.allow(REQUEST_STEPS, REQUEST_CALL_BUDGET)
        with self.evaluator.rolled_back():
            try:
                self.evaluator.catching(("return", "exit", "break", "continue"), work)
                if not any(ending.kind == "page" for ending in self.endings):
                    self.run_before_send_callbacks()
            except (StepLimitExceeded, CallBudgetExceeded, RecursionError):
                return Followed([], self.endings, {}, is_whole=False)
            writes = [
                replace(write, condition=all_of((reached(continuation, is_over=True), write.condition)))
                for write, continuation in self.writes
            ]
            return Followed(writes, self.endings, self.evaluator.impossible)

    def _loop_over_unknown(self, name: str, call: Invocation) -> Value:
        """Run a block that writes headers once, for a library's collection whose entries are not known."""
        block = call.get(-1)
        is_loop = call.name in ("each", "each_pair", "forEach", "ForEach") and isinstance(block, FunctionValue)
        if is_loop and "header" in block.function.span.text.lower():
            self.evaluator.each(call.receiver, partial(self.evaluator.invoke, block, call.span), call.span)
        return ABSENT

    def before_sending(self, work: Work) -> None:
        """Register a callback that runs as the response starts. The last one runs first."""
        self.before_send_callbacks.append((self.evaluator.guards, work))

    def run_before_send_callbacks(self) -> None:
        pending, self.before_send_callbacks = self.before_send_callbacks, []
        for guards, work in reversed(pending):
            self.evaluator.run_guarded(guards, work)
        self.before_send_callbacks = pending

    def end(self, kind: Kind, span: Span, templates: Iterable[Value] = (), files: Iterable[str] = ()) -> Ending:
        """Record how the request ends.

        Templates are names as the code writes them. A page that is sent in pieces is one ending.
        """
        pages = (
            page for page in self.endings if page.kind == kind == "page" and page.continuation is self.continuation
        )
        ending = next((page for page in pages if holds(page.test, self.evaluator.facts)), None)
        if ending is None:
            if kind == "page":
                self.run_before_send_callbacks()
            ending = Ending(kind, span, all_of(self.evaluator.guards), self.continuation, len(self.writes))
            self.endings.append(ending)
        names = (string(option) for template in templates for option in options(template))
        ending.templates += [name for name in names if name and HOLE not in name]
        ending.files += files
        return ending

    def once(self, key: object, work: Work) -> Value:
        """Go on to the next layer or handler, which `key` stands for."""
        caller = self.continuation, all_of(self.evaluator.guards)
        continuation = self._continuations.get((key, self.path))
        if continuation and continuation.writes == len(self.writes):
            continuation.callers.append(caller)
            return continuation.result
        outer = self.continuation
        self.continuation = continuation = self._continuations[key, self.path] = Continuation([caller])
        try:
            with self.evaluator.without_conditions(self.evaluator.steps_left):
                result = self.evaluator.catching(("return", "exit", "break", "continue"), work)
        finally:
            self.continuation = outer
        continuation.result = None if result is ABSENT else result
        continuation.writes = len(self.writes)
        return continuation.result

    def through(self, layers: Sequence[GuardedMiddleware], inner: Work) -> Value:
        """Run middleware, outermost first, around `inner`.

        One that never calls `next` and sends nothing was lost track of, and is taken to pass the request on.
        """
        if not layers:
            return inner()
        (guards, middleware), count, has_proceeded = layers[0], len(self.endings), False

        def proceed() -> Value:
            nonlocal has_proceeded
            has_proceeded = True
            return self.once(proceed, partial(self.through, layers[1:], inner))

        def run() -> Value:
            result = middleware(NextLayer(proceed))
            has_answered = any(ending.kind in ("page", "endpoint") for ending in self.endings[count:])
            return result if has_proceeded or has_answered else proceed()

        return self.evaluator.run_guarded(guards, run, proceed)


def _header_constant(name: str, span: Span) -> Value:
    """Resolve a library's constant for a header's name, such as `HeaderNames.XFrameOptions`."""
    if "Header" in name and (found := _HEADER_CONSTANT.search(name)):
        return Text(header_called(found[1]) or found[1], span)
    return ABSENT


def header_called(identifier: str) -> str | None:
    """Return the policy header that a name such as `PermissionsPolicy` or `X_FRAME_OPTIONS` stands for."""
    return _BY_IDENTIFIER.get(identifier.replace("_", "").lower())
