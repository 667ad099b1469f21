"""Decide which scores go into gradebook.csv. One that a person entered in the LMS is kept."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from grader.lms.files.exports.filenames import GRADEBOOK_FILENAME
from grader.lms.files.gradebooks import Gradebook
from grader.lms.files.gradebooks.rows import GradebookRow
from grader.model.grades import Grade, Notice, NoticeTopic
from grader.model.lms import Lms
from grader.model.people import Person
from grader.model.results import FailureCause
from grader.reports.text import FEEDBACK_FILE_WIDTH, format_feedback
from grader.util.text import format_number

_ROUNDING_TOLERANCE = 0.0051  # an LMS shows two decimals


class RowStudent(NamedTuple):
    """The student in one row of a gradebook."""

    user_id: int
    person: Person
    grade: Grade | None
    sent_points: Sequence[float]  # our scores that the LMS may hold, oldest first
    is_replaceable: bool = False  # a score that a person entered in the LMS may be replaced
    has_queued_work: bool = False  # so `grade` is about to change
    is_removed: bool = False  # from the class or from this assignment, so `grade` is None


class Omission(NamedTuple):
    """A student whose score is not in the gradebook file."""

    user_id: int
    student: str  # their label
    reason: str  # a sentence, which names no command-line option
    notice: Notice | None = None  # for a command's output, unless that says it elsewhere


@dataclass
class GradebookEntries:
    """The content of the file to import. Fractions and feedback are keyed by row index."""

    fractions: dict[int, float] = field(default_factory=dict)
    feedback: dict[int, str] = field(default_factory=dict)
    sent_points: dict[int, list[float]] = field(default_factory=dict)  # by user id, for the ledger
    conflict_user_ids: set[int] = field(default_factory=set)  # the LMS keeps another score
    omissions: list[Omission] = field(default_factory=list)
    notices: list[Notice] = field(default_factory=list)

    def add_omission(
        self,
        student: RowStudent,
        reason: str,
        notice_text: str = "",
        topic: NoticeTopic = NoticeTopic.CHECK,
    ) -> None:
        """Record that `student` is left out for `reason`. A command prints `notice_text`."""
        notice = Notice(notice_text, topic) if notice_text else None
        self.omissions.append(Omission(student.user_id, student.person.label, reason, notice))
        if notice:
            self.notices.append(notice)


def select_gradebook_entries(
    gradebook: Gradebook, students: Sequence[RowStudent | None], max_score: float
) -> GradebookEntries:
    """Return the entries for `gradebook`, in an assignment that is out of `max_score`.

    `students` has the student of each of `gradebook.rows`, or None for a row that is nobody's.
    """
    entries = GradebookEntries()
    for index, (row, student) in enumerate(zip(gradebook.rows, students, strict=True)):
        if student is None:
            continue
        grade, label = student.grade, student.person.label
        if grade and grade.attempt and row.remark:
            entries.notices.append(Notice(f"{label}'s work {row.remark}."))
        if student.has_queued_work:
            entries.add_omission(
                student,
                "Their latest work is still waiting to be graded.",
                f"{label} has work that is waiting to be graded, so is not in "
                f"{GRADEBOOK_FILENAME}.",
            )
            continue
        if grade is None or grade.score is None:
            has_feedback = _add_ungraded_row(entries, row, student)
        else:
            fraction = grade.score / (grade.totals.max_score or 1)
            has_feedback = _add_score(entries, gradebook, index, student, fraction, max_score)
        if grade and has_feedback and gradebook.column.comments:
            entries.feedback[index] = format_feedback(grade, FEEDBACK_FILE_WIDTH)
    return entries


def _add_ungraded_row(entries: GradebookEntries, row: GradebookRow, student: RowStudent) -> bool:
    """Leave out `student`, who has no total. Return whether `row` gets their feedback even so."""
    grade = student.grade
    if _find_last_match(student.sent_points, row.score) is not None:
        message = (
            f"{student.person.label} has no mark now, but the gradebook still has our "
            f"{row.grade_text}. Remove it in the LMS."
        )
        entries.notices.append(Notice(message, NoticeTopic.CONFLICT))
    if student.is_removed and not row.is_test_student:
        entries.add_omission(
            student, "This student was removed from the class or from this assignment."
        )
    if grade is None or grade.attempt is None:
        return False
    if grade.is_incomplete:
        entries.add_omission(student, "Some of their answers have not been marked yet.")
    else:
        entries.add_omission(student, f"Their work was not graded. {grade.result.failure_reason}")
    is_unreadable = grade.result.failure_cause is FailureCause.SUBMISSION
    return is_unreadable and not (row.skip_reason or row.grade_text)


def _add_score(
    entries: GradebookEntries,
    gradebook: Gradebook,
    index: int,
    student: RowStudent,
    fraction: float,
    max_score: float,
) -> bool:
    """Enter `fraction` for `student` in row `index`. Return False if that cell must stay as is."""
    row, label = gradebook.rows[index], student.person.label
    if row.skip_reason:
        entries.add_omission(
            student,
            f"The export says that this student {row.skip_reason}.",
            f"{label} {row.skip_reason}, so the gradebook is left as it is.",
        )
        return False
    if fraction > 1 and gradebook.file_format.kind.lms is Lms.MOODLE:
        fraction = 1.0
        message = f"{label} has more than full marks, but Moodle takes no more."
        entries.notices.append(Notice(message))
    points = gradebook.convert_to_points(fraction, max_score)
    held_index = _find_last_match(student.sent_points, row.score)
    if row.grade_text and held_index is None and not _is_same_score(points, row.score):
        conflict = (
            f"has {row.grade_text} in the export, which this grader did not write, and "
            f"{format_number(points)}"
        )
        if not student.is_replaceable:
            entries.conflict_user_ids.add(student.user_id)
            entries.add_omission(
                student,
                f"This student {conflict} here. The mark in the LMS is kept.",
                f"{label} {conflict} here. The row is left out of {GRADEBOOK_FILENAME}. "
                f"To replace it, give --replace-marks {student.person.id}.",
                NoticeTopic.CONFLICT,
            )
            return False
        entries.notices.append(Notice(f"{label} {conflict} replaces it.", NoticeTopic.CONFLICT))
    entries.fractions[index] = fraction
    # Once the LMS shows one score of ours, only a person can put an earlier one back.
    possible_points = dict.fromkeys(student.sent_points[held_index or 0 :])
    possible_points.pop(points, None)
    entries.sent_points[student.user_id] = [*possible_points, points]
    return True


def _find_last_match(sent_points: Sequence[float], lms_score: float | None) -> int | None:
    """Return the index of the last of `sent_points` that equals `lms_score`, if any does."""
    indices = reversed(range(len(sent_points)))
    return next((index for index in indices if _is_same_score(sent_points[index], lms_score)), None)


def _is_same_score(points: float, lms_score: float | None) -> bool:
    return lms_score is not None and abs(points - lms_score) < _ROUNDING_TOLERANCE
