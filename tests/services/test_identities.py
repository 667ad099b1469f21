"""Matching the submitters of downloads to the rows of gradebooks, in either order."""

from contextlib import closing

import pytest
from sqlalchemy import event

from grader.errors import GraderError
from grader.model.lms import Lms
from grader.model.overrides import OverrideAction
from grader.model.people import Identity, Person, Role
from grader.services.accounts.identities import (
    find_disputed_students,
    find_students,
    list_match_notices,
    resolve_submitters,
)
from grader.services.accounts.people import merge_users
from grader.services.accounts.users import create_user
from grader.services.grades.class_grades import list_student_ids
from tests.services.people_support import OTHER_SLUG, SLUG, PeopleFixture


@pytest.fixture
def course(tmp_path):
    with closing(PeopleFixture(tmp_path)) as fixture:
        yield fixture


ROSTER = """\
Name,Student ID,Username,Email,Group
Noa Example,001,noa1,noa1@example.edu,Team 1
Noa Example,002,noa2,noa2@example.edu,Team 1
"O'Müster, Zoë Ann",003,zoe,zoe@example.edu,Team 2
Kit Sample,004,kit,kit@example.edu,Team 2
"""
WORKSHEET = """\
Identifier,Full name,Group,Grade,Maximum grade,Last modified (grade)
Participant 1,Noa Example,Team 1,,10,-
Participant 2,Noa Example,Team 1,,10,-
Participant 3,Kit Sample,Team 2,,10,-
"""
CANVAS = """\
Student,ID,Section,Group,hw1 (9)
Points Possible,,,,10
"Example, Noa",1,A,Team 1,
"Example, Noa",2,A,Team 1,
"Sample, Kit",3,A,Team 2,
"""


def get_notices(course):
    return course.call(
        lambda transaction: list_match_notices(transaction, transaction.get_assignment(SLUG))
    )


@pytest.fixture(params=["gradebook first", "download first"])
def match(request, course):
    """Import a gradebook and a download, and return the submitter's id for each matched row."""

    def import_both(text, lms, *people):
        if request.param == "gradebook first":
            course.import_gradebook(text)
            course.import_download(lms, *people)
        else:
            course.import_download(lms, *people)
            course.import_gradebook(text)
        return dict(
            course.query(
                "SELECT row.value, submitter.value FROM submission "
                "JOIN external_identity AS submitter ON submitter.id = identity_id "
                "JOIN external_identity AS row ON row.user_id = submission.user_id "
                "WHERE row.namespace LIKE 'roster%'"
            )
        )

    return import_both


@pytest.mark.parametrize(
    ("lms", "person"),
    [
        ("gradescope", Person("2", "Noa Example", "2")),
        ("gradescope", Person("x", "Noa Example", email="NOA2@example.edu")),
        ("blackboard", Person("noa2", "Noa Example", login="noa2")),
        ("canvas", Person("2", "examplenoa")),
        ("folder", Person("noa2")),
        ("folder", Person("002")),
    ],
)
def test_id_distinguishes_namesakes(course, match, lms, person):
    assert match(ROSTER, lms, person) == {"002": person.id}
    assert get_notices(course) == []
    students = course.get_students()
    assert len(students) == 4
    expected = Person(person.id, "Noa Example", "002", "noa2", "noa2@example.edu")
    assert students[course.get_user_id(person.id)].person == expected


@pytest.mark.parametrize(
    ("lms", "person"),
    [
        ("moodle", Person("4", "Zoe Ann OMuster")),
        ("canvas", Person("4", "omüsterzoëann")),
        ("folder", Person("zoe\u0308_ann_omuster")),
    ],
)
def test_match_by_name_is_listed(course, match, lms, person):
    assert match(ROSTER, lms, person) == {"003": person.id}
    assert "by name alone" in get_notices(course)[0]


@pytest.mark.parametrize(
    ("text", "lms", "people", "expected_notice"),
    [
        (ROSTER, "brightspace", [Person("70", "Noa Example")], "could be any"),
        (ROSTER, "moodle", [Person("1", "Noa Example")], "could be any"),
        (ROSTER, "moodle", [Person("7", "Kit Sample"), Person("8", "Kit Sample")], "Several"),
        (ROSTER, "folder", [Person("kit"), Person("004")], "Several"),
        (ROSTER, "gradescope", [Person("1", "", "1", email="kit@example.edu")], "could be any"),
        (ROSTER, "gradescope", [Person("003", "Kit Sample", "003")], "could be any"),
        (ROSTER, "gradescope", [Person("999", "Kit Sample", "999")], "other ids"),
        (CANVAS, "canvas", [Person("99", "samplekit")], "other ids"),
        (CANVAS, "canvas", [Person("3", "team1")], "could be any"),
        (WORKSHEET, "moodle", [Person("1", "Kit Sample")], "Is the worksheet this assignment's"),
    ],
    ids=range(10),
)
def test_doubtful_submitter_joins_nobody(course, match, text, lms, people, expected_notice):
    assert match(text, lms, *people) == {}
    assert expected_notice in get_notices(course)[0]
    assert len(course.get_scores()) == len(people)


