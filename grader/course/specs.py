"""The types of a course's YAML files, from which the JSON Schema for editors is generated.

A field's encoded name is its YAML key and is hashed into fingerprints, so it must never change.
A class's docstring is the description that an instructor sees in an editor.
"""

from enum import Enum
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, field, structs

from grader.model.exercises import DEFAULT_QUESTION_TOLERANCE, Equivalence, QuestionKind, SourceRule

SPEC_FORMAT = 1

Positive = Annotated[float, Meta(gt=0, le=10_000)]
# Strings are coerced to numbers, so without bounds "inf" and "nan" would be accepted.
Finite = Annotated[float, Meta(ge=-1e300, le=1e300)]
Text = Annotated[str, Meta(min_length=1)]
DottedName = Annotated[str, Meta(pattern=r"^\w+(\.\w+)*$")]
Bound = float | str  # a number, or an expression of the sizes
Range = Annotated[list[Bound], Meta(min_length=2, max_length=2)]
Size = int | str | Annotated[list[int | str], Meta(min_length=2, max_length=2)]
Shape = list[int | str]
DataLayout = str | list[str]  # one input that is the whole file, or an input for each column
# By parameter name: the values to choose from, an expression of earlier names, or one number.
Vary = dict[str, Annotated[list[Any], Meta(min_length=1, max_length=1000)] | str | int | float]
VersionCount = Annotated[int, Meta(ge=1, le=100)]
USE_DEFAULT = "default"  # in a hidden entry, for a parameter that is not passed


class InputType(Enum):
    LIST = "list"
    TUPLE = "tuple"
    DICT = "dict"
    SET = "set"
    TEXT = "text"
    GENERATOR = "generator"


class Dtype(Enum):
    FLOAT = "float"
    INT = "int"
    COMPLEX = "complex"
    BOOL = "bool"


class Structure(Enum):
    GENERAL = "general"
    SYMMETRIC = "symmetric"
    DIAGONAL = "diagonal"
    REPEATS = "repeats"
    DISTINCT = "distinct"
    SPARSE = "sparse"
    ZERO = "zero"


class Spec(Struct, forbid_unknown_fields=True, kw_only=True):
    """A mapping in a spec. An unknown key is an error."""


class Limits(Spec):
    """CPU seconds for each exercise and each top-level statement, and memory for the process."""

    seconds: Annotated[float, Meta(gt=0, le=60)] | None = None
    load_seconds: Annotated[float, Meta(gt=0, le=60)] | None = None
    memory_mib: Annotated[int, Meta(ge=64, le=2**16)] | None = None


class Credit(Spec):
    """The shares for right values in the wrong form, and for an answer one slip from right."""

    form: Annotated[float, Meta(ge=0, lt=1)] | None = None
    slip: Annotated[float, Meta(ge=0, lt=1)] | None = None


class CourseSpec(Spec):
    """exercises/course.yaml. The seed decides the hidden cases, so keep it from students."""

    format: int
    title: Text
    seed: int | Text
    outcomes: dict[str, str]
    competencies: dict[str, str] = {}
    edition: str = ""
    packages: list[Annotated[str, Meta(pattern=r"^[A-Za-z_]\w*$")]] = []
    mastery: Annotated[float, Meta(gt=0, le=1)] = 0.8
    limits: Limits | None = None
    credit: Credit | None = None
    removed: list[str] = []


class PlotSpec(Spec):
    """Two lists of data, and curves over `grid`. The first curve that works is drawn."""

    title: Text
    data: Annotated[dict[str, list[Finite]], Meta(min_length=2, max_length=2)]
    curves: Annotated[list[str], Meta(min_length=1)]


class Pool(Spec):
    """Exercises with equal points and tags, of which each version has `draw`."""

    exercises: Annotated[list[str], Meta(min_length=2)] = field(name="from")
    draw: Annotated[int, Meta(ge=1)] = 1


class Renamable(Spec, kw_only=True):
    """An assignment or exercise. `formerly` has the ids under which students have answered it."""

    formerly: Text | list[Text] = []

    @property
    def former_ids(self) -> list[str]:
        return [self.formerly] if isinstance(self.formerly, str) else self.formerly


