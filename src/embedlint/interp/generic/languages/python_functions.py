"""Model Python's operators, built-in functions and methods, and the library calls that settings are written with."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import count
from posixpath import commonprefix

from embedlint.core.alternatives import covering_policy
from embedlint.core.source import Span
from embedlint.core.values import HOLE, Text, covers
from embedlint.interp.conditions import Question, all_of, any_of, negated
from embedlint.interp.generic import builtins
from embedlint.interp.generic.builtins import pure, textual
from embedlint.interp.generic.evaluator import GenericEvaluator, operate
from embedlint.interp.generic.library import CallTable, expand_names
from embedlint.interp.generic.values import (
    ABSENT,
    ChoiceValue,
    Invocation,
    TableValue,
    UnknownValue,
    Value,
    bounded_text,
    copied,
    key_of,
    map_options,
    name_of,
    options,
    stand_in,
    string,
    strings,
    substituted,
    table_of,
)

_FIELD = re.compile(r"\{\{|\}\}|\{([^{}]*)\}")  # of `str.format`
_CONVERSION = re.compile(r"%(?:\((\w+)\))?(.)")  # of the `%` operator


def argument(call: Invocation, position: int | None, name: str, default: Value = None) -> Value:
    """Return an argument by its position or its name. It is unknown if an unknown mapping may hold it."""
    if position is not None and position < len(call.arguments):
        return call.arguments[position]
    given = call.named.get(name, UnknownValue(call.span) if HOLE in call.named else default)
    return map_options(lambda option: default if option is ABSENT else option, given)


def is_dict(value: Value) -> bool:
    return isinstance(value, TableValue) and not all(isinstance(key, int) for key in value.entries)


def _listed(value: Value, span: Span) -> TableValue:
    """Return what a loop over a value gets, as a list."""
    if not isinstance(value, TableValue):
        return TableValue(span, complete=False)
    pairs = value.pairs()
    listed = (_if_present(item, key) for key, item in pairs) if is_dict(value) else (item for _, item in pairs)
    return table_of(value.span, listed, value.complete)


def _if_present(entry: Value, value: Value) -> Value:
    return map_options(lambda option: ABSENT if option is ABSENT else value, entry)


def entry_of(table: TableValue, key: Value, default: Value) -> Value:
    """Return an entry of a dict, or an item of a list by its position."""
    if isinstance(key, int) and not is_dict(table):
        listed = [item for _, item in table.pairs()]
        passed = listed[: key + 1] if key >= 0 else listed[key:]
        is_sure = table.complete and not any(map(_may_be_absent, passed))
        return listed[key] if is_sure and -len(listed) <= key < len(listed) else UnknownValue(table.span)
    missing = default if table.complete and isinstance(key_of(key), str | int) else UnknownValue(table.span)
    return map_options(lambda entry: missing if entry is ABSENT else entry, table.entries.get(key_of(key), ABSENT))


def _may_be_absent(entry: Value) -> bool:
    return len(options(entry)) < (entry.size if isinstance(entry, ChoiceValue) else 1)


def call_method(evaluator: GenericEvaluator, call: Invocation) -> Value:
    """Call a method of a string, a list or a dict."""
    subject = call.receiver
    if isinstance(subject, TableValue) and call.name in _CHANGES:
        return _CHANGES[call.name](evaluator, subject, call)
    if isinstance(subject, Text) and call.name == "format":
        return _format(subject, call)
    if method := (_TEXT_METHODS if isinstance(subject, Text) else _TABLE_METHODS).get(call.name):
        return map_options(partial(method, call.span, subject), *call.arguments)
    return ABSENT


def _format(template: Text, call: Invocation) -> Text:
    positions = count()

    def fill(field: re.Match[str]) -> str:
        name = field[1]
        if name is None:
            return field[0][0]
        position = int(name[:9]) if name.isdecimal() else None
        return string(argument(call, position if name else next(positions), name, UnknownValue(call.span)))

    return substituted(_FIELD, fill, template)


def _interpolate(span: Span, template: Value, values: Value) -> Value:
    unknown = UnknownValue(span)
    following = iter(values.entries.values() if isinstance(values, TableValue) else [values])

    def fill(field: re.Match[str]) -> str:
        if field[2] not in ("s", "d"):
            return "%" if field[2] == "%" else HOLE
        return string(entry_of(values, field[1], unknown) if field[1] and is_dict(values) else next(following, unknown))

    return substituted(_CONVERSION, fill, template) if isinstance(template, Text) else unknown


def _has_end(method: builtins.Pure) -> builtins.Pure:
    """Adapt `startswith` or `endswith`, which also take a tuple."""

    def test(span: Span, text: Value, ends: Value = None, *_: Value) -> Value:
        if not isinstance(ends, TableValue):
            return method(span, text, ends)
        verdicts = [builtins.as_test(method(span, text, end), span) for _, end in ends.pairs()]
        return builtins.as_value(any_of([*verdicts, not ends.complete and Question(span)]))

    return test


def text_of(value: Value) -> str:
    """Return a string that stands for all the options of a value: one of them, or else their common end."""
    texts = [string(option) for option in options(value)] or [""]
    widest = (text for text in texts if all(text is other or covers(text, other) for other in texts))
    return next(widest, HOLE + commonprefix([text[::-1] for text in texts])[::-1].lstrip(HOLE))


def _join(span: Span, separator: Text, pieces: Value = None, *_: Value) -> Value:
    """Pieces that may be missing give one string with holes, so that a policy's other directives stay known."""

    def joined(entries: list[Value]) -> str:
        text = bounded_text((separator.value + text_of(entry) for entry in entries), span)
        return text.value.removeprefix(separator.value)

    listed = _listed(pieces, span)
    entries = list(listed.entries.values())
    longest = joined(entries if listed.complete else [*entries, UnknownValue(span)])
    shortest = joined([entry for entry in entries if not _may_be_absent(entry)])
    text = longest if longest == shortest else covering_policy([longest, shortest]) or HOLE
    return Text(text, pieces.span if is_dict(pieces) else span)


