"""This module reads the cookies and storage of one origin from the file that Playwright saves as its storage state."""

from __future__ import annotations

import json
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from embedlint.core.errors import UsageError
from embedlint.core.urls import Origin, parse_url
from embedlint.crawl.credentials import Credentials, GivenCookie
from embedlint.crawl.secrets import Secrets

MAX_BYTES = 20_000_000


def read_storage_state(path: str, origin: Origin, secrets: Secrets) -> Credentials:
    """Every value in the file becomes a secret, whichever site it is for. No message here may quote one."""
    state = _load(path)
    try:
        cookies, stores = state.get("cookies", []), state.get("origins", [])
        tokens = [token for cookie in cookies for token in _learn_cookie(cookie, secrets)]
        tokens += (token for pair in _stored_values("", stores) for token in secrets.add_cookie(*pair))
        own = [cookie for cookie in cookies if _is_for(cookie, origin)]
        live = [_given(cookie) for cookie in own if not 0 <= cookie.get("expires", -1) < time.time()]
        storage: Any = next(
            (entry for entry in stores if (url := parse_url(entry["origin"])) and url.origin == origin), {}
        )
    except (AttributeError, KeyError, TypeError, ValueError, RecursionError):
        raise UsageError(f"--storage-state: {path} has a cookie or an origin that Playwright would not write") from None
    if not live and not storage.get("localStorage") and not storage.get("indexedDB"):
        cause = f"its cookies for {origin} have expired" if own else f"it holds nothing for {origin}"
        raise UsageError(f"--storage-state: {path} cannot sign in: {cause}; sign in there and save it again")
    return Credentials(origin, cookies=live, storage=storage, readable=frozenset(tokens), signs_in=True)


def _load(path: str) -> dict[str, Any]:
    try:
        with open(path, "rb") as file:
            data = file.read(MAX_BYTES + 1)
        if len(data) > MAX_BYTES:
            raise UsageError(f"--storage-state: {path} has more than {MAX_BYTES:,} bytes")
        state = json.loads(data)
    except OSError as error:
        raise UsageError(f"--storage-state: cannot read {path}: {error.strerror}") from None
    except (ValueError, RecursionError):
        raise UsageError(f"--storage-state: {path} is not valid JSON") from None
    if not isinstance(state, dict) or not {"cookies", "origins"} & state.keys():
        raise UsageError(f"--storage-state: {path} is no storage state: it has neither `cookies` nor `origins`")
    return state


def _learn_cookie(cookie: Any, secrets: Secrets) -> list[str]:
    if cookie.get("httpOnly"):
        return secrets.add(cookie["value"].strip('"'))
    return secrets.add_cookie(cookie["name"], cookie["value"])


def _stored_values(name: str, value: Any) -> Iterator[tuple[str, str]]:
    """Yield each string with its name. Sign-in libraries keep their tokens in JSON, within the JSON."""
    if isinstance(value, str) and value.startswith(("{", "[", '"')):
        with suppress(ValueError):
            value = json.loads(value)
    if isinstance(value, str):
        yield name, value
    elif isinstance(value, list):
        yield from (pair for entry in value for pair in _stored_values(name, entry))
    elif isinstance(value, dict) and value.keys() == {"name", "value"}:
        yield from _stored_values(str(value["name"]), value["value"])
    elif isinstance(value, dict):
        yield from (pair for key, entry in value.items() for pair in _stored_values(key, entry))


def _is_for(cookie: Any, origin: Origin) -> bool:
    domain = cookie["domain"].lower()
    is_host = f".{origin.host}".endswith(domain) if domain.startswith(".") else origin.host == domain
    return bool(is_host) and (origin.is_secure or not cookie.get("secure"))


def _given(cookie: Any) -> GivenCookie:
    name, value = (cookie[part].encode().decode("latin-1") for part in ("name", "value"))
    if re.search(r"[\0\r\n;]", name + value):
        raise ValueError
    return GivenCookie(name, value, str(cookie.get("path") or "/"), shown_to_scripts=not cookie.get("httpOnly"))
