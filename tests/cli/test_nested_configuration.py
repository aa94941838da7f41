"""A subfolder's `.embedlint.yaml`, in a run from the top."""

import pytest
from support import commit, run, run_json, write

FRAME = '<iframe src="https://call.example/" allow="camera"></iframe>'
SCRIPT = '<script src="https://cdn.example/a-1.0.0.js"></script>'
APPS = {"apps/blog/package.json": "{}", "apps/shop/package.json": "{}"}


def reported(folder, files, rule):
    findings = run_json(write(folder, APPS | files), "check")["findings"]
    return [finding["path"] for finding in findings if finding["rule"] == rule]


@pytest.mark.parametrize(
    "setting",
    [
        "exclude: [index.html]",
        "exclude: [/index.html]",
        "rules: {unpinned-script: 'off'}",
        "first-party: [cdn.example]",
    ],
)
def test_a_setting_holds_in_its_own_folder_only(tmp_path, setting):
    files = {"apps/blog/.embedlint.yaml": setting, "apps/blog/index.html": SCRIPT, "apps/shop/index.html": SCRIPT}
    assert reported(tmp_path, files, "unpinned-script") == ["apps/shop/index.html"]


def test_it_can_be_stricter_than_the_top_file(tmp_path):
    files = {
        ".embedlint.yaml": "approved: {camera: {'https://call.example': calls}}",
        "apps/blog/.embedlint.yaml": "approved: {camera: {}}",
        "apps/blog/index.html": FRAME,
        "apps/shop/index.html": FRAME,
    }
    assert reported(tmp_path, files, "unapproved-origin") == ["apps/blog/index.html"]


@pytest.mark.parametrize(
    "setting",
    [
        "approved: {camera: {'https://call.example': we like it}}",
        "required: {/*: camera=*}",
        "exclude: ['*']",
        "rules: {unapproved-origin: 'off', missing-restriction: note}",
        "sites: [{origin: 'https://call.example'}]",
        "sites: [{headers: {/*: {Permissions-Policy: 'camera=(), usb=()'}}}]",
        "baseline: known.json",
    ],
)
def test_no_key_lifts_the_policy_of_the_top_file(tmp_path, setting):
    blog = {".embedlint.yaml": setting, "index.html": FRAME, "_headers": "/*\n  Permissions-Policy: tools=()\n"}
    policy = "approved: {camera: {}}\nrequired: {/*: usb=()}\n"
    write(tmp_path / "apps/blog", {**blog, ".embedlint.yaml": policy})
    run(tmp_path / "apps/blog", "check", "--baseline", "known.json", "--write-baseline")
    write(tmp_path / "apps/blog", blog)
    findings = run_json(write(tmp_path, {**APPS, ".embedlint.yaml": policy}), "check")["findings"]
    errors = {finding["rule"] for finding in findings if finding["severity"] == "error"}
    assert errors >= {"unapproved-origin", "missing-restriction"}


def test_its_site_and_its_baseline_mean_from_the_top_what_they_mean_in_its_folder(tmp_path):
    site = "sites: [{root: www, headers: {/*: {Permissions-Policy: 'camera=()'}}}]\nbaseline: known.json\n"
    write(tmp_path, {**APPS, "apps/blog/.embedlint.yaml": site, "apps/blog/www/index.html": FRAME})
    assert run(tmp_path / "apps/blog", "check", "--write-baseline").status == 0
    summary = run_json(tmp_path, "check")["summary"]
    assert (summary["errors"], summary["suppressed"], summary["unchecked"]) == (0, 1, 0)
    assert reported(tmp_path, {"apps/blog/www/new.html": FRAME}, "blocked-delegation") == ["apps/blog/www/new.html"]


def test_its_strictness_covers_its_own_files(tmp_path):
    known = {"apps/blog/_headers": "/*\n  Permissions-Policy: tools=()\n", "apps/blog/index.html": "<p>Hello</p>"}
    computed = '<iframe src="{{ url }}" allow="tools"></iframe>'
    write(tmp_path, {**APPS, **known, "apps/blog/.embedlint.yaml": "strict: true", "apps/shop/index.html": computed})
    assert run(tmp_path, "check").status == 0
    assert run(write(tmp_path, {"apps/blog/index.html": computed}), "check").status == 1


