"""Compiling, releasing, verifying and grading an assignment that has versions."""

import re
import shutil
from copy import copy

import pytest
from msgspec import structs

from grader import grade, release
from grader.course.compile import assignment as compiler
from grader.course.compile.context import CompileContext
from grader.course.compile.fingerprint import compute_fingerprint
from grader.course.compile.kinds import get_exercise_handler
from grader.course.loader import Course
from grader.course.parameters import substitute_parameters
from grader.course.verify.checks import _verify_question, verify_course
from grader.errors import GraderError, SpecError
from grader.model.attempts import Attempt
from grader.model.grades import AssignmentGrades, Grade
from grader.model.lms import Lms
from grader.model.people import Person
from grader.model.results import ExerciseResult, FailureCause, GradingResult, Status
from grader.reports.versions import compare_versions
from tests.exams.support import (
    EXAM,
    build_correct_source,
    build_unversioned_source,
    get_kit_files,
    get_version,
    replace_version_id,
    sum_automatic_scores,
)
from tests.support import ROOT, build_kit, build_upload, load_compiled, load_specs, replace_in_file

LABELS = "ABCDEFGH"
SPEC_HEADER = "title: T\ntags: {outcomes: [LO1]}\npoints: 1\n"
NUMBER_SPEC = (
    SPEC_HEADER
    + "question: number\nstatement: Double <<a>>.\nanswer: <<2 * a>>\nexplanation: So.\n"
)
CHOICE_SPEC = SPEC_HEADER + (
    "question: choice\nstatement: Which?\nanswer: a\nexplanation: So.\n"
    "options: {a: {text: This}, b: {text: None of the above, why: It is.}}\n"
)
VARY = "vary: {a: [1, 2, 3]}\n"


def write_course(root, assignment="versions: 3\n", **exercises):
    """Write a course with one assignment, `quiz`, under `root`, and return it."""
    (root / "exercises/quiz").mkdir(parents=True)
    (root / "exercises/course.yaml").write_text(
        "format: 1\ntitle: C\nseed: s\noutcomes: {LO1: x, LO2: y}\n"
    )
    for name, text in (exercises | {"assignment": f"title: Q\n{assignment}"}).items():
        (root / f"exercises/quiz/{name}.yaml").write_text(text, "utf-8")
    return Course(root)


def test_each_upload_is_graded_in_its_own_version(grader):
    uploads = [build_upload({"a.py": build_correct_source(label)}) for label in LABELS]
    results = dict(grader.grade_all(uploads))
    for index, label in enumerate(LABELS):
        assert results[index].version == label
        assert sum_automatic_scores(results[index]) == 22


def test_versions_have_equal_points_and_different_keys():
    versions = list(load_compiled(EXAM).all_versions)
    assert {version.max_score for version in versions} == {30}
    assert len(versions[0].outcomes) == 7
    answers = {str(version.questions["q_best_residual"].key.answer) for version in versions}
    assert len(answers) == 4
    for pooled_id in ("q_slope_along", "q_slope_towards"):
        assert sum(pooled_id in version.questions for version in versions) == 4


@pytest.mark.parametrize(
    ("build_source", "allocated_label", "expected_label", "expected_reason"),
    [
        (lambda: build_unversioned_source("C"), "", "", "does not say which version"),
        (lambda: build_unversioned_source("C"), "C", "C", ""),
        (lambda: build_correct_source("C"), "B", "C", ""),
        (
            lambda: build_correct_source("C").replace("Version C", "Version B"),
            "C",
            "",
            "code was edited",
        ),
        (
            lambda: f"# version {get_version('B').version_id}\n{build_correct_source('C')}",
            "",
            "",
            "versions B and C",
        ),
        (
            lambda: f"# version {get_version('B').version_id}\n{build_correct_source('C')}",
            "C",
            "C",
            "",
        ),
        (lambda: "%PDF-1.4", "", "", "is a PDF"),
    ],
)
def test_version_is_never_guessed(
    grader, build_source, allocated_label, expected_label, expected_reason
):
    result = grader.grade(build_upload({"a.py": build_source()}), allocated_label)
    assert result.version == expected_label
    assert expected_reason in result.failure_reason
    if expected_label:
        assert sum_automatic_scores(result) == 22
    else:
        assert result.failure_cause is FailureCause.SUBMISSION


