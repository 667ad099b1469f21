"""Make a notebook or script the source of an assignment, with a spec for each exercise."""

import os
import shutil
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

from grader.course import scaffold
from grader.course.draft import exercise_specs
from grader.course.flow_style import format_flow_yaml
from grader.course.loader import Course
from grader.course.location import NOTEBOOKS_DIRECTORY
from grader.course.notebook import scripts
from grader.course.notebook.exercises import NotebookExercise
from grader.course.notebook.python_source import iter_imported_modules
from grader.course.notebook.source import SourceNotebook, get_cell_key
from grader.course.specs import AssignmentSpec
from grader.errors import GraderError
from grader.util.yaml_file import YamlFile, suggest_choice

# A notebook's cells load data, fit models and draw figures, for which the defaults are too tight.
_TIME_LIMITS = {"seconds": 10, "load_seconds": 15}
_LARGE_MEMORY_MIB = 1024
_LARGE_PACKAGES = {"pandas", "sklearn", "statsmodels", "seaborn", "torch", "jax"}


class ImportReport(NamedTuple):
    """What `import_source` did. `remarks` are sentences on what the instructor should know."""

    course_root: Path
    assignment_id: str
    source_path: Path  # the file that the assignment reads from now on
    exercises: dict[str, NotebookExercise]  # those with a new spec, by exercise id
    remarks: list[str]


def import_source(
    course_directory: str | Path | None, assignment_id: str, path: Path, name: str | None = None
) -> ImportReport:
    """Write the missing specs of `assignment_id` for the source `path`, or only that of `name`.

    A source outside the course is copied into it, with the files that it uses. Raise GraderError,
    and write nothing, if the source is invalid or has nothing to add.
    """
    course, assignment_id = scaffold.resolve_editable_assignment(course_directory, assignment_id)
    directory = course.root / "exercises" / assignment_id
    assignment_path = directory / "assignment.yaml"
    file = YamlFile(assignment_path) if assignment_path.exists() else None
    spec = file.convert_to(AssignmentSpec) if file else AssignmentSpec(title=assignment_id)
    notebook = SourceNotebook(_resolve_source(path), spec.withheld_files)
    destination = _choose_destination(course, directory, spec, notebook.path)
    exercises = _select_exercises(course, assignment_id, notebook, spec, name)
    outcome = next(iter(course.spec.outcomes))
    texts = {
        scaffold.get_exercise_paths(assignment_id, exercise_id)[0]: (
            exercise_specs.format_exercise_spec(exercise, exercise_id, outcome)
        )
        for exercise_id, exercise in exercises.items()
    }
    if not spec.notebook and destination != notebook.path:
        _copy_source(notebook, destination.parent)
    scaffold.add_exercise_files(course, assignment_id, texts, [])
    if not spec.notebook:
        keys = {exercise.key for exercise in exercises.values()}
        ungraded = [key for key in notebook.exercises if key not in keys]
        _append_settings(assignment_path, notebook, destination, ungraded)
    remarks = list(_iter_remarks(notebook, exercises))
    return ImportReport(course.root, assignment_id, destination, exercises, remarks)


def _resolve_source(path: Path) -> Path:
    """Return `path` as an absolute path, or for a pytest file the one script that it tests."""
    path = path.parent.resolve() / path.name
    if path.suffix == ".py" and "test" in path.stem:
        modules = set(iter_imported_modules(scripts.read_python_file(path)))
        directories = (path.parent, path.parent.parent)
        candidates = {item / f"{name}.py" for item in directories for name in modules}
        tested = [item for item in candidates if item.is_file()]
        tested = sorted(item for item in tested if path in scripts.find_test_files(item))
        if len(tested) > 1:
            names = " or ".join(item.name for item in tested)
            raise GraderError(f"{path.name} imports {names}. Give the one that students write.")
        return tested[0] if tested else path
    return path


def _choose_destination(course: Course, directory: Path, spec: AssignmentSpec, path: Path) -> Path:
    """Return where the assignment in `directory`, which has `spec`, reads the source `path`.

    Raise GraderError if it has another source, or if students would get `path` itself.
    """
    if spec.notebook:
        current = (directory / spec.notebook).resolve()
        if not current.is_file() or current.read_bytes() != path.read_bytes():
            raise GraderError(
                f"{directory.name} already reads {current}, and can have only one source. Edit or "
                "replace that file, or import into another assignment."
            )
        return current
    if path.is_relative_to(directory / "supplied"):
        raise GraderError(f"Students get every file in {directory / 'supplied'}. Move {path.name}.")
    if path.is_relative_to(course.root):
        return path
    destination = course.root / NOTEBOOKS_DIRECTORY / directory.name
    if destination.exists():
        raise GraderError(f"{destination} already exists, so nothing was written.")
    return destination / path.name


