import csv
import random
import re
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest
import xlsxwriter

from kriglet.cli import COMMANDS
from kriglet.cli.campaign import open_sheet
from kriglet.cli.options import Campaign
from kriglet.cli.output import print_json, say
from kriglet.errors import KrigletError


def test_help_loads_no_heavy_library():
    code = "import sys; from kriglet.cli import main; main(['--help']); print(sorted(sys.modules))"
    printed = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
    assert "suggest" in printed
    assert not re.search(r"'(scipy|pandas|numpy)'", printed)


@pytest.mark.parametrize("name", COMMANDS)
def test_every_flag_is_in_the_manual(command, name):
    docs = Path(__file__).parents[2] / "docs"
    manual = "".join((docs / page).read_text("utf-8") for page in ("commands.md", "unattended.md"))
    flags = set(
        re.findall(r"^  (?:-\w, )?(--[a-z-]+)", command(f"{name} --help").out, re.MULTILINE)
    )
    assert flags
    assert {flag for flag in flags if not re.search(rf"{flag}\b", manual)} == set()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("suggest nowhere.csv --maximize y", "nowhere.csv: No such file"),
        ("suggest runs.csv", "--maximize COLUMN"),
        ("suggest runs.csv --maximize yeild", "Did you mean 'yield'"),
        ("suggest runs.csv --maximize yield --minimize yield", "yield"),
        ("suggest runs.csv --maximize yield --input yield", "two roles"),
        ("suggest runs.csv --maximize yield --ignore time --param time=1..9", "two roles"),
        ("suggest runs.csv --maximize yield --noise yield", "two roles"),
        ("suggest runs.csv --maximize yield -n 0", "-n"),
        ("suggest runs.csv --maximize yield --skip-rows 5-3", "--skip-rows takes"),
        ("suggest runs.csv --maximize yield --encoding klingon", "no encoding"),
        ("suggest runs.csv --maximize yield --decimal dot", "--decimal takes"),
        ("suggest runs.csv --maximize yield --given solvent=water", "no solvent label 'water'"),
        ("suggest runs.csv --maximize yield --constraint 'time > 99'", "time > 99"),
        ("suggest runs.csv --maximize yield --constraint 'yield > 9'", "Use --limit"),
        ("suggest runs.csv --maximize yield --limit 'time <= 4'", "use --constraint"),
        ("suggest runs.csv --maximize yield -o next.doc", "end its name"),
        ("suggest runs.csv --maximize yield -o ./runs.csv", "would replace the input"),
        ("suggest runs.csv --maximize yield -o gone/next.csv", "no folder"),
        ("status runs.csv --maximize yield -o runs.csv", "would replace the input"),
        ("fit runs.csv", "--target"),
        ("fit runs.csv --target solvent", "cell E2"),
        ("fit runs.csv --target yield --likelihood gamma", "no likelihood 'gamma'"),
        ("fit runs.csv --target yield -o runs.csv", "would replace the input"),
        ("fit runs.csv --target yield -o fit.csv", "fit.kriglet"),
        ("predict runs.csv runs.csv", "runs.csv"),
        ("init runs.csv --maximize y --param a=0..1", "never replaces"),
        ("init new.csv --maximize y", "--param"),
    ],
)
def test_a_mistake_is_named_and_changes_nothing(command, runs, line, message):
    before = runs.read_bytes()
    outcome = command(line, status=2)
    assert message in outcome.err.split("Error:")[1]
    assert outcome.out == ""
    assert [path.read_bytes() for path in runs.parent.iterdir()] == [before]


@pytest.mark.filterwarnings("ignore::kriglet.errors.KrigletWarning")
@pytest.mark.parametrize("workbook", [False, True])
def test_any_cells_give_a_campaign_or_a_kriglet_error(runs, workbook):
    odd = ["", "-", "1e308", "1e-320", "9" * 400, "5%", "1,234", "failed", "#N/A", "{}", "min", 0]
    odd += ["5 °C", "31/12/2024", "1:30", '"', "yield", "=1+1", "\n", 1e308, -1, True]
    rng, clean, opened = random.Random(0), runs.read_text().splitlines(), 0
    for _ in range(60):
        rows = list(csv.reader(clean))
        for _ in range(rng.randint(1, 3)):
            rng.choice(rows)[rng.randrange(7)] = rng.choice(odd)
        if workbook:
            with xlsxwriter.Workbook(runs) as book:
                page = book.add_worksheet()
                for number, row in enumerate(rows):
                    page.write_row(number, 0, row)
        else:
            with runs.open("w", encoding="utf-8", newline="") as file:
                csv.writer(file).writerows(rows)
        with suppress(KrigletError):
            sheet = open_sheet(runs, Campaign(maximize=["yield"]))
            assert len(sheet.study.trials) == len(sheet.table)
            opened += 1
    assert opened > 5


def test_a_cell_cannot_command_the_terminal(capsys):
    say("\x1b[2Jname")
    assert capsys.readouterr().err == "\\x1b[2Jname\n"


def test_json_is_strict(capsys):
    print_json({"a": [float("nan"), float("inf"), 1.5]})
    assert "".join(capsys.readouterr().out.split()) == '{"a":[null,null,1.5]}'
