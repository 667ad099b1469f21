"""Previewing and applying a course's roster."""

from contextlib import closing

import pytest

from grader.errors import ConflictError, InvalidRequestError
from grader.model.people import Person, Role
from grader.services.access import load_actor
from grader.services.accounts.people import add_staff, grant_role, remove_user, update_details
from grader.services.accounts.rosters import add_student, preview_roster, read_roster
from grader.services.accounts.users import get_or_create_owner, get_or_create_section
from grader.services.edits import Edit
from tests.services.people_support import PeopleFixture, add_lti_user


@pytest.fixture
def course(tmp_path):
    with closing(PeopleFixture(tmp_path)) as fixture:
        yield fixture


HEADER = "Name,Student ID,Email,Section\n"
ROSTER = HEADER + "Al Ash,31,al@example.edu,A\nBo Elm,32,bo@example.edu,B\n"
USERS = "SELECT display_id, name, sis_id, email, link_token FROM user"


def test_preview_lists_changes_and_makes_none(course):
    course.import_roster(ROSTER)
    course.import_download("folder", Person("33"))
    before = course.query(USERS)
    path = course.write_csv(HEADER + "Al Ashby,31,al@example.edu,B\nCy Oak,33,cy@example.edu,A\n")
    preview = course.call(preview_roster, read_roster(path))
    assert preview.added == ["Cy Oak (33), in A"]
    assert preview.changed == ["Al Ash (31): Name: Al Ash → Al Ashby; Section: A → B"]
    assert preview.joined == ["33 is Cy Oak (33)"]
    assert preview.missing == ["Bo Elm (32)"]
    assert course.query(USERS) == before


def test_stale_preview_is_refused(course):
    digest = course.call(preview_roster, read_roster(course.write_csv(ROSTER))).digest
    course.call(add_student, Person("", "Cy Oak", "33"))
    with pytest.raises(ConflictError):
        course.import_roster(ROSTER, remove_missing=True, preview_digest=digest)


def test_second_roster_keeps_users_and_links(course):
    course.import_roster(ROSTER)
    before = course.query(USERS)
    course.import_roster("Email;Name\nal@example.edu;Al Ash\nyew@example.edu;Yew Sample\n")
    assert course.query(USERS)[:-1] == before
    assert len(course.get_students()) == 3


@pytest.mark.parametrize(
    ("text", "names"),
    [
        (HEADER + "Cy Oak,31,,A\n", "Cy Oak.*Al Ash"),
        (HEADER + "Cy Ash,31,cy@example.edu,A\n", "Cy Ash.*Al Ash"),
        (HEADER + "Bo Elm,31,,A\n", "Bo Elm.*Al Ash"),
        (HEADER + "Cy Oak,40,al@example.edu,A\n", "Cy Oak.*Al Ash"),
        (HEADER + "Al Ash,31,bo@example.edu,A\n", "Al Ash.*Bo Elm"),
        ("Name,Student ID,Email\nAl Ash,031,bo@example.edu\n", "Al Ash.*Al Ash.*Bo Elm"),
        (HEADER + "Al Ash,41,al@example.edu,A\nAl Ash,031,,A\n", r"Al Ash \(41\).*Al Ash \(031\)"),
        ("Name\nOak Sample\nOak Sample\n", "two rows for Oak Sample"),
    ],
    ids=range(8),
)
def test_row_cannot_move_an_id_between_users(course, text, names):
    course.import_roster(ROSTER)
    before = course.query(USERS)
    with pytest.raises(InvalidRequestError, match=names):
        course.import_roster(text)
    assert course.query(USERS) == before


@pytest.mark.parametrize("method", ["import_roster", "import_gradebook"])
@pytest.mark.parametrize("row", ["Cy Oak,33,TA@example.edu,A", "Cy Oak,staff pat,cy@example.edu,A"])
def test_row_cannot_take_a_staff_id(course, method, row):
    course.call(get_or_create_owner, "Pat")
    course.call(add_staff, "Tam Sample", "ta@example.edu", Role.TA)
    with pytest.raises(InvalidRequestError, match=r"Cy Oak.*a member of staff"):
        getattr(course, method)(f"{HEADER}{row}\n")
    assert course.get_students() == {}


