"""If an edit gives `check` a new error about a grant, `diff` calls it wider. Sites and edits are random."""

import copy
import os
import random
from collections import Counter

import pytest
from support import run_json, write

from embedlint.project.settings import POLICY_RULES

GRANT_RULES = {
    *("unapproved-origin", "missing-restriction", "open-policy", "broad-delegation", "sensitive-route"),
    *("unpinned-script", "compromised-host", "exposed-consequential-tool"),
}
CONFIG = """\
approved:
  camera: {"https://call.example": calls}
  payment: {}
  tools: {"https://chat.example": support}
  frames: {"https://call.example": calls, "https://chat.example": support}
  scripts:
    https://chat.example: {reason: support, routes: [/help/*]}
    https://cdn.example/@a/: a library
required:
  /checkout*: camera=()
"""
ORIGINS = ["https://call.example", "https://chat.example", "https://ads.example"]
FEATURES = ["camera", "payment", "tools"]
PAGES = ["index", "about", "login", "checkout", "help/faq", "admin/index"]
HASH = ' crossorigin integrity="sha256-47DEQpj8HBSa+/TImW+5JCeuQeRkm5NMpJWZG3hSuFU="'
SCRIPTS = ["cdn.example/@a/w@1.0.0/a.js", "cdn.example/@b/w@1.0.0/a.js", "chat.example/w-1.0.0.js", "polyfill.io/a.js"]
SERVERS = {
    "nginx": (
        "nginx.conf",
        "server { root /srv/public;\n%s}\n",
        "location %s { add_header Permissions-Policy '%s'; }\n",
    ),
    "netlify": ("public/_headers", "%s", "%s*\n  Permissions-Policy: %s\n"),
}


def random_allowlist(rng):
    listed = " ".join(f'"{origin}"' for origin in rng.sample(ORIGINS, rng.randint(1, 2)))
    return rng.choice([None, "()", "()", "(self)", "*", f"(self {listed})", f"({listed})"])


def random_policy(rng):
    return {feature: random_allowlist(rng) for feature in FEATURES}


def random_element(rng):
    origin = rng.choice(ORIGINS)
    features = (feature + rng.choice(["", "", " *", f" {rng.choice(ORIGINS)}"]) for feature in rng.sample(FEATURES, 2))
    name = rng.choice(["get_cart", "delete_account"])
    return rng.choice(
        [
            f'<iframe src="{origin}/" allow="{"; ".join(features)}"></iframe>',
            f'<iframe src="{origin}/" allow="{{{{ more }}}}; {rng.choice(FEATURES)}"></iframe>',
            f'<iframe src="{origin}/"></iframe>',
            f'<script src="https://{rng.choice(SCRIPTS)}"{rng.choice(["", HASH])}></script>',
            f'<script>document.modelContext.registerTool({{name: "{name}", description: "Acts.", execute() {{'
            f'fetch("/a", {{method: "DELETE"}})}}}}, {{exposedTo: ["{origin}"]}})</script>',
            '<input type="password">',
            """<meta http-equiv="Content-Security-Policy" content="script-src 'self'; frame-src 'self'">""",
        ]
    )


def random_site(rng):
    pages = {name: [random_element(rng) for _ in range(rng.randint(0, 3))] for name in rng.sample(PAGES, 3)}
    rules = {path: random_policy(rng) for path in ["/", *rng.sample(["/login", "/checkout", "/help"], 1)]}
    return {"server": rng.choice(list(SERVERS)), "pages": pages, "rules": rules}


def edited(site, rng):
    site = copy.deepcopy(site)
    pages, rules = site["pages"], site["rules"]
    name, path = rng.choice(list(pages)), rng.choice(list(rules))
    match rng.randrange(8):
        case 0:
            pages[name].insert(0, random_element(rng))
        case 1:
            pages[name][:1] = [random_element(rng)]
        case 2:
            pages[name] = pages[name][1:]
        case 3:
            pages[rng.choice(PAGES)] = pages.pop(name)
        case 4:
            pages[rng.choice(PAGES)] = list(pages[name])
        case 5:
            rules[rng.choice(["/", "/login", "/admin"])] = rules.pop(path)
        case _:
            rules[path][rng.choice(FEATURES)] = random_allowlist(rng)
    return site


def files_of(site):
    config_path, wrapper, rule = SERVERS[site["server"]]
    rules = (
        rule % (path, ", ".join(f"{feature}={allowlist}" for feature, allowlist in policy.items() if allowlist))
        for path, policy in site["rules"].items()
    )
    files = {f"public/{name}.html": "\n".join([*elements, "<p>Page</p>"]) for name, elements in site["pages"].items()}
    if site["server"] == "netlify":
        files["netlify.toml"] = '[build]\npublish = "public"\n'
    return {**files, config_path: wrapper % "".join(rules), ".embedlint.yaml": CONFIG}


def grant_errors(folder):
    findings = run_json(folder, "check", "--no-cache")["findings"]
    return [finding for finding in findings if finding["severity"] == "error" and finding["rule"] in GRANT_RULES]


def kinds(errors):
    """Messages name routes and files, which a rename changes, so most errors are only counted."""
    return Counter(
        (error["rule"], error["message"] if error["rule"] == "unapproved-origin" else "") for error in errors
    )


@pytest.mark.parametrize("batch", range(4))
def test_a_new_error_about_a_grant_is_a_widening(tmp_path, batch):
    rng, tested = random.Random(f"{os.environ.get('EMBEDLINT_SEED', 0)} {batch}"), 0
    for number in range(10):
        site = random_site(rng)
        old = write(tmp_path / f"old{number}", files_of(site))
        known = kinds(grant_errors(old))
        for attempt in range(5):
            new = write(tmp_path / f"new{number}-{attempt}", files_of(edited(site, rng)))
            if new_errors := kinds(grant_errors(new)).keys() - known.keys():
                changes = run_json(tmp_path, "diff", old, new, "--no-cache")["changes"]
                assert "wider" in [change["direction"] for change in changes], f"{old} {new} {new_errors} {changes}"
                if any(rule in POLICY_RULES for rule, _ in new_errors):
                    assert any(change["approved"] is False for change in changes), f"{old} {new} {changes}"
                tested += 1
    assert tested
