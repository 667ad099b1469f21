"""The compiled exercises: plain data, with one subclass of `Exercise` for each way of answering."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from enum import Enum
from typing import Any, ClassVar, NamedTuple

import numpy as np

from grader.model.call_spec import CallSpec
from grader.model.calls import CallResult, FailureKind
from grader.model.labeled_values import Labels, attach_labels, get_labels
from grader.model.suites import Suite
from grader.model.values import OpaqueValue


@dataclass(frozen=True)
class Exercise:
    """What all exercises have. `id` is also the name that the student's answer defines."""

    id: str
    title: str
    outcomes: list[str]
    competencies: list[str]
    is_extension: bool
    points: float

    is_variable: ClassVar[bool] = False  # answered by an assignment statement, not a definition
    has_key: ClassVar[bool] = False  # repeated submissions would reveal its answer key
    is_manual: ClassVar[bool] = False  # graded by a person; no code is run for it

    @property
    def time_limit(self) -> float:
        """The limit in CPU seconds for each group of cases."""
        return 1.0

    def strip_secrets(self) -> "Exercise":
        """Return a copy for kits, with no hidden case, answer key or formula for an answer."""
        raise NotImplementedError

    def restrict_to_in_process(self) -> "Exercise":
        """Return the part of this exercise that a running notebook can be checked against."""
        return self

    def strip_cases(self) -> "Exercise":
        """Return this exercise without the cases and known mistakes, which reports do not show."""
        return self


@dataclass(frozen=True)
class Case:
    """One test input and its expected values."""

    group_index: int
    arguments: list[Any]  # one for each of the exercise's parameters
    extra_values: dict[str, Any]  # other values that expressions and checks may refer to
    reference_values: list[Any]  # one for each answer part; empty if the reference raises
    absolute_tolerances: list[float]  # one for each answer part
    expression_values: list[Any] = field(default_factory=list)  # one for each comparison
    expression_tolerances: list[float] = field(default_factory=list)
    omitted_parameters: list[str] = field(default_factory=list)  # left to their defaults
    files: dict[str, bytes] = field(default_factory=dict)  # a VariableExercise's data files
    depends_on_seed: bool = False  # another seed for its RNG changes the reference's values
    is_generated: bool = False  # a practice case that was generated, not written in the spec


class CaseGroup(NamedTuple):
    """Cases that earn their points together."""

    name: str
    description: str
    points: float
    expected_exception: str = ""  # the name of the exception that its cases must raise


class PartSource(Enum):
    """Where the value of an answer part comes from."""

    RETURNED = "returned"
    ITEM = "item"
    KEY = "key"
    ARGUMENT = "argument"
    STEP = "step"


class AnswerPart(NamedTuple):
    """One value of an answer, such as an item of a returned tuple."""

    name: str
    source: PartSource
    labels: list[str]
    points_fraction: float  # 0 if the parts earn points only together
    is_unique: bool  # compared with the reference's value, since no comparison or check covers it
    has_shape: bool  # the spec states a shape, so a correct answer has the reference's shape


class Expression(NamedTuple):
    """An instructor's expression in the answer parts, with the feedback for it."""

    source: str
    message: str
    part_indices: list[int]


class Check(NamedTuple):
    """An instructor's `@check` function. `source` includes the definitions that it uses."""

    name: str
    source: str
    parameters: list[str]
    message: str
    part_indices: list[int]  # empty for a check of the student's source
    is_secret: bool


class SourceRule(Enum):
    NO_LOOPS = "no-loops"
    VECTORISED = "vectorised"
    NO_RECURSION = "no-recursion"
    RECURSION = "recursion"

    @property
    def forbidden_failure_kinds(self) -> tuple[FailureKind, ...]:
        """The kinds of failure that the harness must monitor for, to enforce this rule."""
        return {
            SourceRule.NO_LOOPS: (FailureKind.LOOP,),
            SourceRule.VECTORISED: (FailureKind.LOOP, FailureKind.REPEATED_CALL),
            SourceRule.NO_RECURSION: (FailureKind.RECURSION,),
        }.get(self, ())


class KnownMistake(NamedTuple):
    """An instructor's `@mistake` function, as the results that it gives."""

    id: str
    message: str
    credit: float | None  # a fraction of the points; for None, `partial_credit` applies
    call_results: Sequence[CallResult]  # one for each case; lazy, as correct answers need none


