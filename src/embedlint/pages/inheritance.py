"""This module models template inheritance, in which a child's blocks take the place of its layout's."""

from __future__ import annotations

from collections.abc import Iterator

from embedlint.core.content import BlockEdge, Content, Item


def extend(layout: Content, child: Content) -> Content:
    """Return a layout with a child's blocks in place.

    What stands outside the child's blocks, or in one that the layout lacks, comes last.
    """
    own = {edge.name: (start, end) for edge, start, end in _blocks(child)}
    merged: list[Item] = []
    used: set[int] = set()
    at = 0
    for edge, start, end in _blocks(layout):
        if start >= at and edge.name in own and own[edge.name][0] not in used:
            first, last = own[edge.name]
            opener = child[first]
            inherited = layout[start + 1 : end] if isinstance(opener, BlockEdge) and opener.keeps_parent else ()
            merged += (*layout[at:start], opener, *inherited, *child[first + 1 : last + 1])
            used.update(range(first, last + 1))
            at = end + 1
    return (*merged, *layout[at:], *(item for index, item in enumerate(child) if index not in used))


def _blocks(content: Content) -> Iterator[tuple[BlockEdge, int, int]]:
    """Return each block with the indexes of its two edges, outer ones first."""
    opened: list[tuple[BlockEdge, int]] = []
    found = []
    for index, item in enumerate(content):
        if isinstance(item, BlockEdge) and item.opens:
            opened.append((item, index))
        elif isinstance(item, BlockEdge) and opened:
            found.append((*opened.pop(), index))
    return iter(sorted(found, key=lambda block: block[1]))


def fragment_of(content: Content, name: str) -> Content | None:
    """Return what the named block holds, or `None` if there is no such block or nothing of interest outside it."""
    inside = next((content[start + 1 : end] for edge, start, end in _blocks(content) if edge.name == name), content)
    return inside if _count(inside) < _count(content) else None


def _count(content: Content) -> int:
    return sum(not isinstance(item, BlockEdge) for item in content)
