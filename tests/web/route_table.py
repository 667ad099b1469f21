"""Who may use each route, and a valid request to it.

The roles are the keys of `populated_service.ACTORS`, and "anonymous". `section_ta` and
`section_instructor` are staff of section 1. `student_ta` is a student of section 1 and a TA of
section 2. `student_instructor` is a student of section 1 and an instructor of the whole course.
"""

from typing import NamedTuple

from tests.web.populated_service import GRADEBOOK

OWNER = frozenset({"owner"})
CLASS_EDITORS = OWNER | {"course_instructor"}  # may change every grade, since none is their own
COURSE_MANAGERS = CLASS_EDITORS | {"student_instructor"}
COURSE_GRADERS = COURSE_MANAGERS | {"course_ta"}
MANAGERS = COURSE_MANAGERS | {"section_instructor"}
STAFF = MANAGERS | {"course_ta", "section_ta", "student_ta"}
STUDENTS = frozenset({"student", "student_ta", "student_instructor"})
SIGNED_IN = STAFF | STUDENTS
EVERYONE = SIGNED_IN | {"anonymous", "removed_student"}

# These are by the section of the object that the request is about.
SECTION_GRADERS = {
    1: COURSE_GRADERS | {"section_ta", "section_instructor"},
    2: COURSE_GRADERS | {"student_ta"},
}
SECTION_MANAGERS = {1: MANAGERS, 2: COURSE_MANAGERS}
SECTION_EDITORS = {1: CLASS_EDITORS | {"section_instructor"}, 2: COURSE_MANAGERS}


class Route(NamedTuple):
    """`fields` and `url_values` may name any of a request's values, as in "{user_id}"."""

    key: str  # the method and the rule
    allowed: frozenset[str] | dict[int, frozenset[str]]
    fields: dict[str, str | tuple[bytes, str]] = {}  # noqa: RUF012
    url_values: dict[str, str] = {}  # noqa: RUF012
    is_write: bool = True  # for a POST: it changes the database if it is allowed
    status: int | None = None  # of an allowed request, if that is not a success
    is_rejected: bool = False  # an allowed request gets its form back, with the reason
    allows_own: bool = False  # staff who are students may make it about themselves


ASSIGNMENT = "/assignments/<slug>"
OVERVIEW = "/staff/assignments/<slug>"
STUDENT = f"{OVERVIEW}/students/<int:user_id>"
EXERCISE = f"{OVERVIEW}/marking/<exercise_id>"
COLUMN = f"{OVERVIEW}/lms/columns/<int:line_item_id>"
PEOPLE = "/staff/people"
PERSON = f"{PEOPLE}/<int:user_id>"

IN_SECTION = {"section_id": "{section_id}"}
NEW_PERSON = {"name": "Newcomer Sample", "email": "newcomer@example.edu"}
DEADLINE = {"closes_at": "2099-01-01T00:00"}
DRAFT = {"answer.essay": "A new answer."}
PLATFORM = dict.fromkeys(["issuer", "login_url", "token_url", "keys_url"], "{lms_url}")

PUBLIC_ROUTES = [
    Route("GET /static/<path:filename>", EVERYONE),
    Route("GET /favicon.ico", EVERYONE),
    Route("GET /link/<token>", SIGNED_IN),  # the actor's own link
    Route("GET /lti/keys", EVERYONE),
    Route("GET /lti/login", EVERYONE, {"iss": "{lms_url}", "login_hint": "hint"}),
    Route("POST /lti/login", EVERYONE, {"iss": "{lms_url}", "login_hint": "hint"}, is_write=False),
    # A signed token authorizes each of these. No session, whatever its role, takes its place.
    Route("POST /lti/launch", EVERYONE, is_write=False, status=403),
    Route("POST /lti/continue", EVERYONE, is_write=False, status=403),
    Route("POST /lti/select", EVERYONE, {"slug": "{slug}"}, is_write=False, status=403),
    Route("GET /lti/register/<token>", EVERYONE, status=403),
]

