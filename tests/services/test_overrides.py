"""The override service and the overrides.yaml importer, which share one validator."""

import json
from contextlib import closing

import pytest
from sqlalchemy import select, text

from grader.errors import InvalidRequestError, PermissionDeniedError, SpecError
from grader.model.overrides import Override, OverrideAction
from grader.model.people import Identity, Person, Role
from grader.services.accounts.identities import import_roster_rows
from grader.services.accounts.roster_plan import RosterRow
from grader.services.accounts.users import create_user
from grader.services.actors import SYSTEM_ACTOR, Actor, RoleGrant
from grader.services.assignments import activate_assignment
from grader.services.catalog import compile_content
from grader.services.grades.override_file import (
    find_seen_digests,
    import_override_file,
    read_override_file,
    reload_override_file,
)
from grader.services.grades.overrides import apply_override, withdraw_override
from grader.services.offering import Offering
from grader.storage.schema.grades import GradeRow
from tests.services.ready_attempts import add_attempt
from tests.support import LAB, replace_in_file
from tests.web.support import create_small_course

ASH, ELM = 1, 2  # user ids
CODE, CHOICE, ARRAY = "design_matrix", "q_why_rank_one", "q_updated_weights"
SCORE, BONUS, DROP = OverrideAction.SCORE, OverrideAction.BONUS, OverrideAction.DROP


@pytest.fixture(scope="module")
def content(tmp_path_factory):
    return compile_content(create_small_course(tmp_path_factory.mktemp("course")), LAB)


@pytest.fixture
def offering(tmp_path, content):
    """The small course, in which Ash has 2 of 6 and Elm has handed nothing in."""
    with closing(Offering(tmp_path)) as offering:
        with offering.begin_write() as transaction:
            activate_assignment(transaction, content, ".")
            for person in (Person("ash", "Ash Sample"), Person("elm", "Elm Sample")):
                create_user(transaction, person, Role.STUDENT, is_listed=True)
        add_attempt(offering, ASH, [CODE])
        yield offering


def write_entries(offering, *entries):
    lines = "".join(f"- {{{entry}}}\n" for entry in entries)
    (offering.data_directory / "overrides.yaml").write_text(f"overrides:\n{lines}")


def import_entries(offering, *entries):
    write_entries(offering, *entries)
    return reload_override_file(offering, SYSTEM_ACTOR, LAB)


def add_override(offering, action, user_id, exercise_id="", actor=SYSTEM_ACTOR, **fields):
    override = Override(action, user_id, "A reason.", exercise_id, **fields)
    with offering.begin_write(actor) as transaction:
        return apply_override(transaction, transaction.get_assignment(LAB), override)


def get_total(offering, user_id=ASH):
    with offering.begin_read() as transaction:
        query = select(GradeRow.score, GradeRow.max_score).filter_by(user_id=user_id)
        return tuple(transaction.session.execute(query).first() or ())


def read_table(offering, name):
    with offering.begin_read() as transaction:
        return transaction.session.execute(text(f"SELECT * FROM {name}")).all()


