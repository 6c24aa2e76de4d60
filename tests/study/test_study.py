import copy
import math
import pickle
import time

import numpy as np
import pandas as pd
import polars as pl
import pytest

import kriglet as kg

LINE = {"x": (0, 1)}
MIXED = {
    "heat": kg.Real(20, 120, step=5),
    "rate": kg.Real(1e-4, 1, log=True),
    "layers": kg.Integer(1, 8),
    "batch": kg.Levels([16, 32, 64]),
    "solvent": ["water", "ethanol"],
}


def line_study(**settings):
    return kg.Study(LINE, **{"minimize": "y", "seed": 0} | settings)


def limited_study():
    return kg.Study(LINE, maximize="yield", limits="impurity <= 0.5", seed=0)


def test_an_empty_study_gives_a_start_and_no_best():
    study = line_study()
    with pytest.raises(kg.KrigletError, match="No trial has a result for 'y' yet"):
        _ = study.best
    with pytest.raises(kg.KrigletError, match="No trial has measured 'y'"):
        _ = study.model
    trial = study.ask()
    assert (trial.number, trial.state, trial.results) == (0, "pending", {})
    assert 0 <= trial.params["x"] <= 1


def test_every_kind_of_parameter_comes_as_a_plain_value():
    study = kg.Study(MIXED, maximize="y", seed=0)
    for _ in range(10):
        trial = study.ask()
        assert [type(value) for value in trial.params.values()] == [float, float, int, int, str]
        study.tell(trial, trial.params["layers"] - math.log(trial.params["rate"]) ** 2)
    assert study.best.params["solvent"] in MIXED["solvent"]


def test_asking_and_telling_fit_no_model(monkeypatch):
    monkeypatch.setattr(kg, "fit", None)
    study = line_study()
    for _ in range(8):
        trial = study.ask()
        study.tell(trial, trial.params["x"])
    assert "8 done" in repr(study)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda study: study.tell(0, {"yield": 2}), "already done.*amend"),
        (lambda study: study.fail(0), "already done"),
        (lambda study: study.tell(7, {"yield": 2}), "no trial 7"),
        (lambda study: study.tell(-1, {"yield": 2}), "no trial -1"),
        (lambda study: study.tell({"x": 0.1}, 2), "use add"),
        (lambda study: study.tell(1, {"yeild": 2, "impurity": 0}), "'yeild'. Did you mean 'yield'"),
        (lambda study: study.tell(1, {"yield": 2, "impurty": 0}), "'impurty'"),
        (lambda study: study.tell(1, 2.0), "Name the results"),
        (lambda study: study.tell(1, {}), "no results"),
        (lambda study: study.tell(1, {"yield": "2"}), "must be one number"),
        (lambda study: study.tell(1, {"yield": np.ones(2)}), "must be one number"),
        (lambda study: study.tell(1, {"yield": 2}, noise={"yield": -1}), "is an sd"),
        (lambda study: study.tell(1, {"yield": 2}, noise=1), "noise as a dict"),
        (lambda study: study.tell(kg.Trial(1, {"x": 9.0}), {"yield": 2}), "another study"),
        (lambda study: study.amend(0), "to put right"),
        (lambda study: study.add({"z": 1}, {"yield": 2}), "no parameter 'z'"),
        (lambda study: study.add({"x": math.inf}, {"yield": 2}), "finite"),
        (lambda study: study.add({"x": [0.1, None], "yield": [1, 2]}), "Row 1: 'x'"),
        (lambda study: study.add({"x": [0.1], "Yield": [1]}), "Did you mean 'Yield'"),
        (lambda study: study.add({"x": 0.1}, {"yield": 2}, state="pending"), "not pending"),
        (lambda study: study.add({"x": 0.1}), "results, or its state"),
        (lambda study: study.ask_batch(0), "whole number"),
        (lambda study: study.ask(expires="soon"), "length of time"),
        (lambda study: study.change({"z": (0, 1)}), "no value for 'z'"),
        (lambda study: study.change(constraints="x > 2"), "x > 2"),
    ],
)
def test_a_mistake_is_named_and_changes_nothing(mistake, message):
    study = limited_study()
    study.tell(study.ask(), {"yield": 1, "impurity": 0})
    study.ask()
    before = study.trials, study.region
    with pytest.raises(kg.KrigletError, match=message) as caught:
        mistake(study)
    assert isinstance(caught.value, ValueError)
    assert (study.trials, study.region) == before


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"space": LINE}, "maximize or minimize"),
        ({"minimize": "y"}, "needs a space"),
        ({"space": LINE, "maximize": list("abcde")}, "1 to 4"),
        ({"space": LINE, "maximize": "y", "minimize": "y"}, "twice"),
        ({"space": LINE, "maximize": "x"}, "both a parameter and a goal"),
        ({"space": LINE, "maximize": True}, "takes text"),
        ({"space": LINE, "maximize": "y", "seed": -1}, "seed"),
        ({"space": LINE, "maximize": "y", "gp": "rbf"}, "kg.GP"),
        ({"space": LINE, "maximize": "y", "acquisition": "ei"}, "acquisition"),
    ],
)
def test_a_bad_plan_is_refused_before_a_file_is_made(settings, message, tmp_path):
    with pytest.raises(kg.KrigletError, match=message):
        kg.Study(**settings, path=tmp_path / "study.db")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "result", [math.nan, -math.inf, 1.7e308, None, {"y": None}, np.float32("nan")]
)
def test_an_unusable_result_is_a_failure(result):
    study = line_study()
    trial = study.tell(study.ask(), result)
    assert (trial.state, trial.results) == ("failed", {})
    assert "no usable result" in trial.reason


