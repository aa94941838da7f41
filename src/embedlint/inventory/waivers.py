"""What a project has agreed to or chosen not to see: approvals, ignore comments, the baseline and settings."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterable, Iterator
from posixpath import basename
from typing import NamedTuple

from embedlint.browser.comparison import Direction
from embedlint.core.errors import UsageError
from embedlint.core.source import Span, Unchecked
from embedlint.inventory.change import Change, ChangeKind
from embedlint.inventory.state import ProjectState
from embedlint.pages.model import Model
from embedlint.project.settings import Settings
from embedlint.rules import RULES
from embedlint.suppress.baseline import parse_baseline
from embedlint.suppress.ignores import ignores_of

_LEVELS = ("error", "warning", "note", "off")


class _Waiver(NamedTuple):
    kind: ChangeKind
    subject: str
    description: str  # a noun phrase
    span: Span | None
    loosens: bool = True
    identity: object = None  # what else distinguishes it from another


def waiver_changes(old_state: ProjectState, new_state: ProjectState, is_description_verified: bool) -> Iterator[Change]:
    """`is_description_verified` says that the new files were also compared under the old `sites` and `variables`."""
    old_settings, new_settings = old_state.model.settings, new_state.model.settings
    old = _numbered([*_waivers(old_state.model), *_baseline_entries(old_state, may_be_damaged=True)])
    new = _numbered([*_waivers(new_state.model), *_baseline_entries(new_state, may_be_damaged=False)])
    for side, other, is_added in ((new, old, True), (old, new, False)):
        for waiver in (waiver for key, waiver in side.items() if key not in other):
            direction = Direction.WIDER if waiver.loosens == is_added else Direction.NARROWER
            before, after = (None, waiver.description) if is_added else (waiver.description, None)
            message = f"{'added' if is_added else 'removed'} {waiver.description}"
            yield Change(waiver.kind, direction, waiver.subject, before, after, message, waiver.span, not is_added)
    yield from _level_changes(old_settings, new_settings)
    if not is_description_verified and _description(old_settings) != _description(new_settings):
        message = "`sites` names other files and also states something else, which could hide a change"
        span = _place(new_settings, "sites")
        yield Change(ChangeKind.SUPPRESSION, Direction.WIDER, "sites", None, None, message, span)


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


def _numbered(waivers: Iterable[_Waiver]) -> dict[object, _Waiver]:
    """Key each waiver so that a second one with the same description counts as one more, wherever it stands."""
    seen: Counter[object] = Counter()
    found: dict[object, _Waiver] = {}
    for waiver in waivers:
        key = waiver.description, waiver.identity
        seen[key] += 1
        found[key, seen[key]] = waiver
    return found


def _waivers(model: Model) -> Iterator[_Waiver]:
    settings = model.settings
    for feature, approvals in settings.approved.items():
        yield _Waiver(
            ChangeKind.APPROVAL, feature, f"the need for approval of `{feature}`", _place(settings, feature), False
        )
        for origin, consent in approvals.items():
            yield _Waiver(ChangeKind.APPROVAL, feature, f"an approval of `{feature}` for {origin}", consent.span)
    for vendor, consent in settings.accepted_vendors.items():
        for where in [f" on {route}" for route in consent.routes] or [""]:
            yield _Waiver(ChangeKind.APPROVAL, vendor, f"the accepted vendor {vendor}{where}", consent.span)
    for key, entries, loosens in (
        ("first-party", settings.first_party, True),
        ("exempt-routes", settings.exempt_routes, True),
        ("exclude", settings.exclude, True),
        ("sensitive-routes", settings.sensitive_routes, False),
        ("consequential-tools", settings.consequential_tools, False),
        ("include", settings.include, False),
    ):
        for name in dict.fromkeys(entries):
            yield _Waiver(ChangeKind.SUPPRESSION, key, f"`{name}` under `{key}`", _place(settings, name), loosens)
    for key, is_set in (("strict", settings.strict), ("require-reasons", settings.require_reasons)):
        if is_set:
            yield _Waiver(ChangeKind.SUPPRESSION, key, f"the setting `{key}`", _place(settings, key), False)
    for ignore in ignores_of(model):
        message = f"an ignore comment for `{ignore.rule}` ({ignore.reason or 'no reason given'})"
        yield _Waiver(ChangeKind.SUPPRESSION, ignore.rule, message, ignore.span)


def _baseline_entries(state: ProjectState, may_be_damaged: bool) -> Iterator[_Waiver]:
    """A damaged old baseline counts as empty, since the change at hand may be the one that repairs it."""
    project, configured = state.project, state.model.settings.baseline
    if project is None or configured is None:
        return
    path = os.path.relpath(configured, project.root).replace(os.sep, "/")
    try:
        entries = parse_baseline(project.data(path), path) if project.data(path) else Counter()
    except UsageError as error:
        if not may_be_damaged:
            raise
        project.note(Unchecked(path, None, f"the old side is read without it: {error}", broken=True))
        return
    for entry in entries.elements():
        route = f" on {entry.route}" if entry.route else ""
        description = f"a baseline entry for `{entry.rule}` in {entry.path}{route}"
        span = project.read(path).span().narrow(entry.fingerprint)
        yield _Waiver(ChangeKind.SUPPRESSION, entry.rule, description, span, identity=entry)


def _level_changes(old: Settings, new: Settings) -> Iterator[Change]:
    for rule in RULES if old.rules != new.rules else ():
        before, after = (settings.rules.get(rule.name, rule.severity.word) for settings in (old, new))
        if before != after:
            direction = Direction.WIDER if _LEVELS.index(after) > _LEVELS.index(before) else Direction.NARROWER
            message, removed = f"the level of `{rule.name}` was {before}, now {after}", rule.name not in new.rules
            span = _place(old if removed else new, rule.name)
            yield Change(ChangeKind.SUPPRESSION, direction, rule.name, before, after, message, span, removed)


def _place(settings: Settings, text: str) -> Span | None:
    return next((source.span().narrow(text) for source in reversed(settings.sources) if text in source.text), None)