def _items(span: Span, table: TableValue) -> Value:
    def pair(key: Value, item: Value) -> Value:
        present = options(item)
        return _if_present(item, table_of(span, (key, present[0] if len(present) == 1 else item)))

    return table_of(table.span, (pair(key, item) for key, item in table.pairs()), table.complete)


def _position(span: Span, table: TableValue, wanted: Value = None, *_: Value) -> Value:
    found = (at for at, (_, item) in enumerate(table.pairs()) if key_of(wanted) in map(key_of, options(item)))
    return next(found, UnknownValue(span))


def _extend(evaluator: GenericEvaluator, table: TableValue, call: Invocation) -> Value:
    """Handle `extend` and `update`, of which the second also takes pairs."""

    def add(key: Value, item: Value) -> None:
        is_pair = call.name in ("update", "dict") and isinstance(item, TableValue) and list(item.entries) == [0, 1]
        if isinstance(key, int):
            key, item = item.entries.values() if is_pair else (None, item)
        evaluator.put(table, key, item)

    named = replace(call.named_table(), keys={name: Text(name, call.span.narrow(name)) for name in call.named})
    for more in (*call.arguments, named):
        evaluator.each(more, add, call.span)
    return table


def _insert(evaluator: GenericEvaluator, table: TableValue, call: Invocation) -> None:
    evaluator.put(table, None, call.get(1))
    listed = [item for _, item in table.pairs()]
    if isinstance(call.get(0), int) and listed:
        listed.insert(call.get(0), listed.pop())
        table.entries = dict(enumerate(listed))


