import math
import os
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np
import psutil
import pytest

import kriglet as kg

LINE = {"x": (0, 1)}


def settings_of(study):
    return [tuple(trial.params.values()) for trial in study.trials]


def test_a_seed_fixes_the_run_and_global_randomness_is_left_alone():
    def history(global_seed):
        np.random.seed(global_seed)  # noqa: NPY002
        before = np.random.get_state()[1].copy()  # noqa: NPY002
        space = {"a": (-3, 3), "b": (-3, 3)}
        study = kg.minimize(lambda a, b: (a - 1) ** 2 + b**2, space, budget=15, seed=5)
        assert (np.random.get_state()[1] == before).all()  # noqa: NPY002
        return settings_of(study)

    assert history(1) == history(2)


def test_the_budget_counts_trials_already_there():
    study = kg.Study(LINE, maximize="y", seed=0)
    study.add({"x": 0.2}, 1)
    study.retract(study.add({"x": 0.3}, 1))
    by_hand = study.ask()
    study.run(lambda x: x, budget=5)
    assert study.counts == {"pending": 1, "done": 4, "failed": 0, "retracted": 1}
    assert study.trials[by_hand.number].state == "pending"
    assert "budget of 5" in study.stopped


def test_bad_values_fail_and_are_avoided():
    def objective(x):
        return math.nan if x > 0.7 else math.inf if x < 0.05 else (x - 0.3) ** 2

    study = kg.minimize(objective, LINE, budget=25, seed=0)
    assert len(set(settings_of(study))) == 25
    assert all((t.state == "failed") == (not 0.05 <= t.params["x"] <= 0.7) for t in study.trials)
    assert study.best.params["x"] == pytest.approx(0.3, abs=0.05)


@pytest.mark.parametrize("bad", [math.nan, math.inf])
@pytest.mark.parametrize("role", [{"limits": "z <= 1"}, {"minimize": "z"}])
def test_a_bad_value_for_any_result_fails_the_trial(bad, role):
    study = kg.Study(LINE, maximize="y", seed=0, **role)
    study.run(lambda x: {"y": x, "z": bad if x > 0.7 else x}, budget=16)
    assert all((t.state == "failed") == (t.params["x"] > 0.7) for t in study.trials)
    assert study.counts["failed"] < 8


def test_an_exception_fails_its_trial_with_the_reason(caplog):
    study = kg.minimize(lambda x, trial: 1 / (trial - 1), LINE, budget=3, seed=0)
    failed = study.trials[1]
    assert failed.reason == "ZeroDivisionError: division by zero"
    assert "test_running.py" in failed.traceback
    assert "Trial 1 failed" in caplog.text


def test_five_exceptions_at_the_start_are_a_bug_that_leaves_no_mark():
    study = kg.Study(LINE, minimize="y", seed=0)
    for _ in range(2):
        with pytest.raises(KeyError, match="typo"):
            study.run(lambda x: {}["typo"], budget=20)
        assert [trial.state for trial in study.trials] == ["failed"] * 5
    assert study.run(lambda x: x, budget=7).counts["done"] == len(study.trials) == 7


def test_a_bug_in_a_short_first_run_leaves_no_mark_either():
    study = kg.minimize(lambda x: {}["typo"], LINE, budget=2)
    assert study.run(lambda x: x, budget=2).counts["done"] == len(study.trials) == 2


@pytest.mark.parametrize(("workers", "patience"), [(1, None), (1, 8), (3, None)])
def test_an_outage_stops_the_run_and_its_trials_are_run_again(workers, patience):
    def objective(x, trial):
        if trial >= 6:
            raise OSError("no licence")
        return (x - 0.3) ** 2

    study = kg.Study(LINE, minimize="y", seed=0)
    for _ in range(2):
        with ThreadPoolExecutor(workers) as threads:
            study.run(objective, 60, patience=patience, executor=threads)
        assert "worked before" in study.stopped
        assert len(study.trials) < 40
    study.run(lambda x: (x - 0.3) ** 2, budget=40)
    assert (study.counts["done"], study.counts["failed"]) == (40, 0)


