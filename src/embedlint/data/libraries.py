"""How libraries register tools. The comments name the packages that each entry describes."""

from __future__ import annotations

from enum import Enum, auto
from typing import NamedTuple


class Shape(Enum):
    TOOL = auto()  # f({name, description, …}, options)
    TOOLS = auto()  # f([{name, …}, …])
    CONTEXT = auto()  # f(name, description, read): a read-only tool with no parameters
    DEFINITION = auto()  # f({name, …}).register()
    OPTION = auto()  # f(…, {[option]: {name, description}})
    FORM = auto()  # <F toolName toolDescription toolAutoSubmit>
    COMPONENT = auto()  # <F name description>


class Export(NamedTuple):
    shape: Shape
    # Empty when the name says enough, so that forks, CDN copies and Nuxt's auto-imports match too.
    packages: tuple[str, ...] = ()
    option: str = ""


EXPORTS = {
    # usewebmcp, use-webmcp-tool, @mcp-b/react-webmcp
    "useWebMCP": Export(Shape.TOOL),
    "useWebMCPContext": Export(Shape.CONTEXT),
    # webmcp-react
    "useMcpTool": Export(Shape.TOOL),
    # react-webmcp, vue-webmcp, nuxt-webmcp, @cr4yfish/react-web-mcp
    "useWebMCPTool": Export(Shape.TOOL),
    "useWebMCPTools": Export(Shape.TOOLS),
    "WebMCPForm": Export(Shape.FORM),
    "useFormTool": Export(Shape.TOOL, ("react-web-mcp",)),
    "ToolForm": Export(Shape.COMPONENT, ("react-web-mcp",)),
    "WebMCPTool": Export(Shape.COMPONENT, ("react-webmcp",)),
    "WebMCP.Tool": Export(Shape.COMPONENT, ("react-webmcp",)),
    # webmcp-kit
    "defineTool": Export(Shape.DEFINITION, ("webmcp-kit",)),
    # @angular/core
    "declareExperimentalWebMcpTool": Export(Shape.TOOL),
    "provideExperimentalWebMcpTools": Export(Shape.TOOLS),
    "form": Export(Shape.OPTION, ("@angular/forms",), "experimentalWebMcpTool"),
}

# Any other export of a package with such a name counts when it is given a tool and is named for registering one.
PACKAGE_NAME = r"web-?mcp|@mcp-b/"
REGISTERING_NAME = r"(?!.*(?:Prompt|Resource))(?:use|register|declare|provide|expose)"

# Libraries take these in the tool, and pass them on in the second argument of `registerTool`.
OPTIONS_IN_TOOL = ("exposedTo",)
# Their names for the fields of the native tool.
SYNONYMS = {"handler": "execute", "input": "inputSchema", "schema": "inputSchema"}

# Packages that supply `navigator.modelContext` and `provideContext`. They have no tools of their own.
POLYFILLS = ("@mcp-b/global", "@mcp-b/webmcp-polyfill")
