"""Extract free-text answers verbatim. They are never parsed as Python, so backslashes survive."""

import hashlib
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from textwrap import dedent
from typing import NamedTuple

from grader.engine.submission.answer_cells import (
    TASK_NOTICE,
    format_answer_cells,
    select_answer_cells,
)
from grader.engine.submission.notebook import read_cells
from grader.errors import InvalidSubmissionError
from grader.model.exercises import FreeTextExercise
from grader.model.results import Note
from grader.model.submission import Submission

PLACEHOLDER = "*Double-click here, and replace this line with your answer.*"
KEEP_LINE_NOTICE = "Keep this line."  # ends the line of an answer's start marker in a kit
MAX_ANSWER_LENGTH = 20_000  # characters that are stored with a result
_MAX_SECTION_COUNT = 20  # of the marked sections for one answer in one file
_DOCUMENT_EXTENSIONS = (
    ".pdf",
    ".doc",
    ".docx",
    ".odt",
    ".md",
    ".txt",
    ".tex",
    ".png",
    ".jpg",
    ".jpeg",
    ".heic",
)
_QUOTES = ('"""', "'''", '"', "'")
# An answer whose end marker is missing ends here.
_NEXT_EXERCISE = re.compile(r"^(?:# )?## (?:\d+\. |Hand in)|^def |^.{0,9}Your answer to `", re.M)
_CONTROL_CHARACTER = re.compile("[\x00-\x08\x0b-\x1f\x7f\ud800-\udfff]")


class _StringAssignment(NamedTuple):
    """The offsets of a statement `name = "..."`, and of the content between its quotes."""

    start: int
    content_start: int
    content_end: int
    end: int

    def get_content(self, text: str) -> str:
        """Return the dedented content of the string in `text`."""
        return dedent(text[self.content_start : self.content_end]).strip()


def format_start_marker(exercise_id: str) -> str:
    """Return the text on the line before the answer to `exercise_id`."""
    return f"Your answer to `{exercise_id}`"


def format_end_marker(exercise_id: str) -> str:
    """Return the text on the line after the answer to `exercise_id`."""
    return f"End of your answer to `{exercise_id}`"


def format_answer_comments(exercise_id: str, answer: str) -> str:
    """Return `answer` as Python comments, between the markers of `exercise_id`."""
    answer_lines = _CONTROL_CHARACTER.sub("", "\n".join(answer.splitlines())).split("\n")
    lines = [format_start_marker(exercise_id), *answer_lines, format_end_marker(exercise_id)]
    return "".join(f"# {line}\n" for line in lines)


def truncate_answer(answer: str) -> str:
    """Return `answer` without control characters, and cut with a notice if it is too long."""
    answer = _CONTROL_CHARACTER.sub("", answer)
    if len(answer) <= MAX_ANSWER_LENGTH:
        return answer
    # The digest keeps answers that differ only after the cut from being graded as one.
    digest = hashlib.sha256(answer.encode()).hexdigest()[:8]
    omitted_count = len(answer) - MAX_ANSWER_LENGTH
    notice = f"{omitted_count:,} more characters are in the file that was handed in ({digest})."
    return f"{answer[:MAX_ANSWER_LENGTH]}\n\n[{notice}]"


def collect_free_text_answers(
    main_file: Submission,
    code_files: Iterable[Submission],
    contents: Mapping[str, bytes],
    exercises: Mapping[str, FreeTextExercise],
    renamed_ids: Mapping[str, str],
) -> None:
    """Store the answers to `exercises` in `main_file`, and remove their strings from its source.

    An answer counts in any of `code_files`. `contents` has all the student's files by path.
    `renamed_ids` maps each former id, under which an answer counts too, to the current one.
    """
    files = [main_file, *(file for file in code_files if file is not main_file)]
    texts = [(file, _get_full_text(file, contents)) for file in files]
    for exercise_id, exercise in exercises.items():
        former_ids = [old for old, new in renamed_ids.items() if new == exercise_id]
        for name in (exercise_id, *former_ids):
            answers_by_path = {
                file.path: _extract_answer(name, text, is_script=file.cells is None)
                for file, text in texts
            }
            for file in files if exercise.answer_cells else ():
                if (answer := _extract_cell_answer(name, exercise, file, contents)) is not None:
                    answers_by_path[file.path] = answer
            has_section = any(text is not None for text in answers_by_path.values())
            if has_section:
                break
        answer = _merge_answers(answers_by_path)
        main_file.free_text_answers[exercise_id] = truncate_answer(answer)
        if not answer:
            document_paths = (path for path in contents if path != main_file.path)
            if message := _explain_missing_answer(exercise_id, has_section, document_paths):
                main_file.notes.append(Note(message, needs_review=True))
        main_file.source = _blank_string_assignment(name, main_file.source)


