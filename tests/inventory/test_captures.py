"""`diff` of two captures, and the inventory of one, as evidence about a payment page."""

import csv
import io

import pytest
from loopback import reply
from support import run, run_json

from embedlint.core.digests import written_hash

FORM = '<!doctype html><a href="/about">About</a><input autocomplete="cc-number">\n'
OWN, INLINE = '<script src="/app.js"></script>\n', "<script>start()</script>\n"
HEADERS = {"Permissions-Policy": "tools=()", "Strict-Transport-Security": "max-age=600"}


def script(code):
    return reply(code, headers={"Content-Type": "text/javascript"})


@pytest.fixture
def capture(tmp_path, serve):
    """Return a function that saves a capture of the shop, with some of its responses replaced."""
    vendor_code = ["pay()"]
    vendor = serve({"/pay.js": lambda request: script(vendor_code[0])})
    tags = f'{OWN}<script src="{vendor.url.rstrip("/")}/pay.js"></script>\n'

    def save(name, inline=INLINE, own="shop()", pay="pay()", headers=HEADERS, about=INLINE, pages=()):
        vendor_code[0] = pay
        checkout = reply(FORM + tags + inline, headers=headers)
        responses = {"/checkout": checkout, "/about": about, "/app.js": script(own), "/more.js": script("more()")}
        site = serve({"/": '<a href="/checkout">Pay</a>', **responses, **dict(pages)})
        run(tmp_path, "crawl", site.url, "--save", name)
        return name

    return save


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        ({"own": "shop(); skim()"}, "the code of the script /app.js has changed"),
        ({"pay": "pay(); skim()"}, "/pay.js has changed"),
        ({"inline": INLINE + "<script>skim()</script>"}, "a new inline script at line 5"),
        ({"inline": "<script>start(); skim()</script>"}, "the inline script at line 4 has changed"),
        ({"inline": INLINE + '<img src="" onerror="skim()">'}, "a new event handler"),
        ({"inline": INLINE + '<script src="/more.js"></script>'}, "a new script of the site's own, /more.js"),
        ({"headers": HEADERS | {"Permissions-Policy": "tools=(self)"}}, "`tools` was off"),
        ({"headers": {"Permissions-Policy": "tools=()"}}, "`Strict-Transport-Security` was `max-age=600`, now not set"),
    ],
)
def test_a_change_on_a_payment_page_is_wider(tmp_path, capture, edit, message):
    [change] = run_json(tmp_path, "diff", capture("old.har"), capture("new.har", **edit))["changes"]
    assert (change["direction"], change["routes"], message in change["message"]) == ("wider", ["/checkout"], True)


def test_the_same_payment_page_is_no_change_whatever_other_pages_run(tmp_path, capture):
    sides = capture("old.har"), capture("new.har", about="<script>other()</script>")
    assert run_json(tmp_path, "diff", *sides)["changes"] == []


def test_a_payment_page_that_is_no_longer_captured_is_wider(tmp_path, capture):
    sides = capture("old.har"), capture("new.har", pages={"/checkout": reply("Gone", 404)})
    result = run(tmp_path, "diff", *sides, "--fail-on", "wider")
    assert (result.status, "`/checkout` is not in the new capture" in result.out) == (1, True)


def test_the_inventory_lists_every_script_with_its_digest(tmp_path, capture):
    rows = csv.DictReader(io.StringIO(run(tmp_path, "map", capture("site.har"), "--format", "csv").out))
    assert {row["means"]: row["digest"] for row in rows} == {
        means: written_hash(code, "sha384")
        for means, code in (("own", b"shop()"), ("unpinned", b"pay()"), ("inline", b"start()"))
    }


@pytest.mark.parametrize("sandbox", ["", 'sandbox="allow-scripts"'])
def test_what_a_vendors_frame_loads_is_not_the_sites_business(tmp_path, serve, sandbox):
    vendor = serve({"/": '<p>Chat</p><script src="/chat.js"></script>', "/chat.js": script("chat()")})
    site = serve({"/": f'<iframe src="{vendor.url}" {sandbox}></iframe>'})
    (tmp_path / ".embedlint.yaml").write_text("approved: {scripts: {}}")
    report = run_json(tmp_path, "crawl", site.url)
    assert (report["findings"], report["summary"]["checked"]) == ([], 3)
