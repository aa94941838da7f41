"""Times whole `embedlint` processes beside other programs, and prints the ratios.

    pip install gixy-ng djlint
    python benchmarks/check.py --demos WEBMCP_TOOLS/demos --large WORLDMONITOR

Needs Linux or macOS, for a child's peak memory. A row whose rival or input is missing says so.
"""

import argparse
import os
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import projects

WARM = ["embedlint", "check"]
COLD = [*WARM, "--no-cache"]
# A module that is only searched, and one that many evaluations open.
EDITED = ["src/services/earthquakes.ts", "src/services/analytics.ts"]
SAMPLED = 100  # scripts, each of which is edited once
GROWING = {
    "files": (projects.repository, 0.1),
    "routes": (projects.routes, 200),
    "config lines": (projects.config_lines, 2000),
    "frames on a page": (projects.frames, 90),
    "includes": (projects.includes, 90),
    "virtual hosts": (projects.virtual_hosts, 50),
}
WORDS = ["modelContext", "registerTool", "getTools", "Permissions-Policy", "<iframe", "<script", "toolname"]


@dataclass(frozen=True)
class Job:
    folder: Path
    command: list[str]
    edited: str | None = None  # a script that gets one more statement before each run


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.seconds * 1000:.0f} ms, {self.megabytes:.0f} MB"


def once(job: Job) -> Cost:
    folder, command = job.folder, job.command
    if job.edited:
        with open(folder / job.edited, "a") as file:
            file.write(f"const added{time.time_ns()} = 1;\n")
    started = time.perf_counter()
    process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode not in (0, 1):
        sys.exit(f"{' '.join(command)} exited with {process.returncode} in {folder}")
    return Cost(time.perf_counter() - started, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10))


def side_by_side(runs: int, *jobs: Job) -> list[Cost]:
    """Medians of runs taken in turn, so that a busy moment slows both. The first round only warms the caches."""
    rounds = [[once(job) for job in jobs] for _ in range(runs + 1)][1:]
    return [
        Cost(statistics.median(cost.seconds for cost in costs), max(cost.megabytes for cost in costs))
        for costs in zip(*rounds, strict=True)
    ]


def ratio(work: str, ours: Job, theirs: Job, target: float, runs: int) -> None:
    if not shutil.which(theirs.command[0]):
        print(f"{work}: skipped, {theirs.command[0]} is not on PATH")
        return
    cost, rival = side_by_side(runs, ours, theirs)
    beside = f"{' '.join(theirs.command[:2])} {rival.seconds * 1000:.0f} ms"
    print(f"{work}: {cost}; {beside}; ratio {cost.seconds / rival.seconds:.2f} (target {target})", flush=True)


def demos(folder: Path, runs: int) -> None:
    djlint = Job(folder, ["djlint", "--lint", "."])
    ratio("demos, cold", Job(folder, [*COLD, "--root", "."]), djlint, 1, runs)
    ratio("demos, warm", Job(folder, [*WARM, "--root", "."]), djlint, 0.5, runs)


def large(folder: Path, edited: list[str], runs: int) -> None:
    grep = Job(folder, ["git", "grep", "-l", *(argument for word in WORDS for argument in ("-e", word))])
    ratio("large, cold", Job(folder, COLD), grep, 15, runs)
    ratio("large, warm", Job(folder, WARM), grep, 6, runs)
    for file in edited:
        with restored(folder / file):
            check = Job(folder, WARM, file)
            ratio(f"large, warm, after an edit of {file}", check, grep, 6, runs)
            ratio(f"diff, after an edit of {file}", Job(folder, ["embedlint", "diff", "HEAD"], file), check, 2, runs)
    sampled_edits(grep, 6, runs)


def sampled_edits(grep: Job, target: float, runs: int) -> None:
    """What an edit costs depends on the file, so these are drawn at random."""
    folder = grep.folder
    listed = subprocess.check_output(["git", "ls-files", "-z", "*.js", "*.mjs", "*.ts", "*.tsx"], cwd=folder, text=True)
    (rival,) = side_by_side(runs, grep)
    ratios = []
    for file in random.Random(1).sample(listed.split("\0")[:-1], SAMPLED):
        once(Job(folder, WARM))
        with restored(folder / file):
            ratios.append(once(Job(folder, WARM, file)).seconds / rival.seconds)
    spread = f"median {statistics.median(ratios):.1f}, highest {max(ratios):.1f}"
    print(
        f"large, warm, after edits of {SAMPLED} scripts: {spread}; {sum(it <= target for it in ratios)} within {target}"
    )


@contextmanager
def restored(file: Path) -> Iterator[None]:
    original = file.read_bytes()
    try:
        yield
    finally:
        file.write_bytes(original)


def scale(work: str, small: Path, tenfold: Path, runs: int) -> None:
    base, cost = side_by_side(runs, Job(small, COLD), Job(tenfold, COLD))
    ratios = f"time {cost.seconds / base.seconds:.1f}, memory {cost.megabytes / base.megabytes:.1f}"
    print(f"ten times the {work}: {base} to {cost}; {ratios} (target 12)", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--demos", type=Path, help="demos/ in a checkout of GoogleChromeLabs/webmcp-tools")
    parser.add_argument("--large", type=Path, help="a checkout of koala73/worldmonitor")
    parser.add_argument("--edit", action="append", metavar="FILE", help="of that checkout; it is put back afterwards")
    parser.add_argument("--runs", type=int, default=7)
    options = parser.parse_args()
    runs = options.runs
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["XDG_CACHE_HOME"] = tempfile.mkdtemp(dir=scratch)

        def made(files: projects.Files) -> Path:
            return projects.write(Path(tempfile.mkdtemp(dir=scratch)), files)

        three = made(projects.three_files())
        ratio("three files, cold", Job(three, COLD), Job(three, ["gixy", "nginx.conf"]), 1, runs)
        demos(options.demos, runs) if options.demos else print("demos: skipped, --demos was not given")
        large(options.large, options.edit or EDITED, runs) if options.large else print("large: skipped, no --large")
        for work, (generate, size) in GROWING.items():
            scale(work, made(generate(size)), made(generate(size * 10)), runs)


if __name__ == "__main__":
    main()
