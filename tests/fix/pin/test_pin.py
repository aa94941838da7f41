"""`embedlint pin`."""

import subprocess
from base64 import b64encode
from hashlib import sha384

import pytest
from loopback import CORS, chromium_page, redirect, reply, script
from support import run, write

CODE = b"document.title = 'ran'; // \xc3\xa9\r\n"
HASH = f"sha384-{b64encode(sha384(CODE).digest()).decode()}"
ADDED = f'integrity="{HASH}" crossorigin="anonymous"'
BRANCH = "var s=document.createElement('script');if(on)s.src='CDN/lib-1.2.3.js';document.head.append(s)"
JSX_ADDED = f'integrity="{HASH}" crossOrigin="anonymous"'


@pytest.fixture
def cdn(serve):
    site = serve({"/lib-1.2.3.js": script(CODE)})
    site.script = f"{site.url}/lib-1.2.3.js"
    return site


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [
        ("a.html", '<script src="URL" defer></script>', f'<script src="URL" {ADDED} defer></script>'),
        ("a.html", "<SCRIPT SRC = URL></SCRIPT>", f"<SCRIPT SRC = URL {ADDED}></SCRIPT>"),
        ("a.html", "<script src='URL'></script>", f"<script src='URL' {ADDED.replace(chr(34), chr(39))}></script>"),
        (
            "a.html",
            '<script crossorigin src="URL"></script>',
            f'<script crossorigin src="URL" integrity="{HASH}"></script>',
        ),
        (
            "a.html",
            f'<script src="URL" integrity="{HASH}"></script>',
            f'<script src="URL" crossorigin="anonymous" integrity="{HASH}"></script>',
        ),
        (
            "a.html",
            '\ufeff<p>caf\udce9 ☕</p>\r\n<script\r\n\tsrc="URL"\r\n></script>',
            '\ufeff<p>caf\udce9 ☕</p>\r\n<script\r\n\tsrc="URL"\r\n'
            f'\tintegrity="{HASH}"\r\n\tcrossorigin="anonymous"\r\n></script>',
        ),
        (
            "templates/a.html",
            '{% if x %}<script nonce="{{ n }}" src="URL"></script>{% endif %}',
            f'{{% if x %}}<script nonce="{{{{ n }}}}" src="URL" {ADDED}></script>{{% endif %}}',
        ),
        (
            "A.jsx",
            '/* ☕ */ export const A = () => <script src={"URL"} />;',
            f'/* ☕ */ export const A = () => <script src={{"URL"}} {JSX_ADDED} />;',
        ),
        (
            "A.tsx",
            'import Script from "next/script";\nconst SRC = "URL";\nexport default () => <Script src={SRC} />;',
            'import Script from "next/script";\nconst SRC = "URL";\n'
            f"export default () => <Script src={{SRC}} {JSX_ADDED} />;",
        ),
        (
            "a.js",
            "var s=document.createElement('script');s.async=1;s.src='URL';document.head.append(s)",
            f"var s=document.createElement('script');s.async=1;s.integrity='{HASH}';s.crossOrigin='anonymous';"
            "s.src='URL';document.head.append(s)",
        ),
        (
            "app.vue",
            "<script setup>useHead({script: [{src: 'URL', defer: true}]})</script>",
            f"<script setup>useHead({{script: [{{src: 'URL', integrity: '{HASH}', crossorigin: 'anonymous', "
            "defer: true}]})</script>",
        ),
        (
            "a.php",
            '<?php echo "<script src=URL></script>";',
            '<?php echo "<script src=URL ' + ADDED.replace('"', '\\"') + '></script>";',
        ),
        (
            "a.js",
            """document.write("<script src='URL'></script>")""",
            """document.write("<script src='URL' """ + JSX_ADDED.replace('"', "'") + '></script>")',
        ),
        (
            "a.html.erb",
            '<%= javascript_include_tag "URL" %>',
            f'<%= javascript_include_tag "URL", integrity: "{HASH}", crossorigin: "anonymous" %>',
        ),
        (
            "a.js",
            'const s = document.createElement("script");\ns.src = "URL";\ndocument.head.append(s);',
            f'const s = document.createElement("script");\ns.integrity = "{HASH}";\ns.crossOrigin = "anonymous";\n'
            's.src = "URL";\ndocument.head.append(s);',
        ),
    ],
)
def test_writes_the_hash_and_changes_no_other_byte(cdn, tmp_path, name, before, after):
    before, after = (text.replace("URL", cdn.script).encode(errors="surrogateescape") for text in (before, after))
    result = run(write(tmp_path, {name: before}), "pin")
    assert (tmp_path / name).read_bytes() == after, result
    assert (result.status, result.out.splitlines()[-1]) == (0, "Pinned 1 script in 1 file.")
    again = "skipped" if name.endswith(".erb") else "verified"  # a Ruby argument's value is not read
    assert run(tmp_path, "pin").out.endswith(f"Pinned 0 scripts in 0 files; 1 {again}.\n")
    assert (tmp_path / name).read_bytes() == after


