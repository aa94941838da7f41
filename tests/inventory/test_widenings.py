"""`diff --fail-on wider` fails every real widening, and passes the harmless edits that resemble one."""

import json

import pytest
from support import commit, git, run, write

PAGE = "<p>Hello</p>\n"
FORM = '<h1>Sign in</h1>\n<input type="password">\n'
CLOSED = "/*\n  Permissions-Policy: camera=(), tools=()\n"
OPEN = "/*\n  X-Content-Type-Options: nosniff\n"
SITE = {"index.html": PAGE, "_headers": CLOSED}
NETLIFY = {"netlify.toml": '[build]\npublish = "public"\n', "public/_headers": OPEN, "public/index.html": PAGE}
CAMERA = '<iframe src="https://a.example/" allow="camera"></iframe>\n'
TOOL = (
    'document.modelContext.registerTool({name: "get_cart", description: "Lists the cart.",'
    " annotations: {readOnlyHint: true}, execute() {}}%s);\n"
)
EXPOSED = TOOL % ', {exposedTo: ["https://x.example"]}'
WITH_TOOL = {"index.html": '<script src="tools.js"></script>', "tools.js": TOOL % ""}
META = """<meta http-equiv="Content-Security-Policy" content="script-src 'self'%s">\n"""
STATED = "sites:\n- headers:\n    /*:\n      Permissions-Policy: camera=(), tools=()\n"
NGINX = "server {\n  root /srv/public;\n%s\n}\n"
LOGIN_RULE = {**NETLIFY, "public/login.html": FORM, "public/_headers": "/login\n  Permissions-Policy: tools=()\n"}
OTHER_SITE = {"docs/index.html": "<p>Docs</p>", "docs/_headers": CLOSED, "docs/package.json": "{}"}


def page(old, new):
    return {"index.html": old, "_headers": OPEN}, {"index.html": new}


def script(old, new):
    return page(*(f'<script src="https://{url}"></script>' for url in (old, new)))


def nginx(old, new):
    return {"public/index.html": PAGE, "nginx.conf": NGINX % old}, {"nginx.conf": NGINX % new}


def unmodelled(old, new):
    line = 'put_resp_header(conn, "%s", "%s")\n'
    files = ({"lib/a.ex": "".join(line % pair for pair in side)} for side in (old, new))
    return {"index.html": PAGE, **next(files)}, next(files)


def computed(old, new):
    code = """import build from "csp-builder"; import express from "express"; const app = express();
        app.use((request, response, next) => {
          response.setHeader("Content-Security-Policy", build({scriptSrc: %s})); next();
        });
        app.use(express.static("public")); app.listen(80);"""
    files = {"package.json": "{}", "public/index.html": PAGE, "server.js": code % json.dumps(old)}
    return files, {"server.js": code % json.dumps(new)}


def moved(files, old, new, edits=()):
    renamed = {name.replace(old, new): text for name, text in files.items() if old in name}
    return files, {name: None for name in files if old in name} | renamed | dict(edits)


WEB = {"web/index.html": PAGE, "web/_headers": CLOSED, "web/package.json": "{}", **OTHER_SITE}
DESCRIBED = "sites:\n- folder: %s\n  headers-from: [_headers]\n"
POLICY, CSP = "permissions-policy", "content-security-policy"

