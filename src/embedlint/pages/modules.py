"""This module cuts the import graph down to the modules that add something to a page."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from embedlint.core.groups import grouped, reachable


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
        met = reachable([entry], lambda module: () if module in self._explored else self._imports(module))
        fresh = (module for module in met if module not in self._explored)
        importers = grouped((imported, module) for module in fresh for imported in self._imports(module))
        self._explored.update(met)
        ends = (module for module in met if self._is_active(module) or module in self._leading)
        self._leading.update(reachable(ends, lambda module: importers.get(module, ())))
