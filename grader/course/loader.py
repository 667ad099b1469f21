"""Load a course's YAML files into validated specs."""

import re
from collections.abc import Container, Iterable
from copy import copy
from importlib.util import decode_source
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from msgspec import structs

from grader.course.location import COURSE_FILE
from grader.course.parameters import (
    Parameters,
    find_placeholders,
    substitute_in_python,
    substitute_parameters,
)
from grader.course.spec_validation import check_exercise_spec, check_known_names, is_usable_name
from grader.course.specs import (
    SPEC_FORMAT,
    AssignmentSpec,
    CodeReviewSpec,
    CourseSpec,
    Credit,
    ExerciseSpec,
    FreeTextSpec,
    FunctionSpec,
    Limits,
    QuestionSpec,
    SuiteSpec,
    sum_rubric_points,
)
from grader.course.versions import Version, draw_versions, is_bank
from grader.errors import GraderError, SpecError
from grader.model.assignment import get_module_name
from grader.model.exercises import PartialCredit
from grader.util.yaml_file import YamlFile, suggest_choice

if TYPE_CHECKING:
    from grader.course.notebook.source import SourceNotebook

SpecType = TypeVar("SpecType", covariant=True)
# With the grader and the libraries, this much memory fits Gradescope's 768 MB.
_REVIEW_ID_SUFFIX = "_by_hand"
_DEFAULT_LIMITS = Limits(seconds=2, load_seconds=3, memory_mib=448)


class ExerciseFile(Generic[SpecType]):
    """An exercise's spec, with the YAML file that maps its keys to lines for error messages."""

    def __init__(self, exercise_id: str, file: YamlFile, spec_type: type[SpecType]) -> None:
        self.id = exercise_id
        self.file = file
        self.spec: SpecType = file.convert_to(spec_type)