def _merge_answers(answers_by_path: dict[str, str | None]) -> str:
    """Return the one distinct answer in `answers_by_path`, or all of them labeled with paths."""
    paths_by_answer = {answer: path for path, answer in answers_by_path.items() if answer}
    if len(paths_by_answer) == 1:
        return next(iter(paths_by_answer))
    return "\n\n".join(f"(In {path}:)\n\n{answer}" for answer, path in paths_by_answer.items())


def _explain_missing_answer(exercise_id: str, has_section: bool, paths: Iterable[str]) -> str:
    """Return a message if the answer to `exercise_id` may be in a document among `paths`.

    Otherwise return one if its marked section is gone (not `has_section`), or else "".
    """
    for path in paths:
        if path.lower().endswith(_DOCUMENT_EXTENSIONS):
            return (
                f"No answer to `{exercise_id}` was found. "
                f"If it is in {path[:100]!r}, tell the staff."
            )
    if has_section:
        return ""
    return (
        f"The place for your answer to `{exercise_id}` is gone, so none was found. Copy it from a "
        "fresh kit, and write there."
    )


def _blank_string_assignment(name: str, source: str) -> str:
    r"""Return `source` with the string assigned to `name` emptied, and line numbers unchanged.

    LaTeX such as `\underbrace` in that string would be a syntax error.
    """
    assignment = _find_string_assignment(name, source)
    if assignment is None:
        return source
    newlines = "\n" * source.count("\n", assignment.start, assignment.end)
    return f"{source[: assignment.start]}{name} = ''{newlines}{source[assignment.end :]}"


def _get_full_text(file: Submission, contents: Mapping[str, bytes]) -> str:
    """Return the source of `file`, or for a notebook all of its cells as stored in `contents`."""
    if file.cells is not None:
        with suppress(InvalidSubmissionError, KeyError):
            return "\n\n".join(text for _, text in read_cells(file.path, contents[file.path]))
    return file.source


def _extract_cell_answer(
    name: str, exercise: FreeTextExercise, file: Submission, contents: Mapping[str, bytes]
) -> str | None:
    """Return the answer to `exercise`, marked as `name`, in the cells of `file` in `contents`.

    Return None if `file` is not a notebook, or lacks those cells.
    """
    location = exercise.answer_cells
    if not location or file.cells is None or file.path not in contents:
        return None
    start_marker, end_marker = format_start_marker(name), format_end_marker(name)
    cells = read_cells(file.path, contents[file.path])
    selected = select_answer_cells(cells, location, start_marker, end_marker)
    if selected is None:
        return None
    for index, (is_code, text) in enumerate(selected):
        if start_marker in text:
            text = text.partition(KEEP_LINE_NOTICE)[2] or text.partition("\n")[2]
        selected[index] = (
            is_code,
            text.replace(f"<!-- {end_marker} -->", "").replace(PLACEHOLDER, ""),
        )
    answer = format_answer_cells(selected, location.starter_texts)
    return answer or (TASK_NOTICE if location.is_task else "")


