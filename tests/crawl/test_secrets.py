"""What a report quotes and a saved HAR file keeps: no token, and all that the verdicts depend on."""

import json
import re
import shutil
from base64 import b64encode
from hashlib import sha256, sha384
from pathlib import Path

import pytest
from loopback import CLOSED, links, reply, script
from support import CONFORMANCE, run, run_json

from embedlint.cli.output import FORMATS
from embedlint.core.tokens import is_opaque
from embedlint.crawl.har_reader import read_har
from embedlint.pages.capture import model_of
from embedlint.project.settings import Settings

SECRET = "AbC123xyzQQ991"
FAULT = '<iframe src="/widget" allow="tools"></iframe>'
PROPS = json.dumps({"props": {"csrf_token": SECRET, "x": SECRET}}, separators=(",", ":")).replace('"', "&quot;")
REGISTER = 'document.modelContext.registerTool({name: "look", description: user.text, execute() {}})'


def everything_written(folder, *arguments):
    outputs = [f"--output={name}=report.{name}" for name in FORMATS]
    results = [run(folder, "crawl", *arguments, "-v", "--pedantic", "--save=site.har", *outputs)]
    results += (run(folder, "map", "site.har", f"--format={name}") for name in ("text", "json", "html", "csv"))
    assert "blocked-delegation" in results[0].out
    return "".join([*(one.out + one.err for one in results), *(file.read_text("utf-8") for file in folder.iterdir())])


@pytest.mark.parametrize(
    "page",
    [
        f'<div id="app" data-page="{PROPS}"></div>',
        f'<iframe src="/widget" allow="tools" data-page="{PROPS}"></iframe>',
        f"<iframe src=/widget allow=tools data-k={SECRET} onload=\"ready('{SECRET}')\"></iframe>",
        f'<iframe src="http://ann:{SECRET}@chat.example/" allow="tools"></iframe>',
        f'<iframe src="/widget?t={SECRET}" allow="tools"></iframe>',
        f'<iframe srcdoc="<p>{SECRET}</p>"></iframe>',
        *(f"<script>window.user = {json.dumps({name: SECRET})}</script>" for name in ("authorization", "private_key")),
        f'<script>window.user = {{q: "{SECRET}", text: "Looks."}}</script><script>{REGISTER}</script>',
        f'<script>const user = {{q: "{SECRET}"}}; {REGISTER}</script>',
        f'<script type="application/json">{{"anything": "{SECRET}"}}</script>',
        f'<script>self.__next_f.push([1, "{{\\"k\\":\\"{SECRET}\\"}}"])</script>',
        f'<!-- {SECRET} --><p title="{SECRET}">Your key is {SECRET}</p><textarea>{SECRET}</textarea>',
        f'<form toolname="a" tooldescription="A."><input name="q" value="{SECRET}"><input type=hidden value={SECRET}>',
        f'<img src="/i/{SECRET}.png"><meta http-equiv="x-session" content="{SECRET}">',
        '<script src="/config.js"></script>',
        links(f"/widget?k={SECRET}", f"/logout?t={SECRET}", f"/unsubscribe/{SECRET}", f"/invite/{SECRET}"),
    ],
)
def test_a_token_in_a_page_is_in_no_output(serve, tmp_path, page):
    config = script(f'window.settings = {{k: "{SECRET}"}}')
    site = serve({"/": reply(page + FAULT, headers=CLOSED), "/widget": "Widget", "/config.js": config})
    assert SECRET not in everything_written(tmp_path, site.url)


@pytest.mark.parametrize("start", [f"/?preview={SECRET}", f"/?{SECRET}", f"/preview/{SECRET}/"])
def test_a_token_in_the_start_url_is_in_no_output(serve, tmp_path, start):
    site = serve({start.partition("?")[0]: reply(FAULT, headers=CLOSED), "/widget": "Widget"})
    assert SECRET not in everything_written(tmp_path, site.url + start)


def test_a_saved_file_holds_no_text_of_the_page(serve, tmp_path):
    page = f'<h1>Ann Smith</h1><script>track("ann@shop.example")</script><a href="/ann">Profile</a>{FAULT}'
    written = everything_written(tmp_path, serve({"/": reply(page, headers=CLOSED)}).url, "--max-pages=1")
    assert re.findall(r"Smith|ann@|/ann|Profile", written) == []


