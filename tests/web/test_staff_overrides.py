"""Overrides that staff make on a student's page and on the Overview, and their audit log."""

import pytest
from sqlalchemy import update

from grader.model.people import Role
from grader.storage.schema.people import EnrollmentRow
from grader.web.views import grades as grades_view
from tests.services.ready_attempts import add_attempt
from tests.support import LAB
from tests.web.support import (
    STAFF_PATH,
    STUDENT_PATH,
    build_source,
    extract_text,
    is_rejected,
    parse_html,
)

CODE, CHOICE, ARRAY = "design_matrix", "q_why_rank_one", "q_updated_weights"


def get_student_path(student):
    return f"{STAFF_PATH}/students/{student.user_id}"


def find_override_form(staff, student):
    return staff.find_form(get_student_path(student), "/overrides")


def submit_override(staff, student, **values):
    values = {"exercise": CODE, "reason": "Shown in class", **values}
    return find_override_form(staff, student).submit(**values)


def list_change_rows(staff, path=f"{STAFF_PATH}/changes"):
    rows = parse_html(staff.get(path)).select("#changes tbody tr")
    return [" ".join(row.get_text(" ").split()) for row in rows]


@pytest.fixture
def ash(service):
    """A student in section A, with 2 of 6."""
    student = service.add_user("Ash Sample", section_name="A")
    add_attempt(service.offering, student.user_id, [CODE])
    return student


def test_an_invalid_override_is_refused_and_kept_in_the_form(service, ash):
    for values, message in (
        ({"reason": " "}, "Give a reason"),
        ({"points": "5"}, "most that this can score is 4"),
        ({"points": "-1"}, "0 or more"),
        ({"points": "nan"}, "not a number"),
        ({"points": ""}, "Give the points"),
        ({"action": "bonus", "points": "0"}, "more than 0"),
        ({"action": "comment"}, "takes no points"),
        ({"action": "drop", "exercise": "", "points": ""}, "Choose one"),
        ({"action": "remove"}, "Choose what to change"),
        ({"exercise": "other"}, "Unknown exercise"),
        ({"action": "use_attempt", "attempt": "2", "points": ""}, "no attempt 2"),
    ):
        values = {"points": "1", **values}
        response = submit_override(service.owner, ash, **values)
        assert message in extract_text(response)
        assert service.owner.find_form(response, "/overrides").values["points"] == values["points"]
    assert service.query("SELECT 1 FROM override") == []


def test_an_override_and_its_withdrawal_have_a_cause_an_author_and_a_time(service, ash):
    tara = service.add_user("Tara Sample", Role.TA, "A")
    submit_override(tara, ash, points="3")
    submit_override(tara, ash, points="1,5")
    assert service.get_scores() == {"ash": 3.5}
    assert "Shown in class" in ash.read_text(f"{STUDENT_PATH}/feedback")
    response = service.owner.submit_form(get_student_path(ash), "/withdraw/2")
    assert "Withdrawn by Owner Sample" in extract_text(response)
    assert service.get_scores() == {"ash": 2}
    withdrawal, override, _, _ = list_change_rows(service.owner)
    assert "3.5 of 6 → 2 of 6 design_matrix 1.5 → 0 Change withdrawn" in withdrawal
    assert "Owner Sample" in withdrawal
    assert "Change by staff design_matrix set to 1.5 (Shown in class) Tara Sample" in override
    assert override.endswith("UTC")


def test_the_other_kinds_of_override(service, ash):
    elm = service.add_user("Elm Sample")
    add_attempt(service.offering, ash.user_id, [CODE, CHOICE])
    submit_override(service.owner, ash, action="use_attempt", attempt="1")
    submit_override(service.owner, ash, action="bonus", points="5")
    assert "no effect" in extract_text(submit_override(service.owner, ash, exercise="", points="2"))
    submit_override(service.owner, elm, exercise="", points="5")
    assert is_rejected(submit_override(service.owner, elm, action="bonus", points="1"))
    assert service.get_scores() == {"ash": 7, "elm": 5}