STUDENT_ROUTES = [
    Route("POST /sign-out", SIGNED_IN, is_write=False),
    Route("GET /", SIGNED_IN),
    Route(
        "POST /preview/mathematics",
        SIGNED_IN,
        {"text": "1/2", "notation": "[[], [], null]"},
        is_write=False,
    ),
    Route("POST /preview", SIGNED_IN, {"text": "$x$"}, is_write=False),
    Route(f"GET {ASSIGNMENT}", SIGNED_IN),
    Route(f"GET {ASSIGNMENT}/kit.zip", SIGNED_IN),
    Route(f"POST {ASSIGNMENT}/upload", STUDENTS, {"files": (b"q_rank = 'a'", "exam.py")}),
    Route(f"POST {ASSIGNMENT}/draft", STUDENTS, DRAFT),
    Route(f"POST {ASSIGNMENT}/autosave", STUDENTS, DRAFT),
    Route(f"POST {ASSIGNMENT}/answers", STUDENTS, DRAFT),
    Route(f"POST {ASSIGNMENT}/start", STUDENTS, is_write=False),
    Route(f"GET {ASSIGNMENT}/deadlines", STUDENTS),
    Route(f"POST {ASSIGNMENT}/run", SIGNED_IN, is_write=False, status=404),  # it has no code
    Route("GET /runs/<run_id>", SIGNED_IN, url_values={"run_id": "0"}, status=404),
    Route(f"GET {ASSIGNMENT}/feedback", STUDENTS),
    Route(f"GET {ASSIGNMENT}/attempts/<int:number>", STUDENTS),
    Route(f"GET {ASSIGNMENT}/attempts/<int:number>/files", STUDENTS),
]

PROBLEM = "/practice/problems/<int:problem_id>"  # the actor's own
PRACTICE_ROUTES = [
    Route("GET /practice", SIGNED_IN),
    Route("GET /practice/next", SIGNED_IN),
    Route(f"GET {PROBLEM}", SIGNED_IN),
    Route(f"POST {PROBLEM}/answer", SIGNED_IN, {"answer.q_sum": "1"}),
    Route(f"POST {PROBLEM}/run", SIGNED_IN, is_write=False, status=404),  # it is not code
    Route(f"POST {PROBLEM}/solution", SIGNED_IN),
    Route("GET /staff/mastery", STAFF),
    Route("GET /staff/mastery", {1: STAFF, 2: STAFF}, {"section": "{section_id}"}),
    Route("GET /staff/mastery.csv", STAFF),
]
ASSIGNMENT_ROUTES = [
    Route("GET /staff", STAFF),
    Route("POST /staff/course", CLASS_EDITORS, is_write=False),
    Route(f"GET {OVERVIEW}", STAFF),
    Route(f"POST {OVERVIEW}/policy", CLASS_EDITORS, DEADLINE),
    Route(f"POST {OVERVIEW}/sections/<int:section_id>/dates", SECTION_EDITORS, DEADLINE),
    Route(f"POST {OVERVIEW}/drop", CLASS_EDITORS, {"exercise": "q_rank", "reason": "Unclear."}),
    Route(
        f"POST {OVERVIEW}/accept",
        CLASS_EDITORS,
        {"exercise": "q_rank", "answer": "b", "reason": "Unclear."},
    ),
    Route(f"POST {OVERVIEW}/withdraw/<int:override_id>", SECTION_GRADERS),
    Route(
        f"POST {OVERVIEW}/withdraw/<int:override_id>",
        CLASS_EDITORS,
        url_values={"override_id": "{class_override_id}"},
    ),
    Route(f"POST {OVERVIEW}/override-file", CLASS_EDITORS, is_write=False),
    Route(f"POST {OVERVIEW}/retry", STAFF),
    Route(f"GET {OVERVIEW}/report", STAFF),
    Route(f"GET {OVERVIEW}/grades.csv", STAFF),
    Route(f"GET {OVERVIEW}/gradebook", CLASS_EDITORS),
    Route(f"POST {OVERVIEW}/gradebook", CLASS_EDITORS, {"export": (GRADEBOOK, "export.csv")}),
    Route(f"GET {OVERVIEW}/files/<file_name>", CLASS_EDITORS),
    Route(f"GET {OVERVIEW}/changes", STAFF),
    Route(f"GET {OVERVIEW}/changes", {1: STAFF, 2: STAFF}, {"student": "{user_id}"}),
    Route(f"GET {OVERVIEW}/regrade", CLASS_EDITORS),
    Route(f"POST {OVERVIEW}/regrade", CLASS_EDITORS),
    Route(f"POST {OVERVIEW}/regrade/<int:regrade_id>/apply", CLASS_EDITORS),
    Route(f"POST {OVERVIEW}/regrade/<int:regrade_id>/discard", CLASS_EDITORS),
    Route(f"GET {OVERVIEW}/students", STAFF),
    Route(f"GET {OVERVIEW}/students", {1: STAFF, 2: STAFF}, {"section": "{section_id}"}),
    Route(f"GET {STUDENT}", SECTION_GRADERS),
    Route(f"GET {STUDENT}/feedback", SECTION_GRADERS),
    Route(f"GET {STUDENT}/attempts/<int:number>", SECTION_GRADERS),
    Route(
        f"POST {STUDENT}/overrides",
        SECTION_GRADERS,
        {"action": "bonus", "points": "2", "reason": "Kind.", "seen_digest": "{digest}"},
    ),
    Route(f"POST {STUDENT}/extension", SECTION_GRADERS, {"extra_attempts": "1"}),
    Route(f"POST {STUDENT}/clock", SECTION_GRADERS, is_write=False),
    Route(f"GET {PERSON}/accommodation", SECTION_GRADERS),
    Route(f"POST {PERSON}/accommodation", SECTION_MANAGERS, {"extra_days": "2"}),
]

