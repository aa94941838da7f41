"""This module finds where embedlint was installed from, so that a hook and a workflow can install the same."""

from __future__ import annotations

import json
import re
from importlib.metadata import PackageNotFoundError, distribution
from typing import NamedTuple
from urllib.parse import urlsplit
from urllib.request import url2pathname

from embedlint.project.git import git_text


class Upstream(NamedTuple):
    url: str
    revision: str

    @property
    def on_github(self) -> str | None:
        """Return `owner/name`."""
        found = re.fullmatch(r"(?:https://|ssh://git@|git@)github\.com[:/]([\w.-]+/[\w.-]+?)(?:\.git)?/?", self.url)
        return found[1] if found else None


def own_upstream() -> Upstream | None:
    """Read the record that installers keep of a git URL or a folder (PEP 610). A wheel's names no repository."""
    try:
        record = json.loads(distribution("embedlint").read_text("direct_url.json") or "{}")
    except PackageNotFoundError:
        return None
    if "vcs_info" in record:
        return upstream_at(record["url"], record["vcs_info"]["commit_id"])
    if "dir_info" not in record:
        return None
    clone = url2pathname(urlsplit(record["url"]).path)
    questions = (("rev-parse", "--show-prefix"), ("remote", "get-url", "origin"), ("rev-parse", "HEAD"))
    prefix, remote, commit = (git_text(clone, *question) for question in questions)
    # With a prefix, the folder only lies in some other repository.
    return upstream_at(remote or clone, commit) if commit and not prefix else None


def upstream_at(url: str, revision: str) -> Upstream:
    """The URL is going to be committed, so it loses any token or password."""
    return Upstream(re.sub(r"^(https?://)[^/]*@", r"\1", url), revision)
