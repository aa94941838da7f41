"""This module checks addresses, so that a public site cannot steer a request into a private network."""

from __future__ import annotations

import socket
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from enum import IntEnum
from ipaddress import IPv4Address, IPv6Address, IPv6Network, ip_address, ip_network
from urllib.request import getproxies, proxy_bypass

from embedlint.core.urls import Origin

_CARRY_IPV4 = (IPv6Network("64:ff9b::/96"), IPv6Network("::/96"))  # NAT64, and the old "compatible" form


class AddressScope(IntEnum):
    PUBLIC = 0
    PRIVATE = 1  # loopback too
    LINK_LOCAL = 2  # where clouds keep their credentials


@dataclass(frozen=True, repr=False)
class Endpoint:
    """An endpoint holds the very addresses that were checked for an origin, so a name that changes gains nothing."""

    port: int
    addresses: tuple[str, ...] = ()
    proxy: str = ""


class FetchError(Exception):
    """A request gave no usable response. The message is a clause about the URL."""


def scope_of(written: str) -> AddressScope:
    address = ip_address(written)
    if isinstance(address, IPv6Address) and not address.is_loopback:
        carried = IPv4Address(address.packed[-4:]) if any(address in net for net in _CARRY_IPV4) else None
        address = address.ipv4_mapped or address.sixtofour or carried or address
    if address.is_link_local:
        return AddressScope.LINK_LOCAL
    is_site_local = isinstance(address, IPv6Address) and address.is_site_local
    return (
        AddressScope.PUBLIC
        if address.is_global and not (address.is_multicast or is_site_local)
        else AddressScope.PRIVATE
    )


def widest_scope(origins: Iterable[Origin]) -> AddressScope:
    """Return the widest scope among the origins that the user named. A name with any public address is public."""
    found = (min(map(scope_of, _resolve_if_possible(origin)), default=AddressScope.PUBLIC) for origin in origins)
    return max(found, default=AddressScope.PUBLIC)


def endpoint_of(origin: Origin, widest: AddressScope) -> Endpoint:
    """Resolve and check an origin. A proxy looks the name up itself, so behind one only our own answer is checked."""
    if proxy := _proxy_for(origin):
        if addresses := _resolve_if_possible(origin):
            _permitted(addresses, widest)
        return Endpoint(origin.port, proxy=proxy)
    return Endpoint(origin.port, tuple(dict.fromkeys(_permitted(_resolve(origin.host, origin.port), widest))))


def _proxy_for(origin: Origin) -> str:
    if origin.is_loopback:
        return ""
    proxies = getproxies()
    proxy = proxies.get(origin.scheme) or proxies.get("all")
    if not proxy or proxy_bypass(f"{origin.host}:{origin.port}"):
        return ""
    for exempt in proxies.get("no", "").split(","):
        with suppress(ValueError):  # unless both are addresses
            if ip_address(origin.host.strip("[]")) in ip_network(exempt.strip(), strict=False):
                return ""
    return proxy


def _permitted(addresses: list[str], widest: AddressScope) -> list[str]:
    permitted = [address for address in addresses if scope_of(address) <= widest]
    if not permitted:
        raise FetchError(f"it leads to the private address {addresses[0]}, which this site may not send requests to")
    return permitted


def _resolve(host: str, port: int) -> list[str]:
    name = host.strip("[]")
    if name.rstrip(".").endswith(".localhost"):  # browsers never ask DNS about these
        name = "localhost"
    try:
        return [str(found[4][0]) for found in socket.getaddrinfo(name, port, type=socket.SOCK_STREAM)]
    except (socket.gaierror, UnicodeError):
        raise FetchError(f"the name {name} does not resolve") from None


def _resolve_if_possible(origin: Origin) -> list[str]:
    try:
        return _resolve(origin.host, origin.port)
    except FetchError:
        return []
