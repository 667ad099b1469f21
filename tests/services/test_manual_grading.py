"""Manual grades, the queue of answers, and rubrics."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from itertools import count

import pytest
from sqlalchemy import select, update

from grader.errors import ConflictError, InvalidRequestError, NotFoundError, PermissionDeniedError
from grader.model.grades import ChangeCause
from grader.model.manual_grades import ManualGrade
from grader.model.overrides import OverrideAction
from grader.model.people import Role
from grader.services.access import load_actor
from grader.services.actors import SYSTEM_ACTOR
from grader.services.assignments import activate_assignment
from grader.services.catalog import compile_content
from grader.services.edits import Edit
from grader.services.grades.audit_log import list_grade_changes
from grader.services.grades.grade_refresh import invalidate_grades
from grader.services.manual import manual_answers, manual_grading_queue, rubrics
from grader.services.manual.manual_answers import list_answers, load_answer
from grader.services.manual.manual_grading import save_manual_grade
from grader.services.manual.manual_grading_queue import LEASE_SECONDS, lease_next_answer
from grader.services.offering import Offering
from grader.storage.schema.grades import ExerciseGradeRow
from grader.storage.schema.overrides import OverrideRow
from grader.storage.schema.people import EnrollmentRow, SectionRow, UserRow
from tests.services.essay_course import (
    ESSAY,
    SLUG,
    VARYING_ESSAY,
    compute_essay_result,
    create_essay_course,
    submit_essay,
)
from tests.support import replace_in_file


class Exam:
    """The essay course with sections 1 and 2. Each transaction is one second after the last."""

    def __init__(self, directory):
        self.course = create_essay_course(directory / "course")
        (directory / "data").mkdir()
        self.offering = Offering(directory / "data", self.course, count(1).__next__)
        self._display_ids = map(str, count(1))
        self.load_course()
        with self.offering.begin_write() as transaction:
            transaction.session.add_all(SectionRow(id=key, name=str(key)) for key in (1, 2))

    def close(self):
        self.offering.close()

    def load_course(self):
        content = compile_content(self.course, SLUG)
        with self.offering.begin_write() as transaction:
            activate_assignment(transaction, content, SLUG)

    @contextmanager
    def begin(self, actor=SYSTEM_ACTOR):
        """Yield a write transaction for `actor`, and the assignment."""
        with self.offering.begin_write(actor) as transaction:
            yield transaction, transaction.get_assignment(SLUG)

    def call(self, function, *arguments, actor=SYSTEM_ACTOR):
        """Return `function(transaction, assignment, *arguments)`, run as `actor`."""
        with self.begin(actor) as scope:
            return function(*scope, *arguments)

    def insert_user(self, transaction, *grants):
        """Return the id of a new user with `grants`, each a role and a section id."""
        user = UserRow(display_id=next(self._display_ids))
        transaction.session.add(user)
        transaction.session.flush()
        for role, section_id in grants:
            transaction.session.add(
                EnrollmentRow(user_id=user.id, role=role, section_id=section_id)
            )
        return user.id

    def add_staff(self, *grants):
        with self.begin() as (transaction, _):
            return load_actor(transaction, self.insert_user(transaction, *grants))

    def add_answer(self, text, section_id=1, label="A"):
        """Add a student who answers with `text`. Return their id and the answer's key."""
        with self.begin() as (transaction, _):
            user_id = self.insert_user(transaction, (Role.STUDENT, section_id))
            return user_id, submit_essay(transaction, user_id, text, label)

    def submit(self, user_id, text):
        with self.begin() as (transaction, _):
            return submit_essay(transaction, user_id, text)

    def save(self, key, *item_ids, actor=SYSTEM_ACTOR, **fields):
        grade = ManualGrade(ESSAY, item_ids, **fields)
        return self.call(save_manual_grade, key, grade, actor=actor)

    def lease(self, holder="holder", after_key="", actor=SYSTEM_ACTOR):
        return self.call(lease_next_answer, ESSAY, holder, after_key, actor=actor)

    def edit_rubric(self, edits, exercise_id=ESSAY, actor=SYSTEM_ACTOR):
        self.call(rubrics.update_rubric, exercise_id, edits, actor=actor)

    def add_override(self, user_id, action, **fields):
        with self.begin() as (transaction, assignment):
            row = OverrideRow(assignment_id=assignment.id, user_id=user_id, action=action, **fields)
            row.reason, row.author, row.created_at = "A reason.", "Staff", 0
            transaction.session.add(row)
            invalidate_grades(transaction, assignment.id, [user_id], ChangeCause.OVERRIDE)

    def get_score(self, user_id):
        """Return the stored score of `user_id` in ESSAY."""
        query = select(ExerciseGradeRow.score).filter_by(user_id=user_id, exercise_id=ESSAY)
        with self.offering.begin_read() as transaction:
            return transaction.session.scalars(query).one()


