"""Shapes evaluate to `Text`, an `int`, a `bool`, `None`, or one of the classes here."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import dropwhile, islice
from typing import TYPE_CHECKING, Any

from embedlint.core.records import record
from embedlint.core.source import Span
from embedlint.core.values import HOLE, Text, covers
from embedlint.interp.conditions import Facts, Guards, Not, Open, Question, Test, holds, question_in
from embedlint.parsers.shapes.tree import FunctionDefinition, ShapeEntry

if TYPE_CHECKING:
    from embedlint.interp.generic.symbols import Declared, Type
    from embedlint.parsers.shapes.unit import Unit

MAX_OPTIONS = 32  # of one value, beyond which it is unknown
MAX_COMBINATIONS = 64  # of the options of a function's arguments
MAX_TEXT = 100_000  # characters; a longer string is unknown
MAX_COPIES = 50  # of the tables in one value; the others, and those in a longer table, stay shared
MAX_ENTRIES = 2_000  # a list or a map keeps this many, and the rest is unknown

Value = Any
ABSENT: Value = object()  # no such variable, member or entry


@dataclass(eq=False)
class UnknownValue:
    """This value comes from outside the project. Tables go by its name, such as `gin.Default()` or `request.URL`."""

    span: Span
    name: str = ""
    call: Invocation | None = None  # the call or construction that gave it
    of: Value = None  # what it is a member of
    exists: bool = False  # it is surely not null
    is_unset: bool = False  # a setting that the repository does not give, for which a default stands in
    entries: dict[Any, Value] = field(default_factory=dict)  # members that were read or written
    questions: dict[Any, Question] = field(default_factory=dict)
    guards: Guards = ()

    def ask(self, about: object, span: Span) -> Question:
        """Return the open question about this value, which has the same answer wherever it is asked."""
        return self.questions.setdefault(about, Question(span))


@record
class _VariableQuestion(Question):
    answer_if_unset: bool


class UnknownVariable(UnknownValue):
    """This is the value of an environment variable, or of another setting, that is not given."""

    def ask(self, about: object, span: Span) -> Question:
        return self.questions.setdefault(about, _VariableQuestion(span, about in (("is", None), ("is", ""))))


@record
class ChoiceValue:
    test: Open
    yes: Value
    no: Value
    size: int


@dataclass(eq=False)
class TableValue:
    """A table is a list or a map. An entry that may be missing is a choice with `ABSENT`."""

    span: Span
    entries: dict[Any, Value] = field(default_factory=dict)
    guards: Guards = ()  # under which it was made
    complete: bool = True
    keys: dict[Any, Value] = field(default_factory=dict)  # each key that is text, as it was written

    def pairs(self) -> list[tuple[Value, Value]]:
        return [
            (self.keys.get(key, Text(key, self.span) if isinstance(key, str) else key), value)
            for key, value in self.entries.items()
            if value is not ABSENT
        ]

    def has_room_for(self, key: Any) -> bool:
        """Return whether a key can be stored. A table that has to refuse one is no longer complete."""
        has_room = len(self.entries) < MAX_ENTRIES or key in self.entries
        self.complete &= has_room
        return has_room

    def next_key(self) -> int:
        key = len(self.entries)
        while key in self.entries:
            key += 1
        return key


class SharedTable(TableValue):
    """This stands for a library's collection. It is an object, so it is never copied as an array is."""


@dataclass(eq=False)
class ObjectValue:
    type: Type
    span: Span
    entries: dict[Any, Value] = field(default_factory=dict)
    guards: Guards = ()
    is_open: bool = False  # code that was not followed may have filled its fields

    def find(self, name: str) -> Sequence[Declared]:
        return self.type.find(name)


@dataclass(eq=False)
class LexicalScope:
    unit: Unit
    parent: LexicalScope | None = None
    this: Value = None
    owner: Type | None = None  # the class whose code runs
    guards: Guards = ()
    entries: dict[Any, Value] = field(default_factory=dict)


@record
class FunctionValue:
    function: FunctionDefinition
    scope: LexicalScope


@dataclass(eq=False)
class Invocation:
    span: Span
    arguments: list[Value] = field(default_factory=list)
    named: dict[str, Value] = field(default_factory=dict)
    name: str = ""  # of the method or function
    receiver: Value = None
    types: tuple[str, ...] = ()
    scope: LexicalScope | None = None  # of the caller
    written: Sequence[ShapeEntry] = ()  # the arguments as the code has them, for a callee that assigns to one

    def sent_to(self, receiver: Value, name: str) -> Invocation:
        """Return a call of another method with the same arguments."""
        return Invocation(self.span, self.arguments, self.named, name, receiver, self.types, self.scope, self.written)

    def get(self, position: int, name: str = "") -> Value:
        """Return an argument, or `None` if it is not given."""
        is_given = -len(self.arguments) <= position < len(self.arguments)
        return self.named.get(name, self.arguments[position] if is_given else None)

    def get_or_absent(self, position: int) -> Value:
        return self.arguments[position] if position < len(self.arguments) else ABSENT

    def without_first(self) -> Invocation:
        return replace(self, arguments=self.arguments[1:])

    def named_table(self) -> TableValue:
        """Return the named arguments as a map, whose keys are placed at the call."""
        return TableValue(self.span, dict(self.named), keys={name: Text(name, self.span) for name in self.named})


