"""Define what a framework's model fills in, and make a `Host` of it."""

from __future__ import annotations

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Container, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar, Generic, TypeVar

from embedlint.core.headers import ANY_HEADER, POLICY_HEADERS
from embedlint.core.memo import kept_on_owner
from embedlint.core.routes import is_page_path, sample_path
from embedlint.core.source import Span, Unchecked
from embedlint.core.urls import Url
from embedlint.core.values import HOLE
from embedlint.hosting.common.interface import Effect, Host, Mount, Response, Route, Step
from embedlint.hosting.common.remedies import STATE_THE_HEADERS
from embedlint.hosting.common.request import SOME_ORIGIN, decoded, encoded, normalised
from embedlint.hosting.frameworks.base.coverage import (
    NAMES_A_HEADER,
    CodeSigns,
    Coverage,
    unreached_places,
    writes_when_run_alone,
)
from embedlint.hosting.frameworks.base.exchange import Ending, Followed, FollowedExchange
from embedlint.hosting.frameworks.base.routes import DeclaredRoute, closest_route
from embedlint.hosting.frameworks.header_writes import TOO_MANY_STEPS, HeaderWrite, possible_writes, stray_writes
from embedlint.hosting.frameworks.host_builder import HandledRequest, application_host, paths_named_in
from embedlint.hosting.frameworks.resolver import dropped_steps
from embedlint.interp.conditions import always_holds, any_of
from embedlint.interp.generic.evaluator import GenericEvaluator
from embedlint.interp.generic.library import CallTable, expand_names
from embedlint.interp.generic.state import CallBudgetExceeded, CodeThrew, JumpedOut, StepLimitExceeded, Work
from embedlint.interp.generic.symbols import Declared
from embedlint.interp.generic.values import Value
from embedlint.project.paths import folder_of, is_within, join, lineage
from embedlint.project.versions import Ecosystem, Version, dependency_version

SET_UP_STEPS, SET_UP_CALL_BUDGET = 400_000, 6_000


_Evaluator = TypeVar("_Evaluator", bound=GenericEvaluator)


