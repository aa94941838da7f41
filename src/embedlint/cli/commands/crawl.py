"""`embedlint crawl`: fetches a running site and lints it."""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace

from embedlint.cli.access_check import check_access
from embedlint.cli.network_options import (
    add_connection_arguments,
    add_credential_arguments,
    at_least,
    credentials_of,
    terms_of,
)
from embedlint.cli.output import add_report_arguments, report
from embedlint.cli.project_options import add_project_arguments, load_settings, open_project
from embedlint.cli.verdict import verdict_on
from embedlint.core.errors import UsageError
from embedlint.core.escapes import printable
from embedlint.core.urls import Url, parse_url
from embedlint.crawl.addresses import widest_scope
from embedlint.crawl.catch_all import configured_paths, is_blank
from embedlint.crawl.client import Client
from embedlint.crawl.crawler import Crawler
from embedlint.crawl.masking import masked_url
from embedlint.crawl.recording import Recording
from embedlint.crawl.scope import Limits
from embedlint.crawl.secrets import Secrets, redact
from embedlint.pages.capture import model_of
from embedlint.pages.checkout import model_of as model_of_checkout
from embedlint.pages.drift import compared, fixed_routes
from embedlint.suppress.baseline import read_baseline

INTERRUPTED = 130
MAX_CONCURRENCY = 64


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("urls", nargs="+", metavar="URL", help="where to start; links are followed on these origins")
    parser.add_argument("--save", metavar="FILE.har", help="keep the responses for `check` and `map`")
    parser.add_argument("--compare", action="store_true", help="also report where it differs from the checkout")
    parser.add_argument("--browser", action="store_true", help="also load each page in Chromium")
    parser.add_argument("--chromium", metavar="PATH", help="default: EMBEDLINT_CHROMIUM, or the one on PATH")
    add = parser.add_argument_group("scope", "In a pattern, `*` matches anything, as in /docs/*.").add_argument
    add("--max-pages", type=at_least(1), default=1000, metavar="N", help="default: 1000")
    add("--max-depth", type=at_least(0), default=20, metavar="N", help="in links from the start (default: 20)")
    add("--max-time", type=at_least(0.01, float), default=600, metavar="SECONDS", help="of fetching (default: 600)")
    add("--concurrency", type=at_least(1), default=4, metavar="N", help="requests at once (default: 4)")
    for flag, effect in (("--include", "follow only such paths"), ("--exclude", "never fetch such paths")):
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
    if options.save and not os.path.isdir(os.path.dirname(options.save) or "."):
        raise UsageError(f"--save: there is no folder for `{options.save}`")
    if (baseline := options.baseline or settings.baseline) and not options.write_baseline:
        read_baseline(baseline)  # a damaged one is better known before a long crawl
    checkout = model_of_checkout(open_project(options)) if options.compare else None
    paths = [*configured_paths(settings), *(fixed_routes(checkout) if checkout else ())]
    secrets = Secrets()
    terms, credentials = terms_of(options), credentials_of(options, starts[0].origin, secrets)
    concurrency = min(options.concurrency, MAX_CONCURRENCY)
    patterns = options.include, options.exclude
    limits = Limits(options.max_pages, options.max_depth, options.max_time, concurrency, *patterns, options.robots)
    recording = Recording(secrets)
    client = Client(terms, widest_scope(url.origin for url in starts), credentials)
    crawler = Crawler(client, limits, recording, _show_progress)
    interrupted = False
    with _redacted_errors(secrets):
        try:
            with closing(client):
                _crawl(crawler, starts, paths, options)
                model = model_of(early := recording.capture(), settings, crawler.download)
        except KeyboardInterrupt:
            interrupted = True
            crawler.note_stop("the crawl was interrupted, so this is only what it had seen")
            model = model_of(early := recording.capture(), settings)
        finally:
            _show_progress("")
        if interrupted and not model.pages:
            raise KeyboardInterrupt
        capture = recording.capture()
        if options.save and capture.pages:
            from embedlint.crawl.har_writer import save_har

            save_har(capture, options.save)
        if warning := check_access(model, masked_url(starts[0], secrets), crawler):
            print(printable(redact(f"embedlint: warning: {warning}", secrets.found)), file=sys.stderr)
        # What the crawl noted of a late request says more than the model's "not captured".
        late = capture.unchecked[len(early.unchecked) :]
        noted = {note.path for note in late}
        kept = (note for note in model.unchecked if note.line or note.path not in noted)
        model = replace(model, unchecked=(*kept, *late))
        verdict = verdict_on(compared(model, checkout) if checkout else model, options, None)
        status = report(verdict, model.settings, options, capture.secrets)
    return INTERRUPTED if interrupted else status


def _start(written: str) -> Url:
    if (url := parse_url(written)) is None:
        raise UsageError("crawl needs a whole http(s) URL, such as https://staging.example.com/")
    return url


def _crawl(crawler: Crawler, starts: list[Url], paths: list[str], options: argparse.Namespace) -> None:
    if options.browser or options.chromium:
        from embedlint.crawl.chromium import find_chromium, render

        program = find_chromium(options.chromium or os.environ.get("EMBEDLINT_CHROMIUM"))
    crawler.crawl(starts, paths)
    if (options.browser or options.chromium) and crawler.depths:
        render(crawler, program)
    elif any(is_blank(reply.text) for reply in crawler.shells):
        reason = "every path gives the same page, whose scripts choose what it shows, so /login and the like are unseen"
        crawler.recording.note(f"{starts[0].origin}/*", reason, "add --browser")


@contextmanager
def _redacted_errors(secrets: Secrets) -> Iterator[None]:
    try:
        yield
    except UsageError as error:
        raise UsageError(redact(str(error), secrets.found)) from None


def _show_progress(text: str) -> None:
    if sys.stderr.isatty():
        print(f"\r{text:<60}\r", end="", file=sys.stderr, flush=True)