@pytest.fixture
def exam(tmp_path):
    with closing(Exam(tmp_path)) as exam:
        yield exam


def test_equal_answers_are_grouped_unless_the_exercise_varies(exam):
    exam.add_answer("Same  words.", label="A")
    exam.add_answer("Same\nwords.", label="B")
    assert [answer.student_count for answer in exam.call(list_answers, ESSAY)] == [2]
    assert sorted(item.version for item in exam.call(list_answers, VARYING_ESSAY)) == ["A", "B"]


def test_grade_reaches_equal_answers_and_the_audit_log(exam):
    first_id, key = exam.add_answer("Same.")
    second_id, _ = exam.add_answer("Same.", section_id=2)
    other_id, _ = exam.add_answer("Other.")
    exam.save(key, "zero", "overreach", adjustment=0.25)
    assert list(map(exam.get_score, [first_id, second_id, other_id])) == [1.75, 1.75, None]
    changes = exam.call(list_grade_changes)
    user_ids = {item.user_id for item in changes if item.cause is ChangeCause.MANUAL_GRADE}
    assert user_ids == {first_id, second_id}


def test_new_text_is_pending_and_the_old_answer_is_gone(exam):
    user_id, old_key = exam.add_answer("First.")
    exam.save(old_key, "zero")
    new_key = exam.submit(user_id, "Second.")
    assert exam.lease() == new_key
    with pytest.raises(NotFoundError):
        exam.save(old_key, "gradient", revision=1)


@pytest.mark.parametrize(
    "fields",
    [
        {"rubric_item_ids": ("unknown",)},
        {"comment_ids": (7,)},
        {"adjustment": float("nan")},
        {"adjustment": -4.5},
        {"remark": "x" * (rubrics.MAX_TEXT_LENGTH + 1)},
    ],
    ids=["item", "comment", "nan", "range", "length"],
)
def test_invalid_grade_is_refused(exam, fields):
    _, key = exam.add_answer("Text.")
    with pytest.raises(InvalidRequestError):
        exam.call(save_manual_grade, key, ManualGrade(ESSAY, **fields))


def test_answer_cannot_be_graded_as_another_exercise(exam):
    _, key = exam.add_answer("Text.")
    with pytest.raises(NotFoundError):
        exam.call(save_manual_grade, key, ManualGrade(VARYING_ESSAY, ("factor",)))


def test_ta_sees_only_their_sections(exam):
    ta = exam.add_staff((Role.TA, 1))
    _, inside_key = exam.add_answer("Inside.")
    _, outside_key = exam.add_answer("Outside.", section_id=2)
    exam.add_answer("In no section.", section_id=None)
    assert [answer.key for answer in exam.call(list_answers, ESSAY, actor=ta)] == [inside_key]
    exam.save(exam.lease(actor=ta), "zero", actor=ta)
    assert exam.lease(actor=ta) is None
    with pytest.raises(NotFoundError):
        exam.save(outside_key, "zero", actor=ta)


def test_student_sees_no_answer(exam):
    _, key = exam.add_answer("Text.")
    with pytest.raises(PermissionDeniedError):
        exam.call(load_answer, ESSAY, key, actor=exam.add_staff((Role.STUDENT, 1)))


