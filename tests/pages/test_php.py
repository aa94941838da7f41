"""Which PHP files under a document root are pages."""

import pytest
from support import run_json, write


@pytest.mark.parametrize(
    ("opening", "routes"),
    [
        ("<?php require '../../lib/start.php';", ["/", "/app/login/"]),
        ("<?php require __DIR__ . '/../../lib/start.php';", ["/", "/app/login/"]),
        ("<?php require 'vendor/autoload.php';", ["/", "/app/login/"]),
        ("<?php require 'lib/start.php';", ["/"]),
        ('\ufeff<?php REQUIRE_ONCE ( "lib/start.php" );', ["/"]),
        ("<?php\r\n\tinclude('./lib/start.php');\r\n", ["/"]),
    ],
)
def test_an_included_page_has_its_own_route_only_if_its_includes_are_found_from_there(tmp_path, opening, routes):
    files = {
        ".htaccess": 'Header always set Permissions-Policy "camera=()"',
        "index.php": '<?php require "app/login/index.php";',
        "app/login/index.php": f'{opening} ?>\n<html><body><input type="password"></body></html>\n',
        "lib/start.php": "<?php session_start();",
    }
    (finding,) = run_json(write(tmp_path, files), "check")["findings"]
    assert finding["routes"] == routes
