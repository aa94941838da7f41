"""This module determines what the installed release of a WebMCP library really passes on to the browser."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace

from embedlint.core.content import Api, Item, Tool
from embedlint.core.values import Fields
from embedlint.data.libraries import LIMITS, Limits
from embedlint.scripts.polyfills import VersionOf


def as_passed_on(items: Iterable[Item], version_of: VersionOf) -> Iterator[Item]:
    """Undo each translation to the native call that the project's release of a library does not make."""
    for item in items:
        if isinstance(item, Tool) and item.package in LIMITS and (version := version_of(item.package)):
            limits = next((limits for limits in LIMITS[item.package] if limits.first <= version < limits.before), None)
            yield _limited(item, limits) if limits else item
        else:
            yield item


def _limited(tool: Tool, limits: Limits) -> Tool:
    if not isinstance(tool.definition, Fields):
        return tool
    fields, options = dict(tool.definition.fields), tool.options
    if limits.drops_exposed_to and isinstance(options, Fields) and "exposedTo" in options.fields:
        kept = dict(options.fields)
        fields["exposedTo"] = kept.pop("exposedTo")
        options = replace(options, fields=kept)
    if limits.ignores_handler and "handler" in fields and fields["handler"].span == fields["execute"].span:
        del fields["execute"]
    api = Api.NAVIGATOR if limits.needs_navigator else tool.api
    return replace(tool, api=api, definition=replace(tool.definition, fields=fields), options=options)
