"""Code that grows without end, nests deeply or is broken gets an answer from the shared evaluator, in each language."""

import pytest
from support import project_of, run_json, sent

from embedlint.interp.generic import values

PAGE = "<p>Hello</p>\n"
POLICY = "tools=()"


def php(code=""):
    return {
        "composer.json": "{}",
        "public/index.php": f'<?php\n{code}\nheader("Permissions-Policy: {POLICY}"); ?>{PAGE}',
    }


def go(code="", in_main=""):
    return {
        "go.mod": "module shop\n",
        "page.html": PAGE,
        "main.go": 'package main\nimport ("fmt"; "net/http"; "net/http/httptest"; "path"; "strings")\n'
        "func main() {\nmux := http.NewServeMux()\n"
        f'mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {{\n{code}\n'
        f'w.Header().Set("Permissions-Policy", "{POLICY}")\nhttp.ServeFile(w, r, "page.html")\n}})\n'
        f'{in_main}\nhttp.ListenAndServe(":80", mux)\n}}\n',
    }


def ruby(code=""):
    return {
        "config/application.rb": "module Shop\n  class Application < Rails::Application\n  end\nend\n",
        "config/routes.rb": 'Rails.application.routes.draw do\n  root "pages#home"\nend\n',
        "app/views/pages/home.html.erb": PAGE,
        "app/controllers/pages_controller.rb": "class PagesController < ActionController::Base\n  def home\n"
        f'{code}\n    response.headers["Permissions-Policy"] = "{POLICY}"\n  end\nend\n',
    }


def csharp(code=""):
    return {
        "Shop.csproj": '<Project Sdk="Microsoft.NET.Sdk.Web"></Project>',
        "Pages/Index.cshtml": f"@page\n{PAGE}",
        "Program.cs": "var app = WebApplication.CreateBuilder(args).Build();\napp.Use(async (context, next) => {\n"
        f'{code}\ncontext.Response.Headers["Permissions-Policy"] = "{POLICY}";\nawait next();\n}});\n'
        "app.MapRazorPages();\napp.Run();\n",
    }


def java(code=""):
    return {
        "pom.xml": "<project></project>",
        "src/main/webapp/WEB-INF/views/page.jsp": PAGE,
        "src/main/java/Pages.java": '@Controller\npublic class Pages {\n@GetMapping("/")\n'
        f"public String page(HttpServletResponse response) {{\n{code}\n"
        f'response.setHeader("Permissions-Policy", "{POLICY}");\nreturn "page";\n}}\n}}\n',
    }


# Each case is the application, its first statement, and the statement that is then repeated.
GROWTH = {
    "Go list": (go, 's := []string{"a"}\n', "s = append(s, s...)\n"),
    "Go format": (go, 's := "%[1]s%[1]s"\n', "s = fmt.Sprintf(s, s)\n"),
    "Go replacement": (go, 's := "aa"\n', 's = strings.ReplaceAll(s, "a", s)\n'),
    "Go path": (go, 's := "a"\n', "s = path.Join(s, s)\n"),
    "PHP list": (php, '$s = ["a"];', "$s = array_merge($s, $s);"),
    "PHP spread": (php, '$s = ["a"];', "$s = [...$s, ...$s];"),
    "PHP arguments": (php, 'function all(...$a) { return $a; } $s = ["a", "b"];', "$s = all(...$s, ...$s);"),
    "PHP spaces": (php, '$s = "a a a";', r'$s = preg_replace("/\\s+/", $s, $s);'),
    "Ruby list": (ruby, 's = ["a"]\n', "s = s + s\n"),
    "Ruby flatten": (ruby, 's = ["a"]\n', "s = [s, s].flatten\n"),
    "C# spread": (csharp, 'string[] s = ["a"];', "s = [..s, ..s];"),
    "Java list": (java, 'var s = new ArrayList<String>(); s.add("a");', "s.addAll(s);"),
}


@pytest.mark.parametrize(("application", "first", "repeated"), GROWTH.values(), ids=GROWTH)
def test_a_value_that_doubles_does_not_hide_the_header(tmp_path, monkeypatch, application, first, repeated):
    monkeypatch.setattr(values, "MAX_ENTRIES", 100)
    assert sent(tmp_path, application(first + repeated * 40), "/") == [POLICY]