def test_a_failed_setting_is_not_repeated_and_never_best():
    study = kg.Study({"k": kg.Integer(1, 8)}, minimize="y", seed=0)
    for k, y in [(2, 0.4), (5, 0.6), (7, 0.5), (1, math.nan)]:
        study.add({"k": k}, y)
    assert study.ask().params["k"] in (3, 4, 6, 8)
    assert study.trials[3].state == "failed"
    assert study.best.number != 3


def test_partial_and_extra_results_are_kept():
    study = limited_study()
    assert study.add({"x": 0.1}, {"impurity": 0.2}).state == "done"
    failed = study.add({"x": 0.2}, {"yield": math.nan, "impurity": 0.9})
    assert (failed.state, failed.results) == ("failed", {"impurity": 0.9})
    study.add({"x": 0.3}, {"yield": np.array([5]), "impurity": None, "vial": "B2", "hours": 3})
    assert study.trials[2].results == {"yield": 5.0, "vial": "B2", "hours": 3}
    assert len(study.model_of("impurity").y) == 2
    with pytest.raises(kg.KrigletError, match="Trial 2 has 'B2'"):
        study.change(limits="vial <= 3")


def test_by_hand_nan_is_a_gap_and_infinity_a_failure():
    study = limited_study()
    assert study.add({"x": 0.1}, {"yield": 3, "impurity": math.nan}).state == "done"
    assert study.add({"x": 0.2}, {"yield": 3, "impurity": math.inf}).state == "failed"
    assert study.amend(1, {"impurity": 0.1}).state == "done"


def test_amend_and_retract_give_the_study_that_was_meant():
    meant, mended = line_study(), line_study()
    for x in (0.1, 0.3, 0.5, 0.7, 0.9):
        meant.add({"x": x}, (x - 0.6) ** 2)
        mended.add({"x": x if x != 0.3 else 3.0}, (x - 0.6) ** 2 if x != 0.5 else 99)
    mended.retract(mended.add({"x": 0.2}, -50))
    mended.amend(1, params={"x": 0.3})
    mended.amend(mended.trials[2], (0.5 - 0.6) ** 2)
    assert mended.ask().params == pytest.approx(meant.ask().params, abs=0.02)
    assert mended.best.value == meant.best.value
    assert mended.counts == {"pending": 1, "done": 5, "failed": 0, "retracted": 1}


def test_amend_fills_in_a_late_result():
    study = limited_study()
    study.add({"x": 0.1}, {"yield": 3}, noise={"yield": 0.5})
    trial = study.amend(0, {"impurity": 0.1})
    assert (trial.results, trial.noise) == ({"yield": 3, "impurity": 0.1}, {"yield": 0.5})


@pytest.mark.parametrize("end", [kg.Study.fail, kg.Study.retract])
def test_only_a_goal_brings_a_trial_back(end):
    study = limited_study()
    ended = end(study, study.ask())
    trial = study.amend(ended, {"impurity": 0.1})
    assert (trial.state, trial.reason) == (ended.state, ended.reason)
    assert study.amend(ended, {"yield": 3}).state == "done"
    assert study.best.results == {"yield": 3, "impurity": 0.1}


def test_a_column_of_states_with_gaps_or_slips_is_not_passed_over():
    table = {"x": [0.1, 0.2], "y": [1, 2]}
    added = line_study().add(table | {"state": ["retracted", None]})
    assert [trial.state for trial in added] == ["retracted", "done"]
    with pytest.raises(kg.KrigletError, match="Row 1: There is no state 'Failed'"):
        line_study().add(table | {"state": ["done", "Failed"]})


def test_trials_cannot_be_changed_from_outside():
    study = line_study()
    trial = study.ask()
    with pytest.raises(TypeError, match="amend"):
        trial.params.pop("x")
    study.trials.clear()
    assert study.trials == [trial]
    assert {trial: 1}[study.trials[0]] == 1


