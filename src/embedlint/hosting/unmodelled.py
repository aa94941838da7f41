"""Policy headers in files of any other kind. A literal value is checked, and presumed where it may apply."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from embedlint.core.headers import (
    COEP,
    COOP,
    CSP,
    ORIGIN_TRIAL,
    PERMISSIONS_POLICY,
    POLICY_HEADERS,
    REFERRER_POLICY,
    Doubt,
    Header,
    Headers,
)
from embedlint.core.memo import kept_on_owner
from embedlint.core.source import Source, Unchecked
from embedlint.core.values import HOLE, Text
from embedlint.hosting.common.interface import Host, Response, Role
from embedlint.hosting.common.remedies import STATE_THE_HEADERS
from embedlint.parsers.templates.token import with_line_feeds
from embedlint.project.facts import fact
from embedlint.project.files import Project
from embedlint.project.paths import folder_of
from embedlint.project.words import Words, folded

MAX_DATA_BYTES = 300_000  # a larger file is data or a bundle
MAX_HOPS, MAX_USERS = 3, 6  # imports between a manifest and a script, and importers of one script
REASON = "this kind of file is not modelled, so it is not known which routes get the header"

_SCRIPTS = (".js", ".mjs", ".cjs", ".ts", ".mts", ".cts")
_MANIFESTS = ("package.json", ".toml", ".jsonc", "dockerfile", "procfile")
ENDINGS = (
    *(".yaml", ".yml", ".toml", ".json", ".xml", ".config", ".cfg", ".conf", ".ini", ".properties", ".vcl", ".tpl"),
    *(".tf", ".tfvars", ".hcl", ".bicep", ".nix", ".php", ".rb", ".go", ".java", ".kt", ".scala", ".groovy", ".cs"),
    *(".rs", ".ex", ".exs", ".erl", ".gleam", ".lua", ".pl", ".pm", ".psgi", ".clj", ".edn", ".hs", ".ml", ".fs"),
    *(".vb", ".kts", ".swift", ".dart", ".cr", ".nim", ".zig", ".c", ".cc", ".cpp", ".cfc", ".jl", ".py", *_SCRIPTS),
)
WORDS = (
    b"olicy",
    b"OLICY",
    b"rame-Options",
    b"rame-options",
    b"RAME-OPTIONS",
    b"gent-Cluster",
    b"gent-cluster",
    b"rigin-Trial",
    b"rigin-trial",
)
_NOT_A_SOURCE = re.compile(
    r"""(?xi) (?:^|/) (?: docs? | documentation | locales? | lang | i18n | translations | benchmarks? | \.\w+ ) /
    | (?:^|/) (?: \.embedlint | (?:vite|vitest|webpack|rspack|rsbuild|vue|karma|playwright|cypress)\.(?:\w+\.)?conf
                  | angular\.json | manifest\.json | package(?:-lock)?\.json | tauri\. | openapi | swagger ) [^/]* $
    | /api/.*\.[cm]?[jt]s$"""
)
# A path or a file name with this stem. Starting with the stem makes the search many times faster.
_MENTION = rb"""%b(?:(?<=/%b)(?:/index)?(?:\.\w+)?["'`]|(?<=[\s"']%b)(?:/index)?\.[cm]?[jt]s\b)"""
# It answers its own URL, and no page's.
_ENDPOINT = re.compile(r"(?:^|/)(?:route|\+server|server/routes/.*|pages/.*\.\w+)\.[cm]?[jt]s$")
_VERCEL_FUNCTION = re.compile(r"(?<![^/])api/(?!(?:index|app|server)\.).*\.[cm]?[jt]s$")  # those three may answer all
# What configures a layer that may stand in front of anything, by its name or else by its text.
_LAYER_NAME = re.compile(
    r"""(?xi) \.(?:tf|tfvars|hcl|bicep|vcl|config|cfg|conf|ini|nix|tpl|lua)$ | (?:^|/) (?: edge-functions/.*
    | (?:render|app|customHttp|amplify|fly|serve|static|serverless|values|(?:docker-)?compose) (?:[.-][\w.-]*)?
      \.(?:ya?ml|toml|json) ) $"""
)
_LAYER_WORDS = (
    *(b"apiversion:", b"aws::", b"traefik", b"envoy", b"ingress", b"cloudfront", b"aws-cdk", b"aws_cdk", b"pulumi"),
    *(b"records[0].cf", b"event.response", b"customresponseheaders"),
)
# As a header's name, or as Traefik, Spring, Rails and CloudFront spell their options.
_NAME = re.compile(
    "(?i)(?<![a-z0-9_-])(?:add|with_?)?("
    + "|".join(key.replace("-", "[-_]?") for key in POLICY_HEADERS)
    + r")(?:Header)?(?![\w-])"
)
_STEMS = Words.of(
    stem.encode() for key in POLICY_HEADERS for stem in (key, key.replace("-", ""), key.replace("-", "_"))
)
_NAME_REACH = 100  # characters, well past the longest name
_KEYS = {key.replace("-", ""): key for key in POLICY_HEADERS}
_COMMENT = re.compile(r"(?ms)<!--.*?(?:-->|\Z)|^[ \t]*(?:/\*.*?(?:\*/|\Z)|=begin.*?(?:^=end|\Z)|(?:#|//|;)[^\n]*)")
_LOOKS_LIKE = {
    PERMISSIONS_POLICY: re.compile(r"""\s*[\w-]+\s*(?:=|[:(]\s*[('"*]| ['*(]| (?:none|self)\b)"""),
    "feature-policy": re.compile(r"\s*[\w-]+\s*(?:=| ['*]| https?:)"),
    CSP: re.compile(
        r"\s*(?:[\w-]+-src|frame-ancestors|sandbox|upgrade-insecure|base-uri|form-action|require-|block-all)"
    ),
    "x-frame-options": re.compile(r"(?i)\s*(?:deny|sameorigin|allow)"),
    "integrity-policy": re.compile(r"\s*[\w-]+=\("),
    "origin-agent-cluster": re.compile(r"\s*\?[01]"),
    REFERRER_POLICY: re.compile(r"(?i)\s*(?:no-referrer|(?:same-|strict-)?origin|unsafe-url)"),
    COOP: re.compile(r"\s*(?:same-origin|unsafe-none|noopener)"),
    COEP: re.compile(r"\s*(?:require-corp|credentialless|unsafe-none)"),
    ORIGIN_TRIAL: re.compile(r"\s*A[\w+/]{90}"),
}


def discover(project: Project, candidates: Sequence[str], modelled: Sequence[Host]) -> Iterator[Host]:
    claimed = {path for host in modelled for path in host.claimed}
    for path in candidates:
        if path in claimed or _NOT_A_SOURCE.search(path):
            continue
        if project.learn(path, _names_a_header) and (headers := tuple(_headers_in(project.read(path)))):
            lowered = project.data(path).lower()
            is_layer = _LAYER_NAME.search(path) or any(word in lowered for word in _LAYER_WORDS)
            yield _host(headers, Role.UNMODELLED if is_layer else Role.UNFOLLOWED)


@fact
def _names_a_header(data: bytes) -> bool:
    return len(data) < MAX_DATA_BYTES and bool(_STEMS.among(data.lower()))


def is_endpoint(project: Project, path: str) -> bool:
    function = _VERCEL_FUNCTION.search(path)
    return bool(_ENDPOINT.search(path) or (function and f"{path[: function.start()]}vercel.json" in project.files))


@kept_on_owner
def is_started(project: Project, path: str, hops: int = MAX_HOPS) -> bool:
    """Whether it is JavaScript that a manifest starts, or that such a script imports. Frameworks follow the rest."""
    if not path.endswith(_SCRIPTS):
        return False
    stem = path.rpartition(".")[0].removesuffix("/index").rpartition("/")[2].encode()
    mention = _MENTION % ((re.escape(stem),) * 3)
    users = (
        user
        for user in project.ending(*_SCRIPTS * bool(hops), *_MANIFESTS)
        if user != path and project.matches(user, mention)
        if not is_endpoint(project, user) and not _NOT_A_SOURCE.search(user.removesuffix("package.json"))
    )
    return any(not user.endswith(_SCRIPTS) or is_started(project, user, hops - 1) for user in islice(users, MAX_USERS))


def _headers_in(source: Source) -> Iterator[Header]:
    from embedlint.hosting.common.nearby_values import value_beside

    text = _COMMENT.sub(lambda comment: re.sub(r"[^\r\n]", " ", comment[0]), with_line_feeds(source.text))
    nearby = (_NAME.search(text, max(0, at - len("with_")), at + _NAME_REACH) for _, at in _STEMS.places(folded(text)))
    for found in {found.start(): found for found in nearby if found}.values():
        key = _KEYS[re.sub("[-_]", "", found[1].lower())]
        sighting = value_beside(source, text, found.start(), found.end())
        if sighting is None:
            continue
        name, value = found[1] if "-" in found[1] else key.title(), sighting.value
        is_literal = value is not None and not value.value.lstrip().startswith(HOLE)
        if (sighting.is_set or _LOOKS_LIKE[key].match(value.value)) if value and is_literal else sighting.may_be_set:
            span = source.span(found.start(), max(found.end(), value.span.end) if value else found.end())
            yield Header(name, value or Text(HOLE, span), span)


def _host(headers: tuple[Header, ...], role: Role) -> Host:
    span = headers[0].span
    # Under `headers-from`, it is known to be a layer of the site.
    response = Response(Headers(doubts=doubts_in(headers, REASON, STATE_THE_HEADERS)), None)
    return Host(span.path, role, span, folder_of(span.path), lambda url, upstream: response, written=headers)


def doubts_in(headers: Iterable[Header], reason: str, remedy: str) -> tuple[Doubt, ...]:
    return tuple(
        Doubt(line.key, Unchecked.at(line.span, reason, remedy), line if line.value.prefix.strip() else None)
        for line in headers
        if line.key in POLICY_HEADERS
    )
