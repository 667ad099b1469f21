"""Give a user practice problems, and judge their answers. Nothing here changes a grade."""

import logging
import secrets
from collections.abc import Callable, Container, Sequence
from functools import lru_cache
from typing import NamedTuple

from sqlalchemy import select

from grader.course.bank import Bank
from grader.engine.submission.files import Files
from grader.errors import InvalidRequestError, NotFoundError, PermissionDeniedError, SpecError
from grader.kit.answer_form import MAX_FIELD_LENGTH, FieldValues, is_too_long, normalize_values
from grader.kit.problems import Problem, iter_problems
from grader.model.assignment import Assignment
from grader.model.results import ExerciseResult, GradingResult, Status
from grader.services.actors import Actor
from grader.services.catalog import COMPILE_LOCK, Catalog
from grader.services.offering import Offering
from grader.services.practice.banks import BankExercise, iter_bank_exercises
from grader.services.practice.mastery import load_own_mastery
from grader.services.transaction import Transaction
from grader.services.uploads.handouts import Handout
from grader.storage.schema.practice import PracticeProblemRow

CodeGrader = Callable[[Assignment, Files], GradingResult]
_CACHED_PROBLEM_COUNT = 128
_logger = logging.getLogger(__name__)


class StoredProblem(NamedTuple):
    """A problem that the actor has been given, and what they have done with it."""

    id: int
    problem: Problem
    is_counted: bool
    is_answered: bool
    is_correct: bool
    values: dict[str, list[str]]  # by field name
    feedback: str


class NextProblem(NamedTuple):
    id: int
    outcome: str


def open_next_problem(
    offering: Offering, actor: Actor, outcome: str = "", *, prefers_code: bool = False
) -> NextProblem:
    """Return the next problem of `actor` for the tag `outcome`, or for their weakest if it is "".

    That is their unanswered one, so that a hard problem cannot be skipped at no cost; or else a new
    draw of the exercise that they have waited longest for. It is a coding exercise if
    `prefers_code`, and otherwise a question, unless the outcome has only the other kind.
    """
    with offering.begin_read(actor) as transaction:
        mastery = load_own_mastery(transaction)
        outcome = outcome or (mastery.weakest.tag if mastery else "")
        exercises = _list_candidates(offering.catalog, outcome, prefers_code)
        history = _load_history(transaction, exercises)
        last_ids = {(row.bank_id, row.exercise_id): row.id for row in history}
        for row in history:
            if row.answered_at is None and _reproduce_problem(offering.catalog, row):
                return NextProblem(row.id, outcome)
        exercise = min(exercises, key=lambda item: last_ids.get(item.key, 0))
        seen_key_digests = {
            row.key_digest
            for row in history
            if (row.bank_id, row.exercise_id) == exercise.key and row.answered_at is not None
        }
    problem = _draw_unseen_problem(exercise, seen_key_digests)
    with offering.begin_write(actor) as transaction:
        # Another request, such as the first of a double click, may have drawn one meanwhile.
        if newer_rows := _load_history(transaction, exercises, max(last_ids.values(), default=0)):
            return NextProblem(newer_rows[0].id, outcome)
        is_repeat = problem.key_digest in seen_key_digests
        return NextProblem(store_problem(transaction, problem, is_repeat=is_repeat), outcome)


def store_problem(transaction: Transaction, problem: Problem, *, is_repeat: bool = False) -> int:
    """Give `problem` to the actor, and return its id. `is_repeat` if they have seen its key."""
    row = PracticeProblemRow(
        user_id=_get_user_id(transaction),
        bank_id=problem.bank.id,
        exercise_id=problem.exercise.id,
        seed=problem.seed,
        prompt_digest=problem.prompt_digest,
        key_digest=problem.key_digest,
        outcomes=problem.exercise.outcomes,
        is_counted=not (is_repeat or problem.prompt.options),
        created_at=transaction.now,
    )
    transaction.session.add(row)
    transaction.session.flush()
    return row.id


def load_problem(transaction: Transaction, problem_id: int) -> StoredProblem:
    """Return the actor's problem `problem_id`. Raise NotFoundError, also if it has been edited."""
    row = _get_own_row(transaction, problem_id)
    problem = _reproduce_problem(transaction.catalog, row)
    if problem is None:
        raise NotFoundError("Your instructor has changed this problem. Ask for the next one.")
    values = problem.form.default_values | row.values
    is_answered = row.answered_at is not None
    return StoredProblem(
        row.id, problem, row.is_counted, is_answered, row.is_correct, values, row.feedback
    )


def answer_problem(
    offering: Offering, actor: Actor, problem_id: int, values: FieldValues, grade_code: CodeGrader
) -> None:
    """Judge and store the answer in `values` to the problem `problem_id`, unless it has one.

    `grade_code` runs code in the sandbox. Raise InvalidRequestError, and store nothing, if the
    answer is empty or unreadable, or cannot be judged now.
    """
    with offering.begin_read(actor) as transaction:
        stored = load_problem(transaction, problem_id)
    if stored.is_answered:
        return
    problem, answer = stored.problem, _select_answer_values(stored.problem, values)
    if problem.question:
        result = problem.judge_question(answer)
    else:
        result = _get_code_result(grade_code(problem.assignment, _build_files(problem, answer)))
    with offering.begin_write(actor) as transaction:
        record_answer(transaction, problem_id, answer, result)


