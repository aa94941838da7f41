"""This module stands in for the WebMCP API and its libraries, and records the tools that they are given."""

from __future__ import annotations

import re
from dataclasses import replace
from functools import partial

from embedlint.core.content import Api, Query, Tool
from embedlint.core.source import Span
from embedlint.core.values import HOLE, Fields, Scalar, Text, Unknown, Value
from embedlint.data.libraries import (
    EXPORTS,
    OPTIONS_IN_TOOL,
    PACKAGE_NAME,
    REGISTERING_NAME,
    SYNONYMS,
    ArgumentShape,
    Export,
)
from embedlint.interp.js.choices import either, is_nullish, is_opaque
from embedlint.interp.js.coercion import known
from embedlint.interp.js.declarations import mentions_of
from embedlint.interp.js.machine import Call, Native
from embedlint.interp.js.members import iterate
from embedlint.interp.js.objects import ABSENT, Arr, Box, External, Obj, Val, is_certain, open_object, options_of
from embedlint.parsers.javascript import Code
from embedlint.scripts.explorer import Explorer
from embedlint.scripts.prefilter import METHODS, speaks_of_webmcp
from embedlint.scripts.schemas import json_schema

_FIELDS = ("name", "description", "inputSchema", "annotations", "execute")


def model_context(explorer: Explorer, holder: External | Unknown, span: Span) -> Val:
    """Return a stand-in for `modelContext`.

    The current API is taken to be there, so that a test for it decides nothing. The old one may be missing.
    """
    name = holder.path[-1] if isinstance(holder, External) and holder.path else ""
    is_current = name == "document" or (
        name != "navigator" and _api_named_in(span.text, span.source.text) is Api.CURRENT
    )
    api, nothing = Api.CURRENT if is_current else Api.NAVIGATOR, Scalar(None, span)
    methods: dict[str, Val] = {name: Native(span, partial(_method, explorer, name, api, False)) for name in METHODS}
    methods["provideContext"] = either(methods["provideContext"], nothing)
    context = open_object(span, methods)
    return context if name == "document" else either(context, nothing)


def _api_named_in(*texts: str) -> Api:
    for text in texts:
        if re.search(r"\bdoc(?:ument)?\b[^;\n]{0,60}modelContext", text):
            return Api.CURRENT
        if re.search(r"\bnav(?:igator)?\b[^;\n]{0,60}modelContext", text):
            return Api.NAVIGATOR
    return Api.CURRENT


def _method(explorer: Explorer, name: str, api: Api, vague: bool, call: Call) -> Val:
    machine, span = explorer.machine, call.span
    if name == "getTools":
        explorer.record(Query(span, machine.value(call.arg(0), span) if call.args else None), explorer.trail(), vague)
    elif name == "registerTool":
        first = call.arg(0)
        is_name = len(call.args) > 2 and is_opaque(first)
        register(explorer, span, api, Text(HOLE, span) if is_name else first, call.arg(1), vague)
    elif not is_nullish(tools := machine.get(call.arg(0), "tools", span)):
        for tool in iterate(machine, tools, span):
            register(explorer, span, Api.PROVIDE_CONTEXT, tool, ABSENT, vague)
    return Unknown(span)


def unknown_call(explorer: Explorer, call: Call) -> Val | None:
    """Answer a call of a library, or of the API on a receiver that could not be followed."""
    callee, first = call.callee, call.arg(0)
    if export := library_export(callee, call.name):
        return _library_call(explorer, export, call)
    if isinstance(callee, External) and callee.package:
        name = callee.path[-1] if callee.path else call.name
        if re.search(PACKAGE_NAME, callee.package) and re.match(REGISTERING_NAME, name):
            is_list = isinstance(first, Arr)
            for tool in filter(_has_handler, iterate(call.machine, first, call.span) if is_list else [first]):
                register(explorer, call.span, Api.LIBRARY, tool, call.arg(1))
        return None
    if call.name not in METHODS or not speaks_of_webmcp(text := call.span.source.text):
        return None
    is_named = bool(re.search(r"(?i)context|ctx|\bmc\b", call.span.text.partition(call.name)[0]))
    is_named = (is_named and "odelContext" in text) or (".modelContext" in text and "modelcontextprotocol/" not in text)
    if call.name == "getTools":
        is_ours = isinstance(first, Obj) and "fromOrigins" in first.props
    else:
        is_ours = is_tool(first) or (is_named and not isinstance(first, Text) and len(call.args) < 3)
    return _method(explorer, call.name, _api_named_in(text), True, call) if is_ours else None


def library_export(callee: Val, written: str) -> Export | None:
    if not isinstance(callee, External):
        return None
    export = EXPORTS.get(".".join(callee.path)) or EXPORTS.get(callee.path[-1] if callee.path else written)
    is_theirs = export and (not export.packages or any(package in callee.package for package in export.packages))
    return export if is_theirs else None


