"""The fuzz target for the web service's forms, through its test client.

No LMS is connected, and the forms that would connect one are omitted, so no request leaves this
process.
"""

import io
import logging
import re
import shutil

from tests.web.served import HERE, ROSTER, STAFF, Site, small_course, work

from grader.engine.sandbox.pool import SandboxPool
from tests.support import LAB, ROOT

FREE_TEXT_ID = "why_least_squares"
MARKING_PATH = f"{STAFF}/marking/{FREE_TEXT_ID}"
ANSWER_FIELDS = (
    "answer.design_matrix=def design_matrix(t): 1\nanswer.q_why_rank_one=a\n_helpers=x = 1\n"
    + "".join(f"answer.q_updated_weights.{i}.{j}=3/2\n" for i in (0, 1) for j in (0, 1))
    + f"answer.{FREE_TEXT_ID}=So $x$."
)


class ReraisingHandler(logging.Handler):
    """Raises each exception that the service logs before it sends an error page."""

    def emit(self, record):
        if record.exc_info:
            raise record.exc_info[1]


def start_service(directory):
    """Return a service in `directory` with an open assignment, a roster and one submission."""
    course = small_course(directory / "course")
    shutil.copy(ROOT / f"exercises/unit-5-exam/{FREE_TEXT_ID}.yaml", course / "exercises" / LAB)
    site = Site((course, directory / "data"), SandboxPool().__enter__())
    logging.getLogger("grader.web.app").addHandler(ReraisingHandler())
    site.enrol()
    site.terms(closes="2990-01-01T00:00")
    site.student("Ash").hand_in(f"{work()}{FREE_TEXT_ID} = 'So.'\n")
    return site


def build_forms(staff, student):
    """Return each form's user (`staff` or `student`), URL path and valid fields, by its name."""
    student_path = staff.page_of("Ash")
    answer_path = staff.get(f"{MARKING_PATH}/next").request.path
    digest = re.search(r'name="seen" value="(\w*)"', staff.get(student_path).text)[1]
    roster = ROSTER.replace("\n", "|")
    return {
        "draft": (student, f"{HERE}/draft", ANSWER_FIELDS),
        "answers": (student, f"{HERE}/answers", ANSWER_FIELDS),
        "upload": (student, f"{HERE}/upload", "@files=a.py|x = 1\n@files=b.zip|PK"),
        "preview": (student, "/preview", r"text=*So* $\frac12$"),
        "login": (student, "/lti/login", "iss=a\nclient_id=b\nlogin_hint=c\ntarget_link_uri=d"),
        "launch": (student, "/lti/launch", "state=e30.e30.e30\nid_token=e30.e30.e30"),
        "continue": (student, "/lti/continue", "ticket=e30.e30.e30"),
        "staff": (staff, "/staff/people/staff", "name=Noa"),
        "roster": (staff, "/staff/people/roster", f"@roster=r.csv|{roster}"),
        "gradebook": (staff, f"{STAFF}/gradebook", f"column=Lab\n@export=r.csv|{roster}"),
        "terms": (staff, f"{STAFF}/terms", "zone=UTC\nopens=2020-01-01T00:00+01:00\nattempts=9"),
        "decide": (
            staff,
            f"{student_path}/decide",
            f"seen={digest}\naction=score\nexercise=design_matrix\npoints=1.5\nattempt=1\nreason=So.",
        ),
        "drop": (staff, f"{STAFF}/drop", "exercise=design_matrix\nreason=So."),
        "accept": (
            staff,
            f"{STAFF}/accept",
            "exercise=q_updated_weights\nanswer=[[1, 2], [3, 4]]\nreason=So.",
        ),
        "choice": (
            staff,
            f"{STAFF}/accept",
            "exercise=q_why_rank_one\nanswer=b\nversion=\nreason=So.",
        ),
        "extension": (staff, f"{student_path}/extension", "closes=2999-12-31 23:59\nmore=1"),
        "mark": (
            staff,
            answer_path,
            "revision=0\nitems=fixed\nadjustment=0.5\nremark=So.\nreuse=1",
        ),
        "rubric": (staff, f"{MARKING_PATH}/rubric", "item=fixed\npoints=1\ntext=Says $x$."),
        "comment": (staff, f"{MARKING_PATH}/comments", "comment=\ntext=Says $x$."),
    }


def parse_fields(lines):
    """Return the form data in `lines` of `field=value`. A file is `@field=name|line|line`."""
    fields = {}
    for line in lines:
        name, _, value = line.partition("=")
        if name.startswith("@"):
            filename, _, text = value.partition("|")
            value = io.BytesIO(text.replace("|", "\n").encode()), filename
        fields.setdefault(name.lstrip("@"), []).append(value)
    return fields


def create_forms_target(directory):
    """Fuzz the fields of each form. An input is the form's name, and then its field lines."""
    site = start_service(directory)
    users = site.staff, site.student("Birch")
    forms = build_forms(*users)
    csrf_tokens = {
        user: re.search(r'name="token" value="(\w+)"', user.get("/").text)[1] for user in users
    }

    def process_input(data):
        name, *lines = data.decode(errors="replace").split("\n")
        if name not in forms:
            return
        user, path, _ = forms[name]
        for rate_limiter in ("requests", "previews"):
            site.app.extensions.pop(rate_limiter, None)
        fields = parse_fields(lines) | {"token": csrf_tokens[user]}
        assert user.client.post(path, data=fields, follow_redirects=True).status_code < 500

    return process_input, [f"{name}\n{fields}".encode() for name, (_, _, fields) in forms.items()]
