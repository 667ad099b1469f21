"""Read the results that this grader's autograder stored in a Gradescope export."""

from dataclasses import replace
from typing import Any

import msgspec

from grader.errors import GraderError
from grader.lms.gradescope import EXTRA_DATA_KEY
from grader.model.assignment import Assignment
from grader.model.result_json import RESULT_FORMAT, ResultJson
from grader.model.results import FailureCause, GradingResult, create_not_graded_result
from grader.storage.migrations.results_json import parse_grading_result
from grader.util.text import sanitize_line

# Required keys of the result JSON that the autograder does not store.
_EMPTY_TOTALS: dict[str, Any] = {"score": None, "outcomes": {}, "competencies": {}}


def read_stored_result(
    assignment: Assignment, gradescope_results: dict[str, Any] | None
) -> GradingResult:
    """Return the result in `gradescope_results`, one submission's results.json in the export.

    A missing or damaged result is returned as not graded. Raises GraderError if the result is for
    an assignment other than `assignment`, or is in a newer format.
    """
    extra_data = _get_extra_data(gradescope_results)
    if not gradescope_results or not isinstance(extra_data, dict):
        message = "Gradescope holds no result from this grader. Run its autograder again."
        return create_not_graded_result(assignment, FailureCause.GRADER, message)
    stored_id = extra_data.get("assignment")
    if stored_id != assignment.id:
        raise GraderError(
            f"This export holds results of {sanitize_line(stored_id)}, not {assignment.id}."
        )
    if extra_data.get("format") != RESULT_FORMAT:
        raise GraderError("This export holds results in a newer format. Upgrade the grader.")
    try:
        result = _parse_result(extra_data["result"], gradescope_results.get("tests") or [])
    except (msgspec.ValidationError, KeyError, TypeError, ValueError) as error:
        message = f"The result that Gradescope holds is damaged ({sanitize_line(error)})."
        return create_not_graded_result(assignment, FailureCause.GRADER, message)
    if result.failure_cause:
        return replace(
            create_not_graded_result(assignment, result.failure_cause, result.failure_reason),
            submission_hash=result.submission_hash,
            stated_versions=result.stated_versions,
        )
    return result


def _parse_result(summary: Any, tests: Any) -> GradingResult:
    """Return the result whose exercises are stored in `tests` and whose rest is in `summary`.

    Raises KeyError, TypeError, ValueError or msgspec.ValidationError if they are malformed.
    """
    result_json = summary | _EMPTY_TOTALS | {"exercises": list(map(_get_extra_data, tests))}
    stated_max_score = msgspec.convert(result_json, ResultJson)["max_score"]
    result = parse_grading_result(result_json)
    max_score = sum(
        exercise.max_score for exercise in result.exercises if not exercise.is_extension
    )
    if not result.failure_cause and abs(max_score - stated_max_score) > 1e-3:
        raise ValueError("an exercise is missing")
    return result


def _get_extra_data(entry: Any) -> Any:
    """Return what this grader stored in `entry`, a Gradescope result or test, or None."""
    extra_data = entry.get("extra_data") if isinstance(entry, dict) else None
    return extra_data.get(EXTRA_DATA_KEY) if isinstance(extra_data, dict) else None
