"""This module implements `embedlint completion`."""

from __future__ import annotations

import argparse

import shtab

from embedlint.cli.commands import COMMANDS, load_command

_PATH_METAVARS = {"PATH": shtab.FILE, "FILE": shtab.FILE, "DIR": shtab.DIRECTORY}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("shell", choices=shtab.SUPPORTED_SHELLS, help="the shell that will read the script")


def run(options: argparse.Namespace) -> int:
    parser = argparse.ArgumentParser(prog="embedlint")
    subparsers = parser.add_subparsers()
    for name, summary in COMMANDS.items():
        command = subparsers.add_parser(name, help=summary)
        load_command(name).add_arguments(command)
        for action in command._actions:  # argparse has no public list of a parser's arguments
            if action.metavar in _PATH_METAVARS:
                vars(action)["complete"] = _PATH_METAVARS[action.metavar]
    print(shtab.complete(parser, options.shell))
    return 0