def test_a_bonus_is_given_once_by_a_double_click_or_two_tabs(service, ash):
    form, other_form = (find_override_form(service.owner, ash) for _ in range(2))
    values = {"action": "bonus", "points": "1", "reason": "Found a slip"}
    for _ in range(2):
        assert not is_rejected(form.submit(**values))
    assert is_rejected(other_form.submit(**values))
    assert service.get_scores() == {"ash": 3}


def test_an_older_page_does_not_silently_replace_a_score(service, ash):
    older_form = find_override_form(service.owner, ash)
    submit_override(service.add_user("Tara Sample", Role.TA), ash, points="3")
    response = older_form.submit(exercise=CODE, points="1", reason="My reason")
    assert "Tara Sample changed this" in extract_text(response)
    assert service.get_scores() == {"ash": 5}
    service.owner.find_form(response, "/overrides").submit()
    assert service.get_scores() == {"ash": 3}


def test_an_override_is_refused_once_other_work_counts(service, ash):
    older_form = find_override_form(service.owner, ash)
    add_attempt(service.offering, ash.user_id)
    response = older_form.submit(exercise=CODE, points="1", reason="My reason")
    assert "Other work counts" in extract_text(response)
    assert service.get_scores() == {"ash": 6}


def test_pages_give_no_advice_on_yaml_keys(service, ash):
    submit_override(service.owner, ash, points="3")
    add_attempt(service.offering, ash.user_id)
    add_attempt(service.offering, ash.user_id, [CHOICE])
    for path in (get_student_path(ash), f"{STAFF_PATH}/report"):
        text = service.owner.read_text(path)
        assert "on other work" in text
        assert "attempt 2 earned more" in text
        assert "attempt:" not in text


def test_a_student_who_is_a_ta_changes_no_grade_of_their_own(service, ash):
    submit_override(service.owner, ash, points="0")
    service.add_role(ash.user_id, Role.TA, "A")
    values = {"action": "bonus", "points": "4", "reason": "Mine", "seen_digest": "digest-1"}
    assert ash.post(f"{get_student_path(ash)}/overrides", **values).status_code == 403
    assert ash.post(f"{STAFF_PATH}/withdraw/1").status_code == 403
    assert ash.get(get_student_path(ash)).status_code == 403
    assert list_change_rows(ash) == []


def test_rights_hold_within_a_section(service, ash):
    submit_override(service.owner, ash, points="3")
    tara = service.add_user("Tara Sample", Role.TA, "B")
    values = {"action": "bonus", "points": "4", "reason": "Kind", "seen_digest": "digest-1"}
    assert tara.post(f"{get_student_path(ash)}/overrides", **values).status_code == 403
    assert tara.post(f"{STAFF_PATH}/withdraw/1").status_code == 403
    for suffix in ("", "/feedback", "/attempts/1"):
        assert tara.get(get_student_path(ash) + suffix).status_code == 403
    for suffix in ("/students", "/changes", "/report", "/grades.csv"):
        assert "Ash" not in tara.get(STAFF_PATH + suffix).text
        assert "Ash" in service.owner.get(STAFF_PATH + suffix).text


@pytest.mark.parametrize(
    "grants",
    [[(Role.TA, None)], [(Role.INSTRUCTOR, "A")], [(Role.INSTRUCTOR, None), (Role.STUDENT, "A")]],
)
def test_a_class_wide_change_needs_an_instructor_of_all_sections(service, ash, grants):
    service.owner.submit_form(STAFF_PATH, "/drop", exercise=ARRAY, reason="Fair")
    staff = service.add_user("Iris Sample", *grants[0])
    for grant in grants[1:]:
        service.add_role(staff.user_id, *grant)
    assert not parse_html(staff.get(STAFF_PATH)).select('form[action$="/drop"]')
    for action in ("drop", "accept", "withdraw/1", "regrade", "override-file", "gradebook"):
        response = staff.post(f"{STAFF_PATH}/{action}", exercise=CHOICE, answer="b", reason="Fair")
        assert response.status_code == 403
    assert service.get_scores() == {"ash": 1}


