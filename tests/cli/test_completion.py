"""The completion script, in a real shell."""

import os
import shutil
import subprocess

import pytest
from support import needs, run


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("embedlint he", ["headers"]),
        ("embedlint check --ped", ["--pedantic"]),
        ("embedlint check --format gitl", ["gitlab"]),
    ],
)
def test_bash_completes_commands_flags_and_choices(tmp_path, typed, offered):
    bash = needs(os.name == "posix" and shutil.which("bash"), "bash")
    press_tab = f"""
        COMP_WORDS=({typed}) COMP_CWORD={typed.count(" ")} COMP_LINE='{typed}' COMP_POINT={len(typed)}
        _shtab_embedlint
        echo "${{COMPREPLY[@]}}"
    """
    script = run(tmp_path, "completion", "bash").out + press_tab
    assert subprocess.run([bash], input=script, capture_output=True, text=True).stdout.split() == offered
