"""Helpers for the tests of uploads and drafts, which change dates without the staff's pages."""

from grader.model.policy import Extension
from grader.services.edits import Edit
from grader.services.grades.policies import set_extension, update_policy
from grader.storage.policies import load_extensions, load_section_policies
from tests.support import LAB
from tests.web.support import STUDENT_PATH, wait_until

PAST = 1.7e9
FUTURE = 3e10
MINUTE, HOUR, DAY = 60, 3600, 86400
CODE_FIELD = "answer.design_matrix"
CHOICE_FIELD = "answer.q_why_rank_one"
CORRECT_CODE = (
    "def design_matrix(t):\n    f = np.tanh\n    return np.c_[t**0, f(t), f(t - 1), f(t + 1)]"
)


class FakeClock:
    """The time of `service`, which passes only when a test advances it."""

    def __init__(self, service):
        self._service = service
        self.now = service.offering.clock()
        service.offering.clock = lambda: self.now

    def advance(self, seconds):
        """Move the time forward, and wait for the drafts that this makes due."""
        self.now += seconds
        self._service.runtime.wake_workers()
        wait_until(
            lambda: not self._service.query("SELECT 1 FROM draft WHERE due_at <= ?", self.now)
        )
        self._service.wait_for_grading()


def update_dates(service, slug=LAB, **values):
    """Set `values` in the course's policy for the assignment `slug`."""
    with service.offering.begin_write() as transaction:
        assignment = transaction.get_assignment(slug)
        policy = load_section_policies(transaction.session, assignment.id)[None]
        edits = {name: Edit(getattr(policy, name), value) for name, value in values.items()}
        update_policy(transaction, assignment, edits)
    service.runtime.wake_workers()


def extend_deadline(service, student, **values):
    """Set `values` in the extension of the client `student`."""
    with service.offering.begin_write() as transaction:
        assignment, user_id = transaction.get_assignment(LAB), student.user_id
        extensions = load_extensions(transaction.session, assignment.id, [user_id])
        extension = extensions.get(user_id, Extension())
        edits = {name: Edit(getattr(extension, name), value) for name, value in values.items()}
        set_extension(transaction, assignment, user_id, edits)
    service.runtime.wake_workers()


def count_submissions(service):
    return service.query("SELECT count(*) FROM submission")[0][0]


def wait_for_drafts(service):
    """Wait until no draft is due, and all that were submitted are graded."""
    statement = "SELECT 1 FROM draft WHERE due_at < ?"
    wait_until(lambda: not service.query(statement, service.offering.clock() + 60))
    service.wait_for_grading()


def close_assignment(service):
    """Close the assignment now, and wait for the drafts that this submits."""
    update_dates(service, closes_at=service.offering.clock())
    wait_for_drafts(service)


def open_tab(student):
    """Return the answer form, as a newly loaded page shows it to `student`."""
    return student.find_form(STUDENT_PATH, "/answers")


def save_draft(student, **values):
    return open_tab(student).submit(formaction=f"{STUDENT_PATH}/draft", **values)


def submit_answers(student, **values):
    """Type `values`, submit the page, and return the response once nothing awaits grading."""
    response = open_tab(student).submit(**values)
    while response.status_code == 202:
        response = student.get(f"{STUDENT_PATH}/feedback")
    return response


def read_draft(student, field_name):
    return "".join(open_tab(student).values.getlist(field_name))
