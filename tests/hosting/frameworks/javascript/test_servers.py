"""Express, Fastify and Hono: the model's headers against recorded values, and against the running framework."""

import json
import shutil
import subprocess

import pytest
from hosts import Site
from support import WITH_A_TOOL, findings, needs, run_json, write

KEYS = ("permissions-policy", "content-security-policy", "x-frame-options")

EXPRESS = {
    "server.js": """
        const express = require("express");
        const helmet = require("helmet");
        const path = require("node:path");
        const { policy } = require("./policy");
        const app = express();
        const WIDGETS = ["https://a.example", "https://b.example"];
        app.use(express.json());
        app.use("/assets", express.static(path.join(__dirname, "public"), {
          setHeaders(res, file) { if (file.endsWith(".html")) res.set("Permissions-Policy", "camera=()"); },
        }));
        app.use(policy(`tools=(self ${WIDGETS.map((origin) => `"${origin}"`).join(" ")})`));
        app.use(["/login", "/pay/:step"], policy("tools=()"));
        app.use((req, res, next) => {
          if (req.path.startsWith("/embed")) res.removeHeader("Permissions-Policy");
          if (/^\\/twice$/.test(req.originalUrl)) res.append("Permissions-Policy", "usb=()");
          next();
        });
        app.use("/strict", helmet({ contentSecurityPolicy: { directives: { frameSrc: WIDGETS, imgSrc: null } } }));
        app.use("/bare", helmet({ contentSecurityPolicy: false, xFrameOptions: { action: "deny" } }));
        require("./routes")(app);
        app.get(/.*/, (req, res) => res.send("<h1>Page</h1>"));
        app.use((error, req, res, next) => { res.set("Permissions-Policy", "tools=*"); next(); });
        module.exports = app;
    """,
    "policy.js": """
        exports.policy = (value) => (req, res, next) => { res.setHeader("Permissions-Policy", value); next(); };
    """,
    "routes.js": """
        const { Router } = require("express");
        const admin = Router();
        admin.get("/early", (req, res) => res.send("<p>Early</p>"));
        admin.use((req, res, next) => { res.set({ "Permissions-Policy": "tools=(), usb=()" }); next(); });
        admin.route("/users/:id").post((req, res) => res.json({})).get((req, res) => res.send("<p>User</p>"));
        module.exports = (app) => { app.use("/admin", admin); };
    """,
    "public/help.html": "<p>Help</p>",
}
OPEN = ['tools=(self "https://a.example" "https://b.example")']
EXPRESS_POLICIES = {
    "/": OPEN,
    "/login": ["tools=()"],
    "/LOGIN/": ["tools=()"],
    "/login/otp": ["tools=()"],
    "/logins": OPEN,
    "/pay": OPEN,
    "/pay/2": ["tools=()"],
    "/embed/chat": [],
    "/twice": [*OPEN, "usb=()"],
    "/assets/help.html": ["camera=()"],
    "/assets/missing.html": OPEN,
    "/admin/early": OPEN,
    "/admin/users/7": ["tools=(), usb=()"],
    "/strict": OPEN,
    "/bare": OPEN,
}

HONO = {
    "server.js": """
        const { Hono } = require("hono");
        const { secureHeaders } = require("hono/secure-headers");
        const app = new Hono();
        app.use("/admin/*", async (c, next) => { await next(); c.header("Permissions-Policy", "tools=()"); });
        app.use("/safe/*", secureHeaders({
          permissionsPolicy: { tools: ["self", "https://a.example"], camera: false, displayCapture: ["none"] },
          contentSecurityPolicy: { defaultSrc: ["'self'"], frameSrc: ["https://a.example"] },
        }));
        app.use("*", async (c, next) => { c.header("Permissions-Policy", "tools=(self)"); await next(); });
        app.use("/login", async (c, next) => { await next(); c.res.headers.set("Permissions-Policy", "tools=()"); });
        const shop = new Hono();
        shop.get("/:id{[0-9]+}", (c) => c.html("<p>Item</p>", 200, { "Permissions-Policy": "payment=(self)" }));
        app.route("/shop", shop);
        app.get("*", (c) => c.html("<p>Page</p>"));
        module.exports = app;
    """
}
HONO_POLICIES = {
    "/": ["tools=(self)"],
    "/admin": ["tools=()"],
    "/admin/users": ["tools=()"],
    "/Admin": ["tools=(self)"],
    "/login": ["tools=()"],
    "/login/otp": ["tools=(self)"],
    "/safe/page": ['tools=(self "https://a.example"), camera=(), display-capture=()'],
    "/shop/7": ["payment=(self)"],
    "/shop/seven": ["tools=(self)"],
}

