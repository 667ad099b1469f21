"""Convert the code cells of a Jupyter notebook to one source text."""

import json
import posixpath
from contextlib import suppress
from typing import Any, NamedTuple

from grader.engine.harness.tokens import (
    dedent_lines,
    get_first_tokens,
    get_indent,
    is_code_line,
    scan_logical_line,
)
from grader.engine.submission.outline import MAX_CODE_BYTES
from grader.errors import InvalidSubmissionError
from grader.util.text import sanitize_line

# Cell magics whose body is Python that runs in the notebook's namespace.
_PYTHON_MAGICS = ("%%time", "%%capture", "%%prun")
_FILE_MAGICS = ("%%writefile", "%%file")
# A long cell may be the self-check's setup cell, which does not count toward the limit on code.
_MAX_COUNTED_CELL_LENGTH = 1000
_MAX_BOX_COUNT = 1000
BOX_NAMES_KEY = "answer_boxes"  # in the metadata of a notebook that a page's answers are stored as


class Notebook(NamedTuple):
    source: str
    cells: list[tuple[int, int]]  # each code cell's first line in `source`, and its number
    generated_files: dict[str, bytes]  # those that `%%writefile` cells would create
    markdown_text: str  # all cells that are not code


def read_cells(path: str, data: bytes) -> list[tuple[bool, str]]:
    """Return whether each cell of the notebook `data` is code, and its unmodified text.

    Raises `InvalidSubmissionError`, naming `path`, if `data` is not a notebook.
    """
    try:
        document = json.loads(data)
        worksheets = document.get("worksheets") or [document]  # nbformat 2 and 3 have worksheets
        cells = (cell for worksheet in worksheets for cell in worksheet["cells"])
        return [(cell["cell_type"] == "code", _get_cell_text(cell)) for cell in cells]
    except (ValueError, RecursionError) as error:
        raise InvalidSubmissionError(
            f"{path} is not a valid notebook: it is not valid JSON ({error}). "
            "Open it in Jupyter, save it, and hand it in again."
        ) from None
    except (KeyError, TypeError, AttributeError):
        message = f"{path} is not a valid notebook: it has no list of cells."
        raise InvalidSubmissionError(message) from None


def read_notebook(path: str, data: bytes) -> Notebook:
    """Return the code and text of the notebook `data`.

    Raises `InvalidSubmissionError`, naming `path`, if it is invalid or has too much code.
    """
    cells = read_cells(path, data)
    code_cells = [text for is_code, text in cells if is_code]
    markdown_text = "\n".join(text for is_code, text in cells if not is_code)
    # Check a lower bound on the size first, since tokenizing the cells is slow.
    lengths = (min(len(text), _MAX_COUNTED_CELL_LENGTH) for text in code_cells if "%%" not in text)
    check_code_size(path, sum(length + 1 for length in lengths))
    lines: list[str] = []
    cell_starts = []
    generated_files: dict[str, bytearray] = {}
    is_function_open = False
    for cell_number, text in enumerate(code_cells, 1):
        cell = extract_cell_code(text.split("\n"), generated_files)
        cell = _dedent_cell(cell, is_function_open)
        _confine_unterminated_string(cell)
        is_function_open = _has_open_function(cell, is_function_open)
        cell_starts.append((len(lines) + 1, cell_number))
        lines += cell
    files = {file_path: bytes(content) for file_path, content in generated_files.items()}
    return Notebook("\n".join([*lines, ""]), cell_starts, files, markdown_text)


def read_box_names(data: bytes) -> list[str]:
    """Return the name of the page's box for each code cell of `data`, or [] for other files."""
    if BOX_NAMES_KEY.encode() in data:
        with suppress(ValueError, LookupError, TypeError, RecursionError):
            names = json.loads(data)["metadata"][BOX_NAMES_KEY]
            return [sanitize_line(name) for name in names[:_MAX_BOX_COUNT] if type(name) is str]
    return []


def read_cell_indices(data: bytes) -> dict[str, int]:
    """Return the index of each code cell of the valid notebook `data`, by id and by `grade_id`."""
    indices: dict[str, int] = {}
    document = json.loads(data)
    cells = [] if document.get("worksheets") else document["cells"]
    with suppress(KeyError, TypeError, AttributeError):
        for index, cell in enumerate(cell for cell in cells if cell["cell_type"] == "code"):
            grade_id = cell.get("metadata", {}).get("nbgrader", {}).get("grade_id")
            indices |= {name: index for name in (cell.get("id"), grade_id) if name}
    return indices


