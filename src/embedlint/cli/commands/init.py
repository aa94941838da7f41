"""This module implements `embedlint init`, which sets a repository up. It only ever adds text."""

from __future__ import annotations

import argparse
import os
import re
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from textwrap import indent

from embedlint.cli.commands import check
from embedlint.cli.configuration import CONFIG_NAME, left_out_content, refuse_left_out, repository_of
from embedlint.cli.project_options import open_project
from embedlint.cli.recording import record
from embedlint.cli.selection import select
from embedlint.cli.verdict import verdict_on_project
from embedlint.core.errors import UsageError
from embedlint.core.escapes import printable
from embedlint.core.findings import Severity
from embedlint.core.source import Source, decode
from embedlint.core.wording import counted
from embedlint.fix.setup import automation, configuration
from embedlint.fix.setup.installation import Upstream, own_upstream, upstream_at
from embedlint.fix.writer import write_atomically
from embedlint.pages.checkout import model_of
from embedlint.pages.model import Model


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-y", "--yes", action="store_true", help="take every step without asking")
    parser.add_argument("--root", metavar="DIR", help=f"default: the nearest folder with {CONFIG_NAME} or .git")
    parser.add_argument(
        "--source",
        metavar="URL[@REV]",
        help="embedlint's git repository, for the hook and the workflow; default: where it was installed from",
    )


def run(options: argparse.Namespace) -> int:
    if not options.yes and not sys.stdin.isatty():
        raise UsageError("there is no terminal to ask on; add --yes to take every step")
    setup = _Setup(options)
    for file in (setup.root / CONFIG_NAME, setup.top / automation.HOOK_FILE):
        refuse_left_out(file)
    project = open_project(setup.check_options)
    model = model_of(project)
    partners = configuration.partners_in(project, model)
    _say("\n".join(_detected(model, partners)) + "\n")
    if not project.settings.approved:
        question = f"List today's partners in {CONFIG_NAME}, so that a new one is an error?"
        setup.add_keys(question, configuration.approvals(partners))
    setup.add_baseline()
    setup.add_hook()
    setup.add_workflow()
    _say("\n".join(["", *setup.next_steps]) if setup.next_steps else "Nothing was changed.")
    return int(setup.is_incomplete)


def _say(text: str) -> None:
    print("\n".join(map(printable, text.split("\n"))))


def _detected(model: Model, partners: configuration.Partners) -> Iterator[str]:
    documents = Counter(page.site for page in model.pages if page.is_document)
    for site, count in documents.items():
        header = "" if site.headers_known else ", and nothing that sets its policy"
        stack = site.stack or "no server"
        yield f"Found a site in {site.folders[0] or '.'}/: {stack}, {counted(count, 'page')}{header}."
    if not documents:
        yield f"Found no page. State `root` or `routes` under `sites` in {CONFIG_NAME}."
    origins = sorted({origin for found in partners.values() for origin in found})
    yield f"Found {counted(len(model.tools), 'tool')} and {counted(len(origins), 'partner')}{':' if origins else '.'}"
    yield from (f"  {origin}: {', '.join(name for name in partners if origin in partners[name])}" for origin in origins)


class _Setup:
    def __init__(self, options: argparse.Namespace) -> None:
        self.asks = not options.yes
        self.check_options = check.default_options()
        self.check_options.root = options.root
        self.root = Path(open_project(self.check_options).root)
        self.top = repository_of(self.root) or self.root
        self.folder = "/".join(self.root.relative_to(self.top).parts)
        self.upstream = _stated_upstream(options.source) if options.source else own_upstream()
        self.next_steps: dict[str, None] = {}  # an ordered set
        self.written: set[str] = set()
        self.is_incomplete = False

    def add_keys(self, question: str, lines: str) -> bool:
        file = _read(self.root, CONFIG_NAME)
        return self._write(question, self.root, file, configuration.with_keys(file, lines), lines)

    def add_baseline(self) -> None:
        project = open_project(self.check_options)
        settings, verdict = project.settings, verdict_on_project(project, self.check_options)
        path = settings.baseline or str(self.root / configuration.BASELINE_FILE)
        if settings.baseline and (Path(path).exists() or left_out_content(path)):
            return
        found = verdict.triage if settings.baseline else select(verdict, settings, self.check_options, project)
        count = sum(finding.severity > Severity.NOTE for finding in found.findings)
        if not settings.baseline:
            question = f"Record {counted(count, 'finding')} in a baseline, so that only new ones fail?"
            lines = (
                f"# The findings that the project had when it was set up.\nbaseline: {configuration.BASELINE_FILE}\n"
            )
            if not (count or (settings.strict and found.unchecked)) or not self.add_keys(question, lines):
                return
        if not Path(path).exists():
            record(os.path.relpath(path), verdict, settings, self.check_options, project)
            self.next_steps["`embedlint check --show-suppressed` lists the findings in the baseline."] = None

    def add_hook(self) -> None:
        file, entry = _read(self.top, automation.HOOK_FILE), automation.hook_entry(self.upstream, self.folder)
        if re.search(r"""(?m)^[^#\n]*\bid["']?:\s*["']?embedlint\b""", file.text):
            return
        if self._write("Add the pre-commit hook?", self.top, file, automation.with_hook(file, entry), entry):
            self.next_steps["Run `pre-commit install` to switch the hook on."] = None
            if not self.upstream:
                self.next_steps["The hook runs the embedlint on your PATH; --source would have it install one."] = None

    def add_workflow(self) -> None:
        file, text = _read(self.top, automation.WORKFLOW_FILE), automation.workflow(self.upstream, self.folder)
        others = (self.top / automation.WORKFLOW_FILE).parent.glob("*.y*ml")
        if file.text or any(re.search(rb"(?m)^[^#\n]*embedlint", other.read_bytes()) for other in others):
            return
        is_written = self._write("Add a GitHub workflow that checks pull requests?", self.top, file, text, text)
        if is_written and automation.PLACEHOLDER in text:
            step = f"In {file.path}, replace {automation.PLACEHOLDER}: embedlint's repository on GitHub is not known."
            self.next_steps[step] = None

    def _write(self, question: str, folder: Path, file: Source, draft: str | None, lines: str) -> bool:
        if self.asks and not _is_confirmed(question):
            return False
        if draft is None:
            self.is_incomplete = True
            self.next_steps[f"{file.path} could not be edited safely. Add this to it:\n{indent(lines, '  ')}"] = None
            return False
        write_atomically(str(folder), file, draft)
        if file.path not in self.written:
            _say(f"{'Added to' if file.text else 'Wrote'} {file.path}.")
        self.written.add(file.path)
        self.next_steps["Review and commit these files. `embedlint policy` proposes a header for each site."] = None
        return True


def _is_confirmed(question: str) -> bool:
    try:
        return input(f"{question} [Y/n] ").strip().lower() in ("", "y", "yes")
    except EOFError:
        return False


def _stated_upstream(source: str) -> Upstream:
    url, _, revision = source.rpartition("@")
    return upstream_at(url, revision) if "/" in url and not re.search("[/:]", revision) else upstream_at(source, "main")


def _read(folder: Path, path: str) -> Source:
    file = folder / path
    return Source(path, decode(file.read_bytes() if file.exists() else left_out_content(file) or b""))
