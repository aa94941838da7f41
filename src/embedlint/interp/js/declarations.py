"""This module determines where a name is declared, assigned and exported, read from the syntax tree alone."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from embedlint.core.groups import grouped
from embedlint.core.memo import kept_on_owner
from embedlint.parsers.javascript import FUNCTIONS, Code, has_keyword, parameters_of, part, parts, unwrapped, uses_of

if TYPE_CHECKING:
    from tree_sitter import Node

CLASSES = frozenset({"class", "class_declaration", "abstract_class_declaration"})
MEMBERS = ("member_expression", "subscript_expression")
CALLS = ("call_expression", "new_expression")
ASSIGNMENTS = ("assignment_expression", "augmented_assignment_expression")
REST = "..."  # as a step of a destructuring path: the properties that are left
# The nodes that give a value a name, each with the field that holds the name.
NAME_FIELDS = {
    "variable_declarator": "name",
    "pair": "key",
    "assignment_expression": "left",
    "field_definition": "property",
    "public_field_definition": "name",
}
_DEFINITIONS = FUNCTIONS | CLASSES

_VARIABLES = ("lexical_declaration", "variable_declaration")
_BLOCKS = frozenset({"program", "statement_block", "for_statement", "switch_case", "switch_default"})
_SCOPES = _BLOCKS | FUNCTIONS | {"for_in_statement", "catch_clause"}
_NAMED = CLASSES | {"function_declaration", "generator_function_declaration", "enum_declaration"}
_NAMES = ("identifier", "shorthand_property_identifier_pattern")


class NameDeclaration(NamedTuple):
    holder: Node  # a declarator, function, class, import, loop or `catch`; for a parameter, its function
    name: Node
    path: tuple[str, ...] = ()  # the properties that destructuring takes, or the export that an import names
    position: int | None = None  # of a parameter
    default: Node | None = None


@kept_on_owner
def mentions_of(code: Code, name: str) -> list[Node]:
    """Return the identifiers, property names and whole strings that spell a name.

    Comments and other text do not count.
    """
    nodes = (code.root.descendant_for_byte_range(at, at + len(name)) for at in uses_of(name, code.text))
    return [
        node
        for node in nodes
        if node and node.end_byte - node.start_byte == len(name) and node.type not in ("jsx_text", "type_identifier")
    ]


def key_of(code: Code, node: Node) -> str:
    """Return the name that an identifier, a property, or the last step of a member expression spells; else empty."""
    if node.type == "subscript_expression":
        index = unwrapped(part(node, "index"))
        return code.written(index).strip("\"'") if index.type in ("string", "number") else ""
    if node.type == "member_expression":
        node = part(node, "property")
    if node.type == "string":
        return code.written(node)[1:-1]
    return code.written(node) if "identifier" in node.type else ""


def names_of(code: Code, node: Node) -> Iterator[str]:
    """Yield the names that the code gives to a function, a class or the result of a call."""
    if name := node.child_by_field_name("name"):
        yield code.written(name)
    holder = node.parent
    # `const f = useCallback(() => …)`, `memo(forwardRef(…))`
    while holder and holder.type in ("arguments", "call_expression", "parenthesized_expression", "as_expression"):
        holder = holder.parent
    if holder and (name := holder.child_by_field_name(NAME_FIELDS.get(holder.type, "none"))):
        yield code.written(name).rpartition(".")[2].strip("\"'")


def functions_around(code: Code, position: int) -> list[Node]:
    """Return the functions and classes around a position, innermost first."""
    return [node for node in code.around(position) if node.is_named and node.type in _DEFINITIONS]


@kept_on_owner
def declaration_of(code: Code, node: Node, name: str) -> NameDeclaration | None:
    """Return the declaration of a name, or `None` for a global."""
    for scope in code.around(node.start_byte):
        if scope.type in _SCOPES and (found := declared_in(code, scope).get(name)):
            return found
    return None


@kept_on_owner
def declared_in(code: Code, scope: Node) -> dict[str, NameDeclaration]:
    found: list[NameDeclaration] = []
    if scope.type in FUNCTIONS:
        if scope.type == "function_expression" and (own := scope.child_by_field_name("name")):
            found.append(NameDeclaration(scope, own))
        for position, parameter in enumerate(parameters_of(scope)):
            found += bound_by(code, parameter, scope, position)
    elif scope.type in _BLOCKS:
        found += (declaration for statement in parts(scope) for declaration in declared_by(code, statement))
    elif scope.type == "catch_clause" or scope.child_by_field_name("kind"):
        pattern = scope.child_by_field_name("left") or part(scope, "parameter")
        found += bound_by(code, pattern, scope)
    if (scope.type in FUNCTIONS or scope.type == "program") and "var " in code.written(scope):
        found[:0] = (
            hoisted for node in statements_in(scope, "variable_declaration") for hoisted in declared_by(code, node)
        )
    return {code.written(declaration.name): declaration for declaration in found}


def declared_by(code: Code, statement: Node) -> Iterator[NameDeclaration]:
    node = statement.child_by_field_name("declaration") or statement
    if node.type in _VARIABLES:
        for declarator in parts(node):
            yield from bound_by(code, part(declarator, "name"), declarator)
    elif node.type in _NAMED:
        yield NameDeclaration(node, part(node, "name"))
    elif node.type == "import_statement" and not has_keyword(node, "type"):
        for clause in parts(node):
            yield from (NameDeclaration(node, here, there) for here, there in _linked(code, clause))


def statements_in(scope: Node, kind: str) -> Iterator[Node]:
    """Yield the statements of one kind in a function or a block, at any depth but not in its inner functions."""
    pending = parts(scope)
    for node in pending:
        if node.type == kind:
            yield node
        elif node.type.endswith(("_statement", "_block", "_clause")) or node.type.startswith("switch_"):
            pending += parts(node)


def bound_by(code: Code, pattern: Node, holder: Node, position: int | None = None) -> Iterator[NameDeclaration]:
    """Yield the names that a pattern declares. `position` is that of a parameter."""
    return _bound(code, pattern, NameDeclaration(holder, pattern, position=position))


def _bound(code: Code, pattern: Node, whole: NameDeclaration) -> Iterator[NameDeclaration]:
    kind = pattern.type
    if kind in _NAMES:
        yield whole._replace(name=pattern)
    elif kind.endswith("_parameter"):
        yield from _bound(code, part(pattern, "pattern"), whole._replace(default=pattern.child_by_field_name("value")))
    elif kind.endswith("assignment_pattern"):
        yield from _bound(code, part(pattern, "left"), whole._replace(default=part(pattern, "right")))
    elif kind == "rest_pattern":
        for inner in parts(pattern):
            yield from _bound(code, inner, whole._replace(path=(*whole.path, REST)))
    elif kind in ("object_pattern", "array_pattern"):
        for index, entry in enumerate(parts(pattern)):
            key = entry.child_by_field_name("key") or entry.child_by_field_name("left") or entry
            step = str(index) if kind == "array_pattern" else key_of(code, key)
            path = whole.path if entry.type == "rest_pattern" else (*whole.path, step)
            inner = part(entry, "value") if entry.type == "pair_pattern" else entry
            yield from _bound(code, inner, whole._replace(path=path, default=None))


def _linked(code: Code, clause: Node) -> Iterator[tuple[Node, tuple[str, ...]]]:
    """Yield each name of an import or export clause, with the export that it stands for: none for the whole module."""
    for child in parts(clause):
        if child.type.endswith("_specifier"):
            if not has_keyword(child, "type"):
                yield child.child_by_field_name("alias") or part(child, "name"), (key_of(code, part(child, "name")),)
        elif child.type == "identifier":
            yield child, () if clause.type.startswith("namespace") else ("default",)
        else:
            yield from _linked(code, child)


@kept_on_owner
def assignments_to(code: Code, name: str) -> list[Node]:
    """Return the assignments to a variable or a property of that name."""
    found = []
    for at in uses_of(name, code.text):
        if re.match(r"""["'\]\s]*(?:\?\?|\|\||&&)?=[^=>]""", code.text[at + len(name) : at + len(name) + 40]):
            node = next((node for node in code.around(at) if node.type in (*ASSIGNMENTS, "comment")), None)
            left = unwrapped(part(node, "left")) if node else None
            if node and left and left.start_byte <= at < left.end_byte and key_of(code, left) == name:
                found.append(node)
    return found


