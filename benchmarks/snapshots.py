"""Records what a build says of a folder of public checkouts, and shows how two records differ.

    python benchmarks/snapshots.py record CHECKOUTS before --embedlint OLD/.venv/bin/embedlint
    python benchmarks/snapshots.py record CHECKOUTS after
    python benchmarks/snapshots.py compare before after

Use it around any change to the models: a refactoring should show no difference, and a feature only its own.
"""

from __future__ import annotations

import argparse
import json
import resource
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

SAMPLE_PATHS = ("/", "/login", "/admin/", "/checkout", "/about.html")
COMMANDS = {"check": ["check", "--pedantic"], "map": ["map"], "headers": ["headers", *SAMPLE_PATHS]}
TIMEOUT_SECONDS = 900


def run(embedlint: str, checkout: Path, arguments: list[str]) -> dict[str, Any]:
    """Return one command's JSON with the CPU time that it took, or else what went wrong."""
    started = resource.getrusage(resource.RUSAGE_CHILDREN)
    command = [embedlint, *arguments, "--no-cache", "--format", "json"]
    try:
        done = subprocess.run(command, cwd=checkout, capture_output=True, text=True, timeout=TIMEOUT_SECONDS)
    except subprocess.TimeoutExpired:
        return {"failure": "it timed out"}
    ended = resource.getrusage(resource.RUSAGE_CHILDREN)
    seconds = ended.ru_utime + ended.ru_stime - started.ru_utime - started.ru_stime
    output = json.loads(done.stdout) if done.stdout else {"failure": done.stderr.strip()}
    return {**output, "cpu_seconds": round(seconds, 2)}


def record(options: argparse.Namespace) -> int:
    options.record.mkdir(parents=True, exist_ok=True)
    for checkout in sorted(options.checkouts.glob(options.only)):
        outputs = {name: run(options.embedlint, checkout, COMMANDS[name]) for name in options.command or COMMANDS}
        (options.record / f"{checkout.name}.json").write_text(json.dumps(outputs, indent=1), "utf-8")
    return 0


def facts(command: str, output: dict[str, Any]) -> Iterator[str]:
    """Yield a line for each thing that a command said. Messages are left out, since rewording is no change."""
    if "failure" in output:
        yield f"{command} failed: {output['failure']}"
    elif command == "check":
        for finding in output["findings"]:
            yield f"{finding['severity']} {finding['rule']} {finding['path']}:{finding['line']}"
        for item in output["unchecked"]:
            yield f"unchecked {item['path']}:{item['line']}"
    elif command == "map":
        for kind in ("tools", "scripts"):
            yield from (f"{kind} {item['path']} {item.get('name') or item.get('url')}" for item in output[kind])
        yield from (f"page {page.get('route') or page.get('url')} {page.get('path')}" for page in output["pages"])
    else:
        for response in output["responses"]:
            headers = response["headers"].items()
            yield from (f"header {response['url']} {name}: {lines}" for name, lines in headers if lines != [])


def compare(options: argparse.Namespace) -> int:
    totals: Counter[str] = Counter()
    for old_file in sorted(options.old.glob("*.json")):
        if not (new_file := options.new / old_file.name).exists():
            continue
        old, new = (json.loads(file.read_text("utf-8")) for file in (old_file, new_file))
        for command in sorted(old.keys() & new.keys()):
            before, after = Counter(facts(command, old[command])), Counter(facts(command, new[command]))
            for sign, changed in (("-", before - after), ("+", after - before)):
                for fact in sorted(changed):
                    print(f"{old_file.stem} {sign} {fact}")
                    totals[f"{sign}{fact.split()[0]}"] += 1
    print(", ".join(f"{count} {kind}" for kind, count in sorted(totals.items())) or "No difference.")
    return 1 if totals else 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    actions = parser.add_subparsers(required=True)
    recording = actions.add_parser("record", help="run a build on every checkout")
    recording.add_argument("checkouts", type=Path, help="a folder with one checkout in each subfolder")
    recording.add_argument("record", type=Path, help="the folder to write")
    recording.add_argument("--embedlint", default="embedlint", help="the program to run")
    recording.add_argument("--only", default="*", metavar="GLOB", help="the checkouts to run it on")
    recording.add_argument("--command", action="append", choices=COMMANDS, help="by default, all three")
    recording.set_defaults(action=record)
    comparing = actions.add_parser("compare", help="show how two records differ, and exit 1 if they do")
    comparing.add_argument("old", type=Path)
    comparing.add_argument("new", type=Path)
    comparing.set_defaults(action=compare)
    options = parser.parse_args()
    return options.action(options)


if __name__ == "__main__":
    sys.exit(main())
