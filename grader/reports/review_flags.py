"""Why staff should review a student's grade."""

from grader.model.grades import Grade
from grader.model.results import Status
from grader.util.text import format_score

LOW_SCORE_FRACTION = 0.5  # of the maximum score
_MISSING_EXERCISE_FRACTION = 1 / 3  # of the exercises that count
_STATUS_PREFIXES = {Status.LIMIT: "Hit a limit in", Status.NOT_GRADED: "Not graded:"}


def describe_review_flags(grade: Grade, include_notes: bool = True) -> str:
    """Return the reasons to review `grade` as sentences, or "" if there are none.

    With `include_notes`, the notes on the submission that need review are among them.
    """
    if grade.score is None and not grade.is_incomplete:
        return f"Not graded. {grade.result.failure_reason}"
    # Staff who overrode a total have already reviewed its results.
    reasons = [] if grade.total_override else _list_result_flags(grade)
    if include_notes:
        reasons += [note.text for note in grade.result.notes if note.needs_review]
    return " ".join(reasons)


def _list_result_flags(grade: Grade) -> list[str]:
    """Return a sentence each for a low score, missing answers, limits and failures in `grade`."""
    reasons = []
    if grade.score is not None and grade.score < LOW_SCORE_FRACTION * grade.totals.max_score:
        reasons.append(f"A low mark, {format_score(grade.score, grade.totals.max_score)}.")
    results = grade.result.exercises
    statuses = [result.status for result in results if not result.is_extension]
    missing_count = statuses.count(Status.MISSING)
    if missing_count == len(statuses) and grade.attempt:
        reasons.append("Nothing was attempted: is this the right file?")
    elif missing_count and missing_count >= _MISSING_EXERCISE_FRACTION * len(statuses):
        reasons.append(f"Did not attempt {missing_count} of {len(statuses)} exercises.")
    for status, prefix in _STATUS_PREFIXES.items():
        if exercise_ids := [result.id for result in results if result.status is status]:
            reasons.append(f"{prefix} {', '.join(exercise_ids)}.")
    return reasons
