"""The entry point: picks the subcommand, loads only that one, and turns its errors into exit codes."""

import argparse
import errno
import importlib
import io
import os
import sys
from collections.abc import Sequence

from gotu_pl.errors import InputError, Interrupted, RunError, did_you_mean

# Each has a module of its name beside this one, with a function run(arguments) that returns the exit code.
_COMMANDS = {
    "fit": "train a model on the seen set, and measure it on the unseen",
    "validate": "measure a saved run, on its own task or on another seen set",
    "test": "the same, on draws that the run never looked at",
    "predict": "write a saved run's output at each evaluation point",
    "interpolate": "say what the min-degree bias predicts for a target and a seen set, with no training",
    "inspect": "show the spectrum and measures of a run's model, beside the theory",
    "sweep": "run a study, which is a grid of runs over seeds, and report it",
    "report": "make a study's figures, tables and page from its folder",
    "sync": "upload what Weights & Biases lacks of a run",
    "dashboard": "upload a study's runs to Weights & Biases, and create its dashboard",
    "list": "show the shipped configs, tasks, presets and studies",
}
_DISK_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_PATH_REFUSED = (errno.EACCES, errno.EPERM, errno.EROFS, errno.ENAMETOOLONG)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run `gotu` with these arguments (default: the command line's), and return the exit code."""
    command, *rest = list(sys.argv[1:] if arguments is None else arguments) or ["--help"]
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # not every terminal has σ
    if sys.platform == "win32":
        print("gotu: on Windows, WSL is needed (wsl --install). Without it, this command may fail.", file=sys.stderr)
    try:
        if command in ("-h", "--help"):
            print(_help())
            return 0
        if command == "--version":
            from importlib.metadata import version

            print("gotu", version("gotu_pl"))
            return 0
        if command not in _COMMANDS:
            hint = did_you_mean(command, _COMMANDS) or f" The commands are: {', '.join(_COMMANDS)}."
            raise InputError(f"'{command}' is not a command.{hint}")
        return importlib.import_module(f"gotu_pl.cli.{command}").run(rest)
    except InputError as error:
        print(f"gotu: error: {error}", file=sys.stderr)
        return 2
    except RunError as error:
        print(f"gotu: error: {error}", file=sys.stderr)
        return 1
    except BrokenPipeError:  # as under `| head`. Python would complain once more as it flushes on exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except OSError as error:
        if error.errno in _PATH_REFUSED and error.filename:
            print(f"gotu: error: Cannot use {error.filename}: {error.strerror}.", file=sys.stderr)
            return 2
        if error.errno not in _DISK_FULL:
            raise
        where = f"Cannot write {error.filename}" if error.filename else "Cannot write"
        print(
            f"gotu: error: {where}: {error.strerror}. What was saved is intact; run the command again.", file=sys.stderr
        )
        return 1
    except Interrupted as stop:
        return stop.exit_code
    except KeyboardInterrupt:
        return 130
    except SystemExit as stop:  # how a parser ends after --help or a usage error
        if isinstance(stop.code, str):
            raise
        return stop.code or 0


def _help() -> str:
    parser = argparse.ArgumentParser(
        prog="gotu",
        description="What does a network do on the part of the domain that it never saw?",
        epilog="start here:\n  gotu fit --config configs/curriculum_parity30.yaml\n\n"
        "`gotu COMMAND --help` gives a command's options.",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="store_true", help="show the version and exit")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND")
    for name, purpose in _COMMANDS.items():
        commands.add_parser(name, help=purpose)
    return parser.format_help().rstrip()
