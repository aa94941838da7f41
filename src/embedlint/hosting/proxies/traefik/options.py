"""This module reads Traefik's options into one tree, from files, Compose labels, flags and variables."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from embedlint.core.source import Span
from embedlint.core.values import Items, Scalar, Text, Value, field_of
from embedlint.hosting.servers.compose import Service, interpolated
from embedlint.parsers.structured import entries_in, items_of


@dataclass(eq=False)
class Option:
    """Traefik ignores the case of option names."""

    name: str  # as written
    span: Span  # of the name
    values: list[Text] = field(default_factory=list)
    children: dict[str, Option] = field(default_factory=dict)

    def __getitem__(self, path: str) -> Option:
        """Return an empty option where nothing is stated."""
        first, _, rest = path.partition(".")
        child = self.children.get(first.lower(), Option("", self.span))
        return child[rest] if rest else child

    def __bool__(self) -> bool:
        return bool(self.name) and not self.is_false

    @property
    def is_false(self) -> bool:
        """Return whether the value is one of Go's spellings of false."""
        return self.word.lower() in ("false", "f", "0")

    @property
    def word(self) -> str:
        return self.values[0].value if self.values else ""

    @property
    def listed(self) -> list[Text]:
        """Return an option's items, which a label separates with commas."""
        words = ((word.strip(), text.span) for text in self.values for word in text.value.split(","))
        return [Text(word, span.narrow(word)) for word, span in words if word]

    def child(self, name: str, span: Span) -> Option:
        return self.children.setdefault(name.lower(), Option(name, span))

    def fill(self, value: Value) -> Option:
        """Fill the option from a value, merging the tables of a list."""
        for name, member in entries_in(value):
            self.child(name.value, name.span).fill(member)
        for item in items_of(value):
            self.fill(item)
        if isinstance(value, Text | Scalar) and value.value is not None:
            self.values.append(_as_text(value))
        return self

    def state(self, path: list[str], span: Span, value: Text) -> None:
        option = self
        for name in path:
            option = option.child(name, span.narrow(name))
        option.values = [value]


def labels_of(service: Service, variables: Mapping[str, str], into: Option) -> None:
    for labels in (field_of(service.fields, "labels"), field_of(service.fields, "deploy", "labels")):
        for key, value in _pairs(labels):
            if key.value.lower().startswith("traefik."):
                path = interpolated(key, variables, keeps_names=True).value.split(".")[1:]
                is_header = "headers" in map(str.lower, path[3:4])
                into.state(path, key.span, interpolated(value, variables, keeps_names=not is_header))


def flags_of(service: Service, variables: Mapping[str, str], into: Option) -> None:
    command = field_of(service.fields, "command")
    if isinstance(command, Text):
        command = Items(tuple(Text(word, command.span.narrow(word)) for word in command.value.split()), command.span)
    for key, value in (*_pairs(command), *_pairs(field_of(service.fields, "environment"))):
        if found := re.match(r"--|TRAEFIK_", key.value):
            path = key.value[found.end() :].split("." if found[0] == "--" else "_")
            into.state(path, key.span, interpolated(value, variables))


def _pairs(written: Value | None) -> Iterator[tuple[Text, Text]]:
    """Yield the entries of a mapping, or of a list of `key=value`."""
    yield from ((name, _as_text(value)) for name, value in entries_in(written) if isinstance(value, Text | Scalar))
    for item in (item for item in items_of(written) if isinstance(item, Text)):
        (key, sign, rest), span = item.value.partition("="), item.span
        after = span._replace(start=span.start + span.text.find("=") + 1)
        yield Text(key.strip(), span.narrow(key)), Text(rest if sign else "true", after)


def _as_text(value: Text | Scalar) -> Text:
    if isinstance(value, Text):
        return value
    return Text("" if value.value is None else str(value.value).lower(), value.span)
