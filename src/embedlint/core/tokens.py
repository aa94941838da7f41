"""This module recognises tokens by their shape, where no name gives one away. Masks keep the length of the text."""

from __future__ import annotations

import re
from itertools import pairwise

MASK = "x"  # A letter, so that a masked URL, name or number still parses.
MIN_TOKEN_LENGTH = 8

_LONGEST_WORD = 16
_LONGEST_PLAIN_ATTRIBUTE = 40
_ADDRESS = re.compile(
    r"(?i)(?:https?|wss?):|\.{0,2}/[a-z0-9_./-]*$|[a-z0-9_./-]+\.[a-z]{2,10}(:\d+)?$|sha\d{3}-|(?-i:G|GTM|UA|AW)-"
)
_PIECE = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_WORD = re.compile(r"[\w.~+/=%:|!@#$-]{8,}")
_LITERAL = re.compile(r"""(\bname\W{1,4})?(?<=["'`])(?:Bearer |Basic )?((?:[\w.~+/=%:|!@#$-]|\\/){8,})(?=\\*["'`])""")
_ATTRIBUTE = re.compile(r"""\s([^\s"'<>/=]+)\s*=\s*(?:"([^"]*)"?|'([^']*)'?|([^\s>]+))""")
_JUDGED_ATTRIBUTE = re.compile(
    r"src|data-src|srcdoc|data|(?:xlink:)?href|allow|sandbox|integrity|nonce|content|name|id|form|pattern|tool\w+"
)


def is_address(value: str) -> bool:
    """Return whether a value is a URL, a path, a file or host name, a hash or a public account id."""
    return bool(_ADDRESS.match(value))


def is_opaque(value: str) -> bool:
    """Return whether a value looks random, as opposed to words, numbers or an address."""
    if len(value) < MIN_TOKEN_LENGTH or is_address(value):
        return False
    runs = [_PIECE.findall(run) for run in re.findall(r"[A-Za-z0-9]+", value)]
    if any(len(piece) > _LONGEST_WORD and piece.strip(MASK) for run in runs for piece in run):
        return True
    odd_joints = sum(not (_is_syllable(a) and _is_syllable(b)) for run in runs for a, b in pairwise(run))
    return odd_joints >= 3 or (
        odd_joints > 0 and len(value) >= 12 and bool(re.search(r"[A-Za-z]\d{3}|\d{3}[A-Za-z]", value))
    )


def _is_syllable(piece: str) -> bool:
    return len(piece) > 1 and (bool(re.search(r"(?i)[aeiouy]", piece)) or (piece.isupper() and len(piece) > 2))


def mask_literals(code: str, needed: str = "") -> str:
    """Mask each string literal that looks random, unless it is a tool's name or occurs in the text `needed`."""

    def masked(match: re.Match[str]) -> str:
        if match[1] or not is_opaque(match[2]) or match[2] in needed:
            return match[0]
        return match[0].removesuffix(match[2]) + MASK * len(match[2])

    return _LITERAL.sub(masked, code)


def mask_attributes(tag: str) -> str:
    """In a start tag, mask the data that the attributes which no rule reads may carry."""

    def masked(match: re.Match[str]) -> str:
        name, group = match[1].lower(), match.lastindex or 0
        if _JUDGED_ATTRIBUTE.fullmatch(name):
            return match[0]
        value = match[group]
        is_data = name.startswith("data-") and ("{" in value or len(value) > _LONGEST_PLAIN_ATTRIBUTE)
        if is_data or name == "value":
            value = re.sub(r"[^\r\n]", MASK, value)
        else:
            value = _WORD.sub(lambda word: MASK * len(word[0]) if is_opaque(word[0]) else word[0], value)
        return tag[match.start() : match.start(group)] + value + tag[match.end(group) : match.end()]

    return _ATTRIBUTE.sub(masked, tag)
