"""The cache never changes a result, and nothing that happens to it costs more than time."""

import json
import os
import random
import re
import time
from pathlib import Path

import pytest
from support import CONFORMANCE, commit, examples_of, files_in, run, write

from embedlint.core.source import Source
from embedlint.core.values import Text
from embedlint.pages import checkout
from embedlint.project import folder
from embedlint.project.cache import store
from embedlint.project.cache.codec import decoded, encoded
from embedlint.rules.policy.invalid_trial_token import invalid_trial_token
from embedlint.scripts import run as evaluation

SEED = os.environ.get("EMBEDLINT_SEED", "1")
CASES = [
    files_in(section)
    for file in sorted(CONFORMANCE.glob("*.md"))
    for section in re.split(r"^## ", file.read_text(encoding="utf-8"), flags=re.M)[1:]
]
ADDITIONS = (
    "\n",
    "\n// nothing\n",
    '\n<iframe src="https://new.example/" allow="camera; tools"></iframe>\n',
    '\nimport("https://cdn.example/new.js");\n',
    "\nnavigator.geolocation.getCurrentPosition(console.log);\n",
    "\n// embedlint: ignore[unpinned-script] reviewed\n",
)
SHOP = {
    "nginx.conf": "server { root /srv/public; add_header Permissions-Policy 'camera=()'; }",
    "public/index.html": '<script type="module" src="/app.js"></script><script src="/sums.js"></script>',
    "public/app.js": """
        import { partner } from "./partner.js";
        document.modelContext.registerTool(
          { name: "pay_invoice", description: "Pays.", annotations: { consequentialHint: true }, execute() {} },
          { exposedTo: [partner] });
    """,
    "public/partner.js": 'export const partner = "https://a.example";',
    "public/sums.js": 'import("./math.js");',
    "public/math.js": "export const sum = (a, b) => a + b;",
    "public/other.js": 'document.modelContext.registerTool({ name: "list", description: "Lists.", execute() {} });',
}

# In each a run looks at the last file and needs only an answer from it. Then a statement that changes the answer.
ASKED_ABOUT = {
    "imported module": (
        {
            "index.html": '<script type="module" src="app.js"></script>',
            "app.js": """
                import { list } from "./list.js";
                import { sum } from "./sum.js";
                document.modelContext.registerTool({ name: "list", description: "Lists.", execute() {} });
                export const later = () => sum(list);
            """,
            "list.js": "export const list = [];\n",
            "sum.js": "export const sum = (all) => all.length;\n",
        },
        "const one = 1;\n",
        'import("https://cdn.example/sum.js");\n',
    ),
    "PHP class": (
        {
            "index.php": '<!doctype html><input type="password">',
            "Cart.php": "<?php\nnamespace Shop;\nclass Cart {}\n",
        },
        "// nothing\n",
        """echo '<script src="https://cdn.example/cart.js"></script>';\n""",
    ),
    "Go file": (
        {
            "go.mod": "module shop\n",
            "login.html": '<!doctype html><input type="password">',
            "main.go": """
                package main
                import "net/http"
                func main() {
                    http.HandleFunc("/login", func(w http.ResponseWriter, r *http.Request) {
                        http.ServeFile(w, r, "login.html")
                    })
                    http.ListenAndServe(":8080", nil)
                }
            """,
            "sum.go": "package main\nfunc sum(a, b int) int { return a + b }\n",
        },
        "// nothing\n",
        'func close(w http.ResponseWriter) { w.Header().Set("Permissions-Policy", "tools=()") }\n',
    ),
}


@pytest.fixture
def calls(monkeypatch):
    """The models that are built, and the files that are evaluated."""
    seen, model_of, sightings_in = [], checkout.model_of, evaluation.sightings_in
    monkeypatch.setattr(checkout, "model_of", lambda project: seen.append("model") or model_of(project))
    monkeypatch.setattr(
        evaluation, "sightings_in", lambda code, around: seen.append(code.source.path) or sightings_in(code, around)
    )
    return seen