class AssignmentFiles:
    """The specs of one version of an assignment: the first, unless `get_version` returned it.

    The `raw_` files keep their `<<placeholders>>`; all others have the version's parameters.
    """

    def __init__(self, course: "Course", directory: Path) -> None:
        """Load the assignment in `directory`. Raise SpecError if a file is invalid."""
        self.course = course
        self.id = directory.name
        if not is_assignment_id(self.id):
            raise SpecError(
                f"{directory}: Rename this folder with letters, digits and hyphens only."
            )
        self.raw_file = YamlFile(directory / "assignment.yaml")
        self.module_name = get_module_name(self.id)
        self.solutions_directory = course.root / "solutions" / self.module_name
        self.supplied_directory = directory / "supplied"
        self.raw_exercise_files = {
            exercise_id: YamlFile(path)
            for exercise_id, path in _find_exercise_paths(directory).items()
        }
        self.notebook = _load_notebook(self.raw_file, self.raw_exercise_files)
        seed = f"{course.spec.seed}/{self.id}"
        versions = draw_versions(seed, self.raw_file, self.raw_exercise_files)
        self.versions = {version.label: version for version in versions}
        self._load_version(versions[0])
        _check_pools_are_balanced(self)
        self.renamed_exercise_ids = _map_former_ids(self.all_exercises)

    @property
    def packages(self) -> list[str]:
        """What students may import: the course's packages, and this assignment's."""
        return list(dict.fromkeys([*self.course.spec.packages, *self.spec.packages]))

    def get_version(self, label: str) -> "AssignmentFiles":
        """Return the specs of version `label`, or `self` if there is no such version."""
        if label == self.version.label or label not in self.versions:
            return self
        version_files = copy(self)
        version_files._load_version(self.versions[label])
        return version_files

    def read_solution_source(self, module_name: str) -> str:
        """Return the solution module `module_name`, with this version's parameters substituted."""
        source = decode_source((self.solutions_directory / f"{module_name}.py").read_bytes())
        return substitute_in_python(source, self.get_parameters(module_name))

    def get_parameters(self, exercise_id: str) -> Parameters:
        """Return this version's parameters for `exercise_id`, or the shared ones for another id."""
        return self.version.exercise_parameters.get(exercise_id, self.version.shared_parameters)

    def get_limit(self, name: str, exercise_limits: Limits | None) -> Any:
        """Return the limit `name` from `exercise_limits`, else assignment, course or default."""
        layers = [exercise_limits, self.spec.limits, self.course.spec.limits, _DEFAULT_LIMITS]
        return _resolve_setting(name, layers)

    def get_max_limit(self, name: str) -> Any:
        """Return the largest limit `name` of any exercise, since one process runs them all."""
        return max(
            self.get_limit(name, getattr(exercise.spec, "limits", None))
            for exercise in self.exercises
        )

    def get_partial_credit(self, exercise_credit: Credit | None) -> PartialCredit:
        """Return each fraction from `exercise_credit`, else assignment, course or default."""
        layers = [exercise_credit, self.spec.credit, self.course.spec.credit, PartialCredit()]
        return PartialCredit(_resolve_setting("form", layers), _resolve_setting("slip", layers))

    def _load_version(self, version: Version) -> None:
        """Set `version`, `file`, `spec`, `exercises` and `all_exercises` for `version`."""
        self.version = version
        self.file = _substitute_in_file(self.raw_file, version, version.shared_parameters)
        self.spec = self.file.convert_to(AssignmentSpec)
        raw_files = self.raw_exercise_files
        if not raw_files:
            message = "This assignment has no exercise. Add one with `grader new`."
            raise self.file.create_error((), message)
        check_known_names(self.file, ("order",), self.spec.order, raw_files, "exercise")
        # Unlike `exercises`, this includes the pooled exercises that the version excludes.
        self.all_exercises: dict[str, ExerciseFile[Any]] = {}
        self.exercises: list[ExerciseFile[Any]] = []
        notebook_ids = self.notebook.exercise_ids.values() if self.notebook else ()
        course_spec = structs.replace(self.course.spec, packages=self.packages)
        for exercise_id in dict.fromkeys([*notebook_ids, *self.spec.order, *raw_files]):
            parameters = self.get_parameters(exercise_id)
            file = _substitute_in_file(raw_files[exercise_id], version, parameters)
            file = self.notebook.complete_spec(file) if self.notebook else file
            exercise = _load_exercise(course_spec, file)
            review = _derive_code_review(exercise, raw_files)
            self.all_exercises[exercise_id] = exercise
            if exercise_id not in version.excluded_exercise_ids:
                self.exercises += [exercise, review] if review else [exercise]


class Course:
    """The course.yaml under `root`, and the exercise ids of each assignment, by assignment id.

    A practice bank is not an assignment: it is only in `bank_ids`, so nothing can grade it.
    """

    def __init__(self, root: Path) -> None:
        self.root = root
        self.file = YamlFile(root / COURSE_FILE)
        self.file.check_format(SPEC_FORMAT)
        self.spec = self.file.convert_to(CourseSpec)
        directories = [
            path for path in sorted((root / "exercises").glob("[!.]*/")) if path.is_dir()
        ]
        self.bank_ids = [directory.name for directory in directories if _has_bank(directory)]
        self.exercise_ids = {
            directory.name: list(_find_exercise_paths(directory))
            for directory in directories
            if directory.name not in self.bank_ids
        }

    def find_exercise_paths(self, assignment_id: str) -> dict[str, Path]:
        """Return the exercise specs of `assignment_id`, by exercise id."""
        return _find_exercise_paths(self.root / "exercises" / assignment_id)

    def generate_seeds(self, count: int) -> list[str]:
        """Return `count` seeds: the course's seed, then others that are derived from it."""
        return [str(self.spec.seed), *(f"{self.spec.seed}/{index}" for index in range(1, count))]

    def find_assignment_id(self, query: str) -> str | None:
        """Return the assignment id that equals `query` up to case and `_` for `-`, or None."""
        return _find_id(query, self.exercise_ids)

    def find_bank_id(self, query: str) -> str | None:
        """Return the practice bank's id that `query` matches as in `find_assignment_id`."""
        return _find_id(query, self.bank_ids)

    def load_assignment(self, query: str) -> AssignmentFiles:
        """Load the assignment whose id matches `query`. Raise GraderError if none does."""
        if assignment_id := self.find_assignment_id(query):
            return AssignmentFiles(self, self.root / "exercises" / assignment_id)
        if bank_id := self.find_bank_id(query):
            raise GraderError(
                f"{bank_id} is a practice bank, so it is not graded. `grader serve` gives it to "
                "students, and `grader release` writes its worksheets."
            )
        advice = "Add one with `grader new`."
        if self.exercise_ids:
            advice = suggest_choice(query, [*self.exercise_ids, *self.bank_ids])
        raise GraderError(f"{self.spec.title} has no assignment `{query}`. {advice}")

    def load_assignments(self) -> list[AssignmentFiles]:
        """Load every assignment, in order of id."""
        return [self.load_assignment(assignment_id) for assignment_id in self.exercise_ids]


