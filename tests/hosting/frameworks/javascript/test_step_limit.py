from support import run_json, write

from embedlint.hosting.frameworks.javascript import servers

ROUTES = "".join(f'app.get("/page{number}", (req, res) => res.render("page{number}"));\n' for number in range(40))
FILES = {
    "package.json": '{"dependencies": {"express": "5"}}',
    "server.js": 'const app = require("express")();\n'
    'app.use((req, res, next) => { res.set("Permissions-Policy", "camera=()"); next(); });\n' + ROUTES,
    **{f"views/page{number}.ejs": "<!doctype html><p>Hello</p>" for number in range(39)},
    "views/page39.ejs": '<!doctype html><iframe src="https://call.example" allow="camera"></iframe>',
}


def test_pages_past_the_limit_are_listed_and_still_judged(tmp_path, monkeypatch):
    monkeypatch.setattr(servers, "MAX_APPLICATION_STEPS", 800)
    report = run_json(write(tmp_path, FILES), "check")
    assert [(found["rule"], found["severity"]) for found in report["findings"]] == [("blocked-delegation", "warning")]
    assert any("later routes were not found" in item["reason"] for item in report["unchecked"])
    (answer,) = run_json(tmp_path, "headers", "/page39")["responses"]
    assert answer["headers"]["permissions-policy"] is None
