"""What Chromium itself reports, and what it takes to reach an application in it."""

import json
import threading

import pytest
from loopback import CLOSED, links, needs_chromium, reply, script
from support import run, run_json

from embedlint.crawl import crawler

FAULT = '<iframe src="/widget" allow="tools"></iframe>'


@pytest.fixture
def browse(tmp_path, monkeypatch):
    needs_chromium()
    monkeypatch.setattr(crawler, "USUAL_PATHS", ())
    return lambda site, *flags: run_json(tmp_path, "crawl", site.url, "--browser", "--save=site.har", *flags)


def places(report, site):
    found = (each for each in report["findings"] if each["rule"].startswith("blocked-"))
    return sorted((each["path"].removeprefix(site.url), each["line"], each["rule"], each["severity"]) for each in found)


def test_each_violation_is_one_finding_at_its_script_and_line(serve, browse, tmp_path):
    other = serve({"*": script()})
    code = f"""const add = (tag, fields) => document.body.append(Object.assign(document.createElement(tag), fields));
        try {{ eval("1") }} catch {{}}
        navigator[["geo", "location"].reverse().reverse().join("")][atob("d2F0Y2hQb3NpdGlvbg==")](() => {{}});
        navigator.mediaDevices.getUserMedia({{video: true}}).catch(() => {{}});
        fetch("{other.url}/data?key=private").catch(() => {{}});
        document.body.append(document.importNode(document.querySelector("template").content, true));
        add("script", {{src: "{other.url}/late.js"}});"""
    page = f"""<body><template><script>open()</script></template>
        <script>inline()</script>
        <img src="{other.url}/a.png"><img src="{other.url}/b.png">
        <iframe src="{other.url}/widget"></iframe><script src="/app.js"></script>"""
    headers = {"Content-Security-Policy": "default-src 'self'", "Permissions-Policy": "camera=(), geolocation=()"}
    site = serve({"/": reply(page, headers=headers), "/app.js": script(code)})
    report = browse(site)
    assert places(report, site) == [
        ("/", 2, "blocked-script", "error"),
        ("/", 4, "blocked-frame", "error"),
        ("/", 4, "blocked-resource", "warning"),
        ("/app.js", 2, "blocked-script", "warning"),
        ("/app.js", 3, "blocked-feature", "error"),
        ("/app.js", 4, "blocked-feature", "error"),
        ("/app.js", 5, "blocked-resource", "warning"),
        ("/app.js", 6, "blocked-script", "error"),
        ("/app.js", 7, "blocked-script", "error"),
    ]
    assert run_json(tmp_path, "check", "site.har") == report
    assert "key=private" not in json.dumps(report)
    assert "a.png" not in (tmp_path / "site.har").read_text()


def test_what_an_embedder_or_integrity_policy_refuses_is_a_finding(serve, browse):
    other = serve({"*": script(headers={}), "/a.png": reply("", kind="image/png")})
    worker = 'new Function("u", "return import(u)")(atob("L2xhdGUuanM="))'
    site = serve(
        {
            "/": reply(
                f'<img src="{other.url}/a.png">{links("/b")}', headers={"Cross-Origin-Embedder-Policy": "require-corp"}
            ),
            "/b": reply(f"<script>{worker}</script>", headers={"Integrity-Policy": "blocked-destinations=(script)"}),
        }
    )
    assert places(browse(site), site) == [("/", 1, "blocked-resource", "warning"), ("/b", 1, "blocked-script", "error")]


def test_a_usual_path_that_only_fails_to_load_is_no_sign_in_page(serve, browse, monkeypatch):
    monkeypatch.setattr(crawler, "USUAL_PATHS", ("/login", "/auth/login"))
    shell = '<div id="root">Loading</div><script type="module" src="./app.js"></script>'
    site = serve({"*": shell, "/app.js": script('root.innerHTML = "<h1>Find a room</h1><p>Rooms in Tokyo</p>"')})
    assert browse(site)["findings"] == []


