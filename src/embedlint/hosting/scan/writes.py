"""Lists the writes of policy headers in one file, each with as much of its value as can be read."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from embedlint.core.headers import (
    COEP,
    COOP,
    CSP,
    ORIGIN_TRIAL,
    PERMISSIONS_POLICY,
    POLICY_HEADERS,
    REFERRER_POLICY,
    Header,
)
from embedlint.core.memo import kept_on_owner
from embedlint.core.source import Source, Span, blanked
from embedlint.core.values import HOLE, Text
from embedlint.hosting.common.nearby_values import value_beside
from embedlint.hosting.scan.directives import SIGNS, gathered_policy
from embedlint.hosting.scan.names import NAME_STEMS, SOURCE_ENDINGS
from embedlint.hosting.scan.purposes import exclusion_of
from embedlint.parsers.templates.token import with_line_feeds
from embedlint.project.files import Project
from embedlint.project.words import folded

_NAME_REACH = 100  # characters, well past the longest name
_STATEMENT_REACH = 160  # characters after a name in which the value's identifiers are looked for
# As a header's name, or as libraries, Traefik and CloudFront spell their options.
_NAME = re.compile(
    "(?i)(?<![a-z0-9-])(?:add|with_?|header_?)?("
    + "|".join(key.replace("-", "[-_]?") for key in POLICY_HEADERS)
    + r")(?:_?Header)?(?![\w-])"
)
_SETTINGS_FILE = re.compile(r"(?i)secur|header|polic")  # by its path
_ANY_POLICY_NAME = r"(?i)(?:permissions?|feature)-policy"  # also the spellings that browsers ignore
_KEYS = {key.replace("-", ""): key for key in POLICY_HEADERS}
_BLOCK_COMMENT = r"/\*(?!\s*\n\s*\w+-[\w-]+:).*?(?:\*/|\Z)"  # `/*` above a header is a path, as in `_headers`
_COMMENT = re.compile(rf"(?ms)<!--.*?(?:-->|\Z)|^[ \t]*(?:{_BLOCK_COMMENT}|=begin.*?(?:^=end|\Z)|(?:#|//|;)[^\n]*)")
_NEXT_PART = re.compile(r"""["'`]\s*[,\\]?\s*f?["'`][\s,;]*[a-z-]+(?:=\(|-src )""")
_STARTS_A_STRING = re.compile(r'(?<=[^\\]")')  # inside a string of JSON, a name is part of some prose or sample
_SHELL_APOSTROPHE = re.compile(r"""'"'"'|'\\''(?=[\w\s;"-])""")  # how a script puts `'` inside single quotes
_PADDING = "\x01"  # keeps the offsets where such an escape is shortened
_CONTINUED_STRING = re.compile(r'(?<=[\s;])"\\\s*\n\s*"')
_ESCAPED_PAIR = re.compile(r'("?)\\"([\w-]+)\\"(\s*:\s*)\\"([^"\\\n]*)\\"("?)')
_NOT_A_RESPONSE_HEADER = re.compile(r"(?i)report.?only|http-?equiv|extension_pages")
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


@kept_on_owner
def writes_in(project: Project, path: str) -> tuple[Header, ...]:
    """Return the headers that a file writes. A value that cannot be read at all is one hole."""
    source = project.read(path)
    text = remaining = _without_comments(source)
    literal: list[Header] = []
    computed: list[tuple[Header, bool]] = []  # each with whether it stands where a header is given a value
    for found in _names_in(text):
        sighting = value_beside(source, text, *found.span())
        if sighting is None or (path.endswith(".json") and not _STARTS_A_STRING.match(text, found.start())):
            continue
        key, value = _KEYS[re.sub("[-_]", "", found[1].lower())], sighting.value
        if value and path.endswith(".sh") and _CONTINUED_STRING.search(value.span.text):
            value = Text(" ".join(value.value.replace('""', "").split()), value.span)
        if value and _PADDING in value.value:
            value = Text(value.value.replace(_PADDING, ""), value.span)
        if value and key in SIGNS and _is_one_word_of_a_call(value, text):
            value = None
        name = found[1] if "-" in found[1] else key.title()
        span = source.span(found.start(), max(found.end(), value.span.end) if value else found.end())
        if value is None or _is_only_a_part(key, value, text):
            computed.append((Header(name, value or Text(HOLE, span), span), sighting.may_be_set))
        elif sighting.is_set or _LOOKS_LIKE[key].match(value.value):
            literal.append(Header(name, value, span))
            remaining = remaining[: value.span.start] + " " * len(value.span.text) + remaining[value.span.end :]
    gathered: dict[str, Header] = {}
    for header, may_be_set in computed:
        if not may_be_set and _NOT_A_RESPONSE_HEADER.search(text):
            continue
        value = gathered_policy(header.key, source, remaining)
        if value and header.value.prefix and _is_inside(value.span, header.value.span):
            value = header.value  # no further part is in sight, so its holes stay
        elif value is None and may_be_set:
            value = _from_another_file(project, header) or header.value
        # Of a file's mentions, the one that is most like a write stands for the policy.
        if value and (may_be_set or header.key not in gathered):
            gathered[header.key] = Header(header.name, value, header.span)
    return tuple(sorted({header.value: header for header in (*gathered.values(), *literal)}.values(), key=_position))


def unnamed_policy_in(project: Project, path: str) -> Header | None:
    """Return the Permissions-Policy that a file's directives add up to, if the file names no header."""
    if not project.matches(path, SIGNS[PERMISSIONS_POLICY]):
        return None
    source = project.read(path)
    text = _without_comments(source)
    value = None if re.search(_ANY_POLICY_NAME, text) else gathered_policy(PERMISSIONS_POLICY, source, text)
    return Header("Permissions-Policy", value, value.span) if value else None


def _is_only_a_part(key: str, value: Text, text: str) -> bool:
    goes_on = value.value.endswith(HOLE) or _NEXT_PART.match(text, value.span.end)
    return not re.search(r"\w", value.prefix) or bool(goes_on and key in SIGNS)


def _is_one_word_of_a_call(value: Text, text: str) -> bool:
    """Return whether a string only helps to compute a policy, as in `config("security.policy")`."""
    return text[value.span.start - 2] == "(" and bool(re.fullmatch(r"[\w.:-]+", value.value))


def _is_inside(inner: Span, outer: Span) -> bool:
    return inner.source is outer.source and outer.start <= inner.start and inner.end <= outer.end + 1


def _position(header: Header) -> int:
    return header.span.start


def _without_comments(source: Source) -> str:
    text = _COMMENT.sub(lambda comment: re.sub(r"[^\r\n]", " ", comment[0]), with_line_feeds(source.text))
    text = _SHELL_APOSTROPHE.sub(lambda escape: "'".ljust(len(escape[0]), _PADDING), text)
    return _as_plain_json(text) if source.path.endswith(".sh") else text


def _as_plain_json(script: str) -> str:
    """Return a shell script, at the same length, with continued strings joined and the JSON in them unescaped."""
    joined = blanked(_CONTINUED_STRING, script)
    return _ESCAPED_PAIR.sub(
        lambda pair: f'{{"{pair[2]}" {pair[3]} "{pair[4]}"}}{" " * len(pair[5])}'.rjust(len(pair[0])), joined
    )


def _names_in(text: str) -> Iterator[re.Match[str]]:
    starts = (offset for _, offset in NAME_STEMS.places(folded(text)))
    nearby = (_NAME.search(text, max(0, start - len("header_")), start + _NAME_REACH) for start in starts)
    return iter({found.start(): found for found in nearby if found}.values())


def _from_another_file(project: Project, header: Header) -> Text | None:
    """Return the policy of the one file that spells out directives and shares an identifier with the write.

    A Permissions-Policy is distinctive enough to be taken without that, if no other file spells one out.
    """
    span = header.span
    if header.key not in SIGNS:
        return None
    statement = span.source.text[span.start + len(header.name) : span.end + _STATEMENT_REACH]
    code = re.sub(r"\w+(?:-\w+)+", "", statement)  # the name of the next header is no identifier
    identifiers = re.findall(r"\w*(?:csp|polic|permission)\w*", code, re.IGNORECASE)[:2]
    others = [path for path in project.ending(*SOURCE_ENDINGS) if path != span.path]
    related = [path for path in others if identifiers and project.mentions(path, *map(str.encode, identifiers))]
    if header.key == PERMISSIONS_POLICY:
        # Rows such as `camera: false` are common, so they count only in a related file or one for such settings.
        likely = (path for path in others if _SETTINGS_FILE.search(path) or project.matches(path, SIGNS[header.key]))
        found = _policies_in(project, related, header.key) or _policies_in(project, likely, header.key)
    else:
        found = _policies_in(project, (path for path in related if project.matches(path, SIGNS[CSP])), CSP)
    return found[0] if len({policy.value for policy in found}) == 1 else None


def _policies_in(project: Project, paths: Iterable[str], key: str) -> list[Text]:
    holders = (project.read(path) for path in paths if not exclusion_of(project, path))
    return [policy for source in holders if (policy := gathered_policy(key, source, _without_comments(source)))]
