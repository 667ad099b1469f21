"""Read the grades that `grader outcomes` joins: from databases, or from a results.json alone."""

import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from sqlalchemy import select

from grader.errors import GraderError
from grader.model.grades import GradeStatus
from grader.model.lms import Lms
from grader.model.people import Identity, Person
from grader.model.result_json import ResultJson
from grader.model.results import Subtotal
from grader.reports.navigation import get_staff_page_path
from grader.reports.outcomes_report import AssessedAssignment, AssessedGrade, AssessedStudent
from grader.services.locations import find_data_directory
from grader.services.offering import Offering
from grader.services.outputs.output_manifest import RESULTS_FILENAME
from grader.services.transaction import Transaction
from grader.storage.migrations.results_json import read_results_document
from grader.storage.people import User, load_users
from grader.storage.schema.content import AssignmentRow, CourseRow, OutcomeRow
from grader.storage.schema.grades import GradeRow, OutcomeGradeRow
from grader.util.paths import DATABASE_FILENAME, SERVICE_DIRECTORY


class OutcomeSource(NamedTuple):
    """One database or results.json, whose students are known to be different people."""

    assignments: list[AssessedAssignment]
    students: list[AssessedStudent]


def read_sources(paths: Sequence[Path], report_directory: Path) -> list[OutcomeSource]:
    """Return the grades at `paths`, with the URLs of their pages from `report_directory`.

    A path is a results directory or its results.json, a served directory, or the directory of
    one served assignment. Raise GraderError if one holds no results.
    """
    directories_by_source: dict[Path, list[Path]] = defaultdict(list)
    for path in paths:
        directory = path.parent if path.name in (RESULTS_FILENAME, DATABASE_FILENAME) else path
        source_path = find_data_directory(directory)
        is_served = (source_path / SERVICE_DIRECTORY).is_dir()
        if directory.is_file() or not (is_served or (source_path / DATABASE_FILENAME).is_file()):
            source_path = directory / RESULTS_FILENAME if directory.is_dir() else path
        directories_by_source[source_path].append(directory)
    sources = []
    for source_path, directories in directories_by_source.items():
        if source_path.is_dir():
            sources.append(_read_database(source_path, directories, report_directory))
        else:
            sources += [_read_results_file(source_path, report_directory)] * len(directories)
    return sources


def _read_database(
    data_directory: Path, directories: Sequence[Path], report_directory: Path
) -> OutcomeSource:
    """Return the current grades in `data_directory` of the assignments in `directories`."""
    with closing(Offering(data_directory)) as offering:
        offering.refresh_remaining_grades()
        with offering.begin_read() as transaction:
            users = load_users(transaction.session)
            people = {user.id: user.person for user in users.values() if user.is_enrolled_student}
            assignments = []
            grades_by_user_id = defaultdict(list)
            for row in _select_assignments(transaction, data_directory, directories):
                assignments.append(_load_assignment(transaction, row))
                results_path = data_directory / row.output_directory / RESULTS_FILENAME
                urls = _list_page_urls(results_path, report_directory)
                grades = _load_grades(transaction, row.id, assignments[-1], people, urls)
                for user_id, grade in grades.items():
                    grades_by_user_id[user_id].append(grade)
    students = [
        AssessedStudent(people[user_id], _list_identities(users[user_id]), grades)
        for user_id, grades in grades_by_user_id.items()
    ]
    return OutcomeSource(assignments, students)


def _list_identities(user: User) -> list[Identity]:
    """Return the identities by which another database may know `user`."""
    identities = [stored.identity for stored in user.identities if stored.is_trusted]
    return identities or [Identity(None, Person(user.person.id, user.person.name))]


def _select_assignments(
    transaction: Transaction, data_directory: Path, directories: Sequence[Path]
) -> list[AssignmentRow]:
    """Return the assignment of each of `directories`; all of them for `data_directory` itself."""
    rows = transaction.session.scalars(select(AssignmentRow).order_by(AssignmentRow.id)).all()
    selected_rows = []
    for directory in directories:
        matches = [
            row
            for row in rows
            if directory.resolve() in (data_directory, data_directory / row.output_directory)
        ]
        if not matches:
            raise GraderError(f"{directory} holds no assignment's results.")
        selected_rows += matches
    return selected_rows