def test_staff_who_were_made_students_can_be_in_a_roster(course):
    user_id = course.call(add_staff, "Al Ash", "al@example.edu", Role.TA)
    course.call(grant_role, user_id, Role.STUDENT, None)
    course.import_roster(ROSTER)
    assert course.get_students()[user_id].person.sis_id == "31"


def test_email_that_staff_claim_in_an_lms_blocks_no_row(course):
    course.call(add_lti_user, Person("sub", "Tam Sample", email="al@example.edu"), Role.TA)
    course.import_roster(ROSTER)
    assert len(course.get_students()) == 2


def test_namesake_without_a_common_id_gets_no_existing_link(course):
    course.import_roster("Name,Student ID\nAl Ash,31\n")
    course.import_roster("Name,Email\nAl Ash,other@example.edu\n")
    assert len(course.get_students()) == 2


def test_corrected_name_survives_the_same_roster(course):
    course.import_roster(ROSTER)
    user_id = course.get_user_id("31")
    course.call(update_details, user_id, {"name": Edit("Al Ash", "Alex Ash")})
    course.import_roster(ROSTER)
    assert course.get_students()[user_id].person.name == "Alex Ash"


def test_corrected_id_is_free_for_its_real_owner(course):
    course.import_roster(ROSTER)
    user_id = course.get_user_id("31")
    course.call(update_details, user_id, {"sis_id": Edit("31", "13")})
    course.import_roster(HEADER + "Al Ash,13,al@example.edu,A\nCy Oak,31,cy@example.edu,A\n")
    people = {user.person.sis_id: user.person.name for user in course.get_students().values()}
    assert people == {"13": "Al Ash", "31": "Cy Oak", "32": "Bo Elm"}
    assert course.get_students()[user_id].person.name == "Al Ash"


def test_missing_students_are_removed_only_on_request(course):
    course.import_roster(ROSTER)
    shorter = HEADER + "Al Ash,31,al@example.edu,A\n"
    course.import_roster(shorter)
    assert len(course.get_students()) == 2
    course.import_roster(shorter, remove_missing=True)
    assert list(course.get_students()) == [course.get_user_id("31")]


@pytest.mark.parametrize("method", ["import_roster", "import_gradebook"])
def test_roster_restores_no_removed_student(course, method):
    course.import_download("folder", Person("32"))
    course.call(remove_user, course.get_user_id("32"))
    for _ in range(2):
        getattr(course, method)(ROSTER)
        assert list(course.get_students()) == [course.get_user_id("31")]


def test_instructor_of_one_section_cannot_take_another_sections_student(course):
    course.import_roster(ROSTER)
    section_id = course.call(get_or_create_section, "A")
    actor = course.call(load_actor, course.call(add_staff, "Ira", "", Role.INSTRUCTOR, section_id))
    with pytest.raises(InvalidRequestError, match="outside your sections"):
        course.import_roster(ROSTER, section_id=section_id, actor=actor)
    text = HEADER + "Cy Oak,33,cy@example.edu,B\n"
    course.import_roster(text, section_id=section_id, remove_missing=True, actor=actor)
    students = course.get_students()
    assert {user.person.id for user in students.values()} == {"32", "33"}
    assert students[course.get_user_id("33")].student_section_ids == [section_id]


def test_late_joiner_is_found_by_a_later_export(course):
    user_id = course.call(add_student, Person("", "Cy Oak", email="cy@example.edu"))
    export = (
        "Student,ID,SIS User ID,SIS Login ID,Section,hw1 (9)\nPoints Possible,,,,,10\n"
        '"Oak, Cy",77,S33,cy@example.edu,A,\n'
    )
    assert course.import_gradebook(export).user_ids == [user_id]
    assert course.import_download("canvas", Person("77", "oakcy")).submitters[0].user_ids == [
        user_id
    ]
    assert list(course.get_scores()) == ["cy@example.edu"], "a link holder's id never changes"
