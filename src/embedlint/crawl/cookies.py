"""This module keeps the cookies of the one origin that gets credentials: those given, and those that it sets."""

from __future__ import annotations

from collections.abc import Sequence
from email.message import Message
from http.cookiejar import Cookie, CookieJar, DefaultCookiePolicy
from types import SimpleNamespace
from typing import Any, cast
from urllib.request import Request

from requests.cookies import create_cookie

from embedlint.core.urls import Url
from embedlint.crawl.credentials import GivenCookie

_HTTP_ONLY = ("HttpOnly", "httponly", "Httponly", "HTTPOnly", "httpOnly", "HTTPONLY")


class _OneOrigin(DefaultCookiePolicy):
    """The jar is only ever asked about one origin, so a cookie that it took needs no domain."""

    def domain_return_ok(self, domain: str, request: Request) -> bool:
        return True

    def return_ok(self, cookie: Cookie, request: Request) -> bool:
        return not cookie.is_expired()


class Cookies:
    """Some sites renew the session, or redirect until a cookie comes back. Threads may share this jar."""

    def __init__(self, given: Sequence[GivenCookie]) -> None:
        self._jar = CookieJar(_OneOrigin())
        self._has_any = bool(given)  # Asking an empty jar is slow.
        for cookie in given:
            flags = {} if cookie.shown_to_scripts else {"HttpOnly": ""}
            stored = create_cookie(cookie.name, cookie.value, path=cookie.path, rest=flags)  # type: ignore[no-untyped-call]
            self._jar.set_cookie(stored)

    def header_for(self, url: Url) -> str:
        if not self._has_any:
            return ""
        request = Request(str(url))
        self._jar.add_cookie_header(request)
        return request.get_header("Cookie", "")

    def visible_to_scripts(self) -> list[tuple[str, str, str]]:
        """Return the name, value and path of each cookie that a page's scripts may read."""
        shown = (cookie for cookie in list(self._jar) if not any(map(cookie.has_nonstandard_attr, _HTTP_ONLY)))
        return [(cookie.name, cookie.value or "", cookie.path) for cookie in shown]

    def take(self, url: Url, lines: Sequence[str]) -> None:
        """Store the values of `Set-Cookie`. Deletions are ignored, since a sign-in page may clear the session."""
        message, request = Message(), Request(str(url))
        for line in lines:
            message["Set-Cookie"] = line
        for cookie in self._jar.make_cookies(cast(Any, SimpleNamespace(info=lambda: message)), request):
            if (cookie.value or "").strip('"') not in ("", "deleted") and _is_for_host(cookie, url):
                cookie.version, cookie.domain = 0, ""
                self._jar.set_cookie(cookie)
                self._has_any = True


def _is_for_host(cookie: Cookie, url: Url) -> bool:
    return not cookie.domain_specified or f".{url.origin.host}".endswith(cookie.domain)
