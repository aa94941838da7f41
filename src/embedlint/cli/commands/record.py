"""This module implements `embedlint record`, which saves what a project's Playwright tests reach as a HAR file."""

from __future__ import annotations

import argparse
import os
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from embedlint.cli.analysis import check_save_path, save_har
from embedlint.cli.project_options import add_project_arguments, load_settings
from embedlint.core.errors import COULD_NOT_RUN, UsageError
from embedlint.core.escapes import printable
from embedlint.core.wording import counted
from embedlint.crawl.recorder.session import recorded_capture, recording_environment


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "test_command", nargs="+", metavar="COMMAND", help="after `--`, such as `npx playwright test` or `pytest`"
    )
    parser.add_argument("--save", metavar="FILE.har", default="tests.har", help="default: tests.har")
    add_project_arguments(parser)


def run(options: argparse.Namespace) -> int:
    """Return the exit status of the tests, so that the command can stand in for them."""
    settings = load_settings(options)
    check_save_path(options.save)
    name, *arguments = options.test_command
    if (program := shutil.which(name)) is None:
        raise UsageError(f"there is no program `{name}`; give the test command after `--`")
    # The raw recordings hold the tests' cookies, so they stay in a folder that only this user can read.
    with TemporaryDirectory(prefix="embedlint-") as folder:
        status = subprocess.call([program, *arguments], env=recording_environment(Path(folder), os.environ))
        capture = recorded_capture(Path(folder))
    if not capture.pages:
        print("embedlint: error: the command opened no page in Playwright, so nothing was saved", file=sys.stderr)
        return status or COULD_NOT_RUN
    save_har(capture, settings, options.save)
    print(printable(f"embedlint: saved {counted(len(capture.pages), 'document')} in {options.save}"), file=sys.stderr)
    return status
