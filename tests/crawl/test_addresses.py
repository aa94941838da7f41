"""A public site cannot steer the crawler inwards. The "public" site is on a loopback address that passes for public."""

import socket

import pytest
from loopback import links, redirect, script
from support import needs, run_json

from embedlint.crawl import addresses
from embedlint.crawl.addresses import AddressScope, scope_of

PUBLIC = "127.0.0.2"


@pytest.fixture
def names(serve, monkeypatch):
    """What each name resolves to."""
    answers = {"site.test": [PUBLIC], "localhost": ["127.0.0.1"], "127.0.0.1": ["127.0.0.1"]}

    def resolve(host, port, *arguments, **options):
        if host not in answers:
            raise socket.gaierror
        return [(socket.AF_INET, socket.SOCK_STREAM, 0, "", (address, port)) for address in answers[host]]

    try:
        socket.create_server((PUBLIC, 0)).close()
    except OSError:
        needs(False, "a second loopback address")
    monkeypatch.setattr(socket, "getaddrinfo", resolve)
    monkeypatch.setattr(
        addresses, "scope_of", lambda address: AddressScope.PUBLIC if address == PUBLIC else scope_of(address)
    )
    return answers


@pytest.mark.parametrize(
    ("reach", "written"),
    [
        (AddressScope.PUBLIC, "1.2.3.4 ::ffff:1.2.3.4 2a00::1"),
        (AddressScope.PRIVATE, "127.0.0.1 0.0.0.0 10.0.0.1 172.16.0.1 192.168.0.1 100.64.0.1 224.0.0.1 ::1 :: fd00::1"),
        (AddressScope.PRIVATE, "::ffff:127.0.0.1 64:ff9b::10.0.0.1 2002:7f00:1:: fec0::1"),
        (AddressScope.LINK_LOCAL, "169.254.0.1 fe80::1 ::ffff:169.254.0.1"),
    ],
)
def test_kinds_of_address(reach, written):
    assert {scope_of(address) for address in written.split()} == {reach}


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "app.localhost", "2130706433", "0x7f.1", "inside.test"])
def test_a_public_site_reaches_nothing_private(serve, names, tmp_path, host):
    names["inside.test"] = ["127.0.0.1"]
    private = serve({"*": script()})
    inside = f"http://{host}:{private.server_port}"
    home = f'<iframe src="{inside}/frame"></iframe><script src="/moved.js"></script>' + links("/moved")
    home += f'<script type="module">import "{inside}/module.js"</script>'
    site = serve({"/": home, "/moved.js": redirect(f"{inside}/a.js"), "/moved": redirect(inside)}, address=PUBLIC)
    report = run_json(tmp_path, "crawl", f"http://site.test:{site.server_port}")
    assert private.requests == []
    assert sum("private address" in item["reason"] for item in report["unchecked"]) == 4


def test_a_name_that_changes_its_answer_gains_nothing(serve, names, tmp_path):
    site = serve({"/next": "next"}, address=PUBLIC)
    private = serve({"*": "private"}, port=site.server_port)
    site.routes["/"] = lambda request: names.update({"site.test": ["127.0.0.1"]}) or links("/next")
    run_json(tmp_path, "crawl", f"http://site.test:{site.server_port}")
    assert ("/next" in site.paths, private.requests) == (True, [])
