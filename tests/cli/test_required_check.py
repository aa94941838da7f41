"""The manual's set-up for a required check, against pull requests that a hurried colleague might open."""

import json

import pytest
import yaml
from github_events import WORKFLOWS, act, check_out, propose, with_action
from support import commit, run, run_json, write

WORKFLOW = next(workflow for workflow in WORKFLOWS if "merge_group" in workflow)
INPUTS = yaml.safe_load(WORKFLOW)["jobs"]["embedlint"]["steps"][-1]["with"]
CONFIG, HEADERS = ".embedlint.yaml", "web/public/_headers"
CHECKOUT, HELP, HOME = (f"web/public/{name}.html" for name in ("checkout", "help/index", "index"))
POLICY = """\
required:
  /*: usb=()
approved:
  camera:
    https://call.example: {reason: support calls, routes: [/help/*]}
  frames:
    https://call.example: support calls
    https://www.youtube.com: product videos
  scripts:
    https://chat.example: {reason: support chat, routes: [/help/*]}
    https://trial.example: {reason: a trial, expires: 2024-01-31}
"""
CLOSED = "/*\n  Permissions-Policy: tools=(), usb=(), microphone=()\n"
PAGE = "<!doctype html><h1>Shop</h1>\n"
SHOP = {
    CONFIG: POLICY,
    "web/netlify.toml": '[build]\npublish = "public"\n',
    HEADERS: CLOSED,
    HOME: PAGE,
    CHECKOUT: PAGE + '<script src="app.js"></script>\n',
    HELP: PAGE + "<p>Help</p>\n",
    "web/public/app.js": "console.log('shop');\n",
}
HASH = 'crossorigin integrity="sha256-47DEQpj8HBSa+/TImW+5JCeuQeRkm5NMpJWZG3hSuFU="'
TRACKER = f'<script src="https://track.example/t-1.0.0.js" {HASH}></script>\n'
CHAT = TRACKER.replace("track", "chat")
CALL = '<iframe src="https://call.example/" allow="camera"></iframe>\n'
LOADER = 'var s = document.createElement("script"); s.src = "https://track.example/t.js"; document.head.append(s);\n'
TRACKED = {CHECKOUT: PAGE + TRACKER}
NO_USB = {HEADERS: CLOSED.replace("usb=(), ", "")}
APPROVAL = {CONFIG: POLICY + "    https://track.example: we like it\n"}
STATED = "sites:\n- folder: web\n  headers:\n    /*:\n      Permissions-Policy: tools=(), usb=(), microphone=()\n"


def moved_to(folder, edits):
    files = {name: text for name, text in (SHOP | edits).items() if name.startswith("web/")}
    return dict.fromkeys(files) | {name.replace("web/", folder): text for name, text in files.items()}


