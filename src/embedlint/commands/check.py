"""`embedlint check`."""

from __future__ import annotations

import argparse

from embedlint.commands.opening import add_project_arguments, load_settings, open_project
from embedlint.commands.reporting import add_report_arguments, report


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="*", metavar="PATH")
    add_project_arguments(parser)
    add_report_arguments(parser)


def run(options: argparse.Namespace) -> int:
    if options.paths and options.paths[0].endswith(".har"):
        from embedlint.crawl.har import read_har
        from embedlint.pages import captured

        capture = read_har(options.paths[0])
        return report(captured.model_of(capture, load_settings(options)), options, capture.secrets)
    from embedlint.pages.checkout import model_of

    return report(model_of(open_project(options, options.paths)), options)
