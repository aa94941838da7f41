"""This module reads the other templates that a template pulls in, and the named parts that it offers to them."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Iterator

from embedlint.core.content import BlockEdge, Include, Item
from embedlint.core.source import Span
from embedlint.core.values import Text
from embedlint.markup.expressions import LITERAL, interpolated
from embedlint.parsers.templates import front_matter
from embedlint.parsers.templates.languages import COMMON, language_of
from embedlint.parsers.templates.masks import Template
from embedlint.parsers.templates.statements import PHP_COMMENT, PHP_STRING

RAILS_IMPORT_MAP = "config/importmap.rb"
# One of these is in every file, in lower case, from which this module gets anything.
PREFILTER_WORDS = (
    *(b"include", b"extends", b"layout", b"partial", b"render", b"template", b"require", b"embed", b"component"),
    *(b"{{>", b"{{#>", b"{{~>", b"get_header", b"get_footer", b"get_sidebar", b"endblock", b"define", b"templ "),
    *(b"<x-", b"livewire", b"th:replace", b"th:insert", b"th:fragment", b":import", b"importmap_tags", b"masterpage"),
)

# In these patterns, `name` or `bare` is the template. The other groups say what kind of call it is: one of a
# `layout`, one that is `maybe` made, or one that is `optional` because it may name something other than a template.
_NAME = r"""["'](?P<name>[^"'\n]++)["']"""
_WHOLE_NAME = _NAME + r"(?!\s*+[.~+]\s*+[$\w'\"])"  # not the first part of a concatenation
_COMMON = (
    r"^(?:(?P<layout>extends|layout)|include|include_relative|include_cached|embed|render|(?P<defined>template)|partial"
    rf"|partialCached)[\s(]++(?:file=)?{_WHOLE_NAME}"
    r"""|^(?:\#?>\s*+["']?|include(?:_relative|_cached)?\s++(?=[\w./-]+\.(?:html?|liquid|latte)\b))(?P<bare>[\w./-]++)"""
)
_IN_CODE = {
    "blade": r"@(?:(?P<layout>extends)|include|component|(?P<optional>includeIf|livewire)"
    rf"|(?P<maybe>include(?:When|Unless)))\s*+\((?(maybe)[^\n]*?,)\s*+{_WHOLE_NAME}",
    "php": r"\b(?:include|require)(?:_once)?\b[\s(]*+(?:[A-Z_]++\s*+\.|\w++\(\s*+\w*+\s*+\)\s*+\.)?\s*+"
    + _WHOLE_NAME
    + r"""|\bget_(?:(?P<bare>header|footer|sidebar)\(|template_part\(\s*+["'](?P<slug>[\w/-]++)["']\s*+,?)"""
    r"""\s*+(?:["'](?P<variant>[\w-]++)["'])?""",
    "erb": rf"^render\b[\s(]*+(?:(?:partial|template|layout):\s*+|:partial\s*+=>\s*+)?{_WHOLE_NAME}"
    r"|^javascript_(?P<import_map>importmap_tags)",
    "ejs": rf"^(?:include|(?P<layout>layout))\s*+\(\s*+{_WHOLE_NAME}|^include\s++(?P<bare>[\w./-]++)$",
    "razor": rf"\bHtml\.(?:Render)?Partial(?:Async)?\(\s*+{_WHOLE_NAME}",
    "jsp": r"^(?:@\s*+include\s++file|jsp:include\s++page|c:import\s++url"
    rf"|(?P<layout>@[^%]*?\bMasterPageFile))\s*+=\s*+(?!.(?:https?:)?//){_NAME}",
    "freemarker": rf"^#(?:include|(?P<maybe>import))\s++{_NAME}",
    "heex": rf"^render[\s(]++(?:[\w.]++,\s*+)?{_NAME}",
}
_IN_TEXT = {
    "razor": rf"\b(?P<layout>Layout)\s*+=\s*+{_NAME}|<partial\s++name=\"(?P<bare>[^\"@]++)\"",
    "blade": r"<(?:x-(?P<optional>(?!slot\b))|(?P<livewire>livewire:))(?P<bare>[\w.-]++)(?=[\s/>])[^<>]*+",
    COMMON: rf"<!--\s*+\#include\s++(?:virtual|file)={_NAME}"
    r"""|\b(?:(?P<layout>layout[:-]decorate)|th[:-](?:replace|insert|include))\s*+=\s*+["'](?:~\{)?\s*+"""
    r"(?P<bare>[\w./-]++)(?:\s*+::\s*+(?P<fragment>[\w-]*+)|(?=\s*+[}\"'(]))",
}
_SHORTCODE = r"^[<%]\s*+(?P<shortcode>\w[\w/-]*+)"
_PHP_STATEMENT = rf"(?s)(?:{PHP_STRING}|{PHP_COMMENT}|[^;])*+"
_NAMED_ARGUMENT = re.compile(rf"""(\w++)["']?\s*+(?:=>|[=:])\s*+{LITERAL}(?!\s*+[.~+|])""")


