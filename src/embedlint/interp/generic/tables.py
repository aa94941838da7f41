"""Read, change and walk tables, and store into objects."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from functools import partial
from typing import ClassVar

from embedlint.core.source import Span
from embedlint.core.values import Text
from embedlint.interp.conditions import Question
from embedlint.interp.generic import builtins
from embedlint.interp.generic.objects import ObjectLayer
from embedlint.interp.generic.symbols import Type
from embedlint.interp.generic.values import (
    ABSENT,
    FunctionValue,
    Invocation,
    LibraryObject,
    ObjectValue,
    TableValue,
    UnknownValue,
    UnknownVariable,
    Value,
    entry_of,
    item_of,
    key_of,
    map_options,
    narrowed,
    pairs_of,
    parameter_count,
)
from embedlint.parsers.shapes.tree import Variable

TableMethod = Callable[["TableLayer", TableValue, Invocation], Value]
# A method that is not modelled is taken to change its table if it has such a name.
_CHANGES_A_TABLE = re.compile(
    r"(?i)(?:add|insert|put|set|remove|delete|pop|poll|offer|retain|keep|replace|compute)\w*|\w+(?:!|_update|With)|fill"
)


class TableLayer(ObjectLayer):
    """This layer of the evaluator reads, changes and walks lists and maps."""

    TABLE_METHODS: ClassVar[Mapping[str, TableMethod]]  # by name, spelled as in `builtins.METHODS`

    def index(self, holder: Value, key: Value, span: Span) -> Value:
        """Read an entry. On anything but a table, this calls the method `[]`."""
        if not isinstance(holder, TableValue):
            return self.send(holder, Invocation(span, [key], name="[]"))
        return item_of(holder, key, None) if isinstance(key, int) and key < 0 else entry_of(holder, key, None)

    def put(self, table: TableValue, key: Value, value: Value) -> None:
        plain = table.next_key() if key is None else key_of(key)
        if not table.has_room_for(plain):
            return
        if isinstance(key, Text):
            table.keys[plain] = key
        if isinstance(key, UnknownValue) or (isinstance(key, Text) and not key.known):
            table.complete = False
        self.store(table, plain, value)

    def set_index(self, holder: Value, key: Value, value: Value, span: Span) -> None:
        """Store an entry. A library's object is also sent `[]=`."""
        if isinstance(holder, TableValue):
            self.put(holder, key, value)
        elif isinstance(holder, ObjectValue):
            self.store(holder, key_of(key), value)
        else:
            if isinstance(holder, UnknownValue):
                self.store(holder, len(holder.entries) if key is None else key_of(key), value)
            self.send(holder, Invocation(span, [key, value], name="[]="))

    def set_member(self, holder: Value, name: str, value: Value, span: Span) -> None:
        """Store a member. A library's object is also sent `name=`."""
        if isinstance(holder, ObjectValue | Type):
            found = holder.find(name)
            if found and isinstance(found[0].shape, Variable):
                old = self.value_of(found[0], holder, span) if self.guards != holder.guards else ABSENT
                self.store(*self.home_of(found[0], holder), value, old)
                return
        if isinstance(holder, ObjectValue | Type | TableValue | UnknownValue):
            self.store(holder, name, value, UnknownValue(span))
        if isinstance(holder, UnknownValue | LibraryObject):
            self.send(holder, Invocation(span, [value], name=f"{name}="))

    def each(self, over: Value, turn: Callable[[Value, Value], Value], span: Span) -> None:
        """Call `turn` with each key and item. The unknown part of a collection gets one turn, which may not happen."""

        def present(key: Value, item: Value) -> Value:
            return turn(key, narrowed(item, self.facts))

        def walk(table: Value) -> None:
            for key, item in pairs_of(table):
                is_present = map_options(lambda option: option is not ABSENT, item)
                self.when(is_present, span, partial(present, key, item))
            is_whole = table.complete if isinstance(table, TableValue) else getattr(table, "is_unset", table is None)
            if not is_whole:
                self.branch(Question(span), lambda: turn(UnknownValue(span), UnknownValue(span, of=table)))

        self.for_each_option(over, walk)

    def visit(self, function: Value, key: Value, item: Value, span: Span) -> Value:
        """Give one entry to the callback of a method such as `forEach`."""
        count = parameter_count(function)
        takes_key = isinstance(key, Text) if count is None else count > 1
        if takes_key:
            return self.invoke(function, span, *((item, key) if isinstance(key, int) else (key, item)))
        return self.invoke(function, span, self.pair(key, item, span))

    def call_builtin(self, call: Invocation) -> Value:
        name, subject = call.name.lower().replace("_", ""), call.receiver
        if isinstance(subject, TableValue) and name in self.TABLE_METHODS:
            return self.TABLE_METHODS[name](self, subject, call)
        if name in builtins.METHODS and isinstance(subject, Text | TableValue | UnknownVariable):
            return map_options(partial(builtins.METHODS[name], call.span, subject), *call.arguments)
        return ABSENT

    def lose_track(self, call: Invocation) -> None:
        """A method of a table or a number may also run its callback, and change the table."""
        super().lose_track(call)
        if isinstance(call.receiver, TableValue) and _CHANGES_A_TABLE.fullmatch(call.name):
            self.forget(call.receiver)
        if isinstance(call.receiver, TableValue | int) and isinstance(callback := call.get(-1), FunctionValue):
            self.branch(Question(call.span), partial(self.invoke, callback, call.span))

    def forget(self, table: TableValue) -> None:
        """Take note of a change that is not followed, after which a table may hold anything."""
        for key in table.entries:
            self.store(table, key, ABSENT)
        table.complete = False

    def pair(self, key: Value, item: Value, span: Span) -> Value:
        """Return what a loop with one variable gets: a list's item, or a map's entry with `Key` and `getKey()`."""
        return TableValue(span, {0: key, 1: item, "Key": key, "Value": item}) if isinstance(key, Text) else item
