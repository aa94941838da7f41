"""The values of Python expressions."""

from __future__ import annotations

import ast
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import product
from posixpath import commonprefix
from typing import NamedTuple

from embedlint.core.source import Span
from embedlint.core.values import HOLE, Text, covers
from embedlint.interp.conditions import Guards as Guards
from embedlint.interp.conditions import Question
from embedlint.interp.python.modules import PythonModule

MAX_OPTIONS = 8
MAX_SIZE = 100_000  # of a string or a list


class UnknownObject:
    pass


UNKNOWN = UnknownObject()

Key = str | int | None


class LimitError(Exception):
    """Evaluation was given up."""


def is_certain(born: Guards, now: Guards) -> bool:
    """A change is certain when the object was made under the same conditions."""
    return born[: len(now)] == now


class Maybe:
    """A list's item or a dict's value that may be absent."""

    def __init__(self, value: Value) -> None:
        self.value = certain_part(value)


class Either:
    def __init__(self, options: list[Value]) -> None:
        self.options = options


class ListValue(list["Value"]):
    """A list, tuple or set. `Maybe(UNKNOWN)` stands for any number of items."""

    is_tuple = False

    def __init__(self, items: Iterable[Value] = (), guards: Guards = ()) -> None:
        super().__init__(items)
        self.guards = guards


class DictValue(dict[Key, "Value"]):
    """A dict. The key `HOLE` stands for any number of unknown keys."""

    def __init__(self, span: Span, guards: Guards = ()) -> None:
        super().__init__()
        self.span, self.guards = span, guards
        self.written_keys: dict[Key, Value] = {}

    def put(self, key: Value, value: Value, guards: Guards = ()) -> None:
        name = key_of(key)
        self.written_keys.setdefault(name, UNKNOWN if name == HOLE else key)
        if name == HOLE or not is_certain(self.guards, guards):
            value = either([self[name], value]) if name in self and name != HOLE else Maybe(value)
        self[name] = value

    def put_all(self, other: Value, guards: Guards = ()) -> None:
        for key, value, is_sure in entries_in(other):
            self.put(key, UNKNOWN if key is UNKNOWN else value, guards if is_sure else (*guards, Question(self.span)))

    def pairs(self) -> list[Value]:
        rows = [(ListValue([self.written_keys[name], certain_part(value)]), value) for name, value in self.items()]
        return [Maybe(row) if isinstance(value, Maybe) else row for row, value in rows]

    def read(self, key: Value | str, default: Value = UNKNOWN) -> Value:
        name = key_of(key)
        if name == HOLE or (name not in self and HOLE in self):
            return UNKNOWN
        value = self.get(name, default)
        return either([value.value, default]) if isinstance(value, Maybe) else value


class PythonScope:
    def __init__(
        self, module: PythonModule, parent: PythonScope | None = None, names: dict[str, Value] | None = None
    ) -> None:
        self.module, self.parent = module, parent
        self.names = {} if names is None else names
        self.returns: list[Value] = []
        self.escapes: list[dict[str, Value]] = []  # the names at each `break` or `continue` that may not happen


class Import:
    """An imported name, whose module is read only when the name is used."""

    def __init__(self, importer: PythonModule, module: str, name: str | None) -> None:
        self.importer, self.module, self.name = importer, module, name


class PythonFunction:
    def __init__(
        self, node: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda, scope: PythonScope, *bound: Value
    ) -> None:
        self.node, self.scope, self.bound = node, scope, bound
        self.owner: PythonClass | None = None

    @property
    def span(self) -> Span:
        return self.scope.module.span(self.node)


class PythonClass:
    def __init__(self, node: ast.ClassDef, scope: PythonScope) -> None:
        self.node, self.scope = node, scope
        self.members: dict[str, Value] | None = None  # filled in when first needed, like `lineage`
        self.lineage: list[PythonClass | ExternalObject] = []  # itself and its bases, nearest first


class PythonInstance:
    """An object of a project's class, or one that stands in for a framework's, such as the request."""

    def __init__(self, of: PythonClass | None = None, guards: Guards = (), /, **attributes: Value) -> None:
        self.of, self.guards, self.attributes = of, guards, attributes
        self.outside: ExternalObject | None = None  # the part that a library's base class makes