FASTIFY = {
    "server.js": """
        const path = require("node:path");
        const fp = require("fastify-plugin");
        const app = require("fastify")({ logger: false });
        const page = (request, reply) => reply.type("text/html").send("<p>Page</p>");
        const policy = (value) => async (request, reply) => { reply.header("Permissions-Policy", value); };
        app.get("/early", page);
        app.addHook("onRequest", policy("tools=(self)"));
        app.register(require("@fastify/middie")).after(() => app.use("/connect", (request, response, next) => {
          response.setHeader("X-Frame-Options", "DENY");
          response.setHeader("Permissions-Policy", "usb=()");
          next();
        }));
        app.register(require("@fastify/view"), { engine: { ejs: require("ejs") }, root: "views" });
        app.register(require("@fastify/static"), {
          root: path.join(__dirname, "public"),
          prefix: "/assets",
          setHeaders(reply, file) { if (file.endsWith("help.html")) reply.header("Permissions-Policy", "camera=()"); },
        });
        app.register(async (admin) => {
          admin.get("/", async (request, reply) => reply.view("admin.ejs"));
          admin.register(fp(async (same) => same.addHook("preHandler", policy("tools=()"))), { prefix: "/ignored" });
          admin.register((users, options, done) => {
            users.addHook("onRequest", policy("usb=()"));
            users.get("/:id", page);
            users.route({ method: ["GET"], url: "/new", onSend: [policy("midi=()")], handler: page });
            done();
          }, { prefix: "/users" });
        }, { prefix: "/admin" });
        app.register(async (hidden) => hidden.addHook("onSend", policy("tools=*")));
        app.register(async (strict) => {
          strict.addHook("onRequest", async (request, reply) => {
            if (request.url.startsWith("/strict/own")) reply.headers({ "X-Frame-Options": "DENY" });
          });
          await strict.register(require("@fastify/helmet"), {
            contentSecurityPolicy: { directives: { frameSrc: ["https://a.example"] } },
          });
          strict.get("/*", page);
          strict.get("/off", { helmet: false }, page);
          strict.get("/bare", { helmet: { contentSecurityPolicy: false } }, page);
        }, { prefix: "/strict" });
        app.register(async (late) => {
          let value = "usb=()";
          const closing = (prefix) => async (inner) => {
            const atLoad = value;
            inner.addHook("onSend", async (request, reply) => { reply.header("Permissions-Policy", atLoad); });
            inner.get(prefix, page);
          };
          await late.register(closing("/awaited"));
          late.register(closing("/queued"));
          late.register(require("@fastify/helmet"));
          late.get("/unseen", { helmet: false }, page);
          value = "serial=()";
        }, { prefix: "/late" });
        app.register(require("@fastify/autoload"), {
          dir: path.join(__dirname, "routes"), autoHooks: true, cascadeHooks: true,
        });
        app.decorateReply("closed", function () { return this.header("Permissions-Policy", "tools=()"); });
        app.get("/login", (request, reply) => reply.closed().sendFile("index.html"));
        app.get("/raw", (request, reply) => { reply.hijack(); reply.raw.end("<p>Raw</p>"); });
        app.get("/embed/:name", page);
        app.get("/connect", page);
        app.addHook("onSend", (request, reply, payload, done) => {
          if (request.routeOptions.url === "/embed/:name") reply.removeHeader("permissions-policy");
          done();
        });
        module.exports = app;
    """,
    "routes/shop/autohooks.js": """
        module.exports = async (shop) => shop.addHook("onRequest", async (request, reply) => {
          reply.header("Permissions-Policy", "payment=(self)");
        });
    """,
    "routes/shop/cart/index.js": 'module.exports = async (cart) => { cart.get("/", async () => "Cart"); };',
    "routes/about.js": 'module.exports = async (top) => { top.get("/about", async () => "About"); };',
    "routes/configured.js": """
        module.exports = async (top, options) => {
          top.get("/configured", async (request, reply) => reply.header("Permissions-Policy", options.policy).send(""));
        };
        module.exports.autoConfig = { policy: "hid=()" };
        module.exports.autoPrefix = "/own";
    """,
    "views/admin.ejs": "<p>Admin</p>",
    "public/help.html": "<p>Help</p>",
    "public/index.html": "<p>Home</p>",
}
FASTIFY_POLICIES = {
    "/late/awaited": ["usb=()"],
    "/late/queued": ["serial=()"],
    "/late/unseen": ["tools=(self)"],
    **{
        path: ["tools=(self)"] for path in ("/early", "/missing", "/Admin", "/login/", "/about", "/connect", "/assets/")
    },
    **{path: ["tools=(self)"] for path in ("/strict/page", "/strict/own", "/strict/off", "/strict/bare")},
    **{path: ["tools=()"] for path in ("/admin", "/admin/", "/admin/users/7", "/login")},
    "/admin/missing": ["tools=(self)"],
    "/admin/users/new": ["midi=()"],
    "/assets/help.html": ["camera=()"],
    "/shop/cart": ["payment=(self)"],
    "/own/configured": ["hid=()"],
    "/embed/chat": [],
    "/raw": [],
}

