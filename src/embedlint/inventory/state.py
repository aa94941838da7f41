"""This module defines one side of a comparison."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import field

from embedlint.core.records import record
from embedlint.inventory.policies import Policies
from embedlint.pages.model import Model
from embedlint.project.files import Project
from embedlint.project.settings import Settings


@record
class ProjectState:
    model: Model
    project: Project | None = None  # a capture has none
    submodule_commits: Mapping[str, str] = field(default_factory=dict)  # by folder
    nested_settings: Sequence[Settings] = ()

    @property
    def policies(self) -> Policies:
        return Policies(self.model.settings, self.nested_settings)
