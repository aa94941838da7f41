"""Rules about the use of embedlint itself."""

from embedlint.rules.rule import Rule

RULES: tuple[Rule, ...] = ()