ASK = """
const app = require("./server.js"), paths = JSON.parse(process.argv[1]);
(async () => {
  const listen = (done) => { const s = app.listen({ port: 0, host: "127.0.0.1" }, () => done(app.server ?? s)); };
  const server = app.listen && await new Promise(listen);
  const get = (path) => server ? fetch(`http://127.0.0.1:${server.address().port}${path}`) : app.request(path);
  const answers = [];
  for (const path of paths) answers.push(Object.fromEntries((await get(path)).headers));
  console.log(JSON.stringify(answers));
  process.exit();
})();
"""
CASES = [
    pytest.param(EXPRESS, EXPRESS_POLICIES, id="express"),
    pytest.param(FASTIFY, FASTIFY_POLICIES, id="fastify"),
    pytest.param(HONO, HONO_POLICIES, id="hono"),
]


def modelled(folder, files, paths):
    return {each["url"]: each["headers"] for each in run_json(write(folder, files), "headers", *paths)["responses"]}


def policies(folder, files, *paths):
    return [headers["permissions-policy"] for headers in modelled(folder, files, paths).values()]


@pytest.mark.parametrize(("files", "expected"), CASES)
def test_policy_of_each_path(tmp_path, files, expected):
    assert dict(zip(expected, policies(tmp_path, files, *expected), strict=True)) == expected


@pytest.mark.parametrize(("files", "paths"), CASES)
def test_agrees_with_the_running_framework(tmp_path, files, paths):
    probe = ["node", "-e", 'for (const name of ["express", "fastify", "helmet", "hono"]) require(name)']
    needs(
        shutil.which("node") and not subprocess.run(probe, capture_output=True).returncode, "Express, Fastify and Hono"
    )
    model = modelled(tmp_path, files, paths)
    asked = subprocess.run(["node", "-e", ASK, json.dumps(list(paths))], cwd=tmp_path, capture_output=True, check=True)
    real = [{key: answer.get(key, "") for key in KEYS} for answer in json.loads(asked.stdout)]
    assert [{key: ", ".join(headers[key]) for key in KEYS} for headers in model.values()] == real


def express(body):
    return {"app.ts": f'import express from "express";\nconst app = express();\n{body}'}


CLOSE = '(req, res, next) => { res.set("Permissions-Policy", "tools=()"); next(); }'


@pytest.mark.parametrize(
    "body",
    [
        f"if (process.env.STRICT) app.use({CLOSE});",
        f"app.use(process.env.PREFIX + '/x', {CLOSE});",
        'app.use((req, res, next) => { if (req.user) res.set("Permissions-Policy", "tools=()"); next(); });',
        'app.use((req, res, next) => { res.set("Permissions-Policy", process.env.POLICY); next(); });',
        'import secure from "secure-headers-kit"; app.use(secure());',
    ],
)
def test_what_cannot_be_evaluated_is_unknown(tmp_path, body):
    assert policies(tmp_path, express(body), "/login") == [None]


@pytest.mark.parametrize(
    "files",
    [
        express(f'if (process.env.NODE_ENV === "production") app.use({CLOSE});'),
        express(f'app.use((req, res, next) => {{ if (!req.user) return res.redirect("/"); next(); }}, {CLOSE});'),
        express(
            f'import cors from "cors"; app.use(cors()); {"app.use((q, r, next) => next());" * 60}app.use({CLOSE});'
        ),
        {"app.js": f'import express from "express"; export function create() {{ return express().use({CLOSE}); }}'},
        {
            "app.js": 'module.exports = require("express")();',
            "server.js": f'const app = require("./app"); app.use({CLOSE});',
        },
    ],
)
def test_ways_of_setting_up(tmp_path, files):
    assert policies(tmp_path, files, "/login") == [["tools=()"]]


