"""`crawl --browser`."""

import json
import os
import subprocess
import threading

import pytest
from loopback import SIGN_IN, interrupted, links, needs_chromium, redirect, reply, script
from support import run, run_json

from embedlint.crawl import chromium_program, crawler


@pytest.fixture
def crawl(tmp_path):
    needs_chromium()
    return lambda site, *flags: run_json(tmp_path, "crawl", site.url, "--browser", "--save", "site.har", *flags)


def places(report):
    return sorted((each["rule"], each["path"], each["line"]) for each in report["findings"])


def test_catches_what_exists_only_at_run_time(serve, crawl, tmp_path):
    other = serve({"/widget": "widget", "/tag-1.0.0.js": script()})
    tool = {"name": "send_money", "description": "Sends money.", "annotations": {"consequentialHint": True}}
    code = """fetch("/plan").then((reply) => reply.json()).then((plan) => {
        for (const [tag, properties] of plan.elements)
            document.body.append(Object.assign(document.createElement(tag), properties));
        document.modelContext.registerTool({...plan.tool, execute() {}}, plan.options);
    });"""
    elements = [
        ["iframe", {"src": f"{other.url}/widget", "allow": "tools"}],
        ["script", {"src": f"{other.url}/tag-1.0.0.js"}],
        ["a", {"href": "/vault"}],
    ]
    plan = json.dumps({"elements": elements, "tool": tool, "options": {"exposedTo": [other.url]}})
    home = reply('<body><script src="/app.js"></script>', headers={"Permissions-Policy": "tools=(self)"})
    site = serve({"/": home, "/app.js": script(code), "/plan": reply(plan, kind="application/json"), "/vault": SIGN_IN})
    assert run_json(tmp_path, "crawl", site.url)["findings"] == []

    report = crawl(site)
    assert [place for place in places(report) if place[0] != "script-before-tools"] == [
        ("blocked-delegation", f"{site.url}/app.js", 3),
        ("exposed-consequential-tool", f"{site.url}/app.js", 4),
        ("sensitive-route", f"{site.url}/vault", 1),
        ("unpinned-script", f"{site.url}/app.js", 3),
    ]
    assert report["unchecked"] == []
    assert run_json(tmp_path, "check", "site.har") == report
    (mapped,) = run_json(tmp_path, "map", "site.har")["tools"]
    assert (mapped["name"], mapped["path"], mapped["exposed_to"]) == ("send_money", f"{site.url}/app.js", [other.url])


def test_what_both_reading_and_the_browser_see_counts_once(serve, crawl, tmp_path):
    other = serve({"/": "widget", "/a-1.0.0.js": script(), "/b-1.0.0.js": script()})
    home = f"""<body><iframe src="{other.url}/" allow="tools"></iframe>
        <form toolname="search" tooldescription="Searches."><input name="q"></form>
        <script type="module">
            import "{other.url}/b-1.0.0.js";
            document.modelContext.registerTool({{name: "look", description: "Looks.", execute() {{}}}});
            document.head.append(Object.assign(document.createElement("script"), {{src: "{other.url}/a-1.0.0.js"}}));
        </script>"""
    site = serve({"/": reply(home, headers={"Permissions-Policy": "tools=(self)"})})
    assert crawl(site, "--pedantic") == run_json(tmp_path, "crawl", site.url, "--pedantic")