class SmallCase(NamedTuple):
    """A public, unscored case, which the feedback may show in place of a larger failing one."""

    case: Case
    size: int  # the length of its inputs as source
    mistake_results: dict[str, CallResult]  # by the known mistake's id


class ArgumentProbe(NamedTuple):
    """The first practice case with one argument altered, so that the answer must change."""

    argument_index: int
    arguments: list[Any]
    changed_entry_count: int  # how many entries of the reference's answer change


class FollowThrough(NamedTuple):
    """How to compute the expected answer from the value of a student's incorrect helper."""

    helper: str
    arguments: list[str]
    answer: str  # an expression in which the helper's name stands for the student's own value
    helper_values: list[Any]  # the reference helper's value for each case
    is_sensitive: bool = False  # the answer depends on how well conditioned that value is


class PartialCredit(NamedTuple):
    """Fractions of the points: for correct values in the wrong form, and for one small error."""

    form: float = 0.75
    slip: float = 0.5


@dataclass(frozen=True)
class CodeExercise(Exercise):
    """Answered by defining a function or a class."""

    parameters: list[str]
    call_spec: CallSpec
    parts: list[AnswerPart]
    tolerance: float
    groups: list[CaseGroup]
    seconds: float
    partial_credit: PartialCredit
    is_help_enabled: bool = True  # feedback has generated practice cases and fault locations
    starter: str = ""
    comparisons: list[Expression] = field(default_factory=list)
    hints: list[Expression] = field(default_factory=list)
    checks: list[Check] = field(default_factory=list)
    rules: list[SourceRule] = field(default_factory=list)
    practice_cases: list[Case] = field(default_factory=list)  # in the order of their groups
    hidden_cases: list[Case] = field(default_factory=list)
    small_cases: Sequence[SmallCase] = field(default_factory=list)  # lazy, as `call_results` is
    probes: list[ArgumentProbe] = field(default_factory=list)
    mistakes: list[KnownMistake] = field(default_factory=list)
    follow_through: FollowThrough | None = None
    suite: Suite | None = None  # ordinary tests, which earn a fraction of the points
    case_ranges: list[str] = field(default_factory=list)  # sentences on sizes and magnitudes
    has_secret_answer: bool = False  # all cases have one input, so an example would be the answer

    @property
    def cases(self) -> list[Case]:
        return self.practice_cases + self.hidden_cases

    @property
    def time_limit(self) -> float:
        return self.seconds

    def get_named_values(self, case: Case) -> dict[str, Any]:
        """Return the arguments and extra values of `case`, by name."""
        return dict(zip(self.parameters, case.arguments, strict=True)) | case.extra_values

    def strip_cases(self) -> "CodeExercise":
        return replace(
            self,
            practice_cases=[],
            hidden_cases=[],
            small_cases=[],
            probes=[],
            mistakes=[],
            follow_through=None,
        )

    def strip_secrets(self) -> "CodeExercise":
        if self.has_secret_answer:
            return self._strip_answer()
        return replace(
            self,
            hidden_cases=[],
            mistakes=self._truncate_mistakes(len(self.practice_cases)),
            checks=[
                check._replace(source="") if check.is_secret else check for check in self.checks
            ],
            follow_through=None,
            suite=self.suite and self.suite.strip_secrets(),
        )

    def _strip_answer(self) -> "CodeExercise":
        """Return a copy that checks only the types and shapes of the answer to one case."""
        case = self.practice_cases[0]
        blank_case = replace(
            case,
            reference_values=list(map(_create_blank_value, case.reference_values)),
            absolute_tolerances=[0.0] * len(case.absolute_tolerances),
            expression_values=[],
            expression_tolerances=[],
        )
        return replace(
            self.strip_cases(),
            practice_cases=[blank_case],
            parts=[part._replace(is_unique=False) for part in self.parts],
            comparisons=[],
            hints=[],
            checks=[],
            suite=self.suite and self.suite.strip_secrets(),
        )

    def _truncate_mistakes(self, case_count: int) -> list[KnownMistake]:
        """Return the known mistakes, with their results for the first `case_count` cases only."""
        return [
            mistake._replace(call_results=mistake.call_results[:case_count])
            for mistake in self.mistakes
        ]


