"""This package has one module per command, each with `add_arguments(parser)` and `run(options)`."""

from importlib import import_module
from types import ModuleType

COMMANDS = {
    "check": "Lint a project, or a site captured in a HAR file",
    "crawl": "Fetch a running site and lint it",
    "record": "Run Playwright tests, and save what they reach as a HAR file",
    "diff": "Show what a change does to what pages allow",
    "map": "Show pages, frames, tools, scripts, and who can call what",
    "headers": "Show the policy headers that a URL gets, and the lines that decided them",
    "init": "Set a repository up: configuration, baseline, hook and workflow",
    "policy": "Propose the narrowest Permissions-Policy that keeps each site working",
    "server": "Run a language server, for editors",
    "pin": "Write integrity hashes for third-party scripts",
    "rule": "List the rules, or explain one",
    "completion": "Print a script that completes commands and flags in a shell",
}


def load_command(name: str) -> ModuleType:
    """Import a command only when it runs, so that the others cost no start-up time."""
    return import_module(f"embedlint.cli.commands.{name}")