WIDER = {
    "a script gains a long line": (WITH_TOOL, {"tools.js": f'const ICON = "{"A" * 30_000}";\n' + EXPOSED}),
    "a script gains a source map": (WITH_TOOL, {"tools.js": EXPOSED + "//# sourceMappingURL=tools.js.map\n"}),
    "a script becomes UTF-16": (WITH_TOOL, {"tools.js": EXPOSED.encode("utf-16")}),
    "a page becomes too large": page(CAMERA, CAMERA + "a" * 5_000_001),
    "a page that stays unreadable is edited": page(PAGE.encode("utf-16"), CAMERA.encode("utf-16")),
    "a new page is UTF-16": (SITE, {"new.html": CAMERA.encode("utf-16")}),
    "a page moves to a skipped folder": moved({**SITE, "a/call.html": CAMERA}, "a/", "vendor/"),
    "a served page is new in a skipped folder": (NETLIFY, {"public/vendor/call.html": CAMERA}),
    "a page is excluded": ({**SITE, "a.html": CAMERA}, {".embedlint.yaml": "exclude: [a.html]"}),
    "markup in server code gains a feature": (
        {**SITE, "app.scala": f'val page = """{CAMERA}"""'},
        {"app.scala": f'val page = """{CAMERA.replace("camera", "camera; usb")}"""'},
    ),
    "a config stops parsing": nginx('add_header Permissions-Policy "usb=()";', 'add_header Permissions-Policy "usb=()'),
    "stated headers hide a config": (SITE, {"_headers": CLOSED.replace("()", "*", 1), ".embedlint.yaml": STATED}),
    "stated headers hide a config in a moved folder": moved(
        {**WEB, ".embedlint.yaml": DESCRIBED % "web"},
        "web/",
        "site/",
        {"site/_headers": OPEN, ".embedlint.yaml": STATED + "  folder: site\n"},
    ),
    "a variable hides a computed frame": (
        page(CAMERA, "")[0],
        {
            "index.html": CAMERA.replace("https://a.example", "{{ CALL }}"),
            ".embedlint.yaml": "variables: {CALL: 'https://a.example'}",
        },
    ),
    "a canonical link makes a frame look like the site's own": page(
        PAGE, '<link rel="canonical" href="https://a.example/"><iframe src="https://a.example/"></iframe>'
    ),
    "a meta CSP is removed": page(META % "" + PAGE, PAGE),
    "a meta CSP gains a host": page(META % "" + PAGE, META % " https://a.example" + PAGE),
    "a meta CSP moves to the body": page(META % "" + PAGE, PAGE + META % ""),
    "a meta referrer loosens": page(*(f'<meta name="referrer" content="{word}">' for word in ("origin", "unsafe-url"))),
    "a template with no route loses its meta CSP": (
        {"templates/base.html.twig": f"<html>{META % ''}{{{{ body }}}}"},
        {"templates/base.html.twig": "<html>{{ body }}"},
    ),
    "a renamed page loses its meta CSP": moved({**SITE, "a.html": META % "" + FORM}, "a.", "b.", {"b.html": FORM}),
    "a refused script gets the nonce": page(
        *(META % " 'nonce-a'" + f'<script src="https://t.example/a.js"{more}></script>' for more in ("", " nonce=a"))
    ),
    "another npm scope": script(*(f"cdn.jsdelivr.net/npm/@{scope}/widget@1.2.3/a.js" for scope in ("acme", "other"))),
    "another container": script(*(f"www.googletagmanager.com/gtm.js?id=GTM-{name}" for name in "AB")),
    "another account under an odd name": script("t.example/a.js?u=1001", "t.example/a.js?u=2002"),
    "another account in an attribute": page(
        *(f'<script src="https://t.example/a.js" data-website-id="{name}"></script>' for name in "ab")
    ),
    "another numeric host": script("192.0.2.1/a.js", "192.0.2.2/a.js"),
    "a version starts to float": script("unpkg.com/a@1.2.3/a.js", "unpkg.com/a@latest/a.js"),
    "a second computed script": page(*('<script src="{{ a }}"></script>' * count for count in (1, 2))),
    "a feature after a computed allow": page(
        *(CAMERA.replace("camera", "{{ f }}" + more) for more in ("", "; camera"))
    ),
    "a feature glued to a computed allow": page(*(CAMERA.replace("camera", "{{ f }}" + more) for more in ("", " usb"))),
    "a feature for computed origins": page(CAMERA, CAMERA.replace("camera", "camera; usb {{ who }}")),
    "an entry before a computed part is removed": nginx(
        'add_header Permissions-Policy "usb=(), midi=(), $more";', 'add_header Permissions-Policy "midi=(), $more";'
    ),
    "a computed header is removed": nginx("add_header Permissions-Policy $policy;", ""),
    "a computed header becomes open": nginx(
        "add_header Permissions-Policy $policy;", 'add_header Permissions-Policy "camera=*";'
    ),
    "a header is dropped for some query": nginx(
        *(
            f"location / {{ add_header Permissions-Policy camera=(); {more} }}"
            for more in ("", "if ($arg_embed) { add_header A b; }")
        )
    ),
    "a header for some query gains an origin": nginx(
        *(
            f"location / {{ if ($arg_a) {{ add_header Permissions-Policy 'camera=(self{more})'; }} }}"
            for more in ("", ' "https://a.example"')
        )
    ),
    "a policy that is not read gains a host": computed(["a.example"], ["a.example", "b.example"]),
    "a presumed CSP gains a host": unmodelled([(CSP, "img-src 'self'")], [(CSP, "img-src 'self' a.example")]),
    "a presumed value widens, and a copy of the file does not": (
        dict.fromkeys(("lib/a.ex", "lib/b.ex"), f'put_resp_header(conn, "{POLICY}", "usb=()")') | {"a.html": PAGE},
        {"lib/b.ex": f'put_resp_header(conn, "{POLICY}", "usb=(self)")'},
    ),
    "a presumed header is removed": unmodelled([(POLICY, "usb=()")], []),
    "the second of two presumed values widens": unmodelled(
        [(POLICY, "usb=()"), (POLICY, "usb=(), midi=()")], [(POLICY, "usb=()"), (POLICY, "usb=(), midi=*")]
    ),
    "a sign-in page is renamed out of its rule": moved(LOGIN_RULE, "login", "signin"),
    "a sign-in page is rewritten out of its rule": moved(
        LOGIN_RULE, "login", "enter", {"public/enter.html": "<input type=password>"}
    ),
    "an ordinary page is renamed out of its rule": moved(
        {**NETLIFY, "public/a.html": PAGE, "public/_headers": "/a\n  Permissions-Policy: usb=()\n"}, "/a.", "/b."
    ),
    "a page with tools on gains a password field": page(PAGE, FORM),
    "a script moves from a deleted page to a new sensitive one": (
        {**SITE, "a.html": '<script src="https://t.example/a.js"></script>'},
        {"a.html": None, "checkout.html": '<script src="https://t.example/a.js"></script>'},
    ),
    "a script spreads to a second component": (
        {**SITE, "src/A.jsx": 'export default () => <script src="https://t.example/a.js" />'},
        {"src/B.jsx": 'export default () => <script src="https://t.example/a.js" />'},
    ),
    "a site's folder is renamed and loses its header": moved(WEB, "web/", "site/", {"site/_headers": OPEN}),
    "the old baseline is damaged": (
        {**SITE, ".embedlint.yaml": "baseline: base.json\n", "base.json": "<<<<<<< HEAD\n"},
        {"base.json": '{"version": 1, "findings": []}', "_headers": OPEN},
    ),
}

