"""Detects a crawl that only saw sign-in pages, or whose credentials did not open the site."""

from __future__ import annotations

from embedlint.core.errors import UsageError
from embedlint.core.urls import Url
from embedlint.crawl.catch_all import is_catch_all, words_of
from embedlint.crawl.crawler import Crawler
from embedlint.crawl.masking import masked_url
from embedlint.pages.login_redirects import GIVE_CREDENTIALS, SIGN_IN, is_sign_in_address
from embedlint.pages.model import Model, Page
from embedlint.pages.sensitivity import kind_of_route

_REFUSED = ("it answers 401", "it answers 403")


def check_access(model: Model, start: Url, crawler: Crawler) -> str | None:
    """Raises if the crawl did not get in. Returns a warning if only the start is a wall or an error."""
    notes = {note.path: note.reason for note in reversed(crawler.recording.unchecked)}
    failure = notes.get(str(start), "")
    if not model.pages:
        failure = failure or next(reversed(notes.values()), "it gave no page")
        is_shut = failure in _REFUSED or "another site" in failure
        hint = f"; that looks like a sign-in wall, so {_advice(crawler)}" if is_shut else ""
        raise UsageError(f"no page could be fetched from {start}: {failure}{hint}")
    first = model.pages[0]
    sent_on = (exchange := crawler.recording.exchanges.get(start)) is not None and exchange.redirect is not None
    only_walls = all(_is_wall(page, first) for page in model.pages)
    # A sign-in page that the user named is no wall, unless every other path gives it too.
    if only_walls and (failure or sent_on or (start.path == "/" and crawler.decoys.pages)):
        raise UsageError(f"every page of {start.origin} is a sign-in wall or an error; {_advice(crawler)}")
    if crawler.client.credentials.signs_in:
        _require_most_links(model, start, crawler)
    if failure:
        return f"{start} gave no page: {failure}"
    if only_walls or (sent_on and kind_of_route(first.route or "") == "sign-in"):
        return f"{start} shows a sign-in page; to see what is behind it, {_advice(crawler)}"
    return None


def _require_most_links(model: Model, start: Url, crawler: Crawler) -> None:
    shut = {note.path for note in model.unchecked if SIGN_IN in note.reason or note.reason in _REFUSED}
    tried = (masked_url(url, crawler.recording.secrets) for url in crawler.followed if url.origin == start.origin)
    links = [str(url) for url in tried if str(url) in shut or not (url == start or is_sign_in_address(url))]
    walls = [link for link in links if link in shut]
    if 2 * len(walls) > len(links):
        share = f"{len(walls)} of {len(links)} links lead to sign-in or are refused, such as {walls[0]}"
        raise UsageError(f"the credentials did not open {start.origin}: {share}; {_advice(crawler)}")


def _advice(crawler: Crawler) -> str:
    credentials = crawler.client.credentials
    if not credentials.signs_in:
        return GIVE_CREDENTIALS
    if credentials.storage and not (credentials.cookies or credentials.headers or crawler.recording.observed):
        return "add --browser, since the storage state holds only what scripts read"
    return f"check that the credentials have not expired, and that they are for {credentials.origin}"


def _is_wall(page: Page, first: Page) -> bool:
    """Pages that say different things, and only share a sign-in box, are no wall."""
    route = page.route or ""
    if page.sensitive != "sign-in" or kind_of_route(route):
        return page.sensitive == "sign-in"
    return is_catch_all(page.span.source.text, f"{route} {first.route}", [words_of(first.span.source.text)])
