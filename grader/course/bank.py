"""A practice bank: exercises that are drawn one at a time, each time with new parameters."""

from copy import copy
from dataclasses import replace
from typing import Any, NamedTuple

from grader.course.compile.assignment import compile_assignment, load_assignment_solutions
from grader.course.compile.solutions import Solution
from grader.course.loader import AssignmentFiles, Course, ExerciseFile
from grader.course.specs import FreeTextSpec, FunctionSpec
from grader.course.versions import draw_versions
from grader.errors import SpecError
from grader.model.assignment import Assignment
from grader.model.exercises import CodeExercise, Exercise, PartialCredit, Question
from grader.util.yaml_file import YamlFile

# The keys of assignment.yaml that are about the bank as a whole, and so about no single draw.
_WHOLE_BANK_KEYS = ("order", "versions")
_UNSUPPORTED_KEYS = ("pools", "plot")


class Draw(NamedTuple):
    """One exercise of a bank with one set of parameters, as an assignment of only that exercise."""

    files: AssignmentFiles
    compiled: Assignment
    solutions: dict[str, Solution]


class Bank(AssignmentFiles):
    """The specs of the bank `bank_id` of `course`. The constructor raises SpecError."""

    def __init__(self, course: Course, bank_id: str) -> None:
        super().__init__(course, course.root / "exercises" / bank_id)
        for key in _UNSUPPORTED_KEYS:
            if self.raw_file.data.get(key):
                message = f"A practice bank shows one exercise at a time, so remove `{key}`."
                raise self.raw_file.create_error((key,), message)
        if self.notebook:
            message = (
                "A practice bank cannot take its exercises from a notebook. Write their specs."
            )
            raise self.raw_file.create_error(("notebook",), message)
        for exercise in self.all_exercises.values():
            _check_is_automatic(exercise)
        self._check_shares_no_exercise()

    def draw(self, exercise_id: str, seed: str) -> Draw:
        """Return `exercise_id` with the parameters, option order and cases that `seed` determines.

        Raise SpecError if the exercise is invalid with those parameters.
        """
        seed = f"{self.course.spec.seed}/practice/{seed}"
        files = copy(self)
        files.raw_file = copy(self.raw_file)
        files.raw_file.data = {
            key: value for key, value in self.raw_file.data.items() if key not in _WHOLE_BANK_KEYS
        }
        files.raw_exercise_files = {exercise_id: self.raw_exercise_files[exercise_id]}
        (version,) = draw_versions(seed, files.raw_file, files.raw_exercise_files)
        files.versions = {version.label: version}
        files._load_version(version)
        solutions = load_assignment_solutions(files)
        compiled = compile_assignment(files, solutions, seed)
        exercises = list(map(_remove_partial_credit, compiled.exercises))
        return Draw(files, replace(compiled, exercises=exercises), solutions)

    def _check_shares_no_exercise(self) -> None:
        """Raise SpecError if practising an exercise would show the solution of a graded one."""
        own_files = {
            signature: file
            for file in self.raw_exercise_files.values()
            for signature in _list_signatures(file)
        }
        for assignment_id in self.course.exercise_ids:
            for path in self.course.find_exercise_paths(assignment_id).values():
                try:
                    signatures = _list_signatures(YamlFile(path))
                except SpecError:  # reported when that assignment is loaded
                    continue
                for key, value in own_files.keys() & signatures:
                    raise own_files[key, value].create_error(
                        (key,),
                        f"The graded exercise {assignment_id}/{path.stem} has the same `{key}`, "
                        "and practice would show its solution. Write another exercise.",
                    )


def _remove_partial_credit(exercise: Exercise) -> Exercise:
    """Return `exercise` without credit for mistakes, which feedback would otherwise promise."""
    no_credit = PartialCredit(0, 0)
    if isinstance(exercise, CodeExercise):
        mistakes = [mistake._replace(credit=0) for mistake in exercise.mistakes]
        return replace(exercise, partial_credit=no_credit, mistakes=mistakes)
    if isinstance(exercise, Question):
        return replace(exercise, partial_credit=no_credit)
    return exercise


def _check_is_automatic(exercise: ExerciseFile[Any]) -> None:
    """Raise SpecError if judging `exercise` needs a person or the answer to another exercise."""
    spec = exercise.spec
    if isinstance(spec, FreeTextSpec | FunctionSpec) and spec.rubric:
        message = "Nobody marks practice by hand, so a bank's exercise cannot have a `rubric`."
        raise exercise.file.create_error(("rubric",), message)
    if isinstance(spec, FunctionSpec) and spec.follow_through:
        message = "A practice bank shows one exercise at a time, so remove `follow_through`."
        raise exercise.file.create_error(("follow_through",), message)


def _list_signatures(file: YamlFile) -> list[tuple[str, str]]:
    """Return the pairs of a key and a normalized value that a copy of the exercise would share."""
    data = file.data if isinstance(file.data, dict) else {}
    # A statement such as "Which is true?" identifies an exercise only with its options.
    statement = "".join(f"{data.get('statement')}{data.get('options')}".split())
    signatures = [("statement", statement)]
    if "question" not in data:
        signatures.append(("signature", file.path.stem))
    return signatures
