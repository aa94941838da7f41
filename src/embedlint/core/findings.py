"""What the rules report."""

from __future__ import annotations

from enum import IntEnum

from embedlint.core.records import record, value_record
from embedlint.core.source import Span


class Severity(IntEnum):
    NOTE = 1
    WARNING = 2
    ERROR = 3

    @property
    def word(self) -> str:
        return self.name.lower()


@value_record
class Label:
    span: Span
    text: str = ""


@value_record
class Repair:
    """A change that a writer asks for. The guard in `parsers.literals` works out how to write it, if it can."""

    span: Span
    new: str  # as the browser or server is to get it, without the escapes of any string that holds it
    old: str | None = None  # the present value of a literal; `None` where the span is in code or markup
    safe: bool = False
    option: str = ""  # the JavaScript option that must be the literal's only use; a safe repair has to name one


@value_record
class Edit:
    span: Span
    replacement: str  # as it is to be written in the file


@value_record
class Fix:
    edits: tuple[Edit, ...]
    safe: bool  # false when it changes what the browser allows or runs


@record
class Finding:
    rule: str
    severity: Severity
    message: str
    primary: Label
    help: str = ""  # further lines are text to paste
    related: tuple[Label, ...] = ()
    routes: tuple[str, ...] = ()  # every route or URL that this one cause affects
    fix: Fix | None = None
