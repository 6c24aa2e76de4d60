from datetime import datetime

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kriglet.errors import InputError
from kriglet.tables.numerals import numeral
from kriglet.tables.results import marked, read_counts, read_result, read_yes_no
from kriglet.tables.values import read_column


def values(table, kind=None, known=()):
    return read_column(table, "x", kind, known).array.tolist()


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["45%", "14.3 %", "0"], [0.45, 0.143, 0]),
        (["1,234", "1,234,567"], [1234, 1234567]),
        (["1,234", "0,5"], [1.234, 0.5]),
        (["1.234", "2.500,5"], [1234, 2500.5]),
        (["1.234", "2.500"], [1.234, 2.5]),
        (["1'234.5", "12,34,567"], [1234.5, 1234567]),
        (["1,5E-3", "2e2"], [0.0015, 200]),
        (["$1,200.50", "-$3"], [1200.5, -3]),
        (["5mg", "7.5 mg"], [5, 7.5]),
        (["１２", "+.5"], [12, 0.5]),
    ],
)
def test_numbers_as_people_write_them(column_of, cells, expected):
    assert values(column_of(cells)) == expected


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(st.integers(-(10**12), 10**12), st.sampled_from([",.", ".,", " ,", "'."]))
def test_a_formatted_number_reads_back(cents, marks):
    found = numeral(f"{cents / 100:,.2f}".translate(str.maketrans(",.", marks)))
    assert found.mark == marks[1]
    assert (found.point if marks[1] == "." else found.comma) == cents / 100


@pytest.mark.parametrize(
    "typo",
    ["12..5", "<0.1", "1O", "ca 5", "5 g", "10³", "inf", "1e999", "2,5", "45%", "None", "1 2"],
)
def test_one_typo_is_reported_by_cell(column_of, typo):
    with pytest.raises(InputError, match=r"runs.csv, row 4, column 'x' \(cell B4\)"):
        values(column_of(["1.5", "2.5", typo, "3.5"]))


@pytest.mark.parametrize(
    ("cells", "separator"),
    [(["1,234", "12"], ","), (["1.234", "12"], ";"), (["1,234", "1.5", "2.5"], ",")],
)
def test_an_ambiguous_number_names_the_flag_that_settles_it(column_of, cells, separator):
    with pytest.raises(InputError, match=r"cell B2.*--decimal point.*--decimal comma"):
        values(column_of(cells, separator))


def test_the_flag_or_another_column_settles_the_decimal_mark(column_of, table_of):
    assert values(column_of(["1,234"], decimal=",")) == [1.234]
    assert values(column_of(["1,234"], decimal=".")) == [1234]
    assert values(column_of(["1.234"], ";", decimal=",")) == [1234]
    assert values(table_of("a;x\n0,5;1.234\n")) == [1234]


def test_not_available_is_a_gap_among_numbers_and_a_label_among_labels(column_of):
    np.testing.assert_equal(values(column_of(["1", "NA", "2"])), [1, np.nan, 2])
    assert values(column_of(["EU", "NA", "None", ""])) == ["EU", "NA", "None", None]


@pytest.mark.parametrize("labels", [["1a", "2a", "3b"], ["316L", "304L"], ["17/17", "17/0"]])
def test_codes_are_labels(column_of, labels):
    assert values(column_of(labels)) == labels


def test_labels_take_their_usual_or_declared_spelling(column_of):
    table = column_of(["thf", "THF", "THF.", "THF", "Co", "CO"])
    assert values(table) == ["THF"] * 4 + ["Co"] * 2
    assert values(table, "label", ["Thf", "Co", "CO"]) == ["Thf"] * 4 + ["Co", "CO"]
    assert values(column_of(["1.0", "02"]), "label", ["01", "2"]) == ["01", "2"]
    assert values(column_of(["007", "1.10", "1.1"]), "label") == ["007", "1.10", "1.1"]


def test_a_lone_near_miss_is_remarked_on(column_of):
    found = read_column(column_of(["ethanol"] * 3 + ["ethanl", "water"]), "x", None)
    assert found.remarks == ("is 'ethanl' a slip for 'ethanol'?",)


@pytest.mark.parametrize(
    "spelling",
    [
        *("%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%d-%m-%Y", "%d %b %Y"),
        *("%d-%b-%y", "%B %d, %Y", "%a, %d %B %Y", "%Y-%m", "%b %Y", "%Y-%m-%dT%H:%M:%SZ"),
        *("%m/%d/%Y %I:%M %p", "%d.%m.%Y %H:%M:%S", "%Y-%m-%d %H:%M"),
    ],
)
def test_dates_agree_with_strptime(column_of, spelling):
    texts = [d.strftime(spelling) for d in (datetime(2024, 2, 1, 0, 5), datetime(1999, 1, 31, 15))]
    found = read_column(column_of(texts), "x", None).array.astype("datetime64[s]")
    assert found.tolist() == [datetime.strptime(text, spelling) for text in texts]


def test_times_in_zones_are_compared_as_instants(column_of):
    first, second = values(column_of(["2024-03-31T01:00+01:00", "2024-03-31T02:00+02:00"]))
    assert first == second


def test_day_and_month_are_never_guessed(column_of):
    cells = ["01/01/2024", "01/02/2024"]
    with pytest.raises(InputError, match=r"cell B3.*--dates dmy"):
        values(column_of(cells))
    assert read_column(column_of(cells, dates="dmy"), "x", None).array[1] == np.datetime64(
        "2024-02"
    )


@pytest.mark.parametrize("bad", ["2024-02-30", "soon", "2024-01-03T10:00Z"])
def test_a_bad_date_is_reported_by_cell(column_of, bad):
    with pytest.raises(InputError, match="cell B"):
        values(column_of(["2024-01-01", "2024-01-02", bad]))


def test_a_result_says_what_became_of_the_run(column_of):
    table = column_of(["1.5", "", "Failed", "skipped"])
    np.testing.assert_equal(read_result(table, "x", campaign=True).array, [1.5, *[np.nan] * 3])
    assert marked(table, ["x"], "failed").tolist() == [False, False, True, False]


@pytest.mark.parametrize("cell", ["#DIV/0!", "#N/A", "#WERT!", "n/a", "NaN", "-"])
def test_a_doubtful_result_is_not_a_pending_run(column_of, cell):
    with pytest.raises(InputError, match="cell B3"):
        read_result(column_of(["1.5", cell]), "x", campaign=True)


@pytest.mark.parametrize("cells", [["Yes", "no"], ["TRUE", "FALSE"], ["1", "0"], ["ok", "failed"]])
def test_yes_is_one(column_of, cells):
    np.testing.assert_equal(read_yes_no(column_of([*cells, ""]), "x").array, [1, 0, np.nan])


def test_a_third_outcome_and_a_fractional_count_are_refused_by_cell(column_of):
    with pytest.raises(InputError, match=r"cell B4.*third outcome"):
        read_yes_no(column_of(["yes", "no", "maybe", "yes", "no"]), "x")
    with pytest.raises(InputError, match=r"cell B3.*not a count.*See also row 4"):
        read_counts(column_of(["1", "2.5", "-1"]), "x")