def test_a_long_streak_of_bad_settings_is_no_outage():
    study = kg.Study({"k": kg.Integer(0, 14)}, minimize="y", seed=0)
    study.add({"k": 0}, 1)
    study.run(lambda k: 1 / (k == 0), budget=20)
    assert "used up" in study.stopped
    assert (study.counts["done"], study.counts["failed"]) == (2, 14)


@pytest.mark.parametrize(("end", "state"), [(SystemExit, "failed"), (KeyboardInterrupt, "pending")])
def test_a_trial_that_keeps_ending_the_process_is_given_up(end, state):
    def objective(x, trial):
        if trial == 1:
            raise end
        return x

    study = kg.Study(LINE, minimize="y", seed=0)
    for _ in range(4):
        with suppress(SystemExit):
            study.run(objective, budget=3)
    assert study.trials[1].state == state


def test_expected_failures_need_not_stop_a_run():
    assert kg.minimize(lambda x: None, LINE, budget=7).counts["failed"] == 7
    assert kg.minimize(lambda x: 1 / 0, LINE, budget=7, keep_going=True).counts["failed"] == 7


def test_a_used_up_space_ends_the_run(caplog):
    space = {"colour": ["red", "blue"], "size": [10, 20, 30]}
    study = kg.maximize(lambda colour, size: size + (colour == "red"), space, budget=15, seed=0)
    assert len(set(settings_of(study))) == len(study.trials) == 6
    assert all("used up" in text for text in (study.stopped, caplog.text, study.advice()))
    assert study.best.params == {"colour": "red", "size": 30}


def test_patience_counts_from_the_last_gain_and_survives_a_resume():
    def objective(x, trial):
        return -1 if trial == 4 else 0

    study = kg.minimize(objective, LINE, budget=50, patience=3, initial=3, seed=0)
    assert len(study.trials) == 8
    assert len(study.run(objective, budget=50, patience=3).trials) == 8
    assert "no gain" in study.stopped


@pytest.mark.parametrize("stored", [False, True])
@pytest.mark.parametrize("bounds", [(0, 5), (-5, -1)])
def test_patience_starts_again_with_new_bounds(bounds, stored, tmp_path):
    path = tmp_path / "study.db" if stored else None
    study = kg.maximize(lambda x: x, LINE, patience=3, seed=0, path=path)
    before = len(study.trials)
    study.change(LINE)
    assert len(study.run(lambda x: x, patience=3).trials) == before
    study.change({"x": bounds})
    study = kg.Study.open(path) if stored else study
    assert len(study.run(lambda x: x, patience=3).trials) > before + 3
    assert study.best.params["x"] == pytest.approx(bounds[1], abs=0.1)


def test_runs_made_elsewhere_do_not_use_up_patience():
    study = kg.Study(LINE, minimize="y", seed=0)
    study.add({"x": np.linspace(0.5, 1, 20), "y": np.arange(20)})
    assert len(study.run(lambda x: 1, patience=3).trials) == 23


@pytest.mark.parametrize("rule", [{"stop_at": 1}, {"patience": 2}])
def test_a_run_is_not_stopped_by_trials_with_other_given_values(rule):
    study = kg.Study(LINE | {"site": ["a", "b"]}, maximize="y", seed=0)
    for site in "ab":
        study.run(lambda x, site: 1, given={"site": site}, **rule)
        assert study.trials[-1].params["site"] == site


def test_stop_at_needs_the_present_bounds_met():
    study = kg.Study(LINE, maximize="y", seed=0)
    study.add({"x": 5}, 5)
    assert len(study.run(lambda x: x, budget=3, stop_at=2).trials) == 3


def test_stop_at_needs_the_limits_met():
    study = kg.Study(LINE, maximize="y", limits="waste <= 1", seed=0)
    study.run(lambda x, trial: {"y": trial, "waste": 2 if trial < 4 else 0}, stop_at=2)
    assert len(study.trials) == 5