def test_answer_in_two_sections_needs_rights_in_both(exam):
    ta = exam.add_staff((Role.TA, 1))
    _, key = exam.add_answer("Same.")
    outside_id, _ = exam.add_answer("Same.", section_id=2)
    assert exam.lease(actor=ta) is None
    assert exam.call(manual_answers.list_grading_progress, actor=ta)[0][1:] == (1, 1, 1, 1)
    with pytest.raises(PermissionDeniedError):
        exam.save(key, "zero", actor=ta)
    exam.save(key, "zero", actor=exam.add_staff((Role.TA, 1), (Role.TA, 2)))
    assert exam.get_score(outside_id) == 2


@pytest.mark.parametrize("section_id", [1, None])
def test_nobody_grades_an_answer_that_is_also_their_own(exam, section_id):
    ta = exam.add_staff((Role.TA, section_id), (Role.STUDENT, 1))
    key = exam.submit(ta.user_id, "Same.")
    assert exam.call(list_answers, ESSAY, actor=ta) == []
    exam.add_answer("Same.")
    assert exam.lease(actor=ta) is None
    with pytest.raises(PermissionDeniedError):
        exam.save(key, "zero", actor=ta)


def test_grade_does_not_apply_to_a_later_copy_by_its_author(exam):
    ta = exam.add_staff((Role.TA, 1), (Role.STUDENT, 2))
    student_id, key = exam.add_answer("Same.")
    exam.save(key, "zero", actor=ta)
    exam.submit(ta.user_id, "Same.")
    assert exam.get_score(ta.user_id) is None
    assert exam.get_score(student_id) == 2
    assert exam.lease() == key
    exam.save(key, "zero", revision=1)
    assert exam.get_score(ta.user_id) == 2


def test_removed_and_excluded_students_are_left_out(exam):
    removed_id, key = exam.add_answer("Same.", section_id=2)
    excluded_id, _ = exam.add_answer("Same.", section_id=2)
    exam.add_override(excluded_id, OverrideAction.REMOVE)
    with exam.begin() as (transaction, _):
        statement = update(EnrollmentRow).filter_by(user_id=removed_id).values(removed_at=1)
        transaction.session.execute(statement)
    assert exam.lease() is None
    exam.add_answer("Same.")
    assert exam.lease(actor=exam.add_staff((Role.TA, 1))) == key


def test_stale_save_changes_only_what_was_edited(exam):
    _, key = exam.add_answer("Text.")
    exam.save(key, "gradient")
    exam.save(key, "zero", revision=1)
    grade = exam.save(key, "gradient", remark="Late remark.", revision=1)
    assert (grade.rubric_item_ids, grade.remark, grade.revision) == (("zero",), "Late remark.", 3)


@pytest.mark.parametrize(
    "fields",
    [{"revision": 0}, {"revision": 1, "adjustment": 1, "rubric_item_ids": ("gradient",)}],
    ids=["ungraded", "adjustment"],
)
def test_stale_save_of_another_score_is_a_conflict(exam, fields):
    user_id, key = exam.add_answer("Text.")
    exam.save(key, "gradient")
    exam.save(key, "zero", revision=1)
    with pytest.raises(ConflictError):
        exam.call(save_manual_grade, key, ManualGrade(ESSAY, **fields))
    assert exam.get_score(user_id) == 2


def test_equal_grade_adds_no_revision(exam):
    _, key = exam.add_answer("Text.")
    exam.save(key, "zero", "gradient")
    assert exam.save(key, "gradient", "zero").revision == 1


def test_concurrent_graders_get_different_answers(exam):
    keys = [exam.add_answer(f"Text {index}.")[1] for index in range(6)]

    def grade_remaining_answers(holder):
        graded_keys = []
        while key := exam.lease(holder):
            exam.save(key, remark=holder)
            graded_keys.append(key)
        return graded_keys

    with ThreadPoolExecutor() as executor:
        first_keys, second_keys = executor.map(grade_remaining_answers, ["first", "second"])
    assert sorted(first_keys + second_keys) == sorted(keys)