class Arguments:
    def __init__(self, span: Span, positional: Iterable[Value] = (), named: dict[str, Value] | None = None) -> None:
        self.span, self.positional = span, list(positional)
        self.named = named or {}  # with the key `HOLE` when there may be more

    def get(self, index: int | None, name: str = "", default: Value = None) -> Value:
        if index is not None and any(isinstance(value, Maybe) for value in self.positional[: index + 1]):
            return UNKNOWN
        if index is not None and index < len(self.positional):
            return self.positional[index]
        value = self.named.get(name, UNKNOWN if HOLE in self.named else default)
        return UNKNOWN if isinstance(value, Maybe) else value


class ExternalObject:
    """Something from a library, named by how it was reached: `flask.Flask().route()`."""

    def __init__(
        self, name: str, parent: ExternalObject | None = None, call: Arguments | None = None, guards: Guards = ()
    ):
        self.name, self.parent, self.call, self.guards = name, parent, call, guards
        self.attributes: dict[str, Value] = {}
        self.items: DictValue | None = None  # what was stored in it by key
        self.uses: list[ExternalObject] = []  # every call that was reached through it, in order

    @property
    def last_name(self) -> str:
        return self.name.rpartition(".")[2]

    @property
    def wrapped(self) -> Value:
        """Return the function or view that this value decorates, if it looks like a decorator's result."""
        inner = self.call.positional[0] if self.call and len(self.call.positional) == 1 else None
        is_view = (
            inner.last_name == "as_view()" or inner.wrapped if isinstance(inner, ExternalObject) else callable(inner)
        )
        return inner if isinstance(inner, PythonFunction) or is_view else None


class ModelledObject(ABC):
    """A library's object that the interpreter's user models. `[]` and `+` arrive as calls of special methods."""

    def __init__(self, guards: Guards) -> None:
        self.guards = guards
        self.attributes: dict[str, Value] = {}  # those that the project's code has set
        self.decorators: list[ExternalObject] = []  # the libraries' that it was returned through, innermost first
        self.returned_under: list[Guards] = []  # the conditions of each `return` that gave it

    @abstractmethod
    def attribute(self, name: str) -> Value: ...

    @abstractmethod
    def has(self, key: Value) -> bool | None: ...

    @abstractmethod
    def lacks(self, name: str) -> bool: ...

    @abstractmethod
    def call(self, method: str, call: Arguments, guards: Guards) -> Value: ...


class Super(NamedTuple):
    method: PythonFunction  # the one that called `super()`


Native = Callable[[Arguments], "Value"]  # a library's function, as far as it is modelled
Data = Text | int | slice | None | ListValue | DictValue
Code = PythonScope | Import | PythonFunction | PythonClass | PythonInstance | Super
Value = Data | Code | ExternalObject | Native | ModelledObject | Maybe | Either | UnknownObject


def unwrap(value: Value) -> tuple[Value, list[ExternalObject]]:
    """Return what is inside a library's decorators, and those decorators, innermost first."""
    decorators: list[ExternalObject] = []
    while isinstance(value, ExternalObject) and value.parent and (inner := value.wrapped):
        decorators.insert(0, value.parent)
        value = inner
    return value, decorators


def class_of(value: Value) -> Value:
    return value.of if isinstance(value, PythonInstance) else value


def certain_part(value: Value) -> Value:
    return value.value if isinstance(value, Maybe) else value


def options_of(value: Value) -> list[Value]:
    return value.options if isinstance(value, Either) else [value]


def either(values: Iterable[Value]) -> Value:
    options: list[Value] = []
    for option in (option for value in values for option in options_of(value)):
        if not any(
            option is other or (isinstance(option, Text) and HOLE != key_of(option) == key_of(other))
            for other in options
        ):
            options.append(option)
    if len(options) == 2 and all(isinstance(option, ListValue) for option in options):
        one, other = ({id(certain_part(item)): item for item in items_of(option)} for option in options)
        merged = {**one, **other} if len(one) >= len(other) else {**other, **one}
        if [key for key in one if key in other] == [key for key in other if key in one] and one.keys() & other.keys():
            return ListValue(item if one.get(key) is other.get(key) else Maybe(item) for key, item in merged.items())
    return options[0] if len(options) == 1 else Either(options) if 0 < len(options) <= MAX_OPTIONS else UNKNOWN


