"""This module finds changes between two captures in a sensitive page's code. Any could let someone do more."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import zip_longest

from embedlint.browser.comparison import Direction
from embedlint.core.content import Script
from embedlint.core.groups import unmatched
from embedlint.core.values import shown
from embedlint.inventory.change import Change, ChangeKind
from embedlint.inventory.script_identity import script_identity
from embedlint.inventory.sensitive_pages import own_documents
from embedlint.pages.model import Model, Page

_INLINE, _HANDLER = "inline script", "event handler"


class _ServedScripts:
    def __init__(self, page: Page, model: Model) -> None:
        windows = list(own_documents(page, model))
        loads = [load for window in windows for load in window.scripts]
        self.inline = {
            _INLINE: [load.script for load in loads if load.script.url is None],
            _HANDLER: [load.script for window in windows for load in window.handlers],
        }
        self.external: dict[str, tuple[str, Script]] = {}  # by identity, each with its name
        self.own: set[str] = set()
        for load, url in ((load, load.url) for load in loads if load.url):
            # Two captures may be of two deployments, so the page's own origin is left out.
            prefix = str(page.site.origin) if url.origin == page.site.origin else ""
            identity = script_identity(load.script, url, ignores_volatile_query=True).removeprefix(prefix)
            self.external[identity] = shown(f"{url.origin}{url.path}".removeprefix(prefix)), load.script
            if not model.is_third_party(url.origin):
                self.own.add(identity)


def served_script_changes(formers: dict[Page, Page], old: Model, new: Model) -> Iterator[Change]:
    """`formers` gives the old page for each new one. New third-party scripts are reported with the page's items."""
    for page, former in formers.items():
        if page.sensitive or former.sensitive:
            before, after = _ServedScripts(former, old), _ServedScripts(page, new)
            changes = list(_external_changes(before, after))
            for noun in (_INLINE, _HANDLER):
                changes += _inline_changes(noun, before.inline[noun], after.inline[noun])
            yield from (replace(change, pages=(page,)) for change in changes)


def _external_changes(old: _ServedScripts, new: _ServedScripts) -> Iterator[Change]:
    for identity, (name, script) in new.external.items():
        if identity in old.external:
            former = old.external[identity][1]
            if _digest(former) and _digest(former) != _digest(script):
                outcome = "has changed" if _digest(script) else "is no longer known"
                yield _change(name, f"the code of the script {name} {outcome}", former, script)
        elif identity in new.own:
            yield _change(name, f"a new script of the site's own, {name}", None, script)
    for identity in sorted(old.own - new.external.keys()):
        name, script = old.external[identity]
        yield _change(name, f"the script {name} is gone", script, None)


def _inline_changes(noun: str, old: Sequence[Script], new: Sequence[Script]) -> Iterator[Change]:
    """Inline code has no name, so what is gone and what is new are paired in document order."""
    for former, script in zip_longest(_unmatched(old, new), _unmatched(new, old)):
        if former is None or script is None:
            where = (script or former).span.line
            yield _change(noun, f"a new {noun} at line {where}" if script else f"an {noun} is gone", former, script)
        elif _digest(former):  # an older capture may lack the digest
            yield _change(noun, f"the {noun} at line {script.span.line} has changed", former, script)


def _unmatched(scripts: Sequence[Script], others: Sequence[Script]) -> Iterator[Script]:
    return unmatched(((_digest(script), script) for script in scripts), map(_digest, others))


def _digest(script: Script | None) -> str | None:
    return next((digest for digest in script.digests if digest.startswith("sha384-")), None) if script else None


def _change(subject: str, message: str, old: Script | None, new: Script | None) -> Change:
    script = new or old
    assert script
    direction = Direction.WIDER if new else Direction.NARROWER
    return Change(ChangeKind.SCRIPT, direction, subject, _digest(old), _digest(new), message, script.span, not new)