def test_matching_version_is_reported_only_for_code_of_another_version(grader):
    no_questions = dict.fromkeys(get_version("C").questions)
    source = replace_version_id(build_correct_source("C", **no_questions), "C", "D")
    assert grader.grade(build_upload({"a.py": source})).matching_version == "C"
    source = build_correct_source("C", **no_questions, shifted_design="shifted_after_tanh")
    source = source.replace("W - step", "W")
    assert grader.grade(build_upload({"a.py": source})).matching_version == ""


def test_one_submission_compiles_at_most_two_versions(monkeypatch, tmp_path):
    (tmp_path / "a.py").write_text(build_correct_source("F", q_eigenvalues=[0, 0]), "utf-8")
    compiled_labels = []
    compile_version = compiler._compile_version

    def record_and_compile(files, *arguments):
        compiled_labels.append(files.version.label)
        return compile_version(files, *arguments)

    monkeypatch.setattr(compiler, "_compile_version", record_and_compile)
    grade(EXAM, tmp_path / "a.py", course=ROOT, out=tmp_path / "results")
    assert compiled_labels == ["A", "F"]


def test_kit_contains_no_other_version_rubric_or_key():
    kit_files = get_kit_files("B")
    contents = [content for name, content in kit_files.items() if "/grader/" not in name]
    kit_text = b"\n".join(contents).decode()
    (excluded_id,) = load_specs(EXAM).versions["B"].excluded_exercise_ids
    secrets = [get_version(label).version_id[2:] for label in LABELS if label != "B"]
    secrets += [excluded_id, "bundled-course"]
    secrets += ["Identifies the training loss", "With the hidden units frozen"]
    key = get_version("B").questions["q_critical_point"].key
    for field in ("version_parameters", "original_letters"):
        assert hasattr(key, field)
        secrets.append(f'"{field}"')
    assert get_version("B").version_id in kit_text
    assert [secret for secret in secrets if secret in kit_text] == []
    for name in ("unit_5_exam.py", "unit_5_exam.ipynb", "handout.html"):
        assert b"<<" not in kit_files[name]
        assert b"&lt;&lt;" not in kit_files[name]


def test_homework_kit_contains_no_exam_exercise():
    assert b"why_it_diverges" not in build_kit()["_checker/assignment.json"]


def test_version_id_changes_only_with_the_parameters_that_students_see(tmp_path):
    for directory in ("exercises", "solutions"):
        shutil.copytree(ROOT / directory, tmp_path / directory)

    def edit_spec(name, old, new):
        """Edit the spec `name`, and return version C's id and the assignment's fingerprint."""
        replace_in_file(tmp_path / "exercises" / EXAM / f"{name}.yaml", old, new)
        files = Course(tmp_path).load_assignment(EXAM)
        fingerprint = compute_fingerprint(files, "s")
        assert fingerprint == compute_fingerprint(files.get_version("E"), "s")
        return files.versions["C"].version_id, fingerprint

    original_id = get_version("C").version_id
    original_fingerprint = compute_fingerprint(load_specs(EXAM), "s")
    version_id, fingerprint = edit_spec("q_slope_towards", "You set off", "You start")
    assert version_id == original_id
    assert fingerprint == original_fingerprint
    version_id, fingerprint = edit_spec("q_slope_towards", "<<g @ step / 10>>", "<<g @ step / 20>>")
    assert version_id == original_id
    assert fingerprint != original_fingerprint
    for name, old, new, is_visible in [
        ("q_descent_step", "gradient: 2 *", "gradient: 3 *", False),
        ("q_eigenvalues", "S: low * np", "S: low*np", False),
        ("q_eigenvalues", "S: low*np", "S: 2*low*np", True),
        ("q_critical_point", "r: -(2 * p * x + y)", "r: -(2 * p * x + y) + 0.5", True),
    ]:
        version_id, _ = edit_spec(name, old, new)
        assert (version_id != original_id) == is_visible
        if is_visible:
            edit_spec(name, new, old)
    version_id, _ = edit_spec("assignment", "versions: 8", "versions: 9")
    assert version_id == original_id
    version_id, _ = edit_spec("assignment", "[0.75, 1, 1.25, 1.5, 1.75, 2, 2.25, 2.5]", "[3, 4]")
    assert version_id != original_id


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [("q", "[1, 2, 3]", "[4, 5, 6]"), ("q", "c: 2", "c: 3"), ("assignment", "k: 7", "k: 8")],
)
def test_release_does_not_overwrite_kits_with_other_parameters(tmp_path, file, old, new):
    question = NUMBER_SPEC.replace("Double <<a>>", "Double <<b:+>>")
    vary = "vary: {a: [1, 2, 3], c: 2, b: a * c}\n"
    write_course(
        tmp_path, "versions: 2\nvary: {k: 7}\nintroduction: Take <<k>>.\n", q=question + vary
    )
    kits = tmp_path / "kits"
    release("quiz", kits, course=tmp_path)
    handout = (kits / "A/handout.html").read_bytes()
    replace_in_file(tmp_path / f"exercises/quiz/{file}.yaml", old, new)
    with pytest.raises(GraderError, match=r"other numbers than .*kits has for version A, B"):
        release("quiz", kits, course=tmp_path)
    assert (kits / "A/handout.html").read_bytes() == handout
    replace_in_file(tmp_path / f"exercises/quiz/{file}.yaml", new, old)
    replace_in_file(tmp_path / "exercises/quiz/q.yaml", "Double", "Take twice")
    assert release("quiz", kits, course=tmp_path)


