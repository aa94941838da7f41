"""Only new findings fail."""

import json
import shutil
from pathlib import Path

import pytest
from support import REPOSITORY, run, run_json, write

SCRIPT = '<script src="https://cdn.example/slides-2.4.1.js"></script>\n'


@pytest.fixture
def site(tmp_path):
    folder = shutil.copytree(REPOSITORY / "examples" / "faulty", tmp_path / "site")
    write(folder, {".embedlint.yaml": "baseline: known.json"})
    assert run(folder, "--write-baseline").status == 0
    return folder


def new(folder):
    return [(finding["rule"], finding["path"]) for finding in run_json(folder, "--pedantic")["findings"]]


def recorded_paths(folder):
    return {entry["path"] for entry in json.loads((folder / "known.json").read_bytes())["findings"]}


def test_it_survives_moved_lines_and_other_line_ends(site):
    for file in filter(Path.is_file, site.rglob("*")):
        file.write_bytes(b"\xef\xbb\xbf\r\n\r\n" + file.read_bytes().replace(b"\n", b"\r\n  "))
    assert new(site) == new(site / "shop") == []


def test_a_second_copy_of_a_fault_is_new(site):
    with open(site / "shop" / "index.html", "a") as page:
        page.write(SCRIPT)
    assert new(site) == [("unpinned-script", "shop/index.html")]


def test_another_fault_in_the_place_of_a_mended_one_is_new(site):
    write(site, {"shop/index.html": SCRIPT.replace("slides", "other")})
    assert new(site) == [("unpinned-script", "shop/index.html")]


def test_one_more_sensitive_route_is_new(site):
    write(site, {"shop/checkout/step-two.html": "<h1>Pay</h1>"})
    assert ("sensitive-route", "shop/checkout/index.html") in new(site)


def test_writing_again_drops_what_is_mended_and_a_path_keeps_the_rest(site):
    before = recorded_paths(site)
    write(site, {"shop/index.html": "", "shop/checkout/index.html": SCRIPT})
    run(site, "--write-baseline", "shop/index.html")
    assert recorded_paths(site) == before - {"shop/index.html"}
    assert ("unpinned-script", "shop/checkout/index.html") in new(site)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is damaged: line 1"),
        ('{"version": 1, "findings": [\n<<<<<<< HEAD', "is damaged: line 2"),
        ("[]", "no `version`"),
        ('{"version": 2, "findings": []}', "has version 2"),
        ('{"version": 1}', "no list of `findings`"),
        ('{"version": 1, "findings": [{"path": "a"}]}', "entry 1 needs"),
    ],
)
@pytest.mark.parametrize("flags", [[], ["--write-baseline"], ["--fix", "--unsafe-fixes"]])
def test_a_damaged_file_exits_2_and_is_left_alone(site, text, message, flags):
    result = run(write(site, {"known.json": text}), *flags)
    assert (result.status, result.out, (site / "known.json").read_text()) == (2, "", text)
    assert message in result.err


REFUSED = '<iframe src="/widget" allow="tools"></iframe>'
VERCEL = '{"headers": [{"source": "/(.*)", "headers": [{"key": "Permissions-Policy", "value": "tools=()"}]}]}'
CONDITIONAL = VERCEL.replace('"source"', '"has": [{"type": "header", "key": "x-country"}], "source"')


@pytest.mark.parametrize(
    ("edits", "is_kept"),
    [
        ({"vercel.json": "{"}, True),
        ({"index.html": REFUSED.replace('"tools"', '"{{ allow }}"')}, True),
        ({"index.html": b"\xff\xfe" + REFUSED.encode("utf-16-le")}, True),
        ({".embedlint.yaml": "exclude: [index.html]"}, True),
        ({".embedlint.yaml": "rules: {blocked-delegation: 'off'}"}, True),
        ({"vercel.json": CONDITIONAL}, True),
        ({"index.html": "<p>Hello</p>"}, False),
        ({"vercel.json": VERCEL.replace("()", "(self)")}, False),
    ],
)
def test_writing_again_keeps_what_could_not_be_checked(tmp_path, edits, is_kept):
    command = ("check", "--baseline", "known.json", "--write-baseline")
    run(write(tmp_path, {"index.html": REFUSED, "vercel.json": VERCEL}), *command)
    assert "blocked-delegation" in (tmp_path / "known.json").read_text()
    run(write(tmp_path, edits), *command)
    assert ("blocked-delegation" in (tmp_path / "known.json").read_text()) == is_kept


