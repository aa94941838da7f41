"""This module defines what the model is given, and what it answers. `loader.load` goes from one to the other."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import field
from enum import Enum, auto

from embedlint.browser.origins import Nameless, Principal
from embedlint.core.content import Content, FeatureUse, Frame, PackageUse, Query, Script, Tool
from embedlint.core.digests import Digests
from embedlint.core.headers import Headers
from embedlint.core.records import record
from embedlint.core.source import Span
from embedlint.core.urls import Origin, Url


@record
class Resource:
    """A resource is a response. A redirect has a 3xx status and a `Location` header."""

    url: Url
    headers: Headers
    content: Content = ()
    status: int = 200
    digests: Digests = ()  # of a script's real bytes, where they are known
    is_empty: bool = False  # an error that is known to have no body


# `None` for a URL whose response is not known, such as a vendor's frame in a checkout.
Fetch = Callable[[Url], Resource | None]


class Cause(Enum):
    """A cause says why the browser says no."""

    HEADER = auto()  # the document's own policy header withholds the feature
    EMBEDDER_HEADER = auto()  # the embedder's header leaves out the frame's origin
    EMBEDDER_LACKS = auto()  # the embedder does not have the feature itself
    NOT_DELEGATED = auto()  # `allow` does not name the feature
    ALLOW_EXCLUDES = auto()  # `allow` names it, but not for this origin
    CSP = auto()
    MIXED_CONTENT = auto()
    FRAME_ANCESTORS = auto()
    X_FRAME_OPTIONS = auto()
    RECURSION = auto()
    SANDBOX = auto()
    INSECURE = auto()
    AGENT_CLUSTER = auto()
    INTEGRITY_POLICY = auto()
    STALE_HASH = auto()
    NO_CROSSORIGIN = auto()
    NO_CORS = auto()
    MISSING = auto()  # an error status
    REMOVED_API = auto()
    INVALID_TOOL = auto()
    INVALID_ORIGIN = auto()
    DUPLICATE = auto()
    NOT_EXPOSED = auto()  # `exposedTo` leaves out the caller
    NOT_REQUESTED = auto()  # `fromOrigins` leaves out the provider
    MEDIA_TYPE = auto()  # the response is not sent as JavaScript
    FAILED_IMPORT = auto()  # a module that it imports does not load
    EMBEDDER_POLICY = auto()
    RESOURCE_POLICY = auto()
    OPENER_POLICY = auto()
    REFERRER_POLICY = auto()


@record
class FeatureVerdict:
    holds: bool | None  # None when it depends on something unknown
    cause: Cause | None = None
    reason: str = ""  # a clause that can follow "because" or "but"
    span: Span | None = None  # what caused it
    entry: tuple[str, ...] = ()  # the CSP directive that refuses: its name, and then its sources


YES = FeatureVerdict(True)
UNKNOWN = FeatureVerdict(None)


def decide(holds: bool | None, cause: Cause, reason: str, span: Span | None) -> FeatureVerdict:
    if holds is None:
        return UNKNOWN
    return YES if holds else FeatureVerdict(False, cause, reason, span)


def every(*verdicts: FeatureVerdict) -> FeatureVerdict:
    """Return the first refusal, or else the first unknown verdict, or else a yes."""
    result = YES
    for verdict in verdicts:
        if verdict.holds is False:
            return verdict
        if verdict.holds is None and result is YES:
            result = verdict
    return result


def some(answers: Iterable[bool | None]) -> bool | None:
    """Return what `any` would, or `None` if no answer is true and one is not known."""
    seen = set(answers)
    return True in seen or (None if None in seen else False)


@record
class ScriptLoad:
    script: Script
    url: Url | None  # after <base> and the import map; None for inline code and an unknown origin
    runs: FeatureVerdict
    pinned: bool | None  # whether the browser checks a hash, from the element or the import map


@record
class Registration:
    tool: Tool
    succeeds: FeatureVerdict
    via: tuple[Script, ...] = ()  # the scripts through which the document reaches the call, outermost first


@record
class Window:
    """A window is a document in a frame tree. The loader fills in its lists, and nothing else changes them."""

    url: Url | None  # after redirects; None when unknown, and for srcdoc and blank frames
    origin: Origin | None  # None when unknown or opaque
    opaque: bool
    element: Frame | None  # None at the top
    resource: Resource | None  # None when the response is not known
    loads: FeatureVerdict  # for an unknown response, as far as the embedder decides it
    granted: Callable[[str], FeatureVerdict]  # whether the embedder hands a feature down
    allows: Callable[[str], FeatureVerdict]  # whether the document has it, after its own headers
    embed: Callable[[Frame], Window]  # what would become of a frame that code adds, such as a vendor's
    run: Callable[[Script], ScriptLoad]  # and of a script
    children: list[Window] = field(default_factory=list)  # in document order
    scripts: list[ScriptLoad] = field(default_factory=list)  # in document order, each followed by those that it loads
    registrations: list[Registration] = field(default_factory=list)
    queries: list[Query] = field(default_factory=list)  # those in scripts that may run
    principal: Principal = field(default_factory=Nameless)  # the origin, also where it is opaque or unknown
    api: FeatureVerdict = UNKNOWN  # whether `document.modelContext` is there and answers
    past_limit: bool = False  # the page has too many documents, or too deep, so this one was not read
    handlers: list[ScriptLoad] = field(default_factory=list)  # event handler attributes
    uses: list[FeatureUse | PackageUse] = field(default_factory=list)  # those in scripts that may run
    loads_without_coep: FeatureVerdict = YES  # whether the embedder takes it if it sends no embedder policy
    referrer: FeatureVerdict = YES  # whether its request named the embedder
    opener: FeatureVerdict = YES  # whether a pop-up of another origin can answer it

    @property
    def content(self) -> Content:
        return self.resource.content if self.resource else ()

    def walk(self) -> Iterator[Window]:
        yield self
        for child in self.children:
            yield from child.walk()
