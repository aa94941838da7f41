"""This module defines what every format is given, and the wording that they share."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence

from embedlint.core.findings import Finding, Severity
from embedlint.core.records import record
from embedlint.core.source import Span, Unchecked
from embedlint.core.wording import counted, in_words
from embedlint.report.causes import by_cause
from embedlint.suppress.hidden import Hidden, Means

EXAMPLE_ROUTES = 3
MAX_RELATED = 4  # places shown to people under one finding
HIDERS = {Means.COMMENT: "comments", Means.BASELINE: "the baseline", Means.VENDOR: "accepted vendors"}


@record
class Report:
    status: int  # with which the run exits
    findings: tuple[Finding, ...]  # to be shown: none that is suppressed, and notes only if they were asked for
    unchecked: tuple[Unchecked, ...]
    earlier: frozenset[Finding | Unchecked]  # in a hook, what the commit does not introduce: counted, and not listed
    checked: int  # how many files or responses hold something that was judged
    noun: str  # "file" or "response"
    hidden_notes: int
    hidden: tuple[Hidden, ...]  # what accepted vendors hide is among them only if they are to be listed
    lists_hidden: bool
    has_pages: bool
    unknown_sites: int  # with a page whose header is not known
    strict: bool
    fixed: int
    verbose: bool
    colour: bool
    local_path: Callable[[str], str]  # a path as seen from the working folder, where a terminal or an editor is
    repository_path: Callable[[str], str]  # a path as seen from the top of the checkout, where GitHub is
    own_origins: frozenset[str]  # of a captured site
    diagram: str  # Mermaid; empty when no page has a frame or a tool

    def count(self, severity: Severity) -> int:
        hidden = self.hidden_notes if severity is Severity.NOTE else 0
        return hidden + sum(finding.severity is severity for finding in self.findings)

    def count_hidden(self, *means: Means) -> int:
        return sum(hidden.means in means for hidden in self.hidden)

    def gaps(self) -> list[str]:
        """Return what keeps a run without findings from saying that there are no problems."""
        sites = "a site" if self.unknown_sites == 1 else counted(self.unknown_sites, "site")
        gaps = [
            (any(item.is_failure for item in self.unchecked), "embedlint failed on a part"),
            (not self.has_pages, "no page was found"),
            (self.unknown_sites, f"the header of {sites} is not known"),
        ]
        # Each gap is also an unchecked item, which a comment or the baseline may have accepted.
        return [words for holds, words in gaps if holds and self.unchecked]

    def place(self, span: Span) -> str:
        return f"{self.local_path(span.path)}:{span.line}:{span.column}"

    def listed(self) -> list[Finding]:
        return [finding for finding in self.findings if finding not in self.earlier]

    def worst_first(self) -> list[Finding]:
        return sorted(self.findings, key=lambda finding: -finding.severity)

    def summary(self) -> str:
        counts = Counter(finding.severity for finding in self.findings)
        shown = [(severity.word, counts[severity]) for severity in reversed(Severity)]
        found = in_words(counted(number, word) for word, number in shown if number)
        if not found and self.checked and self.gaps():
            verdict = f"No findings in {counted(self.checked, self.noun)}, but {' and '.join(self.gaps())}"
        elif found or self.checked:
            nothing = "No findings" if self.status else "No problems"
            verdict = f"{found or nothing} in {counted(self.checked, self.noun)}"
        else:
            verdict = "Nothing to check: found no pages, frames, scripts, tools or header configuration"
        fixes = [finding.fix.safe for finding in self.findings if finding.fix]
        consequence = "" if self.verbose else " (--verbose)"
        if self.strict:
            consequence = ", which fails a strict run"
        causes = len(by_cause(self.unchecked))
        places = f" in {counted(len(self.unchecked), 'place')}" if len(self.unchecked) > causes else ""
        asides = [
            (self.fixed, f"{self.fixed} fixed"),
            (fixes.count(True), f"{fixes.count(True)} fixable (--fix)"),
            (fixes.count(False), f"{fixes.count(False)} fixable with --fix --unsafe-fixes"),
            (self.hidden_notes, f"{counted(self.hidden_notes, 'note')} hidden (--pedantic)"),
            *((count := self.count_hidden(means), f"{count} suppressed by {name}") for means, name in HIDERS.items()),
            (len(self.unchecked), f"{causes} unchecked{places}{consequence}"),
            (len(self.earlier), f"{len(self.earlier)} from before this commit not listed (--verbose)"),
        ]
        return "; ".join([verdict, *(aside for number, aside in asides if number)]) + "."


def affected(routes: Sequence[str], noun: str = "route") -> str:
    """Return a count of routes, with examples."""
    if len(routes) < 2:
        return "".join(routes)
    more = f" and {len(routes) - EXAMPLE_ROUTES:,} more" if len(routes) > EXAMPLE_ROUTES else ""
    return f"{counted(len(routes), noun)}: {', '.join(routes[:EXAMPLE_ROUTES])}{more}"


def unchecked_place(unchecked: Unchecked, locate: Callable[[str], str]) -> str:
    return locate(unchecked.path) + (f":{unchecked.line}" if unchecked.line else "")


def describe_hidden(hidden: Hidden, locate: Callable[[str], str]) -> tuple[str, str, str]:
    """Return a hidden item's place, what it is, and why it is not shown."""
    item, at = hidden.item, hidden.stated_at
    if isinstance(item, Unchecked):
        place, what = unchecked_place(item, locate), f"unchecked: {item.reason}"
    else:
        span = item.primary.span
        place, what = f"{locate(span.path)}:{span.line}", f"{item.severity.word}[{item.rule}]: {item.message}"
    if at is None:
        return place, what, "in the baseline"
    return place, what, f"{hidden.means.value} at {locate(at.path)}:{at.line}: {hidden.reason or 'no reason given'}"
