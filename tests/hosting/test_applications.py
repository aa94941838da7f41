"""Small applications, from the Markdown files in `applications`. Their answers are read, not recorded.

A section's files are added to those of the file's opening. A line of expectation is one of:

    - `/path` gets `value`              the Permissions-Policy, or `` for none
    - `/path` gets Header-Name `value`
    - `/path` is presumed `value`
    - `/path` is unknown                or, for another header, `is unknown Header-Name`
    - `/path` shows `file`              the page's own template
    - `/path` is a page
    - `/path` is an admin page
    - `/path` is no page
"""

import re
from pathlib import Path

import pytest
from hosts import Site
from support import WITH_A_TOOL, files_in, findings, project_of, run_json, sent

from embedlint.hosting.frameworks.php import plain
from embedlint.pages.checkout import model_of

APPLICATIONS = Path(__file__).parent / "applications"
VERBS = "gets|shows|is presumed|is unknown|is a page|is an admin page|is no page"
EXPECTATION = rf"(?m)^- `(/\S*)` ({VERBS})(?: ([\w-]+))?(?: `(.*)`)?$"


def cases():
    for file in sorted(APPLICATIONS.glob("*.md")):
        opening, *sections = re.split(r"(?m)^## ", file.read_text("utf-8"))
        for section in sections:
            files = {name: text.encode() for name, text in (files_in(opening) | files_in(section)).items()}
            yield pytest.param(files, re.findall(EXPECTATION, section), id=f"{file.stem}: {section.splitlines()[0]}")


@pytest.mark.parametrize(("files", "expectations"), list(cases()))
def test_application(tmp_path, files, expectations):
    pages = {page.route: page for page in model_of(project_of(tmp_path, files)).pages}
    assert expectations
    for path, verb, header, value in expectations:
        if verb == "shows":
            assert pages[path].span.path == value
        elif verb in ("is a page", "is no page"):
            assert (path in pages) == (verb == "is a page"), path
        elif verb == "is an admin page":
            assert pages[path].sensitive == "admin"
        elif verb == "is presumed":
            assert Site(tmp_path).presumed(path, header.lower() or "permissions-policy") == [value], path
        else:
            given = sent(tmp_path, {}, path, header=header.lower() or "permissions-policy")
            assert given == [value if verb == "gets" else None], path


@pytest.mark.parametrize(("files", "expectations"), list(cases()))
def test_code_that_is_cut_off_hides_nothing_else(tmp_path, files, expectations):
    code = [name for name in files if name.endswith((".rb", ".php", ".go", ".java", ".cs"))]
    cut = {name: files[name][: len(files[name]) * 2 // 3] for name in code}
    project_of(tmp_path, {**files, **cut, "plain.html": '<script src="https://cdn.example/a@1.0.0/a.js"></script>'})
    report = run_json(tmp_path, "check")
    assert {"unpinned-script", "blocked-script"} & {finding["rule"] for finding in report["findings"]}
    assert not [item for item in report["unchecked"] if "internal error" in item["reason"]]


def test_a_template_that_no_route_uses_is_only_a_warning(tmp_path):
    files = files_in((APPLICATIONS / "laravel.md").read_text("utf-8").partition("\n## ")[0])
    files["app/Http/Middleware/Policy.php"] = files["app/Http/Middleware/Policy.php"].replace("tools=()", "usb=()")
    found = findings(
        tmp_path,
        {**files, **WITH_A_TOOL, "resources/views/old.blade.php": '<input type="password">'},
        "sensitive-route",
    )
    levels = {finding["path"].removeprefix("resources/views/"): finding["severity"] for finding in found}
    assert levels == {"auth/login.blade.php": "error", "shop/pay.blade.php": "error", "old.blade.php": "warning"}


def test_late_pages_of_a_large_php_site_still_get_their_header(tmp_path, monkeypatch):
    monkeypatch.setattr(plain, "FULL_BUDGET_STEPS", 2_000)
    monkeypatch.setattr(plain, "MAX_STEPS", 8_000)
    start = """<?php
    function busy() { for ($i = 0; $i < 90; $i++) { $sum = $i + 1; } }
    function start() { $a = 1; $b = $a + 1; busy(); busy(); protect(); }
    """
    protect = "<?php function protect() { header('Permissions-Policy: camera=()'); }"
    pages = {f"page{number}.php": "<?php require 'start.php'; start(); ?><p>Hello" for number in range(16)}
    answers = sent(tmp_path, {"start.php": start, "protect.php": protect, **pages}, *(f"/{page}" for page in pages))
    assert set(answers) == {"camera=()"}


def test_pages_past_the_limit_keep_the_headers_that_no_code_writes(tmp_path, monkeypatch):
    monkeypatch.setattr(plain, "MAX_STEPS", 5_000)
    start = "<?php header('X-Frame-Options: DENY');\n" + "for ($i = 0; $i < 99; $i++) { $sum = $i + 1; }\n"
    pages = {f"page{number:02}.php": "<?php require 'start.php'; ?><p>Hello" for number in range(12)}
    files, paths = {"start.php": start, **pages}, ("/page00.php", "/page11.php")
    assert sent(tmp_path, files, *paths, header="x-frame-options") == ["DENY", None]
    assert sent(tmp_path, files, *paths) == ["", ""]


def test_a_php_file_that_may_be_part_of_a_page_is_only_a_warning(tmp_path):
    files = {
        "head.php": "<?php header('Permissions-Policy: camera=()'); ?><html>",
        "login.php": "<?php require 'head.php'; ?><input type=password>",
        "dialogs/account.php": "<input type=password>",
    }
    levels = {
        finding["path"]: finding["severity"] for finding in findings(tmp_path, files | WITH_A_TOOL, "sensitive-route")
    }
    assert levels == {"login.php": "error", "dialogs/account.php": "warning"}