def test_lease_expires_and_the_search_wraps_around(exam):
    first_key, second_key = sorted(exam.add_answer(text)[1] for text in "ab")
    assert exam.lease("first", after_key=first_key) == second_key
    assert exam.lease("second", after_key=first_key) == first_key
    assert exam.lease("third") is None
    exam.offering.clock = lambda: 2 * LEASE_SECONDS
    assert exam.lease("third") == first_key


def test_adjacent_answers_are_the_actors_own(exam):
    ta, colleague = exam.add_staff((Role.TA, 1)), exam.add_staff((Role.TA, 1))
    first, second, third, fourth = (exam.add_answer(text)[1] for text in "abcd")
    exam.save(second, "zero", actor=ta)
    exam.save(first, "zero", actor=ta)
    exam.save(second, "gradient", actor=ta, revision=1)
    exam.save(third, "zero", actor=colleague)

    def find_adjacent_keys(key):
        return exam.call(manual_grading_queue.find_adjacent_keys, ESSAY, key, actor=ta)

    assert find_adjacent_keys(fourth) == (second, None)
    assert find_adjacent_keys(second) == (first, None)
    assert find_adjacent_keys(first) == (None, second)


def test_prevailing_override_is_listed_until_it_expires(exam):
    exam.add_answer("First.")
    user_id, key = exam.add_answer("First.")
    fields = {"exercise_id": ESSAY, "points": 3, "submission_digest": "First."}
    exam.add_override(user_id, OverrideAction.SCORE, **fields)
    overrides = exam.call(manual_answers.list_prevailing_overrides, ESSAY, key)
    assert [override.points for override in overrides] == [3]
    exam.submit(user_id, "First.\n")
    assert exam.get_score(user_id) == 3
    new_key = exam.submit(user_id, "Second.")
    assert exam.get_score(user_id) is None
    assert exam.call(manual_answers.list_prevailing_overrides, ESSAY, new_key) == []


def test_rubric_and_comment_edits_apply_to_every_grade_and_are_logged(exam):
    user_id, key = exam.add_answer("Text.")
    comment_id = exam.call(rubrics.get_or_create_comment, ESSAY, "See A.")
    item = exam.call(rubrics.add_rubric_item, ESSAY, 0.5, "Neat.")
    exam.save(key, "gradient", item.id, comment_ids=(comment_id,))
    assert exam.get_score(user_id) == 1.5
    instructor = exam.add_staff((Role.INSTRUCTOR, None))
    edits = {"points.gradient": Edit(1, 4), f"comment.{comment_id}": Edit("See A.", "See row 2.")}
    exam.edit_rubric(edits, actor=instructor)
    assert exam.get_score(user_id) == 4
    assert compute_essay_result(exam.offering, user_id).feedback.endswith("See row 2.")
    change = exam.call(list_grade_changes)[0]
    assert (change.cause, change.author) == (ChangeCause.RUBRIC, instructor.name)
    assert [entry.description for entry in exam.call(rubrics.list_rubric_log)] == [
        'Changed the comment "See A." to "See row 2.".',
        'Changed the item "Finds the gradient." (+1) to "Finds the gradient." (+4).',
        'Added the item "Neat." (+0.5).',
        'Added the comment "See A.".',
    ]


def test_later_edit_of_the_spec_prevails(exam):
    user_id, key = exam.add_answer("Text.")
    exam.save(key, "gradient")
    exam.edit_rubric({"points.gradient": Edit(1, 3)})
    spec_path = exam.course / f"exercises/{SLUG}/{ESSAY}.yaml"
    replace_in_file(spec_path, "gradient: {points: 1,", "gradient: {points: 2,")
    exam.load_course()
    assert exam.get_score(user_id) == 2
    replace_in_file(spec_path, "gradient: {", "renamed: {")
    exam.load_course()
    assert exam.lease() == key


def test_edited_points_leave_each_versions_wording(exam):
    exam.edit_rubric({"points.factor": Edit(2, 1)}, VARYING_ESSAY)
    items = [exam.call(rubrics.load_rubric, VARYING_ESSAY, label).items[0] for label in "AB"]
    assert sorted(item[1:] for item in items) == [(1, f"Uses the rate {rate}.") for rate in (3, 5)]


