"""A compiled assignment: all that the engine needs, as plain data, and its JSON form."""

import json
import threading
from binascii import a2b_base64, b2a_base64
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, is_dataclass, replace
from enum import Enum
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from grader.errors import GraderError
from grader.model import calls, exercises, suites, values
from grader.model.call_spec import CallSpec
from grader.model.exercises import (
    CodeExercise,
    CodeReviewExercise,
    Exercise,
    FreeTextExercise,
    ManualExercise,
    Question,
    SuiteExercise,
)
from grader.model.lazy_list import LazyList

ASSIGNMENT_FORMAT = 2
ASSIGNMENT_FILENAME = "assignment.json"  # in a kit or a bundle
_LAZY_FIELDS = ("call_results", "small_cases")  # only a wrong answer needs them
_VERSIONS_DIRECTORY = "versions"
_VERSION_IDS_FILENAME = "stamps.json"

ExerciseType = TypeVar("ExerciseType", bound=Exercise)


class Plot(NamedTuple):
    """Data points, and a curve that is computed with the student's functions."""

    title: str
    x: str  # the keys of the data in `values`
    y: str
    values: dict[str, Any]  # the data, and the `grid` on which curves are evaluated
    curves: list[str]  # expressions; the first that evaluates is drawn
    function_names: list[str]  # the names in `curves` that students define
    reference_curve: Any


class VersionSet:
    """An assignment's versions, each of which is loaded on first use. Thread-safe."""

    def __init__(
        self, version_ids: dict[str, str], load_version: Callable[[str], "Assignment"]
    ) -> None:
        """`version_ids` is keyed by label, and `load_version` returns the version with a label."""
        self.version_ids = version_ids
        self._load_version = load_version
        self._versions: dict[str, Assignment] = {}
        self._lock = threading.Lock()

    def add_version(self, version: "Assignment") -> "Assignment":
        """Add `version` unless its label is loaded already, and return this set's copy of it."""
        return self._versions.setdefault(version.version, replace(version, version_set=self))

    def get_version(self, label: str) -> "Assignment":
        """Return the version with `label`, loading it if necessary."""
        with self._lock:
            return self._versions.get(label) or self.add_version(self._load_version(label))


