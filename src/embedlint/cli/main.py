"""This module picks a command, runs it, and turns every way of failing into an exit status."""

from __future__ import annotations

import argparse
import gc
import io
import os
import sys
from collections.abc import Sequence
from typing import NoReturn

from embedlint import __version__
from embedlint.cli.commands import COMMANDS, load_command
from embedlint.core.errors import COULD_NOT_RUN, INTERRUPTED, UsageError, is_debugging
from embedlint.core.escapes import printable
from embedlint.core.wording import did_you_mean

FILE_FORMATS = ("csv", "html", "markdown", "mermaid")  # these go to a file, so the terminal's encoding is no guide


class _ArgumentParser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message} (see `{self.prog} --help`)")


def run_as_program() -> int:
    # Collecting less often saves a twentieth of a small run. A far higher threshold only costs memory.
    gc.set_threshold(20_000)
    # CPython maps and unmaps 16 kB whenever a call crosses the end of a block of frames, as the evaluators do at every
    # turn. A frame that is declared to be huge gets a block with room for all the others, and touches none of it.
    # That saves a tenth of the run on a Go application.
    main.__code__ = main.__code__.replace(co_stacksize=2**17)
    status = main()
    gc.freeze()  # the collection at exit would add a tenth to a small run
    return status


def main(argv: Sequence[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        try:
            return _run(list(sys.argv[1:] if argv is None else argv))
        finally:
            sys.stdout.flush()
    except UsageError as error:
        return _fail(str(error))
    except KeyboardInterrupt:
        print("embedlint: interrupted", file=sys.stderr)
        return INTERRUPTED
    except BrokenPipeError:
        # The reader has gone, as `head` does. Python flushes once more at exit, and would complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return COULD_NOT_RUN
    except OSError as error:
        return _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except Exception as error:
        if is_debugging():
            raise
        return _fail(f"internal error, please report it: {error!r} (EMBEDLINT_DEBUG=1 shows where)")


def _fail(message: str) -> int:
    print(f"embedlint: error: {printable(message)}", file=sys.stderr)
    return COULD_NOT_RUN


def _run(arguments: list[str]) -> int:
    first = arguments[0] if arguments else ""
    if first in ("-h", "--help"):
        print(_overview())
        return 0
    if first in ("-V", "--version"):
        print(f"embedlint {__version__}")
        return 0
    if first.isalpha() and first not in COMMANDS and not os.path.exists(first):
        hint = did_you_mean(first, COMMANDS) or " (see `embedlint --help`)"
        raise UsageError(f"there is no command or path named `{first}`{hint}")
    name = arguments.pop(0) if first in COMMANDS else "check"
    command = load_command(name)
    # Without abbreviations, a flag that is added later cannot break somebody's script.
    parser = _ArgumentParser(prog=f"embedlint {name}", description=f"{COMMANDS[name]}.", allow_abbrev=False)
    command.add_arguments(parser)
    options = _parse(parser, arguments)
    if getattr(options, "format", None) in FILE_FORMATS and isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")
    status: int = command.run(options)
    return status


def _parse(parser: _ArgumentParser, arguments: list[str]) -> argparse.Namespace:
    # The intermixed parser lets paths stand between flags, but it loses the meaning of `--`.
    parse = parser.parse_known_args if "--" in arguments else parser.parse_known_intermixed_args
    options, unknown = parse(arguments)
    if unknown:
        flags = [word.rstrip(",") for word in parser.format_help().split() if word.startswith("--")]
        word = unknown[0].partition("=")[0]
        parser.error(f"unexpected argument `{word}`{did_you_mean(word, flags)}")
    return options


def _overview() -> str:
    return "\n".join(
        [
            "usage: embedlint [COMMAND] [OPTIONS] [PATH ...]",
            "",
            "Checks that a site's headers, frames and scripts agree on what the browser, and an AI agent, may do.",
            "",
            "commands:",
            *(f"  {name:<12}{summary}" for name, summary in COMMANDS.items()),
            "",
            "With no command, `check` runs. `embedlint COMMAND --help` lists its options; `--version` the version.",
            "Exit status: 0 passed, 1 a finding at or above --fail-on, 2 could not run, or failed on a part.",
        ]
    )