class VariableExercise(CodeExercise):
    """Answered by a variable that is computed from data files, which each case replaces."""

    is_variable: ClassVar[bool] = True

    def restrict_to_in_process(self) -> "VariableExercise":
        return replace(
            self,
            practice_cases=self.practice_cases[:1],
            hidden_cases=[],
            mistakes=self._truncate_mistakes(1),
        )


@dataclass(frozen=True)
class SuiteExercise(Exercise):
    """Judged by ordinary tests. The names that the student defines are those in `suite`."""

    suite: Suite
    starter: str = ""

    @property
    def time_limit(self) -> float:
        return self.suite.seconds

    def strip_secrets(self) -> "SuiteExercise":
        return replace(self, suite=self.suite.strip_secrets())


class QuestionKind(Enum):
    CHOICE = "choice"
    CHOICES = "choices"
    NUMBER = "number"
    ARRAY = "array"
    SHAPE = "shape"
    EXPRESSION = "expression"

    @property
    def is_mathematical(self) -> bool:
        return self in (QuestionKind.NUMBER, QuestionKind.ARRAY, QuestionKind.EXPRESSION)


class Equivalence(Enum):
    """How a correct answer may differ from the key."""

    SIGN = "sign"
    SCALE = "scale"
    ORDER = "order"
    BASIS = "basis"


class Variable(NamedTuple):
    """A variable of an expression question. Without `bounds`, it takes any real value."""

    name: str
    bounds: tuple[float, ...] = ()
    is_integer: bool = False


DEFAULT_QUESTION_TOLERANCE = 1e-6  # unlike any other value, it is capped for a small key


class AnswerKey(NamedTuple):
    answer: Any  # canonical JSON data, as each wrong answer is
    explanation: str
    tolerance: float
    wrong_answers: list[list[Any]]  # pairs of an answer or option, and its explanation
    is_case_sensitive: bool  # the question distinguishes sizes such as n and N
    original_letters: dict[str, str]  # for shuffled options: the spec's letter, by displayed letter
    version_parameters: dict[str, Any]  # the values of `vary` in this version
    checks: Sequence[Check] = ()  # they replace `answer`, unless the question has an equivalence


@dataclass(frozen=True)
class Question(Exercise):
    """Answered by assigning a value, which is compared with `key`. Kits have no `key`."""

    kind: QuestionKind
    options: list[str]
    key: AnswerKey | None
    shape: list[int]  # of a mathematical answer; for a basis, of one vector
    partial_credit: PartialCredit
    statement: str  # Markdown
    option_texts: dict[str, str]  # Markdown, by letter
    variables: list[Variable] = field(default_factory=list)
    equivalence: Equivalence | None = None
    is_exact: bool = False

    is_variable: ClassVar[bool] = True
    has_key: ClassVar[bool] = True

    def strip_secrets(self) -> "Question":
        return replace(self, key=None)


class RubricItem(NamedTuple):
    id: str
    points: float  # negative for a deduction
    text: str


@dataclass(frozen=True)
class ManualExercise(Exercise):
    """Graded by a person, with `rubric`."""

    rubric: list[RubricItem]
    statement: str = ""  # Markdown
    model_answer: str = ""  # Markdown, for staff

    is_variable: ClassVar[bool] = True
    is_manual: ClassVar[bool] = True

    def strip_secrets(self) -> "ManualExercise":
        return replace(self, rubric=[], model_answer="")


class AnswerCells(NamedTuple):
    """Where an answer is in a source notebook: between two cells that students do not edit."""

    previous_text: str
    previous_count: int  # how many cells up to that one have its text
    next_text: str
    starter_texts: list[str]  # the cells between them, as students get them
    is_task: bool  # it may be answered anywhere, so a person sees it even if those are unchanged


@dataclass(frozen=True)
class FreeTextExercise(ManualExercise):
    """Answered in Markdown with mathematics, or in the `answer_cells` of a source notebook."""

    answer_cells: AnswerCells | None = None


@dataclass(frozen=True)
class CodeReviewExercise(ManualExercise):
    """The manually graded points of the code exercise `code_exercise_id`."""

    code_exercise_id: str = ""


def _create_blank_value(value: Any) -> Any:
    """Return zeros with the shape of the array `value`, or an empty value of any other's type."""
    if isinstance(value, np.ndarray):
        return attach_labels(np.zeros_like(value), Labels(columns=get_labels(value).columns))
    return value if isinstance(value, OpaqueValue) else type(value)()
