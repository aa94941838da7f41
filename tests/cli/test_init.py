"""`embedlint init`."""

import json
import shutil
import subprocess
import sys
from types import SimpleNamespace

import pytest
import yaml
from support import REPOSITORY, commit, git, needs, run, run_json, write

from embedlint.fix.setup import installation

PAGE = """<html>
<script src="https://cdn.example/slides-2.4.1.js"></script>
<iframe src="https://call.example/" allow="camera"></iframe>
<script src="https://js.stripe.com/v3/"></script><script>Stripe("pk").paymentRequest({})</script>
"""
SITE = {"index.html": PAGE, "login.html": '<input type="password">', "_headers": "/*\n  X-Frame-Options: DENY\n"}
HOOKS, WORKFLOW = ".pre-commit-config.yaml", ".github/workflows/embedlint.yml"
COMMIT = "0123456789" * 4


def texts(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and ".git" not in path.parts}


def load(file):
    return yaml.safe_load(file.read_bytes())


@pytest.fixture(autouse=True)
def installed_from(monkeypatch):
    def record(origin):
        package = SimpleNamespace(read_text=lambda name: origin and json.dumps(origin))
        monkeypatch.setattr(installation, "distribution", lambda name: package)

    record({"url": "https://me:secret@github.com/acme/embedlint.git", "vcs_info": {"commit_id": COMMIT}})
    return record


def test_the_project_passes_afterwards_and_a_second_run_changes_nothing(tmp_path):
    result = run(commit(tmp_path, SITE), "init", "--yes")
    assert result.status == 0
    assert "https://call.example: frames, camera" in result.out
    written = texts(tmp_path)
    assert run(tmp_path, "--fail-on", "warning").status == 0
    assert "Nothing was changed" in run(tmp_path, "init", "--yes").out
    assert texts(tmp_path) == written
    assert run(tmp_path, "policy", "--write").status == 0
    assert run(tmp_path, "--fail-on", "warning").status == 0


@pytest.mark.parametrize(
    "more",
    [
        '<script src="https://www.googletagmanager.com/gtag/js"></script>',
        '<iframe src="https://ads.example/"></iframe>',
        '<iframe src="https://call.example/" allow="microphone"></iframe>',
    ],
)
def test_a_new_partner_fails(tmp_path, more):
    run(write(tmp_path, SITE), "init", "--yes")
    report = run_json(write(tmp_path, {"index.html": PAGE + more}))
    assert ("unapproved-origin", "error") in {(finding["rule"], finding["severity"]) for finding in report["findings"]}


def test_a_project_without_findings_gets_no_baseline(tmp_path):
    run(
        write(
            tmp_path,
            SITE | {"index.html": "<html>", "login.html": ""} | {"_headers": "/*\n  Permissions-Policy: tools=()"},
        ),
        "init",
        "-y",
    )
    assert "baseline" not in load(tmp_path / ".embedlint.yaml")


@pytest.mark.parametrize(
    "hooks",
    [
        "# ours\nrepos:  # all\n  # first\n  - repo: meta\n    hooks: [{id: identity}]\nfail_fast: true\n",
        "repos:\n-   repo: meta\n    hooks:\n    -   id: identity  # why",
        "repos: []  # none yet\n",
        "# nothing yet\n",
    ],
)
@pytest.mark.parametrize(("mark", "line_end"), [("", "\n"), ("\ufeff", "\r\n")])
def test_present_files_keep_every_line(tmp_path, hooks, mark, line_end):
    present = {HOOKS: hooks, ".embedlint.yaml": "# ours\nexclude: [old/]  # gone soon\n", WORKFLOW: "# mine\n"}
    saved = {name: (mark + text).replace("\n", line_end).encode() for name, text in present.items()}
    assert run(write(tmp_path, SITE | saved), "init", "--yes").status == 0
    for name, text in present.items():
        after = (tmp_path / name).read_bytes().decode()
        assert after.startswith(mark)
        assert all(line in after for line in text.replace(" []", "").splitlines())
        assert after.count("\n") == after.count(line_end)
    assert (tmp_path / WORKFLOW).read_bytes() == saved[WORKFLOW]
    assert load(tmp_path / HOOKS)["repos"][0]["hooks"] == [{"id": "embedlint"}]
    assert run(tmp_path).status == 0


