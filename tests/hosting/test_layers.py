"""Which hosts are found to stand in front of which."""

import pytest
from hosts import Site
from support import findings, sent

API = "from fastapi import FastAPI\napp = FastAPI()"
FLASK = """
    from flask import Flask
    app = Flask(__name__)
    @app.route("/")
    def home(): return "<p>"
    @app.after_request
    def policy(response):
        response.headers["Permissions-Policy"] = "camera=()"
        return response
    """


def traefik(*targets):
    routers = ", ".join(
        f"r{n}: {{rule: 'Host(`{n}.example`)', service: s{n}, middlewares: [a]}}" for n in range(len(targets))
    )
    services = ", ".join(f"s{n}: {{loadBalancer: {{servers: [url: 'http://{it}']}}}}" for n, it in enumerate(targets))
    middlewares = "a: {headers: {referrerPolicy: origin}}"
    return {
        "dynamic.yml": f"http:\n  routers: {{{routers}}}\n  middlewares: {{{middlewares}}}\n  services: {{{services}}}"
    }


def nginx(target, path="nginx.conf"):
    return {path: f"server {{ location / {{ proxy_pass http://{target}; }} }}"}


def stacks(folder, files):
    return sorted(it.stack for it in Site(folder, {"app.py": FLASK, **files}).deployments if "Flask" in it.stack)


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (traefik("web:5000"), ["Traefik + Flask"]),
        (traefik("web:5000", "grafana:3000"), ["Traefik + Flask"]),
        (traefik("one:81", "two:82"), ["Flask"]),
        (traefik("edge:80") | nginx("web:5000"), ["Traefik + nginx + Flask"]),
        (traefik("web:5000") | nginx("web:5000"), ["Traefik + Flask", "nginx + Flask"]),
        ({"Caddyfile": "a.example {\nreverse_proxy nginx:80\n}"} | nginx("web:5000"), ["Caddy + nginx + Flask"]),
        (nginx("web:5000", "a/nginx.conf") | nginx("app:5000", "b/nginx.conf"), ["nginx + Flask"] * 2),
        (
            traefik("one:81", "two:82") | {"compose.yaml": "services: {one: {image: wiki}, two: {build: .}}"},
            ["Traefik + Flask"],
        ),
    ],
)
def test_proxies_are_chained(tmp_path, files, expected):
    assert stacks(tmp_path, files) == expected


FRONT_END = {
    "web/package.json": "{}",
    "web/index.html": '<!doctype html><iframe src="https://a.example/" allow="camera"></iframe>',
    "server/pyproject.toml": "",
    "server/app.py": FLASK,
}


@pytest.mark.parametrize(
    ("evidence", "is_known"),
    [
        ({}, False),
        ({"server/app.py": FLASK + "BUILD = '../web/dist'"}, True),
        ({"server/app.py": FLASK + "BUILD = os.path.join(ROOT, 'web', 'build')"}, True),
        ({"web/vite.config.js": "export default { build: { outDir: '../server/static' } };"}, True),
        (
            {"Dockerfile": "FROM node AS ui\nCOPY web/ .\nFROM python\nCOPY --from=ui /app/dist static"},
            True,
        ),
        ({"Dockerfile": "FROM node AS ui\nCOPY web/ .\nFROM nginx\nCOPY --from=ui /app/dist /html"}, False),
    ],
)
def test_a_front_end_joins_the_server_of_its_build(tmp_path, evidence, is_known):
    (found,) = findings(tmp_path, FRONT_END | evidence, "blocked-delegation")
    assert (found["path"], "presuming" not in found["message"]) == ("web/index.html", is_known)


def next_app(name, policy, page, manifest=""):
    headers = f'[{{ source: "/:path*", headers: [{{ key: "Permissions-Policy", value: "{policy}" }}] }}]'
    return {
        f"apps/{name}/package.json": f'{{{manifest}"dependencies": {{"next": "16"}}}}',
        f"apps/{name}/next.config.js": f"module.exports = {{ headers: async () => {headers} }};",
        f"apps/{name}/app/page.tsx": "export default () => <p />;",
        f"apps/{name}/app/{page}/page.tsx": "export default () => <p />;",
    }


@pytest.mark.parametrize(
    ("address", "policy"),
    [
        ("/cart", "camera=()"),
        ("https://any.example/users", "usb=()"),
        ("https://store.example/", "camera=()"),
        ("https://admin.store.example/", "usb=()"),
        ("/", None),
    ],
)
def test_headers_answers_for_the_site_that_has_the_address(tmp_path, address, policy):
    shop = next_app("shop", "camera=()", "cart", '"homepage": "https://store.example", ')
    files = shop | next_app("admin", "usb=()", "users") | {"api/pyproject.toml": "", "api/app.py": API}
    assert sent(tmp_path, files, address) == [policy]
