"""This module implements `embedlint crawl`, which fetches a running site and lints it."""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace

from embedlint.cli.access_check import access_problem
from embedlint.cli.analysis import check_save_path, save_har
from embedlint.cli.configuration import baseline_under
from embedlint.cli.network_options import (
    add_connection_arguments,
    add_credential_arguments,
    at_least,
    connection_options_of,
    credentials_of,
)
from embedlint.cli.output import add_report_arguments, report
from embedlint.cli.progress import Progress
from embedlint.cli.project_options import add_project_arguments, load_settings, open_project
from embedlint.cli.verdict import verdict_on
from embedlint.core.atomic_file import is_stream
from embedlint.core.errors import COULD_NOT_RUN, INTERRUPTED, UsageError
from embedlint.core.escapes import printable
from embedlint.core.urls import Origin, Url, parse_url
from embedlint.crawl.addresses import widest_scope
from embedlint.crawl.catch_all import configured_paths, is_blank
from embedlint.crawl.chromium_program import find_chromium
from embedlint.crawl.client import Client
from embedlint.crawl.crawler import Crawler
from embedlint.crawl.links import hash_route_of
from embedlint.crawl.recording import Recording
from embedlint.crawl.scope import CrawlLimits
from embedlint.crawl.secrets import Secrets, redact
from embedlint.pages.capture import model_of
from embedlint.pages.model import Model
from embedlint.project.settings import Settings

MAX_CONCURRENCY = 64

