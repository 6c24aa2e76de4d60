"""A fitted model in words."""

import math
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from kriglet.errors import listing
from kriglet.kernels.algebra import Leaf
from kriglet.regression.noise import Varying
from kriglet.regression.trend import Trend

if TYPE_CHECKING:
    from kriglet.regression.posterior import Posterior

WIDTH = 96
MOST_INPUTS_SHOWN = 12


def summary(model: "Posterior", row_numbers: Sequence[int] | None = None) -> str:
    """`row_numbers` names the rows as the user's file does."""
    rows, inputs = model.x.shape
    title = (
        f"Gaussian process for {model.target!r}: {_count(rows, 'row')}, {_count(inputs, 'input')}"
    )
    lines = (
        textwrap.fill(text, WIDTH, initial_indent=f"  {label:<15}", subsequent_indent=" " * 17)
        for label, text in (*_choices(model), *_findings(model, row_numbers))
    )
    return "\n".join([title, *lines])


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def _choices(model: "Posterior") -> Iterator[tuple[str, str]]:
    gp = model.gp
    if other := [c for c in model.schema.columns if c.kind != "number"]:
        kinds = (
            f"{c.name} as {_count(len(c.levels), 'label') if c.levels else 'dates'}" for c in other
        )
        yield "read", ", ".join(kinds)

    def brief(leaf: Leaf) -> Leaf:
        return replace(leaf, columns=None) if leaf.columns == model.schema.names else leaf

    for i, term in enumerate(gp.kernel.map(brief).terms if gp.kernel else ()):
        yield ("", f"+ {term}") if i else ("kernel", str(term))
    terms = model.coefficients
    if isinstance(gp.mean, Trend) and len(terms) > 1:
        yield "trend", ", ".join(f"{name} {value:.4g}" for name, value in terms.items())
    else:
        yield "mean", f"{terms['intercept']:.4g}"
    if isinstance(gp.noise, Varying):
        sd = model.loo().latent.noise ** 0.5
        yield "noise", f"varies across the inputs, sd {sd.min():.3g} to {sd.max():.3g}"
    elif gp.noise is not None:
        (known,) = model.data.usual_known
        yield (
            "noise",
            f"sd {gp.noise:.4g}" + f", plus each row's own, about {known:.3g}" * bool(known),
        )
    if gp.transform:
        yield "transform", f"{gp.transform}; the figures above are on that scale"
    if gp.likelihood:
        yield "likelihood", str(gp.likelihood)
    if gp.tails:
        shape = "normal" if gp.tails.df == math.inf else f"Student's t with df {gp.tails.df:.3g}"
        yield "error bars", shape + f", scaled by {gp.tails.scale:.3g}" * (gp.tails.scale != 1)
    solver = f"{model.solver}, {'exact' if model.solver.exact else 'approximate'}"
    yield "solver", solver + f", with jitter {model.jitter:.2g}" * bool(model.jitter)


def _findings(model: "Posterior", numbers: Sequence[int] | None) -> Iterator[tuple[str, str]]:
    data = model.data
    if data.target.levels:
        yield "predicts", f"the probability of {data.target.levels[-1]!r}"
    if aside := data.offered - len(data.y):
        yield "set aside", f"{_count(aside, 'row')} with no result"
    if copies := len(data.y) - len(data.counted.y):
        yield "copies", f"{_count(copies, 'row')} with the same cells as another, not counted again"
    if gaps := int(data.gaps.sum()):
        yield "empty cells", f"in {_count(gaps, 'row')}, which count for less"
    if len(data.y) < 3:
        yield "verdict", "There are too few rows to check the model."
        return
    scores = model.scores
    yield scores.method, repr(scores).partition(": ")[2]
    if model.outliers:
        rows = listing(row if numbers is None else int(numbers[row]) for row in model.outliers)
        fate = "; the model discounts them, and the scores leave them out" * bool(
            model.gp.likelihood
        )
        yield "wild values", f"rows {rows}" + ", counting from 0" * (numbers is None) + fate
    if not scores.better_than_mean:
        yield "verdict", "The model predicts no better than the mean of the results."
    elif len(model.importance) > 1:
        shares = list(model.importance.items())
        shown = [
            f"{name}\N{NO-BREAK SPACE}{share:.0%}" for name, share in shares[:MOST_INPUTS_SHOWN]
        ]
        rest = len(shares) - len(shown)
        yield "importance", ", ".join(shown) + f" and {rest} more" * bool(rest)
