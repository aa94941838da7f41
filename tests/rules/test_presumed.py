"""A header that is presumed gives warnings that say so, and takes nothing from what is certain."""

from textwrap import dedent

import pytest
from support import findings, run, run_json, write

from embedlint.core.headers import ANY_HEADER, PERMISSIONS_POLICY, Doubt, Header, Headers
from embedlint.core.source import Source, Unchecked
from embedlint.core.values import HOLE, Text

SPAN = Source("router.ex", "policy").span()
CAUSE = Unchecked.at(SPAN, "its routes are not followed")


def sets(*values):
    return "".join(f'response.set_header("Permissions-Policy", "{value}");\n' for value in values)


def presuming(value):
    return Doubt(PERMISSIONS_POLICY, CAUSE, Header("Permissions-Policy", Text(value, SPAN), SPAN))


@pytest.mark.parametrize(
    ("doubts", "expected"),
    [
        ([presuming("camera=()")], ["camera=()"]),
        ([presuming("camera=()"), presuming("camera=()")], ["camera=()"]),
        ([presuming(f'usb=(), camera=("https://{host}")') for host in "abcde"], [f"usb=(), camera=({HOLE})"]),
        ([presuming("camera=()"), Doubt(PERMISSIONS_POLICY, CAUSE)], None),
        ([presuming("camera=()"), Doubt(ANY_HEADER, CAUSE)], None),
    ],
)
def test_a_value_is_presumed_when_all_doubts_have_one(doubts, expected):
    lines = Headers(doubts=tuple(doubts)).presuming().get(PERMISSIONS_POLICY)
    assert (lines and [line.value.value for line in lines]) == expected


def test_what_rests_on_a_presumed_header_is_a_warning(tmp_path):
    page = '<iframe src="https://a.example/" allow="camera"></iframe><script src="https://c.example/a@1.0.0/a.js"></script>'
    found = {f["rule"]: f for f in findings(tmp_path, {"index.html": page, "main.rs": sets("camera=()")})}
    assert (found["blocked-delegation"]["severity"], found["unpinned-script"]["severity"]) == ("warning", "error")
    assert "presuming" in found["blocked-delegation"]["message"]
    assert run_json(tmp_path, "map", "--feature", "camera")["pages"][0]["allowed"]["camera"] is None


FRAME = '<iframe src="https://a.example/" allow="camera"></iframe>'
LOGIN = '<!doctype html><input type="password">'


def severities(folder, files, rule):
    return [finding["severity"] for finding in findings(folder, files, rule)]


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("lib/router.ex", 'plug :put_secure_browser_headers, %{"permissions-policy" => "camera=()"}'),
        ("lib/endpoint.ex", 'conn |> put_resp_header("permissions-policy", "camera=()")'),
        ("src/main.rs", 'DefaultHeaders::new().add(("Permissions-Policy", "camera=()"))'),
        ("src/main.rs", 'headers.insert("permissions-policy", HeaderValue::from_static("camera=()"));'),
        ("src/main.rs", 'headers.insert("Permissions-Policy", "camera=()".parse().unwrap());'),
        (
            "src/main.rs",
            'Layer::overriding(\n  HeaderName::from_static("permissions-policy"),\n'
            '  HeaderValue::from_static("camera=()"),\n)',
        ),
        ("lib/App.pm", "$c->res->headers->header('Permissions-Policy' => 'camera=()');"),
        ("app.psgi", "enable 'Header', set => ['Permissions-Policy' => 'camera=()'];"),
        ("App.kt", 'install(DefaultHeaders) { header("Permissions-Policy", "camera=()") }'),
        ("core.clj", '(assoc-in response [:headers "Permissions-Policy"] "camera=()")'),
        ("core.clj", '{:headers {"Permissions-Policy" "camera=()"}}'),
        ("App.swift", 'response.headers.replaceOrAdd(name: "Permissions-Policy", value: "camera=()")'),
        ("web.config", '<customHeaders><add name="Permissions-Policy" value="camera=()" /></customHeaders>'),
        ("cdn.tf", 'items {\n header = "Permissions-Policy"\n override = true\n value = "camera=()"\n}'),
    ],
)
def test_the_one_value_of_any_program_is_presumed(tmp_path, path, text):
    assert severities(tmp_path, {"index.html": FRAME, path: text}, "blocked-delegation") == ["warning"]


