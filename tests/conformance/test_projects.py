"""Whole small repositories, from the Markdown files beside this one."""

import re

import pytest
from support import CONFORMANCE, findings


def cases():
    for file in sorted(CONFORMANCE.glob("*.md")):
        for section in re.split(r"^## ", file.read_text(encoding="utf-8"), flags=re.M)[1:]:
            files = {
                name: text.encode() for name, text in re.findall(r"^```\w+ (\S+)\n(.*?)^```$", section, re.M | re.S)
            }
            expectations = re.findall(r"^- ((?:reports|silent|clean).*)", section, re.M)
            yield pytest.param(files, expectations, id=section.partition("\n")[0])


def as_saved_on_windows(files):
    return {name: b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n") for name, data in files.items()}


def holds(found, verb, rule=None, path=None):
    matching = [
        finding
        for finding in found
        if (verb == "reports" or finding["severity"] != "note")
        and rule in (None, finding["rule"])
        and path in (None, finding["path"], *(place["path"] for place in finding["related"]))
    ]
    return bool(matching) == (verb == "reports")


@pytest.mark.parametrize(("files", "expectations"), list(cases()))
def test_project(tmp_path, files, expectations):
    found = findings(tmp_path / "clean", files)
    assert expectations
    assert [line for line in expectations if not holds(found, *line.split())] == [], found

    def places(listed):
        return [(finding["rule"], finding["path"], finding["line"], finding["column"]) for finding in listed]

    assert places(findings(tmp_path / "windows", as_saved_on_windows(files))) == places(found)
