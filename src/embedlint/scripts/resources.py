"""The addresses that some code asks for: requests, sockets, workers, map tiles and the attributes of JSX elements."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from embedlint.core.content import ResourceKind, ResourceUse
from embedlint.core.values import HOLE
from embedlint.data import clients
from embedlint.interp.js.files import Files
from embedlint.markup.resources import TAGS, address_attributes, is_absolute
from embedlint.parsers.javascript import FUNCTIONS, Code
from embedlint.scripts.behaviour.requests import client_of
from embedlint.scripts.development import runs_only_in_development
from embedlint.scripts.features import in_each_call
from embedlint.scripts.surroundings import Surroundings
from embedlint.scripts.syntax.declarations import MEMBERS, assignments_to
from embedlint.scripts.syntax.folding import ConstantFolder, guards
from embedlint.scripts.syntax.invocations import Invocations, callee_of, exported_as, gateways
from embedlint.scripts.syntax.places import CALLED, CALLS, Activation, Outside, Place, Thing, is_in_noscript

_MAX_ITEMS = 20  # of a list that is rendered
_CALLED_NAMES = (
    *("fetch", "axios", "ky", "ofetch", "$fetch", "ajax", "get", "getJSON", "post", "put", "patch", "delete", "open"),
    *(name.rpartition(".")[2] for name in clients.ADDRESS_CALLS),
    *("io", "useSWR", "create", "tileLayer", "TileLayer", "channel"),
)
_ON_SERVER = r"""typeof (?:window|document)\s*===?\s*["']undefined|(?<!!)\b(?:meta\.server|env\.SSR|isServer)\b"""
_IN_BROWSER = r"""\W*(?:typeof (?:window|document)\s*!==?\s*["']undefined|browser|import\.meta\.client)\W*"""


class CodeResource(NamedTuple):
    use: ResourceUse
    is_element: bool  # the browser loads it wherever the code that renders it runs
    reached_through: frozenset[str] | None  # the top-level functions that lead to it; `None` if loading the file does


def resources_in_code(code: Code, surroundings: Surroundings) -> list[CodeResource]:
    folder = ConstantFolder(surroundings.files)
    found = []
    assignments = (Place(code, node) for name in ("src", "href") for node in assignments_to(code, name))
    for place in (*Invocations(code, (*_CALLED_NAMES, *TAGS)).places, *assignments):
        is_element = place.node.type.startswith("jsx")
        read = (
            _element_resources if is_element else _call_resources if place.node.type in CALLS else _assigned_resources
        )
        for use in read(place, folder):
            if use.urls and _reaches_visitors(place, surroundings.files):
                names = gateways(code, place.node)
                exported = None if names is None else frozenset(names | exported_as(code, names))
                found.append(CodeResource(use, is_element, exported))
    return found


def _reaches_visitors(place: Place, files: Files) -> bool:
    """Return false for code that is meant only for a server or for development."""
    for condition, holds in guards(place):
        if re.search(_ON_SERVER, condition.span.text) if holds else re.fullmatch(_IN_BROWSER, condition.span.text):
            return False
    return not runs_only_in_development(place.code, place.span, files)


def _addresses(value: Place, folder: ConstantFolder) -> tuple[str, ...]:
    """Return the absolute addresses that a value may be, or none if it may also be a path on the page's own site."""
    made = (thing for place in (value, *_later_states(value)) for thing in folder.outside(place))
    if any(thing.path == ("URL", "createObjectURL", CALLED) for thing in made):
        return ("blob:",)
    written = [text.strip() for text in folder.strings(value) if text and not text.startswith(HOLE)]
    return tuple(written) if all(map(is_absolute, written)) else ()


def _later_states(value: Place) -> Iterator[Place]:
    """Yield what the setter is given, where a value is React state: `const [preview, setPreview] = useState()`."""
    name = value.bare.key
    setter = re.search(rf"\[\s*{re.escape(name)}\s*,\s*([\w$]+)\s*\]\s*=", value.code.text) if name else None
    for call in Invocations(value.code, [setter[1]]).places if setter and value.bare.node.type == "identifier" else ():
        yield from call.arguments[:1]


def _assigned_resources(assignment: Place, folder: ConstantFolder) -> Iterator[ResourceUse]:
    """Yield the address that code gives to an element of its own making."""
    target, value = assignment.part("left").bare, assignment.part("right")
    for element in folder.outside(target.part("object")) if target.node.type in MEMBERS else ():
        tag = "img" if element.path == ("Image", CALLED) else ""
        if element.path == ("document", "createElement", CALLED) and element.made_by:
            tag = "".join(given.key for given in element.made_by.arguments[:1])
        relation = " ".join(folder.strings_of(folder.assigned(target, [element], "rel")))
        if kind := address_attributes(tag, relation).get(target.key):
            yield ResourceUse(value.span, kind, _addresses(value, folder))


def _call_resources(call: Place, folder: ConstantFolder) -> Iterator[ResourceUse]:
    for callee in folder.outside(call.function):
        if address := clients.CLIENT_CONNECTIONS.get((callee.package, "".join(callee.path[-1:]))):
            yield ResourceUse(call.callee.span, ResourceKind.CONNECTION, (address,))
        if found := _address_argument(call, callee, folder):
            kind, value = found
            if urls := _addresses(value, folder):
                yield ResourceUse(value.span, kind, urls)
            else:
                yield from (ResourceUse(value.span, kind, _addresses(place, folder)) for place in in_each_call(value))
            return


def _address_argument(call: Place, callee: Outside, folder: ConstantFolder) -> tuple[ResourceKind, Place] | None:
    (client, steps), given = client_of(callee), call.arguments
    name = ".".join(step for step in (client, *steps) if step != "default")
    if not given:
        return None
    if name in clients.ADDRESS_CALLS:
        return clients.ADDRESS_CALLS[name], given[0]
    if name == f"XMLHttpRequest.{CALLED}.open" and given[1:]:
        return ResourceKind.CONNECTION, given[1]
    if client not in clients.HTTP_CLIENTS:
        return None
    method = re.sub(f"^{clients.CLIENT_STEPS}", "", " ".join(steps)).lower()
    is_selector = not method and client.lower() in ("$", "jquery")
    if is_selector or method not in (*clients.HTTP_METHODS, *clients.ANY_METHOD, "create"):
        return None
    if "jsonp" in call.span.text or "callback=?" in call.span.text:  # jQuery then loads a script
        return None
    options = folder.things(given[0])
    named = (value for key in clients.ADDRESS_OPTIONS for value in _written_property(options, key))
    return ResourceKind.CONNECTION, next(named, given[0])


def _written_property(objects: Sequence[Thing], key: str) -> Iterator[Place]:
    for literal in objects:
        for entry in literal.children if isinstance(literal, Place) and literal.node.type == "object" else ():
            if key in (entry.key, entry.part("key").key):
                yield entry.part("value") if entry.node.type == "pair" else entry


def _element_resources(element: Place, folder: ConstantFolder) -> Iterator[ResourceUse]:
    values = {}
    for attribute in (child for child in element.children if child.node.type == "jsx_attribute"):
        name, value = attribute.children[0], attribute.children[-1]
        is_expression = value.node.type == "jsx_expression" and value.children
        values[name.span.text] = value.children[0] if is_expression else value
    if "nonce" in values or "onSubmit" in values or is_in_noscript(element.code, element.node.start_byte):
        return

    def keyword(name: str) -> str:
        return folder.strings(values[name])[0].lower() if name in values else ""

    tag = callee_of(element).span.text
    attributes = (
        {"url": ResourceKind.IMAGE} if tag == "TileLayer" else address_attributes(tag, keyword("rel"), keyword("as"))
    )
    for attribute_name, kind in attributes.items():
        if attribute_name in values:
            value = values[attribute_name]
            for place in (value, *_for_each_item(value, folder)):
                yield ResourceUse(value.span, kind, _addresses(place, folder))


def _for_each_item(value: Place, folder: ConstantFolder) -> Iterator[Place]:
    """Yield a value as it is for each item of the literal list that a `map` around it goes through."""
    for function in (node for node in value.code.around(value.node.start_byte) if node.type in FUNCTIONS):
        call = function.parent.parent if function.parent and function.parent.type == "arguments" else None
        if call and (callee := value.at(call).callee).key == "map":
            for items in folder.things(callee.part("object")):
                if isinstance(items, Place) and items.node.type == "array":
                    for item in items.children[:_MAX_ITEMS]:
                        yield Place(value.code, value.node, Activation(function, [item]))
