"""This module parses text with a tree-sitter grammar."""

from __future__ import annotations

import re
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tree_sitter import Node, Parser


def parse(grammar: str, text: str) -> Node:
    """Return the root of a tree whose offsets count characters. `grammar` is "module.function"."""
    # A NUL is legal in a string or a comment, but tree-sitter takes it for the end of the file.
    is_plain = text.isascii() and "\0" not in text
    one_byte_each = text if is_plain else re.sub(r"[^\x01-\x7f]", _ascii_stand_in, text)
    return _parser(grammar).parse(one_byte_each.encode()).root_node


def _ascii_stand_in(match: re.Match[str]) -> str:
    return " " if match[0].isspace() or match[0] == "\ufeff" else "_"


@cache
def _parser(grammar: str) -> Parser:
    from tree_sitter import Language, Parser

    module, _, function = grammar.partition(".")
    return Parser(Language(getattr(import_module(module), function)()))
