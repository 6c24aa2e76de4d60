import itertools
import math

import moocore
import numpy as np
import pytest

import kriglet as kg

LINE = {"x": (0, 1)}


def study_of(x, y, **settings):
    study = kg.Study(LINE, **settings or {"minimize": "y"}, seed=0)
    study.add({"x": np.array(x, float), "y": np.array(y, float)})
    return study


def test_a_lucky_measurement_is_not_the_best():
    best = study_of([0.2] * 4 + [0.8] * 4, [1.0, 1.1, 0.9, 1.0, 0.3, 3.1, 2.6, 3.4]).best
    assert best.params == {"x": 0.2}
    assert best.interval[0] < 1 < best.interval[1]
    assert best.record.number == 4
    assert all(label in repr(best) for label in ("estimated", "observed", "observation: 0.3"))


def test_with_no_noise_the_best_is_as_measured():
    x, y = [0, 0.25, 0.5, 0.75, 1], [4, 3, 0.5, 3.2, 2.9]
    best = study_of(x, y, minimize="y", gp=kg.GP(noise=0)).best
    assert (best.params["x"], best.value, best.observed, best.interval) == (0.5,) * 3 + (
        (0.5,) * 2,
    )


def test_a_steep_function_is_not_taken_for_a_noisy_one():
    def rosenbrock(a, b):
        return 100 * (b - a**2) ** 2 + (1 - a) ** 2

    for seed in range(3):
        study = kg.minimize(rosenbrock, {"a": (-2, 2), "b": (-1, 3)}, budget=25, seed=seed)
        assert study.best.value == min(trial.results["value"] for trial in study.trials)


def test_known_noise_discounts_a_rough_measurement():
    study = kg.Study(LINE, maximize="y")
    for x in np.linspace(0, 1, 9):
        study.add({"x": x}, -((x - 0.25) ** 2), noise=0.001)
    study.add({"x": 0.8}, 0.5, noise=2)
    assert study.best.params["x"] == 0.25


def test_the_interval_holds_for_a_winner_among_equals(rng):
    bests = [study_of(rng.random(20), rng.standard_normal(20)).best for _ in range(20)]
    assert np.mean([best.observed for best in bests]) < 0
    assert sum(best.interval[0] < 0 < best.interval[1] for best in bests) >= 18


@pytest.mark.parametrize("y", [[42], [42, 42, 42], [42, 43], [1e-12, 3e-12, 2e-12]])
def test_the_smallest_studies_have_a_best_and_advice(y):
    study = study_of(np.linspace(0.3, 0.9, len(y)), y)
    assert study.best.value == y[0]
    assert np.isfinite(study.best.interval).all()
    assert study.advice().go_on


def test_a_long_study_is_judged_on_a_part_of_its_trials(rng, monkeypatch):
    monkeypatch.setattr("kriglet.study.beliefs.MOST_TRIALS", 60)
    x = rng.random(300)
    study = study_of(x, (x - 0.3) ** 2 + 0.005 * rng.standard_normal(300))
    assert study.best.params["x"] == pytest.approx(0.3, abs=0.02)
    assert not study.advice().go_on
    assert len(study.model.y) == 300


def test_a_huge_penalty_does_not_swamp_the_model():
    x = np.linspace(0, 1, 11)
    study = study_of(x, np.where(x > 0.75, 1e10, (x - 0.3) ** 2))
    assert study.best.params["x"] == pytest.approx(0.3)
    assert study.predict({"x": 0.45})["y"].mean == pytest.approx(0.15**2, abs=1e-3)


def test_a_huge_penalty_is_not_on_the_front():
    study = kg.Study(LINE, minimize="cost", maximize="size")
    study.add({"x": [0.1, 0.2, 0.3, 0.9], "cost": [1, 2, 3, 1e10], "size": [1, 2, 3, 9]})
    assert [trial.number for trial in study.pareto] == [2, 1, 0]


@pytest.mark.parametrize("change", [{"space": {"x": (2, 3)}}, {"constraints": "x > 0.9"}])
def test_a_trial_that_is_no_longer_allowed_is_never_the_best(change):
    study = study_of([0.2, 0.5], [1, 2])
    study.change(**change)
    with pytest.raises(kg.KrigletError, match="within the present bounds"):
        _ = study.best
    assert (study.pareto, len(study.top()), study.advice().go_on) == ([], 0, True)
    assert "within the present bounds" in repr(study)