def test_a_run_on_one_path_counts_a_recorded_item_that_is_about_the_whole_project(tmp_path):
    write(tmp_path, {"app.js": "export const answer = 42;", ".embedlint.yaml": "baseline: known.json\nstrict: true"})
    run(tmp_path, "--write-baseline")
    assert run_json(tmp_path, "check", "app.js")["summary"]["suppressed"] == 1


def test_a_recorded_finding_stays_hidden_when_it_comes_to_be_presumed(tmp_path):
    files = {
        ".embedlint.yaml": "baseline: known.json",
        "nginx.conf": 'server { root /srv/public; add_header Permissions-Policy "microphone=()"; }',
        "public/index.html": '<button id="dictate"></button><script src="/theme.js"></script>',
        "public/theme.js": 'if (document.getElementById("dictate")) new SpeechRecognition();',
    }
    run(write(tmp_path, files), "check", "--write-baseline")
    report = run_json(write(tmp_path, {"public/index.html": '<script src="/theme.js"></script>'}), "check")
    assert (report["findings"], report["summary"]["suppressed"]) == ([], 1)


def test_recorded_sensitive_pages_stay_hidden_when_they_become_one_finding(tmp_path):
    app = """from flask import Flask, render_template
app = Flask(__name__)
app.add_url_rule("/login", "login", lambda: render_template("login.html"))
app.add_url_rule("/register", "register", lambda: render_template("register.html"))
"""
    harden = """@app.after_request
def harden(response):
    response.headers["Permissions-Policy"] = "camera=()"
    return response
"""
    forms = {f"templates/{name}.html": '<input type="password">' for name in ("login", "register")}
    run(
        write(tmp_path, {".embedlint.yaml": "baseline: known.json", "app.py": app + harden, **forms}),
        "--write-baseline",
    )
    assert new(write(tmp_path, {"app.py": app})) == []
    one_more = 'app.add_url_rule("/signup", "signup", lambda: render_template("register.html"))'
    assert [rule for rule, _ in new(write(tmp_path, {"app.py": app + one_more}))] == ["sensitive-route"]


def admin_site(folder, *names):
    config = 'server { root /srv/public; add_header Permissions-Policy "camera=()"; }'
    pages = {f"{folder}public/admin/{name}.html": "<!doctype html><p>Admin</p>" for name in names}
    return {f"{folder}package.json": "{}", f"{folder}nginx.conf": config, **pages}


@pytest.mark.parametrize("folder", ["", "shop/"])
def test_recorded_sensitive_pages_stay_hidden_when_the_first_is_removed(tmp_path, folder):
    write(tmp_path, {f"{folder}.embedlint.yaml": "baseline: known.json", **admin_site(folder, "a", "users", "orders")})
    run(tmp_path / folder, "--write-baseline")
    (tmp_path / folder / "public/admin/a.html").unlink()
    assert new(tmp_path) == []
    assert [rule for rule, _ in new(write(tmp_path, admin_site(folder, "reports")))] == ["sensitive-route"]


def test_the_entry_of_a_removed_page_does_not_hide_the_same_route_of_another_site(tmp_path):
    files = {".embedlint.yaml": "baseline: known.json", **admin_site("blog/"), **admin_site("shop/", "users")}
    run(write(tmp_path, files), "--write-baseline")
    (tmp_path / "shop/public/admin/users.html").unlink()
    assert new(write(tmp_path, admin_site("blog/", "users"))) == [("sensitive-route", "blog/public/admin/users.html")]


def test_a_recorded_route_does_not_hide_one_more_missing_restriction(tmp_path):
    def site(policy):
        config = f'server {{ root /srv/public; add_header Permissions-Policy "{policy}"; }}'
        return write(tmp_path, {"nginx.conf": config, "public/index.html": "<!doctype html><p>Welcome</p>"})

    write(tmp_path, {".embedlint.yaml": 'baseline: known.json\nrequired: {"/**": "camera=(), usb=()"}'})
    run(site("camera=(self), usb=()"), "--write-baseline")
    assert ("missing-restriction", "nginx.conf") in new(site("camera=(), usb=(self)"))