def test_the_time_limit_starts_no_more_trials(monkeypatch):
    clock = [0.0]
    monkeypatch.setattr(time, "monotonic", lambda: clock[0])

    def objective(x):
        clock[0] += 25 * 60
        return x

    assert len(kg.minimize(objective, LINE, time_limit="1h").trials) == 3


def test_only_true_from_a_callback_stops_the_run():
    study = kg.minimize(lambda x: x, LINE, callback=lambda s, t: t.number == 2 or "noted")
    assert len(study.trials) == 3


def test_ctrl_c_returns_the_study_and_a_second_run_carries_on():
    def impatient(x, trial):
        if trial == 5:
            signal.raise_signal(signal.SIGINT)
        return (x - 0.3) ** 2

    study = kg.minimize(impatient, LINE, budget=8, seed=0)
    assert (study.counts["done"], study.stopped) == (5, "it was interrupted")
    study.run(lambda x: (x - 0.3) ** 2, budget=8)
    assert settings_of(study) == settings_of(
        kg.minimize(lambda x: (x - 0.3) ** 2, LINE, budget=8, seed=0)
    )


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({}, "when to stop"),
        ({"budget": 2.5}, "budget"),
        ({"budjet": 5}, "Did you mean 'budget'"),
        ({"budget": 5, "workers": 0}, "workers"),
        ({"budget": 5, "executor": 4}, "Executor"),
        ({"stop_at": {"loss": 1}}, "no goal 'loss'"),
    ],
)
def test_bad_run_settings_are_refused(settings, message):
    with pytest.raises(kg.KrigletError, match=message):
        kg.minimize(lambda x: x, LINE, **settings)


def test_a_parameter_may_be_named_trial():
    study = kg.maximize(lambda trial, worker: trial + worker, {"trial": (5, 6)}, budget=2)
    assert all(t.results["value"] == t.params["trial"] for t in study.trials)


def test_the_progress_bar_shows_the_best_so_far(monkeypatch, capsys):
    monkeypatch.setattr("kriglet.progress.QUIET_SECONDS", 0)
    kg.maximize(lambda x, trial: trial, LINE, budget=3, progress=True)
    assert "3 of 3, best so far 2" in capsys.readouterr().err


def test_a_free_worker_does_not_wait_for_a_slow_one():
    others_done = threading.Event()

    def objective(x, trial, worker):
        if trial == 0:
            assert others_done.wait(60)
        elif trial == 5:
            others_done.set()
        return {"value": x, "slot": worker}

    with ThreadPoolExecutor(2) as threads:
        study = kg.minimize(objective, LINE, budget=6, executor=threads, seed=0)
    assert [trial.results["slot"] for trial in study.trials] == [0, 1, 1, 1, 1, 1]


def test_a_closed_executor_is_not_held_against_the_trials():
    with ThreadPoolExecutor(1) as threads:
        study = kg.Study(LINE, minimize="y")
    with pytest.raises(kg.KrigletError, match="no more trials"):
        study.run(lambda x: x, budget=3, executor=threads)
    assert study.run(lambda x: x, budget=3).counts["done"] == len(study.trials)


def test_a_worker_that_crashes_fails_its_own_trial_only():
    class Diverged(Exception):
        def __init__(self, step, loss):
            super().__init__(f"at step {step}")

    def objective(x, trial):
        if trial == 1:
            os.kill(os.getpid(), signal.SIGTERM)
        if trial == 4:
            raise Diverged(7, math.inf)
        return {"value": x, "pid": os.getpid()}

    study = kg.minimize(objective, LINE, budget=8, workers=2, seed=0)
    assert [trial.number for trial in study.trials if trial.state != "done"] == [1, 4]
    assert "Diverged: at step 7" in study.trials[4].reason
    workers = {trial.results["pid"] for trial in study.gains}
    assert os.getpid() not in workers
    assert not any(map(psutil.pid_exists, workers))
