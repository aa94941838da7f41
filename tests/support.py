"""Helpers that the tests share."""

import contextlib
import io
import json
import os
import re
import subprocess
from pathlib import Path
from textwrap import dedent
from types import SimpleNamespace

import pytest

from embedlint.project.files import Project
from embedlint.project.folder import Folder

REPOSITORY = Path(__file__).parent.parent
CONFORMANCE = REPOSITORY / "tests" / "conformance"
# With a tool in the project, `sensitive-route` reports and advises route by route.
WITH_A_TOOL = {"tool.js": 'document.modelContext.registerTool({name: "look", description: "Looks.", execute() {}});'}


def write(folder, files):
    """Text is dedented; bytes are written as they are."""
    for name, body in files.items():
        path = Path(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(body if isinstance(body, bytes) else dedent(body).encode())
    return folder


def project_of(folder, files, settings=None):
    return Project(Folder(str(write(folder, files))), settings)


def run(folder, *arguments):
    """Runs the command line in this process."""
    from embedlint.cli.main import main

    out, err = io.StringIO(), io.StringIO()
    with contextlib.chdir(folder), contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        try:
            status = main([str(argument) for argument in arguments])
        except SystemExit as stop:
            status = stop.code
    return SimpleNamespace(status=status, out=out.getvalue(), err=err.getvalue())


def run_json(folder, *arguments):
    result = run(folder, *arguments, "--format", "json")
    assert result.status in (0, 1), result.err
    return json.loads(result.out)


def findings(folder, files, rule=None):
    """Writes a project and returns what `check --pedantic` finds in it, as JSON."""
    found = run_json(write(folder, files), "check", "--pedantic")["findings"]
    return [finding for finding in found if rule in (None, finding["rule"])]


def git(folder, *arguments):
    settings = ["user.name=A", "user.email=a@a.example", "protocol.file.allow=always", "commit.gpgsign=false"]
    command = ["git", *(word for setting in settings for word in ("-c", setting)), *map(str, arguments)]
    return subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stdout.strip()


def commit(folder, files):
    """Writes files into a repository, which is made if need be, and commits all that is there."""
    git(write(folder, files), "init", "--initial-branch=main")
    git(folder, "add", "--all")
    git(folder, "commit", "--allow-empty", "--message=Change")
    return folder


def files_in(markdown):
    return dict(re.findall(r"^```\w+ (\S+)\n(.*?)^```$", markdown, re.M | re.S))


def examples_of(rule):
    """The faulty project and the sound one in a rule's documentation."""
    return [files_in(part) for part in rule.documentation.partition("\nBad:")[2].split("\nGood:")]


def command_for(folder, files, serve):
    """Writes a rule's example. One with a `response` is a running site that sends that header."""
    write(folder, files)
    if "response" not in files:
        return ["check", "--pedantic"]
    head = f"HTTP/1.0 200 OK\nContent-Type: text/html\n{files['response']}\n".replace("\n", "\r\n")
    site = serve({"/": (head + files["public/index.html"]).encode()})
    return ["crawl", site.url, "--compare", "--pedantic"]


def needs(present, what):
    """Skips a test whose real browser, server or tool is missing. CI asks for them all, so there it fails."""
    if present:
        return present
    if os.environ.get("EMBEDLINT_REQUIRE_LIVE"):
        pytest.fail(f"{what} is not installed")
    pytest.skip(f"{what} is not installed")


def sent(folder, files, *paths, header="permissions-policy"):
    """Writes a project and gives a header for each path: its lines joined, or `None` if it is not known."""
    responses = run_json(write(folder, files), "headers", *paths)["responses"]
    return [None if (lines := each["headers"][header]) is None else ", ".join(lines) for each in responses]
