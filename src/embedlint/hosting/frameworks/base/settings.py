"""Read settings files into tables. Those of ASP.NET Core and Spring form one tree, whose keys are matched loosely."""

from __future__ import annotations

import re
from collections.abc import Iterator

from embedlint.core import values as data
from embedlint.core.source import Source, Span
from embedlint.core.values import Text
from embedlint.interp.generic.values import ABSENT, TableValue, Value
from embedlint.parsers.javascript import unescape
from embedlint.parsers.structured import ParseError, key_span, read_json, read_yaml
from embedlint.project.files import Project

_PROPERTY = re.compile(r"(?m)^[ \t]*([^\s#!=:][^\s=:]*)[ \t]*[=:][ \t]*((?:\\\r?\n|[^\r\n])*)")
Leaf = tuple[list[Text], Value]  # the keys that lead to a value


def read_settings(project: Project, paths: list[str], span: Span) -> TableValue:
    """Merge settings files into one tree. A later file wins."""
    root = TableValue(span)
    for path in (path for path in paths if path in project.files):
        try:
            for keys, value in _leaves_of(project.read(path)):
                _plant(root, keys, value)
        except ParseError as error:
            project.note(error.unchecked)
            root.complete = False
    return root


def find_setting(tree: Value, name: str) -> Value:
    """Look up a name whose parts are joined by `:` or `.`. Return `ABSENT` if it is not given."""
    for part in filter(None, re.split(r"[:.]", name)):
        tree = tree.entries.get(_key_in(tree, part), ABSENT) if isinstance(tree, TableValue) else ABSENT
    return tree


def _key_in(table: TableValue, part: str) -> str | int:
    loose = re.sub("[-_]", "", part).lower()
    found = (key for key in table.entries if re.sub("[-_]", "", str(key)).lower() == loose)
    return next(found, int(part) if part.isdecimal() and len(part) < 6 else part)


def _plant(table: TableValue, keys: list[Text], value: Value) -> None:
    for position, written in enumerate(keys, 1):
        key = _key_in(table, written.value)
        if isinstance(key, str):
            table.keys[key] = written
        if position == len(keys):
            table.entries[key] = value
        elif not isinstance(table.entries.get(key), TableValue):
            table.entries[key] = TableValue(written.span)
        table = table.entries[key]


def _split(name: str, span: Span) -> list[Text]:
    return [Text(part, span) for part in re.split(r"[:.\[\]]", name) if part]


def _leaves_of(source: Source) -> Iterator[Leaf]:
    if source.path.endswith(".properties"):
        for found in _PROPERTY.finditer(source.text):
            value = unescape(re.sub(r"\\\r?\n\s*", "", found[2]))
            yield _split(found[1], source.span(*found.span(1))), Text(value, source.span(*found.span(2)))
    elif source.path.endswith(".json"):
        yield from _leaves(read_json(source), []) if source.text.strip() else ()
    else:
        # Documents after the first are for other profiles, and Maven fills in `@name@`.
        first = re.split(r"(?m)(?<=\n)---", source.text, maxsplit=1)[0]
        plain = re.sub(r"(?<=\s)@([\w.-]+)@", r"_\1_", first)
        yield from _leaves(read_yaml(source if plain == source.text else Source(source.path, plain)), [])


def _leaves(value: data.Value, keys: list[Text]) -> Iterator[Leaf]:
    if isinstance(value, data.Fields):
        for name, inner in value.fields.items():
            yield from _leaves(inner, [*keys, *_split(name, key_span(value, name))])
    elif isinstance(value, data.Items):
        for position, inner in enumerate(value.items):
            yield from _leaves(inner, [*keys, Text(str(position), inner.span)])
    elif isinstance(value, data.Scalar):
        yield keys, int(value.value) if isinstance(value.value, float) else value.value
    elif isinstance(value, Text):
        yield keys, value
