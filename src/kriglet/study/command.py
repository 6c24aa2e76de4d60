"""Any program as an objective."""

import os
import re
import subprocess
import time
import uuid
from collections import deque
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from decimal import Decimal
from pathlib import Path
from typing import IO, Any

from kriglet.errors import InputError, KrigletError, listing
from kriglet.study.printed import last_result
from kriglet.study.warden import Process, Warden
from kriglet.study.workers import NUMBERS, WATCH_SECONDS, Halt

# Enough of a failure's output for the end of a stack trace.
TAIL_LINES = 10
TAIL_WIDTH = 300

# By run. A command is copied to a cluster's workers, and each process needs a warden of its own.
_wardens: dict[str, Warden] = {}


class CommandFailed(KrigletError):
    """The program ran, and gave no result."""


@dataclass(frozen=True)
class Command:
    """A program and its arguments, in which `{name}` stands for a parameter's value.

    No shell reads them. Each trial's output goes to `N.out` and `N.err` in `outputs`, and is
    searched for the `results` named.
    """

    arguments: Sequence[str]
    outputs: Path
    env: Mapping[str, str] = field(default_factory=dict)
    timeout: float | None = None
    results: Sequence[str] = ()
    folder: Path = field(default_factory=Path.cwd)
    run: str = field(default_factory=lambda: uuid.uuid4().hex)

    def check(self, names: Collection[str]) -> None:
        """Refuse parameters that could have no effect on the program."""
        if clashes := [name for name in names if name in NUMBERS]:
            raise InputError(f"{{{clashes[0]}}} is filled in by kriglet. Rename that parameter.")
        texts = [*self.arguments, *self.env.values()]
        if unused := [n for n in names if not any(f"{{{n}}}" in text for text in texts)]:
            raise InputError(
                f"The command never uses {listing(unused)}. "
                f"Put {{{unused[0]}}} in one of its arguments, or in --env."
            )

    def __call__(self, /, trial: int, worker: int, **params: Any) -> Any:
        out, err = self.outputs / f"{trial}.out", self.outputs / f"{trial}.err"
        process, output = self._start(params | {"trial": trial, "worker": worker}, out, err)
        try:
            problem = self._wait(process, out, output)
        finally:
            self._warden.end(process)
        if not problem:
            try:
                with _text(out) as lines:
                    return last_result(lines, self.results)
            except InputError as unreadable:
                problem = str(unreadable)
        raise CommandFailed(f"the command {problem}{_tail(out)}{_tail(err)}")

    def end_all(self) -> None:
        """End what this process is running of the command, and start no more."""
        self._warden.close()

    @property
    def _warden(self) -> Warden:
        return _wardens.setdefault(self.run, Warden())

    def _start(self, values: Mapping[str, Any], out: Path, err: Path) -> tuple[Process, int]:
        """The running program, and the inode of its output."""
        arguments = [fill(argument, values) for argument in self.arguments]
        env = os.environ | {name: fill(text, values) for name, text in self.env.items()}
        try:
            self.outputs.mkdir(parents=True, exist_ok=True)
            out.unlink(missing_ok=True)
            err.unlink(missing_ok=True)
            with out.open("wb") as stdout, err.open("wb") as stderr:
                streams = {"stdin": subprocess.DEVNULL, "stdout": stdout, "stderr": stderr}
                process = self._warden.start(arguments, cwd=self.folder, env=env, **streams)
                return process, os.fstat(stdout.fileno()).st_ino
        except (OSError, ValueError) as error:
            raise Halt(f"Cannot start {arguments[0]!r}: {error}") from error

    def _wait(self, process: Process, out: Path, output: int) -> str | None:
        """What went wrong with the program, if anything."""
        deadline = time.monotonic() + (self.timeout or float("inf"))
        while process.poll() is None:
            if (left := deadline - time.monotonic()) <= 0:
                return f"was stopped at its timeout of {self.timeout:g} s"
            # A cluster's worker outlives a killed coordinator. The new file is its only sign.
            with suppress(OSError):
                if out.stat().st_ino != output:
                    return "was stopped, as its trial has been started again"
            with suppress(subprocess.TimeoutExpired):
                process.wait(min(left, WATCH_SECONDS))
        if (status := process.returncode) < 0:
            return f"was killed by signal {-status}"
        return f"exited with status {status}" if status else None


def fill(text: str, values: Mapping[str, Any]) -> str:
    """Replace each `{name}` in one pass, so that braces within a label stay as they are."""
    pattern = "|".join(re.escape(f"{{{name}}}") for name in values)
    return re.sub(pattern, lambda found: _written(values[found[0][1:-1]]), text)


def _written(value: Any) -> str:
    # With no exponent: argparse takes -1e-05 for a flag, and YAML takes 1e-05 for text.
    return f"{Decimal(repr(value)):f}" if isinstance(value, float) else str(value)


def _text(output: Path) -> IO[str]:
    return output.open(encoding="utf-8", errors="replace")


def _tail(output: Path) -> str:
    with _text(output) as lines:
        last = [line.rstrip()[:TAIL_WIDTH] for line in deque(lines, TAIL_LINES)]
    return "\n    ".join([f"\n  {output} ends:", *last]) if last else ""
