"""Where a request cannot be followed through a modelled stack, presumes the policy that the stack's files write."""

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
    headers = (header for host in hosts for header in (*host.written, *_unfollowed_writes(host, project)))
    return tuple(filter(is_for_pages, headers))


def _unfollowed_writes(host: Host, project: Project) -> Iterator[Header]:
    from embedlint.hosting.scan.writes import writes_in

    for path in sorted(host.claimed) if host.role is Role.APPLICATION else ():
        if names_a_policy_header(project, path) and not (exclusion_of(project, path) or is_endpoint(project, path)):
            for header in writes_in(project, path):
                if not any(_is_same_write(header, followed) for followed in host.written):
                    yield header


def _is_same_write(scanned: Header, followed: Header) -> bool:
    spans = (followed.span, followed.value.span)
    return scanned.key == followed.key and any(
        span.path == own.path and span.start <= own.end and own.start <= span.end
        for span in spans
        for own in (scanned.span, scanned.value.span)
    )
