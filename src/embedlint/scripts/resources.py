"""This module finds what code asks for: requests, sockets, workers, map tiles, elements' addresses and `eval`."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from embedlint.core.content import ConfiguredResourceUse, ResourceKind, ResourceUse
from embedlint.core.source import Source
from embedlint.core.values import HOLE
from embedlint.data import clients
from embedlint.interp.js.declarations import CALLS, MEMBERS, assignments_to, mentions_of
from embedlint.interp.js.files import Files
from embedlint.markup.resources import TAGS, address_attributes, is_absolute, resources_in_css, uses_of_addresses
from embedlint.parsers.javascript import Code
from embedlint.scripts.addresses import AddressFolder, attributes_of, has_spread
from embedlint.scripts.behaviour.requests import client_method, client_of
from embedlint.scripts.bundles import LARGE_SCRIPT
from embedlint.scripts.callers import CallerSearch
from embedlint.scripts.development import runs_only_in_development
from embedlint.scripts.surroundings import Surroundings
from embedlint.scripts.syntax.invocations import Invocations, callee_of
from embedlint.scripts.syntax.places import CALLED, Outside, Place, Thing, is_in_noscript, place_at
from embedlint.scripts.syntax.reach import exported_as, gateways, guards

_CALLED_NAMES = (
    *("fetch", "axios", "ky", "ofetch", "$fetch", "ajax", "get", "getJSON", "post", "put", "patch", "delete", "open"),
    *(name.rpartition(".")[2] for name in (*clients.ADDRESS_CALLS, *clients.COMPILING_CALLS)),
    *("io", "useSWR", "attr", "setAttribute", "createObjectURL", "create", "channel"),
)
_ON_SERVER = r"""typeof (?:window|document)\s*===?\s*["']undefined|(?<!!)\b(?:meta\.server|env\.SSR|isServer)\b"""
_IN_BROWSER = r"""\W*(?:typeof (?:window|document)\s*!==?\s*["']undefined|browser|import\.meta\.client)\W*"""
_IMAGE_COMPONENT = r"<((?:\w+\.)?(?:\w*(?:Avatar|Image|Img|TileLayer)|img))\s"
_STYLED_IMAGE = r"const (\w+) = styled\.img\b"
_ELEMENT_IN_STRING = r"""<(img|video|audio|source)\s(?:[^<>]*?\s)?src=\\?["']"""
_INSERTS_HTML = r"innerHTML|@Component\(|insertAdjacentHTML|\.(?:html|append|prepend|bindPopup)\("
_FOR_ELSEWHERE = r"(?i)clipboard|copy|embed|snippet|mail|markdown"  # before HTML that the page does not show
_SAVES_A_FILE = r"(?i)download|\.href\b|window\.open|Worklet|addModule|Worker"
_SAVING_REACH = 300  # characters
_CONTEXT = 80  # characters
_CSS_IN_STRING = r"""(?:@import\s*(?:url\()?|url\((?<!\wurl\())\\?["']?(?:(?:https?:)?//|data:|\$\{)"""
# Signs that an image's address goes to an optimiser, to a page's metadata, or to a map that fetches it for WebGL.
_NOT_AS_IMAGE = r"(?i)next/|nuxt|og:image|schema\.org|maplibre|mapbox|\btiles: ?\[|cesium|deck\.gl"


class Reach(NamedTuple):
    """What it takes for a page to get to a piece of code."""

    path: str
    is_element: bool  # the browser loads it wherever the code that renders it runs
    names: frozenset[str] | None  # the top-level functions that lead to it; `None` if loading the file does


class CodeResource(NamedTuple):
    use: ResourceUse
    reaches: tuple[Reach, ...]  # of the use itself, and of each call that hands it its address


class _Request(NamedTuple):
    place: Place
    kind: ResourceKind
    address: Place | tuple[str, ...]  # an expression, or the alternatives themselves
    is_element: bool = False
    has_base: bool = False  # a client may put its own base in front, so only a whole address says anything


def resources_in_code(code: Code, surroundings: Surroundings) -> list[CodeResource]:
    if code.is_minified and len(code.text) >= LARGE_SCRIPT:  # a bundle that a build has put inline
        return []
    search, found = CallerSearch(surroundings), []
    for request in _requests_in(code, search.folder()):
        for use, callers in _uses_of(request, search):
            if all(_reaches_visitors(place, surroundings.files) for place in (request.place, *callers)):
                # A tag renders its component wherever the tag is rendered.
                outer = (_reach(call, request.is_element or call.node.type not in CALLS) for call in callers)
                found.append(CodeResource(use, (_reach(request.place, request.is_element), *outer)))
    return found


def _uses_of(request: _Request, search: CallerSearch) -> Iterator[tuple[ResourceUse, list[Place]]]:
    if not isinstance(request.address, Place):
        span = callee_of(request.place).span if request.place.node.type in CALLS else request.place.span
        yield ResourceUse(span, request.kind, request.address), []
        return
    for addresses, callers, variable in search.trace(request.address):
        for use in uses_of_addresses(request.address.span, request.kind, list(addresses)):
            if is_absolute(use.urls[0]):
                yield replace(use, span=addresses[use.urls[0]].span), callers
            elif not request.has_base:
                is_configured = variable and use.urls == (HOLE,)
                yield ConfiguredResourceUse(use.span, use.kind, use.urls, variable) if is_configured else use, callers


def _reach(place: Place, is_element: bool) -> Reach:
    # A framework itself calls the function that lists a page's links.
    names = None if place.node.type == "object" else gateways(place.code, place.node)
    exported = None if names is None else frozenset(names | exported_as(place.code, names))
    return Reach(place.code.source.path, is_element, exported)


def _reaches_visitors(place: Place, files: Files) -> bool:
    """Return false for code that is meant only for a server or for development."""
    for condition, holds in guards(place):
        if re.search(_ON_SERVER, condition.span.text) if holds else re.fullmatch(_IN_BROWSER, condition.span.text):
            return False
    return not runs_only_in_development(place.code, place.span, files)


def _requests_in(code: Code, folder: AddressFolder) -> Iterator[_Request]:
    components = [name.rpartition(".")[2] for name in re.findall(_IMAGE_COMPONENT, code.text)]
    components += re.findall(_STYLED_IMAGE, code.text) if "styled.img" in code.text else ()
    for place in Invocations(code, (*_CALLED_NAMES, *TAGS, "script", *components)).places:
        yield from _of_call(place, folder) if place.node.type in CALLS else _of_element(place, folder)
    for name in ("src", "href", "baseURL", *clients.ADDRESS_PROPERTIES):
        for node in assignments_to(code, name):
            yield from _of_assignment(Place(code, node), folder)
    for name in ("rel", *clients.ADDRESS_PROPERTIES):
        for pair in (Place(code, mention).parent for mention in mentions_of(code, name)):
            if pair.node.type == "pair" and name == "rel":
                yield from _of_link_object(pair.parent)
            elif pair.node.type == "pair":
                yield _Request(pair, clients.ADDRESS_PROPERTIES[name], pair.part("value"), has_base=True)
    yield from _in_strings(code, folder)


def _of_assignment(assignment: Place, folder: AddressFolder) -> Iterator[_Request]:
    """Yield the address that code gives to an element of its own making, or to a client as its base."""
    target, value = assignment.part("left").bare, assignment.part("right")
    for owner in folder.outside(target.part("object")) if target.node.type in MEMBERS else ():
        tag = {f"Image.{CALLED}": "img", f"Audio.{CALLED}": "audio"}.get(".".join(owner.path), "")
        if owner.path == ("document", "createElement", CALLED) and owner.made_by:
            tag = "".join(given.key for given in owner.made_by.arguments[:1])
        relation = " ".join(folder.strings_of(folder.assigned(target, [owner], "rel")))
        if kind := address_attributes(tag, relation).get(target.key):
            yield _Request(assignment, kind, value)
        elif target.key == "baseURL" and owner.package in clients.HTTP_CLIENTS:
            yield _Request(assignment, ResourceKind.CONNECTION, value)
        if tag:
            return
    if kind := clients.ADDRESS_PROPERTIES.get(target.key):
        yield _Request(assignment, kind, value, has_base=True)
    elif target.key == "src" and target.node.type in MEMBERS:
        yield from _of_unknown_element(assignment, target.part("object"), value)


def _of_unknown_element(place: Place, element: Place, address: Place) -> Iterator[_Request]:
    """Yield the `src` that code gives to an element, if the element's name or the file's ending says what it is."""
    clues = " ".join((element.span.text, *re.findall(r"""\.\w+(?=["'`?])""", address.span.text)))
    kinds = [kind for pattern, kind in clients.ELEMENT_NAMES.items() if re.search(pattern, clues)]
    if kinds and not re.search("(?i)frame|script|embed", clues):
        yield _Request(place, kinds[0], address)


def _of_link_object(link: Place) -> Iterator[_Request]:
    """Yield the address of `{ rel: "stylesheet", href }`, as frameworks describe the elements of a page's head."""
    relation = "".join(value.key for value in _written_property([link], "rel"))
    if kind := address_attributes("link", relation).get("href"):
        yield from (_Request(link, kind, value, is_element=True) for value in _written_property([link], "href"))


def _of_call(call: Place, folder: AddressFolder) -> Iterator[_Request]:
    if call.callee.key in ("attr", "setAttribute") and [given.key for given in call.arguments[:-1]] == ["src"]:
        yield from _of_unknown_element(call, call.callee.part("object"), call.arguments[1])
    for callee in folder.outside(call.function):
        name = ".".join(filter(None, (callee.package, *(step for step in callee.path if step != "default"))))
        if address := clients.CLIENT_CONNECTIONS.get((callee.package, "".join(callee.path[-1:]))):
            yield _Request(call, ResourceKind.CONNECTION, (address,))
        if name == "URL.createObjectURL" and (kind := _shown_as(call)):
            yield _Request(call, kind, ("blob:",))
        if name in clients.COMPILING_CALLS and not _is_probe(call):
            yield _Request(call, ResourceKind.COMPILED_CODE, clients.COMPILING_CALLS[name])
        if request := _sent_by(call, callee, name, folder):
            yield request
            return


def _shown_as(call: Place) -> ResourceKind | None:
    """Return what an object URL is for, by the name that it is stored under, since state often hides where it goes."""
    text = call.code.text
    name = re.search(r"(\w+) ?[:=(] ?\Z", text[max(0, call.node.start_byte - _CONTEXT) : call.node.start_byte])
    if not name or re.search(_SAVES_A_FILE, text[call.node.end_byte : call.node.end_byte + _SAVING_REACH]):
        return None
    kinds = [kind for pattern, kind in clients.ELEMENT_NAMES.items() if re.search(pattern, name[1])]
    is_picture = "preview" in name[1].lower() and "image/" in text and not re.search("(?i)pdf|video|audio", text)
    return kinds[0] if kinds else ResourceKind.IMAGE if is_picture else None


def _is_probe(call: Place) -> bool:
    """Return whether code compiles only a literal, as it does to test for a feature or to get the global object."""
    return all(given.node.type == "string" for given in call.arguments)


def _sent_by(call: Place, callee: Outside, name: str, folder: AddressFolder) -> _Request | None:
    (client, _), method, given = client_of(callee), client_method(callee), call.arguments
    if not given:
        return None
    if name == f"XMLHttpRequest.{CALLED}.open" and given[1:]:
        return _Request(call, ResourceKind.CONNECTION, given[1])
    if name not in clients.ADDRESS_CALLS:
        is_script = "jsonp" in call.span.text or "callback=?" in call.span.text  # jQuery loads it as one
        if is_script or method not in (*clients.HTTP_METHODS, *clients.ANY_METHOD, "create"):
            return None
    options = folder.things(given[0])
    named = next((value for key in clients.ADDRESS_OPTIONS for value in _written_property(options, key)), None)
    if named is None and any(isinstance(thing, Place) and thing.node.type == "object" for thing in options):
        return None
    kind = clients.ADDRESS_CALLS.get(name, ResourceKind.CONNECTION)
    has_base = name == "swr" or (client in clients.CLIENTS_WITH_BASE and method != "create")
    return _Request(call, kind, named or given[0], has_base=has_base)


def _written_property(objects: Sequence[Thing], key: str) -> Iterator[Place]:
    return (
        value for literal in objects if isinstance(literal, Place) for name, value in literal.entries if name == key
    )


def _of_element(element: Place, folder: AddressFolder) -> Iterator[_Request]:
    values = attributes_of(element)
    if "nonce" in values or "onSubmit" in values or is_in_noscript(element.code, element.node.start_byte):
        return

    def keyword(name: str) -> str:
        return folder.strings(values[name])[0].lower() if name in values else ""

    name = callee_of(element)
    tag = name.span.text
    if tag == "script" and "dangerouslySetInnerHTML" in values and keyword("type") in ("", "module", "text/javascript"):
        if not has_spread(element):  # a spread may hold a nonce
            yield _Request(name, ResourceKind.SCRIPT, (), is_element=True)
    elif tag not in (*TAGS, "script"):
        packages = {thing.package for thing in folder.outside(name)}  # the project's own is reached from its `<img>`
        is_direct = "unoptimized" in values or not any(re.match(clients.IMAGE_PROXIES, package) for package in packages)
        is_image = re.match(_IMAGE_COMPONENT, f"<{tag} ") or any("img" in one.path for one in folder.outside(name))
        if is_image and any(packages) and is_direct and (value := values.get("src") or values.get("url")):
            yield _Request(element, ResourceKind.IMAGE, value, is_element=True)
    else:
        if "srcSet" in values:
            yield _Request(element, ResourceKind.IMAGE, values["srcSet"], is_element=True, has_base=True)
        for attribute, kind in address_attributes(tag, keyword("rel"), keyword("as")).items():
            if attribute in values:
                # React takes a function as a form's action.
                yield _Request(element, kind, values[attribute], is_element=True, has_base=tag == "form")


def _in_strings(code: Code, folder: AddressFolder) -> Iterator[_Request]:
    """Yield the remote addresses in strings of HTML and CSS."""
    for string in _strings_matching(code, _ELEMENT_IN_STRING) if re.search(_INSERTS_HTML, code.text) else ():
        if re.search(_FOR_ELSEWHERE, code.text[max(0, string.node.start_byte - _CONTEXT) : string.node.start_byte]):
            continue
        for tag, address in re.findall(rf"""{_ELEMENT_IN_STRING}([^"'\s]+)""", folder.strings(string)[0]):
            if is_absolute(address):
                yield _Request(string, address_attributes(tag, "")["src"], (address,))
    for string in _strings_matching(code, _CSS_IN_STRING):
        css = Source("", "\n".join(folder.strings(string)))
        for use, _ in resources_in_css(css.span()):
            yield _Request(string, use.kind, use.urls, is_element="/>" in code.text)
    images = _strings_matching(code, clients.IMAGE_ADDRESS)
    for string in images if images and not re.search(_NOT_AS_IMAGE, code.text) else ():
        if re.match(f".{clients.IMAGE_ADDRESS}", code.written(string.node)):
            yield _Request(string, ResourceKind.IMAGE, tuple(folder.strings(string)[:1]))


def _strings_matching(code: Code, pattern: str) -> list[Place]:
    places = (place_at(code, match.start()) for match in re.finditer(pattern, code.text))
    return list(dict.fromkeys(place.parent for place in places if place.node.type == "string_fragment"))
