"""One way of setting a header gets one answer, whatever the language.

Each idiom is written in seven languages, for a page whose frame asks for the camera. The answer is one of:

    known     `headers` gives camera=(), and `check` reports the frame
    presumed  `headers` gives null, and `check` warns of the frame
    unknown   `headers` gives null, the frame is not reported, and something is listed as unchecked
    varies    known for a plain request, and `lost-policy` reports that other requests lose the header
"""

from collections.abc import Callable
from textwrap import indent
from typing import NamedTuple

import pytest
from support import run, run_json, write

PAGE = '<!doctype html><iframe src="https://call.example/room" allow="camera"></iframe>\n'


def express(code):
    server = f"""const express = require("express"), fs = require("fs");
const app = express();
app.set("view engine", "ejs");
app.use((req, res, next) => {{
{code}
next(); }});
app.get("/", (req, res) => res.render("index"));
app.listen(3000);
"""
    return {"package.json": '{"dependencies": {"express": "5"}}', "views/index.ejs": PAGE, "server.js": server}


def fastify(code):
    server = f"""const fs = require("fs"), app = require("fastify")();
app.register(require("@fastify/view"), {{ engine: {{ ejs: require("ejs") }}, root: "views" }});
app.addHook("onRequest", async (req, res) => {{
{code}
}});
app.get("/", (req, res) => res.view("index"));
"""
    return {"package.json": '{"dependencies": {"fastify": "5"}}', "views/index.ejs": PAGE, "server.js": server}


def flask(code):
    app = f"""import json, os, random
from flask import Flask, render_template, request
app = Flask(__name__)
@app.route("/")
def index():
    return render_template("index.html")
@app.after_request
def harden(res):
{indent(code, "    ")}
    return res
"""
    return {"requirements.txt": "flask\n", "templates/index.html": PAGE, "app.py": app}


def go(code):
    main = f"""package main
import ("encoding/json"; "html/template"; "math/rand"; "net/http"; "os")
func main() {{
page := template.Must(template.ParseFiles("templates/index.html"))
http.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {{
{code}
page.Execute(w, nil)
}})
http.ListenAndServe(":80", nil)
}}
"""
    return {"go.mod": "module shop\ngo 1.22\n", "templates/index.html": PAGE, "main.go": main}


def php(code):
    return {"index.php": f"<?php\n{code}\n?>\n{PAGE}"}


def rails(code):
    controller = f"""class PagesController < ActionController::Base
before_action :harden
def home; end
def harden
{code}
end
end
"""
    return {
        "config/application.rb": "module Shop\n  class Application < Rails::Application\n  end\nend\n",
        "config/routes.rb": 'Rails.application.routes.draw do\n  root "pages#home"\nend\n',
        "app/controllers/pages_controller.rb": controller,
        "app/views/pages/home.html.erb": PAGE,
    }


def aspnet(code):
    program = f"""var builder = WebApplication.CreateBuilder(args);
var app = builder.Build();
app.Use(async (context, next) => {{
{code}
await next(); }});
app.UseDefaultFiles();
app.UseStaticFiles();
app.Run();
"""
    return {"Shop.csproj": '<Project Sdk="Microsoft.NET.Sdk.Web" />', "Program.cs": program, "wwwroot/index.html": PAGE}


def spring(code):
    controller = f"""package shop;
import org.springframework.stereotype.Controller;
@Controller class Pages {{
@GetMapping("/") String home(HttpServletRequest request, HttpServletResponse response) {{
{code}
return "index"; }} }}
"""
    return {
        "pom.xml": "<project/>",
        "src/main/java/shop/Pages.java": controller,
        "src/main/resources/templates/index.html": PAGE,
    }


class Language(NamedTuple):
    project: Callable[[str], dict[str, str]]
    write: str
    chance: str
    strict: str
    is_get: str
    no_query: str
    no_cookie: str
    with_default: str
    from_a_file: str
    before_default: str = ""
    when: str = "if ({}) {{ {} }}"
    either: str = "if ({}) {{ {} }} else {{ {} }}"


