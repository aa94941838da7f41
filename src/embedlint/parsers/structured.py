"""This module reads JSON, YAML and TOML as values that remember where they were written."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import field
from typing import Any

from embedlint.core.records import record
from embedlint.core.source import Source, Span, Unchecked, blanked
from embedlint.core.values import Fields, Items, Scalar, Text, Value, field_of

MAX_DEPTH = 100
MAX_YAML_VALUES = 200_000  # with every alias counted at its full size

_JSON_TOKEN = r"""(?s)(?:\s+|//[^\r\n]*|/\*.*?\*/)*+("(?:[^"\\\r\n]++|\\.)*+"|[\w.+-]+|.|\Z)"""
_TOML_TOKEN = (
    r'''(?s)(?:\s+|#[^\n]*)*+("""(?:[^"\\]++|\\.|"(?!""))*+"{3,5}|'{3}.*?'{3,5}|"(?:[^"\\]++|\\.)*+"|'[^']*'|'''
    r"""(?:\d{4}-\d\d-\d\d (?=\d\d:))?[\w:+-]+|.|\Z)"""
)
# YAML allows tabs after a key and at the end of a line, where PyYAML's pure parser takes only spaces.
_YAML_SEPARATOR = r"(?<=:)[ \t]++|(?<=\S)[ \t]++(?=[#\r\n]|\Z)"
_YAML_WORDS = {"true": True, "false": False, "null": None, "~": None, "": None}


class ParseError(Exception):
    def __init__(self, source: Source, line: int, cause: str) -> None:
        super().__init__(f"{source.path}:{line}: {cause}")
        self.line, self.cause = line, cause
        self.unchecked = Unchecked(source.path, line, f"cannot be parsed: {cause}", broken=True)


@record
class _Table(Fields):
    keys: Mapping[str, Span] = field(default_factory=dict)


def key_span(fields: Fields, name: str) -> Span:
    """Return where a key is written, without its quotes."""
    return fields.keys[name] if isinstance(fields, _Table) else fields.fields[name].span


def entries_in(value: Value | None) -> list[tuple[Text, Value]]:
    """Return the keys of a mapping, with their places, and their values. Anything else has none."""
    if not isinstance(value, Fields):
        return []
    return [(Text(name, key_span(value, name)), member) for name, member in value.fields.items()]


def items_of(value: Value | None, *names: str) -> tuple[Value, ...]:
    """Return the items of a list, or of the list at a path of names below `value`. Anything else has none."""
    found = field_of(value, *names)
    return found.items if isinstance(found, Items) else ()


def strings_in(value: Value | None, *names: str) -> list[str]:
    """Return every string in a value, or in the one at a path of names below it, at any depth."""
    found = field_of(value, *names)
    members = found.fields.values() if isinstance(found, Fields) else items_of(found)
    return [found.value] if isinstance(found, Text) else [text for member in members for text in strings_in(member)]


def _table(entries: list[tuple[Text, Value]], span: Span) -> _Table:
    keys = {key.value: key.span for key, _ in entries}
    return _Table({key.value: value for key, value in entries}, span, keys=keys)


def _inside(span: Span, quotes: int = 1) -> Span:
    return Span(span.source, span.start + quotes, span.end - quotes)


def _error(span: Span, cause: str) -> ParseError:
    return ParseError(span.source, span.line, cause)


def _check_depth(depth: int, span: Span) -> None:
    if depth > MAX_DEPTH:
        raise _error(span, f"it is nested more than {MAX_DEPTH} deep")


class _Tokens:
    """This class reads the brackets, commas and scalars that JSON and TOML have in common."""

    def __init__(self, source: Source, pattern: str) -> None:
        self.source = source
        self._matches = re.finditer(pattern, source.text)
        self.span, self.text = source.span(), ""
        self.take()

    def take(self) -> Span:
        taken = self.span
        if match := next(self._matches, None):
            self.span, self.text = self.source.span(*match.span(1)), match[1]
        return taken

    def unexpected(self, wanted: str) -> ParseError:
        return _error(self.span, f"expected {wanted}, found {repr(self.text[:30]) if self.text else 'the end'}")

    def expect(self, text: str) -> Span:
        if self.text != text:
            raise self.unexpected(repr(text) if text else "the end")
        return self.take()

    def until(self, closer: str) -> Iterator[None]:
        """Stop at each member of a bracketed list, and last at its closer."""
        while self.text != closer:
            yield
            if self.text == ",":
                self.take()
            elif self.text != closer:
                raise self.unexpected(f"',' or {closer!r}")


def read_json(source: Source) -> Value:
    """Read JSON, with comments and trailing commas allowed."""
    tokens = _Tokens(source, _JSON_TOKEN)
    value = _json_value(tokens, 0)
    tokens.expect("")
    return value


def _json_value(tokens: _Tokens, depth: int) -> Value:
    _check_depth(depth, tokens.span)
    if tokens.text == "[":
        start = tokens.take().start
        items = tuple([_json_value(tokens, depth + 1) for _ in tokens.until("]")])
        return Items(items, tokens.source.span(start, tokens.take().end))
    if tokens.text != "{":
        return _json_scalar(tokens, "a value")
    start, entries = tokens.take().start, []
    for _ in tokens.until("}"):
        key = _json_scalar(tokens, "a key in double quotes")
        if not isinstance(key, Text):
            raise _error(key.span, "expected a key in double quotes")
        tokens.expect(":")
        entries.append((key, _json_value(tokens, depth + 1)))
    return _table(entries, tokens.source.span(start, tokens.take().end))


def _json_scalar(tokens: _Tokens, wanted: str) -> Text | Scalar:
    try:
        value = json.loads(tokens.text, strict=False)
    except ValueError:
        raise tokens.unexpected(wanted) from None
    return Text(value, _inside(tokens.take())) if isinstance(value, str) else Scalar(value, tokens.take())


def read_toml(source: Source) -> Value:
    """Read TOML 1.1. `tomli` gives the values but no positions, so a second pass over the valid text finds those."""
    import tomli

    try:
        data = tomli.loads(source.text)
    except RecursionError:
        raise ParseError(source, 1, f"it is nested more than {MAX_DEPTH} deep") from None
    except ValueError as error:
        cause, _, place = str(error).partition(" (at ")
        line = re.match(r"line (\d+)", place)
        number = int(line[1]) if line else source.position(len(source.text.rstrip()))[0]
        raise ParseError(source, number, cause[0].lower() + cause[1:]) from None
    return _TomlPlaces(source).value(data, ())


_Path = tuple[str | int, ...]


class _TomlPlaces:
    def __init__(self, source: Source) -> None:
        self.tokens = tokens = _Tokens(source, _TOML_TOKEN)
        self.keys: dict[_Path, Span] = {}
        self.spans: dict[_Path, Span] = {(): source.span()}
        self.last_index: dict[_Path, int] = {}  # of each array of tables
        table: _Path = ()
        while tokens.text:
            if tokens.text == "[":
                table = self._heading()
            else:
                self._pair(table)

    def value(self, data: Any, path: _Path) -> Value:
        span = self.spans.get(path) or self.keys[path]
        if isinstance(data, dict):
            entries = [(Text(key, self.keys[(*path, key)]), self.value(data[key], (*path, key))) for key in data]
            return _table(entries, span)
        if isinstance(data, list):
            return Items(tuple(self.value(item, (*path, index)) for index, item in enumerate(data)), span)
        if isinstance(data, str):
            return Text(data, _inside(span, 3 if span.text.startswith(('"""', "'''")) else 1))
        return Scalar(data, span) if isinstance(data, int | float) else Text(span.text, span)

    def _heading(self) -> _Path:
        start = self.tokens.take().start
        is_array = self.tokens.text == "[" and bool(self.tokens.take())
        path = self._key(())
        if is_array:
            self.tokens.take()
            self.last_index[path] = self.last_index.get(path, -1) + 1
            path = (*path, self.last_index[path])
        self.spans[path] = self.tokens.source.span(start, self.tokens.take().end)
        return path

    def _key(self, path: _Path) -> _Path:
        import tomli

        while True:
            span = self.tokens.take()
            _check_depth(len(path), span)
            quoted = span.text.startswith(("'", '"'))
            path = (*path, tomli.loads(f"key={span.text}")["key"] if quoted else span.text)
            self.keys.setdefault(path, _inside(span) if quoted else span)
            if self.tokens.text != ".":
                return path
            self.tokens.take()
            path = (*path, self.last_index[path]) if path in self.last_index else path

    def _pair(self, table: _Path) -> None:
        path = self._key(table)
        self.tokens.take()
        self._place(path)

    def _place(self, path: _Path) -> None:
        tokens = self.tokens
        first = last = tokens.take()
        _check_depth(len(path), first)
        if closer := {"[": "]", "{": "}"}.get(first.text):
            for index, _ in enumerate(tokens.until(closer)):
                if closer == "]":
                    self._place((*path, index))
                else:
                    self._pair(path)
            last = tokens.take()
        elif tokens.text == ".":  # a fraction
            tokens.take()
            last = tokens.take()
        self.spans[path] = tokens.source.span(first.start, last.end)


def read_yaml(source: Source, masked: str | None = None) -> Value:
    """Read one YAML document.

    Only `true` and `false` are booleans, so `off` and `no` stay strings. An empty file is a null.
    """
    first, *others = yaml_documents(source, masked) or [Scalar(None, source.span(0, 0))]
    if others:
        marker = source.text.rfind("---", first.span.end, others[0].span.start)
        raise _error(source.span(max(marker, first.span.end)), "it holds more than one document")
    return first


def yaml_documents(source: Source, masked: str | None = None) -> list[Value]:
    """Read each YAML document of a file. `masked` is the text of a template, with its tags masked at equal length."""
    import yaml

    # The pure parser, because its positions count characters. It refuses bytes that were not UTF-8.
    text = re.sub("[\udc80-\udcff]", "\ufffd", masked or source.text)
    events = yaml.parse(blanked(_YAML_SEPARATOR, text), yaml.SafeLoader)
    try:
        builder = _YamlBuilder(source, events)
        return [builder.value(next(events), 0) for event in events if isinstance(event, yaml.DocumentStartEvent)]
    except yaml.MarkedYAMLError as error:
        line = source.position(error.problem_mark.index)[0] if error.problem_mark else 1
        raise ParseError(source, line, ", ".join(filter(None, [error.context, error.problem]))) from None
    except yaml.reader.ReaderError as error:
        raise ParseError(source, source.position(error.position)[0], "it holds a control character") from None
    except (ValueError, OverflowError) as error:
        raise ParseError(source, 1, f"it holds a bad escape: {error}") from None


class _YamlBuilder:
    def __init__(self, source: Source, events: Iterator[Any]) -> None:
        self.source, self.events = source, events
        self.anchors: dict[str, tuple[Value, int]] = {}  # with the number of values in each
        self.count = 0

    def span(self, first: Any, last: Any) -> Span:
        return self.source.span(first.start_mark.index, last.end_mark.index)

    def value(self, event: Any, depth: int) -> Value:
        import yaml

        span, before = self.span(event, event), self.count
        _check_depth(depth, span)
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self.anchors:
                raise _error(span, f"the alias {span.text} has no anchor before it")
            value, size = self.anchors[event.anchor]
            self.count += size
            if self.count > MAX_YAML_VALUES:
                raise _error(span, f"its aliases expand to more than {MAX_YAML_VALUES:,} values")
            return value
        self.count += 1
        if isinstance(event, yaml.ScalarEvent):
            value = _yaml_scalar(event.value, event.style, span)
        else:
            members = []
            while not isinstance(last := next(self.events), yaml.CollectionEndEvent):
                members.append(self.value(last, depth + 1))
            span = self.span(event, last)
            value = Items(tuple(members), span) if isinstance(last, yaml.SequenceEndEvent) else _mapping(members, span)
        if event.anchor:
            self.anchors[event.anchor] = value, self.count - before
        return value


def _yaml_scalar(value: str, style: str | None, span: Span) -> Value:
    if style in ("'", '"'):  # the span starts at any anchor or tag
        return Text(value, _inside(Span(span.source, span.narrow(style).start, span.end)))
    if style:  # a block, below its `|` or `>`
        body = re.sub(r"^[^\r\n]*", "", span.text).strip()
        return Text(value, span.narrow(body))
    if value.lower() in _YAML_WORDS:
        return Scalar(_YAML_WORDS[value.lower()], span)
    if re.fullmatch(r"[-+]?[0-9]{1,18}(\.[0-9]+)?", value):
        return Scalar(float(value) if "." in value else int(value), span)
    return Text(value, span.narrow(value))


def _mapping(members: list[Value], span: Span) -> _Table:
    merged: list[tuple[Text, Value]] = []
    own: dict[str, tuple[Text, Value]] = {}
    for written, value in zip(members[::2], members[1::2], strict=True):
        key = written if isinstance(written, Text) else Text(written.span.text, written.span)
        if key.value == "<<":
            merged += (entry for base in reversed(items_of(value) or (value,)) for entry in entries_in(base))
        elif key.value in own:
            raise _error(key.span, f"the key {key.value!r} is written twice")
        else:
            own[key.value] = key, value
    return _table([*merged, *own.values()], span)
