"""Chains of NUTS, by nutpie: in this process and, since LAPACK holds the GIL, in others."""

from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from contextlib import suppress
from typing import Any, NamedTuple, Self

import numpy as np

from kriglet.arrays import Array
from kriglet.errors import KrigletError
from kriglet.progress import progress_bar
from kriglet.regression.sampling import extra
from kriglet.regression.sampling.route import Route
from kriglet.solvers.threads import one_blas_thread

# Chains start this many approximate sds around the mode: apart, so that R-hat can tell.
SCATTER = 2.0
# What is kept of nutpie's record of each draw, under ArviZ's names.
STATS = {"diverging": "diverging", "energy": "energy", "n_steps": "n_steps", "lp": "logp"}
# By default a chain that diverges is run again with the next of these, so only those pay for it.
TARGET_ACCEPTS = 0.8, 0.95, 0.99
POLL_SECONDS = 0.05
# A worker takes seconds to start, so it waits this long for another call before it ends.
IDLE_SECONDS = 60


class Settings(NamedTuple):
    draws: int
    warmup: int
    target_accepts: Sequence[float]


class Chain(NamedTuple):
    states: Array
    stats: dict[str, Array]


def run_chain(
    route: Route, settings: Settings, seed: int, watch: Callable[[float], None] = lambda _: None
) -> Chain:
    """One chain, which depends on its arguments alone. `watch` is told the share that is done."""
    for target_accept in settings.target_accepts:
        chain = _attempt(route, settings, target_accept, seed, watch)
        if not chain.stats["diverging"].any():
            break
    return chain


def _attempt(
    route: Route,
    settings: Settings,
    target_accept: float,
    seed: int,
    watch: Callable[[float], None],
) -> Chain:
    nutpie, from_pyfunc = extra.load("nutpie"), extra.load("nutpie.compiled_pyfunc").from_pyfunc
    faults: list[Exception] = []
    done = 0

    def density(position: Array) -> tuple[float, Array]:
        # An exception would be a panic in nutpie. Where the algebra breaks down is a bad place;
        # any other fault is raised from the calling thread.
        try:
            with np.errstate(all="ignore"):
                value, gradient = route(position)
            if np.isfinite(value) and np.isfinite(gradient).all():
                return value, gradient
        except (ArithmeticError, ValueError):
            pass
        except Exception as fault:
            faults.append(fault)
        return -np.inf, np.zeros(len(position))

    def keep(position: Array) -> dict[str, Array]:
        nonlocal done
        done += 1
        return {"state": route.state(position)}

    def start(own_seed: int) -> Array:
        return np.random.default_rng(own_seed).uniform(-SCATTER, SCATTER, route.dimension)

    shapes = [np.dtype(float)], [(route.dimension,)], ["state"]
    model = from_pyfunc(
        route.dimension, lambda: density, lambda *_: keep, *shapes, make_initial_point_fn=start
    )
    with one_blas_thread():
        sampler = nutpie.sample(
            model,
            draws=settings.draws,
            tune=settings.warmup,
            target_accept=target_accept,
            seed=seed,
            chains=1,
            save_warmup=False,
            progress_bar=False,
            blocking=False,
        )
        try:
            while not faults:
                with suppress(TimeoutError):
                    trace = sampler.wait(timeout=POLL_SECONDS)
                    break
                watch(done / (settings.draws + settings.warmup))
        except RuntimeError as error:
            faults.append(KrigletError(f"NUTS stopped: {error} Try firmer priors, or some noise."))
        except BaseException:
            sampler.cancel()
            raise
    if faults:
        with suppress(RuntimeError, ValueError):
            sampler.cancel()
        raise faults[0]
    stats = {ours: trace["sample_stats"][theirs].values[0] for ours, theirs in STATS.items()}
    return Chain(trace["posterior"]["state"].values[0], stats)


def _get_ready() -> None:
    extra.load("nutpie")


class Team:
    """This process and `size - 1` workers. Whichever is free takes the next chain.

    So a short job does not wait for workers to start, and a chain that a worker cannot run, as
    when a user's kernel cannot be sent there, is run here with the same result.
    """

    run_here = staticmethod(run_chain)

    def __init__(self, size: int) -> None:
        self._executor: Any = None
        self.ready: list[Future[None]] = []
        if size > 1:
            from loky import get_reusable_executor

            with suppress(OSError, AssertionError, NotImplementedError):  # no processes allowed
                self._executor = get_reusable_executor(size - 1, timeout=IDLE_SECONDS)
                self.ready = [self._executor.submit(_get_ready) for _ in range(size - 1)]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, fault: object, *_: object) -> None:
        if fault and self._executor:
            self._executor.shutdown(kill_workers=True)

    def run(
        self, route: Route, settings: Settings, seeds: Sequence[int], progress: bool | None
    ) -> tuple[Array, dict[str, Array]]:
        """The states and the sampler's statistics, with chains and draws as the first two axes."""
        waiting = deque(range(len(seeds)))
        chains: dict[int, Chain] = {}
        away: dict[Future[Chain], int] = {}

        def delegate() -> None:
            for future in [future for future in away if future.done()]:
                number = away.pop(future)
                if future.exception():
                    waiting.append(number)
                    self.ready.clear()
                else:
                    chains[number] = future.result()
            free = sum(f.done() and not f.exception() for f in self.ready) - len(away)
            with suppress(BrokenExecutor):
                for _ in range(min(free, len(waiting))):
                    future = self._executor.submit(run_chain, route, settings, seeds[waiting[0]])
                    away[future] = waiting.popleft()

        with progress_bar("Sampling", len(seeds), show=progress) as report:
            furthest = 0.0

            def watch(share: float) -> None:
                nonlocal furthest
                delegate()
                # Workers are taken to keep pace with this process.
                furthest = max(furthest, len(chains) + share * (1 + len(away)))
                report(min(furthest, len(seeds)), f"{len(chains)} of {len(seeds)} chains")

            while len(chains) < len(seeds):
                if waiting:
                    number = waiting.popleft()
                    delegate()
                    chains[number] = self.run_here(route, settings, seeds[number], watch)
                else:
                    wait(away, POLL_SECONDS, FIRST_COMPLETED)
                    watch(0.0)
        ordered = [chains[number] for number in range(len(seeds))]
        stats = {name: np.array([chain.stats[name] for chain in ordered]) for name in STATS}
        return np.array([chain.states for chain in ordered]), stats
