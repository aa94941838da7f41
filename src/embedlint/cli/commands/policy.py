"""This module implements `embedlint policy`, which gives each site the narrowest Permissions-Policy that works."""

from __future__ import annotations

import argparse
from collections.abc import Iterator, Sequence
from textwrap import indent

from embedlint.browser.allowlists import SELF
from embedlint.cli.nested import with_nested_sites
from embedlint.cli.project_options import add_project_arguments, open_project
from embedlint.core.errors import COULD_NOT_RUN
from embedlint.core.escapes import printable
from embedlint.core.findings import Severity, joined_by_group
from embedlint.core.groups import grouped
from embedlint.core.wording import counted
from embedlint.fix.policy.drafts import Draft, draft_of
from embedlint.fix.policy.grants import ANY_FRAME, NeededGrant
from embedlint.fix.policy.proposals import Proposal, proposals_for
from embedlint.fix.writer import deliver
from embedlint.pages.checkout import model_of
from embedlint.pages.coverage import failures_in
from embedlint.rules import RULES, judge
from embedlint.suppress.triage import split_ignored

_LEFT_TO_THE_USER = ("sensitive-route", "blocked-feature", "blocked-delegation")
_MAX_PLACES = 3  # that are shown for one grant


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--write", action="store_true", help="put each header in place; exits 1 if lines are left to paste"
    )
    add_project_arguments(parser)


def run(options: argparse.Namespace) -> int:
    project = with_nested_sites(open_project(options))
    model = model_of(project)
    if failures := failures_in(model):
        print(printable(f"No header is proposed, because {failures[0].path} was not checked: {failures[0].reason}"))
        return COULD_NOT_RUN
    proposals = proposals_for(project, model)
    if not proposals:
        print("No page was found, so there is no header to propose. State `root` or `routes` under `sites`.")
        return int(options.write)

    draft = draft_of(proposals, project, model)
    if options.write:
        deliver(project.root, draft.texts, as_diff=False)
    sections = ["\n".join(_section(proposal, draft, options.write)) for proposal in proposals]
    further_steps = list(_further_steps(draft))
    text = "\n\n".join([*dict.fromkeys(sections), *further_steps, _summary(draft, options.write)])
    print("\n".join(map(printable, text.split("\n"))))
    # A page that nothing in the repository is seen to serve has no place for a header.
    is_left = any(proposal.site.stack for proposal in draft.refusals) or len(draft.refusals) == len(proposals)
    return int(options.write and (is_left or bool(further_steps)))


def _section(proposal: Proposal, draft: Draft, is_written: bool) -> Iterator[str]:
    site, plan = proposal.site, proposal.plan
    origin = "" if site.origin.is_placeholder else f", {site.origin}"
    yield f"The site in {site.folders[0] or '.'}/ ({site.stack or 'no server was found'}{origin})"
    yield f"  Permissions-Policy: {proposal.policy}"
    needed = [grant for grant in proposal.grants if grant.is_certain]
    covered = {(grant.feature, target) for grant in needed for target in (grant.target, SELF)}
    possible = [grant for grant in proposal.grants if (grant.feature, grant.target) not in covered]
    yield from _grant_lines("Needed", needed)
    yield from _grant_lines("Kept, as it may be needed", possible)
    if proposal.unknown_scripts:
        yield "\n  Not read, so add any feature that these scripts need:"
        yield from (f"    {span.place}: {origin}" for origin, span in proposal.unknown_scripts.items())
    if not (plan.amendments or plan.additions):
        yield "\n  The site's own header allows no more than this, so there is nothing to change."
    elif not site.stack and not plan.amendments:
        yield "\n  Send that header with every page, from the server or platform that serves the site."
    elif is_written and proposal not in draft.refusals:
        places = [
            *(f"at {repair.span.place}" for repair in plan.amendments),
            *(step.where for step in plan.additions),
        ]
        yield f"\n  Written {' and '.join(places)}."
    else:
        refusal = (
            f"--write leaves this to you, because {draft.refusals[proposal]}.\n" if proposal in draft.refusals else ""
        )
        yield "\n" + indent(refusal + plan.description, "  ")


def _grant_lines(heading: str, grants: Sequence[NeededGrant]) -> Iterator[str]:
    """Features that the same lines need for the same target share an entry."""
    places = grouped(((grant.feature, grant.target), f"{grant.span.place}: {grant.reason}") for grant in grants)
    entries = grouped(((target, tuple(dict.fromkeys(lines))), feature) for (feature, target), lines in places.items())
    if entries:
        yield f"\n  {heading}:"
    for (target, lines), features in entries.items():
        whom = {SELF: "the site", ANY_FRAME: "the site and any frame, so left out of the header"}.get(target, target)
        yield f"    {', '.join(features)} for {whom}"
        yield from (f"      {line}" for line in lines[:_MAX_PLACES])
        if len(lines) > _MAX_PLACES:
            yield f"      and {len(lines) - _MAX_PLACES} more"


def _further_steps(draft: Draft) -> Iterator[str]:
    """Yield the sensitive pages that stay open, and what a present header refuses, since none is ever widened."""
    found = judge(draft.model, [rule for rule in RULES if rule.name in _LEFT_TO_THE_USER]).findings
    for finding in joined_by_group(split_ignored(found, [], draft.model).findings):
        repeats_a_proposal = finding.group and draft.refusals
        if finding.rule in _LEFT_TO_THE_USER and finding.severity > Severity.NOTE and not repeats_a_proposal:
            span = finding.primary.span
            yield f"Left to do at {span.place}: {finding.message}.\n{indent(finding.help, '  ')}"


def _summary(draft: Draft, is_written: bool) -> str:
    files = counted(len(draft.texts), "file")
    if is_written:
        return f"Changed {files}." + (" Try the site in a browser before you deploy it." if draft.texts else "")
    return f"`embedlint policy --write` would change {files}." if draft.texts else "No file was changed."