def _extract_answer(exercise_id: str, text: str, is_script: bool) -> str | None:
    """Return the answer to `exercise_id` in `text`, or None if it has no section or assignment.

    Every section counts, since a cell may have been copied.
    """
    fragments: list[str] = []
    start_marker, end = format_start_marker(exercise_id), 0
    for _ in range(_MAX_SECTION_COUNT):
        marker_offset = text.find(start_marker, end)
        if marker_offset < 0:
            break
        start = min(_find_line_end(text, marker_offset) + 1, len(text))
        end = _find_section_end(exercise_id, text, start)
        fragments.append(text[marker_offset:start].partition(KEEP_LINE_NOTICE)[2])
        fragments.append(_strip_python_syntax(exercise_id, text[start:end], is_script))
    if assignment := _find_string_assignment(exercise_id, text):
        content = assignment.get_content(text)
        if all(content not in fragment for fragment in fragments):
            fragments.append(content)
    if not fragments:
        return None
    stripped = (fragment.replace(PLACEHOLDER, "").strip() for fragment in fragments)
    return "\n\n".join(filter(None, dict.fromkeys(stripped)))


def _find_section_end(exercise_id: str, text: str, start: int) -> int:
    """Return the end offset in `text` of the section of `exercise_id` that begins at `start`."""
    end_marker_offset = text.find(format_end_marker(exercise_id), start)
    next_start_offset = text.find(format_start_marker(exercise_id), start)
    if end_marker_offset >= 0 and not 0 <= next_start_offset < end_marker_offset:
        return max(start, text.rfind("\n", 0, end_marker_offset))
    next_exercise = _NEXT_EXERCISE.search(text, start)
    return next_exercise.start() if next_exercise else len(text)


def _strip_python_syntax(exercise_id: str, section: str, is_script: bool) -> str:
    """Return `section` without its comment signs (if `is_script`) or its `exercise_id = "..."`."""
    lines = section.split("\n")
    if is_script and all(line.startswith("#") or not line.strip() for line in lines):
        return "\n".join(line[1:].removeprefix(" ") for line in lines)
    terminated_section = f"{section}\n{format_end_marker(exercise_id)}"
    assignment = _find_string_assignment(exercise_id, terminated_section)
    if assignment is None:
        return section
    before, after = section[: assignment.start], section[assignment.end :]
    return "\n".join([before, assignment.get_content(section), after])


def _find_string_assignment(name: str, text: str) -> _StringAssignment | None:
    """Return the last assignment of a string literal to `name` in `text`, or None."""
    matches = re.finditer(
        rf"""^{name}(?: ?: ?str)?[ \t]*=[ \t]*[rRfFuU]{{0,2}}(?=["'])""", text, re.M
    )
    match = max(matches, key=re.Match.start, default=None)
    if match is None:
        return None
    quotes = next(quotes for quotes in _QUOTES if text.startswith(quotes, match.end()))
    content_start = match.end() + len(quotes)
    if len(quotes) == 3:
        content_end, end = _find_triple_quoted_end(name, text, quotes, content_start)
        return _StringAssignment(match.start(), content_start, content_end, end)
    content_end = text.rfind(quotes, content_start, _find_line_end(text, content_start))
    if content_end < 0:
        return None
    return _StringAssignment(match.start(), content_start, content_end, content_end + 1)


def _find_triple_quoted_end(name: str, text: str, quotes: str, start: int) -> tuple[int, int]:
    """Return the offsets before and after the `quotes` that close the content at `start` in `text`.

    The content may itself contain `quotes`, so a line with only those is preferred. If they are
    missing, the string ends at the end marker of `name`, or else at the next exercise.
    """
    marker_offset = text.find(format_end_marker(name), start)
    limit = len(text)
    if marker_offset >= 0:
        limit = max(start, text.rfind("\n", 0, marker_offset))
        newline_offset = text.find(f"\n{quotes}\n", start, limit + 1)
        if newline_offset >= 0:
            return newline_offset + 1, newline_offset + 1 + len(quotes)
    first_offset = text.find(quotes, start, limit)
    if first_offset >= 0:
        last_offset = text.rfind(quotes, first_offset, _find_line_end(text, first_offset))
        return last_offset, last_offset + len(quotes)
    if marker_offset < 0 and (next_exercise := _NEXT_EXERCISE.search(text, start)):
        limit = max(start, next_exercise.start() - 1)
    return limit, limit


def _find_line_end(text: str, offset: int) -> int:
    """Return the offset of the first newline in `text` from `offset` on, or its length."""
    end = text.find("\n", offset)
    return len(text) if end < 0 else end
