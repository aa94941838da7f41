"""What a crawl fetches, what it leaves alone, and what it makes of it."""

import gzip
import json
from base64 import b64encode
from hashlib import sha384

import pytest
from loopback import CLOSED, SIGN_IN, links, redirect, reply, script
from support import run, run_json, write


@pytest.fixture
def crawl(tmp_path):
    return lambda site, *flags: run_json(tmp_path, "crawl", site.url, *flags)


@pytest.fixture
def pages(tmp_path):
    """The paths that a crawl takes for pages."""

    def crawled(site, *flags):
        run_json(tmp_path, "crawl", site.url, "--save", "site.har", *flags)
        return sorted(page["url"].removeprefix(site.url) for page in run_json(tmp_path, "map", "site.har")["pages"])

    return crawled


def rules(report):
    return sorted(finding["rule"] for finding in report["findings"])


def reasons(report):
    return " | ".join(item["reason"] for item in report["unchecked"])


def sitemap(tag, *urls):
    entries = "".join(f"<url><loc>{url}</loc></url>" for url in urls)
    return f'<?xml version="1.0"?><{tag} xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{entries}</{tag}>'


def test_follows_links_on_its_own_origin_once_each(serve, pages):
    other = serve({"/": "elsewhere"})
    home = links("a", "/a#top", other.url, "mailto:a@b.example", "javascript:go()", "/manual.pdf", "/moved")
    site = serve({"/": home, "/a": '<BASE HREF="/in/"><A HREF=b>b</A>', "/in/b": links("/"), "/moved": redirect("/c")})
    site.routes["/c"] = '<meta http-equiv="Refresh" content="0; URL=/d">'
    site.routes["/d"] = "end"
    assert pages(site) == ["/", "/a", "/c", "/d", "/in/b"]
    assert len(site.paths) == len(set(site.paths))
    assert "/manual.pdf" not in site.paths
    assert other.requests == []


def test_a_page_with_no_content_type_is_sniffed(serve, pages):
    home, text = reply("\n" + links("/text"), kind=""), reply("plain", kind="")
    assert pages(serve({"/": home, "/text": text})) == ["/"]


def test_follows_sitemaps_from_robots_through_an_index(serve, pages):
    site = serve({"/": "home", "/listed": "listed"})
    site.routes |= {
        "/robots.txt": reply("Sitemap: https://production.example/index.xml", kind="text/plain"),
        "/index.xml": reply(sitemap("sitemapindex", f"{site.url}/part.gz", f"{site.url}/index.xml"), kind="text/xml"),
        "/part.gz": reply(gzip.compress(sitemap("urlset", f"{site.url}/listed").encode()), kind="application/gzip"),
    }
    assert pages(site) == ["/", "/listed"]


def test_a_sitemap_that_names_the_production_host_is_read_as_paths(serve, pages):
    listed = reply(sitemap("urlset", "https://production.example/listed"), kind="text/xml")
    assert pages(serve({"/": "home", "/sitemap.xml": listed, "/listed": "listed"})) == ["/", "/listed"]


def test_tries_the_usual_and_the_configured_sensitive_paths(serve, crawl, tmp_path):
    write(tmp_path, {".embedlint.yaml": "sensitive-routes: [/vault/*]"})
    site = serve({"/": "home", "/admin": "Users", "/vault": "Keys", "/login": reply(SIGN_IN, headers=CLOSED)})
    (finding,) = crawl(site)["findings"]
    assert (finding["rule"], finding["routes"]) == ("sensitive-route", [f"{site.url}/admin", f"{site.url}/vault"])


@pytest.mark.parametrize(
    "catch_all",
    [
        "<div id=app></div>",
        lambda request: f"<h1>Nothing at {request.path}</h1>",
        lambda request: f"<p data-request=r{len(request.server.requests)}>Sorry</p>",
        lambda request: "<p>Sorry</p>" if request.path.endswith("/") else redirect(f"{request.path}/"),
        redirect("/"),
    ],
)
def test_a_catch_all_is_no_admin_page(serve, pages, catch_all):
    assert pages(serve({"/": "home", "/login": SIGN_IN, "*": catch_all})) == ["/", "/login"]


