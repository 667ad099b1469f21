"""Drafts: saving them from several tabs, submitting them, and what closing does with them."""

import pytest
from sqlalchemy import update

from grader.kit.answer_form import MAX_FIELD_LENGTH
from grader.services.uploads import workers
from grader.services.uploads.drafts import list_due_draft_ids, submit_due_drafts
from grader.storage.schema.content import SubmissionPolicyRow
from grader.storage.schema.jobs import DraftRow
from grader.storage.schema.people import EnrollmentRow
from tests.web.student_support import (
    CHOICE_FIELD,
    CODE_FIELD,
    CORRECT_CODE,
    FUTURE,
    close_assignment,
    count_submissions,
    extend_deadline,
    open_tab,
    read_draft,
    save_draft,
    submit_answers,
    update_dates,
    wait_for_drafts,
)
from tests.web.support import STUDENT_PATH, build_source, extract_text, is_rejected, parse_html

DRAFT_PATH = f"{STUDENT_PATH}/draft"
FEEDBACK_PATH = f"{STUDENT_PATH}/feedback"
MATRIX_FIELDS = [f"answer.q_updated_weights.{row}.{column}" for row in (0, 1) for column in (0, 1)]


@pytest.fixture
def ash(service):
    return service.add_user("Ash Sample")


def test_answers_on_the_page_are_graded(service, ash):
    assert "not answered anything" in extract_text(submit_answers(ash))
    code = "def design_matrix(t):\r\n    return np.c_[t**0, f(t), f(t - 1), f(t + 1)]\r\n"
    save_draft(ash, **{CODE_FIELD: code})
    save_draft(ash, _helpers="import numpy as np\nf = np.tanh # </textarea>")
    assert "f(t - 1)" not in service.add_user("Elm Sample").get(STUDENT_PATH).text
    for text in ("", "seven", "__import__('os')", "1/0", "nan", "7,500", "[7, 5]"):
        entries = dict(zip(MATRIX_FIELDS, ["-2", "1", text, "1"], strict=True))
        assert parse_html(submit_answers(ash, **entries)).select("[aria-invalid]"), text
    assert count_submissions(service) == 0
    entries = dict(zip(MATRIX_FIELDS, ["−2", " 1.0", "14/2", "1"], strict=True))
    submit_answers(ash, **entries, **{CHOICE_FIELD: ["", "a"]})
    assert service.get_scores() == {"ash": 6}


@pytest.mark.parametrize("action", [DRAFT_PATH, f"{STUDENT_PATH}/answers"])
def test_older_tab_keeps_what_another_saved(ash, action):
    older_tab = open_tab(ash)
    save_draft(ash, **{CODE_FIELD: CORRECT_CODE})
    assert not is_rejected(older_tab.submit(formaction=action, **{CHOICE_FIELD: "a"}))
    assert read_draft(ash, CODE_FIELD) == CORRECT_CODE
    assert read_draft(ash, CHOICE_FIELD) == "a"


def test_conflict_shows_both_versions_and_submits_nothing(service, ash):
    older_tab = open_tab(ash)
    save_draft(ash, **{CODE_FIELD: "laptop = 1"})
    response = older_tab.submit(**{CODE_FIELD: "phone = 1", CHOICE_FIELD: "a"})
    assert parse_html(response).select_one("[data-conflict]:not([hidden]) pre").text == "laptop = 1"
    assert read_draft(ash, CODE_FIELD) == "laptop = 1"
    assert read_draft(ash, CHOICE_FIELD) == "a"
    assert count_submissions(service) == 0
    ash.submit_form(response, "/answers", formaction=DRAFT_PATH)
    assert read_draft(ash, CODE_FIELD) == "phone = 1"


def test_tab_never_conflicts_with_its_own_unconfirmed_save(ash):
    tab = open_tab(ash)
    for text in ("a", "ab", tab.values[CODE_FIELD]):
        tab.submit(formaction=f"{STUDENT_PATH}/autosave", editor_id="tab", **{CODE_FIELD: text})
        assert read_draft(ash, CODE_FIELD) == text


def test_reloading_a_refused_page_shows_the_newer_draft(ash):
    response = submit_answers(ash, **{MATRIX_FIELDS[0]: "seven"})
    save_draft(ash, **{MATRIX_FIELDS[0]: "7"})
    assert response.request.method == "GET"
    assert ash.find_form(response.request.url, "/answers").values[MATRIX_FIELDS[0]] == "7"


def test_oversized_field_is_shown_again_but_not_saved(ash):
    text = "#" * (MAX_FIELD_LENGTH + 1)
    response = save_draft(ash, _helpers=text, **{CHOICE_FIELD: "a"})
    assert ash.find_form(response, "/answers").values["_helpers"] == text
    assert read_draft(ash, "_helpers") == "import numpy as np\n"
    assert read_draft(ash, CHOICE_FIELD) == "a"


def test_double_click_on_the_last_attempt_is_accepted_even_across_closing(service, ash):
    update_dates(service, max_attempts=1)
    tab = open_tab(ash)
    tab.submit(**{CODE_FIELD: CORRECT_CODE})
    close_assignment(service)
    assert not is_rejected(tab.submit(**{CODE_FIELD: CORRECT_CODE}))
    assert count_submissions(service) == 1


