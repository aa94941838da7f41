"""This module finds the addresses that an expression may hold in a browser, as far as the code spells them out."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from embedlint.core.urls import PLACEHOLDER_DOMAIN
from embedlint.core.values import HOLE
from embedlint.interp.js.declarations import CALLS, MEMBERS, NameDeclaration, mentions_of
from embedlint.interp.js.files import Files
from embedlint.parsers.javascript import FUNCTIONS, Code, part, parts
from embedlint.scripts.development import PRODUCTION_MODES, VisitorsBrowser, environment_variable
from embedlint.scripts.surroundings import Declaring
from embedlint.scripts.syntax.places import (
    CALLED,
    TAGS,
    UNDEFINED,
    Activation,
    ModuleSyntax,
    Outside,
    Place,
    Thing,
    argument_for,
)

if TYPE_CHECKING:
    from tree_sitter import Node

OWN_ADDRESS = f"/{HOLE}"

_OWN_HOST = f"own{PLACEHOLDER_DOMAIN}"
_LOCATION = {
    **dict.fromkeys(("origin", "href", "url"), f"https://{_OWN_HOST}"),
    **dict.fromkeys(("host", "hostname"), _OWN_HOST),
    "protocol": "https:",
    "pathname": OWN_ADDRESS,
}
_ON_OWN_HOST = rf"(?:(?:\w+:|{HOLE}:?)?//|{HOLE})?{re.escape(_OWN_HOST)}"
_BASE_PATHS = ("BASE_URL", "PUBLIC_URL")  # Vite and Create React App put the site's own path in these
_ASSET = r"(?i)\.(?:a?png|jpe?g|gif|svg|webp|avif|ico|mp[34]|webm|ogg|wav|woff2?|css|wasm)(?:\?|$)|\?(?:url|worker)"
_NOTHING = ("null", "undefined", "false")


class AddressFolder(VisitorsBrowser):
    """Adds to constants the environment, JSON files, React's state and the ways to make a `blob:` or `data:` URL."""

    def __init__(self, files: Files, variables: Mapping[str, str], declaring: Declaring = lambda *_: ()) -> None:
        super().__init__(files, declaring)
        self._variables = variables
        self.given: Mapping[Node, Sequence[Place]] = {}  # the arguments to take for some functions
        self.open_functions: list[Place] = []  # whose parameters were needed, and were not given
        self.open_variable = ""  # the first of the environment that was needed, and is not known

    def addresses(self, value: Place) -> list[str]:
        """Return each address that a value may be. One on the page's own host is `OWN_ADDRESS`."""
        things = (thing for thing in self.things(value) if not _is_nothing(thing))
        texts = filter(None, map(str.strip, self.strings_of(things)))
        return list(dict.fromkeys(OWN_ADDRESS if re.match(_ON_OWN_HOST, text) else text for text in texts))

    def _truth_of(self, thing: Thing) -> bool | None:
        value = self._variables.get(environment_variable(thing))
        return super()._truth_of(thing) if value is None else bool(value)

    def _strings_of(self, thing: Thing) -> list[str]:
        if (name := environment_variable(thing)) in self._variables:
            return [self._variables[name]]
        if name in _BASE_PATHS:
            return [OWN_ADDRESS]
        self.open_variable = self.open_variable or ("" if name in PRODUCTION_MODES else name)
        if made := _made_address(thing):
            return [made]
        call = thing.made_by if isinstance(thing, Outside) else None
        if isinstance(thing, Outside) and call and thing.path[:1] in (("URL",), ("Request",)) and call.arguments:
            if thing.path[2:3] == ("toString",):
                return self.strings(call.callee.part("object"))
            written = self.strings(call.arguments[0])
            has_base = thing.path[0] == "URL" and call.arguments[1:] and not any("//" in text for text in written)
            return [f"{base}/{HOLE}" for base in self.strings(call.arguments[1])] if has_base else written
        call = call or (thing if isinstance(thing, Place) and thing.node.type in CALLS else None)
        return (self._start_of_result(call) if call else []) or super()._strings_of(thing)

    def _start_of_result(self, call: Place) -> list[str]:
        """Return how the result of a call that builds a string starts, which is all that decides an origin."""
        callee = call.callee
        if callee.key == "encodeURI" and call.arguments:
            return self.strings(call.arguments[0])
        receiver = callee.part("object")
        starts = {"concat": [receiver], "join": receiver.children[:1] if receiver.node.type == "array" else []}
        return [text + HOLE for start in starts.get(callee.key, ()) for text in self.strings(start)]

    def _class_member(self, made: Place, name: str) -> list[Thing]:
        """Add TypeScript's `constructor(private base: string)` to the members of a class."""
        constructors = (entry for entry in made.part("body").children if entry.part("name").key == "constructor")
        patterns = (given.part("pattern") for entry in constructors for given in entry.part("parameters").children)
        found = super()._class_member(made, name)
        return found or [thing for pattern in patterns if pattern.key == name for thing in self.things(pattern)]

    def _initial(self, place: Place, declaration: NameDeclaration) -> list[Thing]:
        holder = place.at(declaration.holder)
        if holder.node.type in FUNCTIONS and declaration.position is not None and not argument_for(holder, declaration):
            if holder.node in self.given:
                place = Place(place.code, place.node, Activation(holder.node, self.given[holder.node], place.call))
            else:
                self.open_functions.append(Place(holder.code, holder.node))
        elif holder.node.type == "enum_declaration":
            return [holder]
        elif holder.node.type == "for_in_statement" and holder.operator == "of":
            return self.member(self.items_of(holder.part("right")), *declaration.path) or [place]
        elif declaration.path == ("0",) and holder.part("value").bare.callee.key == "useState":
            given = (*holder.part("value").bare.arguments, *map(place.at, given_to_setter(place.code, holder.node)))
            return [thing for value in given for thing in self.things(value)]
        return super()._initial(place, declaration)

    def items_of(self, listed: Place) -> list[Thing]:
        """Return the items of a literal list, or none if it may hold others."""
        listed = listed.bare
        if listed.node.type in CALLS and listed.callee.key in ("filter", "slice", "sort", "reverse"):
            return self.items_of(listed.callee.part("object"))
        lists = self.things(listed)
        arrays = [thing for thing in lists if isinstance(thing, Place) and thing.node.type == "array"]
        items = [item for array in arrays for item in array.children]
        return [thing for item in items for thing in self.things(item)] if len(arrays) == len(lists) else []

    def _property(self, place: Place) -> Iterator[Thing]:
        if self._key(place):
            yield from super()._property(place)
            return
        # Where the key is not known, any entry of a table may be meant.
        for table in self.things(place.part("object")):
            if isinstance(table, Place) and table.node.type in ("object", "array"):
                for entry in table.children:
                    yield from self.things(entry.part("value") if entry.node.type == "pair" else entry)

    def _member(self, thing: Thing, name: str) -> Iterable[Thing]:
        if isinstance(thing, Place) and thing.node.type in TAGS:  # the properties that a component is given
            if value := attributes_of(thing).get(name):
                return self.things(value)
            return () if has_spread(thing) else [UNDEFINED]
        if isinstance(thing, Place) and thing.node.type == "enum_declaration":
            return [entry.part("value") for entry in thing.part("body").children if entry.part("name").key == name]
        if isinstance(thing, Outside) and thing.made_by and (*thing.path[-2:], name) == ("computed", CALLED, "value"):
            return self._results(self.things(thing.made_by.arguments[0]), ()) if thing.made_by.arguments else ()
        if isinstance(thing, Place) and thing.code.source.path.endswith(".json") and name == "default":
            return [thing]
        return super()._member(thing, name)

    def _module(self, specifier: Place) -> list[Thing]:
        if re.search(_ASSET, specifier.key):
            return [Outside(specifier.key, ())]
        # Angular's production build puts this file in the place of the one that is imported.
        for ending in (".prod", ".production") if specifier.key.endswith("/environment") else ():
            if source := self._files.resolve(specifier.key + ending, specifier.code.source):
                return [ModuleSyntax(self._files.code(source))]
        is_json = specifier.key.endswith(".json")
        if source := self._files.resolve(specifier.key, specifier.code.source) if is_json else None:
            code = self._files.code(source)
            return [Place(code, node) for statement in parts(code.root)[:1] for node in parts(statement)]
        return super()._module(specifier)


