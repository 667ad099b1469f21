"""A parsed submission, ready to run."""

from bisect import bisect_right
from collections.abc import Mapping
from functools import cached_property

from grader.model.results import Note


class Submission:
    """A main file and its helper files. As a `file` argument, "" means the main file."""

    def __init__(
        self,
        source: str,
        path: str,
        files: Mapping[str, bytes] | None = None,
        cells: list[tuple[int, int]] | None = None,
        notes: list[Note] | None = None,
        markdown_text: str = "",
    ) -> None:
        self.source = source  # for a notebook, its concatenated code cells
        self.path = path
        self.files = files or {}  # helper modules and data files, by path
        self.cells = cells  # each code cell's first line in `source`, and its cell number
        self.box_names: list[str] = []  # if it was typed on a page: the box of each code cell
        self.cell_indices: dict[str, int] = {}  # into `cells`, by a cell's id or `grade_id`
        self.notes = notes or []
        self.markdown_text = markdown_text  # a notebook's text cells
        self.free_text_answers: dict[str, str] = {}  # by exercise id
        self.former_names: dict[str, str] = {}  # by exercise id: the name that its answer has
        self.starter_sources: tuple[str, ...] = ()  # the starter code of the kit's stubs
        # By exercise id, the path of a file that answers it but is not run.
        self.answers_in_other_files: dict[str, str] = {}
        # If `source` was extracted from an exported notebook: each line's number in that file.
        self.line_numbers: list[int] | None = None
        self._helper_lines: dict[str, list[str]] = {}

    @cached_property
    def _main_lines(self) -> list[str]:
        return self.source.split("\n")

    def get_lines(self, file: str) -> list[str]:
        """Return the lines of `file`, or no lines if the submission has no such file."""
        if not file:
            return self._main_lines
        if file not in self._helper_lines:
            lines = self.files.get(file, b"").splitlines()
            self._helper_lines[file] = [line.decode("utf-8-sig", "replace") for line in lines]
        return self._helper_lines[file]

    def get_source(self, file: str) -> str:
        """Return the text of `file`."""
        return "\n".join(self.get_lines(file)) if file else self.source

    def get_editor_position(self, file: str, line: int) -> tuple[int, int]:
        """Return the cell and line numbers that the student's editor shows for `line` of `file`.

        The cell number is 0 outside a notebook.
        """
        if self.line_numbers and not file:
            line = self.line_numbers[line - 1]
        if file or not self.cells:
            return 0, line
        cell_index = bisect_right(self.cells, line, key=lambda cell: cell[0]) - 1
        first_line, cell_number = self.cells[cell_index]
        return cell_number, line - first_line + 1

    def format_location(self, file: str, line: int) -> str:
        """Return text such as "cell 2, line 1" for `line` of `file`, or "" if it does not exist."""
        if not 0 < line <= len(self.get_lines(file)):
            return ""
        cell_number, line_number = self.get_editor_position(file, line)
        if 0 < cell_number <= len(self.box_names):
            return f"line {line_number} of {self.box_names[cell_number - 1]}"
        if cell_number:
            return f"cell {cell_number}, line {line_number}"
        return f"line {line_number} of {file}" if file else f"line {line_number}"
