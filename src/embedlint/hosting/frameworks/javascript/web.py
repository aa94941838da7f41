"""This module has stand-ins for the Fetch API's `Headers`, `Response`, `Request` and `URL`."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from urllib.parse import parse_qsl, urljoin

from embedlint.core.source import Span
from embedlint.core.urls import Url, parse_url
from embedlint.core.values import HOLE, Scalar, Text, Unknown, shown
from embedlint.hosting.common.request import SOME_ORIGIN
from embedlint.hosting.frameworks.header_writes import HeaderWrite, HeaderWrites, Operation, is_followed
from embedlint.hosting.frameworks.javascript.endings import RequestEnding
from embedlint.hosting.frameworks.javascript.paths import FILE_SCHEME
from embedlint.hosting.frameworks.javascript.recorder import RecordingEvaluator
from embedlint.hosting.frameworks.resolver import current_lines
from embedlint.interp.js.choices import is_nullish
from embedlint.interp.js.coercion import agreed, boolean, map_options, string_of, truth
from embedlint.interp.js.formats import is_no_url, url_object
from embedlint.interp.js.machine import Call, Native
from embedlint.interp.js.members import entries_of
from embedlint.interp.js.objects import Arr, Box, Lazy, Null, Obj, Thrown, Val, options_of

Function = Callable[[Call], "Val | None"]
_Read = Callable[[str], str | None]  # from the name of a header, a query parameter or a cookie to its value

# A request for this takes every branch that depends on the path.
ANY_URL = Url(SOME_ORIGIN, f"/{HOLE}", HOLE)
_IS_HTML = f"{HOLE}is html"  # a property that no code can name, so that each branch has its own answer
_OPERATIONS = {"set": Operation.SET, "append": Operation.APPEND, "delete": Operation.REMOVE}


class StandIn(Obj):
    """A stand-in takes the place of a framework's object. Whatever it is not given is unknown."""

    def __init__(self, runtime: RecordingEvaluator, span: Span, **members: Val | Callable[[Call], Val]) -> None:
        super().__init__(span, {HOLE: Unknown(span)}, runtime.branch)
        self.runtime = runtime
        self.define(**members)

    def define(self, **members: Val | Callable[[Call], Val]) -> None:
        for name, member in members.items():
            self.props[name] = Native(self.span, member) if callable(member) else member


class _Log(Box):
    """This is a list of header writes, as a value that the evaluator can store."""

    def __init__(self, span: Span, writes: HeaderWrites) -> None:
        super().__init__(span)
        self.writes = writes


class HeaderStore(Box):
    """This holds the writes to one `Headers` object in the evaluator's heap, so that each branch has its own."""

    def __init__(self, runtime: RecordingEvaluator, span: Span) -> None:
        super().__init__(span, {"log": _Log(span, ())}, runtime.branch)
        self.runtime = runtime

    @property
    def writes(self) -> HeaderWrites:
        """Return the writes. After branches have joined, each has the condition of the branch that made it."""
        recorder, options = self.runtime.recorder, options_of(self.props["log"])
        writes = recorder.one_of([log.writes for log in options if isinstance(log, _Log)] or [()])
        if not all(isinstance(log, _Log) for log in options):
            writes += recorder.unevaluated(self.span, "these headers are set in too many ways to follow")
        return writes

    def replace(self, writes: HeaderWrites) -> None:
        self.runtime.write(self, "log", _Log(self.span, writes))


