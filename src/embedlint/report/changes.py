"""This module renders the answer to `embedlint diff`, as text, JSON and Markdown."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

from embedlint.browser.comparison import Direction
from embedlint.core.escapes import printable, to_json
from embedlint.core.groups import grouped
from embedlint.core.records import record
from embedlint.core.source import Unchecked, is_url
from embedlint.core.wording import counted, in_words
from embedlint.inventory.change import Change, ChangeKind
from embedlint.report.colours import BLUE, BOLD, CYAN, RED, YELLOW, paint
from embedlint.report.json import unchecked_entries
from embedlint.report.markdown_text import code, fitting, prose
from embedlint.report.model import unchecked_place

CHANGES_HEADING = "## What this change opens"
_COLOURS = {Direction.WIDER: RED, Direction.NARROWER: CYAN, Direction.OTHER: BLUE}
_HOW_TO_APPROVE = (
    "An approval counts only if it was there before the change, so merge the entry under `approved` by itself first."
    " What no entry can cover, such as a lost restriction, needs the policy's owner."
)
_MAX_MARKDOWN_BYTES = 80_000  # leaves the findings their room in a job summary


@record
class ChangeReport:
    changes: Sequence[Change]  # widest first
    unchecked: Sequence[Unchecked]
    local_path: Callable[[str], str]
    repository_path: Callable[[str], str]
    verbose: bool = False
    separates_approved: bool = False
    colour: bool = False

    def sections(self) -> dict[str, list[Change]]:
        """Return the changes under their headings."""
        return grouped((self._heading(change), change) for change in self.changes)

    def _heading(self, change: Change) -> str:
        if not (self.separates_approved and change.direction is Direction.WIDER):
            return change.direction
        if not change.approved:
            return "wider and not approved"
        return "to the approvals" if change.kind is ChangeKind.APPROVAL else "wider and approved"

    def summary(self) -> str:
        counts = ", ".join(f"{len(changes)} {heading}" for heading, changes in self.sections().items())
        summary = f"{counted(len(self.changes), 'change')}: {counts}" if counts else "No changes in what pages allow"
        if self.unchecked:
            summary += f"; {len(self.unchecked)} unchecked{'' if self.verbose else ' (--verbose)'}"
        return f"{summary}."

    def advice(self) -> list[str]:
        is_needed = self.separates_approved and any(change.is_unapproved for change in self.changes)
        return [_HOW_TO_APPROVE] if is_needed else []


def as_json(report: ChangeReport) -> str:
    changes = [
        {
            "kind": change.kind,
            "direction": change.direction,
            "subject": change.subject,
            "routes": change.routes,
            "path": change.span and change.span.path,
            "line": change.span and change.span.line,
            "before": change.before,
            "after": change.after,
            "message": change.message,
            "approved": change.approved if change.direction is Direction.WIDER else None,
        }
        for change in report.changes
    ]
    return to_json({"version": 1, "changes": changes, "unchecked": unchecked_entries(report.unchecked)})


def as_text(report: ChangeReport) -> str:
    blocks = []
    for heading, changes in report.sections().items():
        sentences = _sentences(changes, report.local_path)
        lines = (f"  {sentence}" + (f" ({place})" if place else "") for sentence, place in sentences)
        title = paint(report.colour, _COLOURS[changes[0].direction], heading.capitalize())
        blocks.append("\n".join([title, *map(printable, lines)]))
    label = paint(report.colour, YELLOW, "unchecked")
    listed = (item for item in report.unchecked if report.verbose or item.broken or item.is_failure)
    notes = (printable(f": {unchecked_place(item, report.local_path)}: {item.reason}") for item in listed)
    blocks += ["\n".join(label + note for note in notes), *report.advice()]
    return "\n\n".join(filter(None, [*blocks, paint(report.colour, BOLD, report.summary())])) + "\n"


def as_markdown(report: ChangeReport) -> str:
    lines: list[str] = []
    for heading, changes in report.sections().items():
        lines.append(f"\n**{heading.capitalize()}**\n")
        for sentence, place in _sentences(changes, report.repository_path):
            lines.append(f"- {prose(sentence)}" + (f" ({code(place)})" if place else ""))
    summary = " ".join([report.summary().replace(" (--verbose)", ""), *report.advice()])
    return "\n".join([f"{CHANGES_HEADING}\n", summary, *fitting(lines, _MAX_MARKDOWN_BYTES)]) + "\n"


def _sentences(changes: Sequence[Change], locate: Callable[[str], str]) -> Iterator[tuple[str, str]]:
    """Yield what changed and where. Features that one line changes alike share a sentence."""
    alike: dict[tuple[str, str, str], list[str]] = {}
    for change in changes:
        rest = change.message.removeprefix(f"`{change.subject}` was ")
        subjects = alike.setdefault((_routes(change.routes), rest, _place(change, locate)), [])
        if rest != change.message:
            subjects.append(f"`{change.subject}`")
    for (routes, rest, place), subjects in alike.items():
        opening = f"{in_words(subjects)} {'were' if len(subjects) > 1 else 'was'} " if subjects else ""
        yield routes + opening + rest, place


def _routes(routes: Sequence[str]) -> str:
    more = f" and {counted(len(routes) - 1, 'more route')}" if len(routes) > 1 else ""
    return f"`{routes[0]}`{more}: " if routes else ""


def _place(change: Change, locate: Callable[[str], str]) -> str:
    if change.span is None or is_url(change.span.path):
        return ""
    place = f"{locate(change.span.path)}:{change.span.line}"
    return f"was at {place}" if change.removed else place
