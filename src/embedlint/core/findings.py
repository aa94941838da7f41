"""This module defines what the rules report."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from enum import IntEnum

from embedlint.core.groups import grouped
from embedlint.core.records import record, value_record
from embedlint.core.source import Span


class Severity(IntEnum):
    NOTE = 1
    WARNING = 2
    ERROR = 3

    @property
    def word(self) -> str:
        return self.name.lower()


LEVELS = (*(severity.word for severity in reversed(Severity)), "off")  # that a configuration can give a rule


@value_record
class Label:
    span: Span
    text: str = ""


@value_record
class Repair:
    """A rule asks for this change. The guard in `parsers.literals` works out how to write it, if it can."""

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
    site_folders: tuple[str, ...] = ()  # the packages of the sites that have those routes
    fix: Fix | None = None
    group: str = ""  # findings that one change would end share this, and are reported as one

    @property
    def labels(self) -> tuple[Label, ...]:
        return self.primary, *self.related


def joined_by_group(findings: Iterable[Finding]) -> list[Finding]:
    """Return one finding for each group. Call it last, as comments and baselines hide a group's members one by one."""
    groups = grouped(((finding.rule, finding.group) if finding.group else finding, finding) for finding in findings)
    return [_joined(members) for members in groups.values()]


def _joined(members: Sequence[Finding]) -> Finding:
    first, *others = sorted(members, key=lambda finding: -finding.severity)
    if not others:
        return first
    labels = [*first.related]
    for other in others:
        labels += [Label(other.primary.span, f"also {', '.join(other.routes[:1]) or 'this page'}"), *other.related]
    by_place = grouped(((label.span.path, label.span.start), label) for label in labels)
    return replace(
        first,
        message=f"{first.message}; the same holds for other pages of the site",
        related=tuple(same_place[0] for same_place in by_place.values()),
        routes=tuple(sorted({route for member in members for route in member.routes})),
    )
