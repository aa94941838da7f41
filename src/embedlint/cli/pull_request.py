"""This module finds the two commits that a GitHub event is about, and fetches whatever the checkout lacks of them."""

from __future__ import annotations

import json
import os
import re
import subprocess
from base64 import b64encode
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from embedlint.core.errors import UsageError
from embedlint.core.records import record
from embedlint.project.git import GIT, git_environment, git_text
from embedlint.project.revision import is_shallow

_PULL_REQUEST_EVENTS = ("pull_request", "pull_request_target", "pull_request_review", "pull_request_review_comment")
_MERGE_QUEUE_EVENT = "merge_group"
_FETCH_SECONDS = 300
_DEEPER_HISTORIES = ("--depth=50", "--depth=1000", "--unshallow")


class ProposedChange(NamedTuple):
    old: str  # the commit that the change starts from
    new: str | None  # the commit that it ends at; `None` for the working tree
    base_tip: str  # the newest known commit of the branch that it is proposed for, whose policy is in force
    is_checked_out: bool = True  # false when the working tree holds something else, such as the base


def proposed_change(root: str, named_base: str, token: str) -> ProposedChange | None:
    """Return the commits to compare, or `None` if the event proposes no change and the workflow names no base."""
    clone = _Clone(root, token)
    event_name, event_path = os.environ.get("GITHUB_EVENT_NAME", ""), os.environ.get("GITHUB_EVENT_PATH")
    named = obtain_commit(root, named_base, token) if named_base else ""
    if event_name not in (*_PULL_REQUEST_EVENTS, _MERGE_QUEUE_EVENT):
        change = ProposedChange(named, None, named) if named else None
    else:
        event = json.loads(Path(event_path).read_bytes()) if event_path else {}
        if event_name == _MERGE_QUEUE_EVENT:
            change = _queued_change(clone, event.get("merge_group", {}), named)
        else:
            change = _pull_request_change(clone, event.get("pull_request", {}), named, event_name)
    if change:
        clone.fetch_missing_content([change.old, change.new or "HEAD", change.base_tip])
    return change


def obtain_commit(root: str, name: str, token: str) -> str:
    """Return the commit that a workflow names, and fetch it if the checkout lacks it."""
    clone = _Clone(root, token)
    commit = clone.obtain(name, name.removeprefix("origin/"))
    clone.fetch_missing_content([commit])
    return commit


def _queued_change(clone: _Clone, group: dict[str, Any], named_base: str) -> ProposedChange:
    if not (named_base or group.get("base_sha")):
        raise UsageError("the event names no base")
    base, head = named_base or clone.obtain(group["base_sha"]), clone.obtain(group.get("head_sha") or "HEAD")
    return ProposedChange(base, head, base, head == clone.commit("HEAD"))


def _pull_request_change(clone: _Clone, request: dict[str, Any], named_base: str, event_name: str) -> ProposedChange:
    base_sha, head_sha = (request.get(end, {}).get("sha", "") for end in ("base", "head"))
    checked_out, parents = clone.commit("HEAD"), clone.parents("HEAD")
    if parents[1:] == [head_sha]:  # GitHub's trial merge into the base branch as it is now
        base = named_base or clone.obtain(parents[0])
        return ProposedChange(base, checked_out, base)
    branch = request.get("base", {}).get("ref") or os.environ.get("GITHUB_BASE_REF", "")
    if not (named_base or base_sha or branch):
        raise UsageError("the event names no base")
    if not head_sha and event_name == "pull_request_target":
        raise UsageError("the event names no head, and the checkout is the base")
    published = [f"refs/pull/{request['number']}/head"] if "number" in request else []
    head = clone.obtain(head_sha, head_sha, *published) if head_sha else checked_out
    if head_sha and head != head_sha:
        raise UsageError("the pull request has been pushed to since this run was started")
    tip = named_base or (clone.obtain(base_sha) if base_sha else clone.obtain(f"origin/{branch}", branch))
    return ProposedChange(named_base or clone.merge_base(tip, head), head, tip, head == checked_out)


@record
class _Clone:
    root: str
    token: str

    def commit(self, name: str) -> str:
        return git_text(self.root, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{name}^{{commit}}")

    def parents(self, name: str) -> list[str]:
        """Read them from the object, since a shallow clone hides them from `HEAD^`."""
        return re.findall(r"(?m)^parent (\w+)$", git_text(self.root, "cat-file", "commit", name).partition("\n\n")[0])

    def obtain(self, name: str, *remote_names: str) -> str:
        """Return the commit of that name, fetching it under each of `remote_names` in turn if the clone lacks it."""
        if found := self.commit(name):
            return found
        # A depth would make a whole clone shallow for the steps after this one.
        depth = ["--depth=1"] if is_shallow(self.root) else []
        for remote_name in remote_names or [name]:
            if self._fetch(depth, [remote_name]):
                return self.commit("FETCH_HEAD")
        raise UsageError(
            f"`git fetch origin {(*remote_names, name)[0]}` failed; give actions/checkout `fetch-depth: 0`"
        )

    def merge_base(self, tip: str, head: str) -> str:
        for deeper in (*_DEEPER_HISTORIES, None):
            found = git_text(self.root, "merge-base", tip, head)
            # Where either history is cut off above the common ancestor, a nearer one may be hidden.
            is_cut_off = is_shallow(self.root) and (
                not found or git_text(self.root, "rev-list", "--max-parents=0", tip, head, f"^{found}")
            )
            if found and not is_cut_off:
                return found
            if not (is_cut_off and deeper and self._fetch([deeper], [tip, head])):
                break
        advice = "; give actions/checkout `fetch-depth: 0`" if is_shallow(self.root) else ""
        raise UsageError(f"the merge base of the pull request and its base branch was not found{advice}")

    def fetch_missing_content(self, commits: Sequence[str]) -> None:
        """Fetch the content that these commits lack.

        A sparse or filtered checkout has the content only of the files that it wrote.
        """
        if not git_text(self.root, "config", "remote.origin.promisor"):
            return
        objects = git_text(self.root, "rev-list", "--objects", "--missing=print", "--no-walk", *commits)
        missing = re.findall(r"(?m)^\?(\w+)$", objects)
        if missing and not self._fetch(["--filter=blob:none", "--refetch"], missing):
            raise UsageError("the checkout lacks the content of some files; use no `filter` or `sparse-checkout`")

    def _fetch(self, flags: Sequence[str], names: Sequence[str]) -> bool:
        command = [*GIT, "fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--stdin", *flags, "origin"]
        for credentials in ({}, *([self._credentials()] if self.token else [])):
            try:
                subprocess.run(
                    command,
                    input="\n".join(names).encode(),
                    cwd=self.root,
                    env={**git_environment(), "GIT_TERMINAL_PROMPT": "0", **credentials},
                    capture_output=True,
                    check=True,
                    timeout=_FETCH_SECONDS,
                )
            except (OSError, subprocess.SubprocessError):
                continue
            return True
        return False

    def _credentials(self) -> dict[str, str]:
        """Return settings for a checkout that kept no credentials. Git sends the token to GitHub's own host only."""
        server = os.environ.get("GITHUB_SERVER_URL", "https://github.com")
        return {
            "GIT_CONFIG_COUNT": "1",
            "GIT_CONFIG_KEY_0": f"http.{server}/.extraheader",
            "GIT_CONFIG_VALUE_0": f"AUTHORIZATION: basic {b64encode(f'x-access-token:{self.token}'.encode()).decode()}",
        }