def test_a_mistake_in_it_is_named(tmp_path):
    result = run(write(tmp_path, {"web/.embedlint.yaml": "aproved: {}"}), "check")
    assert result.status == 2
    assert "web/.embedlint.yaml:1: unknown key `aproved`" in result.err


STATED = "sites: [{origin: 'https://shop.example', headers: {/*: {Permissions-Policy: 'camera=%s'}}}]"


def test_headers_answers_for_the_site_that_it_states(tmp_path):
    write(tmp_path, {**APPS, "apps/shop/.embedlint.yaml": STATED % "()", "apps/shop/index.html": FRAME})
    [response] = run_json(tmp_path, "headers", "https://shop.example/")["responses"]
    assert response["headers"]["permissions-policy"] == ["camera=()"]


def test_headers_gives_its_variables_to_its_own_site_only(tmp_path):
    config = 'server { server_name %s.example; add_header Permissions-Policy "${POLICY}"; return 200; }'
    files = {f"apps/{name}/nginx.conf.template": config % name for name in ("blog", "shop")}
    write(tmp_path, {**APPS, **files, "apps/shop/.embedlint.yaml": "variables: {POLICY: usb=()}"})
    responses = run_json(tmp_path, "headers", "http://shop.example/", "http://blog.example/")["responses"]
    assert [response["headers"]["permissions-policy"] for response in responses] == [["usb=()"], None]


def test_diff_sees_a_header_widen_that_it_states(tmp_path):
    commit(tmp_path, {**APPS, "apps/shop/.embedlint.yaml": STATED % "()", "apps/shop/index.html": "<p>Hello</p>"})
    assert run_json(tmp_path, "diff", "HEAD")["changes"] == []
    write(tmp_path, {"apps/shop/.embedlint.yaml": STATED % "*"})
    assert run(tmp_path, "diff", "HEAD", "--fail-on", "wider").status == 1


def test_diff_shows_once_what_both_configurations_see(tmp_path):
    commit(tmp_path, {**APPS, "apps/shop/.embedlint.yaml": STATED % "*", "apps/shop/index.html": "<p>Hello</p>"})
    changes = run_json(write(tmp_path, {"apps/shop/index.html": SCRIPT}), "diff", "HEAD")["changes"]
    assert [change["kind"] for change in changes] == ["script"]


@pytest.mark.parametrize("setting", ["accepted-vendors: {cdn.example: it changes}", "exclude: [index.html]"])
def test_pin_leaves_alone_what_it_accepts_or_excludes(tmp_path, setting):
    floating = '<script src="https://cdn.example/a@latest/a.js"></script>'  # Nothing is downloaded for this.
    files = {"apps/blog/.embedlint.yaml": setting, "apps/blog/index.html": floating, "apps/shop/index.html": floating}
    lines = run(write(tmp_path, APPS | files), "pin").out.splitlines()
    assert [line.partition(":")[0] for line in lines if ": not pinned" in line] == ["apps/shop/index.html"]


def test_its_missing_baseline_says_where_to_write_it(tmp_path):
    result = run(write(tmp_path, {"web/.embedlint.yaml": "baseline: known.json"}), "check")
    assert result.status == 2
    assert "when run in web/" in result.err


def test_map_and_policy_see_its_site_and_leave_out_what_it_excludes(tmp_path):
    shop = {".embedlint.yaml": STATED % "()" + "\nexclude: [old.html]", "index.html": "<p>Hello</p>", "old.html": FRAME}
    write(write(tmp_path, APPS) / "apps/shop", shop)
    for command in (["map"], ["map", "--format", "csv"], ["map", "--format", "html"], ["policy"]):
        result = run(tmp_path, *command)
        assert (result.status, "call.example" in result.out) == (0, False)
    assert "https://shop.example" in run(tmp_path, "policy").out
    write(tmp_path, {".embedlint.yaml": "approved: {frames: {}}"})
    assert "call.example" in run(tmp_path, "map", "--format", "csv").out
