"""This module joins what a browser saw at run time with what reading the scripts found, so nothing counts twice."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Sequence
from dataclasses import replace

from embedlint import markup
from embedlint.core.content import Api, ApiPatch, Content, Field, Frame, Item, Loader, Query, Script, Tool, flatten
from embedlint.core.source import Source, Span, Unchecked
from embedlint.core.urls import Url, parse_url
from embedlint.core.values import HOLE, Items, Text, Value, field_of, is_known, known_string
from embedlint.crawl.capture import Observation, Subrequest
from embedlint.project.settings import Settings
from embedlint.scripts.inline import read_served

_JUDGED_FIELDS = ("name", "description", "inputSchema", "annotations")


class RuntimeEvidence:
    """Where both say the same, the reading stays, for its exact place. Otherwise the browser's word replaces it."""

    def __init__(
        self,
        read: Content,
        observed: Sequence[Observation] | None,
        base: Url,
        requested: Collection[Url | None],
        settings: Settings,
    ) -> None:
        self._base = base
        self._has_run = observed is not None
        items = (item for observation in observed or () for item in _items(observation, settings))
        seen = {(self._identity(item), _details(item)): item for item in items if self._identity(item)}
        self._seen_identities = {identity for identity, _ in seen}
        # A password field that a script might add says nothing about the page, until it is seen there.
        certain = (*read, *(item for item in flatten(read) if not isinstance(item, Field)))
        settled = {(self._identity(item), _details(item)) for item in certain if _is_settled(item)}
        settled |= {((Script, url), None) for url in requested}
        self._new = [item for key, item in seen.items() if key not in settled]
        self._new_kinds = {type(item) for key, item in seen.items() if key not in settled or isinstance(item, Tool)}
        self._new_identities = {self._identity(item) for item in self._new}

    def apply(self, code: Span, content: Content, is_bundle: bool) -> Content:
        """Return what a script does, given what reading it found."""
        own = [item for item in self._new if _place(item).path == code.path and not isinstance(item, Field)]
        if own:
            lines = range(code.line, code.source.position(code.end)[0] + 1)
            own = [item for item in own if code.start == 0 or _place(item).line in lines]
            self._new = [item for item in self._new if item not in own]
        return (*(item for item in content if not self._is_superseded(item, is_bundle)), *own)

    def unplaced(self) -> Content:
        """Return what no script that was read accounts for."""
        rest, self._new = tuple(self._new), []
        return rest

    def unseen(self, content: Content) -> frozenset[Frame | Script | Tool]:
        """Return the frames, scripts and tools that were read in a script, and that the browser did not see."""
        added = (item for script in content if isinstance(script, Script) for item in flatten(script.content))
        kinds = (item for item in added if isinstance(item, Frame | Script | Tool) and not _is_import_or_inline(item))
        return frozenset(item for item in kinds if self._has_run and self._identity(item) not in self._seen_identities)

    def _is_superseded(self, item: Item, is_in_bundle: bool) -> bool:
        if identity := self._identity(item):
            return identity in self._new_identities
        # A bundle holds whole libraries, so once it has run, a guess that leads nowhere is not worth listing.
        if is_in_bundle and self._has_run and _is_open_guess(item):
            return True
        return type(item) in self._new_kinds and not (isinstance(item, Script) and item.url is None)

    def _identity(self, item: Item) -> object:
        """Return what makes an item one tool, frame or script, or `None` if that is not known."""
        key: Hashable = None
        if isinstance(item, Tool):
            key = item.name
        elif isinstance(item, Frame | Script):
            written = item.src if isinstance(item, Frame) else item.url
            key = parse_url(written.value, self._base) if written and written.known else None
            key = "srcdoc" if isinstance(item, Frame) and item.srcdoc is not None else key
        elif isinstance(item, Query) and is_known(item.options):
            key = _strings(item.from_origins)
        elif isinstance(item, Field):
            key = item.secret
        elif isinstance(item, ApiPatch):
            key = item.member, item.span.path
        return None if key is None else (type(item), key)


def element_for(request: Subrequest, document: Source) -> Frame | Script:
    """Return an element for a request that nothing in a document explains. Its other attributes are not known."""
    element = f'<{"iframe" if request.is_frame else "script"} src="{request.url}">'
    span = Source(document.path, element).span()
    src, unknown = Text(request.url, span.narrow(request.url)), Text(HOLE, span)
    if request.is_frame:
        return Frame(span, src, allow=unknown, referrerpolicy=unknown, credentialless=unknown)
    attribute = unknown if request.may_have_hash else None
    return Script(span, src, Loader.ELEMENT, integrity=attribute, crossorigin=attribute, nonce=unknown)


def _items(observation: Observation, settings: Settings) -> Content:
    """Read an observation as if it stood on the line of the script that did it, so that a finding names that script."""
    opening, closing = ("<!--", " -->") if observation.is_markup else ("//", "")
    text = "\n" * (observation.line - 1) + f"{observation.text}  {opening} seen at run time{closing}"
    source = Source(observation.script, text)
    if observation.replaced:
        start = observation.line - 1
        return (ApiPatch(source.span(start, start + len(observation.text)), observation.replaced, observed=True),)
    if observation.is_markup:
        found = markup.read(source, templated=False)
        return tuple(replace(item, loader=Loader.ELEMENT) if isinstance(item, Script) else item for item in found)
    return read_served(source.span(), True, (), lambda specifier: None, settings)


def _is_import_or_inline(item: Item) -> bool:
    return isinstance(item, Script) and (item.url is None or item.loader is Loader.IMPORT)


def _is_open_guess(item: Item) -> bool:
    """Return whether all that an item says is that something could not be worked out."""
    if isinstance(item, Frame | Script):
        address = item.src if isinstance(item, Frame) else item.url
        return address is not None and not address.known and parse_url(address.value) is None
    return isinstance(item, Unchecked) and not item.broken


def _place(item: Item) -> Span:
    assert isinstance(item, Tool | Frame | Script | Query | Field | ApiPatch)
    return item.span


def _details(item: Item) -> Hashable:
    if isinstance(item, Frame):
        return known_string(item.allow), known_string(item.sandbox)
    return _strings(item.exposed_to) if isinstance(item, Tool) and item.api is not Api.FORM else None


def _is_settled(item: Item) -> bool:
    if isinstance(item, Tool) and item.api is not Api.FORM:
        return all(map(is_known, [item.exposed_to, *(field_of(item.definition, name) for name in _JUDGED_FIELDS)]))
    return not isinstance(item, Frame) or (is_known(item.allow) and is_known(item.sandbox))


def _strings(value: Value | None) -> tuple[str | None, ...]:
    return tuple(map(known_string, value.items if isinstance(value, Items) else filter(None, [value])))
