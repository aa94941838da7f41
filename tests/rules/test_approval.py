"""`approved`, `extends` and vendors accepted by route."""

import time
from datetime import UTC, datetime, timedelta

import pytest
from support import findings, run, write

RULE = "unapproved-origin"
FRAME = '<iframe src="https://ads.example/" allow="camera"></iframe>'


def header(value):
    return {"_headers": f"/*\n  Permissions-Policy: {value}\n", "index.html": "<p>Home</p>"}


@pytest.mark.parametrize(
    ("approval", "listed", "approved"),
    [
        ("https://a.example", '"https://a.example:443/path"', True),
        ("https://A.example/", '"https://a.example"', True),
        ("https://a.example", '"https://a.example:8443"', False),
        ("https://a.example", '"http://a.example"', False),
        ("https://*.a.example", '"https://x.y.a.example"', True),
        ("https://*.a.example", '"https://*.x.a.example"', True),
        ("https://*.a.example", '"https://a.example"', False),
        ("https://*.a.example", '"https://xa.example"', False),
        ("https://*.a.example", "*", False),
        ("https://*.a.example", '"https:"', False),
        ("*", "*", True),
    ],
)
def test_an_approval_covers_what_is_no_wider(tmp_path, approval, listed, approved):
    settings = f'approved: {{camera: {{"{approval}": calls}}}}'
    assert (
        bool(findings(tmp_path, {**header(f"camera=(self {listed})"), ".embedlint.yaml": settings}, RULE)) != approved
    )


@pytest.mark.parametrize(
    "files",
    [
        {"index.html": FRAME},
        {"index.html": FRAME.replace('"camera"', '"camera *"')},
        {"index.html": '<iframe src="/inner.html"></iframe>', "inner.html": FRAME},
        {"index.html": f"<iframe srcdoc='{FRAME}'></iframe>"},
        {"a.js": 'document.modelContext.getTools({fromOrigins: ["https://ads.example"]});'},
        header("camera=*"),
        {"_headers": "/*\n  Feature-Policy: camera 'self' https://ads.example\n"},
    ],
)
def test_the_printed_lines_approve_it(tmp_path, files):
    (found,) = findings(tmp_path, {**files, ".embedlint.yaml": "approved: {camera: {}, tools: {}}"}, RULE)
    assert findings(tmp_path, {".embedlint.yaml": found["help"].partition("\n")[2]}, RULE) == []


@pytest.mark.parametrize(
    "files",
    [
        {**header("camera=(self)"), "index.html": FRAME},
        {"index.html": FRAME.replace("camera", "camera 'none'")},
        {"index.html": FRAME.replace("camera", "microphone")},
        {"index.html": FRAME.replace("https://ads.example", "")},
    ],
)
def test_what_gives_nothing_needs_no_approval(tmp_path, files):
    assert findings(tmp_path, {**files, ".embedlint.yaml": "approved: {camera: {}}"}, RULE) == []


def test_extended_files_are_joined_and_this_file_wins(tmp_path):
    files = {
        "index.html": FRAME + FRAME.replace("ads.", "call.") + FRAME.replace("ads.", "help."),
        "policy/company.yaml": "extends: base.yaml\nrules: {unapproved-origin: note}",
        "policy/base.yaml": "approved: {camera: {https://call.example: calls}}",
        ".embedlint.yaml": """
            extends: [policy/company.yaml]
            approved: {camera: {https://help.example: support}}
            rules: {unapproved-origin: warning}
        """,
    }
    (found,) = findings(tmp_path, files, RULE)
    assert found["severity"] == "warning" and "https://ads.example" in found["message"]


@pytest.mark.parametrize("other", [{}, {"a.yaml": "extends: .embedlint.yaml"}, {"a.yaml": "extends: a.yaml"}])
def test_a_missing_or_cyclic_file_is_named(tmp_path, other):
    result = run(write(tmp_path, {".embedlint.yaml": "extends: a.yaml", **other}), "check")
    assert result.status == 2 and "a.yaml" in result.err


def test_a_misspelt_feature_is_refused(tmp_path):
    result = run(write(tmp_path, {".embedlint.yaml": "approved: {camra: {}}"}), "check")
    assert result.status == 2 and "did you mean `camera`?" in result.err


def test_a_vendor_can_be_accepted_on_some_routes(tmp_path):
    script = '<script src="https://js.stripe.com/v3/"></script>'
    settings = "accepted-vendors: {js.stripe.com: {reason: takes no hash, routes: [/checkout/*]}}"
    files = {**header("tools=(self)"), "index.html": script, "checkout/index.html": script, ".embedlint.yaml": settings}
    assert [f["path"] for f in findings(tmp_path, files, "unpinnable-script")] == ["index.html"]


def in_days(days):
    return (datetime.now(UTC).date() + timedelta(days)).isoformat()


