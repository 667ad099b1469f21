"""What staff see of practice: mastery by outcome, section and student, and common mistakes."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import Select, func, select

from grader.model.people import Person, Role
from grader.reports.csv_export import Cell, encode_csv
from grader.reports.mastery import OutcomeMastery
from grader.services.access import build_student_filter
from grader.services.accounts.sections import list_sections
from grader.services.actors import Permission
from grader.services.grades.records import load_people
from grader.services.practice.banks import (
    BankExercise,
    get_mastery_threshold,
    get_practice_outcomes,
    iter_bank_exercises,
)
from grader.services.practice.mastery import load_masteries
from grader.services.transaction import Transaction
from grader.storage.schema.people import EnrollmentRow, UserRow
from grader.storage.schema.practice import PracticeProblemRow

_MAX_MISTAKE_COUNT = 12


class StudentMastery(NamedTuple):
    user_id: int
    person: Person
    section_names: list[str]
    masteries: dict[str, OutcomeMastery]  # by tag


class MasteryCounts(NamedTuple):
    """How many students of a group are at each stage of one outcome."""

    mastered: int
    in_progress: int
    not_started: int


class ClassMastery(NamedTuple):
    descriptions: dict[str, str]  # by tag
    threshold: float
    section_names: dict[int, str]  # the actor's sections, by id
    students: list[StudentMastery]  # in order of name

    def count_students(self, tag: str, section_name: str | None = None) -> MasteryCounts:
        """Return the counts for the outcome `tag`, in `section_name` if that is given."""
        masteries = [
            student.masteries[tag]
            for student in self.students
            if section_name is None or section_name in student.section_names
        ]
        mastered_count = sum(mastery.is_mastered for mastery in masteries)
        not_started_count = sum(not mastery.recent_results for mastery in masteries)
        in_progress_count = len(masteries) - mastered_count - not_started_count
        return MasteryCounts(mastered_count, in_progress_count, not_started_count)

    def build_csv(self) -> bytes:
        """Return a row for each student. The level of an outcome with no result is empty."""
        header: list[Cell] = ["student", "name", "section"]
        for tag in self.descriptions:
            header += [f"{tag} %", f"{tag} mastered"]
        rows = [[*header, "outcomes mastered"]]
        for _, person, section_names, masteries in self.students:
            row: list[Cell] = [person.id, person.name, ", ".join(section_names)]
            for mastery in masteries.values():
                level = round(100 * mastery.level, 1) if mastery.recent_results else None
                row += [level, "yes" if mastery.is_mastered else "no"]
            rows.append([*row, sum(mastery.is_mastered for mastery in masteries.values())])
        return encode_csv(rows)


class CommonMistake(NamedTuple):
    exercise: BankExercise
    feedback: str  # that one of the students got
    student_count: int
    answer_count: int


def load_class_mastery(transaction: Transaction, section_id: int | None = None) -> ClassMastery:
    """Return the mastery of the students whom the actor may see, in `section_id` if given."""
    section_names = {section.id: section.name for section in list_sections(transaction)}
    names_by_user_id: dict[int, list[str]] = defaultdict(list)
    query = _select_student_ids(transaction, section_id).add_columns(EnrollmentRow.section_id)
    for user_id, enrolled_section_id in transaction.session.execute(query):
        name = section_names.get(enrolled_section_id)
        names_by_user_id[user_id] += [name] if name else []
    user_ids = list(names_by_user_id)
    people, masteries = load_people(transaction, user_ids), load_masteries(transaction, user_ids)
    students = [
        StudentMastery(user_id, people[user_id], sorted(names), masteries[user_id])
        for user_id, names in names_by_user_id.items()
    ]
    students.sort(key=lambda student: (student.person.name.casefold(), student.person.id))
    catalog = transaction.catalog
    descriptions, threshold = get_practice_outcomes(catalog), get_mastery_threshold(catalog)
    return ClassMastery(descriptions, threshold, section_names, students)


def list_common_mistakes(
    transaction: Transaction, section_id: int | None = None
) -> Sequence[CommonMistake]:
    """Return the listed mistakes that most of the actor's students in `section_id` have made."""
    row = PracticeProblemRow
    student_count = func.count(row.user_id.distinct())
    groups = transaction.session.execute(
        select(row.bank_id, row.exercise_id, func.min(row.feedback), student_count, func.count())
        .where(row.mistake != "", row.user_id.in_(_select_student_ids(transaction, section_id)))
        .group_by(row.bank_id, row.exercise_id, row.mistake)
        .order_by(student_count.desc(), func.count().desc(), row.exercise_id)
    )
    exercises = {exercise.key: exercise for exercise in iter_bank_exercises(transaction.catalog)}
    mistakes = [
        CommonMistake(exercises[bank_id, exercise_id], feedback, user_count, answer_count)
        for bank_id, exercise_id, feedback, user_count, answer_count in groups
        if (bank_id, exercise_id) in exercises
    ]
    return mistakes[:_MAX_MISTAKE_COUNT]


def _select_student_ids(transaction: Transaction, section_id: int | None) -> Select[int]:
    """Return a query for the enrolled students whom the actor may see, without test accounts."""
    query = (
        select(EnrollmentRow.user_id)
        .join(UserRow)
        .where(EnrollmentRow.role == Role.STUDENT, EnrollmentRow.removed_at.is_(None))
        .where(build_student_filter(transaction, Permission.GRADE, EnrollmentRow.user_id))
        .where(~UserRow.is_test_student)
    )
    return query if section_id is None else query.where(EnrollmentRow.section_id == section_id)
