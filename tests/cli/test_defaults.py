"""A run with default settings never passes what it did not read, and says what its exit status says."""

import os
import subprocess
import sys

import pytest
from support import commit, findings, git, run, run_json, write

CLOSED = "/*\n  Permissions-Policy: camera=(), tools=()\n"
REFUSED = '<iframe src="/widget" allow="tools"></iframe>'
WARNED = '<iframe src="https://{}.example/" allow="camera; gyroscope; midi"></iframe>'
COMPUTED = '<iframe src="{{ url }}"></iframe>'


def test_the_hook_lists_what_the_commit_introduces_and_counts_the_rest(tmp_path):
    commit(tmp_path, {"_headers": CLOSED, "old.html": WARNED.format("old") + COMPUTED})
    git(write(tmp_path, {"new.html": WARNED.format("new") + COMPUTED}), "add", ".")
    result = run(tmp_path, "check", "--tracked", "--hook")
    assert result.status == 0
    assert "--> new.html:1" in result.out
    assert "unchecked: new.html:1" in result.out
    assert "old.html" not in result.out
    assert "2 warnings" in result.out
    assert "2 from before this commit" in result.out
    assert "--> old.html:1" in run(tmp_path, "check", "--tracked", "--hook", "--fail-on", "warning").out


def test_the_hook_lists_everything_in_a_first_commit(tmp_path):
    git(write(tmp_path, {"_headers": CLOSED, "index.html": WARNED.format("a")}), "init")
    git(tmp_path, "add", ".")
    assert "--> index.html:1" in run(tmp_path, "check", "--tracked", "--hook").out


@pytest.mark.parametrize("patterns", [["docs"], ["--no-cone", "/docs/"]])
def test_what_a_sparse_checkout_leaves_out_is_read_from_git(tmp_path, patterns):
    files = {"shop/index.html": REFUSED, "shop/_headers": CLOSED, "docs/index.html": "<p>Hello</p>"}
    commit(tmp_path, {**files, ".embedlint.yaml": "sites: [{folder: shop}]\nrules: {blocked-delegation: warning}"})
    whole = run_json(tmp_path, "check", "--tracked")
    git(tmp_path, "sparse-checkout", "set", *patterns)
    assert not (tmp_path / "shop").exists()
    assert run_json(tmp_path, "check", "--tracked") == whole
    assert [(finding["rule"], finding["severity"]) for finding in whole["findings"]] == [
        ("blocked-delegation", "warning")
    ]
    assert run_json(tmp_path, "diff", "HEAD")["changes"] == []


@pytest.mark.parametrize(
    "files",
    [{"index.html": "<p>Hello</p>"}, {"index.html": COMPUTED, "_headers": CLOSED}, {"_headers": CLOSED}],
    ids=["no header source", "a computed frame", "no page"],
)
def test_the_summary_the_json_and_the_exit_status_of_a_strict_run_agree(tmp_path, files):
    result = run(write(tmp_path, files), "check", "--strict")
    assert result.status == 1
    assert "No problems" not in result.out
    assert "fails a strict run" in result.out
    assert run_json(tmp_path, "check", "--strict")["summary"]["passed"] is False

    accepted = run(tmp_path, "check", "--strict", "--baseline", "known.json", "--write-baseline")
    assert accepted.status == 0
    assert "not known" not in accepted.out
    assert run_json(tmp_path, "check", "--strict", "--baseline", "known.json")["summary"]["passed"] is True


@pytest.mark.parametrize("before", ['const separator = "\0";\n', "// \0\n", "// padding\n" * 40 + "let a = '\0';\n"])
def test_a_nul_hides_nothing_in_a_script(tmp_path, before):
    code = 'import "https://cdn.example/a-1.0.0.js";\n'
    files = {"index.html": '<script type="module" src="a.js"></script>', "a.js": before + code}
    assert [finding["path"] for finding in findings(tmp_path, files, "unpinned-script")] == ["a.js"]


def test_csv_is_utf_8_whatever_the_terminal_takes(tmp_path):
    policy = "approved:\n  camera:\n    https://call.example: Gespräche, 通話\n"
    write(tmp_path, {".embedlint.yaml": policy, "index.html": '<iframe src="https://call.example/" allow="camera">'})
    command = [sys.executable, "-m", "embedlint", "map", "--format", "csv"]
    done = subprocess.run(command, cwd=tmp_path, env={**os.environ, "PYTHONIOENCODING": "cp1252"}, capture_output=True)
    assert "Gespräche, 通話" in done.stdout.decode("utf-8")


def test_writers_leave_out_what_a_sparse_checkout_does(tmp_path):
    faulty = '<iframe src="https://call.example/" allow="camera, microphone"></iframe>'
    commit(tmp_path, {"docs/index.html": faulty, "shop/index.html": faulty, "shop/_headers": "/*\n  A: b\n"})
    git(tmp_path, "sparse-checkout", "set", "docs")
    refused = run(tmp_path, "policy", "--write")
    assert (refused.status, git(tmp_path, "status", "--short")) == (2, "")
    assert "sparse checkout" in refused.err
    assert run(tmp_path, "check", "--diff", "--unsafe-fixes").status == 1
    assert run(tmp_path, "check", "--fix", "--unsafe-fixes").status == 1
    assert git(tmp_path, "status", "--short") == "M docs/index.html"


def test_a_sparse_checkout_reads_the_policy_files_that_it_leaves_out_and_overwrites_none(tmp_path):
    script = '<script src="https://cdn.example/a-1.0.0.js"></script>'
    files = {
        ".embedlint.yaml": "extends: policy/company.yaml\nbaseline: policy/known.json\n",
        ".github/workflows/embedlint.yml": "name: ours\n",
        "policy/company.yaml": "approved: {camera: {}}\n",
        "docs/index.html": script,
        "shop/.embedlint.yaml": "baseline: known.json\n",
        "shop/index.html": script,
    }
    write(tmp_path, files)
    for folder in (tmp_path / "shop", tmp_path):
        assert run(folder, "check", "--write-baseline").status == 0
    git(commit(tmp_path, {}), "sparse-checkout", "set", "docs")
    assert run_json(tmp_path, "check", "--tracked")["summary"]["suppressed"] == 2
    assert "sparse checkout" in run(tmp_path, "check", "--write-baseline").err
    assert run(tmp_path, "init", "--yes").status == 0
    assert git(tmp_path, "diff", "--name-only") == ""
    git(tmp_path, "sparse-checkout", "set", "--no-cone", "/docs/")
    assert "leaves out .embedlint.yaml" in run(tmp_path, "init", "--yes").err


def test_a_picture_of_a_dockerfile_is_not_listed(tmp_path):
    config = 'server { root /srv/public; add_header Permissions-Policy "tools=()"; }'
    files = {"nginx.conf": config, "public/index.html": "<p>Hello</p>", "dockerfile.png": b"\x89PNG" + bytes(200)}
    assert run_json(write(tmp_path, files), "check")["unchecked"] == []
