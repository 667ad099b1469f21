"""A renamed or removed exercise or assignment changes no grade unless its spec says so."""

import sqlite3
from contextlib import closing

import pytest

import grader
from grader.errors import GraderError, SpecError
from grader.gradebook.grades import compute_grade
from grader.services.assignments import activate_assignment
from grader.services.catalog import compile_content
from grader.services.grades.records import load_record
from grader.services.offering import Offering
from grader.util.paths import SERVICE_DIRECTORY
from tests.term import RIGHT, SIX

INITIAL_SCORES = {"101": 6, "102": 10, "103": 8}
RUBRIC = "rubric:\n  clear: {points: 3, text: It is clear.}\n"
ESSAY = f"title: Why\ntags: {{outcomes: [LO2]}}\npoints: 3\nstatement: Say why.\n{RUBRIC}"


def append_to_spec(term, filename, text):
    path = next(term.course.rglob(filename))
    path.write_text(f"{path.read_text()}{text}\n")


def rename_exercise(term, old_id, new_id):
    """Rename the files of `old_id` in the course of `term`, without declaring that."""
    for path in list(term.course.rglob(f"{old_id}.*")):
        path.with_stem(new_id).write_text(path.read_text().replace(f"{old_id}(", f"{new_id}("))
        path.unlink()
    order_path = term.course / "exercises/vectors/assignment.yaml"
    order_path.write_text(order_path.read_text().replace(old_id, new_id))


def remove_question(term):
    (term.course / "exercises/vectors/q_rank.yaml").unlink()
    term.edit_course("assignment.yaml", ", q_rank", "")


def rename_assignment(term):
    for directory in ("exercises", "solutions"):
        (term.course / directory / "vectors").rename(term.course / directory / "arrays")


def execute_sql(term, statement):
    with closing(sqlite3.connect(term.out / "record.sqlite")) as connection, connection:
        return connection.execute(statement).fetchall()


def grade_every_answer_manually(term):
    """Give 2 points to each answer that awaits a manual grade."""
    execute_sql(
        term,
        "INSERT INTO manual_grade (assignment_id, exercise_id, answer_key, revision, remark, "
        "adjustment, author, created_at) SELECT DISTINCT assignment_id, exercise_id, answer_key, "
        "1, '', 2, 'TA', 0 FROM exercise_grade WHERE answer_key IS NOT NULL",
    )


def add_manual_exercises(term):
    """Add an essay and a code review, and return a file that earns 10 + 2 + 2 points."""
    term.write_file("course/exercises/vectors/essay.yaml", ESSAY)
    append_to_spec(term, "double.yaml", RUBRIC)
    path = term.write_file("ash.py", f"{RIGHT}essay = 'Each column is a multiple.'\n")
    term.grade(path)
    grade_every_answer_manually(term)
    return path


def activate_course_files(term):
    """Activate the course's files without grading, as the service does; return user 1's grade."""
    content = compile_content(term.course, "vectors")
    with closing(Offering(term.out)) as offering, offering.begin_write() as transaction:
        assignment = activate_assignment(transaction, content, ".")
        return compute_grade(assignment.compiled, load_record(transaction, assignment, 1))


@pytest.mark.parametrize("old_id", ["q_rank", "double"])
def test_a_renamed_exercise_is_refused_until_declared_and_then_keeps_its_points(term, old_id):
    term.grade()
    rename_exercise(term, old_id, "renamed")
    with pytest.raises(GraderError, match=f"add `formerly: {old_id}`"):
        term.grade()
    append_to_spec(term, "renamed.yaml", f"formerly: {old_id}")
    term.grade(term.write_file("elm.py", RIGHT.replace(old_id, "renamed")))
    assert term.scores == INITIAL_SCORES | {"elm": 10}
    assert not any(result.get("outdated") for result in term.results.values())


def test_the_current_name_prevails_over_the_former_one(term):
    rename_exercise(term, "q_rank", "q_outer")
    append_to_spec(term, "q_outer.yaml", "formerly: [q_first, q_rank]")
    document = term.grade(term.write_file("ash.py", f"q_outer = 'b'\n{RIGHT}"), out=None)
    assert document["results"][0]["score"] == 8


