"""Model the part of Go's standard library that builds values."""

from __future__ import annotations

import posixpath
from dataclasses import replace
from functools import partial

from embedlint.core.source import Span
from embedlint.core.values import Text
from embedlint.interp.generic import builtins, text_functions
from embedlint.interp.generic.builtins import pure
from embedlint.interp.generic.evaluator import GenericEvaluator
from embedlint.interp.generic.formats import percent_formatted
from embedlint.interp.generic.library import CallTable, as_method
from embedlint.interp.generic.patterns import compiled, with_pattern_at
from embedlint.interp.generic.table_changes import remove
from embedlint.interp.generic.tables import TableLayer, TableMethod
from embedlint.interp.generic.text_builder import TextBuilder
from embedlint.interp.generic.values import (
    ABSENT,
    FunctionValue,
    Invocation,
    LibraryFunction,
    ObjectValue,
    TableValue,
    UnknownValue,
    UnknownVariable,
    Value,
    bounded_text,
    entry_of,
    map_options,
    overridable,
    string,
    table_of,
)


def _joined_path(span: Span, *parts: Value) -> Value:
    joined = bounded_text((f"{part}/" for part in map(string, parts) if part), span)
    return Text(posixpath.normpath(joined.value), span)


def _cut_prefix(span: Span, text: Value, prefix: Value = None, *_: Value) -> Value:
    return table_of(
        span, (text_functions.without_prefix(span, text, prefix), text_functions.starts_with(span, text, prefix))
    )


def _replacer(_: object, made: Invocation) -> Value:
    replacements = builtins.map_of(made.span, *made.arguments)
    return LibraryFunction(
        lambda call: map_options(partial(text_functions.translated, call.span), call.get(0), replacements)
    )


def _add_line(evaluator: TableLayer, header: TableValue, call: Invocation) -> None:
    """Handle `Set` and `Add` of an `http.Header`, which maps each name to a list of lines."""
    name = Text(string(call.get(0)), call.span)
    earlier = entry_of(header, name, None) if call.name == "Add" else None
    added = table_of(call.span, [call.get(1)])
    evaluator.put(header, name, map_options(partial(builtins.merged, call.span), earlier, added))


def _first_line(evaluator: TableLayer, header: TableValue, call: Invocation) -> Value:
    lines = entry_of(header, call.get(0), table_of(call.span, [Text("", call.span)]))
    return evaluator.invoke_method(lines, "first", call.span)


def _append(evaluator: GenericEvaluator, call: Invocation) -> Value:
    def extended(first: Value) -> Value:
        added = table_of(call.span, call.arguments[1:])
        return replace(builtins.merged(call.span, first, added), guards=evaluator.guards)

    return evaluator.for_each_option(call.get(0), extended)


def _print_to(evaluator: GenericEvaluator, call: Invocation) -> Value:
    return call.get(0).receive(call.without_first()) if isinstance(call.get(0), TextBuilder) else ABSENT


def _decode_into(evaluator: GenericEvaluator, call: Invocation) -> Value:
    """A decoder adds unknown entries to a map or a slice, and may replace the strings that a struct has."""
    target = call.get(-1)
    if isinstance(target, TableValue):
        evaluator.invoke_method(target, "update", call.span, UnknownValue(call.span))
    for name, default in list(target.entries.items()) if isinstance(target, ObjectValue) else ():
        if isinstance(default, Text):
            evaluator.store(target, name, overridable(default, UnknownVariable(call.span)))
    return ABSENT


def _look_up_variable(evaluator: GenericEvaluator, call: Invocation) -> Value:
    value = evaluator.environment_variable(call.get(0), call.span)
    is_set = isinstance(value, Text) or builtins.is_filled(call.span, value)
    return table_of(call.span, (value, is_set))


def _run_function(evaluator: GenericEvaluator, call: Invocation) -> Value:
    return evaluator.invoke(call.get(0), call.span) if isinstance(call.get(0), FunctionValue) else ABSENT


# A slice or a map has no methods, so these are of `http.Header` and of `url.Values`.
HEADER_METHODS: dict[str, TableMethod] = {"set": _add_line, "add": _add_line, "get": _first_line, "del": remove}


FUNCTIONS: CallTable[GenericEvaluator] = {
    "string": pure(lambda span, value: builtins.joined(span, value) if isinstance(value, TableValue) else value, 0),
    "http.HandlerFunc gin.HandlerFunc echo.HandlerFunc": pure(builtins.same),
    "echo.MiddlewareFunc mux.MiddlewareFunc": pure(builtins.same),
    "slices.Clone slices.Collect maps.Clone": as_method("clone"),
    "maps.Copy": as_method("update"),
    "delete": as_method("delete"),
    "clear": as_method("clear"),
    "sort.Strings slices.Sort": as_method("sort"),
    "copy slices.Reverse": as_method("<change>"),
    "flag.StringVar flag.BoolVar": lambda evaluator, call: evaluator.assign_argument(call, 0, call.get(2)),
    "os.Getenv": builtins.read_variable,
    "os.LookupEnv": _look_up_variable,
    "*.Unmarshal *.UnmarshalKey *.Decode": _decode_into,
    "*.Do *.Go": _run_function,
    "flag.String flag.Bool": pure(builtins.same, 1),
    "fmt.Fprint fmt.Fprintf fmt.Fprintln": _print_to,
    "path.Join filepath.Join path.Clean filepath.Clean": pure(_joined_path),
    "path.Base filepath.Base": pure(text_functions.textual(posixpath.basename)),
    "path.Ext filepath.Ext": pure(text_functions.extension),
    "regexp.MustCompile regexp.Compile": pure(compiled),
    "regexp.MatchString": with_pattern_at(0),
    "strconv.ParseBool": pure(builtins.boolean_parser("1", "t")),
    "strconv.Atoi": pure(text_functions.to_number),
    "strconv.Quote": pure(text_functions.quoted),
    "strings.NewReplacer": _replacer,
    "strings.Index": pure(text_functions.position_or(-1)),
    "strings.CutPrefix": pure(_cut_prefix),
    "slices.ContainsFunc": as_method("any"),
    "slices.Sorted": as_method("sorted"),
    "maps.Keys": as_method("keys"),
    "append": _append,
    "len": pure(builtins.length),
    "fmt.Sprintf": pure(percent_formatted),
    "fmt.Sprint": pure(builtins.concatenation),
    "cmp.Or": pure(builtins.first_set),
    "slices.Contains strings.Contains": pure(builtins.contains),
    "slices.Concat": pure(builtins.merged),
    "strings.Join": pure(builtins.joined),
    "strings.Split strings.Fields": pure(text_functions.split),
    "strings.HasPrefix": pure(text_functions.starts_with),
    "strings.HasSuffix": pure(text_functions.ends_with),
    "strings.EqualFold": pure(text_functions.equal_ignoring_case),
    "strings.ToLower": pure(text_functions.lower),
    "strings.TrimSpace strings.Trim": pure(text_functions.trim),
    "strings.TrimLeft": pure(text_functions.trim_start),
    "strings.TrimRight": pure(text_functions.trim_end),
    "strings.TrimPrefix": pure(text_functions.without_prefix),
    "strings.TrimSuffix": pure(text_functions.without_suffix),
    "strings.ReplaceAll": pure(text_functions.replaced),
    "strings.Replace": pure(text_functions.replaced_at_most),
}
