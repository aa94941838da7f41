"""A public site cannot steer the crawler inwards. The "public" site here is a loopback one behind mocked sockets."""

import socket

import pytest
from loopback import links, redirect, script
from support import run_json

from embedlint.crawl.addresses import Reach, reach_of

PUBLIC = "1.2.3.4"  # never connected to


@pytest.fixture
def names(serve, monkeypatch):
    """What each name resolves to. A connection to PUBLIC goes to loopback, and any other but to loopback fails."""
    answers = {"site.test": [PUBLIC], "localhost": ["127.0.0.1"], "127.0.0.1": ["127.0.0.1"]}

    def resolve(host, port, *arguments, **options):
        if host not in answers:
            raise socket.gaierror
        return [(socket.AF_INET, socket.SOCK_STREAM, 0, "", (address, port)) for address in answers[host]]

    def connect(address, timeout):
        assert address[0] in (PUBLIC, "127.0.0.1")
        connection = socket.socket()
        connection.connect(("127.0.0.1", address[1]))
        return connection

    monkeypatch.setattr(socket, "getaddrinfo", resolve)
    monkeypatch.setattr(socket, "create_connection", connect)
    return answers


@pytest.mark.parametrize(
    ("reach", "addresses"),
    [
        (Reach.PUBLIC, f"{PUBLIC} ::ffff:{PUBLIC} 2a00::1"),
        (Reach.PRIVATE, "127.0.0.1 0.0.0.0 10.0.0.1 172.16.0.1 192.168.0.1 100.64.0.1 224.0.0.1 ::1 :: fd00::1"),
        (Reach.PRIVATE, "::ffff:127.0.0.1 64:ff9b::10.0.0.1 2002:7f00:1:: fec0::1"),
        (Reach.LINK_LOCAL, "169.254.0.1 fe80::1 ::ffff:169.254.0.1"),
    ],
)
def test_kinds_of_address(reach, addresses):
    assert {reach_of(address) for address in addresses.split()} == {reach}


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "app.localhost", "2130706433", "0x7f.1", "inside.test"])
def test_a_public_site_reaches_nothing_private(serve, names, tmp_path, host):
    names["inside.test"] = ["127.0.0.1"]
    private = serve({"*": script()})
    inside = f"http://{host}:{private.server_port}"
    home = f'<iframe src="{inside}/frame"></iframe><script src="/moved.js"></script>' + links("/moved")
    home += f'<script type="module">import "{inside}/module.js"</script>'
    site = serve({"/": home, "/moved.js": redirect(f"{inside}/a.js"), "/moved": redirect(inside)})
    report = run_json(tmp_path, "crawl", f"http://site.test:{site.server_port}")
    assert private.requests == []
    assert sum("private address" in item["reason"] for item in report["unchecked"]) == 4


def test_a_name_that_changes_its_answer_gains_nothing(serve, names, tmp_path):
    site = serve({"/": lambda request: names.update({"site.test": ["127.0.0.1"]}) or links("/next")})
    report = run_json(tmp_path, "crawl", f"http://site.test:{site.server_port}")
    assert site.paths == ["/"]
    assert "private address" in report["unchecked"][-1]["reason"]