@pytest.mark.parametrize("seed", range(10))
def test_exam_questions_verify_under_other_seeds(seed):
    course = copy(load_specs(EXAM).course)
    course.spec = structs.replace(course.spec, seed=seed)
    for files in map(course.load_assignment(EXAM).get_version, LABELS):
        for exercise_file in files.exercises:
            if exercise_file.id.startswith("q_"):
                context = CompileContext(files, {}, "", {}, None)
                question = get_exercise_handler(exercise_file).compile(context)
                assert next(_verify_question(question))[0] == "ok", exercise_file.id


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        ({"statement": "x <<a:+>>, <<0.1 + 0.2>>, <<v / 2>>"}, {"statement": "x - 3, 0.3, (1, 2)"}),
        ({"text": "<<a>>"}, {"text": "-3"}),
        ({"value": "<<a>> ** 2"}, {"value": "(-3) ** 2"}),
        ({"answer": ["<<a < 0>>", "<<v @ v>>"]}, {"answer": [True, 20]}),
    ],
)
def test_parameter_format_depends_on_the_key(data, expected):
    assert substitute_parameters(data, {"a": -3, "v": [2, 4]}) == expected


@pytest.mark.parametrize(
    ("assignment", "exercises", "pattern"),
    [
        ("", {"q": VARY + NUMBER_SPEC}, r"q.yaml:1: `vary` needs `versions"),
        (
            "versions: 2\n",
            {"q": VARY + NUMBER_SPEC.replace("2 * a", "b")},
            r"q.yaml:7: `b` is not one of",
        ),
        ("versions: 2\n", {"q": NUMBER_SPEC}, r"q.yaml:5: `a` is not one of"),
        ("versions: 2\n", {"q": "vary: {a: [1], require: a > 1}\n" + NUMBER_SPEC}, "No draw"),
        ("versions: 2\n", {"q": "vary: {a: [0], b: 1 / a}\n" + NUMBER_SPEC}, "ZeroDivisionError"),
        ("versions: 2\n", {"q": VARY + NUMBER_SPEC.replace("s: 1", "s: <<a>>")}, "worth the same"),
        ("versions: 2\n" + VARY, {"q": VARY + NUMBER_SPEC}, "taken in assignment.yaml"),
        ("versions: 2\npools: [{from: [q, p]}]\n", {"q": CHOICE_SPEC}, "Unknown exercise `p`"),
        (
            "versions: 2\npools: [{from: [q, p]}]\n",
            {"q": CHOICE_SPEC, "p": CHOICE_SPEC.replace("LO1", "LO2")},
            "differ in their outcomes",
        ),
        (
            "versions: 2\npools: [{from: [q, p]}]\n",
            {"q": CHOICE_SPEC, "p": CHOICE_SPEC.replace("points: 1", "points: 2")},
            "differ in their points",
        ),
        (
            "",
            {"w": SPEC_HEADER + "statement: Why?\nrubric: {x: {points: 0.5, text: So.}}\n"},
            "only 0.5 of the 1",
        ),
    ],
)
def test_invalid_spec_is_rejected_with_its_location(tmp_path, assignment, exercises, pattern):
    with pytest.raises(SpecError, match=pattern):
        write_course(tmp_path, assignment, **exercises).load_assignment("quiz")