_PATTERN_FLAGS = {
    "--include": "follow only such paths",
    "--exclude": "never fetch such paths",
    "--allow-get": "follow edit links, `nofollow` links and GET forms to such paths",
    "--allow-post": "with --browser, let pages POST and open WebSockets to such paths",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("urls", nargs="+", metavar="URL", help="where to start; links are followed on these origins")
    parser.add_argument("--save", metavar="FILE.har", help="keep what `check` and `map` need of the responses")
    parser.add_argument("--compare", action="store_true", help="also report where it differs from the checkout")
    parser.add_argument("--browser", action="store_true", help="also load each page in Chromium")
    parser.add_argument("--chromium", metavar="PATH", help="default: EMBEDLINT_CHROMIUM, or the one on PATH")
    add = parser.add_argument_group("scope", "In a pattern, `*` matches anything, as in /docs/*.").add_argument
    add("--max-pages", type=at_least(1), default=1000, metavar="N", help="default: 1000")
    add("--max-depth", type=at_least(0), default=20, metavar="N", help="in links from the start (default: 20)")
    add("--max-time", type=at_least(0.01, float), default=600, metavar="SECONDS", help="in all (default: 600)")
    add("--concurrency", type=at_least(1), default=4, metavar="N", help="requests at once (default: 4)")
    for flag, effect in _PATTERN_FLAGS.items():
        add(flag, type=_pattern, action="append", default=[], metavar="PATTERN", help=f"{effect} (repeatable)")
    add("--robots", action="store_true", help="obey robots.txt")
    add_credential_arguments(parser)
    add_connection_arguments(parser)
    add_report_arguments(parser)
    add_project_arguments(parser)


def _pattern(written: str) -> str:
    if not written.startswith(("/", "*", "http://", "https://")):
        raise argparse.ArgumentTypeError("expected a pattern that starts with `/` or `*`, such as /docs/*")
    return written


def run(options: argparse.Namespace) -> int:
    settings = load_settings(options)
    starts = [_start(written) for written in options.urls]
    check_save_path(options.save)
    if (baseline := options.baseline or settings.baseline) and not options.write_baseline:
        baseline_under(settings, baseline)  # A damaged one is better known before a long crawl.
    chromium = _chromium(options)
    paths, checkout = configured_paths(settings), None
    if options.compare:
        from embedlint.pages import checkout as checkouts
        from embedlint.pages.drift import compared, fixed_routes

        checkout = checkouts.model_of(open_project(options))
        paths += fixed_routes(checkout)
    progress = Progress()
    crawler = _new_crawler(options, starts, progress)
    secrets = crawler.recording.secrets
    with _redacted_errors(secrets):
        is_interrupted = False
        try:
            with closing(crawler.client), closing(progress):
                _crawl(crawler, starts, paths, chromium)
                model = _analyse(crawler, settings, options.save, may_fetch=True)
        except KeyboardInterrupt:
            if not crawler.recording.pages:
                raise
            is_interrupted = True
            crawler.note_stop("the crawl was interrupted, so this is only what it had seen")
            model = _analyse(crawler, settings, options.save, may_fetch=False)
        problem = access_problem(model, crawler.recording.name_of(starts[0]), crawler)
        verdict = verdict_on(compared(model, checkout) if checkout else model, options, None)
        if problem and problem.is_fatal and options.write_baseline:
            raise UsageError(problem.message)
        status = report(verdict, model.settings, options, frozenset(secrets.found))
    if problem:
        level = "error" if problem.is_fatal else "warning"
        print(printable(redact(f"embedlint: {level}: {problem.message}", secrets.found)), file=sys.stderr)
    if is_interrupted:
        return INTERRUPTED
    return status or (COULD_NOT_RUN if problem and problem.is_fatal else 0)


def _start(written: str) -> Url:
    if (url := parse_url(written)) is None:
        raise UsageError("crawl needs a whole http(s) URL, such as https://staging.example.com/")
    return url


def _chromium(options: argparse.Namespace) -> str | None:
    if options.browser or options.chromium:
        return find_chromium(options.chromium or os.environ.get("EMBEDLINT_CHROMIUM"), bool(options.allow_post))
    if options.allow_post:
        raise UsageError("--allow-post needs --browser, since only a page's own scripts send such requests")
    return None


def _new_crawler(options: argparse.Namespace, starts: list[Url], progress: Progress) -> Crawler:
    secrets = Secrets()
    for url in starts:
        secrets.add_start_url(url)
    credentials = credentials_of(options, starts[0].origin, secrets)
    client = Client(connection_options_of(options), widest_scope(url.origin for url in starts), credentials)
    limits = CrawlLimits(
        max_pages=options.max_pages,
        max_depth=options.max_depth,
        max_time=options.max_time,
        concurrency=min(options.concurrency, MAX_CONCURRENCY),
        include=options.include,
        exclude=options.exclude,
        robots=options.robots,
        allow_get=options.allow_get,
        allow_post=options.allow_post,
    )
    crawler = Crawler(client, limits, Recording(secrets), progress.show)
    for url, hash_route in zip(starts, map(hash_route_of, options.urls), strict=True):
        if hash_route:
            crawler.hash_routes.setdefault(url, {})[hash_route] = 0
    return crawler


def _crawl(crawler: Crawler, starts: list[Url], paths: list[str], chromium: str | None) -> None:
    crawler.crawl(starts, paths)
    if chromium and crawler.depths:
        from embedlint.crawl.chromium import render

        render(crawler, chromium)
    else:
        _note_what_needs_a_browser(crawler, starts[0].origin)
    crawler.note_skipped()


def _note_what_needs_a_browser(crawler: Crawler, origin: Origin) -> None:
    if any(is_blank(reply.text) for reply in crawler.fallbacks):
        reason = "every path gives the same page, whose scripts choose what it shows, so /login and the like are unseen"
        crawler.recording.note(f"{origin}/*", reason, "add --browser")
    for url, routes in crawler.hash_routes.items():
        for route in routes:
            crawler.recording.note(f"{url}{route}", "only the page's scripts show this route", "add --browser")


def _analyse(crawler: Crawler, settings: Settings, har_path: str | None, may_fetch: bool) -> Model:
    """Save the capture first, so that a failing analysis loses nothing, and again if the analysis added to it."""
    before = crawler.recording.capture()
    is_saved = False
    if har_path and before.pages and not is_stream(har_path):  # a pipe would get both versions
        save_har(before, settings, har_path)
        is_saved = True
    model = model_of(before, settings, crawler if may_fetch else None)
    after = crawler.recording.capture()
    late_notes = after.unchecked[len(before.unchecked) :]
    has_grown = late_notes or len(after.exchanges) > len(before.exchanges)
    if har_path and (has_grown or (after.pages and not is_saved)):
        save_har(after, settings, har_path)
    # What the crawl noted of a late request says more than the model's "not captured".
    noted = {note.path for note in late_notes}
    kept = (note for note in model.unchecked if note.line or note.path not in noted)
    return replace(model, unchecked=(*kept, *late_notes))


@contextmanager
def _redacted_errors(secrets: Secrets) -> Iterator[None]:
    try:
        yield
    except UsageError as error:
        raise UsageError(redact(str(error), secrets.found)) from None
