"""What a framework fills in, and the `Host` that is made of it."""

from __future__ import annotations

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import field, replace
from functools import partial
from typing import Any, ClassVar, Generic, TypeVar

from embedlint.core.headers import ANY_HEADER, POLICY_HEADERS
from embedlint.core.records import record
from embedlint.core.routes import is_page_path, sample_path
from embedlint.core.source import Span, Unchecked
from embedlint.core.urls import Url
from embedlint.core.values import HOLE, Text
from embedlint.hosting.common.interface import Effect, Host, Mount, Response, Route, Step
from embedlint.hosting.common.remedies import STATE_THE_HEADERS
from embedlint.hosting.common.request import SOME_ORIGIN, decoded, encoded, normalised
from embedlint.hosting.frameworks.base.coverage import NAMES_A_HEADER, CodeSigns, Coverage, unreached_writes
from embedlint.hosting.frameworks.base.exchange import Ending, Followed, FollowedExchange
from embedlint.hosting.frameworks.header_writes import (
    TOO_MANY_STEPS,
    HeaderWrite,
    possible_writes,
    stray_writes,
)
from embedlint.hosting.frameworks.host_builder import HandledRequest, application_host, paths_named_in
from embedlint.hosting.frameworks.resolver import dropped_steps
from embedlint.interp.conditions import Guards, always_holds, any_of
from embedlint.interp.generic.evaluator import GenericEvaluator
from embedlint.interp.generic.library import CallTable
from embedlint.interp.generic.state import CallBudgetExceeded, CodeThrew, JumpedOut, StepLimitExceeded
from embedlint.interp.generic.symbols import Declared
from embedlint.interp.generic.values import Value
from embedlint.project.paths import join

SET_UP_STEPS, SET_UP_CALL_BUDGET = 400_000, 6_000


@record
class DeclaredRoute:
    route: str  # spelled as in `Route`. A last segment `:name?` may be left out
    span: Span
    handler: Any = None  # whatever the framework needs to answer it
    name: str = ""  # what links call it
    is_get: bool = True  # others are only run to see what they write
    guards: Guards = ()
    sensitive: str | None = None  # as in `Route`
    segments: list[str] = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "segments", [segment for segment in self.route.split("/") if segment])


_Evaluator = TypeVar("_Evaluator", bound=GenericEvaluator)


