"""A served course, and clients that use it as a browser would."""

import io
import secrets
import shutil
import socket
import threading
import time
from contextlib import contextmanager

from bs4 import BeautifulSoup
from werkzeug.datastructures import MultiDict

from grader.model.people import Role
from grader.services.runtime import ServiceRuntime
from grader.services.service_paths import ServicePaths
from grader.storage.schema.people import EnrollmentRow, SectionRow, UserRow
from grader.web.app import create_app
from grader.web.server import Server
from tests.support import LAB, ROOT, build_sample_source, load_specs

EXERCISE_POINTS = {"design_matrix": 4, "q_why_rank_one": 1, "q_updated_weights": 1}
ENDLESS_SOURCE = "def design_matrix(t):\n    while True:\n        pass\n"
STUDENT_PATH = f"/assignments/{LAB}"
STAFF_PATH = f"/staff/assignments/{LAB}"


def create_small_course(root):
    """Write a course into `root` whose one assignment has the exercises of EXERCISE_POINTS."""
    exercises, solutions = root / "exercises" / LAB, root / "solutions/fixed_hidden_layer"
    exercises.mkdir(parents=True)
    solutions.mkdir(parents=True)
    shutil.copy(ROOT / "exercises/course.yaml", root / "exercises")
    shutil.copy(ROOT / "solutions/fixed_hidden_layer/design_matrix.py", solutions)
    for exercise_id in EXERCISE_POINTS:
        shutil.copy(ROOT / "exercises" / LAB / f"{exercise_id}.yaml", exercises)
    (exercises / "assignment.yaml").write_text("title: The lab\n")
    return root


def build_source(has_code=True, choice="a", weights=((-2, 1), (7, 1))):
    """Return a submission to the small course. By default it is correct."""
    omitted = dict.fromkeys(exercise.id for exercise in load_specs().exercises)
    if has_code:
        del omitted["design_matrix"]
    code = build_sample_source(**omitted)
    return f"{code}\nq_why_rank_one = {choice!r}\nq_updated_weights = {weights}\n"


def parse_html(response):
    return BeautifulSoup(response.text, "html.parser")


def extract_text(response):
    """Return the visible text of `response`, with single spaces."""
    return " ".join(parse_html(response).get_text(" ").split())


def is_rejected(response):
    """Return whether `response` is the page that a refused form was redirected to."""
    return "rejected" in response.request.args


def wait_until(condition, timeout_seconds=30):
    """Return the first truthy value of `condition()`."""
    deadline = time.monotonic() + timeout_seconds
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return value


class PageForm:
    """A form as a page showed it. It can be submitted later, or twice, as from an older tab."""

    def __init__(self, client, element):
        self._client = client
        self.action = element["action"]
        self.values = MultiDict()
        for control in element.select("input[name], textarea[name], select[name]"):
            if control.name == "textarea":
                self.values.add(control["name"], control.get_text().removeprefix("\n"))
            elif control.name == "select":
                option = control.select_one("option[selected]") or control.option
                self.values.add(control["name"], option.get("value", option.get_text()))
            elif control.get("type") in ("checkbox", "radio"):
                if control.has_attr("checked"):
                    self.values.add(control["name"], control.get("value", "on"))
            elif control.get("type") != "file":
                self.values.add(control["name"], control.get("value", ""))

    def submit(self, follow_redirects=True, formaction=None, headers=None, **values):
        """Post the form with `values` typed in. A list is several values, and None clears a box."""
        data = self.values.copy()
        for name, value in values.items():
            data.setlist(name, value if isinstance(value, list) else [value] * (value is not None))
        return self._client.post(
            formaction or self.action,
            data=data.to_dict(flat=False),
            headers=headers,
            follow_redirects=follow_redirects,
        )


