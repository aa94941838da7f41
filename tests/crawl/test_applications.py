"""Cases cut down from real applications: bundles, wikis, routers and forms."""

import json
import math
from types import SimpleNamespace

import pytest
from loopback import CLOSED, SIGN_IN, links, reply, script
from support import run, run_json

from embedlint.cli import progress
from embedlint.pages import served_documents
from embedlint.scripts import bundles

FAULT = reply('<iframe src="/widget" allow="tools"></iframe>', headers=CLOSED)
LOADER = 'function f{0}(e) {{ const s = document.createElement("script"); s.src = e.u + {0}; document.head.append(s) }}'


@pytest.fixture
def crawl(serve, tmp_path):
    def crawled(routes, *flags):
        site = serve({"/widget": "Widget", **routes})
        report = run_json(tmp_path, "crawl", site.url, "--save=site.har", *flags)
        found = [(each["rule"], each["path"].removeprefix(site.url)) for each in report["findings"]]
        return site, found, {each["path"].removeprefix(site.url): each["reason"] for each in report["unchecked"]}

    return crawled


@pytest.fixture
def readings(monkeypatch):
    """The paths of the scripts that were evaluated."""
    paths, read = [], served_documents.read_served
    monkeypatch.setattr(
        served_documents, "read_served", lambda code, *rest: paths.append(code.path) or read(code, *rest)
    )
    return paths


def test_an_object_that_spreads_itself_does_not_end_the_run(crawl):
    code = "function f(e) { let o = {}; o = {...o, a: 1}; o.b.share(e) } navigator.share({})"
    assert crawl({"/": '<script src="/a.js"></script>', "/a.js": script(code)})[1:] == ([], {})


def test_a_failure_costs_one_script_and_the_file_is_saved_first(serve, tmp_path, monkeypatch):
    def fail(code, *rest):
        assert (tmp_path / "site.har").exists()
        raise RuntimeError("odd")

    monkeypatch.delenv("EMBEDLINT_DEBUG")
    monkeypatch.setattr(served_documents, "read_served", fail)
    site = serve({"/": f'<script src="/a.js"></script>{SIGN_IN}', "/a.js": script("a()")})
    report = run_json(tmp_path, "crawl", site.url, "--save=site.har")
    assert [each["rule"] for each in report["findings"]] == ["sensitive-route"]
    assert [(each["path"], "odd" in each["reason"]) for each in report["unchecked"]] == [(f"{site.url}/a.js", True)]


def test_the_limit_on_time_covers_the_analysis(crawl, monkeypatch):
    monkeypatch.setattr(served_documents, "time", SimpleNamespace(monotonic=lambda: math.inf))
    _, found, unchecked = crawl({"/": f'<script src="/a.js"></script>{SIGN_IN}', "/a.js": script("a()")})
    assert (found, unchecked) == ([("sensitive-route", "/")], {"/a.js": "the time ran out before this script was read"})


def test_a_shared_bundle_is_read_once_for_all_pages(crawl, readings):
    modules = ", ".join(LOADER.format(number) for number in range(60))
    routes = {"/": links(*"01234"), "/shared.js": script(f"(globalThis.TURBOPACK ||= []).push([{modules}])")}
    for number in range(5):
        routes[f"/{number}.js"] = script(f"(self.TURBOPACK || (self.TURBOPACK = [])).push([{LOADER.format(number)}])")
        routes[f"/{number}"] = f'<script src="/{number}.js"></script><script src="/shared.js"></script>'
    site, *_ = crawl(routes)
    assert readings.count(f"{site.url}/shared.js") == 1


def test_a_bundle_sees_the_settings_that_its_page_gives_it(crawl):
    code = 'document.body.append(Object.assign(document.createElement("iframe"), SETTINGS.chat));' + "a();" * 2000
    page = '<script>window.SETTINGS = {chat: {src: "/widget", allow: "tools"}}</script><script src="/a.js"></script>'
    _, found, _ = crawl({"/": reply(page, headers=CLOSED), "/a.js": script(code)})
    assert [rule for rule, _ in found] == ["blocked-delegation"]