class FrameworkApplication(ABC, Generic[_Evaluator]):
    """An application of some framework. A subclass fills in the tables, starts it up and follows a request."""

    STACK: ClassVar[str]
    SIGNS: ClassVar[CodeSigns] = CodeSigns()
    CALLS: ClassVar[CallTable[Any]] = {}  # see `Library` for both tables
    ALIASES: ClassVar[Mapping[str, str]] = {}
    IGNORES_CASE: ClassVar[bool] = False  # in paths
    stops_at_body = False  # a write after the page has begun is lost

    def __init__(self, evaluator: _Evaluator, folder: str) -> None:
        self.evaluator, self.folder = evaluator, folder
        self.library, self.symbols, self.project = evaluator.library, evaluator.symbols, evaluator.project
        self.exchange = FollowedExchange(evaluator)
        self.coverage = Coverage(self.exchange, self.SIGNS, self.registers_itself)
        self.library.is_relevant = self.coverage.is_relevant
        self.library.aliases.update(self.ALIASES)
        self.library.add_calls(self.CALLS, self)
        self.endpoints: list[DeclaredRoute] = []
        self.mounts: list[Mount] = []
        self.uncertain_writes: list[HeaderWrite] = []  # writes that may happen for any request
        self.settings_files: list[str] = []  # those whose headers are accounted for
        self._follow_url = evaluator.environment.memoized(self._attempt)

    @abstractmethod
    def set_up(self) -> None:
        """Run the start-up code, and fill `endpoints` and `mounts`."""

    @abstractmethod
    def handle(self, endpoint: DeclaredRoute | None) -> Value:
        """Follow a request for `exchange.path`, which has holes when it stands for every path."""

    @abstractmethod
    def advise(self, route: str, response: Response, policy: str) -> str: ...

    def follow_undeclared_requests(self) -> None:
        """Follow requests that no route declares, so that their code counts as run."""

    def registers_itself(self, declared: Declared) -> bool:
        """Return whether code may run although no other code names it."""
        return bool(declared.shape.annotations or (declared.owner and declared.owner.annotations()))

    @property
    def span(self) -> Span:
        """Return the place where the application is declared."""
        return self.evaluator.span

    def file(self, relative: str) -> str:
        return join(self.folder, relative)

    def text(self, value: str, span: Span | None = None) -> Text:
        return Text(value, span or self.span)

    def doubt(self, span: Span, reason: str, key: str = ANY_HEADER) -> None:
        """Record that a header is in doubt for every request."""
        writes = possible_writes(span, reason, POLICY_HEADERS if key == ANY_HEADER else [key])
        recorded = {write.key for write in self.uncertain_writes if (write.span, write.reason) == (span, reason)}
        self.uncertain_writes += [write for write in writes if write.key not in recorded]

    def find(self, path: str, among: Iterable[DeclaredRoute] | None = None) -> DeclaredRoute | None:
        """Return the most specific route for a path, and of equal ones the first."""
        given = [segment for segment in (path.lower() if self.IGNORES_CASE else path).split("/") if segment]
        ranked = (
            (rank, at, endpoint)
            for at, endpoint in enumerate(self.endpoints if among is None else among)
            if endpoint.is_get and (rank := _rank(endpoint.segments, given, self.IGNORES_CASE)) is not None
        )
        return None if HOLE in path else min(ranked, default=(0, 0, None))[2]

    def mounted(self, mounts: Iterable[Mount], index: bool = True) -> str | None:
        """Return the file that the request names."""
        for mount in (mount for mount in mounts if f"{self.exchange.path}/".startswith(mount.prefix)):
            file = join(mount.folder, normalised(self.exchange.path)[len(mount.prefix) :])
            for candidate in (file, join(file, "index.html")) if index else (file,):
                if candidate in self.project.files:
                    return candidate
        return None

    def send_file(self, mounts: Iterable[Mount], span: Span, index: bool = True) -> bool:
        """End the request if a mount holds its file."""
        if file := self.mounted(mounts, index):
            self.exchange.end("page", span).sent_file = file
        return bool(file)

    def follow(self, path: str) -> Followed:
        return self._follow_url(Url(SOME_ORIGIN, encoded(path)))

    def _attempt(self, url: Url) -> Followed:
        path = decoded(url.path)
        return self.exchange.attempt(lambda: self.handle(self.find(path)), path)

    def _handled(self, url: Url) -> HandledRequest:
        path = decoded(url.path)
        followed = self._follow_url(replace(url, origin=SOME_ORIGIN))
        uncertain = list(self.uncertain_writes)
        if not followed.is_whole:  # It may get whatever another request got.
            uncertain += [write for header in self.exchange.written for write in stray_writes(header, TOO_MANY_STEPS)]
        ways = list(followed.code_paths(self.stops_at_body))
        paths = [replace(way, writes=[*way.writes, *uncertain]) for way, _ in ways]
        found, file = self.find(path), next((ending.sent_file for ending in followed.endings if ending.sent_file), None)
        routed = [Step(Effect.ROUTED, found.span, f"handles {found.route}")] if found and not file else []
        late = dropped_steps(ways[0][1], "written after the response has begun", None)
        return HandledRequest(paths, 200 if _pages(followed, path) else None, file=file, steps=(*routed, *late))

    def _routes(self) -> Iterator[Route]:
        others: list[tuple[DeclaredRoute, str]] = []  # these send no page, but may run code that writes a header
        for endpoint in self.endpoints:
            route = re.sub(r"(/:\w+\?)+$", "", endpoint.route) or "/"
            path = sample_path(route)
            if not endpoint.is_get or HOLE in route:
                if endpoint.span.path in self.coverage.sources:
                    others.append((endpoint, path))
            elif pages := _pages(self.follow(path), path):
                files = dict.fromkeys(file for page in pages for file in (*page.files, page.sent_file) if file)
                templates = dict.fromkeys(name for page in pages for name in page.templates)
                yield Route(
                    route,
                    endpoint.span,
                    tuple(files),
                    tuple(templates),
                    name=endpoint.name,
                    sensitive=endpoint.sensitive,
                    is_assumed=not endpoint.sensitive and all(page.kind == "endpoint" for page in pages),
                )
            elif not self.follow(path).is_whole and is_page_path(path):
                self.project.note(Unchecked.at(endpoint.span, TOO_MANY_STEPS, STATE_THE_HEADERS))
        if others:
            self.follow(HOLE)  # this shows what the middleware writes, which may be all that there is
        for endpoint, path in others:
            if not self.coverage.has_seen_every_write():
                self.exchange.attempt(partial(self.handle, endpoint), path)

    def host(self) -> Host:
        self.evaluator.steps_left = self.evaluator.call_steps_left = SET_UP_STEPS
        self.evaluator.call_budget = SET_UP_CALL_BUDGET
        try:
            self.set_up()
        except (StepLimitExceeded, CallBudgetExceeded, RecursionError):
            self.doubt(self.span, "setting up the application takes too many steps to follow")
        except (JumpedOut, CodeThrew):
            pass
        self.evaluator.branches, self.evaluator.jumps = (), []
        routes = list(self._routes())
        self.follow_undeclared_requests()
        self.follow(HOLE)  # every branch of the middleware runs, and so shows what it could write
        self.uncertain_writes += list(unreached_writes(self.coverage))
        for unit in map(self.symbols.unit, self.coverage.sources):
            if unit.fault:
                self.project.note(unit.fault)
                for found in NAMES_A_HEADER.finditer(unit.source.text):
                    self.doubt(unit.source.span(*found.span()), unit.fault.reason, found[0].lower())
        return application_host(
            self.project,
            self.evaluator.environment,
            self._handled,
            stack=self.STACK,
            span=self.span,
            folder=self.folder,
            advise=self.advise,
            routes=routes,
            mounts=self.mounts,
            written=self.exchange.written,
            probes=paths_named_in(header.span.source for header in self.exchange.written),
            modelled=(*self.symbols.paths, *self.settings_files),
        )