def test_the_best_meets_the_limits_or_says_that_nothing_does():
    study = kg.Study(LINE, maximize="y", limits="waste <= 0.5", seed=0)
    for x in (0.6, 0.8, 1.0):
        study.add({"x": x}, {"y": x, "waste": x})
    study.add({"x": 0.9}, {"y": 0.9})
    with pytest.raises(kg.KrigletError, match="No trial meets the limits yet"):
        _ = study.best
    assert "meets the limits" in study.advice()
    for x in (0.0, 0.2, 0.4):
        study.add({"x": x}, {"y": x, "waste": x})
    assert study.best.params == {"x": 0.4}
    assert study.top(2)["x"].tolist() == [0.4, 0.2]
    assert study.predicted_best().params["x"] == pytest.approx(0.5, abs=0.02)
    assert study.ask().chance > 0


def test_all_the_bounds_reached_share_one_sentence():
    study = kg.Study({"a": (0, 1), "b": (2, 5)}, maximize="y", seed=0)
    study.add([{"a": a, "b": b, "y": a - b} for a in (0, 0.5, 1) for b in (2, 3, 5)])
    [line] = [line for line in study.advice().splitlines() if "can move" in line]
    assert "a at its upper bound, 1; b at its lower bound, 2." in line


def test_the_best_and_the_advice_are_for_what_is_given():
    study = kg.Study(LINE | {"plate": ["a", "b", "c"]}, maximize="y", seed=0)
    for x in np.linspace(0, 1, 6):
        study.add({"x": x, "plate": "a"}, 2 - (x - 0.4) ** 2)
        study.add({"x": x, "plate": "b"}, x)
    assert study.best.params == {"x": pytest.approx(0.4), "plate": "a"}
    assert study.best_given({"plate": "b"}).params == {"x": 1, "plate": "b"}
    assert study.advice(given={"plate": "b"}).on_bounds == ("x",)
    assert study.advice().on_bounds == ()
    with pytest.raises(kg.KrigletError, match="No trial with plate='c'"):
        study.best_given({"plate": "c"})


@pytest.mark.parametrize("labels", [[(8, 8), (16,), (4, 4)], [None, "l1", 2], [True, False]])
def test_any_label_can_be_modelled(labels):
    study = kg.maximize(lambda x, c: x + labels.index(c), LINE | {"c": labels}, budget=10, seed=0)
    assert study.best.params["c"] == study.predicted_best().params["c"] == labels[-1]
    assert "bound" in study.advice()


def test_the_model_is_an_ordinary_fit_made_once():
    x = np.linspace(0, 1, 8)
    study = study_of(x, np.sin(5 * x))
    model = study.model
    study.ask()
    assert study.model is model
    expected = kg.fit(x, np.sin(5 * x)).predict([0.33]).mean
    assert study.predict([{"x": 0.33}])["y"].mean == pytest.approx(expected)
    study.amend(0, 0.1)
    assert study.model.y[0] == 0.1


def test_the_front_agrees_with_moocore(rng):
    study = kg.Study(LINE, maximize=["a", "b"], minimize="c", seed=0)
    results = rng.integers(0, 6, (40, 3))
    study.add({"x": rng.random(40)} | dict(zip("abc", results.T, strict=True)))
    kept = moocore.is_nondominated(results, maximise=[True, True, False], keep_weakly=True)
    assert {trial.number for trial in study.pareto} == set(np.flatnonzero(kept))
    assert f"Pareto front: {kept.sum()}." in study.advice()
    with pytest.raises(kg.KrigletError, match="Pareto"):
        _ = study.best


def test_gains_trace_the_best_so_far(rng):
    y = rng.integers(0, 30, 30)
    gains = study_of(rng.random(30), y).gains
    assert [t.results["y"] for t in gains] == list(dict.fromkeys(itertools.accumulate(y, min)))


def test_advice_to_stop_comes_once_the_optimum_is_found():
    study = kg.Study(LINE, minimize="y", seed=0)
    assert study.advice().go_on
    for x in (0, 0.1, 0.2, 0.3, 0.9, 1):
        study.add({"x": x}, math.cos(5 * x))
    early = study.advice()
    assert early.go_on
    assert early.gain == pytest.approx(1 + math.cos(4.5), abs=0.4)
    late = study.run(lambda x: math.cos(5 * x), budget=14).advice()
    assert (late.go_on, late.trusted) == (False, True)
    assert "can stop" in late


def test_advice_says_when_the_model_knows_nothing(rng):
    advice = study_of(rng.random(30), rng.standard_normal(30)).advice()
    assert advice.trusted is False
    assert "no better than the mean" in advice
