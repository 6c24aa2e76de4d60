import random

import pytest

from kriglet.errors import InputError, KrigletError
from kriglet.tables import limits
from kriglet.tables.values import read_column

CLEAN = "Temp (°C),solvent,yield\n20.5,éther,1200.5\n40,None,-3\n60,éther,0.25\n"
EXPECTED = {
    "Temp (°C)": [20.5, 40, 60],
    "solvent": ["éther", "None", "éther"],
    "yield": [1200.5, -3, 0.25],
}
SEMICOLONS = CLEAN.replace(",", ";")
HEADER, BODY = CLEAN.split("\n", 1)
FORMS = {
    "clean": CLEAN,
    "byte-order mark": CLEAN.encode("utf_8_sig"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "UTF-16 with tabs": CLEAN.replace(",", "\t").encode("utf_16"),
    "Windows line ends": CLEAN.replace("\n", "\r\n"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "semicolons": SEMICOLONS,
    "bars": CLEAN.replace(",", "|"),
    "decimal commas": SEMICOLONS.replace(".", ","),
    "thousands points": SEMICOLONS.replace(".", ",").replace("1200", "1.200"),
    "thousands spaces": SEMICOLONS.replace(".", ",").replace("1200", "1\u00a0200"),
    "thousands commas": CLEAN.replace("1200.5", '"1,200.5"'),
    "sep line": "sep=;\n" + SEMICOLONS,
    "title": 'Screen of March\n"two\nlines"\n\n' + CLEAN,
    "title that is a column's name": "yield,,\n" + CLEAN,
    "export details": "Exported,2024-01-31\nVersion,2\n\n" + CLEAN,
    "group names": "Settings,Settings,Results\n" + CLEAN,
    "units": f"{HEADER}\n°C,-,mg\n{BODY}",
    "blank rows": CLEAN.replace("\n", "\n,,\n\n  \n"),
    "empty columns": CLEAN.replace("\n", ",,,\n"),
    "empty cells beyond the header": f"{HEADER}\n" + BODY.replace("\n", ",,\n"),
    "empty first column": "".join(f",{line}\n" for line in CLEAN.splitlines()),
    "spaces": CLEAN.replace(",", " , "),
    "another letter case": CLEAN.replace("60,éther", "60,ÉTHER"),
    "separate accent": CLEAN.replace("60,éther", "60,e\u0301ther"),
    "true minus": CLEAN.replace("-3", "\u22123"),
    "units in cells": CLEAN.replace(".5,é", ".5 °C,é").replace("0,", "0 °C,"),
    "header pasted in again": CLEAN.replace("\n60", f"\n{HEADER}\n60"),
    "footnote": CLEAN + "* measured twice\n",
    "code fence": f"```csv\n{CLEAN}```\n",
}


def contents(table):
    return {name: read_column(table, name, None).array.tolist() for name in table.columns}


@pytest.mark.parametrize("form", FORMS)
def test_a_saved_form_reads_as_the_clean_one(table_of, form):
    assert contents(table_of(FORMS[form], ["YIELD"])) == EXPECTED


def test_every_row_is_data_or_named_in_a_note(table_of):
    table = table_of(
        "Title\na,b,y\nmm,s,g\n1,2,3\n\n4,5,6\n7,8,9\nsee the log\n", skip_rows=(range(6, 7),)
    )
    assert table.rows.tolist() == [4, 7]
    assert table.notes == (
        "Left out 1 row (row 1): above the header.",
        "Left out 1 row (row 3): units.",
        "Left out 1 row (row 6): --skip-rows.",
        "Left out 1 row (row 5): empty.",
        "Left out 1 row (row 8): only a note.",
    )


@pytest.mark.parametrize("result", ["failed", "<0.1", "#DIV/0!", "n.d.", "", "n/a"])
def test_a_first_run_with_no_number_is_not_taken_for_units(table_of, result):
    table = table_of(f"ligand,y\nXPhos,{result}\nSPhos,2\nPPh3,3\n", ["y"])
    assert table.rows.tolist() == [2, 3, 4]


def test_one_column_of_decimal_commas(table_of):
    assert contents(table_of("x\n1,5\n2,25\n3\n")) == {"x": [1.5, 2.25, 3]}


def test_columns_with_one_name_or_none_are_told_apart_by_their_letters(table_of):
    assert list(table_of(",a,a,y\n0,1,2,3\n").columns) == ["[A]", "a [B]", "a [C]", "y"]


def test_blank_and_missing_say_what_cells_mean(table_of):
    table = table_of("a;b\n1,5;x\n;-\n-;\n", missing=("-",), blank={"A": "0.125", "b": "none"})
    assert contents(table) == {"a": [1.5, 0.125, 0.125], "b": ["x", "none", "none"]}


def test_a_named_encoding_replaces_the_usual_ones(table_of):
    table = table_of("温度,y\n1,2\n".encode("shift_jis"), encoding="shift_jis")
    assert list(table.columns) == ["温度", "y"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("1,2\n3,4\n", "row 1 holds numbers"),
        ("a,y\n1,2\n1,5,3\n", "row 3 has more cells than the header"),
        ("a,y\n" + "1,2\n" * 300 + "1,5,3\n", "row 302 has more cells than the header"),
        ('a,y\n1,2\n"3,4\n5,6\n', "row 3: a cell never ends"),
        ('a,b,y\n1,x,2\n2,",3\n3,",4\n', "row 3, column 'b'.*stray quote"),
        (",a,y\nmin,0,\nmax,9,\n,1,2\n", r"\('min', 'max'\).*--skip-rows 2-3"),
        ("run,a,y\n1,1,2\n2,3,4\nAverage,2,3\n", "--skip-rows 4"),
        ("base,a,y\nKOH,1,2\nKOH,3,4\nTotal,4,6\n", "--skip-rows 4"),
        ("a,b,y\n20-120,0 to 1,\n1,2,3\n4,5,6\n", "row 2: text.*--skip-rows 2"),
        ("a,b,y\nmm,s,g\nby hand,timer,\n1,2,3\n4,5,6\n", "--skip-rows 3"),
        ("n,base,y\n1,KOH,2\n2,KOH,4\n,Average,3\n", "--skip-rows 4"),
        ("a,y\n1,2\n".encode("utf_16_le"), "--encoding"),
        (b"a,y\n\x81\xff,2\n", "--encoding"),
        (b"PK\x03\x04 and no more", "cannot be opened as a workbook"),
    ],
)
def test_what_cannot_be_read_is_refused_by_row(table_of, content, message):
    with pytest.raises(InputError, match=message):
        table_of(content, ["y"])


def test_low_and_high_can_be_labels(table_of):
    table = table_of("speed,y\nlow,1\nmedium,2\nmedium,3\nhigh,4\n", ["y"])
    assert contents(table)["speed"] == ["low", "medium", "medium", "high"]


def test_a_total_among_labels_is_a_label_only_on_the_users_word(table_of):
    text = "reflux,y\nnone,1\npartial,2\ntotal,3\n"
    with pytest.raises(InputError, match="--label reflux"):
        table_of(text, ["reflux"])
    assert len(table_of(text, labelled=["reflux"])) == 3


def test_a_misspelt_column_gets_the_nearest(table_of):
    with pytest.raises(InputError, match="Did you mean 'yield'"):
        table_of(CLEAN, ["yeild"]).find("yeild")


@pytest.mark.parametrize("what", ["bytes", "rows", "columns", "cells", "labels in one column"])
def test_a_table_past_a_limit_is_refused(table_of, monkeypatch, what):
    monkeypatch.setitem(limits.LIMITS, what, 1)
    with pytest.raises(InputError, match="at most 1"):
        contents(table_of(CLEAN))


def test_damaged_files_raise_only_kriglet_errors(table_of):
    rng = random.Random(0)
    pieces = [*(bytes([b]) for b in b',;\t"\n\r .-%e09\x00\xff'), b"#N/A", b"1/2/03", b"min"]
    read = 0
    for form in [*FORMS.values()] * 8:
        content = bytearray(form if isinstance(form, bytes) else form.encode())
        for _ in range(rng.randint(1, 4)):
            start = rng.randrange(len(content))
            content[start : start + rng.randint(0, 3)] = rng.choice(pieces)
        try:
            table = table_of(bytes(content), ["yield"])
            assert all(len(column) == len(table) for column in contents(table).values())
            read += 1
        except KrigletError:
            pass
    assert read > 20
