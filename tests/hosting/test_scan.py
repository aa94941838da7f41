import pytest
from hosts import Site
from support import findings

from embedlint.core.headers import CSP

WIDGET = 'tools=(self "https://w.example")'


@pytest.mark.parametrize(
    ("path", "text", "value"),
    [
        ("traefik.yml", "headers:\n  customResponseHeaders:\n    Permissions-Policy: tools=() # off\n", "tools=()"),
        ("traefik.yml", f"headers:\r\n  permissionsPolicy: '{WIDGET}'\r\n", WIDGET),
        (
            "traefik.yml",
            "headers:\n  permissionsPolicy: >-\n    tools=(),\n    usb=()\n  other: 1\n",
            "tools=(), usb=()",
        ),
        ("traefik.toml", '[http.middlewares.a.headers]\npermissionsPolicy = "tools=()"\n', "tools=()"),
        (
            "compose.yml",
            '- "traefik.http.middlewares.a.headers.customresponseheaders.Permissions-Policy=tools=()"',
            "tools=()",
        ),
        ("compose.yml", "- traefik.http.middlewares.a.headers.permissionsPolicy=tools=()\n", "tools=()"),
        ("ingress.yaml", 'snippet: |\n  more_set_headers "Permissions-Policy: tools=()";\n', "tools=()"),
        ("ingress.yaml", f"snippet: |\n  add_header Permissions-Policy '{WIDGET}' always;\n", WIDGET),
        (
            "route.yaml",
            "responseHeaderModifier:\n  set:\n  - name: Permissions-Policy\n    value: tools=()\n",
            "tools=()",
        ),
        ("chart/a.yaml", "headers:\n  Permissions-Policy: {{ .Values.policy }}\n", "…"),
        ("haproxy.cfg", 'http-response set-header Permissions-Policy "tools=()"\n', "tools=()"),
        ("haproxy.cfg", "http-response set-header Permissions-Policy tools=(),\\ usb=() if a\n", "tools=(), usb=()"),
        ("Web.config", '<add name="Permissions-Policy" value="tools=(self &quot;https://w.example&quot;)" />', WIDGET),
        (
            "cdn.tf",
            'items {\n header = "Permissions-Policy"\n override = true\n value = "tools=(\\"${var.a}\\")"\n}',
            'tools=("…")',
        ),
        ("default.vcl", 'set resp.http.Permissions-Policy = "tools=()";', "tools=()"),
        ("app.rb", "response.headers['Permissions-Policy'] = 'tools=()'", "tools=()"),
        ("app.rb", 'config.default_headers = {\n  "Permissions-Policy" => "tools=()"\n}', "tools=()"),
        ("main.go", f'w.Header().Set("Permissions-Policy", `{WIDGET}`)', WIDGET),
        ("main.go", 'w.Header().Set("Permissions-Policy", "nonsense")', "nonsense"),
        ("Filter.java", 'response.setHeader("Permissions-Policy",\n "tools=(), "\n + "usb=()");', "tools=(), usb=()"),
        ("Security.java", 'http.headers(h -> h.permissionsPolicy(p -> p.policy("tools=()")));', "tools=()"),
        ("Program.cs", 'context.Response.Headers.Append("Permissions-Policy", "tools=()");', "tools=()"),
        ("main.rs", 'const P: &str = "tools=()";\nh.insert("permissions-policy", Value::from_static(P));', "tools=()"),
        ("plug.ex", '@policy "tools=()"\nput_resp_header(conn, "permissions-policy", @policy)', "tools=()"),
        ("App.pm", 'my $p = "tools=()"; $p .= $more; $res->header("Permissions-Policy" => $p);', "tools=()"),
        ("raw.rs", 'head.push_str("Permissions-Policy: tools=()\\r\\nPragma: no-cache\\r\\n");', "tools=()"),
        ("worker.js", 'response.headers.set("permissions-policy", "tools=()");', "tools=()"),
        ("main.go", 'c.Set(fiber.HeaderPermissionsPolicy, "tools=()")', "tools=()"),
        ("layouts/index.headers", "/*\n  Permissions-Policy: tools=()\n", "tools=()"),
        ("App.kt", 'header("Permissions-Policy", listOf("usb", "hid").joinToString { "$it=()" })', "usb=(), hid=()"),
        ("app.rb", 'headers "Permissions-Policy" => %w[usb hid].map { |f| "#{f}=()" }.join(",")', "usb=(), hid=()"),
        (
            "main.go",
            'var rows = []Row{{FeatureUsb, AllowNone}, {FeatureHid, AllowSelf}}\nh.Set("Permissions-Policy", f(rows))',
            "usb=(), hid=(self)",
        ),
        (
            "main.go",
            'var rows = map[string][]string{"usb": nil, "hid": {"self"}}\nh.Set("Permissions-Policy", text(rows))',
            "usb=(), hid=(self)",
        ),
        ("app.py", 'policy = secure.PermissionsPolicy().usb().hid("self")\nuse(payment())', "usb=(), hid=(self)"),
        (
            "Config.pm",
            "%h = ('permissions-policy' => ['usb' => ['none' => true, 'self' => false, 'origins' => []],\n"
            "'hid' => ['none' => false, 'self' => true, 'origins' => ['https://w.example']]]);",
            'usb=(), hid=(self "https://w.example")',
        ),
        ("main.go", 'w.Header().Set("Permissions-Policy", viper.GetString("http.policy"))', "…"),
        ("serve.py", 'self.send_header("Permissions-Policy", "tools=()")', "tools=()"),
    ],
)
def test_the_value_is_read_and_its_routes_are_unknown(tmp_path, path, text, value):
    site = Site(tmp_path, {path: text.encode()})
    assert [(header.key, header.value.shown) for host in site.hosts for header in host.written] == [
        ("permissions-policy", value)
    ]
    assert (site.sent("/login"), site.sent("/login", CSP)) == (None, [])


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("README.md", 'header("Permissions-Policy: tools=()");'),
        ("docs/sample.yaml", "headers:\n  Permissions-Policy: tools=()"),
        ("main_test.go", 'w.Header().Set("Permissions-Policy", "tools=()")'),
        ("main.go", '// w.Header().Set("Permissions-Policy", "tools=()")'),
        ("main.go", 'if r.Header.Get("Permissions-Policy") == "" {}'),
        ("scan.go", 'var headers = []string{"Permissions-Policy", "Referrer-Policy"}'),
        ("proxy.py", 'drop_headers("Permissions-Policy", "X-XSS-Protection")'),
        ("image.jsx", '<img referrerPolicy="no-referrer" />'),
        ("prompt.ts", "`\nIt is blocked via Content-Security-Policy. Use\n\\`script-src 'self'\\``"),
        ("scan.js", 'const headers = {"Permissions-Policy": "Controls the features of a page"};'),
        ("scan.js", 'console.log("Send Permissions-Policy: tools=() on this page");'),
        ("scan.js", "const found = page.permissionsPolicy; show(result.contentSecurityPolicy());"),
        ("web.config", '<!-- <add name="Permissions-Policy" value="tools=()" /> -->'),
        ("page.php", '<meta http-equiv="Permissions-Policy" content="tools=()">'),
        ("vite.config.ts", 'export default {server: {headers: {"Permissions-Policy": "tools=()"}}}'),
        ("haproxy.cfg", "http-response del-header Permissions-Policy"),
        (".embedlint.yaml", "sites:\n- headers:\n    /:\n      Permissions-Policy: tools=()"),
    ],
)
def test_a_mention_is_no_source(tmp_path, path, text):
    assert Site(tmp_path, {path: text}).hosts == []


