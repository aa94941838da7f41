"""Fixtures that run the GitHub Action's Python half in this process."""

import re
from types import SimpleNamespace

import pytest
from github_events import check_out

from embedlint.cli import action


@pytest.fixture
def action_step(tmp_path, monkeypatch, capsys):
    def run_step(**inputs):
        files = {name: tmp_path / name for name in ("GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY")}
        for name, file in files.items():
            file.write_text("")
            monkeypatch.setenv(name, str(file))
        for name, value in {"path": ".", **inputs}.items():
            monkeypatch.setenv(f"EMBEDLINT_INPUT_{name.upper()}", value)
        status = action.main()
        outputs, summary = (file.read_text("utf-8") for file in files.values())
        pairs = {name: value for name, _, value in re.findall(r"(?s)(\S+)<<(\w+)\n(.*?)\n\2\n", outputs)}
        return SimpleNamespace(status=status, log=capsys.readouterr().out, outputs=pairs, summary=summary)

    return run_step


@pytest.fixture
def enter_event(monkeypatch):
    def enter(origin, event_name, branch, *clone_flags):
        clone, event = check_out(origin, event_name, branch, *clone_flags)
        monkeypatch.chdir(clone)
        for name, value in {"WORKSPACE": clone, "EVENT_NAME": event_name, "EVENT_PATH": event}.items():
            monkeypatch.setenv(f"GITHUB_{name}", str(value))
        return clone

    return enter


@pytest.fixture(scope="session")
def runner_home(tmp_path_factory):
    """One runner for every test under `act`, so that the Action's dependencies are downloaded once."""
    return tmp_path_factory.mktemp("runner")
