"""This module finds elements and addresses that are presumed, so that a finding about one is at most a warning."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence

from embedlint.core.content import Frame, Item, Query, Script, Tool
from embedlint.core.source import Span
from embedlint.core.values import HOLE, Items, Text, Value
from embedlint.project.committed_addresses import committed_addresses
from embedlint.project.files import Project
from embedlint.scan.decisions import Recovery


def presumed_elements(
    project: Project, items: Iterable[Item], recoveries: Mapping[str, Sequence[Recovery]]
) -> Iterator[tuple[Span, str]]:
    """Yield each place with what is presumed about it, as a clause."""
    for recovery in (recovery for of_file in recoveries.values() for recovery in of_file):
        yield recovery.item.span, recovery.presumption
    committed = {
        address.removesuffix(f"/{HOLE}"): name
        for name, address in committed_addresses(project).items()
        if name not in project.settings.variables
    }
    for item in items if committed else ():
        for address, places in _addresses_of(item):
            for origin, name in committed.items():
                if isinstance(address, Text) and address.value.startswith(origin) and origin not in address.span.text:
                    yield from (
                        (span, f"`{name}` has the value of its `.env` file") for span in (address.span, *places)
                    )


def _addresses_of(item: Item) -> Iterator[tuple[Value | None, list[Span]]]:
    """Yield each address of an item, with the other places at which a finding about it may stand."""
    if isinstance(item, Frame):
        yield item.src, [part.span for part in (item, item.allow) if part]
    elif isinstance(item, Script):
        yield item.url, [item.span]
    elif isinstance(item, Tool | Query):
        origins = item.exposed_to if isinstance(item, Tool) else item.from_origins
        if isinstance(origins, Items):
            yield from ((origin, [origins.span]) for origin in origins.items)