@pytest.mark.parametrize(
    ("entry", "expected_total"),
    [
        (f"student: ash, exercise: {CODE}, score: 1.5, reason: x", (3.5, 6)),
        ("student: Ash Sample, score: 5, reason: x", (5, 6)),
        ("student: ash, score: 0, reason: x", (0, 6)),
        ("student: ash, bonus: 5, reason: x", (7, 6)),
        ("student: Everyone, bonus: 1, reason: x", (3, 6)),
        ("student: everyone, comment: x", (2, 6)),
        (f"drop: {CODE}, reason: x", (2, 2)),
        (f"student: ash, exercise: {CHOICE}, drop: yes, reason: x", (1, 5)),
    ],
)
def test_each_form_of_entry(offering, entry, expected_total):
    assert import_entries(offering, entry)
    assert get_total(offering) == expected_total


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("student: ash, score: 1, bonus: 1, reason: x", "Give each entry one of"),
        ("student: ash, remove: false, reason: x", "Give each entry one of"),
        ("student: ash, exercise: design_matrx, score: 1, reason: x", "Did you mean `design_m"),
        ("drop: true, reason: x", "lacks `exercise`"),
        (f"student: ash, exercise: {CODE}, bonus: 1, reason: x", "for the whole assignment"),
        ("student: ash, bonus: 1, attempt: 1, reason: x", "`attempt` goes with"),
        ("student: ash, use_attempt: 1, attempt: 1, reason: x", "`attempt` goes with"),
        ("student: ash, comment: x, reason: y", "needs no `reason`"),
        ("student: ash, score: 1", "lacks `reason`"),
        ("score: 1, reason: x", "lacks `student`"),
        ("student: oak, score: 1, reason: x", "`oak` is not among these students"),
        ("student: everyone, score: 1, reason: x", "`everyone` is not among"),
        ("student: ash, score: 7, reason: x", "The most that this can score is 6"),
        (f"student: ash, exercise: {CODE}, score: 4.5, reason: x", "can score is 4"),
        ("student: ash, use_attempt: 2, reason: x", "There is no attempt 2: .* has 1 attempt"),
        (f"exercise: {CODE}, accept: 1, reason: x", "is not a question"),
        (f"exercise: {CHOICE}, accept: z, reason: x", "not an answer"),
        ("student: elm, score: 2, reason: x", "already overridden above"),
        ("student: elm, bonus: 2, reason: x", "total is set by hand, so a bonus has no effect"),
    ],
)
def test_an_invalid_entry_names_its_line_and_changes_nothing(offering, entry, message):
    with pytest.raises(SpecError, match=f"overrides.yaml:3: .*{message}"):
        import_entries(offering, "student: elm, score: 1, reason: x", entry)
    assert read_table(offering, "override") == []


def test_importing_twice_changes_nothing(offering):
    entries = ["student: ash, bonus: 1, reason: x"] * 2 + [f"drop: {CHOICE}, reason: y"]
    import_entries(offering, *entries)
    tables = [read_table(offering, name) for name in ("override", "grade_change", "user")]
    assert not import_entries(offering, *reversed(entries))
    assert [read_table(offering, name) for name in ("override", "grade_change", "user")] == tables
    assert get_total(offering) == (3, 5)


def test_a_removed_entry_is_withdrawn_and_web_overrides_stay(offering):
    add_override(offering, BONUS, ASH, points=1)
    add_override(offering, DROP, None, ARRAY)
    import_entries(offering, "student: ash, bonus: 1, reason: x", f"drop: {CHOICE}, reason: y")
    assert get_total(offering) == (2, 4)
    import_entries(offering)
    assert get_total(offering) == (2, 5)
    assert read_table(offering, "grade_change")[-1].cause == "withdrawal"


def test_a_new_entry_replaces_a_web_score_but_not_the_reverse(offering):
    add_override(offering, SCORE, ASH, CODE, points=1)
    import_entries(offering, f"student: ash, exercise: {CODE}, score: 3, reason: x")
    with pytest.raises(InvalidRequestError, match=r"overrides\.yaml"):
        add_override(offering, SCORE, ASH, CODE, points=2)
    with (
        pytest.raises(InvalidRequestError, match=r"overrides\.yaml"),
        offering.begin_write() as transaction,
    ):
        withdraw_override(transaction, transaction.get_assignment(LAB), 2)
    assert get_total(offering) == (5, 6)


def test_an_edited_reason_keeps_the_entry_on_its_submission(offering):
    import_entries(offering, f"student: ash, exercise: {CODE}, score: 3, reason: x")
    add_attempt(offering, ASH)
    import_entries(offering, f"student: Ash Sample, exercise: {CODE}, score: 3, reason: y")
    assert [row.reason for row in read_table(offering, "override")] == ["y"]
    assert get_total(offering) == (6, 6)


