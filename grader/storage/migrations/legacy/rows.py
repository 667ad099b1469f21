"""The rows of record.sqlite in formats 1 and 2, each of which is a JSON object.

`field(name=...)` states a stored key that differs from the attribute. Stored keys must not change:
users' files hold them. Named tuples, such as `Person`, are stored by position.
"""

from msgspec import Struct, field, structs

from grader.model.grades import RunChanges
from grader.model.lms import Lms
from grader.model.overrides import OverrideAction
from grader.model.people import Identity, Person
from grader.model.policy import AttemptSelection
from grader.model.results import (
    CodeExcerpt,
    ExerciseResult,
    FailureCause,
    GradingResult,
    Note,
    Status,
    Subtotal,
)
from grader.model.versions import AllocatedVersion


class LegacyCodeExcerpt(Struct):
    location: str = field(name="place")
    lines: tuple[tuple[int, str], ...]
    fault_line: int = field(name="marked")


class LegacyExerciseResult(Struct):
    """An exercise in the result JSON has these keys too."""

    id: str
    status: Status
    score: float | None
    max_score: float
    feedback: str
    is_extension: bool = field(name="extension", default=False)
    mistake: str = ""
    diagnosis: str = ""
    caused_by: str = ""
    behavior_digest: str = field(name="behaviour", default="")
    code: LegacyCodeExcerpt | None = None
    is_diagnosis_final: bool = field(name="is_settled", default=False)
    answer: str = ""
    line: int = 0
    repair: str = ""
    text: str = ""

    def to_model(self) -> ExerciseResult:
        fields = structs.asdict(self)
        fields["code"] = CodeExcerpt(**structs.asdict(self.code)) if self.code else None
        return ExerciseResult(**fields)


class LegacyNote(Struct):
    text: str
    needs_review: bool = field(name="needs_a_look", default=False)


class LegacyResult(Struct):
    exercises: list[LegacyExerciseResult]  # empty in format 2, which stores them by key
    fingerprint: str
    notes: list[LegacyNote] = []
    file: str | None = None
    curve: tuple[float, ...] = ()
    failure_cause: FailureCause | None = field(name="fault", default=None)
    failure_reason: str = field(name="reason", default="")
    submission_hash: str = ""
    grader_version: str = "0.2.0"
    version: str = ""
    stated_versions: tuple[str, ...] = field(name="stated", default=())
    matching_version: str = field(name="fits", default="")

    def to_model(self) -> GradingResult:
        fields = structs.asdict(self)
        fields["exercises"] = tuple(exercise.to_model() for exercise in self.exercises)
        fields["notes"] = tuple(Note(note.text, note.needs_review) for note in self.notes)
        return GradingResult(**fields)


class LegacyAttempt(Struct):
    submitter_key: str = field(name="sender")
    lms: Lms
    result: LegacyResult = field(name="marks")
    digest: str
    rank: int
    files_key: str = field(name="work", default="")  # "" if the files are not stored
    source_path: str = field(name="origin", default="")
    is_late: bool | None = field(name="late", default=None)
    submitted_at: str = field(name="submitted", default="")
    lms_attempt_number: int = field(name="serial", default=0)
    feedback_path: str = field(name="return_path", default="")
    manual_points: float | None = field(name="hand_points", default=None)
    is_manual_grading_done: bool = field(name="is_marking_done", default=False)


class LegacySubmitter(Struct, eq=False):
    """A person or group, as a download named them."""

    identity: Identity
    import_numbers: tuple[int, ...] = field(name="runs")


class LegacyRoster(Struct):
    current: list[Identity] = []  # the rows of the latest gradebook
    former: list[Identity] = []
    test_row_indices: list[int] = field(name="not_students", default=[])


class LegacyOverride(Struct):
    action: OverrideAction
    student_key: str = field(name="student")  # "" for the whole class
    reason: str
    exercise_id: str = field(name="exercise", default="")
    points: float = 0.0
    answer: str = ""
    attempt_number: int = field(name="attempt", default=0)
    submission_digest: str = field(name="digest", default="")
    original_score: float | None = field(name="earned", default=None)
    original_max_score: float = field(name="out_of", default=0.0)
    student_query: str = field(name="named", default="")
    author: str = ""
    created_at: str = field(name="made", default="")
    withdrawn_at: str = field(name="withdrawn", default="")


