"""What a study is after and where it may look: all of it but the trials."""

import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import kriglet as kg
from kriglet.errors import InputError, listing
from kriglet.search.acquisitions import Acquisition
from kriglet.search.candidates import candidate_rows, columns_of
from kriglet.search.history import MOST_GOALS
from kriglet.search.limits import Limit, parse_limits
from kriglet.search.region import Region
from kriglet.search.space import Choice, Space
from kriglet.search.strategy import starts
from kriglet.study.amounts import whole

Given = Mapping[str, Any] | None

SCOPE = "space", "constraints", "limits", "candidates"


@dataclass(frozen=True)
class Goal:
    """A result to make large, or small."""

    name: str
    maximize: bool

    @property
    def sign(self) -> int:
        return 1 if self.maximize else -1

    def __str__(self) -> str:
        return f"{'maximize' if self.maximize else 'minimize'} {self.name!r}"


@dataclass(frozen=True, eq=False)
class Plan:
    """`Study`'s arguments, each in one plain form."""

    space: Space
    seed: int
    maximize: tuple[str, ...] = ()
    minimize: tuple[str, ...] = ()
    constraints: tuple[str, ...] = ()
    limits: tuple[str, ...] = ()
    candidates: Mapping[str, Sequence[Any]] | None = None
    initial: int | None = None
    explore_after: int | None = None
    gp: Any = None
    acquisition: Any = None
    changed_at: int = 0
    """How many trials there were when the space, constraints, limits or candidates last changed."""

    @cached_property
    def goals(self) -> tuple[Goal, ...]:
        return tuple(Goal(name, name in self.maximize) for name in self.maximize + self.minimize)

    @cached_property
    def region(self) -> Region:
        return Region.of(self.space, self.constraints, self.candidates)

    @cached_property
    def parsed_limits(self) -> tuple[Limit, ...]:
        return parse_limits(self.limits, self.space)

    @cached_property
    def result_names(self) -> tuple[str, ...]:
        """The goals, then the other results that limits speak of."""
        limited = (name for limit in self.parsed_limits for name in limit.names)
        return tuple(dict.fromkeys([*self.maximize, *self.minimize, *limited]))

    @property
    def starts(self) -> int:
        """How many trials come before the model has a say."""
        return starts(self.space) if self.initial is None else self.initial


def draw_up(before: Plan | None, written: Mapping[str, Any], trials: int = 0) -> Plan:
    """A checked plan from the arguments that a user wrote. Those left out stay as `before`."""
    settings = checked(written)
    if "maximize" in settings or "minimize" in settings:
        settings = {"maximize": (), "minimize": ()} | settings
    if table := settings.get("candidates"):
        goals = settings.get("maximize", ()) + settings.get("minimize", ())
        inputs = {name: column for name, column in table.items() if name not in goals}
        space = settings["space"] = settings.get("space") or candidate_rows(inputs, None)[0]
        settings["candidates"] = {name: inputs[name] for name in inputs if name in space.parameters}
    if before is not None:
        plan = _reconciled(before, replace(before, **settings))
        if any(getattr(plan, name) != getattr(before, name) for name in SCOPE):
            plan = replace(plan, changed_at=trials)
    elif "space" in settings:
        plan = Plan(seed=settings.pop("seed", secrets.randbits(32)), **settings)
    else:
        raise InputError("A study needs a space, such as {'x': (0, 1)}, or candidates.")
    _check(plan)
    return plan


def checked(written: Mapping[str, Any]) -> dict[str, Any]:
    """Those of `Study`'s arguments that were given, each in its plain form."""
    return {name: _plain(name, value) for name, value in written.items() if value is not None}


def _plain(name: str, value: Any) -> Any:
    match name:
        case "space":
            return Space.of(value)
        case "candidates":
            return {name: tuple(column) for name, column in columns_of(value).items()}
        case "seed" | "initial" | "changed_at":
            return whole(value, name, 0)
        case "explore_after":
            return whole(value, name)
        case "gp" if not isinstance(value, kg.GP):
            raise InputError(f"gp must be a kg.GP, such as kg.GP(kg.RBF()), not {value!r}.")
        case "acquisition" if not isinstance(value, Acquisition):
            raise InputError(f"acquisition must be like kg.ExpectedImprovement(), not {value!r}.")
        case "gp" | "acquisition":
            return value
    texts = tuple(value) if isinstance(value, list | tuple) else (value,)
    if not all(isinstance(text, str) and text for text in texts):
        raise InputError(f"{name} takes text or a list of texts, not {value!r}.")
    return texts


def _check(plan: Plan) -> None:
    names = [goal.name for goal in plan.goals]
    if not 1 <= len(names) <= MOST_GOALS:
        raise InputError(f"Name from 1 to {MOST_GOALS} results to maximize or minimize.")
    for name in names:
        if names.count(name) > 1:
            raise InputError(f"{name!r} is named as a goal twice. Keep one.")
        if name in plan.space.parameters:
            raise InputError(f"{name!r} is both a parameter and a goal. Rename one.")
    # Making these refuses what is impossible or misspelt.
    _ = plan.region, plan.result_names


def _reconciled(before: Plan, plan: Plan) -> Plan:
    """The new plan, if the trials of the old one still mean the same under it."""
    old, new = before.space.parameters, plan.space.parameters
    differences = []
    if gone := [name for name in old if name not in new]:
        differences.append(f"it has {listing(gone)}, which is now missing")
    if added := [name for name in new if name not in old]:
        differences.append(f"its trials have no value for {listing(added)}")
    for name in old:
        if name in new and isinstance(old[name], Choice) != isinstance(new[name], Choice):
            differences.append(f"{name!r} was {old[name]} and is now {new[name]}")
    if set(before.goals) != set(plan.goals):
        was, now = (" and ".join(map(str, p.goals)) or "nothing" for p in (before, plan))
        differences.append(f"it was made to {was}, not to {now}")
    if differences:
        raise InputError(
            f"The study cannot change so: {'; '.join(differences)}. Bounds, labels, constraints "
            "and limits may change. For more, start a new study and add the old trials to it."
        )
    # The order in which things are written must not change the search.
    space = Space({name: new[name] for name in old})
    return replace(plan, space=space, maximize=before.maximize, minimize=before.minimize)
