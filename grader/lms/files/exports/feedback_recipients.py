"""Decide whose feedback goes into each entry of the zip. If that is in doubt, nobody's does."""

from collections.abc import Container, Iterator, Mapping, Sequence
from typing import NamedTuple

from grader.gradebook.grades import compute_grade
from grader.gradebook.identity import has_similar_name
from grader.gradebook.record import StudentGrade, StudentRecord
from grader.lms.files.exports.filenames import FEEDBACK_ZIP_FILENAME
from grader.model.assignment import Assignment
from grader.model.attempts import Attempt
from grader.model.grades import Grade, Notice
from grader.model.lms import Lms
from grader.model.people import Identity
from grader.model.results import FailureCause


class Submitter(NamedTuple):
    """The identity under which submissions were imported: a student's, or a group's."""

    identity: Identity
    is_group: bool


class FeedbackRecipients(NamedTuple):
    lms: Lms
    grades_by_path: dict[str, Grade]  # by the path of the zip's entry
    notices: list[Notice]


class _SubmitterWork(NamedTuple):
    """One submitter's attempts, and the students who are credited with them."""

    submitter: Submitter
    attempts: list[Attempt]
    members: list[StudentGrade]

    @property
    def latest_attempt(self) -> Attempt:
        return max(self.attempts, key=lambda attempt: (attempt.rank, attempt.id))


def find_feedback_recipients(
    assignment: Assignment,
    students: Sequence[StudentGrade],
    submitters: Mapping[int, Submitter],
    listed_user_ids: Container[int],
) -> FeedbackRecipients | None:
    """Return the zip's entries for `students`, or None if no LMS can take their feedback back.

    `submitters` is keyed by `Attempt.identity_id`. A roster gave the names of `listed_user_ids`.
    """
    submitter_works = [
        work
        for work in _group_by_submitter(students, submitters)
        if work.latest_attempt.feedback_path
    ]
    if not submitter_works:
        return None
    lms = max((work.latest_attempt for work in submitter_works), key=lambda item: item.id).lms
    grades_by_path = {}
    reached_user_ids = set()
    for work in submitter_works:
        if work.latest_attempt.lms is not lms:
            continue
        grade = _select_grade(assignment, work, listed_user_ids)
        if not _is_grader_failure(grade):
            grades_by_path[work.latest_attempt.feedback_path] = grade
        reached_user_ids |= {
            member.record.user_id
            for member in work.members
            if member.grade is grade or _has_same_feedback(member.grade, grade)
        }
    unreached_grades = [
        grade
        for record, grade in students
        if record.user_id not in reached_user_ids and not _is_grader_failure(grade)
    ]
    return FeedbackRecipients(lms, grades_by_path, list(_iter_notices(unreached_grades, lms)))


def _group_by_submitter(
    students: Sequence[StudentGrade], submitters: Mapping[int, Submitter]
) -> list[_SubmitterWork]:
    submitter_works: dict[int, _SubmitterWork] = {}
    for student in students:
        attempts_by_identity_id: dict[int, list[Attempt]] = {}
        for attempt in student.record.attempts:
            identity_id = attempt.identity_id
            # A file that staff gave to another student still has its first submitter's path.
            if identity_id is not None and submitters[identity_id].identity.lms is attempt.lms:
                attempts_by_identity_id.setdefault(identity_id, []).append(attempt)
        for identity_id, attempts in attempts_by_identity_id.items():
            work = _SubmitterWork(submitters[identity_id], attempts, [])
            submitter_works.setdefault(identity_id, work).members.append(student)
    return list(submitter_works.values())


def _select_grade(
    assignment: Assignment, work: _SubmitterWork, listed_user_ids: Container[int]
) -> Grade:
    """Return the grade whose feedback everyone who can open the entry of `work` may read."""
    record, grade = work.members[0]
    is_submitted_work = grade.attempt is not None and any(
        attempt.digest == grade.attempt.digest for attempt in work.attempts
    )
    person = work.submitter.identity.person
    if len(work.members) > 1:
        is_common = all(_has_same_feedback(member.grade, grade) for member in work.members)
        if is_common and is_submitted_work:
            return grade._replace(person=person, feedback_page="", attempts=())
    elif _is_private(work.submitter, record, is_submitted_work, listed_user_ids):
        return grade
    # A whole group may read it, so it has the group's work and no member's own overrides.
    group_record = StudentRecord(
        person=person,
        attempts=work.attempts,
        overrides=[override for override in record.overrides if override.is_class_wide],
        manual_grades=record.manual_grades,
    )
    return compute_grade(assignment, group_record)


def _is_private(
    submitter: Submitter,
    record: StudentRecord,
    is_submitted_work: bool,
    listed_user_ids: Container[int],
) -> bool:
    """Return whether the student of `record` alone can read the entry for `submitter`.

    Canvas files a group's work under one member's id, and only the name shows that.
    """
    if submitter.is_group:
        return False
    identity = submitter.identity
    if identity.lms is not Lms.CANVAS:
        return True
    if record.user_id in listed_user_ids and record.person.name and identity.person.name:
        return has_similar_name(identity.person, Identity(None, record.person))
    return is_submitted_work


def _iter_notices(unreached_grades: Sequence[Grade], lms: Lms) -> Iterator[Notice]:
    """Yield the notices for `unreached_grades`, whose feedback is not in the zip for `lms`."""
    unstored_count = 0
    for grade in unreached_grades:
        if grade.attempt and grade.attempt.lms is lms and not grade.attempt.files_digest:
            unstored_count += 1
        else:
            text = f"{grade.person.label}'s own page is not in {FEEDBACK_ZIP_FILENAME}."
            page_text = f"{text} They can read it here, once the assignment is open to them."
            yield Notice(f"{text} Send them {grade.feedback_page}.", page_text=page_text)
    if unstored_count:
        yield Notice(
            f"{FEEDBACK_ZIP_FILENAME} lacks those whose uploads are not in the record "
            f"({unstored_count}). Grade their download again to add them."
        )


def _is_grader_failure(grade: Grade) -> bool:
    """Return whether `grade` reports a failure of the grader, which is for staff alone to read."""
    return grade.result.failure_cause is FailureCause.GRADER


def _has_same_feedback(first: Grade, second: Grade) -> bool:
    first_overrides, second_overrides = (
        [(item.action, item.exercise_id, item.points, item.reason) for item in overrides]
        for overrides in (first.active_overrides, second.active_overrides)
    )
    return (
        first.result == second.result
        and first.totals == second.totals
        and first_overrides == second_overrides
    )