def _remove(evaluator: GenericEvaluator, table: TableValue, call: Invocation) -> Value:
    """Handle `remove` with an item, or `pop` with a key. After any other change no entry is sure to be in its place."""
    wanted, found = key_of(call.get(0)), entry_of(table, call.get(0), call.get(1))
    is_known = isinstance(wanted, str)
    for key, item in list(table.entries.items()):
        is_wanted = wanted in ([key] if call.name == "pop" else map(key_of, options(item)))
        evaluator.branch(is_wanted if is_known else Question(call.span), partial(evaluator.store, table, key, ABSENT))
    return found if is_known else UnknownValue(call.span)


def _splice(evaluator: GenericEvaluator, table: TableValue, call: Invocation) -> None:
    """Handle an assignment to a slice, which is not located, so that any item may be gone."""
    _remove(evaluator, _extend(evaluator, table, call), call)


def _set_default(evaluator: GenericEvaluator, table: TableValue, call: Invocation) -> Value:
    evaluator.put(table, call.get(0), value := entry_of(table, call.get(0), call.get(1)))
    return value


def _contains(evaluator: GenericEvaluator, call: Invocation) -> Value:
    def test(container: Value) -> Value:
        if isinstance(container, Text) or (isinstance(container, TableValue) and not is_dict(container)):
            return map_options(partial(builtins.contains, call.span, container), call.get(0))
        if isinstance(container, TableValue):
            return map_options(partial(builtins.has_key, call.span, container), call.get(0))
        return evaluator.invoke_method(container, "__contains__", call.span, call.get(0))

    verdict = evaluator.truth(evaluator.for_each_option(call.get(1), test), call.span)
    return builtins.as_value(verdict if call.name == "<in>" else negated(verdict))


def _copy(evaluator: GenericEvaluator, call: Invocation) -> Value:
    """Copy a table and the tables in it."""
    table = copied(call.get(0), evaluator.guards)
    if isinstance(table, TableValue):
        table.entries = {key: copied(item, evaluator.guards) for key, item in table.entries.items()}
    return table


def _make_list(evaluator: GenericEvaluator, call: Invocation) -> Value:
    given = call.get(0) if call.arguments else TableValue(call.span)
    return copied(map_options(lambda option: _listed(option, call.span), given), evaluator.guards)


def _make_dict(evaluator: GenericEvaluator, call: Invocation) -> Value:
    return _extend(evaluator, TableValue(call.span, guards=evaluator.guards), replace(call, name="dict"))


def _sorted(evaluator: GenericEvaluator, call: Invocation) -> Value:
    def name(item: Value) -> str:
        return "".join(strings(options(item)[0])[:1])

    listed = _listed(call.get(0), call.span)
    return ABSENT if call.named else table_of(listed.span, sorted(listed.entries.values(), key=name), listed.complete)


def _any_or_all(evaluator: GenericEvaluator, call: Invocation) -> Value:
    listed, is_all = _listed(call.get(0), call.span), call.name == "all"
    present = (map_options(lambda item: is_all if item is ABSENT else item, entry) for entry in listed.entries.values())
    tests = [evaluator.truth(item, call.span) for item in present]
    if not listed.complete:
        tests.append(Question(call.span))
    return builtins.as_value(all_of(tests) if is_all else any_of(tests))


def _is_string(span: Span, value: Value, kind: Value = None) -> Value:
    """Answer only whether something is a string, which is how a policy's builder separates one source from a list."""
    is_known = isinstance(value, Text | TableValue) and name_of(kind) == "str"
    return isinstance(value, Text) if is_known else UnknownValue(span)


def _variable(evaluator: GenericEvaluator, call: Invocation) -> Value:
    """Read an environment variable, which django-environ and python-decouple may convert to a boolean."""
    default, conversion = argument(call, 1, "default"), call.named.get("cast")
    if call.name == "bool" or conversion is not None:
        value = evaluator.environment_variable(call.get(0), call.span)
        is_flag = isinstance(value, Text) and "bool" in (call.name, name_of(conversion))
        return value.value.lower() in ("true", "on", "yes", "y", "1") if is_flag else UnknownValue(call.span)
    return evaluator.environment_variable(call.get(0), call.span, default if isinstance(default, Text) else ABSENT)