def _library_call(explorer: Explorer, export: Export, call: Call) -> Val | None:
    machine, span, first = explorer.machine, call.span, call.arg(0)
    package = getattr(call.callee, "package", "")
    add = partial(register, explorer, span, Api.LIBRARY, package=package)
    if export.shape is ArgumentShape.IDENTITY:
        return first
    may_be_object = any(isinstance(option, Obj) or is_opaque(option) for option in options_of(first))
    if export.shape is ArgumentShape.TOOL and may_be_object:
        add(first, call.arg(1))
    elif export.shape is ArgumentShape.TOOLS:
        for tool in iterate(machine, first, span):
            add(tool, call.arg(1))
    elif export.shape is ArgumentShape.CONTEXT and isinstance(first, Obj):
        for tool in iterate(machine, machine.get(first, "tools", span), span):
            add(tool, ABSENT)
    elif export.shape is ArgumentShape.CONTEXT:
        hints = Obj(span, {"readOnlyHint": Scalar(True, span)})
        add(Obj(span, {"name": first, "description": call.arg(1), "annotations": hints}), ABSENT)
    elif export.shape is ArgumentShape.OPTION:
        for given in call.args:
            if isinstance(given, Obj) and export.option in given.props:
                add(given.props[export.option], ABSENT)
    elif export.shape is ArgumentShape.DEFINITION:
        if ".register(" not in span.source.text:  # some other module does
            add(either(first, ABSENT), ABSENT)

        def registered(later: Call) -> Val:
            register(explorer, later.span, Api.LIBRARY, first, later.arg(0), package=package)
            return Unknown(later.span)

        return open_object(
            span, {**(first.props if isinstance(first, Obj) else {}), "register": Native(span, registered)}
        )
    return None


def is_tool(value: Val) -> bool:
    return any(
        isinstance(option, Obj)
        and "name" in option.props
        and not option.props.keys().isdisjoint(("execute", "description"))
        for option in options_of(value)
    )


def _has_handler(value: Val) -> bool:
    """Return whether a value has a name and a handler. Fields and parameters have a name and a description too."""
    return (
        isinstance(value, Obj) and "name" in value.props and not value.props.keys().isdisjoint(("execute", "handler"))
    )


def register(
    explorer: Explorer, span: Span, api: Api, tool: Val, options: Val, vague: bool = False, package: str = ""
) -> None:
    if explorer.is_muted:
        return
    machine, trail = explorer.machine, explorer.trail()
    machine.lift_effort_limit()
    given = [option for option in options_of(tool) if not is_nullish(option)]
    variants = [variant for option in given for variant in _variants(option, explorer)]
    if len(variants) > 1 or not is_certain(tool):
        trail = replace(trail, conditional=True)
    names = [
        name for option in given if isinstance(option, Obj) for name in options_of(option.props.get("name", ABSENT))
    ]
    is_default = any(known(name) is None for name in names) and any(map(_is_literal, names))
    trail = replace(trail, conditional=trail.conditional or is_default)
    for variant in variants:
        definition, second = _as_native(variant, options, explorer) if api is Api.LIBRARY else (variant, options)
        snapshot = None if is_nullish(second) else machine.value(second, span)
        conditional = trail.conditional or _may_be_undone(machine.files.code(span.source), snapshot)
        found = Tool(span, api, machine.value(definition, span), snapshot, conditional, package=package)
        explorer.executes[found] = definition.props.get("execute", ABSENT) if isinstance(definition, Obj) else ABSENT
        explorer.record(found, trail, vague, is_default)


def _may_be_undone(code: Code, options: Value | None) -> bool:
    has_signal = isinstance(options, Fields) and "signal" in options.fields
    return _calls(code, "unregisterTool") or (has_signal and _calls(code, "abort"))


def _calls(code: Code, method: str) -> bool:
    return any("identifier" in mention.type for mention in mentions_of(code, method))


def _variants(tool: Val, explorer: Explorer) -> list[Val]:
    """Return a plain object for each name that the tool may have. An instance keeps `execute` on its prototype."""
    if not isinstance(tool, Obj):
        return [tool]
    props = dict(tool.props)
    for name in _FIELDS:
        if name in props or tool.proto:
            value = explorer.machine.get(tool, name, tool.span)
            is_missing = name not in props and isinstance(value, Unknown) and not _extends_unknown(tool)
            props[name] = ABSENT if is_missing else value
    names = [name for name in options_of(props.get("name", ABSENT)) if not is_nullish(name)]
    if open_names := [name for name in names if known(name) is None]:
        names = list(filter(_is_literal, names)) or open_names[:1]
    return [Obj(tool.span, {**props, "name": name}) for name in names or [ABSENT]]


def _is_literal(value: Val) -> bool:
    return isinstance(value, Text) and value.known and bool(value.value) and value.value == value.span.text


def _extends_unknown(instance: Obj) -> bool:
    made: Val | None = instance.proto.props.get("constructor") if isinstance(instance.proto, Box) else None
    while (parent := getattr(made, "parent", None)) and not is_opaque(parent):
        made = parent
    return parent is not None


def _as_native(tool: Val, options: Val, explorer: Explorer) -> tuple[Val, Val]:
    if not isinstance(tool, Obj):
        return tool, ABSENT
    props = dict(tool.props)
    for theirs, native in SYNONYMS.items():
        if theirs in props and native not in props:
            props[native] = props[theirs]
    if "inputSchema" in props:
        props["inputSchema"] = json_schema(explorer.machine, props["inputSchema"], tool.span)
    # A hook's second argument may be its dependencies.
    second = dict(options.props) if isinstance(options, Obj) else {}
    if "annotations" in second:  # shared by a group of tools
        props.setdefault("annotations", second.pop("annotations"))
    second |= {name: props.pop(name) for name in OPTIONS_IN_TOOL if name in props}
    return Obj(tool.span, props), Obj(tool.span, second) if second else ABSENT
