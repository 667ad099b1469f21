"""Create a course, and add exercises to it."""

import json
import re
import secrets
from pathlib import Path

import msgspec

from grader.course.loader import Course, is_assignment_id
from grader.course.location import COURSE_FILE, find_course, get_private_directories
from grader.course.spec_validation import is_usable_name
from grader.course.specs import (
    AssignmentSpec,
    CourseSpec,
    FreeTextSpec,
    FunctionSpec,
    QuestionSpec,
    SuiteSpec,
)
from grader.errors import GraderError
from grader.model.assignment import get_module_name
from grader.util import paths
from grader.util.templates import render_template

_SPEC_TYPES: dict[str, list[type]] = {
    "course": [CourseSpec],
    "assignment": [AssignmentSpec],
    "exercise": [FunctionSpec, QuestionSpec, FreeTextSpec, SuiteSpec],
}
_SCHEMA_DIALECT = "https://json-schema.org/draft/2020-12/schema"
_SEED_WITH_COMMENTS = re.compile(r"(?m)^(#.*\n){0,9}seed:.*")


def generate_json_schema(schema_name: str) -> str:
    """Return the JSON Schema for `schema_name`: "course", "assignment" or "exercise"."""
    schemas, definitions = msgspec.json.schema_components(_SPEC_TYPES[schema_name])
    document = {"$schema": _SCHEMA_DIALECT, "anyOf": schemas, "$defs": definitions}
    return json.dumps(document, indent=1)


def init_course(directory: Path, empty: bool) -> None:
    """Create a course with a random seed in `directory`: `empty`, or a copy of the bundled one.

    Raise GraderError, and write nothing, if any of its files exists.
    """
    seed = f'# It decides the hidden cases: keep it from students.\nseed: "{secrets.token_hex(16)}"'
    if empty:
        files = {COURSE_FILE: render_template("new/course.yaml.j2", seed=seed)}
    else:
        files = _read_bundled_course()
        files[COURSE_FILE] = _SEED_WITH_COMMENTS.sub(seed, files[COURSE_FILE])
    for schema_name in _SPEC_TYPES:
        files[Path(".schema", f"{schema_name}.json")] = generate_json_schema(schema_name)
    _create_files(directory, files)


def create_exercise(
    course_directory: str | None, assignment_id: str, exercise_id: str, is_question: bool
) -> list[Path]:
    """Add a template exercise `exercise_id` to `assignment_id`, and return the paths written.

    It is a question if `is_question`, and otherwise a function with a solution file.
    """
    course, assignment_id = resolve_editable_assignment(course_directory, assignment_id)
    if not is_usable_name(exercise_id) or exercise_id == "assignment":
        raise GraderError(
            f"`{exercise_id}` cannot name an exercise. Use a Python name, like `my_norm`."
        )
    spec_path, solution_path = get_exercise_paths(assignment_id, exercise_id)
    variables = {"exercise_id": exercise_id, "outcome": next(iter(course.spec.outcomes))}
    if is_question:
        files = {spec_path: render_template("new/question.yaml.j2", **variables)}
    else:
        files = {
            spec_path: render_template("new/function.yaml.j2", **variables),
            solution_path: render_template("new/function.py.j2", **variables),
        }
    return add_exercise_files(course, assignment_id, files, [])


def resolve_editable_assignment(
    course_directory: str | Path | None, assignment_id: str
) -> tuple[Course, str]:
    """Return the course in `course_directory`, and `assignment_id` as that course spells it.

    The assignment need not exist. Raise GraderError if no exercise can be added to it.
    """
    root = find_course(course_directory)
    is_bundled_fallback = not course_directory and not Path.cwd().is_relative_to(root)
    if is_bundled_fallback:
        raise GraderError("There is no course of yours here. Start one with `grader init DIR`.")
    course = Course(root)
    if not is_assignment_id(assignment_id):
        raise GraderError(
            f"`{assignment_id}` cannot name an assignment. Use letters, digits and -."
        )
    if not course.spec.outcomes:
        message = "Add an outcome for the exercise to count toward."
        raise course.file.create_error(("outcomes",), message)
    return course, course.find_assignment_id(assignment_id) or assignment_id


def get_exercise_paths(assignment_id: str, exercise_id: str) -> tuple[Path, Path]:
    """Return the spec path and the solution path of `exercise_id`, relative to the course root."""
    spec_path = Path("exercises", assignment_id, f"{exercise_id}.yaml")
    solution_path = Path("solutions", get_module_name(assignment_id), f"{exercise_id}.py")
    return spec_path, solution_path


def add_exercise_files(
    course: Course, assignment_id: str, files: dict[Path, str], order: list[str]
) -> list[Path]:
    """Write `files` (text by relative path) into `course`, and return the paths written.

    If `assignment_id` is new, also write its assignment.yaml with the exercise ids in `order`.
    """
    spec_path = Path("exercises", assignment_id, "assignment.yaml")
    if not (course.root / spec_path).exists():
        text = render_template("new/assignment.yaml.j2", assignment_id=assignment_id, order=order)
        files = files | {spec_path: text}
    return _create_files(course.root, files)


def _read_bundled_course() -> dict[Path, str]:
    """Return the text of the bundled course's specs and solutions, by relative path."""
    return {
        path.relative_to(paths.BUNDLED_ROOT): path.read_text("utf-8")
        for directory in get_private_directories(paths.BUNDLED_ROOT)
        for path in directory.rglob("*")
        if path.suffix in (".yaml", ".py")
    }


def _create_files(root: Path, files: dict[Path, str]) -> list[Path]:
    """Write `files` (text by relative path) under `root`, and return the paths written.

    Raise GraderError, and write nothing, if any of them exists.
    """
    for path in files:
        if (root / path).exists():
            raise GraderError(f"{root / path} already exists, so nothing was written.")
    for path, text in files.items():
        header = _format_schema_comment(path) if path.suffix == ".yaml" else ""
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(header + text, "utf-8")
    return [root / path for path in files]


def _format_schema_comment(spec_path: Path) -> str:
    """Return the comment line that points an editor to the JSON Schema for `spec_path`."""
    if spec_path == COURSE_FILE:
        schema_path = "../.schema/course.json"
    elif spec_path.stem == "assignment":
        schema_path = "../../.schema/assignment.json"
    else:
        schema_path = "../../.schema/exercise.json"
    return f"# yaml-language-server: $schema={schema_path}\n"
