"""Random histories of one assignment, run through the services and compared with a model."""

import csv
import tempfile
from collections import defaultdict
from contextlib import closing, nullcontext
from copy import deepcopy
from math import inf
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from grader.engine.submission.files import create_memory_file
from grader.errors import ConflictError, InvalidRequestError, PermissionDeniedError
from grader.gradebook.course_total import CellStatus
from grader.model.overrides import Override, OverrideAction
from grader.model.people import Identity, Person
from grader.model.policy import AttemptSelection
from grader.reports.csv_export import build_grades_csv
from grader.services.accounts import people
from grader.services.accounts.roster_plan import RosterRow
from grader.services.accounts.rosters import apply_roster
from grader.services.catalog import compile_content
from grader.services.edits import Edit
from grader.services.grades import overrides, policies
from grader.services.grades.student_lists import load_student_page
from grader.services.grades.student_tables import StudentQuery
from grader.services.outputs.outcome_sources import read_sources
from grader.services.outputs.reports import load_assignment_grades
from grader.services.uploads import regrades
from grader.services.uploads.student_work import load_own_work
from grader.services.uploads.submissions import create_upload, submit_upload
from grader.storage.files import load_files
from tests.services import course_model
from tests.services.course_driver import SECTION_NAMES, SLUG, START_TIME, CourseDriver
from tests.services.course_model import POINTS, CourseModel, Grade, Result, Student, Submission
from tests.term import Term

NAMES = {"S1": "Alder Ash", "S2": "Birch Bay", "S3": "Cedar Cove", "S4": "Elm End", "S5": "Fir Fen"}
STEP_SECONDS = 10
OUTCOMES_STEP_INTERVAL = 3

# An index is taken modulo the length of the list that it selects from.
INDICES = st.integers(0, 11)
EXERCISE_IDS = st.sampled_from(list(POINTS))
SECTIONS = st.sampled_from(SECTION_NAMES)
READABLE_FRACTIONS = st.fixed_dictionaries(
    {
        "double": st.sampled_from([1, 0.5, 0]),
        "total": st.sampled_from([0.25, 1, 0]),
        "q_rank": st.sampled_from([1, 0]),
    }
)
FRACTIONS = st.tuples(READABLE_FRACTIONS, st.integers(0, 5)).map(
    lambda pair: None if pair[1] == 5 else pair[0]
)
DELAYS = st.sampled_from([step_count * STEP_SECONDS for step_count in (0, 1, 3, 8)])


def select_item(items, index):
    items = list(items)
    return items[index % len(items)]


def expect_outcome(is_accepted):
    """Return a context that requires a refusal, unless `is_accepted`."""
    refusals = InvalidRequestError, PermissionDeniedError
    return nullcontext() if is_accepted else pytest.raises(refusals)


def convert_grade(grade):
    """Return the product's `grade` as the model's type."""
    exercise_scores = {exercise.id: exercise.score for exercise in grade.result.exercises}
    outcome_scores = {tag: subtotal.score for tag, subtotal in grade.subtotals.items()}
    return Grade(grade.score, grade.totals.max_score, exercise_scores, outcome_scores)


def parse_csv_grade(row):
    """Return the grade in `row` of grades.csv."""
    numbers = {name: float(cell) for name, cell in row.items() if cell.replace(".", "").isdigit()}
    exercise_scores = {key: numbers.get(key) for key in POINTS}
    outcome_scores = {tag: numbers[tag] for tag in numbers.keys() & course_model.OUTCOMES.values()}
    return Grade(numbers.get("score"), numbers["max_score"], exercise_scores, outcome_scores)


