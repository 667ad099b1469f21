"""Build the prompt of each exercise, and render the templates that show prompts to students."""

from functools import singledispatch
from typing import Any, NamedTuple

from markupsafe import Markup

from grader.course.loader import AssignmentFiles
from grader.course.specs import FreeTextSpec, FunctionSpec, QuestionSpec, SuiteSpec
from grader.engine.judge.answers import describe_accuracy, describe_answer_format
from grader.engine.submission import free_text
from grader.kit.contract import describe_contract
from grader.kit.lesson import split_lesson
from grader.kit.plain_text import convert_to_plain_text
from grader.kit.stubs import build_stub
from grader.kit.student_cells import list_student_cells
from grader.model.assignment import Assignment
from grader.model.exercises import (
    CodeExercise,
    CodeReviewExercise,
    Exercise,
    FreeTextExercise,
    Question,
    SuiteExercise,
)
from grader.reports.questions import render_statement
from grader.util.markdown import render_inline_markdown, render_markdown
from grader.util.templates import get_environment, render_template
from grader.util.text import format_count

_FILTERS = {
    "html": render_markdown,
    "lenient_html": render_statement,
    "inline": render_inline_markdown,
    "plain": convert_to_plain_text,
}


class ExercisePrompt(NamedTuple):
    """The text of one exercise, as the stub, the notebook and the web pages show it."""

    exercise: Exercise
    statement: str
    body: str  # the code that the student replaces
    header: str = ""  # the `def` or `class` line above `body`; empty for a variable
    contract: str = ""  # inputs, outputs, rules and an example, as plain text
    answer_format: str = ""  # how to write the answer to a question
    options: dict[str, str] = {}  # noqa: RUF012
    lesson: Markup | None = None  # for an exercise in a source notebook: the cells that lead to it
    closing_lesson: Markup | None = None  # for the last of those: the cells after it


class AssignmentRenderer:
    """Renders templates with the prompts of `assignment`, which was compiled from `files`."""

    def __init__(self, files: AssignmentFiles, assignment: Assignment) -> None:
        get_environment().filters |= _FILTERS
        reviews = {review.code_exercise_id: review for review in assignment.code_reviews.values()}
        self.cells = list_student_cells(files)
        self.notebook_exercise_ids = files.notebook.exercise_ids if files.notebook else {}
        modules = files.notebook.resources.student_modules if files.notebook else {}
        self.module_sources = {path: text.public for path, text in modules.items()}
        lesson_fields = split_lesson(self.cells, files, assignment.supplied_files)
        self.prompts: list[ExercisePrompt] = []
        for exercise_file in files.exercises:
            if exercise_file.id in assignment.code_reviews:
                continue
            prompt = _build_prompt(assignment.exercises_by_id[exercise_file.id], exercise_file.spec)
            if review := reviews.get(exercise_file.id):
                prompt = _append_review_notice(prompt, review)
            self.prompts.append(prompt._replace(**lesson_fields.get(exercise_file.id, {})))
        self._context = {
            "assignment": assignment,
            "spec": files.spec,
            "notebook": files.notebook,
            "prompts": self.prompts,
            "free_text": free_text,
            "uses_callable": any("Callable" in prompt.header for prompt in self.prompts),
        }

    def render(self, template_name: str, **variables: Any) -> str:
        """Return the template `template_name`, rendered with the assignment and `variables`."""
        return render_template(template_name, **self._context, **variables)


def _append_review_notice(prompt: ExercisePrompt, review: CodeReviewExercise) -> ExercisePrompt:
    """Return `prompt` with a statement that ends by giving the points of `review`."""
    points = format_count(review.points, "more point")
    notice = f"A person also reads this code, and marks it for {points}."
    return prompt._replace(statement=f"{prompt.statement.rstrip()}\n\n{notice}\n")


@singledispatch
def _build_prompt(exercise: Exercise, spec: Any) -> ExercisePrompt:
    """Return the prompt of `exercise`, which was compiled from `spec`."""
    raise NotImplementedError


@_build_prompt.register
def _build_question_prompt(exercise: Question, spec: QuestionSpec) -> ExercisePrompt:
    """Return the prompt of the question `exercise`, with the statement in `spec`."""
    answer_format = describe_answer_format(exercise)
    if accuracy := describe_accuracy(exercise):
        answer_format += f", {accuracy}"
    return ExercisePrompt(
        exercise,
        spec.statement,
        body=f"{exercise.id} = None",
        answer_format=answer_format,
        options=exercise.option_texts,
    )


@_build_prompt.register
def _build_free_text_prompt(exercise: FreeTextExercise, spec: FreeTextSpec) -> ExercisePrompt:
    """Return the prompt of `exercise`: the statement in `spec`, and an empty raw string."""
    return ExercisePrompt(
        exercise,
        spec.statement,
        body=f'{exercise.id} = r"""\n\n"""',
        answer_format="words, in Markdown, with LaTeX between dollar signs. A person marks it",
    )


@_build_prompt.register
def _build_suite_prompt(exercise: SuiteExercise, spec: SuiteSpec) -> ExercisePrompt:
    """Return the prompt of `exercise`: the statement in `spec`, its starter and visible tests."""
    sources = [test.source.strip() for test in exercise.suite.tests if not test.is_hidden]
    contract = "\n\n".join(["The visible tests:", *sources]) if sources else ""
    return ExercisePrompt(exercise, spec.statement, exercise.starter, contract=contract)


@_build_prompt.register
def _build_code_prompt(exercise: CodeExercise, spec: FunctionSpec) -> ExercisePrompt:
    """Return the prompt of `exercise`, with the stub and the contract that `spec` implies."""
    header, body = build_stub(exercise, spec)
    return ExercisePrompt(exercise, spec.statement, body, header, describe_contract(exercise, spec))
