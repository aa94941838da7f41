"""A baseline of 0.1.0 goes on hiding an open condition, which that release worded differently in each language."""

import json

import pytest
from support import run, write

PROJECTS = {
    "server.js": """
        const express = require("express");
        const app = express();
        app.use((req, res, next) => {
          if (flags.isOn()) res.setHeader("Permissions-Policy", "tools=()");
          next();
        });
        app.use(express.static("public"));
        app.listen(80);
    """,
    "app.py": """
        from flask import Flask, render_template
        import flags

        app = Flask(__name__)

        @app.route("/")
        def home():
            return render_template("home.html")

        @app.after_request
        def restrict(response):
            if flags.is_on():
                response.headers["Permissions-Policy"] = "tools=()"
            return response
    """,
    "index.php": '<?php if (is_on()) { header("Permissions-Policy: tools=()"); } ?><html><p>Hello</p></html>',
}
OTHER_FILES = {
    "server.js": {"package.json": '{"dependencies": {"express": "4"}}', "public/index.html": "<p>Hello</p>"},
    "app.py": {"requirements.txt": "flask", "templates/home.html": "<p>Hello</p>"},
    "index.php": {},
}
RELEASED_FINGERPRINTS = {
    "server.js": "70c59db82b6d4b7ed961",
    "app.py": "ab1d84a998bdfd1d1c77",
    "index.php": "51fa0f39fdb1153b0a46",
}


@pytest.mark.parametrize("name", PROJECTS)
def test_a_released_baseline_hides_an_open_condition(tmp_path, name):
    entry = {"path": name, "rule": "unchecked", "fingerprint": RELEASED_FINGERPRINTS[name], "count": 1}
    baseline = json.dumps({"version": 1, "findings": [entry]})
    write(tmp_path, {name: PROJECTS[name], **OTHER_FILES[name], "known.json": baseline})
    assert run(tmp_path, "check", "--strict").status == 1
    result = run(tmp_path, "check", "--strict", "--baseline", "known.json")
    assert result.status == 0, result.out
