"""Makes a host of each file that writes a policy header which no stack's model accounts for."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence

from embedlint.core.groups import grouped
from embedlint.core.headers import CSP, PERMISSIONS_POLICY, POLICY_HEADERS, Doubt, Header, Headers
from embedlint.core.source import Unchecked
from embedlint.hosting.common.interface import Host, Response, Role
from embedlint.hosting.common.remedies import STATE_THE_HEADERS
from embedlint.hosting.scan.names import SOURCE_ENDINGS, files_naming_a_header
from embedlint.hosting.scan.purposes import exclusion_of
from embedlint.project.facts import words_in
from embedlint.project.files import Project
from embedlint.project.paths import folder_of
from embedlint.project.words import Words

REASON = "this kind of file is not modelled, so it is not known which routes get the header"

# A file configures a layer that may stand in front of anything if it has such a name, or else one of the words.
_LAYER_NAME = re.compile(
    r"""(?xi) \.(?:tf|tfvars|hcl|bicep|vcl|config|cfg|conf|ini|nix|tpl|lua|sh|ps1|j2|template)$ | dockerfile[^/]*$
    | (?:^|/) (?: (?:edge-functions|\.github)/.*
    | (?:render|app|customHttp|amplify|fly|serve|static|serverless|values|(?:docker-)?compose) (?:[.-][\w.-]*)?
      \.(?:ya?ml|toml|json) ) $"""
)
_NEARBY = 1_000  # characters around a write, in which the other headers of its response are set
_POLICY_FILE_NAME = re.compile(r"(?i)(?:permissions?[._-]?polic(?:y|ies)|headers)\.\w+$")
_INFRASTRUCTURE_WORDS = Words.of((b"aws-cdk", b"aws_cdk", b"awscdk", b"amazon.cdk", b"pulumi", b"troposphere"))
_LAYER_WORDS = Words.of(
    (
        *_INFRASTRUCTURE_WORDS.listed,
        *(b"apiversion:", b"aws::", b"traefik", b"envoy", b"ingress", b"cloudfront", b"records[0].cf"),
        *(b"event.response", b"customresponseheaders", b"add_header ", b"header always set"),
    )
)


def discover(project: Project, modelled: Sequence[Host]) -> Iterator[Host]:
    found = list(_writers(project, modelled))
    yield from found
    if not any(header.key == PERMISSIONS_POLICY for host in (*modelled, *found) for header in host.written):
        yield from _library_settings(project)


def _library_settings(project: Project) -> Iterator[Host]:
    """Yield the files that only list a Permissions-Policy's directives, for a dependency that writes the header."""
    for path in filter(_POLICY_FILE_NAME.search, project.ending(*SOURCE_ENDINGS)):
        if not exclusion_of(project, path):
            from embedlint.hosting.scan.writes import unnamed_policy_in

            with project.contained(path):
                if header := unnamed_policy_in(project, path):
                    yield _host((header,), Role.UNFOLLOWED)


def _writers(project: Project, modelled: Sequence[Host]) -> Iterator[Host]:
    claims = grouped((path, host) for host in modelled for path in host.claimed)
    # A framework's model runs a page's own code only when a request reaches it.
    pages = {path for host in modelled for route in host.routes if not route.client_side for path in route.files}
    # A model may follow a value into a file of constants that it does not claim.
    followed = {(header.value.span.path, header.key) for host in modelled for header in host.written}
    for path in files_naming_a_header(project):
        if path not in pages and not exclusion_of(project, path):
            with project.contained(path):
                writes = _unclaimed_writes(project, path, claims.get(path, ()))
                if headers := tuple(header for header in writes if (path, header.key) not in followed):
                    yield _host(headers, Role.UNMODELLED if _is_layer(project, path) else Role.UNFOLLOWED)


def _unclaimed_writes(project: Project, path: str, claimants: Sequence[Host]) -> tuple[Header, ...]:
    if any(host.role is not Role.APPLICATION for host in claimants):
        return ()
    # An application's model accounts for all code in its language, but not for infrastructure that is written in it.
    if any(path in host.modelled for host in claimants) and not _mentions(project, path, _INFRASTRUCTURE_WORDS):
        return ()
    from embedlint.hosting.scan.writes import writes_in

    followed = {header.key for host in claimants for header in host.written}
    missed = {PERMISSIONS_POLICY, CSP} - followed if claimants else POLICY_HEADERS
    return tuple(header for header in writes_in(project, path) if header.key in missed)


def _is_layer(project: Project, path: str) -> bool:
    return bool(_LAYER_NAME.search(path)) or _mentions(project, path, _LAYER_WORDS)


def _mentions(project: Project, path: str, words: Words) -> bool:
    return bool(project.learn(path, words_in, words, True))


def is_for_pages(header: Header) -> bool:
    """Return false for a CSP under which no page would work, such as one for an API, for uploads or for images."""
    value = header.value.value.lower()
    allows_nothing = "default-src 'none'" in value and not re.search(r"(?:script|style)-src", value)
    stops_scripts = re.search(r"script-src 'none'" if "script-src" in value else r"default-src 'none'", value)
    written = header.value.span
    nearby = written.source.text[max(0, written.start - _NEARBY) : written.end + _NEARBY]
    is_for_files = stops_scripts and (";" not in value or "content-disposition" in nearby.lower())
    return header.key != CSP or not (allows_nothing or is_for_files or re.search(r"(?:^|;)\s*sandbox\b", value))


def sets_a_policy(host: Host) -> bool:
    return any(header.key in (PERMISSIONS_POLICY, CSP) and is_for_pages(header) for header in host.written)


def doubts_in(headers: Iterable[Header], reason: str, remedy: str) -> tuple[Doubt, ...]:
    """Return a doubt for each header, which presumes its value if any of that is known."""
    return tuple(
        Doubt(line.key, Unchecked.at(line.span, reason, remedy), line if line.value.prefix.strip() else None)
        for line in headers
        if line.key in POLICY_HEADERS
    )


def _host(headers: tuple[Header, ...], role: Role) -> Host:
    span = headers[0].span
    # Under `headers-from`, it is known to be a layer of the site.
    response = Response(Headers(doubts=doubts_in(headers, REASON, STATE_THE_HEADERS)), None)
    return Host(span.path, role, span, folder_of(span.path), lambda url, upstream: response, written=headers)
