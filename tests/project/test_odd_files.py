"""One odd file is named, and never hides a fault in another."""

import os
import subprocess
import sys

import pytest
from support import findings, needs, run, run_json, write

FAULT = {
    "other/page.html": '<script src="https://cdn.example/a-1.2.3.js"></script>',
    "_headers": "/*\n  Permissions-Policy: tools=()\n",
}
TOOL = 'document.modelContext.registerTool({ name: "a", description: text, execute() {} });'
PAST_A_LIMIT = {
    "larger than 5 MB": {"odd.html": b"<script>" + b"a" * 5_000_001},
    "UTF-16": {"odd.html": "<script></script>".encode("utf-16")},
    "more than 1,000 frames": {"odd.html": "<iframe></iframe>" * 1_500},
    "nest more than 40 deep": {f"t/{n}.html": f'{{% include "t/{n + 1}.html" %}}<iframe></iframe>' for n in range(300)},
    "more than 12 deep": {f"{n}.html": f'<iframe src="/{n + 1}.html"></iframe>' for n in range(15)},
    "more than 150 deep": {"odd.js": TOOL.replace("text", "[\n" * 5_000 + "]" * 5_000)},
    "was not found": {"odd.html": '{% include "missing.html" %}'},
}
# The command line under a cap on memory and processor time, which a runaway would hit.
CAPPED = """
import resource, sys
resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30))
resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
from embedlint.cli.main import main
sys.exit(main(["check", "--verbose"]))
"""


@pytest.mark.parametrize("reason", PAST_A_LIMIT)
def test_past_a_limit(tmp_path, reason):
    needs(sys.platform == "linux", "Linux")
    write(tmp_path, {**PAST_A_LIMIT[reason], **FAULT})
    done = subprocess.run([sys.executable, "-c", CAPPED], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, reason in done.stdout, "a-1.2.3.js" in done.stdout) == (1, True, True), done.stderr


def test_a_fault_of_our_own_is_contained(tmp_path, monkeypatch):
    from embedlint import markup

    read = markup.read
    monkeypatch.delenv("EMBEDLINT_DEBUG")
    monkeypatch.setattr(markup, "read", lambda source, *rest: 1 / (source.path != "odd.html") and read(source, *rest))
    report = run_json(write(tmp_path, {"odd.html": "<p>", **FAULT}), "check")
    assert [finding["path"] for finding in report["findings"]] == ["other/page.html"]
    assert [(each["path"], "ZeroDivisionError" in each["reason"]) for each in report["unchecked"]] == [
        ("odd.html", True)
    ]


def test_columns_after_latin_1_and_other_non_ascii_text(tmp_path):
    tag = '<script src="https://cdn.example/a-1.2.3.js"></script>'
    files = {"café/latin.html": f"<p>éé</p>{tag}".encode("latin-1"), "日本/wide.html": f"<p>é😀</p>{tag}"}
    assert [(each["path"], each["column"]) for each in findings(tmp_path, files)] == [(path, 23) for path in files]


def test_links_that_loop_or_leave(tmp_path):
    needs(os.name == "posix", "symbolic links")
    root = write(tmp_path / "project", FAULT)
    write(tmp_path, {"outside.html": FAULT["other/page.html"]})
    for name, target in {"loop": ".", "self.html": "self.html", "away.html": "../outside.html"}.items():
        (root / name).symlink_to(target)
    report = run_json(root, "check")
    assert [finding["path"] for finding in report["findings"]] == ["other/page.html"]
    assert sorted(each["path"] for each in report["unchecked"]) == ["away.html", "self.html"]


@pytest.mark.parametrize("in_git", [False, True])
def test_gitignore(tmp_path, in_git):
    script = FAULT["other/page.html"]
    files = {".gitignore": "gen/\r\n*.htm\r\n", "a/.gitignore": "!kept.htm\n"}
    write(tmp_path, {**files, **dict.fromkeys(["gen/a.html", "a/b.htm", "a/kept.htm", "node_modules/a.html"], script)})
    if in_git:
        subprocess.run(["git", "init", "-q"], cwd=tmp_path, check=True)
    assert run(tmp_path, "--format", "concise").out.startswith("a/kept.htm:1:14: error")
    assert len(run_json(tmp_path, "check")["findings"]) == 1