JAVASCRIPT = Language(
    express,
    'res.header("Permissions-Policy", {});',
    "Math.random() > 0.5",
    "process.env.STRICT",
    'req.method === "GET"',
    "!req.query.embed",
    "!req.headers.cookie",
    'process.env.POLICY || "camera=()"',
    'for (const [k, v] of Object.entries(JSON.parse(fs.readFileSync("/etc/more.json")))) res.header(k, v);',
)
LANGUAGES = [
    JAVASCRIPT,
    JAVASCRIPT._replace(project=fastify),
    Language(
        flask,
        'res.headers["Permissions-Policy"] = {}',
        "random.random() > 0.5",
        'os.environ.get("STRICT")',
        'request.method == "GET"',
        'not request.args.get("embed")',
        'not request.headers.get("Cookie")',
        'os.environ.get("POLICY") or "camera=()"',
        'for k, v in json.load(open("/etc/more.json")).items():\n    res.headers[k] = v',
        when="if {}:\n    {}",
        either="if {}:\n    {}\nelse:\n    {}",
    ),
    Language(
        go,
        'w.Header().Set("Permissions-Policy", {})',
        "rand.Intn(2) > 0",
        'os.Getenv("STRICT") != ""',
        'r.Method == "GET"',
        'r.URL.Query().Get("embed") == ""',
        'r.Header.Get("Cookie") == ""',
        "policy",
        'var more map[string]string\nb, _ := os.ReadFile("/etc/more.json")\njson.Unmarshal(b, &more)\n'
        "for k, v := range more { w.Header().Set(k, v) }",
        before_default='policy := os.Getenv("POLICY")\nif policy == "" { policy = "camera=()" }\n',
        when="if {} {{ {} }}",
        either="if {} {{ {} }} else {{ {} }}",
    ),
    Language(
        php,
        'header("Permissions-Policy: " . {});',
        "rand(0, 1)",
        'getenv("STRICT")',
        '$_SERVER["REQUEST_METHOD"] === "GET"',
        '!isset($_GET["embed"])',
        'empty($_SERVER["HTTP_COOKIE"])',
        '(getenv("POLICY") ?: "camera=()")',
        'foreach (json_decode(file_get_contents("/etc/more.json"), true) as $k => $v) { header("$k: $v"); }',
    ),
    Language(
        rails,
        'response.headers["Permissions-Policy"] = {}',
        "rand > 0.5",
        'ENV["STRICT"]',
        "request.get?",
        "params[:embed].blank?",
        "cookies[:embed].nil?",
        'ENV.fetch("POLICY", "camera=()")',
        'JSON.parse(File.read("/etc/more.json")).each { |k, v| response.headers[k] = v }',
        when="if {}\n{}\nend",
        either="if {}\n{}\nelse\n{}\nend",
    ),
    Language(
        aspnet,
        'context.Response.Headers["Permissions-Policy"] = {};',
        "Random.Shared.Next(2) > 0",
        'Environment.GetEnvironmentVariable("STRICT") != null',
        'context.Request.Method == "GET"',
        '!context.Request.Query.ContainsKey("embed")',
        'context.Request.Cookies["embed"] == null',
        'Environment.GetEnvironmentVariable("POLICY") ?? "camera=()"',
        'foreach (var pair in JsonSerializer.Deserialize<Dictionary<string, string>>(File.ReadAllText("/etc/more")))\n'
        "{ context.Response.Headers[pair.Key] = pair.Value; }",
    ),
    Language(
        spring,
        'response.setHeader("Permissions-Policy", {});',
        "Math.random() > 0.5",
        'System.getenv("STRICT") != null',
        '"GET".equals(request.getMethod())',
        'request.getParameter("embed") == null',
        "request.getCookies() == null",
        'System.getenv().getOrDefault("POLICY", "camera=()")',
        "for (var pair : Settings.load().entrySet()) { response.setHeader(pair.getKey(), pair.getValue()); }",
    ),
]


