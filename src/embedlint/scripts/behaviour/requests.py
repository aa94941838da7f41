"""This module finds the request that a call sends."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import zip_longest

from embedlint.core.content import Request
from embedlint.core.values import HOLE
from embedlint.data import clients
from embedlint.interp.js.declarations import CALLS
from embedlint.scripts.syntax.folding import ConstantFolder
from embedlint.scripts.syntax.places import CALLED, UNDEFINED, Outside, Place, Thing

_FROM_CDN = r"^https?://[^/]+/(?:npm/)?((?:@[\w.-]+/)?[\w.-]+).*"
_MUTATION = r"\s*mutation\b\s*(\w*)[^{]*\{\s*(\w*)"
_BODIES = ("body", "data", "json")


def request_by(call: Place, callees: Sequence[Thing], folder: ConstantFolder) -> Request | None:
    callee, table = call.callee, call.callee.part("object").bare
    if callee.key in clients.TABLE_METHODS and table.callee.key == "from" and table.arguments:
        is_table = table.arguments[0].node.type == "string" and not table.callee.part("object").key[:1].isupper()
        return _operation(call, clients.TABLE_METHODS[callee.key], table.arguments[0].key) if is_table else None
    found = (_sent_by(call, thing, folder) for thing in callees if isinstance(thing, Outside))
    return next(filter(None, found), None)


def client_of(thing: Outside) -> tuple[str, tuple[str, ...]]:
    """Return the package or global that something was reached from, and the steps from there."""
    if thing.package:
        return re.sub(_FROM_CDN, r"\1", thing.package), thing.path
    return "".join(thing.path[:1]), thing.path[1:]


def client_method(callee: Outside) -> str | None:
    """Return the method of an HTTP client that is called, in lower case. It is empty for the client itself."""
    client, steps = client_of(callee)
    path = " ".join(steps).removeprefix("default ()" if client in clients.FACTORY_PACKAGES else "").strip()
    method = re.sub(f"^{clients.CLIENT_STEPS}", "", path).lower()
    is_selector = not method and client.lower() in ("$", "jquery")
    return method if client in clients.HTTP_CLIENTS and not is_selector else None


def _operation(call: Place, method: str, table: str) -> Request:
    return Request(call.span, (method,), table, "" if method == "GET" else call.callee.key)


def _sent_by(call: Place, callee: Outside, folder: ConstantFolder) -> Request | None:
    (client, steps), given = client_of(callee), call.arguments
    if not given:
        return None
    if (client, steps) == ("XMLHttpRequest", (CALLED, "open")) and given[1:]:
        return Request(call.span, _methods(folder.strings(given[0])), _common(folder.strings(given[1])))
    if client.endswith("firebase/firestore") and steps and steps[-1] in clients.FIRESTORE:
        references = (outside.made_by for outside in folder.outside(given[0]) if outside.made_by)
        names = [_common(folder.strings(name)) for made in references for name in made.arguments[1:]]
        return _operation(call, clients.FIRESTORE[steps[-1]], "/".join(names) or HOLE)
    if client in clients.GRAPHQL_PACKAGES and call.node.type == "call_expression":
        sent = _with_body(
            Request(call.span, ("POST",)), [thing for one in given[:2] for thing in folder.things(one)], folder
        )
        return sent if sent.operation else None
    if (name := client_method(callee)) in clients.HTTP_METHODS:
        second = folder.things(given[1]) if given[1:] else []
        sent = Request(call.span, (clients.HTTP_METHODS[name],), _common(folder.strings(given[0])))
        return _with_body(sent, _body_in(second, folder) or second, folder)
    return _fetched(call, folder) if name in clients.ANY_METHOD else None


def _fetched(call: Place, folder: ConstantFolder) -> Request:
    """Return the request of `f(url, options)`, `f(options)` or `f(new Request(url, options))`."""
    given = call.arguments
    for made in folder.outside(given[0]):
        if made.path == ("Request", CALLED) and made.made_by and made.made_by.arguments and not given[1:]:
            given = made.made_by.arguments
    options = folder.things(given[1] if given[1:] else given[0])
    urls = folder.member(options, "url") or folder.member(options, "path") if not given[1:] else []
    stated = [*folder.member(options, "method"), *folder.assigned(call, options, "method")]
    stated = stated or folder.member(options, "type")
    stated = [thing for thing in stated if thing != UNDEFINED]
    url = _common(folder.strings_of(urls) if urls else folder.strings(given[0]))
    # Options that cannot be seen may hold any method.
    is_plain = all(map(_is_written_out, options)) or (not given[1:] and url != HOLE)
    default = ("GET",) if is_plain else ()
    methods = _methods(folder.strings_of(stated)) if stated else default
    return _with_body(Request(call.span, methods, url), _body_in(options, folder), folder)


def _is_written_out(options: Thing) -> bool:
    return options == UNDEFINED or (isinstance(options, Place) and options.node.type == "object")


def _body_in(options: Sequence[Thing], folder: ConstantFolder) -> list[Thing]:
    return [thing for name in _BODIES for thing in folder.member(options, name) if thing != UNDEFINED]


def _with_body(request: Request, body: Sequence[Thing], folder: ConstantFolder) -> Request:
    values = [value for thing in body for value in _unserialised(thing, folder)]
    literals = [value for value in values if isinstance(value, Place) and value.node.type == "object"]
    fields = [key for literal in literals for key, _ in literal.entries if key]
    documents = folder.member(literals, "query") or folder.member(literals, "mutation") or values
    mutations = (re.match(_MUTATION, text) for text in folder.strings_of(documents))
    operation = next((f"mutation {match[2] or match[1]}" for match in mutations if match), "")
    return replace(request, fields=tuple(fields), operation=operation)


def _unserialised(body: Thing, folder: ConstantFolder) -> Iterator[Thing]:
    made = body.made_by if isinstance(body, Outside) else None
    if made and made.node.type in CALLS and made.callee.key in ("stringify", "URLSearchParams") and made.arguments:
        yield from folder.things(made.arguments[0])
    else:
        yield body


def _methods(written: Sequence[str]) -> tuple[str, ...]:
    return () if HOLE in "".join(written) else tuple(dict.fromkeys(method.upper() for method in written))


def _common(urls: Sequence[str]) -> str:
    """Return one URL for several, made of the segments in which they agree."""
    if len(urls) == 1:
        return urls[0]
    segments = zip_longest(*(url.partition("?")[0].split("/") for url in urls))
    return "/".join(same[0] if len(set(same)) == 1 else HOLE for same in segments)
