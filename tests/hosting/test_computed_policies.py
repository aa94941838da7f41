"""A computed part of a policy costs only its own directive."""

import pytest
from support import findings

from embedlint.core.alternatives import covering
from embedlint.core.values import shown


@pytest.mark.parametrize(
    ("alternatives", "merged"),
    [
        (["img-src a; frame-src v", "img-src a b; frame-src v"], "img-src a …; frame-src v"),
        (["img-src a", "img-src a; frame-src v"], "img-src a; frame-src …"),
        (["", "; frame-src v"], "; frame-src …"),
        (["img-src a", "img-src a; sandbox"], "img-src a; …"),
        (["camera=(), usb=()", "camera=(self), usb=()"], "camera=(…), usb=()"),
        (["", "camera=(), "], "camera=(…), "),
        (["https://a.example/x", "https://a.example/y"], "https://a.example/…"),
    ],
)
def test_alternatives_keep_what_they_agree_on(alternatives, merged):
    assert shown(covering(alternatives)) == merged


PAGE = {
    "public/index.html": """<iframe src="https://video.example/"></iframe>
    <iframe src="https://maps.example/"></iframe><iframe src="https://video.example/call" allow="camera"></iframe>"""
}
EXPRESS = """const express = require("express"); const app = express(); const { A, B, C, D, E } = process.env;
app.use((req, res, next) => { let value; %s; res.set("%s", value); next(); });
app.use(express.static("public")); app.listen(80);"""
FLASK = """import os, flask
app = flask.Flask(__name__, static_folder="public", static_url_path="")
A = os.environ.get("A")
@app.after_request
def harden(response):
    %s
    response.headers["%s"] = value
    return response"""
START, FRAMES = "default-src 'self'; img-src 'self'", "frame-src https://video.example"
OPTIONAL = "; ".join(f"if ({name}) value += '; {name.lower()}-src x'" for name in "ABCDE")


@pytest.mark.parametrize(
    ("path", "program", "code"),
    [
        ("app.js", EXPRESS, f'value = `{START}${{A ? " a.example" : ""}}; {FRAMES}`'),
        ("app.js", EXPRESS, f"value = `{START}${{A}}; {FRAMES}`"),
        ("app.js", EXPRESS, f'value = ["{START}", A && `font-src ${{A}}`, "{FRAMES}"].filter(Boolean).join("; ")'),
        ("app.js", EXPRESS, f'value = [...(A ? ["font-src a"] : []), "{START}", "{FRAMES}"].join("; ")'),
        ("app.js", EXPRESS, f'value = "{START}"; {OPTIONAL}; value += "; {FRAMES}"'),
        ("app.py", FLASK, f'value = f"{START} {{A}}; {FRAMES}"'),
        ("app.py", FLASK, f'value = ["{START}"]\n    if A: value.append("font-src a")\n    value = "; ".join(value + ["{FRAMES}"])'),  # noqa: E501
    ],
)  # fmt: skip
def test_a_directive_after_a_computed_part_decides(tmp_path, path, program, code):
    (found,) = findings(tmp_path, PAGE | {path: program % (code, "Content-Security-Policy")}, "blocked-frame")
    assert "`frame-src` does not allow https://maps.example" in found["message"]


def test_a_directive_that_may_be_there_is_not_taken_as_absent(tmp_path):
    def refusals(directive):
        code = f'value = ["{START}", A && "{directive}"].filter(Boolean).join("; ")'
        found = findings(tmp_path, PAGE | {"app.js": EXPRESS % (code, "Content-Security-Policy")}, "blocked-frame")
        return [finding for finding in found if "maps.example" in finding["message"]]

    assert refusals("frame-src https://maps.example") == []
    assert len(refusals(FRAMES)) == 1  # the map is refused with this directive and without it


@pytest.mark.parametrize(
    "value",
    [
        '`usb=(${A ? "self" : ""}), camera=()`',
        "`camera=(), ${A}`",
        "`camera=()${A}`",
        '["camera=()", A && "usb=()"].filter(Boolean).join(", ")',
    ],
)
def test_a_feature_beside_a_computed_part_decides(tmp_path, value):
    files = PAGE | {"app.js": EXPRESS % (f"value = {value}", "Permissions-Policy")}
    assert len(findings(tmp_path, files, "blocked-delegation")) == 1
