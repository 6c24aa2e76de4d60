"""`kriglet run`: optimise any program."""

import logging
import signal
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any

import typer

from kriglet.cli import options
from kriglet.cli.output import print_json, print_table, say
from kriglet.cli.stored import StudyFile, read_values, study_at
from kriglet.errors import InputError, KrigletError

if TYPE_CHECKING:
    from kriglet.study.command import Command
    from kriglet.study.study import Study
    from kriglet.study.trial import Trial

# What shells report for a program ended by Ctrl-C.
INTERRUPTED_STATUS = 130


def _option(metavar: str, text: str, least: int | None = None) -> Any:
    return typer.Option(metavar=metavar, help=text, min=least, show_default=False)


def run(
    path: StudyFile,
    arguments: Annotated[
        list[str],
        typer.Argument(
            metavar="-- COMMAND...",
            help="The program. {NAME}, {trial} and {worker} are filled in. Its result is the last "
            "line that it prints that is a number or a JSON object.",
        ),
    ],
    maximize: options.Maximize = None,
    minimize: options.Minimize = None,
    param: options.Param = None,
    constraint: options.Constraint = None,
    limit: options.Limit = None,
    given: options.Given = None,
    budget: Annotated[int | None, _option("N", "Trials in all, counting earlier ones.", 0)] = None,
    time_limit: Annotated[str | None, _option("TIME", "Start no trial after, say, 8h.")] = None,
    patience: Annotated[int | None, _option("N", "Stop after N trials with no gain.", 1)] = None,
    stop_at: Annotated[
        list[str] | None, _option("VALUE", "Stop at a result this good; NAME=NUMBER for each goal.")
    ] = None,
    workers: Annotated[int | None, _option("N", "How many trials run at once.", 1)] = None,
    dask: Annotated[str | None, _option("ADDRESS", "Run them on this Dask scheduler.")] = None,
    timeout: Annotated[str | None, _option("TIME", "Fail a trial that takes longer.")] = None,
    env: Annotated[list[str] | None, _option("NAME=VALUE", "Set a variable. Repeatable.")] = None,
    keep_going: Annotated[
        bool, typer.Option("--keep-going", help="Go on however many trials fail in a row.")
    ] = False,
    seed: options.Seed = None,
    as_json: options.Json = False,
) -> None:
    """Optimise a program, keeping every result in a study file. Run it again to resume."""
    from kriglet.cli.params import assignments, parse_given
    from kriglet.study.amounts import seconds
    from kriglet.study.command import Command
    from kriglet.study.running import INTERRUPTED, OUTAGE

    if (budget, time_limit, patience, stop_at) == (None,) * 4:
        raise InputError("Say when to stop: give --budget, --time-limit, --patience or --stop-at.")
    command = Command(
        arguments,
        outputs=path.resolve().with_name(f"{path.name}-output"),
        env=assignments("--env", env),
        timeout=None if timeout is None else seconds(timeout, "--timeout"),
    )
    duration = None if time_limit is None else seconds(time_limit, "--time-limit")
    targets = read_values(stop_at)
    with _cluster(dask, command, workers) if dask else _threads(command, workers) as team:
        study = study_at(
            path,
            param,
            command.check,
            maximize=maximize,
            minimize=minimize,
            constraints=constraint,
            limits=limit,
            seed=seed,
        )
        with _attended():
            study.run(
                replace(command, results=study.result_names),
                budget,
                time_limit=duration,
                patience=patience,
                stop_at=targets,
                executor=team[0],
                workers=team[1],
                callback=_announce,
                given=(fixed := parse_given(given, study.space.parameters)),
                keep_going=keep_going,
            )
    _conclude(study, fixed, as_json)
    if study.stopped == INTERRUPTED:
        raise typer.Exit(INTERRUPTED_STATUS)
    if study.stopped == OUTAGE:
        raise KrigletError("The program has stopped working. Mend it, and run this again.")


@contextmanager
def _threads(command: "Command", workers: int | None) -> Iterator[tuple[Executor, int]]:
    """The program is a process already, so a thread to wait for it is all that a worker needs."""
    with ThreadPoolExecutor(workers or 1) as threads:
        try:
            yield threads, workers or 1
        finally:
            command.end_all()


@contextmanager
def _cluster(
    address: str, command: "Command", workers: int | None
) -> Iterator[tuple[Executor, int]]:
    try:
        from distributed import Client
    except ImportError:
        raise KrigletError("--dask needs Dask: pip install 'kriglet[dask]'.") from None
    try:
        client = Client(address, set_as_default=False)
    except (OSError, ValueError) as error:
        raise KrigletError(f"Cannot reach a Dask scheduler at {address}: {error}") from None
    with client:
        if not (count := workers or sum(client.nthreads().values())):
            raise InputError("The cluster has no workers yet. Say how many to expect: --workers N.")
        try:
            yield client.get_executor(pure=False), count
        finally:
            # Dask cannot stop a task that has started.
            with suppress(OSError):
                client.run(command.end_all, on_error="ignore")


class _Say(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage())


@contextmanager
def _attended() -> Iterator[None]:
    """Show the run's log, and take a scheduler's SIGTERM or a closed terminal as Ctrl-C."""
    with ExitStack() as stack:
        log, handler = logging.getLogger("kriglet"), _Say()
        log.addHandler(handler)
        stack.callback(log.removeHandler, handler)
        if sys.platform != "win32" and threading.current_thread() is threading.main_thread():
            for number in (signal.SIGTERM, signal.SIGHUP):
                # One that is ignored, as under nohup, stays so.
                if signal.getsignal(number) == signal.SIG_DFL:
                    signal.signal(number, signal.default_int_handler)
                    stack.callback(signal.signal, number, signal.SIG_DFL)
        yield


def _announce(study: "Study", trial: "Trial") -> None:
    if trial.state == "done":
        say(repr(trial))


def _conclude(study: "Study", given: dict[str, Any], as_json: bool) -> None:
    """Say how the run ended, and print the best trial or the Pareto front."""
    counts = ", ".join(f"{n} {state}" for state, n in study.counts.items() if n) or "no trials"
    say(f"Stopped with {counts}: {study.stopped}.")
    leaders, estimate = study.pareto_given(given), {}
    if leaders and len(study.goals) == 1:
        best = study.best_given(given)
        say(repr(best))
        leaders, estimate = [best], {"value": best.value, "interval": best.interval}
    if not leaders:
        say(study.advice(given=given))
    if as_json:
        records = [{"number": t.number, "params": t.params, "results": t.results} for t in leaders]
        if len(study.goals) > 1:
            found: dict[str, Any] = {"pareto": records}
        else:
            found = {"best": records[0] | estimate if records else None}
        print_json({"stopped": study.stopped, "counts": study.counts} | found)
    elif leaders:
        names = study.result_names
        rows = [[t.number, *t.params.values(), *map(t.results.get, names)] for t in leaders]
        print_table(["number", *study.space.names, *names], rows)