class LibraryObject:
    """A subclass models a library's object that has state of its own, such as a router."""

    def receive(self, call: Invocation) -> Value:
        """Handle a call of a method, or of the object itself if the name is empty. `ABSENT` declines the call."""
        return ABSENT

    def member(self, name: str) -> Value:
        return ABSENT

    def lose_track(self, span: Span) -> None:
        """Take note that code which is not followed was given this object."""


@record
class LibraryFunction(LibraryObject):
    """The project's code can call this function of the model, by any method name."""

    run: Callable[[Invocation], Value]

    def receive(self, call: Invocation) -> Value:
        return self.run(call)


def either(test: Test, yes: Value, no: Value) -> Value:
    if isinstance(test, bool):
        return yes if test else no
    if yes is no or (isinstance(yes, Text) and isinstance(no, Text) and yes.value == no.value):
        return yes
    size = (yes.size if isinstance(yes, ChoiceValue) else 1) + (no.size if isinstance(no, ChoiceValue) else 1)
    return ChoiceValue(test, yes, no, size) if size <= MAX_OPTIONS else UnknownValue(question_in(test, {}).span)


def overridable(default: Value, override: UnknownVariable) -> Value:
    """Return a setting that has a default, which stands in wherever one value is needed."""
    return either(override.ask(("is", None), override.span), default, override)


def narrowed(value: Value, facts: Facts) -> Value:
    while isinstance(value, ChoiceValue) and (answer := holds(value.test, facts)) is not None:
        value = value.yes if answer else value.no
    return value


def options(value: Value) -> list[Value]:
    if isinstance(value, ChoiceValue):
        return options(value.yes) + options(value.no)
    return [] if value is ABSENT else [value]


def may_be_absent(entry: Value) -> bool:
    return len(options(entry)) < (entry.size if isinstance(entry, ChoiceValue) else 1)


def map_options(work: Callable[..., Value], *values: Value) -> Value:
    """Apply a function without effects to each combination of its arguments' options."""
    if ChoiceValue not in map(type, values):
        return work(*values)
    choices = [(at, value) for at, value in enumerate(values) if isinstance(value, ChoiceValue)]
    at, first = choices[0]
    if math.prod(choice.size for _, choice in choices) > MAX_COMBINATIONS:
        return UnknownValue(question_in(first.test, {}).span)
    sides = (map_options(work, *values[:at], side, *values[at + 1 :]) for side in (first.yes, first.no))
    return either(first.test, *sides)


def if_present(entry: Value, value: Value) -> Value:
    return map_options(lambda option: ABSENT if option is ABSENT else value, entry)


def string(value: Value) -> str:
    """Return a value as text, with a `HOLE` for what is not known. A variable's default stands for the variable."""
    while isinstance(value, ChoiceValue):
        question = value.test.test if isinstance(value.test, Not) else value.test
        if not isinstance(question, _VariableQuestion):
            break
        value = value.yes if question.answer_if_unset == (question is value.test) else value.no
    if isinstance(value, Text):
        return value.value
    if value is None or value is ABSENT:
        return ""
    return str(value).lower() if isinstance(value, int) else HOLE


def key_of(value: Value) -> Any:
    """Return a value as a table holds it for a key: a known text is its string, and any other value is itself."""
    return value.value if isinstance(value, Text) and value.known else value


def name_of(value: Value) -> str:
    """Return the name of a library's value, or "" for any other."""
    return value.name if isinstance(value, UnknownValue) else ""


def stand_in(name: str, span: Span) -> UnknownValue:
    """Return a library's object that surely exists, such as the request."""
    return UnknownValue(span, name, exists=True)


def is_dict(value: Value) -> bool:
    """Return whether a value is a table whose keys are not simply its positions."""
    return isinstance(value, TableValue) and any(key != position for position, key in enumerate(value.entries))


def as_list(value: Value, span: Span) -> TableValue:
    """Return what a loop over a value gets, as a list."""
    if not isinstance(value, TableValue):
        return TableValue(span, complete=False)
    pairs = value.pairs()
    listed = (if_present(item, key) for key, item in pairs) if is_dict(value) else (item for _, item in pairs)
    return table_of(value.span, listed, value.complete)


def entry_of(table: TableValue, key: Value, default: Value) -> Value:
    """Return an entry by its key. What was stored later under an unknown key may have replaced it."""
    plain = key_of(key)
    entry = table.entries.get(plain, ABSENT)
    if entry is ABSENT or table.complete:
        missing = default if table.complete and isinstance(plain, str | int) else UnknownValue(table.span, of=table)
        return map_options(lambda option: missing if option is ABSENT else option, entry)
    entry = map_options(lambda option: UnknownValue(table.span, of=table) if option is ABSENT else option, entry)
    for later in dropwhile(lambda other: other != plain, table.entries) if isinstance(plain, str) else ():
        if isinstance(later, UnknownValue) or (isinstance(later, Text) and covers(later.value, plain)):
            return overridable(entry, UnknownVariable(later.span))
    return entry


