"""This module finds the configurations that have a say over a file."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from embedlint.project.paths import is_within
from embedlint.project.settings import Settings


class Policies(NamedTuple):
    top: Settings
    nested: Sequence[Settings] = ()  # of each subfolder that has a file, joined with those above it; outermost first

    def nearest(self, path: str) -> Settings:
        return self._over(path)[-1]

    def judging(self, subject: str, path: str) -> list[Settings]:
        """Return those that must all approve a grant of this subject: each that names it, or else the nearest."""
        return [settings for settings in self._over(path) if subject in settings.approved] or [self.nearest(path)]

    def _over(self, path: str) -> list[Settings]:
        return [self.top, *(settings for settings in self.nested if is_within(path, settings.folder))]