def test_a_former_id_that_is_still_in_use_is_refused(term):
    append_to_spec(term, "total.yaml", "formerly: double")
    with pytest.raises(SpecError, match="no other exercise"):
        term.grade()


def test_manual_grades_follow_a_rename(term):
    path = add_manual_exercises(term)
    for old_id, new_id in (("essay", "reasoning"), ("double", "twice")):
        rename_exercise(term, old_id, new_id)
        with pytest.raises(GraderError, match=f"{old_id}.* has marks given by hand"):
            term.grade(path)
        append_to_spec(term, f"{new_id}.yaml", f"formerly: {old_id}")
        assert activate_course_files(term).score == 14, "before the work is graded again"
        term.grade(path)
        assert term.scores == {"ash": 14}


def test_an_override_follows_a_rename(term):
    term.write_overrides("{student: ash, exercise: double, score: 3, reason: x}")
    path = term.write_file("ash.py", SIX)
    term.grade(path)
    rename_exercise(term, "double", "twice")
    with pytest.raises(GraderError, match="double has an override"):
        activate_course_files(term)
    append_to_spec(term, "twice.yaml", "formerly: double")
    assert activate_course_files(term).score == 9
    term.write_overrides("{student: ash, exercise: twice, score: 3, reason: x}")
    term.grade(path)
    assert term.scores == {"ash": 9}


def test_draft_fields_follow_a_rename(term):
    term.grade()
    execute_sql(term, "INSERT INTO draft (id, assignment_id, user_id) VALUES (1, 1, 1)")
    for name in ("answer.q_rank", "answer.q_rank.0.1", "answer.q_rank_two"):
        execute_sql(term, f"INSERT INTO draft_field VALUES (1, '{name}', '[]', 1, '')")
    rename_exercise(term, "q_rank", "q_outer")
    append_to_spec(term, "q_outer.yaml", "formerly: q_rank")
    activate_course_files(term)
    names = {name for (name,) in execute_sql(term, "SELECT name FROM draft_field")}
    assert names == {"answer.q_outer", "answer.q_outer.0.1", "answer.q_rank_two"}


def test_an_exercise_with_manual_grades_is_removed_only_by_saying_so(term):
    path = add_manual_exercises(term)
    (term.course / "exercises/vectors/essay.yaml").unlink()
    with pytest.raises(GraderError, match=r"add `removed: \[essay\]`"):
        term.grade(path)
    append_to_spec(term, "assignment.yaml", "removed: [essay]")
    term.grade(path)
    assert term.scores == {"ash": 12}


def test_an_exercise_can_be_removed_together_with_its_entry_in_the_override_file(term):
    term.write_overrides("{student: 103, exercise: q_rank, score: 1, reason: x}")
    term.grade()
    remove_question(term)
    term.write_overrides()
    assert len(term.grade()["changes"]) == 3
    assert term.scores == {"101": 4, "102": 8, "103": 8}


@pytest.mark.parametrize("is_served", [False, True])
def test_a_renamed_assignment_is_refused_until_declared_and_then_keeps_its_work(term, is_served):
    if is_served:
        (term.directory / "served" / SERVICE_DIRECTORY).mkdir(parents=True)
        term.out = term.directory / "served/vectors"
    term.grade()
    rename_assignment(term)
    path = term.write_file("elm.py", RIGHT)
    new_directory = term.out.with_name("arrays") if is_served else term.out
    with pytest.raises(GraderError, match="add `formerly: vectors`"):
        grader.grade("arrays", path, course=term.course, out=new_directory)
    append_to_spec(term, "assignment.yaml", "formerly: vectors")
    grader.grade("arrays", path, course=term.course, out=term.out)
    assert term.scores == INITIAL_SCORES | {"elm": 10}


def test_an_assignment_that_replaces_a_removed_one_starts_empty(term):
    (term.directory / "served" / SERVICE_DIRECTORY).mkdir(parents=True)
    term.grade(out=term.directory / "served/vectors")
    rename_assignment(term)
    append_to_spec(term, "course.yaml", "removed: [vectors]")
    term.out = term.directory / "served/arrays"
    grader.grade("arrays", term.write_file("elm.py", RIGHT), course=term.course, out=term.out)
    assert term.scores == {"elm": 10}