class HeaderList(StandIn):
    """This is the stand-in for `Headers`. With `among`, it is whichever of those lists the code has in hand."""

    def __init__(self, runtime: RecordingEvaluator, span: Span, among: Sequence[HeaderList] = ()) -> None:
        super().__init__(runtime, span, get=self.get, has=self.has)
        self.define(**{name: partial(self._change_text, operation) for name, operation in _OPERATIONS.items()})
        self.props[_IS_HTML] = Scalar(agreed(one.is_html for one in among), span)
        self._stores: list[HeaderStore] = [store for one in among for store in one._stores]
        self._stores = self._stores or [HeaderStore(runtime, span)]

    @property
    def writes(self) -> HeaderWrites:
        return self.runtime.recorder.one_of(store.writes for store in self._stores)

    @property
    def is_html(self) -> bool | None:
        """Return whether the content type is HTML, or `None` if none is known to be set."""
        return None if is_nullish(self.props[_IS_HTML]) else truth(self.props[_IS_HTML])

    def set_html(self, is_html: bool | None) -> None:
        self.runtime.write(self, _IS_HTML, Scalar(is_html, self.span))

    def add(self, writes: HeaderWrites) -> None:
        if self.runtime.branch.condition:
            self.runtime.recorder.branches.update((write.span, self.runtime.branch) for write in writes)
        for store in self._stores if writes else ():
            store.replace(store.writes + writes)

    def restore(self, writes: HeaderWrites) -> None:
        for store in self._stores:
            store.replace(writes)

    def fill(self, given: Val, span: Span, operation: Operation = Operation.SET) -> None:
        """Add the entries of other headers, of an object or of an array of pairs."""
        runtime = self.runtime
        if isinstance(given, HeaderList):
            self.add(given.writes)
            self.set_html(self.is_html if given.is_html is None else given.is_html)
        elif isinstance(given, Arr) and all(isinstance(pair, Arr) for pair in given.items):
            for pair in given.items:
                self.add(runtime.recorder.writes(runtime.get(pair, "0", span), runtime.get(pair, "1", span), span))
        else:
            self.add(runtime.recorder.table(given, span, operation))
            for name, value in entries_of(given) if isinstance(given, Obj) else ():
                self.note_type(name, value)

    def initialise(self, given: Val, span: Span) -> None:
        """Fill new headers as Fetch's constructors do, which join the values of a name that is given twice."""
        self.fill(given, span)
        if not isinstance(given, HeaderList):
            writes = self.writes
            first = {write.key: write for write in reversed(writes) if write.condition is True}
            self.restore(tuple(_appended(write) if first.get(write.key, write) != write else write for write in writes))

    def note_type(self, name: str, value: Val) -> None:
        """Take note of a header if it is the content type, which decides whether the response is a page."""
        if name.lower() == "content-type" and string_of(value) != HOLE:
            self.runtime.write(self, _IS_HTML, value if "html" in string_of(value) else Scalar(False, self.span))

    def change(self, operation: Operation, call: Call) -> Val:
        self.add(self.runtime.recorder.writes(call.arg(0), call.arg(1), call.span, operation))
        self.note_type(string_of(call.arg(0)), call.arg(1))
        return Scalar(None, call.span)

    def _change_text(self, operation: Operation, call: Call) -> Val:
        """Handle a method of Fetch's, which takes any value as one string and trims it."""
        call.args = [call.arg(0), map_options(call.arg(1), _trimmed)]
        return self.change(operation, call)

    def lines(self, call: Call) -> list[Text] | None:
        """Return the lines of the header that a call names, or `None` if they are not known."""
        key = string_of(call.arg(0)).lower()
        if self.is_html and key == "content-type":
            written = self.props[_IS_HTML]
            return [written if isinstance(written, Text) and "/" in written.value else Text("text/html", call.span)]
        lines = current_lines(self.writes, key) if is_followed(key) and HOLE not in key else None
        return None if lines is None else [Text(line.value.value, call.span) for line in lines]

    def get(self, call: Call) -> Val:
        if (lines := self.lines(call)) is None:
            return Unknown(call.span)
        return Text(", ".join(line.value for line in lines), call.span) if lines else Null(None, call.span)

    def has(self, call: Call) -> Val:
        lines = self.lines(call)
        return boolean(None if lines is None else bool(lines), call.span)


