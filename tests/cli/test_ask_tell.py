import json

import pytest

import kriglet as kg
from kriglet.cli import main

START = ["--maximize", "yield", "--param", "x=0..1", "--param", "solvent=water,THF"]


@pytest.fixture
def kriglet(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def call(command, *arguments, status=0):
        assert main([command, "study.db", *arguments]) == status
        captured = capsys.readouterr()
        return captured.err if status else captured.out

    return call


def test_a_round_of_asking_and_telling(kriglet):
    first = json.loads(kriglet("ask", *START, "--json"))
    assert kriglet("ask", "--expires", "4h").startswith("number,x,solvent")
    batch = json.loads(kriglet("ask", "-n", "2", "--given", "solvent=THF", "--json"))
    assert [(t["number"], t["params"]["solvent"]) for t in batch] == [(2, "THF"), (3, "THF")]
    kriglet("tell", "0", "-1.5e-3", "--noise", "0.1")
    kriglet("tell", "1", "--failed", "--reason", "spilt")
    kriglet("tell", "2", '{"yield": 20, "vial": "B2"}')
    kriglet("tell", "2", "yield=2", "--amend")
    kriglet("tell", "3", "--retract")

    trials = kg.Study.open("study.db").trials
    assert trials[0].params == first["params"]
    assert trials[1].expires - trials[1].asked == pytest.approx(4 * 3600)
    assert [(t.state, t.results, t.noise, t.reason) for t in trials] == [
        ("done", {"yield": -1.5e-3}, {"yield": 0.1}, None),
        ("failed", {}, {}, "spilt"),
        ("done", {"yield": 2, "vial": "B2"}, {}, None),
        ("retracted", {}, {}, None),
    ]


def test_one_param_overrides_only_itself(kriglet):
    kriglet("ask", *START)
    params = json.loads(kriglet("ask", "--param", "x=5..6", "--json"))["params"]
    assert params["x"] >= 5
    assert params["solvent"] in ("water", "THF")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["0"], "just one of"),
        (["0", "1", "--failed"], "just one of"),
        (["0", ""], "Cannot read"),
        (["0", "1,5"], "Cannot read"),
        (["0", "1", "2"], "Cannot read"),
        (["0", "--faild"], "Cannot read '--faild'"),
        (["0", "yeild=1"], "Did you mean 'yield'"),
        (["5", "1"], "no trial 5"),
    ],
)
def test_a_mistake_in_telling_changes_nothing(kriglet, arguments, message):
    kriglet("ask", *START)
    assert message in kriglet("tell", *arguments, status=2)
    assert kg.Study.open("study.db").trials[0].state == "pending"


def test_neither_makes_a_file_unasked(kriglet, tmp_path):
    assert "no study at" in kriglet("ask", status=2)
    assert "no study at" in kriglet("tell", "0", "1", status=2)
    assert not list(tmp_path.iterdir())


def test_a_stored_rule_is_not_dropped_in_silence(command):
    command("ask study.db --maximize y --param x=0..1 --constraint 'x < 0.9' --limit 'z < 1'")
    assert "force: 'x < 0.9'." in command("ask study.db --constraint 'x > 0.1'").err
