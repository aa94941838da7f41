"""One side of a comparison."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import field

from embedlint.core.records import record
from embedlint.pages.model import Model
from embedlint.project.files import Project
from embedlint.project.paths import lineage
from embedlint.project.settings import Settings


@record
class ProjectState:
    model: Model
    project: Project | None = None  # a capture has none
    submodule_commits: Mapping[str, str] = field(default_factory=dict)  # by folder
    nested_settings: Sequence[Settings] = ()  # of each subfolder that has a file, joined with those above it

    def settings_in(self, folder: str) -> Settings:
        by_folder = {settings.folder: settings for settings in (self.model.settings, *self.nested_settings)}
        return next(by_folder[parent] for parent in lineage(folder) if parent in by_folder)
