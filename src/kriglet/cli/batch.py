"""The next runs of a campaign, as rows of its sheet."""

import sys
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from kriglet.cli.campaign import Sheet
from kriglet.cli.output import print_json, print_table, say
from kriglet.cli.settable import rounded
from kriglet.errors import KrigletError
from kriglet.search.space import Params
from kriglet.tables.dialect import Dialect
from kriglet.tables.echo import echoed
from kriglet.tables.numbers import spelt
from kriglet.tables.roles import CONSTANT, RUN_NUMBER, whole_numbers
from kriglet.tables.writing import cell_text, estimate

# For each result, its mean and the low and high ends of its interval.
Expected: TypeAlias = dict[str, dict[str, float]]


@dataclass(frozen=True)
class Batch:
    sheet: Sheet
    settings: list[Params]
    chances: list[float | None]

    @classmethod
    def ask(cls, sheet: Sheet, n: int, same: list[str] | None) -> "Batch":
        given = sheet.given
        shared = [sheet.table.find(name) for name in same or ()]
        trials = sheet.study.ask_batch(n, same=shared, given=given)
        if not trials:
            raise KrigletError(
                "Every allowed setting has been tried or is pending. "
                "To go on, widen a range or give it a finer step with --param."
            )
        region = sheet.study.region.given(given)
        settings = [{name: t.params[name] for name in sheet.inputs.values} for t in trials]
        settings = [rounded(params, region, given) for params in settings]
        return cls(sheet, settings, [trial.chance for trial in trials])

    def rows(self, dialect: Dialect | None = None) -> list[list[Any]]:
        """In the sheet's own columns and units, with the results empty."""
        table, inputs = self.sheet.table, self.sheet.inputs
        rows: list[list[Any]] = [[None] * len(table.header) for _ in self.settings]
        for name, position in table.positions.items():
            if name in inputs.values:
                cells = [
                    spelt(params[name], inputs.values[name], dialect) for params in self.settings
                ]
            else:
                cells = self._carried(name)
            for row, cell in zip(rows, cells, strict=False):
                row[position] = cell
        return rows

    def show(self, as_json: bool) -> None:
        """On a terminal, with what the model expects. In a pipe, ready to paste into the sheet."""
        if as_json:
            entries = zip(self.settings, self._predictions(), self.chances, strict=True)
            print_json([{"params": p, "predictions": e, "chance": c} for p, e, c in entries])
        elif sys.stdout.isatty():
            shown = list(map(self._for_reading, self.settings, self._predictions(), self.chances))
            print_table(list(shown[0]), [list(row.values()) for row in shown])
        else:
            print_table(self.sheet.table.header, self.rows())
            if chances := [f"{chance:.0%}" for chance in self.chances if chance is not None]:
                say(f"Each row's chance of meeting the limits: {', '.join(chances)}.")
        if candidates := self.sheet.inputs.candidates:
            say(candidates.describe(self.settings))

    def _for_reading(
        self, params: Params, expected: Expected, chance: float | None
    ) -> dict[str, str]:
        values = self.sheet.inputs.values
        cells = {name: cell_text(spelt(params[name], values[name])) for name in values}
        for name, prediction in expected.items():
            mean, low, high = prediction.values()
            cells[f"{name} expected (95%)"] = estimate(self.sheet.shown(name, mean), low, high)
        return cells if chance is None else cells | {"meets limits": f"{chance:.0%}"}

    def _predictions(self) -> list[Expected]:
        columns = {
            name: np.array([prediction.mean, *prediction.interval(0.95)]).T
            for name, prediction in self.sheet.study.predict(self.settings).items()
        }
        return [
            {
                name: dict(zip(("mean", "low", "high"), c[row].tolist(), strict=True))
                for name, c in columns.items()
            }
            for row in range(len(self.settings))
        ]

    def _carried(self, name: str) -> list[Any]:
        """What is known of a column that is not an input: from the candidate, or the rows above."""
        table, inputs = self.sheet.table, self.sheet.inputs
        if name not in inputs.ignored:
            return []
        # An ignored column may be a result that the list happens to hold.
        listed = inputs.candidates
        if listed and inputs.ignored[name] != "--ignore" and (twin := listed.table.matching(name)):
            return echoed(listed.table, twin)[listed.find(self.settings)].tolist()
        if inputs.ignored[name] == CONSTANT:
            return echoed(table, name)[:1].tolist() * len(self.settings)
        if inputs.ignored[name] == RUN_NUMBER:
            numbers = whole_numbers(table.columns[name])
            if numbers is not None and len(numbers) and (np.diff(numbers) > 0).all():
                return [numbers[-1] + 1 + row for row in range(len(self.settings))]
        return []
