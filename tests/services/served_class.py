"""A served offering of the small course, filled with ready-made results."""

import csv

from grader.model.attempts import JobState, SubmissionSource
from grader.model.grades import ChangeCause
from grader.model.lms import Lms
from grader.model.results import ExerciseResult, GradingResult, Status
from grader.services.accounts.rosters import import_roster
from grader.services.actors import SYSTEM_ACTOR
from grader.services.assignments import activate_assignment
from grader.services.catalog import compile_content
from grader.services.grades.grade_refresh import invalidate_grades
from grader.services.grades.results import record_results
from grader.services.offering import Offering
from grader.services.outputs.gradebook_files import export_gradebook
from grader.storage.schema.jobs import GradingJobRow
from grader.storage.schema.overrides import OverrideRow
from grader.storage.schema.people import UserRow
from grader.storage.schema.submissions import SubmissionRow
from grader.util.paths import SERVICE_DIRECTORY

SLUG = "vectors"


class ServedClass:
    """The students of `term`, who are named by their Canvas ids. The offering stays open."""

    def __init__(self, term):
        self.term = term
        self.data_directory = term.directory / "served"
        (self.data_directory / SERVICE_DIRECTORY).mkdir(parents=True)
        self.offering = Offering(self.data_directory, term.course)
        self.offering.database.enable_write_ahead_log()
        self.add_assignment(SLUG)
        import_roster(self.offering, SYSTEM_ACTOR, term.write_export())
        term.out = self.data_directory / SLUG

    def close(self):
        self.offering.close()

    def add_assignment(self, slug):
        content = compile_content(self.term.course, slug)
        with self.offering.begin_write() as transaction:
            activate_assignment(transaction, content, slug)

    def get_user_id(self, student):
        with self.offering.begin_read() as transaction:
            return transaction.session.query(UserRow).filter_by(display_id=str(student)).one().id

    def add_row(self, row):
        with self.offering.begin_write() as transaction:
            transaction.session.add(row)

    def queue_submission(self, student, slug=SLUG):
        """Add a submission with a queued job, and return its id."""
        user_id = self.get_user_id(student)
        with self.offering.begin_write() as transaction:
            session = transaction.session
            rank = session.query(SubmissionRow).count() + 1
            row = SubmissionRow(
                assignment_id=transaction.get_assignment(slug).id,
                user_id=user_id,
                source=SubmissionSource.UPLOAD,
                lms=Lms.DIRECTORY,
                digest=f"digest {rank}",
                rank=rank,
            )
            session.add(row)
            session.flush()
            session.add(GradingJobRow(submission_id=row.id, state=JobState.QUEUED, available_at=0))
            return row.id

    def finish_job(self, submission_id, wrong_ids=(), slug=SLUG):
        """Give `submission_id` a result in which the exercises `wrong_ids` earn nothing."""
        with self.offering.begin_write() as transaction:
            assignment = transaction.get_assignment(slug)
            exercises = tuple(
                ExerciseResult.from_exercise(exercise, Status.WRONG, 0.0, "Wrong.")
                if exercise.id in wrong_ids
                else ExerciseResult.create_correct(exercise)
                for exercise in assignment.compiled.exercises
            )
            result = GradingResult(exercises, assignment.compiled.fingerprint, file="hw.py")
            record_results(
                transaction, assignment, [(submission_id, result)], ChangeCause.SUBMISSION
            )
            job = transaction.session.query(GradingJobRow).filter_by(submission_id=submission_id)
            job.one().state = JobState.DONE

    def submit(self, student, wrong_ids=(), slug=SLUG):
        self.finish_job(self.queue_submission(student, slug), wrong_ids, slug)

    def add_override(self, student, action, **values):
        user_id = self.get_user_id(student)
        with self.offering.begin_write() as transaction:
            assignment_id = transaction.get_assignment(SLUG).id
            row = OverrideRow(
                assignment_id=assignment_id,
                user_id=user_id,
                action=action,
                reason="A reason.",
                author="Staff",
                created_at=0,
                **values,
            )
            transaction.session.add(row)
            invalidate_grades(transaction, assignment_id, [user_id], ChangeCause.OVERRIDE)

    def export_gradebook(self, export_path=None, actor=SYSTEM_ACTOR, **options):
        options.setdefault("queue_timeout_seconds", 0)
        export_path = export_path or self.term.write_export()
        return export_gradebook(self.offering, actor, SLUG, export_path, **options)


def read_csv_rows(path):
    return list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))