GRADEBOOK_ROUTES = [
    Route("GET /staff/gradebook", STAFF),
    Route("GET /staff/gradebook", {1: STAFF, 2: STAFF}, {"section": "{section_id}"}),
    Route("GET /staff/gradebook.csv", STAFF),
    Route("GET /staff/gradebook/weights", STAFF),
    Route("POST /staff/gradebook/weights", CLASS_EDITORS, {"weight.1": "2"}),
    Route("GET /staff/students/<int:user_id>", SECTION_GRADERS),
    Route("GET /staff/students/<int:user_id>/view/", SECTION_GRADERS),
    Route(
        "GET /staff/students/<int:user_id>/view/<path:student_path>",
        {section: roles - STUDENTS for section, roles in SECTION_GRADERS.items()},
        url_values={"student_path": "assignments/{slug}"},
    ),
    Route("GET /staff/regrade-requests", STAFF),
    Route(f"GET {OVERVIEW}/regrade-requests", STAFF),
    Route(f"POST {OVERVIEW}/regrade-requests/deadline", CLASS_EDITORS, DEADLINE),
    Route(
        f"POST {OVERVIEW}/regrade-requests/<int:request_id>", SECTION_GRADERS, {"response": "No."}
    ),
    # Every mark of this exam is withheld, so a student's request is refused beside the form.
    Route(f"POST {ASSIGNMENT}/regrade-requests", STUDENTS, is_write=False, status=303),
]
MANUAL_GRADING_ROUTES = [
    Route(f"GET {OVERVIEW}/marking", STAFF),
    Route(f"GET {EXERCISE}/next", STAFF),
    Route(f"GET {EXERCISE}/answers", STAFF),
    Route(f"GET {EXERCISE}/answers/<answer_key>", SECTION_GRADERS),
    Route(
        f"POST {EXERCISE}/answers/<answer_key>",
        SECTION_GRADERS,
        {"revision": "0", "items": "factor"},
    ),
    Route(f"GET {EXERCISE}/rubric", STAFF),
    Route(f"POST {EXERCISE}/rubric", CLASS_EDITORS, {"new_text": "Unclear.", "new_points": "-1"}),
]

