"""Read, change and walk tables, and store into objects."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from embedlint.core.source import Span
from embedlint.core.values import Text
from embedlint.interp.conditions import Question, any_of
from embedlint.interp.generic import builtins
from embedlint.interp.generic.objects import ObjectLayer
from embedlint.interp.generic.symbols import Type
from embedlint.interp.generic.values import (
    ABSENT,
    FunctionValue,
    Invocation,
    LibraryFunction,
    LibraryObject,
    ObjectValue,
    TableValue,
    UnknownValue,
    Value,
    key_of,
    map_options,
    narrowed,
    pairs_of,
    parameter_count,
)
from embedlint.parsers.shapes.tree import Variable

# Names of a table's methods, spelled as in `builtins.METHODS`.
_ADDS = ("add", "append", "push", "<<", "writestring", "writebyte", "writerune")
_PUTS = ("put", "set", "store", "tryadd", "putifabsent")
_EXTENDS = ("addall", "addrange", "putall", "merge!", "update", "concat")
_WALKS = ("foreach", "each", "eachpair", "map", "select", "collect")
_SEARCHES = ("any", "any?", "anymatch", "exists")


class TableLayer(ObjectLayer):
    """This layer of the evaluator reads, changes and walks lists and maps."""

    def index(self, holder: Value, key: Value, span: Span) -> Value:
        """Read an entry. On anything but a table, this calls the method `[]`."""
        if not isinstance(holder, TableValue):
            return self.send(holder, Invocation(span, [key], name="[]"))
        plain = key_of(key)
        if plain in holder.entries:
            return map_options(lambda entry: None if entry is ABSENT else entry, holder.entries[plain])
        return None if holder.complete and isinstance(plain, str | int) else UnknownValue(span, of=holder)

    def put(self, table: TableValue, key: Value, value: Value) -> None:
        plain = table.next_key() if key is None else key_of(key)
        if not table.has_room_for(plain):
            return
        if isinstance(key, Text):
            table.keys[plain] = key
        if isinstance(key, UnknownValue) or (isinstance(key, Text) and not key.known):
            table.complete = False
        self.store(table, plain, value)

    def _add_entry(self, table: TableValue, key: Value, item: Value) -> None:
        """Copy an entry of another table. A list's item goes to the end."""
        self.put(table, None if isinstance(key, int) else key, item)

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

    def call_builtin(self, call: Invocation) -> Value:
        name, subject = call.name.lower().replace("_", ""), call.receiver
        if isinstance(subject, TableValue) and (result := self._call_table(name, subject, call)) is not ABSENT:
            return result
        if name in builtins.METHODS and isinstance(subject, Text | TableValue):
            return map_options(partial(builtins.METHODS[name], call.span, subject), *call.arguments)
        return ABSENT

    def _call_table(self, name: str, table: TableValue, call: Invocation) -> Value:
        first, last = call.get(0), call.get(-1)
        if isinstance(last, FunctionValue | LibraryFunction) and name in (*_WALKS, *_SEARCHES):
            results = self._mapped(table, last, call.span)
            tests = [self.truth(result, call.span) for result in results.entries.values()]
            return builtins.as_value(any_of(tests)) if name in _SEARCHES else results
        if len(call.arguments) == 2 and name in (*_PUTS, "add") and not isinstance(first, int):
            if name not in ("tryadd", "putifabsent") or key_of(first) not in table.entries:
                self.put(table, first, last)
        elif name in _ADDS:
            for value in call.arguments:
                self.put(table, None, value)
        elif name in _EXTENDS:
            for more in (*call.arguments, call.named_table()):
                self.each(more, partial(self._add_entry, table), call.span)
        elif name in ("remove", "delete") and key_of(first) in table.entries:
            self.store(table, key_of(first), ABSENT)
        elif name in ("get", "fetch", "getordefault", "getvalueordefault"):
            found = self.index(table, first, call.span)
            return call.get(1) if found is None else found
        elif name in ("getkey", "getvalue"):
            return table.entries.get(name[3:].title(), ABSENT)
        elif name in ("tostring", "string"):  # a string builder
            return builtins.joined(call.span, table, table.keys.get(None))
        elif name == "collect" and isinstance(first, UnknownValue) and first.call and "joining" in first.name:
            return builtins.joined(call.span, table, first.call.get(0))
        else:
            if name in ("remove", "delete", "clear", "insert", "removeall", "removeif", "unshift", "sort"):
                self.put(table, None, UnknownValue(call.span))
            return ABSENT
        return table

    def _mapped(self, table: TableValue, function: FunctionValue | LibraryFunction, span: Span) -> TableValue:
        results = TableValue(span, guards=self.guards)

        def turn(key: Value, item: Value) -> None:
            takes_both = (parameter_count(function) or 0) > 1
            given = [key, item] if takes_both else [self.pair(key, item, span)]
            self.put(results, None, self.invoke(function, span, *given))

        self.each(table, turn, span)
        return results

    def pair(self, key: Value, item: Value, span: Span) -> Value:
        """Return what a loop with one variable gets: a list's item, or a map's entry with `Key` and `getKey()`."""
        return TableValue(span, {0: key, 1: item, "Key": key, "Value": item}) if isinstance(key, Text) else item
