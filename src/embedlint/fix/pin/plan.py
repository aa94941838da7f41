"""This module decides, for each third-party script of a project, whether to pin it and how."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from enum import Enum
from functools import cache, partial

from embedlint.browser.integrity import matches_bytes
from embedlint.core.content import Loader
from embedlint.core.digests import written_hash
from embedlint.core.findings import Edit
from embedlint.core.records import value_record
from embedlint.core.source import Span
from embedlint.core.urls import Url
from embedlint.core.values import known_string
from embedlint.crawl.addresses import FetchError
from embedlint.crawl.transport import ConnectionOptions
from embedlint.data.vendors import compromised_host
from embedlint.fix.pin.downloads import download, sign_of_change
from embedlint.fix.pin.edits import repair_for
from embedlint.pages.model import Model
from embedlint.parsers.literals import guarded_edit
from embedlint.project.files import Project
from embedlint.rules.scripts.loads import Load, acceptance, loads
from embedlint.rules.scripts.stability import Kind, stability
from embedlint.suppress.ignores import ignores_of


class Status(Enum):
    PINNED = "pinned"
    VERIFIED = "verified"  # it had the right hash
    SKIPPED = "skipped"  # no hash is wanted
    LEFT = "not pinned"  # somebody has to act


@value_record
class Outcome:
    span: Span
    url: Url
    status: Status
    reason: str = ""
    edit: Edit | None = None


_Decision = tuple[Status, str, Edit | None]


def third_party_scripts(model: Model) -> Iterator[list[Load]]:
    """Yield the loads, one per page, of each URL by each element, import or call."""
    groups: dict[tuple[str, int, Url], list[Load]] = {}
    for load in loads(model):
        if load.url and load.url.origin != load.window.origin and model.is_third_party(load.url.origin):
            groups.setdefault((load.script.span.path, load.script.span.start, load.url), []).append(load)
    return (groups[key] for key in sorted(groups, key=lambda key: key[:2]))


def confirmed(outcomes: Iterable[Outcome], draft: Model) -> list[Outcome]:
    """Withdraw each edit whose script has no `integrity` in the model of the edited project."""
    hashed = {(load.script.span.path, load.url) for load in loads(draft) if load.script.integrity}
    reason = "its element would not be read as pinned after the edit; add `integrity` and `crossorigin` yourself"
    return [
        replace(outcome, status=Status.LEFT, reason=reason, edit=None)
        if outcome.edit and (outcome.edit.span.path, outcome.url) not in hashed
        else outcome
        for outcome in outcomes
    ]


class Planner:
    def __init__(self, project: Project, model: Model, connection: ConnectionOptions) -> None:
        self.project = project
        self.model = model
        self.download = cache(partial(download, connection=connection))
        self.urls: dict[tuple[str, int], set[Url | None]] = {}  # a component's one element can load several
        for load in loads(model):
            self.urls.setdefault((load.script.span.path, load.script.span.start), set()).add(load.url)

    def outcome(self, uses: Sequence[Load]) -> Outcome:
        load, url = uses[0], uses[0].url
        assert url
        try:
            decision = self._without_download(load, url) or self._with_download(uses, url)
        except FetchError as error:
            decision = Status.LEFT, str(error), None
        return Outcome(load.span, url, *decision)

    def _without_download(self, load: Load, url: Url) -> _Decision | None:
        steadiness, integrity = stability(url), load.script.integrity
        if compromised_host(url):
            return Status.LEFT, "this host has served malicious code; remove the script", None
        if not integrity and acceptance(url, load.page, self.model.settings):
            return Status.SKIPPED, "it is under `accepted-vendors`", None
        if not integrity and self._is_ignored(load):
            return Status.SKIPPED, "a comment ignores `unpinned-script` here", None
        if integrity and not integrity.known:
            return Status.SKIPPED, "its `integrity` is computed", None
        if integrity and not load.views[0].pinned:
            return Status.LEFT, "the browser ignores its `integrity` value; remove that and run this again", None
        if steadiness.kind is Kind.SELF_UPDATING:
            status = Status.LEFT if integrity else Status.SKIPPED
            return status, f"{steadiness.reason}, so a hash would break the page; confine it with a frame or CSP", None
        if steadiness.kind is Kind.FLOATING:
            return Status.LEFT, f"its bytes will change, because {steadiness.reason}; {steadiness.remedy}", None
        if not url.known:
            return Status.LEFT, "part of its URL is computed", None
        if load.script.loader is Loader.UNHASHABLE:
            return Status.LEFT, "this way of loading takes no hash; serve a copy from your own site", None
        if load.views[0].pinned and not integrity:
            return Status.SKIPPED, "the import map pins it", None
        return None

    def _is_ignored(self, load: Load) -> bool:
        comments = (
            ignore
            for ignore in ignores_of(self.model)
            if ignore.rule == "unpinned-script" and ignore.counts(self.model.settings)
        )
        spans = (load.span, load.script.span)
        return any(comment.span.path == span.path and comment.reaches(span) for comment in comments for span in spans)

    def _with_download(self, uses: Sequence[Load], url: Url) -> _Decision:
        script = uses[0].script
        with_credentials = (known_string(script.crossorigin) or "").lower() == "use-credentials"
        origins = dict.fromkeys(load.window.origin or load.page.site.origin for load in uses)
        hops, *others = (self.download(url, origin, with_credentials=with_credentials) for origin in origins)
        data = hops[-1].data or b""
        if any(other[-1].data != data for other in others):
            return Status.LEFT, "its bytes differ from one request to the next", None
        digest = written_hash(data, "sha384")
        if script.integrity and not matches_bytes(script.integrity, data):
            advice = "find out why it changed, and if you trust the new file, remove the hash and run this again"
            return Status.LEFT, f"its hash no longer matches, so the browser refuses it; {advice}", None
        caution = ""
        if stability(url).kind is Kind.UNVERSIONED and not script.integrity:
            if sign := sign_of_change(hops):
                advice = f"use a versioned URL, or if you know that it never changes, write {digest}"
                return Status.LEFT, f"its URL names no version and {sign}; {advice}", None
            caution = "its URL names no version, and the browser will refuse it if the file changes"
        if script.loader is Loader.IMPORT:
            return Status.LEFT, f'only an import map can pin an import; add "integrity": {{"{url}": "{digest}"}}', None
        missing = {} if script.integrity else {"integrity": digest}
        if script.crossorigin is None and not (script.integrity and script.module):
            missing["crossorigin"] = "anonymous"
        return self._write(uses[0], missing, caution) if missing else (Status.VERIFIED, "", None)

    def _write(self, load: Load, attributes: dict[str, str], caution: str) -> _Decision:
        place = load.script.span
        is_sure = len(self.urls[place.path, place.start]) == 1
        file = self.project.read(place.path)
        repair = repair_for(load.script, file, attributes) if is_sure else None
        if edit := repair and guarded_edit(repair, file):
            return Status.PINNED, caution if "integrity" in attributes else "it lacked only `crossorigin`", edit
        wanted = " ".join(f'{name}="{value}"' for name, value in attributes.items())
        return Status.LEFT, f"its element cannot be rewritten safely; give it {wanted}", None
