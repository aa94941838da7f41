"""This module models the ports and names of virtual servers."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable
from typing import NamedTuple

from embedlint.core.urls import DEFAULT_PORTS, Origin

_HOST_NAME = re.compile(r"[a-z0-9-]+(?:\.[a-z0-9-]+)+")


class Listener(NamedTuple):
    port: int | None  # `None` when a variable holds it
    is_tls: bool


def reached(listeners: Collection[Listener], origin: Origin) -> set[Listener]:
    """Return the listeners that get a request.

    A port that nothing listens on is taken to be mapped to the likeliest ones.
    """
    return (
        {listener for listener in listeners if listener.port == origin.port}
        or {listener for listener in listeners if listener.is_tls == (origin.scheme == "https")}
        or set(listeners)
    )


def origins_of(
    names: Iterable[str], listeners: Iterable[Listener], everywhere: Iterable[Listener]
) -> tuple[Origin, ...]:
    """Return the origins of a server with these listeners, among those that its process has `everywhere`.

    A process without TLS of its own is taken to have something in front of it that does.
    """
    schemes = [("https" if listener.is_tls else "http", listener.port) for listener in listeners]
    if not any(listener.is_tls for listener in everywhere):
        schemes.insert(0, ("https", None))
    public = [name for name in names if _HOST_NAME.fullmatch(name) and not re.fullmatch(r"[\d.]+", name)]
    origins = (Origin(scheme, name, port or DEFAULT_PORTS[scheme]) for name in public for scheme, port in schemes)
    return tuple(sorted(dict.fromkeys(origins), key=lambda origin: origin.scheme != "https"))
