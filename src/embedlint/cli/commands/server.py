"""This module implements `embedlint server`, a language server on standard input and output."""

from __future__ import annotations

import argparse
from importlib.util import find_spec

from embedlint.cli.project_options import add_project_arguments
from embedlint.core.errors import UsageError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--pedantic", action="store_true", help="show notes too")
    parser.add_argument("--stdio", action="store_true", help="the default; some editors pass it")
    add_project_arguments(parser)


def run(options: argparse.Namespace) -> int:
    if find_spec("pygls") is None:
        raise UsageError("the language server needs pygls; install embedlint with its `server` extra")
    from embedlint.cli.commands import check
    from embedlint.cli.editor.server import make_server

    make_server(argparse.Namespace(**vars(check.default_options()) | vars(options))).start_io()
    return 0