@dataclass(frozen=True)
class Assignment:
    """One version of a compiled assignment. `version_set` has the others, if there are any."""

    id: str
    title: str
    course: str
    fingerprint: str
    outcomes: dict[str, str]
    competencies: dict[str, str]
    mastery_threshold: float
    packages: list[str]
    memory_mib: int
    load_seconds: float
    exercises: list[Exercise]
    plot: Plot | None
    # The exercise ids of the course's other assignments, to recognize a file that answers one.
    other_assignments: dict[str, list[str]]
    # The versions of Python and numpy that compiled it.
    runtime_versions: dict[str, str] = field(default_factory=dict)
    # The data files and modules that students are given, by path.
    supplied_files: dict[str, bytes] = field(default_factory=dict)
    version: str = ""  # the label, such as "C"
    version_id: str = ""  # the label and a hash, which only this version's kit contains
    varying_exercise_ids: list[str] = field(default_factory=list)
    renamed_exercise_ids: dict[str, str] = field(default_factory=dict)  # by former id
    version_set: VersionSet | None = field(default=None, compare=False, repr=False)

    @property
    def version_labels(self) -> tuple[str, ...]:
        return tuple(self.version_set.version_ids) if self.version_set else ()

    def get_version(self, label: str) -> "Assignment":
        """Return the version with `label` and this mastery threshold; `self` if there is none."""
        version_set = self.version_set
        if label == self.version or not version_set or label not in version_set.version_ids:
            return self
        version = version_set.get_version(label)
        if version.mastery_threshold == self.mastery_threshold:
            return version
        return replace(version, mastery_threshold=self.mastery_threshold)

    @property
    def all_versions(self) -> Iterator["Assignment"]:
        """Each version in turn, loaded as the iterator reaches it."""
        return map(self.get_version, self.version_labels or [self.version])

    def find_exercise(self, exercise_id: str) -> Exercise | None:
        """Return the exercise `exercise_id` of the first version that has it, or None."""
        for version in self.all_versions:
            if exercise_id in version.exercises_by_id:
                return version.exercises_by_id[exercise_id]
        return None

    @cached_property
    def exercises_by_id(self) -> dict[str, Exercise]:
        return self._filter_exercises(Exercise)

    @cached_property
    def code_exercises(self) -> dict[str, CodeExercise]:
        return self._filter_exercises(CodeExercise)

    @cached_property
    def suites(self) -> dict[str, suites.Suite]:
        """The ordinary tests of each exercise that has any, by exercise id."""
        return {
            exercise.id: exercise.suite
            for exercise in self.exercises
            if isinstance(exercise, CodeExercise | SuiteExercise) and exercise.suite
        }

    @cached_property
    def questions(self) -> dict[str, Question]:
        return self._filter_exercises(Question)

    @cached_property
    def manual_exercises(self) -> dict[str, ManualExercise]:
        return self._filter_exercises(ManualExercise)

    @cached_property
    def free_text_exercises(self) -> dict[str, FreeTextExercise]:
        return self._filter_exercises(FreeTextExercise)

    @cached_property
    def code_reviews(self) -> dict[str, CodeReviewExercise]:
        return self._filter_exercises(CodeReviewExercise)

    def _filter_exercises(self, exercise_type: type[ExerciseType]) -> dict[str, ExerciseType]:
        """Return this version's exercises of `exercise_type`, by id and in order."""
        return {
            exercise.id: exercise
            for exercise in self.exercises
            if isinstance(exercise, exercise_type)
        }

    @property
    def answer_names(self) -> list[str]:
        """The names that a student's code must define."""
        names = []
        for exercise in self.exercises:
            if isinstance(exercise, SuiteExercise):
                names += exercise.suite.functions + exercise.suite.variables
            elif not exercise.is_manual:
                names.append(exercise.id)
        return list(dict.fromkeys(names))

    @property
    def accepted_names(self) -> list[str]:
        """`answer_names`, and the former names of those answers."""
        names = self.answer_names
        return names + [old for old, new in self.renamed_exercise_ids.items() if new in names]

    @property
    def module_name(self) -> str:
        return get_module_name(self.id)

    @property
    def starter_sources(self) -> tuple[str, ...]:
        """The starter code of each exercise: a function's body, or else whole definitions."""
        return tuple(
            exercise.starter
            for exercise in self.exercises
            if isinstance(exercise, CodeExercise | SuiteExercise) and exercise.starter
        )

    @property
    def max_score(self) -> float:
        """The total points, without extensions."""
        points = [exercise.points for exercise in self.exercises if not exercise.is_extension]
        return round(sum(points), 4)


def get_module_name(assignment_id: str) -> str:
    """Return the name of the solutions directory and the student's module for `assignment_id`."""
    return assignment_id.replace("-", "_")


def check_issued_versions(
    assignment: Assignment, issued_ids: Iterable[str], source: object, advice: str = ""
) -> None:
    """Raise GraderError unless each version id in `issued_ids` is still one of `assignment`.

    The message names `source`, the path that holds those ids, and ends with `advice`.
    """
    current_ids = assignment.version_set.version_ids.values() if assignment.version_set else ()
    changed_labels = {
        version_id.partition("-")[0]
        for version_id in issued_ids
        if version_id and version_id not in current_ids
    }
    if changed_labels:
        message = (
            f"{assignment.id} now has other numbers than {source} has for version "
            f"{', '.join(sorted(changed_labels))}, so nothing was done. If students were given "
            "those, undo your change to the seed, `vary`, `pools`, the options or the list of "
            "exercises."
        )
        raise GraderError(f"{message} {advice}".rstrip())


def strip_secrets(assignment: Assignment) -> Assignment:
    """Return the part of `assignment` that students may have.

    That excludes `other_assignments`, which may name the exercises of a future exam.
    """
    plot = assignment.plot
    return replace(
        assignment,
        exercises=[exercise.strip_secrets() for exercise in assignment.exercises],
        plot=plot._replace(curves=plot.curves[:1]) if plot else None,
        fingerprint="",
        other_assignments={},
        version_set=None,
    )


