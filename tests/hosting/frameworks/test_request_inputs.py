"""The ways in which each language reads the query, cookies and environment variables."""

import pytest
from hosting.frameworks.test_one_meaning import LANGUAGES
from hosts import Site

from embedlint.hosting.common.interface import Effect
from embedlint.project.settings import Settings

BY_NAME = {language.project.__name__: language for language in LANGUAGES}


def site_with(folder, name, code, settings=None):
    language = BY_NAME[name]
    return Site(folder, language.project(code.replace("SET", language.write.format('"camera=()"'))), settings)


@pytest.mark.parametrize(
    ("name", "code"),
    [
        ("express", 'if (req.query.embed === "1") return next(); SET'),
        ("express", "if (!req.cookies?.embed) SET"),
        ("express", 'SET if ("embed" in req.query) res.removeHeader("Permissions-Policy");'),
        ("flask", 'if "embed" in request.values:\n    return res\nSET'),
        ("flask", 'if request.cookies.get("embed") != "1":\n    SET'),
        ("go", 'if !r.URL.Query().Has("embed") { SET }'),
        ("go", 'if _, err := r.Cookie("embed"); err != nil { SET }'),
        ("go", 'if r.URL.RawQuery == "" { SET }'),
        ("php", 'if (empty($_COOKIE["embed"])) { SET }'),
        ("rails", "return if params[:embed].present?\nSET"),
        ("rails", 'SET unless request.cookies.key?("embed")'),
        ("aspnet", 'if (!context.Request.Cookies.TryGetValue("embed", out var value)) { SET }'),
        ("spring", 'if (request.getHeader("Cookie") == null) { SET }'),
    ],
)
def test_a_header_that_some_requests_lose(tmp_path, name, code):
    site = site_with(tmp_path, name, code)
    assert site.sent("/") == ["camera=()"]
    assert Effect.VARIES in [step.effect for step in site.get("/").steps]


def test_a_header_for_visitors_with_a_cookie_is_presumed(tmp_path):
    assert site_with(tmp_path, "express", "if (req.cookies.session) SET").presumed("/") == ["camera=()"]


@pytest.mark.parametrize(
    ("name", "code"),
    [
        ("express", 'if ("STRICT" in process.env) SET'),
        ("flask", 'if "STRICT" in os.environ:\n    SET'),
        ("go", 'if _, ok := os.LookupEnv("STRICT"); ok { SET }'),
        ("php", 'if (isset($_SERVER["STRICT"])) { SET }'),
        ("rails", 'SET if ENV.key?("STRICT")'),
        ("aspnet", 'if (builder.Configuration["STRICT"] != null) { SET }'),
    ],
)
def test_whether_a_variable_is_set(tmp_path, name, code):
    assert site_with(tmp_path, name, code).presumed("/") == ["camera=()"]
    assert site_with(tmp_path, name, code, Settings(variables={"STRICT": "1"})).sent("/") == ["camera=()"]


def next_site(folder, early_return, handler="Response.json({})"):
    middleware = f"""import {{ NextResponse }} from "next/server";
export function middleware(request) {{
  const url = request.nextUrl.clone();
  if (request.nextUrl.searchParams.get("mode") === "agent") {{ {early_return} }}
  const response = NextResponse.next();
  if (process.env.REPORT) response.headers.set("Content-Security-Policy-Report-Only", "default-src 'self'");
  else response.headers.set("Content-Security-Policy", "default-src 'self'");
  response.headers.set("Permissions-Policy", "camera=()");
  return response;
}}"""
    page = "export default function Page() { return <p />; }"
    files = {"package.json": '{"dependencies": {"next": "15"}}', "middleware.js": middleware}
    files |= {
        "app/page.jsx": page,
        "app/plain/page.jsx": page,
        "app/agent/route.js": f"export const GET = () => {handler};",
    }
    return Site(folder, files)


def lines_of_losing_tests(site):
    assert site.sent("/") == ["camera=()"]
    return [step.by.line for step in site.get("/").steps if step.effect is Effect.VARIES]


@pytest.mark.parametrize(
    ("early_return", "lines"),
    [
        ("return NextResponse.next();", [4]),
        ('url.pathname = "/plain"; return NextResponse.rewrite(url);', [4]),
        ('url.pathname = "/agent"; return NextResponse.rewrite(url);', []),
        ('return NextResponse.rewrite(new URL("/agent", request.url));', []),
        ('return NextResponse.rewrite(new URL("/llms.txt", request.url));', []),
        ('return NextResponse.rewrite(new URL("/api/summary", request.url));', []),
    ],
)
def test_only_a_page_can_lose_a_header(tmp_path, early_return, lines):
    assert lines_of_losing_tests(next_site(tmp_path, early_return)) == lines


def test_a_route_handler_that_sends_html_can_lose_a_header(tmp_path):
    handler = 'new Response("<p>", {headers: {"Content-Type": "text/html"}})'
    site = next_site(tmp_path, 'return NextResponse.rewrite(new URL("/agent", request.url));', handler)
    assert lines_of_losing_tests(site) == [4]


@pytest.mark.parametrize("outer", ["if (!req.query.embed) {", "if (req.query.embed) return next(); {"])
def test_the_losing_test_is_not_that_of_a_neighbouring_header(tmp_path, outer):
    inner = """if (process.env.STRICT) res.set("Content-Security-Policy", "default-src 'self'");"""
    assert lines_of_losing_tests(site_with(tmp_path, "express", f"{outer}\n{inner}\nSET }}")) == [5]


def test_a_dispatcher_in_a_long_file_is_followed_to_its_last_branch(tmp_path):
    branches = "".join(f"if ($_GET['action'] === 'page{number}') {{ check(); show(); }} else" for number in range(12))
    page = f"""<?php
// {"A long comment. " * 1500}
function route() {{ {branches} {{ show(); }} }}
function check() {{ {"$count = $count + 1; " * 100} }}
function show() {{ header("Permissions-Policy: camera=()"); }}
route();
"""
    response = Site(tmp_path, {"chat.php": page}).get("/chat.php")
    assert [line.value.value for line in response.headers.get("permissions-policy")] == ["camera=()"]
    assert Effect.VARIES not in [step.effect for step in response.steps]
