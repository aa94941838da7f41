"""This module installs embedlint for the Action into a private environment, and prints the path of its Python.

This runs as a script before anything is installed, so it uses only the standard library.

The runner's tool cache keeps the wheels that `action_requirements.txt` pins. Another job may have written to that
cache, so a wheel is used only if its hash is in that file, and nothing else is ever kept there.
"""

from __future__ import annotations

import io
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import venv
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from zipfile import ZipFile

REQUIREMENTS = Path(__file__).with_name("action_requirements.txt")
_PACKAGE = Path(__file__).resolve().parents[1]


def main(extra: str) -> None:
    """Install embedlint for the Action. `extra` is a suffix such as `[browser]`, or is empty."""
    project = f"{_PACKAGE.parents[1]}{extra}"
    home = Path(os.environ["RUNNER_TEMP"], f"embedlint-{sha256(os.fsencode(project)).hexdigest()[:12]}")
    paths = sysconfig.get_paths("venv", vars={"base": str(home), "platbase": str(home)})
    python = Path(paths["scripts"], "python.exe" if os.name == "nt" else "python")
    if not (home / "installed").exists():  # an earlier step of this job may have done it
        venv.create(home, clear=True, symlinks=os.name != "nt")
        if wheels := None if extra else _pinned_wheels(python, home / "downloads"):
            for wheel in wheels:
                ZipFile(io.BytesIO(wheel)).extractall(paths["purelib"])
            shutil.copytree(_PACKAGE, Path(paths["purelib"], "embedlint"), ignore=shutil.ignore_patterns("__pycache__"))
        else:
            _pip(python, "install", "--no-compile", project).check_returncode()
        (home / "installed").touch()
    print(python)


def _pinned_wheels(python: Path, downloads: Path) -> list[bytes] | None:
    """Return `None` where the pinned versions have no wheels for this runner, or its package index lacks them."""
    platform = f"{sys.implementation.cache_tag}-{sysconfig.get_platform()}"
    cache = Path(os.environ.get("RUNNER_TOOL_CACHE") or os.environ["RUNNER_TEMP"], "embedlint", platform)
    if wheels := verified_wheels(cache):
        return wheels
    flags = ["--require-hashes", "--no-deps", "--only-binary=:all:", f"--dest={downloads}"]
    if _pip(python, "download", *flags, f"--requirement={REQUIREMENTS}").returncode:
        return None
    with suppress(OSError):  # a cache that cannot be written costs only time
        shutil.rmtree(cache, ignore_errors=True)
        shutil.copytree(downloads, cache)
    return verified_wheels(downloads)


def verified_wheels(folder: Path) -> list[bytes] | None:
    """Return a wheel for each requirement, or `None` unless the folder has one with a pinned hash for every one."""
    by_hash = {}
    with suppress(OSError):
        contents = (path.read_bytes() for path in folder.glob("*.whl") if path.is_file())
        by_hash = {sha256(content).hexdigest(): content for content in contents}
    wheels = []
    for requirement in re.split(r"(?m)^(?=\w)", REQUIREMENTS.read_text("utf-8"))[1:]:
        matching = by_hash.keys() & re.findall(r"--hash=sha256:(\w+)", requirement)
        if len(matching) != 1:
            return None
        wheels.append(by_hash[matching.pop()])
    return wheels


def _pip(python: Path, *arguments: str) -> subprocess.CompletedProcess[bytes]:
    subprocess.run([python, "-I", "-m", "ensurepip"], stdout=subprocess.DEVNULL, check=True)
    command = [str(python), "-I", "-m", "pip", "--quiet", "--disable-pip-version-check", *arguments]
    return subprocess.run(command, stdout=sys.stderr, check=False)


if __name__ == "__main__":
    main(*sys.argv[1:])
