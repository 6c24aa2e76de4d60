"""The `kriglet` command.

Each command is a function in the file of its name. Those files import the library inside the
function, so that `kriglet --help` loads neither SciPy nor pandas.
"""

import io
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module
from typing import Annotated

import typer

from kriglet.cli.options import spread
from kriglet.cli.output import say
from kriglet.errors import KrigletError, KrigletWarning

COMMANDS = ("init", "suggest", "status", "report", "run", "ask", "tell", "fit", "predict")
USER_MISTAKE = 2


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper) and not stream.isatty():
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    with warnings.catch_warnings():
        warnings.simplefilter("default", KrigletWarning)
        warnings.showwarning = lambda message, *_, **__: say(f"Warning: {message}")
        try:
            _application()(arguments, prog_name="kriglet")
        except SystemExit as finish:
            return int(finish.code or 0)
        except KrigletError as error:
            say("\n".join([f"Error: {error}", *getattr(error, "__notes__", ())]))
        except OSError as error:
            say(
                f"Error: {error.filename}: {error.strerror}."
                if error.filename
                else f"Error: {error}"
            )
    return USER_MISTAKE


def _application() -> typer.Typer:
    application = typer.Typer(
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    application.callback()(_kriglet)
    for name in COMMANDS:
        module = import_module(f"kriglet.cli.{name}")
        register = application.command(context_settings=getattr(module, "CONTEXT", None))
        register(spread(getattr(module, name)))
    return application


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"kriglet {version('kriglet')}")
        raise typer.Exit


def _kriglet(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Find the best settings in few experiments, and predict with error bars that hold."""