def test_the_sign_in_page_that_unknown_paths_lead_to_is_a_page(serve, pages):
    assert pages(serve({"/": "home", "/login": SIGN_IN, "*": redirect("/login")})) == ["/", "/login"]


def test_never_asks_to_sign_out_or_delete(serve, crawl):
    acting = ["/logout", "/users/sign_out", "/a/1/delete", "/cart?action=remove", "/api/deleteItem", "/Log-Off.aspx"]
    home = links(*acting, "/indirect", "/delivery", "/seen-first") + (
        '<a href="/bye"><b>Sign out</b></a><a href="/posts/1" data-method="delete">x</a><a href="/list">Cancel</a>'
        '<a href="/x/7" aria-label="Delete post"><svg></svg></a><a href="/seen-first">Log out</a>'
        '<iframe src="/logout"></iframe><form action="/orders/1"><button>Delete</button></form>'
    )
    site = serve({"/": home, "/indirect": redirect("/logout"), "/delivery": "ok", "/list": "ok"})
    assert "may sign out or delete" in reasons(crawl(site))
    assert set(site.paths).isdisjoint([*acting, "/bye", "/posts/1", "/x/7", "/seen-first", "/orders/1"])
    assert {"/delivery", "/list"} <= set(site.paths)
    assert {request.method for request in site.requests} == {"GET"}


def test_checks_both_sides_of_a_frame(serve, crawl):
    widget = serve({"/": reply("widget", headers={"X-Frame-Options": "DENY"})})
    assert rules(crawl(serve({"/": f'<iframe src="{widget.url}/"></iframe>'}))) == ["blocked-frame"]


def test_reads_bundles_and_what_they_import(serve, crawl):
    chunk = (
        'const e={name:"pay",description:"Pays.",annotations:{consequentialHint:!0},execute(){}};'
        'export function r(){document.modelContext.registerTool(e,{exposedTo:["https://partner.example"]})}'
    )
    bundle = script('import{r as t}from"./chunk.js";t();')
    site = serve({"/": '<script type="module" src="/a/main.min.js"></script>', "/a/main.min.js": bundle})
    site.routes["/a/chunk.js"] = script(chunk)
    (finding,) = crawl(site)["findings"]
    assert (finding["rule"], finding["path"]) == ("exposed-consequential-tool", f"{site.url}/a/chunk.js")


@pytest.mark.parametrize(
    ("served", "cause"),
    [
        (script("run()"), None),
        (script(gzip.compress(b"run()"), {"Content-Encoding": "gzip", "Access-Control-Allow-Origin": "*"}), None),
        (lambda request: script("run()", {"Access-Control-Allow-Origin": request.headers["Origin"]}), None),
        (script("changed()"), "its bytes do not match the hash"),
        (script("run()", {}), "Access-Control-Allow-Origin"),
        (script("run()", {"Vary": "Origin"}), "Access-Control-Allow-Origin"),
    ],
)
def test_verifies_hashes_and_cors_against_the_real_response(serve, crawl, served, cause):
    cdn, digest = serve({"/a-1.0.0.js": served}), b64encode(sha384(b"run()").digest()).decode()
    page = f'<script src="{cdn.url}/a-1.0.0.js" integrity="sha384-{digest}" crossorigin></script>'
    found = crawl(serve({"/": page}))["findings"]
    assert [(each["rule"], cause in each["message"]) for each in found] == ([("blocked-script", True)] if cause else [])


def test_what_the_sites_own_code_computes_is_unchecked(serve, crawl):
    code = (
        'const f = document.createElement("iframe"); f.src = settings.url; f.allow = "tools"; document.body.append(f)'
    )
    vendor = serve({"/tag.js": script(code)})
    site = serve({"/": f'<script src="/app.js"></script><script src="{vendor.url}/tag.js"></script>'})
    site.routes["/app.js"] = script(code)
    (note,) = crawl(site)["unchecked"]
    assert (note["path"], "--browser" in note["remedy"]) == (f"{site.url}/app.js", True)


