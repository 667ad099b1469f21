"""Load the course's practice banks for serving, and look up their exercises."""

from collections.abc import Iterator
from typing import NamedTuple

from sqlalchemy import select, update

from grader.course.bank import Bank
from grader.course.loader import Course
from grader.course.specs import QuestionSpec
from grader.errors import GraderError
from grader.kit.problems import iter_problems
from grader.services.assignments import update_course
from grader.services.catalog import COMPILE_LOCK, Catalog
from grader.services.offering import Offering
from grader.services.transaction import Transaction
from grader.storage.schema.content import AssignmentRow
from grader.storage.schema.practice import PracticeProblemRow
from grader.storage.schema.submissions import SubmissionRow
from grader.util.markdown import render_markdown


class BankExercise(NamedTuple):
    """An exercise of a served bank, before it is drawn."""

    bank: Bank
    id: str
    title: str
    outcomes: list[str]
    is_code: bool
    is_choice: bool

    @property
    def key(self) -> tuple[str, str]:
        """The bank's id and the exercise's, which identify it in the database."""
        return self.bank.id, self.id


def load_banks(offering: Offering, course: Course) -> dict[str, str]:
    """Serve the valid banks of `course` in `offering`. Return why each other one is not, by id."""
    banks, problems = {}, {}
    for bank_id in course.bank_ids:
        try:
            bank = _load_bank(course, bank_id)
            if not offering.has_ended():
                with offering.begin_write() as transaction:
                    _activate_bank(transaction, bank)
            banks[bank_id] = bank
        except GraderError as error:
            problems[bank_id] = str(error)
    offering.catalog.banks = banks
    return problems


def iter_bank_exercises(catalog: Catalog) -> Iterator[BankExercise]:
    """Yield the exercises of the banks in `catalog`, in order."""
    for bank in catalog.banks.values():
        for exercise in bank.exercises:
            spec = exercise.spec
            is_code = not isinstance(spec, QuestionSpec)
            is_choice = not is_code and bool(spec.options)
            outcomes = spec.tags.outcomes
            yield BankExercise(bank, exercise.id, spec.title, outcomes, is_code, is_choice)


def get_practice_outcomes(catalog: Catalog) -> dict[str, str]:
    """Return the description of each outcome that `catalog` has practice for, in course order."""
    tags = {tag for exercise in iter_bank_exercises(catalog) for tag in exercise.outcomes}
    return {
        tag: description
        for bank in catalog.banks.values()
        for tag, description in bank.course.spec.outcomes.items()
        if tag in tags
    }


def get_mastery_threshold(catalog: Catalog) -> float:
    """Return the course's `mastery`, or 1 if `catalog` has no bank and so nothing to master."""
    return next((bank.course.spec.mastery for bank in catalog.banks.values()), 1.0)


def _load_bank(course: Course, bank_id: str) -> Bank:
    """Return the bank `bank_id`. Raise SpecError unless each exercise can be drawn and typeset."""
    with COMPILE_LOCK:
        bank = Bank(course, bank_id)
        for exercise in bank.exercises:
            problem = next(iter_problems(bank, exercise.id, "load"))
            for text in (problem.prompt.statement, problem.worked_solution):
                render_markdown(text)
    return bank


def _activate_bank(transaction: Transaction, bank: Bank) -> None:
    """Move stored practice to the current ids in `bank`. Raise GraderError if it was graded."""
    session = transaction.session
    update_course(transaction, bank.course)
    former_ids = [name for name in bank.spec.former_ids if name not in bank.course.bank_ids]
    graded_slug = session.scalar(
        select(AssignmentRow.slug)
        .join(SubmissionRow)
        .where(AssignmentRow.slug.in_([bank.id, *former_ids]))
        .limit(1)
    )
    if graded_slug:
        raise GraderError(
            f"Students have handed in {graded_slug} for a grade, so it cannot become a practice "
            f"bank. Remove `practice` from {bank.raw_file.path}."
        )
    row = PracticeProblemRow
    session.execute(update(row).where(row.bank_id.in_(former_ids)).values(bank_id=bank.id))
    for old_id, new_id in bank.renamed_exercise_ids.items():
        renamed_rows = update(row).filter_by(bank_id=bank.id, exercise_id=old_id)
        session.execute(renamed_rows.values(exercise_id=new_id))