class FrameworkApplication(ABC, Generic[_Evaluator]):
    """A subclass models one framework: it fills in the tables, starts the application and follows a request."""

    STACK: ClassVar[str]
    SIGNS: ClassVar[CodeSigns] = CodeSigns()
    CALLS: ClassVar[CallTable[Any]] = {}  # see `Library` for these three tables
    ALIASES: ClassVar[Mapping[str, str]] = {}
    VALUES: ClassVar[Mapping[str, str | int | None]] = {}
    ECOSYSTEM: ClassVar[Ecosystem]
    IGNORES_CASE: ClassVar[bool] = False  # in paths
    stops_at_body = False  # a write after the page has begun is lost

    def __init__(self, evaluator: _Evaluator, folder: str) -> None:
        self.evaluator, self.folder = evaluator, folder
        self.library, self.symbols, self.project = evaluator.library, evaluator.symbols, evaluator.project
        self.text = evaluator.text
        self.exchange = FollowedExchange(evaluator)
        self.coverage = Coverage(self.exchange, self.SIGNS, self.registers_itself)
        self.library.is_relevant = self.coverage.is_relevant
        self.library.aliases |= expand_names(self.ALIASES)
        for name, value in expand_names(self.VALUES).items():
            self.library.values[name] = self.text(value) if isinstance(value, str) else value
        self.library.add_calls(self.CALLS, self)
        self.endpoints: list[DeclaredRoute] = []
        self.mounts: list[Mount] = []
        self.uncertain_writes: list[HeaderWrite] = []  # writes that may happen for any request
        self.settings_files: list[str] = []  # those whose headers are accounted for
        self._follow_url = evaluator.environment.memoized(self.attempt)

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

    def unreached_writes(self, span: Span, key: str) -> Iterable[HeaderWrite]:
        """Return what a place that no request ran may write."""
        return writes_when_run_alone(self.coverage, span, key)

    def unfinished_writes(self) -> Iterable[HeaderWrite]:
        """Return what a request that took too many steps may write, which is whatever another request got."""
        return [write for header in self.exchange.written for write in stray_writes(header, TOO_MANY_STEPS)]

    def follow_route(self, endpoint: DeclaredRoute, path: str) -> Followed:
        """Follow a request for a route's sample path, as far as is needed to see which page it sends."""
        return self.follow(path)

    @property
    def span(self) -> Span:
        """Return the place where the application is declared."""
        return self.evaluator.span

    def file(self, relative: str) -> str:
        return join(self.folder, relative)

    def first_file(self, relatives: Iterable[str]) -> list[str]:
        """Return a list of the first of some files that the application has. It is empty if there is none."""
        return [path for path in map(self.file, relatives) if path in self.project.files][:1]

    def files_ending(self, *endings: str) -> list[str]:
        return [path for path in self.project.ending(*endings) if is_within(path, self.folder)]

    @kept_on_owner
    def mentions(self, endings: tuple[str, ...], pattern: bytes) -> bool:
        """Return whether any of the application's files with some endings matches a pattern."""
        return any(self.project.matches(path, pattern) for path in self.files_ending(*endings))

    def directives_asked_for(self, endings: tuple[str, ...], pattern: str) -> list[str]:
        """Return the directives for which a template asks for a nonce or a hash. `{}` stands for the element."""
        return [f"{tag}-src" for tag in ("script", "style") if self.mentions(endings, pattern.format(tag).encode())]

    def version_of(self, package: str) -> Version | None:
        return dependency_version(self.project, self.folder, self.ECOSYSTEM, package)

    def has_at_least(self, package: str, first: tuple[int, ...]) -> bool:
        """Return whether a dependency has reached a version. One whose version is not stated is the newest."""
        version = self.version_of(package)
        return version is None or version >= first

    def doubt(self, span: Span, reason: str, key: str = ANY_HEADER) -> None:
        """Record that a header is in doubt for every request."""
        writes = possible_writes(span, reason, POLICY_HEADERS if key == ANY_HEADER else [key])
        recorded = {write.key for write in self.uncertain_writes if (write.span, write.reason) == (span, reason)}
        self.uncertain_writes += [write for write in writes if write.key not in recorded]

    def find(self, path: str) -> DeclaredRoute | None:
        return closest_route(self.endpoints, path, self.IGNORES_CASE)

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

    def attempt(self, url: Url) -> Followed:
        path = decoded(url.path)
        return self.exchange.attempt(lambda: self.handle(self.find(path)), path)

    def _handled(self, url: Url) -> HandledRequest:
        path = decoded(url.path)
        followed = self._follow_url(replace(url, origin=SOME_ORIGIN))
        uncertain = list(self.uncertain_writes)
        if not followed.is_whole:
            uncertain += self.unfinished_writes()
        ways = list(followed.code_paths(self.stops_at_body))
        paths = [replace(way, writes=[*way.writes, *uncertain]) for way, _ in ways]
        found, file = self.find(path), next((ending.sent_file for ending in followed.endings if ending.sent_file), None)
        routed = [Step(Effect.ROUTED, found.span, f"handles {found.route}")] if found and not file else []
        dropped = (step for ending in followed.endings[:1] for step in ending.dropped)
        late = dropped_steps(ways[0][1], "written after the response has begun", None)
        return HandledRequest(
            paths, 200 if _pages(followed, path) else None, file=file, steps=(*routed, *late, *dropped)
        )

    def _routes(self) -> Iterator[Route]:
        others: list[tuple[DeclaredRoute, str]] = []  # these send no page, but may run code that writes a header
        for endpoint in self.endpoints:
            route = re.sub(r"(/:\w+\?)+$", "", endpoint.route) or "/"
            path = sample_path(route)
            if not endpoint.is_get or HOLE in route:
                if endpoint.span.path in self.coverage.sources:
                    others.append((endpoint, path))
            elif pages := _pages(followed := self.follow_route(endpoint, path), path):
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
            elif not followed.is_whole and is_page_path(path):
                self.project.note(Unchecked.at(endpoint.span, TOO_MANY_STEPS, STATE_THE_HEADERS))
        if others:
            self.follow(HOLE)  # this shows what the middleware writes, which may be all that there is
        for endpoint, path in others:
            if not self.coverage.has_seen_every_write():
                self.exchange.attempt(partial(self.handle, endpoint), path)

    def run_start_up(self, work: Work) -> None:
        """Run start-up code within its limits."""
        self.evaluator.allow(SET_UP_STEPS, SET_UP_CALL_BUDGET)
        try:
            work()
        except (StepLimitExceeded, CallBudgetExceeded, RecursionError):
            self.doubt(self.span, "setting up the application takes too many steps to follow")
        except (JumpedOut, CodeThrew):
            pass
        self.evaluator.branches, self.evaluator.jumps = (), []

    def host(self) -> Host:
        self.run_start_up(self.set_up)
        routes = list(self._routes())
        self.follow_undeclared_requests()
        self.follow(HOLE)  # every branch of the middleware runs, and so shows what it could write
        for span, key in unreached_places(self.coverage):
            self.uncertain_writes += self.unreached_writes(span, key)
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
    """A part does one job of a framework, such as its middleware, and handles the library calls of that job."""

    CALLS: ClassVar[CallTable[Any]] = {}

    def __init__(self, app: FrameworkApplication[_Evaluator]) -> None:
        self.app, self.evaluator, self.exchange, self.coverage = app, app.evaluator, app.exchange, app.coverage
        self.library, self.symbols, self.project = app.library, app.symbols, app.project
        self.library.add_calls(self.CALLS, self)


def module_of(path: str, modules: Container[str]) -> str:
    """Return the nearest folder above a file that holds a build's manifest."""
    return next((folder for folder in lineage(folder_of(path)) if folder in modules), "")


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
