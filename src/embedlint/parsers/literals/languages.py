"""Find the literal at a place, and check a draft's syntax, in each language that embedlint edits."""

from __future__ import annotations

import ast
import json
import re
import warnings
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, partial
from typing import TYPE_CHECKING

from embedlint.core.records import record
from embedlint.core.source import Source
from embedlint.parsers.grammars import parse
from embedlint.parsers.literals.quoting import (
    ATTRIBUTE,
    BARE_WORD,
    EITHER_QUOTE,
    VERBATIM,
    Quoting,
    with_backslashes,
    with_escaped_quote,
    without_escapes,
)
from embedlint.parsers.structured import ParseError, read_json, read_toml, yaml_documents

if TYPE_CHECKING:
    from tree_sitter import Node


class UnknownQuoting(Exception):
    """It cannot be determined how text has to be written at a place."""


@record
class Literal:
    start: int  # after the opening delimiter
    end: int  # before the closing one
    quoting: Quoting
    alternatives: tuple[Quoting, ...] = ()  # the quotings that could take its place
    content: Language | None = None  # the language of its text, where its position decides that
    parsed_value: str | None = None  # as the language's own parser reads it, where there is one


@record
class Language:
    # Given a text and a range in it, it returns the literal around the range, or `None` if the range is in code.
    literal_at: Callable[[str, int, int], Literal | None]
    # Given a text and a draft of it, it returns whether the draft's syntax is sound.
    accepts: Callable[[str, str], bool] = lambda text, draft: True


def delimited(text: str, start: int, end: int, quotings: Sequence[Quoting], value: str | None = None) -> Literal:
    """Return the literal that is written, with its delimiters, from `start` to `end`."""
    for quoting in quotings:
        if match := re.compile(f"(?s){quoting.opening}(?P<body>.*?){quoting.closing}").fullmatch(text, start, end):
            others = (other for other in quotings if other.replaceable and other.opening and other is not quoting)
            return Literal(*match.span("body"), quoting, tuple(others) if quoting.replaceable else (), None, value)
    raise UnknownQuoting


def around(literal: Literal, start: int, end: int) -> Literal | None:
    """Return the literal if it holds the range.

    A range that takes in the delimiters replaces the literal, and so is in code.
    """
    return literal if literal.start <= start and end <= literal.end else None


def _by_pattern(
    tokens: str, quotings: Sequence[Quoting], evaluate: Callable[[str], object] | None = None
) -> Callable[[str, int, int], Literal | None]:
    """Build a finder of literals.

    The pattern `tokens` matches comments as well as literals, and has the literals in its group 1.
    """

    def literal_at(text: str, start: int, end: int) -> Literal | None:
        token = next((token for token in re.finditer(tokens, text) if token.end() > start), None)
        if token is None or token.start() > start:
            return None
        if token[1] is None:
            raise UnknownQuoting
        try:
            value = str(evaluate(token[1])) if evaluate else None
        except (ValueError, SyntaxError) as error:
            raise UnknownQuoting from error
        return around(delimited(text, *token.span(1), quotings, value), start, end)

    return literal_at


def _by_parser(parse_text: Callable[[str], object]) -> Callable[[str, str], bool]:
    def accepts(text: str, draft: str) -> bool:
        try:
            with warnings.catch_warnings(action="ignore"):
                parse_text(draft)
        except (ParseError, SyntaxError, ValueError, RecursionError):
            return False
        return True

    return accepts


def _by_grammar(grammar: str, kinds: str, quotings: Sequence[Quoting], markup: Language | None = None) -> Language:
    """Describe a language by its grammar.

    `kinds` are the types of the grammar's strings. `markup` is the language of PHP's text outside its tags.
    """
    tree_of = lru_cache(2)(partial(parse, grammar))

    def literal_at(text: str, start: int, end: int) -> Literal | None:
        node = tree_of(text).descendant_for_byte_range(start, max(end, start + 1))
        while node and node.type not in ("template_substitution", "interpolation"):
            if node.is_error or node.type == "comment":
                raise UnknownQuoting
            if markup and node.type == "text":
                return markup.literal_at(text, start, end)
            if node.is_named and node.type in kinds.split():
                own = (VERBATIM,) if node.type.endswith("doc_body") else quotings
                if node.parent and node.parent.type == "jsx_attribute":
                    own = ATTRIBUTE
                return around(delimited(text, node.start_byte, node.end_byte, own), start, end)
            node = node.parent
        return None

    def accepts(text: str, draft: str) -> bool:
        """Accept a draft with no more faults than the text, since a grammar lacks some valid syntax."""
        return len(list(_faults(tree_of(draft)))) <= len(list(_faults(tree_of(text))))

    return Language(literal_at, accepts)