def dated(days):
    entry = f"{{reason: calls, owner: support, expires: {in_days(days)}}}"
    return {
        ".embedlint.yaml": f"approved:\n  frames:\n    https://call.example: {entry}\n",
        "index.html": '<iframe src="https://call.example/"></iframe>',
    }


@pytest.mark.parametrize(("days", "severities"), [(31, []), (30, ["warning"]), (0, ["warning"]), (-1, ["error"])])
def test_an_approval_warns_for_30_days_and_holds_through_its_last(tmp_path, days, severities):
    assert [finding["severity"] for finding in findings(tmp_path, dated(days), "unapproved-origin")] == severities


def test_neither_the_cache_nor_a_baseline_of_the_warning_outlives_the_date(tmp_path, monkeypatch):
    write(tmp_path, dated(1))
    assert run(tmp_path, "check", "--baseline", "known.json", "--write-baseline").status == 0
    assert run(tmp_path, "check", "--baseline", "known.json").status == 0
    later = time.time() + 2 * 86_400
    monkeypatch.setattr(time, "time", lambda: later)
    result = run(tmp_path, "check", "--baseline", "known.json")
    assert result.status == 1
    assert "its owner is support" in result.out


@pytest.mark.parametrize(
    ("entry", "url", "is_approved"),
    [
        ("https://cdn.example", "https://cdn.example/a.js", True),
        ("https://cdn.example", "https://cdn.example.net/a.js", False),
        ("https://cdn.example/npm/acme", "https://cdn.example/npm/acme@1.0.0/a.js", True),
        ("https://cdn.example/npm/acme", "https://cdn.example/npm/acme-fork/a.js", False),
        ("https://cdn.example/npm/acme/", "https://cdn.example/npm/acme/../other/a.js", False),
        ("https://tags.example/t.js?id=A1", "https://tags.example/t.js?id=A1&l=data", True),
        ("https://tags.example/t.js?id=A1", "https://tags.example/t.js?id=A12", False),
    ],
)
def test_a_script_is_approved_by_origin_or_by_the_start_of_its_url(tmp_path, entry, url, is_approved):
    files = {
        ".embedlint.yaml": f"approved:\n  scripts:\n    {entry}: needed\n",
        "a.html": f'<script src="{url}"></script>',
    }
    assert (findings(tmp_path, files, "unapproved-origin") == []) is is_approved


def test_an_accepted_vendor_is_approved_on_its_routes_only(tmp_path):
    tag = '<script src="https://js.stripe.com/v3/"></script>'
    files = {
        ".embedlint.yaml": "approved: {scripts: {}}\naccepted-vendors:\n  js.stripe.com: {reason: a, routes: [/pay*]}",
        "_headers": "/*\n  Permissions-Policy: tools=()\n",
        "pay.html": tag,
        "index.html": tag,
    }
    assert [finding["path"] for finding in findings(tmp_path, files, "unapproved-origin")] == ["index.html"]


@pytest.mark.parametrize(
    ("sent", "is_enough"),
    [
        ("camera=(), payment=(self)", True),
        ('camera=(), payment=(self "https://pay.example")', True),
        ('camera=(), payment=(self "https://other.example")', False),
        ("camera=(self), payment=()", False),
        ("camera=(), payment=*", False),
        ("camera=(); payment=()", False),
        ("camera=(), payment=(), camera=*", False),
    ],
)
def test_required_is_a_ceiling_for_its_routes(tmp_path, sent, is_enough):
    files = {
        ".embedlint.yaml": 'required:\n  /shop/*: camera=(), payment=(self "https://pay.example")\n',
        "_headers": f"/shop/*\n  # embedlint: ignore[missing-restriction] no\n  Permissions-Policy: {sent}\n",
        "index.html": "<p>Home</p>",
        "shop/index.html": "<p>Shop</p>",
    }
    found = findings(tmp_path, files, "missing-restriction")
    assert [(finding["severity"], finding["routes"]) for finding in found] == (
        [] if is_enough else [("error", ["/shop/"])]
    )


@pytest.mark.parametrize("policy", ["camera=(); usb=()", "camra=()", "camera=(https://a.example)", "camera"])
def test_a_requirement_that_would_require_nothing_is_refused(tmp_path, policy):
    result = run(write(tmp_path, {".embedlint.yaml": f"required:\n  /*: {policy}\n"}), "check")
    assert result.status == 2
    assert ".embedlint.yaml:2:" in result.err


@pytest.mark.parametrize(
    ("allow", "is_reported"),
    [("{{ extra }}; camera", True), ("camera; {{ extra }}", True), ("{{ extra }}", False), ("camera {{ who }}", False)],
)
def test_a_computed_part_of_allow_hides_no_other_entry(tmp_path, allow, is_reported):
    files = {
        ".embedlint.yaml": "approved: {camera: {}}",
        "templates/index.html": f'<iframe src="https://ads.example/" allow="{allow}"></iframe>',
    }
    assert bool(findings(tmp_path, files, RULE)) == is_reported
