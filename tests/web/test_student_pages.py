"""A student's pages, from their link to their feedback."""

import io
import re
import zipfile
from contextlib import closing

import pytest

from grader.model.people import Role
from grader.services.uploads import submissions
from grader.web.context import MAX_REQUEST_BYTES
from tests.exams.support import EXAM
from tests.support import LAB, ROOT
from tests.web.student_support import (
    CHOICE_FIELD,
    CODE_FIELD,
    FUTURE,
    PAST,
    count_submissions,
    extend_deadline,
    submit_answers,
    update_dates,
)
from tests.web.support import (
    STUDENT_PATH,
    ServiceFixture,
    build_source,
    create_small_course,
    extract_text,
    is_rejected,
    wait_until,
)

FEEDBACK_PATH = f"{STUDENT_PATH}/feedback"


def test_student_goes_from_link_to_feedback(service):
    ash = service.add_user("Ash Sample")
    assert "The lab" in ash.read_text("/")
    assert "<math" in ash.get(STUDENT_PATH).text
    first_page = ash.submit_source("def design_matrix(t):\n    return t\n")
    assert "0 out of 4 so far" in extract_text(first_page)
    text = extract_text(ash.submit_source(build_source()))
    assert "4 out of 4 so far" in text
    assert "worth 2 more points" in text
    assert "return t" in ash.read_text(f"{STUDENT_PATH}/attempts/1")
    assert ash.get(f"{STUDENT_PATH}/attempts/2/files").text == build_source()
    assert ash.get(f"{STUDENT_PATH}/attempts/3").status_code == 404
    update_dates(service, closes_at=PAST)
    assert "6 out of 6" in ash.read_text(FEEDBACK_PATH)
    assert "line through g" not in ash.read_text(FEEDBACK_PATH)
    update_dates(service, show_keys=True)
    assert "line through g" in ash.read_text(FEEDBACK_PATH)


@pytest.mark.parametrize("opens_at", [None, FUTURE])
def test_nothing_is_shown_before_opening(service, opens_at):
    ash = service.add_user("Ash Sample")
    service.add_role(ash.user_id, Role.TA, "Another section")
    update_dates(service, opens_at=opens_at)
    assert ("The lab" in ash.read_text("/")) == bool(opens_at)
    responses = [
        ash.get(STUDENT_PATH),
        ash.get(f"{STUDENT_PATH}/kit.zip"),
        ash.upload(build_source()),
        ash.post(f"{STUDENT_PATH}/autosave", _helpers="x = 1"),
    ]
    assert [response.status_code for response in responses] == [403] * 4
    assert "Build the design matrix" in service.owner.read_text(STUDENT_PATH)


def test_staff_submit_nothing(service):
    assert service.owner.upload(build_source()).status_code == 403


@pytest.mark.parametrize("attempt_selection", ["last", "best"])
def test_no_page_depends_on_withheld_answers(service, attempt_selection):
    service.set_policy(attempt_selection=attempt_selection, show_keys="y")
    correct, wrong = build_source(), build_source(choice="b", weights=((4, 1), (-5, 1)))
    paths = ["/", STUDENT_PATH, FEEDBACK_PATH, *(f"{STUDENT_PATH}/attempts/{n}" for n in (1, 2))]
    texts = []
    for name, sources in (("Ash", [correct, wrong]), ("Elm", [wrong, correct])):
        student = service.add_user(f"{name} Sample")
        for source in sources:
            student.submit_source(source)
        html = "".join(student.get(path).text for path in paths).replace(name, "")
        variable_parts = r'[0-9a-f]{16,}|\d\d:\d\d|csrf_token" value="[^"]+|data-user="\d+'
        texts.append(re.sub(variable_parts, "", html))
    first_text, second_text = (re.sub("Your answer: <code>.*?</code>", "", text) for text in texts)
    assert first_text == second_text
    assert service.get_scores() == {"ash": 6 if attempt_selection == "best" else 4, "elm": 6}


def test_unreadable_and_repeated_work_costs_no_attempt(service):
    update_dates(service, max_attempts=2)
    ash = service.add_user("Ash Sample")
    assert "cost no attempt" in extract_text(ash.submit_source(b"%PDF-1.7", "report.pdf"))
    ash.submit_source(build_source())
    assert "used 1 of 2" in extract_text(ash.submit_source(build_source(), "renamed.py"))
    ash.submit_source(build_source(has_code=False))
    assert "no attempts left" in extract_text(ash.upload(build_source(choice="b")))
    assert count_submissions(service) == 4
    extend_deadline(service, ash, extra_attempts=1)
    assert "used 3 of 3" in extract_text(ash.submit_source(build_source(choice="b")))


def test_empty_file_and_untouched_kit_cost_nothing_and_replace_nothing(service):
    update_dates(service, max_attempts=2)
    ash = service.add_user("Ash Sample")
    ash.submit_source(build_source())
    assert is_rejected(ash.upload(b" \n"))
    kit_zip = ash.get(f"{STUDENT_PATH}/kit.zip").data
    uploads = {"kit.zip": kit_zip, "comment.py": b"# Nothing yet.\n"}
    for name in ("fixed_hidden_layer.py", "fixed_hidden_layer.ipynb"):
        uploads[name] = zipfile.ZipFile(io.BytesIO(kit_zip)).read(f"{LAB}/{name}")
    for name, content in uploads.items():
        text = extract_text(ash.submit_source(content, name))
        assert "No answer was found" in text, name
        assert "used 1 of 2" in text, name
    assert service.get_scores() == {"ash": 6}


