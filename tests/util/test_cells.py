"""The text and numbers of spreadsheet cells."""

import pytest

from grader.util.cells import escape_formula, format_cell_number, parse_max_points, scale_to_points


@pytest.mark.parametrize("cell", ["=1+1", "+A1", "-2+3", "@SUM(A1)", "  =1", "\tx", "\r=1", "＝1"])
def test_formulas_are_escaped(cell):
    assert escape_formula(cell) == f"'{cell}"


@pytest.mark.parametrize("cell", ["", "Noa", "-", "-2.5", "007", "noa@example.edu", "#00123"])
def test_other_cells_are_unchanged(cell):
    assert escape_formula(cell) == cell


@pytest.mark.parametrize(
    ("cell", "expected"),
    [("20", 20), ("7,5", 7.5), ("0.125", 0.125), ("1,000.00", 1000), ("1.000,5", 1000.5)],
)
def test_max_points_may_use_either_decimal_separator(cell, expected):
    assert parse_max_points(cell, "HW") == expected


@pytest.mark.parametrize(
    ("fraction", "max_points", "expected"),
    [(0, 10, "0"), (1, 100, "100"), (2 / 3, 10, "6,67"), (1, 0.125, "0,125"), (1, 2000, "2000")],
)
def test_a_score_is_scaled_and_rounded(fraction, max_points, expected):
    assert format_cell_number(scale_to_points(fraction, max_points), ",") == expected