@pytest.mark.parametrize(
    "grants",
    [[(Role.TA, None)], [(Role.INSTRUCTOR, 1)], [(Role.INSTRUCTOR, None), (Role.STUDENT, 1)]],
    ids=["ta", "one section", "also a student"],
)
def test_rubric_needs_an_instructor_of_the_whole_course(exam, grants):
    actor = exam.add_staff(*grants)
    comment_id = exam.call(rubrics.get_or_create_comment, ESSAY, "See A.", actor=actor)
    for function, *arguments in [
        (rubrics.update_rubric, {"points.zero": Edit(2, 4)}),
        (rubrics.add_rubric_item, 1, "Neat."),
        (rubrics.delete_rubric_item, "zero"),
        (rubrics.archive_comment, comment_id),
    ]:
        with pytest.raises(PermissionDeniedError):
            exam.call(function, ESSAY, *arguments, actor=actor)


def test_only_an_added_item_that_is_not_in_use_can_be_deleted(exam):
    _, key = exam.add_answer("Text.")
    item = exam.call(rubrics.add_rubric_item, ESSAY, 0.5, "Neat.")
    exam.save(key, item.id)
    for item_id in ("zero", item.id):
        with pytest.raises(InvalidRequestError):
            exam.call(rubrics.delete_rubric_item, ESSAY, item_id)
    exam.save(key, "zero", revision=1)
    exam.call(rubrics.delete_rubric_item, ESSAY, item.id)
    assert item not in exam.call(rubrics.load_rubric, ESSAY).items
    with pytest.raises(ConflictError, match="Very neat"):
        exam.edit_rubric({f"text.{item.id}": Edit("Neat.", "Very neat.")})


def test_grades_from_before_an_item_are_found(exam):
    older_key, revised_key, newer_key = (exam.add_answer(text)[1] for text in "abc")
    exam.save(older_key, "zero")
    exam.save(revised_key, "zero")
    item = exam.call(rubrics.add_rubric_item, ESSAY, 0.5, "Neat.")
    exam.save(revised_key, "gradient", revision=1)
    exam.save(newer_key, "zero")
    assert exam.call(rubrics.find_keys_graded_before_item, ESSAY, item.id) == {older_key}


def count_grading_steps(exam, actor):
    """Return SQLite's instruction count for showing the next answer to `actor` and grading it."""
    steps = []
    with exam.begin(actor) as scope:
        connection = scope[0].session.connection().connection.driver_connection
        connection.set_progress_handler(lambda: steps.append(1), 1)
        key = lease_next_answer(*scope, ESSAY, "holder")
        load_answer(*scope, ESSAY, key)
        manual_answers.list_prevailing_overrides(*scope, ESSAY, key)
        manual_grading_queue.find_adjacent_keys(*scope, ESSAY, key)
        manual_grading_queue.list_pending_keys(*scope, ESSAY)
        save_manual_grade(*scope, key, ManualGrade(ESSAY, ("zero",)))
    connection.set_progress_handler(None, 1)
    return len(steps)


@pytest.mark.parametrize("section_id", [1, None])
def test_work_for_one_answer_does_not_grow_with_the_class(exam, monkeypatch, section_id):
    monkeypatch.setattr(manual_grading_queue, "MAX_PENDING_COUNT", 3)
    ta, step_counts = exam.add_staff((Role.TA, section_id)), []
    for new_student_count in (10, 190):
        with exam.begin(ta) as (transaction, _):
            user_ids = [
                exam.insert_user(transaction, (Role.STUDENT, 1)) for _ in range(new_student_count)
            ]
            keys = [submit_essay(transaction, user_id, str(user_id)) for user_id in user_ids]
        with exam.begin(ta) as scope:
            for key in sorted(keys)[: len(keys) // 2]:
                save_manual_grade(*scope, key, ManualGrade(ESSAY, ("zero",)))
        step_counts.append(count_grading_steps(exam, ta))
    assert step_counts[1] < 1.1 * step_counts[0]