class FrameworkPart(Generic[_Evaluator]):
    """One job of a framework, such as its middleware or its controllers, with the library calls that belong to it."""

    CALLS: ClassVar[CallTable[Any]] = {}

    def __init__(self, app: FrameworkApplication[_Evaluator]) -> None:
        self.app, self.evaluator, self.exchange, self.coverage = app, app.evaluator, app.exchange, app.coverage
        self.library, self.symbols, self.project = app.library, app.symbols, app.project
        self.library.add_calls(self.CALLS, self)


def quoted(value: str) -> str:
    return json.dumps(value, ensure_ascii=False)


def _pages(followed: Followed, path: str) -> list[Ending]:
    """Return the endings that are pages.

    A handler that was not seen to send anything is taken to send a page, if its path looks like one.
    """
    handlers = followed.endings_of("endpoint")[-1:]
    after = followed.endings[followed.endings.index(handlers[0]) :] if handlers else []
    redirects = any_of(ending.test for ending in after if ending.kind == "redirect")
    sends_other = any(ending.kind == "data" for ending in after) or always_holds(redirects, followed.facts)
    return followed.endings_of("page") or (handlers if is_page_path(path) and not sends_other else [])


def _rank(wanted: list[str], given: list[str], ignores_case: bool) -> list[int] | None:
    """Rank a route against a path. A closer match is lower, and no match is `None`."""
    rank: list[int] = []
    for at, segment in enumerate(wanted):
        if segment[0] == ":" and segment[-1] == "*":
            return [*rank, 2]
        if at >= len(given):
            return rank if segment[-1] == "?" else None
        if ":" not in segment and (segment.lower() if ignores_case else segment) != given[at]:
            return None
        rank.append(int(":" in segment))
    return rank if len(wanted) == len(given) else None
