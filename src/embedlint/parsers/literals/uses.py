"""Determine whether a JavaScript literal has any use besides one option."""

from __future__ import annotations

import re
from collections.abc import Iterable

from embedlint.core.source import Source, Span
from embedlint.parsers.components import code_of
from embedlint.parsers.javascript import MODULE_SUFFIXES, WRAPPERS, Code, part, uses_of

_PASSES_ON = ("string_fragment", "string", "template_string", "array", "spread_element", "identifier", *WRAPPERS)


def is_only_used_as(literal: Span, option: str, sources: Iterable[Source]) -> bool:
    """Return whether the literal goes nowhere but into `option: …`, and no code reads that option back."""
    name = re.escape(option)
    reading = re.compile(rf"""\.{name}\b|\[["']{name}["']\]|[{{,]\s*{name}\s*[,}}=]""")
    if not option or any(reading.search(source.text) for source in sources):
        return False
    return _leads_to_option(_code_around(literal), literal.start, option, literal.source.text)


def _code_around(literal: Span) -> Code:
    source = literal.source
    if source.path.lower().endswith(MODULE_SUFFIXES):
        return code_of(source)
    scripts = re.finditer(r"(?is)<script\b[^>]*>(.*?)(?:</script|\Z)", source.text)
    script = next((script for script in scripts if script.end() > literal.start), None)
    return Code(source, " " * script.start(1) + script[1] if script else "")


def _leads_to_option(code: Code, position: int, option: str, whole_file: str) -> bool:
    holder = next((node for node in code.around(position) if node.is_named and node.type not in _PASSES_ON), code.root)
    if holder.type == "pair":
        return code.written(part(holder, "key")).strip("\"'") == option
    if holder.type != "variable_declarator" or not _is_private(code, holder.start_byte):
        return False
    uses = [use for use in uses_of(code.written(part(holder, "name")), whole_file) if use != holder.start_byte]
    return len(uses) == 1 and uses[0] > position and _leads_to_option(code, uses[0], option, whole_file)


def _is_private(code: Code, declaration: int) -> bool:
    """Return whether no other file can use a declaration.

    Other files see what a module exports, and all that a classic script declares at its top level.
    """
    if code.function_at(declaration):
        return True
    is_module = any(node.type in ("import_statement", "export_statement") for node in code.root.children)
    return is_module and not any(node.type == "export_statement" for node in code.around(declaration))
