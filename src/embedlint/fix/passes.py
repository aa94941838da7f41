"""This module applies fixes pass by pass, until the rules offer no more."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping
from itertools import takewhile

from embedlint.core.errors import UsageError
from embedlint.core.findings import Edit, Fix
from embedlint.fix.writer import apply_edits

MAX_PASSES = 100  # fixes that overlap take a pass each


def converge(
    read: Callable[[str], str], fixes_for: Callable[[Mapping[str, str]], Iterable[Fix]]
) -> tuple[dict[str, str], int]:
    """Return the new text of each changed file, and the number of fixes. `fixes_for` sees the final texts last."""
    texts: dict[str, str] = {}
    fixed = 0

    def current(path: str) -> str:
        return texts[path] if path in texts else read(path)

    for _ in range(MAX_PASSES):
        edits, count = _compatible(filter(_changes_text, fixes_for(texts)))
        if not count:
            return {path: text for path, text in sorted(texts.items()) if text != read(path)}, fixed
        texts.update({path: apply_edits(current(path), in_file) for path, in_file in edits.items()})
        fixed += count
    raise UsageError(f"the fixes to {', '.join(edits)} did not settle in {MAX_PASSES} passes, so nothing was changed")


def _changes_text(fix: Fix) -> bool:
    return any(edit.replacement != edit.span.text for edit in fix.edits)


def _compatible(fixes: Iterable[Fix]) -> tuple[dict[str, list[Edit]], int]:
    """A fix is made whole or not at all. One that touches another's text waits for the next pass."""
    chosen: dict[str, list[Edit]] = {}
    count = 0
    for fix in fixes:
        edits = [_narrowed(edit) for edit in fix.edits]
        if not any(_touch(edit, other) for edit in edits for other in chosen.get(edit.span.path, ())):
            count += 1
            for edit in edits:
                chosen.setdefault(edit.span.path, []).append(edit)
    return chosen, count


def _narrowed(edit: Edit) -> Edit:
    """Leave out the entries that stay, so that repairs to different entries of one header share a pass."""
    old, new = (re.findall(r"[^,;]+|[,;]", text) for text in (edit.span.text, edit.replacement))
    head = _shared(old, new)
    tail = _shared(old[len(head) :][::-1], new[len(head) :][::-1])
    span = edit.span._replace(start=edit.span.start + len("".join(head)), end=edit.span.end - len("".join(tail)))
    return Edit(span, "".join(new[len(head) : len(new) - len(tail)]))


def _shared(one: list[str], other: list[str]) -> list[str]:
    return [piece for piece, _ in takewhile(lambda pair: pair[0] == pair[1], zip(one, other, strict=False))]


def _touch(one: Edit, other: Edit) -> bool:
    return one.span.start <= other.span.end and other.span.start <= one.span.end