def test_a_modelled_config_is_not_counted_twice(tmp_path):
    site = Site(tmp_path, {"nginx.conf": 'server { add_header Permissions-Policy "tools=()" always; }'})
    assert [host.stack for host in site.hosts] == ["nginx"]


def test_a_bad_value_is_reported_where_it_is_written(tmp_path):
    files = {"index.php": "<?php\nheader('Permissions-Policy: camera=(); tools=()');"}
    assert [(it["path"], it["line"]) for it in findings(tmp_path, files, "invalid-policy")] == [("index.php", 2)]


@pytest.mark.parametrize("apostrophe", ["""'"'"'""", "'\\''"])
def test_a_policy_that_a_shell_command_prints_is_read_past_its_escaped_apostrophes(tmp_path, apostrophe):
    policy = "default-src 'self'; frame-src 'self' https://video.example;".replace("'", apostrophe)
    files = {
        "Dockerfile": f"""FROM nginx\nRUN printf 'add_header Content-Security-Policy "{policy}";' > /etc/a.conf""",
        "index.html": '<iframe src="https://video.example/"></iframe><iframe src="https://maps.example/"></iframe>',
    }
    (found,) = findings(tmp_path, files, "blocked-frame")
    assert "`frame-src` does not allow https://maps.example" in found["message"]