def test_candidates_of_an_ambiguous_submitter_are_disputed(course, match):
    match(ROSTER, "brightspace", Person("70", "Noa Example"))
    disputed_ids = course.call(
        lambda transaction: find_disputed_students(transaction, transaction.get_assignment(SLUG))
    )
    assert disputed_ids == {course.get_user_id("001"), course.get_user_id("002")}


def test_ids_that_differ_only_in_zeros_stay_apart(match):
    people = Person("7"), Person("007"), Person("07")
    assert match("Student ID\n007\n7\n", "folder", *people) == {"7": "7", "007": "007"}


def test_student_listed_twice_is_one_user(course, match):
    assert match('Student ID,Section\n="007",A\n007,B\n', "folder", Person("007")) == {"007": "007"}
    assert len(course.get_students()) == 1


def test_worksheet_distinguishes_namesakes_and_blind_names(course, match):
    people = Person("2", "Noa Example"), Person("1", "Noa Example"), Person("3", "Participant")
    assert match(WORKSHEET, "moodle", *people) == {"1": "1", "2": "2", "3": "3"}
    assert get_notices(course) == []


@pytest.mark.parametrize(
    ("text", "lms", "groups"),
    [
        (WORKSHEET, "moodle", [Person("3", "Team 1"), Person("1", "Team 2")]),
        (CANVAS, "canvas", [Person("2", "team1"), Person("3", "team2")]),
    ],
    ids=["moodle", "canvas"],
)
def test_every_member_gets_the_work_of_a_group(course, match, text, lms, groups):
    first_id, second_id = (group.id for group in groups)
    assert match(text, lms, *groups) == {"1": first_id, "2": first_id, "3": second_id}
    assert course.get_scores() == {"1": 10, "2": 10, "3": 10}
    assert len(course.get_students()) == 3


def test_own_work_is_not_the_groups(match):
    assert match(ROSTER, "folder", Person("kit")) == {"004": "kit"}


def test_group_column_added_later_shares_a_canvas_groups_work(course):
    course.import_gradebook(CANVAS.replace(",Group,", ",Notes,"))
    (notice,) = course.import_download("canvas", Person("2", "team1"), score=6).notices
    assert "If this is a group" in notice
    course.import_download("folder", Person("1"), score=8)
    course.import_gradebook(CANVAS)
    assert course.get_scores() == {"1": 8, "2": 6}, "a member's own later work still counts"
    assert course.query("SELECT attempt_count FROM grade ORDER BY user_id") == [(2,), (1,)]


def test_override_on_an_unmatched_group_passes_to_its_members(course):
    resolved = course.import_download("moodle", Person("9", "Team 1"), score=6)
    course.add_override(resolved.submitters[0].user_ids[0], OverrideAction.BONUS, points=1)
    course.import_roster(ROSTER)
    assert course.get_scores() == {"001": 7, "002": 7}


def test_groups_of_a_later_assignment_leave_earlier_groups_alone(course):
    course.import_gradebook(CANVAS)
    first = course.import_download("canvas", Person("2", "team1"))
    regrouped = CANVAS.replace("1,A,Team 1", "1,A,Team 3").replace("Team 2", "Team 1")
    course.import_gradebook(regrouped, OTHER_SLUG)
    assert course.import_download("canvas", Person("2", "team1")).submitters == first.submitters
    course.import_download("canvas", Person("2", "team1"), slug=OTHER_SLUG)
    assert set(course.get_scores()) == {"1", "2"}
    assert set(course.get_scores(OTHER_SLUG)) == {"2", "3"}


def test_stored_match_survives_a_later_namesake(course):
    course.import_gradebook("Name,Student ID\nKit Sample,4\n")
    first = course.import_download("brightspace", Person("70", "Kit Sample"))
    course.import_gradebook("Name,Student ID\nKit Sample,4\nKit Sample,5\n")
    assert course.import_download("brightspace", Person("70", "Kit Sample")) == first


def test_export_with_ids_corrects_a_match_by_name(course):
    course.import_gradebook("Name,Student ID\nKit Sample,S4\n")
    course.import_download("canvas", Person("77", "samplekit"))
    export = (
        "Student,ID,SIS User ID,SIS Login ID,Section,hw1 (9)\nPoints Possible,,,,,10\n"
        '"Sample, Kit",76,S4,kit4,A,\n"Sample, Kit",77,S5,kit5,A,\n'
    )
    user_ids = course.import_gradebook(export).user_ids
    assert course.query("SELECT user_id FROM grade") == [(user_ids[1],)]
    assert get_notices(course) == []


