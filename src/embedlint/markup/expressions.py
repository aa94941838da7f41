"""This module determines what a template expression writes, as far as that can be determined without running it."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Mapping

from embedlint.core.source import Span
from embedlint.core.values import HOLE
from embedlint.parsers.templates.masks import Template

LITERAL = r"""(?:"([^"\\\n]*)"|'([^'\\\n]*)')"""

_WRAPPING = r"^(?:echo|print)\s+|;$|\|\s*+(?:safe|raw|e|escape|escapejs|safeURL|safeHTMLAttr)\b"
# How Hugo's shortcodes and Jekyll's includes name an argument.
_ARGUMENT = r"""^(?:\$?\.Get\s+"?|include\.)([\w-]+)"?$"""
_ENVIRONMENT = (
    r"""^(?:(?:ENV|\$_ENV|(?:get)?env|ENV\.fetch|System\.get_env)[\[(]["']|process\.env\.)(\w+)(?:["'][\])])?$"""
)
# A link helper with the name of a route. Rails makes the name a part of the helper's.
_NAMED_ROUTE = (
    r"""^(?:(?:request\.)?url_for|url|route|path|reverse)[\s(]++["']\.?([\w.:-]++)["']|^(\w+)_(?:path|url)\b"""
)
# A condition and the literals, each written as S, among which it chooses.
_CHOICE = re.compile(
    r"""(?sx) [^?]* \? \s*S\s* (?::\s*(?:S|nil|null))? \s*\)? | [^?]* (?:&&|\|\s*yesno:) \s*S
    | S \s+(?:if|unless)\b (?:(?!\belse\b).)* (?:else\s+S)? | if\s*\([^{};]*\) [\s{]* (?:echo|print)\s*S [\s;}]*"""
)
ROUTE = "route "  # before a route's name, among the variables
# Functions, tags, filters and variables that give an address on the site itself.
_OWN_ADDRESS = r"""(?x) (?<![\w$]) (?:
      url_for | static | static_\w+ | asset | asset_url | asset_path | \w+_asset | mix
    | javascript_path | javascript_url | relative_url | absolute_url | relURL | absURL | RelPermalink | Permalink
    | get_static_prefix | STATIC_URL | PUBLIC_URL | site\.baseurl | Site\.BaseURL | sveltekit\.assets
    | Url\.(?:Content|Action|Page) | plugins_url | plugin_dir_url | get_(?:template|stylesheet)_directory_uri
    | get_theme_file_uri | contextPath | Routes\.\w+ ) \b
    | ^(?:url|path|route|base_url|site_url|home_url|admin_url) \s*+ [("'] | \|\s*+url$ | ^(?:c|spring):url\b
    | ^[\w$.:\\>-]++ [\s(]++ ["'] /?[\w%@-] [\w/.%@-]* \.m?js\b  # any helper that is given a script's path"""


def assigned_in(template: Template) -> dict[str, str]:
    """Return variables that the template sets once, to a literal, outside any branch."""
    assignments = [
        (token, match)
        for token in template.tokens
        if (match := re.match(r"(?s)(?:set\s+|assign\s+|\$)(\w+)\s*:?=(.*)", token.code))
    ]
    counts = Counter(match[1] for _, match in assignments)
    return {
        match[1]: value
        for token, match in assignments
        if counts[match[1]] == 1
        and token.start not in template.branches
        and (value := _literal(match[2].strip(" \t;"))) is not None
    }


