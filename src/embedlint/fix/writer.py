"""This module applies edits and writes files, changing no byte that an edit does not cover."""

from __future__ import annotations

import codecs
import io
import os
import re
import sys
from collections.abc import Iterable, Mapping

from embedlint.core.atomic_file import replace_file
from embedlint.core.errors import UsageError
from embedlint.core.escapes import printable
from embedlint.core.findings import Edit
from embedlint.core.groups import grouped
from embedlint.core.source import Source, decode


def apply_edits(text: str, edits: Iterable[Edit]) -> str:
    """The edits must not overlap. One that is given twice is made once."""
    pieces, done = [], 0
    distinct = dict.fromkeys((edit.span.start, edit.span.end, edit.replacement) for edit in edits)
    for start, end, replacement in sorted(distinct, key=lambda edit: edit[:2]):
        if start < done:
            raise ValueError(f"edits overlap at offset {start}")
        pieces += [text[done:start], replacement]
        done = end
    return "".join([*pieces, text[done:]])


def edited_texts(edits: Iterable[Edit]) -> dict[Source, str]:
    """Return the new text of each file that has edits."""
    in_files = grouped((edit.span.path, edit) for edit in edits).values()
    return {in_file[0].span.source: apply_edits(in_file[0].span.source.text, in_file) for in_file in in_files}


def encode(text: str) -> bytes:
    """Undo `source.decode`, but for the byte-order mark."""
    return text.encode("utf-8", "surrogateescape")


def is_left_out(root: str, source: Source) -> bool:
    """Return whether a file was read and is not on disk, as in a sparse checkout."""
    return bool(source.text) and not os.path.lexists(os.path.join(root, source.path))


def deliver(root: str, texts: Mapping[Source, str], as_diff: bool) -> int:
    """Write or show the new texts, and return for how many files. A link and its target are one file."""
    if absent := next((source.path for source in texts if is_left_out(root, source)), None):
        raise UsageError(f"{absent} is not on disk, so nothing was changed; in a sparse checkout, add its folder first")
    files: dict[str, Source] = {}
    for source in sorted(texts, key=lambda source: os.path.islink(os.path.join(root, source.path))):
        files.setdefault(os.path.realpath(os.path.join(root, source.path)), source)
    for source in files.values():
        (print_diff if as_diff else write_atomically)(root, source, texts[source])
    return len(files)


def write_atomically(root: str, source: Source, new_text: str) -> None:
    """Keep the byte-order mark, and refuse a file that has changed since it was read. An empty one may be new."""
    path = os.path.join(root, source.path)
    if not source.text and not os.path.lexists(path):
        os.makedirs(os.path.dirname(path), exist_ok=True)
        replace_file(path, encode(new_text))
        return
    try:
        with open(path, "r+b") as file:  # opened for writing so that a read-only file is refused
            old = file.read()
    except OSError as error:
        raise UsageError(f"cannot write {source.path}: {error.strerror}") from error
    if decode(old) != source.text:
        raise UsageError(f"{source.path} changed while embedlint was running, so it was left alone")
    replace_file(path, (codecs.BOM_UTF8 if old.startswith(codecs.BOM_UTF8) else b"") + encode(new_text))


def print_diff(root: str, source: Source, new_text: str) -> None:
    """Print a unified diff in the file's own bytes, so that it applies. Only terminal controls are spelt out."""
    from difflib import unified_diff

    with open(os.path.join(root, source.path), "rb") as file:
        mark = "\ufeff" if file.read(len(codecs.BOM_UTF8)) == codecs.BOM_UTF8 else ""
    old, new = (re.findall(r"[^\n]*\n|[^\n]+", mark + text) for text in (source.text, new_text))
    name = printable(source.path) + ("\t" if " " in source.path else "")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape", newline="")
    for line in unified_diff(old, new, f"a/{name}", f"b/{name}"):
        shown = re.sub(r"[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]|\r(?!\n)", lambda match: printable(match[0]), line)
        sys.stdout.write(shown if line.endswith("\n") else f"{shown}\n\\ No newline at end of file\n")
