import json

import pytest
from support import sent


@pytest.mark.parametrize(
    ("transform", "expected"),
    [
        ({"op": "set", "args": "tools=()"}, "tools=()"),
        ({"op": "append", "args": ["tools=()", "usb=()"]}, "camera=(), tools=(), usb=()"),
        ({"op": "delete"}, ""),
        ({"op": "delete", "target": {"key": {"pre": "Permissions"}}}, None),
        ({"op": "set", "args": "$POLICY", "env": ["POLICY"]}, None),
        ({"op": "set", "args": "tools=()", "type": "request.headers"}, "camera=()"),
    ],
)
def test_a_transform_changes_the_response_of_its_route(tmp_path, transform, expected):
    transform = {"type": "response.headers", "target": {"key": "permissions-policy"}} | transform
    routes = [
        {"source": "^/log.n$", "transforms": [transform], "continue": True},
        {"src": "/(.*)", "headers": {"Permissions-Policy": "camera=()"}, "continue": True},
    ]
    assert sent(tmp_path, {"vercel.json": json.dumps({"routes": routes})}, "/login", "/") == [expected, "camera=()"]