@pytest.mark.parametrize(("other", "expected"), [("camera=(), usb=()", ["warning"]), ("usb=()", [])])
def test_of_several_values_only_what_holds_for_all_is_reported(tmp_path, other, expected):
    files = {"index.html": FRAME, "main.rs": sets("camera=()", other)}
    assert severities(tmp_path, files, "blocked-delegation") == expected


NEXT = {
    "package.json": '{"dependencies": {"next": "16"}}',
    "next.config.js": "module.exports = { headers: async () => "
    '[{ source: "/:path*", headers: [{ key: "Permissions-Policy", value: "tools=(self)" }] }] };',
    "app/login/page.tsx": 'export default function Login() { return <input type="password" />; }',
}
NGINX = {
    "nginx.conf": 'server { root /srv/public; add_header Permissions-Policy "tools=(self)"; }',
    "public/login.html": LOGIN,
}
NETLIFY = {"netlify.toml": "", "public/_headers": "/*\n  Permissions-Policy: tools=(self)", "public/login.html": LOGIN}
FLASK = {
    "app.py": """
        import os
        from flask import Flask, Response, render_template
        app = Flask(__name__)
        @app.route("/login")
        def login(): return render_template("login.html"), {"Permissions-Policy": "tools=(self)"}
        """,
    "templates/login.html": LOGIN,
}
CLOSES = '{"Permissions-Policy": "tools=()"}'


@pytest.mark.parametrize("site", [NEXT, NGINX, NETLIFY, FLASK], ids=["next", "nginx", "netlify", "flask"])
@pytest.mark.parametrize(
    "added",
    [
        {"app/download/route.ts": f'export const GET = () => new Response("x", {{ headers: {CLOSES} }});'},
        {"lib/unused.js": f"export const headers = {CLOSES};"},
        {
            "lib/sent.js": f"export const headers = {CLOSES};",
            "app/file/route.js": 'import { headers } from "../../lib/sent";',
        },
        {"old.py": f"HEADERS = {CLOSES}"},
        {"old.py": f"@app.after_request\ndef close(response):\n    response.headers.update({CLOSES})"},
        {"tools/serve.rs": sets("tools=()")},
        {"config/old.json": f'{{"headers": {CLOSES}}}'},
        {"cdn.tf": 'items {\n header = "Permissions-Policy"\n value = "camera=()"\n}'},
    ],
    ids=lambda files: next(iter(files)),
)
def test_a_handler_or_an_unused_file_hides_no_error(tmp_path, site, added):
    assert severities(tmp_path, site | added, "sensitive-route") == ["error"]


def test_a_layer_in_front_that_may_mend_the_fault_makes_it_unknown(tmp_path):
    cdn = {"cdn.tf": 'items {\n header = "Permissions-Policy"\n value = "tools=()"\n}'}
    assert severities(tmp_path, NGINX | cdn, "sensitive-route") == []


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        (f'@app.post("/export")\ndef export(): return Response("x", headers={CLOSES})', ["error"]),
        ("{hook}\n    if os.getenv('STRICT'): response.headers['Permissions-Policy'] = 'usb=()'{end}", ["error"]),
        ("{hook}\n    if os.getenv('STRICT'): response.headers['Permissions-Policy'] = 'tools=()'{end}", []),
    ],
)
def test_python_code_that_may_run_counts_as_a_candidate(tmp_path, code, expected):
    code = code.replace("{hook}", "@app.after_request\ndef hook(response):").replace("{end}", "\n    return response")
    assert severities(tmp_path, FLASK | {"app.py": dedent(FLASK["app.py"]) + code}, "sensitive-route") == expected


def test_a_remedy_names_the_variable_and_works(tmp_path):
    hook = "STRICT = os.getenv('LOCK_DOWN')\n@app.after_request\ndef hook(response):\n"
    hook += "    if STRICT: response.headers['Permissions-Policy'] = 'tools=()'\n    return response"
    write(tmp_path, FLASK | {"app.py": dedent(FLASK["app.py"]) + hook})
    assert "give `LOCK_DOWN` a value under `variables`" in run(tmp_path, "check", "--verbose").out
    write(tmp_path, {".embedlint.yaml": "version: 1\nvariables: {LOCK_DOWN: 'on'}"})
    assert run_json(tmp_path, "headers", "/login")["responses"][0]["headers"][PERMISSIONS_POLICY] == ["tools=()"]


