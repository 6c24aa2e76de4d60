"""Cases that other optimisers have got wrong, through the public interface."""

import math
import subprocess
import sys

import pytest

import kriglet as kg


def in_a_new_process(script, path):
    subprocess.run([sys.executable, "-c", f"import os, sys, kriglet as kg; {script}", path])


@pytest.mark.parametrize(("low", "high"), [(3, 8), (-0.1, 0.2)])
def test_an_optimum_on_a_bound_is_told_and_its_replicates_are_kept(low, high):
    study = kg.Study({"x": (low, high)}, maximize="y", seed=0)
    for _ in range(20):
        trial = study.ask()
        study.tell(trial, 2 * trial.params["x"])
    for _ in range(2):
        study.add({"x": high}, 2 * high)
    tried = [trial.params["x"] for trial in study.trials]
    assert (len(set(tried[:20])), tried[20:], max(tried)) == (20, [high, high], high)


def test_a_larger_budget_in_a_new_process_continues_the_same_run(tmp_path):
    space, path = {"a": (0, 1), "b": (0, 1)}, tmp_path / "study.db"
    kg.minimize(lambda a, b: (a - 0.3) ** 2 + b, space, budget=4, seed=11, path=path)
    in_a_new_process("kg.Study.open(sys.argv[1]).run(lambda a, b: (a - 0.3) ** 2 + b, 12)", path)
    unbroken = kg.minimize(lambda a, b: (a - 0.3) ** 2 + b, space, budget=12, seed=11)
    assert kg.Study.open(path).to_columns() == unbroken.to_columns()


def test_what_a_dead_process_asked_for_by_hand_stays_pending(tmp_path):
    study = kg.minimize(lambda x: x, {"x": (0, 1)}, budget=2, path=tmp_path / "study.db")
    finished = study.trials
    in_a_new_process("kg.Study.open(sys.argv[1]).ask_batch(2); os._exit(9)", study.path)
    trials = kg.Study.open(study.path).trials
    assert trials[:2] == finished
    assert ["pending for 0:0" in repr(trial) for trial in trials[2:]] == [True, True]


def test_an_integer_beside_a_float_raises_no_warning():
    space = {"n": kg.Integer(1, 9), "x": (0, 1)}
    study = kg.minimize(lambda n, x: (n - 4) ** 2 + x, space, budget=12, seed=0)
    assert (study.counts["done"], study.best.state) == (12, "done")


def test_a_huge_penalty_finds_as_good_a_best_as_failures_do():
    def best(penalty):
        def branin(a, b):
            valley = b - 5.1 * (a / (2 * math.pi)) ** 2 + 5 * a / math.pi - 6
            return penalty if a > 7 else valley**2 + 10 * (1 - 1 / (8 * math.pi)) * math.cos(a) + 10

        return kg.minimize(branin, {"a": (-5, 10), "b": (0, 15)}, budget=40, seed=0).best.observed

    assert best(1e10) <= best(None) + 0.01
