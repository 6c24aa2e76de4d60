"""Studies and models at the edge of what can be drawn. Each figure is rendered, warnings fatal."""

import io
from xml.etree import ElementTree

import matplotlib as mpl
import numpy as np
import pytest

import kriglet as kg

FIGURES = [
    kg.plot.posterior,
    kg.plot.prior,
    kg.plot.draws,
    kg.plot.acquisition,
    kg.plot.diagnostics,
    kg.plot.effects,
    kg.plot.contour,
    kg.plot.components,
    kg.plot.importance,
    kg.plot.progress,
    kg.plot.pareto,
]


def words(figure):
    """Each line of text as it is rendered. Of a formula, no line would be whole."""
    content = io.BytesIO()
    with mpl.rc_context({"svg.fonttype": "none"}):
        figure.savefig(content, format="svg", dpi=20)
    texts = ElementTree.fromstring(content.getvalue()).iterfind(".//{*}text")
    return [text.text for text in texts]


def study_with(results):
    study = kg.Study({"x": (0, 9), "k": ["p", "q"]}, maximize="y", minimize="z", seed=0)
    for x, y in enumerate(results):
        params = {"x": x, "k": "pq"[x % 2]}
        study.add(params, state="failed") if y is None else study.add(params, {"y": y, "z": y})
    return study


@pytest.mark.parametrize("draw", FIGURES)
def test_one_trial(draw):
    figure = draw(study_with([42.0]))
    if draw is kg.plot.diagnostics:
        assert words(figure) == ["A model can be checked once it has 3 results."]
    else:
        assert words(figure)
        assert figure.axes[0].has_data()


@pytest.mark.parametrize("draw", [kg.plot.effects, kg.plot.diagnostics, kg.plot.progress])
def test_a_constant_result_is_in_view(draw):
    figure = draw(study_with([6.5] * 5))
    low, high = figure.axes[0].get_ylim()
    assert words(figure)
    assert low < 6.5 < high


@pytest.mark.parametrize("draw", FIGURES)
def test_only_failures(draw):
    shown = " ".join(words(draw(study_with([None] * 3))))
    assert ("failed" if draw is kg.plot.progress else "No trial has a result") in shown


def test_fifty_inputs_show_those_that_matter(rng):
    x = rng.random((120, 50))
    model = kg.GP(kg.Linear(amplitude=1), noise=0.01, mean=0).condition(x, 3 * x[:, 41] + x[:, 7])
    effects = kg.plot.effects(model)
    assert [ax.get_xlabel() for ax in effects.axes[:2]] == ["x[41]", "x[7]"]
    assert "12 most important of 50" in effects.get_supxlabel()
    (bars,) = kg.plot.importance(model).axes
    assert bars.get_yticklabels()[-1].get_text() == "31 others"
    assert sum(bar.get_width() for bar in bars.patches) == pytest.approx(1)


def test_names_are_shown_as_written_and_long_ones_fit(rng):
    long = "the temperature of the second reactor, " * 6 + "at its inlet"
    data = {
        "$ per $100": rng.random(12),
        long: rng.random(12),
        "bell\a": [r"$\frac{$", r"\$"] * 6,
        "$_$": rng.random(12),
    }
    model = kg.fit(data, target="$_$", gp=kg.GP())
    figure = kg.plot.effects(model)
    shown = words(figure)
    assert {"$ per $100", "$_$", r"$\frac{$", r"\$", "bell "} <= set(shown)
    assert any(line.endswith("at its inlet") for line in shown)
    assert min(ax.get_position().width for ax in figure.axes) > 0.2
    assert "$ per $100" in words(kg.plot.importance(model))
    assert "predicted $_$" in words(kg.plot.contour(model))


def test_of_many_labels_the_commonest_are_shown(rng):
    sites = [f"site {i}" for i in range(100)] + ["site 77"] * 5
    model = kg.fit({"site": sites}, rng.random(105), gp=kg.GP())
    figure = kg.plot.posterior(model)
    assert len(figure.axes[0].get_xticks()) == 24
    assert "site 77" in words(figure)


def test_many_rows_are_sampled_and_the_legend_says_so(rng):
    x = rng.integers(100, size=200_000).astype(float)
    gp = kg.GP(kg.Matern32(lengthscale=20, amplitude=1), noise=0.1, mean=0)
    model = gp.condition(x, np.sin(x / 10) + rng.normal(0, 0.1, len(x)))
    figure = kg.plot.posterior(model)
    assert "measured (20,000 of 200,000)" in words(figure)
    assert len(figure.axes[0].collections[0].get_offsets()) == 20_000


def test_a_wild_guess_far_from_the_data_does_not_take_the_colours(rng):
    along = rng.random(40)
    data = {"a": along, "b": along + rng.normal(0, 0.01, 40)}
    gp = kg.GP(kg.Linear(amplitude=100), noise=0.01, mean=0)
    model = gp.condition(data, 100 * (data["a"] - data["b"]))
    image = kg.plot.contour(model).axes[0].collections[0]
    assert image.get_array().max() > 80
    assert image.get_clim()[1] < 10
    assert image.colorbar.extend == "both"
