"""The command line: roots, paths, exit statuses, and being a good process."""

import os
import shutil
import subprocess
import sys

import pytest
from support import REPOSITORY, run, run_json, write

from embedlint import __version__
from embedlint.cli.main import COMMANDS
from embedlint.cli.output import FORMATS

FAULTY = REPOSITORY / "examples" / "faulty"
SCRIPT = '<script src="https://cdn.example/a-1.0.0.js"></script>'
EMBEDLINT = [sys.executable, "-m", "embedlint"]


def paths(report):
    return [finding["path"] for finding in report["findings"]]


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help_and_the_manual_names_its_flags(tmp_path, command):
    result = run(tmp_path, command, "--help")
    assert (result.status, command in run(tmp_path, "--help").out) == (0, True)
    manual = "".join((REPOSITORY / "docs" / name).read_text("utf-8") for name in ("commands.md", "crawling.md"))
    flags = {word.strip("[],;") for word in result.out.split() if word.startswith(("--", "[--"))}
    assert sorted(flag for flag in flags if f"`{flag}" not in manual) == []


def test_version(tmp_path):
    assert run(tmp_path, "--version").out == f"embedlint {__version__}\n"


@pytest.mark.parametrize("name", FORMATS)
def test_the_exit_status_is_the_same_in_every_format(name):
    assert run(FAULTY, f"--format={name}").status == 1
    assert run(FAULTY.with_name("fixed"), f"--format={name}", "--fail-on=warning").status == 0


def test_fail_on(tmp_path):
    write(tmp_path, {"a.html": SCRIPT, ".embedlint.yaml": "rules: {unpinned-script: warning}"})
    statuses = [run(tmp_path, "--fail-on", level).status for level in ("error", "warning", "note", "never")]
    assert statuses == [0, 1, 1, 0]


def test_a_path_filters_the_report_by_primary_or_related_place():
    assert paths(run_json(FAULTY, "shop/index.html")) == ["shop/index.html"]
    assert "shop/support.html" in paths(run_json(FAULTY / "deploy", "nginx.conf"))


def test_a_named_path_is_read_although_it_is_excluded(tmp_path):
    write(tmp_path, {".embedlint.yaml": "exclude: [old/]", "old/a.html": SCRIPT})
    assert (paths(run_json(tmp_path)), paths(run_json(tmp_path, "old"))) == ([], ["old/a.html"])


def test_nothing_to_check_is_said(tmp_path):
    result = run(write(tmp_path, {"notes.txt": ""}))
    assert (result.status, result.out.startswith("Nothing to check")) == (0, True)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("chek", "did you mean `check`"),
        ("--pedantc", "did you mean `--pedantic`"),
        ("--format xml", "invalid choice"),
        ("missing/a.html", "no file or folder named `missing/a.html`"),
        ("--root missing", "no folder named"),
        ("--config missing.yaml", "no file or folder"),
        ("--config site", "site"),
        ("--root site a.html", "outside the project root"),
        ("https://shop.example/", "use `embedlint crawl"),
        ("--output report.sarif", "expected FORMAT=FILE"),
        ("--output json=a.html/b", "cannot write"),
        ("--unsafe-fixes", "needs --fix or --diff"),
        ("--write-baseline", "needs a file"),
        ("--tracked", "needs a git repository"),
        ("a.har a.html", "cannot be combined with other paths"),
        ("a.har --fix", "cannot be fixed"),
    ],
)
def test_a_mistake_exits_2_with_one_line(tmp_path, arguments, message):
    result = run(write(tmp_path, {"a.html": SCRIPT, "a.har": "", "site/b.html": ""}), *arguments.split())
    assert (result.status, result.out, result.err.count("\n")) == (2, "", 1)
    assert message in result.err


@pytest.mark.parametrize("arguments", ["check", "map", "rule", "--help", "check --help"])
def test_a_closed_pipe_is_quiet(arguments):
    reader, writer = os.pipe()
    os.close(reader)
    buffered = {**os.environ, "PYTHONUNBUFFERED": ""}
    done = subprocess.run(
        [*EMBEDLINT, *arguments.split()], cwd=FAULTY, env=buffered, stdout=writer, stderr=subprocess.PIPE
    )
    os.close(writer)
    assert (done.returncode, done.stderr) == (2, b"")


def test_output_is_the_same_under_any_hash_seed_and_survives_an_ascii_terminal(tmp_path):
    folder = write(shutil.copytree(FAULTY, tmp_path / "site"), {"shop/茶.html": SCRIPT})

    def output(seed):
        environment = {**os.environ, "PYTHONHASHSEED": seed, "PYTHONIOENCODING": "ascii"}
        return subprocess.run([*EMBEDLINT, "--pedantic"], cwd=folder, env=environment, capture_output=True).stdout

    assert b"shop/\\u8336.html" in output("1") == output("2")


@pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")
@pytest.mark.parametrize("no_color", ["", "1"])
def test_colour_on_a_terminal(tmp_path, no_color):
    screen, terminal = os.openpty()
    environment = {**os.environ, "TERM": "xterm", "NO_COLOR": no_color}
    subprocess.run(EMBEDLINT, cwd=write(tmp_path, {"a.html": SCRIPT}), env=environment, stdout=terminal)
    assert (b"\x1b[" in os.read(screen, 65536)) == (not no_color)


def test_check_imports_nothing_that_the_project_does_not_need(tmp_path):
    write(tmp_path, {"a.html": SCRIPT})
    code = "import sys; from embedlint.cli.main import main; main([]); print(*sys.modules, file=sys.stderr)"
    loaded = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True).stderr.split()
    libraries = ["requests", "lxml", "bs4", "playwright", "yaml", "tree_sitter", "pathspec", "ssl"]
    own = ["crawl", "fix", "project.config_file", "report.sarif", "report.maps", "suppress.comments"]
    assert "turbohtml" in loaded
    assert [name for name in [*libraries, *(f"embedlint.{each}" for each in own)] if name in loaded] == []
