"""This module renders findings with code frames, for people."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from embedlint.core.escapes import printable
from embedlint.core.findings import Finding
from embedlint.core.wording import counted
from embedlint.report.causes import by_cause, names_beyond, remedy_of
from embedlint.report.colours import BLUE, BOLD, OF_SEVERITY, YELLOW, paint
from embedlint.report.excerpt import excerpt_of
from embedlint.report.model import MAX_RELATED, Report, affected, describe_hidden, unchecked_place


def render(report: Report) -> str:
    blocks = ["\n".join(_finding(finding, report)) for finding in report.listed()]
    blocks += ["\n".join(hidden_lines(report)), "\n".join(unchecked_lines(report))]
    blocks += [paint(report.colour, BOLD, report.summary())]
    return "\n\n".join(filter(None, blocks)) + "\n"


def hidden_lines(report: Report) -> Iterator[str]:
    for hidden in report.hidden if report.lists_hidden else ():
        place, what, why = describe_hidden(hidden, report.local_path)
        yield paint(report.colour, BLUE, "suppressed") + printable(f": {place}: {what}")
        yield printable(f"  = {why}")


def unchecked_lines(report: Report) -> Iterator[str]:
    """Yield each cause once, with its first place, then its other places and its remedy."""
    new = (unchecked for unchecked in report.unchecked if unchecked not in report.earlier)
    for first, *others in by_cause(
        unchecked for unchecked in new if report.verbose or unchecked.broken or unchecked.is_failure
    ):
        place = unchecked_place(first, report.local_path)
        yield paint(report.colour, YELLOW, "unchecked") + printable(f": {place}: {first.reason}")
        for other in others:
            yield printable(f"  also {unchecked_place(other, report.local_path)} {names_beyond(other, first)}".rstrip())
        if remedy := remedy_of(first):
            yield printable(f"  = help: {remedy}")


def _finding(finding: Finding, report: Report) -> Iterator[str]:
    painted, colour = partial(paint, report.colour), OF_SEVERITY[finding.severity]
    labels = [finding.primary, *finding.related[:MAX_RELATED]]
    margin = " " * max(2, *(len(str(label.span.line)) for label in labels))
    gutter = painted(BLUE, f"{margin} |")
    yield painted(colour, f"{finding.severity.word}[{finding.rule}]") + painted(BOLD, f": {printable(finding.message)}")
    above = None
    for index, label in enumerate(labels):
        arrow, mark, ink = (":::", "-", BLUE) if index else ("-->", "^", colour)
        excerpt, line = excerpt_of(label.span), label.span.line
        if above != (label.span.path, line, excerpt.text):
            yield f"{margin}{painted(BLUE, arrow)} {printable(report.place(label.span))}"
            yield gutter
            yield f"{painted(BLUE, f'{line:>{len(margin)}} |')} {excerpt.text}".rstrip()
        above = label.span.path, line, excerpt.text
        underline = f"{mark * excerpt.width} {printable(label.text)}".rstrip()
        yield f"{gutter} {' ' * excerpt.indent}{painted(ink, underline)}"
    for title, lines in _footnotes(finding):
        yield f"{margin} {painted(BLUE, '=')} {painted(BOLD, title)}: {printable(lines[0])}"
        yield from (f"{margin}     {printable(line.expandtabs(4))}".rstrip() for line in lines[1:])


def _footnotes(finding: Finding) -> Iterator[tuple[str, list[str]]]:
    if len(finding.related) > MAX_RELATED:
        yield "note", [f"and {counted(len(finding.related) - MAX_RELATED, 'more place')}, listed by --format json"]
    said = f"{finding.message} {finding.primary.text}".replace("`", " ").replace(",", " ").split()
    if not set(finding.routes).issubset(said):
        yield "affects", [affected(finding.routes)]
    if finding.help:
        yield "help", finding.help.rstrip().split("\n")
