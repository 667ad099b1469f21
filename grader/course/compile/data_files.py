"""The data files of a variable exercise: CSV columns under a header, a CSV matrix, or text."""

import csv
import io
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from grader.course.specs import DataLayout


def serialize_data_file(layout: DataLayout, values: Mapping[str, Any]) -> bytes:
    """Return a file that holds the inputs that `layout` names, taken from `values`."""
    if isinstance(layout, str):
        value = values[layout]
        if isinstance(value, str):
            return value.encode()
        rows = np.reshape(value, (len(value), -1)).tolist()
    else:
        columns = (np.asarray(values[name]).tolist() for name in layout)
        rows = [layout, *zip(*columns, strict=True)]
    buffer = io.StringIO()
    csv.writer(buffer, lineterminator="\n").writerows(rows)
    return buffer.getvalue().encode()


def parse_data_file(layout: DataLayout, content: bytes, is_text: bool) -> dict[str, Any]:
    """Return the inputs in `content` by name. If `is_text`, the one input is the whole text.

    Raise ValueError unless `content` is in the format that `serialize_data_file` gives `layout`.
    """
    text = content.decode("utf-8-sig")
    if isinstance(layout, str) and is_text:
        return {layout: text}
    rows = [row for row in csv.reader(io.StringIO(text, newline=None)) if any(row)]
    if isinstance(layout, str):
        _check_rows(rows, header_row_count=0)
        return {layout: np.squeeze([_parse_cells(row) for row in rows])}
    if rows[:1] != [layout]:
        raise ValueError(f"its first line must be {','.join(layout)}")
    _check_rows(rows, header_row_count=1)
    columns = zip(*rows[1:], strict=True)
    return dict(zip(layout, map(_parse_cells, columns), strict=True))


def _check_rows(rows: list[list[str]], header_row_count: int) -> None:
    """Raise ValueError unless `rows` have equal lengths and outnumber `header_row_count`."""
    if len(rows) <= header_row_count:
        raise ValueError("it has no data")
    for row in rows:
        if len(row) != len(rows[0]):
            raise ValueError(f"the line {','.join(row)[:60]!r} does not have {len(rows[0])} values")


def _parse_cells(cells: Sequence[str]) -> list[Any]:
    """Return `cells` as integers if all are, else as floats if all are, else as strings."""
    for number_type in (int, float):
        try:
            return list(map(number_type, cells))
        except ValueError:
            continue
    return list(cells)