def _select_exercises(
    course: Course,
    assignment_id: str,
    notebook: SourceNotebook,
    spec: AssignmentSpec,
    name: str | None,
) -> dict[str, NotebookExercise]:
    """Return, by new id, the exercises of `notebook` that need a spec, or only the one `name`.

    Raise GraderError if there is none.
    """
    if not notebook.exercises:
        raise GraderError(
            f"{notebook.path} has no exercise: no solution marker, and no function that a test or "
            "a doctest calls. Put each solution between `### BEGIN SOLUTION` and "
            "`### END SOLUTION`. If this is the students' version, give the source."
        )
    used_ids = list(course.exercise_ids.get(assignment_id, []))
    paths = (course.root / "exercises" / assignment_id).glob("[!.]*.y*ml")
    used_keys = {get_cell_key(YamlFile(path)) for path in paths}
    notebook.restore_keys([*used_keys, *spec.ungraded])
    exercises = {}
    for key, exercise in notebook.exercises.items():
        is_selected = (
            name in (key, *exercise.list_answer_names()) if name else key not in spec.ungraded
        )
        if is_selected and key not in used_keys:
            used_ids.append(exercise_specs.choose_exercise_id(exercise, used_ids))
            exercises[used_ids[-1]] = exercise
    if not exercises and name:
        advice = suggest_choice(name, notebook.exercises)
        raise GraderError(f"{notebook.path} has no new exercise `{name}`. {advice}")
    if not exercises:
        raise GraderError(f"Every exercise of {notebook.path} has a spec, so nothing was written.")
    return exercises


def _copy_source(notebook: SourceNotebook, directory: Path) -> None:
    """Copy `notebook` into `directory`, with its test files and resources."""
    source_directory, resources = notebook.path.parent, notebook.resources
    names = [*resources.supplied_paths, *resources.student_modules, *resources.secret_paths]
    paths = [notebook.path, *(source_directory / name for name in names)]
    if notebook.is_script:
        paths += scripts.find_test_files(notebook.path)
    for key in notebook.exercises:  # otter's test files
        paths += filter(os.path.isfile, [source_directory / "tests" / f"{Path(key).name}.py"])
    for path in paths:
        destination = directory / path.relative_to(source_directory)
        destination.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, destination)


def _append_settings(
    assignment_path: Path, notebook: SourceNotebook, source_path: Path, ungraded: list[str]
) -> None:
    """Add to `assignment_path` the keys for `notebook`, which is read from `source_path`."""
    packages = [name for name in notebook.resources.packages if find_spec(name)]
    memory = {"memory_mib": _LARGE_MEMORY_MIB} if _LARGE_PACKAGES.intersection(packages) else {}
    settings: dict[str, Any] = {
        "notebook": Path(os.path.relpath(source_path, assignment_path.parent)).as_posix(),
        "packages": packages,
        "limits": _TIME_LIMITS | memory,
        "ungraded": ungraded,
    }
    present_keys = YamlFile(assignment_path).data
    lines = [
        f"{key}: {format_flow_yaml(value)}"
        for key, value in settings.items()
        if value and key not in present_keys
    ]
    text = assignment_path.read_text("utf-8").rstrip("\n")
    assignment_path.write_text("\n".join([text, *lines, ""]), "utf-8")


def _iter_remarks(
    notebook: SourceNotebook, exercises: dict[str, NotebookExercise]
) -> Iterator[str]:
    """Yield a sentence on each kind of file of `notebook`, and each problem of `exercises`."""
    resources = notebook.resources
    missing_packages = [name for name in resources.packages if not find_spec(name)]
    for names, template in (
        (resources.supplied_paths, "Students also get {}."),
        (resources.student_modules, "Students get {} without solutions, to complete and hand in."),
        (resources.secret_paths, "Students do not get {}: only secret code uses or writes it."),
        (resources.outside_paths, "Students do not get {}. Move it under the source's directory."),
        (
            missing_packages,
            "Not installed: {}. If it is needed, install it and add it to `packages`.",
        ),
    ):
        if names:
            yield template.format(", ".join(names))
    if any(cell.is_marked_automatically for cell in notebook.cells):
        yield (
            "The source has no solution marker, so the bodies of the tested functions are removed, "
            "with their helpers. All its other code is released."
        )
    for exercise_id, exercise in exercises.items():
        unsupported_tests = exercise_specs.find_unsupported_tests(exercise)
        for name, cell, _ in exercise.tests:
            if name in unsupported_tests:
                location = Path(cell.location).name
                yield f"{exercise_id}: `{name}` ({location}) is not run. {unsupported_tests[name]}"
