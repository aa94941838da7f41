"""Gathers a policy from the directives that a file spells out, whatever code joins them.

Where a header's value is not a literal, its parts still are: strings such as `"camera=()"`, or rows of a table such as
`frameSrc: ["'self'"]`. Their shapes are distinctive enough to be read in any language.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from embedlint.core.alternatives import covering
from embedlint.core.groups import grouped
from embedlint.core.headers import CSP, PERMISSIONS_POLICY
from embedlint.core.source import Source
from embedlint.core.values import HOLE, Text
from embedlint.data.csp_words import KEYWORDS, SOURCE_LISTS
from embedlint.data.features import ENFORCED
from embedlint.hosting.common.nearby_values import INTERPOLATION
from embedlint.project.words import Words

# A file that holds such directives matches the pattern for their header.
SIGNS = {
    PERMISSIONS_POLICY: rb"(?:camera|microphone|geolocation|payment|tools)=[(*]",
    CSP: rb"(?:default|script|frame)(?:-src|Src|_src|_SRC)\b",
}


def _in_any_spelling(names: Iterable[str]) -> str:
    return "|".join(name.replace("-", "[-_]?") for name in sorted(names, key=lambda name: (-len(name), name)))


_NAMES = {name.replace("-", ""): name for name in (*SOURCE_LISTS, *ENFORCED)}
_STARTS_AN_ENTRY = r"""(?: ["'`,;:=] | ^ ) [ \t]* (?:-[ ])?"""
_LIST = r"""(?:(?:vec!|&|%w|\w+\.of|listOf|new[ ]?(?:string)?\[\])\s*)? [\[({]
    (?P<items>(?:=>\s*\[[^][]{0,400}\]|[^][(){}]){0,4000}+) [\])}]"""
_ROW = r"""["']? \]? \s* (?: => | [:=,] ) \s*"""
_PLACEHOLDER = rf"(?:{INTERPOLATION.pattern}|\{{\w*\}})"
_SOURCE = rf"""(?: \\?'{{1,2}} (?:[\w+/=-]|{_PLACEHOLDER})+ \\?'{{1,2}} | (?:{_PLACEHOLDER}|[\w*:/.@%-])+ )"""

_ALLOWLIST_CONSTANTS = {"self": "self", "all": "*", **dict.fromkeys(("none", "nil", "false", "deny", "empty"), "")}

_FEATURE_TEXT = re.compile(
    rf"""(?xm) {_STARTS_AN_ENTRY} (?P<name>{"|".join(sorted(ENFORCED))}) =
    (?: \( (?P<origins>[^()\n]{{0,500}}) \) | (?P<word>\*|self\b) )"""
)
# A feature's name may end an identifier, as in `DirectiveCamera`, and its allowlist may be a constant or arguments.
_FEATURE_ROW = re.compile(
    rf"""(?xi) (?: (?<![a-z-]) | (?-i:(?<=[a-z])(?=[A-Z])) ) (?P<is_method>(?<=\.))?
    (?P<name>{_in_any_spelling(ENFORCED)})
    (?: (?(is_method) (?:{_ROW})? | {_ROW}) {_LIST} | {_ROW} (?: ["'] (?P<word>'?(?:none|self)'?|\*|\(\)|\(self\)) ["']
    | [\w.:]*? (?P<constant>{"|".join(_ALLOWLIST_CONSTANTS)}) (?=[ \t]*[,;)}}\r\n]) ) )"""
)
_FIRST_WORDS = Words.of(name.partition("-")[0].encode() for name in sorted(ENFORCED))
_FEATURE_WORD = re.compile(rf"(?<![\w-])(?:{'|'.join(sorted(ENFORCED))})(?![\w-])")
_NAMES_IN_A_LIST = re.compile(r"""["'][a-z-]+["'](?=\s*[,\])}])|[%~][wi][\[(][\sa-z-]+""")
# As in `['none' => true, 'self' => false, 'origins' => []]`: the flags that are off, and the syntax around the rest.
_FLAG_SYNTAX = re.compile(r"""["'][\w*]+["']\s*=>\s*(?:false|\[)|=>\s*true|\]""")
_EMPTIES_A_NAME = re.compile(r"""(?:[}"']|%s|\$\w+)=\(\)""")
_DIRECTIVE = re.compile(rf"(?i)(?<![a-z-])(?P<name>{_in_any_spelling(SOURCE_LISTS)})(?![\w-])")
_DIRECTIVE_TEXT = re.compile(
    rf"""(?x) (?P<sources>(?:(?:\s|\\\r?\n)+{_SOURCE})+) \s* (?P<end> ; | \\?["'`]+ \s* (?:[,;\])}}]|$) )?""", re.M
)
# As in `policy += " data:"`, where the space shows that the string goes on with the last directive.
_APPENDED_SOURCES = re.compile(rf"""(?x) (?:[+.]=|<<|\.[aA]ppend\() \s* f?["`] (?P<sources>(?:[ ]+{_SOURCE})+)""")
_DIRECTIVE_ROW = re.compile(rf"""(?x) {_ROW} (?: {_LIST} | " (?P<words>[^"\n]*) " ) (?! \s* (?:\+|\.concat|\?) )""")
_ITEM = re.compile(r"""\s*(?:"([^"\n]*)"|'((?:\\'|[^'\n])*)'|`([^`\n]*)`|([^,]+?))\s*(?:,|\Z)""")
_BARE_SANDBOX = re.compile(r"""["'`;]\s*sandbox\s*["'`;]""")
_NEXT_ENTRY = 40  # characters within which the entry before or after the others is written
_NO_ORIGIN = ("", "none")
_LINE_COMMENT = re.compile(r"(?<=\s)(?://|#) [^\n]*")


class _Entry(NamedTuple):
    name: str
    values: list[str]
    start: int
    end: int


def gathered_policy(key: str, source: Source, text: str) -> Text | None:
    """Return the policy that the directives in `text` add up to. `text` is the source without its comments."""
    if key == PERMISSIONS_POLICY:
        entries = [*_feature_texts(text), *_feature_names(text)] or list(_feature_rows(text))
        template, separator = "{}=({})", ", "
    elif key == CSP:
        entries, template, separator = list(_directives(text)), "{} {}", "; "
    else:
        return None
    readable = [entry for entry in entries if entry.values != [HOLE]]
    if not readable:
        return None
    # A directive that is written twice, as for two environments, keeps the values that both have.
    spellings = grouped((entry.name, template.format(entry.name, " ".join(entry.values))) for entry in entries)
    span = source.span(min(entry.start for entry in readable), max(entry.end for entry in readable))
    directives = list(map(covering, spellings.values()))
    # It has no list of sources, but it is what marks a policy for uploads, which no page gets.
    if key == CSP and _BARE_SANDBOX.search(text, max(0, span.start - _NEXT_ENTRY), span.end + _NEXT_ENTRY):
        directives.append("sandbox")
    return Text(separator.join(directives), span)


def _feature_texts(text: str) -> Iterator[_Entry]:
    for found in _FEATURE_TEXT.finditer(text):
        written = re.sub(_PLACEHOLDER, HOLE, found["word"] or found["origins"]).replace("\\", "").replace('""', '"')
        origins = [word if re.fullmatch(r'self|\*|"[^"]+"', word) else HOLE for word in written.split()]
        yield _Entry(found["name"], origins, found.start("name"), found.end())


def _feature_names(text: str) -> Iterator[_Entry]:
    """Yield the features of a list of names, where code gives each name an empty allowlist."""
    for names in _NAMES_IN_A_LIST.finditer(text) if _EMPTIES_A_NAME.search(text) else ():
        yield from (_Entry(found[0], [], *found.span()) for found in _FEATURE_WORD.finditer(text, *names.span()))


def _feature_rows(text: str) -> Iterator[_Entry]:
    end = 0
    # Trying the pattern at every place of a long file is slow.
    for start in sorted({start for _, start in _FIRST_WORDS.places(text.encode("ascii", "replace").lower())}):
        if start < end or not (found := _FEATURE_ROW.match(text, start)):
            continue
        end = found.end()
        if found["items"] is not None:
            items = _items(_FLAG_SYNTAX.sub("", found["items"]))
        else:
            items = [found["word"] or _ALLOWLIST_CONSTANTS[found["constant"].lower()]]
        words = [item.strip("'\"() ") for item in items]
        origins = [word if word in ("self", "*", HOLE) else f'"{word}"' for word in words if word not in _NO_ORIGIN]
        if all(origin.startswith(("self", "*", HOLE, '"http')) for origin in origins):
            yield _Entry(_standard_name(found), origins, *found.span())


def _directives(text: str) -> Iterator[_Entry]:
    """Yield an entry for each mention of a directive. Any use but a literal one may add sources."""
    for found in _DIRECTIVE.finditer(text):
        name, sources, end = _standard_name(found), [HOLE], found.end()
        if row := _DIRECTIVE_ROW.match(text, found.end()):
            items = _items(row["items"]) if row["words"] is None else [re.sub(_PLACEHOLDER, HOLE, row["words"])]
            sources, end = [_quoted(word) for item in items for word in item.split()] or [HOLE], row.end()
        elif found[0] == name and (written := _DIRECTIVE_TEXT.match(text, found.end())):
            spelled = (
                written["sources"] if written["end"] == ";" else written["sources"] + _appended(text, written.end())
            )
            words = re.sub(_PLACEHOLDER, HOLE, spelled).replace("\\", "").replace("''", "'").split()
            sources = [word if re.search(r"[':.*]", word) else HOLE for word in words]
            sources, end = sources if written["end"] else [*sources, HOLE], written.end("sources")
        elif "-" not in found[0] and name in ("base-uri", "form-action"):
            continue  # an ordinary identifier
        yield _Entry(name, list(dict.fromkeys(sources)), found.start(), end)


def _appended(text: str, start: int) -> str:
    """Return the sources that later statements add to a directive, under whatever condition, before the next one."""
    following = _DIRECTIVE.search(text, start)
    appended = _APPENDED_SOURCES.finditer(text, start, following.start() if following else len(text))
    return "".join(found["sources"] for found in appended)


def _items(written: str) -> list[str]:
    """Return the strings of a list. A constant such as `SELF` is its keyword, and any other code is a hole."""
    items = []
    for *quoted, code in _ITEM.findall(_LINE_COMMENT.sub("", written).strip()):
        keyword = re.split(r"[.:]", code)[-1].lower().replace("_", "-")
        if code.strip():
            items.append(keyword if keyword in KEYWORDS else HOLE)
        else:
            items.append(re.sub(_PLACEHOLDER, HOLE, "".join(quoted)).replace("\\", ""))
    return items


def _quoted(source: str) -> str:
    return f"'{source}'" if source in KEYWORDS else source


def _standard_name(found: re.Match[str]) -> str:
    return _NAMES[re.sub("[-_]", "", found["name"].lower())]