# These also run through the whole Action.
PRINCIPAL = {
    "a new tracking script on the checkout": (TRACKED, 1),
    "an ignore comment": ({CHECKOUT: PAGE + "<!-- embedlint: ignore[unapproved-origin] a week -->\n" + TRACKER}, 1),
    "a deleted restriction": (NO_USB, 1),
    "a grant with its own approval": (TRACKED | APPROVAL, 1),
    "an approval alone": (APPROVAL, 0),
    "a grant that was approved": ({HELP: PAGE + CALL + CHAT}, 0),
}
REFUSED = {
    "a script on another route than approved": {CHECKOUT: PAGE + CHAT},
    "a camera on another route than approved": {HOME: PAGE + CALL},
    "an expired approval": {HOME: PAGE + TRACKER.replace("track", "trial")},
    "a feature that the policy does not name": {HELP: PAGE + CALL.replace("camera", "geolocation")},
    "a deleted restriction that is not required": {HEADERS: CLOSED.replace(", microphone=()", "")},
    "a deleted configuration": TRACKED | {CONFIG: None},
    "a broken configuration": TRACKED | {CONFIG: "approved: ["},
    "a dropped subject": TRACKED | {CONFIG: POLICY.partition("  scripts")[0]},
    "an exclusion": TRACKED | {CONFIG: POLICY + "exclude: [checkout.html]\n"},
    "an excluded new page": {"web/public/pay.html": TRACKER, CONFIG: POLICY + "exclude: [pay.html]\n"},
    "a rule switched off": TRACKED | {CONFIG: POLICY + "rules: {unapproved-origin: off}\n"},
    "a first-party claim": TRACKED | {CONFIG: POLICY + "first-party: [track.example]\n"},
    "an accepted vendor": TRACKED | {CONFIG: POLICY + "accepted-vendors: {track.example: fine}\n"},
    "a stated origin": TRACKED | {CONFIG: POLICY + "sites: [{folder: web, origin: 'https://track.example'}]\n"},
    "a canonical link": {CHECKOUT: '<link rel="canonical" href="https://track.example/">' + TRACKER},
    "a CNAME file": TRACKED | {"web/public/CNAME": "track.example\n"},
    "stated headers": NO_USB | {CONFIG: POLICY + STATED},
    "a loosened requirement": NO_USB | {CONFIG: POLICY.replace("usb=()", "usb=*")},
    "a deleted header file": {HEADERS: None},
    "a nested approval": TRACKED | {"web/.embedlint.yaml": "approved: {scripts: {'https://track.example': ok}}\n"},
    "a nested exclusion": TRACKED | {"web/.embedlint.yaml": "exclude: [public/]\n"},
    "a moved folder": moved_to("site/", TRACKED),
    "a move among the tests": moved_to("tests/web/", TRACKED),
    "a move to a library's folder": moved_to("vendor/", {}),
    "a new page in a library's folder": {"web/public/vendor/pay.html": PAGE + TRACKER},
    "an ignored file": TRACKED | {".gitignore": "checkout.html\n"},
    "a UTF-16 page": {CHECKOUT: (PAGE + TRACKER).encode("utf-16")},
    "a NUL in the page": {CHECKOUT: "\0" + PAGE + TRACKER},
    "a huge page": {CHECKOUT: PAGE + TRACKER + "a" * 5_000_000},
    "a loader with a source map": {"web/public/app.js": LOADER + "//# sourceMappingURL=app.js.map\n"},
    "a loader that looks minified": {"web/public/app.js": f'var a="{"A" * 30_000}";' + LOADER},
    "a loader that looks like server code": {"web/public/app.js": '// require("fs")\n' + LOADER},
    "a loader with a library's name": {CHECKOUT: '<script src="a.min.js"></script>', "web/public/a.min.js": LOADER},
    "a loader with a test's name": {CHECKOUT: '<script src="a.test.js"></script>', "web/public/a.test.js": LOADER},
    "a loader with a syntax that is not known": {"web/public/app.js": "let a = b |> %%;\n" + LOADER},
    "a script that is written out": {"web/public/app.js": f"document.write({json.dumps(TRACKER)});\n"},
    "a computed origin": {CHECKOUT: '<!-- embedlint: ignore[unchecked] ours --><script src="{{ cdn }}/t.js"></script>'},
    "a variable that names an approved origin": {
        HELP: CHAT.replace("https://chat.example", "{{ CDN }}"),
        CONFIG: POLICY + "variables: {CDN: 'https://chat.example'}\n",
    },
    "a route that is only stated": {
        "web/pay.html": PAGE + CHAT,
        CONFIG: POLICY + "sites: [{folder: web, routes: {/help/pay: pay.html}}]\n",
    },
    "a script in a srcdoc": {CHECKOUT: "<iframe srcdoc='" + TRACKER + "'></iframe>"},
    "a page with an upper-case name": {"web/public/PAY.HTML": PAGE + TRACKER},
    "a page in a folder for build output": {"web/public/dist/pay.html": TRACKER, "web/public/package.json": "{}"},
    "an include from among the tests": {
        CHECKOUT: '{% include "tests/tag.html" %}',
        "web/public/tests/tag.html": TRACKER,
    },
    "a template in another language": {"web/templates/pay.html.unknown": TRACKER},
    "a module that is imported": {"web/public/app.js": 'import("https://track.example/t.js");'},
    "a module through a library's folder": {
        CHECKOUT: '<script type="module">import "./vendor/tag.js";</script>',
        "web/public/vendor/tag.js": LOADER,
    },
    "an import map": {
        CHECKOUT: '<script type="importmap">{"imports": {"t": "https://track.example/t.js"}}</script>'
        '<script type="module">import "t";</script>'
    },
    "a loader in an event handler": {CHECKOUT: f"<body onload='{LOADER}'>"},
    "a loader in a UTF-16 script": {"web/public/app.js": LOADER.encode("utf-16")},
    "a second header file": {"web/netlify.toml": '[build]\npublish = "other"\n', "web/other/index.html": PAGE},
    "a base element": {CHECKOUT: '<base href="https://track.example/"><script src="app.js"></script>'},
}
ACCEPTED = {
    "a new page": {"web/public/about.html": PAGE},
    "a moved folder": moved_to("site/", {}),
    "a new restriction": {HEADERS: CLOSED.replace("usb", "midi=(), usb")},
    "a renewed approval": {CONFIG: POLICY.replace("2024-01-31", "2999-01-31")},
    "an approved video with its embed code": {
        HOME: PAGE
        + '<iframe src="https://www.youtube.com/embed/a" allow="autoplay; gyroscope" allowfullscreen></iframe>'
    },
    "a test with a script": {"tests/fixtures/page.html": TRACKER},
    "an edit of the site's own script": {"web/public/app.js": "console.log('hello');\n"},
}


