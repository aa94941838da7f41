"""This module keeps a program's state under conditions that cannot be decided.

Each way out of such a condition runs in a `Branch`, which remembers what it overwrote. Closing the branch puts
the old values back and hands over the new ones, and the changes of all the ways are then merged into choices.
"""

from __future__ import annotations

from collections.abc import Sequence

from embedlint.core.source import Span
from embedlint.core.values import HOLE, Unknown
from embedlint.interp.js.choices import either, span_of, taint_of
from embedlint.interp.js.objects import ABSENT, Arr, Box, Branch, More, Obj, Val, Writes


class Heap:
    def __init__(self) -> None:
        self.trunk = self.branch = Branch(None)

    def write(self, box: Box, key: str, value: Val) -> None:
        branch, born = self.branch, box.born
        while born is not None and born.closed:
            born = box.born = born.parent
        if born is not branch and branch is not self.trunk:
            branch.overwritten.setdefault((box, key), box.props.get(key, ABSENT))
        box.props[key] = value

    def open(self, condition: Span | None = None) -> Branch:
        self.branch = Branch(self.branch, condition)
        return self.branch

    def close(self) -> Writes:
        branch = self.branch
        changes = {(box, key): box.props[key] for box, key in branch.overwritten}
        for (box, key), value in branch.overwritten.items():
            box.props[key] = value
        branch.closed, branch.overwritten = True, {}
        self.branch = branch.parent or self.trunk
        return changes

    def merge(self, ways: Sequence[Writes]) -> None:
        for box, key in dict.fromkeys(slot for changes in ways for slot in changes):
            before = box.props.get(key, ABSENT)
            self.write(box, key, either(*(changes.get((box, key), before) for changes in ways)))

    def widen(self, changes: Writes) -> None:
        """Merge what one round of a loop did, given that there may be any number of rounds."""
        self.merge([changes, {}])
        for (box, key), value in changes.items():
            span, taint = span_of(value, box.span), taint_of(value)
            if isinstance(box, Arr):
                self.write(box, HOLE, More(span, taint))
            elif not isinstance(value, Box) or not isinstance(box, Obj):
                self.write(box, key, either(box.props[key], Unknown(span, taint)))