class AssignmentSpec(Renamable, kw_only=True):
    """assignment.yaml. Exercises that `order` leaves out follow alphabetically."""

    title: Text
    introduction: str = ""
    submission_instructions: str = field(name="hand_in", default="")
    order: list[str] = []
    plot: PlotSpec | None = None
    limits: Limits | None = None
    credit: Credit | None = None
    help: bool = True
    practice: bool = False
    versions: VersionCount = 1
    vary: Vary = {}
    pools: list[Pool] = []
    notebook: str = ""  # the source notebook or script, relative to this file
    ungraded: list[str] = []  # its exercises that have no spec
    withheld_files: list[str] = field(name="withhold", default_factory=list)
    packages: list[Annotated[str, Meta(pattern=r"^[A-Za-z_]\w*$")]] = []  # besides the course's
    removed: list[str] = []


class Tags(Spec):
    """Outcomes and competencies come from course.yaml. An Extension is outside the total."""

    outcomes: Annotated[list[str], Meta(min_length=1)]
    competencies: list[str] = []
    tier: Literal["Core", "Extension"] = "Core"

    @property
    def is_extension(self) -> bool:
        return self.tier == "Extension"


class Input(Spec):
    """How one input is drawn. Without a shape it is a single number."""

    description: str | None = field(name="about", default=None)
    type: InputType | None = None
    shape: list[int | str | Shape] | None = None  # one shape, or several to choose from
    dtype: Dtype | None = None
    range: Range | None = None
    scale: Range | None = None
    condition: Range | None = None
    rank: int | str | None = None
    eigenvalues: str | None = None
    structure: Structure | None = None
    sorted: bool | None = None
    choices: Annotated[list[Any], Meta(min_length=1)] | None = None
    value: Any = None
    function: str | None = None

    @property
    def shapes(self) -> list[Shape]:
        """The shapes to choose from. A single number has the one shape []."""
        nested = [shape for shape in self.shape or () if isinstance(shape, list)]
        return nested or [[size for size in self.shape or () if not isinstance(size, list)]]

    @property
    def explicit_fields(self) -> dict[str, Any]:
        """The values that the spec sets, by YAML key."""
        values = zip(self.__struct_encode_fields__, structs.astuple(self), strict=True)
        return {key: value for key, value in values if value is not None}

    @property
    def explicit_attributes(self) -> dict[str, Any]:
        """The values that the spec sets, by attribute name, as `structs.replace` takes them."""
        return {name: value for name, value in structs.asdict(self).items() if value is not None}

    @property
    def has_value_source(self) -> bool:
        """Whether any key says how to produce a value."""
        sources = (self.range, self.scale, self.choices, self.value, self.function)
        return any(source is not None for source in sources) or self.type is InputType.GENERATOR


CaseOverride = bool | float | Size | Input


class Output(Spec):
    """A part of the answer. Without `shape` or `labels`, it is whatever the reference gives."""

    name: str | None = None
    description: str = field(name="about", default="")
    shape: Shape | None = None
    labels: list[str] = []
    weight: Positive | None = None


class Returned(Output):
    """All that is returned: one value, a dict with these `keys`, or a plot."""

    keys: dict[str, Output] = {}
    type: Literal["plot"] | None = None


class Step(Output, kw_only=True):
    """One use of the object, such as `fit(X, y)`, `coef_` or `len(self)`."""

    expression: Text = field(name="do")


class GroupSpec(Spec):
    """Cases that earn marks together. Each hidden entry overrides sizes, inputs or `count`."""

    name: Text
    description: Text = field(name="about")
    practice: list[dict[str, Any]] = []
    hidden: Annotated[list[dict[str, CaseOverride]], Meta(min_length=1)] | None = None
    weight: Positive = 1
    raises: str | None = None

    @property
    def hidden_entries(self) -> list[dict[str, CaseOverride]]:
        """The `hidden` entries, or the default of four cases with no overrides."""
        return self.hidden or [{"count": 4}]


class ExpressionSpec(Spec):
    """An expression of the inputs and the answer, with what to tell the student about it."""

    value: Text
    message: Text = field(name="says")