def is_assignment_id(name: str) -> bool:
    """Return whether `name` is an ASCII letter followed by letters, digits, `_` or `-`."""
    return bool(re.fullmatch(r"[A-Za-z][\w-]*", name, re.ASCII))


def _has_bank(directory: Path) -> bool:
    """Return whether `directory` holds a practice bank. If its file is invalid, it does not."""
    path = directory / "assignment.yaml"
    try:
        # Most files need not be parsed, which would slow every command's start.
        return b"practice" in path.read_bytes().replace(b"\0", b"") and is_bank(YamlFile(path))
    except (OSError, SpecError):
        return False


def _find_id(query: str, ids: Iterable[str]) -> str | None:
    return next((name for name in ids if _normalize_id(name) == _normalize_id(query)), None)


def _load_notebook(file: YamlFile, exercise_files: dict[str, YamlFile]) -> "SourceNotebook | None":
    """Return the notebook that the assignment's `file` names, bound to `exercise_files`, if any."""
    all_files = (file, *exercise_files.values())
    if not any(
        isinstance(i.data, dict) and {"notebook", "cell"} & i.data.keys() for i in all_files
    ):
        return None
    # Importing this package would slow the start of every other assignment.
    from grader.course.notebook.source import load_notebook  # noqa: PLC0415

    return load_notebook(file, exercise_files)


def _normalize_id(assignment_id: str) -> str:
    """Return `assignment_id` in lower case, with `-` for `_` and without outer slashes."""
    return assignment_id.strip("/").lower().replace("_", "-")


def _resolve_setting(name: str, layers: list[Any]) -> Any:
    """Return the attribute `name` of the first of `layers` in which it is not None."""
    values = (getattr(layer, name, None) for layer in layers)
    return next(value for value in values if value is not None)


def _find_exercise_paths(directory: Path) -> dict[str, Path]:
    """Return the exercise specs in `directory` by id. Raise SpecError if two share an id."""
    paths: dict[str, Path] = {}
    for path in sorted(directory.glob("[!.]*")):
        if path.suffix.lower() not in (".yaml", ".yml") or path.stem == "assignment":
            continue
        if path.stem in paths:
            raise SpecError(f"{path}:1: {paths[path.stem].name} is the same exercise. Remove one.")
        paths[path.stem] = path
    return paths


def _substitute_in_file(file: YamlFile, version: Version, parameters: Parameters) -> YamlFile:
    """Return a copy of `file` with `parameters` substituted for its placeholders.

    If `version` has no label, the assignment has no versions and `<<` is ordinary text.
    Raise SpecError if a placeholder is in the points or the tags.
    """
    if not version.label:
        return file
    for key_path, _ in find_placeholders(file.data):
        is_rubric_points = (key_path[0], key_path[-1]) == ("rubric", "points")
        if key_path[0] in ("tags", "points") or is_rubric_points:
            key = ".".join(map(str, key_path))
            message = f"Versions must be worth the same, so `{key}` cannot vary."
            raise file.create_error(key_path, message)
    substituted = copy(file)
    substituted.data = substitute_parameters(file.data, parameters, (), file.create_error)
    return substituted