def _load_assignment(transaction: Transaction, row: AssignmentRow) -> AssessedAssignment:
    outcomes = transaction.session.scalars(
        select(OutcomeRow).where(OutcomeRow.assignment_id == row.id).order_by(OutcomeRow.position)
    ).all()
    return AssessedAssignment(
        slug=row.slug,
        title=row.title,
        course=transaction.session.get_one(CourseRow, 1).title,
        mastery_threshold=row.mastery_threshold,
        outcomes={item.tag: item.description for item in outcomes if not item.is_competency},
        competencies={item.tag: item.description for item in outcomes if item.is_competency},
    )


def _load_grades(
    transaction: Transaction,
    assignment_id: int,
    assignment: AssessedAssignment,
    people: Mapping[int, Person],
    page_urls: Mapping[str, str],
) -> dict[int, AssessedGrade]:
    """Return by user id the stored grades of `people` in `assignment` (`assignment_id`)."""
    subtotals: dict[int, dict[str, Subtotal]] = defaultdict(dict)
    for row in transaction.session.execute(
        select(OutcomeGradeRow.__table__).where(OutcomeGradeRow.assignment_id == assignment_id)
    ):
        subtotals[row.user_id][row.tag] = Subtotal(row.score, row.max_score)
    rows = transaction.session.execute(
        select(GradeRow.__table__)
        .where(GradeRow.assignment_id == assignment_id, GradeRow.status != GradeStatus.EXCLUDED)
        .order_by(GradeRow.user_id)
    )
    return {
        row.user_id: AssessedGrade(
            assignment=assignment,
            score=row.score,
            max_score=row.max_score,
            subtotals=subtotals[row.user_id],
            is_set_by_hand=row.is_set_by_hand,
            page_url=page_urls.get(people[row.user_id].id, ""),
        )
        for row in rows
        if row.user_id in people
    }


def _read_results_file(path: Path, report_directory: Path) -> OutcomeSource:
    document = read_results_document(path)
    assignment = AssessedAssignment(
        slug=document["assignment"],
        title=document["title"],
        course=document["course"],
        mastery_threshold=document["mastery"],
        outcomes=document["outcomes"],
        competencies=document["competencies"],
    )
    lms, page_urls = Lms(document["lms"]), _list_page_urls(path, report_directory)
    students = [
        _parse_student(result, assignment, lms, page_urls) for result in document["results"]
    ]
    return OutcomeSource([assignment], students)


def _parse_student(
    result: ResultJson, assignment: AssessedAssignment, lms: Lms, page_urls: Mapping[str, str]
) -> AssessedStudent:
    """Return the student of `result`, whose id belongs to `lms`."""
    person = Person(
        id=result["student"],
        name=result.get("name", ""),
        sis_id=result.get("sis_id", ""),
        login=result.get("login", ""),
        email=result.get("email", ""),
    )
    is_set_by_hand = "override" in result
    # Release 0.1.0 left the computed subtotals beside a total that was set by hand.
    subtotals = {} if is_set_by_hand else result["outcomes"] | result["competencies"]
    grade = AssessedGrade(
        assignment=assignment,
        score=result["score"],
        max_score=result["max_score"],
        subtotals={
            tag: Subtotal(item["score"], item["max_score"]) for tag, item in subtotals.items()
        },
        is_set_by_hand=is_set_by_hand,
        page_url=page_urls.get(person.id, ""),
    )
    return AssessedStudent(person, [Identity(lms, person)], [grade])


def _list_page_urls(results_path: Path, report_directory: Path) -> dict[str, str]:
    """Return by student id the URL from `report_directory` of each page in `results_path`."""
    directory = results_path.parent.resolve()
    try:
        relative_path = Path(os.path.relpath(directory, report_directory.resolve()))
        base_url = quote(os.fsencode(relative_path.as_posix()))
    except ValueError:  # on another drive
        base_url = directory.as_uri()
    urls = {}
    with suppress(GraderError):  # a served assignment may have no files yet
        for result in read_results_document(results_path)["results"]:
            feedback_page = result.get("page", "")
            for page in (get_staff_page_path(feedback_page), feedback_page):
                if os.path.isfile(directory / page):
                    urls[result["student"]] = f"{base_url}/{quote(page)}"
                    break
    return urls