def entries():
    return sorted(Path(os.environ["XDG_CACHE_HOME"]).glob("embedlint/*"))


def warm(root, *arguments):
    """A run with the cache, which must equal one without."""
    arguments = arguments or ("check", "--pedantic", "--verbose")
    cached = run(root, *arguments)
    assert cached == run(root, *arguments, "--no-cache")
    return cached


def change(root, chance):
    files = sorted(path for path in root.rglob("*") if path.is_file() and ".git" not in path.parts)
    file = chance.choice(files)
    lines = file.read_bytes().splitlines(keepends=True) or [b""]
    at = chance.randrange(len(lines))
    match chance.choice(["add", "add", "cut", "shift", "reword", "rename", "delete", "break"]):
        case "add":
            file.write_bytes(b"".join(lines) + chance.choice(ADDITIONS).encode())
        case "cut":
            file.write_bytes(b"".join(lines[:at] + lines[at + 1 :]))
        case "shift":
            file.write_bytes(b"\n" + b"".join(lines))
        case "reword":  # the same size
            file.write_bytes(b"".join(lines).replace(b".example", b".invalid"))
        case "rename":
            file.rename(file.with_name(f"moved-{file.name}"))
        case "delete" if files[1:]:
            file.unlink()
        case "break":
            file.write_bytes(b"".join(lines).decode(errors="replace").encode("utf-16"))


@pytest.mark.parametrize("number", range(40))
def test_warm_runs_equal_cold_ones_as_files_change(tmp_path, number):
    chance = random.Random(f"{SEED} {number}")
    root = commit(tmp_path, {path: text.encode() for path, text in chance.choice(CASES).items()})
    for _ in range(6):
        warm(root)
        warm(root, "diff", "HEAD", "--verbose")
        warm(root, "check", "--format", chance.choice(["json", "sarif", "markdown"]), "--show-suppressed")
        change(root, chance)


@pytest.mark.parametrize("case", ASKED_ABOUT)
def test_only_an_edit_that_changes_an_answer_builds_a_model(tmp_path, calls, case):
    files, idle, telling = ASKED_ABOUT[case]
    edited = list(files)[-1]
    first = warm(write(tmp_path, files))
    calls.clear()
    write(tmp_path, {edited: files[edited] + idle})
    assert (run(tmp_path, "check", "--pedantic", "--verbose"), calls) == (first, [])
    write(tmp_path, {edited: files[edited] + telling})
    assert warm(tmp_path) != first


@pytest.mark.parametrize("case", ["imported module", "PHP class"])
def test_a_comment_in_a_file_that_was_only_asked_about_is_seen(tmp_path, case):
    files = ASKED_ABOUT[case][0]
    edited = list(files)[-1]
    warm(write(tmp_path, files))
    write(tmp_path, {edited: files[edited] + "// embedlint: ignore[unpinned-script] reviewed\nrun();\n"})
    assert f"{edited}:" in warm(tmp_path).out


def test_an_edit_that_makes_a_script_use_a_feature_is_seen(tmp_path):
    run(write(tmp_path, SHOP))
    write(tmp_path, {"public/math.js": "navigator.mediaDevices.getUserMedia({ video: true });"})
    assert "blocked-feature" in warm(tmp_path).out


def test_only_the_scripts_that_import_an_edited_file_are_evaluated_again(tmp_path, calls):
    run(write(tmp_path, SHOP))
    calls.clear()
    write(tmp_path, {"public/partner.js": 'export const partner = "https://b.example";'})
    assert "https://b.example" in run(tmp_path).out
    assert calls == ["model", "public/app.js"]


