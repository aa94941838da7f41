"""The answer to `embedlint diff`, as text, JSON and Markdown."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

from embedlint.browser.comparison import Direction
from embedlint.core.escapes import printable, to_json
from embedlint.core.records import record
from embedlint.core.source import Unchecked
from embedlint.inventory.change import Change
from embedlint.report.colours import BLUE, BOLD, CYAN, RED, YELLOW, paint
from embedlint.report.json import unchecked_entries
from embedlint.report.markdown_text import code, fitting, prose
from embedlint.report.model import counted, is_url, unchecked_place

CHANGES_HEADING = "## What this change opens"
_COLOURS = {Direction.WIDER: RED, Direction.NARROWER: CYAN, Direction.OTHER: BLUE}
_MAX_MARKDOWN_BYTES = 80_000  # leaves the findings their room in a job summary


@record
class Changes:
    changes: Sequence[Change]  # widest first
    unchecked: Sequence[Unchecked]
    verbose: bool
    colour: bool
    local_path: Callable[[str], str]
    repository_path: Callable[[str], str]

    def going(self, direction: Direction) -> list[Change]:
        return [change for change in self.changes if change.direction is direction]

    def summary(self) -> str:
        counts = ", ".join(f"{len(found)} {each}" for each in Direction if (found := self.going(each)))
        verdict = f"{counted(len(self.changes), 'change')}: {counts}" if counts else "No changes in what pages allow"
        unchecked = f"; {len(self.unchecked)} unchecked{'' if self.verbose else ' (--verbose)'}"
        return verdict + unchecked * bool(self.unchecked) + "."


def as_json(report: Changes) -> str:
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
        }
        for change in report.changes
    ]
    return to_json({"version": 1, "changes": changes, "unchecked": unchecked_entries(report.unchecked)})


def as_text(report: Changes) -> str:
    blocks = []
    for direction in (each for each in Direction if report.going(each)):
        lines = (
            f"  {routes}{words}" + (f" ({place})" if place else "")
            for routes, words, place in _sentences(report.going(direction), report.local_path)
        )
        heading = paint(report.colour, _COLOURS[direction], direction.capitalize())
        blocks.append("\n".join([heading, *map(printable, lines)]))
    label = paint(report.colour, YELLOW, "unchecked")
    listed = (item for item in report.unchecked if report.verbose or item.broken or item.is_failure)
    notes = (printable(f": {unchecked_place(item, report.local_path)}: {item.reason}") for item in listed)
    blocks.append("\n".join(label + note for note in notes))
    return "\n\n".join(filter(None, [*blocks, paint(report.colour, BOLD, report.summary())])) + "\n"


def as_markdown(report: Changes) -> str:
    lines: list[str] = []
    for direction in (each for each in Direction if report.going(each)):
        lines.append(f"\n**{direction.capitalize()}**\n")
        for routes, words, place in _sentences(report.going(direction), report.repository_path):
            lines.append(f"- {prose(routes + words)}" + (f" ({code(place)})" if place else ""))
    summary = report.summary().replace(" (--verbose)", "")
    return "\n".join([f"{CHANGES_HEADING}\n", summary, *fitting(lines, _MAX_MARKDOWN_BYTES)]) + "\n"


def _sentences(changes: Sequence[Change], locate: Callable[[str], str]) -> Iterator[tuple[str, str, str]]:
    """The routes, what changed and where. Features that one line changes alike share a sentence."""
    alike: dict[tuple[str, str, str], list[str]] = {}
    for change in changes:
        subject, rest = f"`{change.subject}`", change.message.removeprefix(f"`{change.subject}` was ")
        is_shared = rest != change.message
        key = _routes(change.routes), rest if is_shared else change.message, _place(change, locate)
        alike.setdefault(key, []).extend([subject] * is_shared)
    for (routes, words, place), subjects in alike.items():
        listed = " and ".join(", ".join(subjects).rsplit(", ", 1))
        yield routes, f"{listed} {'were' if len(subjects) > 1 else 'was'} {words}" if subjects else words, place


def _routes(routes: Sequence[str]) -> str:
    more = f" and {counted(len(routes) - 1, 'more route')}" if len(routes) > 1 else ""
    return f"`{routes[0]}`{more}: " if routes else ""


def _place(change: Change, locate: Callable[[str], str]) -> str:
    if change.span is None or is_url(change.span.path):
        return ""
    return f"{'was at ' * change.removed}{locate(change.span.path)}:{change.span.line}"
