"""This module cuts the import graph down to the modules that add something to a page."""

from __future__ import annotations

from collections.abc import Callable, Iterator


class ModuleGraph:
    def __init__(self, imports: Callable[[str], tuple[str, ...]], is_active: Callable[[str], bool]) -> None:
        self._imports = imports
        self._is_active = is_active
        self._explored: set[str] = set()
        self._leading: set[str] = set()  # modules from which an active one is reached

    def reached(self, entry: str) -> Iterator[str]:
        """Yield the active modules that loading `entry` runs, in the order in which they run."""
        self._explore(entry)
        seen = {entry}
        stack = [(entry, iter(self._imports(entry)))]
        while stack:
            module, imported = stack[-1]
            if following := next((path for path in imported if path in self._leading and path not in seen), None):
                seen.add(following)
                stack.append((following, iter(self._imports(following))))
                continue
            stack.pop()
            if self._is_active(module):
                yield module

    def _explore(self, entry: str) -> None:
        """Find the modules that lead to an active one.

        Each module is read once for all pages, and later walks skip the parts that lead nowhere.
        """
        importers: dict[str, list[str]] = {}
        pending = [entry]
        while pending:
            module = pending.pop()
            if module not in self._explored:
                self._explored.add(module)
                for imported in self._imports(module):
                    importers.setdefault(imported, []).append(module)
                    pending.append(imported)
        pending = [module for module in (entry, *importers) if self._is_active(module) or module in self._leading]
        while pending:
            module = pending.pop()
            self._leading.add(module)
            pending += importers.pop(module, ())