def test_one_cause_on_500_pages_is_one_finding(serve, tmp_path):
    cdn = serve({"*": script()})
    paths = [f"/item/{number}" for number in range(499)]

    def page(request):
        nonce = b64encode(sha384(request.path.encode()).digest()[:12]).decode()
        headers = {
            "Permissions-Policy": "camera=(); tools=()",
            "Content-Security-Policy": f"script-src 'nonce-{nonce}'",
        }
        body = f'<h1>{request.path}</h1><script nonce="{nonce}" src="{cdn.url}/a-1.0.0.js"></script>'
        body += f'<script src="{cdn.url}/b-1.0.0.js?page={request.path}" nonce="{nonce}"></script>' + SIGN_IN
        body += (
            f'<script>track("{request.path}")</script><iframe src="{cdn.url}/?from={request.path}" allow="usb, hid">'
        )
        return reply(links(*paths if request.path == "/" else ()) + body, headers=headers)

    result = run(tmp_path, "crawl", serve(dict.fromkeys(["/", *paths], page)).url)
    headings = [line.partition(":")[0] for line in result.out.splitlines() if line.startswith(("error", "warning"))]
    expected = ["blocked-script", "invalid-allow", "invalid-policy", "sensitive-route", *["unpinned-script"] * 2]
    assert sorted(headings) == [f"error[{rule}]" for rule in expected]
    assert result.out.count("affects: 500 ") == 6
    assert len(result.out.splitlines()) < 100
    assert cdn.paths.count("/a-1.0.0.js") == 1


@pytest.mark.parametrize(
    ("routes", "message"),
    [
        ({"*": reply("no", 401)}, "sign-in wall"),
        ({"*": reply("down", 500)}, "it answers 500"),
        ({"*": redirect("/login"), "/login": reply(SIGN_IN, headers=CLOSED)}, "sign-in wall"),
        (
            {
                "*": redirect("/sso"),
                "/sso": reply(SIGN_IN + links("/forgot-password"), headers=CLOSED),
                "/forgot-password": reply("?", headers=CLOSED),
            },
            "sign-in wall",
        ),
        ({"*": reply(SIGN_IN, headers=CLOSED)}, "sign-in wall"),
        ({"*": redirect("https://sso.example/")}, "sign-in wall"),
        ({"/": reply("{}", kind="application/json")}, "not an HTML page"),
    ],
)
def test_a_crawl_that_never_gets_in_exits_2(serve, tmp_path, routes, message):
    result = run(tmp_path, "crawl", serve(routes).url)
    assert result.status == 2
    assert message in result.err


def test_a_site_that_is_only_a_sign_in_page_has_that_page_judged(serve, tmp_path):
    result = run(tmp_path, "crawl", serve({"*": redirect("/login"), "/login": SIGN_IN}).url)
    assert (result.status, "error[sensitive-route]" in result.out, "sign-in wall" in result.err) == (1, True, True)


def test_a_sign_in_box_on_every_page_is_no_wall(serve, tmp_path):
    site = serve({"/": redirect("/en/"), "/en/": f"Teas{SIGN_IN}{links('/en/about')}", "/en/about": f"Story{SIGN_IN}"})
    result = run(tmp_path, "crawl", site.url)
    assert (result.status, result.err) == (1, "")


def test_one_sign_in_page_in_several_languages_is_one_finding(serve, crawl):
    paths = ["/de/login", "/en/login"]
    site = serve({"/": links(*paths), **dict.fromkeys(paths, SIGN_IN)})
    assert [each["routes"] for each in crawl(site)["findings"]] == [[site.url + path for path in paths]]


def test_a_sign_in_page_that_was_asked_for_is_linted(serve, tmp_path):
    assert run(tmp_path, "crawl", serve({"/login": SIGN_IN}).url + "/login").status == 1


def test_limits_on_pages_and_depth(serve, pages, crawl):
    site = serve({"/": links("/1"), **{f"/{number}": links(f"/{number + 1}") for number in range(1, 9)}})
    assert pages(site, "--max-pages", "3") == pages(site, "--max-depth", "2") == ["/", "/1", "/2"]
    assert "stopped at 3 pages" in reasons(crawl(site, "--max-pages", "3"))
    assert "past 2 steps" in reasons(crawl(site, "--max-depth", "2"))


def test_the_limit_on_time_reports_what_was_seen(serve, crawl):
    site = serve({"/": reply(links("/stalls"), headers={"Permissions-Policy": "tools=();"})})
    site.routes["/stalls"] = lambda request: site.stopping.wait() and "late"
    report = crawl(site, "--max-time", "1.5", "--timeout", "600")
    assert rules(report) == ["invalid-policy"]
    assert "stopped after 1.5 s" in reasons(report)


