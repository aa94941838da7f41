"""This module presumes the policy that a stack's files write, where a request cannot be followed through it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial

from embedlint.core.headers import Header
from embedlint.hosting.common.interface import Host, Role
from embedlint.hosting.deployment import Deployment
from embedlint.hosting.scan.names import names_a_policy_header
from embedlint.hosting.scan.purposes import exclusion_of, is_endpoint
from embedlint.hosting.scan.sources import is_for_pages
from embedlint.project.files import Project


def with_written_policies(deployment: Deployment, project: Project) -> Deployment:
    """Let a deployment fall back on the policies that its files write.

    The files are scanned only once a response turns out to be in doubt.
    """
    return replace(deployment, every_write=cache(partial(_every_write, deployment.hosts, project)))


def _every_write(hosts: tuple[Host, ...], project: Project) -> tuple[Header, ...]:
    return tuple(header for host in hosts for header in writes_of(host, project) if is_for_pages(header))


def writes_of(host: Host, project: Project) -> list[Header]:
    """Return each write once: as the model followed it, unless only the scan can read its value."""
    valued = [header for header in host.written if header.value.prefix.strip()]
    scanned = [write for write in _scanned_writes(host, project) if not any(_is_same(write, own) for own in valued)]
    read = {(write.span.path, write.key) for write in scanned}
    return [*(own for own in host.written if own in valued or (own.span.path, own.key) not in read), *scanned]


def _scanned_writes(host: Host, project: Project) -> Iterator[Header]:
    from embedlint.hosting.scan.writes import writes_in

    for path in sorted(host.claimed) if host.role is Role.APPLICATION else ():
        if names_a_policy_header(project, path) and not (exclusion_of(project, path) or is_endpoint(project, path)):
            yield from writes_in(project, path)


def _is_same(scanned: Header, followed: Header) -> bool:
    spans = (followed.span, followed.value.span)
    return scanned.key == followed.key and any(
        span.path == own.path and span.start <= own.end and own.start <= span.end
        for span in spans
        for own in (scanned.span, scanned.value.span)
    )
