"""Read notebooks stored as Python files: exports from Jupyter, Colab and Jupytext, and marimo."""

import ast
import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from grader.engine.harness.ipython_syntax import parse_run_path, translate_ipython_line
from grader.engine.harness.statements import PARSE_ERRORS
from grader.engine.harness.tokens import (
    dedent_lines,
    get_first_tokens,
    get_indent,
    is_code_line,
    scan_logical_line,
)
from grader.engine.submission.notebook import extract_cell_code
from grader.engine.submission.outline import build_outline, parse_source

_COLAB_MARKER = "# Commented out IPython magic to ensure Python compatibility."
_PRIVATE_NAME = re.compile(r"(?<![\w.])_\w+")

_NumberedLines = Iterator[tuple[int, str]]  # each with its line number in the student's file


class NotebookExport(NamedTuple):
    source: str
    line_numbers: list[int]  # for each line of `source`, its number in the student's file
    generated_files: dict[str, bytes]  # those that `%%writefile` cells would create


def read_notebook_export(source: str) -> NotebookExport | None:
    """Return the code that the notebook exported as `source` ran, or None for an ordinary file."""
    generated_files: dict[str, bytearray] = {}
    has_commented_magics = _COLAB_MARKER in source or "#   jupytext:" in source
    if "marimo.App(" in source and "\n@app." in source:
        numbered_lines = _convert_marimo(source.split("\n"))
    elif has_commented_magics or "get_ipython()." in source:
        numbered_lines = _restore_magics(source.split("\n"), has_commented_magics, generated_files)
    else:
        return None
    final_line = (source.count("\n") + 1, "")
    line_numbers, lines = zip(*numbered_lines, final_line, strict=True)
    files = {path: bytes(content) for path, content in generated_files.items()}
    return NotebookExport("\n".join(lines), list(line_numbers), files)


def _restore_magics(
    lines: list[str], has_commented_magics: bool, generated_files: dict[str, bytearray]
) -> _NumberedLines:
    """Yield `lines` with each exported magic replaced by the code that it ran.

    The files that `%%writefile` magics would write are added to `generated_files`.
    """
    index = 0
    while index < len(lines):
        line, end = lines[index], index + 1
        if line.strip().startswith("# %%") and lines[index - 1] == _COLAB_MARKER:
            # Colab comments out the whole cell.
            while end < len(lines) and lines[end].startswith("#") and lines[end] != _COLAB_MARKER:
                end += 1
            cell = extract_cell_code([comment[2:] for comment in lines[index:end]], generated_files)
            yield from enumerate(dedent_lines(cell), index + 1)
        elif magic := _recover_magic(line.strip(), has_commented_magics):
            for code_line in _translate_magic(magic, generated_files):
                yield index + 1, get_indent(line) + code_line
        else:
            yield index + 1, line
        index = end


def _translate_magic(magic: str, generated_files: dict[str, bytearray]) -> list[str]:
    """Return the lines to execute for `magic`. A file that it writes goes in `generated_files`."""
    if magic.startswith("%%"):
        return dedent_lines(extract_cell_code(magic.split("\n"), generated_files))
    if parse_run_path(magic):  # the loader executes `%run` itself
        return [magic]
    return [translate_ipython_line(magic) or "pass"]


def _recover_magic(line: str, has_commented_magics: bool) -> str | None:
    """Return the magic that an exporter converted to the stripped `line`, or None."""
    if has_commented_magics and line.startswith(("# %run ", "# %pylab", "# %time ")):
        return line[2:]
    if "get_ipython()." not in line:
        return None
    match _parse_method_call(line):
        case "run_cell_magic", [str(name), str(options), str(body)]:
            magic = f"%%{name} {options}\n{body}".replace("\r", "")
            return magic.encode(errors="replace").decode()
        case "run_line_magic" | "magic", [str(), *_] as arguments:
            assignment = line.partition("get_ipython()")[0]
            return f"{assignment}%{' '.join(map(str, arguments))}".partition("\n")[0]
    return None


def _parse_method_call(line: str) -> tuple[str, list[object]]:
    """Return the method and constant arguments of the call that `line` makes; ("", []) if none."""
    try:
        body = parse_source(line).body
    except PARSE_ERRORS:
        return "", []
    match body:
        case [ast.Expr(call) | ast.Assign(value=call)] if isinstance(call, ast.Call):
            constants = (node for node in call.args if isinstance(node, ast.Constant))
            return getattr(call.func, "attr", ""), [constant.value for constant in constants]
    return "", []


def _convert_marimo(lines: list[str]) -> _NumberedLines:
    """Yield the cell bodies in the `lines` of a marimo notebook.

    A name that starts with `_` is local to its cell, so it is renamed if several cells define it.
    """
    cells = list(_split_marimo_cells(lines))
    private_names = [_find_private_names(cell) for _, cell in cells]
    cell_counts = Counter(name for names in private_names for name in names)
    for (start, cell), names in zip(cells, private_names, strict=True):
        new_names = {name: f"{name}_{start}" for name in names if cell_counts[name] > 1}
        for line_number, line in enumerate(cell, start + 1):
            if line.startswith("import marimo as "):  # the module only displays output
                line = f"{get_first_tokens(line, 4)[3]} = display"
            yield line_number, _rename_private_names(line, new_names)


def _find_private_names(cell: list[str]) -> set[str]:
    return {name for name in build_outline("\n".join(cell)).defined_names if name.startswith("_")}


def _rename_private_names(line: str, new_names: dict[str, str]) -> str:
    if not new_names:
        return line
    return _PRIVATE_NAME.sub(lambda match: new_names.get(match[0], match[0]), line)


def _split_marimo_cells(lines: list[str]) -> Iterator[tuple[int, list[str]]]:
    """Yield the start index in `lines` and the dedented body of each marimo cell."""
    index = 0
    while index < len(lines):
        header, index = lines[index], _skip_logical_line(lines, index)
        if not header.startswith(("@app.", "with app.setup")) or index == len(lines):
            continue
        if header.startswith("@app.cell"):
            index = _skip_logical_line(lines, index)  # the `def` line
        start, index = index, _find_marimo_cell_end(lines, index, header)
        yield start, dedent_lines(lines[start:index])


def _find_marimo_cell_end(lines: list[str], start: int, header: str) -> int:
    """Return the index after the body at `start` in `lines`, which follows the line `header`."""
    is_wrapped = header.startswith("@app.cell")  # in a function, whose `return` is marimo's own
    # After `@app.function` or `@app.class_definition`, the definition itself is unindented.
    expects_definition = header.startswith("@") and not is_wrapped
    index = start
    while index < len(lines):
        line = lines[index]
        if is_code_line(line) and not line[0].isspace():
            if not expects_definition:
                break
            expects_definition = line.startswith("@")
        if is_wrapped and line.startswith("    return") and get_first_tokens(line, 1) == ["return"]:
            break
        index = _skip_logical_line(lines, index)
    return index


def _skip_logical_line(lines: list[str], index: int) -> int:
    """Return the index in `lines` after the logical line at `index`, even if it is incomplete."""
    if not is_code_line(lines[index]):
        return index + 1
    end, is_complete = scan_logical_line(lines, index)
    return end if is_complete else max(index + 1, end - 1)