class FollowThroughSpec(Spec):
    """`helper` is a call to another exercise; in `answer`, its name stands for its value."""

    helper: Text
    answer: Text


class ExerciseSpec(Renamable, kw_only=True):
    title: Text
    tags: Tags
    points: Positive
    statement: Text
    vary: Vary = {}
    cell: str = ""  # its key in the assignment's notebook
    skip_tests: list[str] = []  # of those in the notebook


class RubricItemSpec(Spec):
    """What an answer does to earn these points, or to lose them."""

    points: Annotated[float, Meta(ge=-10_000, le=10_000)]
    text: Text


class FreeTextSpec(ExerciseSpec, kw_only=True):
    """An exercise that is answered in words, and marked by a person."""

    rubric: Annotated[dict[str, RubricItemSpec], Meta(min_length=1)]
    model_answer: str = ""


class CodeReviewSpec(FreeTextSpec, kw_only=True):
    """Made from a coding exercise's `rubric`."""

    code_exercise_id: str = field(name="code_of")


class FunctionSpec(ExerciseSpec, kw_only=True):
    """An exercise that is answered by a function, a class or a variable computed from data."""

    signature: Text
    inputs: dict[str, Input] = {}
    returns: Returned | Annotated[list[Output], Meta(min_length=2)] | None = None
    changes: dict[str, Output] = {}
    steps: list[Step] = []
    data: dict[str, DataLayout] = {}
    mutable_arguments: bool | list[str] = field(name="may_change", default=False)
    rules: list[SourceRule] = []
    starter: str = ""
    groups: Annotated[list[GroupSpec], Meta(min_length=1)] = field(
        default_factory=lambda: [GroupSpec(name="ordinary", description="ordinary inputs")]
    )
    sizes: dict[str, Size] = {}
    require: str | None = None
    tolerance: Annotated[float, Meta(gt=0, lt=1)] = 1e-6
    min_scale: Bound = field(name="least_scale", default=0)
    compare: list[ExpressionSpec] = []
    hints: list[ExpressionSpec] = []
    forbid: list[DottedName] = []
    allow: list[DottedName] = []
    follow_through: FollowThroughSpec | None = None
    credit: Credit | None = None
    limits: Limits | None = None
    rubric: dict[str, RubricItemSpec] = {}
    tests: str = ""
    hidden_tests: str = ""
    modules: list[DottedName] = []


class SuiteSpec(ExerciseSpec, kw_only=True):
    """An exercise that is judged by ordinary tests: pytest or doctest files in solutions/."""

    tests: str = ""
    hidden_tests: str = ""
    modules: list[DottedName] = []  # the names under which the tests import the student's code
    starter: str = ""
    rules: list[SourceRule] = []
    forbid: list[DottedName] = []
    allow: list[DottedName] = []
    limits: Limits | None = None


class Option(Spec):
    """A wrong option says why it is wrong."""

    text: Text
    explanation: str = field(name="why", default="")


class WrongAnswer(Spec):
    answer: Any
    explanation: Text = field(name="why")


class IntegerRange(Spec):
    """A variable that takes the whole numbers from the first bound to the second."""

    integers: Annotated[list[int], Meta(min_length=2, max_length=2)]


VariableRange = Annotated[list[Finite], Meta(min_length=2, max_length=2)] | IntegerRange | None


class QuestionSpec(ExerciseSpec, kw_only=True):
    """An exercise that is answered by assigning a variable."""

    question: QuestionKind
    answer: Any
    explanation: Text
    options: dict[str, Option] = {}
    shuffle: bool = True
    wrong_answers: list[WrongAnswer] = field(name="wrong", default_factory=list)
    credit: Credit | None = None
    tolerance: Annotated[float, Meta(ge=0, le=1e300)] = DEFAULT_QUESTION_TOLERANCE
    variables: list[str] | dict[str, VariableRange] = []
    equivalence: Equivalence | None = None
    is_exact: bool = field(name="exact", default=False)


def sum_rubric_points(spec: FunctionSpec | FreeTextSpec) -> float:
    """Return the maximum score that the rubric of `spec` can give, ignoring deductions."""
    return round(sum(max(item.points, 0) for item in spec.rubric.values()), 4)
