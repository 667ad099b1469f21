"""The inputs of one student's grade for one assignment."""

from collections.abc import Sequence
from typing import NamedTuple

from grader.model.attempts import Attempt
from grader.model.grades import Grade
from grader.model.manual_grades import ManualGradeSheet
from grader.model.overrides import Override, OverrideAction
from grader.model.people import Person
from grader.model.policy import SubmissionPolicy
from grader.model.versions import AllocatedVersion


class StudentRecord(NamedTuple):
    person: Person
    attempts: Sequence[Attempt] = ()  # in order of arrival, with the engine's results
    overrides: Sequence[Override] = ()  # the active ones, including those for the whole class
    policy: SubmissionPolicy = SubmissionPolicy()  # with the student's extension applied
    allocated_version: AllocatedVersion = AllocatedVersion()
    manual_grades: ManualGradeSheet = ManualGradeSheet()
    user_id: int = 0  # 0 when there is no database

    @property
    def has_grade(self) -> bool:
        """Whether the student has an attempt, or an override of their own."""
        return bool(self.attempts) or any(not item.is_class_wide for item in self.overrides)

    @property
    def exclusion(self) -> Override | None:
        """The `remove` override that excludes the student from this assignment, if any."""
        removals = (item for item in self.overrides if item.action is OverrideAction.REMOVE)
        return next(removals, None)


class StudentGrade(NamedTuple):
    record: StudentRecord
    grade: Grade
