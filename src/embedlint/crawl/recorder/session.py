"""This module prepares the private folder that a test run records into, and reads it afterwards."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from importlib.resources import files
from os import pathsep
from pathlib import Path
from typing import Any

from embedlint.crawl.browser_notes import observer_script, record_notes
from embedlint.crawl.capture import Capture
from embedlint.crawl.har_reader import record_har_files

_NODE_HOOK = "playwright_hook.cjs"
_PYTEST_PLUGIN = "embedlint_pytest_plugin"


def recording_environment(folder: Path, environment: Mapping[str, str]) -> dict[str, str]:
    """Put the hooks in a folder, and return the environment in which Node.js and pytest load them."""
    (folder / "observer.js").write_text(observer_script(), "utf-8")
    for name in (_NODE_HOOK, f"{_PYTEST_PLUGIN}.py"):
        (folder / name).write_bytes(files(__package__).joinpath(name).read_bytes())

    def extended(variable: str, separator: str, addition: str) -> dict[str, str]:
        return {variable: separator.join(filter(None, (environment.get(variable), addition)))}

    return {
        **environment,
        "EMBEDLINT_RECORD_FOLDER": str(folder),
        **extended("NODE_OPTIONS", " ", f"--require {json.dumps(str(folder / _NODE_HOOK), ensure_ascii=False)}"),
        **extended("PYTHONPATH", pathsep, str(folder)),
        **extended("PYTEST_PLUGINS", ",", _PYTEST_PLUGIN),
    }


def recorded_capture(folder: Path) -> Capture:
    paths, notes, unfinished = [], [], 0
    # The names start with the time, so the files are read in the order of the tests.
    for stem in sorted({file.stem for pattern in ("*.har", "*.jsonl", "*.path") for file in folder.glob(pattern)}):
        own_notes = list(_notes_in(folder / f"{stem}.jsonl"))
        har = folder / f"{stem}.har"
        if (pointer := folder / f"{stem}.path").exists():  # The test named a HAR file of its own.
            har = Path(pointer.read_text("utf-8"))
        if har.is_file() and har.suffix != ".zip":
            paths.append(str(har))
            notes += own_notes
        elif own_notes:
            unfinished += 1
    recording = record_har_files(paths)
    record_notes(notes, recording)
    if unfinished:
        reason = f"{unfinished} of the browser contexts wrote no HAR file, so their pages were not recorded"
        recording.note(".", reason, "close each context, and give a test's own HAR file a .har name", broken=True)
    return recording.capture()


def _notes_in(path: Path) -> Iterator[dict[str, Any]]:
    for line in path.read_bytes().splitlines() if path.exists() else ():
        with suppress(ValueError, RecursionError):  # A worker that was killed leaves half a line.
            if isinstance(note := json.loads(line), dict):
                yield note