def _faults(root: Node) -> Iterator[Node]:
    pending = [root]
    while pending:
        node = pending.pop()
        if node.is_error or node.is_missing:
            yield node
        pending += (child for child in node.children if child.has_error or child.is_missing)


def _yaml_literal(text: str, start: int, end: int) -> Literal | None:
    import yaml

    tokens = yaml.scan(re.sub("[\udc80-\udcff]", "\ufffd", text), yaml.SafeLoader)
    try:
        token = next(token for token in tokens if isinstance(token, yaml.ScalarToken) and token.end_mark.index > start)
    except (yaml.YAMLError, StopIteration) as error:
        raise UnknownQuoting from error
    quotings = (_YAML_BLOCK,) if token.style in ("|", ">") else _YAML_QUOTINGS
    return around(delimited(text, token.start_mark.index, token.end_mark.index, quotings, token.value), start, end)


def _toml_value(token: str) -> object:
    import tomli

    return tomli.loads(f"key = {token}")["key"]


def _python_value(token: str) -> object:
    with warnings.catch_warnings(action="ignore"):
        return ast.literal_eval(token.lstrip("fF"))


def _parse_xml(text: str) -> object:
    from xml.etree.ElementTree import fromstring

    return fromstring(text)


_DOUBLE, _SINGLE = r'"(?:\\.|[^"\\])*+"', r"'(?:\\.|[^'\\])*+'"
_TRIPLE = r'''"""(?:\\.|[^\\])*?"{3,5}|\'\'\'.*?'{3,5}'''
# YAML often holds a server's config, with its backslashes. Braces would be a template's, and `$` Compose's.
_YAML_BLOCK = Quoting(r"[|>][^\r\n]*+", refused="{}$")
_YAML_QUOTINGS = (
    Quoting("'", "'", {"'": "''"}, refused="{}$", replaceable=True),
    Quoting('"', '"', {'"': '\\"', "\\": "\\\\"}, {"\n": "\\n"}, refused="{}$", replaceable=True),
    Quoting(refused="{}$", replaceable=True),
)
_JAVASCRIPT = ("string template_string", (*EITHER_QUOTE, with_backslashes("`")))
_CONFIG_WORDS = rf"(?s)#[^\r\n]*|({_DOUBLE}|{_SINGLE}|(?:\\.|[^\s;{{}}])++)"

