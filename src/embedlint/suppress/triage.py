"""This module takes out the items that comments silence, and reports the comments that silence nothing."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from embedlint.core.findings import Finding, Label, Severity
from embedlint.core.groups import grouped
from embedlint.core.source import Span, Unchecked
from embedlint.core.wording import did_you_mean
from embedlint.data.rules import RULE_NAMES
from embedlint.pages.model import Model
from embedlint.project.settings import POLICY_RULES, Consent
from embedlint.rules import GROUPS, in_file_order, judge
from embedlint.rules.housekeeping.unused_ignore import unused_ignore
from embedlint.suppress.hidden import UNCHECKED, Hidden, Means, Triage
from embedlint.suppress.ignores import Ignore, ignores_of


def split_ignored(findings: Sequence[Finding], unchecked: Sequence[Unchecked], model: Model) -> Triage:
    """Take out what comments silence. A comment silences a finding at its primary place or a related one."""
    valid = (
        ignore for ignore in ignores_of(model) if ignore.counts(model.settings) and ignore.rule not in POLICY_RULES
    )
    by_file = grouped(((ignore.span.path, ignore.rule), ignore) for ignore in valid)

    def silencers(item: Finding | Unchecked) -> list[Ignore]:
        if isinstance(item, Unchecked):
            return [ignore for ignore in by_file.get((item.path, UNCHECKED), ()) if ignore.accepts(item)]
        spans = (label.span for label in item.labels)
        return [ignore for span in spans for ignore in by_file.get((span.path, item.rule), ()) if ignore.reaches(span)]

    triage = Triage(list(findings), list(unchecked), [])
    used = {ignore.span for item in triage.shown for ignore in silencers(item)}
    off = {name for name, level in model.settings.rules.items() if level == "off"}
    judged = (ignore for ignore in ignores_of(model) if ignore.rule not in (*off, unused_ignore.name))
    unused = [_unused(ignore, model) for ignore in judged if ignore.span not in used and unused_ignore.name not in off]
    triage = triage._replace(findings=in_file_order([*findings, *unused]))
    first_comments = ((item, ignore) for item in triage.shown for ignore in silencers(item)[:1])
    return triage.hiding([Hidden(item, Means.COMMENT, ignore.reason, ignore.span) for item, ignore in first_comments])


def _unused(ignore: Ignore, model: Model) -> Finding:
    """Report a comment that silences nothing. One that cannot work is a warning, since its author expects it to."""
    names = [*RULE_NAMES, UNCHECKED]
    severity, cause = Severity.NOTE, f"there is no `{ignore.rule}` finding here"
    advice = "remove it, or move it directly above the element or statement that it is meant for"
    if ignore.rule not in names:
        unknown = f"there is no rule `{ignore.rule}`{did_you_mean(ignore.rule, names)}"
        severity, cause = Severity.WARNING, unknown if ignore.rule else "it names no rule"
        advice = "write `embedlint: ignore[rule, ...] reason`, with names that `embedlint rule` lists"
    elif ignore.rule in POLICY_RULES:
        severity, cause = Severity.WARNING, f"no comment can silence `{ignore.rule}`"
        advice = "remove it, and ask the owner of .embedlint.yaml to change `approved` or `required`"
    elif not ignore.counts(model.settings):
        severity, cause = Severity.WARNING, "it gives no reason, and `require-reasons` is set"
        advice = "say after the closing bracket why this is acceptable"
    if configured := model.settings.rules.get(unused_ignore.name):
        severity = Severity[configured.upper()]
    return Finding(unused_ignore.name, severity, f"this comment silences nothing: {cause}", Label(ignore.span), advice)


def hidden_by_vendors(model: Model) -> Iterator[Hidden]:
    """Yield what the rules would say of each accepted vendor's scripts if it were not accepted."""

    def judged(vendors: Mapping[str, Consent]) -> dict[tuple[str, str, Span], Finding]:
        trial = replace(model, settings=replace(model.settings, accepted_vendors=vendors), presumed=None)
        findings = judge(trial, GROUPS["Scripts"]).findings
        return {(finding.rule, finding.message, finding.primary.span): finding for finding in findings}

    unhidden = judged({}) if model.settings.accepted_vendors else {}
    for vendor, consent in model.settings.accepted_vendors.items():
        left = judged({vendor: consent})
        for key, finding in unhidden.items():
            still = set(left[key].routes) if key in left else set()
            routes = tuple(route for route in finding.routes if route not in still)
            if routes or key not in left:
                yield Hidden(replace(finding, routes=routes), Means.VENDOR, consent.reason, consent.span)
