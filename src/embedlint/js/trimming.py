"""Blanks the functions of a large file that cannot matter, since parsing is most of what a file costs."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections import Counter

from embedlint.js.clues import METHODS, clue_places, uses_of
from embedlint.js.syntax import Code

_WORTH_TRIMMING = 8_000  # characters
# A function that starts in the margin. It ends with its line, or else with the first `}` in the margin.
_FUNCTION = r"""(?x) \n (?:export\ )?
    (?: (?:async\ )? function\ ([\w$]++) | const\ ([\w$]++)\ =\ (?:async\ )?\([^()\n]*+\)\ => )
    [^\n]*+ (?: \n (?:[ \t\r][^\n]*+\n|\n)*+ \};?\r? )? (?=\n[^\s})\]]|\n\r?\n[^\s})\]])"""
_SEPARATORS = bytes(byte if chr(byte).isalnum() or byte in b"_$" else 32 for byte in range(256))


def without_idle_functions(code: Code) -> Code:
    """Those that hold no clue, and that the file itself never names."""
    text = code.text
    if len(text) < _WORTH_TRIMMING:
        return code
    places = sorted([*clue_places(text), *(at for name in METHODS for at in uses_of(name, text))])
    uses = Counter(text.encode("ascii", "replace").translate(_SEPARATORS).split())

    def blanked(match: re.Match[str]) -> str:
        written = match[0]
        has_place = bisect_left(places, match.start()) < bisect_left(places, match.end())
        is_idle = not has_place and uses[(match[1] or match[2]).encode()] == 1 and _is_whole(written)
        return "\n" * len(written) if is_idle else written

    trimmed = re.sub(_FUNCTION, blanked, text)
    is_worth_it = trimmed.count("\n") - text.count("\n") > len(text) // 3
    return Code(code.source, trimmed, code.offset, code.grammar) if is_worth_it else code


def _is_whole(written: str) -> bool:
    """Nothing that it opens goes on past it, and no other statement follows on its first line."""
    is_paired = written.count("{") == written.count("}") and written.count("/*") == written.count("*/")
    first_line = written[1:].partition("\n")[0]
    return is_paired and written.count("`") % 2 == 0 and not re.search(r"[;}][^{}]*\w\([^{}]*$", first_line)