PEOPLE_ROUTES = [
    Route(f"GET {PEOPLE}", STAFF),
    Route(f"GET {PEOPLE}/links.csv", MANAGERS),
    Route(f"POST {PEOPLE}/links", MANAGERS, is_write=False),  # everyone has a link
    Route(f"POST {PEOPLE}/students", SECTION_MANAGERS, NEW_PERSON | IN_SECTION),
    Route(f"POST {PEOPLE}/staff", SECTION_EDITORS, NEW_PERSON | IN_SECTION | {"role": "ta"}),
    Route(f"POST {PEOPLE}/staff", OWNER, NEW_PERSON | {"role": "ta"}),
    Route(f"POST {PEOPLE}/staff", OWNER, NEW_PERSON | IN_SECTION | {"role": "instructor"}),
    Route(f"GET {PERSON}", SECTION_GRADERS, {"q": "Sample"}, allows_own=True),
    Route(f"POST {PERSON}/details", SECTION_MANAGERS, {"sis_id": "S7", "original.sis_id": ""}),
    Route(
        f"POST {PERSON}/section",
        {1: COURSE_MANAGERS, 2: COURSE_MANAGERS},
        {"section_id": "{other_section_id}", "original.section_id": "{section_id}"},
    ),
    Route(f"POST {PERSON}/roles", SECTION_EDITORS, IN_SECTION | {"role": "ta"}),
    Route(f"POST {PERSON}/roles", {1: OWNER, 2: OWNER}, {"role": "owner"}),
    Route(f"POST {PERSON}/revoke", SECTION_MANAGERS, {"row_id": "{enrollment_id}"}),
    Route(f"POST {PERSON}/renew", SECTION_MANAGERS),
    Route(f"POST {PERSON}/renew", OWNER | {"course_ta"}, url_values={"user_id": "{course_ta_id}"}),
    Route(f"POST {PERSON}/remove", SECTION_MANAGERS),
    Route(f"POST {PERSON}/remove", OWNER, url_values={"user_id": "{course_ta_id}"}),
    Route(f"POST {PERSON}/restore", SECTION_MANAGERS, url_values={"user_id": "{former_id}"}),
    Route(f"POST {PERSON}/confirm", SECTION_MANAGERS, {"row_id": "{identity_id}"}),
    Route(f"POST {PERSON}/detach", SECTION_MANAGERS, {"row_id": "{identity_id}"}),
    Route(f"GET {PERSON}/merge/<int:target_id>", SECTION_MANAGERS),
    Route(f"POST {PERSON}/merge/<int:target_id>", SECTION_MANAGERS),
    Route(
        f"POST {PERSON}/merge/<int:target_id>",
        {1: COURSE_MANAGERS, 2: COURSE_MANAGERS},
        url_values={"target_id": "{other_section_student_id}"},
    ),
    Route(f"POST {PERSON}/merge/<int:target_id>/dismiss", SECTION_MANAGERS),
    Route(f"POST {PEOPLE}/sections", COURSE_MANAGERS, {"name": "New section"}),
    Route(
        f"POST {PEOPLE}/sections/<int:section_id>/rename",
        COURSE_MANAGERS,
        {"name": "New name", "original.name": "Section 1"},
    ),
    Route(
        f"POST {PEOPLE}/sections/<int:section_id>/delete",
        COURSE_MANAGERS,
        url_values={"section_id": "{empty_section_id}"},
    ),
    Route(
        f"POST {PEOPLE}/roster",
        SECTION_MANAGERS,
        IN_SECTION | {"roster": (GRADEBOOK, "roster.csv")},
    ),
    Route(f"GET {PEOPLE}/roster/<int:upload_id>", SECTION_MANAGERS),
    Route(
        f"POST {PEOPLE}/roster/<int:upload_id>/apply",
        SECTION_MANAGERS,
        {"digest": "{preview_digest}"},
    ),
    Route(
        f"POST {PEOPLE}/versions",
        CLASS_EDITORS,
        {"slug": "{slug}", "versions": (b"student,name,version\nS9,Newcomer,A\n", "versions.csv")},
    ),
]

LMS_ROUTES = [
    Route("GET /staff/lms", COURSE_MANAGERS),
    Route("POST /staff/lms/invite", OWNER),
    Route("POST /staff/lms/platforms", OWNER, PLATFORM | {"client_id": "second"}),
    Route("POST /staff/lms/platforms/<int:platform_id>/remove", OWNER),
    Route("POST /staff/lms/courses/<int:context_id>/admit", OWNER),
    Route("POST /staff/lms/courses/<int:context_id>/shut-out", OWNER),
    Route("POST /staff/lms/courses/<int:context_id>/refresh", OWNER),
    Route("POST /staff/lms/courses/<int:context_id>/departures", OWNER, is_write=False),
    Route("GET /staff/terms", OWNER),
    Route("POST /staff/terms/new", OWNER, is_write=False, is_rejected=True),  # it names no term
    Route("POST /staff/terms/open", OWNER, is_write=False),
    Route(f"GET {OVERVIEW}/lms", STAFF),
    Route(f"POST {COLUMN}/dates", SECTION_EDITORS, {"uses_dates": "y"}),
    Route(f"POST {COLUMN}/retry", SECTION_GRADERS),
    Route(f"POST {COLUMN}/remove", SECTION_MANAGERS),
    Route(f"POST {COLUMN}/students/<int:user_id>/dismiss", SECTION_MANAGERS),
    Route(
        f"POST {COLUMN}/students/<int:user_id>/replace",
        SECTION_MANAGERS,
        {"edited_fraction": "0.5"},
    ),
]

ROUTES = [
    *PUBLIC_ROUTES,
    *STUDENT_ROUTES,
    *PRACTICE_ROUTES,
    *ASSIGNMENT_ROUTES,
    *GRADEBOOK_ROUTES,
    *MANUAL_GRADING_ROUTES,
    *PEOPLE_ROUTES,
    *LMS_ROUTES,
]