def test_draft_counts_at_closing_unless_it_answers_less(service, ash):
    birch, cedar, elm, fir = map(service.add_user, ("Birch", "Cedar", "Elm", "Fir"))
    save_draft(ash, **{CODE_FIELD: CORRECT_CODE})
    submit_answers(birch, **{CODE_FIELD: CORRECT_CODE})
    save_draft(birch, **{CHOICE_FIELD: "a"})
    cedar.submit_source(build_source())
    save_draft(cedar, **{CHOICE_FIELD: "a"})
    save_draft(elm, **{CODE_FIELD: CORRECT_CODE})
    elm.submit_source(b"%PDF-1.7", "report.pdf")
    submit_answers(fir, **{CODE_FIELD: CORRECT_CODE, CHOICE_FIELD: "a"})
    save_draft(fir, **{CHOICE_FIELD: "b"})  # it counts although it is wrong, so it is no free guess
    close_assignment(service)
    assert service.get_scores() == {"ash": 4, "birch": 5, "cedar": 6, "elm": 4, "fir": 4}
    assert "Your draft was handed in for you" in ash.read_text(STUDENT_PATH)
    assert "your draft, at a deadline" in cedar.read_text(FEEDBACK_PATH)
    submission_count = count_submissions(service)
    close_assignment(service)
    assert count_submissions(service) == submission_count


def test_saving_without_typing_does_not_revive_an_old_draft(service, ash):
    save_draft(ash, **{CODE_FIELD: CORRECT_CODE})
    ash.submit_source(build_source(has_code=False))
    save_draft(ash)
    close_assignment(service)
    assert count_submissions(service) == 1


def test_draft_restored_to_an_earlier_attempt_counts(service, ash):
    submit_answers(ash, **{CODE_FIELD: CORRECT_CODE})
    submit_answers(ash, **{CODE_FIELD: "def design_matrix(t):\n    return t"})
    save_draft(ash, **{CODE_FIELD: CORRECT_CODE})
    close_assignment(service)
    assert service.get_scores() == {"ash": 4}


def test_unedited_draft_is_submitted_when_an_extension_ends(service, ash):
    update_dates(service, max_attempts=1)
    ash.submit_source(build_source(has_code=False))
    save_draft(ash, **{CODE_FIELD: CORRECT_CODE})
    close_assignment(service)
    assert service.get_scores() == {"ash": 2}
    extend_deadline(service, ash, closes_at=FUTURE, extra_attempts=1)
    wait_for_drafts(service)
    assert service.get_scores() == {"ash": 2}
    service.offering.clock = lambda: FUTURE
    wait_for_drafts(service)
    assert service.get_scores() == {"ash": 4}


def test_closed_draft_cannot_be_edited_and_cost_no_attempt(service, ash):
    update_dates(service, max_attempts=1)
    save_draft(ash, **{CODE_FIELD: CORRECT_CODE})
    tab = open_tab(ash)
    close_assignment(service)
    assert tab.submit(formaction=f"{STUDENT_PATH}/autosave", _helpers="x = 1").status_code == 410
    assert parse_html(ash.get(STUDENT_PATH)).select("#answer-fields[disabled]")
    extend_deadline(service, ash, closes_at=FUTURE)
    ash.submit_source(build_source())
    assert service.get_scores() == {"ash": 6}


def test_draft_that_fell_due_while_the_service_was_stopped_is_submitted(service, ash):
    update_dates(service, closes_at=FUTURE)
    save_draft(ash, **{CODE_FIELD: CORRECT_CODE})
    service.runtime.close()
    with service.offering.begin_write() as transaction:
        transaction.session.execute(update(SubmissionPolicyRow).values(closes_at=transaction.now))
        transaction.session.execute(update(DraftRow).values(due_at=transaction.now))
    service.offering.close()
    service.restart()
    wait_for_drafts(service)
    assert service.get_scores() == {"ash": 4}


def test_draft_of_a_removed_student_is_not_submitted(service, ash):
    save_draft(ash, **{CODE_FIELD: CORRECT_CODE})
    with service.offering.begin_write() as transaction:
        removal = update(EnrollmentRow).filter_by(user_id=ash.user_id).values(removed_at=1)
        transaction.session.execute(removal)
    close_assignment(service)
    assert count_submissions(service) == 0


def test_draft_waits_for_the_result_of_a_pending_upload(service, ash, monkeypatch):
    update_dates(service, max_attempts=1)
    save_draft(ash, **{CODE_FIELD: CORRECT_CODE})
    service.runtime.workers.close()
    monkeypatch.setattr(workers, "list_due_draft_ids", lambda *arguments: [])
    ash.upload(b"%PDF-1.7", "report.pdf", follow_redirects=False)
    update_dates(service, closes_at=service.offering.clock())
    with service.offering.begin_write() as transaction:
        submit_due_drafts(transaction, list_due_draft_ids(transaction, [1], 10))
    assert count_submissions(service) == 1
    monkeypatch.undo()
    service.restart()
    wait_for_drafts(service)
    assert service.get_scores() == {"ash": 4}
