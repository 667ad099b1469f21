"""Merging two users, and undoing a wrong match."""

from contextlib import closing

import pytest

from grader.errors import InvalidRequestError, NotFoundError
from grader.model.lms import DestinationKind
from grader.model.overrides import OverrideAction
from grader.model.people import Person
from grader.services.accounts.identities import find_students
from grader.services.accounts.people import detach_submitter, merge_users, remove_user, renew_link
from grader.services.accounts.people_pages import list_people
from grader.services.lms.sent_scores import get_or_create_line_item, get_or_create_sync_ids
from grader.services.sessions import find_link_owner
from grader.storage.schema import Base
from grader.storage.schema.content import SubmissionPolicyRow, VariantAllocationRow
from grader.storage.schema.jobs import DraftFieldRow, DraftRow
from grader.storage.schema.manual_grading import ManualGradeRow
from tests.services.people_support import OTHER_SLUG, SLUG, PeopleFixture, add_submission


@pytest.fixture
def course(tmp_path):
    with closing(PeopleFixture(tmp_path)) as fixture:
        yield fixture


ROSTER = "Name,Student ID,Email\nAl Ash,31,al@example.edu\nBo Elm,32,bo@example.edu\n"


@pytest.fixture
def user_ids(course):
    """The ids of Al Ash from an LTI launch, and of Al Ash from the roster."""
    course.import_roster(ROSTER)
    return course.add_lti_student(
        Person("sub", "Ash, Al", email="al@example.edu")
    ), course.get_user_id("31")


def add_rows(course, *rows):
    for row in rows:
        course.call(lambda transaction, row=row: transaction.session.add(row))


@pytest.mark.parametrize("is_source_last", [False, True])
def test_latest_attempt_of_either_user_counts(course, user_ids, is_source_last):
    source_id, target_id = user_ids
    first_id, last_id = (target_id, source_id) if is_source_last else user_ids
    for user_id, score in ((first_id, 4), (first_id, 10), (last_id, 8)):
        course.call(add_submission, SLUG, user_id, score)
    course.call(add_submission, OTHER_SLUG, source_id, 6)
    course.call(merge_users, *user_ids)
    assert course.get_scores() == {"31": 8}
    assert course.get_scores(OTHER_SLUG) == {"31": 6}
    assert course.query("SELECT sum(attempt_count) FROM grade") == [(4,)]


def test_merge_is_audited(course, user_ids):
    source_id, target_id = user_ids
    course.call(add_submission, SLUG, source_id, 6)
    course.call(merge_users, *user_ids)
    changes = course.query(
        "SELECT user_id, old_score, new_score FROM grade_change WHERE cause = 'merge'"
    )
    assert set(changes) == {(source_id, 6, None), (target_id, None, 6)}
    logged_ids = course.query("SELECT user_id FROM user_change WHERE description LIKE '%merged%'")
    assert logged_ids == [(source_id,), (target_id,)]


def test_overrides_are_kept_but_not_doubled(course, user_ids):
    source_id, target_id = user_ids
    course.call(add_submission, SLUG, source_id, 6)
    for user_id, points in ((target_id, 1), (source_id, 1), (target_id, 0.5)):
        course.add_override(user_id, OverrideAction.BONUS, points=points)
    course.call(merge_users, *user_ids)
    assert course.get_scores() == {"31": 7.5}


def test_later_of_two_totals_stands(course, user_ids):
    for user_id, points in zip(user_ids, (3, 5), strict=True):
        course.add_override(user_id, OverrideAction.SCORE, points=points)
    course.call(merge_users, *user_ids)
    assert course.get_scores() == {"31": 5}


def test_exclusion_of_one_user_blocks_the_merge(course, user_ids):
    course.add_override(user_ids[0], OverrideAction.REMOVE)
    with pytest.raises(InvalidRequestError, match="Withdraw that override"):
        course.call(merge_users, *user_ids)