class LegacyManualGrade(Struct):
    exercise_id: str = field(name="exercise")
    rubric_item_ids: list[str] = field(name="items", default=[])
    comment_ids: list[str] = field(name="comments", default=[])
    remark: str = ""
    adjustment: float = 0.0
    author: str = ""
    created_at: str = field(name="made", default="")
    previous_revisions: "list[LegacyManualGrade]" = field(name="earlier", default=[])


class LegacyComment(Struct):
    exercise_id: str = field(name="exercise")
    text: str


class LegacyRubricChange(Struct):
    exercise_id: str = field(name="exercise")
    item_id: str = field(name="item")
    points: float
    text: str
    author: str
    spec_points: float | None = None
    spec_text: str | None = None


class LegacyPolicy(Struct):
    opens_at: float | None = field(name="opens", default=None)
    closes_at: float | None = field(name="closes", default=None)
    max_attempts: int | None = field(name="attempts", default=None)
    attempt_selection: AttemptSelection = field(name="counts", default=AttemptSelection.LAST)
    show_keys: bool = False


class LegacyExtension(Struct):
    closes_at: float | None = field(name="closes", default=None)
    extra_attempts: int = field(name="more_attempts", default=0)
    author: str = ""


class LegacyOwner(Struct):
    """The assignment and the course that a record belongs to."""

    slug: str = field(name="assignment")
    course_title: str = field(name="title")
    course_directory: str = field(name="folder")
    seed_digest: str = field(name="seed")


class LegacyGrade(Struct):
    """One student's grade, as the files last showed it."""

    student_keys: list[str] = field(name="keys")
    score: float | None
    max_score: float
    exercise_scores: dict[str, float | None] = field(name="exercises")
    subtotals: dict[str, Subtotal]
    is_set_by_hand: bool = field(name="by_hand")
    digest: str
    is_incomplete: bool = False


class LegacySnapshot(Struct):
    """The grades as the files last showed them."""

    slug: str = field(name="assignment")
    title: str
    course_title: str = field(name="course")
    mastery_threshold: float = field(name="mastery")
    outcomes: dict[str, str]
    competencies: dict[str, str]
    grades: list[LegacyGrade] = field(name="students")
    history: list[RunChanges] = []  # newest first


class LegacyManifest(Struct):
    """The generated files of an output directory."""

    checksums: dict[str, list[int]] = field(name="tables", default={})
    pages: dict[str, str] = {}


class LegacyExport(Struct):
    file_name: str = field(name="name")
    header: list[str]
    rows: list[list[str]]
    separator: str
    needs_bom: bool
    titles: list[str]
    column: str | None
    imported_at: str = field(name="given")
    unchanged_fractions: dict[int, float] = field(name="unchanged")  # by index of a student's row


class LegacySentScores(Struct):
    points: tuple[float, ...] = field(name="marks", default=())
    fractions: tuple[float, ...] = field(name="shares", default=())
    attempt_number: int = field(name="attempt", default=0)
    fingerprint: str = ""  # only a post by release 0.1.0 has one
    is_final: bool = field(name="final", default=False)
    comment_id: str = field(name="said", default="")
    was_visible: bool = field(name="seen", default=False)


class LegacyFetchedAttempts(Struct):
    numbers: dict[str, dict[int, int]] = field(name="attempts", default={})  # by destination, user


class LegacyAllocation(Struct):
    version: AllocatedVersion = field(name="given")


class LegacyVersionList(Struct):
    rows: list[tuple[Person, str]] = []


class LegacyIssuedVersions(Struct):
    version_ids: list[str] = field(name="stamps", default=[])


class LegacyDraft(Struct):
    fields: dict[str, list[str]] = {}
    edited_at: float | None = field(name="changed", default=None)  # None once it was dealt with


class LegacyUploader(Struct):
    identity: Identity


class LegacyUpload(Struct):
    """An upload that was acknowledged, and has no result yet."""

    uploader: LegacyUploader = field(name="account")
    files_key: str = field(name="work")
    submitted_at: float = field(name="submitted")
    source_path: str = field(name="origin", default="the service")