class BrowserClient:
    """One browser's cookies, signed in by `link_token` if that is given."""

    def __init__(self, service, link_token=None, user_id=None):
        self.client = service.app.test_client()
        self.link_token = link_token
        self.user_id = user_id
        if link_token:
            self.client.get(f"/link/{link_token}")

    def get(self, path, follow_redirects=True, **options):
        return self.client.get(path, follow_redirects=follow_redirects, **options)

    def read_text(self, path):
        return extract_text(self.get(path))

    def find_form(self, page, action_suffix):
        """Return the first form of `page`, a path or response, with that end to its action."""
        response = self.get(page) if isinstance(page, str) else page
        element = parse_html(response).select_one(f'form[action$="{action_suffix}"]')
        assert element, extract_text(response)
        return PageForm(self.client, element)

    def submit_form(self, page, action_suffix, **values):
        return self.find_form(page, action_suffix).submit(**values)

    def post(self, path, **values):
        """Post `values` to `path` with a valid CSRF token, whether or not a page offers that."""
        form = self.find_form("/no-such-page", "/sign-out")
        return form.submit(formaction=path, **values)

    def upload(self, source, file_name="lab.py", path=STUDENT_PATH, **options):
        content = source if isinstance(source, bytes) else source.encode()
        files = (io.BytesIO(content), file_name)
        return self.post(f"{path}/upload", files=files, return_to=path, **options)

    def submit_source(self, source, file_name="lab.py", path=STUDENT_PATH):
        """Upload `source`, wait until it is graded, and return the feedback page."""
        response = self.upload(source, file_name, path)
        while response.status_code == 202:
            response = self.get(f"{path}/feedback")
        return response


class ServiceFixture:
    """A running service with an owner, who is signed in as `owner`."""

    def __init__(self, paths, pool):
        self.paths = ServicePaths(*paths)
        self._pool = pool
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.base_url = f"http://127.0.0.1:{self._listener.getsockname()[1]}"
        self._start()
        self.owner = self.add_user("Owner Sample", Role.OWNER)

    def restart(self):
        """Stop and start the service. Clients from before must be replaced, by `reconnect`."""
        self.runtime.close()
        self._start()
        self.owner = self.reconnect(self.owner)

    def reconnect(self, client):
        """Return another browser that is signed in as the user of `client`."""
        return BrowserClient(self, client.link_token, client.user_id)

    def close(self):
        self.runtime.close()
        self._listener.close()

    def add_user(self, name, role=Role.STUDENT, section_name=None):
        """Insert a listed user with `role` in `section_name`, and return them signed in."""
        link_token = secrets.token_urlsafe()
        login = name.split()[0].lower()
        with self.offering.begin_write() as transaction:
            user = UserRow(
                display_id=login,
                name=name,
                email=f"{login}@example.edu",
                is_listed=True,
                link_token=link_token,
            )
            transaction.session.add(user)
            transaction.session.flush()
            user_id = user.id
        self.add_role(user_id, role, section_name)
        return BrowserClient(self, link_token, user_id)

    def add_role(self, user_id, role, section_name=None):
        """Enroll `user_id` with `role` in `section_name`, which is created if it is new."""
        with self.offering.begin_write() as transaction:
            session, section_id = transaction.session, None
            if section_name:
                section = session.query(SectionRow).filter_by(name=section_name).one_or_none()
                session.add(section := section or SectionRow(name=section_name))
                session.flush()
                section_id = section.id
            session.add(EnrollmentRow(user_id=user_id, role=role, section_id=section_id))

    def query(self, statement, *parameters):
        """Return the rows of the SQL `statement`, as an instructor would query them."""
        with self.offering.begin_read() as transaction:
            rows = transaction.session.connection().exec_driver_sql(statement, parameters)
            return [tuple(row) for row in rows]

    def get_scores(self, slug=LAB):
        """Return each stored total in the assignment `slug`, by the student's display id."""
        rows = self.query(
            "SELECT display_id, score FROM grade JOIN user ON user.id = user_id "
            "JOIN assignment ON assignment.id = assignment_id WHERE slug = ?",
            slug,
        )
        return dict(rows)

    def set_policy(self, slug=LAB, **values):
        """Save `values` in the owner's dates form of `slug`. By default it opened long ago."""
        values = {"opens_at": "2020-01-01T00:00", **values}
        return self.owner.submit_form(f"/staff/assignments/{slug}", "/policy", **values)

    def wait_for_grading(self):
        statement = "SELECT 1 FROM grading_job WHERE state IN ('queued', 'running')"
        wait_until(lambda: not self.query(statement))

    @contextmanager
    def listen(self):
        """Serve over HTTP, and yield the base URL."""
        with serve_app(self.app, self._listener.dup()):
            yield self.base_url

    def _start(self):
        self.runtime = ServiceRuntime(self.paths, self._pool)
        self.offering = self.runtime.offering
        self.app = create_app(self.runtime, self.base_url)


@contextmanager
def serve_app(app, listener):
    """Serve `app` on the socket `listener` in a thread."""
    server = Server(app, listener)
    thread = threading.Thread(target=server.run, daemon=True)
    thread.start()
    try:
        yield
    finally:
        server.stop()
        thread.join()
