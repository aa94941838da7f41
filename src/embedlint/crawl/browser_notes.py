"""This module takes what `observer.js` noted in a browser into a recording."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from importlib.resources import files
from typing import Any

from embedlint.core.urls import parse_url
from embedlint.crawl.capture import Observation, ViolationReport
from embedlint.crawl.recording import Recording
from embedlint.data.libraries import POLYFILLS


def observer_script() -> str:
    return files(__package__).joinpath("observer.js").read_text("utf-8")


def record_notes(notes: Iterable[Mapping[str, Any]], recording: Recording, route: str | None = None) -> None:
    """Store each note under its document, and under `route` if that is given.

    A page's own code could have tampered with a note, so odd ones are dropped.
    """
    for note in notes:
        try:
            _record(note if route is None else {**note, "route": route}, recording)
        except (AttributeError, KeyError, TypeError, ValueError, OverflowError):
            continue


def _record(note: Mapping[str, Any], recording: Recording) -> None:
    document = parse_url(note["document"])
    if document is None:
        return
    fields = {**note, "script": parse_url(note["script"]) or document}
    observations = [Observation.of(fields)] if note["kind"] == "observation" else []
    recording.add_observations(document, (seen for seen in observations if not _is_by_polyfill(seen, recording)))
    if note["kind"] == "violation":
        recording.add_violations(document, [ViolationReport.of(fields)])
    if note["route"]:
        recording.add_client_routes(document, [str(note["route"])])


def _is_by_polyfill(seen: Observation, recording: Recording) -> bool:
    script = parse_url(seen.script) if seen.replaced else None
    exchange = recording.exchanges.get(recording.name_of(script)) if script else None
    code = exchange.body.data if exchange and exchange.body else b""
    return bool(script) and any(name in seen.script or name.encode() in code for name in POLYFILLS)