@pytest.mark.parametrize("query", ["id=team:{}", "session={}-keynote", "sort_key={}", "page=2024-{}-report-v2"])
def test_pages_whose_names_are_in_hidden_fields_and_cookies_keep_their_names(serve, tmp_path, query):
    paths = [f"/wiki?{query.format(name)}" for name in ("alpha", "bravo", "delta")]

    def page(request):
        name = request.path.partition("=")[2]
        body = f'<form><input type="hidden" name="id" value="{name}"></form>' + (FAULT if "bravo" in name else "")
        return reply(body, headers={**CLOSED, "Set-Cookie": f"last={name}"})

    site = serve({"/": links(*paths), "/wiki": page, "/widget": "Widget"})
    report = run_json(tmp_path, "crawl", site.url, "--save=site.har")
    assert [(each["path"], each["routes"]) for each in report["findings"]] == [
        (site.url + paths[1], [site.url + paths[1]])
    ]
    assert run_json(tmp_path, "check", "site.har") == report


def test_pages_that_differ_only_in_a_token_stay_apart(serve, tmp_path):
    def page(request):
        return reply(FAULT if "AbC" in request.path else "Nothing", headers=CLOSED)

    site = serve({"/": links(f"/a?token={SECRET}", f"/a?token={SECRET[::-1]}"), "/a": page, "/widget": "Widget"})
    report = run_json(tmp_path, "crawl", site.url, "--save=site.har")
    assert [each["rule"] for each in report["findings"]] == ["blocked-delegation"]
    assert run_json(tmp_path, "check", "site.har") == report


@pytest.mark.parametrize("word", ["team:alpha", "get_s3_bucket", "XMLHttpRequest", "getElementById", "col-md-12 w-50"])
def test_words_are_no_tokens(word):
    assert not is_opaque(word)


def test_hashes_are_judged_by_the_code_as_it_was_sent(serve, tmp_path):
    def digest(algorithm, code):
        return f"{algorithm().name}-{b64encode(algorithm(code.encode()).digest()).decode()}"

    inline, handler, file = f'var csrf_token = "{SECRET}"; start()', f"go('{SECRET}')", f'var key = "{SECRET}"'
    policy = f"script-src 'self' 'unsafe-hashes' '{digest(sha256, inline)}' '{digest(sha256, handler)}'"
    tags = (f'<script src="/a.js" integrity="{digest(sha384, code)}"></script>' for code in (file, "other"))
    page = "\n".join([f"<script>{inline}</script>", "<script>refused()</script>", *tags, f'<b onclick="{handler}">'])
    site = serve({"/": reply(page, headers={"Content-Security-Policy": policy}), "/a.js": script(file)})
    report = run_json(tmp_path, "crawl", site.url, "--save=site.har")
    assert [(each["rule"], each["line"]) for each in report["findings"]] == [
        ("blocked-script", 2),
        ("blocked-script", 4),
    ]
    assert run_json(tmp_path, "check", "site.har") == report
    saved = (tmp_path / "site.har").read_text()
    assert (policy in saved, SECRET in saved, "refused" in saved) == (True, False, False)
    (loaded,) = model_of(read_har(str(tmp_path / "site.har")), Settings()).pages
    digests = [load.script.digests[0] for load in loaded.views[0].window.scripts]
    assert digests == [digest(sha256, code) for code in (inline, "refused()", file, file)]


def test_a_saved_file_gives_the_verdicts_of_the_whole_pages(serve, tmp_path):
    """Every HTML file of the project cases is served, under a policy that refuses much."""
    cases = "".join(path.read_text("utf-8") for path in sorted(CONFORMANCE.glob("*.md")))
    pages = dict.fromkeys(re.findall(r"(?ms)^```html \S+\.html\n(.*?)^```$", cases))
    policy = {
        "Permissions-Policy": "camera=(), geolocation=(), payment=()",
        "Cross-Origin-Opener-Policy": "same-origin",
    }
    routes = {f"/{number}": reply(page, headers=policy) for number, page in enumerate(pages)}
    site = serve({"/": links(*routes), **routes})
    report = run_json(tmp_path, "crawl", site.url, "--pedantic", "--save=site.har")
    saved = run_json(tmp_path, "check", "site.har", "--pedantic")
    assert len(report["findings"]) > 50
    assert saved["findings"] == report["findings"]


def test_a_file_and_a_baseline_of_the_first_release_still_work(tmp_path):
    shutil.copytree(Path(__file__).parent / "released", tmp_path, dirs_exist_ok=True)
    report = run_json(tmp_path, "check", "site.har")
    assert [(each["rule"], each["line"]) for each in report["findings"]] == [
        ("blocked-script", 3),
        ("blocked-delegation", 2),
        ("exposed-consequential-tool", 3),
        ("sensitive-route", 1),
    ]
    assert [each["path"].rpartition("/")[2] for each in report["unchecked"]] == ["broken", "orders"]
    assert run(tmp_path, "check", "site.har", "--baseline=baseline.json", "--strict").status == 0
