"""Every platform reads a config, and leads a request past its rules to a file or an application."""

from __future__ import annotations

import json
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import replace

from embedlint.core.headers import ANY_HEADER, Header
from embedlint.core.source import Span
from embedlint.core.urls import Url, parse_url
from embedlint.core.values import Value
from embedlint.hosting.common.interface import Host, Response, Role, Upstream
from embedlint.hosting.common.ledger import Ledger
from embedlint.hosting.common.patterns import fill
from embedlint.hosting.common.shortlist import Shortlist
from embedlint.hosting.common.trace import unknown_response
from embedlint.hosting.platforms.config_values import flag_at
from embedlint.hosting.platforms.published_files import Published
from embedlint.hosting.platforms.rules import PlatformRule, probes_of, written_by
from embedlint.parsers.structured import ParseError, read_json
from embedlint.project.files import Project
from embedlint.project.paths import folder_of


class Platform(ABC):
    stack: str
    site: Published
    header_rules: Sequence[PlatformRule]

    @abstractmethod
    def respond(self, url: Url, upstream: Upstream) -> Response: ...

    @abstractmethod
    def advise(self, route: str, response: Response, policy: str) -> str: ...

    def send(self, page: str | None, ledger: Ledger, upstream: Upstream, url: Url) -> None:
        """Continue from the file at the path `page`, or without one from the application's answer for `url`."""
        if not page:
            ledger.receive(upstream(url))
        elif not ledger.location:
            ledger.file = self.site.file(page)

    def written(self) -> tuple[Header, ...]:
        return written_by(self.header_rules)

    def host(self, declared_at: Span) -> Host:
        return Host(
            self.stack,
            Role.PLATFORM,
            declared_at,
            self.site.package,
            self.respond,
            self.advise,
            mounts=self.site.mounts,
            written=self.written(),
            probes=probes_of(self.header_rules),
        )


class JsonPlatform(Platform):
    """This is a platform that one JSON file configures."""

    def __init__(self, project: Project, config: Value) -> None:
        self.config = config
        self.clean_urls, self.trailing_slash = bool(flag_at(config, "cleanUrls")), flag_at(config, "trailingSlash")

    @classmethod
    def hosts(cls, project: Project, config: Value) -> list[Host]:
        return [cls(project, config).host(config.span.source.line_span(1))]

    @classmethod
    def discover(cls, project: Project, candidates: list[str]) -> Iterator[Host]:
        for path in candidates:
            try:
                yield from cls.hosts(project, read_json(project.read(path)))
            except ParseError as error:
                yield unreadable(project, cls.stack, path, error)


def matching(rules: Shortlist[PlatformRule] | list[PlatformRule], path: str, ledger: Ledger) -> Iterator[PlatformRule]:
    """Yield the rules that match, with the parameters put into their destinations."""
    for rule in rules if isinstance(rules, list) else rules.among(path):
        if (parameters := rule.match(path, ledger)) is not None:
            yield replace(rule, destination=fill(rule.destination, parameters)) if rule.destination else rule


def redirect(ledger: Ledger, span: Span, location: str | None, status: int | None) -> Response:
    ledger.route(span, f"redirects to {location or '/'}")
    ledger.status, ledger.location, ledger.file = status, location or "/", None
    return ledger.response()


def rewritten(url: Url, rule: PlatformRule, ledger: Ledger) -> Url:
    ledger.route(rule.source.span, f"rewrites to {rule.destination}")
    return parse_url(rule.destination or "", replace(url, path="/")) or url


def proxy(ledger: Ledger, rule: PlatformRule) -> Response:
    ledger.doubt(ANY_HEADER, rule.source.span, f"the request is passed on to {rule.destination}")
    return ledger.response()


def unreadable(project: Project, stack: str, path: str, error: ParseError) -> Host:
    """Return the host of a platform whose config cannot be parsed, for which every header is unknown."""
    project.note(error.unchecked)
    response = unknown_response(error.unchecked)
    return Host(stack, Role.PLATFORM, project.read(path).line_span(1), folder_of(path), lambda url, upstream: response)


def json_advice(where: str, entry: object) -> str:
    return f"{where}:\n{json.dumps(entry, ensure_ascii=False)}"