def reveal_solution(offering: Offering, actor: Actor, problem_id: int) -> None:
    """Close the problem `problem_id` of `actor` as if answered wrongly, unless it has an answer."""
    with offering.begin_read(actor) as transaction:
        load_problem(transaction, problem_id)  # a problem that was edited costs nothing
    with offering.begin_write(actor) as transaction:
        record_answer(transaction, problem_id, {}, None)


@lru_cache(maxsize=_CACHED_PROBLEM_COUNT)
def get_problem_handout(problem: Problem) -> Handout:
    """Return `problem` in the form in which the Run button's queue takes it."""
    return Handout(problem.files, problem.assignment)


def record_answer(
    transaction: Transaction,
    problem_id: int,
    values: dict[str, list[str]],
    result: ExerciseResult | None,
) -> None:
    """Store `values` and their `result` for the actor's `problem_id`, unless it has an answer.

    A `result` of None means that they asked for the solution.
    """
    row = _get_own_row(transaction, problem_id)
    if row.answered_at is None:
        row.answered_at = transaction.now
        row.values = values
        row.is_correct = result is not None and result.status is Status.CORRECT
        row.feedback = result.feedback if result else ""
        row.mistake = result.mistake if result else ""


def _get_user_id(transaction: Transaction) -> int:
    """Return the actor's user id. Staff may practise too, to see what students get."""
    if transaction.actor.user_id is None or not transaction.actor.grants:
        raise PermissionDeniedError("Practice is for the members of the course.")
    return transaction.actor.user_id


def _get_own_row(transaction: Transaction, problem_id: int) -> PracticeProblemRow:
    row = transaction.session.get(PracticeProblemRow, problem_id)
    if row is None or row.user_id != _get_user_id(transaction):
        raise NotFoundError("You have no such practice problem.")
    return row


def _list_candidates(catalog: Catalog, outcome: str, prefers_code: bool) -> list[BankExercise]:
    """Return the exercises for `outcome`: of the preferred kind, if any. Raise NotFoundError."""
    exercises = [item for item in iter_bank_exercises(catalog) if outcome in item.outcomes]
    if not exercises:
        raise NotFoundError("There is no practice for this outcome.")
    return [item for item in exercises if item.is_code == prefers_code] or exercises


def _load_history(
    transaction: Transaction, exercises: Sequence[BankExercise], after_id: int = 0
) -> list[PracticeProblemRow]:
    """Return the actor's problems from `exercises` whose id is above `after_id`, oldest first."""
    row = PracticeProblemRow
    keys = {exercise.key for exercise in exercises}
    rows = transaction.session.scalars(
        select(row)
        .where(row.user_id == _get_user_id(transaction), row.id > after_id)
        .where(row.exercise_id.in_([exercise.id for exercise in exercises]))
        .order_by(row.id)
    )
    return [row for row in rows if (row.bank_id, row.exercise_id) in keys]


def _draw_unseen_problem(exercise: BankExercise, seen_key_digests: Container[str]) -> Problem:
    """Return a draw of `exercise` whose key is not in `seen_key_digests`, or else the last one."""
    with COMPILE_LOCK:
        for problem in iter_problems(exercise.bank, exercise.id, secrets.token_hex(8)):
            if problem.key_digest not in seen_key_digests:
                break
    return problem


def _reproduce_problem(catalog: Catalog, row: PracticeProblemRow) -> Problem | None:
    """Return the problem that `row` stores, or None if `catalog` would now ask something else."""
    bank = catalog.banks.get(row.bank_id)
    if bank is None or row.exercise_id not in bank.all_exercises:
        return None
    try:
        problem = _compile_problem(bank, row.exercise_id, row.seed)
    except SpecError as error:
        _logger.error("Practice problem %d can no longer be drawn: %s", row.id, error)
        return None
    return problem if problem.prompt_digest == row.prompt_digest else None


@lru_cache(maxsize=_CACHED_PROBLEM_COUNT)
def _compile_problem(bank: Bank, exercise_id: str, seed: str) -> Problem:
    with COMPILE_LOCK:
        return Problem(bank, exercise_id, seed)


def _select_answer_values(problem: Problem, values: FieldValues) -> dict[str, list[str]]:
    """Return the fields of `problem` in `values`. Raise InvalidRequestError if one is too long."""
    answer = {name: normalize_values(values.get(name, ())) for name in problem.control.field_names}
    if any(map(is_too_long, answer.values())):
        raise InvalidRequestError(f"One box holds at most {MAX_FIELD_LENGTH:,} characters.")
    return answer


def _build_files(problem: Problem, answer: FieldValues) -> Files:
    """Return the submission for `answer`. Raise InvalidRequestError if it is the starter code."""
    files = problem.form.build_files(answer)
    if not files:
        raise InvalidRequestError("Write your code first. This did not count as a try.")
    return files


def _get_code_result(result: GradingResult) -> ExerciseResult:
    """Return the one exercise of `result`. Raise InvalidRequestError if it has no verdict."""
    (exercise,) = result.exercises
    if exercise.status is Status.NOT_GRADED:
        _logger.error("Practice code was not graded: %s", exercise.feedback)
        raise InvalidRequestError("Your code could not be run, so it did not count. Try again.")
    if exercise.status is Status.MISSING:
        raise InvalidRequestError(f"{exercise.feedback} This did not count as a try.")
    return exercise