def test_contest_is_settled_when_one_file_is_taken_out(course):
    course.import_gradebook(ROSTER)
    course.import_download("folder", Person("kit"), Person("004"), score=6)
    (submitter,) = course.import_download("folder", Person("kit")).submitters
    assert course.get_students()[submitter.user_ids[0]].person.email == "kit@example.edu"
    assert sorted(course.get_scores().values()) == [6, 10]


def test_second_file_in_a_download_does_not_take_a_matched_row(course):
    course.import_gradebook(ROSTER)
    course.import_download("folder", Person("kit"))
    resolved = course.import_download("folder", Person("kit"), Person("004"))
    assert resolved.submitters[0].user_ids != resolved.submitters[1].user_ids
    assert "only the first counts" in resolved.notices[0]


def test_roster_joins_submitters_from_different_downloads(course):
    course.import_download("folder", Person("kit"), score=10)
    course.import_download("gradescope", Person("004", "Kit Sample", "004"), score=6)
    course.import_gradebook(ROSTER)
    assert course.get_scores() == {"004": 6}
    assert len(course.get_students()) == 4


def test_moodle_numbers_hold_for_one_assignment(course):
    course.import_download("moodle", Person("31", "Al Ash"), Person("32", "Bo Elm"))
    course.import_download("moodle", Person("31", "Bo Elm"), slug=OTHER_SLUG)
    assert course.get_scores(OTHER_SLUG) == {"32": 10}
    with pytest.raises(GraderError, match="number 31 is Bo Elm here, but Al Ash"):
        course.import_download("moodle", Person("31", "Bo Elm"))


def test_right_worksheet_replaces_another_assignments(course):
    header = WORKSHEET.splitlines()[0]
    course.import_gradebook(f"{header}\nParticipant 1,Al Ash,,,10,-\nParticipant 2,Bo Elm,,,10,-\n")
    course.import_download("moodle", Person("1", "Bo Elm"))
    user_ids = course.import_gradebook(
        f"{header}\nParticipant 1,Bo Elm,,,10,-\nParticipant 2,Al Ash,,,10,-\n"
    ).user_ids
    assert course.query("SELECT user_id FROM grade") == [(user_ids[0],)]
    names = sorted(user.person.name for user in course.get_students().values())
    assert names == ["Al Ash", "Bo Elm"]


def test_lti_claims_join_no_row_and_no_submitter(course):
    claim = Person("sub", "Kit Sample", "004", email="kit@example.edu")
    user_id = course.add_lti_student(claim)
    (submitter,) = course.import_download("gradescope", claim._replace(id="004")).submitters
    assert submitter.user_ids != [user_id]
    assert user_id not in course.import_gradebook(ROSTER).user_ids
    assert len(course.get_students()) == 5
    assert course.call(find_students, "Kit Sample") == submitter.user_ids


def test_file_name_from_another_assignment_claims_nobody(course):
    course.import_gradebook(ROSTER)
    course.import_download("folder", Person("hw"))
    course.call(merge_users, course.get_user_id("hw"), user_id := course.get_user_id("004"))
    (submitter,) = course.import_download("folder", Person("hw"), slug=OTHER_SLUG).submitters
    assert submitter.user_ids != [user_id]


def test_file_name_that_fits_two_students_merges_neither(course):
    course.import_gradebook("Name,Student ID,Username\nAl Ash,7,ash\nBo Elm,8,7\n")
    (notice,) = course.import_download("folder", Person("7")).notices
    assert "could be any" in notice
    assert len(course.get_students()) == 3


@pytest.mark.parametrize("name", ["studenttest", "etudianttest"])
def test_canvas_test_student_is_not_in_the_class(course, match, name):
    match(CANVAS + '"Student, Test",9,A,,\n', "canvas", Person("9", name))
    assert course.get_user_id("9") not in course.call(list_student_ids)
    assert len(course.call(list_student_ids)) == 3


def test_test_student_from_a_launch_is_not_in_the_class(course):
    course.call(create_user, Person("lti-1", "Test Student"), Role.STUDENT, is_test_student=True)
    assert course.call(list_student_ids) == []


def test_statement_count_does_not_grow_with_each_student(course):
    statements = []
    event.listen(
        course.offering.database.engine, "before_cursor_execute", lambda *_: statements.append(1)
    )
    rows = "".join(f"Kit Sample,{number}\n" for number in range(1000))
    course.import_gradebook(f"Name,Student ID\n{rows}")
    identities = [Identity(Lms.DIRECTORY, Person(str(number))) for number in range(500, 1500)]
    course.call(
        lambda transaction: resolve_submitters(
            transaction, transaction.get_assignment(SLUG), identities
        )
    )
    assert len(statements) < 100