def _path(span: Span, *parts: Value) -> Value:
    return bounded_text((f"/{text_of(part)}" if at else text_of(part) for at, part in enumerate(parts)), span)


def _match(_: object, call: Invocation) -> Value:
    """Handle `match`, `fullmatch` and `search`, of the module `re` or of a compiled pattern."""
    compiled = call.receiver.call if name_of(call.receiver) == "re.compile()" else None
    pattern, flags = (compiled.get(0), compiled.get(1, "flags")) if compiled else (call.get(0), call.get(2, "flags"))
    subject = call.get(0 if compiled else 1)
    if flags and name_of(flags) not in ("re.I", "re.IGNORECASE"):
        return UnknownValue(call.span)
    source = {"match": r"\A(?:{})", "fullmatch": r"\A(?:{})\z", "search": "{}"}[call.name].format(string(pattern))
    found = builtins.searches(call.span, subject, Text(f"(?i){source}" if flags else source, call.span))
    return {True: stand_in("", call.span), False: None}.get(found, found)


_TEXT_METHODS: dict[str, builtins.Pure] = {
    **{name: textual(getattr(str, name)) for name in ("title", "split", "rsplit", "splitlines")},
    "partition": textual(lambda text, separator: list(text.partition(separator))),
    "rpartition": textual(lambda text, separator: list(text.rpartition(separator))),
    **{name: builtins.METHODS[name] for name in ("strip", "lstrip", "rstrip", "replace", "between")},
    "[]": textual(lambda text, position: text[position:][:1]),
    "encode": builtins.same,
    "decode": builtins.same,
    "lower": builtins.lower,
    "upper": builtins.upper,
    "removeprefix": builtins.without_prefix,
    "removesuffix": builtins.without_suffix,
    "startswith": _has_end(builtins.starts_with),
    "endswith": _has_end(builtins.ends_with),
    "join": _join,
}
_TABLE_METHODS: dict[str, builtins.Pure] = {
    "items": _items,
    "keys": lambda span, table: _listed(table, span),
    "values": builtins.values_of,
    "index": _position,
    "between": builtins.between,
    "get": lambda span, table, key=None, default=None: entry_of(table, key, default),
}
_CHANGES: dict[str, Callable[[GenericEvaluator, TableValue, Invocation], Value]] = expand_names(
    {
        "append add": lambda evaluator, table, call: evaluator.put(table, None, call.get(0)),
        "extend update": _extend,
        "insert": _insert,
        "remove discard pop clear sort reverse": _remove,
        "<splice>": _splice,
        "setdefault": _set_default,
        "copy": lambda evaluator, table, _: copied(table, evaluator.guards),
    }
)
FUNCTIONS: CallTable[GenericEvaluator] = {
    "<%>": pure(_interpolate),
    "</> os.path.join pathlib.Path": pure(_path),
    "<|>": pure(partial(operate, "+")),
    "<in> <not-in>": _contains,
    "os.getenv os.environ.get os.environ.[] decouple.config": _variable,
    "environ.Env() environ.Env().str environ.Env().bool": _variable,
    "os.environ.__contains__": lambda evaluator, call: isinstance(_variable(evaluator, call), Text) or ABSENT,
    "list tuple set frozenset": _make_list,
    "dict collections.OrderedDict types.MappingProxyType": _make_dict,
    "copy.copy copy.deepcopy": _copy,
    "textwrap.dedent django.utils.translation.gettext_lazy": pure(builtins.same),
    "typing.cast": pure(builtins.same, 1),
    "re.match re.fullmatch re.search re.compile().match re.compile().fullmatch re.compile().search": _match,
    "str": pure(builtins.concatenation, 0),
    "bool": lambda evaluator, call: builtins.as_value(evaluator.truth(call.get(0), call.span)),
    "any all": _any_or_all,
    "len": pure(builtins.length),
    "sorted": _sorted,
    "isinstance": pure(_is_string, 0, 1),
}