def test_rows_of_only_the_source_all_move(course, user_ids):
    source_id, target_id = user_ids
    key = {"assignment_id": 1, "user_id": source_id}
    add_rows(
        course,
        SubmissionPolicyRow(assignment_id=1, opens_at=1, closes_at=100),
        SubmissionPolicyRow(**key, closes_at=200),
        ManualGradeRow(
            assignment_id=1,
            exercise_id="q",
            answer_key="key",
            revision=1,
            author="Al",
            author_id=source_id,
            created_at=0,
        ),
        VariantAllocationRow(**key, label="B"),
        DraftRow(**key, edited_at=5),
    )
    line_item_id = course.call(get_or_create_line_item, 1, DestinationKind.CANVAS_API)
    course.call(get_or_create_sync_ids, line_item_id, [source_id])
    course.call(add_submission, SLUG, source_id, 6)
    course.call(merge_users, *user_ids)
    tables = [name for name, table in Base.metadata.tables.items() if "user_id" in table.c]
    owners = {name: set(course.query(f"SELECT user_id FROM {name}")) for name in tables}
    assert {name for name in tables if (source_id,) in owners[name]} == {
        "grade_change",
        "user_change",
    }
    for name in ("submission_policy", "variant_allocation", "draft", "grade_sync", "submission"):
        assert (target_id,) in owners[name]
    assert course.query("SELECT author_id FROM manual_grade") == [(target_id,)]
    assert course.query("SELECT due_at FROM draft") == [(200,)]


def test_rows_of_both_users_are_combined(course, user_ids):
    source_id, target_id = user_ids
    source, target = ({"assignment_id": 1, "user_id": user_id} for user_id in user_ids)
    add_rows(
        course,
        SubmissionPolicyRow(**source, closes_at=200),
        SubmissionPolicyRow(**target, closes_at=100, extra_attempts=2),
        VariantAllocationRow(**source, label="B"),
        VariantAllocationRow(**target, label="A"),
        DraftRow(**source, id=1, edited_at=9),
        DraftRow(**target, id=2, edited_at=5),
        DraftFieldRow(draft_id=1, name="both", values=["newer"], revision=1),
        DraftFieldRow(draft_id=2, name="both", values=["older"], revision=1),
        DraftFieldRow(draft_id=1, name="source", values=["s"], revision=1),
        DraftFieldRow(draft_id=2, name="target", values=["t"], revision=1),
    )
    course.call(add_submission, SLUG, source_id, 6)
    course.call(merge_users, *user_ids)
    statement = "SELECT closes_at, extra_attempts FROM submission_policy WHERE user_id = ?"
    assert course.query(statement, target_id) == [(200, 2)]
    assert course.query("SELECT label FROM variant_allocation WHERE user_id = ?", target_id) == [
        ("B",)
    ]
    fields = course.query("SELECT name, `values` ->> 0 FROM draft_field WHERE draft_id = 2")
    assert dict(fields) == {"both": "newer", "source": "s", "target": "t"}


def test_link_and_id_of_the_source_lead_to_the_target_until_renewal(course, user_ids):
    source_id, target_id = user_ids
    course.call(renew_link, source_id)
    ((token,),) = course.query("SELECT link_token FROM user WHERE id = ?", source_id)
    course.call(merge_users, *user_ids)
    assert course.call(find_link_owner, token) == target_id
    assert course.call(find_students, "lti-sub") == [target_id]
    course.call(renew_link, target_id)
    with pytest.raises(NotFoundError):
        course.call(find_link_owner, token)


def test_roster_details_prevail_in_either_direction(course, user_ids):
    lti_id, listed_id = user_ids
    course.call(merge_users, listed_id, lti_id)
    assert course.get_students()[lti_id].person[1:] == ("Al Ash", "31", "", "al@example.edu")
    course.import_roster(ROSTER)
    assert len(course.get_students()) == 2


def test_emailed_file_restores_no_removed_student(course, user_ids):
    course.import_download("folder", Person("hw"))
    course.call(remove_user, user_ids[1])
    course.call(merge_users, course.get_user_id("hw"), user_ids[1])
    assert user_ids[1] not in course.get_students()


def test_likely_duplicates_exclude_namesakes_with_different_ids(course, user_ids):
    course.import_roster("Name,Student ID\nBo Elm,33\n")
    (duplicate,) = course.call(list_people).duplicates
    assert (duplicate.source.id, duplicate.target.id) == user_ids
    assert duplicate.reasons == ["name", "email address"]


def test_detached_submitter_takes_its_work_and_stays_apart(course):
    course.import_roster(ROSTER)
    (submitter,) = course.import_download("brightspace", Person("70", "Al Ash")).submitters
    new_user_id = course.call(detach_submitter, submitter.user_ids[0], submitter.identity_id)
    course.import_gradebook(ROSTER)
    course.import_download("brightspace", Person("70", "Al Ash"))
    assert course.query("SELECT user_id FROM grade") == [(new_user_id,)]