def express_with(code, page):
    server = f"""
        const express = require("express");
        const app = express();
        const policy = (res, value) => res.set("Permissions-Policy", value);
        app.use((req, res, next) => {{ {code}; next(); }});
        app.use(express.static("public"));
    """
    return {"package.json": "{}", "server.js": server, "public/index.html": page}


ONE = "(presuming that the page gets the one policy that the program writes)"
SEVERAL = "(presuming that the page gets one of the policies that the program writes)"


@pytest.mark.parametrize(
    ("code", "page", "rule", "expected"),
    [
        ('policy(res, "camera=()")', FRAME, "blocked-delegation", [("error", "")]),
        ('if (busy()) policy(res, "camera=()")', FRAME, "blocked-delegation", [("warning", ONE)]),
        ('policy(res, busy() ? "camera=()" : "camera=(self)")', FRAME, "blocked-delegation", [("error", "")]),
        (
            'if (busy()) policy(res, idle() ? "camera=()" : "camera=(self)")',
            FRAME,
            "blocked-delegation",
            [("warning", SEVERAL)],
        ),
        ('policy(res, busy() ? "camera=()" : "camera=*")', FRAME, "blocked-delegation", []),
        ('policy(res, ["camera=()", "camera=(self)", "camera=*"].find(fits))', FRAME, "blocked-delegation", []),
        ('if (busy()) policy(res, "camera=()")', LOGIN, "sensitive-route", [("error", "")]),
        ('policy(res, process.env.POLICY ?? "camera=()")', LOGIN, "sensitive-route", [("warning", ONE)]),
        ('if (busy()) policy(res, "tools=()")', LOGIN, "sensitive-route", []),
    ],
)
def test_a_finding_is_an_error_only_if_it_holds_for_every_outcome(tmp_path, code, page, rule, expected):
    found = findings(tmp_path, express_with(code, page), rule)
    assert [(each["severity"], "".join(each["message"].partition("(presuming")[1:])) for each in found] == expected


def test_a_level_set_in_the_configuration_does_not_lift_the_cap(tmp_path):
    files = express_with('if (busy()) policy(res, "camera=()")', FRAME)
    assert severities(
        tmp_path, files | {".embedlint.yaml": "rules: {blocked-delegation: error}"}, "blocked-delegation"
    ) == ["warning"]
    assert severities(
        tmp_path, files | {".embedlint.yaml": "rules: {blocked-delegation: note}"}, "blocked-delegation"
    ) == ["note"]


def test_each_finding_is_graded_by_itself(tmp_path):
    page = FRAME + FRAME.replace("camera", "usb").replace("a.example", "b.example")
    for refused_by_one in ("camera", "usb"):
        both, other = "camera=(), usb=()", "usb=()" if refused_by_one == "camera" else "camera=()"
        files = express_with(f'if (busy()) policy(res, idle() ? "{both}" : "{other}")', page)
        (found,) = findings(tmp_path, files, "blocked-delegation")
        assert refused_by_one not in found["message"]


def test_a_presumed_policy_is_not_held_against_the_own_scripts_of_a_site(tmp_path):
    tool = '{name: "get_hours", description: "Read the hours.", annotations: {readOnlyHint: true}, execute() {}}'
    page = f"<!doctype html><script>document.modelContext?.registerTool({tool})</script>"
    code = """res.set("Content-Security-Policy", "script-src https://cdn.example")"""
    assert severities(tmp_path, express_with(code, page), "blocked-script") == ["error"]
    assert severities(tmp_path, express_with(f"if (busy()) {code}", page), "blocked-script") == []


def test_a_finding_that_holds_either_way_points_at_the_presumed_line(tmp_path):
    (found,) = findings(tmp_path, express_with('if (busy()) policy(res, "camera=()")', LOGIN), "sensitive-route")
    assert "server.js" in {place["path"] for place in found["related"]}
