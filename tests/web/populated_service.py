"""A service with two sections, a user in each role, and a real object for each URL variable."""

import sqlite3
from contextlib import closing
from typing import NamedTuple

from grader.engine.submission.files import create_memory_file
from grader.gradebook.manual_grades import compute_answer_key
from grader.model.lms import DestinationKind, HoldReason, Lms
from grader.model.overrides import Override, OverrideAction
from grader.model.people import Identity, Person, Role
from grader.model.results import (
    ExerciseResult,
    FailureCause,
    GradingResult,
    Status,
    create_not_graded_result,
)
from grader.services.access import load_actor
from grader.services.accounts import people
from grader.services.accounts.identities import get_namespace
from grader.services.accounts.roster_plan import RosterRow
from grader.services.accounts.roster_uploads import RosterUpload, save_roster_upload
from grader.services.accounts.rosters import preview_roster
from grader.services.accounts.users import get_or_create_section
from grader.services.actors import SYSTEM_ACTOR
from grader.services.grades.overrides import apply_override
from grader.services.outputs.gradebook_files import export_gradebook
from grader.services.practice.problems import open_next_problem
from grader.services.uploads import jobs, regrades
from grader.services.uploads.submissions import create_upload, submit_upload
from grader.storage.schema.gradebook import RegradeRequestRow
from grader.storage.schema.lms import (
    GradeSyncRow,
    LineItemRow,
    LtiContextRow,
    LtiMembershipRow,
    LtiPlatformRow,
)
from grader.storage.schema.people import ExternalIdentityRow
from grader.util.paths import DATABASE_FILENAME
from tests.practice.support import SUM_SPEC
from tests.web.support import ServiceFixture

SLUG = "exam"
SECTIONS = (1, 2)
GRADEBOOK = (
    b"Student,ID,SIS User ID,SIS Login ID,Section,The exam (9)\nPoints Possible,,,,,6\n"
    b"Alder Sample,alder,,alder,,\n"
)
SPECS = {
    "drills/assignment.yaml": "title: Drills\npractice: true\n",
    "drills/q_sum.yaml": SUM_SPEC,
    "course.yaml": "format: 1\ntitle: Roles\nseed: 123456789012345678\noutcomes: {LO1: Explain.}\n",
    f"{SLUG}/assignment.yaml": "title: The exam\nversions: 2\nhelp: false\n",
    f"{SLUG}/essay.yaml": """\
title: Why it diverges
tags: {outcomes: [LO1]}
points: 4
vary: {rate: [3, 5]}
statement: Why does a rate of <<rate>> diverge?
rubric:
  factor: {points: 4, text: Finds the factor.}
""",
    f"{SLUG}/q_rank.yaml": """\
title: The rank of an outer product
tags: {outcomes: [LO1]}
points: 2
statement: What is the rank of the outer product of two vectors?
question: choice
options:
  a: {text: At most one}
  b: {text: Exactly one, why: One of the vectors may be zero.}
answer: a
explanation: Every column is a multiple of the first vector, which may be zero.
""",
}


class Account(NamedTuple):
    login: str
    student_section: int | None = None
    staff_role: Role | None = None
    staff_section: int | None = None  # None is the whole course
    is_removed: bool = False

    @property
    def name(self):
        return f"{self.login.title()} Sample"

    @property
    def answer(self):
        """The text of this student's essay, which has no other detail of theirs."""
        return f"Essay{self.login[::-1]}"


# Those who send requests, by role.
ACTORS = {
    "student": Account("juniper", 1),
    "removed_student": Account("larch", 1, is_removed=True),
    "section_ta": Account("maple", None, Role.TA, 1),
    "course_ta": Account("poplar", None, Role.TA),
    "section_instructor": Account("rowan", None, Role.INSTRUCTOR, 1),
    "course_instructor": Account("spruce", None, Role.INSTRUCTOR),
    "owner": Account("walnut", None, Role.OWNER),
    "student_ta": Account("willow", 1, Role.TA, 2),
    "student_instructor": Account("sequoia", 1, Role.INSTRUCTOR),
}
# Those whom requests are about, by section.
TARGETS = {1: Account("alder", 1), 2: Account("birch", 2)}
CLASSMATES = {1: Account("cedar", 1), 2: Account("hazel", 2)}  # each has a failed grading job
FORMER_STUDENTS = {
    1: Account("cypress", 1, is_removed=True),
    2: Account("hemlock", 2, is_removed=True),
}
ACCOUNTS = [*ACTORS.values(), *TARGETS.values(), *CLASSMATES.values(), *FORMER_STUDENTS.values()]


