"""This module determines which calls of `registerTool` succeed, and what `exposedTo` and `fromOrigins` name.

A field that is there but computed, such as a translated description, is taken to be of the right kind.
"""

from __future__ import annotations

import re
from collections.abc import Sequence

from embedlint.browser.origins import Principal, is_named
from embedlint.browser.window import UNKNOWN, YES, Cause, FeatureVerdict, Registration, decide, every, some
from embedlint.core.content import Api, Tool
from embedlint.core.urls import Url, parse_url
from embedlint.core.values import HOLE, Fields, Function, Items, Scalar, Text, Unknown, Value, field_of

MAX_NAME_LENGTH = 128


def is_absent(value: Value | None) -> bool:
    return value is None or (isinstance(value, Scalar) and value.value is None)


def _is_null(value: Value | None) -> bool:
    """Return whether a value is `null`, which unlike `undefined` is refused where an array or object is due."""
    return isinstance(value, Scalar) and value.span.text == "null"


def accepts_call(tool: Tool) -> FeatureVerdict:
    """Decide whether the browser takes the arguments, wherever the call is made."""
    if tool.api in (Api.NAVIGATOR, Api.PROVIDE_CONTEXT) and not tool.polyfilled:
        return FeatureVerdict(False, Cause.REMOVED_API, "it uses an API that browsers have removed", tool.span)
    return every(_name(tool), _description(tool), _callable(tool), accepts_origins(tool.exposed_to))


def _invalid(reason: str, value: Value) -> FeatureVerdict:
    return FeatureVerdict(False, Cause.INVALID_TOOL, reason, value.span)


def _name(tool: Tool) -> FeatureVerdict:
    name = field_of(tool.definition, "name")
    if name is None:
        return _invalid("it has no name", tool.definition)
    if not isinstance(name, Text):
        return UNKNOWN
    certain = name.value.replace(HOLE, "")
    if not name.value or len(certain) > MAX_NAME_LENGTH or not re.fullmatch(r"[A-Za-z0-9_.-]*", certain):
        return _invalid(f"a name is 1 to {MAX_NAME_LENGTH} letters, digits, `_`, `.` and `-`", name)
    return YES if name.known else UNKNOWN


def _description(tool: Tool) -> FeatureVerdict:
    description = field_of(tool.definition, "description")
    if description is None:
        return _invalid("it has no description", tool.definition)
    if isinstance(description, Text) and not description.value and tool.api is not Api.FORM:
        return _invalid("its description is empty", description)
    return YES


def _callable(tool: Tool) -> FeatureVerdict:
    if tool.api is Api.FORM or tool.is_from_library:
        return YES  # the browser or the library supplies the function and the schema
    execute = field_of(tool.definition, "execute")
    if not isinstance(execute, Function | Unknown):
        return _invalid("it has no `execute` function", execute or tool.definition)
    for name in ("inputSchema", "annotations"):
        value = field_of(tool.definition, name)
        if isinstance(value, Text | Scalar) and (not is_absent(value) or (name == "inputSchema" and _is_null(value))):
            return _invalid(f"its `{name}` is not an object", value)
    if isinstance(tool.options, Text | Scalar) and not is_absent(tool.options):
        return _invalid("its second argument is not an object", tool.options)
    return YES


def accepts_origins(origins: Value | None) -> FeatureVerdict:
    """Decide whether the browser takes a list of origins.

    One bad entry in `exposedTo` or `fromOrigins` rejects the whole call.
    """
    if origins is None or (is_absent(origins) and not _is_null(origins)):
        return YES
    if isinstance(origins, Unknown):
        return UNKNOWN
    if not isinstance(origins, Items):
        return FeatureVerdict(False, Cause.INVALID_ORIGIN, "the origins are not an array", origins.span)
    return every(*map(accepts_origin, origins.items), YES if origins.complete else UNKNOWN)


def accepts_origin(entry: Value) -> FeatureVerdict:
    if isinstance(entry, Scalar | Fields | Function):
        return FeatureVerdict(False, Cause.INVALID_ORIGIN, "an entry is not a string", entry.span)
    if not isinstance(entry, Text):
        return UNKNOWN
    if url := named_url(entry):
        return decide(url.origin.is_secure, Cause.INVALID_ORIGIN, f"`{entry.shown}` is not a secure origin", entry.span)
    if re.match(r"(?i)\s*(wss|file|chrome-extension):", entry.value):
        return YES
    if not entry.known or entry.value.startswith("blob:"):
        return UNKNOWN
    return FeatureVerdict(False, Cause.INVALID_ORIGIN, f"`{entry.shown}` is not an origin", entry.span)


def named_url(entry: Value) -> Url | None:
    return parse_url(entry.value) if isinstance(entry, Text) else None


def names_origin(origins: Value | None, principal: Principal) -> bool | None:
    """Return whether `exposedTo` or `fromOrigins` lists a document. Only the exact origin matches."""
    if not isinstance(origins, Items):
        return None if isinstance(origins, Unknown) else False
    answers = [is_named(principal, url.origin) if (url := named_url(entry)) else None for entry in origins.items]
    return some([*answers, False if origins.complete else None])


def register(attempts: Sequence[Registration], api: FeatureVerdict) -> tuple[Registration, ...]:
    """Register a document's tools.

    Each attempt comes with whether its script runs. Of two tools with one name, the first to run stays.
    """
    verdicts: dict[Registration, FeatureVerdict] = {}
    taken: dict[str, Registration] = {}
    for attempt in sorted(attempts, key=_runs_late):
        tool = attempt.tool
        verdict = every(api, attempt.succeeds, accepts_call(tool))
        if tool.name and verdict.holds is not False:
            first = taken.setdefault(tool.name, attempt)
            if first is not attempt:
                sure = verdicts[first].holds and is_certain(first) and tool.api is not Api.PROVIDE_CONTEXT
                reason = f"the document already has a tool named `{tool.name}`"
                verdict = every(verdict, decide(False if sure else None, Cause.DUPLICATE, reason, first.tool.name_span))
        verdicts[attempt] = verdict
    return tuple(Registration(attempt.tool, verdicts[attempt], attempt.via) for attempt in attempts)


def is_certain(registration: Registration) -> bool:
    """Return whether the call is made whenever its document loads."""
    return not registration.tool.conditional and not any(script.conditional for script in registration.via)


def _runs_late(attempt: Registration) -> bool:
    return attempt.tool.api is Api.FORM or any(script.module or script.deferred for script in attempt.via)
