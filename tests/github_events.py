"""Repositories and events as GitHub presents them to a workflow."""

import json
import os
import re
import shutil
import subprocess

from support import REPOSITORY, commit, git, needs, write

MANUAL = (REPOSITORY / "docs" / "ci.md").read_text("utf-8")
WORKFLOWS = [
    re.sub(r"OWNER/embedlint@\S+", "./.github/embedlint", workflow)
    for workflow in re.findall(r"(?s)```yaml\n(name:.*?)```", MANUAL)
]
ACT_FLAGS = "-P ubuntu-latest=-self-hosted --action-offline-mode --no-cache-server --container-daemon-socket -"


def with_action(files, workflow):
    """Add a workflow and a copy of the Action to a repository's files."""
    sources = (path for path in (REPOSITORY / "src").rglob("*.*") if path.suffix != ".pyc")
    own = [*sources, *(REPOSITORY / name for name in ("pyproject.toml", "README.md", "action.yml"))]
    copies = {f".github/embedlint/{path.relative_to(REPOSITORY)}": path.read_bytes() for path in own}
    return {**files, **copies, ".github/workflows/embedlint.yml": workflow}


def act(runner_home, event_name, clone, event):
    """Run the repository's workflow. Runs that share `runner_home` share the runner's tool cache."""
    homes = dict.fromkeys(("XDG_CACHE_HOME", "XDG_CONFIG_HOME"), str(runner_home))
    return subprocess.run(
        [needs(shutil.which("act"), "act"), event_name, "--eventpath", event, *ACT_FLAGS.split()],
        cwd=clone,
        env={**os.environ, **homes, "ACT_DISABLE_VERSION_CHECK": "1"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


def propose(folder, files, change, later=None, filler_commits=0):
    """Make an origin in which `topic` changes `files` while `main` moves on to `later`, and their trial merge."""
    origin = commit(folder / "origin", files)
    for setting in ("allowAnySHA1InWant", "allowFilter"):
        git(origin, "config", f"uploadpack.{setting}", "true")
    git(origin, "switch", "--create", "topic")
    for name in (name for name, text in change.items() if text is None):
        (origin / name).unlink(missing_ok=True)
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
