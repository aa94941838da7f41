"""This module decides, without running them, how much of each script a saved HAR file must hold."""

from __future__ import annotations

import re
from collections.abc import Iterable

from embedlint.core.content import Content, Script
from embedlint.core.tokens import MASK, is_address, mask_literals
from embedlint.parsers.javascript import is_used
from embedlint.project.settings import Settings
from embedlint.scripts.bundles import declared_globals, is_bundle
from embedlint.scripts.prefilter import passes_prefilter
from embedlint.scripts.uses import hints_in

_MAX_ROUNDS = 3  # of following globals from script to script
_STRING = re.compile(r""""(?:[^"\\\n]++|\\.)*+"|'(?:[^'\\\n]++|\\.)*+'""")
_MODULE_OR_TOOL = re.compile(r"""(?=[ie])\b(?:import|export|execute|inputSchema)\b""")
_SETTING = re.compile(r"[A-Za-z_$.-]{0,30}|[a-z *';,-]+")  # a key, a keyword, or a list such as `allow` takes


class NeededScripts:
    """A script is needed if it holds something that the rules judge, or shares a global with one that does."""

    def __init__(self, inline: Iterable[str], files: Iterable[str], public_text: str, settings: Settings) -> None:
        """`public_text` is what the capture shows anyway, such as its scripts' URLs. It is never masked in code."""
        self._public_text = public_text
        scripts = {*inline, *files}
        self._judged = {code for code in scripts if _is_judged(code, settings)}
        self._supporting: set[str] = set()
        added = self._judged
        for _ in range(_MAX_ROUNDS):
            added = _sharing_globals(scripts - self._judged - self._supporting, added)
            self._supporting |= added

    def kept(self, code: str) -> str:
        """Return the code with its data masked, or an empty string if it is not needed."""
        if code not in self._judged and code not in self._supporting:
            return ""
        if not _is_data(code):
            return code if is_bundle(code) else mask_literals(code, self._public_text)
        return mask_literals(code if code in self._judged else _STRING.sub(self._setting_only, code), self._public_text)

    def functions_in(self, content: Content) -> set[str]:
        """Return the functions of a document's inline scripts, which count only if its markup names them."""
        codes = (item.code.text for item in content if isinstance(item, Script) and item.code)
        return {name for code in codes if code in self._judged for name in declared_globals(code)}

    def _setting_only(self, literal: re.Match[str]) -> str:
        quote, value = literal[0][0], literal[0][1:-1]
        is_kept = _SETTING.fullmatch(value) or is_address(value.replace("\\/", "/")) or value in self._public_text
        return literal[0] if is_kept else quote + MASK * len(value) + quote


def _is_judged(code: str, settings: Settings) -> bool:
    if passes_prefilter(code, settings.tool_wrappers) or hints_in(code.encode("ascii", "replace")):
        return True
    return bool(_MODULE_OR_TOOL.search(code) and _MODULE_OR_TOOL.search(_STRING.sub("", code)))


def _is_data(code: str) -> bool:
    """Return whether a script is a server's dump of its data, which has next to no functions."""
    return code.count("function") + code.count("=>") <= 1 + len(code) // 5_000


def _sharing_globals(candidates: set[str], needed: set[str]) -> set[str]:
    """Return the candidates that declare a global which a needed script reads, or call one that it declares."""
    offered = {name for code in needed for name in declared_globals(code)}
    declared = {code: declared_globals(code) for code in candidates if needed}
    read = {name for name in set().union(*declared.values()) if any(is_used(name, code) for code in needed)}
    return {
        code for code, names in declared.items() if not (read.isdisjoint(names) and offered.isdisjoint(_called(code)))
    }


def _called(code: str) -> list[str]:
    return [] if is_bundle(code) else re.findall(r"([\w$]++)(?:\s*\(|\.)", _STRING.sub("", code))
