"""Check saved files, which are found and run as the grader will find and run them."""

from collections import deque
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path

from grader.engine.grading import Grader
from grader.engine.sandbox.pool import SandboxPool
from grader.engine.submission.files import Files, create_disk_file, is_ignored_name, list_directory
from grader.engine.submission.outline import build_outline
from grader.engine.submission.upload import is_kit_file, read_code_file
from grader.errors import InvalidSubmissionError
from grader.kit.selfcheck.environment import (
    find_unlisted_packages,
    format_package_warnings,
    format_version_warnings,
)
from grader.kit.selfcheck.summary import append_notes, restrict_assignment
from grader.model.assignment import Assignment
from grader.model.results import GradingResult
from grader.model.submission import Submission

_ANSWER_SUFFIXES = (".py", ".ipynb")
_CODE_SUFFIXES = (".py", ".py.txt", ".ipy", ".ipynb")


def list_answer_files(path: Path) -> list[Path]:
    """Return `path` if it is a file, or else the student's scripts and notebooks directly in it."""
    if not path.is_dir():
        return [path]
    return [
        child
        for child in sorted(path.iterdir())
        if child.suffix.lower() in _ANSWER_SUFFIXES
        and not is_ignored_name(child.name)
        and not is_kit_file(child.read_bytes())
    ]


def check_saved_files(
    assignment: Assignment, paths: list[Path], pool: SandboxPool, selected_ids: Collection[str] = ()
) -> GradingResult:
    """Grade `paths` against `assignment` in `pool`, and return the result with warnings as notes.

    If there are `selected_ids`, grade only those exercises and the ones that the code calls.
    """
    files, code_by_name = _collect_files(paths)
    called_ids = [
        exercise.id
        for exercise in assignment.exercises
        if any(_contains_call(code.source, exercise.id) for code in code_by_name.values())
    ]
    result = Grader(restrict_assignment(assignment, selected_ids, called_ids), pool).grade(files)
    main_code = code_by_name.get(result.file or "", Submission("", ""))
    notes = _format_dependency_notes(assignment, main_code, files)
    return append_notes(result, notes + format_version_warnings(assignment))


def _collect_files(paths: list[Path]) -> tuple[Files, dict[str, Submission]]:
    """Return `paths` and the siblings that their code refers to, and each file's code by name.

    The directory may be any, such as Downloads, so its other files are left out.
    """
    files: Files = {path.name: create_disk_file(path) for path in paths}
    code_by_name = {name: _read_code(name, files) for name in files}
    siblings = list(paths[0].parent.iterdir()) if paths else []
    pending = deque(code_by_name.values())
    while pending:
        for path in _find_referenced_paths(siblings, pending.popleft().source):
            siblings.remove(path)
            if path.is_dir():
                files |= list_directory(path, f"{path.name}/")
            else:
                files[path.name] = create_disk_file(path)
        for name in files.keys() - code_by_name.keys():
            code_by_name[name] = _read_code(name, files)
            pending.append(code_by_name[name])
    return files, code_by_name


def _read_code(name: str, files: Files) -> Submission:
    """Return the code of the file `name` in `files`. It is empty for data or an unreadable file."""
    if name.lower().endswith(_CODE_SUFFIXES):
        with suppress(InvalidSubmissionError):  # grading reports the cause
            return read_code_file(name, files[name].read())
    return Submission("", name)


def _find_referenced_paths(paths: list[Path], source: str) -> list[Path]:
    """Return the `paths` that `source` imports, runs with `%run`, or names as a data file."""
    outline = build_outline(source)
    run_names = {part for path in outline.run_paths for part in Path(path).parts}
    packages = outline.packages
    referenced = []
    for path in paths:
        is_code_reference = path.name in run_names or path.name.removesuffix(".py") in packages
        if not is_ignored_name(path.name) and (is_code_reference or _is_named_data(path, source)):
            referenced.append(path)
    return referenced


def _is_named_data(path: Path, source: str) -> bool:
    """Return whether `path` is not code, and its name is a component of a string in `source`."""
    if path.suffix in _ANSWER_SUFFIXES or path.name not in source:
        return False
    return any(f"{before}{path.name}{after}" in source for before in "\"'/" for after in "\"'/\\")


def _contains_call(source: str, function_name: str) -> bool:
    """Return whether `source` has `function_name(` other than in a `def` statement."""
    return source.count(f"{function_name}(") > source.count(f"def {function_name}(")


def _format_dependency_notes(
    assignment: Assignment, main_code: Submission, files: Files
) -> list[str]:
    """Return notes on what `main_code` needs that `assignment` does not provide in grading.

    That is an unlisted package, or one of `files`, which the student must then submit too.
    """
    outline = build_outline(main_code.source)
    provided_paths = {*assignment.supplied_files, *main_code.files}
    provided_modules = _collect_module_names(provided_paths)
    local_modules = _collect_module_names(files)
    packages = find_unlisted_packages(
        assignment, outline.packages, local_modules | provided_modules
    )
    notes = format_package_warnings(assignment, packages)
    if helper_modules := sorted((outline.packages & local_modules) - provided_modules):
        notes.append(f"Your code imports {', '.join(helper_modules)}, so hand that in as well.")
    if run_paths := sorted(set(outline.run_paths) - provided_paths):
        notes.append(f"Your code runs {', '.join(run_paths)}, so hand that in as well.")
    return notes


def _collect_module_names(paths: Iterable[str]) -> set[str]:
    """Return every directory name and file stem in `paths`."""
    return {part for path in paths for part in Path(path).with_suffix("").parts}
