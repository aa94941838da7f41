"""Every project case gives the same findings, headers and unchecked items after edits that keep its meaning."""

import os
import random
import re

import pytest
from rewording import EDITS
from support import CONFORMANCE, files_in, run_json, write

SEED = os.environ.get("EMBEDLINT_SEED", "1")
PATHS = ("/", "/login", "/admin/")  # no edit renames these


def cases():
    for file in sorted(CONFORMANCE.glob("*.md")):
        for section in re.split(r"^## ", file.read_text(encoding="utf-8"), flags=re.M)[1:]:
            yield pytest.param(files_in(section), id=section.partition("\n")[0])


def verdicts(folder, files):
    """A file is known by its place in the case, which no edit changes."""
    report = run_json(write(folder, {path: text.encode() for path, text in files.items()}), "check", "--pedantic")
    places = {path: place for place, path in enumerate(files)}
    return {
        "findings": sorted(
            (each["rule"], each["severity"], places.get(each["path"], -1)) for each in report["findings"]
        ),
        # An item without a line is about a whole site, and names whichever of its pages sorts first.
        "unchecked": sorted(
            (places.get(each["path"], -1) if each["line"] else -1, each["reason"].split()[0].partition("`")[0])
            for each in report["unchecked"]
        ),
        "headers": [response["headers"] for response in run_json(folder, "headers", *PATHS)["responses"]],
    }


def edited(files, edits):
    for edit in edits:
        files = edit(files, random.Random(f"{SEED} {len(''.join(files.values()))}"))
    return files


@pytest.mark.parametrize("files", list(cases()))
def test_verdicts_stay(tmp_path, files):
    before = verdicts(tmp_path / "before", files)
    if verdicts(tmp_path / "after", edited(files, EDITS)) != before:
        for edit in EDITS:  # to name the one that is to blame
            assert verdicts(tmp_path / edit.__name__, edited(files, [edit])) == before, edit.__name__
        pytest.fail(f"the edits together change the verdicts; see {tmp_path}")


@pytest.mark.parametrize("edit", EDITS)
def test_each_edit_changes_many_cases(edit):
    projects = [case.values[0] for case in cases()]
    assert sum(edited(files, [edit]) != files for files in projects) > 1
