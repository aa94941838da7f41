"""This module makes sample paths for patterns, and patterns for routes."""

from __future__ import annotations

import re
from collections.abc import Iterable
from itertools import islice, product

from embedlint.core.values import HOLE
from embedlint.interp.regex import PatternError, compile_pattern

MAX_SAMPLES = 8  # for one pattern

_LEAST = {"*": 0, "?": 0, "+": 1}  # repeats
_PIECE = re.compile(r"(?s)\\.|\[(?:\\.|[^\]\\])+\]|\(\?(?:P?<\w+>|<?[=!]|\w*:)|[*+?]\??|\{[\d,]+\}|.")


def regex_samples(pattern: str, ignore_case: bool = False) -> list[str]:
    """Return a path for each alternative of a simple regular expression."""
    try:
        compiled = compile_pattern(pattern, ignore_case)
        paths = dict.fromkeys(map(_as_path, regex_instances(pattern.removeprefix("(?i)"))))
        return [path for path in paths if compiled.search(path) or compiled.search(path[1:])]
    except PatternError:
        return []


def regex_instances(source: str, anything: str = "") -> list[str]:
    """Return the first few strings that match, without any optional part. `anything` is put for a repeated wildcard."""
    # For each open group: its opener, the strings of its finished alternatives, and those of each part since.
    groups: list[tuple[str, list[str], list[list[str]]]] = [("", [], [])]
    for piece in _PIECE.findall(source):
        opener, finished, parts = groups[-1]
        if piece[0] == "(":
            groups.append((piece, [], []))
        elif piece == "|":
            groups[-1] = (opener, finished + _joined(parts), [])
        elif piece == ")" and opener:
            groups.pop()
            groups[-1][2].append([""] if opener.endswith(("=", "!")) else finished + _joined(parts))
        elif piece[0] in "*+?{" and parts:
            least = _LEAST[piece[0]] if piece[0] in _LEAST else int(piece[1:-1].partition(",")[0][:2] or 0)
            is_any = anything and parts[-1] == ["x"] and piece[0] in "*+"
            parts[-1] = [anything] if is_any else list(dict.fromkeys((part * least)[:200] for part in parts[-1]))
        else:
            parts.append([_sample_character(piece)])
    return (groups[0][1] + _joined(groups[0][2]))[:MAX_SAMPLES]


def _joined(parts: list[list[str]]) -> list[str]:
    return list(map("".join, islice(product(*parts), MAX_SAMPLES)))


def _sample_character(piece: str) -> str:
    if piece in ("^", "$", r"\b", r"\A", r"\Z", r"\z"):
        return ""
    if piece != "." and not re.match(r"\[.|\\[a-zA-Z]", piece):
        return piece[-1]
    try:
        return next((sample for sample in "x1aA-/" if compile_pattern(piece).search(sample)), piece[1:2])
    except PatternError:
        return "x"


def _as_path(sample: str) -> str:
    return f"/x{sample}" if sample.startswith(".") else "/" + sample.removeprefix("/")


def glob_sample(pattern: str) -> str:
    return _as_path(pattern.removesuffix("*").replace("*", "x").replace("?", "x"))


def as_probes(paths: Iterable[str]) -> tuple[str, ...]:
    usable = (path for path in ("/", *paths) if path.startswith("/") and not re.search(rf"[\s{HOLE}${{]", path))
    return tuple(dict.fromkeys(usable))


def route_pattern(route: str) -> str:
    """Return a regular expression, without anchors, for a route with or without its last slash."""
    return "".join(_segment_pattern(segment) for segment in route.split("/") if segment) + "/?"


def _segment_pattern(segment: str) -> str:
    if segment.startswith(":") and segment.endswith("*"):
        return "(/[^? ]*)?"
    return "/[^/? ]+" if segment.startswith(":") or HOLE in segment else "/" + re.escape(segment).replace(r"\-", "-")


def route_name(route: str) -> str:
    """Turn a route into an identifier for a variable or a matcher."""
    return "_".join(re.findall(r"[a-z0-9]+", route.lower())) or "home"


def has_parameters(route: str) -> bool:
    return "/:" in route or HOLE in route
