import csv
import io
import shlex
from dataclasses import dataclass
from pathlib import Path

import pytest

from kriglet.cli import main

EXAMPLE = Path(__file__).parents[2] / "examples" / "reaction.csv"


@dataclass(frozen=True)
class Outcome:
    out: str
    err: str

    @property
    def rows(self):
        return list(csv.DictReader(io.StringIO(self.out)))

    def numbers(self, name):
        return [float(row[name]) for row in self.rows]


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Run a command line in an empty folder, and check its exit status."""
    monkeypatch.chdir(tmp_path)

    def run(line, status=0):
        found = main(shlex.split(line))
        outcome = Outcome(*capsys.readouterr())
        assert found == status, outcome.err
        return outcome

    return run


@pytest.fixture
def runs(tmp_path):
    """The example sheet, as runs.csv in that folder."""
    path = tmp_path / "runs.csv"
    path.write_text(EXAMPLE.read_text())
    return path
