from pathlib import Path

import pandas as pd
import pytest

SPACE = "--param 'Temp (°C)=20..120 step 5' --param 'solvent=water,\"1,4-dioxane\",=1+1'"


def true_yield(frame):
    return 90 - ((frame["Temp (°C)"] - 85) / 8) ** 2 - 20 * (frame["solvent"] != "1,4-dioxane")


def test_a_whole_campaign_needs_the_flags_only_once(command):
    command(f"init runs.csv --maximize yield {SPACE} -n 6")
    for _ in range(3):
        frame = pd.read_csv("runs.csv")
        frame.assign(**{"yield": true_yield(frame)}).to_csv("runs.csv", index=False)
        command("suggest runs.csv -n 3 --append")
    frame = pd.read_csv("runs.csv")
    assert frame["yield"].isna().tolist() == [False] * 12 + [True] * 3
    assert not frame.duplicated(["Temp (°C)", "solvent"]).any()
    assert set(frame["solvent"]) == {"water", "1,4-dioxane", "'=1+1"}
    assert set(frame["Temp (°C)"]) <= set(range(20, 121, 5))
    assert frame["yield"].max() > 89


def test_a_mixture_sums_exactly_in_the_numbers_written(command):
    parts = "--param a=40..80 --param b=10..50 --param c=0..15 --constraint 'a + b + c == 100'"
    command(f"init mix.csv --maximize y {parts} --limit 'cost <= 5' --decimal comma")
    frame = pd.read_csv("mix.csv", sep=";", decimal=",")
    assert list(frame) == ["a", "b", "c", "y", "cost"]
    assert frame.sum(axis=1).tolist() == pytest.approx([100] * 8, abs=1e-9)
    assert frame.equals(frame.round(1))
    more = command("suggest mix.csv -n 2")
    assert sum(sum(more.numbers(name)) for name in "abc") == pytest.approx(200)


@pytest.mark.parametrize("name", ["runs.csv", "runs.xlsx"])
def test_a_sheet_with_no_runs_gets_the_same_first_ones(command, name):
    first = command(f"init other.csv --maximize yield {SPACE} -n 3").out
    command(f"init {name} --maximize yield {SPACE} -n 0")
    assert command(f"suggest {name} -n 3").out == first


@pytest.mark.parametrize("name", ["runs.csv", "runs.xlsx"])
def test_percentages_stay_percentages(command, name):
    command(f"init {name} --maximize y --param 'load=0..50% step 12.5' -n 2")
    assert command(f"suggest {name}").rows[0]["load"] in ("0%", "12.5%", "25%", "37.5%", "50%")


def test_candidates_bring_their_names(command):
    Path("list.csv").write_text("name,x\n" + "".join(f"c{x},{x / 4}\n" for x in range(30)))
    rows = command("init runs.csv --minimize y --candidates list.csv -n 4").rows
    rows += command("suggest runs.csv -n 2").rows
    assert len({row["name"] for row in rows}) == 6
    assert all(row["name"] == f"c{4 * float(row['x']):.0f}" for row in rows)


def test_an_existing_plan_is_not_replaced(command):
    Path("runs.toml").write_text("# mine")
    command("init runs.csv --maximize y --param a=0..1", status=2)
    assert [path.read_text() for path in Path().iterdir()] == ["# mine"]
