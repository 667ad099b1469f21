"""The cells of a source notebook, and how they are read from an .ipynb file."""

import hashlib
import json
import re
from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path
from typing import Any, NamedTuple

from grader.course.notebook.markers import SplitText
from grader.errors import SpecError

MAX_SOURCE_MIB = 64
_CELL_ID = re.compile(r"[A-Za-z0-9_-]{1,64}")


class CellTest(NamedTuple):
    """One test, whose `visible` and `hidden` code earn its points together."""

    visible: str
    hidden: str = ""
    points: float | None = None
    is_doctest: bool = False
    name: str = ""  # of a pytest function or method
    parts: tuple[tuple[str, bool], ...] = ()  # as `SplitText.test_parts`, if they alternate


class Block(Enum):
    """A part of one of otter's questions."""

    PROMPT = auto()
    SOLUTION = auto()
    TESTS = auto()


@dataclass(eq=False)
class Question:
    """One of otter's questions. `points` is its total, or has an item for each test."""

    name: str
    points: float | list[float] | None = None
    is_manual: bool = False


@dataclass(eq=False)
class Cell:
    """A cell of a notebook, or some top-level statements of a script.

    The readers fill in the fields after `attachments`.
    """

    location: str  # such as "lab.ipynb, cell 3", for messages
    cell_type: str
    source: str
    stored_id: str = ""  # its id in the file, if it has one
    first_line: int = 1  # in a script
    metadata: dict[str, Any] = field(default_factory=dict)
    output: str = ""  # the stored text output, which otter's tests expect
    attachments: dict[str, Any] = field(default_factory=dict)
    id: str = ""  # in the student's notebook
    text: SplitText = SplitText("", "")  # noqa: RUF009 (it is immutable)
    is_solution: bool = False
    is_marked_automatically: bool = False  # its markers were inserted, as the source has none
    is_test: bool = False  # all of its code is a test, or prepares tests
    is_released: bool = True
    question: Question | None = None
    block: Block | None = None
    tests: list[CellTest] = field(default_factory=list)

    @property
    def is_code(self) -> bool:
        return self.cell_type == "code"

    @property
    def nbgrader(self) -> dict[str, Any]:
        """nbgrader's metadata, which is empty for a cell that it ignores."""
        settings = self.metadata.get("nbgrader")
        return settings if isinstance(settings, dict) else {}

    @property
    def tags(self) -> list[str]:
        tags = self.metadata.get("tags")
        return list(map(str, tags)) if isinstance(tags, list) else []

    def create_error(self, message: str, line: int = 1) -> SpecError:
        """Return an error with `message` at the 1-based `line` of this cell."""
        return SpecError(f"{self.location}, line {self.first_line + line - 1}: {message}")


def read_source_bytes(path: Path) -> bytes:
    """Return the contents of `path`. Raise SpecError if it is missing or too large."""
    if not path.is_file():
        raise SpecError(f"There is no file {path}.")
    if path.stat().st_size > MAX_SOURCE_MIB * 2**20:
        raise SpecError(f"{path} is larger than the limit of {MAX_SOURCE_MIB} MiB.")
    return path.read_bytes()


def read_notebook_cells(path: Path) -> tuple[list[Cell], dict[str, Any]]:
    """Return the cells and the metadata of the notebook `path`. Raise SpecError if invalid."""
    data = read_source_bytes(path)
    try:
        document = json.loads(data)
        cells = [
            _create_cell(f"{path}, cell {number}", cell)
            for number, cell in enumerate(document["cells"], 1)
        ]
        metadata = dict(document.get("metadata") or {})
        language = str((metadata.get("kernelspec") or {}).get("language") or "python")
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        message = f"{path} is not a notebook of format 4. Open it in Jupyter and save it."
        raise SpecError(message) from None
    if not language.lower().startswith("python"):
        raise SpecError(f"{path} is a notebook in {language}. Only Python can be graded.")
    return cells, metadata


def assign_cell_ids(cells: list[Cell]) -> None:
    """Give each of `cells` a distinct id: its own, or else a digest of its public text.

    Unlike an index, that id survives an edit to another cell.
    """
    used_ids = set()
    for cell in cells:
        cell.id, seed = cell.stored_id, cell.text.public
        while not _CELL_ID.fullmatch(cell.id) or cell.id in used_ids:
            cell.id = seed = hashlib.sha256(seed.encode()).hexdigest()[:12]
        used_ids.add(cell.id)


def parse_points(value: Any, cell: Cell) -> float | None:
    """Return the points `value` of `cell`, or None for none. Raise SpecError if invalid."""
    if value is None or value == "":
        return None
    try:
        if 0 <= float(value) <= 10_000:
            return float(value)
    except (TypeError, ValueError):
        pass
    raise cell.create_error(f"Points must be a number from 0 to 10,000, not {value!r}.")


def _create_cell(location: str, document: dict[str, Any]) -> Cell:
    """Return the cell whose JSON is `document`."""
    outputs = (
        output.get("text") or output.get("data", {}).get("text/plain") or ""
        for output in document.get("outputs") or ()
        if output.get("output_type") == "execute_result" or output.get("name") == "stdout"
    )
    return Cell(
        location=location,
        cell_type=str(document["cell_type"]),
        source=_normalize_text(document.get("source") or ""),
        stored_id=str(document.get("id", "")),
        metadata=dict(document.get("metadata") or {}),
        output="".join(map(_normalize_text, outputs)),
        attachments=dict(document.get("attachments") or {}),
    )


def _normalize_text(text: str | list[str]) -> str:
    """Return `text` joined, with LF line endings and without a BOM or lone surrogates."""
    joined = "".join(text).replace("\r\n", "\n").replace("\r", "\n")
    return joined.encode(errors="replace").decode().lstrip("\ufeff")
