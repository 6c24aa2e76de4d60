import json
import re
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import kriglet as kg

ASK = "suggest runs.csv --maximize yield"


def add(path, *lines):
    path.write_text(path.read_text() + "".join(f"{line}\n" for line in lines))


def test_rows_are_ready_to_paste_and_every_column_is_accounted_for(command, runs):
    outcome = command(f"{ASK} -n 3")
    assert outcome.out.splitlines()[0] == runs.read_text().splitlines()[0]
    assert [(row["run"], row["yield"]) for row in outcome.rows] == [
        ("17", ""),
        ("18", ""),
        ("19", ""),
    ]
    assert all(x == round(x, 1) and 0.5 <= x <= 4.8 for x in outcome.numbers("catalyst"))
    roles = [line.split()[1] for line in outcome.err.splitlines()[1:8]]
    assert roles == ["ignored", "input", "input", "input", "input", "result", "ignored"]
    assert command(f"{ASK} -n 3") == outcome


def test_every_format_and_column_order_gives_the_same_runs(command, runs):
    expected, frame = command(ASK).rows, pd.read_csv(runs)
    frame.to_excel("book.xlsx", index=False, startrow=2)
    frame.to_parquet("table.parquet")
    frame.iloc[:, ::-1].to_csv("german.csv", sep=";", decimal=",", index=False, encoding="utf-16")
    for name in ("book.xlsx", "table.parquet", "german.csv"):
        assert command(f"suggest {name} --maximize YIELD").rows == expected


def test_a_sheet_gives_what_a_study_gives(command):
    Path("runs.csv").write_text(
        "x,c,yield\n1,a,2\n3,b,5\n5,a,failed\n7,b,4\n8,a,skipped\n9,a,1\n2,b,\n"
    )
    study = kg.Study({"x": kg.Real(0, 10, step=0.25), "c": ["a", "b"]}, maximize="yield", seed=4)
    for x, c, y in [(1, "a", 2), (3, "b", 5), (5, "a", None), (7, "b", 4), (9, "a", 1)]:
        study.add({"x": x, "c": c}, y, state="done" if y else "failed")
    study.add({"x": 2, "c": "b"}, state="pending")
    outcome = command(f"{ASK} --param 'x=0..10 step 0.25' --param c=a,b --seed 4 -n 2 --json")
    assert [entry["params"] for entry in json.loads(outcome.out)] == [
        t.params for t in study.ask_batch(2)
    ]
    assert "4 done, 1 failed, 1 pending" in outcome.err
    assert "(row 6): skipped" in outcome.err


def test_same_given_constraints_and_limits_hold_together(command, runs):
    frame = pd.read_csv(runs)
    frame.assign(impurity=frame["temperature"] / 100).to_csv(runs, index=False)
    flags = "--same time --given solvent=thf --constraint 'catalyst <= 3' --limit 'impurity <= 0.7'"
    entries = json.loads(command(f"{ASK} -n 3 {flags} --json").out)
    settings = pd.DataFrame(entry["params"] for entry in entries)
    assert (settings["time"].nunique(), set(settings["solvent"])) == (1, {"THF"})
    assert settings["catalyst"].max() <= 3
    assert settings["temperature"].max() <= 72
    for entry in entries:
        impurity = entry["predictions"]["impurity"]
        assert impurity["mean"] == pytest.approx(entry["params"]["temperature"] / 100, abs=0.02)
        assert 0 < entry["chance"] <= 1