def test_a_dry_run_prints_a_diff_that_applies(cdn, tmp_path):
    page = f'\ufeff<script src="{cdn.script}"></script>\r\n<p>end'
    result = run(write(tmp_path, {"a b.html": page.encode()}), "pin", "--dry-run")
    assert (tmp_path / "a b.html").read_bytes() == page.encode()
    subprocess.run(["git", "apply"], input=result.out.encode(), cwd=tmp_path, check=True)
    assert (tmp_path / "a b.html").read_bytes() == page.replace('.js"', f'.js" {ADDED}').encode()


def test_paths_limit_what_is_changed(cdn, tmp_path):
    page = f'<script src="{cdn.script}"></script>'
    run(write(tmp_path, {".embedlint.yaml": "", "a.html": page, "b.html": page}), "pin", "b.html")
    assert [HASH in (tmp_path / name).read_text() for name in ("a.html", "b.html")] == [False, True]


@pytest.mark.parametrize(
    ("page", "status", "reason"),
    [
        ('<script src="https://unpkg.com/lib@4/x.js"></script>', 1, "name an exact version"),
        ('<script src="https://js.stripe.com/v3/"></script>', 0, "changes it without notice"),
        ('<script src="https://polyfill.io/v3/polyfill.js"></script>', 1, "malicious"),
        ('<script src="CDN/lib-{{ version }}.js"></script>', 1, "computed"),
        (f'<script src="CDN/changed-1.0.0.js" {ADDED}></script>', 1, "its hash no longer matches"),
        ('<script src="CDN/closed-1.0.0.js"></script>', 1, "sends no `Access-Control-Allow-Origin`"),
        ('<script src="CDN/missing-1.0.0.js"></script>', 1, "it answers 404"),
        ('<script src="CDN/page-1.0.0.js"></script>', 1, "an HTML page"),
        ('<script src="CDN/loop-1.0.0.js"></script>', 1, "redirect loop"),
        ('<script src="CDN/current.js"></script>', 1, "names no version and it redirects"),
        ('<script src="CDN/fresh.js"></script>', 1, "cached for less than a day"),
        (f"<script>{BRANCH}</script>", 1, "cannot be rewritten safely"),
        ('<script type="module">import "CDN/lib-1.2.3.js"</script>', 1, "only an import map"),
        ('<!-- embedlint: ignore[unpinned-script] ours --><script src="CDN/lib-1.2.3.js"></script>', 0, "a comment"),
    ],
)
def test_explains_and_leaves_alone(cdn, tmp_path, page, status, reason):
    cdn.routes |= {
        "/changed-1.0.0.js": script("other()"),
        "/closed-1.0.0.js": script(CODE, {}),
        "/page-1.0.0.js": reply("Not found", headers=CORS),
        "/loop-1.0.0.js": redirect("/loop-1.0.0.js", CORS),
        "/current.js": redirect("/lib-1.2.3.js", CORS),
        "/fresh.js": script(CODE, {**CORS, "Cache-Control": "max-age=300"}),
    }
    page = page.replace("CDN", cdn.url)
    result = run(write(tmp_path, {"a.html": page}), "pin")
    assert (result.status, (tmp_path / "a.html").read_text()) == (status, page)
    assert reason in result.out


def test_chromium_runs_a_pinned_script_until_it_changes(cdn, serve, tmp_path):
    run(write(tmp_path, {"index.html": f'<title>not run</title><script src="{cdn.script}"></script>'}), "pin")
    site = serve({"/": (tmp_path / "index.html").read_text()})
    with chromium_page() as page:
        page.goto(site.url)
        assert page.title() == "ran"
        cdn.routes["/lib-1.2.3.js"] = script(CODE + b" ")
        page.goto(site.url)
        assert page.title() == "not run"
