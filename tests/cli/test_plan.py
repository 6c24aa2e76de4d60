from pathlib import Path

import pytest

from kriglet.cli.options import Campaign
from kriglet.cli.plan import save_plan, with_plan
from kriglet.errors import InputError

SAVED = Campaign(
    maximize=["yield"],
    param=['say "°"\\=a,b', "`x=y`=0..1"],
    constraint=["`x=y` < 1"],
    ignore=["cost"],
    blank=["clay=0"],
    seed=3,
)


@pytest.fixture
def sheet(tmp_path):
    save_plan(tmp_path / "runs.csv", SAVED)
    return tmp_path / "runs.csv"


def test_flags_come_back(sheet):
    found = with_plan(sheet, Campaign())
    assert vars(found) == vars(SAVED) | {"input": ['say "°"\\', "x=y"]}


def test_a_flag_overrides_only_its_own_part(sheet):
    found = with_plan(
        sheet, Campaign(minimize=["loss"], param=["`X=Y`=0..2"], ignore=["z"], seed=0)
    )
    assert (found.maximize, found.minimize, found.seed) == (None, ["loss"], 0)
    assert found.param == [SAVED.param[0], "`x=y`=0..2"]
    assert (found.constraint, found.ignore) == (SAVED.constraint, ["cost", "z"])
    assert with_plan(sheet, Campaign(ignore=["x=y"])).param == SAVED.param[:1]


@pytest.mark.parametrize("key", ["constraint", "limit"])
@pytest.mark.parametrize(
    ("saved", "flag", "replaces"),
    [
        ("a + b == 100", "a <= 60", False),
        ("a <= 100", "a >= 50", False),
        ("x1 <= 5", "x2 <= 5", False),
        ("a != 3", "a != 4", False),
        ("2 * a + b <= 9", "3 * a + b <= 9", False),
        ("a + b == 100", "a+b == 90", True),
        ("6 <= pH <= 8", "5.5 <= ph <= 9", True),
        ("s != 'THF' or t <= 65", "s != 'THF' or t <= 60", True),
    ],
)
def test_a_rule_replaces_only_itself_with_other_bounds(tmp_path, key, saved, flag, replaces):
    save_plan(tmp_path / "runs.csv", Campaign(**{key: [saved]}))
    found = with_plan(tmp_path / "runs.csv", Campaign(**{key: [flag]}))
    assert getattr(found, key) == ([flag] if replaces else [saved, flag])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("maximise = 'y'", "Did you mean 'maximize'"),
        ("maximize = [1]", "must be a list"),
        ("seed = true", "whole number"),
        ("[param]\na = [0, 1]", "table of texts"),
        ("maximize = ", "not TOML"),
        pytest.param("seed = " + "9" * 5000, "not TOML", id="endless number"),
        (r'candidates = "\u0000"', "name of a file"),
    ],
)
def test_a_slip_in_the_file_is_named(sheet, text, message):
    Path(sheet).with_suffix(".toml").write_text(text)
    with pytest.raises(InputError, match=f"runs.toml.*{message}"):
        with_plan(sheet, Campaign())