def _load_exercise(course: CourseSpec, file: YamlFile) -> ExerciseFile[Any]:
    """Return the exercise in `file`, validated against `course`. Raise SpecError if invalid."""
    exercise_id = file.path.stem
    if not is_usable_name(exercise_id):
        message = "Rename this file: its name is the function's or variable's in Python."
        raise file.create_error((), message)
    exercise = ExerciseFile[Any](exercise_id, file, _detect_spec_type(file))
    check_exercise_spec(file, exercise.spec, course)
    return exercise


def _detect_spec_type(file: YamlFile) -> type[ExerciseSpec]:
    """Return the spec class that the top-level keys of `file` identify."""
    keys = set(file.data) if isinstance(file.data, dict) else set()
    if keys & {"rubric", "model_answer"} and not keys & {"signature", "question"}:
        return FreeTextSpec
    if keys & {"question", "answer", "options"}:
        return QuestionSpec
    if keys & {"tests", "hidden_tests", "cell"} and "signature" not in keys:
        return SuiteSpec
    return FunctionSpec


def _derive_code_review(
    exercise: ExerciseFile[Any], exercise_ids: Container[str]
) -> ExerciseFile[CodeReviewSpec] | None:
    """Return the manually graded exercise for the `rubric` of a code `exercise`, if it has one.

    Raise SpecError if the derived id is in `exercise_ids`, or if the rubric gives no points.
    """
    spec = exercise.spec
    if not isinstance(spec, FunctionSpec) or not spec.rubric:
        return None
    file = copy(exercise.file)
    review_id = exercise.id + _REVIEW_ID_SUFFIX
    points = sum_rubric_points(spec)
    if review_id in exercise_ids:
        message = f"These points are named `{review_id}`, so rename that exercise."
        raise file.create_error(("rubric",), message)
    if not points:
        raise file.create_error(("rubric",), "A rubric needs an item with points above 0.")
    file.data = {key: file.data[key] for key in ("tags", "statement", "rubric")}
    file.data |= {"title": f"{spec.title}: the code", "points": points, "code_of": exercise.id}
    return ExerciseFile(review_id, file, CodeReviewSpec)


def _map_former_ids(exercises: dict[str, ExerciseFile[Any]]) -> dict[str, str]:
    """Return the id of each of `exercises`, and of their code reviews, by each former id.

    Raise SpecError if a former id is not a name, is still in use, or is claimed twice.
    """
    new_ids: dict[str, str] = {}
    for exercise in exercises.values():
        for former_id in exercise.spec.former_ids:
            if not is_usable_name(former_id) or former_id in exercises or former_id in new_ids:
                message = f"`{former_id}` must be a name that no other exercise has or has had."
                raise exercise.file.create_error(("formerly",), message)
            new_ids[former_id] = exercise.id
            if isinstance(exercise.spec, FunctionSpec) and exercise.spec.rubric:
                new_ids[former_id + _REVIEW_ID_SUFFIX] = exercise.id + _REVIEW_ID_SUFFIX
    return new_ids


def _check_pools_are_balanced(files: AssignmentFiles) -> None:
    """Raise SpecError if two exercises in one pool of `files` differ in points or tags."""
    for pool_index, pool in enumerate(files.spec.pools):
        first_id, *other_ids = pool.exercises
        expected = _get_pool_properties(files.all_exercises[first_id].spec)
        for other_id in other_ids:
            actual = _get_pool_properties(files.all_exercises[other_id].spec)
            differences = [name for name in expected if actual[name] != expected[name]]
            if differences:
                raise files.file.create_error(
                    ("pools", pool_index),
                    f"`{first_id}` and `{other_id}` differ in their {differences[0]}, and so "
                    "would the versions. Make them equal.",
                )


def _get_pool_properties(spec: ExerciseSpec) -> dict[str, object]:
    """Return the values of `spec` that must be equal within a pool, by their names in errors."""
    review_points = sum_rubric_points(spec) if isinstance(spec, FunctionSpec) else 0
    return {
        "points": spec.points + review_points,
        "points marked by hand": spec.points if isinstance(spec, FreeTextSpec) else review_points,
        "outcomes": set(spec.tags.outcomes),
        "competencies": set(spec.tags.competencies),
        "tier": spec.tags.tier,
    }
