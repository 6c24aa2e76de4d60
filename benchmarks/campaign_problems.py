"""The problems of `campaigns.py`. Every goal is minimised, and every limit is `result <= 0`."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import kriglet as kg


@dataclass(frozen=True)
class Problem:
    name: str
    space: dict
    evaluate: Callable[..., dict]
    budget: int
    batch: int = 1
    goals: tuple[str, ...] = ("cost",)
    limits: tuple[str, ...] = ()
    reference: tuple[float, ...] = ()  # the worst corner of the hypervolume, for two goals

    def progress(self, results: list[dict]) -> list[float]:
        """After each round, the best feasible cost so far, or minus the hypervolume."""
        import moocore

        costs = np.array([[row[goal] for goal in self.goals] for row in results])
        feasible = np.array([all(row[limit] <= 0 for limit in self.limits) for row in results])
        ends = range(self.batch, len(results) + 1, self.batch)
        if self.reference:
            return [-moocore.hypervolume(costs[:end], ref=self.reference) for end in ends]
        return [costs[:end][feasible[:end]].min(initial=math.inf) for end in ends]


def cube(d: int) -> dict:
    return {f"x{j}": kg.Real(0, 1) for j in range(d)}


def branin(x0: float, x1: float) -> float:
    a, b = 15 * x0 - 5, 15 * x1
    valley = b - 5.1 / (4 * math.pi**2) * a * a + 5 / math.pi * a - 6
    return valley**2 + 10 * (1 - 1 / (8 * math.pi)) * math.cos(a) + 10


def currin(x0: float, x1: float) -> float:
    fade = 1 - math.exp(-1 / (2 * x1)) if x1 > 0 else 1.0
    return fade * np.polyval([2300, 1900, 2092, 60], x0) / np.polyval([100, 500, 4, 20], x0)


HARTMANN_WIDTHS = np.array(
    [
        [10, 3, 17, 3.5, 1.7, 8],
        [0.05, 10, 17, 0.1, 8, 14],
        [3, 3.5, 1.7, 10, 17, 8],
        [17, 8, 0.05, 10, 0.1, 14],
    ]
)
HARTMANN_CENTRES = 1e-4 * np.array(
    [
        [1312, 1696, 5569, 124, 8283, 5886],
        [2329, 4135, 8307, 3736, 1004, 9991],
        [2348, 1451, 3522, 2883, 3047, 6650],
        [4047, 8828, 8732, 5743, 1091, 381],
    ]
)


def hartmann(**x: float) -> float:
    gaps = np.array(list(x.values())) - HARTMANN_CENTRES
    return float(-np.exp(-(HARTMANN_WIDTHS * gaps**2).sum(axis=1)) @ [1, 1.2, 3, 3.2])


def gramacy(x0: float, x1: float) -> dict:
    """The toy problem of Gramacy et al. (2016), whose optimum is 0.5998."""
    wave = 1.5 - x0 - 2 * x1 - 0.5 * math.sin(2 * math.pi * (x0**2 - 2 * x1))
    return {"cost": x0 + x1, "wave": wave, "disc": x0**2 + x1**2 - 1.5}


def hartmann_in_ball(**x: float) -> dict:
    """Hartmann-6 within the unit ball, as in Letham et al. (2019)."""
    return {"cost": hartmann(**x), "norm": math.hypot(*x.values()) - 1}


def bowl(*centre: float) -> Callable[[np.ndarray], float]:
    return lambda x: float(((x - centre) ** 2).sum())


# Inputs, cost, where it fails (a third of the box), the lowest cost outside that, and the budget.
FAILING = {
    "2 inputs, optimum just short of the edge": (2, bowl(0.64, 0.4), lambda x: x[0] > 2 / 3, 0, 40),
    "2 inputs, optimum on a slanting edge": (
        2,
        bowl(0.8, 0.8),
        lambda x: x.sum() > 2 - math.sqrt(2 / 3),
        (math.sqrt(2 / 3) - 0.4) ** 2 / 2,
        40,
    ),
    "4 inputs, optimum on the edge": (
        4,
        bowl(0.85, 0.4, 0.3, 0.7),
        lambda x: x[0] > 2 / 3,
        (0.85 - 2 / 3) ** 2,
        50,
    ),
}


def races(data: Path) -> list[Problem]:
    import pandas as pd

    table = pd.read_csv(data / "pools" / "direct_arylation.csv")
    factors = list(table.columns[:5])
    space = {
        name: (kg.Levels if table[name].dtype.kind in "if" else kg.Choice)(
            sorted(set(table[name].tolist()))
        )
        for name in factors
    }
    rows = table.set_index(factors).to_dict("index")

    def arylation(**params: object) -> dict:
        row = rows[tuple(params[name] for name in factors)]
        return {"cost": -row["yield"], "price": row["cost"]}

    def branin_currin(**x: float) -> dict:
        return {"cost": branin(**x), "price": float(currin(**x))}

    two, dearest = ("cost", "price"), table["cost"].max()
    return [
        Problem("direct_arylation, batches of 8", space, arylation, 80, batch=8),
        Problem("Hartmann-6, batches of 8", cube(6), lambda **x: {"cost": hartmann(**x)}, 80, 8),
        Problem("direct_arylation, two goals", space, arylation, 60, 1, two, (), (0, dearest)),
        Problem("Branin-Currin, two goals", cube(2), branin_currin, 45, 1, two, (), (18, 6)),
        Problem("Gramacy, two limits", cube(2), gramacy, 36, limits=("wave", "disc")),
        Problem("Hartmann-6, one limit", cube(6), hartmann_in_ball, 60, limits=("norm",)),
    ]