@pytest.mark.parametrize(
    ("exercises", "expected_failure"),
    [
        ({"q": VARY + NUMBER_SPEC}, ""),
        ({"q": "vary: {a: [1, 2]}\n" + NUMBER_SPEC}, "earn full marks in another"),
        ({"q": VARY + NUMBER_SPEC, "p": CHOICE_SPEC}, "`of the above` may mislead"),
        ({"q": VARY + NUMBER_SPEC, "p": CHOICE_SPEC + "shuffle: false\n"}, ""),
    ],
)
def test_verify_compares_versions(tmp_path, exercises, expected_failure):
    findings = verify_course(write_course(tmp_path, **exercises), "quiz", 1)
    failures = [finding.message for finding in findings if finding.is_failure]
    assert len(failures) == (1 if expected_failure else 0)
    assert expected_failure in "".join(failures)


def test_verify_rejects_an_alternative_solution_that_ignores_the_version(tmp_path):
    spec = (
        SPEC_HEADER
        + "signature: f(x)\nstatement: Scale by <<a>>.\ninputs: {x: {}}\nreturns: {shape: []}\n"
    )
    course = write_course(tmp_path, f=VARY + spec)
    (tmp_path / "solutions/quiz").mkdir(parents=True)
    (tmp_path / "solutions/quiz/f.py").write_text(
        "from grader.authoring import also_right, check, varied\n"
        "def f(x): return x * varied.a\n@also_right\ndef twice(x): return x + x\n"
        "@check\ndef scaled(answer, x): assert abs(answer - varied.a * x) < 1e-9\n"
    )
    messages = [finding.message for finding in verify_course(course, "quiz", 1)]
    versions = course.load_assignment("quiz").versions
    expected_labels = {
        label for label, version in versions.items() if version.exercise_parameters["f"]["a"] != 2
    }
    assert len(expected_labels) == 2
    reported_labels = {
        re.search(r"ersion ([A-Z])\b", message)[1] for message in messages if "`twice`" in message
    }
    assert reported_labels == expected_labels


def test_examples_in_the_manual_verify(tmp_path):
    page = (ROOT / "docs/exams.md").read_text("utf-8").replace("U5-LO6", "LO2").replace("U5-", "")
    assignment, question, free_text = re.findall(r"```yaml\n(.*?)```", page, re.S)
    course = write_course(tmp_path, assignment.partition("\n")[2], least=question, why=free_text)
    findings = verify_course(course, "quiz", 1)
    assert len(findings) >= 3
    assert [finding for finding in findings if finding.is_failure] == []


def build_grade(label, failed_count):
    """Return a grade in version `label` whose first `failed_count` exercises score 0."""
    exercises = []
    for index, exercise in enumerate(get_version(label).exercises):
        if exercise.is_manual:
            status, score = Status.AWAITING_MANUAL_GRADE, None
        else:
            status, score = Status.PARTIAL, 0 if index < failed_count else exercise.points
        exercises.append(ExerciseResult.from_exercise(exercise, status, score, ""))
    result = GradingResult(tuple(exercises), "", version=label)
    attempt = Attempt("", Lms.DIRECTORY, result, "", 1)
    return Grade.from_result(load_compiled(EXAM), result, Person(""))._replace(attempt=attempt)


def test_version_comparison_flags_only_a_significant_outlier():
    grades = []
    for label in LABELS:
        failed_counts = [5, 6] if label == "C" else [0, 1]
        grades += [build_grade(label, failed_count) for failed_count in failed_counts * 3]
    class_grades = AssignmentGrades(load_compiled(EXAM), Lms.DIRECTORY, grades, 30, [])
    rows, exercises = compare_versions(class_grades)
    assert [row.label for row in rows if row.is_outlier] == ["C"]
    assert rows[0].mean == pytest.approx(20 / 22)
    assert rows[0].exercise_means["shifted_design"] == 0.5
    assert "q_best_residual" not in [exercise.id for exercise in exercises]


def test_expression_reads_only_the_parameters_that_it_names():
    class NonIterableDict(dict):
        def items(self):
            raise AssertionError("every parameter was read")

    parameters = NonIterableDict(a=[1], b=[2])
    assert substitute_parameters("<<[2 * a for _ in range(2)]>>", parameters) == [[2], [2]]
