"""The script that `workbook.read_sheets` runs: `python workbook_reader.py MAX_CELL_COUNT`.

It reads a workbook from standard input, and prints JSON: the rows of each sheet by title, an
error message, or null if the sheets span too many cells.
"""

import io
import json
import sys
from contextlib import suppress

from python_calamine import CalamineWorkbook, SheetVisibleEnum

MAX_MEMORY_BYTES = 2**31


def limit_memory() -> None:
    """Limit this process's address space to MAX_MEMORY_BYTES, where the platform allows it."""
    if sys.platform != "win32":
        import resource  # noqa: PLC0415 (not on Windows)

        with suppress(ValueError):  # the hard limit is already lower
            resource.setrlimit(resource.RLIMIT_AS, (MAX_MEMORY_BYTES, MAX_MEMORY_BYTES))


def parse_sheets(data: bytes, max_cell_count: int) -> dict[str, list[list[str]]] | None:
    """Return the rows of each visible sheet in `data`, or None if over `max_cell_count` cells."""
    workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
    sheets = {
        sheet.name: workbook.get_sheet_by_name(sheet.name)
        for sheet in workbook.sheets_metadata
        if sheet.visible == SheetVisibleEnum.Visible
    }
    if sum(sheet.height * sheet.width for sheet in sheets.values()) > max_cell_count:
        return None
    return {
        title: [list(map(_format_cell, row)) for row in rows]
        for title, sheet in sheets.items()
        if (rows := sheet.to_python())
    }


def _format_cell(value: object) -> str:
    return f"{value:.15g}" if isinstance(value, float) else str(value)


if __name__ == "__main__":
    try:
        limit_memory()
        print(json.dumps(parse_sheets(sys.stdin.buffer.read(), int(sys.argv[1]))))
    except BaseException as error:  # the library's panics do not derive from Exception
        print(json.dumps(" ".join(str(error).split())[:200] or type(error).__name__))
