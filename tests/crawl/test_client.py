"""Credentials, TLS, and servers that misbehave."""

import gzip
import itertools
import os
import shutil
import ssl
import subprocess
import sys
import threading
from base64 import b64encode

import pytest
from loopback import SIGN_IN, interrupted, links, redirect, reply, script
from support import needs, run, run_json

from embedlint.cli.output import FORMATS

TOKEN, COOKIE, PASSWORD = "tok-93hfKs02", "c00kie-Zp81xq", "pa55/w0rd+Q"
BASIC = b64encode(f"ann:{PASSWORD}".encode()).decode()
FLAGS = ["--header", f"X-Preview: {TOKEN}", "--cookie", f"visit={COOKIE}", "--auth", f"ann:{PASSWORD}"]
BROKEN_POLICY = {"Permissions-Policy": "tools=();"}


def credentials(request):
    return [request.headers[name] for name in ("X-Preview", "Cookie", "Authorization")]


@pytest.mark.parametrize("from_environment", [False, True])
def test_credentials_go_to_their_own_origin_only(serve, tmp_path, monkeypatch, from_environment):
    if from_environment:
        monkeypatch.setenv("EMBEDLINT_HEADERS", f"\r\nX-Preview: {TOKEN}\r\n")
        monkeypatch.setenv("EMBEDLINT_COOKIES", f"visit={COOKIE}")
        monkeypatch.setenv("EMBEDLINT_AUTH", f"ann:{PASSWORD}")
    other = serve({"/a.js": script(), "/b.js": script(), "/frame": "frame"})
    home = f'<script src="{other.url}/a.js"></script><script src="/b.js"></script><iframe src="/frame"></iframe>'
    site = serve({"/": home, "/b.js": redirect(f"{other.url}/b.js"), "/frame": redirect(f"{other.url}/frame")})
    run_json(tmp_path, "crawl", site.url, *([] if from_environment else FLAGS))
    assert all(credentials(request) == [TOKEN, f"visit={COOKIE}", f"Basic {BASIC}"] for request in site.requests)
    assert [credentials(request) for request in other.requests] == [[None] * 3] * 3


def test_a_start_that_redirects_to_another_port_keeps_no_credentials(serve, tmp_path):
    other = serve({"/": "home"})
    run(tmp_path, "crawl", serve({"/": redirect(other.url)}).url, *FLAGS)
    assert {tuple(credentials(request)) for request in other.requests} == {(None,) * 3}


def test_credentials_are_in_no_output_even_where_the_site_echoes_them(serve, tmp_path):
    other, renewed = serve({"*": script()}), "renewed-7Hq2mZ"

    def home(request):
        echo = f"{credentials(request)} {PASSWORD} {PASSWORD.replace('/', '%2F').replace('+', '%2B')} {renewed}"
        body = f'<script src="{other.url}/{TOKEN}/a.js" data-debug="{echo}"></script>' + links(f"/{COOKIE}")
        return reply(body, headers={"Set-Cookie": f"session={renewed}", "Permissions-Policy": f"{TOKEN};"})

    outputs = [f"--output={name}=report.{name}" for name in FORMATS]
    result = run(tmp_path, "crawl", serve({"/": home}).url, "-v", "--save", "site.har", *FLAGS, *outputs)
    everything = result.out + result.err + "".join(file.read_text("utf-8") for file in tmp_path.iterdir())
    assert "data-debug" in result.out
    assert [secret for secret in (TOKEN, COOKIE, BASIC, "w0rd", renewed) if secret in everything] == []


@pytest.mark.parametrize("password", ["password", "error", "path", "tools", "login", "1234"])
def test_a_password_that_is_a_common_word_changes_no_result(serve, tmp_path, password):
    site = serve({"/": "home", "/login": "\n" * 1233 + SIGN_IN})
    plain = run_json(tmp_path, "crawl", site.url)
    assert run_json(tmp_path, "crawl", site.url, "--auth", f"ann:{password}", "--save", "site.har") == plain
    assert run_json(tmp_path, "check", "site.har") == plain


@pytest.mark.parametrize("flag", ["--header", "--cookie", "--auth", "--heder"])
def test_a_malformed_credential_is_not_quoted(serve, tmp_path, flag):
    result = run(tmp_path, "crawl", serve({}).url, flag, TOKEN)
    assert result.status == 2
    assert TOKEN not in result.err


def test_a_password_in_the_url_is_used_and_not_printed(serve, tmp_path):
    site = serve({"*": reply("no", 401)})
    result = run(tmp_path, "crawl", site.url.replace("://", "://ann:pa55%2Fw0rd+Q@"))
    assert site.requests[0].headers["Authorization"] == f"Basic {BASIC}"
    assert result.status == 2
    assert "w0rd" not in result.err


def test_a_redirect_that_waits_for_a_cookie_is_no_loop(serve, tmp_path):
    site = serve({"/": lambda request: "in" if request.headers["Cookie"] else redirect("/", {"Set-Cookie": "seen=1"})})
    assert run_json(tmp_path, "crawl", site.url)["unchecked"] == []


