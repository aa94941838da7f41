"""This module renders other people's text as Markdown that shows it as it is."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from embedlint.core.escapes import printable


def fitting(blocks: list[str], room: int) -> Iterator[str]:
    for index, block in enumerate(blocks):
        room -= len(block.encode()) + len("\n\n")
        if room < 0:
            yield f"- and {len(blocks) - index:,} more, left out for size"
            return
        yield block


def prose(text: str) -> str:
    """Escape a message, keeping its own code spans. URLs and mentions become code too, or GitHub would link them."""
    parts = re.split(r"`([^`]+)`|((?:\w{1,20}://|www\.|@)[^\s`]*[^\s`.,;:)\"'])", printable(text))
    pieces: list[str] = []
    for index, part in enumerate(parts):
        if part and index % 3:
            # Two spans that touched would merge their backticks.
            pieces.append(f" {code(part)}" if pieces and pieces[-1].endswith("`") else code(part))
        elif part:
            plain = re.sub(r"[\\`*_\[\]|~$#]", r"\\\g<0>", part)
            pieces.append(plain.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;"))
    return "".join(pieces)


def code(text: str) -> str:
    text = printable(text)
    ticks = _longer_ticks(text, 1)
    return f"{ticks} {text} {ticks}" if "`" in text else f"`{text}`"


def fenced(lines: Iterable[str]) -> str:
    body = "\n".join(lines)
    ticks = _longer_ticks(body, 3)
    return f"{ticks}\n{body}\n{ticks}" if body.strip() else ""


def _longer_ticks(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall(r"`+", text))])
