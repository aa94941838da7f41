"""`unreadable-config` reports what the real program refuses, and nothing that it accepts."""

import pytest
from support import findings

NETLIFY = '[[headers]]\nfor = "/*"\n[headers.values]\nPermissions-Policy = "tools=()"\n'
LUA = "server { add_header Permissions-Policy tools=(); content_by_lua_block { ngx.say(%s) } }"
TRAEFIK = "http:\n  middlewares:\n    closed:\n      headers:\n        permissionsPolicy:%s\n"


@pytest.mark.parametrize(
    ("name", "text", "is_refused"),
    [
        ("nginx.conf", LUA % "[[ } ]]", False),
        ("nginx.conf", LUA % "[=[ ]] { ]=]", False),
        ("nginx.conf", LUA % "{", True),
        ("netlify.toml", NETLIFY, False),
        ("netlify.toml", NETLIFY + "[build\n", True),
        ("netlify.toml", NETLIFY + '[build]\nenvironment = {\n  NODE_VERSION = "24", # TOML 1.1\n}\n', False),
        ("netlify.toml", NETLIFY + "[[REDIRECTS]]\n__MORE__\n", False),
        ("traefik/dynamic.yml", TRAEFIK % "\ttools=()\t# closed", False),
        ("traefik/dynamic.yml", TRAEFIK % " tools=()\n\tstsSeconds: 1", True),
    ],
)
def test_only_a_file_that_is_refused_is_reported(tmp_path, name, text, is_refused):
    assert bool(findings(tmp_path, {name: text}, "unreadable-config")) is is_refused