def test_a_study_can_be_copied_and_pickled():
    study = kg.minimize(lambda x: x, LINE, budget=3, seed=0)
    twins = copy.deepcopy(study), pickle.loads(pickle.dumps(study))
    assert [twin.ask().params for twin in twins] == [study.ask().params] * 2
    assert len(study.trials) == 4


def test_a_table_of_trials_can_be_added_to_another_study():
    space = {"state": ["solid", "gas"], "number": (0, 1)}
    first, second = (kg.Study(space, maximize="y", seed=0) for _ in range(2))
    trials = first.ask_batch(4)
    first.tell(trials[0], 1.5, noise=0.1)
    first.fail(trials[1], "spilt")
    first.retract(first.tell(trials[2], 9))
    frame = first.to_frame()
    assert ",".join(frame) == "trial_number,trial_state,state,number,y,y_noise,reason"
    second.add(frame)
    pd.testing.assert_frame_equal(second.to_frame(), frame)


@pytest.mark.parametrize("table", [dict, pl.DataFrame, lambda t: pd.DataFrame(t).convert_dtypes()])
def test_tables_of_every_kind_are_added(table):
    study = line_study()
    added = study.add(table({"notes": ["a", "b"], "y": [1.0, None], "x": [0.2, 0.4]}))
    assert [(t.params, t.state) for t in added] == [({"x": 0.2}, "done"), ({"x": 0.4}, "failed")]


def test_a_new_label_is_a_slip_unless_said_to_be_meant():
    study = kg.Study({"solvent": ["water", "ethanol"]}, maximize="y")
    with pytest.raises(kg.KrigletError, match="Did you mean 'water'"):
        study.add({"solvent": "Water"}, 1)
    study.add({"solvent": "THF"}, 1, other_labels=True)
    assert study.add({"solvent": "THF"}, 2).number == 1


def test_bounds_and_labels_change_midway():
    study = kg.Study({"x": (0, 10), "c": ["a", "b", "c"]}, minimize="y", seed=0)
    study.run(lambda x, c: (x - 3) ** 2 + "abc".index(c), budget=8)
    study.change({"x": (6, 14), "c": ["b", "c", "d"]})
    study.add({"x": 20, "c": "a"}, 289)
    study.add({"x": 7, "c": "b"}, 17)
    batch = study.ask_batch(4)
    assert all(6 <= t.params["x"] <= 14 and t.params["c"] != "a" for t in batch)
    assert len(study.model.y) == 10
    assert study.region.contains([study.best.params]).all()


def test_a_batch_larger_than_the_space_says_so():
    study = kg.Study({"dose": [5, 15, 25]}, maximize="y", seed=0)
    with pytest.warns(kg.KrigletWarning, match="holds no more"):
        batch = study.ask_batch(7)
    assert sorted(trial.params["dose"] for trial in batch) == [5, 15, 25]
    with pytest.raises(kg.KrigletError, match="used up"):
        study.ask()


def test_a_preview_is_the_next_batch_unrecorded():
    study = line_study().run(lambda x: (x - 0.3) ** 2, budget=5)
    foreseen = study.preview(3)
    assert len(study.trials) == 5
    assert [trial.params for trial in study.ask_batch(3)] == [trial.params for trial in foreseen]


def test_same_and_given_reach_the_search():
    study = kg.Study(MIXED, maximize="y", seed=0)
    batch = study.ask_batch(4, same="heat", given={"solvent": "ethanol"})
    assert len({(trial.params["heat"], trial.params["solvent"]) for trial in batch}) == 1
    assert batch[0].params["solvent"] == "ethanol"


def test_an_expired_trial_is_given_up_but_a_late_result_is_taken(monkeypatch):
    study = line_study()
    brief, lasting = study.ask(expires="4h"), study.ask()
    later = time.time() + 21 * 86_400
    monkeypatch.setattr(time, "time", lambda: later)
    assert [trial.state for trial in study.trials] == ["retracted", "pending"]
    assert "pending for 21 days" in repr(study.trials[lasting.number])
    assert study.tell(brief, 1).state == "done"


def test_explore_after_leaves_a_settled_optimum():
    def last_gap(**settings):
        study = line_study(initial=1, acquisition=kg.ConfidenceBound(kappa=0), **settings)
        for x in (0.5, 0.4, 0.6, 0.45, 0.55, 0.3, 0.7, 0.2, 0.1, 0.0):
            study.add({"x": x}, (x - 0.5) ** 2)
        return abs(study.ask().params["x"] - 0.5)

    assert last_gap(explore_after=9) > 0.25 > last_gap(explore_after=10)


def test_names_stay_text_in_a_notebook():
    study = kg.Study({"<script>": (0, 1)}, maximize="y")
    assert "<script>" not in study._repr_html_()
