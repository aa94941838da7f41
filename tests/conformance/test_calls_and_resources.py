"""Calls of tools and requests for resources: what the rules say, against what Chromium 156 was seen to do.

Each case holds the recorded answer. The live tests ask Chromium again.
"""

import importlib.util
import json
import shutil

import pytest
from support import findings, needs

TOOL = '{ name: "a", description: "A.", inputSchema: { type: "object" }, execute: () => "ok" }'
REGISTER = f"await document.modelContext.registerTool({TOOL});"
LIST = "const [tool] = await document.modelContext.getTools();"
CALL = f"{LIST} await document.modelContext.executeTool(tool, {{}});"
FORM = '<form toolname="a" tooldescription="A." onsubmit="event.preventDefault(); event.respondWith(1)" {}>{}</form>'
LISTEN = '{}.addEventListener("{}", () => {{ self.heard = true; }}); {} if (!self.heard) throw Error();'
ASKING = TOOL.replace('() => "ok"', "(input, client) => client.requestUserInteraction(() => 1)")

# Markup, code that throws where it does not work, and whether it works.
CALLS = {
    "object as input": ("", REGISTER + CALL, True),
    "string as input": ("", REGISTER + CALL.replace("{}", "JSON.stringify({})"), False),
    "name as tool": ("", REGISTER + 'await document.modelContext.executeTool("a", {});', False),
    "parsed schema": ("", f"{REGISTER}{LIST} JSON.parse(tool.inputSchema);", False),
    "testing interface": ("", f"{REGISTER} navigator.modelContextTesting.listTools();", False),
    "user interaction": ("", f"await document.modelContext.registerTool({ASKING});{CALL}", False),
    "unregister": ("", f"const made = {REGISTER} made.unregister();", False),
    "signal in the tool": (
        "",
        f"const stop = new AbortController(); {REGISTER.replace('name:', 'signal: stop.signal, name:')} stop.abort();"
        f"{LIST} if (tool) throw Error();",
        False,
    ),
    "change at the API": ("", LISTEN.format("document.modelContext", "toolchange", REGISTER + LIST), True),
    "change at the window": ("", LISTEN.format("window", "toolchange", REGISTER + LIST), False),
    "activation at the API": ("", LISTEN.format("document.modelContext", "toolactivated", REGISTER + CALL), True),
    "activation at the document": ("", LISTEN.format("document", "toolactivated", REGISTER + CALL), False),
    "form that submits itself": (FORM.format("toolautosubmit", '<input name="q">'), CALL, True),
    "form with no button": (FORM.format("", '<input name="q">'), CALL, False),
    "form with a plain button": (FORM.format("", '<button type="button">Go</button>'), CALL, False),
    "nameless required field": (FORM.format("toolautosubmit", "<input required>"), CALL, False),
    "nameless field with a value": (FORM.format("toolautosubmit", '<input required value="1">'), CALL, True),
    "nameless field, not validated": (FORM.format("toolautosubmit novalidate", "<input required>"), CALL, True),
}

SOCKET = '<script>new WebSocket("wss://live.example/feed");</script>'
WORKER = '<script>new Worker(URL.createObjectURL(new Blob([""])));</script>'
POST = '<form action="https://list.example/" target="out"></form><script>document.forms[0].submit();</script>'
# A policy, markup, and whether the policy lets it through.
RESOURCES = [
    ("connect-src wss://live.example", SOCKET, True),
    ("connect-src ws:", SOCKET, True),
    ("connect-src *", SOCKET, True),
    ("connect-src https://live.example", SOCKET, False),
    ("connect-src https:", SOCKET, False),
    ("connect-src live.example", SOCKET, False),
    ("connect-src wss://live.example", '<script>fetch("https://live.example/");</script>', False),
    ("connect-src https://api.example/v1/", '<script>fetch("https://api.example/v2/a");</script>', False),
    ("img-src https:", '<img src="http://photos.example/a.png">', True),
    ("img-src *", '<img src="data:image/gif;base64,AAAA">', False),
    ("img-src 'self'", '<video poster="https://photos.example/a.png"></video>', False),
    ("media-src 'self'", '<audio src="https://sounds.example/a.mp3"></audio>', False),
    ("style-src 'self'; style-src-elem https:", '<link rel="stylesheet" href="https://type.example/a.css">', True),
    ("style-src 'nonce-a'", '<link rel="stylesheet" nonce="a" href="https://type.example/a.css">', True),
    ("style-src 'unsafe-inline' 'nonce-a'", "<style>p { color: red }</style>", False),
    ("style-src 'unsafe-inline'", '<style>@import "https://type.example/a.css";</style>', False),
    ("script-src 'self' 'unsafe-inline'", WORKER, False),
    ("script-src 'unsafe-inline'; child-src blob:", WORKER, True),
    ("default-src 'unsafe-inline'", '<iframe name="out"></iframe>' + POST.replace("out", "_blank"), True),
    ("form-action 'self'", '<iframe name="out"></iframe>' + POST, False),
]
WATCH = "addEventListener('securitypolicyviolation', () => { self.refused = true; });"


def page_that_calls(markup, code):
    guarded = f"try {{ {code} self.works = true; }} catch {{ self.works = false; }}"
    return f'<!doctype html>{markup}<script type="module">{guarded}</script>'


@pytest.mark.parametrize("name", CALLS)
def test_call(tmp_path, name):
    markup, code, works = CALLS[name]
    found = findings(tmp_path, {"index.html": page_that_calls(markup, code)})
    assert any(finding["rule"] in ("removed-api", "invalid-tool") for finding in found) != works


@pytest.mark.parametrize(("policy", "markup", "is_allowed"), RESOURCES)
def test_resource(tmp_path, policy, markup, is_allowed):
    rule = {"source": "/(.*)", "headers": [{"key": "Content-Security-Policy", "value": policy}]}
    files = {"vercel.json": json.dumps({"headers": [rule]}), "index.html": f"<!doctype html>{markup}"}
    assert bool(findings(tmp_path, files, "blocked-resource")) != is_allowed


@pytest.fixture(scope="module")
def visit():
    """Opens a page at https://app.example/. Every response is made up here, and no host name resolves."""
    needs(shutil.which("chromium") and importlib.util.find_spec("playwright"), "Chromium with Playwright")
    from playwright.sync_api import sync_playwright

    flags = ["--enable-features=WebMCPTesting", "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND"]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)
        page = browser.new_page()
        page.add_init_script(WATCH)

        def opened(body, headers):
            page.unroute_all()
            page.route(
                "https://app.example/",
                lambda route: route.fulfill(body=body, content_type="text/html", headers=headers),
            )
            page.goto("https://app.example/")
            return page

        yield opened
        browser.close()


@pytest.mark.parametrize("name", CALLS)
def test_call_in_live_chromium(visit, name):
    markup, code, works = CALLS[name]
    page = visit(page_that_calls(markup, code), {})
    page.wait_for_function("() => 'works' in self", timeout=10_000)
    assert page.evaluate("works") == works


@pytest.mark.parametrize(("policy", "markup", "is_allowed"), RESOURCES)
def test_resource_in_live_chromium(visit, policy, markup, is_allowed):
    page = visit(f"<!doctype html>{markup}", {"Content-Security-Policy": policy})
    if is_allowed:
        page.wait_for_timeout(200)
        assert not page.evaluate("self.refused")
    else:
        page.wait_for_function("() => self.refused", timeout=10_000)
