"""Verify a practice bank, on many draws of each exercise."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from fractions import Fraction
from typing import Any

from grader.course.bank import Bank, Draw
from grader.course.compile.solutions import Solution
from grader.course.loader import AssignmentFiles
from grader.course.specs import QuestionSpec
from grader.course.verify.findings import FAIL, NOTE, OK, Finding, Remark
from grader.course.verify.in_process_grader import InProcessGrader
from grader.engine.judge.questions import judge_question
from grader.errors import SpecError
from grader.model.exercises import Question
from grader.model.results import Status
from grader.util.markdown import render_markdown
from grader.util.text import format_count

VersionVerifier = Callable[[AssignmentFiles, dict[str, Solution], int], Iterable[Finding]]

DRAW_COUNT = 200
# A number that can be worked with by hand has at most this many digits, ignoring outer zeros.
_MAX_DIGIT_COUNT = 4
_MAX_DENOMINATOR = 1000
_CALCULATOR_TOLERANCE = 1e-3  # a question with at least this tolerance expects a rounded answer
_MAX_SAME_ANSWER_FRACTION = 0.25
_TYPESET_DRAW_COUNT = 3
_NUMBER = re.compile(r"\d+(?:\.\d+)?")


def verify_bank(bank: Bank, verify_version: VersionVerifier) -> Iterator[Finding]:
    """Yield the findings for each exercise of `bank`.

    `verify_version` makes the checks of a graded assignment, on one draw of each coding exercise.
    """
    for exercise in bank.exercises:
        try:
            if isinstance(exercise.spec, QuestionSpec):
                remarks = _verify_question(bank, exercise.id)
            else:
                remarks = _verify_code(bank, exercise.id, verify_version)
        except SpecError as error:
            remarks = [Remark(FAIL, str(error))]
        for remark in remarks:
            yield Finding(remark.kind, f"{bank.id}/{exercise.id}", remark.message)


def _iter_draws(bank: Bank, exercise_id: str) -> Iterator[Draw]:
    """Yield DRAW_COUNT draws of `exercise_id`. Raise SpecError, naming the draw, if one fails."""
    for index in range(DRAW_COUNT):
        try:
            yield bank.draw(exercise_id, f"verify/{index}")
        except SpecError as error:
            raise SpecError(f"In draw {index + 1} of {DRAW_COUNT}: {error}") from None


def _describe_draw(draw: Draw) -> str:
    """Return a phrase that gives the parameters of `draw`."""
    parameters = draw.files.get_parameters(draw.files.exercises[0].id)
    values = ", ".join(f"{name} = {value}" for name, value in parameters.items())
    return f"With {values}" if values else "In every draw"


def _verify_question(bank: Bank, exercise_id: str) -> list[Remark]:
    """Return the remarks on the question `exercise_id` of `bank`.

    Compiling each draw has already checked that it accepts no listed mistake.
    """
    keys: list[Any] = []
    statements = set()
    guessed_count = 0  # of the draws that accept the first draw's key, although theirs differs
    for draw in _iter_draws(bank, exercise_id):
        spec, question = draw.files.exercises[0].spec, draw.compiled.questions[exercise_id]
        assert question.key
        if not _is_accepted(question, question.key.answer):
            return [Remark(FAIL, f"{_describe_draw(draw)}: The key is not accepted.")]
        if fault := _find_awkward_number(spec):
            return [Remark(FAIL, f"{_describe_draw(draw)}: {fault}")]
        if len(keys) < _TYPESET_DRAW_COUNT:
            render_markdown(f"{spec.statement}\n\n{spec.explanation}")
        keys.append(question.key.answer)
        statements.add(spec.statement)
        guessed_count += keys[0] != keys[-1] and _is_accepted(question, keys[0])
        mistake_count = format_count(len(question.key.wrong_answers), "mistake")
    if guessed_count > _MAX_SAME_ANSWER_FRACTION * DRAW_COUNT:
        message = (
            f"The answer {keys[0]} is also right in {guessed_count} draws that have another key, "
            "so repeating it would reach mastery. Vary what makes an answer right."
        )
        return [Remark(FAIL, message)]
    summary = f"{DRAW_COUNT} draws, {len(statements)} different; {mistake_count} explained"
    remarks = [Remark(OK, summary)]
    ((answer, count),) = Counter(map(str, keys)).most_common(1)
    if not spec.options and count > _MAX_SAME_ANSWER_FRACTION * DRAW_COUNT:
        message = (
            f"The key is {answer} in {count} of {DRAW_COUNT} draws, and one key counts toward "
            "a student's mastery only once. Give more values under `vary`."
        )
        remarks.append(Remark(NOTE, message))
    return remarks


def _is_accepted(question: Question, answer: Any) -> bool:
    return judge_question(question, answer).status is Status.CORRECT


def _find_awkward_number(spec: QuestionSpec) -> str | None:
    """Return a message if the question `spec` has a number that cannot be worked with by hand."""
    texts = [spec.statement, *(option.text for option in spec.options.values())]
    numbers = [number for text in texts for number in _find_long_numbers(text)]
    if spec.tolerance < _CALCULATOR_TOLERANCE:
        numbers += _find_awkward_entries(spec.answer)
    if not numbers:
        return None
    return (
        f"{numbers[0]} cannot be worked with by hand. Use numbers of at most {_MAX_DIGIT_COUNT} "
        "digits, and answers that are simple fractions or their roots. For a rounded answer, "
        f"give a `tolerance` of {_CALCULATOR_TOLERANCE:g} or more."
    )


def _find_long_numbers(text: str) -> list[str]:
    """Return the numbers in `text` that have more than _MAX_DIGIT_COUNT significant digits."""
    numbers = _NUMBER.findall(text)
    return [item for item in numbers if len(item.replace(".", "").strip("0")) > _MAX_DIGIT_COUNT]


def _find_awkward_entries(answer: Any) -> list[str]:
    """Return the numbers in the key `answer` that are not short, simple fractions or roots."""
    if isinstance(answer, list):
        return [number for entry in answer for number in _find_awkward_entries(entry)]
    if isinstance(answer, str):
        return _find_long_numbers(answer)
    if _is_simple_fraction(answer) or _is_simple_fraction(answer * answer):
        return []
    return _find_long_numbers(f"{answer:.12g}")


def _is_simple_fraction(number: float) -> bool:
    """Return whether `number` is, up to round-off, a ratio of two short integers."""
    if abs(number) >= 10**_MAX_DIGIT_COUNT:
        return False
    fraction = Fraction(number).limit_denominator(_MAX_DENOMINATOR)
    is_short = abs(fraction.numerator) < 10**_MAX_DIGIT_COUNT
    return is_short and abs(fraction - number) <= 1e-11 * abs(number) + 1e-14


def _verify_code(bank: Bank, exercise_id: str, verify_version: VersionVerifier) -> list[Remark]:
    """Return the remarks on the coding exercise `exercise_id` of `bank`."""
    first_draw = next(_iter_draws(bank, exercise_id))
    findings = verify_version(first_draw.files, first_draw.solutions, 1)
    remarks = [Remark(finding.kind, finding.message) for finding in findings]
    # Ordinary tests have no listed mistakes, and take too long to run for every draw.
    if exercise_id not in first_draw.solutions or any(item.kind == FAIL for item in remarks):
        return remarks
    for draw in _iter_draws(bank, exercise_id):
        solution = draw.solutions[exercise_id]
        grader = InProcessGrader(draw.compiled, draw.compiled.code_exercises[exercise_id])
        if not grader.is_correct(solution.reference):
            return [Remark(FAIL, f"{_describe_draw(draw)}: The reference is not accepted.")]
        for mistake in solution.mistakes:
            if grader.is_correct(mistake.function):
                return [Remark(FAIL, f"{_describe_draw(draw)}: `{mistake.id}` is accepted.")]
    mistake_count = format_count(len(solution.mistakes), "mistake")
    notes = [remark for remark in remarks if remark.kind == NOTE]
    return [Remark(OK, f"{DRAW_COUNT} draws; {mistake_count} explained"), *notes]
