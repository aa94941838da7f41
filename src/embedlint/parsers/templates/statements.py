"""This module determines whether the code between two delimiters writes, and whether it opens or closes a block."""

from __future__ import annotations

import re

from embedlint.parsers.templates.token import STRING, Token, TokenRole, depth_of

PHP_STRING = r""""(?:[^"\\]++|\\.)*+"|'(?:[^'\\]++|\\.)*+'|<<<['"]?(?P<label>\w++).*?(?:\n\s*+(?P=label)\b|\Z)"""
PHP_COMMENT = r"/\*.*?(?:\*/|\Z)|(?://|\#)(?:[^\n?]++|\?(?!>))*+"

_BRANCHING_TAGS = frozenset(
    {"if", "unless", "case", "switch", "for", "tablerow", "macro", "capture", "ifequal", "ifnotequal", "ifchanged"}
)
_SILENT_TAGS = frozenset(
    {"else", "elif", "elsif", "elseif", "when", "empty", "set", "assign", "with", "load", "extends", "import", "from"}
    | {"raw", "verbatim", "autoescape", "spaceless", "do"}
)
_BRANCHING_DIRECTIVES = frozenset(
    {"if", "unless", "isset", "switch", "for", "foreach", "forelse", "while", "auth", "guest", "can", "cannot"}
    | {"canany", "env", "production", "error", "session"}
)
_WRITING_DIRECTIVES = frozenset(
    {"yield", "livewire", "stack", "json", "js", "lang", "vite", "asset", "nonce", "cspnonce"}
)
_SILENT_DIRECTIVES = frozenset(
    {"else", "elseif", "case", "default", "break", "empty", "extends", "section", "push", "php", "component"}
    | {"class", "style", "checked", "selected", "disabled", "readonly", "required"}
)
_BRANCHING_LIBRARY_TAGS = frozenset({"if", "choose", "foreach", "list", "each", "switch", "authorize", "macro"})
_SILENT_LIBRARY_TAGS = frozenset({"else", "elseif", "when", "otherwise", "case", "set", "assign", "import"})


def tag(start: int, end: int, code: str) -> Token:
    """Classify `{% … %}` of Jinja, Django, Twig, Liquid and Nunjucks."""
    name = re.split(r"\W", code, maxsplit=1)[0]
    if code.startswith("#"):
        return Token(start, end, TokenRole.COMMENT)
    if name.removeprefix("end") in _BRANCHING_TAGS or name in ("block", "endblock"):
        return Token(start, end, TokenRole.SILENT, code, -1 if name.startswith("end") else 1, certain=name == "block")
    return Token(
        start, end, TokenRole.SILENT if name in _SILENT_TAGS or name.startswith("end") else TokenRole.OUTPUT, code
    )


def mustache(start: int, end: int, code: str) -> Token:
    """Classify `{{ … }}`, which in Handlebars and Go is also how blocks are written."""
    if re.match(r"~?!|[<%]\s*/\*", code):  # the second is how Hugo shows a shortcode
        return Token(start, end, TokenRole.COMMENT)
    code = code.strip("-~").strip()
    if code == "end" or code.startswith("/"):
        return Token(start, end, TokenRole.SILENT, code, -1)
    if re.match(r"[#^].|(?:if|range|with|define|block|for)\s", code):
        return Token(start, end, TokenRole.SILENT, code, 1, certain=code.startswith(("define", "block", "#>")))
    return Token(start, end, TokenRole.SILENT if re.match(r"else\b|\^|\$\w+\s*:?=", code) else TokenRole.OUTPUT, code)


def embedded(start: int, end: int, code: str) -> Token:
    """Classify `<% … %>` of ERB and EJS."""
    writes = code.startswith(("=", "-"))
    if code.startswith("#"):
        return Token(start, end, TokenRole.COMMENT)
    code = code.strip("=-_").strip()
    if code.startswith("#") and "\n" not in code:
        return Token(start, end, TokenRole.COMMENT)
    bare = re.sub(STRING, "", code)
    branches = bool(re.match(r"(?:if|unless|case|while|until|for)\b", bare)) and not re.search(r"\{\s*$|\}$", bare)
    yields = bool(re.search(r"\bdo\s*+(?:\|[^|]*+\|)?$", bare))
    depth = bare.count("{") - bare.count("}") or depth_of(branches or yields, re.search(r"(?:^|[\s;])end$", bare))
    silent = depth or not writes or re.match(r"els(?:e|if)\b|when\b", bare)
    certain = yields and not branches and (writes or bare.startswith("content_for"))
    return Token(start, end, TokenRole.SILENT if silent else TokenRole.OUTPUT, code, depth, certain)


def php(start: int, end: int, code: str, echoes: bool) -> Token:
    """Classify a block of PHP. Any call may print, so only control flow and assignments count as silent."""
    code = re.sub(f"(?s)({PHP_STRING})|{PHP_COMMENT}", lambda match: match[1] or " " * len(match[0]), code).strip()
    bare = re.sub(f"(?s){PHP_STRING}", "", code).lower()
    opened = bare.count("{") + len(
        re.findall(r"(?m)(?:^|[;{}])[ \t]*+(?:if|for|foreach|while|switch)\b.*\)\s*+:", bare)
    )
    depth = opened - bare.count("}") - len(re.findall(r"\bend(?:if|for|foreach|while|switch)\b", bare))
    silent = depth or re.match(r"$|\}|else|case\b|break\b|\$\w+\s*=", bare)
    writes = echoes or not silent or re.search(r"\b(?:echo|print)\b", bare)
    return Token(start, end, TokenRole.OUTPUT if writes else TokenRole.SILENT, code, depth)


def directive(start: int, end: int, name: str, code: str) -> Token | None:
    """Classify Blade's `@name(…)`, or return `None` for what only looks like one: `@media`, `@click`, a handle."""
    name = name.lower()
    if name.removeprefix("end") in _BRANCHING_DIRECTIVES:
        return Token(start, end, TokenRole.SILENT, code, -1 if name.startswith("end") else 1)
    if name in _WRITING_DIRECTIVES or name.startswith("include"):
        return Token(start, end, TokenRole.OUTPUT, code)
    return Token(start, end, TokenRole.SILENT, code) if name in _SILENT_DIRECTIVES or name.startswith("end") else None


def library_tag(start: int, end: int, written: str) -> Token:
    """Classify an element that the server replaces: `<c:if>` of JSP, `<#list>` of FreeMarker, `<.link>` of HEEx."""
    name = re.split(r"[:#@.]", re.split(r"[\s/>]", written.lstrip("</"), maxsplit=1)[0])[-1].lower()
    code, closes = written[1:-1].strip(), written.startswith("</")
    if name in _BRANCHING_LIBRARY_TAGS and not code.endswith("/"):
        return Token(start, end, TokenRole.SILENT, code, -1 if closes else 1)
    return Token(start, end, TokenRole.SILENT if closes or name in _SILENT_LIBRARY_TAGS else TokenRole.OUTPUT, code)


def smarty(start: int, end: int, code: str) -> Token:
    """Classify `{ … }` of Smarty and Latte."""
    name = re.split(r"\s", code.lstrip("/"), maxsplit=1)[0]
    if name in ("if", "foreach", "for", "section", "capture"):
        return Token(start, end, TokenRole.SILENT, code, -1 if code.startswith("/") else 1)
    writes = code.startswith(("$", "include", "url", "asset"))
    return Token(start, end, TokenRole.OUTPUT if writes else TokenRole.SILENT, code)
