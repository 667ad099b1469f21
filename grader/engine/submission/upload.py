"""Unpack a student's upload, and build the `Submission` to grade from its files."""

import hashlib
import io
import posixpath
from collections.abc import Collection, Mapping
from contextlib import suppress
from importlib.util import decode_source
from pathlib import Path

from grader.engine.submission import misplaced_answers
from grader.engine.submission.files import Files, create_disk_file, list_directory, list_zip
from grader.engine.submission.former_names import alias_former_names
from grader.engine.submission.free_text import collect_free_text_answers
from grader.engine.submission.helper_files import collect_helper_files, is_copy_of
from grader.engine.submission.main_file import Candidate, select_main_file
from grader.engine.submission.notebook import (
    check_code_size,
    read_box_names,
    read_cell_indices,
    read_notebook,
)
from grader.engine.submission.notebook_exports import read_notebook_export
from grader.errors import GraderError, InvalidSubmissionError
from grader.model.assignment import Assignment
from grader.model.results import Note
from grader.model.submission import Submission
from grader.util.text import sanitize_line

MAX_ZIP_BYTES = 256 * 2**20
MAX_UPLOAD_BYTES = 64 * 2**20
MAX_FILE_COUNT = 1000
MAX_TOTAL_CODE_BYTES = 8 * 2**20
MAX_ZIP_DEPTH = 3
SETUP_START_MARKER = "#@title Set up the self-check"
SETUP_END_MARKER = "# End of the self-check's set-up"
KIT_FILE_MARKER = b"Part of the linalg-grader kit"

_TEXT_EXTENSIONS = ("", ".txt", ".json")
_CODE_EXTENSIONS = tuple(
    code + text for code in (".py", ".ipy", ".ipynb") for text in _TEXT_EXTENSIONS
)
_MAX_SETUP_LINE_COUNT = 22
_MAX_REPORTED_ERROR_COUNT = 5


def list_upload_files(path: Path) -> Files:
    """Return the file at `path`, or the files under it. Raises `GraderError` if it is missing."""
    if not path.exists():
        raise GraderError(f"{path} does not exist.")
    return list_directory(path) if path.is_dir() else {path.name: create_disk_file(path)}


def unpack_files(files: Files) -> tuple[dict[str, bytes], list[str]]:
    """Return the contents of `files` by path, with zips extracted, and the errors in reading them.

    Raises `InvalidSubmissionError` if the total size or the file count exceeds its limit.
    """
    contents: dict[str, bytes] = {}
    read_errors: list[str] = []
    worklist = [(path, file, 0) for path, file in files.items()]
    total_bytes = {False: 0, True: 0}  # by whether the file is a zip
    for path, file, depth in worklist:  # grows as zips are opened
        is_zip = path.lower().endswith(".zip")
        total_bytes[is_zip] += file.size
        max_bytes = MAX_ZIP_BYTES if is_zip else MAX_UPLOAD_BYTES
        if total_bytes[is_zip] > max_bytes:
            message = f"With {path}, this is larger than the limit of {max_bytes // 2**20} MiB."
            raise InvalidSubmissionError(message)
        if len(worklist) > MAX_FILE_COUNT:
            message = f"This holds more than {MAX_FILE_COUNT:,} files, which is the limit."
            raise InvalidSubmissionError(message)
        if is_zip and depth >= MAX_ZIP_DEPTH:
            message = f"Zips are nested more than {MAX_ZIP_DEPTH} deep, which is the limit."
            read_errors.append(message)
            continue
        try:
            if is_zip:
                prefix = f"{path[: -len('.zip')]}/" if len(worklist) > 1 else ""
                entries = list_zip(io.BytesIO(file.read()), path)
                worklist += [(prefix + name, entry, depth + 1) for name, entry in entries.items()]
            else:
                contents[path] = file.read()
        except InvalidSubmissionError as error:
            read_errors.append(str(error))
    return contents, read_errors


def compute_submission_digest(contents: Mapping[str, bytes]) -> str:
    """Return a SHA-256 hex digest of the values of `contents`, independent of paths and order.

    For one file it is what `sha256sum` prints. Digests are stored, so this must not change.
    """
    digests = sorted(hashlib.sha256(data).hexdigest() for data in contents.values())
    if len(digests) == 1:
        return digests[0]
    return hashlib.sha256("".join(digests).encode()).hexdigest()


