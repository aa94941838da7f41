"""Strings and lists that double again and again stay within the evaluators' limits."""

import tracemalloc

import pytest
from hosts import Site

DOUBLINGS = 40
MAX_BYTES = 60_000_000

EXPRESS = """const app = require("express")();
app.use((req, res, next) => { let v = %s;
%s
res.set("Permissions-Policy", String(%s)); next(); });
app.get("/", (req, res) => res.send("<p>"));
"""
FLASK = """from flask import Flask
app = Flask(__name__)
@app.after_request
def harden(response):
    v = %s
    %s
    response.headers["Permissions-Policy"] = str(%s)
    return response
"""
LONG = "x" * 40_000


def check(folder, name, code):
    tracemalloc.start()
    try:
        lines = Site(folder, {name: code}).sent("/")
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < MAX_BYTES
    assert lines is None or lines[0].endswith("…")


@pytest.mark.parametrize(
    ("start", "doubling", "result"),
    [
        ('"ab"', "v = v + v;", "v"),
        ('"ab"', "v = `${v}${v}`;", "v"),
        ('"ab"', 'v = v.replace(/.+/, "$&".repeat(5000));', "v"),
        ('["ab"]', "v = [...v, ...v];", "v.join()"),
        ('["ab"]', "v = v.concat(v);", "v.join()"),
        ('["ab"]', "v.push(...v);", "v.join()"),
        (f'["{LONG}"]', "v = [v, v];", "JSON.stringify(v)"),
        (f'["{LONG}"]', "if (v.length < 4000) v = v.concat(v);", "v"),
        (f'["{LONG}"]', "if (v.length < 4000) v = v.concat(v);", "JSON.stringify(v)"),
    ],
    ids=range(9),
)
def test_javascript(tmp_path, start, doubling, result):
    check(tmp_path, "server.js", EXPRESS % (start, doubling * DOUBLINGS, result))


@pytest.mark.parametrize(
    ("start", "doubling", "result"),
    [
        ('"ab"', "v = v + v", "v"),
        ('"ab"', 'v = f"{v}{v}"', "v"),
        ('["ab"]', "v = [*v, *v]", '",".join(v)'),
        ('["ab"]', "v += v", '",".join(v)'),
        ('["ab"]', "v.extend(v)", '",".join(v)'),
        (f'["{LONG}"]', "v = v + v if len(v) < 4000 else v", '",".join(v)'),
        ('"ab"', "pass", f'"{"{0}" * 4000}".format("{LONG}")'),
        ('"ab"', "pass", f'"{"%(a)s" * 4000}" % {{"a": "{LONG}"}}'),
    ],
    ids=range(8),
)
def test_python(tmp_path, start, doubling, result):
    check(tmp_path, "app.py", FLASK % (start, "; ".join([doubling] * DOUBLINGS), result))