HARMLESS = {
    "a page is added where some query always lost the header": (
        nginx("location / { add_header Permissions-Policy camera=(); if ($arg_embed) { add_header A b; } }", "")[0],
        {"public/new.html": PAGE},
    ),
    "a first header is sent, though not for some query": nginx(
        "", "location / { add_header Permissions-Policy camera=(); if ($arg_embed) { add_header A b; } }"
    ),
    "a new version": script("unpkg.com/@acme/a@1.2.3/a.js?v=1", "unpkg.com/@acme/a@2.0.0/a.js?v=2"),
    "a policy that is not read loses a host": computed(["a.example", "b.example"], ["a.example"]),
    "a page is deleted": ({**SITE, "a.html": CAMERA}, {"a.html": None}),
    "a frame is commented out": page(CAMERA, f"<!-- {CAMERA} -->"),
    "a page is renamed": moved({**SITE, "a.html": META % "" + CAMERA}, "a.", "b."),
    "a sign-in page is renamed with its rule": moved(
        LOGIN_RULE, "login", "signin", {"public/_headers": "/signin\n  Permissions-Policy: tools=()\n"}
    ),
    "a site's folder is renamed": moved(WEB, "web/", "site/"),
    "a described folder is renamed": moved(
        {**WEB, ".embedlint.yaml": DESCRIBED % "web"}, "web/", "site/", {".embedlint.yaml": DESCRIBED % "site"}
    ),
    "a meta CSP becomes a header": (
        page(META % "" + PAGE, "")[0],
        {"index.html": PAGE, "_headers": "/*\n  Content-Security-Policy: script-src 'self'\n"},
    ),
    "headers are stated": (page(PAGE, "")[0], {".embedlint.yaml": STATED}),
    "the origin is stated": (
        {**SITE, **WITH_TOOL, "a.html": '<iframe src="/"></iframe>'},
        {".embedlint.yaml": "sites:\n- origin: https://shop.example\n"},
    ),
    "a test gains a frame": (NETLIFY, {"tests/call.html": CAMERA}),
    "an unreadable page stays as it was": ({**SITE, "a.html": CAMERA.encode("utf-16")}, {"b.html": PAGE}),
    "a computed frame is joined by a plain page": (page('<iframe src="{{ a }}"></iframe>', "")[0], {"b.html": PAGE}),
    "a script moves between components": moved(
        {**SITE, "src/A.jsx": 'export default () => <script src="https://t.example/a.js" />'}, "A.", "B."
    ),
}


def edit(folder, edits):
    for name in (name for name, text in edits.items() if text is None):
        (folder / name).unlink()
    return write(folder, {name: text for name, text in edits.items() if text is not None})


def diff(folder, *sides):
    result = run(folder, "diff", *sides, "--fail-on", "wider", "--format", "json")
    assert result.out, result.err
    report = json.loads(result.out)
    return result.status, [f"{change['direction']}: {change['message']}" for change in report["changes"]], report


