"""One side of a comparison."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import field

from embedlint.core.records import record
from embedlint.pages.model import Model
from embedlint.project.files import Project


@record
class ProjectState:
    model: Model
    project: Project | None = None  # a capture has none
    submodule_commits: Mapping[str, str] = field(default_factory=dict)  # by folder