def test_a_change_for_a_removed_student_is_refused(service, ash):
    service.set_policy(max_attempts="1")
    override_form = find_override_form(service.owner, ash)
    extension_form = service.owner.find_form(get_student_path(ash), "/extension")
    with service.offering.begin_write() as transaction:
        removal = update(EnrollmentRow).filter_by(user_id=ash.user_id).values(removed_at=0)
        transaction.session.execute(removal)
    assert is_rejected(override_form.submit(points="1", reason="Late"))
    assert is_rejected(extension_form.submit(extra_attempts="1"))
    assert (
        service.owner.get(get_student_path(service.add_user("Iris S", Role.TA))).status_code == 404
    )


def test_dropping_an_exercise_and_accepting_a_second_key(service):
    ash, elm = service.add_user("Ash Sample"), service.add_user("Elm Sample")
    ash.submit_source(build_source(choice="b", weights=((1, 2), (3, 4.5))))
    elm.submit_source(build_source(choice="c"))

    def submit_change(action, exercise, **values):
        form = service.owner.find_form(STAFF_PATH, action)
        return extract_text(form.submit(exercise=exercise, reason="Fair", **values))

    for exercise, answer, message in (
        (CODE, "1", "Choose a question"),
        (CHOICE, "z", "not an answer"),
        (ARRAY, "[1, 2]", "2 rows"),
        (ARRAY, "<<1>>", "is a formula"),
    ):
        assert message in submit_change("/accept", exercise, answer=answer)
    submit_change("/accept", CHOICE, answer="(B)")
    submit_change("/accept", ARRAY, answer="[[1, 2], [3, 4.5]]")
    assert "accepted already" in submit_change("/accept", CHOICE, answer="b")
    assert service.get_scores() == {"ash": 6, "elm": 5}
    assert "Fair" not in ash.read_text(f"{STUDENT_PATH}/feedback")
    submit_change("/drop", CODE)
    assert "out of the total already" in submit_change("/drop", CODE)
    submit_change("/drop", CHOICE)
    assert "no exercise would be left" in submit_change("/drop", ARRAY)
    service.owner.submit_form(STAFF_PATH, "/withdraw/4")
    assert service.get_scores() == {"ash": 2, "elm": 1}


def test_the_override_file_is_read_again(service, ash):
    path = service.paths.data_directory / LAB / "overrides.yaml"
    path.parent.mkdir(exist_ok=True)
    path.write_text("overrides:\n- {student: ash, score: 9, reason: Counted again}\n")
    assert "overrides.yaml:2" in extract_text(
        service.owner.submit_form(STAFF_PATH, "/override-file")
    )
    path.write_text(path.read_text().replace("9", "4"))
    service.owner.submit_form(STAFF_PATH, "/override-file")
    assert service.get_scores() == {"ash": 4}
    assert "(from overrides.yaml)" in service.owner.read_text(get_student_path(ash))


def test_the_audit_log_is_paged_and_filtered(service, ash, monkeypatch):
    monkeypatch.setattr(grades_view, "CHANGES_PAGE_SIZE", 2)
    for points in ("1", "2", "3"):
        submit_override(service.owner, ash, points=points)
    page = parse_html(service.owner.get(f"{STAFF_PATH}/changes?cause=override"))
    (row,) = list_change_rows(service.owner, page.select_one("a[rel=next]")["href"])
    assert "set to 1" in row
    assert list_change_rows(service.owner, f"{STAFF_PATH}/changes?student=999") == []
    assert (
        len(list_change_rows(service.owner, f"{STAFF_PATH}/changes?cause=x&before={10**30}")) == 2
    )