def _is_nothing(thing: Thing) -> bool:
    return thing == UNDEFINED or (isinstance(thing, Place) and thing.node.type in _NOTHING)


def _made_address(thing: Thing) -> str:
    """Return the address that the browser or a bundler makes, or an empty string."""
    if isinstance(thing, Outside):
        if re.search(_ASSET, thing.package):
            return OWN_ADDRESS
        if thing.path[-2:-1] == ("location",):
            return _LOCATION.get(thing.path[-1], "")
        method = thing.path[-2] if thing.path[1:] and thing.path[-1] == CALLED else ""
        is_result = thing.path[:1] == ("FileReader",) and thing.path[-1] == "result"
        code = thing.made_by.code if thing.made_by else None
    elif isinstance(thing, Place):
        if thing.span.text == "import.meta.url":
            return _LOCATION["url"]
        method = thing.callee.key if thing.node.type in CALLS else ""
        is_result = thing.node.type in MEMBERS and thing.key == "result" and "arget" in thing.part("object").key
        code = thing.code
    else:
        return ""
    if method == "toDataURL" or (is_result and code and "readAsDataURL" in code.text):
        return f"data:{HOLE}"
    return f"blob:{HOLE}" if method == "createObjectURL" else ""


def attributes_of(element: Place) -> dict[str, Place]:
    """Return the attributes of a JSX tag. One without a value stands for itself."""
    values = {}
    for attribute in (child for child in element.children if child.node.type == "jsx_attribute"):
        name, value = attribute.children[0], attribute.children[-1]
        is_expression = value.node.type == "jsx_expression" and value.children
        values[name.span.text] = value.children[0] if is_expression else value
    return values


def has_spread(element: Place) -> bool:
    return any(child.node.type == "jsx_expression" for child in element.children)


def given_to_setter(code: Code, declarator: Node) -> Iterator[Node]:
    """Yield the arguments of the setter in React's `const [value, setValue] = useState()`.

    A setter that is handed on stands for itself, which is an unknown value.
    """
    for setter in parts(part(declarator, "name"))[1:2]:
        for mention in mentions_of(code, code.written(setter)):
            use = Place(code, mention).parent
            if mention != setter and use.node.type != "array":  # a hook's list of dependencies calls nothing
                yield use.arguments[0].node if use.node.type in CALLS and use.arguments else use.node
