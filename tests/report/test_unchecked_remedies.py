"""Unchecked items are listed by cause, and each remedy, once applied, lets a strict run pass."""

import pytest
from support import run, run_json, write

FRAME = '<!doctype html><iframe src="https://call.example/" allow="camera"></iframe>'
HEADERS = {"_headers": "/*\n  Permissions-Policy: tools=()\n"}
FRONT_END = {"web/package.json": "{}", "web/index.html": FRAME}
RUST = {"api/Cargo.toml": "", "api/main.rs": 'h.insert("permissions-policy", "usb=()".parse());'}
EXPRESS = {
    "api/package.json": "{}",
    "api/app.js": """const app = require("express")();
    app.use((req, res, next) => { res.set("Permissions-Policy", "tools=()"); next(); });
    app.get("/orders", (req, res) => res.json([])); app.listen(80);""",
}
NGINX = "server { root /srv/public; %s add_header Permissions-Policy 'usb=()' always; }"
STATED = "headers: {/*: {Permissions-Policy: 'tools=()'}}"
COMPUTED = '<!doctype html>\n<iframe src="{{ chat }}"></iframe>'


def configured(text):
    return {".embedlint.yaml": text}


@pytest.mark.parametrize(
    ("files", "remedy", "applied"),
    [
        (
            FRONT_END | RUST,
            "`headers` for the site with `folder: web`",
            configured(f"sites: [{{folder: web, {STATED}}}]"),
        ),
        (
            FRONT_END,
            "`headers-from` for the site with `folder: web`",
            configured(f"sites: [{{folder: web, {STATED}}}]"),
        ),
        (
            FRONT_END | EXPRESS,
            "`headers-from: [api/app.js]` for the site with `folder: web`",
            configured("sites: [{folder: web, headers-from: [api/app.js]}]"),
        ),
        (
            {"public/index.html": FRAME, "nginx.conf": NGINX % "include /run/more.conf;"},
            "commit that file",
            {"run/more.conf": "gzip on;"},
        ),
        (
            {"public/index.html": FRAME, "nginx.conf": NGINX % "location / { add_header Vary Cookie; }"},
            "send it with the pages, or state `headers`",
            configured(f"sites: [{{{STATED}}}]"),
        ),
        (
            {"public/index.html": FRAME, "nginx.conf": NGINX % 'add_header Content-Security-Policy "frame-src $to";'},
            "write it as a literal",
            {"nginx.conf": NGINX % 'add_header Content-Security-Policy "frame-src https://call.example";'},
        ),
        (
            HEADERS | {"index.html": COMPUTED},
            "give `chat` a value under `variables`",
            configured("variables: {chat: 'https://chat.example'}"),
        ),
        (
            HEADERS | {"index.html": COMPUTED.replace("chat", "find(1)")},
            "`embedlint: ignore[unchecked]` comment",
            {
                "index.html": COMPUTED.replace("chat", "find(1)").replace(
                    "\n", "\n<!-- embedlint: ignore[unchecked] -->\n"
                )
            },
        ),
        (
            HEADERS | {"index.html": "<!doctype html>", "vercel.json": "{"},
            "list it under `exclude`",
            configured("exclude: [vercel.json]"),
        ),
        (
            HEADERS | {"views/home.njk": "<p>"},
            "state `root` or `routes` under `sites`",
            configured("sites: [{routes: {/: views/home.njk}}]"),
        ),
    ],
)
def test_a_remedy_works(tmp_path, files, remedy, applied):
    assert remedy in run_json(write(tmp_path, files), "check")["unchecked"][0]["remedy"]
    assert run_json(write(tmp_path, applied), "check", "--strict")["unchecked"] == []


@pytest.mark.parametrize(
    "application",
    [
        {"main.rs": 'h.insert("permissions-policy", "tools=()".parse());'},
        {path.removeprefix("api/"): text for path, text in EXPRESS.items()},
    ],
)
def test_naming_only_a_proxy_keeps_the_headers_of_what_is_behind_it(tmp_path, application):
    files = {
        "nginx.conf": "server { location / { proxy_pass http://app:3000; } }",
        "views/login.html": '<!doctype html><input type="password">',
        ".embedlint.yaml": "sites: [{headers-from: [nginx.conf], routes: {/login: views/login.html}}]",
    }
    assert run_json(write(tmp_path, files | application), "check")["findings"] == []


def test_stated_headers_settle_a_request_that_cannot_be_followed(tmp_path):
    files = {"public/index.html": FRAME, "nginx.conf": NGINX % "include /run/more.conf;"}
    assert run_json(write(tmp_path, files | configured(f"sites: [{{{STATED}}}]")), "check")["unchecked"] == []


def test_places_with_one_cause_are_listed_together(tmp_path):
    pages = {f"{name}.html": COMPUTED.replace("chat", name) for name in ("chat", "map")}
    assert run(write(tmp_path, HEADERS | pages), "check", "--verbose").out.splitlines()[:3] == [
        "unchecked: chat.html:2: the origin of this frame is computed",
        "  also map.html:2 `map`",
        "  = help: give `chat` a value under `variables`",
    ]
    assert "1 unchecked in 2 places" in run(tmp_path, "check").out
    assert [item["cause"] for item in run_json(tmp_path, "check")["unchecked"]] == [1, 1]
