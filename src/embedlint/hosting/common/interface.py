"""This module defines the one interface behind which every server, platform and framework sits.

A stack's module has `discover(project, candidates) -> Iterable[Host]` and a line in `registry`.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import field
from enum import Enum, IntEnum, auto

from embedlint.core.headers import POLICY_HEADERS, Header, Headers
from embedlint.core.records import record
from embedlint.core.source import Span
from embedlint.core.urls import Origin, Url

CLOSES_THE_CONNECTION = 444  # nginx's status for sending nothing


class Role(IntEnum):
    """A role says where a host stands. The outermost comes first."""

    SERVER = auto()  # nginx, Apache, Caddy, and proxies such as Traefik
    PLATFORM = auto()  # Netlify, Vercel and the like
    APPLICATION = auto()  # a framework
    UNMODELLED = auto()  # a header's name was seen in the config of a server, a CDN or a platform of some other kind
    UNFOLLOWED = auto()  # or in code, or in data that code may read


class Effect(Enum):
    ROUTED = auto()  # a location, rewrite or matcher that steered the request
    SET = auto()  # wrote a header that is sent
    OVERRIDDEN = auto()  # wrote a header that another line replaced or removed
    DROPPED = auto()  # wrote a header that the stack lost on the way: inheritance, an internal redirect
    VARIES = auto()  # wrote a header that is sent, and that a request with some query or cookie does not get


@record
class Step:
    """A step is one link in the chain of config lines that decided a response."""

    effect: Effect
    span: Span
    note: str = ""  # why, as a phrase
    header: Header | None = None  # for every effect but ROUTED
    by: Span | None = None  # the line that overrode or dropped it; for VARIES, the condition


@record
class Response:
    headers: Headers = field(default_factory=Headers)
    status: int | None = 200
    steps: tuple[Step, ...] = ()
    file: str | None = None  # the project's file that is sent as the body
    location: str | None = None  # where a redirect leads


def policy_values(response: Response) -> tuple[tuple[str, ...] | None, ...]:
    """Return the values of each policy header, for comparing responses. A header that is not known is `None`."""
    headers = (response.headers.get(key) for key in POLICY_HEADERS)
    return tuple(None if lines is None else tuple(line.value.value for line in lines) for lines in headers)


# The layer behind a host: what a proxy or a platform's function gets back for the URL that it passes on.
Upstream = Callable[[Url], Response]


@record
class Mount:
    """A mount is a folder of the project whose files are served as they are."""

    folder: str
    prefix: str = "/"


@record
class Route:
    """A route is a page that an application or a router declares. Endpoints that send no HTML are not routes."""

    path: str  # a parameter is a segment `:name`, a catch-all `:name*`
    span: Span  # the declaration; for a file router, the start of the page's file
    files: tuple[str, ...] = ()  # the project's files that render it, outermost layout first
    templates: tuple[str, ...] = ()  # names as the code writes them, looked up like an include
    client_side: bool = False  # reached without loading a new document
    name: str = ""  # what links call it: `route("login")`, `{% url "login" %}`, and `login_path` without `_path`
    sensitive: str | None = None  # its kind, such as "admin", where a library's page has one whatever its path
    is_assumed: bool = False  # its handler was not seen to send anything, so it may only redirect


class Match(IntEnum):
    NO = auto()
    DEFAULT = auto()  # it answers because nothing else claims the name
    NAMED = auto()


@record
class Host:
    """A host is one virtual server, platform project or application."""

    stack: str  # as people name it: "nginx", "Next.js"
    role: Role
    span: Span  # where it is declared
    folder: str  # the package that it belongs to; for a server, the folder of its config
    respond: Callable[[Url, Upstream], Response]
    # Given a route, its present response and the Permissions-Policy that it should get: the lines to paste.
    advise: Callable[[str, Response, str], str] | None = None
    serves: Callable[[Url], Match] = lambda url: Match.DEFAULT
    origins: tuple[Origin, ...] = ()  # those that the config names outright, https first
    mounts: tuple[Mount, ...] = ()
    routes: tuple[Route, ...] = ()
    written: tuple[Header, ...] = ()  # every header that the config writes, whether or not a route gets it
    probes: tuple[str, ...] = ()  # a sample path for each rule or location, so that every branch can be tried
    upstreams: tuple[str, ...] = ()  # proxy targets as written, such as "web:3000"
    config_group: str = ""  # shared by the virtual servers of one server process
    # Its claim on further files: it accounts for every header that they name, so `unmodelled` leaves them alone.
    modelled: tuple[str, ...] = ()

    @property
    def claimed(self) -> set[str]:
        """Return the files that it accounts for. One that declares it or writes a header need not be in `modelled`."""
        return {self.span.path, *(header.span.path for header in self.written), *self.modelled}