class CourseMachine(RuleBasedStateMachine):
    """Each rule acts on the services and on the model, which also predicts every refusal."""

    def __init__(self, parent_directory, revisions):
        super().__init__()
        self.revisions = revisions
        self.driver = CourseDriver(Path(tempfile.mkdtemp(dir=parent_directory)), revisions[0])
        self.model = CourseModel()
        self.submissions = {}  # every acknowledged one, by id
        self.interrupted_ids = set()
        self.regrade_results = {}  # of the regrade that awaits approval, by submission id
        self.lms_scores = {}  # by LMS user id
        self.final_user_ids = set()  # who were sent a score with nothing withheld
        self.logged_state = {}  # by user id: the stored grade and its number of log entries

    def teardown(self):
        self.driver.close()

    def select_student(self, index):
        return select_item(self.model.students.values(), index)

    def update_policy(self, section=None, **values):
        section_id = self.driver.section_ids.get(section)
        with self.driver.begin_write() as (transaction, assignment):
            current = policies.load_policy_values(transaction, assignment, section_id)
            edits = {name: Edit(current[name], value) for name, value in values.items()}
            policies.update_policy(transaction, assignment, edits, section_id)

    def apply_override(self, student, action, exercise_id="", points=0.0, attempt_number=0):
        expected = course_model.Override(action, exercise_id, points)
        if attempt_number:
            expected.submission = student.attempts[attempt_number - 1]
        override = Override(
            OverrideAction(action),
            student and student.id,
            f"Reason at {self.driver.now}",
            exercise_id,
            points,
            attempt_number=attempt_number,
        )
        is_accepted = self.model.accepts_override(student, expected)
        with expect_outcome(is_accepted), self.driver.begin_write() as (transaction, assignment):
            expected.id = overrides.apply_override(transaction, assignment, override)
        if is_accepted:
            self.model.add_override(student, expected)

    def compute_reported_grades(self):
        students = (item for item in self.model.students.values() if item.is_reported)
        return {student.id: self.model.compute_grade(student) for student in students}

    def load_stored_grades(self):
        exercise_scores, outcome_scores = defaultdict(dict), defaultdict(dict)
        for row in self.driver.query("SELECT * FROM exercise_grade"):
            exercise_scores[row.user_id][row.exercise_id] = row.score
        for row in self.driver.query("SELECT * FROM outcome_grade"):
            outcome_scores[row.user_id][row.tag] = row.score
        rows = self.driver.query("SELECT user_id, score, max_score FROM grade")
        return {
            user_id: Grade(score, max_score, exercise_scores[user_id], outcome_scores[user_id])
            for user_id, score, max_score in rows
        }

    @initialize(first_fractions=st.lists(READABLE_FRACTIONS, min_size=4, max_size=4))
    def open_assignment(self, first_fractions):
        self.update_policy(opens_at=START_TIME)
        self.import_roster(["S1", "S2"], SECTION_NAMES[0], remove_missing=False)
        self.import_roster(["S3", "S4"], SECTION_NAMES[1], remove_missing=False)
        for index, fractions in zip([0, 1, 2, 0], first_fractions, strict=True):
            self.submit_and_grade(index, fractions)

    @rule(
        sis_ids=st.lists(st.sampled_from(list(NAMES)), min_size=2, unique=True),
        section=SECTIONS,
        remove_missing=st.booleans(),
    )
    def import_roster(self, sis_ids, section, remove_missing):
        persons = (Person(sis_id, NAMES[sis_id], sis_id) for sis_id in sis_ids)
        rows = [RosterRow(Identity(None, person), section_name=section) for person in persons]
        with self.driver.begin_write() as (transaction, _):
            apply_roster(transaction, rows, remove_missing=remove_missing)
        for sis_id in sis_ids:
            student = self.model.find_student(sis_id)
            if student is None:
                ((user_id,),) = self.driver.query(f"SELECT id FROM user WHERE sis_id = '{sis_id}'")
                self.model.students[user_id] = Student(user_id, {sis_id}, {section}, user_id)
                self.driver.add_lms_member(user_id)
            elif student.sections and section not in student.sections:
                student.sections = {section}
        for student in self.model.students.values():
            if remove_missing and student.sis_ids.isdisjoint(sis_ids):
                student.remove()

    @rule(index=INDICES)
    def remove_or_restore_student(self, index):
        student = self.select_student(index)
        with self.driver.begin_write() as (transaction, _):
            if student.sections:
                people.remove_user(transaction, student.id)
                student.remove()
            else:
                people.restore_user(transaction, student.id)
                student.restore()

    @precondition(lambda self: len(self.model.students) > 2)
    @rule(source_index=INDICES, target_index=INDICES)
    def merge_students(self, source_index, target_index):
        source = self.select_student(source_index)
        others = (item for item in self.model.students.values() if item is not source)
        target = select_item(others, target_index)
        is_accepted = self.model.accepts_merge(source, target)
        with expect_outcome(is_accepted), self.driver.begin_write() as (transaction, _):
            people.merge_users(transaction, source.id, target.id)
        if is_accepted:
            self.model.merge_students(source, target)

    @rule(index=INDICES, fractions=FRACTIONS)
    def submit_work(self, index, fractions):
        student, driver = self.select_student(index), self.driver
        content = f"upload_number = {len(self.submissions)}\n".encode()
        upload = create_upload({"hw.py": create_memory_file(content)}, driver.now)
        is_accepted = self.model.accepts_upload(student, driver.now)
        actor = driver.load_actor(student.id)
        with expect_outcome(is_accepted), driver.begin_write(actor) as (transaction, assignment):
            submission_id = submit_upload(transaction, assignment, upload)
        if is_accepted:
            self.submissions[submission_id] = Submission(submission_id, content, fractions)
            student.submissions.append(self.submissions[submission_id])

    @rule(index=INDICES, fractions=FRACTIONS)
    def submit_and_grade(self, index, fractions):
        self.submit_work(index, fractions)
        while ready_jobs := self.driver.list_ready_jobs():
            self.driver.start_jobs(ready_jobs)
            for job in reversed(ready_jobs):
                submission = self.submissions[job.submission_id]
                self.driver.finish_job(job, submission.fractions)
                submission.result = Result(submission.fractions, self.model.points)
        assert [key for key, item in self.submissions.items() if item.result is None] == []

    @rule(index=INDICES, exercise_id=EXERCISE_IDS, points=st.sampled_from([2, 4, 0.5, 0, 5]))
    def set_exercise_score(self, index, exercise_id, points):
        self.apply_override(self.select_student(index), "score", exercise_id, points)

    @rule(index=INDICES, points=st.sampled_from([10, 6, 0, 11]))
    def set_total(self, index, points):
        self.apply_override(self.select_student(index), "score", points=points)

    @rule(index=st.none() | INDICES, points=st.sampled_from([0.5, 3]))
    def give_bonus(self, index, points):
        student = None if index is None else self.select_student(index)
        self.apply_override(student, "bonus", points=points)

    @rule(index=st.none() | INDICES, exercise_id=EXERCISE_IDS)
    def drop_exercise(self, index, exercise_id):
        student = None if index is None else self.select_student(index)
        self.apply_override(student, "drop", exercise_id)

    @rule(index=INDICES, attempt_index=INDICES)
    def choose_attempt_or_exclude(self, index, attempt_index):
        """Choose one of a student's attempts, or exclude them if they have at most one."""
        student = self.select_student(index)
        if len(student.attempts) > 1:
            number = attempt_index % len(student.attempts) + 1
            self.apply_override(student, "use_attempt", attempt_number=number)
        else:
            self.apply_override(student, "remove")

    @rule(index=INDICES)
    def withdraw_override(self, index):
        model = self.model
        lists = [model.class_overrides, *(item.overrides for item in model.students.values())]
        if pairs := [(owner, item) for owner in lists for item in owner]:
            owner, override = select_item(pairs, index)
            with self.driver.begin_write() as (transaction, assignment):
                overrides.withdraw_override(transaction, assignment, override.id)
            owner.remove(override)

    @rule()
    def change_points(self):
        """Make the other revision current. Results keep their points until they are regraded."""
        first, second = self.revisions
        content = second if self.driver.content is first else first
        self.driver.activate_revision(content)
        self.model.points = {item.id: item.points for item in content.compiled.exercises}

    @rule(exercise_id=EXERCISE_IDS, is_applied_at_once=st.booleans())
    def start_regrade(self, exercise_id, is_applied_at_once):
        """Grade everyone again, with what each earned and lost in `exercise_id` exchanged."""
        with self.driver.begin_write() as (transaction, assignment):
            regrades.start_regrade(transaction, assignment)
        self.regrade_results = {}
        ready_jobs = self.driver.list_ready_jobs(is_regrade=True)
        self.driver.start_jobs(ready_jobs)
        for job in ready_jobs:
            fractions = self.submissions[job.submission_id].result.fractions
            fractions = fractions and fractions | {exercise_id: 1 - fractions[exercise_id]}
            self.driver.finish_job(job, fractions)
            self.regrade_results[job.submission_id] = Result(fractions, self.model.points)
        graded_ids = {key for key, item in self.submissions.items() if item.result}
        assert self.regrade_results.keys() == graded_ids
        if is_applied_at_once:
            self.finish_regrade(is_applied=True)

    @precondition(lambda self: self.regrade_results)
    @rule(is_applied=st.booleans())
    def finish_regrade(self, is_applied):
        results, self.regrade_results = self.regrade_results, {}
        with self.driver.begin_write() as (transaction, assignment):
            regrade_id = regrades.find_regrade(transaction, assignment).id
            is_stale = any(result.points != self.model.points for result in results.values())
            if is_stale:
                with pytest.raises(ConflictError):
                    regrades.apply_regrade(transaction, assignment, regrade_id)
            if is_stale or not is_applied:
                regrades.discard_regrade(transaction, assignment, regrade_id)
                return
            moves = regrades.preview_regrade(transaction, assignment)
            regrades.apply_regrade(transaction, assignment, regrade_id)
        old_model = deepcopy(self.model)
        for submission_id, result in results.items():
            self.submissions[submission_id].result = result
        expected_moves = {}
        for student in (item for item in self.model.students.values() if item.sections):
            old = old_model.compute_grade(old_model.students[student.id])
            new = self.model.compute_grade(student)
            if old != new:
                expected_moves[student.id] = old.score, new.score
        assert {move.user_id: (move.old.score, move.new.score) for move in moves} == expected_moves

    @rule(section=st.none() | SECTIONS, delay=DELAYS | st.none())
    def set_closing_time(self, section, delay):
        closes_at = None if delay is None else self.driver.now + delay
        self.update_policy(section, closes_at=closes_at)
        self.model.closing_times[section] = closes_at

    @rule(counts_best=st.booleans(), max_attempts=st.sampled_from([None, 2, 4]))
    def set_attempt_rules(self, counts_best, max_attempts):
        selection = AttemptSelection.BEST if counts_best else AttemptSelection.LAST
        self.update_policy(attempt_selection=selection, max_attempts=max_attempts)
        self.model.counts_best, self.model.max_attempts = counts_best, max_attempts

    @rule(index=INDICES, delay=DELAYS, extra_attempts=st.integers(0, 2))
    def extend_deadline(self, index, delay, extra_attempts):
        student, model = self.select_student(index), self.model
        class_closes_at = model.get_class_closing_time(student)
        closes_at = None if class_closes_at == inf else self.driver.now + delay
        extra_attempts = extra_attempts if model.max_attempts else 0
        edits = {
            "closes_at": Edit(student.extension_closes_at, closes_at),
            "extra_attempts": Edit(student.extra_attempts, extra_attempts),
        }
        is_date_valid = closes_at in (None, student.extension_closes_at) or (
            closes_at > class_closes_at
        )
        is_accepted = bool(student.sections) and is_date_valid
        with expect_outcome(is_accepted), self.driver.begin_write() as (transaction, assignment):
            policies.set_extension(transaction, assignment, student.id, edits)
        if is_accepted:
            student.extension_closes_at, student.extra_attempts = closes_at, extra_attempts

    @rule()
    def restart_service(self):
        """Restart while the queued uploads are being graded. None is interrupted twice."""
        ready_jobs = self.driver.list_ready_jobs()
        self.driver.start_jobs(
            [job for job in ready_jobs if job.submission_id not in self.interrupted_ids]
        )
        self.interrupted_ids.update(job.submission_id for job in ready_jobs)
        self.driver.restart()

    @invariant()
    def check_state(self):
        self.driver.now += STEP_SECONDS
        stored_grades = self.load_stored_grades()
        self.check_submissions()
        self.check_maximum(stored_grades)
        self.check_audit_log(stored_grades)
        students = (item for item in self.model.students.values() if item.has_grade)
        assert stored_grades == {item.id: self.model.compute_grade(item) for item in students}
        self.check_staff_views()
        if self.driver.now % (OUTCOMES_STEP_INTERVAL * STEP_SECONDS) == 0:
            self.check_outcomes()
        self.check_released_grades()
        self.check_lms_scores()

    def check_submissions(self):
        """Each acknowledged submission is its student's, with its file and a result or a job."""
        rows = self.driver.query(
            "SELECT id, user_id FROM submission WHERE result_id IS NOT NULL "
            "OR id IN (SELECT submission_id FROM grading_job WHERE state = 'queued')"
        )
        with self.driver.begin_read() as (transaction, _):
            stored = {
                row.id: (row.user_id, load_files(transaction.session, row.id)["hw.py"].read())
                for row in rows
            }
        assert stored == {
            submission.id: (student.id, submission.content)
            for student in self.model.students.values()
            for submission in student.submissions
        }

    def check_maximum(self, stored_grades):
        for user_id, grade in stored_grades.items():
            bonus = self.model.get_bonus(self.model.students[user_id])
            assert (grade.score or 0) <= grade.max_score + bonus

    def check_audit_log(self, stored_grades):
        """Each user's entries chain from no grade to the stored one, with one for each change."""
        no_grade = (None, None, None)
        last_entries, entry_counts = {}, defaultdict(int)
        for row in self.driver.query("SELECT * FROM grade_change ORDER BY id"):
            old = row.old_status, row.old_score, row.old_max_score
            assert old == last_entries.get(row.user_id, no_grade)
            last_entries[row.user_id] = row.new_status, row.new_score, row.new_max_score
            entry_counts[row.user_id] += 1
        rows = self.driver.query("SELECT user_id, status, score, max_score FROM grade")
        logged = {key: entry for key, entry in last_entries.items() if entry != no_grade}
        assert logged == {row.user_id: tuple(row[1:]) for row in rows}
        # A change can leave the total as it was.
        for user_id, grade in stored_grades.items():
            old_scores, old_count = self.logged_state.get(user_id, (None, 0))
            if grade.exercise_scores != old_scores:
                assert entry_counts[user_id] > old_count
            self.logged_state[user_id] = grade.exercise_scores, entry_counts[user_id]

    def check_staff_views(self):
        """The class report's data, grades.csv and the list of students have the model's grades."""
        expected = self.compute_reported_grades()
        with self.driver.begin_read() as (transaction, assignment):
            report = load_assignment_grades(transaction, assignment)
            page = load_student_page(transaction, assignment, StudentQuery())
        assert {int(item.feedback_page): convert_grade(item) for item in report.grades} == expected
        # The exercise `total` has the heading of the total, which comes first.
        header, *lines = csv.reader(build_grades_csv(report).decode("utf-8-sig").splitlines())
        header[header.index("total")] = "score"
        rows = [dict(zip(header, line, strict=True)) for line in lines]
        grades = [
            (self.model.find_student(row["student"]).id, parse_csv_grade(row)) for row in rows
        ]
        assert sorted(grades) == sorted(expected.items())
        scores = {
            student.user_id: None if cell.status is CellStatus.MISSING else cell.score
            for student, cell, _ in page.students
        }
        assert scores == {
            student.id: self.model.compute_grade(student).score
            if student.has_grade and not student.is_excluded
            else None
            for student in self.model.students.values()
            if student.sections
        }

    def check_outcomes(self):
        """`grader outcomes` has the model's grades. It opens the database anew, which is slow."""
        (source,) = read_sources([self.driver.data_directory], self.driver.data_directory)
        assessed = {}
        for student in source.students:
            (grade,) = student.grades
            scores = {tag: subtotal.score for tag, subtotal in grade.subtotals.items()}
            assessed[self.model.find_student(student.person.id).id] = grade.score, scores
        expected = self.compute_reported_grades()
        assert assessed == {
            key: (item.score, item.outcome_scores) for key, item in expected.items()
        }

    def check_released_grades(self):
        for student in (item for item in self.model.students.values() if item.is_reported):
            actor = self.driver.load_actor(student.id)
            with self.driver.begin_read(actor) as (transaction, assignment):
                grade = load_own_work(transaction, assignment).released.grade
            is_closed = self.model.is_closed(student, self.driver.now)
            assert convert_grade(grade) == self.model.compute_grade(student, is_closed)

    def check_lms_scores(self):
        """The LMS is sent the model's scores only, and has each once the due ones are sent."""
        model, now = self.model, self.driver.now
        for user_id, lms_user_id, score in self.driver.deliver_scores():
            self.lms_scores[lms_user_id] = score.points, score.max_points
            expected = model.compute_lms_score(model.students[user_id], now)
            assert self.lms_scores[lms_user_id] == expected
            if not score.comment:
                self.final_user_ids.add(user_id)
        for student in model.students.values():
            # A partial score never replaces a final one, as after an assignment is reopened.
            is_held = student.id in self.final_user_ids and not model.is_closed(student, now)
            if (expected := model.compute_lms_score(student, now)) and not is_held:
                assert self.lms_scores.get(student.lms_user_id) == expected


def compile_revisions(directory):
    """Return the course's assignment, and a revision in which `double` is worth 2 points, not 4."""
    term = Term(directory)
    first = compile_content(term.course, SLUG)
    term.edit_course("double.yaml", "points: 4", "points: 2")
    return first, compile_content(term.course, SLUG)


def test_services_agree_with_the_model(tmp_path):
    revisions = compile_revisions(tmp_path)
    run_state_machine_as_test(
        lambda: CourseMachine(tmp_path, revisions),
        settings=settings(
            max_examples=8, stateful_step_count=30, suppress_health_check=list(HealthCheck)
        ),
    )


def test_merge_that_would_drop_every_exercise_is_refused(tmp_path):
    machine = CourseMachine(tmp_path, compile_revisions(tmp_path))
    with closing(machine.driver):
        machine.open_assignment([dict.fromkeys(POINTS, 1)] * 4)
        for index, exercise_id in ((0, "double"), (0, "total"), (1, "q_rank")):
            machine.drop_exercise(index, exercise_id)
        source_id, target_id, *_ = machine.model.students
        refusal = pytest.raises(InvalidRequestError, match="no exercise would be left")
        with refusal, machine.driver.begin_write() as (transaction, _):
            people.merge_users(transaction, source_id, target_id)
