from support import REPOSITORY, run, run_json, write

FAULTY = REPOSITORY / "examples" / "faulty"


def test_chain_names_the_line_that_was_dropped_and_why():
    lines = run(FAULTY, "headers", "https://shop.example/checkout/").out.splitlines()
    assert "    Permissions-Policy is not sent" in lines
    dropped = next(index for index, line in enumerate(lines) if line.lstrip().startswith("dropped"))
    assert ("deploy/nginx.conf:6" in lines[dropped], "deploy/nginx.conf:13" in lines[dropped + 1]) == (True, True)


def test_a_bare_path_means_the_site_that_has_it():
    (answer,) = run_json(FAULTY, "headers", "/support.html")["responses"]
    assert answer["headers"]["permissions-policy"] == ["camera=(), tools=(self)"]


def test_a_library_inside_a_site_does_not_answer_for_its_missing_pages(tmp_path):
    files = {
        ".htaccess": "Header always set X-Frame-Options DENY\n",
        "index.php": "<html><?php echo 1;",
        "lib/feeds/composer.json": "{}",
        "deploy.tf": 'header { name = "Permissions-Policy" value = "camera=()" }',
    }
    (answer,) = run_json(write(tmp_path, files), "headers", "/missing.html")["responses"]
    assert answer["headers"]["x-frame-options"] == ["DENY"]


def test_the_home_page_is_not_that_of_an_example(tmp_path):
    files = {
        "package.json": '{"devDependencies": {"vite": "6"}}',
        "vercel.json": '{"headers": [{"source": "/(.*)", "headers": [{"key": "Referrer-Policy", "value": "origin"}]}]}',
        "examples/next/package.json": '{"dependencies": {"next": "15.0.0"}}',
        "examples/next/app/page.jsx": "export default function Page() { return <p>Hello</p>; }",
    }
    (answer,) = run_json(write(tmp_path, files), "headers", "/")["responses"]
    assert answer["headers"]["referrer-policy"] == ["origin"]


def test_deployments_that_disagree_give_no_single_answer(tmp_path):
    files = {
        "nginx.conf": 'server { add_header Permissions-Policy "tools=()"; location / { proxy_pass http://a; } }',
        "Caddyfile": ':80 {\n\theader Permissions-Policy "tools=*"\n\treverse_proxy a\n}\n',
    }
    (answer,) = run_json(write(tmp_path, files), "headers", "/")["responses"]
    assert answer["headers"]["permissions-policy"] is None
    assert sorted(each["headers"]["permissions-policy"] for each in answer["deployments"]) == [
        ["tools=()"],
        ["tools=*"],
    ]


def test_with_no_config_the_headers_are_unknown(tmp_path):
    assert "unknown: no config" in run(write(tmp_path, {"index.html": ""}), "headers", "/").out


BEHIND_NGINX = {
    "nginx.conf": """
        server {
            location /shop/ { proxy_pass http://127.0.0.1:3000/; add_header X-Frame-Options DENY; }
        }
    """,
    "package.json": '{"dependencies": {"express": "5"}}',
    "server.js": """
        const app = require("express")();
        const isStrict = process.env.STRICT === "1";
        app.use((req, res, next) => {
            res.set("Permissions-Policy", "camera=*");
            if (isStrict) res.set("Permissions-Policy", "camera=()");
            next();
        });
        app.get("/cart", (req, res) => res.send("<p>Cart"));
        app.listen(3000);
    """,
}


def test_explain_traces_each_layer_and_names_the_condition(tmp_path):
    lines = [
        line.strip()
        for line in run(write(tmp_path, BEHIND_NGINX), "headers", "/shop/cart", "--explain").out.split("\n")
    ]
    assert lines[2:6] == [
        "Permissions-Policy is unknown: the headers depend on `isStrict`, which cannot be evaluated (server.js:6)",
        "may be: camera=() (server.js:6)",
        "may be: camera=* (server.js:5)",
        "help: give `STRICT` a value under `variables` in .embedlint.yaml",
    ]
    assert lines[lines.index("layer by layer") + 1 : lines.index("decided by")] == [
        "-> nginx (nginx.conf:2) receives /shop/cart",
        "-> Express (server.js:2) receives /cart",
        "<- Express answers 200",
        "Permissions-Policy: (not known)",
        "<- nginx answers 200",
        "X-Frame-Options: DENY",
    ]


def test_explain_adds_layers_and_doubts_to_json(tmp_path):
    write(tmp_path, BEHIND_NGINX)
    (plain,) = run_json(tmp_path, "headers", "/shop/cart")["responses"][0]["deployments"]
    (explained,) = run_json(tmp_path, "headers", "/shop/cart", "--explain")["responses"][0]["deployments"]
    assert explained.keys() - plain.keys() == {"layers", "doubts"}
    layers = [(layer["stack"], layer["request"], layer["headers"]["x-frame-options"]) for layer in explained["layers"]]
    assert layers == [("nginx", "/shop/cart", ["DENY"]), ("Express", "/cart", [])]
    doubt = explained["doubts"]["permissions-policy"]
    assert (doubt["presumed"], [cause["line"] for cause in doubt["causes"]]) == (["camera=()", "camera=*"], [6])
