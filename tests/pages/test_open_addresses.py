"""One unchecked item stands for the addresses on which a CSP gives no verdict."""

import pytest
from support import run, run_json, write

POLICY = "default-src 'self'"


def project(folder, code, policy=POLICY, page="", **others):
    files = {
        "nginx.conf": f'server {{\n  root /srv/public;\n  add_header Content-Security-Policy "{policy}";\n}}\n',
        "public/index.html": f'<!doctype html><script type="module" src="app.js"></script>{page}',
        "public/app.js": code,
    }
    return write(folder, files | others)


def unchecked(folder):
    return run_json(folder, "check")["unchecked"]


def test_the_item_stands_at_the_policy_and_names_the_first_address(tmp_path):
    (item,) = unchecked(project(tmp_path, "fetch(next.href);\nnew WebSocket(device.address);"))
    assert (item["path"], item["line"]) == ("nginx.conf", 3)
    assert "2 of the addresses" in item["reason"]
    assert "public/app.js:1" in item["remedy"]
    assert run(tmp_path, "check", "--strict").status == 1


@pytest.mark.parametrize(
    "code",
    [
        'fetch("/api/me");',
        "fetch(`/api/users/${id}`);",
        "fetch(`${location.origin}/api`);",
        "new WebSocket(`${scheme}//${location.host}/live`);",
        'const get = (url) => fetch(url);\nget("/a");\nget(`/b/${id}`);',
        'new Worker(new URL("./worker.js", import.meta.url));',
        'import logo from "./logo.png";\nconst image = new Image();\nimage.src = logo;',
    ],
)
def test_known_addresses_list_nothing(tmp_path, code):
    assert unchecked(project(tmp_path, code)) == []


@pytest.mark.parametrize("policy", ["script-src 'self'", "default-src 'self'; connect-src https:", "default-src *"])
def test_a_policy_that_allows_any_address_lists_nothing(tmp_path, policy):
    assert unchecked(project(tmp_path, "fetch(next.href);", policy)) == []


@pytest.mark.parametrize(("path", "count"), [("widget.js", 1), ("library@1.2.3/all.js", 0)])
def test_the_script_of_an_unknown_service_may_load_more(tmp_path, path, count):
    page = f'<script src="https://chat.example/{path}"></script>'
    assert len(unchecked(project(tmp_path, "", f"{POLICY}; script-src 'self' chat.example", page))) == count


@pytest.mark.parametrize(("address", "findings"), [("https://api.example", 0), ("https://other.example", 1)])
def test_giving_the_named_variable_a_value_brings_a_verdict(tmp_path, address, findings):
    code = 'import { API } from "./config.js";\nfetch(`${API}/me`);'
    config = {"public/config.js": "export const API = import.meta.env.VITE_API;"}
    (item,) = unchecked(project(tmp_path, code, f"{POLICY} https://api.example", **config))
    assert item["remedy"].endswith("give `VITE_API` a value under `variables`")
    report = run_json(
        write(tmp_path, {".embedlint.yaml": f"version: 1\nvariables: {{VITE_API: '{address}'}}"}), "check"
    )
    assert (report["unchecked"], len(report["findings"])) == ([], findings)


def test_a_comment_at_the_policy_accepts_the_item(tmp_path):
    config = project(tmp_path, "fetch(next.href);") / "nginx.conf"
    config.write_text(
        config.read_text().replace("  add_header", "  # embedlint: ignore[unchecked] crawled\n  add_header")
    )
    assert unchecked(tmp_path) == []


def test_a_baseline_goes_on_accepting_the_item_when_the_addresses_change(tmp_path):
    run(project(tmp_path, "fetch(next.href);"), "check", "--strict", "--baseline=known.json", "--write-baseline")
    write(tmp_path, {"public/app.js": "\nfetch(first.href);\nfetch(next.href);"})
    assert run(tmp_path, "check", "--strict", "--baseline=known.json").status == 0


def test_a_presumed_policy_gets_the_item_in_the_file_that_writes_it(tmp_path):
    server = """
        const app = require("express")();
        const directives = require("./policy");
        app.use(require("helmet")({ contentSecurityPolicy: { directives, reportOnly: process.env.REPORT === "1" } }));
        app.use(require("express").static("public"));
    """
    files = {
        "package.json": '{"dependencies": {"express": "5", "helmet": "8"}}',
        "server.js": server,
        "policy.js": """module.exports = { defaultSrc: ["'self'"] };""",
        "public/index.html": '<script src="app.js"></script>',
        "public/app.js": "fetch(next.href);",
    }
    assert {item["path"] for item in unchecked(write(tmp_path, files))} == {"server.js", "policy.js"}
