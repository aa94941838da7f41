"""This module turns proposals into new texts, and keeps only those from which the model reads the header back."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from embedlint.browser.allowlists import current_policy
from embedlint.core.findings import Edit, Finding, Severity
from embedlint.core.groups import grouped
from embedlint.core.headers import PERMISSIONS_POLICY
from embedlint.core.records import record
from embedlint.core.source import Source
from embedlint.fix.policy.proposals import Proposal
from embedlint.fix.writer import edited_texts
from embedlint.pages.checkout import model_of
from embedlint.pages.model import Model, Site
from embedlint.parsers.literals import guarded_edit, still_parses
from embedlint.project.files import Project
from embedlint.rules import GROUPS, judge
from embedlint.rules.policy.sensitive_route import sensitive_route
from embedlint.rules.policy.site_plan import page_responses, sent_lines

_RULES = [rule for group in ("Policy", "Frames", "Exposure") for rule in GROUPS[group] if rule is not sensitive_route]


@record
class Draft:
    texts: dict[Source, str]
    refusals: dict[Proposal, str]  # why each of the proposals that are left out was
    model: Model  # of the project with these texts


def draft_of(proposals: Sequence[Proposal], project: Project, model: Model) -> Draft:
    edits = {proposal: _edits_of(proposal, project) for proposal in proposals}
    refusals = {proposal: "it has no place that can be edited safely" for proposal in edits if edits[proposal] is None}
    refusals |= {proposal: cause for proposal in edits if (cause := _unknown_policy(proposal.site))}
    while chosen := {proposal: own for proposal, own in edits.items() if own and proposal not in refusals}:
        texts = edited_texts(edit for own in chosen.values() for edit in own)
        after = model_of(project.with_drafts(texts))
        added = _added_findings(model, after)
        objections = {
            proposal: objection
            for proposal, own in chosen.items()
            for objection in _objections(proposal, {edit.span.path for edit in own}, after, added)
        }
        if added and not objections:
            objections = dict.fromkeys(chosen, _would_add(added[0]))
        if not objections:
            return Draft(texts, refusals, after)
        refusals |= objections
    return Draft({}, refusals, model)


def _edits_of(proposal: Proposal, project: Project) -> list[Edit] | None:
    """A proposal is written whole or not at all."""
    amendments = [guarded_edit(repair, project.read(repair.span.path)) for repair in proposal.plan.amendments]
    wanted = [*amendments, *(addition.edit for addition in proposal.plan.additions)]
    edits = [edit for edit in wanted if edit and edit.span.source.text == project.read(edit.span.path).text]
    is_sound = len(edits) == len(wanted) and all(still_parses(file, text) for file, text in edited_texts(edits).items())
    return edits if is_sound else None


def _unknown_policy(site: Site) -> str | None:
    """A second header could overrule one whose value is not known, and lift its restrictions."""
    doubts = (doubt for response in page_responses(site).values() for doubt in response.headers.presuming().doubts)
    cause = next((doubt.cause for doubt in doubts if doubt.key == PERMISSIONS_POLICY), None)
    return f"its present header is not known ({cause.path}: {cause.reason})" if cause else None


def _objections(proposal: Proposal, paths: set[str], after: Model, added: Sequence[Finding]) -> Iterator[str]:
    """Yield the reasons not to write a proposal, the weightiest last."""
    for finding in added:
        if any(label.span.path in paths for label in finding.labels):
            yield _would_add(finding)
    responses = [response for site in after.sites for response in page_responses(site).values()]
    read_back = {
        line.value.value.strip()
        for response in responses
        for line in sent_lines(response)
        if line.span.path in paths or line.value.span.path in paths
    }
    values = [repair.new.strip() for repair in proposal.plan.amendments]
    if read_back.isdisjoint([proposal.policy, *values]):
        yield "no page would be seen to get the header from there"
    if path := next(_widened_paths(proposal.site, after), None):
        yield f"it would lift a restriction that {path} has now"


def _widened_paths(site: Site, after: Model) -> Iterator[str]:
    for same in (other for other in after.sites if other.key == site.key):
        responses = page_responses(same)
        for path, response in page_responses(site).items():
            old, new = (
                current_policy(sent_lines(sent)).declarations for sent in (response, responses.get(path, response))
            )
            kept = (
                feature in new and set(new[feature].targets) <= set(old[feature].targets)
                for feature in old
                if not old[feature].is_open
            )
            if not all(kept):
                yield path


def _added_findings(before: Model, after: Model) -> list[Finding]:
    """A page whose `tools` stays on is no reason to refuse: it was open before, too."""
    old, new = (
        grouped(
            (finding.rule, finding) for finding in judge(model, _RULES).findings if finding.severity > Severity.NOTE
        )
        for model in (before, after)
    )
    return [finding for rule in new if len(new[rule]) > len(old.get(rule, ())) for finding in new[rule]]


def _would_add(finding: Finding) -> str:
    return f"`check` would then report {finding.rule} at {finding.primary.span.place}"
