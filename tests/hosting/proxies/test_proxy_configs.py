"""What cannot be recorded without Docker or Kubernetes, and what a proxy's advice and bad input lead to."""

from textwrap import dedent, indent

import pytest
from hosts import Site
from support import WITH_A_TOOL, findings, run, run_json, write

from embedlint.core.urls import parse_url
from embedlint.hosting.url_owners import answering

APP = {
    "app.py": """
        from flask import Flask, render_template
        app = Flask(__name__)
        @app.route("/login")
        def login(): return render_template("login.html")
        """,
    "templates/login.html": '<!doctype html><input type="password">',
}
LABELS = """
services:
  proxy:
    image: traefik:v3
    command: [--entrypoints.web.address=:80, --entrypoints.websecure.address=:443]
  web:
    build: .
    labels:
      - traefik.http.routers.plain.rule=Host(`${DOMAIN}`)
      - traefik.http.routers.plain.entrypoints=web
      - traefik.http.routers.plain.middlewares=to-https
      - traefik.http.middlewares.to-https.redirectscheme.scheme=https
      - traefik.http.routers.site.rule=Host(`${DOMAIN}`)
      - traefik.http.routers.site.entrypoints=websecure
      - traefik.http.routers.site.tls.certresolver=le
      - traefik.http.routers.site.middlewares=authelia@docker, safe
      - "traefik.http.middlewares.safe.headers.permissionsPolicy=camera=(), usb=()"
"""
TOML = """
[http.routers.site]
rule = "Host(`app.example`)"
service = "app"
middlewares = ["safe"]
[http.middlewares.safe.headers]
permissionsPolicy = "camera=(), usb=()"
"""
HAPROXY = """
defaults
    mode http
backend app
    server one web:5000
frontend plain
    bind :80
    http-request redirect scheme https unless { ssl_fc }
frontend web
    bind :443 ssl crt /etc/site.pem
    default_backend app
    http-response set-header Permissions-Policy "camera=(), usb=()"
"""
CONTROLLER = """
kind: ConfigMap
metadata: {name: ingress-nginx-controller}
data:
  allow-snippet-annotations: "true"
  annotations-risk-level: Critical
  global-allowed-response-headers: X-Frame-Options,Permissions-Policy
"""
HTTP_ROUTE = """
kind: HTTPRoute
spec:
  hostnames: [app.example]
  rules:
    - backendRefs: [{name: web, port: 5000}]
      filters:
        - type: ResponseHeaderModifier
          responseHeaderModifier:
            set:
              - name: Permissions-Policy
                value: "camera=(), usb=()"
"""
BARE_INGRESS = """
apiVersion: networking.k8s.io/v1
kind: Ingress
spec:
  rules:
    - host: app.example
      http:
        paths:
          - {path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 5000}}}}
metadata:
  annotations:
"""
INGRESS = CONTROLLER + "---" + BARE_INGRESS
SNIPPET = "    nginx.ingress.kubernetes.io/configuration-snippet: |\n"
MORE = INGRESS + SNIPPET + '      more_set_headers "Permissions-Policy: camera=(), usb=()";\n'
ADD = INGRESS + SNIPPET + '      add_header Permissions-Policy "camera=(), usb=()" always;\n'
CONFIGS = [
    pytest.param("compose.yaml", LABELS, 6, id="labels"),
    pytest.param("traefik/dynamic.toml", TOML, 0, id="toml"),
    pytest.param("haproxy.cfg", HAPROXY, 4, id="haproxy"),
    pytest.param("k8s/ingress.yaml", MORE, 6, id="more_set_headers"),
    pytest.param("k8s/ingress.yaml", ADD, 6, id="add_header"),
    pytest.param("k8s/route.yaml", HTTP_ROUTE, 4, id="HTTPRoute"),
]


def sent(folder, files, address="https://app.example/login"):
    return run_json(write(folder, files), "headers", address)["responses"][0]["headers"]["permissions-policy"]


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r", "\n# Permissions-Policy\n"])
@pytest.mark.parametrize(("path", "config", "depth"), CONFIGS)
def test_the_header_is_known_whatever_ends_a_line(tmp_path, path, config, depth, line_end):
    if (path, line_end) == ("traefik/dynamic.toml", "\r"):  # TOML has no such line end
        line_end = "\r\n"
    config = config.replace("\n", line_end).replace("|\n# Permissions-Policy\n", "|\n")
    assert sent(tmp_path, APP | {path: b"\xef\xbb\xbf" + config.encode()}) == ["camera=(), usb=()"]


