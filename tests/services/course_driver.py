"""An offering on a fake clock, whose grading workers and LMS run only when a test calls them."""

from contextlib import contextmanager

from grader.model.lms import DestinationKind
from grader.model.people import Role
from grader.model.results import (
    ExerciseResult,
    FailureCause,
    GradingResult,
    Status,
    create_not_graded_result,
)
from grader.services.access import load_actor
from grader.services.accounts.users import get_or_create_section
from grader.services.actors import SYSTEM_ACTOR
from grader.services.assignments import activate_assignment
from grader.services.lms import lti_deliveries
from grader.services.offering import Offering
from grader.services.uploads import jobs
from grader.storage.schema.lms import (
    GradeSyncRow,
    LineItemRow,
    LtiContextRow,
    LtiMembershipRow,
    LtiPlatformRow,
)

SLUG = "vectors"
SECTION_NAMES = ("Monday", "Tuesday")
START_TIME = 1_800_000_000.0
_MAX_JOB_COUNT = 1000
_STATUSES_BY_FRACTION = {0: Status.WRONG, 1: Status.CORRECT}


class CourseDriver:
    """Serves `content` from `data_directory`, with two sections and one LTI column."""

    def __init__(self, data_directory, content):
        self.data_directory = data_directory
        self.now = START_TIME
        self.content = content
        self._open_offering()
        self.activate_revision(content)
        with self.begin_write() as (transaction, assignment):
            self.section_ids = {
                name: get_or_create_section(transaction, name) for name in SECTION_NAMES
            }
            urls = dict.fromkeys(["issuer", "login_url", "token_url", "keys_url"], "unused")
            for row in (
                LtiPlatformRow(client_id="tool", **urls),
                LtiContextRow(key="c", platform_id=1, title="", requested_by="", is_admitted=True),
                LineItemRow(assignment_id=assignment.id, kind=DestinationKind.LTI, context_id=1),
            ):
                transaction.session.add(row)
                transaction.session.flush()

    def close(self):
        self.offering.close()

    def restart(self):
        """Reopen the database, and recover the jobs that were running, as a new process does."""
        self.close()
        self._open_offering()
        with self.begin_write() as (transaction, assignment):
            jobs.recover_interrupted_jobs(transaction, [assignment.id], [])

    @contextmanager
    def begin_read(self, actor=SYSTEM_ACTOR):
        with self.offering.begin_read(actor) as transaction:
            yield transaction, transaction.get_assignment(SLUG)

    @contextmanager
    def begin_write(self, actor=SYSTEM_ACTOR):
        with self.offering.begin_write(actor) as transaction:
            yield transaction, transaction.get_assignment(SLUG)

    def query(self, statement):
        with self.offering.begin_read() as transaction:
            return transaction.session.connection().exec_driver_sql(statement).all()

    def load_actor(self, user_id):
        with self.offering.begin_read() as transaction:
            return load_actor(transaction, user_id)

    def activate_revision(self, content):
        self.content = content
        with self.offering.begin_write() as transaction:
            activate_assignment(transaction, content, SLUG)

    def list_ready_jobs(self, is_regrade=False):
        with self.begin_read() as (transaction, assignment):
            ready_jobs = jobs.find_ready_jobs(
                transaction, [assignment.id], [], _MAX_JOB_COUNT, _MAX_JOB_COUNT
            )
        return [job for job in ready_jobs if bool(job.regrade_id) == is_regrade]

    def start_jobs(self, ready_jobs):
        with self.begin_write() as (transaction, _):
            jobs.start_jobs(transaction, ready_jobs)

    def finish_job(self, job, fractions):
        """Finish `job` with `fractions` of the points by exercise id, or as unreadable for None."""
        compiled = self.content.compiled
        if fractions is None:
            result = create_not_graded_result(compiled, FailureCause.SUBMISSION, "Unreadable.")
        else:
            exercises = tuple(
                ExerciseResult.from_exercise(
                    exercise,
                    _STATUSES_BY_FRACTION.get(fractions[exercise.id], Status.PARTIAL),
                    fractions[exercise.id] * exercise.points,
                    "Feedback.",
                )
                for exercise in compiled.exercises
            )
            result = GradingResult(exercises, compiled.fingerprint, file="hw.py")
        with self.begin_write() as (transaction, _):
            jobs.finish_job(transaction, job, result)

    def add_lms_member(self, user_id):
        """Make `user_id` a student of the LMS's context. A higher id has launched later."""
        with self.begin_write() as (transaction, _):
            values = {"subject": str(user_id), "role": Role.STUDENT, "launched_at": user_id}
            transaction.session.add(LtiMembershipRow(context_id=1, user_id=user_id, **values))
            lti_deliveries.create_missing_sync_rows(transaction, 1, [user_id])

    def deliver_scores(self):
        """Accept each score that is due, and return its user id, LMS user id and `Score`."""
        posts = []
        with self.begin_write() as (transaction, _):
            while sync_id := lti_deliveries.find_due_sync_id(transaction):
                if delivery := lti_deliveries.claim_delivery(transaction, sync_id):
                    lti_deliveries.record_acceptance(transaction, delivery)
                    user_id = transaction.session.get_one(GradeSyncRow, sync_id).user_id
                    posts.append((user_id, int(delivery.subject), delivery.released.score))
        return posts

    def _open_offering(self):
        self.offering = Offering(self.data_directory, clock=lambda: self.now)
        self.offering.database.enable_write_ahead_log()
        self.offering.catalog.add_content(self.content)
