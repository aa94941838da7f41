"""This module makes one HTTP exchange through requests, with each failure put into words."""

from __future__ import annotations

import http.client
import os
import re
import ssl
import threading
import time
import warnings
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from requests import PreparedRequest
from requests.structures import CaseInsensitiveDict
from urllib3.exceptions import HTTPError, InsecureRequestWarning, NewConnectionError, ProtocolError

from embedlint.core.urls import Url
from embedlint.crawl.adapter import Attempt, CheckedAdapter, current_attempt
from embedlint.crawl.addresses import Endpoint, FetchError
from embedlint.crawl.capture import ResponseHead

_CHUNK_BYTES = 65536
_HUNG_UP = (ConnectionResetError, ConnectionAbortedError, BrokenPipeError)


@dataclass(frozen=True)
class ConnectionOptions:
    """These are the limits and the trust that apply to every request."""

    timeout: float
    max_bytes: int
    verify: bool | str = True  # or the path of a CA bundle


class HttpRequest(NamedTuple):
    url: Url
    headers: Mapping[str, str]  # Each character of a value is sent as one byte.
    method: str = "GET"
    body: bytes | None = None


class Transport:
    """A transport keeps its connections open between requests. Only one thread may use it."""

    def __init__(self, connection: ConnectionOptions, stopped: threading.Event) -> None:
        self._options = connection
        self._stopped = stopped
        self._adapter = CheckedAdapter(connection.verify)
        if not connection.verify:
            warnings.simplefilter("ignore", InsecureRequestWarning)

    def send(
        self, request: HttpRequest, endpoint: Endpoint, wants_body: Callable[[ResponseHead], bool]
    ) -> tuple[ResponseHead, bytes | None]:
        """Return the head, with one character for each byte, and the body as it was sent, which may be compressed."""
        deadline = time.monotonic() + self._options.timeout
        while True:
            attempt = Attempt(endpoint, deadline, self._stopped)
            current_attempt.set(attempt)
            try:
                return self._exchange(request, attempt, wants_body)
            except (OSError, HTTPError, http.client.HTTPException, ValueError) as error:
                causes = list(_causes(error))
                # A server may close an idle connection at the very moment that it is used again.
                was_idle = not (attempt.has_new_connection or attempt.headers) and _first(causes, _HUNG_UP)
                if not (was_idle and request.method == "GET"):
                    raise FetchError(self._describe(causes, attempt)) from None

    def _exchange(
        self, request: HttpRequest, attempt: Attempt, wants_body: Callable[[ResponseHead], bool]
    ) -> tuple[ResponseHead, bytes | None]:
        # A session would quote the URL again, and add cookies, proxies and credentials of its own.
        prepared = PreparedRequest()
        prepared.method, prepared.url = request.method, str(request.url)
        prepared.headers = CaseInsensitiveDict(request.headers)
        prepared.prepare_body(request.body, None)
        proxies = {"all": attempt.endpoint.proxy} if attempt.endpoint.proxy else {}
        response = self._adapter.send(prepared, True, attempt.seconds_left(), bool(self._options.verify), None, proxies)
        with response:
            head = ResponseHead(request.url, response.status_code, attempt.headers)
            if not wants_body(head):
                return head, None
            body = bytearray()
            for chunk in response.raw.stream(_CHUNK_BYTES, decode_content=False):
                body += chunk
                if len(body) > self._options.max_bytes:
                    raise FetchError(f"its body has more than {self._options.max_bytes:,} bytes (--max-bytes)")
            return head, bytes(body)

    def _describe(self, causes: list[BaseException], attempt: Attempt) -> str:
        """Name the cause in our own words. The library's could hold the address of a proxy with its password."""
        peer = "the proxy" if attempt.endpoint.proxy else "the server"
        innermost = causes[-1]
        if _first(causes, TimeoutError):
            return f"it did not arrive within {self._options.timeout:g} s (--timeout)"
        if refusal := _first(causes, ssl.SSLCertVerificationError):
            detail = getattr(refusal, "verify_message", refusal)
            return f"its TLS certificate was refused: {detail} (see --ca-bundle and --insecure)"
        if failure := _first(causes, ssl.SSLError):
            return f"TLS failed: {getattr(failure, 'reason', None) or failure}"
        if tunnel := re.match(r"Tunnel connection failed: (\d+)", str(innermost)):
            return f"the proxy answers {tunnel[1]}"
        if _first(causes, (*_HUNG_UP, http.client.IncompleteRead)) or (
            attempt.headers and _first(causes, ProtocolError)
        ):
            return f"{peer} broke off before the response was whole"
        number = getattr(innermost, "errno", None) or 0
        if number > 0:
            return f"the connection to {peer} failed: {os.strerror(number).lower()}"
        if _first(causes, (NewConnectionError, ValueError)):
            return f"the connection to {peer} failed"
        return f"{peer} sent no valid HTTP response"


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    """Yield an error and those that it wraps, outermost first."""
    while error:
        yield error
        error = error.__cause__ or error.__context__


def _first(causes: list[BaseException], kinds: type | tuple[type, ...]) -> BaseException | None:
    return next((cause for cause in causes if isinstance(cause, kinds)), None)
