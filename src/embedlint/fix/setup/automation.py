"""This module writes the pre-commit hook and the GitHub workflow."""

from __future__ import annotations

import json
import re
import shlex
from textwrap import indent

import yaml

from embedlint.core.source import Source
from embedlint.fix.setup.installation import Upstream

HOOK_FILE = ".pre-commit-config.yaml"
WORKFLOW_FILE = ".github/workflows/embedlint.yml"
PLACEHOLDER = "REPLACE_WITH_OWNER"  # no GitHub account can have this name

_WORKFLOW = """\
name: embedlint
on:
  pull_request:
  merge_group:
permissions:
  contents: read
jobs:
  embedlint:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
{fetch}      - uses: {action}
        with:
{path}          policy-from: base
          fail-on-change: unapproved
"""
# The clone lies in .git, so that it is not linted as a part of the project.
_FETCH = "      - run: {command}\n"
_CLONE = ".git/embedlint-action"


def hook_entry(upstream: Upstream | None, folder: str) -> str:
    """`folder` is the project's root within the repository."""
    arguments = f"\n      args: {json.dumps(['--root', folder])}" if folder else ""
    if upstream:
        url, revision = map(_scalar, upstream)
        return f"- repo: {url}\n  rev: {revision}\n  hooks:\n    - id: embedlint{arguments}\n"
    return f"""\
- repo: local
  hooks:
    - id: embedlint
      name: embedlint
      entry: embedlint check --tracked --hook
      language: system
      pass_filenames: false
      always_run: true
      verbose: true{arguments}
"""


def with_hook(file: Source, entry: str) -> str | None:
    """Return the config with the entry first under `repos`, or `None` if it would not read back as that."""
    text = file.text.replace("\r\n", "\n")
    if listing := re.search(r"(?m)^repos:( *\[ *\])?(.*)\n?", text):
        first_item = re.compile(r"(?m)^( *)- ").search(text, listing.end())
        margin = first_item[1] if first_item and not listing[1] else "  "
        draft = f"{text[: listing.start()]}repos:{listing[2]}\n{indent(entry, margin)}{text[listing.end() :]}"
    else:
        draft = f"{text.removesuffix(chr(10))}\nrepos:\n{indent(entry, '  ')}".lstrip("\n")
    try:
        before = yaml.safe_load(text) or {}
        expected = {**before, "repos": [*yaml.safe_load(entry), *(before.get("repos") or ())]}
        is_sound = yaml.safe_load(draft) == expected
    except (yaml.YAMLError, TypeError):
        return None
    return in_line_ends_of(file, draft) if is_sound else None


def workflow(upstream: Upstream | None, folder: str) -> str:
    fetch, action = "", f"{PLACEHOLDER}/embedlint@main"
    if upstream and upstream.on_github:
        action = f"{upstream.on_github}@{upstream.revision}"
    elif upstream and upstream.url.startswith("https://"):
        url, revision = map(shlex.quote, upstream)
        fetch = _FETCH.format(command=_scalar(f"git clone {url} {_CLONE} && git -C {_CLONE} checkout {revision}"))
        action = f"./{_CLONE}"
    path = f"          path: {_scalar(folder)}\n" if folder else ""
    return _WORKFLOW.format(fetch=fetch, action=_scalar(action), path=path)


def in_line_ends_of(file: Source, text: str) -> str:
    return text.replace("\n", "\r\n") if "\r\n" in file.text else text


def _scalar(value: str) -> str:
    return yaml.safe_dump(value, width=1000).partition("\n")[0]
