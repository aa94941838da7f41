"""Rules about the code that a page takes from other people."""

from embedlint.rules.scripts.blocked_resource import blocked_resource
from embedlint.rules.scripts.blocked_script import blocked_script
from embedlint.rules.scripts.compromised_host import compromised_host
from embedlint.rules.scripts.invalid_integrity import invalid_integrity
from embedlint.rules.scripts.missing_csp import missing_csp
from embedlint.rules.scripts.script_before_tools import script_before_tools
from embedlint.rules.scripts.unpinnable_script import unpinnable_script
from embedlint.rules.scripts.unpinned_script import unpinned_script

RULES = (
    unpinned_script,
    unpinnable_script,
    invalid_integrity,
    blocked_script,
    blocked_resource,
    compromised_host,
    script_before_tools,
    missing_csp,
)
