"""This module implements `embedlint rule`."""

from __future__ import annotations

import argparse

from embedlint.core.errors import UsageError
from embedlint.core.wording import did_you_mean
from embedlint.rules import GROUPS, RULES
from embedlint.rules.rule import Rule

_INTRODUCTION = """\
# Rules

Errors fail the run, warnings are shown, and notes are shown with `--pedantic`. Each rule's usual severity is given
here; [the configuration](configuration.md) can change it. `embedlint rule NAME` prints one entry.

This page is the output of `embedlint rule --format markdown`. Every example in it runs as a test.
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", nargs="?", metavar="NAME", help="the rule to explain; without it, all are listed")
    parser.add_argument("--format", choices=("text", "markdown"), default="text", help="default: text")


def run(options: argparse.Namespace) -> int:
    by_name = {rule.name: rule for rule in RULES}
    if options.name is None:
        print(_reference() if options.format == "markdown" else _listing())
    elif options.name in by_name:
        print(_entry(by_name[options.name], "# " if options.format == "markdown" else ""))
    else:
        hint = did_you_mean(options.name, by_name) or " (`embedlint rule` lists them)"
        raise UsageError(f"there is no rule named `{options.name}`{hint}")
    return 0


def _listing() -> str:
    width = max(len(rule.name) for rule in RULES)
    return "\n\n".join(
        "\n".join([title, *(f"  {rule.name:<{width}}  {rule.severity.word:<7}  {rule.summary}" for rule in rules)])
        for title, rules in GROUPS.items()
    )


def _entry(rule: Rule, heading: str) -> str:
    return f"{heading}{rule.name}\n\n{rule.severity.word.capitalize()}. {rule.documentation}"


def _reference() -> str:
    rows = (f"| [`{rule.name}`](#{rule.name}) | {rule.severity.word} | {rule.summary} |" for rule in RULES)
    table = "\n".join(["| Rule | Severity | Reports |", "|---|---|---|", *rows])
    groups = (
        "\n\n".join([f"## {title}", *(_entry(rule, "### ") for rule in rules)]) for title, rules in GROUPS.items()
    )
    return "\n\n".join([_INTRODUCTION.rstrip(), table, *groups])
