"""Seed a served course with many students. One is stored by the services, and copied by SQL."""

import shutil
from contextlib import closing

from sqlalchemy import text

from grader.engine.submission.free_text import format_answer_comments
from grader.engine.versions import VersionGrader
from grader.model.assignment import get_module_name
from grader.model.grades import ChangeCause
from grader.model.people import Person, Role
from grader.services.accounts.users import create_user
from grader.services.assignments import activate_assignment
from grader.services.catalog import compile_content
from grader.services.edits import Edit
from grader.services.grades.grade_refresh import invalidate_grades
from grader.services.grades.policies import update_policy
from grader.services.grades.results import record_results
from grader.services.offering import Offering
from grader.services.uploads.submissions import create_upload, store_submission
from grader.storage.schema import Base
from grader.util.paths import SERVICE_DIRECTORY
from tests.exams.support import EXAM
from tests.support import LAB, ROOT, build_sample_source, build_upload

ESSAY_ID = "why_least_squares"
ATTEMPT_COUNT = 10
_COPIED_TABLES = (
    "user",
    "enrollment",
    "submission",
    "submission_file",
    "grading_result",
    "result_note",
    "exercise_result",
    "grade",
    "exercise_grade",
    "outcome_grade",
    "grade_change",
)
_ID_STRIDE = 1000  # more than one student has of rows with an id, in any table


def write_course(root, assignment_count):
    """Write `assignment_count` copies of the lab, each with a written answer; return the slugs."""
    slugs = [f"lab-{number:02}" for number in range(1, assignment_count + 1)]
    for slug in slugs:
        shutil.copytree(ROOT / "exercises" / LAB, root / "exercises" / slug)
        shutil.copy(ROOT / "exercises" / EXAM / f"{ESSAY_ID}.yaml", root / "exercises" / slug)
        solutions = ROOT / "solutions" / get_module_name(LAB)
        shutil.copytree(solutions, root / "solutions" / get_module_name(slug))
    shutil.copy(ROOT / "exercises/course.yaml", root / "exercises")
    return slugs


def build_answer_source(essay, **choices):
    """Return a submission with the written answer `essay`, correct except for `choices`."""
    return build_sample_source(**choices) + format_answer_comments(ESSAY_ID, essay)


def seed_first_student(data_directory, course_directory, slugs, pool):
    """Create a database in which one student has ATTEMPT_COUNT attempts at each of `slugs`."""
    (data_directory / SERVICE_DIRECTORY).mkdir(parents=True)
    with closing(Offering(data_directory, course_directory)) as offering:
        with offering.begin_write() as transaction:
            person = Person("s", "Student ")
            user_id = create_user(transaction, person, Role.STUDENT, is_listed=True, has_link=True)
        for slug in slugs:
            content = compile_content(course_directory, slug)
            grader = VersionGrader(content.compiled, pool)
            sources = [build_answer_source("Linear.", rank_one_update="ascent")] * (
                ATTEMPT_COUNT - 1
            )
            sources.append(build_answer_source("Linear."))
            uploads = [
                build_upload({"lab.py": f"{source}\n# Attempt {index}\n"})
                for index, source in enumerate(sources)
            ]
            results = [grader.grade(files) for files in uploads]
            with offering.begin_write() as transaction:
                assignment = activate_assignment(transaction, content, slug)
                update_policy(transaction, assignment, {"opens_at": Edit(None, transaction.now)})
                for files, result in zip(uploads, results, strict=True):
                    upload = create_upload(files, transaction.now)
                    submission_id = store_submission(transaction, assignment.id, user_id, upload)
                    pairs = [(submission_id, result)]
                    record_results(transaction, assignment, pairs, ChangeCause.SUBMISSION)
                transaction.session.execute(text("DELETE FROM grading_job"))


def copy_first_student(data_directory, student_count, distinct_slug):
    """Copy the student in `data_directory` until there are `student_count`.

    Each gets a written answer of their own in the assignment `distinct_slug`.
    """
    with closing(Offering(data_directory)) as offering:
        with offering.database.engine.connect() as connection:
            connection.exec_driver_sql(
                "PRAGMA foreign_keys = OFF"
            )  # two tables refer to each other
            connection.exec_driver_sql("BEGIN")
            for name in _COPIED_TABLES:
                connection.exec_driver_sql(_build_copy_statement(name, student_count - 1))
            connection.exec_driver_sql(
                "UPDATE exercise_result SET text = text || ' ' || result_id WHERE exercise_id = ? "
                "AND result_id IN (SELECT result_id FROM submission JOIN assignment "
                "ON assignment.id = assignment_id WHERE slug = ?)",
                (ESSAY_ID, distinct_slug),
            )
            connection.exec_driver_sql("COMMIT")
        with offering.begin_write() as transaction:
            assignment_id = transaction.get_assignment(distinct_slug).id
            invalidate_grades(transaction, assignment_id, None, ChangeCause.SUBMISSION)


def _build_copy_statement(table_name, copy_count):
    """Return the SQL that adds `copy_count` copies of each row of `table_name`, with new ids."""
    expressions = []
    for column in Base.metadata.tables[table_name].columns:
        expression = f'original."{column.name}"'
        is_copied_key = any(key.column.table.name in _COPIED_TABLES for key in column.foreign_keys)
        if column.name == "id" or is_copied_key:
            expression += f" + copy.number * {_ID_STRIDE}"
        elif table_name == "user" and column.name in ("display_id", "name", "link_token"):
            expression += " || copy.number"
        expressions.append(expression)
    return (
        "WITH RECURSIVE copy(number) AS "
        f"(SELECT 1 UNION ALL SELECT number + 1 FROM copy WHERE number < {copy_count}), "
        f'original AS MATERIALIZED (SELECT * FROM "{table_name}") '
        f'INSERT INTO "{table_name}" SELECT {", ".join(expressions)} FROM copy CROSS JOIN original'
    )