def test_hash_routes_are_pages(serve, browse, tmp_path):
    code = 'location.hash == "#/book" && fetch("/view").then((r) => r.text()).then((t) => document.body.innerHTML = t)'
    home = reply(f"{links('#/book', '#/logout')}<script>{code}</script>", headers=CLOSED)
    site = serve({"/": home, "/view": FAULT, "/widget": "Widget"})
    report = browse(site)
    assert [(each["rule"], each["routes"]) for each in report["findings"]] == [
        ("blocked-delegation", [f"{site.url}/#/book"])
    ]
    assert [each["path"] for each in report["unchecked"]] == [f"{site.url}/#/logout"]
    assert run_json(tmp_path, "check", "site.har") == report


def test_a_post_is_listed_unless_it_is_allowed(serve, browse):
    code = """fetch("/graphql", {method: "POST", body: document.cookie}).then((r) => r.text())
        .then((t) => document.body.innerHTML = t); fetch("/graphql/1", {method: "DELETE"})"""

    def home(request):  # Like Tornado, it sets its CSRF cookie only for a visitor who has none.
        cookie = {} if request.headers["Cookie"] else {"Set-Cookie": "_xsrf=1"}
        return reply(f"<body><script>{code}</script>", headers={**CLOSED, **cookie})

    site = serve(
        {"/": home, "/graphql": lambda request: FAULT if request.body == b"_xsrf=1" else "", "/widget": "Widget"}
    )
    report = browse(site)
    assert (report["findings"], {request.method for request in site.requests}) == ([], {"GET"})
    assert sorted(("POST" in each["reason"], "--allow-post" in each["remedy"]) for each in report["unchecked"]) == [
        (False, False),
        (True, True),
    ]
    assert [each["rule"] for each in browse(site, "--allow-post=/graphql")["findings"]] == ["blocked-delegation"]
    assert {request.method for request in site.requests} == {"GET", "POST"}


def test_a_websocket_is_listed_unless_it_is_allowed(serve, browse):
    from websockets.sync.server import serve as serve_sockets

    code = """const socket = new WebSocket(`ws://${location.host}/stream`, "app");
        socket.onopen = () => socket.send("hello"); socket.onmessage = ({data}) => document.body.innerHTML = data"""
    opened = []

    def page(connection, request):
        if request.path == "/stream":
            return None
        response = connection.respond(200 if request.path == "/" else 404, f"<body><script>{code}</script>")
        del response.headers["Content-Type"]
        response.headers.update({"Content-Type": "text/html", **CLOSED})
        return response

    def stream(connection):
        opened.append((connection.request.headers.get("X-Preview"), connection.recv()))
        connection.send(FAULT)
        list(connection)

    with serve_sockets(stream, "127.0.0.1", 0, process_request=page, subprotocols=["app"]) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        server.url = f"http://127.0.0.1:{server.socket.getsockname()[1]}"
        assert (["WebSocket" in each["reason"] for each in browse(server)["unchecked"]], opened) == ([True], [])
        report = browse(server, "--allow-post=/stream", "--header=X-Preview: tok-93hfKs02")
    assert ([each["rule"] for each in report["findings"]], opened[:1]) == (
        ["blocked-delegation"],
        [("tok-93hfKs02", "hello")],
    )


def test_the_map_sets_what_was_seen_apart_from_what_was_only_read(serve, browse, tmp_path):
    code = """function upload() { const frame = document.createElement("iframe"); frame.src = "javascript:false;";
        document.body.append(frame) } document.attachEvent && document.attachEvent("onclick", upload);
        document.body.append(Object.assign(document.createElement("iframe"), {src: "/widget"}));"""
    deep = "(" * 200 + 'document.createElement("iframe")' + ", 0)" * 200
    page = '<body><script src="/a.js"></script><script src="/b.js"></script>'
    site = serve({"/": page, "/a.js": script(code), "/b.js": script(deep), "/widget": "Widget"})
    assert "crawl --browser" not in json.dumps(browse(site))
    frames = run_json(tmp_path, "map", "site.har")["pages"][0]["frames"]
    assert {frame["url"]: frame.get("unseen", False) for frame in frames} == {None: True, f"{site.url}/widget": False}
    assert "frame javascript:false;  (in the code, not seen at run time)" in run(tmp_path, "map", "site.har").out