def serialize_assignment(assignment: Assignment) -> str:
    """Return this one version of `assignment` as JSON.

    The keys are Python class and field names, which is safe because a kit or a bundle is read only
    by the copy of this module that it contains.
    """
    encoded = _encode_object(replace(assignment, version_set=None))
    return json.dumps({"format": ASSIGNMENT_FORMAT, "assignment": encoded})


def deserialize_assignment(text: str | bytes) -> Assignment:
    """Return the assignment that `serialize_assignment` wrote as `text`.

    It contains code, so `text` must be trusted. Raises GraderError for another format.
    """
    document = json.loads(text)
    if document["format"] != ASSIGNMENT_FORMAT:
        raise GraderError("This assignment was compiled by another version of the grader.")
    assignment: Assignment = _decode_object(document["assignment"])
    return assignment


def serialize_all_versions(assignment: Assignment) -> dict[str, bytes]:
    """Return the files that hold all versions of `assignment`, by relative path.

    Each version has its own file, so that grading a submission reads only that version.
    """
    files = {ASSIGNMENT_FILENAME: serialize_assignment(assignment)}
    if assignment.version_set:
        for version in assignment.all_versions:
            if version.version != assignment.version:
                path = f"{_VERSIONS_DIRECTORY}/{version.version}.json"
                files[path] = serialize_assignment(version)
        path = f"{_VERSIONS_DIRECTORY}/{_VERSION_IDS_FILENAME}"
        files[path] = json.dumps(assignment.version_set.version_ids)
    return {path: text.encode() for path, text in files.items()}


def load_all_versions(directory: Path) -> Assignment:
    """Return the assignment that `serialize_all_versions` wrote into `directory`."""
    assignment = deserialize_assignment((directory / ASSIGNMENT_FILENAME).read_bytes())
    if not assignment.version:
        return assignment
    versions_directory = directory / _VERSIONS_DIRECTORY

    def load_version(label: str) -> Assignment:
        return deserialize_assignment((versions_directory / f"{label}.json").read_bytes())

    version_ids = json.loads((versions_directory / _VERSION_IDS_FILENAME).read_bytes())
    return VersionSet(version_ids, load_version).add_version(assignment)


_MODEL_TYPES = {
    member.__name__: member
    for member in (
        *vars(exercises).values(),
        *vars(calls).values(),
        *vars(suites).values(),
        Plot,
        Assignment,
        CallSpec,
    )
    if isinstance(member, type)
}


def _encode_object(value: Any) -> Any:
    """Return `value` as JSON data, in which each object names its type under the key "$"."""
    type_name = type(value).__name__
    if isinstance(value, Enum):
        return {"$": type_name, "value": value.value}
    if type_name in _MODEL_TYPES:
        fields = vars(value) if is_dataclass(value) else value._asdict()
        return {"$": type_name, **{name: _encode_object(item) for name, item in fields.items()}}
    if type(value) in (list, LazyList):
        return list(map(_encode_object, value))
    if type(value) is dict:
        items = [[_encode_object(key), _encode_object(item)] for key, item in value.items()]
        return {"$": "dict", "items": items}
    if type(value) is bytes:
        return {"$": "bytes", "data": b2a_base64(value).decode()}
    encoded = values.encode_value(value)
    return {"$": "value", "encoded": encoded} if type(encoded) is dict else encoded


def _decode_object(data: Any) -> Any:
    """Return the value that `_encode_object` encoded as `data`."""
    if type(data) is list:
        return list(map(_decode_object, data))
    if type(data) is not dict:
        return data
    type_name = data["$"]
    if type_name == "value":
        return values.decode_value(data["encoded"], is_input=True)
    if type_name == "dict":
        return dict(_decode_object(data["items"]))
    if type_name == "bytes":
        return a2b_base64(data["data"])
    fields = {
        name: LazyList(partial(_decode_object, item))
        if name in _LAZY_FIELDS
        else _decode_object(item)
        for name, item in data.items()
        if name != "$"
    }
    return _MODEL_TYPES[type_name](**fields)
