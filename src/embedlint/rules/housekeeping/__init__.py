"""Rules about the use of embedlint itself."""

from embedlint.rules.housekeeping.unused_ignore import unused_ignore
from embedlint.rules.rule import Rule

RULES: tuple[Rule, ...] = (unused_ignore,)