def test_concurrency_is_a_ceiling(serve, crawl):
    busy, counts = [], []

    def page(request):
        busy.append(request)
        counts.append(len(busy))
        site.stopping.wait(0.01)
        busy.remove(request)
        return "page"

    paths = [f"/{number}" for number in range(20)]
    site = serve({"/": links(*paths), **dict.fromkeys(paths, page)})
    crawl(site, "--concurrency", "2")
    assert len(counts) == 20
    assert max(counts) <= 2


def test_include_exclude_and_robots(serve, pages):
    paths = ["/docs/a", "/docs/old/b", "/shop"]
    robots = reply(
        "User-agent: other\nDisallow: /\n\nUser-agent: *\nDisallow: /docs\nAllow: /docs/a$", kind="text/plain"
    )
    site = serve({"/": links(*paths), "/robots.txt": robots, **dict.fromkeys(paths, "page")})
    assert pages(site, "--include", "/docs/*", "--exclude", "*/old/*") == ["/", "/docs/a"]
    assert pages(site, "--robots") == ["/", "/docs/a", "/shop"]
    assert "/docs/old/b" not in site.paths
    assert pages(site) == ["/", *paths]


def test_an_endless_calendar_is_named_and_the_crawl_goes_on(serve, crawl):
    def month(request):
        number = int(request.path.rpartition("=")[2])
        return links(*(f"/events?month={number + step}" for step in (-12, -1, 1, 12)))

    site = serve({"/": links("/events?month=500", "/a"), "/events": month, "/a": links("/pay"), "/pay": SIGN_IN})
    report = crawl(site)
    assert "endless calendar" in reasons(report)
    assert rules(report) == ["sensitive-route"]
    assert len(site.requests) < 100


def test_a_saved_crawl_gives_the_same_report(serve, crawl, tmp_path):
    cdn = serve({"/a-1.0.0.js": script(b"// caf\xe9"), "/frame": redirect("/widget"), "/widget": "widget"})
    body = f'<script src="{cdn.url}/a-1.0.0.js" crossorigin integrity="sha384-{"A" * 64}"></script>'
    body += f'<iframe src="{cdn.url}/frame" allow="tools"></iframe>' + links("/login", "/broken")
    twice = [("Permissions-Policy", "camera=()"), ("Permissions-Policy", "tools=(self)")]
    site = serve({"/": reply(body, headers=twice), "/login": SIGN_IN, "/broken": reply("", 500)})
    report = crawl(site, "--save", "site.har")
    assert rules(report) == ["blocked-delegation", "blocked-script", "sensitive-route"]
    assert run_json(tmp_path, "check", "site.har") == report == crawl(site)
    assert json.loads((tmp_path / "site.har").read_bytes())["log"]["version"] == "1.2"


def test_a_baseline_holds_for_another_deployment(serve, tmp_path):
    cdn = serve({"/a-1.0.0.js": script()})
    routes = {"/": f'<script src="{cdn.url}/a-1.0.0.js"></script>', "/login": SIGN_IN}
    assert run(tmp_path, "crawl", serve(routes).url, "--baseline", "known.json", "--write-baseline").status == 0
    summary = run_json(tmp_path, "crawl", serve(routes).url, "--baseline", "known.json")["summary"]
    assert (summary["errors"], summary["suppressed"]) == (0, 2)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--max-pages", "0"], "must be at least 1"),
        (["--timeout", "nan"], "must be at least"),
        (["--save", "missing/site.har"], "there is no folder"),
        (["--baseline", "missing.json"], "there is no baseline"),
        (["--include", "docs"], "starts with `/`"),
        (["--ca-bundle", "missing.pem"], "there is no CA bundle"),
        (["ftp://127.0.0.1/"], "a whole http(s) URL"),
    ],
)
def test_wrong_flags_exit_2_before_any_request(serve, tmp_path, flags, message):
    site = serve({"/": "home"})
    result = run(tmp_path, "crawl", site.url, *flags)
    assert (result.status, site.requests) == (2, [])
    assert message in result.err
