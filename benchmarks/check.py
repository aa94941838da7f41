"""Times whole `embedlint` processes beside other programs, and prints each ratio with its target.

    pip install gixy-ng '.[server]'
    python benchmarks/check.py --large WORLDMONITOR --checkouts CHECKOUTS

It needs Linux or macOS, for a child's peak memory. It edits files of WORLDMONITOR, and puts them back afterwards.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any

import projects

WARM = ["embedlint", "check"]
COLD = [*WARM, "--no-cache"]
WORDS = ["modelContext", "registerTool", "getTools", "Permissions-Policy", "<iframe", "<script", "toolname"]
GREP = ["git", "grep", "-l", *(argument for word in WORDS for argument in ("-e", word))]
MIN_FILES = 500  # of a checkout that is compared with `git grep`
EDITED = {
    "a template": "index.html",
    "a server config": "vercel.json",
    "a script that is evaluated": "src/services/analytics.ts",
    "a script that is only searched": "src/services/account-operation.ts",
}
NEW_FILE = "public/new-page.html"
GROWING = {
    "files": (projects.repository, 0.1),
    "routes": (projects.routes, 200),
    "config lines": (projects.config_lines, 2000),
    "frames on a page": (projects.frames, 90),
    "includes": (projects.includes, 90),
    "virtual hosts": (projects.virtual_hosts, 50),
}


@dataclass(frozen=True)
class Job:
    folder: Path
    command: list[str]
    prepare: Callable[[], object] = lambda: None  # runs before the clock starts


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float  # on a busy machine, only these can be compared
    megabytes: float

    def __str__(self) -> str:
        return f"{self.seconds * 1000:.0f} ms ({self.cpu_seconds * 1000:.0f} of CPU), {self.megabytes:.0f} MB"


def once(job: Job) -> Cost:
    job.prepare()
    started = time.perf_counter()
    process = subprocess.Popen(job.command, cwd=job.folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode not in (0, 1):
        print(f"{' '.join(job.command)} exited with {process.returncode} in {job.folder}", file=sys.stderr)
    megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return Cost(time.perf_counter() - started, usage.ru_utime + usage.ru_stime, megabytes)


def side_by_side(runs: int, *jobs: Job) -> list[Cost]:
    """Return the medians of runs that are taken in turn, so that a busy moment slows every job."""
    rounds = [[once(job) for job in jobs] for _ in range(runs)]
    return [
        Cost(
            median(cost.seconds for cost in costs),
            median(cost.cpu_seconds for cost in costs),
            max(cost.megabytes for cost in costs),
        )
        for costs in zip(*rounds, strict=True)
    ]


def three_files(folder: Path, runs: int) -> Cost:
    ours = Job(folder, COLD)
    if not shutil.which("gixy"):
        print("three files: no comparison, since gixy is not on PATH")
        return side_by_side(runs, ours)[0]
    cost, gixy = side_by_side(runs, ours, Job(folder, ["gixy", "nginx.conf"]))
    print(f"three files, cold: {cost}; gixy {gixy}; ratio {cost.seconds / gixy.seconds:.2f} (target 1.5)")
    return cost


def against_grep(checkouts: Path, start_up: Cost) -> None:
    """Time one cold run on each large checkout. The first `git grep` brings its files into memory."""
    ratios = []
    for folder in sorted(checkouts.iterdir()):
        files = subprocess.check_output(["git", "ls-files", "-z"], cwd=folder).count(b"\0")
        if files > MIN_FILES:
            (grep,), cost = side_by_side(3, Job(folder, GREP)), once(Job(folder, COLD))
            ratios.append((cost.seconds - start_up.seconds) / grep.seconds)
            print(f"{folder.name}, {files} files: {cost}; git grep {grep}; ratio {ratios[-1]:.0f}")
    within = f"{sum(ratio <= 40 for ratio in ratios)} of {len(ratios)} within 40"
    print(f"cold, against git grep: median {median(ratios):.0f} (target 15), highest {max(ratios):.0f}; {within}")


def after_edits(folder: Path, runs: int) -> None:
    (cold,) = side_by_side(runs, Job(folder, COLD))
    print(f"large, cold: {cold} (target 250 MB)")

    def report_run(work: str, prepare: Callable[[], object]) -> None:
        once(Job(folder, WARM))
        (cost,) = side_by_side(runs, Job(folder, WARM, prepare))
        print(f"large, {work}: {cost}; {cost.seconds / cold.seconds:.2f} of a cold run (target 0.25)")

    report_run("after no edit", lambda: None)
    for kind, name in EDITED.items():
        with restored(folder / name) as file:
            report_run(f"after an edit of {kind}", lambda: file.write_bytes(b"\n" + file.read_bytes()))
    with restored(folder / NEW_FILE) as file:
        report_run("after a file comes or goes", lambda: file.unlink() if file.exists() else file.write_text("<p>"))
    for kind, name in EDITED.items():
        seconds = median(editor_answers(folder, name, runs))
        print(
            f"editor, after an edit of {kind}: {seconds:.2f} s; {seconds / cold.seconds:.2f} of a cold run (target 0.1)"
        )


@contextmanager
def restored(file: Path) -> Iterator[Path]:
    original = file.read_bytes() if file.exists() else None
    try:
        yield file
    finally:
        if original is None:
            file.unlink(missing_ok=True)
        else:
            file.write_bytes(original)


def editor_answers(folder: Path, name: str, runs: int) -> list[float]:
    """Return the seconds from each edit to the answer to a hover, which has the server check at once."""
    text, document = (folder / name).read_text("utf-8"), {"uri": (folder / name).resolve().as_uri()}
    seconds = []
    with subprocess.Popen(["embedlint", "server"], cwd=folder, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        request(server, "initialize", {"capabilities": {}})
        opened = {**document, "languageId": "", "version": 0, "text": text}
        send(server, method="textDocument/didOpen", params={"textDocument": opened})
        for version in range(1, runs + 2):
            started = time.perf_counter()
            change = {
                "textDocument": {**document, "version": version},
                "contentChanges": [{"text": "\n" * version + text}],
            }
            send(server, method="textDocument/didChange", params=change)
            request(server, "textDocument/hover", {"textDocument": document, "position": {"line": 0, "character": 0}})
            seconds.append(time.perf_counter() - started)
        server.terminate()
    return seconds[1:]  # the first answer includes the imports


def send(server: subprocess.Popen[bytes], **message: Any) -> None:
    assert server.stdin
    body = json.dumps({"jsonrpc": "2.0", **message}).encode()
    server.stdin.write(b"Content-Length: %d\r\n\r\n%b" % (len(body), body))
    server.stdin.flush()


def request(server: subprocess.Popen[bytes], method: str, params: object) -> None:
    """Send a request, and read messages until its answer comes."""
    assert server.stdout
    send(server, id=1, method=method, params=params)
    message: dict[str, Any] = {}
    while "id" not in message:
        headers = dict(line.split(b": ") for line in iter(lambda: server.stdout.readline().strip(), b""))
        message = json.loads(server.stdout.read(int(headers[b"Content-Length"])))
    if "error" in message:
        sys.exit(f"the server refused {method}: {message['error']}")


def scale(work: str, small: Path, tenfold: Path, runs: int) -> None:
    base, cost = side_by_side(runs, Job(small, COLD), Job(tenfold, COLD))
    ratios = f"time {cost.seconds / base.seconds:.1f}, memory {cost.megabytes / base.megabytes:.1f}"
    print(f"ten times the {work}: {base} to {cost}; {ratios} (target 12)")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--large", type=Path, help="a checkout of koala73/worldmonitor")
    parser.add_argument("--checkouts", type=Path, help="a folder with one git checkout in each subfolder")
    parser.add_argument("--runs", type=int, default=3, help="of each job; three files get five times as many")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["XDG_CACHE_HOME"] = tempfile.mkdtemp(dir=scratch)

        def made(files: projects.Files) -> Path:
            return projects.write(Path(tempfile.mkdtemp(dir=scratch)), files)

        start_up = three_files(made(projects.three_files()), 5 * options.runs)
        if options.large:
            after_edits(options.large, options.runs)
        for work, (generate, size) in GROWING.items():
            scale(work, made(generate(size)), made(generate(size * 10)), options.runs)
        if options.checkouts:
            against_grep(options.checkouts, start_up)
    print(f"load average over the last five minutes: {os.getloadavg()[1]:.1f}, on {os.cpu_count()} cores")


if __name__ == "__main__":
    main()
