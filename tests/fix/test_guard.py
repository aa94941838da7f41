"""No writer damages a file or a value that other code uses."""

import pytest
import yaml
from conformance import record_servers
from support import findings, needs, run, sent, write

PAGE = "<p>Hello</p>\n"
UNQUOTED, QUOTED = "camera=(self https://a.example)", 'camera=(self "https://a.example")'
TOOL = 'document.modelContext.registerTool({name: "look", description: "Looks.", execute() {}}, %s);\n'
CHAT = '"https://chat.example/api/v2"'
MODULE = {"index.html": '<script type="module" src="tools.js"></script>'}


def fixed(folder, files, name):
    run(write(folder, files), "check", "--fix", "--unsafe-fixes")
    return (folder / name).read_text()


@pytest.mark.parametrize(
    "files",
    [
        {
            "config.js": f"export const CHAT = {CHAT};",
            "api.js": 'import {CHAT} from "./config.js"; fetch(`${CHAT}/messages`);',
            "tools.js": 'import {CHAT} from "./config.js";' + TOOL % "{exposedTo: [CHAT]}",
        },
        {"tools.js": f"export {{}}; const CHAT = {CHAT}; fetch(CHAT);" + TOOL % "{exposedTo: [CHAT]}"},
        {"tools.js": f"var CHAT = {CHAT};" + TOOL % "{exposedTo: [CHAT]}"},
        {"tools.js": f"export const ALL = [{CHAT}];" + TOOL % "{exposedTo: ALL}"},
        {"tools.js": f"const options = {{exposedTo: [{CHAT}]}}; fetch(options.exposedTo[0]);" + TOOL % "options"},
        {"tools.js": f"function start({{api}}) {{ fetch(api); {TOOL % '{exposedTo: [api]}'} }} start({{api: {CHAT}}})"},
    ],
)
def test_a_literal_with_another_use_is_left_alone(tmp_path, files):
    (finding,) = findings(tmp_path, MODULE | files, "invalid-origin")
    assert finding["fix"] is None
    assert CHAT in fixed(tmp_path, {}, finding["path"])


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("tools.js", TOOL % f"{{exposedTo: [{CHAT}]}}"),
        ("tools.js", f"export {{}}; const CHAT = {CHAT};" + TOOL % "{exposedTo: [CHAT]}"),
        ("index.html", f"<script>{TOOL % f'{{exposedTo: [{CHAT}]}}'}</script>"),
    ],
)
def test_a_literal_with_no_other_use_is_fixed_safely(tmp_path, name, text):
    run(write(tmp_path, MODULE | {name: text}), "--fix")
    assert (tmp_path / name).read_text() == text.replace("/api/v2", "")


def aspnet(value):
    return {
        "Shop.csproj": '<Project Sdk="Microsoft.NET.Sdk.Web"></Project>',
        "Pages/Index.cshtml": f"@page\n{PAGE}",
        "Program.cs": "var app = WebApplication.CreateBuilder(args).Build();\napp.Use(async (context, next) => {\n"
        f'context.Response.Headers["Permissions-Policy"] = {value};\nawait next();\n}});\n'
        "app.MapRazorPages();\napp.Run();\n",
    }


def spring(value, field=""):
    return {
        "pom.xml": "<project><dependencies><dependency><groupId>org.springframework</groupId>"
        "<artifactId>spring-webmvc</artifactId></dependency></dependencies></project>",
        "src/main/webapp/WEB-INF/views/page.jsp": PAGE,
        "src/main/java/Pages.java": "import org.springframework.stereotype.Controller;\n"
        f'@Controller\npublic class Pages {{\n{field}\n@GetMapping("/")\n'
        "public String page(HttpServletResponse response) {\n"
        f'response.setHeader("Permissions-Policy", {value});\nreturn "page";\n}}\n}}\n',
    }


@pytest.mark.parametrize(
    "files",
    [
        aspnet(f'@"{UNQUOTED}"'),
        aspnet(f'"""{UNQUOTED}"""'),
        spring(f'"""\n    {UNQUOTED}"""'),
        spring("policy", '@Value("${policy}") String policy;')
        | {"src/main/resources/application.properties": f"policy = {UNQUOTED}\n"},
    ],
)
@pytest.mark.parametrize("mark_and_line_end", [("", "\n"), ("\ufeff", "\r\n")])
def test_the_application_sends_the_repaired_header(tmp_path, files, mark_and_line_end):
    mark, line_end = mark_and_line_end
    saved = {name: (mark + text).replace("\n", line_end).encode() for name, text in files.items()}
    run(write(tmp_path, saved), "--fix", "--unsafe-fixes")
    assert sent(tmp_path, {}, "/") == [QUOTED]