@kept_on_owner
def values_assigned_to(code: Code, name: str) -> dict[NameDeclaration | None, list[Node]]:
    """Return what is assigned to each variable of a name. A minifier gives one name to thousands of them."""
    sides = ((part(assignment, "left"), part(assignment, "right")) for assignment in assignments_to(code, name))
    return grouped((declaration_of(code, left, name), right) for left, right in sides if left.type == "identifier")


class ExportedName(NamedTuple):
    node: Node  # an expression or a declaration; for one that is passed on, the statement
    path: tuple[str, ...] | None = None  # for one that is passed on, its name in the other module


@kept_on_owner
def exports_of(code: Code) -> dict[str, list[ExportedName]]:
    """Return the exports by name. `export * from` is under `*`, and CommonJS's whole export under the empty name."""
    return grouped(export for statement in parts(code.root) for export in exported_by(code, statement))


def exported_by(code: Code, statement: Node) -> Iterator[tuple[str, ExportedName]]:
    if statement.type == "expression_statement" and code.text.startswith(("module.", "exports."), statement.start_byte):
        assignment = parts(statement)[0]
        if match := re.fullmatch(r"(?:module\.)?exports(?:\.([\w$]+))?", code.written(part(assignment, "left"))):
            yield match[1] or "", ExportedName(part(assignment, "right"))
    if statement.type != "export_statement" or has_keyword(statement, "type"):
        return
    is_passed_on = statement.child_by_field_name("source") is not None
    if has_keyword(statement, "default"):
        yield "default", ExportedName(statement.child_by_field_name("declaration") or part(statement, "value"))
    elif statement.child_by_field_name("declaration"):
        yield from (
            (code.written(declaration.name), ExportedName(declaration.name))
            for declaration in declared_by(code, statement)
        )
    elif has_keyword(statement, "*"):
        yield "*", ExportedName(statement, ())
    for clause in (child for child in parts(statement) if child.type in ("export_clause", "namespace_export")):
        for here, there in _linked(code, clause):
            local = part(here.parent or here, "name")
            yield key_of(code, here), ExportedName(statement, there) if is_passed_on else ExportedName(local)