def test_a_policy_from_a_list_past_the_limit_is_not_known(tmp_path, monkeypatch):
    monkeypatch.setattr(values, "MAX_ENTRIES", 4)
    code = """<?php $all = array_merge(["usb=()", "hid=()", "midi=()"], %s);
    header("Permissions-Policy: " . implode(", ", $all)); ?><p>Hello"""
    assert sent(tmp_path, {"index.php": code % '["tools=()"]'}, "/") == ["usb=(), hid=(), midi=(), tools=()"]
    assert sent(tmp_path, {"index.php": code % '["tools=()", "camera=()"]'}, "/") == [None]


def test_many_long_strings_use_up_the_steps(tmp_path):
    long = '$s = "a";' + "$s = $s . $s;" * 16
    many = "for ($i = 0; $i < 40; $i++) { for ($j = 0; $j < 40; $j++) { $all[] = $s . $j; } }"
    assert sent(tmp_path, php(long + many), "/") == [None]


def test_lists_that_share_their_parts_are_not_spelled_out_for_ever(tmp_path):
    nested = 's = ["a"]\n' + "s = [s, s]\n" * 40
    block = f"{nested}Rails.application.config.content_security_policy {{ |policy| policy.script_src s }}\n"
    files = {**ruby(), "config/initializers/policy.rb": block}
    assert sent(tmp_path, files, "/", header="content-security-policy") == [None]


CHAINS = {
    "PHP string": php('$html = "a"' + '\n  . "b"' * 500 + ";"),
    "PHP alternatives": php("$any = $a" + " || 0" * 500 + ";"),
    "PHP methods": php("$query" + "->where(1)" * 500 + ";"),
    "PHP else if": php("if ($a) {}" + " else if ($b) {}" * 500),
    "PHP brackets": php("$deep = " + "[" * 500 + "]" * 500 + ";"),
    "Go string": go('html := "a"' + ' +\n"b"' * 500),
    "Go methods": go("query" + ".Where(1)" * 500),
    "Ruby string": ruby('html = "a"' + ' +\n"b"' * 500),
    "Ruby methods": ruby("Order" + ".where(1)" * 500),
    "C# string": csharp('var html = "a"' + ' + "b"' * 500 + ";"),
    "C# methods": csharp("query" + ".Where(1)" * 500 + ";"),
    "Java string": java('String html = "a"' + ' + "b"' * 500 + ";"),
    "Java methods": java("builder" + ".append(1)" * 500 + ";"),
}


@pytest.mark.parametrize("files", CHAINS.values(), ids=CHAINS)
def test_a_long_chain_does_not_hide_the_header(tmp_path, files):
    assert sent(tmp_path, files, "/") == [POLICY]


def test_a_policy_that_is_joined_from_500_parts_is_known(tmp_path):
    code = '<?php header("Permissions-Policy: usb=()"' + ' . ", hid=()"' * 500 + "); ?><p>Hello"
    assert sent(tmp_path, {"index.php": code}, "/") == ["usb=()" + ", hid=()" * 500]


def test_a_header_in_code_that_is_too_deep_to_read_is_not_known(tmp_path):
    code = "if ($a) {}" + " else if ($b) {}" * 500 + ' else { header("X-Frame-Options: DENY"); }'
    assert sent(tmp_path, php(code), "/", header="x-frame-options") == [None]


def test_a_request_that_main_makes_of_itself_changes_nothing(tmp_path):
    files = go(in_main='mux.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest("GET", "/", nil))')
    assert sent(tmp_path, files, "/") == [POLICY]


def test_a_render_outside_a_request_changes_nothing(tmp_path):
    block = 'Rails.application.config.permissions_policy do |policy|\n  render "pages/home"\nend\n'
    assert sent(tmp_path, {**ruby(), "config/initializers/policy.rb": block}, "/") == [POLICY]


def test_a_syntax_error_in_a_parameter_is_named(tmp_path):
    project_of(tmp_path, php("class A { function handle($request, \\< $next) { } }\n(new A)->handle(1, 2);"))
    reasons = [item["reason"] for item in run_json(tmp_path, "check")["unchecked"]]
    assert any("syntax error" in reason for reason in reasons)
    assert not any("internal error" in reason for reason in reasons)


@pytest.mark.parametrize("application", [php, go, ruby, csharp, java])
def test_a_byte_order_mark_hides_no_declaration(tmp_path, application):
    marked = {name: f"\ufeff{text}".encode() for name, text in application().items()}
    assert sent(tmp_path, marked, "/") == [POLICY]
