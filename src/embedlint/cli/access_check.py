"""This module detects a crawl that only saw sign-in pages, or whose credentials did not open the site."""

from __future__ import annotations

from typing import NamedTuple

from embedlint.core.errors import UsageError
from embedlint.core.urls import Url
from embedlint.crawl.catch_all import is_catch_all, words_of
from embedlint.crawl.crawler import Crawler
from embedlint.pages.login_redirects import GIVE_CREDENTIALS, SIGN_IN, is_sign_in_address
from embedlint.pages.model import Model, Page
from embedlint.pages.sensitivity import kind_of_route

_REFUSED = ("it answers 401", "it answers 403")


class AccessProblem(NamedTuple):
    message: str
    is_fatal: bool  # The crawl did not get in, so it cannot pass.


def access_problem(model: Model, start: Url, crawler: Crawler) -> AccessProblem | None:
    """Return what kept the crawl out, wholly or at its start. Raise if there is not even a page to judge."""
    notes = {note.path: note.reason for note in reversed(crawler.recording.unchecked)}
    failure = notes.get(str(start), "")
    if not model.pages:
        failure = failure or next(reversed(notes.values()), "it gave no page")
        is_shut = failure in _REFUSED or "another site" in failure
        hint = f"; that looks like a sign-in wall, so {_advice(crawler)}" if is_shut else ""
        raise UsageError(f"no page could be fetched from {start}: {failure}{hint}")
    first = model.pages[0]
    sent_on = (exchange := crawler.recording.exchanges.get(start)) is not None and exchange.redirect is not None
    only_sign_in = all(_is_sign_in_page(page, first) for page in model.pages)
    # A sign-in page that the user named is no wall, unless every other path gives it too.
    if only_sign_in and (failure or sent_on or (start.path == "/" and crawler.decoys.pages)):
        return AccessProblem(f"every page of {start.origin} is a sign-in wall or an error; {_advice(crawler)}", True)
    if crawler.client.credentials.signs_in and (message := _most_links_shut(model, start, crawler)):
        raise UsageError(message)
    if failure:
        return AccessProblem(f"{start} gave no page: {failure}", False)
    if only_sign_in or (sent_on and kind_of_route(first.route or "") == "sign-in"):
        return AccessProblem(f"{start} shows a sign-in page; to see what is behind it, {_advice(crawler)}", False)
    return None


def _most_links_shut(model: Model, start: Url, crawler: Crawler) -> str | None:
    shut = {note.path for note in model.unchecked if SIGN_IN in note.reason or note.reason in _REFUSED}
    tried = (crawler.recording.name_of(url) for url in crawler.followed if url.origin == start.origin)
    links = [str(url) for url in tried if str(url) in shut or not (url == start or is_sign_in_address(url))]
    refused = [link for link in links if link in shut]
    if 2 * len(refused) > len(links):
        share = f"{len(refused)} of {len(links)} links lead to sign-in or are refused, such as {refused[0]}"
        return f"the credentials did not open {start.origin}: {share}; {_advice(crawler)}"
    return None


def _advice(crawler: Crawler) -> str:
    credentials = crawler.client.credentials
    if not credentials.signs_in:
        return GIVE_CREDENTIALS
    if credentials.storage and not (credentials.cookies or credentials.headers or crawler.recording.observed):
        return "add --browser, since the storage state holds only what scripts read"
    return f"check that the credentials have not expired, and that they are for {credentials.origin}"


def _is_sign_in_page(page: Page, first: Page) -> bool:
    """Return whether a page is a sign-in page. Pages that say different things and share a sign-in box are not."""
    route = page.route or ""
    if page.sensitive != "sign-in" or kind_of_route(route):
        return page.sensitive == "sign-in"
    return is_catch_all(page.span.source.text, f"{route} {first.route}", [words_of(first.span.source.text)])