def test_student_can_use_only_their_own_version(tmp_path, pool):
    path = f"/assignments/{EXAM}"
    with closing(ServiceFixture((ROOT, tmp_path, EXAM), pool)) as service:
        update_dates(service, EXAM, opens_at=1)
        ash, elm = service.add_user("Ash Sample"), service.add_user("Elm Sample")
        ash_stub, elm_stub, ash_second_stub = (
            zipfile.ZipFile(io.BytesIO(student.get(f"{path}/kit.zip?version={label}").data)).read(
                f"{EXAM}/unit_5_exam.py"
            )
            for student, label in ((ash, "A"), (elm, "A"), (ash, "B"))
        )
        assert ash_stub != elm_stub
        assert ash_stub == ash_second_stub
        copied_source = ash_stub + b"\nq_slope_along = 1\n"
        assert "kit of another version" in extract_text(elm.submit_source(copied_source, path=path))
        assert "No answer was found" in extract_text(elm.submit_source(elm_stub, path=path))


def test_same_work_again_becomes_the_last_attempt(service):
    ash = service.add_user("Ash Sample")
    for source in (build_source(), build_source(has_code=False), build_source()):
        text = extract_text(ash.submit_source(source))
    assert "4 out of 4" in text
    assert service.get_scores() == {"ash": 6}


def test_double_click_on_the_last_attempt_is_accepted_once(service):
    update_dates(service, max_attempts=1)
    form = service.add_user("Ash Sample").find_form(STUDENT_PATH, "/upload")
    for _ in range(2):
        files = (io.BytesIO(build_source().encode()), "lab.py")
        assert form.submit(files=files, follow_redirects=False).location == FEEDBACK_PATH
    assert count_submissions(service) == 1


def test_pending_work_counts_toward_the_limits(service):
    service.runtime.workers.close()
    update_dates(service, max_attempts=1)
    ash = service.add_user("Ash Sample")
    ash.upload("x = 0", follow_redirects=False)
    assert "no attempts left" in extract_text(ash.upload("x = 1"))
    update_dates(service, max_attempts=None)
    for number in (1, 2):
        ash.upload(f"x = {number}", follow_redirects=False)
    assert "still being graded" in extract_text(ash.upload("x = 3"))
    assert count_submissions(service) == submissions.MAX_PENDING_COUNT


def test_extension_is_for_one_student(service):
    ash, elm = service.add_user("Ash Sample"), service.add_user("Elm Sample")
    update_dates(service, closes_at=PAST)
    extend_deadline(service, elm, closes_at=FUTURE)
    assert "has closed" in extract_text(ash.upload(build_source()))
    assert "4 out of 4 so far" in extract_text(elm.submit_source(build_source()))
    assert service.get_scores() == {"elm": 6}


def test_assignment_with_no_code_shows_the_true_state(tmp_path, pool):
    course = create_small_course(tmp_path / "course")
    (course / "exercises" / LAB / "design_matrix.yaml").unlink()
    (course / "solutions/fixed_hidden_layer/design_matrix.py").unlink()
    with closing(ServiceFixture((course, tmp_path / "data"), pool)) as service:
        update_dates(service, opens_at=1)
        ash = service.add_user("Ash Sample")
        assert "Nothing handed in" in ash.read_text("/")
        assert ash.get(FEEDBACK_PATH).status_code == 404
        assert "report.pdf" in extract_text(ash.submit_source(b"%PDF-1.7", "report.pdf"))
        assert "Not graded" in ash.read_text("/")
        ash.submit_source(build_source(has_code=False))
        assert "Handed in" in ash.read_text("/")


@pytest.mark.parametrize(("name", "value"), [("MAX_SUBMISSION_COUNT", 1), ("MAX_TOTAL_BYTES", 8)])
def test_storage_is_limited(service, monkeypatch, name, value):
    monkeypatch.setattr(submissions, name, value)
    ash = service.add_user("Ash Sample")
    ash.submit_source("x = 1")
    assert "in all" in extract_text(ash.upload("x = 2"))
    assert count_submissions(service) == 1


def test_large_and_frequent_uploads_are_refused(service):
    ash = service.add_user("Ash Sample")
    response = ash.upload(b"#" * MAX_REQUEST_BYTES)
    assert response.status_code == 413
    assert "20 MiB" in extract_text(response)
    wait_until(lambda: ash.upload(b"", follow_redirects=False).status_code == 429)
    assert service.add_user("Elm Sample").submit_source(build_source()).status_code == 200


def test_student_text_is_escaped(service):
    tag = "<img src=x onerror=alert(1)>"
    ash = service.add_user("Ash Sample")
    page = ash.submit_source(f"def design_matrix(t):\n    raise ValueError('{tag}')", f"{tag}.py")
    draft_page = ash.submit_form(
        STUDENT_PATH, "/answers", formaction=f"{STUDENT_PATH}/draft", _helpers=tag
    )
    for response in (page, draft_page, ash.post("/preview", text=tag)):
        assert "&lt;img" in response.text
        assert "<img" not in response.text


def test_feedback_lists_the_withheld_answers_that_were_received(service):
    ash = service.add_user("Ash Sample")
    text = extract_text(
        submit_answers(ash, **{CODE_FIELD: "def design_matrix(:", CHOICE_FIELD: "b"})
    )
    assert "Received Your answer: b" in text
    assert "No answer" in text
    assert "line 1 of the box for design_matrix" in text
    for unexpected in ("cost no marks", "q_updated_weights", "cell", "ipynb"):
        assert unexpected not in text
    text = extract_text(ash.submit_source(build_source(weights="[[1, 2")))
    assert "Cannot be read" in text
    assert "cost no marks" not in text
