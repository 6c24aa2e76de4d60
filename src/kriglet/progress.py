"""A progress bar on standard error, for work long enough to need one."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

# Quick work shows nothing, and so never pays for importing Rich.
QUIET_SECONDS = 1.0


@contextmanager
def progress_bar(
    title: str, total: float | None = None, *, show: bool | None = None
) -> Iterator[Callable[[float, str], None]]:
    """Yield `report(completed, note)`. By default only a terminal or a notebook sees the bar."""
    if show is None:
        show = sys.stderr.isatty() or "ipykernel" in sys.modules
    due = time.monotonic() + QUIET_SECONDS
    bar = None

    def report(completed: float, note: str) -> None:
        nonlocal bar
        if not show or time.monotonic() < due:
            return
        if bar is None:
            from rich.console import Console
            from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn

            bar = Progress(
                TextColumn("{task.description}", markup=False),
                BarColumn(),
                TimeRemainingColumn(elapsed_when_finished=True),
                TextColumn("{task.fields[note]}", markup=False),
                console=Console(stderr=True),
                redirect_stdout=False,
            )
            bar.add_task(title, total=total, note=note)
            stack.enter_context(bar)
        bar.update(bar.task_ids[0], completed=completed, note=note)

    with ExitStack() as stack:
        yield report
