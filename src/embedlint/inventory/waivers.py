"""This module finds changes in what a project chooses not to see: ignore comments, the baseline and settings."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from posixpath import basename
from typing import NamedTuple

from embedlint.browser.comparison import Direction
from embedlint.core.errors import UsageError
from embedlint.core.findings import LEVELS
from embedlint.core.groups import unmatched
from embedlint.core.source import Span, Unchecked
from embedlint.inventory.change import Change, ChangeKind, added_or_removed
from embedlint.inventory.policy_changes import place_in, policy_changes
from embedlint.inventory.state import ProjectState
from embedlint.pages.model import Model
from embedlint.project.settings import Settings
from embedlint.rules import RULES
from embedlint.suppress.baseline import parse_baseline
from embedlint.suppress.ignores import ignores_of


class _Waiver(NamedTuple):
    subject: str
    description: str  # a noun phrase
    span: Span | None
    loosens: bool = True
    identity: object = None  # what else distinguishes it from another


def waiver_changes(old: ProjectState, new: ProjectState, is_description_verified: bool) -> Iterator[Change]:
    """`is_description_verified` says that the new files were also compared under the old `sites` and `variables`."""
    yield from _added_and_removed(
        [*_comments(old.model), *_baseline_entries(old, may_be_damaged=True)],
        [*_comments(new.model), *_baseline_entries(new, may_be_damaged=False)],
    )
    top_changes = list(_setting_changes(old.model.settings, new.model.settings))
    yield from top_changes
    for folder in sorted({settings.folder for settings in (*old.nested_settings, *new.nested_settings)}):
        nested_changes = _setting_changes(old.policies.nearest(folder), new.policies.nearest(folder))
        inherited = {change.message for change in top_changes}
        yield from (change for change in nested_changes if change.message not in inherited)
    if not is_description_verified and _description(old.model.settings) != _description(new.model.settings):
        message = "`sites` names other files and also states something else, which could hide a change"
        span = place_in(new.model.settings, "sites")
        yield Change(ChangeKind.SUPPRESSION, Direction.WIDER, "sites", None, None, message, span)


def _setting_changes(old: Settings, new: Settings) -> Iterator[Change]:
    yield from policy_changes(old, new)
    yield from _added_and_removed(list(_settings(old)), list(_settings(new)))
    yield from _level_changes(old, new)


def _added_and_removed(old: Sequence[_Waiver], new: Sequence[_Waiver]) -> Iterator[Change]:
    """Yield the waivers of only one side. A second one with the same description counts, wherever it stands."""
    for side, other, is_added in ((new, old, True), (old, new, False)):
        keyed = (((waiver.description, waiver.identity), waiver) for waiver in side)
        known = ((waiver.description, waiver.identity) for waiver in other)
        for subject, description, span, loosens, _ in unmatched(keyed, known):
            yield added_or_removed(
                ChangeKind.SUPPRESSION, subject, description, span, is_added=is_added, loosens=loosens
            )


def _description(settings: Settings) -> object:
    """Return what the configuration says about the sites, apart from the folders that their files are in."""
    sites = [
        (
            site.origin,
            [basename(path) for path in site.headers_from],
            {route: [(line.key, line.value.value) for line in lines] for route, lines in site.headers.items()},
            {route: basename(path) for route, path in site.routes.items()},
        )
        for site in settings.sites
    ]
    return sites, dict(settings.variables)


def _settings(settings: Settings) -> Iterator[_Waiver]:
    for key, entries, loosens in (
        ("first-party", settings.first_party, True),
        ("exempt-routes", settings.exempt_routes, True),
        ("exclude", settings.exclude, True),
        ("sensitive-routes", settings.sensitive_routes, False),
        ("consequential-tools", settings.consequential_tools, False),
        ("include", settings.include, False),
    ):
        for name in dict.fromkeys(entries):
            yield _Waiver(key, f"`{name}` under `{key}`", place_in(settings, name), loosens)
    for key, is_set in (("strict", settings.strict), ("require-reasons", settings.require_reasons)):
        if is_set:
            yield _Waiver(key, f"the setting `{key}`", place_in(settings, key), False)


def _comments(model: Model) -> Iterator[_Waiver]:
    for ignore in ignores_of(model):
        message = f"an ignore comment for `{ignore.rule}` ({ignore.reason or 'no reason given'})"
        yield _Waiver(ignore.rule, message, ignore.span)


def _baseline_entries(state: ProjectState, may_be_damaged: bool) -> Iterator[_Waiver]:
    """A damaged old baseline counts as empty, since the change at hand may be the one that repairs it."""
    project = state.project
    assert project
    files = (settings.baseline for settings in (state.model.settings, *state.nested_settings) if settings.baseline)
    for path in sorted({os.path.relpath(file, project.root).replace(os.sep, "/") for file in files}):
        try:
            entries = parse_baseline(project.data(path), path) if project.data(path) else Counter()
        except UsageError as error:
            if not may_be_damaged:
                raise
            project.note(Unchecked(path, None, f"the old side is read without it: {error}", broken=True))
            continue
        for entry in entries.elements():
            route = f" on {entry.route}" if entry.route else ""
            description = f"a baseline entry for `{entry.rule}` in {entry.path}{route}"
            yield _Waiver(entry.rule, description, project.read(path).span().narrow(entry.fingerprint), identity=entry)


def _level_changes(old: Settings, new: Settings) -> Iterator[Change]:
    for rule in RULES if old.rules != new.rules else ():
        before, after = (settings.rules.get(rule.name, rule.severity.word) for settings in (old, new))
        if before != after:
            direction = Direction.WIDER if LEVELS.index(after) > LEVELS.index(before) else Direction.NARROWER
            message, removed = f"the level of `{rule.name}` was {before}, now {after}", rule.name not in new.rules
            span = place_in(old if removed else new, rule.name)
            yield Change(ChangeKind.SUPPRESSION, direction, rule.name, before, after, message, span, removed)
