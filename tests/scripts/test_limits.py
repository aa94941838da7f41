"""Bad input ends in "unchecked", and hides nothing else."""

import random
import subprocess
import sys

import pytest
from scripts.samples import names, tool
from scripts.test_elements import FRAMES, LOADS
from scripts.test_tools import A_AND_B
from support import run_json, write

GOOD = f"document.modelContext.registerTool({tool('good')});\n"
BAD = "document.modelContext.registerTool({ name: name() })"

CASES = {
    "recursion": f"function name() {{ return name() }} {BAD}",
    "endless loop": f"function name() {{ let s = ''; while (true) s += 'x'; return s }} {BAD}",
    "doubling strings": f"function name() {{ let s = 'x'; for (let i = 0; i < 99; i++) s += s; return s }} {BAD}",
    "doubling calls": f"const f = (n) => n ? f(n - 1) + f(n - 1) : 'x', name = () => f(40); {BAD}",
    "deep nesting": f"const name = () => {'(' * 2000}'x'{')' * 2000}; {BAD}",
    "import cycle": f"import {{ name }} from './other.js'; export {{ name as back }}; {BAD}",
    "syntax error": "function broken( {{{ ]",
}


@pytest.mark.parametrize("case", CASES)
def test_bad_code_is_unchecked(tmp_path, monkeypatch, case):
    monkeypatch.setattr("embedlint.interp.js.control.MAX_STEPS", 10_000)
    write(tmp_path, {"app.js": GOOD + CASES[case], "other.js": "export { back as name } from './app.js'"})
    assert {entry["path"] for entry in run_json(tmp_path, "check")["unchecked"] if entry["line"] == 2} == {"app.js"}
    assert "good" in [found["name"] for found in run_json(tmp_path, "map")["tools"]]


def test_too_many_tools_are_cut_short(tmp_path, monkeypatch):
    monkeypatch.setattr("embedlint.scripts.explorer.MAX_SIGHTINGS", 5)
    write(tmp_path, {"app.js": "".join(GOOD.replace("good", f"t{n}") for n in range(9))})
    assert len(run_json(tmp_path, "map")["tools"]) == 5
    assert any("more than 5 tools" in entry["reason"] for entry in run_json(tmp_path, "check")["unchecked"])


def test_code_beside_the_point_is_no_reason_to_complain(tmp_path):
    busy = "const grid = []; for (let y = 0; y < 900; y++) for (let x = 0; x < 900; x++) grid.push(x * y);\n"
    write(tmp_path, {"app.js": busy + GOOD})
    assert [entry for entry in run_json(tmp_path, "check")["unchecked"] if entry["line"]] == []


def test_a_project_without_a_clue_does_not_import_the_parser(tmp_path):
    write(tmp_path, {"a.ts": "import x from './b'; export const description = 'a script'", "b.js": "export default 1"})
    program = (
        "import sys; from embedlint.scripts.reader import reader_for; from embedlint.project.files import Project;"
        "from embedlint.project.folder import Folder; reader = reader_for(Project(Folder('.')));"
        "print(reader.file('a.ts'), reader.imports('a.ts'), 'tree_sitter' in sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert done.stdout.strip() == "() ('b.js',) False"


@pytest.mark.parametrize("seed", range(4))
def test_damaged_code_never_crashes_or_hides_another_file(tmp_path, seed):
    chance = random.Random(seed)
    samples = [code for cases in (A_AND_B, LOADS, FRAMES) for code in cases.values() if isinstance(code, str)]
    files = {"good.js": GOOD}
    for number in range(40):
        code, other = chance.sample(samples, 2)
        start, at = chance.randrange(len(code)), chance.randrange(len(other))
        files[f"f{number}.tsx"] = (
            code[:start] + other[at : at + chance.randrange(20)] + code[start + chance.randrange(9) :]
        )
    assert "good" in names(tmp_path, files)