def items_looped_over(value: Span) -> list[str]:
    """Return the strings that a value such as `{{ url }}` takes in a loop over a list that its template spells out."""
    name = re.fullmatch(r"\{\{-?\s*(\w+)\s*(?:\|\s*\w+\s*)?-?\}\}", value.text)
    before = value.source.text[: value.start] if name else ""
    lists = re.findall(rf"\bfor\s+{name[1]}\s+in\s+(\w+|\[[^\]]*\])\s*-?%\}}", before) if name else []
    if lists and lists[-1].isidentifier():
        lists = re.findall(rf"\bset\s+{lists[-1]}\s*=\s*(.*?)\s*-?%\}}", value.source.text, re.DOTALL)
        lists = lists if len(lists) == 1 else []
    is_literal = lists and re.fullmatch(rf"\[(?:\s*{LITERAL}\s*,?)*\s*\]", lists[-1])
    return _literals(lists[-1]) if is_literal else []


def written_by(code: str, variables: Mapping[str, str]) -> str:
    code = re.sub(_WRAPPING, "", code).strip()
    route, code = re.match(_NAMED_ROUTE, code), re.sub(_ENVIRONMENT, r"\1", code)
    for name in (code, re.sub(_ARGUMENT, r"\1", code).lstrip("$.@"), route and ROUTE + (route[1] or route[2])):
        if name and name in variables:
            return variables[name]
    if own := re.fullmatch(r"""(?:url|site_url|home_url)\(\s*["'](/[\w/-]*)["']\s*\)""", code):
        return own[1]
    if (literal := _literal(re.sub(r"^~p|^templ\.(?:Safe)?URL\((.*)\)$", r"\1", code))) is not None:
        return literal
    return _own_address(code) if re.search(_OWN_ADDRESS, code) else HOLE


def may_write(code: str, attribute: str) -> bool:
    """Return whether an expression that stands among an element's attributes may write this one."""
    code = re.sub(_WRAPPING, "", code).strip()
    if _CHOICE.fullmatch(re.sub(LITERAL, "S", code).strip()) and HOLE not in "".join(
        map(interpolated, _literals(code))
    ):
        return any(re.search(rf"(?i)(?<![\w-]){attribute}(?![\w-])", literal) for literal in _literals(code))
    return attribute == "nonce" or "nonce" not in code.lower()


def thymeleaf_value(code: str, variables: Mapping[str, str]) -> str:
    """Return the value of a `th:` attribute: a link `@{…}`, a text `|…|`, a literal or a variable."""
    if found := re.fullmatch(
        r"\s*(?:@\{~?((?:/|https?:)[^(]*?)(?:\(.*\))?\}|(?:@\{)?\|(.*)\|\}?|'([^']*)'|(\$\{[\w.]+\}))\s*", code
    ):
        written = found[found.lastindex or 0]
        return re.sub(r"[$*#]?\{([^{}]*)\}", lambda part: variables.get(part[1], HOLE), written)
    return HOLE


def _literals(code: str) -> list[str]:
    return [match[1] or match[2] or "" for match in re.finditer(LITERAL, code)]


def _own_address(code: str) -> str:
    """Return the address that an asset helper gives.

    The helper decides the folder, so only the file's own name and folders are kept.
    """
    literals = _literals(code)
    if any(re.match(r"(?i)(?:https?:)?//", literal) for literal in literals):
        return (interpolated(literals[0]) or HOLE) if len(literals) == 1 else HOLE
    files = [literal for literal in literals if re.fullmatch(r"[\w@~./-]+\.(?:[cm]?[jt]sx?|html?|pdf)", literal)]
    joined = re.search(r"[~+]|\s\.\s|\b(?:append|prepend|add)\b", re.sub(LITERAL, "", code))
    return f"/{HOLE}/{files[0].lstrip('~./')}" if len(files) == 1 and not joined else f"/{HOLE}"


def _literal(code: str) -> str | None:
    match = re.fullmatch(LITERAL, code)
    return interpolated(match[1] or match[2] or "") if match else None


def interpolated(text: str) -> str:
    """Replace with a `HOLE` each part that Ruby, Twig or PHP interpolates inside quotes."""
    return re.sub(r"[#$]\{[^{}]*\}|\{\$[^{}]*\}|\$[A-Za-z_][\w>-]*", HOLE, text)
