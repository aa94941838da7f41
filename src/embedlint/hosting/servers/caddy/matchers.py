"""This module models Caddy's request matchers. Its source is modules/caddyhttp/matchers.go."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable

from embedlint.core.groups import grouped
from embedlint.core.source import Span
from embedlint.core.values import HOLE
from embedlint.hosting.common.directives import Directive
from embedlint.hosting.common.request import decoded, matches_glob, normalised
from embedlint.hosting.servers.caddy.config import host_matches
from embedlint.hosting.servers.caddy.expressions import evaluate
from embedlint.hosting.servers.caddy.files import first_existing
from embedlint.hosting.servers.caddy.request import CaddyRequest
from embedlint.hosting.servers.caddy.rules import Tests, tests_in


def matches(tests: Tests, request: CaddyRequest) -> bool:
    """Return whether a request matches.

    Lines of one kind are alternatives; kinds must all hold. Those that ask no open question go first.
    """
    request.trace.refuse_gaps(tests)
    ordered = sorted(request.trace.present(tests), key=lambda test: test.name not in ("path", "host"))
    kinds = grouped((test.name, test) for test in ordered)
    return all(_MATCHERS.get(name, _not_known)(lines, request) for name, lines in kinds.items())


def path_matches(pattern: str, path: str) -> bool:
    pattern = decoded(pattern).lower()
    path = path.lower() if "//" in pattern or not path.startswith("/") else normalised(path.lower())
    if "*" in pattern and "*" not in pattern[1:-1]:
        return ends_match(pattern, path)
    return matches_glob(pattern.replace("[^", "[!"), path)


def ends_match(pattern: str, value: str) -> bool:
    """Match a value. A `*` at either end matches anything."""
    bare = pattern.removeprefix("*").removesuffix("*")
    if pattern.startswith("*"):
        return bare in value if pattern.endswith("*") else value.endswith(bare)
    return value.startswith(bare) if pattern.endswith("*") else value == bare


def _any_word(
    lines: Iterable[Directive], request: CaddyRequest, subject: str, test: Callable[[str, str], bool]
) -> bool:
    return any(_holds(test, word, subject, request, line.span) for line in lines for word in line.words)


def _holds(test: Callable[[str, str], bool], written: str, subject: str, request: CaddyRequest, span: Span) -> bool:
    pattern = request.string(written, span)
    if pattern != "*" and HOLE in pattern + subject:
        return request.trace.unknown_value(span, pattern, subject)
    return test(pattern, subject)


def _regexp(subject_of: Callable[[str, CaddyRequest, Span], str], has_field: bool) -> _Matcher:
    def matcher(lines: list[Directive], request: CaddyRequest) -> bool:
        for line in lines:
            *names, pattern = line.words or [""]
            subject = subject_of(names.pop() if has_field and names else "", request, line.span)
            if not (found := request.trace.search(pattern, subject, line.span)):
                return False
            own_name = re.match(r"@(\S+)", line.span.text)
            request.captures |= dict.fromkeys(["", *names, *(own_name.groups() if own_name else ())], found)
        return True

    return matcher


def header_fields(lines: Iterable[Directive], read: Callable[[str, Span], str], request: CaddyRequest) -> bool:
    verdicts: dict[str, bool] = {}
    for line in lines:
        field, value = line.first.lower(), read(line.first.lstrip("!").lower(), line.span)
        if field.startswith("!"):
            verdicts[field] = request.trace.equal(value, "", line.span)
        elif not verdicts.get(field):
            verdicts[field] = bool(value) and _holds(ends_match, "".join(line.words[1:2]), value, request, line.span)
    return all(verdicts.values())


def _query(lines: list[Directive], request: CaddyRequest) -> bool:
    if HOLE in request.query or request.trace.from_visitor(lines[0].span):
        return request.trace.unknown_value(lines[0].span, request.query)
    given, verdicts = request.parameters(), dict[str, bool]()
    for key, _, value in (word.partition("=") for line in lines for word in line.words if word):
        holds = key in given and (value == "*" or request.string(value, lines[0].span) in given[key])
        verdicts[key] = verdicts.get(key) or holds
    return all(verdicts.values()) if verdicts else not given


def _variable(name: str, request: CaddyRequest, span: Span) -> str:
    return request.string(name if name.startswith("{") else f"{{vars.{name}}}", span)


def _variables(lines: list[Directive], request: CaddyRequest) -> bool:
    return any(
        request.trace.equal(_variable(line.first, request, line.span), request.string(word, line.span), line.span)
        for line in lines
        for word in line.words[1:]
    )


def _protocol(lines: list[Directive], request: CaddyRequest) -> bool:
    wanted = lines[-1].first
    if wanted.startswith("http/"):
        return request.trace.depends(lines[-1].span, "the version of HTTP")
    return wanted == request.url.origin.scheme


def _file(lines: list[Directive], request: CaddyRequest) -> bool:
    line = lines[-1]
    names = [*line.words, *(word for directive in line.named("try_files") for word in directive.words)]
    return first_existing(names or ["{path}"], line, request) is not None


def _not_known(lines: list[Directive], request: CaddyRequest) -> bool:
    on = "the client's address" if lines[0].name.endswith("_ip") else f"the matcher `{lines[0].name}`"
    return request.trace.depends(lines[0].span, on, likely=False)


_Matcher = Callable[[list[Directive], CaddyRequest], bool]
_MATCHERS: dict[str, _Matcher] = {
    "path": lambda lines, request: _any_word(lines, request, request.path, path_matches),
    "host": lambda lines, request: _any_word(lines, request, request.url.origin.host, host_matches),
    "method": lambda lines, request: _any_word(lines, request, request.method, str.__eq__),
    "header": lambda lines, request: header_fields(lines, request.header, request),
    "not": lambda lines, request: not any(matches(tests_in(line), request) for line in lines),
    "expression": lambda lines, request: evaluate(lines[-1], request, lambda tests: matches(tests, request)),
    "path_regexp": _regexp(lambda field, request, span: normalised(request.path), has_field=False),
    "header_regexp": _regexp(lambda field, request, span: request.header(field, span), has_field=True),
    "vars_regexp": _regexp(_variable, has_field=True),
    "query": _query,
    "vars": _variables,
    "protocol": _protocol,
    "file": _file,
}
