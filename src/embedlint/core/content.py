"""This module defines what a template or a script puts into a document, free of the syntax that it was written in.

An attribute is `None` when it is surely absent. One that may or may not be there (behind a template
condition, or in a spread of unknown properties) is a `Text` that is all `HOLE`.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from enum import Enum, auto

from embedlint.core.digests import Digests
from embedlint.core.records import record
from embedlint.core.source import Source, Span, Unchecked
from embedlint.core.values import HOLE, Text, Value, field_of, known_string


@record
class Frame:
    span: Span  # the start tag, or the call that creates the element
    src: Text | None
    allow: Text | None = None
    sandbox: Text | None = None
    allowfullscreen: bool = False
    srcdoc: Content | None = None
    conditional: bool = False  # inside a branch or a function that may not run
    referrerpolicy: Text | None = None
    credentialless: Text | None = None
    plugin: bool = False  # an <embed> or <object> that shows a document


class Loader(Enum):
    TAG = auto()  # a <script> that the HTML parser meets
    ELEMENT = auto()  # one that code inserts: createElement, JSX, next/script, useHead
    IMPORT = auto()  # a static or dynamic import, or an import map entry; only the import map can pin it
    UNHASHABLE = auto()  # a way of loading that takes no hash, such as importScripts


@record
class Script:
    span: Span  # the start tag, the call or the import
    url: Text | None  # None for inline code
    loader: Loader = Loader.TAG
    module: bool = False
    deferred: bool = False  # `async` or `defer`
    integrity: Text | None = None
    crossorigin: Text | None = None
    nonce: Text | None = None
    code: Span | None = None  # inline code; in a template, its source is a masked copy with the same offsets
    content: Content = ()  # what running it adds to the document; `pages` fills this in
    conditional: bool = False
    added_by: str = ""  # the package that loads it; `span` is then where the page uses that package
    file: Source | None = None  # the project's file that a script with a hash leads to
    digests: Digests = ()  # of a served script's code as it was sent, which `code` may no longer be


@record
class Handlers:
    """This holds a file's event handler attributes, such as `onclick`. Each one's span is the attribute."""

    scripts: tuple[Script, ...]


@record
class ImportMap:
    span: Span
    imports: Mapping[str, Text]  # specifier or prefix to URL
    integrity: Mapping[str, Text]  # URL as written to hash
    code: Span | None = None  # CSP judges it as an inline script
    nonce: Text | None = None
    digests: Digests = ()


class Api(Enum):
    CURRENT = auto()  # document.modelContext.registerTool, also where code falls back to the old receiver
    NAVIGATOR = auto()  # navigator.modelContext.registerTool only
    PROVIDE_CONTEXT = auto()
    LIBRARY = auto()
    FORM = auto()


@record
class Field:
    """A field is a form control. Outside a tool's form, only those that take a password or card details are kept."""

    span: Span
    name: str
    secret: str | None = None  # "password" or "card"


@record
class Request:
    """A request is something that a tool's code sends to a server."""

    span: Span
    methods: tuple[str, ...] = ()  # each that it may have, in upper case; none when that is not known
    url: str = HOLE
    operation: str = ""  # a GraphQL mutation, or a database client's method
    fields: tuple[str, ...] = ()  # the keys of its body, as far as they are known
    unasked: bool = False  # nothing that comes before it could have asked the user


@record
class ToolBehaviour:
    """This records what a tool's `execute` is seen to do. It may do more."""

    requests: tuple[Request, ...] = ()
    stored: tuple[Text, ...] = ()  # what it reads of the browser's storage: "cookie", or a key
    raw_input: Text | None = None  # where its arguments arrive with no check on the way, and what that place is


@record
class Tool:
    """A tool is one attempt to register. Libraries and forms are translated to the native call's two arguments."""

    span: Span  # the registering call, or the form's start tag
    api: Api
    definition: Value  # name, description, inputSchema, annotations, execute
    options: Value | None = None  # exposedTo, signal
    conditional: bool = False  # may not run, or may be unregistered again; a test for the API does not count
    polyfilled: bool = False  # a polyfill supplies the API, the removed one included
    autosubmit: Span | None = None
    fields: tuple[Field, ...] = ()
    package: str = ""  # the library that makes the native call
    lacks_submit: bool = False  # a form that surely has no submit button
    unfillable: Span | None = None  # a form's required control that has no name, and so is no parameter
    behaviour: ToolBehaviour = ToolBehaviour()

    @property
    def name(self) -> str | None:
        return known_string(field_of(self.definition, "name"))

    @property
    def is_from_library(self) -> bool:
        return self.api is Api.LIBRARY or bool(self.package)

    @property
    def name_span(self) -> Span:
        """Return where a reader would say that the tool is."""
        return (field_of(self.definition, "name") or self.definition).span

    @property
    def exposed_to(self) -> Value | None:
        return field_of(self.options, "exposedTo")

    def hint(self, name: str) -> Value | None:
        return field_of(field_of(self.definition, "annotations"), name)


