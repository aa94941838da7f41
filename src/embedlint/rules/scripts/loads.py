"""This module provides the script loads that are the site's own business, for the rules to judge."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from embedlint.browser.window import Registration, ScriptLoad, Window
from embedlint.core.content import Script
from embedlint.core.source import Span
from embedlint.core.urls import Url
from embedlint.core.values import shown
from embedlint.data.vendors import compromised_host, is_at
from embedlint.pages.model import Model, Page
from embedlint.project.settings import Consent, Settings
from embedlint.rules.agreement import windows_by_view


class Load(NamedTuple):
    page: Page
    window: Window
    views: tuple[ScriptLoad, ...]  # the same load under each response that the page can get
    importer: ScriptLoad | None  # the script whose code asks for it

    @property
    def script(self) -> Script:
        return self.views[0].script

    @property
    def url(self) -> Url | None:
        return self.views[0].url

    @property
    def span(self) -> Span:
        return self.script.url.span if self.script.url else self.script.span

    @property
    def blocked(self) -> bool:
        return all(view.runs.holds is False for view in self.views)

    @property
    def related_use(self) -> Span | None:
        """Return the element or call, where the URL is written on some other line."""
        span, use = self.span, self.script.span
        return None if span.path == use.path and use.start <= span.start <= use.end else use


def loads(model: Model) -> Iterator[Load]:
    """What a vendor's own frame or unpinned script goes on to load is left out: the site cannot fix it."""
    for page, windows in windows_by_view(model):
        window = windows[0]
        if model.is_third_party_frame(window) and not window.registrations:
            continue
        importers = {
            item: script for script in window.scripts for item in script.script.content if isinstance(item, Script)
        }
        by_script = [{script.script: script for script in other.scripts} for other in windows]
        foreign: set[ScriptLoad] = set()
        for script_load in window.scripts:
            importer = importers.get(script_load.script)
            if importer and (importer in foreign or (_is_foreign(importer.url, window, model) and not importer.pinned)):
                foreign.add(script_load)
            elif all(script_load.script in view for view in by_script):
                yield Load(page, window, (script_load, *(view[script_load.script] for view in by_script[1:])), importer)


def unchecked_third_party(model: Model) -> Iterator[tuple[Load, Url]]:
    """Yield other people's code that runs with no hash, unless another rule reports it or it is accepted."""
    for load in loads(model):
        url = load.url
        if not url or load.views[0].pinned is not False or load.blocked or not _is_foreign(url, load.window, model):
            continue
        # In a checkout, localhost is a development server.
        is_deployed = load.page.captured or not url.origin.is_loopback
        if is_deployed and not compromised_host(url) and not acceptance(url, load.page, model.settings):
            yield load, url


def working_tools(window: Window) -> list[Registration]:
    return [registration for registration in window.registrations if registration.succeeds.holds is not False]


def address(url: Url) -> str:
    """Return a URL without its query, which may hold a key."""
    return shown(f"{url.origin}{url.path}")


def _is_foreign(url: Url | None, window: Window, model: Model) -> bool:
    own = window.resource.url.origin if window.resource else None
    return bool(url and url.origin != own and model.is_third_party(url.origin))


def acceptance(url: Url, page: Page, settings: Settings) -> Consent | None:
    """Return the entry under `accepted-vendors` that lets this script run on this page today."""
    entries = vendor_entries(url, settings)
    return next((consent for consent in entries if consent.covers_route(page.route) and not consent.has_expired), None)


def vendor_entries(url: Url, settings: Settings) -> Iterator[Consent]:
    for entry, consent in settings.accepted_vendors.items():
        host, slash, path = entry.rpartition("://")[2].removeprefix("*.").partition("/")
        name, _, port = host.lower().partition(":")
        if is_at(url, name + slash + path) and port in ("", str(url.origin.port)):
            yield consent