def test_a_file_that_cannot_be_extended_is_left_alone(tmp_path):
    hooks = "{repos: [{repo: meta, hooks: [{id: identity}]}]}\n"
    result = run(write(tmp_path, SITE | {HOOKS: hooks}), "init", "--yes")
    assert (result.status, (tmp_path / HOOKS).read_text()) == (1, hooks)
    assert "- id: embedlint" in result.out


def test_the_address_comes_from_the_installation_without_its_password(tmp_path):
    run(write(tmp_path, SITE), "init", "--yes")
    (hook,) = load(tmp_path / HOOKS)["repos"]
    assert (hook["repo"], hook["rev"]) == ("https://github.com/acme/embedlint.git", COMMIT)
    step = load(tmp_path / WORKFLOW)["jobs"]["embedlint"]["steps"][-1]
    assert step["uses"] == f"acme/embedlint@{COMMIT}"
    assert step["with"].keys() <= load(REPOSITORY / "action.yml")["inputs"].keys()


def test_an_installation_from_a_clone_names_its_remote(tmp_path, installed_from):
    clone = commit(tmp_path / "clone", {"a": ""})
    git(clone, "remote", "add", "origin", "git@github.com:acme/embedlint.git")
    installed_from({"url": clone.as_uri(), "dir_info": {}})
    run(write(tmp_path / "site", SITE), "init", "--yes")
    assert f"acme/embedlint@{git(clone, 'rev-parse', 'HEAD')}" in (tmp_path / "site" / WORKFLOW).read_text()


def test_without_an_address_the_hook_is_local_and_the_workflow_is_named(tmp_path, installed_from):
    installed_from(None)
    result = run(write(tmp_path, SITE), "init", "--yes")
    (hook,) = load(tmp_path / HOOKS)["repos"][0]["hooks"]
    (published,) = load(REPOSITORY / ".pre-commit-hooks.yaml")
    assert all(published[key] == value for key, value in hook.items() if key != "language")
    assert "replace REPLACE_WITH_OWNER" in result.out


@pytest.mark.parametrize("source", ["https://github.com/acme/embedlint@v1", "https://git.example/embedlint.git"])
def test_the_real_tools_accept_the_files(tmp_path, source):
    run(
        commit(tmp_path, {f"web/{name}": text for name, text in SITE.items()}),
        "init",
        "-y",
        "--root",
        "web",
        "--source",
        source,
    )
    assert (tmp_path / "web" / ".embedlint.yaml").exists()
    subprocess.run([sys.executable, "-m", "pre_commit", "validate-config", HOOKS], cwd=tmp_path, check=True)
    subprocess.run([needs(shutil.which("actionlint"), "actionlint"), WORKFLOW], cwd=tmp_path, check=True)


def test_it_asks_before_each_step(tmp_path, monkeypatch):
    answers = iter(["", "n", "y", "no"])
    monkeypatch.setattr(sys, "stdin", SimpleNamespace(isatty=lambda: True))
    monkeypatch.setattr("builtins.input", lambda question: next(answers))
    run(write(tmp_path, SITE), "init")
    assert {path.name for path in texts(tmp_path)} - SITE.keys() == {".embedlint.yaml", HOOKS}


def test_without_a_terminal_it_needs_yes(tmp_path):
    before = texts(write(tmp_path, SITE))
    result = run(tmp_path, "init")
    assert (result.status, texts(tmp_path)) == (2, before)
    assert "--yes" in result.err