def test_a_proxy_from_the_environment_is_used(serve, tmp_path, monkeypatch):
    proxy = serve({"http://staging.test/": SIGN_IN, "http://staging.test/admin": "Users"})
    monkeypatch.setenv("no_proxy", "other.test")
    monkeypatch.setenv("http_proxy", proxy.url)
    assert run_json(tmp_path, "crawl", "http://staging.test/")["summary"]["checked"] == 2


def test_retry_after_is_honoured(serve, tmp_path, monkeypatch):
    waits, wait = [], threading.Event.wait
    answers = iter([reply("slow down", 429, {"Retry-After": "1"}), reply(SIGN_IN)])
    site = serve({"/": links("/vault"), "/vault": lambda request: next(answers)})
    monkeypatch.setattr(
        threading.Event, "wait", lambda event, timeout=None: waits.append(timeout) or wait(event, timeout)
    )
    assert [each["rule"] for each in run_json(tmp_path, "crawl", site.url)["findings"]] == ["sensitive-route"]
    assert any(seconds and 0.2 < seconds <= 1 for seconds in waits)


def dripping(request):
    def chunks():
        while not request.server.stopping.wait(0.05):
            yield b" "

    return reply(chunks())


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (redirect("/bad"), "redirect loop"),
        (lambda request: redirect(f"{request.path}?1"), "redirects over 20 times"),
        (redirect("ftp://127.0.0.1/"), "other than an http(s) URL"),
        (dripping, "did not arrive within 2 s"),
        (lambda request: reply(itertools.repeat(b" " * 65536)), "has more than 100,000 bytes"),
        (reply(gzip.compress(b" " * 20_000_000), headers={"Content-Encoding": "gzip"}), "unpacks to more than"),
        (reply("plain", headers={"Content-Encoding": "gzip"}), "compressed body is damaged"),
        (reply("\x8b\x02\x80", headers={"Content-Encoding": "dcb"}), "encoded as dcb"),
        (reply("cut", headers={"Content-Length": "500"}), "broke off"),
        (reply("later", 503, {"Retry-After": "86400"}), "asks for a wait of 86400 s"),
    ],
)
def test_a_bad_response_is_named_and_the_crawl_goes_on(serve, tmp_path, answer, cause):
    site = serve({"/": links("/bad", "/vault"), "/bad": answer, "/vault": SIGN_IN})
    result = run(tmp_path, "crawl", site.url, "--timeout", "2", "--max-bytes", "100000", "--format", "concise")
    finding, unchecked, *_ = result.out.splitlines()
    assert "error[sensitive-route]" in finding
    assert unchecked.startswith(f"unchecked: {site.url}/bad: ")
    assert cause in unchecked


@pytest.fixture
def tls(tmp_path):
    command = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out ca.pem -subj /CN=test"
    program = needs(shutil.which("openssl"), "openssl")
    arguments = [program, *command.split(), "-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run(arguments, cwd=tmp_path, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "ca.pem", tmp_path / "key.pem")
    return context


def test_the_authorities_of_ssl_cert_file_are_trusted(serve, tmp_path, tls, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    for variable in ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"):
        monkeypatch.delenv(variable, raising=False)
    command = [sys.executable, "-m", "embedlint", "crawl", serve({"/": "home"}, tls).url]
    assert subprocess.run(command, cwd=tmp_path, capture_output=True).returncode == 0


def test_tls_is_verified_unless_told_otherwise(serve, tmp_path, tls):
    secure = serve({"/": "home"}, tls)
    refused = run(tmp_path, "crawl", secure.url)
    assert refused.status == 2
    assert "its TLS certificate was refused: self-signed certificate" in refused.err
    for flags in (["--ca-bundle", "ca.pem"], ["--insecure"]):
        result = run(tmp_path, "crawl", secure.url, *flags)
        assert (result.status, result.err) == (0, "")
    embedding = run(tmp_path, "crawl", serve({"/": f'<iframe src="{secure.url}"></iframe>'}).url)
    assert (embedding.status, "TLS certificate was refused" in embedding.out) == (0, True)


@pytest.mark.skipif(os.name != "posix", reason="needs signals and a pseudo-terminal")
def test_shows_progress_on_a_terminal_and_ctrl_c_reports_what_was_seen(serve, tmp_path):
    stalled = threading.Event()
    site = serve({"/": reply(links("/stalls"), headers=BROKEN_POLICY)})
    site.routes["/stalls"] = lambda request: stalled.set() or (site.stopping.wait() and "late")
    screen, terminal = os.openpty()
    result = interrupted(["crawl", site.url, "--timeout", "600", "--save", "site.har"], tmp_path, stalled, terminal)
    assert result.returncode == 130
    assert "error[invalid-policy]" in result.stdout
    assert "the crawl was interrupted" in result.stdout
    assert b"fetched" in os.read(screen, 65536)
    assert "the crawl was interrupted" in run(tmp_path, "check", "site.har").out
