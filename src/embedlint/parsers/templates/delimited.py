"""This module reads the languages whose syntax stands between delimiters: Jinja, Handlebars, Go, ERB, PHP and JSP.

A `.html` file does not say which of them it is written in, and the common ones do not clash, so those are read at once.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from functools import cached_property

from embedlint.parsers.templates import statements
from embedlint.parsers.templates.languages import COMMON
from embedlint.parsers.templates.token import STRING, Token, TokenRole, closing

# Beyond this, `{{` and `}}` are taken for braces of a script that happen to pair up.
MAX_EXPRESSION_LENGTH = 10_000

_MUSTACHE = r"\{\{(?:~?!--|-?\s?/\*|\{)?"
_JINJA = r"\{%|\{#(?![\w-]++\s*+\{)"  # `{#id {` is CSS
_EMBEDDED = r"<%(?:!?--)?"
_PHP = r"<\?(?:(?i:php)\b|=|(?=\s))"
_BLADE = r"\{\{(?:--)?|\{!!|@(?<![\w@/]@)[a-zA-Z]++"
_BUNDLER = r"%(?:[A-Z]{3,}+_[A-Z0-9_]++|sveltekit\.[\w.]++)%"
_ANY_COMMON = "|".join((_MUSTACHE, _JINJA, _EMBEDDED, _PHP, _BUNDLER))
_SMARTY_WORDS = "if|else|elseif|foreach|for|section|block|include|extends|layout|assign|var|literal|capture|url|asset"
_OPENERS = {
    "blade": f"{_PHP}|{_BLADE}",
    "php": _PHP,
    "erb": _EMBEDDED,
    "ejs": _EMBEDDED,
    "vue": r"\{\{",
    "heex": rf"{_EMBEDDED}|(?P<tag></?[.:]\w|<[A-Z][\w.]*\.[a-z])|(?P<brace>(?<==)\{{|\{{(?=@\w))",
    "jsp": rf"{_EMBEDDED}|(?P<tag></?\w++:\w)|(?P<brace>[$#]\{{)",
    "freemarker": r"<#--|(?P<tag></?[#@]\w)|(?P<brace>\$\{)",
    "smarty": rf"{_ANY_COMMON}|\{{\*|(?P<smarty>\{{(?=\$|/?(?:{_SMARTY_WORDS})[\s}}]))",
    COMMON: _ANY_COMMON,
}
_CLOSERS = {"{{": r"\}\}", "{{{": r"\}\}\}", "{%": r"%\}", "<%": "%>", "{!!": r"!!\}"}
_COMMENT_CLOSERS = {
    "{#": r"#\}",
    "{*": r"\*\}",
    "{{--": r"--\}\}",
    "{{!--": r"--~?\}\}",
    "{{~!--": r"--~?\}\}",
    "<%--": "--%>",
    "<%!--": "--%>",
    "<#--": "-->",
}
_GO_COMMENT_CLOSER = r"\*/\s?-?\}\}"
# Blocks whose body never reaches the browser as markup.
_HIDING_BLOCK = r"(comment|doc|highlight|schema)\b|(filter|apply)\s+(?:force_)?escape\b"
_PHP_CODE = rf"(?s)(?:{statements.PHP_STRING}|{statements.PHP_COMMENT}|[^?'\"/#<]++|(?!\?>).)*+"
_TAG_REST = rf"""(?:{STRING}|\{{(?:[^{{}}]|\{{[^{{}}]*+\}})*+\}}|\([^()<]*+\)|[^<>])*+>"""
_ONLY_DJANGO = r"\{%\s*+(?:load|csrf_token|blocktrans(?:late)?|(?:url|static)\s++['\"])"
_ELEMENT = r"(?i)<(?:script|iframe|input|form)[\s>]"


def delimited_tokens(text: str, language: str) -> Iterator[Token]:
    openers = re.compile(_OPENERS[language])
    scanner = _Scanner(text, is_guess=language in (COMMON, "smarty"))
    at = 0
    while match := openers.search(text, at):
        at = match.end()
        for token in scanner.tokens(match):
            yield token
            at = token.end


class _Scanner:
    def __init__(self, text: str, is_guess: bool) -> None:
        """Start a scan. `is_guess` is set when the file may not be in the language of an opener at all."""
        self.text = text
        self._is_guess = is_guess
        self._found: dict[str, re.Match[str] | None] = {}
        self._balanced = True

    def tokens(self, opener: re.Match[str]) -> Iterable[Token]:
        if opener[0].startswith("<?"):
            return self._php(*opener.span(), echoes=opener[0] == "<?=")
        token = self._token(opener)
        return [token] if token else []

    def _token(self, opener: re.Match[str]) -> Token | None:
        written, start, inside = opener[0], opener.start(), opener.end()
        if opener.lastgroup == "tag":
            rest = re.compile(_TAG_REST).match(self.text, inside, inside + MAX_EXPRESSION_LENGTH)
            return statements.library_tag(start, rest.end(), self.text[start : rest.end()]) if rest else None
        if opener.lastgroup:
            return self._braced(start, inside, opener.lastgroup == "smarty")
        if written[0] == "%":
            return Token(start, inside, TokenRole.OUTPUT, written[1:-1])
        if written[0] == "@":
            return self._directive(written[1:], start, inside)
        if written in _CLOSERS:
            return self._delimited(written, start, inside)
        closer = self._next(_COMMENT_CLOSERS.get(written, _GO_COMMENT_CLOSER), inside)
        if closer is None or (written in ("{#", "{*") and self._leaves_its_element(inside, closer.start())):
            return None
        line_end = self._next("\n", inside)
        if written == "{#" and line_end and line_end.start() < closer.start() and self._is_django:
            return None  # its comments end with their line
        return Token(start, closer.end(), TokenRole.COMMENT)

    @cached_property
    def _is_django(self) -> bool:
        return bool(re.search(_ONLY_DJANGO, self.text))

    def _next(self, pattern: str, at: int) -> re.Match[str] | None:
        """Find the next match and remember it, so that a file full of unclosed openers is still read in linear time."""
        known = self._found.get(pattern)
        if pattern not in self._found or (known and known.start() < at):
            self._found[pattern] = re.compile(pattern).search(self.text, at)
        return self._found[pattern]

    def _delimited(self, opener: str, start: int, inside: int) -> Token | None:
        closer = self._next(_CLOSERS[opener], inside)
        if not closer or (opener.startswith("{{") and closer.start() - inside > MAX_EXPRESSION_LENGTH):
            return None
        if (self._is_guess or opener.startswith("{{")) and self._holds_markup(inside, closer.start()):
            return None
        code, end = self.text[inside : closer.start()], closer.end()
        if opener == "<%":
            return statements.embedded(start, end, code)
        if opener != "{%":
            return statements.mustache(start, end, code)
        code = code.strip("-+~").strip()
        hiding = re.match(_HIDING_BLOCK, code)
        if hiding and (last := self._next(rf"\{{%[-+~]?\s*end{hiding[1] or hiding[2]}\s*[-+~]?%\}}", end)):
            return Token(start, last.end(), TokenRole.COMMENT)
        return statements.tag(start, end, code)

    def _leaves_its_element(self, start: int, end: int) -> bool:
        """Return whether a pair opens in a script or style and closes after it, as their own punctuation may."""
        edge = self._next(r"(?i)<(/?)(?:script|style)[\s>]", start)
        return bool(edge and edge[1] and edge.start() < end)

    def _holds_markup(self, start: int, end: int) -> bool:
        """Return whether delimiters only happen to pair up around markup.

        Real code has elements only in its strings.
        """
        if self._leaves_its_element(start, end):
            return True
        element = self._next(_ELEMENT, start)
        if not (element and element.start() < end) or self.text[start] in "!#":
            return False
        return end - start > MAX_EXPRESSION_LENGTH or bool(re.search(_ELEMENT, _without_strings(self.text[start:end])))

    def _braced(self, start: int, inside: int, is_smarty: bool) -> Token | None:
        end = closing(self.text, inside - 1, limit=MAX_EXPRESSION_LENGTH) if self._balanced else None
        self._balanced = end is not None
        if end is None:
            return None
        code = self.text[inside : end - 1].strip()
        return statements.smarty(start, end, code) if is_smarty else Token(start, end, TokenRole.OUTPUT, code)

    def _php(self, start: int, inside: int, echoes: bool) -> Iterable[Token]:
        from embedlint.parsers.templates.echoes import php_tokens

        closer = self._next(r"\?>", inside)
        if self._is_guess and (closer is None or self._leaves_its_element(inside, closer.start())):
            return []
        code = re.compile(_PHP_CODE).match(self.text, inside)
        assert code
        return php_tokens(self.text, start, inside, code.end(), echoes)

    def _directive(self, name: str, start: int, end: int) -> Token | None:
        arguments = re.compile(r"[ \t]*+(?=\()").match(self.text, end)
        if name == "php" and not arguments:
            last = self._next("@endphp", end)
            return statements.php(start, last.end(), self.text[end : last.start()], False) if last else None
        if arguments and self._balanced:
            closed = closing(self.text, arguments.end())
            self._balanced = closed is not None
            end = closed or end
        return statements.directive(start, end, name, self.text[start:end])


def _without_strings(code: str) -> str:
    return re.sub(r"""(?s)(["'`])(?:\\.|(?!\1).)*+\1""", "", code)
