"""The table of vendors: each row can be found in code, and a baseline outlives a change of its URL."""

import json

from support import findings, project_of, run_json

from embedlint.core.content import PackageUse
from embedlint.data.vendors import PACKAGES
from embedlint.scripts.reader import reader_for


def code_that_uses(package, key):
    if key.startswith("."):
        method, _, argument = key.rstrip(")").partition("(")
        return f'import * as library from "{package}"; library.made(){method}("{argument}");'
    return f'import * as library from "{package}"; library.{key}();'


def test_every_use_is_found(tmp_path):
    rows = [(package, key) for package in PACKAGES for key in PACKAGES[package].uses]
    files = {f"use{number}.js": code_that_uses(*row) for number, row in enumerate(rows)}
    reader = reader_for(project_of(tmp_path, files))
    found = {(item.package, item.name) for path in files for item in reader.file(path) if isinstance(item, PackageUse)}
    assert [row for row in rows if row not in found] == []


def test_a_released_baseline_hides_the_stripe_loader_under_its_new_url(tmp_path):
    entry = {"path": "m.js", "rule": "blocked-script", "fingerprint": "bcc098da5916166de72b", "count": 1}
    files = {
        "package.json": '{"dependencies": {"@stripe/stripe-js": "^8", "vite": "7"}}',
        "index.html": '<script type="module" src="/m.js"></script>',
        "m.js": 'import {loadStripe} from "@stripe/stripe-js"; loadStripe("k")',
        "_headers": "/*\n  Content-Security-Policy: script-src 'self'\n",
        "baseline.json": json.dumps({"version": 1, "findings": [entry]}),
    }
    (finding,) = findings(tmp_path, files, "blocked-script")
    assert "/clover/stripe.js" in finding["message"]
    assert run_json(tmp_path, "check", "--baseline", "baseline.json")["findings"] == []
