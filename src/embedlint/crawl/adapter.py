"""This module makes requests connect only to checked addresses, and read a response as a browser does."""

from __future__ import annotations

import http.client
import io
import os
import re
import socket
import ssl
import threading
import time
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache
from typing import Any

import certifi
from requests import Response
from requests.adapters import HTTPAdapter
from urllib3.connection import HTTPConnection, HTTPSConnection

from embedlint.crawl.addresses import Endpoint, FetchError
from embedlint.crawl.capture import HeaderLines

MAX_HEAD_BYTES = 256 * 1024  # as in Chromium

_POLL_SECONDS = 0.1
_INTERIM_STATUS = re.compile(r"HTTP/[\d.]+ +1\d\d")
_HEADER_LINE = re.compile(r"(?m)^([!#$%&'*+.^`|~0-9A-Za-z_-]+)[ \t]*:[ \t]*(.*?)\r?$")
_FOLD = re.compile(r"\r?\n[ \t]+")
_FRAMING_HEADERS = ("content-length", "transfer-encoding", "connection")


@dataclass
class Attempt:
    """An attempt is one request in progress. A context variable holds it, as no argument reaches a connection."""

    endpoint: Endpoint
    deadline: float  # for the whole response, on the monotonic clock
    stopped: threading.Event
    has_new_connection: bool = False
    headers: HeaderLines = ()  # of the response, with one character for each byte

    def seconds_left(self) -> float:
        if self.stopped.is_set():
            raise FetchError("the crawl was stopped")
        if (seconds := self.deadline - time.monotonic()) <= 0:
            raise TimeoutError
        return seconds


current_attempt: ContextVar[Attempt] = ContextVar("current_attempt")


class CheckedAdapter(HTTPAdapter):
    def __init__(self, verify: bool | str) -> None:
        super().__init__()
        self._verify = verify
        self._pools: dict[str, Any] = {}  # only the last one used, since the base class closes old ones

    def build_connection_pool_key_attributes(self, request: Any, verify: Any, cert: Any = None) -> Any:
        host, options = super().build_connection_pool_key_attributes(request, verify, cert)
        if host["scheme"] == "https":
            options["ssl_context"] = tls_context(self._verify)
        return host, options

    def get_connection_with_tls_context(self, request: Any, verify: Any, proxies: Any = None, cert: Any = None) -> Any:
        origin = "/".join(request.url.split("/", 3)[:3])
        if origin not in self._pools:  # Looking a pool up is a tenth of the cost of a request.
            pool: Any = super().get_connection_with_tls_context(request, verify, proxies, cert)
            pool.ConnectionCls = _SecureConnection if pool.scheme == "https" else _PlainConnection
            self._pools = {origin: pool}
        return self._pools[origin]

    def build_response(self, req: Any, resp: Any) -> Response:
        """Wrap a response, without the base class's work on cookies and encodings, which the client does itself."""
        response = Response()
        response.status_code, response.raw = resp.status, resp
        return response

    def cert_verify(self, conn: Any, url: Any, verify: Any, cert: Any) -> None:
        """Leave trust to `tls_context`. The base class would add its own authorities to it."""


@cache
def tls_context(verify: bool | str) -> ssl.SSLContext:
    """Return a context that trusts the bundle at a path, or the system's authorities for `True`, or anyone."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    if not verify:
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    elif verify is True:
        context.load_default_certs()  # This honours SSL_CERT_FILE and SSL_CERT_DIR.
        if "SSL_CERT_FILE" not in os.environ:
            context.load_verify_locations(certifi.where())  # On macOS, Python sees no system store.
    elif os.path.isdir(verify):
        context.load_verify_locations(capath=verify)
    else:
        context.load_verify_locations(verify)
    return context


def connect(endpoint: Endpoint, seconds_left: Callable[[], float]) -> socket.socket:
    """Connect to the first checked address that answers. No name is looked up."""
    failure = OSError()
    for index, address in enumerate(endpoint.addresses):
        connection = socket.socket(socket.AF_INET6 if ":" in address else socket.AF_INET)
        try:
            connection.settimeout(seconds_left() / (len(endpoint.addresses) - index))
            connection.connect((address, endpoint.port))
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
            return connection
        except OSError as error:
            connection.close()
            failure = error
    raise failure


class _DeadlineReader(io.RawIOBase):
    """A socket's own timeout starts again with every byte, so a server could drip a response for ever."""

    def __init__(self, connection: socket.socket, file: io.BufferedReader, attempt: Attempt) -> None:
        self._connection = connection
        self._file = file  # The socket stays open for as long as a file of it does.
        self._attempt = attempt
        connection.settimeout(_POLL_SECONDS)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while True:
            self._attempt.seconds_left()
            try:
                return self._connection.recv_into(buffer)
            except TimeoutError:
                continue

    def close(self) -> None:
        self._file.close()
        super().close()


class _Response(http.client.HTTPResponse):
    """The base class takes `103 Early Hints` for the final response, and stops reading headers at a malformed one."""

    def __init__(self, sock: socket.socket, *arguments: Any, **options: Any) -> None:
        super().__init__(sock, *arguments, **options)
        self._attempt = current_attempt.get()
        self.fp = io.BufferedReader(_DeadlineReader(sock, self.fp, self._attempt), 65536)

    def begin(self) -> None:
        while _INTERIM_STATUS.match(head := self._read_head()):
            pass
        status_line, _, lines = head.partition("\n")
        self._attempt.headers = tuple(_HEADER_LINE.findall(_FOLD.sub(" ", lines)))
        # The base class only needs to know where the body ends.
        framing = [f"{name}: {value}" for name, value in self._attempt.headers if name.lower() in _FRAMING_HEADERS]
        body: Any = self.fp
        self.fp = io.BytesIO("\n".join([status_line, *framing, "", ""]).encode("latin-1"))  # type: ignore[assignment]
        try:
            super().begin()
        finally:
            self.fp = body

    def _read_head(self) -> str:
        head = bytearray(self.fp.readline(MAX_HEAD_BYTES))
        if not head:
            raise ConnectionResetError
        if not head.startswith(b"HTTP/"):
            raise FetchError("the server sent no valid HTTP response")
        while not head.endswith((b"\n\r\n", b"\n\n")):
            if not (line := self.fp.readline(MAX_HEAD_BYTES)):
                raise FetchError("the server broke off in the middle of its headers")
            head += line
            if len(head) > MAX_HEAD_BYTES:
                raise FetchError(f"its headers have more than {MAX_HEAD_BYTES:,} bytes")
        return head.decode("latin-1")


class _PlainConnection(HTTPConnection):
    response_class = _Response

    def _new_conn(self) -> socket.socket:
        attempt = current_attempt.get()
        attempt.has_new_connection = True
        return super()._new_conn() if attempt.endpoint.proxy else connect(attempt.endpoint, attempt.seconds_left)


class _SecureConnection(_PlainConnection, HTTPSConnection):
    pass