@pytest.mark.parametrize(("path", "config", "depth"), CONFIGS)
def test_the_advice_closes_the_route_and_no_other(tmp_path, path, config, depth):
    before = findings(tmp_path, APP | WITH_A_TOOL | {path: config})
    [finding] = [it for it in before if it["rule"] == "sensitive-route"]
    assert finding["severity"] == "error"
    after = findings(tmp_path, {path: config + indent(finding["help"].partition("\n")[2], " " * depth)})
    rules_before = {other["rule"] for other in before}
    assert {other["rule"] for other in after} <= rules_before - {"sensitive-route"}
    assert sent(tmp_path, {}) == ["camera=(), usb=(), tools=()"]
    assert sent(tmp_path, {}, "https://app.example/loginhelp") == ["camera=(), usb=()"]


@pytest.mark.parametrize(("path", "config", "depth"), CONFIGS)
def test_a_bad_value_is_reported_on_its_line(tmp_path, path, config, depth):
    [finding] = findings(tmp_path, {path: config.replace("(), usb", "(); usb")}, "invalid-policy")
    assert "usb" in config.splitlines()[finding["line"] - 1]


@pytest.mark.parametrize(
    ("path", "config"),
    [
        ("compose.yaml", LABELS + "  - ]"),
        ("dynamic.toml", TOML + "= 1"),
        ("haproxy.cfg", HAPROXY + "    http-response set-header Permissions-Policy camera=(), usb=()"),
        ("ingress.yaml", MORE + "  - ]"),
    ],
)
def test_a_broken_config_is_named(tmp_path, path, config):
    result = run(write(tmp_path, APP | {path: config}), "check")
    assert "cannot be parsed" in result.out + result.err
    assert sent(tmp_path, {}) is None


def test_a_production_overlay_adds_its_labels(tmp_path):
    overlay = "services:\n  web:\n    labels:\n      traefik.http.middlewares.safe.headers.permissionsPolicy: {}"
    files = {
        "compose.yaml": LABELS,
        "compose.prod.yaml": overlay.format("tools=()"),
        "compose.override.yaml": overlay.format("usb=()"),
    }
    assert sent(tmp_path, APP | files) == ["tools=()"]


def test_labels_use_the_middlewares_of_a_file(tmp_path):
    files = {
        "compose.yaml": LABELS.replace(
            "--entrypoints.web.address=:80", "--entrypoints.websecure.http.middlewares=a@file"
        ),
        "traefik/dynamic.yml": "http: {middlewares: {a: {headers: {permissionsPolicy: 'midi=()'}}}}",
    }
    assert sent(tmp_path, APP | files) == ["midi=()"]


@pytest.mark.parametrize(("middlewares", "expected"), [("x@file,safe", None), ("safe,x@file", ["camera=(), usb=()"])])
def test_a_middleware_from_elsewhere_matters_only_further_out(tmp_path, middlewares, expected):
    assert sent(tmp_path, {"compose.yaml": LABELS.replace("authelia@docker, safe", middlewares)}) == expected


def test_a_chain_that_holds_itself_is_unknown(tmp_path):
    loop = TOML.replace('["safe"]', '["loop"]') + '[http.middlewares.loop.chain]\nmiddlewares = ["loop", "loop"]'
    assert "holds itself" in Site(tmp_path, {"dynamic.toml": loop}).reason("/")


def test_another_containers_router_does_not_judge_the_application(tmp_path):
    other = "  grafana:\n    image: grafana\n    labels: ['traefik.http.routers.g.rule=Host(`g.example`)']"
    files = APP | {"compose.yaml": LABELS.replace("usb=()", "tools=()") + other}
    assert findings(tmp_path, files, "sensitive-route") == []


def test_a_server_snippet_is_lost_where_a_location_adds_a_header(tmp_path):
    server = ADD.replace("configuration-snippet", "server-snippet")
    assert sent(tmp_path, {"ingress.yaml": server}) == ["camera=(), usb=()"]
    assert sent(tmp_path, {"ingress.yaml": server + SNIPPET + "      add_header X-A b;"}) == []


@pytest.mark.parametrize(
    ("annotation", "controller"),
    [
        ("custom-headers: ns/policies", ""),
        ("ssl-redirect: 'true'", "kind: ConfigMap\ndata: {add-headers: ns/policies}"),
    ],
)
def test_headers_come_from_a_config_map(tmp_path, annotation, controller):
    policies = "kind: ConfigMap\nmetadata: {name: policies}\ndata: {Permissions-Policy: 'tools=()'}"
    files = {
        "ingress.yaml": f"{INGRESS}    nginx.ingress.kubernetes.io/{annotation}\n---\n{policies}\n---\n{controller}"
    }
    assert sent(tmp_path, APP | files) == ["tools=()"]


