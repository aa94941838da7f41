"""This module reads `.embedlint.yaml`. `docs/embedlint.schema.json` says the same to editors."""

from __future__ import annotations

import os
from collections.abc import Collection
from functools import partial, reduce
from typing import Any

from embedlint.core.errors import UsageError
from embedlint.core.findings import LEVELS
from embedlint.core.headers import Header
from embedlint.core.source import Source, Span, decode
from embedlint.core.urls import parse_url
from embedlint.core.values import Fields, Items, Scalar, Text, Value
from embedlint.data.rules import RULE_NAMES
from embedlint.parsers.structured import ParseError, read_yaml
from embedlint.project.config_policy import read_approved, read_required, read_vendors
from embedlint.project.config_values import (
    Reader,
    entries_of,
    error_at,
    expected,
    is_empty,
    known_entries,
    one_of,
    read_list,
    read_mapping,
    read_route,
    read_string,
    read_switch,
    read_word,
)
from embedlint.project.paths import folder_of, is_pattern, join, pattern_below
from embedlint.project.settings import Settings, SiteSettings
from embedlint.project.tree import Tree, Unreadable

VERSION = 1
SITE_KEYS = ("folder", "origin", "root", "headers-from", "headers", "routes")
MAX_FILES = 50


def read_settings(source: Source, tree: Tree, folder: str = "") -> Settings:
    """Read a file with those that it extends. A nested file's paths are taken from its `folder`."""
    read = readers(tree, folder)
    files: dict[str, tuple[Source, dict[str, Value]]] = {}

    def visit(file: Source, above: tuple[str, ...]) -> None:
        entries = _entries_in(file, ["version", "extends", *read])
        for named in _one_or_more(entries.get("extends")):
            path = _extended_path(tree, folder, named)
            if path in (*above, file.path):
                raise error_at(named.span, f"`extends` goes in a circle: {' -> '.join([*above, file.path, path])}")
            if len(files) + len(above) >= MAX_FILES:
                raise error_at(named.span, f"`extends` reaches more than {MAX_FILES} files")
            if path not in files:
                visit(_extended_file(tree, path, named), (*above, file.path))
        files[file.path] = file, entries

    visit(source, ())
    stated = [
        {key.replace("-", "_"): read[key](value) for key, value in entries.items() if key in read}
        for _, entries in files.values()
    ]
    return Settings(**reduce(_joined, stated), sources=tuple(file for file, _ in files.values()), folder=folder)


def _entries_in(source: Source, keys: Collection[str]) -> dict[str, Value]:
    if "\0" in source.text:
        raise UsageError(f"{source.path}:1: it is UTF-16, or no text at all; save it as UTF-8")
    try:
        document = read_yaml(source)
    except ParseError as error:
        raise UsageError(str(error)) from error
    # A newer file has keys that this release does not know, so its version is the thing to speak of.
    version = document.fields.get("version") if isinstance(document, Fields) else None
    if version and read_string(version) != str(VERSION):
        raise error_at(version.span, f"this embedlint reads `version: {VERSION}` only")
    return known_entries(document, keys)


def _one_or_more(value: Value | None) -> tuple[Value, ...]:
    if value is None or is_empty(value):
        return ()
    return value.items if isinstance(value, Items) else (value,)


def _extended_path(tree: Tree, root: str, named: Value) -> str:
    """Look for an extended file in the folder of the file that names it, and then in the root."""
    written = read_word(named).replace("\\", "/")
    if "://" in written or not written.lower().endswith((".yaml", ".yml", ".json")):
        raise expected(named, "the path of a .yaml file")
    for folder in (folder_of(named.span.path), root):
        if tree.is_file(path := written if os.path.isabs(written) else join(folder, written)):
            return path
    raise error_at(named.span, f"`extends` names `{written}`, and there is no such file")


def _extended_file(tree: Tree, path: str, named: Value) -> Source:
    try:
        return Source(path, decode(tree.load(path)))
    except Unreadable as cause:
        raise error_at(named.span, f"`{path}` cannot be read: {cause}") from cause


