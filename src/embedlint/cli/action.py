"""This module is what `action.yml` runs. One analysis feeds the log, annotations, summary, SARIF and outputs."""

from __future__ import annotations

import argparse
import io
import json
import os
import shlex
import sys
from collections.abc import Mapping
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from embedlint.cli import main as cli
from embedlint.cli.analysis import is_har
from embedlint.cli.commands.diff import FAIL_ON
from embedlint.cli.configuration import repository_of
from embedlint.cli.project_options import add_project_arguments, find_root
from embedlint.cli.pull_request import ProposedChange, obtain_commit, proposed_change
from embedlint.core.errors import COULD_NOT_RUN, UsageError
from embedlint.report.changes import CHANGES_HEADING
from embedlint.report.github import workflow_command
from embedlint.report.markdown import could_not_run
from embedlint.report.markdown_text import prose

COUNTS = ("errors", "warnings", "notes", "suppressed", "unchecked")


class _DiffResult(NamedTuple):
    summary: str = ""  # the opening of the job summary
    directions: list[str] | None = None  # of each change; `None` if nothing was compared
    status: int = 0


def main() -> int:
    try:
        extra_flags = shlex.split(_input("args"))
    except ValueError as error:
        return _fail([f"embedlint: error: the input `args` cannot be split into words: {error}"])
    if _input("fail-on-change") not in ("", *FAIL_ON):
        return _fail([f"embedlint: error: the input `fail-on-change` must be one of {', '.join(FAIL_ON)}"])
    try:
        flags = [*_policy_flags(), *extra_flags]
    except UsageError as error:
        return _fail([f"embedlint: error: the revision for `policy-from` could not be had: {error}"])
    with TemporaryDirectory() as folder, redirect_stderr(io.StringIO()) as diagnostics:
        result, summary = Path(folder, "result.json"), Path(folder, "summary.md")
        status = cli.main(_lint_arguments([*flags, f"--output=json={result}", f"--output=markdown={summary}"]))
        messages = diagnostics.getvalue().splitlines()
        if not summary.exists():
            return _fail(messages or ["embedlint: error: the input `args` asked for something other than a report"])
        for message in messages:
            _annotate("warning", message)
        diff = _diff(_project_options(flags), Path(folder))
        _append("GITHUB_STEP_SUMMARY", diff.summary + summary.read_text(encoding="utf-8"))
        counts = json.loads(result.read_bytes())["summary"]
    outputs = {name: counts[name] for name in COUNTS} | {"changes": "", "wider": "", "sarif-file": _input("sarif-file")}
    if diff.directions is not None:
        outputs |= {"changes": len(diff.directions), "wider": diff.directions.count("wider")}
    _set_outputs(outputs)
    return status or diff.status


def _policy_flags() -> list[str]:
    name = _input("policy-from")
    if name != "base":
        return [f"--policy-from={obtain_commit(_repository(), name, _input('token'))}"] if name else []
    if change := _proposed_change():
        return [f"--policy-from={change.base_tip}"]
    _annotate("notice", "This run has no base, so the checkout's own configuration and baseline are used.")
    return []


def _proposed_change() -> ProposedChange | None:
    return proposed_change(_repository(), "" if is_har(_input("base")) else _input("base"), _input("token"))


def _repository() -> str:
    """Return the clone that holds the first path, since a workflow may check out into a subfolder."""
    place = Path(*_lines("path")[:1]).resolve()
    return str(repository_of(place) or Path.cwd())


def _lint_arguments(extra_flags: list[str]) -> list[str]:
    """Build the command line.

    Each value is joined to its flag or stands after `--`, so that none is taken for a flag.
    """
    flags = [f"--{name}={_input(name)}" for name in ("config", "fail-on", "baseline") if _input(name)]
    flags += [f"--output=sarif={_input('sarif-file')}"] if _input("sarif-file") else []
    flags += ["--strict"] if _input("strict").lower() == "true" else []
    flags += ["--format=github", *extra_flags]
    paths = _lines("path")
    if urls := _lines("url"):
        # A crawl reads no files, so the path only says where the configuration is.
        return ["crawl", *(f"--root={path}" for path in paths[:1]), *flags, "--", *urls]
    return ["check", *flags, "--", *paths]