def test_only_endpoints_that_send_html_are_pages(tmp_path):
    files = express("""
        app.use((req, res, next) => { res.set("Permissions-Policy", "camera=()"); next(); });
        app.get("/admin/stats", (req, res) => res.json({}));
        app.get("/admin/export", (req, res) => res.send(rows));
        app.get("/signin", (req, res) => res.redirect("/login"));
        app.post("/checkout", (req, res) => res.render("thanks"));
        app.get("/login", (req, res) => { if (req.user) return res.redirect("/"); res.render("login"); });
    """)
    found = findings(tmp_path, {**files, "views/login.ejs": "<h1>Hello</h1>"}, "sensitive-route")
    assert [(each["severity"], "/login" in each["message"]) for each in found] == [("error", True)]


@pytest.mark.parametrize(
    ("start", "page"),
    [
        ('const web = require("express")();', '(req, res) => res.send("<p>In</p>")'),
        ('const web = require("fastify")();', '(request, reply) => reply.type("text/html").send("<p>In</p>")'),
        ('import { Hono } from "hono"; const web = new Hono();', '(c) => c.html("<p>In</p>")'),
    ],
)
def test_advice_can_be_pasted(tmp_path, start, page):
    route = f'web.get("/login", {page});'
    (finding,) = findings(tmp_path, WITH_A_TOOL | {"app.js": f"{start}\n{route}"}, "sensitive-route")
    advice = [line for line in finding["help"].splitlines() if line.startswith("web.")]
    assert policies(tmp_path, {"app.js": "\n".join([start, *advice, route])}, "/login", "/") == [["tools=()"], []]


def test_catch_all_after_a_parameter_keeps_its_own_view(tmp_path):
    server = """
        const app = require("express")();
        app.get("/:id", (req, res) => res.render("locked"));
        app.get("*", (req, res) => res.render("missing"));
    """
    assert Site(tmp_path, {"server.js": server}).routes == {"/:id": "locked", "/:rest*": "missing"}


@pytest.mark.parametrize(
    ("around", "expected"),
    [
        ('db.connect("x", (err, client) => { if (err) return; SETUP });', ["tools=()"]),
        ('db.connection.once("open", function () { db.migrate(() => { SETUP }); });', ["tools=()"]),
        ('function add(app) { SETUP }\ndb.connect("x", () => add(app));', ["tools=()"]),
        ("module.exports = function start() { SETUP };", None),
    ],
)
def test_setup_that_runs_later(tmp_path, around, expected):
    setup = 'app.use((req, res, next) => { res.set("Permissions-Policy", "tools=()"); next(); });'
    setup += 'app.get("/login", (req, res) => res.send("<p>"));'
    start = 'const express = require("express"), db = require("database");\nconst app = express();\n'
    site = Site(tmp_path, {"server.js": start + around.replace("SETUP", setup)})
    assert site.sent("/login") == expected


@pytest.mark.parametrize(
    "code",
    [
        "const app = express();\n"
        'http.createServer((req, res) => { res.setHeader(POLICY, "tools=()"); app(req, res); });',
        "export class Server { constructor() { this.app = express(); }\n"
        'start() { this.app.use((req, res, next) => { res.set(POLICY, "tools=()"); next(); }); } }',
        "const app = new Hono(); export default { async fetch(request) {\n"
        'const sent = await app.fetch(request); sent.headers.set(POLICY, "tools=()"); return sent; } };',
    ],
)
def test_code_around_the_application_is_unknown(tmp_path, code):
    imports = 'import express from "express"; import http from "http"; import { Hono } from "hono";\n'
    site = Site(tmp_path, {"server.js": imports + code.replace("POLICY", '"Permissions-Policy"')})
    assert site.reason("/login") == "it is not known which requests run this code"


def test_the_layout_of_a_fastify_view_is_part_of_its_page(tmp_path):
    server = """const app = require("fastify")();
    app.register(require("@fastify/view"), { root: "views", layout: "around.ejs" });
    app.get("/help", (request, reply) => reply.header("Permissions-Policy", "camera=()").view("help.ejs"));
    """
    layout = '<iframe src="https://call.example" allow="camera"></iframe><%- body %>'
    files = {"server.js": server, "views/around.ejs": layout, "views/help.ejs": "<p>Help</p>"}
    (finding,) = findings(tmp_path, files, "blocked-delegation")
    assert (finding["severity"], finding["routes"]) == ("error", ["/help"])
