"""Any program as an objective."""

import json
import os
import re
import signal
import subprocess
import sys
import threading
import uuid
from collections import deque
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from kriglet.errors import InputError, KrigletError, listing
from kriglet.study.workers import NUMBERS, Halt, end_tree

# Enough of a failure's output for the end of a stack trace.
TAIL_LINES = 10
TAIL_WIDTH = 300

# This process's running commands, by the run that started them; None once that run is over.
_running: dict[str, set[subprocess.Popen[bytes]] | None] = {}
_running_lock = threading.Lock()


class CommandFailed(KrigletError):
    """The program ran, and gave no result."""


@dataclass(frozen=True)
class Command:
    """A program and its arguments, in which `{name}` stands for a parameter's value.

    No shell reads them. Each trial's output goes to `N.out` and `N.err` in `outputs`.
    """

    arguments: Sequence[str]
    outputs: Path
    env: Mapping[str, str] = field(default_factory=dict)
    timeout: float | None = None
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
        values = params | {"trial": trial, "worker": worker}
        out, err = self.outputs / f"{trial}.out", self.outputs / f"{trial}.err"
        process = self._start(values, out, err)
        try:
            status = process.wait(self.timeout)
            problem = _describe_status(status) if status else "printed no number or JSON object"
        except subprocess.TimeoutExpired:
            status, problem = None, f"was stopped at its timeout of {self.timeout:g} s"
        finally:
            _end(process)
            with _running_lock:
                (_running[self.run] or set()).discard(process)
        if status == 0 and (result := last_result(out)) is not None:
            return result
        raise CommandFailed(f"the command {problem}{_tail(out)}{_tail(err)}")

    def end_all(self) -> None:
        """End what this process is running of the command, and start no more."""
        with _running_lock:
            processes, _running[self.run] = _running.get(self.run), None
        for process in processes or ():
            _end(process)

    def _start(self, values: Mapping[str, Any], out: Path, err: Path) -> subprocess.Popen[bytes]:
        arguments = [fill(argument, values) for argument in self.arguments]
        env = os.environ | {name: fill(text, values) for name, text in self.env.items()}
        try:
            self.outputs.mkdir(parents=True, exist_ok=True)
            # A run of this trial that outlived its coordinator may still be writing to these.
            out.unlink(missing_ok=True)
            err.unlink(missing_ok=True)
            with out.open("wb") as stdout, err.open("wb") as stderr, _running_lock:
                if (processes := _running.setdefault(self.run, set())) is None:
                    raise Halt("The run is over.")
                process = subprocess.Popen(
                    arguments,
                    cwd=self.folder,
                    env=env,
                    stdin=subprocess.DEVNULL,
                    stdout=stdout,
                    stderr=stderr,
                    start_new_session=True,
                )
                processes.add(process)
        except (OSError, ValueError) as error:
            raise Halt(f"Cannot start {arguments[0]!r}: {error}") from error
        return process


def fill(text: str, values: Mapping[str, Any]) -> str:
    """Replace each `{name}` in one pass, so that braces within a label stay as they are."""
    pattern = "|".join(re.escape(f"{{{name}}}") for name in values)
    return re.sub(pattern, lambda found: str(values[found[0][1:-1]]), text)


def read_result(line: str) -> float | dict[str, Any] | None:
    """The number or JSON object that a line holds, if that is all it holds."""
    line = line.strip()
    try:
        return json.loads(line) if line.startswith("{") else float(line)
    except (ValueError, RecursionError):
        return None


def last_result(output: Path) -> float | dict[str, Any] | None:
    with output.open(encoding="utf-8", errors="replace") as lines:
        found = deque((r for r in map(read_result, lines) if r is not None), maxlen=1)
    return found[0] if found else None


def _tail(output: Path) -> str:
    with output.open(encoding="utf-8", errors="replace") as lines:
        last = [line.rstrip()[:TAIL_WIDTH] for line in deque(lines, TAIL_LINES)]
    return "\n    ".join([f"\n  {output} ends:", *last]) if last else ""


def _describe_status(status: int) -> str:
    return f"exited with status {status}" if status > 0 else f"was killed by signal {-status}"


def _end(process: subprocess.Popen[bytes]) -> None:
    """End a command that is still going: by descent, and by group for those whose parent left."""
    if process.poll() is None:
        end_tree(process.pid)
        if sys.platform != "win32":
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
        process.wait()
