"""A `requests` adapter whose connections are guarded, and which can cut off a response that drips."""

from __future__ import annotations

import socket
import threading
import time
from contextlib import suppress
from typing import Any

from requests import PreparedRequest, Response
from requests.adapters import HTTPAdapter
from urllib3 import HTTPConnectionPool, HTTPSConnectionPool, PoolManager
from urllib3.connection import HTTPConnection, HTTPSConnection

from embedlint.crawl.addresses import Reach, connect

_WATCH_INTERVAL = 0.1
_MAX_POOLS = 30


class Transport(HTTPAdapter):
    """A socket's own timeout starts again with every byte, so a thread watches each request's deadline."""

    def __init__(self, reach: Reach, connections: int) -> None:
        self.reach = reach
        self.closed = threading.Event()
        self._deadlines: dict[int, float] = {}  # by thread
        self._sockets: dict[int, socket.socket] = {}
        self._last_pool: tuple[list[str], Any] = [], None
        super().__init__(pool_connections=_MAX_POOLS, pool_maxsize=connections)
        self._watch(self.poolmanager)
        threading.Thread(target=self._cut_off_late, daemon=True).start()

    def begin(self, deadline: float) -> None:
        """This thread's next request is cut off at `deadline`."""
        self._deadlines[threading.get_ident()] = deadline

    def end(self) -> None:
        self._sockets.pop(threading.get_ident(), None)

    def close(self) -> None:
        self.closed.set()
        super().close()

    def get_connection_with_tls_context(
        self, request: PreparedRequest, verify: Any, proxies: Any = None, cert: Any = None
    ) -> Any:
        """The settings never change, so the last origin's pool need not be looked up again."""
        origin = str(request.url).split("/", 3)[:3]
        last_origin, pool = self._last_pool
        if origin != last_origin:
            pool = super().get_connection_with_tls_context(request, verify, proxies, cert)
            self._last_pool = origin, pool
        return pool

    def request_url(self, request: PreparedRequest, proxies: Any) -> str:
        return super().request_url(request, proxies) if proxies else "/" + str(request.url).split("/", 3)[3]

    def build_response(self, req: PreparedRequest, resp: Any) -> Response:
        """Without the cookie jar and the copied headers, which the client does not read."""
        response = Response()
        response.status_code, response.raw = resp.status, resp
        return response

    def proxy_manager_for(self, proxy: str, **settings: Any) -> Any:
        is_new = proxy not in self.proxy_manager
        manager = super().proxy_manager_for(proxy, **settings)
        if is_new and proxy.lower().startswith("http"):
            self._watch(manager, Reach.PRIVATE)  # the user chose the proxy, and it is often a private one
        return manager

    def _watch(self, manager: PoolManager, least: Reach = Reach.PUBLIC) -> None:
        reach, sockets = max(self.reach, least), self._sockets

        class Plain(HTTPConnection):
            def _new_conn(self) -> socket.socket:
                return connect(self.host, self.port, reach, self.timeout)  # type: ignore[arg-type]

            def getresponse(self) -> Any:
                sockets[threading.get_ident()] = self.sock
                return super().getresponse()

        class Secure(Plain, HTTPSConnection):
            pass

        class PlainPool(HTTPConnectionPool):
            ConnectionCls = Plain

        class SecurePool(HTTPSConnectionPool):
            ConnectionCls = Secure

        manager.pool_classes_by_scheme = {"http": PlainPool, "https": SecurePool}

    def _cut_off_late(self) -> None:
        closing = False
        while not closing:
            closing = self.closed.wait(_WATCH_INTERVAL)
            for thread, connection in list(self._sockets.items()):
                if closing or time.monotonic() > self._deadlines[thread]:
                    with suppress(OSError, TypeError):
                        socket.socket.shutdown(connection, socket.SHUT_RDWR)