def build_submission(
    contents: dict[str, bytes], read_errors: list[str], assignment: Assignment
) -> Submission:
    """Return the file to grade for `assignment`, with its helper files, answers and notes.

    `contents` and `read_errors` come from `unpack_files`. Raises `InvalidSubmissionError` if there
    is nothing that can be graded.
    """
    answer_names, supplied_files = assignment.accepted_names, assignment.supplied_files
    uploaded_files = {path: data for path, data in contents.items() if not is_kit_file(data)}
    student_files = {  # those that may hold answers
        path: data
        for path, data in uploaded_files.items()
        if not any(is_copy_of(path, name) for name in supplied_files)
    }
    code_files, code_errors = _read_code_files(student_files, assignment)
    errors = read_errors + code_errors
    is_single_file = len(student_files) == len(code_files) == 1 and not errors
    if is_single_file and _has_answer_function(code_files[0], answer_names):
        submission = code_files[0]  # the common case, which needs no parsing
    else:
        submission = _select_submission(code_files, student_files, errors, assignment)
    if assignment.suites and submission.cells and submission.path in contents:
        submission.cell_indices = read_cell_indices(contents[submission.path])
    new_ids = assignment.renamed_exercise_ids
    if exercise_ids := assignment.free_text_exercises:
        collect_free_text_answers(submission, code_files, student_files, exercise_ids, new_ids)
    if new_ids:
        alias_former_names(submission, code_files, assignment)
    for error in errors[:_MAX_REPORTED_ERROR_COUNT]:
        submission.notes.append(Note(f"Left out: {sanitize_line(error)}"))
    # A notebook's tests see each value at their own cell, so its variables may be rebound.
    tested_names = {name for suite in assignment.suites.values() for name in suite.variables}
    final_names = [name for name in answer_names if name not in tested_names]
    submission.notes += map(Note, misplaced_answers.describe_redefinitions(submission, final_names))
    submission.files = collect_helper_files(submission, code_files, uploaded_files, assignment)
    return submission


def is_kit_file(data: bytes) -> bool:
    """Return whether `data` is the content of one of the checker's files in a kit."""
    return KIT_FILE_MARKER in data[:200]


def read_code_file(path: str, data: bytes) -> Submission:
    """Return the script or notebook `data` at `path`, with the files that its cells would write.

    Raises `InvalidSubmissionError` if it is in another format, undecodable or too long.
    """
    misplaced_answers.check_code_format(path, data)
    generated_files: dict[str, bytes] = {}
    if _is_notebook(path, data):
        source, cells, generated_files, markdown_text = read_notebook(path, data)
    else:
        source, cells, markdown_text = _decode_script(path, data), None, ""
    source = _blank_setup_cell(source)
    check_code_size(path, len(source))
    submission = Submission(source, path, cells=cells)
    submission.markdown_text = markdown_text
    submission.box_names = read_box_names(data)
    if export := read_notebook_export(source):
        submission.source, submission.line_numbers = export.source, export.line_numbers
        generated_files |= export.generated_files
    directory = posixpath.dirname(path)
    submission.files = {
        posixpath.join(directory, name): content for name, content in generated_files.items()
    }
    return submission


def _is_notebook(path: str, data: bytes) -> bool:
    """Return whether `path` (allowing for a suffix such as `.json`) or `data` is a notebook's."""
    if ".ipynb" in path.lower()[-len(".ipynb.json") :]:
        return True
    return data.lstrip(b"\xef\xbb\xbf \r\n").startswith(b"{") and b'"cell_type"' in data


def _decode_script(path: str, data: bytes) -> str:
    """Return `data` decoded as Python does. Raises `InvalidSubmissionError`, naming `path`."""
    with suppress(SyntaxError, ValueError, LookupError):
        source = decode_source(data)
        if "\0" not in source:
            return source
    message = f"{path} is not UTF-8 text, so Python cannot read it. Save it as UTF-8."
    raise InvalidSubmissionError(message)


def _blank_setup_cell(source: str) -> str:
    """Return `source` with the self-check's setup cell blanked, and line numbers unchanged."""
    if SETUP_END_MARKER not in source:
        return source
    lines, start = source.split("\n"), -_MAX_SETUP_LINE_COUNT
    for index, line in enumerate(lines):
        if line.replace("# @", "#@").startswith(SETUP_START_MARKER):  # formatters add the space
            start = index
        elif line.startswith(SETUP_END_MARKER) and index - start < _MAX_SETUP_LINE_COUNT:
            lines[start : index + 1] = [""] * (index + 1 - start)
    return "\n".join(lines)


def _read_code_files(
    student_files: dict[str, bytes], assignment: Assignment
) -> tuple[list[Submission], list[str]]:
    """Return the code files for `assignment` among `student_files`, and the read errors."""
    code_files, errors = [], []
    for path, data in student_files.items():
        if path.lower().endswith(_CODE_EXTENSIONS):
            try:
                code_file = read_code_file(path, data)
            except InvalidSubmissionError as error:
                errors.append(str(error))
            else:
                code_file.starter_sources = assignment.starter_sources
                code_files.append(code_file)
    return code_files, errors


