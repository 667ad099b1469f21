"""Select the files to write beside the main file in the sandbox."""

import posixpath
from collections.abc import Mapping

from grader.engine.submission.outline import build_outline
from grader.model.assignment import Assignment
from grader.model.submission import Submission

_MAX_PATH_LENGTH = 499
_MAX_FILENAME_BYTES = 249


def is_copy_of(path: str, supplied_name: str) -> bool:
    """Return whether `path` is `supplied_name` in any directory, ignoring case."""
    return f"/{path}".lower().endswith(f"/{supplied_name}".lower())


def collect_helper_files(
    main_file: Submission,
    code_files: list[Submission],
    uploaded_files: Mapping[str, bytes],
    assignment: Assignment,
) -> dict[str, bytes]:
    """Return by path the `uploaded_files`, generated files and supplied files for `main_file`.

    The supplied files of `assignment` go beside `main_file`. A file of the same name elsewhere is
    the student's own, unless it is the data that a variable is computed from. A notebook in
    `code_files` is included only for `%run`, as its source. Paths that a file system would reject
    are left out.
    """
    directory = posixpath.dirname(main_file.path)
    contents = {**uploaded_files, **main_file.files}
    data_names = {
        name
        for exercise in assignment.code_exercises.values()
        for name in exercise.practice_cases[0].files
    }
    for name, data in assignment.supplied_files.items():
        supplied_path = posixpath.join(directory, name)
        contents[supplied_path] = data
        for path in uploaded_files:
            is_same_path = path.lower() == supplied_path.lower()
            if is_same_path or (name in data_names and is_copy_of(path, name)):
                contents[path] = data
    files = {
        path: data
        for path, data in contents.items()
        if path != main_file.path and _is_helper_path(path)
    }
    files |= _collect_run_notebooks(main_file, code_files)
    directories = _list_directories([*files, main_file.path])
    return {path: data for path, data in files.items() if path not in directories}


def _is_helper_path(path: str) -> bool:
    """Return whether `path` is safe to create, and is neither a notebook nor the handout."""
    if path.lower().endswith((".ipynb", "handout.html")):
        return False
    if len(path) > _MAX_PATH_LENGTH or "\0" in path:
        return False
    return all(
        part not in ("", ".", "..") and len(part.encode(errors="replace")) <= _MAX_FILENAME_BYTES
        for part in path.split("/")
    )


def _collect_run_notebooks(main_file: Submission, code_files: list[Submission]) -> dict[str, bytes]:
    """Return by path the source of each notebook in `code_files` that `main_file` runs."""
    if "%run" not in main_file.source:
        return {}
    run_filenames = set(map(posixpath.basename, build_outline(main_file.source).run_paths))
    notebooks = [file for file in code_files if file.cells is not None and file is not main_file]
    return {
        notebook.path: notebook.source.encode()
        for notebook in notebooks
        if posixpath.basename(notebook.path) in run_filenames
    }


def _list_directories(paths: list[str]) -> set[str]:
    """Return every ancestor directory of `paths`."""
    return {path[:i] for path in paths for i, character in enumerate(path) if character == "/"}