def test_the_browser_is_held_to_the_crawlers_rules(serve, crawl, tmp_path):
    token = "tok-93hfKs02"
    other = serve({"*": script()})
    home = f"""<form method="post" action="/orders" target="sink"></form><iframe name="sink"></iframe><script>
        fetch("/data"); fetch("/hop"); fetch("/logout"); fetch("/orders", {{method: "POST"}});
        fetch("{other.url}/direct", {{credentials: "include"}}); navigator.sendBeacon("/beacon");
        new WebSocket("{other.url.replace("http", "ws")}/socket");
        new Worker(URL.createObjectURL(new Blob([`fetch("${{origin}}/worker", {{method: "DELETE"}})`])));
        document.forms[0].submit(); alert("a dialog must not stall the crawl");
    </script>"""
    site = serve({"/": home, "/hop": redirect(f"{other.url}/hopped")})
    crawl(site, "--header", f"X-Preview: {token}", "--cookie", f"visit={token}")
    assert all(each.method == "GET" and each.headers["X-Preview"] == token for each in site.requests)
    assert "/data" in site.paths
    assert "/logout" not in site.paths
    assert sorted(other.paths) == ["/direct", "/hopped"]
    assert token not in "".join(str(each.headers) for each in other.requests) + (tmp_path / "site.har").read_text()


def test_sees_into_frames_and_inline_scripts(serve, crawl):
    code = """<p>chat</p>\n<script>fetch("/name").then((reply) => reply.text()).then((name) =>
    document.modelContext.registerTool({name, description: "A", execute() {}}, {exposedTo: [ORIGIN]}))</script>"""
    chat = serve({"/name": reply("delete_account", kind="text/plain")})
    site = serve({"/": f'<iframe src="{chat.url}/" allow="tools"></iframe>'})
    chat.routes["/"] = code.replace("ORIGIN", json.dumps(site.url))
    assert ("exposed-consequential-tool", f"{chat.url}/", 3) in places(crawl(site))


@pytest.mark.parametrize("otherwise", ['show("<h1>Not found</h1>")', 'history.replaceState(0, "", "/")'])
def test_an_applications_own_pages_are_no_catch_all(serve, crawl, monkeypatch, otherwise):
    monkeypatch.setattr(crawler, "USUAL_PATHS", ("/login", "/admin", "/billing"))
    shell = '<body><script src="/app.js"></script>'
    code = f"""const show = (html) => document.body.innerHTML = html;
        if (location.pathname === "/admin") history.replaceState(0, "", "/login");
        if (location.pathname === "/login") show("<button>Continue with your passkey</button>");
        else if (location.pathname !== "/") {otherwise};"""
    site = serve({"*": shell, "/app.js": script(code)})
    report = crawl(site)
    assert f"{site.url}/login" in {route for each in report["findings"] for route in each["routes"]}
    assert "billing" not in json.dumps(report)
    assert [item["path"] for item in report["unchecked"]] == [f"{site.url}/admin"]


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
def test_ctrl_c_reports_what_was_seen(serve, tmp_path):
    needs_chromium()
    stalled = threading.Event()
    site = serve({"/": SIGN_IN + links("/a"), "/a": "<script>fetch('/stalls')</script>"})
    site.routes["/stalls"] = lambda request: stalled.set() or (site.stopping.wait() and "late")
    result = interrupted(["crawl", site.url, "--browser", "--timeout", "600"], tmp_path, stalled, subprocess.PIPE)
    assert (result.returncode, result.stderr) == (130, "")
    assert "error[sensitive-route]" in result.stdout


def test_a_page_that_hangs_is_named(serve, crawl):
    report = crawl(serve({"/": "<script>for (;;);</script>"}), "--timeout", "1")
    assert "it did not finish loading in Chromium" in [item["reason"] for item in report["unchecked"]]


@pytest.mark.parametrize(
    ("has_extra", "flags", "advice"),
    [(None, [], "pip install playwright"), (True, [], "apt install chromium"), (True, ["--chromium=x"], "at `x`")],
)
def test_says_how_to_get_what_is_missing(serve, tmp_path, monkeypatch, has_extra, flags, advice):
    monkeypatch.setattr(chromium_program, "find_spec", lambda name: has_extra)
    monkeypatch.setenv("PATH", str(tmp_path))
    site = serve({"/": "home"})
    result = run(tmp_path, "crawl", site.url, "--browser", *flags)
    assert (result.status, site.requests) == (2, [])
    assert advice in result.err
