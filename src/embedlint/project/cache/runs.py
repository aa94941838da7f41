"""This module gives a whole run's result again while nothing that the run looked at has changed."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from typing import TypedDict, TypeVar, cast

from embedlint.core.source import Source
from embedlint.project.cache.codec import decoded, encoded
from embedlint.project.cache.journal import Journal, Record
from embedlint.project.cache.store import digest_of, store_for
from embedlint.project.files import Project

_Result = TypeVar("_Result")
COMMANDS = ("check", "diff", "hook")  # each keeps its last run, and draws on those of the others


class _Run(TypedDict):
    basis: str
    records: list[Record]  # one for each project
    result: str
    expires: float


def remembered(
    command: str,
    projects: Sequence[Project],
    terms: object,
    compute: Callable[[], _Result],
    expiry_of: Callable[[_Result], float],
) -> _Result:
    """Return the cached result, or else compute and store it.

    `compute` may depend on the projects, which must be unread so far, on `terms`, and on the time until its expiry.
    """
    stores = [store_for(project.root) for project in projects]
    if not (store := stores[-1]) or not all(stores):
        return compute()
    basis = digest_of(encoded([terms, *map(_outset, projects)]).encode())
    last: _Run | None = store.load(command)
    journals = [Journal(project.tree, last["records"] if last else ()) for project in projects]
    pairs = list(zip(journals, last["records"], strict=False)) if last else []
    if last and last["basis"] == basis and time.time() < last["expires"] and all(j.is_still_valid(r) for j, r in pairs):
        renewed = [journal.renewed(record) for journal, record in pairs]
        if any(renewed):
            store.save(command, last | {"records": [new or old for new, (_, old) in zip(renewed, pairs, strict=True)]})
        return cast(_Result, decoded(last["result"], lambda name: projects[name[0]].read(name[1])))

    others = filter(None, (store.load(other) for other in COMMANDS if other != command))
    for record in (record for run in others for record in run["records"]):
        for journal in journals:
            journal.draw_on(record)
    for project, journal in zip(projects, journals, strict=True):
        project.journal = journal
    result = compute()
    if not any(journal.is_spoiled for journal in journals):
        written = encoded(result, lambda source: _name_of(source, projects))
        records = [journal.record() for journal in journals]
        store.save(command, _Run(basis=basis, records=records, result=written, expires=expiry_of(result)))
    return result


def _outset(project: Project) -> object:
    """Return all that a project knows before any file is read."""
    listings = ("\0".join(paths) for paths in (sorted(project.files), project.paths, project.skipped))
    return [*listings, list(project.unchecked), project.settings]


def _name_of(source: Source, projects: Sequence[Project]) -> tuple[int, str] | None:
    """Return which project's file a source is, or `None` for a masked copy or a text that no file holds."""
    return next(
        ((at, source.path) for at, project in enumerate(projects) if project.sources.get(source.path) is source), None
    )