def included_items(template: Template, is_markdown: bool) -> Iterator[tuple[int, Item]]:
    """Yield a template's includes and block edges, each with its offset."""
    source, language = template.source, language_of(template.source.path)
    in_code = re.compile(_IN_CODE.get(language, _COMMON))
    for token in (token for token in template.tokens if token.code):
        span, conditional = source.span(token.start, token.end), token.start in template.branches
        if is_markdown and (shortcode := re.match(_SHORTCODE, token.code)):
            name = Text(f"shortcodes/{shortcode[1]}", span)
            yield (
                token.start,
                Include(name, optional=True, arguments=_shortcode_arguments(token.code[shortcode.end() :])),
            )
        for match in in_code.finditer(token.code):
            rest = token.code[match.end() :]
            statement = re.match(_PHP_STATEMENT, rest) if language == "php" else None  # a block may be a whole file
            yield token.start, _include(match, span, language, conditional, statement[0] if statement else rest)
    for match in re.finditer(_IN_TEXT.get(language, _IN_TEXT[COMMON]), template.html):
        span = source.span(*match.span())
        yield span.start, _include(match, span, language, span.start in template.branches, span.text)
    layout = re.search(r"""[\r\n]layout:[ \t]*["']?([\w./-]+)""", source.text[: front_matter(source.text)])
    if layout and layout[1] not in ("null", "none", "false", "nil"):
        yield 0, Include(Text(layout[1], source.span(*layout.span(1))), layout=True, optional=is_markdown)
    yield from _named_blocks(template)
    yield from _fragments(template)


def _include(match: re.Match[str], within: Span, language: str, conditional: bool, rest: str) -> Include:
    groups = {name: text for name, text in match.groupdict().items() if text is not None}
    written = groups.get("name") or groups.get("bare") or groups.get("slug") or ""
    target = interpolated(written).replace("\\", "/").removeprefix("~/")
    if "import_map" in groups:
        target = RAILS_IMPORT_MAP
    elif language == "blade":
        target = _blade_view(target, match[0])
    elif language == "php":
        target = "-".join(filter(None, (target.removeprefix("/"), groups.get("variant"))))  # the slash follows __DIR__
    else:
        target = re.sub(r"^(\w+):(?=\w)", r"\1/", target)  # Pyramid's `package:templates/page.html`
    is_blade_layout = match[0].startswith("<x-") and "layout" in target
    may_be_code = not groups.keys().isdisjoint(("optional", "livewire", "defined", "import_map"))
    return Include(
        Text(target, within.narrow(written)),
        layout="layout" in groups or match[0].startswith("#>") or is_blade_layout,
        conditional=conditional or "maybe" in groups,
        optional=(may_be_code and not is_blade_layout) or written.startswith("mail::"),  # Laravel's parts of a mail
        fragment=target if "defined" in groups else groups.get("fragment", ""),
        arguments=tuple(
            (match[1], interpolated(match[2] or match[3] or "")) for match in _NAMED_ARGUMENT.finditer(rest)
        ),
    )


def _blade_view(name: str, call: str) -> str:
    name = name.rpartition("::")[2].replace(".", "/")
    if call.startswith("<x-"):
        return f"layouts/{name.removesuffix('-layout')}" if name.endswith("-layout") else f"components/{name}"
    return f"livewire/{name}" if call[1:].startswith("livewire") else name


def _shortcode_arguments(written: str) -> tuple[tuple[str, str], ...]:
    """Return a shortcode's arguments. Those without a name go by their position, and quotes are optional."""
    found = re.findall(r"""(?:([\w-]++)=)?(?:"([^"]*+)"|`([^`]*+)`|(\S++))""", written[:-1].removesuffix("/"))
    return tuple((name or str(place), "".join(value)) for place, (name, *value) in enumerate(found))


def _named_blocks(template: Template) -> Iterator[tuple[int, Item]]:
    supers = [token.start for token in template.tokens if re.match(r"(?:super|parent)\(\)|block\.super\b", token.code)]
    for block in (block for block in template.blocks if block.certain):
        opener = template.tokens_in(block.start, block.start + 1)[0]
        if named := re.match(r"""block\s+(\w+)|define\s+"([^"]+)""", opener.code):
            keeps_parent = bisect_left(supers, block.start) < bisect_left(supers, block.end)
            yield block.start, BlockEdge(named[1] or named[2], True, keeps_parent, is_fragment=not named[1])
            yield block.end - 1, BlockEdge(named[1] or named[2], False)


def _fragments(template: Template) -> Iterator[tuple[int, Item]]:
    """Yield the edges of Thymeleaf's fragments, each of which ends with the end tag that balances its start tag."""
    html = template.html
    if "th:fragment" not in html:
        return
    for found in re.finditer(r"""<([\w:]++)[^<>]*?\sth:fragment=["']([\w-]++)""", html):
        depth, end = 0, len(html)
        for tag in re.compile(rf"<(/?){found[1]}[\s>]").finditer(html, found.start()):
            depth += -1 if tag[1] else 1
            if depth == 0:
                end = tag.end()
                break
        yield found.start(), BlockEdge(found[2], True, is_fragment=True)
        yield end - 1, BlockEdge(found[2], False)
