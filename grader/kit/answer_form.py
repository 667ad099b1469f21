"""The form in which students answer on a web page, and the notebook that it is graded as."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import msgspec
from markupsafe import Markup

from grader.engine.judge.answers import describe_accuracy, get_notation, normalize_answer
from grader.engine.mathematics.syntax import MAX_TEXT_LENGTH
from grader.engine.submission.files import Files, create_memory_file
from grader.engine.submission.free_text import format_end_marker, format_start_marker
from grader.engine.submission.notebook import BOX_NAMES_KEY
from grader.kit.answer_preview import arrange_texts, describe_reading_error, render_preview
from grader.kit.prompts import ExercisePrompt
from grader.model.exercises import Equivalence, Question, QuestionKind

FieldValues = Mapping[str, Sequence[str]]  # by field name; check boxes have several values

HELPERS_FIELD_NAME = "_helpers"
HELPERS_BOX_NAME = "the box for imports and helpers"
MAX_FIELD_LENGTH = 50_000
_MAX_VALUE_COUNT = 26  # one for each option of a question
_NUMBER_EXAMPLES = "such as 1.5, 3/2 or sqrt(2)/2"


class AnswerControl(NamedTuple):
    """The form controls of one exercise."""

    prompt: ExercisePrompt
    cell_number: int = 0  # in the notebook that is graded; 0 if it holds no code
    starter_source: str = ""
    grid: Sequence[Sequence[str]] = ()  # the field names of an array's entries

    @property
    def name(self) -> str:
        return f"answer.{self.prompt.exercise.id}"

    @property
    def box_name(self) -> str:
        """How feedback refers to its code, after "line 3 of"."""
        return f"the box for {self.prompt.exercise.id}"

    @property
    def field_names(self) -> list[str]:
        return [name for row in self.grid for name in row] or [self.name]

    @property
    def question(self) -> Question:
        """The exercise, which must be a question."""
        assert isinstance(self.prompt.exercise, Question)
        return self.prompt.exercise

    @property
    def is_multiline(self) -> bool:
        """Whether one box takes a whole array, as it must if the number of rows is secret."""
        return bool(self.question.shape) and not self.grid

    @property
    def max_box_length(self) -> int:
        return MAX_TEXT_LENGTH

    @property
    def encoded_notation(self) -> str:
        """The JSON that a page sends with the texts of the boxes, to get their preview."""
        return msgspec.json.encode(get_notation(self.question)).decode()

    @property
    def format_hint(self) -> str:
        """What to type as the answer to the question; "" for a choice."""
        question = self.question
        if not question.kind.is_mathematical:
            return "" if question.options else "Type a shape such as (2, 3)."
        names = [variable.name for variable in question.variables]
        entry = f"a number {_NUMBER_EXAMPLES}"
        if names:
            entry = f"a formula in {', '.join(names)}, such as 2{names[0]}^3 + sqrt({names[-1]})"
        if question.equivalence is Equivalence.BASIS:
            hint = f"Type one vector on each line: {question.shape[0]} numbers, with commas."
        elif self.is_multiline:
            hint = f"Type nested lists of shape {tuple(question.shape)}. Each entry is {entry}."
        else:
            hint = f"Fill each box with {entry}." if self.grid else f"Type {entry}."
        accuracy = describe_accuracy(question)
        return f"{hint} Answer {accuracy}." if accuracy else hint

    def get_answer(self, values: FieldValues) -> Any:
        """Return the answer to the question in `values`, as text or lists of it; None if blank."""
        texts = self._get_texts(values)
        if not "".join(texts).strip():
            return None
        if self.question.kind is QuestionKind.CHOICES:
            return list(values[self.name])
        return arrange_texts(texts, get_notation(self.question))

    def is_unreadable(self, values: FieldValues) -> bool:
        """Return whether `values` answer the question, but in a form that cannot be judged."""
        answer = self.get_answer(values)
        if answer is None:
            return False
        if self.question.kind.is_mathematical:
            notation = get_notation(self.question)
            return bool(describe_reading_error(self._get_texts(values), notation))
        return normalize_answer(self.question, answer) is None

    def render_preview(self, values: FieldValues) -> Markup:
        """Return how the answer to the mathematical question in `values` is read."""
        return render_preview(self._get_texts(values), get_notation(self.question))

    def _get_texts(self, values: FieldValues) -> list[str]:
        return [" ".join(values.get(name, ())) for name in self.field_names]


class AnswerForm:
    """The controls for `prompts`, which are those of one version of an assignment.

    `module_sources` has, by path, the starter code of each other file that students complete.
    """

    def __init__(
        self, prompts: Sequence[ExercisePrompt], module_sources: Mapping[str, str] | None = None
    ) -> None:
        self.controls = list(_create_controls(prompts))
        self.module_paths: dict[str, str] = {}  # by field name
        self._question_controls = [
            control for control in self.controls if isinstance(control.prompt.exercise, Question)
        ]
        imports = "import numpy as np\n"
        if any("Callable" in prompt.header for prompt in prompts):
            imports = f"from collections.abc import Callable\n\n{imports}"
        self.default_values: dict[str, list[str]] = {HELPERS_FIELD_NAME: [imports]}
        for path, source in (module_sources or {}).items():
            self.module_paths[f"module.{path}"] = path
            self.default_values[f"module.{path}"] = normalize_values([source])
        for control in self.controls:
            for name in control.field_names:
                self.default_values[name] = normalize_values([control.starter_source])

    def list_code_field_names(self) -> list[str]:
        """Return the name of each field that holds code, whether or not a person marks it."""
        controls = [item for item in self.controls if item.cell_number or item.starter_source]
        return [HELPERS_FIELD_NAME, *self.module_paths, *(control.name for control in controls)]

    def find_unreadable_answers(self, values: FieldValues) -> list[AnswerControl]:
        """Return the controls of the questions whose answer in `values` is malformed."""
        return [control for control in self._question_controls if control.is_unreadable(values)]

    def build_files(self, values: FieldValues) -> Files:
        """Return the submission that holds `values`, which has no file if they are the defaults."""
        contents = self._build_contents({**self.default_values, **values})
        if contents == self._build_contents(self.default_values):
            return {}
        return {path: create_memory_file(data) for path, data in contents.items()}

    def _build_contents(self, values: FieldValues) -> dict[str, bytes]:
        """Return the notebook and the modules that hold `values`, by path."""
        contents = {"answers.ipynb": self._build_notebook(values)}
        for name, path in self.module_paths.items():
            contents[path] = "".join(values[name]).encode(errors="replace")
        return contents

    def _build_notebook(self, values: FieldValues) -> bytes:
        """Return `values` with one cell for each answer, so that a syntax error affects only it."""
        code_names = [control.name for control in self.controls if control.cell_number]
        sources = ["".join(values[name]) for name in (HELPERS_FIELD_NAME, *code_names)]
        for control in self._question_controls:
            # An answer stays text, and is never executed.
            if (answer := control.get_answer(values)) is not None:
                sources.append(f"{control.question.id} = {answer!r}")
        code_cell: dict[str, Any] = {"cell_type": "code", "metadata": {}, "outputs": []}
        cells = [code_cell | {"execution_count": None, "source": source} for source in sources]
        for control in self.controls:
            exercise = control.prompt.exercise
            if exercise.is_manual:
                start, end = format_start_marker(exercise.id), format_end_marker(exercise.id)
                source = "\n\n".join([start, *values[control.name], end])
                cells.append({"cell_type": "markdown", "metadata": {}, "source": source})
        box_names = [control.box_name for control in self.controls if control.cell_number]
        metadata = {BOX_NAMES_KEY: [HELPERS_BOX_NAME, *box_names]}
        notebook = {"cells": cells, "metadata": metadata, "nbformat": 4, "nbformat_minor": 4}
        return json.dumps(notebook).encode()


def normalize_values(values: Sequence[str]) -> list[str]:
    """Return the `values` of one field without the empty ones, and with LF line endings."""
    return [value.replace("\r\n", "\n") for value in values if value]


def is_too_long(values: Sequence[str]) -> bool:
    """Return whether the `values` of one field exceed what a draft stores."""
    return len(values) > _MAX_VALUE_COUNT or sum(map(len, values)) > MAX_FIELD_LENGTH


def _create_controls(prompts: Sequence[ExercisePrompt]) -> Iterator[AnswerControl]:
    cell_number = 1  # of the helpers
    for prompt in prompts:
        exercise = prompt.exercise
        if isinstance(exercise, Question):
            yield AnswerControl(prompt, grid=_create_grid(exercise))
        elif exercise.is_manual:
            yield AnswerControl(prompt)
        else:
            source = prompt.body
            if prompt.header:
                source = f"{prompt.header}\n    " + source.replace("\n", "\n    ")
            cell_number += 1
            yield AnswerControl(prompt, cell_number, f"{source}\n")


def _create_grid(question: Question) -> list[list[str]]:
    """Return the field names of the entries of `question`, if it asks for a vector or a matrix."""
    if question.equivalence is Equivalence.BASIS or len(question.shape) not in (1, 2):
        return []
    row_count, column_count = [1, *question.shape][-2:]
    return [
        [f"answer.{question.id}.{row}.{column}" for column in range(column_count)]
        for row in range(row_count)
    ]
