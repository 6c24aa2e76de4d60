import io
import zipfile
from datetime import datetime

import numpy as np
import openpyxl
import pandas as pd
import pytest
import xlsxwriter
import xlwt

from kriglet.errors import InputError
from kriglet.tables import limits
from kriglet.tables.reading import read_table
from kriglet.tables.results import read_result
from kriglet.tables.values import read_column


def workbook(*sheets, edit=lambda page: None):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for number, rows in enumerate(sheets, start=1):
        page = book.create_sheet(f"page {number}")
        for row in rows:
            page.append(row)
    edit(page)
    book.save(buffer := io.BytesIO())
    return buffer.getvalue()


@pytest.mark.parametrize("suffix", ["xlsx", "ods", "parquet"])
def test_a_frame_reads_back(tmp_path, suffix):
    frame = pd.DataFrame(
        {
            "x": [1.234, np.nan, 3.0],
            "base": ["None", "NA", "KOH"],
            "day": [datetime(2024, 1, day) for day in (1, 2, 3)],
        }
    )
    path = tmp_path / f"runs.{suffix}"
    (frame.to_parquet if suffix == "parquet" else frame.to_excel)(path, index=False)
    table = read_table(path)
    for name in frame:
        np.testing.assert_array_equal(read_column(table, name, None).array, frame[name].to_numpy())


def test_an_old_excel_file_is_read_with_its_dates_merges_and_errors(table_of):
    book = xlwt.Workbook()
    page = book.add_sheet("runs")
    for column, name in enumerate(["x", "base", "day", "y"]):
        page.write(0, column, name)
    page.write_merge(1, 2, 1, 1, "None")
    for row in (1, 2):
        page.write(row, 0, row / 4)
        page.write(row, 2, datetime(2024, 1, row), xlwt.easyxf(num_format_str="yyyy-mm-dd"))
    page.row(2).set_cell_error(3, "#DIV/0!")
    book.save(buffer := io.BytesIO())
    table = table_of(buffer.getvalue(), name="runs.xls")
    x, base, day = (read_column(table, name, None).array for name in ("x", "base", "day"))
    assert (x.tolist(), base.tolist()) == ([0.25, 0.5], ["None", "None"])
    assert day.astype("M8[s]").tolist() == [datetime(2024, 1, 1), datetime(2024, 1, 2)]
    with pytest.raises(InputError, match=r"cell D3.*error"):
        read_result(table, "y", campaign=True)


def test_a_percentage_reads_as_in_csv(table_of):
    def formatted(page):
        for cell, form in {"A2": "0%", "A3": "0.0%", "B2": '0"%"', "C2": "0%"}.items():
            page[cell].number_format = form

    table = table_of(workbook([["a", "b", "c"], [0.45, 45, 0.45], [0.143, 14, 50]], edit=formatted))
    a, b = (read_column(table, name, None) for name in "ab")
    assert (a.array.tolist(), a.spelling, b.spelling) == ([0.45, 0.143], "{}%", "{}")
    with pytest.raises(InputError, match="'50' is not in the same unit as '45%'"):
        read_column(table, "c", None)


def test_a_misspelt_column_is_not_sought_on_a_cover_page(table_of):
    content = workbook([["My project"]], [["x", "Yield (%)"], [1, 2]])
    with pytest.raises(InputError, match=r"Did you mean 'Yield \(%\)'"):
        table_of(content, ["yield"]).find("yield")


def test_numbers_stored_as_text_join_the_others(table_of):
    table = table_of(workbook([["x"], [1.234], ["2,5"], [" 3 "]]))
    assert read_column(table, "x", None).array.tolist() == [1.234, 2.5, 3]


def test_the_sheet_with_the_wanted_columns_is_chosen_and_the_others_named(table_of):
    content = workbook([["Read me"], ["first"]], [[], [None, "x", "y"], [None, 1, 2]])
    table = table_of(content, ["y"])
    assert table.description == "sheet 'page 2'; not 'page 1', which --sheet can choose"
    assert table.place("y", 0).endswith("(cell C3)")
    assert list(table_of(content, sheet="Page 1").columns) == ["Read me"]
    with pytest.raises(InputError, match="Did you mean 'page"):
        table_of(content, sheet="page 3")


def test_a_label_merged_down_rows_belongs_to_each(table_of):
    rows = [["base", "y"], ["KOH", 1], [None, 2]]
    table = table_of(workbook(rows, edit=lambda page: page.merge_cells("A2:A3")))
    assert read_column(table, "base", None).array.tolist() == ["KOH", "KOH"]


@pytest.mark.parametrize(("cell", "message"), [("#DIV/0!", "error"), ("=A3*2", "formula")])
def test_an_error_or_uncalculated_formula_is_not_a_pending_run(table_of, cell, message):
    table = table_of(workbook([["x", "y"], [1, 2], [3, cell]]))
    with pytest.raises(InputError, match=f"cell B3.*{message}"):
        read_result(table, "y", campaign=True)


def test_a_formula_counts_only_once_calculated(table_of):
    def saved(*value):
        with xlsxwriter.Workbook(buffer := io.BytesIO()) as book:
            page = book.add_worksheet()
            page.write_row(0, 0, ["x", "y"])
            page.write(1, 0, 3)
            page.write_formula(1, 1, "=A2*2", None, *value)
        return table_of(buffer.getvalue())

    assert read_result(saved(6), "y", campaign=True).array.tolist() == [6]
    with pytest.raises(InputError, match=r"cell B2.*formula"):
        read_result(saved(), "y", campaign=True)


def test_a_far_off_cell_is_refused_before_the_rectangle_is_allocated(table_of):
    content = workbook([["x"], [1]], edit=lambda page: page.cell(1_000_000, 16_000, "stray"))
    with pytest.raises(InputError, match="workbook cells"):
        table_of(content)


def test_repeated_cells_of_an_ods_file_count_towards_the_limit(table_of):
    row = (
        '<table:table><table:table-row table:number-rows-repeated="90000">'
        '<table:table-cell table:number-columns-repeated="1000" office:value-type="float"/>'
    )
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr("content.xml", row)
    with pytest.raises(InputError, match="90,000,000 workbook cells"):
        table_of(buffer.getvalue())


def test_a_workbook_too_large_when_unpacked_is_refused(table_of, monkeypatch):
    monkeypatch.setitem(limits.LIMITS, "bytes when unpacked", 1000)
    with pytest.raises(InputError, match="unpacked"):
        table_of(workbook([["x"], [1]]))
