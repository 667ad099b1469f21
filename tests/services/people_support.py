"""An offering of the small course, whose people arrive through rosters and downloads."""

from contextlib import closing
from dataclasses import replace
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from grader.lms.files.gradebooks import read_gradebook
from grader.model.attempts import SubmissionSource
from grader.model.grades import ChangeCause
from grader.model.lms import Lms
from grader.model.people import Identity, Person, Role
from grader.model.results import ExerciseResult, GradingResult, Status
from grader.services.accounts.identities import (
    import_roster_rows,
    list_roster_rows,
    resolve_submitters,
)
from grader.services.accounts.rosters import apply_roster, read_roster
from grader.services.accounts.users import create_user, find_user_id
from grader.services.actors import SYSTEM_ACTOR
from grader.services.assignments import activate_assignment
from grader.services.catalog import AssignmentContent, compile_content
from grader.services.grades.grade_refresh import invalidate_grades
from grader.services.grades.results import record_results
from grader.services.offering import Offering
from grader.storage.people import load_users
from grader.storage.schema.content import AssignmentRow
from grader.storage.schema.overrides import OverrideRow
from grader.storage.schema.people import ExternalIdentityRow
from grader.storage.schema.submissions import SubmissionRow
from grader.util.paths import DATABASE_FILENAME
from tests.term import COURSE

SLUG = "vectors"
OTHER_SLUG = "matrices"
_WRONG_IDS_BY_SCORE = {10: (), 8: ("q_rank",), 6: ("double",), 4: ("double", "q_rank")}


@cache
def _compile_contents():
    content = compile_content(COURSE, SLUG)
    return content, AssignmentContent(content.files, replace(content.compiled, id=OTHER_SLUG))


@cache
def _build_database():
    """Return a database with both assignments, since copying one is quicker than creating it."""
    content, copy = _compile_contents()
    with TemporaryDirectory() as directory:
        offering = Offering(Path(directory), COURSE)
        with closing(offering), offering.begin_write() as transaction:
            activate_assignment(transaction, content, SLUG)
            row = AssignmentRow(
                slug=OTHER_SLUG,
                title="Matrices",
                fingerprint=copy.compiled.fingerprint,
                mastery_threshold=0.8,
                output_directory=OTHER_SLUG,
            )
            transaction.session.add(row)
        return Path(directory, DATABASE_FILENAME).read_bytes()


class PeopleFixture:
    """Has the assignment SLUG, and a copy of it called OTHER_SLUG."""

    def __init__(self, directory):
        self.directory = directory
        (directory / DATABASE_FILENAME).write_bytes(_build_database())
        self.offering = Offering(directory, COURSE)
        for content in _compile_contents():
            self.offering.catalog.add_content(content)

    def close(self):
        self.offering.close()

    def call(self, function, *arguments, actor=SYSTEM_ACTOR, **options):
        """Return the result of the service `function`, in a write transaction of `actor`."""
        with self.offering.begin_write(actor) as transaction:
            return function(transaction, *arguments, **options)

    def write_csv(self, text):
        path = self.directory / "roster.csv"
        path.write_text(text, "utf-8")
        return path

    def import_gradebook(self, text, slug=SLUG):
        rows = list_roster_rows(read_gradebook(self.write_csv(text), ["hw1"], None))
        with self.offering.begin_write() as transaction:
            return import_roster_rows(transaction, transaction.get_assignment(slug), rows)

    def import_roster(self, text, **options):
        return self.call(apply_roster, read_roster(self.write_csv(text)), **options)

    def import_download(self, lms, *people, slug=SLUG, score=10):
        """Resolve `people` as one download, and store work that earns `score` for each."""
        identities = [Identity(Lms(lms), person) for person in people]
        with self.offering.begin_write() as transaction:
            resolved = resolve_submitters(transaction, transaction.get_assignment(slug), identities)
            for submitter in resolved.submitters:
                for user_id in submitter.user_ids:
                    add_submission(transaction, slug, user_id, score, submitter.identity_id)
        return resolved

    def add_lti_student(self, claim):
        """Add a user as a launch does, with the details `claim`, and return their id."""
        return self.call(add_lti_user, claim)

    def add_override(self, user_id, action, **values):
        with self.offering.begin_write() as transaction:
            assignment_id = transaction.get_assignment(SLUG).id
            defaults = {"reason": "A reason.", "author": "Staff", "created_at": 0}
            transaction.session.add(
                OverrideRow(
                    assignment_id=assignment_id,
                    user_id=user_id,
                    action=action,
                    **defaults,
                    **values,
                )
            )
            invalidate_grades(transaction, assignment_id, [user_id], ChangeCause.OVERRIDE)

    def get_user_id(self, display_id):
        return self.call(find_user_id, display_id)

    def get_students(self):
        """Return the enrolled students, by user id."""
        users = self.call(lambda transaction: load_users(transaction.session))
        return {user.id: user for user in users.values() if user.is_enrolled_student}

    def get_scores(self, slug=SLUG):
        """Return each stored total in the assignment `slug`, by display id."""
        statement = (
            "SELECT display_id, score FROM grade JOIN user ON user.id = user_id "
            "JOIN assignment ON assignment.id = assignment_id WHERE slug = ?"
        )
        return dict(self.query(statement, slug))

    def query(self, statement, *parameters):
        with self.offering.begin_read() as transaction:
            rows = transaction.session.connection().exec_driver_sql(statement, parameters)
            return [tuple(row) for row in rows]


def add_lti_user(transaction, claim, role=Role.STUDENT):
    user_id = create_user(transaction, Person(f"lti-{claim.id}", claim.name), role)
    identity = ExternalIdentityRow(
        user_id=user_id,
        namespace="lti:context",
        value=claim.id,
        name=claim.name,
        sis_id=claim.sis_id,
        email=claim.email,
        is_trusted=False,
    )
    transaction.session.add(identity)
    return user_id


def add_submission(transaction, slug, user_id, score, identity_id=None):
    """Store, as the latest work of `user_id` in `slug`, a submission that earns `score`."""
    session, assignment = transaction.session, transaction.get_assignment(slug)
    key = {"assignment_id": assignment.id, "user_id": user_id}
    row = SubmissionRow(
        **key,
        identity_id=identity_id,
        source=SubmissionSource.IMPORT,
        lms=Lms.DIRECTORY,
        digest=f"{identity_id or user_id} earns {score}",
        rank=session.query(SubmissionRow).filter_by(**key).count() + 1,
    )
    session.add(row)
    session.flush()
    exercises = tuple(
        ExerciseResult.from_exercise(exercise, Status.WRONG, 0.0, "Wrong.")
        if exercise.id in _WRONG_IDS_BY_SCORE[score]
        else ExerciseResult.create_correct(exercise)
        for exercise in assignment.compiled.exercises
    )
    result = GradingResult(exercises, assignment.compiled.fingerprint, file="hw.py")
    record_results(transaction, assignment, [(row.id, result)], ChangeCause.SUBMISSION)