JAVASCRIPT = _by_grammar("tree_sitter_typescript.language_tsx", *_JAVASCRIPT)
TYPESCRIPT = _by_grammar("tree_sitter_typescript.language_typescript", *_JAVASCRIPT)
GO = _by_grammar(
    "tree_sitter_go.language",
    "interpreted_string_literal raw_string_literal",
    (with_backslashes('"'), without_escapes("`")),
)
JAVA = _by_grammar(
    "tree_sitter_java.language",
    "string_literal",
    (Quoting('"""', '"""', {'"': '\\"'}), with_backslashes('"')),
)
CSHARP = _by_grammar(
    "tree_sitter_c_sharp.language",
    "string_literal verbatim_string_literal raw_string_literal interpolated_string_expression",
    (
        Quoting('(?P<quotes>"{3,})', "(?P=quotes)"),
        Quoting(r'(?:\$?@|@\$)"', '"', {'"': '""'}),
        Quoting(r'\$?"(?!"")', '"', {'"': '\\"'}),
    ),
)
RUBY = _by_grammar(
    "tree_sitter_ruby.language",
    "string heredoc_body bare_string string_array",
    (EITHER_QUOTE[0], with_escaped_quote("'"), Quoting(r"%[qQ]?[(\[{<]", r"[)\]}>]")),
)
PYTHON = Language(
    _by_pattern(
        rf"(?s)#[^\r\n]*|((?:\b[rRbBuUfF]{{1,2}})?(?:{_TRIPLE}|{_DOUBLE}|{_SINGLE}))",
        (
            Quoting("[rRuUfF]?(?P<quotes>\"\"\"|''')", "(?P=quotes)"),
            *EITHER_QUOTE,
            *(Quoting(f"[uUfF]{quote}", quote, {quote: f"\\{quote}"}) for quote in "\"'"),
            Quoting("[rR](?P<quote>[\"'])", "(?P=quote)"),
        ),
        _python_value,
    ),
    _by_parser(ast.parse),
)
JSON = Language(
    _by_pattern(rf"(?s)//[^\r\n]*|/\*.*?\*/|({_DOUBLE})", (with_backslashes('"'),), json.loads),
    _by_parser(lambda text: read_json(Source("", text))),
)
TOML = Language(
    _by_pattern(
        rf"(?s)#[^\r\n]*|({_TRIPLE}|{_DOUBLE}|'[^']*')",
        (
            Quoting('"""', '"""', {'"': '\\"'}),
            Quoting("'''", "'''"),
            EITHER_QUOTE[0],
            without_escapes("'", replaceable=True),
        ),
        _toml_value,
    ),
    _by_parser(lambda text: read_toml(Source("", text))),
)
YAML = Language(_yaml_literal, _by_parser(lambda text: yaml_documents(Source("", text))))
XML = Language(
    _by_pattern(
        r"""(?s)<!--.*?-->|<!\[CDATA\[.*?]]>|((?<=>)[^<]++|"[^"]*+"|'[^']*+')""",
        (*ATTRIBUTE, Quoting(escapes={"&": "&amp;", "<": "&lt;"}, has_entities=True)),
    ),
    _by_parser(_parse_xml),
)
PROPERTIES = Language(_by_pattern(r"(?m)^[ \t]*(?:[#!].*|[^\s=:]+[ \t]*[=:]?[ \t]*([^\r\n]*))", (VERBATIM,)))
HEADERS_FILE = Language(_by_pattern(r"(?m)^[ \t]*(?:#.*|[\w-]+[ \t]*:[ \t]*([^\r\n]*))", (VERBATIM,)))
NGINX = Language(_by_pattern(_CONFIG_WORDS, (*EITHER_QUOTE, BARE_WORD)))
APACHE = Language(
    _by_pattern(
        rf"(?m)^[ \t]*#.*|({_DOUBLE}|{_SINGLE}|\S++)".replace(r'[^"\\]', r'\\\r?\n|[^"\\\n]'),
        (with_escaped_quote('"'), with_escaped_quote("'"), BARE_WORD),
    )
)
HAPROXY = Language(
    _by_pattern(
        rf"#.*|((?:{_DOUBLE}|'[^'\n]*+'|\\.|[^\s#])++)",
        (with_escaped_quote('"'), without_escapes("'", replaceable=True), BARE_WORD),
    )
)
CADDY = Language(
    _by_pattern(
        rf"(?s)#[^\r\n]*|({_DOUBLE}|`[^`]*+`|<<(?P<marker>[\w-]+).*?(?P=marker)|\S++)",
        (with_escaped_quote('"'), without_escapes("`"), Quoting(r"<<(?P<marker>[\w-]++)", "(?P=marker)"), BARE_WORD),
    )
)
# A template's own code, whose escapes vary. Text that needs none can be written.
TEMPLATE_CODE = Language(
    _by_pattern(r"""("(?:\\.|[^"\\\r\n])*+"|(?<!\w)'(?:\\.|[^'\\\r\n])*+')""", tuple(map(without_escapes, "\"'")))
)


def php_around(markup: Language) -> Language:
    quotings = (Quoting('"', '"', {'"': '\\"'}, {"\\": "\\\\", "\n": "\\n"}, replaceable=True), with_escaped_quote("'"))
    return _by_grammar(
        "tree_sitter_php.language_php", "string encapsed_string heredoc_body nowdoc_body", quotings, markup
    )
