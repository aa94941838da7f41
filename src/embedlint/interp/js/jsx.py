"""This module makes values of JSX elements. A component is not called; `Hooks.created` can do that."""

from __future__ import annotations

import html
import re

from tree_sitter import Node

from embedlint.core.values import Scalar, Unknown
from embedlint.interp.js.coercion import text
from embedlint.interp.js.machine import Machine
from embedlint.interp.js.members import copy_properties
from embedlint.interp.js.objects import Element, Scope, Val
from embedlint.parsers.javascript import part, parts


def _element(machine: Machine, node: Node, scope: Scope) -> Val:
    code, wants = scope.code, machine.hooks.wants
    if not wants(code, node):
        return Unknown(code.span(node))
    opening = node.child_by_field_name("open_tag") or node
    wanted = wants(code, opening)
    element, name = Element(code.span(opening), None, machine.branch), part(opening, "name")
    element.name = code.written(name)
    if wanted and (element.name[:1].isupper() or "." in element.name):
        element.tag = machine.evaluate(name, scope)
    for attribute in opening.children_by_field_name("attribute") if wanted else ():
        _set_attribute(machine, element, attribute, scope)
    children = [
        machine.evaluate(child, scope)
        for child in (parts(node)[1:-1] if opening != node else ())
        if child.type in HANDLERS
        or (child.type == "jsx_expression" and parts(child) and (wanted or wants(code, child)))
    ]
    if children:
        element.props["children"] = machine.array(element.span, children) if children[1:] else children[0]
    if wanted:
        machine.hooks.created(element)
    return element


def _set_attribute(machine: Machine, element: Element, attribute: Node, scope: Scope) -> None:
    code, pieces = scope.code, parts(attribute)
    if not pieces:
        return
    if attribute.type == "jsx_expression":
        for spread in parts(pieces[0])[:1]:
            copy_properties(machine, element, machine.evaluate(spread, scope), code.span(attribute))
    elif len(pieces) == 1:
        element.props[code.written(pieces[0])] = Scalar(True, code.span(attribute))
    elif pieces[1].type == "string":
        written = re.sub(r"&#?\w+;", lambda entity: html.unescape(entity[0]), code.written(pieces[1])[1:-1])
        element.props[code.written(pieces[0])] = text(written, code.span(pieces[1], 1))
    else:
        element.props[code.written(pieces[0])] = machine.evaluate(pieces[1], scope)


HANDLERS = dict.fromkeys(("jsx_element", "jsx_self_closing_element"), _element)
