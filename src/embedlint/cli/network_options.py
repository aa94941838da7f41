"""This module defines the flags of the commands that use the network."""

from __future__ import annotations

import argparse
import math
import os
import re
from base64 import b64encode
from collections.abc import Callable
from dataclasses import replace
from urllib.parse import unquote

from embedlint.core.errors import UsageError
from embedlint.core.urls import Origin
from embedlint.crawl.credentials import Credentials, GivenCookie
from embedlint.crawl.secrets import Secrets
from embedlint.crawl.transport import ConnectionOptions

_HEADER = re.compile(r"([\w!#$%&'*+.^`|~-]+)[ \t]*:[ \t]*([^\0\r\n]*)", re.ASCII)
_ORDINARY_HEADER = re.compile(r"Accept(-Language)?|User-Agent|Host|Origin|Referer|X-Forwarded-(Host|Proto)")


def at_least(least: float, kind: Callable[[str], float] = int) -> Callable[[str], float]:
    def number(written: str) -> float:
        value = kind(written)
        if not least <= value < math.inf:
            raise argparse.ArgumentTypeError(f"must be at least {least:g}")
        return value

    return number


def add_connection_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("connection").add_argument
    add("--ca-bundle", metavar="FILE", help="trust the certificate authorities in this PEM file")
    add("-k", "--insecure", action="store_true", help="do not verify TLS certificates")
    seconds = at_least(0.01, float)
    add("--timeout", type=seconds, default=15, metavar="SECONDS", help="for one whole response (default: 15)")
    add("--max-bytes", type=at_least(1), default=10_000_000, metavar="N", help="of one body, unpacked (default: 10 MB)")


def add_credential_arguments(parser: argparse.ArgumentParser) -> None:
    description = (
        "Sent to the first URL's origin only. To keep them off the command line, set EMBEDLINT_HEADERS (one header"
        " per line), EMBEDLINT_COOKIES, EMBEDLINT_AUTH or EMBEDLINT_STORAGE_STATE."
    )
    add = parser.add_argument_group("credentials", description).add_argument
    add("-H", "--header", action="append", default=[], metavar='"NAME: VALUE"', help="a request header (repeatable)")
    add(
        "-b",
        "--cookie",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="or several, joined by `;` (repeatable)",
    )
    add("-u", "--auth", "--user", metavar="USER:PASSWORD", help="basic authentication")
    add("--storage-state", metavar="FILE", help="the cookies and storage that Playwright saved after signing in")


def connection_options_of(options: argparse.Namespace) -> ConnectionOptions:
    bundle = options.ca_bundle or os.environ.get("REQUESTS_CA_BUNDLE") or os.environ.get("CURL_CA_BUNDLE")
    if bundle and not os.path.exists(bundle):
        raise UsageError(f"there is no CA bundle at `{bundle}`")
    return ConnectionOptions(options.timeout, options.max_bytes, False if options.insecure else bundle or True)


def credentials_of(options: argparse.Namespace, origin: Origin, secrets: Secrets) -> Credentials:
    """No message here may quote a value."""
    stored = Credentials(origin)
    if path := options.storage_state or os.environ.get("EMBEDLINT_STORAGE_STATE"):
        from embedlint.crawl.storage_state import read_storage_state

        stored = read_storage_state(path, origin, secrets)
    headers = _headers(options)
    cookies = [*stored.cookies]
    written = ";".join([os.environ.get("EMBEDLINT_COOKIES", ""), headers.pop("Cookie", ""), *options.cookie])
    for pair in filter(str.strip, re.split(r"[;\r\n]", written)):
        name, equals, value = _on_the_wire(pair).strip().partition("=")
        if not (name and equals):
            raise UsageError("a cookie must be written as NAME=VALUE")
        cookies.append(GivenCookie(name, value))
        secrets.add(pair.partition("=")[2].strip(' "'))
    in_url = re.match(r"\w+://([^/?#]*:[^/?#]*)@", options.urls[0])
    if login := options.auth or (unquote(in_url[1]) if in_url else os.environ.get("EMBEDLINT_AUTH")):
        if ":" not in login:
            raise UsageError("basic authentication must be written as USER:PASSWORD")
        headers["Authorization"] = f"Basic {b64encode(os.fsencode(login)).decode()}"
    private = [value for name, value in headers.items() if not _ORDINARY_HEADER.fullmatch(name)]
    for value in private:
        secrets.add_credential(value)
    sent = {name: _on_the_wire(value) for name, value in headers.items()}
    return replace(stored, headers=sent, cookies=cookies, signs_in=bool(stored.signs_in or private or cookies))


def _headers(options: argparse.Namespace) -> dict[str, str]:
    lines = [line for line in os.environ.get("EMBEDLINT_HEADERS", "").splitlines() if line.strip()]
    headers = {}
    for source, given in (("line {} of EMBEDLINT_HEADERS", lines), ("--header number {}", options.header)):
        for number, line in enumerate(given, 1):
            if not (match := _HEADER.fullmatch(line.strip())):
                raise UsageError(f"{source.format(number)} must be written as `Name: value`, on one line")
            headers[match[1].title()] = match[2]
    return headers


def _on_the_wire(value: str) -> str:
    """The client sends each character as one byte."""
    return os.fsencode(value).decode("latin-1")
