import json
import math
import random
import shutil
import sqlite3
import subprocess
import sys
import zlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path

import numpy as np
import pytest

import kriglet as kg
from kriglet.study import storage

FIXTURES = Path(__file__).parent / "fixtures"
SQUARE = {"a": (0, 1), "b": (0, 1)}


def bowl(a, b):
    return (a - 0.3) ** 2 + (b - 0.6) ** 2


@pytest.fixture
def path(tmp_path):
    return tmp_path / "my study?#%.db"


@pytest.fixture
def stored(path):
    return kg.minimize(bowl, SQUARE, budget=3, seed=11, path=path)


def execute(path, statement, *values):
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        return db.execute(statement, values).fetchall()


def assert_refused_untouched(path, message):
    before = path.read_bytes()
    for opening in (kg.Study.open, lambda p: kg.Study(SQUARE, minimize="value", path=p)):
        with pytest.raises(kg.KrigletError, match=message):
            opening(path)
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


def test_a_killed_run_resumes_as_if_nothing_had_happened(path):
    script = """if True:
        import os, sys, kriglet as kg
        def bowl(a, b, trial):
            if trial == 6:
                os._exit(9)
            return (a - 0.3) ** 2 + (b - 0.6) ** 2
        kg.minimize(bowl, {"a": (0, 1), "b": (0, 1)}, budget=12, seed=11, path=sys.argv[1])"""
    assert subprocess.run([sys.executable, "-c", script, path]).returncode == 9
    assert kg.Study.open(path).counts == {"pending": 1, "done": 6, "failed": 0, "retracted": 0}

    resumed = kg.minimize(bowl, SQUARE, budget=12, seed=11, path=path)
    unbroken = kg.minimize(bowl, SQUARE, budget=12, seed=11)
    assert resumed.to_columns() == unbroken.to_columns()
    assert len({tuple(trial.params.values()) for trial in resumed.trials}) == 12
    assert list(path.parent.iterdir()) == [path]


def test_trials_asked_for_by_hand_stay_pending(stored, path):
    asked = stored.ask_batch(2)
    study = kg.Study.open(path).run(bowl, budget=7)
    assert study.trials[3:5] == asked
    assert "pending for 0:0" in repr(study.trials[3])


def test_a_restarted_script_does_not_add_its_history_again(path):
    def script(history, budget):
        study = kg.Study(SQUARE, minimize="y", path=path)
        study.add({"a": 0, "b": 0}, 9)
        study.add([{"a": 1, "b": 1, "y": y} for y in history])
        return study.run(bowl, budget)

    first = script([2, 2], budget=4).trials
    assert script([2, 2], budget=4).trials == first
    grown = script([2, 3, 2, 2], budget=4).trials
    assert [trial.results["y"] for trial in grown[4:]] == [3, 2]
    assert kg.Study.open(path).add({"a": 0, "b": 0}, 9).number == 6


def test_a_live_run_keeps_its_trial(path):
    def asks_meanwhile(a, b, trial):
        assert kg.Study.open(path).ask().number == trial + 1
        return 0

    study = kg.minimize(asks_meanwhile, SQUARE, budget=1, path=path)
    assert [trial.state for trial in study.trials] == ["done", "pending"]


def test_a_snapshot_stands_still(path):
    snapshots = []
    kg.minimize(
        lambda a, b: snapshots.append(kg.Study.open(path).snapshot()), SQUARE, budget=2, path=path
    )
    assert [trial.state for trial in snapshots[0].trials] == ["pending"]
    assert snapshots[0].ask().number == 1


def test_an_abandoned_trial_that_is_no_longer_allowed_is_not_run(path):
    def interrupted(a, b):
        raise KeyboardInterrupt

    kg.minimize(interrupted, SQUARE, budget=1, path=path)
    study = kg.minimize(bowl, SQUARE, constraints="a > 0.999", budget=1, path=path)
    assert [trial.state for trial in study.trials] == ["retracted", "done"]