def _project_options(extra_flags: list[str]) -> argparse.Namespace:
    """Return the flags that say where the project and its policy are, which `diff` must share with `check`."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    add_project_arguments(parser)
    for flag in ("--baseline", "--policy-from"):
        parser.add_argument(flag)
    inputs = [f"--{name}={_input(name)}" for name in ("config", "baseline") if _input(name)]
    options = parser.parse_known_args([*inputs, *extra_flags])[0]
    options.root = str(find_root(options, [Path(path).resolve() for path in _lines("path") if not is_har(path)]))
    return options


def _diff(options: argparse.Namespace, folder: Path) -> _DiffResult:
    fail_on = _input("fail-on-change") or "never"
    flags = [f"--root={options.root}", f"--fail-on={fail_on}"]
    flags += [f"--output={name}={folder / name}" for name in ("json", "markdown")]
    flags += [f"--{name}={value}" for name in ("config", "baseline") if (value := getattr(options, name))]
    flags += ["--tracked"] if options.tracked else []
    try:
        sides, remark = _diff_sides()
        if not sides:
            if fail_on != "never":
                _annotate("notice", "`fail-on-change` does not apply, since this run has no base to compare with.")
            return _DiffResult()
        with redirect_stdout(io.StringIO()) as printed, redirect_stderr(io.StringIO()) as errors:
            status = cli.main(["diff", *flags, "--", *sides])
        if not (folder / "markdown").exists():
            raise UsageError(errors.getvalue().strip().removeprefix("embedlint: error: "))
    except UsageError as error:
        message = f"The changes are not shown, because the two sides could not be compared: {error}"
        _annotate("warning" if fail_on == "never" else "error", message)
        # A gate that could not look has not passed.
        status = 0 if fail_on == "never" else COULD_NOT_RUN
        return _DiffResult(f"{CHANGES_HEADING}\n\n{prose(message)}\n\n", None, status)
    directions = [change["direction"] for change in json.loads((folder / "json").read_bytes())["changes"]]
    if directions:
        level, title = "error" if status == 1 else "notice", {"title": "embedlint: what this change opens"}
        sys.stdout.write(workflow_command(level, title, printed.getvalue().splitlines()))
    summary = (folder / "markdown").read_text(encoding="utf-8") + "\n"
    if remark:
        _annotate("warning", remark)
        summary += f"{prose(remark)}\n\n"
    return _DiffResult(summary, directions, status)


def _diff_sides() -> tuple[list[str], str]:
    """Return the arguments for `diff`, if there is anything to compare, and a remark for the reader."""
    paths = _lines("path")
    if _lines("url") or any(map(is_har, paths)):
        return [_input("base"), *paths] if is_har(_input("base")) and not _lines("url") else [], ""
    change = _proposed_change()
    if change is None:
        return [], ""
    remark = "The checkout is not the proposed change, so the findings are about the checked-out files only."
    # The suffix keeps a commit from being taken for a folder of the same name.
    return [f"{commit}~0" for commit in (change.old, change.new) if commit], "" if change.is_checked_out else remark


def _input(name: str) -> str:
    return os.environ.get(f"EMBEDLINT_INPUT_{name.upper().replace('-', '_')}", "").strip()


def _lines(name: str) -> list[str]:
    return [line.strip() for line in _input(name).splitlines() if line.strip()]


def _annotate(level: str, message: str) -> None:
    """Write an annotation.

    A message may quote other people's text, which inside a command of our own cannot be read as one.
    """
    sys.stdout.write(workflow_command(level, {"title": "embedlint"}, [message]))


def _fail(lines: list[str]) -> int:
    sys.stdout.write(workflow_command("error", {"title": "embedlint could not run"}, lines))
    _append("GITHUB_STEP_SUMMARY", could_not_run(lines))
    return COULD_NOT_RUN


def _set_outputs(outputs: Mapping[str, object]) -> None:
    end = os.urandom(16).hex()  # no value can hold it, so none can set another output
    _append("GITHUB_OUTPUT", "".join(f"{name}<<{end}\n{value}\n{end}\n" for name, value in outputs.items()))


def _append(variable: str, text: str) -> None:
    if path := os.environ.get(variable):
        with open(path, "ab") as file:
            file.write(text.encode(errors="backslashreplace"))


if __name__ == "__main__":
    sys.exit(main())
