"""This module evaluates methods of strings and regular expressions."""

from __future__ import annotations

import re
from collections.abc import Callable
from itertools import islice

from embedlint.core.values import HOLE, Scalar, Text, Unknown
from embedlint.interp.js.choices import is_nullish, taint_of
from embedlint.interp.js.coercion import MAX_STRING, boolean, concatenate, integer_of, known, string_of, text, truth
from embedlint.interp.js.control import LimitExceeded
from embedlint.interp.js.machine import Call
from embedlint.interp.js.objects import ABSENT, Callee, Null, Regex, Val
from embedlint.interp.regex import PatternError, compile_pattern

# What these do to the known parts of a string does not depend on the unknown ones.
_PIECEWISE: dict[str, Callable[[str], str]] = {
    "toString": str,
    "valueOf": str,
    "trim": str.strip,
    "trimStart": str.lstrip,
    "trimEnd": str.rstrip,
    "toLowerCase": str.lower,
    "toUpperCase": str.upper,
}
_TESTS = ("startsWith", "endsWith", "includes")
_END = re.compile(r"(?s)(\\.|\[(?:\\.|[^\]\\])*+\]?)|\$")  # the group takes what hides a `$`


def string_method(subject: Text, call: Call) -> Val | None:
    name, span, value = call.name, call.span, subject.value
    call.machine.spend(len(value) // 2_000)
    if name in _PIECEWISE:
        return Text(_PIECEWISE[name](value), subject.span, subject.tainted_by)
    if name == "concat":
        return concatenate([subject, *call.args], span)
    if name in _TESTS and len(call.args) == 1:
        call.machine.taint.check(call.arg(0))
        return boolean(_test(name, value, call.string(0)), span)
    if name in ("replace", "replaceAll"):
        return _replace(subject, call)
    if not subject.known:
        return None
    if name == "split":
        return _split(subject, call)
    if name in ("match", "search") and isinstance(pattern := call.arg(0), Regex):
        return regex_method(pattern, call, subject)
    if name in ("indexOf", "lastIndexOf") and len(call.args) == 1 and (sought := call.string(0)) is not None:
        return Scalar(value.find(sought) if name == "indexOf" else value.rfind(sought), span)
    if (numbers := call.integers(2)) is None:
        return None
    if name == "substring":
        numbers, name = sorted(max(number, 0) for number in numbers), "slice"
    if name == "slice":
        return Text(value[slice(*[*numbers, None, None][:2])], subject.span)
    if name == "substr" and len(numbers) == 2:
        return Text(value[numbers[0] :][: max(numbers[1], 0)], subject.span)
    if name == "charAt" and numbers:
        return Text(value[numbers[0] : numbers[0] + 1] if numbers[0] >= 0 else "", span)
    if name == "repeat" and numbers:
        return text(value * min(numbers[0], MAX_STRING // max(len(value), 1) + 1), span)
    return None


def _test(name: str, value: str, sought: str | None) -> bool | None:
    if sought is None:
        return None
    if name == "endsWith":
        value, sought = value[::-1], sought[::-1]
    holds = sought in value if name == "includes" else value.startswith(sought)
    may_hold = HOLE in value and (name == "includes" or sought.startswith(value.partition(HOLE)[0]))
    return None if may_hold and not holds else holds


def _matches(pattern: Val, value: str, call: Call, every: bool) -> list[re.Match[str]] | None:
    """Return a pattern's matches, or `None` if the pattern is not known."""
    most = MAX_STRING if every else 1
    if not isinstance(pattern, Regex):
        sought = known(pattern)
        return None if sought is None else list(islice(re.finditer(re.escape(sought), value), most))
    if HOLE in pattern.source or "y" in pattern.flags:
        return None
    flags = "".join(f"(?{flag})" for flag in "ms" if flag in pattern.flags)
    # Python's `$` also matches before a final line break.
    source = pattern.source if "m" in pattern.flags else _END.sub(lambda token: token[1] or r"\z", pattern.source)
    matches: list[re.Match[str]] = []
    try:
        for match in islice(compile_pattern(flags + source, "i" in pattern.flags).matches(value), most):
            call.machine.spend(1)
            matches.append(match)
    except PatternError as error:
        raise LimitExceeded(f"cannot be evaluated: {error}") from error
    return matches


def _groups(match: re.Match[str], call: Call) -> list[Val]:
    return [
        Scalar(None, call.span) if group is None else Text(group, call.span) for group in (match[0], *match.groups())
    ]


def regex_method(pattern: Regex, call: Call, subject: Val) -> Val | None:
    machine, span, value = call.machine, call.span, known(subject)
    machine.taint.check(subject)
    every = call.name == "match" and "g" in pattern.flags
    if value is None or (matches := _matches(pattern, value, call, every)) is None:
        return Unknown(span)
    if matches and "g" in pattern.flags and call.name in ("test", "exec"):
        # It goes on from where it last stopped.
        has_moved = truth(pattern.props.get("lastIndex", ABSENT)) is not False
        machine.write(pattern, "lastIndex", Unknown(span))
        if has_moved:
            return Unknown(span)
    if call.name == "test":
        return Scalar(bool(matches), span)
    if call.name == "search":
        return Scalar(matches[0].start() if matches else -1, span)
    if not matches:
        return Null(None, span)
    return machine.array(span, [Text(match[0], span) for match in matches] if every else _groups(matches[0], call))


def _replace(subject: Text, call: Call) -> Val | None:
    pattern, replacement, value = call.arg(0), call.arg(1), subject.value
    # Tidying spaces or a final slash is common on a partly known string, and leaves its known parts known.
    if not subject.known and not (
        isinstance(pattern, Regex) and re.fullmatch(r"(\\[sn/]|[ +*$]|\{\d,\})+", pattern.source)
    ):
        return None
    every = call.name == "replaceAll" or (isinstance(pattern, Regex) and "g" in pattern.flags)
    if (matches := _matches(pattern, value, call, every)) is None:
        return None
    pieces: list[Val] = []
    end = 0
    for match in matches:
        call.machine.spend(1)
        if isinstance(replacement, Callee):
            new = call.machine.call(replacement, [*_groups(match, call), Scalar(match.start(), call.span)], call.span)
        else:
            new = Text(_expanded(string_of(replacement), match), call.span, taint_of(replacement))
        call.machine.spend(len(string_of(new)) // 200)
        pieces += [Text(value[end : match.start()], subject.span), new]
        end = match.end()
    return concatenate([*pieces, Text(value[end:], subject.span, subject.tainted_by)], subject.span)


def _expanded(replacement: str, match: re.Match[str]) -> str:
    def expand(reference: re.Match[str]) -> str:
        sign = reference[1]
        if sign.isdigit():
            return (match[int(sign)] or "") if int(sign) <= len(match.groups()) else reference[0]
        return {"$": "$", "&": match[0]}.get(sign, HOLE)

    if replacement.count("$") * len(match[0]) > MAX_STRING:
        return HOLE
    return re.sub(r"\$([$&1-9`'<])", expand, replacement)


def _split(subject: Text, call: Call) -> Val | None:
    value, separator = subject.value, call.arg(0)
    if known(separator) == "":
        pieces = list(value)
    else:
        matches = [] if is_nullish(separator) else _matches(separator, value, call, every=True)
        if matches is None or any(match.groups() or not match[0] for match in matches):
            return None
        edges = [0, *(edge for match in matches for edge in match.span()), len(value)]
        pieces = [value[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True)]
    limit = integer_of(call.arg(1))
    return call.machine.array(call.span, [Text(piece, subject.span.narrow(piece)) for piece in pieces[:limit]])