def test_files_whose_stamps_are_known_are_not_read(tmp_path, monkeypatch):
    monkeypatch.setattr(folder, "_CLOCK_TICK", 0)
    run(write(tmp_path, SHOP))
    read, load = [], folder.Folder.load
    monkeypatch.setattr(folder.Folder, "load", lambda self, path: read.append(path) or load(self, path))
    assert "exposed-consequential-tool" in run(tmp_path).out
    assert "public/math.js" not in read


def test_an_edit_that_keeps_the_size_and_the_time_is_seen(tmp_path, monkeypatch):
    monkeypatch.setattr(folder, "_CLOCK_TICK", 0)
    run(write(tmp_path, SHOP))
    file = tmp_path / "public/partner.js"
    before = file.stat()
    file.with_suffix(".new").write_text(file.read_text().replace("a.example", "b.example"))
    file.with_suffix(".new").replace(file)
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert "https://b.example" in warm(tmp_path).out


def test_configuration_and_baseline_count(tmp_path):
    assert run(write(tmp_path, SHOP)).status == 1
    write(tmp_path, {".embedlint.yaml": "rules: {exposed-consequential-tool: warning}"})
    assert warm(tmp_path).status == 0
    write(tmp_path, {".embedlint.yaml": "baseline: known.json"})
    run(tmp_path, "--write-baseline")
    assert warm(tmp_path).status == 0
    write(tmp_path, {"known.json": json.dumps({**json.loads((tmp_path / "known.json").read_text()), "findings": []})})
    assert warm(tmp_path).status == 1


def test_a_token_expires_while_no_file_changes(tmp_path, monkeypatch):
    assert "invalid-trial-token" not in run(write(tmp_path, examples_of(invalid_trial_token)[1])).out
    monkeypatch.setattr(time, "time", lambda: 4_200_000_000)
    assert "expired" in run(tmp_path).out


def test_another_build_does_not_use_it(tmp_path, calls, monkeypatch):
    run(write(tmp_path, SHOP))
    calls.clear()
    monkeypatch.setattr(store, "__version__", "99")
    run(tmp_path)
    assert calls[0] == "model" and "public/app.js" in calls


@pytest.mark.parametrize(
    "damage", [lambda data: b"", lambda data: data[:-9], lambda data: data.replace(b"ERROR", b"NOTE"), bytes.swapcase]
)
def test_a_damaged_entry_is_passed_over(tmp_path, damage):
    first = run(write(tmp_path, SHOP))
    (entry,) = entries()
    entry.write_bytes(damage(entry.read_bytes()))
    assert run(tmp_path) == first


def test_a_folder_that_cannot_be_written_is_passed_over(tmp_path):
    Path(os.environ["XDG_CACHE_HOME"], "embedlint").write_text("a file")
    assert warm(write(tmp_path, SHOP)).status == 1


def test_no_cache_writes_nothing(tmp_path):
    run(write(tmp_path, SHOP), "--no-cache")
    assert entries() == []


@pytest.mark.parametrize("home", ["{}/.cache", ".cache"])
def test_it_never_lies_in_the_project(tmp_path, monkeypatch, home):
    monkeypatch.setenv("XDG_CACHE_HOME", home.format(tmp_path))
    run(write(tmp_path, SHOP))
    assert not (tmp_path / ".cache").exists()


def test_its_size_is_bounded(tmp_path, monkeypatch):
    monkeypatch.setattr(store, "MAX_FILES", 2)
    for name in "abcd":
        run(write(tmp_path / name, SHOP))
    assert len(entries()) == 2


def test_what_is_shared_stays_shared():
    text = Text("a", Source("a.js", "\udc80a").span())
    first, second = decoded(encoded([text, text]))
    assert first is second and first.span.text == "\udc80a"


@pytest.mark.parametrize("name", ["project.git:ask_git", "project.git:subprocess", "project.folder:Callable"])
def test_nothing_but_records_is_built(name):
    with pytest.raises((TypeError, AttributeError)):
        decoded(json.dumps([name, "."]))