def test_markup_inside_a_string_stays_whole(tmp_path):
    code = """document.body.innerHTML = '<iframe src="https://a.example" allow="camera self"></iframe>';\n"""
    text = fixed(tmp_path, {"index.html": '<script src="a.js"></script>', "a.js": code}, "a.js")
    assert text == code.replace("self", "\\'self\\'")


@pytest.mark.parametrize(
    "code",
    [
        """const allow = "camera self"; document.body.innerHTML = `<iframe src="/a" allow='${allow}'></iframe>`;""",
        """document.body.innerHTML = "<iframe src='/a' allow='" + "camera self" + "'></iframe>";""",
    ],
)
def test_a_value_that_is_joined_into_markup_is_left_alone(tmp_path, code):
    assert fixed(tmp_path, {"index.html": '<script src="a.js"></script>', "a.js": code}, "a.js") == code


def test_a_quoted_ingress_snippet_stays_whole(tmp_path):
    ingress = (
        "apiVersion: networking.k8s.io/v1\nkind: Ingress\nmetadata:\n  name: shop\n  annotations:\n"
        f"""    nginx.ingress.kubernetes.io/configuration-snippet: "add_header Permissions-Policy '{UNQUOTED}';"\n"""
        "spec:\n  rules:\n  - host: shop.example\n    http:\n      paths:\n      - path: /\n        pathType: Prefix\n"
        "        backend: {service: {name: shop, port: {number: 80}}}\n"
    )
    document = yaml.safe_load(fixed(tmp_path, {"index.html": PAGE, "ingress.yaml": ingress}, "ingress.yaml"))
    assert list(document["metadata"]["annotations"].values()) == [f"add_header Permissions-Policy '{QUOTED}';"]


@pytest.mark.parametrize(
    ("name", "form"),
    [
        ("default.vcl", 'sub vcl_deliver {\n  set resp.http.Permissions-Policy = "@";\n}\n'),
        ("lighttpd.conf", 'setenv.add-response-header = ("Permissions-Policy" => "@")\n'),
        ("a.swift", 'response.headers.add(name: "Permissions-Policy", value: "@")\n'),
        ("a.vb", 'Response.AddHeader("Permissions-Policy", "@")\n'),
        ("a.fs", 'setHttpHeader "Permissions-Policy" "@"\n'),
        ("a.clj", '(header response "Permissions-Policy" "@")\n'),
        ("lib/a.ex", 'put_resp_header(conn, "permissions-policy", "@")\n'),
    ],
)
def test_a_language_that_cannot_be_parsed_gets_the_advice_only(tmp_path, name, form):
    text = form.replace("@", UNQUOTED)
    result = run(write(tmp_path, {"index.html": PAGE, name: text}), "--fix", "--unsafe-fixes")
    assert (tmp_path / name).read_text() == text
    assert QUOTED in result.out
    assert "fixable" not in result.out


@pytest.mark.parametrize(
    ("server", "name", "text"),
    [
        ("nginx", "nginx.conf", 'server { listen 80; root /srv/site/public; add_header Permissions-Policy "@"; }'),
        (
            "nginx",
            "nginx.conf",
            'server { listen 80; root /srv/site/public; more_set_headers "Permissions-Policy: @"; }',
        ),
        ("apache", "public/.htaccess", 'Header set Permissions-Policy \\\n  "@"\n'),
        ("caddy", "Caddyfile", ':80\nroot * /srv/site/public\nfile_server\nheader Permissions-Policy "@"\n'),
        ("caddy", "Caddyfile", ":80\nroot * /srv/site/public\nfile_server\nheader Permissions-Policy `@`\n"),
    ],
)
def test_the_real_server_sends_the_repaired_header(tmp_path, serve, server, name, text):
    programs = needs(record_servers.find_servers([])[server], server)
    fixed(tmp_path, {"public/index.html": PAGE, name: text.replace("@", UNQUOTED)}, name)
    stub = serve({}).url.removeprefix("http://")
    (answer,) = record_servers.run_case(
        tmp_path, server, programs[max(programs)], ["http://localhost/index.html"], stub
    )
    assert answer["headers"]["permissions-policy"] == [QUOTED]
