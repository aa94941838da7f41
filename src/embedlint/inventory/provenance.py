"""This module names the project, the commit and the day that an inventory describes."""

from __future__ import annotations

import os
import re
from datetime import UTC, date, datetime
from typing import NamedTuple

from embedlint.pages.model import Model
from embedlint.project.cache.store import digest_of
from embedlint.project.files import Project
from embedlint.project.git import git_text
from embedlint.project.revision import open_revision


class Provenance(NamedTuple):
    name: str
    source: str  # as a phrase, such as "commit 1a2b3c4d5e"
    day: date


def provenance_of(model: Model, project: Project | None) -> Provenance:
    today = datetime.now(UTC).date()
    if project is None:
        name = ", ".join(site.origin.host for site in model.sites) or "A captured site"
        return Provenance(name, "a capture of the running site", today)
    return Provenance(_project_name(project.root), _commit_of(project), today)


def _project_name(root: str) -> str:
    """Return `owner/name` and the subfolder. Only the end of the remote's address is used, as it may hold a token."""
    remote = re.search(r"[:/]([\w.-]+/[\w.-]+?)(?:\.git)?/?$", git_text(root, "config", "remote.origin.url"))
    if remote is None or not re.match(r"\w+://[^/]|\w+@", remote.string):
        return os.path.basename(root)
    return f"{remote[1]}/{git_text(root, 'rev-parse', '--show-prefix')}".rstrip("/")


def _commit_of(project: Project) -> str:
    commit = git_text(project.root, "rev-parse", "--verify", "--quiet", "HEAD")
    if not commit:
        return "files that are not committed"
    # `git status` would run the repository's filters, so the files that were read are compared here.
    committed = open_revision(project.root, commit)
    read = [path for path, source in project.sources.items() if project.has_read(source) and project.data(path)]
    is_edited = any(committed.stamp(path) != digest_of(project.data(path)) for path in read if committed.stamp(path))
    has_other_files = not project.files.issuperset(committed.listing().files) or not all(map(committed.is_file, read))
    return f"commit {commit[:10]}" + (" with uncommitted changes" if is_edited or has_other_files else "")
