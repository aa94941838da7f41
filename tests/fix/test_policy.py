"""`embedlint policy`."""

import json
import re
import subprocess
import sys
from importlib.util import find_spec

import pytest
from conformance import record_servers
from fix.sample_sites import HOME, LOGIN, SITES
from loopback import chromium_page, reply
from support import WITH_A_TOOL, needs, run, run_json, sent, write

from embedlint.data.powerful_features import POWERFUL

CLOSED = ", ".join(f"{feature}=()" for feature in POWERFUL)
CALL = '<iframe src="https://call.example/room" allow="camera; microphone; fullscreen"></iframe>'
TOOL = 'document.modelContext.registerTool({name: "look", description: "Looks.", execute() {}});'
SITE = {"index.html": HOME, "_headers": "/*\n  X-Frame-Options: DENY\n"}


def texts(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def exceptions(policy):
    """Return the entries that are not switched off. One that is left out of the header is `None`."""
    entries = dict(entry.split("=", 1) for entry in policy.split(", "))
    return {feature: entries.get(feature) for feature in POWERFUL if entries.get(feature) != "()"}


@pytest.mark.parametrize("stack", SITES)
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_writing_ends_at_no_findings_and_changes_nothing_the_second_time(tmp_path, stack, line_end):
    files = {name: text.replace("\n", line_end).encode() for name, text in SITES[stack].items()}
    before = texts(write(tmp_path, files | {"call.html": CALL.encode()} if stack.startswith("nginx") else files))
    assert run(tmp_path, "policy").status == 0
    assert texts(tmp_path) == before
    assert run(tmp_path, "policy", "--write").status == 0
    assert run_json(tmp_path)["findings"] == []
    written = texts(tmp_path)
    for path in (path for path in before if b"\r\n" in before[path]):
        assert written[path].count(b"\n") == written[path].count(b"\r\n")
    assert "nothing to change" in run(tmp_path, "policy", "--write").out
    assert texts(tmp_path) == written


@pytest.mark.parametrize("stack", SITES)
def test_an_origin_is_quoted_rightly_on_each_stack(tmp_path, stack):
    files = {name: text.replace("<form", f"{CALL}<form") for name, text in SITES[stack].items()}
    files |= {name: text.replace("<p>Hello</p>", CALL) for name, text in files.items() if name.endswith(".jsx")}
    run(write(tmp_path, files | {"call.html": CALL}), "policy", "--write")
    assert run_json(tmp_path)["findings"] == []
    assert 'camera=(self "https://call.example")' in run(tmp_path, "headers", "/login", "/login/", "/login.html").out


def script(code):
    return {"index.html": f"<html><script>{code}</script></html>"}


@pytest.mark.parametrize(
    ("files", "expected", "place"),
    [
        ({}, {}, ""),
        (script("navigator.mediaDevices.getUserMedia({audio: true})"), {"microphone": "(self)"}, "index.html:1"),
        (script(TOOL), {"tools": "(self)"}, "index.html:1"),
        (
            {"index.html": CALL},
            dict.fromkeys(("camera", "microphone"), '(self "https://call.example")'),
            "index.html:1",
        ),
        ({"index.html": '<iframe src="/a" allow="usb; camera \'none\'"></iframe>'}, {"usb": "(self)"}, "index.html:1"),
        ({"index.html": '<iframe src="{{ url }}" allow="camera"></iframe>'}, {"camera": None}, "index.html:1"),
        ({"index.html": '<iframe src="http://localhost:3000" allow="usb"></iframe>'}, {"usb": None}, "index.html:1"),
        ({"unused.js": "navigator.geolocation.watchPosition(show)"}, {"geolocation": "(self)"}, "unused.js:1"),
        ({"vendor/a.min.js": "n=navigator.hid;n.getDevices()"}, {"hid": "(self)"}, "vendor/a.min.js:1"),
        ({"a.py": """HTML = '<iframe src="%s" allow="usb">'"""}, {"usb": None}, "a.py:1"),
        ({"package.json": '{"dependencies": {"react-qr-reader": "3"}}'}, {"camera": "(self)"}, "package.json:1"),
        ({"a.js": "// navigator.usb.getDevices()", "tests/a.js": "navigator.usb.getDevices()"}, {}, ""),
        ({"README.md": "Call `navigator.usb.getDevices()`."}, {}, ""),
    ],
)
def test_only_what_may_be_needed_is_left_on(tmp_path, files, expected, place):
    result = run(write(tmp_path, SITE | files), "policy", "--write")
    assert exceptions(sent(tmp_path, {}, "/")[0]) == expected
    assert place in result.out


def test_a_vendors_frame_keeps_what_it_needs(tmp_path):
    page = '<script src="https://js.stripe.com/v3/"></script><script>Stripe("pk").paymentRequest({})</script>'
    run(write(tmp_path, SITE | {"index.html": page}), "policy", "--write")
    (entry,) = exceptions(sent(tmp_path, {}, "/")[0]).items()
    assert entry[0] == "payment" and "self" in entry[1] and '"https://js.stripe.com"' in entry[1]


def test_a_frame_whose_allow_is_computed_keeps_everything_but_tools(tmp_path):
    page = '<iframe src="https://a.example" allow="{{ features }}"></iframe>'
    result = run(write(tmp_path, SITE | {"index.html": page}), "policy", "--write")
    assert exceptions(sent(tmp_path, {}, "/")[0]) == dict.fromkeys(POWERFUL[1:], '(self "https://a.example")')
    assert "`allow` is computed" in result.out


def test_each_site_of_a_repository_gets_its_own_header(tmp_path):
    camera = script("navigator.mediaDevices.getUserMedia({video: true})")
    sites = {"a": SITE | camera, "b": SITE}
    run(write(tmp_path, {f"{site}/{name}": sites[site][name] for site in sites for name in SITE}), "policy", "--write")
    assert ["camera=(self)" in (tmp_path / site / "_headers").read_text() for site in sites] == [True, False]


def test_a_present_header_is_narrowed_in_place_and_never_widened(tmp_path):
    headers = "/*\n  Permissions-Policy: fullscreen=(self), usb=*, camera=()\n"
    camera = script("navigator.mediaDevices.getUserMedia({video: true})")
    result = run(write(tmp_path, SITE | camera | {"_headers": headers}), "policy", "--write")
    assert (result.status, "Left to do at index.html:1" in result.out) == (1, True)
    (policy,) = sent(tmp_path, {}, "/")
    assert policy.startswith("fullscreen=(self), usb=(), camera=(), tools=()")
    assert (tmp_path / "_headers").read_text().count("Permissions-Policy") == 1


def test_a_site_with_tools_and_a_header_is_told_how_to_close_its_sensitive_pages(tmp_path):
    files = script(TOOL) | {"login.html": LOGIN, "netlify.toml": "", "_headers": "/*\n  Permissions-Policy: usb=()\n"}
    result = run(write(tmp_path, files), "policy", "--write")
    lines = re.search(r"at the end of _headers:\n(.*\n.*\n)", result.out)[1]
    assert result.status == 1
    write(tmp_path, {"_headers": (tmp_path / "_headers").read_text() + re.sub("(?m)^  ", "", lines)})
    assert run_json(tmp_path)["findings"] == []


def test_a_config_that_cannot_be_edited_is_left_alone_and_the_lines_are_printed(tmp_path):
    files = SITES["next"] | {"next.config.js": 'module.exports = require("./config/next");\n'}
    before = texts(write(tmp_path, files | {"config/next.js": "module.exports = {};"}))
    result = run(tmp_path, "policy", "--write")
    assert (result.status, texts(tmp_path)) == (1, before)
    assert json.dumps(CLOSED) in result.out


PROBE = """async () => {
    const stall = (name) => new Promise((_, failed) => setTimeout(failed, 20000, Error(`${name} did not answer`)));
    const works = async (call) => { try { await call(); return true; } catch { return false; } };
    const position = () => new Promise((found, failed) =>
        navigator.geolocation.getCurrentPosition(found, failed, {maximumAge: 1e9}));
    const calls = {
        camera: () => navigator.mediaDevices.getUserMedia({video: true}),
        microphone: () => navigator.mediaDevices.getUserMedia({audio: true}),
        geolocation: position,
        usb: () => navigator.usb.getDevices(),
        hid: () => navigator.hid.getDevices(),
        serial: () => navigator.serial.getPorts(),
        payment: () => new PaymentRequest([{supportedMethods: location.origin.replace("http:", "https:")}],
            {total: {label: "a", amount: {currency: "EUR", value: "1"}}}),
        tools: () => document.modelContext.registerTool({name: "probe", description: "Probes.", execute() {}}),
    };
    const working = [];
    for (const name in calls) if (await Promise.race([works(calls[name]), stall(name)])) working.push(name);
    return {working, allowed: document.featurePolicy.allowedFeatures()};
}"""
PROBED = {"camera", "microphone", "geolocation", "usb", "hid", "serial", "payment", "tools"}
SAMPLES = [
    ("", "", set(), set()),
    ("navigator.geolocation.watchPosition(() => {}); navigator.usb.getDevices();", "", {"geolocation", "usb"}, set()),
    (TOOL, "", {"tools"}, set()),
    ("navigator.hid.getDevices()", "camera; microphone", {"hid", "camera", "microphone"}, {"camera", "microphone"}),
]


def test_in_chromium_what_a_site_uses_works_and_the_rest_is_refused(tmp_path, serve):
    servers = {name: serve({"/frame": HOME}) for name in ("site", "partner", "stranger")}
    flags = ["--use-fake-device-for-media-stream", "--use-fake-ui-for-media-stream", "--enable-features=WebMCPTesting"]
    origins = {name: server.url for name, server in servers.items()}
    with chromium_page(*flags) as page:
        page.context.grant_permissions(["camera", "microphone", "geolocation"])
        page.context.set_geolocation({"latitude": 1, "longitude": 1})
        for number, (code, allow, in_page, in_frame) in enumerate(SAMPLES):
            html = f'<html><script>{code}</script><iframe src="https://partner.example/frame" allow="{allow}"></iframe>'
            folder = write(tmp_path / str(number), SITE | {"index.html": html})
            assert run(folder, "policy", "--write").status == 0
            html += f'<iframe src="{origins["stranger"]}/frame" allow="{"; ".join(POWERFUL)}"></iframe>'
            html, policy = (
                text.replace("https://partner.example", origins["partner"]) for text in (html, *sent(folder, {}, "/"))
            )
            servers["site"].routes["/"] = reply(html, headers={"Permissions-Policy": policy})
            page.goto(origins["site"])
            for name, expected in (("site", in_page), ("partner", in_frame), ("stranger", set())):
                seen = next(frame for frame in page.frames if frame.url.startswith(f"{origins[name]}/")).evaluate(PROBE)
                assert set(seen["working"]) == expected & PROBED, (number, name)
                assert set(seen["allowed"]) & set(POWERFUL) == expected, (number, name)


@pytest.mark.parametrize(
    "stack", ["nginx", "nginx-with-other-headers", "nginx-single-page", "apache", "htaccess", "caddy"]
)
def test_the_real_server_sends_the_written_header(tmp_path, serve, stack):
    server = "apache" if stack == "htaccess" else stack.partition("-")[0]
    programs = needs(record_servers.find_servers([])[server], server)
    files = {
        name: text.replace("/srv/", "/srv/site/").replace("shop.example", ":80") for name, text in SITES[stack].items()
    }
    run(write(tmp_path, files | WITH_A_TOOL | {"public/call.html": CALL}), "policy", "--write")
    urls = ["http://localhost/login.html", "http://localhost/admin/", "http://localhost/call.html"]
    answers = record_servers.run_case(
        tmp_path, server, programs[max(programs)], urls, serve({}).url.removeprefix("http://")
    )
    assert [answer["headers"]["permissions-policy"] for answer in answers] == [
        [line] for line in sent(tmp_path, {}, *urls)
    ]


ASK_APPLICATION = {
    "flask": "import app; print(app.create_app().test_client().get('/login').headers['Permissions-Policy'])",
    "fastapi": "import app, fastapi.testclient as testing\n"
    "print(testing.TestClient(app.app).get('/login').headers['Permissions-Policy'])",
    "django": "import django, django.conf, django.test, shop.settings as own\n"
    "django.conf.settings.configure(ROOT_URLCONF=own.ROOT_URLCONF, MIDDLEWARE=own.MIDDLEWARE, ALLOWED_HOSTS=['*'])\n"
    "django.setup(); print(django.test.Client().get('/login')['Permissions-Policy'])",
}


@pytest.mark.parametrize("stack", ASK_APPLICATION)
def test_the_real_framework_sends_the_written_header(tmp_path, stack):
    needs(find_spec(stack), stack)
    run(write(tmp_path, SITES[stack] | WITH_A_TOOL), "policy", "--write")
    done = subprocess.run([sys.executable, "-c", ASK_APPLICATION[stack]], cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout.strip() == CLOSED, done.stderr


WITH_EXCEPTIONS = [
    *("nginx", "nginx-with-other-headers", "nginx-single-page", "caddy", "netlify", "headers-file", "cloudflare"),
    *("vercel", "firebase", "next", "next-with-headers", "nuxt", "sveltekit", "astro", "express", "hono"),
    *("fastify", "flask", "fastapi", "django", "laravel", "symfony"),
]


@pytest.mark.parametrize("stack", WITH_EXCEPTIONS)
def test_a_site_with_tools_keeps_them_except_on_its_sensitive_pages(tmp_path, stack):
    result = run(write(tmp_path, SITES[stack] | WITH_A_TOOL), "policy", "--write")
    assert (result.status, run_json(tmp_path)["findings"]) == (0, []), result.out
    assert "tools=(self)" in run(tmp_path, "headers", "/").out
    assert "nothing to change" in run(tmp_path, "policy").out


@pytest.mark.parametrize(
    "files",
    [
        {".embedlint.yaml": "sites:\n  - headers: {/*: {Permissions-Policy: camera=()}}\n"},
        {"nginx.conf.template": "server { root /srv/public; add_header Permissions-Policy '${POLICY}'; }"},
        {"app.js": 'require("express")().get("/login", (req, res) => res.set("Permissions-Policy", f()).send("<p>"))'},
    ],
)
def test_a_header_that_is_stated_or_computed_is_not_written_over(tmp_path, files):
    before = texts(write(tmp_path, {"public/login.html": LOGIN} | files))
    run(tmp_path, "--fix", "--unsafe-fixes")
    assert (run(tmp_path, "policy", "--write").status, texts(tmp_path)) == (1, before)


def test_an_odd_host_is_never_written_into_code(tmp_path):
    frame = """<iframe src="https://a'$b.example/" allow="camera https://c.example/'$d"></iframe>"""
    run(write(tmp_path, SITES["laravel"] | {"resources/views/login.blade.php": frame}), "policy", "--write")
    assert exceptions(sent(tmp_path, {}, "/login")[0]) == {"camera": None}


def test_the_application_is_preferred_to_a_config_that_production_may_not_use(tmp_path):
    htaccess = "RewriteEngine On\nRewriteCond %{REQUEST_FILENAME} !-f\nRewriteRule ^ index.php [L]\nHeader set A b\n"
    run(
        write(tmp_path, SITES["laravel"] | {"public/.htaccess": htaccess, "public/index.php": "<?php"}),
        "policy",
        "--write",
    )
    assert (tmp_path / "public/.htaccess").read_text() == htaccess
    assert sent(tmp_path, {}, "/login") == [CLOSED]
