import json
import re
from pathlib import Path

import pandas as pd
import pytest

import kriglet as kg


def test_a_sheets_best_run_is_given_by_its_row(command, runs):
    frame = pd.read_csv(runs)
    found = json.loads(command("status runs.csv --maximize yield --json").out)
    assert found["best"]["row"] == frame["yield"].idxmax() + 2
    low, high = found["best"]["interval"]
    assert low <= frame["yield"].max() <= high
    assert found["predicted_best"]["value"] >= low
    assert sum(found["importance"]["yield"].values()) == pytest.approx(1)

    text = command("status runs.csv --maximize yield").out
    for part in ("16 done", "(row 14)", "Best predicted", "What matters", found["advice"]):
        assert part in text


def test_given_narrows_the_best(command, runs):
    found = json.loads(
        command("status runs.csv --maximize yield --given solvent=ethanol --json").out
    )
    assert (
        found["best"]["params"]["solvent"]
        == found["predicted_best"]["params"]["solvent"]
        == "ethanol"
    )


def test_a_known_error_discounts_a_lucky_run(command):
    rows = "".join(f"{x},{10 - (x - 6) ** 2 / 4},0.1\n" for x in range(2, 11))
    Path("runs.csv").write_text(f"x,y,sd\n1,12,20\n{rows}")
    found = json.loads(command("status runs.csv --maximize y --noise sd --json").out)
    assert (found["best"]["params"], found["best"]["record"]["row"]) == ({"x": 6}, 2)


def test_percentages_are_shown_as_the_sheet_has_them(command):
    Path("runs.csv").write_text("load,y\n1%,20%\n2%,75.1%\n3%,60%\n4%,40%\n")
    text = command("status runs.csv --maximize y").out
    assert re.search(r"load = 2%\n  measured y = 75.1%\n.*% \(.*% to .*%\)", text)
    found = json.loads(command("status runs.csv --maximize y --json").out)
    assert found["best"]["results"] == {"y": 0.751}


def test_several_goals_show_the_front(command):
    Path("runs.csv").write_text("x,gain,cost\n1,1,1\n2,3,2\n3,2,3\n4,5,4\n")
    found = json.loads(command("status runs.csv --maximize gain --minimize cost --json").out)
    assert {run["row"] for run in found["pareto"]} == {2, 3, 5}


def test_no_results_yet_is_no_error(command):
    command("init runs.csv --maximize y --param x=0..1 -n 2")
    assert "0 done, 2 pending" in command("status runs.csv").out


def test_a_study_file_is_shown_and_exported(command):
    study = kg.Study({"x": (0, 1), "c": ["=1+1", "b"]}, minimize="loss", path="study.db")
    study.add({"x": 0.5, "c": "=1+1"}, 2.0)
    study.fail(study.ask(), "burnt")
    study.ask()
    text = command("status study.db -o trials.csv").out
    assert "1 done" in text
    assert "trial 2, for" in text
    trials = pd.read_csv("trials.csv")
    assert trials["state"].tolist() == ["done", "failed", "pending"]
    assert (trials["c"][0], trials["reason"][1]) == ("'=1+1", "burnt")
    assert "is for sheets" in command("status study.db --maximize loss", status=2).err
