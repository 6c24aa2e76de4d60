import os

import openpyxl
import pytest

from kriglet.errors import KrigletError
from kriglet.tables.reading import read_table
from kriglet.tables.values import read_column
from kriglet.tables.writing import append_rows, csv_text, write_table

LABELS = ["=1+1", "+x", "-ve", "@a", "'=quoted", "it's", 'a "b", c', "é"]


@pytest.mark.parametrize("suffix", ["csv", "tsv", "xlsx", "parquet"])
def test_labels_and_numbers_read_back(tmp_path, suffix):
    path = tmp_path / f"next.{suffix}"
    write_table(path, ["=name", "x"], [[label, -0.1 * 3] for label in LABELS])
    table = read_table(path)
    assert read_column(table, "=name", None).array.tolist() == LABELS
    assert read_column(table, "x", None).array == pytest.approx(-0.3, rel=1e-15)


def test_a_formula_stays_text(tmp_path):
    assert csv_text([["=1+1", -1.0, "-1"]]) == "'=1+1,-1,'-1\n"
    write_table(tmp_path / "next.xlsx", ["=A1"], [["=1+1"]])
    page = openpyxl.load_workbook(tmp_path / "next.xlsx").active
    assert [(c.value, c.data_type) for c in page["A"]] == [("=A1", "s"), ("=1+1", "s")]


@pytest.mark.parametrize("encoding", ["utf_8", "utf_8_sig", "cp1252", "utf_16"])
@pytest.mark.parametrize("end", ["\r\n", ""])
def test_appending_keeps_the_bytes_and_the_style(table_of, encoding, end):
    table = table_of(f"a;°C\r\n0,5;x{end}".encode(encoding))
    append_rows(table.path, table.content, [[1.25, "é;"]], table.dialect)
    assert table.path.read_bytes() == 'a;°C\r\n0,5;x\r\n1,25;"é;"\r\n'.encode(encoding)


def test_a_label_that_the_encoding_lacks_adds_nothing(table_of):
    table = table_of("°C,b\n1,x\n".encode("cp1252"))
    with pytest.raises(KrigletError, match="CSV UTF-8"):
        append_rows(table.path, table.content, [[2, "β"]], table.dialect)
    assert table.path.read_bytes() == table.content


def test_a_sheet_saved_meanwhile_is_left_alone(table_of):
    table = table_of("a,y\n1,\n")
    table.path.write_text("a,y\n1,7\n")
    with pytest.raises(KrigletError, match="changed"):
        append_rows(table.path, table.content, [[2, None]], table.dialect)
    assert table.path.read_text() == "a,y\n1,7\n"


def test_a_full_disk_leaves_the_sheet_whole(table_of, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    table = table_of("a,y\n1,2\n")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(KrigletError, match="No space left"):
        append_rows(table.path, table.content, [[2, None]], table.dialect)
    assert [path.read_bytes() for path in table.path.parent.iterdir()] == [table.content]
