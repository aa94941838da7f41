"""On a site with no tools, `sensitive-route` is one finding with one change to make."""

import json
from pathlib import Path

import pytest
from fix.sample_sites import HOME, LOGIN, SITES
from support import findings, run, run_json, write


def test_a_site_without_tools_has_one_finding_with_one_line_to_add(tmp_path):
    (finding,) = findings(tmp_path, SITES["nginx"], "sensitive-route")
    assert finding["routes"] == ["/admin/", "/login.html"]
    advice, line = finding["help"].split("\n")
    assert advice.endswith("after nginx.conf:1:")
    write(tmp_path, {"nginx.conf": SITES["nginx"]["nginx.conf"].replace("{", f"{{ {line}")})
    assert run_json(tmp_path)["findings"] == []


@pytest.mark.parametrize(
    "files",
    [
        {"public/login.html": f"<!-- embedlint: ignore[sensitive-route] a demonstration -->\n{LOGIN}"},
        {".embedlint.yaml": "exempt-routes: [/login.html]"},
    ],
)
def test_hiding_one_page_leaves_the_others_reported(tmp_path, files):
    (finding,) = findings(tmp_path, SITES["nginx"] | files, "sensitive-route")
    assert finding["routes"] == ["/admin/"]


def test_a_baseline_hides_the_pages_that_it_recorded_and_no_new_one(tmp_path):
    run(write(tmp_path, SITES["nginx"] | {".embedlint.yaml": "baseline: known.json"}), "--write-baseline")
    (finding,) = findings(tmp_path, {"public/checkout.html": HOME}, "sensitive-route")
    assert finding["routes"] == ["/checkout.html"]


def test_a_plugin_of_yourls_does_not_get_the_advice_of_wordpress(tmp_path):
    plugin = "<?php\n/*\nPlugin Name: Sample\n*/\nyourls_add_action('loaded', 'start');"
    (finding,) = findings(tmp_path, {"user/plugins/a/plugin.php": plugin, "login.php": LOGIN}, "sensitive-route")
    assert finding["help"].endswith("\nPermissions-Policy: tools=()")


def test_a_released_baseline_of_separate_findings_still_hides_them(tmp_path):
    files = json.loads(Path(__file__).with_name("sensitive_routes_84c674c.json").read_bytes())
    assert run_json(write(tmp_path, files), "--baseline", "known.json")["findings"] == []
    (finding,) = run_json(tmp_path)["findings"]
    assert len(finding["routes"]) == 4
