"""Grades after overrides, which every page, table and LMS post shows."""

from enum import Enum
from typing import NamedTuple

from grader.model.assignment import Assignment
from grader.model.attempts import Attempt
from grader.model.exercises import Exercise
from grader.model.lms import Lms
from grader.model.overrides import Override, OverrideAction
from grader.model.people import Person
from grader.model.results import GradingResult, Status, Subtotal, Totals, compute_totals


class GradeStatus(Enum):
    GRADED = "graded"
    INCOMPLETE = "incomplete"  # a manual grade is missing
    NOT_GRADED = "not_graded"
    EXCLUDED = "excluded"  # by a `remove` override; only stored grades have this status


class ChangeCause(Enum):
    """Why a grade changed, as the audit log records it."""

    SUBMISSION = "submission"
    REGRADE = "regrade"
    REVISION = "revision"  # the assignment's files changed
    OVERRIDE = "override"
    WITHDRAWAL = "withdrawal"  # of an override
    MANUAL_GRADE = "manual_grade"
    RUBRIC = "rubric"
    POLICY = "policy"
    ROSTER = "roster"
    MERGE = "merge"
    MIGRATION = "migration"  # an earlier release's grade was imported
    UPGRADE = "upgrade"  # an imported grade was computed again


class NoticeTopic(Enum):
    """Each value is the heading under which its notices are listed."""

    EXPIRED_OVERRIDE = "Overrides that have lapsed"
    CONFLICT = "Marks that were already in the gradebook"
    OUTDATED = "Marks from an earlier version of the assignment"
    VERSION = "Work that may be in the wrong version"
    CHECK = "To check"


class Notice(NamedTuple):
    """A message for staff."""

    text: str
    topic: NoticeTopic = NoticeTopic.CHECK
    page_text: str = ""  # for the service's pages, if `text` gives advice on a file or a command


class AppliedOverride(NamedTuple):
    """An override's effect on one student."""

    override: Override
    original_score: float | None  # the score without the override
    is_expired: bool = False  # it was made on another submission, so it has no effect


class Grade(NamedTuple):
    """One student's result and totals for one assignment, after overrides."""

    person: Person
    result: GradingResult
    totals: Totals
    attempt: Attempt | None = None  # the attempt that counts
    attempts: tuple[Attempt, ...] = ()  # all attempts, in order of arrival
    applied_overrides: tuple[AppliedOverride, ...] = ()
    before_overrides: "Grade | None" = None  # None unless an override is active
    notices: tuple[Notice, ...] = ()
    is_outdated: bool = False  # graded under another fingerprint of the assignment
    feedback_page: str = ""  # relative to the output directory
    late_penalty: float = 0.0  # the points that lateness has deducted from the total

    @classmethod
    def from_result(cls, assignment: Assignment, result: GradingResult, person: Person) -> "Grade":
        """Return the grade of `person` for `result` alone, with no overrides."""
        totals = compute_totals(assignment.get_version(result.version), result.exercises)
        if result.failure_cause:
            totals = totals._replace(score=None)
        return cls(person, result, totals)

    @property
    def score(self) -> float | None:
        return self.totals.score

    @property
    def status(self) -> GradeStatus:
        if self.score is not None:
            return GradeStatus.GRADED
        return GradeStatus.INCOMPLETE if self.is_incomplete else GradeStatus.NOT_GRADED

    @property
    def is_incomplete(self) -> bool:
        """Whether the total is missing only because an exercise awaits a manual grade."""
        if self.totals.score is not None or self.result.failure_cause:
            return False
        return any(
            exercise.status is Status.AWAITING_MANUAL_GRADE for exercise in self.result.exercises
        )

    @property
    def provisional_score(self) -> float:
        """The total score or, if that is missing, the sum of the scores so far and any bonus."""
        if self.score is not None:
            return self.score
        dropped_ids = {drop.exercise_id for drop in self._filter_overrides(OverrideAction.DROP)}
        bonus_points = sum(bonus.points for bonus in self._filter_overrides(OverrideAction.BONUS))
        exercise_points = sum(
            exercise.score or 0
            for exercise in self.result.exercises
            if not exercise.is_extension and exercise.id not in dropped_ids
        )
        return round(exercise_points + bonus_points - self.late_penalty, 4)

    @property
    def is_late(self) -> bool | None:
        """Whether the attempt that counts was late; None if that is unknown."""
        return self.attempt.is_late if self.attempt else None

    @property
    def active_overrides(self) -> list[Override]:
        return [applied.override for applied in self.applied_overrides if not applied.is_expired]

    @property
    def total_override(self) -> Override | None:
        """The override that sets the total, if any. The grade then has no subtotals."""
        for override in self.active_overrides:
            if override.action is OverrideAction.SCORE and not override.exercise_id:
                return override
        return None

    @property
    def subtotals(self) -> dict[str, Subtotal]:
        """The subtotals of outcomes and competencies, by tag."""
        return self.totals.outcomes | self.totals.competencies

    def _filter_overrides(self, action: OverrideAction) -> list[Override]:
        """Return the active overrides that have `action`."""
        return [override for override in self.active_overrides if override.action is action]


class RunChanges(NamedTuple):
    """The descriptions of the grades that one run changed."""

    timestamp: str
    lines: list[str]


class AssignmentGrades(NamedTuple):
    """A class's grades for one assignment, with what its reports show besides."""

    assignment: Assignment
    lms: Lms
    grades: list[Grade]
    max_score: float  # without the exercises that were dropped for all students
    notices: list[Notice]
    absent: tuple[Person, ...] = ()  # in the gradebook, but with no submission
    class_overrides: tuple[Override, ...] = ()  # the overrides for all students
    changes: tuple[str, ...] = ()  # since the last run
    history: tuple[RunChanges, ...] = ()  # the changes of earlier runs, newest first
    file_checksums: tuple[tuple[str, int], ...] = ()  # the name and checksum of each written table
    # The files to import into the LMS, in order, each with where to import it.
    lms_uploads: tuple[tuple[str, str], ...] = ()

    @property
    def versions(self) -> list[Assignment]:
        """The versions in which a student was graded; `assignment` alone if there are none."""
        used_labels = {grade.result.version for grade in self.grades}
        labels = [label for label in self.assignment.version_labels if label in used_labels]
        return list(map(self.assignment.get_version, labels)) or [self.assignment]

    @property
    def exercises(self) -> list[Exercise]:
        """The distinct exercises of `versions`, which pools make differ, ordered by position."""
        indexed_by_id: dict[str, tuple[int, Exercise]] = {}
        for version in self.versions:
            for index, exercise in enumerate(version.exercises):
                indexed_by_id.setdefault(exercise.id, (index, exercise))
        return [
            exercise for _, exercise in sorted(indexed_by_id.values(), key=lambda pair: pair[0])
        ]

    @property
    def notices_by_topic(self) -> dict[str, list[str]]:
        """The texts of `notices`, by heading."""
        return {
            topic.value: [notice.text for notice in self.notices if notice.topic is topic]
            for topic in NoticeTopic
        }
