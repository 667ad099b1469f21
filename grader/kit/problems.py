"""One drawn practice problem: its prompt, its worked solution, and the verdict on an answer."""

import hashlib
import inspect
import logging
import textwrap
from collections.abc import Iterator
from functools import cached_property

from grader.course.bank import Bank
from grader.course.compile.kinds import REFERENCE_ANSWER, get_exercise_handler
from grader.engine.diagnosis.question_feedback import explain_answer
from grader.engine.judge.questions import judge_question
from grader.engine.judge.verdicts import MalformedAnswer, WrongAnswer, WrongShapeAnswer
from grader.errors import InvalidRequestError, SpecError
from grader.kit.answer_form import AnswerForm, FieldValues
from grader.kit.prompts import AssignmentRenderer
from grader.model.exercises import Question
from grader.model.results import ExerciseResult, Status
from grader.reports.questions import format_answer_tex

MAX_DRAW_COUNT = 8
_logger = logging.getLogger(__name__)


class Problem:
    """The exercise `exercise_id` of `bank`, drawn with `seed`. The constructor raises SpecError."""

    def __init__(self, bank: Bank, exercise_id: str, seed: str) -> None:
        self.bank = bank
        self.seed = seed
        self.files, self.assignment, self._solutions = bank.draw(exercise_id, seed)
        (self.exercise,) = self.assignment.exercises
        self.question = self.exercise if isinstance(self.exercise, Question) else None
        self.form = AnswerForm(AssignmentRenderer(self.files, self.assignment).prompts)
        (self.control,) = self.form.controls
        self.prompt = self.control.prompt

    @property
    def introduction(self) -> str:
        return self.files.spec.introduction

    @property
    def worked_solution(self) -> str:
        """Markdown: a question's `explanation`, or the docstring of the reference solution."""
        if self.question:
            return str(self.files.exercises[0].spec.explanation)
        solution = self._solutions.get(self.exercise.id)
        return inspect.cleandoc(solution.reference.__doc__ or "") if solution else ""

    @cached_property
    def key_markdown(self) -> str:
        """A sentence that gives a question's answer, or a block with the reference solution."""
        question = self.question
        if question is None or question.key is None:
            handler = get_exercise_handler(self.files.exercises[0])
            source = "\n\n".join(handler.build_sample(self.files, REFERENCE_ANSWER))
            return textwrap.indent(source, "    ")
        key = question.key
        label = "One right answer" if key.checks or question.equivalence else "Answer"
        if question.kind.is_mathematical:
            return f"**{label}:** $\\displaystyle {format_answer_tex(question, key.answer)}$"
        return f"**{label}:** ({', '.join(key.answer)})"

    @property
    def key_digest(self) -> str:
        """Equal for two draws whose correct answers are written identically."""
        return _compute_digest(self.key_markdown)

    @property
    def prompt_digest(self) -> str:
        """Equal for two draws that ask the student the same thing."""
        prompt = self.prompt
        return _compute_digest([self.introduction, prompt.statement, prompt.header, prompt.options])

    def judge_question(self, values: FieldValues) -> ExerciseResult:
        """Return the result of the answer in `values`, if this problem is a question.

        Raise InvalidRequestError if the answer is empty or unreadable.
        """
        answer = self.control.get_answer(values)
        if answer is None:
            raise InvalidRequestError("Give an answer first. This did not count as a try.")
        return self.judge_answer(answer)

    def judge_answer(self, answer: object) -> ExerciseResult:
        """Return the result of `answer`. Raise InvalidRequestError if it gets no verdict."""
        question = self.control.question
        verdict = judge_question(question, answer)
        if verdict.status is Status.CORRECT:
            return ExerciseResult.create_correct(question)
        if not isinstance(verdict.reason, MalformedAnswer | WrongAnswer | WrongShapeAnswer):
            _logger.error("%s/%s was not judged: %s", self.bank.id, question.id, verdict.reason)
            raise InvalidRequestError(
                "This answer could not be judged, through no fault of yours, so it did not count "
                "as a try. Tell your instructor."
            )
        feedback = explain_answer(question, verdict.reason)
        if verdict.status is Status.ERROR:
            raise InvalidRequestError(f"{feedback.text} This did not count as a try.")
        return ExerciseResult.from_exercise(
            question, verdict.status, verdict.score, feedback.text, mistake=feedback.mistake
        )


def iter_problems(bank: Bank, exercise_id: str, seed: str) -> Iterator[Problem]:
    """Yield the valid ones of MAX_DRAW_COUNT draws of `exercise_id` of `bank`, derived from `seed`.

    A draw is invalid if, for example, a listed mistake happens to give the correct answer. Raise
    the last SpecError if all are invalid. An exercise without parameters is yielded once.
    """
    errors = []
    for index in range(MAX_DRAW_COUNT):
        try:
            yield Problem(bank, exercise_id, f"{seed}/{index}")
        except SpecError as error:
            errors.append(error)
        else:
            if not bank.get_parameters(exercise_id):
                return
    if len(errors) == MAX_DRAW_COUNT:
        raise errors[-1]


def _compute_digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:16]