def _appended(write: HeaderWrite) -> HeaderWrite:
    return replace(write, operation=Operation.APPEND) if write.header else write


def _trimmed(value: Val) -> Val:
    if isinstance(value, Arr):
        return Text(string_of(value), value.span)
    return replace(value, value=value.value.strip()) if isinstance(value, Text) else value


def replacing(writes: HeaderWrites) -> HeaderWrites:
    """Return writes by which the headers that these end up with replace those of another response."""
    lines = {key: current_lines(writes, key) for key in dict.fromkeys(write.key for write in writes)}
    removals = [HeaderWrite(Operation.REMOVE, key, own[0].span) for key, own in lines.items() if own]
    return (*removals, *(write for write in writes if lines[write.key] != ()))


class FetchResponse(StandIn):
    """This is the stand-in for `Response`."""

    def __init__(self, runtime: RecordingEvaluator, span: Span, status: int = 200, is_html: bool | None = None) -> None:
        self.headers = HeaderList(runtime, span)
        super().__init__(runtime, span, headers=self.headers)
        self.define(clone=lambda call: response_from(runtime, self, call.span))
        self.status, self.is_html = status, is_html
        self.location: str | None = None

    def own(self) -> Mapping[str, Val]:
        """Return nothing known, since a spread does not copy the headers of a response."""
        return {HOLE: Unknown(self.span)}

    def ending(self) -> RequestEnding:
        return RequestEnding(self.span, self.headers.writes, self.status, self.location, self.is_html)


def rendered_page(runtime: RecordingEvaluator, span: Span) -> FetchResponse:
    """Return the response that a framework gives to its middleware."""
    response = FetchResponse(runtime, span)
    response.headers.set_html(True)
    response.define(status=Scalar(200, span), ok=Scalar(True, span))
    return response


class FetchRequest(StandIn):
    def __init__(self, runtime: RecordingEvaluator, url: Url, span: Span) -> None:
        headers = HeaderList(runtime, span)
        headers.props |= lookup(runtime, runtime.environment.header, span, Null).props
        super().__init__(runtime, span, url=Text(_href(url), span), method=Text("GET", span), headers=headers)


def request_value(answer: str | None, span: Span, missing: type[Scalar] = Scalar) -> Val:
    """Return an answer of the `Environment` as a value. What is missing is `undefined`, but `null` in Fetch."""
    if answer is None:
        return missing(None, span)
    return Unknown(span) if answer == HOLE else Text(answer, span)


def reading(read: _Read, position: int = 0, missing: type[Scalar] = Scalar) -> Callable[[Call], Val]:
    """Return a function that reads the header, query parameter or cookie whose name is its argument."""
    return lambda call: request_value(read(string_of(call.arg(position))), call.span, missing)


def lookup(runtime: RecordingEvaluator, read: _Read, span: Span, missing: type[Scalar] = Scalar) -> StandIn:
    """Return an object with `get` and `has`, such as `URLSearchParams`."""

    def has(call: Call) -> Val:
        answer = read(string_of(call.arg(0)))
        return boolean(None if answer == HOLE else answer is not None, call.span)

    return StandIn(runtime, span, get=reading(read, 0, missing), has=has)


def entries(runtime: RecordingEvaluator, read: Callable[[], Mapping[str, str]], span: Span) -> Lazy:
    """Return the query or the cookies as a plain object, which is only asked for if the code reads it."""
    return Lazy(span, lambda: runtime.object(span, {name: request_value(text, span) for name, text in read().items()}))


def is_exchange(value: Val) -> bool:
    return isinstance(value, (FetchRequest, FetchResponse))


def headers_of(value: Val) -> HeaderList | None:
    """Return the headers that a function could change if it were given this."""
    held = value.headers if isinstance(value, FetchResponse) else value
    return held if isinstance(held, HeaderList) else None


def status_of(value: Val, default: int) -> int:
    return int(value.value) if isinstance(value, Scalar) and value.value and 100 <= value.value < 600 else default


