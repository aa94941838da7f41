"""How the problems that rules yield become findings, tested with made-up rules on an empty model."""

from dataclasses import replace

import pytest

from embedlint import rules
from embedlint.core.findings import Fix, Severity
from embedlint.core.source import Source
from embedlint.core.urls import PLACEHOLDER_DOMAIN, Origin
from embedlint.pages.model import Model, Page, Presumption, Site
from embedlint.project.settings import Settings
from embedlint.rules import judge
from embedlint.rules.rule import Problem, Rule

ERROR, WARNING, NOTE = Severity.ERROR, Severity.WARNING, Severity.NOTE
FILE = Source("a.html", "0123456789")


def model(**fields):
    return replace(Model(Settings(), (), (), (), (), lambda origin: True), **fields)


def problem(start=0, source=FILE, **fields):
    return replace(Problem(source.span(start, start + 1), "wrong", "fix it"), **fields)


def judged(problems, on=None):
    return judge(on or model(), [Rule("made-up", ERROR, lambda _: iter(problems))]).findings


def test_each_rule_that_fails_is_named_and_the_others_still_run(monkeypatch):
    def fail(_):
        raise RuntimeError("odd")

    monkeypatch.delenv("EMBEDLINT_DEBUG")
    working = Rule("third", ERROR, lambda _: iter([problem()]))
    findings, failures = judge(model(), [Rule("first", ERROR, fail), Rule("second", ERROR, fail), working])
    assert [finding.rule for finding in findings] == ["third"]
    assert [(failure.path, failure.line, failure.broken) for failure in failures] == [(".", None, True)] * 2
    assert [failure.reason.partition("('odd'), ")[2] for failure in failures] == ["in `first`", "in `second`"]


def test_a_rule_that_is_off_reports_nothing():
    assert judged([problem()], model(settings=Settings(rules={"made-up": "off"}))) == []


def test_problems_of_one_cause_are_one_finding_at_the_first_of_the_worst():
    problems = [problem(7, cause=1), problem(5, cause=1), problem(2, cause=1, severity=NOTE)]
    (finding,) = judged(problems)
    assert (finding.severity, finding.primary.span.start) == (ERROR, 5)
    assert [(label.span.start, label.text) for label in finding.related] == [(2, "also here"), (7, "also here")]


@pytest.mark.parametrize(
    ("found", "severity", "is_presumed"),
    [
        (problem(2), ERROR, False),
        (problem(3), WARNING, True),
        (problem(4, severity=NOTE), NOTE, True),
        (problem(5), ERROR, False),
        (problem(3, Source("b.html", FILE.text)), ERROR, False),
    ],
)
def test_a_finding_in_a_presumed_element_is_capped_and_has_no_fix(monkeypatch, found, severity, is_presumed):
    monkeypatch.setattr(rules, "fix_for", lambda *_: Fix((), safe=True))
    (finding,) = judged([found], model(presumed_elements=((FILE.span(3, 5), "it is a frame"),)))
    assert (finding.severity, finding.fix is None) == (severity, is_presumed)
    assert finding.message == ("wrong (presuming that it is a frame)" if is_presumed else "wrong")


def test_a_finding_that_holds_with_and_without_the_presumed_header_gets_the_milder_level():
    sent, unsent = model(), model()
    whole = model(presumed=Presumption((sent,), unsent))
    problems = {whole: [problem(1)], sent: [problem(1), problem(2, severity=WARNING)], unsent: [problem(2)]}
    findings = judge(whole, [Rule("made-up", ERROR, lambda variant: iter(problems[variant]))]).findings
    assert [(finding.severity, finding.message) for finding in findings] == [(ERROR, "wrong"), (WARNING, "wrong")]


@pytest.mark.parametrize(
    ("hosts", "routes"),
    [
        (["a.example"], ("/login",)),
        (["a.example", "b.example"], ("https://a.example/login", "https://b.example/login")),
        (["a.example", f"site-2{PLACEHOLDER_DOMAIN}"], ("/login",)),
    ],
)
def test_routes_on_several_named_sites_have_their_origins(hosts, routes):
    pages = [Page(Site(Origin("https", host, 443)), "/login", FILE.span(), (), ()) for host in hosts]
    (finding,) = judged([problem(pages=pages)])
    assert finding.routes == routes


def test_the_same_text_on_one_served_origin_is_one_place():
    served = {
        "https://a.example/one": "<script nonce=abc>",
        "https://a.example/two": "<script >",
        "https://b.example/one": "<script >",
    }
    findings = judged([problem(span=Source(url, text).span()) for url, text in served.items()])
    assert [finding.primary.span.path for finding in findings] == ["https://a.example/one", "https://b.example/one"]
