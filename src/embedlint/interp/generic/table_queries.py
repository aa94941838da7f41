"""Model the methods that read a list or a map, or make a new one from it, under the names of all the languages."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from embedlint.core.source import Span
from embedlint.interp.conditions import negated
from embedlint.interp.generic import builtins, text_functions
from embedlint.interp.generic.library import expand_names
from embedlint.interp.generic.tables import TableLayer, TableMethod
from embedlint.interp.generic.values import (
    ABSENT,
    FunctionValue,
    Invocation,
    LibraryFunction,
    TableValue,
    Value,
    copied,
    either,
    if_present,
    is_dict,
    item_of,
    map_options,
    table_of,
)


def making(function: text_functions.Pure) -> TableMethod:
    """Make a method of a pure function whose result is a new table, which may be changed later."""

    def method(evaluator: TableLayer, table: TableValue, call: Invocation) -> Value:
        return copied(map_options(partial(function, call.span, table), *call.arguments), evaluator.guards)

    return method


def get(evaluator: TableLayer, table: TableValue, call: Invocation) -> Value:
    return map_options(lambda key: item_of(table, key, call.get(1)), call.get(0))


def _rebuilt(evaluator: TableLayer, table: TableValue, span: Span, work: Callable[[Value, Value], Value]) -> Value:
    """Map a table to one with the same keys. `work` returns `ABSENT` to leave an entry out."""
    result = TableValue(table.span, guards=evaluator.guards)
    is_list = not is_dict(table)
    evaluator.each(table, lambda key, item: evaluator.put(result, None if is_list else key, work(key, item)), span)
    result.complete &= table.complete
    return result


def with_new_values(evaluator: TableLayer, table: TableValue, call: Invocation) -> Value:
    return _rebuilt(evaluator, table, call.span, lambda _, item: evaluator.visit(call.get(-1), 0, item, call.span))


def mapped(evaluator: TableLayer, table: TableValue, call: Invocation) -> Value:
    """Return a table of what the callback gives for each entry."""
    return _rebuilt(evaluator, table, call.span, partial(evaluator.visit, call.get(-1), span=call.span))


def _results(evaluator: TableLayer, table: TableValue, call: Invocation) -> Value:
    return copied(builtins.values_of(call.span, mapped(evaluator, table, call)), evaluator.guards)


def _for_each(evaluator: TableLayer, table: TableValue, call: Invocation) -> Value:
    evaluator.each(table, partial(evaluator.visit, call.get(-1), span=call.span), call.span)
    return table


def filtered(evaluator: TableLayer, table: TableValue, call: Invocation, keeps: bool = True) -> Value:
    """Keep the entries that pass the callback, or else those that fail it. Without one, an item is its own test."""

    def kept(key: Value, item: Value) -> Value:
        verdict = evaluator.visit(call.get(-1), key, item, call.span) if call.arguments else item
        passes = evaluator.truth(verdict, call.span)
        return either(passes if keeps else negated(passes), item, ABSENT)

    return _rebuilt(evaluator, table, call.span, kept)


rejected = partial(filtered, keeps=False)


def has_any(evaluator: TableLayer, table: TableValue, call: Invocation) -> Value:
    is_about_entries = is_dict(table) and not call.arguments
    return builtins.is_filled(call.span, table if is_about_entries else filtered(evaluator, table, call))


def has_all(evaluator: TableLayer, table: TableValue, call: Invocation) -> Value:
    return builtins.is_empty(call.span, rejected(evaluator, table, call))


def _entries(evaluator: TableLayer, table: TableValue, call: Invocation) -> Value:
    """Return a list of a list's items, or of a map's pairs."""
    listed = (if_present(item, evaluator.pair(key, item, call.span)) for key, item in table.pairs())
    return copied(table_of(table.span, listed, table.complete), evaluator.guards)


def _first(evaluator: TableLayer, table: TableValue, call: Invocation, from_end: bool = False) -> Value:
    """Return the first entry, of those that pass the callback if there is one. `first(2)` is not followed."""
    if not table.complete or (call.arguments and not isinstance(call.get(0), FunctionValue | LibraryFunction)):
        return ABSENT
    passed = filtered(evaluator, table, call) if call.arguments else table
    listed = list((passed if 0 in passed.entries else _entries(evaluator, passed, call)).entries.values())
    result = None
    for entry in listed if from_end else reversed(listed):
        result = map_options(lambda option, later: later if option is ABSENT else option, entry, result)
    return result


def _flat_results(evaluator: TableLayer, table: TableValue, call: Invocation) -> Value:
    results = _results(evaluator, table, call)
    flat = map_options(partial(builtins.merged, call.span), *results.entries.values())
    return copied(flat, evaluator.guards) if results.complete else ABSENT


QUERIES: dict[str, TableMethod] = expand_names(
    {
        "get fetch getordefault getvalueordefault": get,
        "getkey getvalue": lambda _, pair, call: pair.entries.get(call.name[3:], ABSENT),
        "foreach each eachpair": _for_each,
        "map collect select": _results,
        "flatmap selectmany": _flat_results,
        "filtermap": lambda evaluator, table, call: filtered(
            evaluator, _results(evaluator, table, call), Invocation(call.span)
        ),
        "entryset": _entries,
        "first firstordefault find findfirst detect": _first,
        "last lastordefault": partial(_first, from_end=True),
        "transformvalues": with_new_values,
        "filter where findall": filtered,
        "reject": rejected,
        "any any? anymatch exists": has_any,
        "all all? allmatch": has_all,
        "copy clone dup tolist toarray": making(builtins.same),
        "between": making(builtins.between),
        "sorted order": making(builtins.in_order),
    }
)
