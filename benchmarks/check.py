"""Times whole `embedlint check` processes beside other programs, and prints the ratios.

    pip install gixy-ng djlint
    python benchmarks/check.py --demos CHECKOUT_OF_WEBMCP_TOOLS/demos

Needs Linux or macOS, for a child's peak memory. A row whose rival or input is missing says so.
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import projects

CHECK = ["embedlint", "check"]
WORDS = ["modelContext", "registerTool", "getTools", "Permissions-Policy", "<iframe", "<script", "toolname"]


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.seconds * 1000:.0f} ms, {self.megabytes:.0f} MB"


def once(folder: Path, command: list[str]) -> Cost:
    started = time.perf_counter()
    process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode not in (0, 1):
        sys.exit(f"{' '.join(command)} exited with {process.returncode} in {folder}")
    return Cost(time.perf_counter() - started, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10))


def side_by_side(runs: int, *jobs: tuple[Path, list[str]]) -> list[Cost]:
    """Medians of runs taken in turn, so that a busy moment slows both. The first round only warms the caches."""
    rounds = [[once(*job) for job in jobs] for _ in range(runs + 1)][1:]
    return [
        Cost(statistics.median(cost.seconds for cost in costs), max(cost.megabytes for cost in costs))
        for costs in zip(*rounds, strict=True)
    ]


def compare(work: str, folder: Path, rival: list[str], target: int, runs: int) -> None:
    if not shutil.which(rival[0]):
        print(f"{work}: skipped, {rival[0]} is not on PATH")
        return
    ours, theirs = side_by_side(runs, (folder, [*CHECK, "--root", "."]), (folder, rival))
    ratio = ours.seconds / theirs.seconds
    print(f"{work}: {ours}; {rival[0]} {theirs.seconds * 1000:.0f} ms; ratio {ratio:.2f} (target {target})")


def scale(work: str, small: Path, large: Path, runs: int) -> None:
    base, tenfold = side_by_side(runs, (small, CHECK), (large, CHECK))
    ratios = f"time {tenfold.seconds / base.seconds:.1f}, memory {tenfold.megabytes / base.megabytes:.1f}"
    print(f"ten times the {work}: {base} to {tenfold}; {ratios} (target 12)")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--demos", type=Path, help="demos/ in a checkout of GoogleChromeLabs/webmcp-tools")
    parser.add_argument("--runs", type=int, default=7)
    options = parser.parse_args()
    runs = options.runs
    with tempfile.TemporaryDirectory() as scratch:

        def made(files: projects.Files) -> Path:
            return projects.write(Path(tempfile.mkdtemp(dir=scratch)), files)

        compare("three files", made(projects.three_files()), ["gixy", "nginx.conf"], 1, runs)
        if options.demos:
            compare("webmcp-tools demos", options.demos, ["djlint", "--lint", "."], 1, runs)
        else:
            print("webmcp-tools demos: skipped, --demos was not given")
        large = made(projects.repository(1))
        grep = ["git", "grep", "-l", *(argument for word in WORDS for argument in ("-e", word))]
        compare("6,000 files", large, grep, 10, runs)
        scale("files", made(projects.repository(0.1)), large, runs)
        scale("routes", made(projects.routes(200)), made(projects.routes(2000)), runs)
        scale("config lines", made(projects.config_lines(2000)), made(projects.config_lines(20000)), runs)


if __name__ == "__main__":
    main()
