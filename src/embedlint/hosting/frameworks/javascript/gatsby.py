"""gatsby-plugin-csp 1.1, which puts a policy into a `<meta>` element of every page that Gatsby builds."""

from __future__ import annotations

from collections.abc import Iterator

from embedlint.core.headers import CSP, Header, Headers
from embedlint.core.source import Span
from embedlint.core.values import HOLE, Text
from embedlint.hosting.common.interface import Host, Response, Role
from embedlint.hosting.common.remedies import STATE_THE_HEADERS
from embedlint.hosting.frameworks.javascript.configs import FrameworkConfig
from embedlint.hosting.scan.sources import REASON, doubts_in
from embedlint.interp.js.choices import is_nullish, present, span_of
from embedlint.interp.js.coercion import string_of, truth
from embedlint.interp.js.members import entries_of, is_exact
from embedlint.interp.js.objects import ABSENT, Obj, Val
from embedlint.project.files import Project
from embedlint.project.paths import folder_of

_PLUGIN = "gatsby-plugin-csp"
_DEFAULT_DIRECTIVES = {
    **dict.fromkeys(("base-uri", "default-src", "script-src", "style-src", "form-action", "connect-src"), "'self'"),
    **dict.fromkeys(("font-src", "img-src"), "'self' data:"),
    "object-src": "'none'",
}
_HASH_OPTIONS = {"script-src": "mergeScriptHashes", "style-src": "mergeStyleHashes"}
_IGNORED_IN_META = ("frame-ancestors", "report-uri", "sandbox")


def discover(project: Project, candidates: list[str]) -> Iterator[Host]:
    """Yield the plugin's policy, which is only presumed: the build adds hashes, and a server may send another."""
    for path in candidates:
        config = FrameworkConfig.of(project, path)
        for plugin in map(present, config.items(config.get("plugins"))):
            name = config.at(plugin, "resolve") if isinstance(plugin, Obj) else plugin
            options = config.at(plugin, "options") if isinstance(plugin, Obj) else ABSENT
            if string_of(name) == _PLUGIN and not truth(config.at(options, "reportOnly")):
                yield _host(_policy(config, options, span_of(name, config.span)))


def _policy(config: FrameworkConfig, options: Val, span: Span) -> Header:
    given = config.at(options, "directives")
    if not (is_nullish(given) or (isinstance(given, Obj) and is_exact(given))):
        return Header(CSP.title(), Text(HOLE, span), span)
    directives = (
        {} if FrameworkConfig.is_off(config.at(options, "mergeDefaultDirectives")) else dict(_DEFAULT_DIRECTIVES)
    )
    for name, sources in entries_of(given) if isinstance(given, Obj) else ():
        directives[name] = "" if truth(sources) is False else string_of(sources)
    for name, option in _HASH_OPTIONS.items():
        if not FrameworkConfig.is_off(config.at(options, option)):
            directives[name] = f"{directives.get(name, '')} 'sha256-{HOLE}'".lstrip()
    sent = (f"{name} {sources}" for name, sources in directives.items() if sources and name not in _IGNORED_IN_META)
    return Header(CSP.title(), Text("; ".join(sent), span_of(given, span)), span)


def _host(policy: Header) -> Host:
    response = Response(Headers(doubts=doubts_in([policy], REASON, STATE_THE_HEADERS)), None)
    folder = folder_of(policy.span.path)
    return Host(_PLUGIN, Role.UNMODELLED, policy.span, folder, lambda url, upstream: response, written=(policy,))
