"""Find the cells of a student's notebook, or of its export as a script, at which the tests run."""

from grader.engine.harness.testing.script import END_OF_FILE, Script
from grader.model.submission import Submission
from grader.model.suites import SuiteTest


def locate_tests(script: Script, submission: Submission) -> tuple[Script, list[tuple[int, int]]]:
    """Return `script` with its `resume_lines` in `submission`, and the line ranges of its cells.

    A test whose cell is missing runs just before the next one that is found, or else last.
    """
    lines = submission.get_lines("")
    starts = [line for line, _ in submission.cells or ()]
    ends = [*(start - 1 for start in starts[1:]), len(lines)]
    ranges = list(zip(starts, ends, strict=False))
    numbered_lines = _number_lines(lines)

    def find_range(test: SuiteTest, min_line: int) -> tuple[int, int] | None:
        if test.cell_id in submission.cell_indices:
            return ranges[submission.cell_indices[test.cell_id]]
        return _find_text(test.cell_text, numbered_lines, min_line)

    ranges_by_id: dict[str, tuple[int, int] | None] = {"": None}
    previous_line = 0
    for test in script.tests:
        if test.cell_id not in ranges_by_id:
            ranges_by_id[test.cell_id] = cell_range = find_range(test, previous_line)
            previous_line = cell_range[1] if cell_range else previous_line
    resume_lines = [END_OF_FILE]
    for test in reversed(script.tests):
        cell_range = ranges_by_id[test.cell_id]
        resume_lines.append(cell_range[0] if cell_range else resume_lines[-1])
    test_cells = sorted(set(filter(None, ranges_by_id.values())))
    return script._replace(resume_lines=resume_lines[:0:-1]), test_cells


def _number_lines(lines: list[str]) -> list[tuple[int, str]]:
    """Return the number and the text, without whitespace, of each of `lines` that is not blank."""
    texts = ("".join(line.split()) for line in lines)
    return [(number, text) for number, text in enumerate(texts, 1) if text]


def _find_text(text: str, lines: list[tuple[int, str]], min_line: int) -> tuple[int, int] | None:
    """Return the first and last line of `text` among the numbered `lines` after `min_line`.

    It need not be a cell of its own, since an exported script has none.
    """
    expected = [line for _, line in _number_lines(text.split("\n"))]
    for index, (number, line) in enumerate(lines if expected else ()):
        if number > min_line and line == expected[0]:
            window = lines[index : index + len(expected)]
            if [item for _, item in window] == expected:
                return number, window[-1][0]
    return None
