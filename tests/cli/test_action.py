"""The GitHub Action: its Python half in this process, and the whole of it under `act`."""

import json
import re
import shutil
import subprocess
import tomllib
from hashlib import sha256

import pytest
import yaml
from github_events import MANUAL, WORKFLOWS, act, check_out, propose, with_action
from loopback import SIGN_IN, reply
from packaging.requirements import Requirement
from support import REPOSITORY, git, needs, write

from embedlint.cli import action_install

EXAMPLES = REPOSITORY / "examples"


@pytest.fixture
def step(action_step, tmp_path, monkeypatch):
    """The Action's step, in a workspace that holds the two examples."""
    workspace = tmp_path / "workspace"
    for name in ("faulty", "fixed"):
        shutil.copytree(EXAMPLES / name, workspace / name)
    monkeypatch.chdir(workspace)
    monkeypatch.setenv("GITHUB_WORKSPACE", str(workspace))
    return action_step


def test_one_analysis_feeds_every_output(step, tmp_path):
    result = step(path="faulty", sarif_file="out/a b.sarif")
    assert result.status == 1
    assert result.outputs.keys() == yaml.safe_load((REPOSITORY / "action.yml").read_bytes())["outputs"].keys()
    assert (result.outputs["errors"], result.outputs["sarif-file"]) == ("4", "out/a b.sarif")
    assert result.log.count("\n::error file=faulty/") == result.summary.count("**Error**") == 4
    assert "```mermaid" in result.summary
    results = json.loads((tmp_path / "workspace/out/a b.sarif").read_bytes())["runs"][0]["results"]
    assert [each["level"] for each in results].count("error") == 4


def test_fail_on_config_and_baseline(step, tmp_path):
    assert step(path="faulty", fail_on="never", baseline="known.json", args="--write-baseline").status == 0
    result = step(path="faulty", fail_on="warning", baseline="known.json", args="")
    assert (result.status, result.outputs["errors"]) == (0, "0")
    assert int(result.outputs["suppressed"]) > 4
    write(tmp_path / "workspace", {"other.yaml": "rules: {unpinned-script: off}"})
    assert step(path="faulty", config="other.yaml", baseline="").outputs["errors"] == "3"


def test_crawls_with_secret_headers(step, serve, monkeypatch):
    token = "tok-93hfKs02"
    site = serve({"/": lambda request: SIGN_IN + token if request.headers["X-Key"] == token else reply("no", 401)})
    assert step(url=site.url).status == 2
    monkeypatch.setenv("EMBEDLINT_HEADERS", f"X-Key: {token}\n")
    result = step(url=site.url)
    assert (result.status, result.outputs["errors"]) == (1, "1")
    assert token not in result.log + result.summary


@pytest.mark.parametrize("name", ["path", "config", "fail_on", "baseline", "args"])
@pytest.mark.parametrize("value", ["$(touch x)\n::warning::y\x1b[2J", "--version", "'"])
def test_a_wrong_input_is_one_error_and_stays_text(step, name, value):
    result = step(**{name: value})
    assert (result.status, result.outputs) == (2, {})
    assert re.fullmatch(r"::error title=embedlint could not run::[^\n\x1b]+\n", result.log)
    assert "Could not run" in result.summary


NGINX = 'server { root /srv/public; add_header Permissions-Policy "tools=(), camera=(%s)"; }'
SHOP = {"nginx.conf": NGINX % "", "public/index.html": '<iframe src="https://old.example/"></iframe>'}
# Meanwhile the base branch drops a frame, which a comparison with its tip would blame on the pull request.
LATER = {"public/index.html": "<h1>Shop</h1>"}
OPENED = "`camera` was off, now on for the page only (`nginx.conf:1`)"
EVENTS = [
    ("pull_request", "merge"),
    ("pull_request", "topic"),
    ("pull_request_target", "main"),
    ("pull_request_target", "topic"),
    ("pull_request_review", "merge"),
    ("merge_group", "merge"),
]


@pytest.fixture
def on_event(step, enter_event, tmp_path):
    def enter(event_name="pull_request", branch="merge", *clone_flags, change=None, filler_commits=0):
        origin = propose(tmp_path, SHOP, change or {"nginx.conf": NGINX % "self"}, LATER, filler_commits)
        return enter_event(origin, event_name, branch, *clone_flags)

    return enter


@pytest.mark.parametrize(("event_name", "branch"), EVENTS)
def test_each_event_shows_only_what_the_change_does(step, on_event, event_name, branch):
    clone = on_event(event_name, branch)
    result = step()
    assert (result.status, result.outputs["wider"], result.outputs["changes"]) == (0, "1", "1")
    assert result.summary.startswith("## What this change opens") and OPENED in result.summary
    assert ("The checkout is not the proposed change" in result.summary) == (branch == "main")
    assert step(fail_on_change="wider").status == 1
    assert git(clone, "status", "--porcelain") == ""


@pytest.mark.parametrize(("event_name", "branch"), EVENTS)
def test_a_gate_that_cannot_fetch_fails_and_says_why(step, on_event, event_name, branch):
    git(on_event(event_name, branch), "remote", "remove", "origin")
    result = step()
    assert (result.status, result.outputs["wider"], result.outputs["errors"]) == (0, "", "0")
    assert "could not be compared" in result.summary and "fetch-depth: 0" in result.summary
    assert step(fail_on_change="wider").status == 2


