import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import kriglet as kg


@pytest.fixture
def model(tmp_path):
    x = np.arange(12.0)
    model = kg.fit({"x": x, "oven": x % 2, "y": np.sqrt(x) + x % 2}, target="y", labels=["oven"])
    model.save(tmp_path / "model.kriglet")
    return model


def test_the_users_columns_come_back_with_those_of_the_prediction(command, model):
    Path("new.csv").write_text("code;OVEN;x;mean\n007;1;2,5;=A1\n010;0;;-1,5\n")
    outcome = command("predict model.kriglet new.csv")
    expected = model.predict({"x": [2.5, np.nan], "oven": [1.0, 0.0]}).to_frame()
    for name in expected:
        assert outcome.numbers(f"predicted_{name}") == pytest.approx(expected[name])
    assert [list(row.values())[:4] for row in outcome.rows] == [
        ["007", "1", "2.5", "'=A1"],
        ["010", "0", "", "-1.5"],
    ]
    command("predict model.kriglet new.csv -o out.csv")
    written = pd.read_csv("out.csv", sep=";", decimal=",")
    assert written["predicted_mean"].tolist() == pytest.approx(expected["mean"])


def test_an_unseen_label_gets_one_warning(command, model):
    Path("new.csv").write_text("x,oven\n1,new\n2,new\n")
    outcome = command("predict model.kriglet new.csv --json")
    assert len(json.loads(outcome.out)) == 2
    assert outcome.err.count("Warning") == 1


@pytest.mark.parametrize(
    ("text", "flags", "message"),
    [
        ("x,ovn\n1,1\n", "", "no column 'oven'. Did you mean 'ovn'"),
        ("x,oven\nhigh,1\n", "", "cell A2"),
        ("x,oven\n", "", "no rows"),
        ("x,oven\n1,1\n", "--ahead 2", "not both"),
        ("x,oven\n1,1\n", "-o new.csv", "would replace the input"),
    ],
)
def test_mistakes_are_named(command, model, text, flags, message):
    Path("new.csv").write_text(text)
    assert message in command(f"predict model.kriglet new.csv {flags}", status=2).err


def test_a_model_remembers_what_its_cells_meant(command):
    rows = "".join(f"{x}%,{x % 4 or ''},{x + 5 * (x % 4)}\n" for x in range(1, 13))
    Path("data.csv").write_text(f"water,Clay,y\n{rows}5%,-999,10\n")
    command("fit data.csv --target y --blank clay=0 --missing -999 -o m.kriglet")
    Path("new.csv").write_text("water,clay\n4%,0\n4%,\n4%,-999\n")
    assert command("predict m.kriglet new.csv").numbers("mean") == pytest.approx([4] * 3, abs=2)
    assert len(set(command("predict m.kriglet new.csv").numbers("mean"))) == 1
    assert command("predict m.kriglet new.csv --blank CLAY=3").numbers("mean")[1] > 15
    Path("new.csv").write_text("water,clay\n4,0\n")
    assert "the model has up to 12%" in command("predict m.kriglet new.csv", status=2).err


def test_ahead_continues_a_series_of_dates(command):
    months = pd.date_range("2020-01-01", periods=30, freq="MS")
    frame = pd.DataFrame({"month": months.strftime("%d/%m/%Y"), "sales": 100.0 + np.arange(30)})
    frame.to_csv("sales.csv", index=False)
    command("fit sales.csv --target sales --dates dmy -o model.kriglet")
    ahead = pd.read_csv(io.StringIO(command("predict model.kriglet --ahead 2").out))
    assert ahead["month"].tolist() == ["2022-07-01", "2022-08-01"]
    assert ahead["mean"].tolist() == pytest.approx([130, 131], abs=0.5)