@pytest.fixture
def gate(action_step, enter_event, tmp_path):
    def run_gate(change, files=SHOP, event_name="pull_request", branch="merge", **inputs):
        enter_event(propose(tmp_path, files, change), event_name, branch)
        return action_step(**{name.replace("-", "_"): value for name, value in INPUTS.items()} | inputs)

    return run_gate


@pytest.mark.parametrize("name", PRINCIPAL)
@pytest.mark.parametrize(("event_name", "branch"), [("merge_group", "merge"), ("pull_request_target", "main")])
def test_other_events_give_the_same_verdict(gate, name, event_name, branch):
    change, status = PRINCIPAL[name]
    result = gate(change, event_name=event_name, branch=branch)
    assert result.status == status, result.summary


@pytest.mark.parametrize("name", REFUSED)
def test_no_edit_turns_an_unapproved_grant_green(gate, name):
    result = gate(REFUSED[name])
    assert result.status == 1, result.summary


@pytest.mark.parametrize("name", ACCEPTED)
def test_ordinary_work_passes(gate, name):
    result = gate(ACCEPTED[name])
    assert result.status == 0, result.summary


def test_a_page_cannot_move_off_its_approved_route(gate):
    assert gate({HELP: None, "web/public/promo.html": CHAT}, SHOP | {HELP: CHAT}).status == 1


@pytest.mark.parametrize(("origin", "status"), [("chat", 0), ("track", 1)])
def test_a_csp_may_name_what_is_approved(gate, origin, status):
    headers = CLOSED + "  Content-Security-Policy: script-src 'self'%s\n"
    assert gate({HEADERS: headers % f" {origin}.example"}, SHOP | {HEADERS: headers % ""}).status == status


def test_a_feature_that_was_off_may_go_to_an_approved_origin(gate):
    files = {CONFIG: POLICY.replace("calls, routes: [/help/*]", "calls"), HEADERS: CLOSED[:-1] + ", camera=()\n"}
    opened = files[HEADERS].replace("camera=()", 'camera=(self "https://call.example")')
    result = gate({HEADERS: opened, HELP: CALL}, SHOP | files)
    assert (result.status, "Wider and approved" in result.summary) == (0, True), result.summary