@pytest.mark.parametrize(
    ("kind", "path", "expected"),
    [("Prefix", "/pay", True), ("Prefix", "/pay/now", True), ("Prefix", "/payroll", False), ("Exact", "/pay/", False)],
)
def test_an_ingress_path_is_matched_by_its_type(tmp_path, kind, path, expected):
    strict = MORE.replace("path: /, pathType: Prefix", f"path: /pay, pathType: {kind}").replace("usb", "tools")
    assert ("tools" in sent(tmp_path, {"a.yaml": MORE, "b.yaml": strict}, f"https://app.example{path}")[0]) is expected


def test_a_helm_chart_is_presumed(tmp_path):
    chart = "{{- if .Values.ingress.enabled }}" + dedent(MORE) + "{{- end }}"
    found = findings(tmp_path, APP | {"chart/templates/ingress.yaml": chart}, "sensitive-route")
    assert [(it["severity"], "presuming" in it["message"]) for it in found] == [("warning", True)]


@pytest.mark.parametrize(
    ("controller", "expected"),
    [
        ("", None),
        ("controller: {allowSnippetAnnotations: true}", None),
        ("controller: {allowSnippetAnnotations: false}", []),
        (CONTROLLER.replace("Critical", "High"), []),
        ("image: registry.example/ingress-nginx/controller:v1.8.4", ["camera=(), usb=()"]),
        ("image: registry.example/ingress-nginx/controller:v1.13.0", []),
        (CONTROLLER, ["camera=(), usb=()"]),
    ],
)
def test_a_snippet_counts_only_if_the_controller_accepts_it(tmp_path, controller, expected):
    assert sent(tmp_path, {"ingress.yaml": MORE.replace(CONTROLLER, ""), "values.yaml": controller}) == expected


def test_a_disabled_container_has_no_router(tmp_path):
    disabled = LABELS.replace("labels:\n", "labels:\n      - traefik.enable=false\n")
    assert sent(tmp_path, APP | {"compose.yaml": disabled}) != ["camera=(), usb=()"]


@pytest.mark.parametrize(
    ("rule", "path", "expected"),
    [
        ("matches: [path: {type: PathPrefix, value: /pay}]", "/pay/now", []),
        ("matches: [path: {type: PathPrefix, value: /pay}]", "/payroll", ["camera=(), usb=()"]),
        ("matches: [path: {type: Exact, value: /pay}]", "/pay/", ["camera=(), usb=()"]),
        ("matches: [{path: {value: /pay}, headers: [{name: X-Beta, value: a}]}]", "/pay", ["camera=(), usb=()"]),
        ("matches: [path: {value: /pay}], filters: [type: ExtensionRef]", "/pay", None),
    ],
)
def test_only_the_most_specific_rule_of_an_http_route_applies(tmp_path, rule, path, expected):
    config = HTTP_ROUTE + f"    - {{{rule}, backendRefs: [{{name: web, port: 5000}}]}}\n"
    assert sent(tmp_path, {"route.yaml": config}, f"https://app.example{path}") == expected


def test_exactly_one_branch_of_a_conditional_block_runs(tmp_path):
    line = "    http-response add-header Permissions-Policy usb=()\n"
    branches = f".if defined(A)\n{line}.elif defined(B)\n{line}.else\n{line}.endif\n"
    config = HAPROXY.partition("    http-response")[0] + branches
    assert Site(tmp_path, APP | {"haproxy.cfg": config}).sent("https://app.example/login") == ["usb=()"]


def test_a_rewritten_path_has_the_named_groups_of_its_pattern(tmp_path):
    rewrite = '[http.middlewares.move.redirectRegex]\nregex = "/old/(?P<page>.*)"\nreplacement = "/new/${page}"\n'
    config = TOML.replace('["safe"]', '["move", "safe"]') + rewrite
    response = Site(tmp_path, APP | {"dynamic.toml": config}).get("https://app.example/old/login")
    assert response.location == "https://app.example/new/login"


@pytest.mark.parametrize("rule", ["HostRegexp(`^app[.].+$`)", "Host(`app.localhost`)"])
def test_a_router_for_a_pattern_or_a_local_name_answers_for_the_public_name(tmp_path, rule):
    config = TOML.replace("Host(`app.example`)", rule)
    site = Site(tmp_path, APP | {"dynamic.toml": config})
    assert site.sent("https://app.example/login") == ["camera=(), usb=()"]
    assert [found.stack for found in answering(site.deployments, parse_url("https://app.example/"))] == [
        "Traefik + Flask"
    ]


def test_the_rank_of_a_regular_expression_in_an_http_route_is_not_known(tmp_path):
    rule = """\
    - matches: [path: {type: RegularExpression, value: "/log.*"}]
      backendRefs: [{name: web, port: 5000}]
"""
    files = APP | {"k8s/route.yaml": HTTP_ROUTE + rule}
    assert sent(tmp_path, files) is None
    assert sent(tmp_path, files, "https://app.example/help") == ["camera=(), usb=()"]
