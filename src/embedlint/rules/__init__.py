"""This package loads every rule, and runs them."""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from importlib import import_module
from operator import attrgetter
from typing import NamedTuple, cast

from embedlint.core.errors import Containment
from embedlint.core.findings import Finding, Label, Severity
from embedlint.core.groups import grouped
from embedlint.core.source import Span, Unchecked, is_url
from embedlint.data.rules import RULE_GROUPS
from embedlint.pages.model import Model, Page
from embedlint.rules.repairs import fix_for
from embedlint.rules.rule import Rule
from embedlint.rules.violations import with_violations

_PER_RESPONSE = re.compile(r"""\?[\w%-]+=[^\s"'<>]*|nonce(?:-|=["']?)[\w+/=-]+""")  # a query or a nonce
_PRESUMED = " (presuming that the page gets the one policy that the program writes)"
_PRESUMED_SEVERAL = " (presuming that the page gets one of the policies that the program writes)"


def _load_rule(group: str, name: str) -> Rule:
    identifier = name.replace("-", "_")
    return cast(Rule, getattr(import_module(f"embedlint.rules.{group.lower()}.{identifier}"), identifier))


GROUPS = {group: tuple(_load_rule(group, name) for name in names) for group, names in RULE_GROUPS.items()}
RULES = tuple(rule for group in GROUPS.values() for rule in group)


class Judgement(NamedTuple):
    findings: list[Finding]  # one per cause, in the order of the files
    failures: list[Unchecked]  # one for each rule that broke down


def judge(model: Model, rules: Iterable[Rule] = RULES) -> Judgement:
    findings: list[Finding] = []
    failures: list[Unchecked] = []
    for rule in rules:
        causes: list[str] = []
        with Containment(causes.append):
            findings += _merged(_with_presumed_element(finding, model) for finding in _graded(rule, model))
        failures += (Unchecked(".", None, f"{cause}, in `{rule.name}`", broken=True) for cause in causes)
    return Judgement(in_file_order(findings), failures)


def in_file_order(findings: Iterable[Finding]) -> list[Finding]:
    def position(finding: Finding) -> tuple[str, int, str, str]:
        return finding.primary.span.path, finding.primary.span.start, finding.rule, finding.message

    return sorted(findings, key=position)


def _merged(findings: Iterable[Finding]) -> Iterator[Finding]:
    """Merge one rule's findings that read the same at the same place, as they do when several policies are at fault."""
    for alike in grouped(((finding.message, _place(finding.primary.span)), finding) for finding in findings).values():
        related = {_place(label.span): label for finding in alike for label in finding.related}
        routes = sorted({route for finding in alike for route in finding.routes})
        worst = max(alike, key=attrgetter("severity"))
        yield replace(worst, related=tuple(related.values()), routes=tuple(routes)) if len(alike) > 1 else worst


def _graded(rule: Rule, model: Model) -> list[Finding]:
    """Run a rule at each grade of knowledge.

    A finding must hold for every candidate value. If it needs one to be sent, it is at most a warning.
    """
    certain = list(_findings(rule, model))
    if model.presumed is None:
        return certain
    places = _by_place(certain)
    first, *others = (list(_findings(rule, variant, is_presumed=True)) for variant in model.presumed.sent)
    rivals = list(map(_by_place, others))
    unsent = _by_place(_findings(rule, model.presumed.unsent)) if model.presumed.unsent else {}
    note = _PRESUMED_SEVERAL if others else _PRESUMED
    for finding in first:
        place = _place(finding.primary.span)
        if place in places or not all(place in rival for rival in rivals):
            continue
        mildest = min([finding.severity, *(rival[place].severity for rival in rivals)])
        if place in unsent:
            related = tuple(dict.fromkeys((*unsent[place].related, *finding.related)))
            certain.append(replace(unsent[place], severity=min(mildest, unsent[place].severity), related=related))
        else:
            certain.append(replace(finding, severity=min(mildest, Severity.WARNING), message=finding.message + note))
    return certain


def _with_presumed_element(finding: Finding, model: Model) -> Finding:
    """Cap a finding about an element that is only presumed to be as it is."""
    at = finding.primary.span
    for span, presumption in model.presumed_elements:
        if span.path == at.path and span.start <= at.start < span.end:
            message = f"{finding.message} (presuming that {presumption})"
            return replace(finding, severity=min(finding.severity, Severity.WARNING), message=message, fix=None)
    return finding


def _by_place(findings: Iterable[Finding]) -> dict[Hashable, Finding]:
    """Return the most severe finding at each place."""
    return {_place(finding.primary.span): finding for finding in sorted(findings, key=attrgetter("severity"))}


def _findings(rule: Rule, model: Model, is_presumed: bool = False) -> Iterator[Finding]:
    configured = model.settings.rules.get(rule.name)
    if configured == "off":
        return
    checked = with_violations(rule.name, list(rule.check(model)), model)
    counted = (problem for problem in checked if not (is_presumed and problem.refutes_policy))
    causes = grouped((problem.cause or (problem.message, _place(problem.span)), problem) for problem in counted)
    for problems in causes.values():
        if problems[0].cause:
            problems.sort(key=lambda problem: (problem.span.path, problem.span.start))
        worst = max(problems, key=lambda problem: problem.severity or rule.severity)
        related: dict[Hashable, Label] = {}
        for label in (label for problem in (worst, *problems) for label in problem.related):
            related.setdefault(_place(label.span), label)
        for other in (problem for problem in problems if _place(problem.span) != _place(worst.span)):
            related.setdefault(_place(other.span), Label(other.span, "also here"))
        pages = [page for problem in problems for page in problem.pages]
        yield Finding(
            rule=rule.name,
            severity=Severity[configured.upper()] if configured else worst.severity or rule.severity,
            message=worst.message,
            primary=Label(worst.span, worst.label),
            help=worst.help,
            related=tuple(related.values()),
            routes=_routes(pages),
            site_folders=tuple(sorted({folder for page in pages for folder in page.site.folders})),
            fix=fix_for(worst.fix, model),
            group=worst.group,
        )


def _routes(pages: Sequence[Page]) -> tuple[str, ...]:
    """Return the pages' routes, with their origins where they are on several sites."""
    routed = [page for page in pages if page.address]
    origins = {page.site.origin for page in routed}
    is_spread = len(origins) > 1 and not any(origin.is_placeholder for origin in origins)
    return tuple(sorted({f"{page.site.origin}{page.target}" if is_spread else str(page.address) for page in routed}))


def _place(span: Span) -> Hashable:
    """Identify a place.

    A served site repeats its layout in every response, so there the same text on one origin is one place.
    """
    if is_url(span.path):
        return span.path.split("/")[2], _PER_RESPONSE.sub("", span.text)
    return span.path, span.start, span.end