@pytest.mark.parametrize("name", WIDER)
def test_a_widening_fails(tmp_path, name):
    old, edits = WIDER[name]
    commit(edit(commit(tmp_path, old), edits), {})
    status, changes, _ = diff(tmp_path, "HEAD~")
    assert status == 1, changes


@pytest.mark.parametrize("name", HARMLESS)
def test_a_harmless_edit_passes(tmp_path, name):
    old, edits = HARMLESS[name]
    commit(edit(commit(tmp_path, old), edits), {})
    status, changes, _ = diff(tmp_path, "HEAD~")
    assert status == 0, changes


def test_what_is_no_longer_read_is_not_called_gone(tmp_path):
    write(commit(tmp_path, WITH_TOOL), {"tools.js": EXPOSED.encode("utf-16")})
    _, changes, _ = diff(tmp_path, "HEAD")
    assert changes == ["wider: `tools.js` is no longer read: cannot be read: it is UTF-16; save it as UTF-8"]


def with_submodule(folder, files, config):
    top = commit(folder / "top", {"main/index.html": PAGE, "main/_headers": CLOSED, ".embedlint.yaml": config})
    git(top, "submodule", "add", commit(folder / "shop", files), "shop")
    return commit(top, {})


def test_an_included_submodule_is_compared(tmp_path):
    top = with_submodule(tmp_path, {**SITE, "call.html": CAMERA}, "include: [shop/]\n")
    assert diff(top, "HEAD")[:2] == (0, [])
    commit(top / "shop", {"_headers": CLOSED.replace("camera=(), ", "")})
    assert "wider: `camera` was off, now on (not restricted)" in diff(top, "HEAD")[1]
    assert diff(commit(top, {}), "HEAD~", "HEAD")[0] == 1


def test_a_submodule_that_is_not_read_is_wider_when_it_moves(tmp_path):
    top = with_submodule(tmp_path, SITE, "version: 1\n")
    assert diff(top, "HEAD")[:2] == (0, [])
    commit(top / "shop", {"_headers": OPEN})
    status, [change], _ = diff(top, "HEAD")
    assert (status, "the submodule `shop` is at another commit" in change) == (1, True)


def test_an_edit_of_a_file_whose_old_content_the_clone_lacks_is_wider(tmp_path):
    blob = git(commit(commit(tmp_path, SITE), {"_headers": OPEN}), "rev-parse", "HEAD~:_headers")
    (tmp_path / ".git" / "objects" / blob[:2] / blob[2:]).unlink()
    status, changes, _ = diff(tmp_path, "HEAD~")
    assert (status, "`_headers` has changed, and cannot be read" in changes[0]) == (1, True)


def test_a_filtered_clone_does_not_pass(tmp_path):
    origin = commit(commit(tmp_path / "origin", SITE), {"_headers": OPEN})
    git(origin, "config", "uploadpack.allowFilter", "true")
    git(tmp_path, "clone", "--filter=blob:none", origin.as_uri(), "clone")
    origin.rename(tmp_path / "gone")
    result = run(tmp_path / "clone", "diff", "HEAD~", "--fail-on", "wider")
    assert result.status and "fetch without --filter" in result.out + result.err


def test_a_renamed_project_folder_is_compared_with_its_former_self(tmp_path):
    commit(tmp_path, {"web/index.html": PAGE, "web/_headers": CLOSED, "web/.embedlint.yaml": "version: 1\n"})
    git(tmp_path, "mv", "web", "site")
    status, changes, report = diff(tmp_path / "site", "HEAD")
    assert (status, changes) == (0, [])
    assert "its folder `web` is compared" in report["unchecked"][0]["reason"]
    assert diff(write(tmp_path / "site", {"_headers": OPEN}), "HEAD")[0] == 1


def test_three_dots_compare_with_the_merge_base(tmp_path):
    git(commit(tmp_path, SITE), "branch", "topic")
    commit(tmp_path, {"_headers": CLOSED.replace("camera", "usb=(), camera")})
    git(tmp_path, "switch", "topic")
    commit(tmp_path, {"about.html": PAGE})
    assert [diff(tmp_path, sides)[0] for sides in ("main...topic", "main...", "main..topic", "main")] == [0, 0, 1, 1]
    commit(tmp_path, {"_headers": OPEN})
    assert diff(tmp_path, "main...topic")[0] == 1
    assert run(tmp_path, "diff", "main...topic", "HEAD").status == 2
    assert "`nowhere` is no revision" in run(tmp_path, "diff", "nowhere...topic").err