def items_of(value: Value) -> list[Value]:
    if isinstance(value, DictValue):
        return [key if is_sure else Maybe(key) for key, _, is_sure in entries_in(value)]
    return list(value) if isinstance(value, ListValue) else [Maybe(UNKNOWN)]


def entries_in(pairs: Value) -> Iterator[tuple[Value, Value, bool]]:
    """Yield each key and value of a dict or a list of pairs, and whether it is sure to be there."""
    for pair in pairs.pairs() if isinstance(pairs, DictValue) else items_of(pairs):
        inner = certain_part(pair)
        key, value = inner if isinstance(inner, ListValue) and len(inner) == 2 else (UNKNOWN, inner)
        yield key, value, not isinstance(pair, Maybe)


def possible_items(value: Value) -> Iterator[Value]:
    return (certain_part(item) for option in options_of(value) for item in items_of(option))


def string_of(value: Value) -> str:
    """Convert a value as `str` does, with a `HOLE` for what is not known."""
    if isinstance(value, Text):
        return value.value
    if isinstance(value, Either):
        return _covering([string_of(option) for option in value.options])
    return str(value) if value is None or isinstance(value, int) else HOLE


def _covering(strings: list[str]) -> str:
    """Return a partly known string that stands for all of these: one of them, or else their common end."""
    widest = (string for string in strings if all(covers(string, other) for other in strings))
    common_end = commonprefix([string[::-1] for string in strings])[::-1]
    return next(widest, HOLE + common_end.lstrip(HOLE))


def key_of(value: Value | str) -> Key:
    if isinstance(value, Text):
        return value.value if value.known else HOLE
    return value if value is None or isinstance(value, int | str) else HOLE


def text(value: str, span: Span) -> Text:
    if len(value) > MAX_SIZE:
        raise LimitError
    return Text(value, span)


def concatenated(parts: Sequence[Value], span: Span) -> Value:
    """Join values as text. A few alternatives stay apart, so that a default in one part survives."""
    alternatives = [[string_of(option) for option in options_of(part)] or [HOLE] for part in parts]
    if math.prod(map(len, alternatives)) > MAX_OPTIONS:
        alternatives = [[string_of(part)] for part in parts]
    return either(text(string, span) for string in dict.fromkeys(map("".join, product(*alternatives))))


def agreed(verdicts: Iterable[bool | None]) -> bool | None:
    distinct = set(verdicts)
    return distinct.pop() if len(distinct) == 1 else None


def any_of(verdicts: Iterable[bool | None]) -> bool | None:
    distinct = set(verdicts)
    return True if True in distinct else None if None in distinct else False


def all_of(verdicts: Iterable[bool | None]) -> bool | None:
    distinct = set(verdicts)
    return False if False in distinct else None if None in distinct else True


def truth(value: Value) -> bool | None:
    if isinstance(value, Either):
        return agreed(map(truth, value.options))
    if isinstance(value, Text):
        return True if value.value.strip(HOLE) else None if value.value else False
    if isinstance(value, ListValue | DictValue):
        return any_of(None if isinstance(item, Maybe) else True for item in items_of(value))
    if isinstance(value, ExternalObject | Maybe | UnknownObject):
        return None
    return bool(value)


def equals(one: Value, other: Value) -> bool | None:
    if isinstance(one, Either):
        return agreed(equals(option, other) for option in one.options)
    if HOLE not in (key_of(one), key_of(other)):
        return bool(key_of(one) == key_of(other))
    if other is None and not isinstance(one, ExternalObject | Maybe | UnknownObject):
        return False
    return None


def as_value(verdict: bool | None) -> Value:
    return UNKNOWN if verdict is None else verdict