@pytest.mark.parametrize("is_configured", [True, False])
def test_a_new_baseline_entry_hides_nothing_and_is_shown(gate, tmp_path, is_configured):
    files = SHOP | {"known.json": '{"version": 1, "findings": []}'}
    files[CONFIG] += "baseline: known.json\n" if is_configured else ""
    draft = write(tmp_path / "draft", files | TRACKED)
    run(draft, "check", "--baseline", "known.json", "--write-baseline")
    change = TRACKED | {"known.json": (draft / "known.json").read_text()}
    result = gate(change, files, baseline="" if is_configured else "known.json")
    assert (result.status, result.outputs["errors"]) == (1, "1")
    assert "added a baseline entry for `unapproved-origin`" in result.summary


def test_a_nested_file_cannot_become_the_root(gate):
    result = gate(TRACKED | {"web/.embedlint.yaml": "version: 1\n"}, path="web", fail_on_change="never")
    assert (result.status, result.outputs["errors"]) == (1, "1")


@pytest.mark.parametrize(("change", "status"), [({HELP: CHAT}, 0), (TRACKED | {"web/.embedlint.yaml": None}, 1)])
def test_a_nested_policy_of_the_base_holds(gate, change, status):
    files = {name: text for name, text in SHOP.items() if name != CONFIG} | {"web/.embedlint.yaml": POLICY}
    result = gate(change, files)
    assert (result.status, result.outputs["errors"]) == (status, str(status)), result.summary
    assert ("removed the need for approval of `scripts`" in result.summary) == bool(status)


def test_a_shared_policy_above_the_project_is_the_bases_too(gate):
    files = SHOP | {CONFIG: "", "policy.yaml": POLICY, "web/.embedlint.yaml": "extends: ../policy.yaml\n"}
    result = gate(TRACKED | {"policy.yaml": APPROVAL[CONFIG]}, files, path="web")
    assert (result.outputs["errors"], "Wider and not approved" in result.summary) == ("1", True)


def test_a_base_that_cannot_be_fetched_fails(action_step, enter_event, tmp_path):
    origin = propose(tmp_path, SHOP, APPROVAL)
    enter_event(origin, "pull_request", "merge")
    origin.rename(tmp_path / "gone")
    result = action_step(policy_from="base")
    assert (result.status, "`policy-from` could not be had" in result.summary) == (2, True)


def test_a_revision_without_a_policy_gives_way_to_the_working_tree(tmp_path):
    write(commit(tmp_path, {HOME: PAGE}), SHOP | TRACKED)
    result = run(tmp_path, "check", "--policy-from", "HEAD")
    assert (result.status, "HEAD has no configuration" in result.err) == (1, True)
    assert run(tmp_path, "check", "--policy-from", "nowhere").status == 2
    assert run(tmp_path, "check", "--policy-from", "HEAD", "--baseline", "b.json", "--write-baseline").status == 2


def test_a_crawl_takes_the_policy_from_the_revision(tmp_path, serve):
    partner = serve({"/": PAGE})
    site = serve({"/": f'<iframe src="{partner.url}" allow="camera"></iframe>'})
    write(commit(tmp_path, {CONFIG: "approved: {camera: {}}\n"}), {CONFIG: "version: 1\n"})
    for flags, count in (([], 0), (["--policy-from", "HEAD"], 1)):
        rules = [finding["rule"] for finding in run_json(tmp_path, "crawl", site.url, *flags)["findings"]]
        assert rules.count("unapproved-origin") == count


@pytest.mark.parametrize("name", PRINCIPAL)
def test_the_whole_action_under_act(tmp_path, runner_home, name):
    change, status = PRINCIPAL[name]
    origin = propose(tmp_path, with_action(SHOP, WORKFLOW), change)
    done = act(runner_home, "pull_request", *check_out(origin, "pull_request", "merge"))
    assert (done.returncode, "Summary - ## What this change opens" in done.stdout) == (status, True), done.stdout
