"""Read the cells of an .xlsx, .xls or .ods file as text.

The library aborts its process when a sheet does not fit in memory, which one stray cell far down
and to the right is enough to cause. So `workbook_reader` runs it in a subprocess.
"""

import json
import subprocess
import sys
from pathlib import Path

from grader.errors import GraderError

_READER_SCRIPT = Path(__file__).with_name("workbook_reader.py")


def read_sheets(data: bytes, filename: str, max_cell_count: int) -> dict[str, list[list[str]]]:
    """Return the rows of each visible, non-empty sheet of the workbook `data`, by title.

    Raises GraderError, naming `filename`, if it is invalid or spans over `max_cell_count` cells.
    """
    command = [sys.executable, str(_READER_SCRIPT), str(max_cell_count)]
    process = subprocess.run(command, input=data, capture_output=True, check=False)
    reply = json.loads(process.stdout) if process.returncode == 0 else None
    if isinstance(reply, dict):
        return reply
    cause = reply or f"its sheets span more than the limit of {max_cell_count:,} cells"
    raise GraderError(
        f"{filename} cannot be read as a workbook: {cause}. "
        'Export it again, or save it as "CSV UTF-8".'
    )
