"""Times the Action's two steps on a small project: on a new runner, and again on one that kept its tool cache."""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import yaml

REPOSITORY = Path(__file__).resolve().parent.parent
ROUNDS = 3


def time_job(workspace: Path, tool_cache: Path) -> tuple[float, float]:
    """Return the seconds that each step takes in a job whose temporary folder is new, as on every runner."""
    steps = yaml.safe_load((REPOSITORY / "action.yml").read_bytes())["runs"]["steps"]
    with TemporaryDirectory() as temporary:
        outputs = Path(temporary, "outputs")
        environment = os.environ | {
            "GITHUB_ACTION_PATH": str(REPOSITORY),
            "GITHUB_OUTPUT": str(outputs),
            "GITHUB_STEP_SUMMARY": os.devnull,
            "RUNNER_TEMP": temporary,
            "RUNNER_TOOL_CACHE": str(tool_cache),
            "XDG_CACHE_HOME": temporary,
            "EMBEDLINT_EXTRA": "",
            "EMBEDLINT_INPUT_PATH": ".",
        }
        seconds = []
        for step in steps:
            start = time.perf_counter()
            command = ["bash", "-e", "-c", step["run"]]
            subprocess.run(command, cwd=workspace, env=environment, stdout=subprocess.DEVNULL, check=True)
            seconds.append(time.perf_counter() - start)
            environment["EMBEDLINT_PYTHON"] = outputs.read_text().splitlines()[0].removeprefix("python=")
    return seconds[0], seconds[1]


def main() -> None:
    ratios = []
    for _ in range(ROUNDS):
        with TemporaryDirectory() as folder:
            workspace = shutil.copytree(REPOSITORY / "examples" / "fixed", Path(folder, "workspace"))
            first, second = (time_job(workspace, Path(folder, "tools")) for _ in range(2))
        for name, (install, lint) in (("first", first), ("second", second)):
            print(f"{name:>6}: {install:.1f} s to install, {lint:.1f} s to lint", file=sys.stderr)
        ratios.append(sum(second) / sum(first))
    print(f"second run against first: {median(ratios):.2f} (median of {ROUNDS})")


if __name__ == "__main__":
    main()
