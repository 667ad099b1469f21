"""The steps that every autograder bundle shares: grade one directory, and write the results.

This module and the platforms' modules must not import numpy at the top. The sandbox starts first,
so that both processes import numpy at once, and a failed import is reported as a grader failure.
"""

from __future__ import annotations

import json
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from grader.engine.sandbox.availability import SandboxUnavailableError
from grader.engine.sandbox.pool import SandboxPool
from grader.errors import GraderError
from grader.util.process import tune_interpreter
from grader.util.safe_files import replace_file
from grader.util.text import format_number

if TYPE_CHECKING:
    from grader.model.assignment import Assignment
    from grader.model.exercises import Exercise
    from grader.model.results import ExerciseResult, GradingResult

JsonObject = dict[str, Any]
GRADER_FAILURE_MESSAGE = (
    "This was not graded, and the fault is the grader's, not yours. Please tell the course staff."
)
_MAX_CAUSE_LENGTH = 2000


@tune_interpreter()
def run_autograder(
    bundle_directory: Path,
    submission_directory: Path,
    results_path: Path,
    serialize_results: Callable[[Assignment, GradingResult], JsonObject],
    serialize_failure: Callable[[str], JsonObject],
    read_allocated_version: Callable[[], str] = lambda: "",
) -> None:
    """Grade `submission_directory` against `bundle_directory`, and always write `results_path`.

    `serialize_results` makes the platform's document. After any exception, `serialize_failure`
    makes it from a message. `read_allocated_version` returns the label of the version that the
    platform gave this student, or "".
    """
    try:
        assignment, result = _grade_directory(
            bundle_directory, submission_directory, results_path.parent, read_allocated_version()
        )
        document = serialize_results(assignment, result)
    except Exception as error:
        traceback.print_exc()
        if isinstance(error, SandboxUnavailableError):
            cause = error.summary
        else:
            cause = str(error)[:_MAX_CAUSE_LENGTH]
        document = serialize_failure(f"{GRADER_FAILURE_MESSAGE}\nFor the staff: {cause}")
    replace_file(results_path, json.dumps(document).encode())


def _grade_directory(
    bundle_directory: Path,
    submission_directory: Path,
    results_directory: Path,
    allocated_version: str,
) -> tuple[Assignment, GradingResult]:
    """Return the assignment version that `submission_directory` answers, and its result.

    Student code can access none of the three directories. Work for a version other than
    `allocated_version` is not graded. Raise GraderError if the grader fails.
    """
    private_paths = [bundle_directory, submission_directory, results_directory]
    with SandboxPool(private_paths=private_paths) as pool:
        # These import numpy; see the module's docstring.
        from grader.engine.submission.upload import list_upload_files  # noqa: PLC0415
        from grader.engine.versions import VersionGrader  # noqa: PLC0415
        from grader.model.assignment import load_all_versions  # noqa: PLC0415
        from grader.model.results import FailureCause, create_not_graded_result  # noqa: PLC0415

        assignment = load_all_versions(bundle_directory)
        files = list_upload_files(submission_directory)
        result = VersionGrader(assignment, pool).grade(files, allocated_version)
    if result.failure_cause is FailureCause.GRADER:
        raise GraderError(result.failure_reason)
    if allocated_version and result.version not in ("", allocated_version):
        reason = (
            f"This work is version {result.version}, but yours is {allocated_version}. "
            "Use this page's kit."
        )
        result = create_not_graded_result(assignment, FailureCause.SUBMISSION, reason)
    return assignment.get_version(result.version), result


def compute_automatic_score(assignment: Assignment, result: GradingResult) -> tuple[float, float]:
    """Return the score in `result` and its maximum, over the autograded part of `assignment`.

    Extensions are excluded, and so are manual exercises, which staff grade on the platform.
    """
    counted = [
        exercise_result
        for exercise, exercise_result in zip(assignment.exercises, result.exercises, strict=True)
        if not (exercise.is_manual or exercise.is_extension)
    ]
    score = sum(exercise_result.score or 0 for exercise_result in counted)
    max_score = sum(exercise_result.max_score for exercise_result in counted)
    return round(score, 4), round(max_score, 4)


def format_manual_answer(result: ExerciseResult) -> str:
    """Return the answer in `result`, for the student to verify and for staff to grade."""
    return (
        f"Up to {result.max_score:g} points are given by hand, outside the autograder's score."
        f"\n\n{result.text or result.feedback}"
    )


def format_test_name(exercise: Exercise, result: ExerciseResult) -> str:
    """Return the name of `exercise` in a platform's list of tests.

    An Extension's test can carry no points, so its name includes the score in `result`.
    """
    name = f"{exercise.title} ({exercise.id})"
    if not exercise.is_extension:
        return name
    points = f"{format_number(result.score)}/{format_number(result.max_score)}"
    return f"{name}, Extension, outside the total: {points}"
