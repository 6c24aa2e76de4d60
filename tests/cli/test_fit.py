import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import kriglet as kg


def test_the_model_is_the_one_that_python_gives(command, runs):
    frame = pd.read_csv(runs)
    model = kg.fit(frame, target="yield", inputs=["temperature", "time", "catalyst", "solvent"])
    assert command("fit runs.csv --target yield -o model.kriglet").out == f"{model!r}\n"
    assert kg.load("model.kriglet").predict(frame).mean == pytest.approx(model.predict(frame).mean)


def test_a_campaigns_plan_names_the_target_and_failed_runs_are_counted_aloud(command, runs):
    runs.write_text(runs.read_text() + "17,80,4,3,THF,failed,\n18,85,4,3,THF,,\n")
    runs.with_suffix(".toml").write_text('maximize = "yield"\ninput = ["time", "solvent"]')
    outcome = command("fit runs.csv --json")
    found = json.loads(outcome.out)
    assert (found["rows"], found["inputs"]) == (16, {"time": "number", "solvent": "label"})
    assert "(rows 18-19): no result" in outcome.err


def test_the_plan_says_how_to_read_the_sheet_for_any_target(command, runs):
    runs.with_suffix(".toml").write_text('maximize = "yield"\nskip_rows = "2-4"')
    assert json.loads(command("fit runs.csv --target yield --json").out)["rows"] == 13


def test_a_wild_value_is_given_by_its_row_in_the_file(command, rng):
    x = np.linspace(0, 3, 40)
    y = np.sin(x) + rng.normal(0, 0.02, 40)
    y[3], y[10] = np.nan, 30
    Path("data.csv").write_text("A title\n" + pd.DataFrame({"x": x, "y": y}).to_csv(index=False))
    assert json.loads(command("fit data.csv --target y --json").out)["outlier_rows"] == [13]


def test_yes_and_no_give_a_probability(command):
    Path("data.csv").write_text(
        "x,set\n" + "".join(f"{x},{'Yes' if x > 9 else 'no'}\n" for x in range(20))
    )
    assert (
        "the chance of 'Yes'"
        in command("fit data.csv --target set --likelihood bernoulli -o m").err
    )
    chance = command("predict m data.csv").numbers("mean")
    assert 0 < chance[2] < 0.25 < 0.75 < chance[17] < 1


def test_plot_writes_a_figure(command, runs):
    command("fit runs.csv --target yield --plot model.png")
    assert Path("model.png").read_bytes().startswith(b"\x89PNG")
