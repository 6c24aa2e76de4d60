"""The next points, as a pure function of the region, the history and the seed."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from numbers import Integral
from typing import Any

import numpy as np

from kriglet.arrays import Array
from kriglet.errors import InputError, unknown
from kriglet.search import strategy
from kriglet.search.acquisitions import Acquisition, Thompson
from kriglet.search.ascent import ascend, mutated
from kriglet.search.design import starting_point
from kriglet.search.history import History
from kriglet.search.models import Models
from kriglet.search.region import SAME_POINT, Region
from kriglet.search.space import Params
from kriglet.search.turn import Turn
from kriglet.solvers.threads import one_blas_thread

# Each point of a batch allows for all those before it, so the time grows faster than the size.
LARGEST_BATCH = 2_000
# The draws that a climb over the whole region starts from.
DRAWS = 512
# A region too large to list is called used up when this many draws hold nothing new.
LAST_DRAWS = 8_192
# Thompson sampling draws jointly at this many points: the cost is their number cubed.
JOINT_POINTS = 384
# Shared values that leave no room for a batch move these shares of the way to a random point.
RETREATS = np.array([[0.1], [0.4], [1.0]])


@dataclass(frozen=True)
class Suggestion:
    params: Params
    chance: float | None = None
    """Of meeting every limit. None without limits, or before they have been measured twice."""


def suggest(
    region: Region,
    history: History,
    n: int = 1,
    *,
    seed: int,
    same: Sequence[str] = (),
    initial: int | None = None,
    gp: Any = None,
    acquisition: Acquisition | None = None,
) -> list[Suggestion]:
    """`n` distinct points to try next, or fewer if the region holds no more.

    The parameters in `same` keep one value across them.
    """
    if region.zoomed is not region:
        region = region.zoomed
        history = replace(history, x=region.space.to_unit(history.values))
    same = [same] if isinstance(same, str) else list(same or ())
    _check(region, n, same, initial, acquisition)
    starts = strategy.starts(region.space) if initial is None else initial
    learned = Models(region.space, history, gp, warp=acquisition is None)
    turn = Turn(region, learned, history.x[:0], seed, acquisition)
    # The matrices are too small to gain from threads, whose number would change the last digits.
    with one_blas_thread():
        if same and n > 1:
            return _sharing(turn, starts, same, n)
        return list(islice(_in_turn(turn, starts), n))


def optimum(
    region: Region,
    score: Callable[[dict[str, Any]], Array],
    *,
    seed: int,
    near: Sequence[Mapping[str, Any]] = (),
) -> Params:
    """Where a function of a table of settings is highest. `near` adds places to start from."""
    space, rng = region.space, np.random.default_rng(seed)

    def at(x: Array) -> Array:
        return np.asarray(score(space.columns(space.from_unit(x))), float)

    if region.listed is not None:
        x, scores = region.listed, at(region.listed)
    else:
        hints = region.settle(space.to_unit(space.encode(near)))
        x, scores = ascend(region, at, np.concatenate([hints, region.sample_x(DRAWS, rng)]), rng)
    return space.decode(region.values(x[np.argsort(-scores, kind="stable")[:DRAWS]])[:1])[0]


def _in_turn(turn: Turn, starts: int) -> Iterator[Suggestion]:
    """One point after another, each allowing for those before it."""
    space = turn.region.space
    while (values := _next_values(turn, starts)) is not None:
        x, [params] = space.to_unit(values), space.decode(values)
        yield Suggestion(params, turn.learned.chance(x[0]))
        turn = replace(turn, batch=np.concatenate([turn.batch, x]))


def _next_values(turn: Turn, starts: int) -> Array | None:
    region, learned = turn.region, turn.learned
    if turn.options is not None and not len(turn.options):
        return None
    if len(turn.history.x) + len(turn.batch) < starts or not learned.ready:
        x = starting_point(turn)
    elif turn.acquisition is None and learned.gp is None:
        x = strategy.next_point(turn)
    else:
        x = _as_asked(turn)
    if x is not None and len(values := region.values(x[None])):
        return values
    values = region.values(region.sample_x(LAST_DRAWS, turn.rng))
    draws = region.space.to_unit(values)
    x = turn.best_new(draws, turn.score()(draws) if learned.ready else -draws[:, 0], SAME_POINT)
    return None if x is None else values[(draws == x).all(axis=1)][:1]


def _as_asked(turn: Turn) -> Array | None:
    """A user's own model or acquisition, maximised over the whole region with nothing added."""
    region, score, rng = turn.region, turn.score(), turn.rng
    x = turn.options
    if x is None:
        near = region.settle(mutated(region, np.tile(turn.incumbent, (DRAWS // 4, 1)), rng))
        x = np.concatenate([region.sample_x(DRAWS, rng), near])
    if isinstance(turn.acquisition, Thompson):
        x = x[rng.permutation(len(x))]
        if turn.options is not None:
            # From a long list, draw among the rows that have a chance.
            x = x[np.argsort(-replace(turn, acquisition=None).score()(x))]
        return turn.best_new(x[:JOINT_POINTS], score.drawn(x[:JOINT_POINTS], rng))
    if turn.options is not None:
        return turn.best_new(x, score(x))
    return turn.best_new(*ascend(region, score, x, rng))


def _sharing(turn: Turn, starts: int, same: Sequence[str], n: int) -> list[Suggestion]:
    """A batch that takes the values of `same` from the best single point, if they leave room."""
    turn = _with_room(turn, same, n)
    region, space = turn.region, turn.region.space
    longest = list(islice(_in_turn(turn, starts), 1))
    leads = [suggestion.params for suggestion in longest]
    if leads and turn.options is None:
        best, anywhere = space.to_unit(space.encode(leads)), region.sample_x(1, turn.rng)
        shares = np.where(space.labels, np.floor(RETREATS), RETREATS)
        leads += space.decode(region.values(best + shares * (anywhere - best)))
    for lead in leads:
        try:
            shared = region.given({name: lead[name] for name in same})
        except InputError:  # so little is left that not even the lead was found again
            continue
        longest = max(
            list(islice(_in_turn(replace(turn, region=shared), starts), n)), longest, key=len
        )
        if len(longest) == n:
            break
    return longest


def _with_room(turn: Turn, same: Sequence[str], n: int) -> Turn:
    """The turn, narrowed to those values of `same` that leave enough rows for the whole batch."""
    options, region = turn.options, turn.region
    if options is None or not len(options):
        return turn
    shared = options[:, [region.space.names.index(name) for name in same]]
    _, group, room = np.unique(shared, axis=0, return_inverse=True, return_counts=True)
    roomy = room[group] >= min(n, room.max())
    if roomy.all():
        return turn
    return replace(turn, region=replace(region, candidates=region.values(options[roomy])))


def _check(region: Region, n: Any, same: Sequence[str], initial: Any, acquisition: Any) -> None:
    if not _is_count(n) or not 1 <= n <= LARGEST_BATCH:
        raise InputError(f"Ask for 1 to {LARGEST_BATCH:,} points at a time, not {n!r}.")
    for name in same:
        if name not in region.space.names:
            raise unknown("parameter", name, region.space.names)
    if initial is not None and not _is_count(initial):
        raise InputError(f"initial is a count of starting points, not {initial!r}.")
    if not isinstance(acquisition, Acquisition | None):
        raise InputError(
            "The acquisition must be kg.ExpectedImprovement(), kg.ProbabilityOfImprovement(), "
            f"kg.ConfidenceBound() or kg.Thompson(), not {acquisition!r}."
        )


def _is_count(value: Any) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool) and int(value) >= 0
