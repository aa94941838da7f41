"""This module turns a JavaScript program's values into header writes, and records every header that is written."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator
from itertools import product

from embedlint.core.headers import POLICY_HEADERS, Header
from embedlint.core.memo import kept_on_owner
from embedlint.core.source import Span
from embedlint.core.values import Text
from embedlint.hosting.common.samples import route_pattern
from embedlint.hosting.frameworks.header_writes import HeaderWrites, Operation, one_of, possible_writes, writes_for
from embedlint.hosting.frameworks.host_builder import paths_named_in
from embedlint.interp.js.choices import is_nullish, span_of
from embedlint.interp.js.coercion import string_of
from embedlint.interp.js.files import files_of
from embedlint.interp.js.machine import Hooks
from embedlint.interp.js.members import entries_of, is_complete
from embedlint.interp.js.objects import ABSENT, Arr, Branch, Choice, Obj, Val, options_of
from embedlint.interp.js.program import Evaluator
from embedlint.parsers import javascript
from embedlint.project.facts import words_in
from embedlint.project.files import Project
from embedlint.project.words import Words

_HEADER_NAMES = Words.of(map(str.encode, POLICY_HEADERS))


class HeaderRecorder:
    def __init__(self, project: Project) -> None:
        self.project = project
        self.written: dict[Header, None] = {}  # an ordered set
        self.branches: dict[Span, Branch] = {}  # for a write under an undecided test, the branch that made it

    def unevaluated(self, span: Span, reason: str) -> HeaderWrites:
        """Return the writes of project code that cannot be evaluated. It cannot set a header that is never named."""
        return possible_writes(span, reason, _named_in(self.project))

    def one_of(self, alternatives: Iterable[HeaderWrites]) -> HeaderWrites:
        return one_of(alternatives, self._shared_condition)

    def _shared_condition(self, writes: HeaderWrites) -> Span:
        """Return the nearest test that all these writes depend on, since one of them may have a test of its own too."""
        first, *others = (list(_enclosing(self.branches.get(write.span))) for write in writes)
        shared = (branch for branch in first if all(branch in other for other in others if other))
        return next((branch.condition for branch in (*shared, *first) if branch.condition), writes[0].span)

    def writes(self, name: Val, value: Val, span: Span, operation: Operation = Operation.SET) -> HeaderWrites:
        """Return the writes of one call or entry, whose name and value may each be one of several."""
        pairs = product(map(string_of, options_of(name)), options_of(value))
        return self.one_of(self._writes_of_option(*pair, span, operation) for pair in pairs)

    def _writes_of_option(self, name: str, value: Val, span: Span, operation: Operation) -> HeaderWrites:
        if isinstance(value, Arr) and not value.items and operation is Operation.SET:
            operation = Operation.REMOVE
        elif isinstance(value, Arr) and value.exact:  # several lines
            operations = [operation, *[Operation.APPEND] * len(value.items)]
            lines = zip(value.items, operations, strict=False)
            return tuple(
                write for item, operation in lines for write in self.writes(Text(name, span), item, span, operation)
            )
        if value is ABSENT and operation is not Operation.REMOVE:
            return ()
        writes = writes_for(operation, name, value if isinstance(value, Text) else None, span)
        self.written.update((write.header, None) for write in writes if write.header)
        return writes

    def line(self, name: str, value: str, span: Span, value_span: Span | None = None) -> HeaderWrites:
        """Return the write of a header that a library puts together."""
        return self.writes(Text(name, span), Text(value, value_span or span), span)

    def table(self, table: Val, span: Span, operation: Operation = Operation.SET) -> HeaderWrites:
        """Return the writes of an object such as `{name: value}`."""
        if is_nullish(table):
            return ()
        if isinstance(table, Choice):
            return self.one_of(self.table(option, span, operation) for option in table.options)
        if not isinstance(table, Obj):
            return self.unevaluated(span_of(table, span), "these headers cannot be evaluated")
        writes = () if is_complete(table) else self.unevaluated(table.span, "not all of these headers can be evaluated")
        for name, value in entries_of(table):
            if not is_nullish(value):
                key = table.key_spans.get(name, table.span)
                writes += self.writes(Text(name, key), value, _entry_span(key, span_of(value, key)), operation)
        return writes

    def probes(self, *paths: str) -> list[str]:
        """Return the paths that these files, and those that write headers, may be testing for."""
        return paths_named_in([*map(self.project.read, paths), *(header.span.source for header in self.written)])


class RecordingEvaluator(Evaluator):
    """This is the code of one package, with the recorder that the stand-ins for its headers write in."""

    def __init__(self, project: Project, folder: str, hooks: Hooks) -> None:
        self.project, self.folder, self.recorder = project, folder, HeaderRecorder(project)
        super().__init__(files_of(project), hooks)


def _enclosing(branch: Branch | None) -> Iterator[Branch]:
    while branch:
        yield branch
        branch = branch.parent


def _entry_span(key: Span, value: Span) -> Span:
    """Return the span from a key to its value, if the value stands right after it."""
    is_beside = value.source is key.source and re.fullmatch(r"\W{1,80}", key.source.text[key.end : value.start][:81])
    return Span(key.source, key.start, value.end) if is_beside else key


def names_header(project: Project, path: str) -> list[str]:
    """Return the policy headers that a file names."""
    named = project.learn(path, words_in, _HEADER_NAMES, True)
    return [key for key in POLICY_HEADERS if key.encode() in named]


@kept_on_owner
def _named_in(project: Project) -> tuple[str, ...]:
    named = {key for path in project.ending(*javascript.SUFFIXES, ".json") for key in names_header(project, path)}
    return tuple(key for key in POLICY_HEADERS if key in named)


def quoted(text: str) -> str:
    """Return a string literal for advice."""
    literal = json.dumps(text, ensure_ascii=False)
    return "'" + literal[1:-1].replace('\\"', '"') + "'" if '"' in text and "'" not in text else literal


def route_write(subject: str, route: str, policy: str, setter: str = "response.headers.set(") -> str:
    """Return a line for advice, which sets the policy when the expression `subject` is a path of the route."""
    pattern = route_pattern(route).replace("/", r"\/")
    test = f"/^{pattern}$/.test({subject})" if ":" in route else f"{subject} === {quoted(route)}"
    return f'if ({test}) {setter}"Permissions-Policy", {quoted(policy)});'