def looks_like_html(body: Val) -> bool | None:
    return True if isinstance(body, Text) and re.match(rf"[\s{HOLE}]*<(?!\?xml|svg)", body.value) else None


def response_from(
    runtime: RecordingEvaluator, init: Val, span: Span, status: int = 200, is_html: bool | None = None
) -> FetchResponse:
    """Return a new response. `init` is a status, or the options of `new Response`."""
    if isinstance(init, Scalar):
        return FetchResponse(runtime, span, status_of(init, status), is_html)
    status = init.status if isinstance(init, FetchResponse) else status_of(runtime.get(init, "status", span), status)
    headers = runtime.get(init, "headers", span)
    response = FetchResponse(runtime, span, status, init.is_html if isinstance(init, FetchResponse) else is_html)
    response.headers.initialise(headers, span)
    if response.headers.is_html and not isinstance(headers, HeaderList):  # copied headers only pass a page on
        response.is_html = True
    return response


def redirect(runtime: RecordingEvaluator, status: int, call: Call) -> FetchResponse:
    response = response_from(runtime, call.arg(1), call.span, status)
    target = runtime.get(call.arg(0), "pathname", call.span) if isinstance(call.arg(0), Obj) else call.arg(0)
    response.location = shown(string_of(target))
    return response


def library(runtime: RecordingEvaluator) -> dict[str, Function]:
    def headers(call: Call) -> Val:
        made = HeaderList(runtime, call.span)
        made.initialise(call.arg(0), call.span)
        return made

    def rewriter(call: Call) -> Val:
        """Make Cloudflare's `HTMLRewriter`, which changes a response's body and keeps its headers."""
        made = StandIn(runtime, call.span, transform=lambda later: response_from(runtime, later.arg(0), later.span))
        made.define(on=lambda later: made, onDocument=lambda later: made)
        return made

    return {
        ":Headers": headers,
        ":HTMLRewriter": rewriter,
        ":Response": lambda call: response_from(runtime, call.arg(1), call.span, 200, looks_like_html(call.arg(0))),
        ":Response.json": lambda call: response_from(runtime, call.arg(1), call.span, 200, False),
        ":Response.redirect": partial(redirect, runtime, 302),
    }


def url_value(runtime: RecordingEvaluator, url: Url, span: Span, is_of_request: bool = True) -> Obj:
    """Return a `URL`, whose host is unknown when the site's is."""
    own_query = dict(reversed(parse_qsl(url.query, keep_blank_values=True)))

    def own_parameter(name: str) -> str | None:
        return HOLE if HOLE in url.query + name else own_query.get(name)

    read = runtime.environment.query_parameter if is_of_request else own_parameter
    made = url_object(_href(url), span, lookup(runtime, read, span, Null))
    made.born = runtime.branch
    made.props["clone"] = Native(span, lambda call: url_value(runtime, url, call.span, is_of_request))
    return made


def new_url(runtime: RecordingEvaluator, call: Call) -> Val:
    written, base = (string_of(call.arg(index)).replace(f"//{HOLE}/", f"//{ANY_URL.origin.host}/") for index in (0, 1))
    if base.startswith(FILE_SCHEME):
        path = Text(urljoin(base, written).removeprefix(FILE_SCHEME), call.span)
        return StandIn(runtime, call.span, href=Text(FILE_SCHEME + path.value, call.span), origin=path, pathname=path)
    if is_no_url(call):
        return Thrown(call.span)
    url = parse_url(written, parse_url(base) or ANY_URL)
    if url is None:
        return Unknown(call.span)
    requested = runtime.environment.url or ANY_URL
    return url_value(runtime, url, call.span, (url.path, url.query) == (requested.path, requested.query))


def _href(url: Url) -> str:
    return str(url).replace(url.origin.host, HOLE, 1) if url.origin.is_placeholder else str(url)
