"""Repositories and events as GitHub presents them to a workflow."""

import json

from support import commit, git, write


def propose(folder, files, change, later=None, filler_commits=0):
    """Make an origin in which `topic` changes `files` while `main` moves on to `later`, and their trial merge."""
    origin = commit(folder / "origin", files)
    for setting in ("allowAnySHA1InWant", "allowFilter"):
        git(origin, "config", f"uploadpack.{setting}", "true")
    git(origin, "switch", "--create", "topic")
    for name in (name for name, text in change.items() if text is None):
        (origin / name).unlink()
    commit(origin, {name: text for name, text in change.items() if text is not None})
    git(origin, "switch", "main")
    for _ in range(filler_commits):
        git(origin, "commit", "--allow-empty", "--message=Filler")
    commit(origin, later or {})
    git(origin, "switch", "--create", "merge")
    git(origin, "merge", "--no-ff", "--message=Merge", "topic")
    return origin


def check_out(origin, event_name, branch, *clone_flags):
    """Return a shallow clone of one branch, as actions/checkout makes it, and the file that holds the event."""
    base, head, merge = git(origin, "rev-parse", "main", "topic", "merge").split()
    if event_name == "merge_group":
        event = {"merge_group": {"base_sha": base, "head_sha": merge, "base_ref": "refs/heads/main"}}
    else:
        ends = {"base": {"sha": base, "ref": "main"}, "head": {"sha": head, "ref": "topic"}}
        event = {"pull_request": {"number": 1, **ends}} if event_name.startswith("pull_request") else {}
    git(origin.parent, "clone", "--depth=1", f"--branch={branch}", *clone_flags, origin.as_uri(), "clone")
    return origin.parent / "clone", write(origin.parent, {"event.json": json.dumps(event)}) / "event.json"