class PopulatedService:
    """No background thread writes to its database, and `restore_database` undoes any request.

    Section `n` has the id `n`, as have its LTI context and column.
    """

    def __init__(self, directory):
        for name, text in SPECS.items():
            path = directory / "course/exercises" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
        unused_pool = object()
        self.service = ServiceFixture((directory / "course", directory / "data"), unused_pool)
        self.service.runtime.workers.close()
        self.service.runtime.grade_sync.close()
        self.offering = self.service.offering
        self.service.set_policy(SLUG, max_attempts="5")
        self.browsers = {}  # by account
        self.values = {}  # by account: the ids of their objects
        self._add_sections()
        for account in ACCOUNTS:
            self._add_account(account)
        self.credentials = {account: self._read_credentials(account) for account in ACTORS.values()}
        for account in ACCOUNTS:
            if account.student_section:
                self._add_work(account)
        self._add_class_objects(directory)
        self.problem_ids = {account: self._open_problem(account) for account in ACTORS.values()}
        self.roster_uploads = {
            (account, section): self._add_roster_upload(account, section)
            for account in ACTORS.values()
            for section in SECTIONS
        }
        self._connection = sqlite3.connect(directory / "data" / DATABASE_FILENAME)
        self._snapshot = sqlite3.connect(":memory:")
        self._connection.backup(self._snapshot)
        self.initial_dump = self.dump_database()

    def close(self):
        with closing(self.service), closing(self._snapshot):
            self._connection.close()

    def dump_database(self):
        """Return the rows of each table, by its name."""
        execute = self._connection.execute
        names = execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
        return {name: execute(f'SELECT * FROM "{name}"').fetchall() for (name,) in names}

    def restore_database(self):
        self._snapshot.backup(self._connection)

    def _open_problem(self, account):
        """Return the id of a new practice problem that belongs to `account`."""
        actor = SYSTEM_ACTOR._replace(user_id=self.values[account]["user_id"])
        return open_next_problem(self.offering, actor).id

    def _add_sections(self):
        with self.offering.begin_write() as transaction:
            for section in SECTIONS:
                get_or_create_section(transaction, f"Section {section}")
            self.empty_section_id = get_or_create_section(transaction, "Empty section")
            assignment_id = transaction.get_assignment(SLUG).id
            urls = dict.fromkeys(["issuer", "login_url", "token_url", "keys_url"], self.lms_url)
            rows = [LtiPlatformRow(client_id="tool", **urls)]
            for section in SECTIONS:
                texts = dict.fromkeys(["key", "title", "requested_by"], f"Context {section}")
                rows += [
                    LtiContextRow(platform_id=1, section_id=section, is_admitted=True, **texts),
                    LineItemRow(
                        assignment_id=assignment_id, kind=DestinationKind.LTI, context_id=section
                    ),
                ]
            for row in rows:
                transaction.session.add(row)
                transaction.session.flush()

    @property
    def lms_url(self):
        """A URL on this fixture's own socket. No request is sent to it."""
        return f"{self.service.base_url}/lms"

    def _add_account(self, account):
        grants = [(Role.STUDENT, account.student_section)] if account.student_section else []
        grants += [(account.staff_role, account.staff_section)] if account.staff_role else []
        first, *others = [(role, section and f"Section {section}") for role, section in grants]
        browser = self.browsers[account] = self.service.add_user(account.name, *first)
        for grant in others:
            self.service.add_role(browser.user_id, *grant)
        statement = "SELECT min(id) FROM enrollment WHERE user_id = ?"
        ((enrollment_id,),) = self.service.query(statement, browser.user_id)
        self.values[account] = {"user_id": browser.user_id, "enrollment_id": enrollment_id}

    def _read_credentials(self, account):
        """Return the Cookie header and the CSRF token of the session of `account`."""
        browser = self.browsers[account]
        csrf_token = browser.find_form("/no-such-page", "/sign-out").values["csrf_token"]
        cookie = browser.client.get_cookie(self.service.app.config["SESSION_COOKIE_NAME"])
        return f"{cookie.key}={cookie.value}", csrf_token

    def _add_work(self, account):
        """Give the student `account` an attempt, an override, an identity and an unsent score."""
        values, section = self.values[account], account.student_section
        user_id = values["user_id"]
        identity = Identity(Lms.CANVAS, Person(account.login, account.name))
        with self.offering.begin_write() as transaction:
            session, assignment = transaction.session, transaction.get_assignment(SLUG)
            transaction.actor = load_actor(transaction, user_id)
            files = {"essay.md": create_memory_file(account.answer.encode())}
            upload = create_upload(files, transaction.now)
            submit_upload(transaction, assignment, upload)
            values["digest"] = upload.digest
            transaction.actor = SYSTEM_ACTOR
            (values["answer_key"],) = self._finish_jobs(transaction)
            if account in CLASSMATES.values():
                self._add_failed_job(transaction, user_id)
            bonus = Override(OverrideAction.BONUS, user_id, f"For {account.answer}", points=1)
            values["override_id"] = apply_override(transaction, assignment, bonus)
            identity_row = ExternalIdentityRow(
                user_id=user_id,
                namespace=get_namespace(identity, SLUG),
                value=account.login,
                name=account.name,
                match_notice=f"{account.name} was matched by name alone.",
            )
            membership = {"subject": account.login, "user_id": user_id, "role": Role.STUDENT}
            unsent = {"error": "Down", "hold_reason": HoldReason.EDITED_IN_LMS}
            request_row = RegradeRequestRow(
                assignment_id=assignment.id,
                user_id=user_id,
                exercise_id="q_rank",
                submission_digest=upload.digest,
                score=2,
                max_score=2,
                text=f"About {account.answer}",
                created_at=transaction.now,
            )
            session.add_all([identity_row, request_row])
            session.add(LtiMembershipRow(context_id=section, **membership))
            session.add(
                GradeSyncRow(line_item_id=section, user_id=user_id, edited_fraction=0.5, **unsent)
            )
            session.flush()
            values["identity_id"], values["request_id"] = identity_row.id, request_row.id
            if account.is_removed:
                people.remove_user(transaction, user_id)

    def _add_failed_job(self, transaction, user_id):
        assignment = transaction.get_assignment(SLUG)
        transaction.actor = load_actor(transaction, user_id)
        upload = create_upload({"essay.md": create_memory_file(b"Later")}, transaction.now)
        submit_upload(transaction, assignment, upload)
        transaction.actor = SYSTEM_ACTOR
        (job,) = jobs.find_ready_jobs(transaction, [assignment.id], [], 1, 0)
        for _ in range(jobs.MAX_TRY_COUNT):
            jobs.start_jobs(transaction, [job])
        failure = create_not_graded_result(assignment.compiled, FailureCause.GRADER, "No sandbox.")
        jobs.finish_job(transaction, job, failure)

    def _finish_jobs(self, transaction):
        """Give each queued job a result whose essay is its file, and return the answer keys."""
        assignment, answer_keys = transaction.get_assignment(SLUG), []
        for job in jobs.find_ready_jobs(transaction, [assignment.id], [], 100, 100):
            job_input = jobs.load_job_input(transaction, job)
            label = job_input.allocated_version.label
            version = assignment.compiled.get_version(label)
            text = job_input.files["essay.md"].read().decode()
            essay, question = (version.exercises_by_id[key] for key in ("essay", "q_rank"))
            question_result = ExerciseResult.create_correct(question)
            if job.regrade_id:
                question_result = ExerciseResult.from_exercise(question, Status.WRONG, 0.0, "No.")
            exercises = (
                ExerciseResult.from_exercise(
                    essay, Status.AWAITING_MANUAL_GRADE, None, "", text=text
                ),
                question_result,
            )
            result = GradingResult(exercises, version.fingerprint, file="essay.md", version=label)
            jobs.finish_job(transaction, job, result)
            answer_keys.append(compute_answer_key(version, "essay", text))
        return answer_keys

    def _add_class_objects(self, directory):
        """Add a class-wide override, a regrade that awaits approval, and a gradebook file."""
        with self.offering.begin_write() as transaction:
            assignment = transaction.get_assignment(SLUG)
            bonus = Override(OverrideAction.BONUS, None, "For everyone", points=1)
            self.class_override_id = apply_override(transaction, assignment, bonus)
            regrades.start_regrade(transaction, assignment)
            self._finish_jobs(transaction)
            self.regrade_id = regrades.find_regrade(transaction, assignment).id
        (directory / "export.csv").write_bytes(GRADEBOOK)
        export_gradebook(self.offering, SYSTEM_ACTOR, SLUG, directory / "export.csv")

    def _add_roster_upload(self, account, section):
        """Return the id and preview digest of a roster for `section`, as if `account` sent it."""
        rows = [RosterRow(Identity(None, Person("S9", "Newcomer Sample", "S9")))]
        actor = SYSTEM_ACTOR._replace(user_id=self.values[account]["user_id"])
        with self.offering.begin_write(actor) as transaction:
            upload_id = save_roster_upload(transaction, RosterUpload("roster.csv", section, rows))
            return upload_id, preview_roster(transaction, rows, section).digest
