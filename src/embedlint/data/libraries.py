"""How libraries register tools. The comments name the packages that each entry describes."""

from __future__ import annotations

from enum import Enum, auto
from typing import NamedTuple

from embedlint.core.content import OldApi


class ArgumentShape(Enum):
    TOOL = auto()  # f({name, description, …}, options)
    TOOLS = auto()  # f([{name, …}, …])
    CONTEXT = auto()  # f(name, description, read): a read-only tool with no parameters
    DEFINITION = auto()  # f({name, …}).register()
    IDENTITY = auto()  # f(tool) returns the tool, for its types
    OPTION = auto()  # f(…, {[option]: {name, description}})
    FORM = auto()  # <F toolName toolDescription toolAutoSubmit>
    COMPONENT = auto()  # <F name description>


class Export(NamedTuple):
    shape: ArgumentShape
    # Empty when the name says enough, so that forks, CDN copies and Nuxt's auto-imports match too.
    packages: tuple[str, ...] = ()
    option: str = ""


EXPORTS = {
    # usewebmcp, use-webmcp-tool, @mcp-b/react-webmcp
    "useWebMCP": Export(ArgumentShape.TOOL),
    "useWebMCPContext": Export(ArgumentShape.CONTEXT),
    # webmcp-react
    "useMcpTool": Export(ArgumentShape.TOOL),
    # react-webmcp, vue-webmcp, nuxt-webmcp, @cr4yfish/react-web-mcp
    "useWebMCPTool": Export(ArgumentShape.TOOL),
    "useWebMCPTools": Export(ArgumentShape.TOOLS),
    "defineWebMCPTool": Export(ArgumentShape.IDENTITY, ("vue-webmcp",)),
    "WebMCPForm": Export(ArgumentShape.FORM),
    "useFormTool": Export(ArgumentShape.TOOL, ("react-web-mcp",)),
    "ToolForm": Export(ArgumentShape.COMPONENT, ("react-web-mcp",)),
    "WebMCPTool": Export(ArgumentShape.COMPONENT, ("react-webmcp",)),
    "WebMCP.Tool": Export(ArgumentShape.COMPONENT, ("react-webmcp",)),
    # webmcp-kit
    "defineTool": Export(ArgumentShape.DEFINITION, ("webmcp-kit",)),
    # @angular/core
    "declareExperimentalWebMcpTool": Export(ArgumentShape.TOOL),
    "provideExperimentalWebMcpTools": Export(ArgumentShape.TOOLS),
    "form": Export(ArgumentShape.OPTION, ("@angular/forms",), "experimentalWebMcpTool"),
}

# Any other export of a package with such a name counts when it is given a tool and is named for registering one.
PACKAGE_NAME = r"web-?mcp|@mcp-b/"
REGISTERING_NAME = r"(?!.*(?:Prompt|Resource))(?:use|register|declare|provide|expose)"

# Libraries take these in the tool, and pass them on in the second argument of `registerTool`, but see `LIMITS`.
OPTIONS_IN_TOOL = ("exposedTo",)
# Their names for the fields of the native tool.
SYNONYMS = {"handler": "execute", "input": "inputSchema", "schema": "inputSchema"}


class Limits(NamedTuple):
    """What some releases of a library fail to pass on. Nothing is claimed of a release outside the range."""

    first: tuple[int, ...]
    before: tuple[int, ...]
    drops_exposed_to: bool = False
    ignores_handler: bool = False  # it calls only `execute`
    needs_navigator: bool = False  # it looks only for `navigator.modelContext`


# Read in the packages: usewebmcp 5.1.0; @mcp-b/react-webmcp 2.0.11, 4.0.0 and 5.1.0; use-webmcp-tool 0.2.0;
# react-webmcp 0.3.0; @angular/core 22.3.4. Read in their repositories: webmcp-react 0.1.0 and 1.1.0; webmcp-kit 0.1.1;
# and vue-webmcp and @cr4yfish/react-web-mcp 0.3.5, which pass everything on.
LIMITS: dict[str, tuple[Limits, ...]] = {
    "usewebmcp": (Limits((5, 1), (5, 2), drops_exposed_to=True, ignores_handler=True),),
    "@mcp-b/react-webmcp": (
        Limits((5, 1), (5, 2), drops_exposed_to=True, ignores_handler=True),
        Limits((3,), (5,), drops_exposed_to=True),
        Limits((0,), (3,), drops_exposed_to=True, needs_navigator=True),
    ),
    "use-webmcp-tool": (Limits((0,), (0, 3), drops_exposed_to=True, ignores_handler=True),),
    "react-webmcp": (Limits((0,), (0, 4), drops_exposed_to=True, needs_navigator=True),),
    "webmcp-react": (Limits((0,), (0, 2), drops_exposed_to=True, needs_navigator=True),),
    "webmcp-kit": (Limits((0,), (0, 1, 2), drops_exposed_to=True, needs_navigator=True),),
    "@angular/core": (Limits((0,), (22, 4), drops_exposed_to=True),),
}

_EVERY_PART = frozenset(OldApi)
_GLOBAL_5 = frozenset(
    {OldApi.NAVIGATOR, OldApi.MISSING_METHOD, OldApi.TESTING, OldApi.STRING_INPUT, OldApi.STRING_SCHEMA}
)
# For each polyfill, newest first: a major version, and the old parts that it supplies from then on in a browser that
# has the current API. Read in @mcp-b/global 3.0.0, 4.0.0 and 5.1.0, and @mcp-b/webmcp-polyfill 2.0.8 to 5.1.0.
POLYFILLS: dict[str, dict[int, frozenset[OldApi]]] = {
    "@mcp-b/global": {
        5: _GLOBAL_5,
        3: _EVERY_PART - {OldApi.PROVIDE_CONTEXT, OldApi.CLEAR_CONTEXT},
        0: _EVERY_PART,
    },
    "@mcp-b/webmcp-polyfill": {3: frozenset(), 0: _EVERY_PART},
}