def test_a_distant_merge_base_is_fetched(step, on_event):
    on_event("pull_request", "topic", change={"README": "Shop"}, filler_commits=55)
    result = step(fail_on_change="any")
    assert (result.status, result.outputs["changes"]) == (0, "0")


def test_commits_are_compared_and_not_what_a_build_step_wrote(step, on_event):
    write(on_event(), {"nginx.conf": NGINX % "", "public/built.html": '<iframe src="https://a.example/"></iframe>'})
    result = step()
    assert (result.outputs["changes"], OPENED in result.summary) == ("1", True)


def test_a_filtered_checkout_gets_the_content_that_it_lacks(step, on_event):
    on_event("pull_request", "merge", "--filter=blob:none")
    result = step()
    assert (result.outputs["changes"], OPENED in result.summary) == ("1", True)


def test_a_push_has_no_base_unless_one_is_named(step, on_event):
    on_event("push", "merge")
    result = step(fail_on_change="wider")
    assert (result.status, result.outputs["changes"], "does not apply" in result.log) == (0, "", True)
    assert step(base="origin/main").status == 1


def test_a_capture_is_compared_with_an_earlier_one(step, serve):
    for name, policy in (("old", "tools=()"), ("new", "tools=(self)")):
        site = serve({"/": reply("<p>Hi</p>", headers={"Permissions-Policy": policy})})
        step(url=site.url, args=f"--save {name}.har")
    result = step(url="", args="", path="new.har", base="old.har", fail_on_change="wider")
    assert (result.status, result.outputs["wider"]) == (1, "1")


def test_the_pinned_wheels_satisfy_the_dependencies():
    lines = re.findall(r"(?m)^([\w-]+)==(\S+)", action_install.REQUIREMENTS.read_text("utf-8"))
    pinned = dict(lines)
    assert len(pinned) == len(lines)
    project = tomllib.loads((REPOSITORY / "pyproject.toml").read_text("utf-8"))["project"]
    for requirement in map(Requirement, project["dependencies"]):
        assert pinned.get(requirement.name, "0") in requirement.specifier and requirement.name in pinned, (
            "run the command in the first lines of action_requirements.txt"
        )


def test_a_cached_wheel_counts_only_with_its_pinned_hash(tmp_path, monkeypatch):
    pins = "".join(f"{name}==1 \\\n    --hash=sha256:{sha256(name.encode()).hexdigest()}\n" for name in "ab")
    write(tmp_path, {"pins.txt": f"# Pins\n{pins}", "a.whl": "a", "b.whl": "b", "stranger.whl": "c"})
    monkeypatch.setattr(action_install, "REQUIREMENTS", tmp_path / "pins.txt")
    assert action_install.verified_wheels(tmp_path) == [b"a", b"b"]
    assert action_install.verified_wheels(write(tmp_path, {"b.whl": "edited"})) is None


def test_the_manual_lists_every_input():
    inputs = yaml.safe_load((REPOSITORY / "action.yml").read_bytes())["inputs"]
    assert re.findall(r"(?m)^\| `([\w-]+)` \|", MANUAL.partition("### Inputs")[2]) == list(inputs)


def test_actionlint_accepts_the_manuals_workflows_and_our_own(tmp_path):
    program = needs(shutil.which("actionlint"), "actionlint")
    assert len(WORKFLOWS) == MANUAL.count("\njobs:")
    files = {f".github/workflows/{number}.yml": workflow for number, workflow in enumerate(WORKFLOWS)}
    files |= {name: (REPOSITORY / name).read_bytes() for name in ("action.yml", ".github/workflows/ci.yml")}
    git(write(tmp_path, {**files, ".github/embedlint/action.yml": files["action.yml"]}), "init")
    done = subprocess.run([program], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "")


def test_act_runs_it_whatever_the_checkout_and_the_runners_cache_hold(tmp_path, runner_home):
    faulty = EXAMPLES / "faulty"
    files = {str(path.relative_to(faulty)): path.read_bytes() for path in faulty.rglob("*.*")}
    # A checkout may hold anything, and none of it may be imported.
    files |= {"pip.py": "raise SystemExit(9)", "yaml.py": "raise SystemExit(9)"}
    origin = propose(tmp_path, with_action(files, WORKFLOWS[0]), {"README": "Shop"})
    clone, event = check_out(origin, "pull_request", "merge")
    for _ in range(2):
        done = act(runner_home, "pull_request", clone, event)
        assert done.returncode == 1
        for expected in ("::error file=shop/support.html,line=10,", "flowchart LR", "errors=", "changes=0"):
            assert expected in done.stdout
        # What another job leaves in the cache is not used.
        [wheel] = runner_home.glob("act/tool_cache/embedlint/*/pathspec-*.whl")
        assert action_install.verified_wheels(wheel.parent)
        original = wheel.read_bytes()
        wheel.write_bytes(b"another job was here")
    wheel.write_bytes(original)
