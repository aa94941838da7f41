"""Ordinary ways of building and setting a header, each written in several languages, give the right header or none.

In `idioms.txt`, a line that starts with `#` has an idiom's name, the `Permissions-Policy` of `/` and of `/checkout`
(`-` for none, `open` where the code does not settle it), and perhaps `variables`. Each line below it has a language and
the code of a middleware. Declarations come before a `¶`, `⏎` is a line break, and `PP` is the header's name in quotes.
The headers are model-labelled.

A line that starts with `?` may be left unknown. One that starts with `~` records an approximation, and is wrong.
"""

from pathlib import Path
from textwrap import indent

import pytest
from support import run_json, write

PAGE = "<!doctype html><p>Welcome</p>\n"


def express(declarations, code):
    server = f"""const express = require("express");
const app = express();
app.set("view engine", "ejs");
{declarations}
app.use((req, res, next) => {{
{code}
next(); }});
app.get(["/", "/checkout"], (req, res) => res.render("index"));
app.listen(3000);
"""
    return {"package.json": '{"dependencies": {"express": "5"}}', "views/index.ejs": PAGE, "server.js": server}


def flask(declarations, code):
    app = f"""import json, os, re
from flask import Flask, render_template, request
app = Flask(__name__)
{declarations}
@app.route("/")
def index():
    return render_template("index.html")
@app.route("/checkout")
def checkout():
    return render_template("index.html")
@app.after_request
def harden(res):
{indent(code, "    ")}
    return res
"""
    return {"requirements.txt": "flask\n", "templates/index.html": PAGE, "app.py": app}


def go(declarations, code):
    main = f"""package main
import ("cmp"; "fmt"; "html/template"; "maps"; "net/http"; "os"; "path"; "regexp"; "slices"; "strconv"; "strings")
{declarations}
func harden(next http.Handler) http.Handler {{ return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {{
{code}
next.ServeHTTP(w, r)
}}) }}
func main() {{
page := template.Must(template.ParseFiles("templates/index.html"))
show := func(w http.ResponseWriter, r *http.Request) {{ page.Execute(w, nil) }}
mux := http.NewServeMux()
mux.HandleFunc("/", show)
mux.HandleFunc("/checkout", show)
http.ListenAndServe(":80", harden(mux))
}}
"""
    return {"go.mod": "module shop\ngo 1.22\n", "templates/index.html": PAGE, "main.go": main}


def php(declarations, code):
    return {
        "index.php": f"<?php require __DIR__ . '/harden.php'; ?>\n{PAGE}",
        "checkout/index.php": f"<?php require __DIR__ . '/../harden.php'; ?>\n{PAGE}",
        "harden.php": f"<?php\n{declarations}\n{code}\n",
    }


def rails(declarations, code):
    controller = f"""class PagesController < ActionController::Base
before_action :harden
def home; end
def checkout; end
{declarations}
def harden
{code}
end
end
"""
    routes = 'Rails.application.routes.draw do\n  root "pages#home"\n  get "checkout", to: "pages#checkout"\nend\n'
    return {
        "config/application.rb": "module Shop\n  class Application < Rails::Application\n  end\nend\n",
        "config/routes.rb": routes,
        "app/controllers/pages_controller.rb": controller,
        "app/views/pages/home.html.erb": PAGE,
        "app/views/pages/checkout.html.erb": PAGE,
    }


def aspnet(declarations, code):
    program = f"""var builder = WebApplication.CreateBuilder(args);
builder.Services.AddRazorPages();
var app = builder.Build();
app.Use(async (context, next) => {{
var h = context.Response.Headers;
{code}
await next(); }});
app.MapRazorPages();
app.Run();
{declarations}
"""
    return {
        "Shop.csproj": '<Project Sdk="Microsoft.NET.Sdk.Web" />',
        "Program.cs": program,
        "Pages/Index.cshtml": f"@page\n{PAGE}",
        "Pages/Checkout.cshtml": f"@page\n{PAGE}",
    }


def spring(declarations, code):
    controller = """package shop;
import org.springframework.stereotype.Controller;
@Controller class Pages { @GetMapping({"/", "/checkout"}) String show() { return "index"; } }
"""
    harden = f"""package shop;
import org.springframework.web.filter.OncePerRequestFilter;
@Component public class Harden extends OncePerRequestFilter {{
{declarations}
@Override protected void doFilterInternal(HttpServletRequest req, HttpServletResponse res, FilterChain chain) {{
{code}
chain.doFilter(req, res); }} }}
"""
    return {
        "pom.xml": "<project/>",
        "src/main/java/shop/Pages.java": controller,
        "src/main/java/shop/Harden.java": harden,
        "src/main/resources/templates/index.html": PAGE,
    }


PROJECTS = {"js": express, "py": flask, "go": go, "php": php, "rb": rails, "cs": aspnet, "java": spring}


def cases():
    for block in Path(__file__).with_name("idioms.txt").read_text(encoding="utf-8").split("\n\n"):
        heading, *lines = block.splitlines()
        name, at_root, at_checkout, *variables = heading.removeprefix("# ").split(" | ")
        for line in lines:
            language, _, code = line.lstrip("?~ ").partition(": ")
            declarations, _, code = code.replace("⏎", "\n").replace("PP", '"Permissions-Policy"').rpartition(" ¶ ")
            files = PROJECTS[language](declarations, code) | {".embedlint.yaml": f"variables: {{{''.join(variables)}}}"}
            expected = {"/": at_root, "/checkout/" if language == "php" else "/checkout": at_checkout}
            marks = [pytest.mark.xfail(strict=True, raises=AssertionError)] if line.startswith("~") else []
            yield pytest.param(files, expected, line.startswith("?"), id=f"{language}: {name}", marks=marks)


@pytest.mark.parametrize(("files", "expected", "may_be_unknown"), list(cases()))
def test_idiom(tmp_path, files, expected, may_be_unknown):
    responses = run_json(write(tmp_path, files), "headers", *expected, "--no-cache")["responses"]
    for response, header in zip(responses, expected.values(), strict=True):
        lines = response["headers"]["permissions-policy"]
        if lines is None:
            assert may_be_unknown or header == "open"
        else:
            assert (", ".join(lines) or "-") == header
