"""The hook, through real pre-commit and real `git commit`, set up as the manual says."""

import os
import re
import shutil
import subprocess
import sys

import pytest
from support import REPOSITORY, write

EXAMPLES = REPOSITORY / "examples"
CONFIG = "deploy/nginx.conf"


def git(folder, *arguments, check=True):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
    return subprocess.run(["git", *identity, *arguments], cwd=folder, check=check, capture_output=True, text=True)


def commit(folder, *flags):
    """The hook's report if it blocks the commit."""
    done = git(folder, "commit", "-m", "change", *flags, check=False)
    assert "embedlint...." in done.stderr
    return done.stderr if done.returncode else ""


@pytest.fixture(scope="module")
def hook_config(tmp_path_factory):
    """The manual's snippet, pointed at a repository that holds the working tree's embedlint."""
    clone = tmp_path_factory.mktemp("embedlint")
    shutil.copytree(REPOSITORY / "src", clone / "src", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", ".pre-commit-hooks.yaml"):
        shutil.copy(REPOSITORY / name, clone)
    snippet = re.search(r"(?s)```yaml\n(repos:.*?)```", (REPOSITORY / "docs" / "ci.md").read_text("utf-8"))[1]
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("GIT_")]:
            patch.delenv(name)
        patch.setenv("PRE_COMMIT_HOME", str(tmp_path_factory.mktemp("pre-commit")))
        for command in (["init", "--initial-branch=main"], ["add", "."], ["commit", "-m", "start"]):
            git(clone, *command)
        yield re.sub(r"https://\S+", clone.as_posix(), snippet)


@pytest.fixture
def shop(tmp_path, hook_config):
    """The corrected example, committed, with the hook installed."""
    folder = write(shutil.copytree(EXAMPLES / "fixed", tmp_path / "shop"), {".pre-commit-config.yaml": hook_config})
    (folder / ".embedlint.yaml").unlink()
    for command in (["init"], ["add", "."], ["commit", "-m", "start"]):
        git(folder, *command)
    for command in ("autoupdate", "install"):
        subprocess.run([sys.executable, "-m", "pre_commit", command], cwd=folder, check=True, capture_output=True)
    git(folder, "commit", "--all", "--no-verify", "-m", "pin the hook")
    return folder


def break_header(folder):
    good = (folder / CONFIG).read_text()
    (folder / CONFIG).write_text(good.replace(' "https://chat.example"', ""))
    return good


def test_blocks_a_header_edit_that_breaks_an_untouched_page_and_passes_the_fixed_one(shop):
    good = break_header(shop)
    assert "shop/support.html:10" in commit(shop, "--all")
    (shop / CONFIG).write_text(good + "# fixed\n")
    assert commit(shop, "--all") == ""


def test_stops_an_exposed_tool_that_deletes_and_a_call_frame_without_its_camera(shop):
    tool = """document.modelContext.registerTool(
      {name: "delete_account", description: "Closes it.", execute: () => fetch("/api/me", {method: "DELETE"})},
      {exposedTo: ["https://partner.example"]});"""
    write(
        shop, {"shop/call.html": f'<iframe src="https://call.example/" allow="camera"></iframe><script>{tool}</script>'}
    )
    git(shop, "add", ".")
    report = commit(shop)
    assert "error[exposed-consequential-tool]" in report
    assert "error[blocked-delegation]" in report


def test_shows_the_summary_of_a_commit_that_passes(shop):
    assert re.search(r"No \w+ in \d+ files", git(shop, "commit", "--allow-empty", "-m", "change").stderr)


def test_judges_what_is_staged(shop):
    good = break_header(shop)
    write(shop, {"notes.txt": "unrelated", "shop/admin.html": "<h1>An untracked fault</h1>"})
    git(shop, "add", "notes.txt")
    assert commit(shop) == ""
    git(shop, "add", CONFIG)
    write(shop, {CONFIG: good, ".embedlint.yaml": "rules: {blocked-delegation: off}"})
    assert "blocked-delegation" in commit(shop)


def test_a_commit_that_only_untracks_a_config_file(shop):
    write(shop, {"site/_headers": "/admin.html\n  Permissions-Policy: tools=()\n", "site/admin.html": "<h1>Users</h1>"})
    write(shop, {"site/netlify.toml": '[build]\npublish = "."\n'})
    git(shop, "add", ".")
    assert commit(shop) == ""
    git(shop, "rm", "--cached", "site/_headers")
    assert "error[sensitive-route]" in commit(shop)


def test_a_project_in_a_subfolder_of_a_linked_worktree(shop, tmp_path):
    linked = tmp_path / "linked"
    git(shop, "worktree", "add", str(linked))
    shutil.copytree(EXAMPLES / "faulty", linked / "web")
    git(linked, "rm", "-r", "shop", "chat", "deploy")
    with open(linked / ".pre-commit-config.yaml", "a") as config:
        config.write("        args: [--root, web]\n")
    git(linked, "add", ".")
    assert "4 errors" in commit(linked)
