import math

import pytest

from kriglet.search.history import History, Run
from kriglet.search.limits import parse_limits
from kriglet.search.region import Region
from kriglet.search.suggest import suggest


class Campaign:
    """The least state that `suggest` needs around it. Every goal is minimised."""

    def __init__(self, space, constraints=(), limits=(), goals=("y",), candidates=None, **settings):
        self.region = Region.of(space, constraints, candidates)
        self.limits = parse_limits(limits, self.region.space)
        self.goals, self.settings, self.runs = goals, {"seed": 0} | settings, []

    def suggest(self, n=1, given=None, same=()):
        history = History.of(self.region.space, self.runs, minimize=self.goals, limits=self.limits)
        return suggest(self.region.given(given), history, n, same=same, **self.settings)

    def ask(self, n=1, **options):
        return [suggestion.params for suggestion in self.suggest(n, **options)]

    def tell(self, params, result, noise=None):
        results = result if isinstance(result, dict) else {"y": result}
        failed = not isinstance(result, dict) and (result is None or not math.isfinite(result))
        self.runs.append(Run(params, "failed" if failed else "done", results, noise or {}))

    def run(self, objective, budget, batch=1, **options):
        while len(self.runs) < budget and (points := self.ask(batch, **options)):
            for params in points:
                self.tell(params, objective(**params))
        return self

    @property
    def points(self):
        return [tuple(run.params.values()) for run in self.runs]

    @property
    def best(self):
        done = [run for run in self.runs if run.state == "done"]
        allowed = [run for run in done if all(limit.met(run.results) for limit in self.limits)]
        return min(allowed, key=lambda run: run.results["y"])


@pytest.fixture
def campaign():
    return Campaign
