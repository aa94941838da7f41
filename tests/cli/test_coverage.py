"""A green run means that the project was checked: the summary, --strict, and internal errors."""

import json
from dataclasses import replace

import pytest
from support import run, run_json, write

from embedlint import rules

HEADERS = {"_headers": "/*\n  Permissions-Policy: tools=()\n"}
PAGE = "<!doctype html><p>Hello</p>"
COMPUTED = '<!doctype html>\n<iframe src="{{ widget }}" allow="camera"></iframe>\n'
UNPINNED = '<script src="https://cdn.example/a@1.2.3/a.js"></script>'


@pytest.mark.parametrize(
    ("files", "summary"),
    [
        ({**HEADERS, "index.html": PAGE}, "No problems in 2 files."),
        (HEADERS, "No findings in 1 file, but no page was found; 1 unchecked (--verbose)."),
        ({"index.html": PAGE}, "No findings in 1 file, but the header of a site is not known"),
    ],
)
def test_the_summary_says_what_was_not_done(tmp_path, files, summary):
    result = run(write(tmp_path, files), "check")
    assert result.status == 0 and result.out.startswith(summary)


def test_strict_fails_on_an_unchecked_item_and_lists_it(tmp_path):
    write(tmp_path, {**HEADERS, "index.html": COMPUTED})
    assert run(tmp_path, "check").status == 0
    result = run(tmp_path, "check", "--strict")
    assert result.status == 1 and "unchecked: index.html:2: " in result.out
    assert run(write(tmp_path, {".embedlint.yaml": "strict: true"}), "check").status == 1


@pytest.mark.parametrize(
    ("files", "status"), [({**HEADERS, "index.html": PAGE}, 0), ({"login.html": PAGE}, 1), ({}, 1)]
)
def test_strict_passes_only_where_pages_and_headers_are_known(tmp_path, files, status):
    assert run(write(tmp_path, files), "check", "--strict", "--fail-on=never").status == status


def test_a_comment_accepts_an_unchecked_item(tmp_path):
    accepted = COMPUTED.replace("\n<iframe", "\n<!-- embedlint: ignore[unchecked] set by the CMS -->\n<iframe")
    result = run(write(tmp_path, {**HEADERS, "index.html": accepted}), "check", "--strict", "--show-suppressed")
    assert result.status == 0 and "= comment at index.html:2: set by the CMS" in result.out


def test_the_baseline_accepts_an_unchecked_item_and_no_new_one(tmp_path):
    write(tmp_path, {**HEADERS, "index.html": COMPUTED, ".embedlint.yaml": "{strict: true, baseline: known.json}"})
    assert run(tmp_path, "check", "--write-baseline").status == 0
    assert run(write(tmp_path, {"index.html": "\n\n" + COMPUTED}), "check").status == 0
    assert run(write(tmp_path, {"other.html": COMPUTED}), "check").status == 1


@pytest.fixture
def broken_rule(monkeypatch):
    def check(model):
        raise ZeroDivisionError

    monkeypatch.delenv("EMBEDLINT_DEBUG")
    monkeypatch.setattr(rules.judge, "__defaults__", ((replace(rules.RULES[0], check=check), *rules.RULES[1:]),))


@pytest.mark.parametrize("flags", [(), ("--fail-on=never",), ("--strict", "--baseline=b.json", "--write-baseline")])
def test_an_internal_error_never_passes(tmp_path, broken_rule, flags):
    result = run(write(tmp_path, {**HEADERS, "index.html": PAGE}), "check", *flags)
    assert result.status == 2 and "ZeroDivisionError" in result.out and "No problems" not in result.out


def test_an_internal_error_hides_no_finding(tmp_path, broken_rule):
    result = run(write(tmp_path, {**HEADERS, "index.html": UNPINNED}), "check", "--format=json")
    report = json.loads(result.out)
    assert result.status != 0 and [f["rule"] for f in report["findings"]] == ["unpinned-script"]
    assert "ZeroDivisionError" in report["unchecked"][0]["reason"]


def test_show_suppressed_gives_each_means_with_its_reason(tmp_path):
    page = (
        f"<!-- embedlint: ignore[unpinned-script] changes weekly -->\n{UNPINNED}\n"
        f'{UNPINNED.replace("cdn.", "old.")}\n<script src="https://js.stripe.com/v3/"></script>'
    )
    settings = "baseline: b.json\naccepted-vendors: {js.stripe.com: takes no hash}"
    run(write(tmp_path, {**HEADERS, "index.html": page, ".embedlint.yaml": settings}), "check", "--write-baseline")
    listed = run_json(tmp_path, "check", "--show-suppressed")["suppressed"]
    assert {(entry["by"], entry["line"], entry["reason"]) for entry in listed if entry["rule"].startswith("unpin")} == {
        ("comment", 2, "changes weekly"),
        ("baseline", 3, None),
        ("accepted-vendors", 4, "takes no hash"),
    }
    assert "suppressed" not in run_json(tmp_path, "check")


@pytest.mark.parametrize(("reason", "silenced"), [("", False), (" -- ", False), (" a public sandbox", True)])
def test_require_reasons(tmp_path, reason, silenced):
    page = f"<!-- embedlint: ignore[unpinned-script]{reason} -->\n{UNPINNED}"
    write(tmp_path, {**HEADERS, "index.html": page, ".embedlint.yaml": "require-reasons: true"})
    found = {f["rule"] for f in run_json(tmp_path, "check")["findings"]}
    assert found == (set() if silenced else {"unpinned-script", "unused-ignore"})


@pytest.mark.parametrize(
    "template",
    [
        "{% include 'templates/page.html' %}",
        '{{ define "part" }}<p>{{ end }}{{ include "part" . }}',
        '<script src="{{ .RelPermalink }}" integrity="{{ .Data.Integrity }}"></script>',
        "<script src=\"{{ versioned_asset('app.js') }}\"></script>",
        "<script {{ attributes }}>start()</script>",
    ],
)
def test_what_cannot_hide_a_fault_is_not_listed(tmp_path, template):
    files = {"index.html": "<p>Home", "templates/page.html": template, "other.html": "{% include 'page.html' %}"}
    files["_headers"] = "/*\n  Permissions-Policy: tools=()\n"
    assert run_json(write(tmp_path, files), "check")["unchecked"] == []