def _joined(base: Any, own: Any) -> Any:
    if isinstance(base, dict) and isinstance(own, dict):
        return {**base, **{key: _joined(base.get(key), value) for key, value in own.items()}}
    return base + own if type(base) is type(own) is tuple else own


def readers(tree: Tree, folder: str = "") -> dict[str, Reader[Any]]:
    """Return the reader of each top-level key."""
    return {
        "sites": partial(read_list, partial(_site, tree, folder)),
        "sensitive-routes": partial(read_list, read_route),
        "exempt-routes": partial(read_list, read_route),
        "first-party": partial(read_list, _first_party),
        "accepted-vendors": read_vendors,
        "approved": read_approved,
        "required": read_required,
        "consequential-tools": partial(read_list, read_word),
        "tool-wrappers": partial(read_list, read_word),
        "variables": partial(read_mapping, read_word, read_string),
        "exclude": partial(read_list, partial(_pattern, folder)),
        "include": partial(read_list, partial(_pattern, folder)),
        "rules": partial(read_mapping, _rule, _level),
        "baseline": lambda value: os.path.join(tree.root, folder, read_word(value)),
        "strict": read_switch,
        "require-reasons": read_switch,
    }


def _site(tree: Tree, root: str, value: Value) -> SiteSettings:
    entries = known_entries(value, SITE_KEYS)
    folder = _path(tree, [root], "folder", entries["folder"]) if "folder" in entries else root
    file, nothing = partial(_path, tree, [root, folder], "file"), Scalar(None, value.span)
    return SiteSettings(
        span=value.span,
        folder=folder,
        origin=_origin(entries["origin"]) if "origin" in entries else None,
        root=_path(tree, [root, folder], "folder", entries["root"]) if "root" in entries else None,
        headers_from=read_list(file, entries.get("headers-from", nothing)),
        headers=read_mapping(read_route, _headers, entries.get("headers", nothing)),
        routes=read_mapping(read_route, file, entries.get("routes", nothing)),
    )


def _headers(value: Value) -> tuple[Header, ...]:
    return tuple(
        Header(name.value, Text(read_string(line), line.span), Span(line.span.source, name.span.start, line.span.end))
        for name, line in entries_of(value, "a mapping of header names to values")
    )


def _path(tree: Tree, folders: list[str], kind: str, value: Value) -> str:
    """Return the path as seen from the first of `folders` that has it."""
    written, exists = read_word(value).replace("\\", "/"), tree.is_folder if kind == "folder" else tree.is_file
    for path in (join(folder, written) for folder in folders):
        if path.partition("/")[0] != ".." and exists(path):
            return path
    raise error_at(value.span, f"the project has no {kind} `{written}`")


def _origin(value: Value) -> str:
    url = parse_url(read_word(value))
    if not url or url.path != "/" or url.query or "*" in url.origin.host:
        raise expected(value, "an origin such as https://app.example")
    return str(url.origin)


def _first_party(value: Value) -> str:
    written = read_word(value)
    scheme, separator, host = written.rpartition("://")
    url = parse_url(f"{scheme or 'https'}://{host.removeprefix('*.')}")
    if not url or url.path != "/" or "*" in url.origin.host:
        raise expected(value, "an origin, a host, or a pattern such as *.example.com")
    scheme, _, authority = str(url.origin).partition("://")
    wildcard = "*." if host.startswith("*.") else ""
    return f"{scheme}://{wildcard}{authority}" if separator else wildcard + authority


def _pattern(folder: str, value: Value) -> str:
    if not is_pattern(read_word(value)):
        raise expected(value, "a .gitignore pattern")
    return pattern_below(folder, read_word(value))


def _rule(value: Value) -> str:
    return one_of(RULE_NAMES, "rule", value, "`embedlint rule` lists them")


def _level(value: Value) -> str:
    return one_of(LEVELS, "level", value, f"use one of {', '.join(LEVELS)}")
