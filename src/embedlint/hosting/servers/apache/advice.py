"""This module writes the lines that give one route another Permissions-Policy and keep its other headers."""

from __future__ import annotations

from contextlib import suppress

from embedlint.core.headers import PERMISSIONS_POLICY
from embedlint.core.routes import sample_path
from embedlint.core.urls import Url
from embedlint.hosting.common.interface import Response
from embedlint.hosting.common.samples import route_pattern
from embedlint.hosting.common.trace import Trace, Undecidable
from embedlint.hosting.servers.apache.config import ApacheServer
from embedlint.hosting.servers.apache.exchange import ApacheExchange
from embedlint.hosting.servers.apache.headers import header_line
from embedlint.hosting.servers.apache.sections import ApacheSection
from embedlint.hosting.servers.apache.vocabulary import CONDITIONS


def advice_for(server: ApacheServer, url: Url, value: str) -> str:
    """Return the lines that give a route this policy.

    `<If>` merges after every other kind of section, and `THE_REQUEST` outlives internal redirects.
    """
    exchange = ApacheExchange(server, Url(url.origin, sample_path(url.path)), lambda passed: Response(), Trace())
    with suppress(Undecidable):
        exchange.follow()
    request = exchange.request
    pattern = route_pattern(url.path).replace("#", r"\x23").replace('"', r"\x22")
    is_direct = not exchange.left and request.uri == sample_path(url.path)
    test = f"%{{REQUEST_URI}} =~ m#^{pattern}$#" if is_direct else f"%{{THE_REQUEST}} =~ m#^[A-Z]+ {pattern}[? ]#"
    quoted = value.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%")
    return (
        f"# {_where(server, request.sections)}\n"
        f'<If "{test}">\n'
        "    Header unset Permissions-Policy\n"
        f'    Header always set Permissions-Policy "{quoted}"\n'
        "</If>"
    )


def _where(server: ApacheServer, sections: list[ApacheSection]) -> str:
    for section in reversed(sections):
        keys = [header_line(directive).header.key for directive in section.own("header")]
        if section.directive.name in CONDITIONS and PERMISSIONS_POLICY in keys:
            return f"At the end of the section at {section.directive.span.place}:"
    span = server.section.directive.span
    return f"At the end of the section at {span.place}:" if span.text else f"At the end of {span.path}:"