@pytest.mark.parametrize(("suffix", "expected_score"), [("", 6), (", attempt: 2", 5)])
def test_a_new_entry_is_about_the_work_that_staff_had_seen(offering, suffix, expected_score):
    write_entries(offering, f"student: ash, exercise: {CODE}, score: 3, reason: x{suffix}")
    override_file = read_override_file(offering.data_directory)
    with offering.begin_read() as transaction:
        assignment = transaction.get_assignment(LAB)
        seen_digests = find_seen_digests(transaction, assignment, override_file)
    add_attempt(offering, ASH)
    with offering.begin_write() as transaction:
        import_override_file(transaction, assignment, override_file, seen_digests)
    assert get_total(offering) == (expected_score, 6)


def test_a_score_goes_on_the_attempt_that_the_file_chooses(offering):
    add_attempt(offering, ASH)
    import_entries(
        offering,
        f"student: ash, exercise: {CODE}, score: 1, reason: x",
        "student: ash, use_attempt: 1, reason: y",
    )
    assert get_total(offering) == (3, 6)


def test_a_student_with_no_upload_is_one_user_with_a_later_roster_row(offering):
    entries = [
        "student: Oak Sample, no_upload: true, score: 4, reason: x",
        "student: oak sample, no_upload: true, comment: y",
    ]
    import_entries(offering, *entries)
    with offering.begin_write() as transaction:
        rows = [RosterRow(Identity(None, Person("77", "Oak Sample")))]
        (user_id,) = import_roster_rows(transaction, transaction.get_assignment(LAB), rows).user_ids
    assert not import_entries(offering, *entries)
    assert get_total(offering, user_id) == (4, 6)
    assert len(read_table(offering, "user")) == 3


def test_a_total_is_capped_after_a_drop_and_does_not_block_the_file(offering):
    entry = "student: ash, score: 6, reason: x"
    import_entries(offering, entry)
    add_override(offering, DROP, None, CODE)
    assert not import_entries(offering, entry)
    assert get_total(offering) == (2, 2)


def test_both_routes_refuse_a_total_above_the_maximum_after_a_drop(offering):
    add_override(offering, DROP, None, CODE)
    with pytest.raises(InvalidRequestError, match="can score is 2"):
        add_override(offering, SCORE, ASH, points=6)
    with pytest.raises(SpecError, match="can score is 2"):
        import_entries(offering, "student: ash, score: 6, reason: x")


def test_a_score_is_capped_after_its_points_are_lowered(offering, tmp_path):
    add_override(offering, SCORE, ASH, CODE, points=4)
    course = create_small_course(tmp_path / "course")
    replace_in_file(course / "exercises" / LAB / f"{CODE}.yaml", "points: 4", "points: 2")
    with offering.begin_write() as transaction:
        activate_assignment(transaction, compile_content(course, LAB), ".")
    add_attempt(offering, ASH, [CODE])
    assert get_total(offering) == (4, 4)


def test_no_drop_leaves_a_student_without_points(offering):
    add_override(offering, DROP, ASH, CODE)
    add_override(offering, DROP, None, CHOICE)
    with pytest.raises(InvalidRequestError, match="left in the total of Ash"):
        add_override(offering, DROP, None, ARRAY)
    with pytest.raises(InvalidRequestError, match="no exercise would be left"):
        add_override(offering, DROP, ASH, ARRAY)


def test_a_formula_is_refused_outside_the_file(offering):
    with pytest.raises(InvalidRequestError, match="is a formula"):
        add_override(offering, OverrideAction.ACCEPT, ASH, ARRAY, answer=json.dumps("<<1>>"))


def test_the_file_needs_rights_over_all_sections(offering):
    write_entries(offering, "student: ash, bonus: 1, reason: x")
    actor = Actor("Section instructor", (RoleGrant(Role.INSTRUCTOR, 1),))
    with pytest.raises(PermissionDeniedError):
        reload_override_file(offering, actor, LAB)


def test_a_ta_cannot_exclude_a_student(offering):
    with pytest.raises(PermissionDeniedError):
        add_override(offering, OverrideAction.REMOVE, ELM, actor=Actor("TA", (RoleGrant(Role.TA),)))