def test_many_at_once_share_a_budget_and_never_a_trial(path):
    def join(_):
        kg.minimize(bowl, SQUARE, budget=24, seed=0, path=path)

    with ThreadPoolExecutor(8) as threads:
        list(threads.map(join, range(8)))
    trials = kg.Study.open(path).trials
    assert [trial.state for trial in trials] == ["done"] * 24
    assert len({tuple(trial.params.values()) for trial in trials}) == 24
    assert execute(path, "SELECT count(*) FROM log") == [(1 + 2 * 24,)]


def test_everything_in_the_plan_comes_back(path):
    space = {
        "Temp (°C)": kg.Real(20, 120, step=5),
        "flow: mL/min": kg.Real(0.1, 10, log=True),
        "A - B": kg.Integer(1, 9),
        "layers": kg.Choice([(64, 64), None, "'; DROP TABLE log; --", 3, True]),
    }
    settings = {
        "maximize": "Purity %",
        "constraints": "`Temp (°C)` + `flow: mL/min` <= 60",
        "limits": "cost <= 4",
        "initial": 3,
        "acquisition": kg.ConfidenceBound(kappa=3),
    }

    def objective(**params):
        return {"Purity %": params["Temp (°C)"] - params["A - B"], "cost": params["A - B"]}

    first = kg.Study(space, path=path, **settings).run(objective, budget=4)
    twin = kg.Study(space, seed=first.seed, **settings).run(objective, budget=6)
    reopened = kg.Study.open(path).run(objective, budget=6)
    assert reopened.space == twin.space
    assert reopened.to_columns() == twin.to_columns()
    assert all(t.params["Temp (°C)"] + t.params["flow: mL/min"] <= 60 for t in reopened.trials)


def test_candidates_are_stored(path):
    table = {"x": np.array([1.5, 2.5]), "c": ["a", "b"], "y": [None, None]}
    kg.Study(candidates=table, maximize="y", path=path)
    batch = kg.Study.open(path).ask_batch(2)
    assert sorted(tuple(t.params.values()) for t in batch) == [(1.5, "a"), (2.5, "b")]


def test_own_code_must_be_supplied_again(path):
    acquisition = kg.ConfidenceBound(kappa=lambda number: 5 / (1 + number))
    kg.minimize(bowl, SQUARE, budget=2, path=path, acquisition=acquisition)
    with pytest.raises(kg.KrigletError, match="acquisition="):
        kg.Study.open(path)
    assert kg.Study.open(path, acquisition=acquisition).run(bowl, 6).counts["done"] == 6


def test_a_label_that_cannot_be_stored_is_refused(path):
    with pytest.raises(kg.KrigletError, match="cannot hold the label"):
        kg.Study({"f": [min, max]}, maximize="y", path=path)
    assert not path.exists()


def test_new_bounds_are_taken_up_by_all_and_the_rest_is_kept(path):
    first = kg.Study(SQUARE, minimize="y", constraints="b <= 0.1", path=path)
    kg.Study({"b": (0, 1), "a": (5, 6)}, minimize="y", path=path)
    params = first.ask().params
    assert list(params) == ["a", "b"]
    assert params["a"] >= 5
    assert params["b"] <= 0.1


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"space": {"a": (0, 1)}}, "has 'b', which is now missing"),
        ({"space": SQUARE | {"c": (0, 1)}}, "no value for 'c'"),
        ({"space": SQUARE | {"b": ["low", "high"]}}, "'b' was Real"),
        ({"space": SQUARE, "maximize": "value"}, "minimize 'value', not to maximize 'value'"),
    ],
)
def test_a_change_that_the_trials_would_not_survive_is_refused(stored, path, settings, message):
    before = path.read_bytes()
    with pytest.raises(kg.KrigletError, match=message):
        kg.Study(**settings, path=path)
    assert path.read_bytes() == before


