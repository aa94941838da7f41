"""This module writes a report to its destinations, and determines how its readers see the project's paths."""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from embedlint.cli.configuration import repository_of
from embedlint.core.errors import UsageError
from embedlint.core.source import is_url
from embedlint.report.colours import wants_colour


def add_output_argument(parser: argparse._ActionsContainer, formats: Sequence[str]) -> None:
    parser.add_argument(
        "--output",
        type=partial(_output, formats),
        action="append",
        default=[],
        metavar="FORMAT=FILE",
        help="also write the report to a file, as in json=report.json (repeatable)",
    )


def _output(formats: Sequence[str], written: str) -> tuple[str, str]:
    name, _, file = written.partition("=")
    if name not in formats or not file:
        raise argparse.ArgumentTypeError(f"expected FORMAT=FILE, where FORMAT is one of {', '.join(formats)}")
    return name, file


def write_report(render: Callable[[str, bool], str], options: argparse.Namespace, secrets: frozenset[str]) -> None:
    """Write a report to each file and to standard output. `render` takes a format, and whether to use colour."""
    for name, file in options.output:
        _save(file, without_secrets(render(name, False), secrets))
    sys.stdout.write(without_secrets(render(options.format, options.format == "text" and wants_colour()), secrets))


def without_secrets(output: str, secrets: frozenset[str]) -> str:
    if not secrets:
        return output
    from embedlint.crawl.secrets import redact

    return redact(output, secrets)


def _save(file: str, output: str) -> None:
    try:
        Path(file).parent.mkdir(parents=True, exist_ok=True)
        Path(file).write_bytes(output.encode())
    except OSError as error:
        raise UsageError(f"--output: cannot write {file}: {error.strerror}") from error


def path_views(root: Path | None) -> tuple[Callable[[str], str], Callable[[str], str]]:
    """Return functions that give a project's path as seen from the working folder, and from the top of the checkout."""
    return (_seen_from(Path.cwd(), root), _seen_from(_checkout_top(root), root)) if root else (str, str)


def _seen_from(folder: Path, root: Path) -> Callable[[str], str]:
    is_near = root.is_relative_to(folder) or folder.is_relative_to(root)
    seen = partial(os.path.relpath, start=folder) if is_near else os.path.abspath
    return lambda path: path if is_url(path) else Path(seen(root / path)).as_posix()


def _checkout_top(root: Path) -> Path:
    workspace = os.environ.get("GITHUB_WORKSPACE")
    if workspace and root.is_relative_to(Path(workspace).resolve()):
        return Path(workspace).resolve()
    return repository_of(root) or root