def test_a_terminal_shows_predictions(command, runs, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    monkeypatch.setenv("COLUMNS", "120")
    outcome = command(ASK)
    assert "yield expected (95%)" in outcome.out
    assert "To keep these runs" in outcome.err

    monkeypatch.setenv("COLUMNS", "32")
    narrow = command(ASK).out
    assert max(map(len, re.sub(r"\x1b\[[0-9;]*m", "", narrow).splitlines())) <= 32
    assert all(title in narrow for title in ("temperature", "solvent", "yield expected (95%)"))


def test_results_typed_into_the_last_output_are_not_overwritten(command, runs):
    command(f"{ASK} -o next.csv")
    command(f"{ASK} -o next.csv")
    pd.read_csv("next.csv").assign(**{"yield": 71.5}).to_csv("next.csv", index=False)
    assert "would be lost" in command(f"{ASK} -o next.csv", status=2).err
    add(Path("next.csv"), "Average,,,,,71.5,")
    assert "would be lost" in command(f"{ASK} -o next.csv", status=2).err
    assert "71.5" in Path("next.csv").read_text()


def test_appended_rows_are_spelt_as_the_others(command):
    original = "ratio;T;gas;yield\r\n10%;20,5 °C;N2;1\r\n45%;31 °C;N2;2,5".encode("cp1252")
    Path("runs.csv").write_bytes(original)
    command(f"{ASK} --given ratio=0.2 --given T=25.5 --input gas --append")
    assert Path("runs.csv").read_bytes() == original + "\r\n20%;25,5 °C;N2;\r\n".encode("cp1252")


def test_a_column_with_its_own_decimal_mark_keeps_it(command):
    Path("runs.csv").write_text("a;b;yield\n0,5;1.5;1,5\n0,7;2.5;2,5\n")
    command(f"{ASK} --given a=0.6 --given b=1.75 --append")
    assert Path("runs.csv").read_text().endswith("0,6;1.75;\n")


def test_a_workbook_is_never_rewritten(command, runs):
    pd.read_csv(runs).to_excel("runs.xlsx", index=False)
    before = Path("runs.xlsx").read_bytes()
    assert "-o next.xlsx" in command("suggest runs.xlsx --maximize yield --append", status=2).err
    asked = command("suggest runs.xlsx --maximize yield -o next.xlsx")
    assert pd.read_excel("next.xlsx", engine="openpyxl")["time"].tolist() == asked.numbers("time")
    assert Path("runs.xlsx").read_bytes() == before


def test_an_undeclared_label_stops_and_the_flag_offered_mends_it(command, runs):
    command(f"{ASK} --save")
    add(runs, "17,80,4,3,tolune,50,")
    error = command("suggest runs.csv", status=2).err
    assert "(cell E18): 'tolune' is not a declared label. Did you mean 'toluene'?" in error
    command("suggest runs.csv " + error.split("add ")[-1].rstrip(".\n"))
    assert "4 labels" in command("suggest runs.csv").err


@pytest.mark.parametrize(("flags", "status"), [("", 2), ("--param temperature=40..120", 0)])
def test_a_far_off_cell_is_named_and_never_widens_the_search(command, runs, flags, status):
    add(runs, "17,850,4,3,THF,70,")
    assert "(cell B18): '850' is far outside" in command(f"{ASK} {flags}", status).err


@pytest.mark.parametrize(
    ("flags", "total"),
    [
        ("", 100),
        ("--constraint 'a <= 30' --constraint '2 * a + b + `c (%)` <= 125'", 100),
        ("--constraint 'a + b == 100 - `c (%)`'", 100),
        ("--constraint 'A + B + `c (%)` == 90'", 90),
    ],
)
def test_a_mixture_keeps_its_total(command, flags, total):
    rows = "".join(
        f"{t},{a},{b},{100 - a - b},{a * b}\n"
        for t, a, b in [(1, 10, 20), (3, 30, 35), (2, 50, 10), (1, 20, 50), (5, 5, 5)]
    )
    Path("runs.csv").write_text(f"t,a,b,c (%),yield\n{rows}")
    for line in (f"{ASK} {flags} --save", "suggest runs.csv"):
        (row,) = command(line).rows
        assert sum(float(row[name]) for name in ("a", "b", "c (%)")) == total


def test_rules_take_names_in_any_letter_case(command, runs):
    outcome = command(f"{ASK} --constraint 'TIME <= 2' --limit 'Yield >= 20' -n 2")
    assert max(outcome.numbers("time")) <= 2


@pytest.mark.parametrize(
    ("flags", "agree"),
    [
        ("--param 'load=1..5% step 1' --limit 'impurity <= 0.5%'", True),
        ("--param 'load=0.01..0.05 step 0.01' --limit 'impurity <= 0.005'", True),
        ("--param load=1..5", False),
        ("--given load=2", False),
        ("--constraint 't > 3 or load <= 2'", False),
        ("--limit 'impurity <= 0.5'", False),
        ("--limit 'yield >= 30%'", False),
    ],
)
def test_percentages_in_flags_and_cells_are_never_a_hundred_times_apart(command, flags, agree):
    Path("runs.csv").write_text("t,load,yield,impurity\n1,1%,20,0.2%\n5,2%,50,0.4%\n3,5%,60,0.9%\n")
    line = f"{ASK} --json {flags}" + " --ignore impurity" * ("impurity" not in flags)
    if agree:
        (entry,) = json.loads(command(line).out)
        assert entry["params"]["load"] in (0.01, 0.02, 0.03, 0.04, 0.05)
        assert entry["chance"] < 1
    else:
        assert "Write both in one unit" in command(line, status=2).err


def test_candidates_are_named_and_must_be_in_the_sheets_units(command):
    Path("runs.csv").write_text("time,yield\n1 h,3\n2 h,4\n")
    Path("list.csv").write_text("name,time\nshort,1 h\nlong,3 h\n")
    assert "From list.csv, row 3 (long)." in command(f"{ASK} --candidates list.csv").err
    Path("list.csv").write_text("time\n30 min\n90 min\n")
    assert "up to 90 min" in command(f"{ASK} --candidates list.csv", status=2).err


def test_a_gap_in_a_finished_run_asks_what_it_means(command, runs):
    add(runs, "17,80,4,,THF,5,", "18,90,,,,,", "19,,,,,,", "20,70,3,2,THF,,")
    assert "--blank catalyst=0" in command(ASK, status=2).err
    said = command(f"{ASK} --blank catalyst=0").err
    assert "0..4.8 step 0.1" in said
    assert "(rows 19-20): some settings, and no result" in said


def test_old_pending_rows_get_a_word_and_can_be_ignored(command, runs):
    frame = pd.read_csv(runs)
    frame.loc[2:7, "yield"] = np.nan
    frame.to_csv(runs, index=False)
    frame.dropna(subset="yield").to_csv("finished.csv", index=False)
    assert "6 older rows have no result (rows 4-9)" in command(ASK).err
    space = "--param temperature=40..120 --param time=1..8 --param catalyst=0.5..5 --json"
    ignoring = command(f"{ASK} {space} --ignore-pending").out
    assert ignoring == command(f"suggest finished.csv --maximize yield {space}").out


def test_candidates_are_chosen_once_each_until_none_is_left(command):
    Path("list.csv").write_text("base,x\nKOH,1\nKOH,2.5\nNone,1\nNone,7\n")
    Path("runs.csv").write_text("x,base,yield\n1,koh,3\n2.5,KOH,4\n")
    outcome = command(f"{ASK} --candidates list.csv -n 3 --append")
    assert {(row["x"], row["base"]) for row in outcome.rows} == {("1", "None"), ("7", "None")}
    assert "Only 2 of 3" in outcome.err
    assert "has been tried" in command(f"{ASK} --candidates list.csv", status=2).err


def test_what_is_given_need_not_be_in_the_list_of_candidates(command, runs):
    Path("list.csv").write_text("temperature,time,catalyst\n80,2,3\n90,4,3\n")
    assert "--given solvent=VALUE" in command(f"{ASK} --candidates list.csv", status=2).err
    (row,) = command(f"{ASK} --candidates list.csv --given solvent=THF").rows
    assert [row[name] for name in ("temperature", "time", "catalyst", "solvent")] in (
        ["80", "2", "3", "THF"],
        ["90", "4", "3", "THF"],
    )


def test_plot_writes_a_figure(command, runs):
    command(f"{ASK} --plot view.svg")
    assert "<svg" in Path("view.svg").read_text("utf-8")