def test_a_file_of_each_format_version_goes_on(tmp_path):
    for version in range(1, storage.FORMAT_VERSION + 1):
        study = kg.Study.open(shutil.copy(FIXTURES / f"study-{version}.db", tmp_path))
        expected = json.loads((FIXTURES / f"study-{version}.json").read_text(encoding="utf-8"))
        assert study.to_columns() == expected
        assert study.tell(study.ask(), {"yield": 1, "impurity": 0}).number == 5


def test_a_newer_format_is_refused(stored, path):
    execute(path, "PRAGMA user_version = 999")
    assert_refused_untouched(path, "version 999.*version 1")


def test_another_database_is_refused(path):
    execute(path, "CREATE TABLE log (entry)")
    assert_refused_untouched(path, "not a kriglet study")


@pytest.mark.parametrize("content", [b"x", b"a,b\n1,2\n" * 200])
def test_another_kind_of_file_is_refused(path, content):
    path.write_bytes(content)
    assert_refused_untouched(path, "not a kriglet study")


@pytest.mark.parametrize(
    "damage",
    [
        lambda path: path.write_bytes(path.read_bytes()[:-3000]),
        lambda path: path.write_bytes(path.read_bytes().replace(b'"value": 0.', b'"value": 7.')),
        lambda path: execute(path, "DELETE FROM log WHERE id = 3"),
        lambda path: execute(path, "DELETE FROM log"),
        lambda path: execute(path, "DROP TABLE log"),
    ],
)
def test_a_damaged_file_is_refused(stored, path, damage):
    damage(path)
    assert_refused_untouched(path, "damaged")


def test_random_damage_is_refused_or_harmless(stored, path):
    whole, trials, rng = path.read_bytes(), stored.trials, np.random.default_rng(0)
    for _ in range(200):
        data = bytearray(whole)
        data[rng.choice(np.flatnonzero(data))] = rng.integers(256)
        path.write_bytes(data)
        try:
            assert kg.Study.open(path).trials == trials
        except kg.KrigletError:
            continue


def test_a_row_edited_by_hand_is_refused_or_usable(stored, path):
    stored.ask(expires="1h")
    whole, rng = path.read_bytes(), random.Random(0)
    rows = execute(path, "SELECT id, body FROM log")
    wrong = [None, True, -1, 1.5, 1e308, 10**400, math.nan, "x", "done", "../\0", [[1]], {"a": {}}]
    for _ in range(150):
        row, body = rng.choice([rows[0], *rows[-2:]])
        record = part = json.loads(body)
        while isinstance(inner := part[key := rng.choice(list(part))], dict) and inner:
            part = inner
        part[key] = rng.choice(wrong)
        body = json.dumps(record)
        path.write_bytes(whole)
        statement = "UPDATE log SET body = ?, checksum = ? WHERE id = ?"
        execute(path, statement, body, zlib.crc32(body.encode()), row)
        with suppress(kg.KrigletError):
            study = kg.Study.open(path)
            assert repr([study, study.trials, study.preview()])


def test_a_missing_file_or_folder_is_named(path):
    with pytest.raises(kg.KrigletError, match="no study at"):
        kg.Study.open(path)
    with pytest.raises(kg.KrigletError, match="its folder"):
        kg.Study(SQUARE, minimize="y", path=path / "study.db")
    assert not path.exists()


def test_a_file_replaced_while_in_use_is_noticed(stored, path):
    backup = path.read_bytes()
    stored.run(bowl, budget=4)
    path.write_bytes(backup)
    with pytest.raises(kg.KrigletError, match="replaced"):
        stored.ask()


def test_a_full_disk_leaves_the_study_whole(stored, path, monkeypatch):
    def cramped(*arguments, connect=storage._connect):
        db = connect(*arguments)
        db.execute("PRAGMA max_page_count = 1")
        return db

    trial = stored.ask()
    results = {"value": 1, "notes": "long " * 5000}
    with monkeypatch.context() as patch:
        patch.setattr(storage, "_connect", cramped)
        with pytest.raises(kg.KrigletError, match="disk may be full"):
            stored.tell(trial, results)
    assert stored.trials == kg.Study.open(path).trials
    assert stored.tell(trial, results).state == "done"