def item_of(table: TableValue, key: Value, default: Value) -> Value:
    """Return an item of a list by its position, or else an entry by its key."""
    if not isinstance(key, int) or is_dict(table):
        return entry_of(table, key, default)
    listed = [item for _, item in table.pairs()]
    passed = listed[: key + 1] if key >= 0 else listed[key:]
    is_sure = table.complete and not any(map(may_be_absent, passed))
    return listed[key] if is_sure and -len(listed) <= key < len(listed) else UnknownValue(table.span)


def pairs_of(value: Value) -> list[tuple[Value, Value]]:
    """Return the keys and items of a table. Any other value has none."""
    return value.pairs() if isinstance(value, TableValue) else []


def parameter_count(value: Value) -> int | None:
    """Return how many parameters a function of the project has, or `None` for any other value."""
    return len(value.function.parameters) if isinstance(value, FunctionValue) else None


def copied(value: Value, guards: Guards) -> Value:
    """Return a value in which each table is replaced by a shallow copy that is made under some guards."""

    def copy(option: Value) -> Value:
        is_table = isinstance(option, TableValue)
        return replace(option, entries=dict(option.entries), guards=guards) if is_table else option

    return map_options(copy, value)


def deep_copied(value: Value, guards: Guards) -> Value:
    """Return a value in which the tables at every depth are copies, within limits that any policy is well inside."""
    copies: dict[TableValue, TableValue] = {}

    def copy(option: Value) -> Value:
        if not isinstance(option, TableValue) or isinstance(option, SharedTable):
            return option
        if option not in copies and len(copies) < MAX_COPIES:
            copies[option] = made = replace(option, entries=dict(option.entries), guards=guards)
            if len(made.entries) <= MAX_COPIES:
                made.entries = {key: map_options(copy, item) for key, item in option.entries.items()}
        return copies.get(option, option)

    return map_options(copy, value)


def table_of(span: Span, values: Iterable[Value], complete: bool = True) -> TableValue:
    """Make a list of some values."""
    entries = dict(enumerate(islice(values, MAX_ENTRIES + 1)))
    is_too_long = entries.pop(MAX_ENTRIES, ABSENT) is not ABSENT
    return TableValue(span, entries, complete=complete and not is_too_long)


def bounded_text(pieces: Iterable[str], span: Span) -> Text:
    """Join some strings. The result is unknown if it would be too long, and it is then never built."""
    kept, length = [], 0
    for piece in pieces:
        length += len(piece)
        if length > MAX_TEXT:
            return Text(HOLE, span)
        kept.append(piece)
    return Text("".join(kept), span)


def substituted(pattern: re.Pattern[str], fill: Callable[[re.Match[str]], str], text: Text) -> Text:
    return with_matches_replaced(text, pattern.finditer(text.value), fill)


def with_matches_replaced(text: Text, matches: Iterable[re.Match[str]], fill: Callable[[re.Match[str]], str]) -> Text:
    """Replace each of some matches, within the limit on length."""

    def pieces() -> Iterator[str]:
        position = 0
        for found in matches:
            yield from (text.value[position : found.start()], fill(found))
            position = found.end()
        yield text.value[position:]

    return bounded_text(pieces(), text.span)


def items(*values: Value) -> list[Value]:
    """Return everything but null that may be among some values and lists of values."""
    found: list[Value] = []
    for value in (option for given in values for option in options(given)):
        members = value.entries.values() if isinstance(value, TableValue) else [value]
        found += [option for member in members for option in options(member) if option is not None]
        if len(found) > MAX_ENTRIES and isinstance(value, TableValue):
            return [*found[:MAX_ENTRIES], UnknownValue(value.span)]
    return found


def strings(*values: Value) -> list[str]:
    return [string(item) for item in items(*values)]


def concatenated(span: Span, values: Iterable[Value]) -> Value:
    """Join values into one string. A single piece of text keeps its own place.

    A piece is left open if it would give the string too many options.
    """

    def pair(left: Value, right: Value) -> Text:
        text = (string(left) + string(right)).replace(HOLE + HOLE, HOLE)
        sole = next((side for side in (left, right) if isinstance(side, Text) and side.value == text), None)
        if sole or len(text) > MAX_TEXT:
            return sole or Text(HOLE, span)
        return Text(text, _around([side.span for side in (left, right) if isinstance(side, Text)], span))

    result: Value = Text("", span)
    for value in values:
        is_too_open = isinstance(value, ChoiceValue) and value.size * getattr(result, "size", 1) > MAX_OPTIONS
        result = map_options(pair, result, Text(HOLE, span) if is_too_open else value)
    return result


def _around(pieces: list[Span], otherwise: Span) -> Span:
    """Return one span around pieces that are written close together, wherever they are joined."""
    if not pieces or any(piece.source is not pieces[0].source for piece in pieces):
        return otherwise
    start, end = min(piece.start for piece in pieces), max(piece.end for piece in pieces)
    return Span(pieces[0].source, start, end) if end - start < 3000 else otherwise
