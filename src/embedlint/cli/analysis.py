"""This module turns a command's paths into a model, of a checkout or of HAR files."""

from __future__ import annotations

import argparse
import os
from collections.abc import Sequence
from typing import TYPE_CHECKING

from embedlint.cli.project_options import load_settings, open_project
from embedlint.core.errors import UsageError
from embedlint.project.files import Project
from embedlint.project.settings import Settings

if TYPE_CHECKING:
    from embedlint.crawl.capture import Capture
    from embedlint.pages.model import Model


def analyse(options: argparse.Namespace, paths: Sequence[str]) -> tuple[Model, frozenset[str], Project | None]:
    """Return the model, the secrets that no output may hold, and the project if it is a checkout."""
    if not any(map(is_har, paths)):
        from embedlint.pages import checkout

        project = open_project(options, paths)
        return checkout.model_of(project), frozenset(), project
    if not all(map(is_har, paths)):
        raise UsageError(".har files are a whole site, so they cannot be combined with other paths")
    from embedlint.crawl.har_reader import read_har
    from embedlint.pages.capture import model_of

    capture = read_har(*paths)
    return model_of(capture, load_settings(options)), capture.secrets, None


def check_save_path(path: str | None) -> None:
    """Refuse a path that cannot be written, before the long run whose result it is for."""
    if path and not os.path.isdir(os.path.dirname(path) or "."):
        raise UsageError(f"--save: there is no folder for `{path}`")
    if path and os.path.isdir(path):
        raise UsageError(f"--save: `{path}` is a folder; name a .har file")


def save_har(capture: Capture, settings: Settings, path: str) -> None:
    from embedlint.crawl.har_writer import write_har
    from embedlint.pages.capture_reduction import reduced

    write_har(reduced(capture, settings), path)


def is_har(path: str) -> bool:
    return path.lower().endswith(".har")
