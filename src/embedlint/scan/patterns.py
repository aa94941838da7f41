"""This module lists the candidates in a file by their spelling. It knows no framework and parses nothing."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache
from itertools import chain, islice
from typing import NamedTuple

from embedlint import markup
from embedlint.core.candidates import Candidate, CandidateKind
from embedlint.core.groups import grouped
from embedlint.core.source import decode
from embedlint.data.feature_calls import CALLS
from embedlint.data.features import ENFORCED
from embedlint.data.file_types import BINARY_SUFFIXES
from embedlint.data.vendors import PACKAGES, package_named
from embedlint.parsers import javascript
from embedlint.parsers.templates.languages import MARKDOWN_SUFFIXES, UNREAD
from embedlint.project.facts import fact
from embedlint.project.words import Words, folded
from embedlint.scan.tags import element_call_at, tag_around
from embedlint.scripts.frame_components import FRAME_COMPONENT_DEFINITION, FRAME_COMPONENT_USE

PROGRAM_SUFFIXES = (
    *(".py", ".rb", ".go", ".rs", ".ex", ".exs", ".erl", ".gleam", ".java", ".kt", ".groovy", ".scala", ".cs", ".fs"),
    *(".vb", ".clj", ".cljs", ".cljc", ".lua", ".pl", ".pm", ".swift", ".dart", ".elm", ".hs", ".ml", ".cr", ".nim"),
    *(".zig", ".coffee", ".res", ".r", ".jl", ".module", ".theme", ".svg", ".rst", ".adoc"),
)
DATA_SUFFIXES = (".json", ".yml", ".yaml", ".toml")
_TEXT_SUFFIXES = (*javascript.SUFFIXES, *markup.SUFFIXES, *MARKDOWN_SUFFIXES, *UNREAD, *PROGRAM_SUFFIXES)
_TEMPLATE_FOLDER = r"(?:^|/)(?:templates?|tpl|tmpl|views|partials|_?includes|_?layouts)/(?:[^/]+/)?[^/]+\.\w+$"
_NO_TEMPLATES = (*BINARY_SUFFIXES, ".css", ".scss", ".map", ".po")
_LOCK_FILE = r"(?:[-.]lock|shrinkwrap)\.(?:json|ya?ml)$"

FIELD_AS_DATA = "data"  # the subject of a field that is a row of a table, from which a component draws a form
MAX_MATCHES = 1_000  # in one file
_REACH = 200  # characters on each side of a word, within which its pattern must match
_QUOTE = r"""\\?["'`]"""
_CALLED = r"\s*(?:\?\.)?\("
_DISTINCT_METHODS = ("getUserMedia", "getDisplayMedia", "getCurrentPosition", "watchPosition")
# Some languages write elements as calls or lists: `iframe { src: … }`, `[:iframe {:src …}]`, `tag.iframe(src: …)`.
_ELEMENT_AS_CALL = (
    r"""(?<![<\w/-]){}(?:["']?(?:\s*[({{]|\s\[|,)|[ ](?=src))[^<>;]{{0,120}}?(?<![\w.-]):?[sS]rc\b["']?\s*[:=("]"""
)
_SCRIPT_ADDRESS = re.compile(r"""(?:https?:|(?<=["'`]))//[\w.-]+\.\w+/[^\s"'`<>()\\]{1,300}?\.m?js(?=[?"'`\s\\]|\Z)""")
_SOURCE_BROWSERS = re.compile(r"//(?:www\.)?(?:github\.com|gitlab\.com|npmjs\.com|[\w.]+\.wikipedia\.org)/")


class FileScan(NamedTuple):
    candidates: tuple[Candidate, ...]
    is_complete: bool  # false past `MAX_MATCHES`


class _Pattern(NamedTuple):
    words: str  # in lower case, with `|` between them; the quick search looks for these
    kind: CandidateKind
    regex: str  # what must be written around one
    subject: str = ""


_ELEMENT_PATTERNS = (
    _Pattern("<iframe", CandidateKind.FRAME, r"""<(?:iframe|IFRAME)(?=[\s{$<]|\\n)|(?<=\(["'])<iframe(?=/?>)"""),
    _Pattern("iframe", CandidateKind.FRAME, rf"createElement\w*\((?:[^(),]*,)?\s*{_QUOTE}(?i:iframe){_QUOTE}"),
    _Pattern("iframe", CandidateKind.FRAME, FRAME_COMPONENT_DEFINITION),
    _Pattern("iframe", CandidateKind.FRAME, FRAME_COMPONENT_USE),
    _Pattern("iframe", CandidateKind.FRAME, _ELEMENT_AS_CALL.format("(?i:iframe)")),
    _Pattern(
        "allow=|allow =|allow:|allow(|allow\"|allow'",
        CandidateKind.FRAME,
        rf"""(?<![\w-])allow["']?\]?\s*(?:=>?|[:,(])\s*\{{?\s*{_QUOTE}+\s*(?:{"|".join(sorted(ENFORCED))})(?![\w-])""",
    ),
    _Pattern("<script", CandidateKind.SCRIPT, r"<(?i:script)\s(?=[^<>]*?(?<![\w-])(?i:src|href)\s*=)"),
    _Pattern("createelement", CandidateKind.SCRIPT, rf"createElement\w*\((?:[^(),]*,)?\s*{_QUOTE}(?i:script){_QUOTE}"),
    _Pattern(
        "script(|script{|script {|script,|script src|script\"|script'",
        CandidateKind.SCRIPT,
        _ELEMENT_AS_CALL.format("[sS]cript") + rf"\s*{_QUOTE}(?:https?:)?//",
    ),
    _Pattern("registertool", CandidateKind.TOOL, rf"\.registerTool{_CALLED}"),
    _Pattern("providecontext", CandidateKind.TOOL, rf"\.provideContext{_CALLED}"),
    _Pattern("toolname", CandidateKind.TOOL, rf"\stoolname=(?:{_QUOTE}|\{{)"),
    _Pattern(
        "type=password|\"password|'password",
        CandidateKind.FIELD,
        rf"(?<![\w\[-])(?:(?i:type)=|Type\(|type_ )(?:{_QUOTE})*(?i:password)\b",
    ),
    _Pattern("\"password|'password", CandidateKind.FIELD, r"""\btype: *["']password["'](?=\s*[,}])""", FIELD_AS_DATA),
    _Pattern("cc-", CandidateKind.FIELD, rf"(?<![\w\[-])(?i:autocomplete)={_QUOTE}+[\w ]*cc-(?:number|csc|exp)"),
)


def is_scanned(path: str) -> bool:
    """Return whether a file is of a kind that can put something into a page."""
    name = path.lower()
    if name.endswith(DATA_SUFFIXES):
        return not re.search(_LOCK_FILE, name)
    is_placed_like_a_template = ".html." in name or bool(re.search(_TEMPLATE_FOLDER, name))
    return name.endswith(_TEXT_SUFFIXES) or (is_placed_like_a_template and not name.endswith(_NO_TEMPLATES))


@fact
def candidates_in(data: bytes) -> FileScan:
    """Return a file's candidates in order. Several spellings in one element are one candidate."""
    text = decode(data)
    found: dict[tuple[CandidateKind, int], Candidate] = {}
    matches = list(islice(chain(_script_addresses(text), _pattern_matches(text)), MAX_MATCHES + 1))
    for candidate in matches[:MAX_MATCHES]:
        is_element = candidate.kind not in (CandidateKind.SDK, CandidateKind.FEATURE)
        if is_element and (tag := tag_around(text, candidate.start)):
            candidate = candidate._replace(start=tag.start(), end=tag.end())
        elif candidate.kind is CandidateKind.FRAME and (call := element_call_at(text, candidate.start)):
            candidate = candidate._replace(end=call.end())
        found.setdefault((candidate.kind, candidate.start), candidate)
    outermost: list[Candidate] = []
    for candidate in sorted(found.values(), key=lambda candidate: candidate.start):
        is_inside_last = outermost and outermost[-1].kind is candidate.kind and candidate.start < outermost[-1].end
        if not is_inside_last:
            outermost.append(candidate)
    return FileScan(tuple(outermost), len(matches) <= MAX_MATCHES)


def _script_addresses(text: str) -> Iterator[Candidate]:
    """Yield each absolute address of a script file, since any library or setting may load it."""
    for slashes in re.finditer(r"//[\w.-]++/[^\s\"'`<>]{1,300}?\.m?js\b", text):
        address = _SCRIPT_ADDRESS.search(text, max(0, slashes.start() - len("https:")), slashes.end() + 1)
        if address and not _SOURCE_BROWSERS.match(slashes[0]):
            yield Candidate(CandidateKind.SCRIPT, *address.span(), address[0])


def _pattern_matches(text: str) -> Iterator[Candidate]:
    words, patterns = _patterns_by_word()
    for word, at in words.places(folded(text)):
        for pattern in patterns[word]:
            for match in re.compile(pattern.regex).finditer(text, max(0, at - _REACH), at + _REACH):
                if match.start() <= at < match.end() and _is_plausible(pattern, match, text):
                    is_sdk = pattern.kind is CandidateKind.SDK
                    subject = (package_named(match[1]) or "") if is_sdk else pattern.subject
                    yield Candidate(pattern.kind, *match.span(), subject)


def _is_plausible(pattern: _Pattern, match: re.Match[str], text: str) -> bool:
    """Return whether a match may be about WebMCP.

    Server-side MCP and other agents' plug-ins have a `registerTool` too.
    """
    return pattern.kind is not CandidateKind.TOOL or "toolname" in match[0] or "odelContext" in text


@cache
def _patterns_by_word() -> tuple[Words, dict[bytes, list[_Pattern]]]:
    patterns = [*_ELEMENT_PATTERNS, *map(_feature_pattern, CALLS)]
    for package in PACKAGES:
        imported = rf"""(?:\bfrom|\bimport\s*\(?|\brequire\s*\()\s*["']({re.escape(package)}(?:/[\w./-]+)?)["']"""
        patterns.append(_Pattern(f"\"{package}|'{package}".lower(), CandidateKind.SDK, imported))
    by_word = grouped((word.encode(), pattern) for pattern in patterns for word in pattern.words.split("|"))
    return Words.of(by_word), by_word


def _feature_pattern(call: str) -> _Pattern:
    *owners, name = call.split(".")
    if not owners:
        word, regex = name, rf"(?:\bnew\s+(?:window\.)?|\bwindow\.){name}{_CALLED}"
    elif not owners[-1] or name in _DISTINCT_METHODS:
        word, regex = name, rf"\.{name}{_CALLED}"
    else:
        word, regex = owners[-1], rf"\b{owners[-1]}[?!]?\.{name}{_CALLED}"
    return _Pattern(word.lower(), CandidateKind.FEATURE, regex, call)
