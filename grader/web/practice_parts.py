"""What the templates that other pages include need to know about practice."""

from grader.model.grades import Grade
from grader.reports.mastery import RESULT_WINDOW
from grader.services.catalog import CourseAssignment
from grader.services.practice import mastery
from grader.services.practice.banks import get_practice_outcomes
from grader.web.context import begin_read, get_runtime

__all__ = ["RESULT_WINDOW", "has_banks", "list_lost_outcomes", "load_own_mastery"]


def has_banks() -> bool:
    return bool(get_runtime().offering.catalog.banks)


def load_own_mastery() -> mastery.OwnMastery | None:
    with begin_read() as transaction:
        return mastery.load_own_mastery(transaction)


def list_lost_outcomes(assignment: CourseAssignment, grade: Grade) -> dict[str, str]:
    """Return the description, by tag, of each outcome with practice in which `grade` lost points.

    `grade` must be a released grade in `assignment`.
    """
    exercises = assignment.compiled.get_version(grade.result.version).exercises_by_id
    lost_tags = {
        tag
        for result in grade.result.exercises
        if result.id in exercises and result.score is not None and result.score < result.max_score
        if not result.is_extension or result.is_incorrect
        for tag in exercises[result.id].outcomes
    }
    outcomes = get_practice_outcomes(get_runtime().offering.catalog)
    return {tag: description for tag, description in outcomes.items() if tag in lost_tags}