@pytest.mark.parametrize(
    ("address", "is_run"),
    [("e.u", False), ('"https://cdn.example/a@1.2.3/a.js"', True), ("CHAT", True), ("SITE.u", True)],
)
def test_a_large_bundle_is_run_only_if_it_names_an_address(crawl, readings, monkeypatch, address, is_run):
    monkeypatch.setattr(bundles, "LARGE_SCRIPT", 5000)
    page = '<script>var SITE = {u: "https://cdn.example/b@1.2.3/b"}</script><script src="/a.js"></script>'
    code = 'const CHAT = "https://chat.example/v1.2.3/load";' + "a();" * 2000
    code += f'const s = document.createElement("script"); s.src = {address}; document.head.append(s)'
    site, found, unchecked = crawl({"/": page, "/a.js": script(code)})
    assert (f"{site.url}/a.js" in readings, bool(found), "/a.js" in unchecked) == (is_run, is_run, not is_run)


def test_progress_is_written_to_a_log(serve, tmp_path, monkeypatch):
    monkeypatch.setattr(progress, "LOG_INTERVAL_SECONDS", 0)
    log = run(tmp_path, "crawl", serve({"/": "Home"}).url).err
    assert "embedlint: Pages fetched: 1;" in log
    assert "embedlint: Pages analysed" in log


def test_a_proxy_is_asked_for_the_real_host_after_a_direct_request(serve, crawl, monkeypatch):
    proxy = serve({})
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("https_proxy", proxy.url)
    *_, unchecked = crawl({"/": '<script src="https://cdn.example/a@1.2.3/a.js"></script>'}, "--concurrency=1")
    assert {(request.method, request.path) for request in proxy.requests} == {("CONNECT", "cdn.example:443")}
    assert unchecked == {"https://cdn.example/a@1.2.3/a.js": "the proxy answers 501"}


def test_the_last_of_two_content_types_counts(crawl):
    page = reply(FAULT.body, headers={**CLOSED, "Content-Type": "text/html"}, kind="text/plain")
    assert crawl({"/": links("/page"), "/page": page})[1] == [("blocked-delegation", "/page")]


def test_pages_that_differ_in_their_query_are_named_apart(crawl, tmp_path):
    site, *_ = crawl({"/": links("/w?id=a", "/w?id=b"), "/w": lambda request: FAULT if "=b" in request.path else "A"})
    assert f"page {site.url}/w?id=b" in run(tmp_path, "map", "site.har").out


def test_a_baseline_hides_a_page_whatever_its_query(serve, tmp_path):
    site = serve({"/": "Home", "/login": SIGN_IN})
    run(tmp_path, "crawl", site.url, "--baseline=known.json", "--write-baseline")
    site.routes["/"] = links("/login?next=/a", "/login?next=/b")
    assert run(tmp_path, "crawl", site.url, "--baseline=known.json").status == 0


@pytest.mark.parametrize(
    "link",
    [
        '<a href="/doku.php?id=start&amp;do=edit">Change this page</a>',
        '<a href="/doku.php?id=start&amp;do=revisions" rel="noopener NoFollow">Old revisions</a>',
        '<a href="/doku.php?page=7" aria-label="Edit Home"><svg></svg></a>',
        '<form action="/doku.php"><input type="hidden" name="sku" value="1"><button>Add to basket</button></form>',
        '<form action="/doku.php" toolname="book_table" tooldescription="Books."></form>',
    ],
)
def test_what_may_change_something_is_listed_and_not_fetched(crawl, link):
    site, _, unchecked = crawl({"/": link, "/doku.php": "Page"})
    assert not any("doku" in path for path in site.paths)
    assert [path.partition("?")[0] for path in unchecked] == ["/doku.php"]
    site, _, unchecked = crawl({"/": link, "/doku.php": "Page"}, "--allow-get=/doku.php")
    assert (any("doku" in path for path in site.paths), unchecked) == (True, {})


def test_links_that_only_sound_like_editing_are_followed(crawl):
    paths = ["/editorial", "/how-to-edit-video", "/credit", "/account/sign-in"]
    home = links(*paths[:3]) + f'<a href="{paths[3]}" rel="nofollow">In</a><a href="/credit" rel="nofollow">Credit</a>'
    site, _, unchecked = crawl({"/": home, **dict.fromkeys(paths, "Page")})
    assert (set(paths) - set(site.paths), unchecked) == (set(), {})