def idioms(language):
    """Yield each idiom's name, code, `variables` and right answer."""
    when, either = language.when.format, language.either.format
    off, on = language.write.format('"camera=()"'), language.write.format('"camera=*"')
    with_default = language.before_default + language.write.format(language.with_default)
    yield "plain", off, "", "known"
    yield "only for GET", when(language.is_get, off), "", "known"
    yield "the same in both branches", either(language.chance, off, off), "", "known"
    yield "under an open condition", when(language.chance, off), "", "presumed"
    yield "if a variable is set", when(language.strict, off), "", "presumed"
    yield "a variable with a default", with_default, "", "presumed"
    yield "a default, and the variable is given", with_default, "POLICY: camera=()", "known"
    yield "then names from a file", f"{off}\n{language.from_a_file}", "", "presumed"
    yield "after names from a file", f"{language.from_a_file}\n{off}", "", "known, with other headers unchecked"
    yield "only names from a file", language.from_a_file, "", "unknown"
    yield "perhaps overwritten", f"{off}\n{when(language.chance, on)}", "", "unknown"
    yield "one value in each branch", either(language.chance, off, on), "", "unknown"
    yield "tightened if a variable is set", f"{on}\n{when(language.strict, off)}", "", "unknown"
    yield "tightened, and the variable is given", f"{on}\n{when(language.strict, off)}", "STRICT: '1'", "known"
    yield "not for one query", when(language.no_query, off), "", "varies"
    yield "not with a cookie", when(language.no_cookie, off), "", "varies"


def answer(folder):
    report = run_json(folder, "check", "--no-cache")
    value = run_json(folder, "headers", "/")["responses"][0]["headers"]["permissions-policy"]
    severities = {finding["rule"]: finding["severity"] for finding in report["findings"]}
    frame = severities.get("blocked-delegation")
    if value == ["camera=()"] and frame == "error":
        if report["unchecked"]:
            return "known, with other headers unchecked"
        return "varies" if "lost-policy" in severities else "known"
    if value is None and report["unchecked"] and frame != "error":
        return "presumed" if frame else "unknown"
    return f"header {value}, frame {frame}, unchecked {report['unchecked']}"


@pytest.mark.parametrize(
    ("language", "code", "variables", "expected"),
    [
        pytest.param(language, *idiom, id=f"{language.project.__name__}: {name}")
        for language in LANGUAGES
        for name, *idiom in idioms(language)
    ],
)
def test_idiom(tmp_path, language, code, variables, expected):
    files = language.project(code) | {".embedlint.yaml": f"variables: {{{variables}}}"}
    assert answer(write(tmp_path, files)) == expected


@pytest.mark.parametrize("language", LANGUAGES, ids=lambda language: language.project.__name__)
def test_the_message_names_the_condition_and_the_variable(tmp_path, language):
    code = language.when.format(language.strict, language.write.format('"camera=()"'))
    (item,) = run_json(write(tmp_path, language.project(code)), "check", "--no-cache")["unchecked"]
    assert item["reason"] == f"the headers depend on `{language.strict}`, which cannot be evaluated"
    assert item["remedy"] == "give `STRICT` a value under `variables` in .embedlint.yaml"
    assert item["remedy"] in run(tmp_path, "headers", "/").out


@pytest.mark.parametrize("language", LANGUAGES, ids=lambda language: language.project.__name__)
def test_a_query_that_changes_the_value_is_listed(tmp_path, language):
    off, on = language.write.format('"camera=()"'), language.write.format('"camera=*"')
    write(tmp_path, language.project(language.either.format(language.no_query, off, on)))
    responses = run_json(tmp_path, "headers", "/", "/?embed=1")["responses"]
    assert [each["headers"]["permissions-policy"] for each in responses] == [["camera=()"], ["camera=*"]]
    (item,) = run_json(tmp_path, "check", "--no-cache")["unchecked"]
    assert "query or cookie" in item["reason"]
