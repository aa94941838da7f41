"""This module stacks hosts as they are deployed, so that they answer as one."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import field, replace
from functools import cached_property, partial

from embedlint.core.errors import Containment
from embedlint.core.headers import ANY_HEADER, CSP, PERMISSIONS_POLICY, SENT_BY_DEFAULT, Doubt, Header, Headers
from embedlint.core.records import record
from embedlint.core.source import Unchecked
from embedlint.core.urls import Origin, Url, parse_url
from embedlint.hosting.common.interface import Host, Mount, Response, Role, Route, Upstream
from embedlint.hosting.common.request import SOME_ORIGIN
from embedlint.hosting.common.trace import unknown_response

NO_PACKAGE = "/"  # the folder of a proxy for something outside the project


@record
class Deployment:
    hosts: tuple[Host, ...]  # outermost first; none when no header source was found
    folder: str  # the package whose pages it serves
    routers: tuple[Host, ...] = ()  # hosts that only declare routes
    around: tuple[Doubt, ...] = ()  # from header sources whose place in the stack is not known
    behind: tuple[Doubt, ...] = ()  # from an application that is not modelled
    stated_origin: Origin | None = None
    front_ends: tuple[str, ...] = ()  # further packages, whose builds it serves
    unrelated_source: str | None = None  # for one with no header source: a file that sets some other site's policy
    every_write: Callable[[], tuple[Header, ...]] = tuple  # in its hosts' files, whether it was followed or not
    _responses: dict[Url, Response] = field(default_factory=dict, init=False)
    _distinct_headers: dict[Headers, Headers] = field(default_factory=dict, init=False)
    _passed_on: set[Url] = field(default_factory=set, init=False)  # those that `respond` saw get past the servers

    @property
    def folders(self) -> tuple[str, ...]:
        return (self.folder, *self.front_ends)

    @property
    def stack(self) -> str:
        return " + ".join(host.stack for host in self.hosts)

    @property
    def origins(self) -> tuple[Origin, ...]:
        """Return the origins that the configs name."""
        stated = (self.stated_origin,) if self.stated_origin else ()
        return (*stated, *(origin for host in self.hosts for origin in host.origins))

    @property
    def public_origin(self) -> Origin | None:
        """Return the origin that visitors see.

        A server on plain HTTP is taken to stand behind something that ends TLS.
        """
        named = next((origin for origin in self.origins if not origin.is_loopback), None)
        if self.stated_origin or named is None or named.is_secure:
            return self.stated_origin or named
        return Origin("https", named.host, 443)

    @property
    def mounts(self) -> tuple[Mount, ...]:
        return tuple(mount for host in (*self.hosts, *self.routers) for mount in host.mounts)

    @property
    def routes(self) -> tuple[Route, ...]:
        return tuple(route for host in (*self.hosts, *self.routers) for route in host.routes)

    @property
    def written(self) -> tuple[Header, ...]:
        return tuple(header for host in self.hosts for header in host.written)

    @property
    def has_header_source(self) -> bool:
        return self.is_followed or any(doubt.key not in SENT_BY_DEFAULT for doubt in (*self.around, *self.behind))

    @cached_property
    def is_followed(self) -> bool:
        """Return whether a modelled host decides the policy.

        An application that says nothing about policies is likely to leave them to a layer that we cannot see.
        """
        return any(host.role < Role.APPLICATION for host in self.hosts) or any(
            header.key not in SENT_BY_DEFAULT for header in self.written
        )

    def respond(self, url: Url) -> Response:
        if url not in self._responses:
            failures: list[str] = []
            with Containment(failures.append):
                response = self._follow(url)
            for cause in failures:
                response = unknown_response(Unchecked.at(self.hosts[0].span, cause))
            if self.around or response.headers.doubts:
                doubts = (*self._presuming_writes(response.headers), *self._over(response.headers.lines, self.around))
                response = replace(response, headers=replace(response.headers, doubts=doubts))
            # Most paths get equal headers. As one object, they are graded once and are quick to look up.
            headers = self._distinct_headers.setdefault(response.headers, response.headers)
            self._responses[url] = replace(response, headers=headers)
        return self._responses[url]

    def url_of(self, path: str) -> Url:
        """Return the URL of a path on the origin that the outermost host listens on."""
        listening = next((host.origins for host in self.hosts if host.origins), ())
        origin = self.stated_origin if self.stated_origin in listening or not listening else listening[0]
        root = Url(origin or SOME_ORIGIN, "/")
        return parse_url("/" + path.lstrip("/"), root) or root

    def get(self, path: str) -> Response:
        return self.respond(self.url_of(path))

    def presume(self, path: str, choice: int = 0) -> Response:
        """Return the response as if it had the lines that it is presumed to have."""
        response = self.get(path)
        headers = response.headers.presuming(choice)
        return response if headers is response.headers else replace(response, headers=headers)

    def as_followed(self, path: str) -> Response:
        response = self.get(path)
        return replace(response, headers=response.headers.as_followed())

    def passes_on(self, path: str) -> bool:
        """Return whether a request gets past the servers in front, if there are any, to the application."""
        roles = {host.role for host in self.hosts}
        return Role.SERVER not in roles or len(roles) == 1 or self.reaches_upstream(path) is not False

    def reaches_upstream(self, path: str) -> bool | None:
        """Return whether the servers pass a request on, or `None` if that is in doubt."""
        if self.url_of(path) in self._passed_on:
            return True
        passed: list[Url] = []

        def application(url: Url) -> Response:
            passed.append(url)
            return Response()

        doubts = _through(self._servers, application, self.url_of(path)).headers.doubts
        return None if doubts and not passed else bool(passed)

    def advise(self, route: str, response: Response, policy: str) -> str:
        """Return advice in the syntax of the layer that has the last word on the header, or else of the outermost."""
        advisers = [host for host in self.hosts if host.advise]
        deciding = (response.headers.get(PERMISSIONS_POLICY) or ())[-1:]
        writers = [host for host in advisers for own in host.written for line in deciding if own.span == line.span]
        advise = next((host.advise for host in (*writers, *advisers)), None)
        return advise(route, response, policy) if advise else f"Permissions-Policy: {policy}"

    @cached_property
    def _servers(self) -> tuple[Host, ...]:
        return tuple(host for host in self.hosts if host.role is Role.SERVER)

    def _follow(self, url: Url) -> Response:
        """Send a request through the hosts, and spare `reaches_upstream` from following it again."""
        count = len(self._servers)
        if self.hosts[:count] != self._servers:
            return _through(self.hosts, self._behind, url)

        def application(passed: Url) -> Response:
            self._passed_on.add(url)
            return _through(self.hosts[count:], self._behind, passed)

        return _through(self._servers, application, url)

    def _presuming_writes(self, headers: Headers) -> Iterator[Doubt]:
        """Yield the doubts, and for each that presumes no value, the values that the hosts' files write."""
        for doubt in headers.doubts:
            keys = (PERMISSIONS_POLICY, CSP) if doubt.key == ANY_HEADER else (doubt.key,)
            is_open = doubt.presumed is None and doubt not in self._over((), self.behind)
            writes = [header for header in self.every_write() if header.key in keys] if is_open else []
            is_written_nearby = any(other.presumed and other.key in keys for other in self.around)
            yield replace(doubt, is_superseded=True) if is_open and (writes or is_written_nearby) else doubt
            for header in writes:
                presumed = header if header.value.prefix.strip() else None
                yield Doubt(header.key, doubt.cause, presumed, headers.lines)

    def _over(self, lines: tuple[Header, ...], doubts: tuple[Doubt, ...]) -> tuple[Doubt, ...]:
        return tuple(replace(doubt, instead_of=lines) for doubt in doubts) if self.is_followed else doubts

    def _behind(self, url: Url) -> Response:
        return Response(Headers(doubts=self._over((), self.behind)))


def _through(hosts: Sequence[Host], last: Upstream, url: Url) -> Response:
    return hosts[0].respond(url, partial(_through, hosts[1:], last)) if hosts else last(url)


# `Deployment.get`, `Deployment.presume` or `Deployment.as_followed`.
Ask = Callable[[Deployment, str], Response]