def test_a_get_form_is_submitted_as_it_stands(crawl):
    form = """<form action="/forest" toolname="open_door" tooldescription="Opens the door.">
        <input name="q" value="a b"><input name="off" disabled><input type="checkbox" name="all">
        <select name="door"><option>red<option value="2" selected>green</select><button name="go">Open</button></form>
        <form action="/orders" method="POST"></form>"""
    site, found, _ = crawl({"/": form, "/forest": FAULT})
    assert ("blocked-delegation", "/forest?q=a+b&door=2") in found
    assert "/orders" not in site.paths


def test_links_after_the_end_of_the_document_are_followed(crawl):
    assert crawl({"/": f"<body></body></html>{links('/page')}", "/page": FAULT})[1] == [("blocked-delegation", "/page")]


def test_a_hash_route_is_listed_without_a_browser(crawl):
    assert list(crawl({"/": links("#/book", "#top", "#/")})[2]) == ["/#/book"]


def test_a_frame_that_answers_404_is_listed(crawl):
    assert crawl({"/": '<iframe src="/gone"></iframe>'})[2] == {
        "/gone": "it is the address of a frame, and answers 404"
    }


def entry(url, body, destination, frame, mode="navigate", **headers):
    """Return an entry as Playwright's `record_har_path` writes it."""
    kind = "text/javascript" if destination == "script" else "text/html"
    sent = [{"name": "Sec-Fetch-Dest", "value": destination}, {"name": "Sec-Fetch-Mode", "value": mode}]
    received = [{"name": name.replace("_", "-"), "value": value} for name, value in headers.items()]
    return {
        "pageref": "page@1",
        "_frameref": frame,
        "request": {"method": "GET", "url": url, "headers": sent},
        "response": {"status": 200, "headers": received, "content": {"mimeType": kind, "text": body}},
    }


def check_files(folder, *files, command="check"):
    for number, entries in enumerate(files):
        (folder / f"{number}.har").write_text(json.dumps({"log": {"entries": entries}}))
    return run_json(folder, command, *(f"{number}.har" for number in range(len(files))))


def test_a_frame_that_only_a_har_file_shows_is_judged(tmp_path):
    policy = {"Content_Security_Policy": "frame-ancestors 'none'"}
    editor = entry("https://cms.example/edit/", "<button>Preview</button>", "document", "1", **policy)
    preview = entry("https://cms.example/edit/preview/", "<p>Preview</p>", "iframe", "2", **policy)
    assert [each["rule"] for each in check_files(tmp_path, [editor, preview])["findings"]] == ["blocked-frame"]


@pytest.mark.parametrize(("mode", "rules", "unchecked"), [("no-cors", ["unpinned-script"], 0), ("cors", [], 1)])
def test_a_script_that_only_a_har_file_shows_is_judged(tmp_path, mode, rules, unchecked):
    page = entry("https://shop.example/", "<button>Chat</button>", "document", "1")
    report = check_files(tmp_path, [page, entry("https://cdn.example/a@1.2.3/a.js", "a()", "script", "1", mode)])
    assert ([each["rule"] for each in report["findings"]], len(report["unchecked"])) == (rules, unchecked)


def test_several_har_files_are_one_site(tmp_path):
    home = entry("https://shop.example/", '<script src="/app.js"></script>', "document", "1")
    code = entry("https://shop.example/app.js", "a()", "script", "1")
    files = [home], [entry("https://shop.example/login", SIGN_IN, "document", "1"), code]
    report = check_files(tmp_path, *files)
    assert ([each["rule"] for each in report["findings"]], report["unchecked"]) == (["sensitive-route"], [])
    assert len(check_files(tmp_path, *files, command="map")["pages"]) == 2


def test_a_page_that_was_recorded_under_two_policies_is_listed(tmp_path):
    files = (
        [entry("https://shop.example/", "Home", "document", "1", Permissions_Policy=f"usb={to}")] for to in ("*", "()")
    )
    assert ["different policy" in each["reason"] for each in check_files(tmp_path, *files)["unchecked"]] == [True]
