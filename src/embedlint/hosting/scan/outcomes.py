"""Gives every write of a policy header exactly one outcome, so that none is missed in silence."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Sequence

from embedlint.core.candidates import CandidateKind, CandidateOutcome, CandidateState
from embedlint.core.headers import Doubt, Header
from embedlint.core.source import Unchecked
from embedlint.hosting.common.interface import Host, Role
from embedlint.hosting.deployment import Deployment
from embedlint.hosting.scan.names import files_naming_a_header
from embedlint.hosting.scan.purposes import exclusion_of, is_endpoint
from embedlint.hosting.scan.sources import is_for_pages, sets_a_policy
from embedlint.project.files import Project


def header_outcomes(
    project: Project,
    hosts: Sequence[Host],
    deployments: Iterable[Deployment],
    doubts: Collection[Doubt],
    unchecked: Iterable[Unchecked],
) -> Iterator[CandidateOutcome]:
    """Yield the outcome of each header write. `doubts` are those of every response that was worked out."""
    deployed = {host for deployment in deployments for host in deployment.hosts if host.role < Role.UNMODELLED}
    followed = {(line.span.path, line.key) for host in deployed for line in host.written}
    presumed = {
        (path, doubt.key) for doubt in doubts if doubt.presumed for path in (doubt.presumed.span.path, doubt.cause.path)
    }
    reasons = {item.path: item.reason for item in (*(doubt.cause for doubt in doubts), *unchecked)}

    def outcome_of(header: Header) -> tuple[CandidateState, str]:
        path = header.span.path
        if (path, header.key) in followed:
            return CandidateState.PLACED, ""
        if (path, header.key) in presumed:
            return CandidateState.UNPLACED, ""
        if reason := exclusion_of(project, path):
            return CandidateState.EXCLUDED, reason
        if is_endpoint(project, path) or not is_for_pages(header):
            return CandidateState.EXCLUDED, "it is for responses that are not pages"
        if path in reasons:
            return CandidateState.UNCHECKED, reasons[path]
        return CandidateState.EXCLUDED, _why_idle([host for host in hosts if path in host.claimed], deployed)

    for path in files_naming_a_header(project):
        from embedlint.hosting.scan.writes import writes_in

        with project.contained(path):
            for header in writes_in(project, path):
                yield CandidateOutcome(CandidateKind.HEADER, path, header.span.line, *outcome_of(header))


def _why_idle(claimants: Sequence[Host], deployed: Collection[Host]) -> str:
    if any(host in deployed for host in claimants):
        return "no request for a page runs it"
    if any(host.role is Role.SERVER for host in claimants):
        return "its config is for development, or nothing starts it"
    if any(map(sets_a_policy, claimants)):
        return "the configuration states the headers in its place"
    return "no page was found that gets it"
