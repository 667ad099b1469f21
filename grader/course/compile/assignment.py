"""Compile a whole assignment."""

import sys
from typing import Any

import numpy as np

from grader.course.compile.context import CompileContext, suppress_warnings
from grader.course.compile.fingerprint import compute_fingerprint
from grader.course.compile.kinds import get_exercise_handler
from grader.course.compile.solutions import Solution, load_solutions
from grader.course.loader import AssignmentFiles, ExerciseFile
from grader.course.parameters import find_placeholders, uses_parameters
from grader.engine.judge.values import evaluate_expression
from grader.engine.submission.files import create_disk_file, list_directory
from grader.errors import SpecError
from grader.model.assignment import Assignment, Plot, VersionSet

_GRID_POINT_COUNT = 49
_MAX_SUPPLIED_MIB = 16


def load_assignment_solutions(files: AssignmentFiles) -> dict[str, Solution]:
    """Import the solution of each code exercise in `files`, and return them by exercise id."""
    exercise_ids = [
        exercise.id for exercise in files.exercises if get_exercise_handler(exercise).has_solution
    ]
    return load_solutions(files, exercise_ids)


def compile_assignment(
    files: AssignmentFiles, solutions: dict[str, Solution] | None = None, seed: str | None = None
) -> Assignment:
    """Compile the version in `files`, with `solutions` if they are already loaded.

    By default, cases come from the course's seed and the other versions are compiled on demand.
    With `seed`, only this version is compiled. Raise SpecError if a spec or solution is invalid.
    """
    if seed is not None:
        return _compile_version(files, solutions, seed, seed)
    course_seed = str(files.course.spec.seed)
    fingerprint = compute_fingerprint(files, course_seed)
    assignment = _compile_version(files, solutions, course_seed, fingerprint)
    if not assignment.version:
        return assignment

    def compile_other_version(label: str) -> Assignment:
        return _compile_version(files.get_version(label), None, course_seed, fingerprint)

    version_ids = {label: version.version_id for label, version in files.versions.items()}
    return VersionSet(version_ids, compile_other_version).add_version(assignment)


def _compile_version(
    files: AssignmentFiles, solutions: dict[str, Solution] | None, seed: str, fingerprint: str
) -> Assignment:
    """Return the version in `files`, with cases drawn from `seed` and the given `fingerprint`."""
    course = files.course
    solutions = solutions or load_assignment_solutions(files)
    # RandomState's streams are frozen, so the cases are the same under every numpy.
    rng = np.random.RandomState(0)
    context = CompileContext(files, solutions, seed, _read_supplied_files(files), rng)
    with suppress_warnings():
        exercises = [get_exercise_handler(file).compile(context) for file in files.exercises]
    core_exercises = [exercise for exercise in exercises if not exercise.is_extension]
    outcomes = {tag for exercise in core_exercises for tag in exercise.outcomes}
    competencies = {tag for exercise in core_exercises for tag in exercise.competencies}
    return Assignment(
        id=files.id,
        title=files.spec.title,
        course=course.spec.title,
        fingerprint=fingerprint,
        outcomes=_select_tags(course.spec.outcomes, outcomes),
        competencies=_select_tags(course.spec.competencies, competencies),
        mastery_threshold=course.spec.mastery,
        packages=files.packages,
        memory_mib=files.get_max_limit("memory_mib"),
        load_seconds=files.get_max_limit("load_seconds"),
        exercises=exercises,
        plot=_compile_plot(files, solutions),
        other_assignments={
            assignment_id: exercise_ids
            for assignment_id, exercise_ids in course.exercise_ids.items()
            if assignment_id != files.id
        },
        runtime_versions={"python": sys.version.split()[0], "numpy": np.__version__},
        supplied_files=context.supplied_files,
        version=files.version.label,
        version_id=files.version.version_id,
        renamed_exercise_ids=files.renamed_exercise_ids,
        varying_exercise_ids=[file.id for file in files.exercises if _is_varying(files, file)],
    )


def _select_tags(descriptions: dict[str, str], tags: set[str]) -> dict[str, str]:
    """Return the entries of `descriptions` whose keys are in `tags`, in their original order."""
    return {tag: description for tag, description in descriptions.items() if tag in tags}


def _is_varying(files: AssignmentFiles, exercise: ExerciseFile[Any]) -> bool:
    """Return whether the spec or the solution of `exercise` uses a version parameter."""
    stem = exercise.file.path.stem  # a code review shares the file of its code exercise
    if not files.get_parameters(stem):
        return False
    solution_path = files.solutions_directory / f"{stem}.py"
    if solution_path.is_file() and uses_parameters(solution_path.read_text("utf-8", "replace")):
        return True
    return any(find_placeholders(files.raw_exercise_files[stem].data))


def _read_supplied_files(files: AssignmentFiles) -> dict[str, bytes]:
    """Return the contents of the supplied/ directory of `files`, by relative path.

    Raise SpecError if they exceed the size limit, or if one would replace a file of the kit.
    """
    directory = files.supplied_directory
    supplied_files = list_directory(directory) if directory.is_dir() else {}
    if notebook := files.notebook:
        paths = {name: notebook.path.parent / name for name in notebook.resources.supplied_paths}
        supplied_files = {
            **{name: create_disk_file(paths[name]) for name in paths},
            **supplied_files,
        }
        directory = notebook.path.parent if paths else directory
    if sum(file.size for file in supplied_files.values()) > _MAX_SUPPLIED_MIB * 2**20:
        raise SpecError(
            f"{directory}: These files are larger than the limit of {_MAX_SUPPLIED_MIB} MiB."
        )
    module = files.module_name
    kit_names = {f"{module}.py", f"{module}.ipynb", "handout.html", "check.py", "test_practice.py"}
    if conflicts := sorted(kit_names & supplied_files.keys()):
        raise SpecError(f"{directory / conflicts[0]}: The kit has a file of this name. Rename it.")
    return {name: file.read() for name, file in supplied_files.items()}


def _compile_plot(files: AssignmentFiles, solutions: dict[str, Solution]) -> Plot | None:
    """Return the plot of `files`, if any, with its first curve evaluated on `solutions`.

    Raise SpecError if its data or any of its curves is invalid.
    """
    spec = files.spec.plot
    if not spec:
        return None
    (x_name, x_values), (y_name, y_values) = spec.data.items()
    if len(x_values) != len(y_values) or len(set(x_values)) < 2:
        raise files.file.create_error(
            ("plot", "data"),
            f"Give two lists of one length, with two or more points. `{x_name}` has "
            f"{len(x_values)} ({len(set(x_values))} distinct), and `{y_name}` {len(y_values)}.",
        )
    margin = (max(x_values) - min(x_values)) / 8
    grid = np.linspace(min(x_values) - margin, max(x_values) + margin, _GRID_POINT_COUNT)
    values = {x_name: np.array(x_values), y_name: np.array(y_values), "grid": grid}
    references = {exercise_id: solution.reference for exercise_id, solution in solutions.items()}
    # Every curve is validated. In reverse order, the loop ends with the first one's values.
    for index, curve in reversed(list(enumerate(spec.curves))):
        try:
            result = evaluate_expression(curve, references | values)
            reference_curve = np.asarray(result, float).reshape(grid.shape)
        except Exception as error:
            message = f"This must give one number for each point of `grid`, but: {error}."
            raise files.file.create_error(("plot", "curves", index), message) from None
    return Plot(spec.title, x_name, y_name, values, spec.curves, list(references), reference_curve)