def check_code_size(path: str, size: int) -> None:
    """Raise `InvalidSubmissionError`, naming `path`, if `size` exceeds `MAX_CODE_BYTES`."""
    if size > MAX_CODE_BYTES:
        raise InvalidSubmissionError(f"{path} holds more code than the limit of 1 MiB.")


def extract_cell_code(lines: list[str], generated_files: dict[str, bytearray]) -> list[str]:
    """Return the `lines` of a cell, with those that a cell magic keeps from running blanked.

    The file that a `%%writefile` cell would write is added to `generated_files`.
    """
    lines = lines.copy()
    for index, line in enumerate(lines):
        if not is_code_line(line):
            continue
        magic, *arguments = line.split()
        if not magic.startswith("%%"):
            break
        if magic in _FILE_MAGICS and arguments:
            path = posixpath.normpath(arguments[-1].strip("'\""))
            if "-a" not in arguments:
                generated_files.pop(path, None)
            content = "\n".join([*lines[index + 1 :], ""])
            generated_files.setdefault(path, bytearray()).extend(content.encode(errors="replace"))
        if magic not in _PYTHON_MAGICS:
            return [""] * len(lines)
        lines[index] = ""
    return lines


def _get_cell_text(cell: dict[str, Any]) -> str:
    """Return the text of the JSON `cell`, with normalized newlines and no lone surrogates."""
    source = cell.get("source") or cell.get("input") or ""
    # nbformat 2 stores lines without their terminators.
    is_unterminated = "input" in cell and isinstance(source, list) and "\n" not in "".join(source)
    separator = "\n" if is_unterminated else ""
    text = separator.join(source).replace("\r\n", "\n").replace("\r", "\n")
    return text.encode(errors="replace").decode().lstrip("\ufeff")


def _dedent_cell(cell: list[str], is_function_open: bool) -> list[str]:
    """Return `cell` without its common indentation, which Jupyter ignores.

    The indentation is kept if `cell` appears to continue a function: it has a `return` at its
    outer level, or the previous cell left a function open (`is_function_open`).
    """
    if not get_indent(next(filter(is_code_line, cell), "")):
        return cell
    dedented = dedent_lines(cell)
    first_line = next(filter(is_code_line, dedented))
    starts_definition = first_line.startswith(("def ", "class ", "@", ">>>"))
    has_return = any(
        line.startswith("return") and get_first_tokens(line, 1) == ["return"] for line in dedented
    )
    if has_return or (is_function_open and not starts_definition):
        return cell
    return dedented


def _confine_unterminated_string(cell: list[str]) -> None:
    """Replace an unclosed triple quote in `cell` with a single one, in place.

    It remains a syntax error, but the string no longer extends over the following cells.
    """
    for quotes in ('"""', "'''"):
        if sum(line.count(quotes) for line in cell) % 2 == 0:
            continue
        index = _find_unterminated_line(cell)
        if index is not None:
            cell[index] = cell[index].replace(quotes, quotes[0])


def _find_unterminated_line(cell: list[str]) -> int | None:
    """Return the index of a logical line that is still open at the end of `cell`, or None."""
    start = 0
    while start < len(cell):
        if not is_code_line(cell[start]):
            start += 1
            continue
        end, is_complete = scan_logical_line(cell, start)
        if not is_complete:
            return start if end == len(cell) else None
        start = end
    return None


def _has_open_function(cell: list[str], was_function_open: bool) -> bool:
    """Return whether `cell` ends inside a function that has not returned or raised.

    `was_function_open` is the result for the previous cell.
    """
    code_lines = list(filter(is_code_line, cell))
    if not code_lines:
        return was_function_open
    header = next((line for line in reversed(code_lines) if not line[0].isspace()), None)
    is_in_function = was_function_open if header is None else header.startswith("def ")
    last_line = code_lines[-1]
    has_exited = last_line.lstrip().startswith(("return", "raise")) or ": return" in last_line
    return is_in_function and not has_exited
