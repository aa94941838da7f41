"""Whole small repositories, from the Markdown files beside this one."""

import re

import pytest
from support import CONFORMANCE, files_in, run_json, write

VERBS = "reports|warns|errors|notices|unchecked|silent|absent|clean|passes"


def cases():
    for file in sorted(CONFORMANCE.glob("*.md")):
        for section in re.split(r"^## ", file.read_text(encoding="utf-8"), flags=re.M)[1:]:
            files = {name: text.encode() for name, text in files_in(section).items()}
            expectations = re.findall(rf"^- ((?:{VERBS})\b.*)", section, re.M)
            yield pytest.param(files, expectations, id=section.partition("\n")[0])


def as_saved_on_windows(files):
    return {name: b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n") for name, data in files.items()}


def checked(folder, files):
    return run_json(write(folder, files), "check", "--pedantic")


def holds(report, verb, rule=None, path=None):
    """Whether one line of expectation is met. `rule` may be `a|b`; after `unchecked` it is a path."""
    unchecked = {item["path"] for item in report["unchecked"]}
    if verb == "passes":
        return not any(finding["severity"] == "error" for finding in report["findings"])
    if verb == "unchecked":
        return rule in unchecked
    counted = {"reports": ("error", "warning", "note"), "absent": ("error", "warning", "note"), "errors": ("error",)}
    is_seen = any(
        finding["severity"] in counted.get(verb, ("error", "warning"))
        and (rule is None or finding["rule"] in rule.split("|"))
        and path in (None, finding["path"], *(place["path"] for place in finding["related"]))
        for finding in report["findings"]
    )
    if verb == "notices":
        return is_seen or path in unchecked
    return is_seen != (verb in ("silent", "absent", "clean"))


@pytest.mark.parametrize(("files", "expectations"), list(cases()))
def test_project(tmp_path, files, expectations):
    report = checked(tmp_path / "clean", files)
    assert expectations
    assert [line for line in expectations if not holds(report, *line.split())] == [], report

    def places(found):
        return [(finding["rule"], finding["path"], finding["line"], finding["column"]) for finding in found["findings"]]

    assert places(checked(tmp_path / "windows", as_saved_on_windows(files))) == places(report)