@record
class Query:
    """A query is a call of `getTools`."""

    span: Span
    options: Value | None

    @property
    def from_origins(self) -> Value | None:
        return field_of(self.options, "fromOrigins")


@record
class SelectionByName:
    """Code chooses among the results of `getTools` by name, with no look at their origins."""

    span: Span
    query: Span | None  # the call that gave them, where it could be followed


@record
class MisplacedTool:
    """An HTML element that is no form has a `toolname`."""

    span: Span
    tag: str
    name: Text


@record
class ApiPatch:
    """Code puts its own function or object in the place of a part of the WebMCP API."""

    span: Span
    member: str  # "registerTool", "getTools", "executeTool" or "modelContext"
    observed: bool = False  # a browser saw it happen


class OldApi(Enum):
    """These are the parts of earlier WebMCP drafts that Chromium no longer has."""

    NAVIGATOR = "navigator.modelContext"
    PROVIDE_CONTEXT = "provideContext"
    UNREGISTER_TOOL = "unregisterTool"
    CLEAR_CONTEXT = "clearContext"
    UNREGISTER = "unregister"  # on the result of `registerTool`
    USER_INTERACTION = "requestUserInteraction"
    TESTING = "navigator.modelContextTesting"
    STRING_INPUT = "a string as the input of executeTool"
    TOOL_BY_NAME = "a name as the tool of executeTool"
    STRING_SCHEMA = "a string as a listed tool's inputSchema"
    WINDOW_EVENT = "a tool event at the window"
    MISSING_METHOD = "a method that modelContext no longer has"


@record
class RemovedUse:
    """Code relies on a part of the WebMCP API that browsers have removed or changed."""

    span: Span
    part: OldApi
    guarded: bool = False  # the call may be skipped, or its error is caught
    polyfilled: bool = False


@record
class FeatureUse:
    """Code makes a call that the browser refuses where a policy feature is off."""

    span: Span
    feature: str
    api: str  # as people name it: "getUserMedia"
    elements: tuple[str, ...] = ()  # ids and classes, of which a page must have one for the call to be made


@record
class PackageUse:
    """Code calls, constructs or renders something from a package that `data.vendors` knows."""

    span: Span
    package: str
    name: str  # the export or method, as the package names it


class ResourceKind(Enum):
    """A page asks for these besides scripts and frames. Each value is the CSP directive that governs it."""

    CONNECTION = "connect-src"
    IMAGE = "img-src"
    STYLESHEET = "style-src-elem"
    STYLE_ATTRIBUTE = "style-src-attr"
    FONT = "font-src"
    MANIFEST = "manifest-src"
    MEDIA = "media-src"
    WORKER = "worker-src"
    FORM_TARGET = "form-action"
    COMPILED_CODE = "script-src"  # by `eval` or WebAssembly; its address is the keyword that allows it
    # Scripts and frames are items of their own. These two are for what only the CSP is asked about.
    SCRIPT = "script-src-elem"
    FRAME = "frame-src"


OWN_SOURCE = "'self'"  # stands for any address on the page's own origin


@record
class ResourceUse:
    """Markup, a stylesheet or browser code asks for an address."""

    span: Span
    kind: ResourceKind
    urls: tuple[str, ...]  # each address that it may have, with a `HOLE` for an unknown one; none for inline code


@record
class ConfiguredResourceUse(ResourceUse):
    variable: str  # of the environment, which holds its address and has no known value


@record
class Meta:
    """This is `<meta http-equiv>`, or `<meta name="referrer">` under that name."""

    span: Span
    name: str  # in lower case
    value: Text
    in_head: bool = True


@record
class Base:
    href: Text


@record
class OwnUrl:
    """A canonical link or `og:url` states where the page is published."""

    url: Text


@record
class Include:
    """An include names another template that this one pulls in, or a layout that wraps it."""

    target: Text  # with `/` between folders; the extension and a partial's `_` may be missing
    layout: bool = False
    conditional: bool = False
    optional: bool = False  # the name may be that of a library's component, so a missing file is no gap
    fragment: str = ""  # the named part that it takes; the same as `target` where the part's file is not named
    arguments: tuple[tuple[str, str], ...] = ()  # the literals that it passes, by name


@record
class BlockEdge:
    """An edge is the start or end of a template's named block, which a child template can replace."""

    name: str
    opens: bool
    keeps_parent: bool = False  # it calls `super()`
    is_fragment: bool = False  # other templates include it by this name


Item = (
    Frame
    | Script
    | ImportMap
    | Tool
    | Query
    | SelectionByName
    | MisplacedTool
    | ApiPatch
    | RemovedUse
    | FeatureUse
    | PackageUse
    | ResourceUse
    | Handlers
    | Field
    | Meta
    | Base
    | OwnUrl
    | Include
    | BlockEdge
    | Unchecked
)
Content = tuple[Item, ...]  # in document order


def flatten(content: Content) -> Iterator[Item]:
    """Yield every item of one document, with what its scripts add."""
    for item in content:
        yield item
        if isinstance(item, Script):
            yield from flatten(item.content)