def _has_answer_function(code_file: Submission, answer_names: Collection[str]) -> bool:
    """Return whether a text search of `code_file` finds a `def` for any of `answer_names`."""
    source = f"\n{code_file.source}"
    return any(f"\ndef {name}(" in source for name in answer_names)


def _select_submission(
    code_files: list[Submission],
    student_files: dict[str, bytes],
    errors: list[str],
    assignment: Assignment,
) -> Submission:
    """Return the one of `code_files`, or a text file of `student_files`, to grade for `assignment`.

    Raises `InvalidSubmissionError` if there is none, or if none implements an answer and `errors`
    or the other files suggest that the work is elsewhere.
    """
    remaining_bytes = MAX_TOTAL_CODE_BYTES - sum(len(file.source) for file in code_files)
    if remaining_bytes < 0:
        message = "Together, these files hold more code than the limit of 8 MiB."
        raise InvalidSubmissionError(message)
    answer_names, documents = assignment.accepted_names, _select_documents(student_files)
    candidates = [Candidate(code_file, answer_names) for code_file in code_files]
    if not _has_any_answer(candidates):
        for candidate in _read_text_files(documents, answer_names, remaining_bytes):
            if candidate.answered_names or (candidate.outline.defined_names and not code_files):
                candidates.append(candidate)
    if not _has_any_answer(candidates):
        _check_unanswered_upload(candidates, documents, errors, assignment)
    submission = select_main_file(candidates, assignment.module_name)
    documents.pop(submission.path, None)
    document_answers = misplaced_answers.find_answers_in_documents(documents, answer_names)
    submission.answers_in_other_files = document_answers | submission.answers_in_other_files
    return submission


def _select_documents(student_files: dict[str, bytes]) -> dict[str, bytes]:
    """Return those of `student_files` that are not code. The handout counts only if it is alone."""
    return {
        path: data
        for path, data in student_files.items()
        if not path.lower().endswith(_CODE_EXTENSIONS)
        and not (misplaced_answers.is_handout(path) and len(student_files) > 1)
    }


def _has_any_answer(candidates: list[Candidate]) -> bool:
    return any(candidate.answered_names for candidate in candidates)


def _read_text_files(
    documents: dict[str, bytes], answer_names: Collection[str], remaining_bytes: int
) -> list[Candidate]:
    """Return the text files among `documents` read as Python, up to `remaining_bytes` in total."""
    candidates = []
    for path, data in documents.items():
        extension = posixpath.splitext(path)[1].lower()
        if extension in _TEXT_EXTENSIONS and len(data) <= remaining_bytes:
            remaining_bytes -= len(data)
            with suppress(InvalidSubmissionError):
                candidates.append(Candidate(read_code_file(path, data), answer_names))
    return candidates


def _check_unanswered_upload(
    candidates: list[Candidate],
    documents: dict[str, bytes],
    errors: list[str],
    assignment: Assignment,
) -> None:
    """Raise `InvalidSubmissionError` unless `candidates`, which have no answer, deserve a 0.

    They do not if there are none, if `errors` or `documents` may hide the work, or if they belong
    to an assignment other than `assignment`.
    """
    if errors:
        raise InvalidSubmissionError(errors[0])
    _check_assignment(candidates, assignment)
    code_paths = {candidate.submission.path for candidate in candidates}
    unread_documents = {path: data for path, data in documents.items() if path not in code_paths}
    misplaced_answers.check_documents(unread_documents, assignment.answer_names)
    if not candidates:
        detail = f"There is only {', '.join(list(documents)[:3])}." if documents else "It is empty."
        raise InvalidSubmissionError(f"This submission has no Python file or notebook. {detail}")


def _check_assignment(candidates: list[Candidate], assignment: Assignment) -> None:
    """Raise `InvalidSubmissionError` if `candidates` define only another assignment's exercises."""
    names_by_path = {item.submission.path: item.outline.defined_names for item in candidates}
    exercise_ids = {exercise.id for exercise in assignment.exercises}
    if any(names & exercise_ids for names in names_by_path.values()):
        return
    for other_id, other_exercise_ids in assignment.other_assignments.items():
        for path, names in names_by_path.items():
            if names.intersection(other_exercise_ids):
                raise InvalidSubmissionError(
                    f"{path} belongs to another assignment, {other_id}, not to {assignment.id}."
                )
