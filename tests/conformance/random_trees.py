"""Seeded random frame trees, in the format of browser.jsonl."""

import base64
import hashlib
import json
import random
from itertools import count

APP = "https://app.example"
ORIGINS = [
    APP,
    "https://widget.vendor.example",
    "https://widget.vendor.example:8443",
    "https://pay.vendor.example",
    "https://other.example",
]
FEATURES = ["tools", "tools", "camera", "fullscreen", "sync-xhr"]
HTML = ["Content-Type", "text/html; charset=utf-8"]


class Tree:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.numbers = count()
        self.responses = []
        self.page(APP, 0)

    def chance(self, share):
        return self.random.random() < share

    def some(self, options, most):
        return self.random.sample(options, self.random.randint(0, most))

    def page(self, origin, depth):
        url = f"{origin}/p{next(self.numbers)}"
        response = {"url": url, "status": 200, "headers": [HTML, *self.headers(depth)]}
        self.responses.append(response)
        response["body"] = self.body(depth) + ("".join(self.script() for _ in range(2)) if depth == 0 else "")
        return url

    def body(self, depth):
        frames = [self.frame(depth + 1) for _ in range(self.random.randint(depth == 0, 2 if depth < 2 else 0))]
        exposed, asked = (json.dumps(self.some(ORIGINS, 5)) for _ in range(2))
        tool = f"{{name: 'tool_{next(self.numbers)}', description: 'Reads.', execute() {{}}}}"
        calls = (f"registerTool({tool}, {{exposedTo: {exposed}}})", f"getTools({{fromOrigins: {asked}}})")
        scripts = [f"<script>document.modelContext.{call}</script>" for call in calls if self.chance(0.9)]
        return "\n".join(["<!doctype html>", *frames, *scripts])

    def frame(self, depth):
        attributes = f' allow="{self.allow()}"' if self.chance(0.85) else ""
        if self.chance(0.1):
            attributes += " allowfullscreen"
        if self.chance(0.12):
            attributes += f' sandbox="allow-scripts{self.random.choice(["", " allow-same-origin"])}"'
        if self.chance(0.08):
            escaped = self.body(depth).replace("&", "&amp;").replace('"', "&quot;")
            return f'<iframe srcdoc="{escaped}"{attributes}></iframe>'
        url = self.page(self.random.choice(ORIGINS), depth)
        if self.chance(0.12):
            target, url = url, f"{self.random.choice(ORIGINS)}/r{next(self.numbers)}"
            self.responses.append({"url": url, "status": 302, "headers": [HTML, ["Location", target]], "body": ""})
        return f'<iframe src="{url}"{attributes}></iframe>'

    def allow(self):
        targets = [*ORIGINS, "*", "*", "'src'", "'self'", "'none'", "https://*.vendor.example", "self"]
        features = ["tools", *self.some(FEATURES, 2)]
        entries = [" ".join([name, *(self.some(targets, 2) if self.chance(0.4) else [])]) for name in features]
        return (", " if self.chance(0.03) else "; ").join(entries)

    def headers(self, depth):
        for _ in range(self.random.choice([0, 0, 1, 1, 2])):
            yield ["Permissions-Policy", self.policy()]
        if self.chance(0.1):
            targets = self.some([*ORIGINS, "*", "'self'", "'self'", "'none'"], 3)
            yield ["Feature-Policy", " ".join([self.random.choice(FEATURES), *targets])]
        if self.chance(0.25):
            sources = [*ORIGINS, "'self'", "*.vendor.example", "https:", "*.vendor.example:*", "'unsafe-inline'"]
            names = ["frame-src", "child-src", "default-src", "script-src", *(["frame-ancestors"] if depth else [])]
            directives = (" ".join([name, *self.some(sources, 7)]) for name in self.random.sample(names, 2))
            yield ["Content-Security-Policy", "; ".join(directives)]
        if depth and self.chance(0.08):
            yield ["X-Frame-Options", self.random.choice(["DENY", "sameorigin", "ALLOW-FROM https://app.example"])]
        if not depth and self.chance(0.05):
            yield ["Integrity-Policy", "blocked-destinations=(script)"]

    def policy(self):
        targets = [*(f'"{origin}"' for origin in ORIGINS), '"https://*.vendor.example"', "*", ORIGINS[1], '"self"']

        def allowlist():
            listed = " ".join([*(["self"] if self.chance(0.8) else []), *self.some(targets, 4)])
            return f"({listed})" if self.chance(0.8) else self.random.choice(["*", "self", "()"])

        entries = [f"{name}={allowlist()}" for name in self.random.sample(FEATURES, 2)]
        return ("; " if self.chance(0.04) else ", ").join(entries) + ("," if self.chance(0.03) else "")

    def script(self):
        url = f"{self.random.choice(ORIGINS)}/s{next(self.numbers)}.js"
        code = f"(self.ran ??= []).push('{url}');"
        cors = [["Access-Control-Allow-Origin", self.random.choice(["*", "*", APP, ORIGINS[4]])]] * self.chance(0.8)
        headers = [["Content-Type", "text/javascript"], *cors]
        self.responses.append({"url": url, "status": 200, "headers": headers, "body": code})

        def digest(algorithm):
            data = code.encode() if self.chance(0.8) else b"stale"
            return f"{algorithm}-{base64.b64encode(hashlib.new(algorithm, data).digest()).decode()}"

        hashes = " ".join(map(digest, self.some(["sha256", "sha384", "sha512", "sha1"], 2)))
        attributes = self.some(['type="module"', "crossorigin", 'crossorigin="anonymous"', "defer"], 2)
        return f'\n<script src="{url}" integrity="{hashes}" {" ".join(attributes)}></script>'


def random_case(seed):
    return {"name": f"random-{seed}", "responses": Tree(seed).responses}
