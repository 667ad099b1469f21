"""Loading, scaffolding and verifying a course's specs."""

import json

import jsonschema
import pytest
import yaml

import grader
from grader.course.flow_style import format_flow_yaml
from grader.course.scaffold import create_exercise, generate_json_schema, init_course
from grader.course.specs import Input
from grader.errors import GraderError, SpecError
from grader.util.yaml_file import YamlFile
from tests.course.courses import create_course
from tests.support import LAB, ROOT, load_compiled, replace_in_file, run_grader

SPEC_PATH = "exercises/week-1/product.yaml"
SOLUTION_PATH = "solutions/week_1/product.py"


@pytest.fixture
def course(tmp_path):
    create_course(tmp_path)
    create_exercise(tmp_path, "week-1", "product", is_question=False)
    return tmp_path


def get_finding_text(course, kind="FAIL", seeds=3):
    """Return the joined messages of the findings of `kind` for `course`."""
    findings = grader.verify(course=course, seeds=seeds)
    return " ".join(finding.message for finding in findings if finding.kind == kind)


@pytest.mark.parametrize(
    ("old", "new", "expected_text"),
    [
        ("points: 2", "pionts: 2", "Did you mean `points`"),
        ("points: 2", "points: -2", "`points` is not valid"),
        ("points: 2", "points: 2,5", "with a point for decimals"),
        ("points: 2", "points:", "Give it a value"),
        ('"LO1"', "LO9", "Unknown outcome `LO9`"),
        ("signature: product(A, x)", "signature: product(A, z)", "Unknown input `z`"),
        ("signature: product", "signature: other", "`other(A, x)`"),
        ("sizes:", "title: Again\nsizes:", "already given on line 2"),
        ("x: {shape: [n]}", "x: {shape: [n], structure: round}", "`round`. Use one of: general,"),
        ("x: {shape: [n]}", "x: {shape: [n], range: [3, 1]}", "smaller number first"),
        ("x: {shape: [n]}", "x: {shape: [n], description: d}", "Unknown key `description`"),
        ("returns: {shape: [m]", "returns: {shape: [n]", "The reference returns"),
        ("x: [2, 1, -1]", "x: [2, 1]", "its shape is (2,)"),
        ("about: the product", "about: the product, a vector", "a comma ends a text"),
        ('["LO1"]', "LO1", "Put it in square brackets"),
        ("  A: {shape", "\tA: {shape", "not valid YAML"),
        ("about: a wide matrix", "raises: Oops\n    about: a wide matrix", "`Oops`"),
        ("sizes:", "follow_through: {helper: g(A), answer: g}\nsizes:", "`g(A)`"),
    ],
)
def test_invalid_spec_is_rejected_with_file_line_and_cause(course, old, new, expected_text):
    line = replace_in_file(course / SPEC_PATH, old, new)
    with pytest.raises(SpecError) as error:
        grader.load("week-1", course)
    assert str(error.value).startswith(f"{course / SPEC_PATH}:{line}: ")
    assert expected_text in str(error.value)


def test_yaml_scalars_avoid_the_conversions_of_yaml_1_1(tmp_path):
    (tmp_path / "a.yaml").write_bytes(b"\xef\xbb\xbfa: 1e-8\r\nb: no\r\nc: 007\r\nd: 1:30\r\n")
    assert YamlFile(tmp_path / "a.yaml").data == {"a": 1e-8, "b": "no", "c": "007", "d": "1:30"}


def test_input_is_formatted_with_its_yaml_keys():
    assert format_flow_yaml(Input(description="wide", rank=2)) == "{about: wide, rank: 2}"


@pytest.mark.parametrize(
    ("text", "expected_pattern"),
    [("[" * 10**5, "deeper than the limit|maximum nesting depth"), ("#" * 2**21, "limit of 1 MiB")],
    ids=["deep", "large"],
)
def test_spec_over_a_limit_is_rejected(tmp_path, text, expected_pattern):
    (tmp_path / "a.yaml").write_text(text)
    with pytest.raises(SpecError, match=expected_pattern):
        YamlFile(tmp_path / "a.yaml")


def test_newer_course_format_is_rejected(course):
    replace_in_file(course / "exercises/course.yaml", "format: 1", "format: 2\nnovelty: 1")
    with pytest.raises(SpecError, match="format 2"):
        grader.load("week-1", course)


def test_schema_accepts_every_bundled_spec_and_no_unknown_key():
    for path in (ROOT / "exercises").rglob("*.yaml"):
        schema_name = path.stem if path.stem in ("course", "assignment") else "exercise"
        validator = jsonschema.Draft202012Validator(json.loads(generate_json_schema(schema_name)))
        validator.validate(YamlFile(path).data)
        assert not validator.is_valid(YamlFile(path).data | {"pionts": 1})


def test_new_course_has_a_unique_seed_and_different_cases(tmp_path):
    seeds = set()
    for name in "ab":
        init_course(tmp_path / name, empty=False)
        seeds.add(yaml.safe_load((tmp_path / name / "exercises/course.yaml").read_text())["seed"])
    assert [len(seed) for seed in seeds] == [32, 32]
    new_case = grader.load(LAB, tmp_path / "a").exercises[0].hidden_cases[1]
    bundled_case = load_compiled().exercises[0].hidden_cases[1]
    assert (new_case.arguments[0] != bundled_case.arguments[0]).all()


def test_init_does_not_overwrite_a_course(course):
    with pytest.raises(GraderError, match=r"course\.yaml already exists"):
        init_course(course, empty=True)


def test_template_exercises_verify(course):
    create_exercise(course, "Week_1", "q_shape", is_question=True)
    findings = [finding for finding in grader.verify(course=course) if finding.kind != "note"]
    assert [(finding.kind, finding.subject) for finding in findings] == [
        ("ok", "week-1/product"),
        ("ok", "week-1/q_shape"),
    ]


def test_new_does_not_overwrite_an_exercise(course):
    process = run_grader("new", "week-1", "product", cwd=course)
    assert "product.yaml already exists" in process.stderr


def test_new_outside_a_course_suggests_init(tmp_path):
    assert "grader init" in run_grader("new", "a", "b", cwd=tmp_path).stderr


def write_least_squares_exercise(course, sizes, condition, tolerance=1e-6):
    """Replace the exercise `product` in `course` by a least squares fit with these settings."""
    (course / SOLUTION_PATH).write_text(
        "import numpy as np\ndef product(A, y):\n    return np.linalg.lstsq(A, y, rcond=None)[0]\n"
    )
    (course / SPEC_PATH).write_text(f"""
title: Fit
tags: {{outcomes: [LO1]}}
points: 1
signature: product(A, y)
statement: Fit.
tolerance: {tolerance}
sizes: {sizes}
inputs: {{A: {{shape: [m, n], condition: {condition}}}, y: {{shape: [m]}}}}
returns: {{shape: [n]}}
groups: [{{name: all, about: any, practice: [{{A: [[1, 2], [0, 1]], y: [1, 2]}}]}}]
""")


def test_verify_accepts_a_valid_exercise(course):
    write_least_squares_exercise(course, "{n: [2, 4], m: [5, 8]}", [1, 100])
    assert get_finding_text(course) == ""


def test_verify_fails_if_every_matrix_is_square(course):
    write_least_squares_exercise(course, "{n: [2, 4], m: n}", [1, 100])
    process = run_grader("verify", cwd=course)
    assert process.returncode == 1
    assert "all square" in process.stdout
    assert "`m` equals `n`" in process.stdout


def test_verify_fails_on_ill_conditioned_inputs_with_a_tight_tolerance(course):
    write_least_squares_exercise(course, "{n: [2, 4], m: [5, 8]}", [1e7, 1e8], 1e-10)
    assert "`all` is unfair" in get_finding_text(course)


@pytest.mark.parametrize(
    ("old", "new", "expected_text"),
    [
        ("np.dot(row, x) for", "np.dot(row, x) + 1 for", "`row_by_row` is marked wrong"),
        ("return A * x", "return A.dot(x)", "`entry-by-entry` can earn full marks"),
        (
            "@mistake()",
            '@mistake()\ndef twin(A, x):\n    "Hm."\n    return x * A\n@mistake()',
            "does not get its own diagnosis",
        ),
    ],
)
def test_verify_fails_on_a_mislabelled_solution(course, old, new, expected_text):
    replace_in_file(course / SOLUTION_PATH, old, new)
    assert expected_text in get_finding_text(course)


def test_verify_notes_surviving_mutants_and_uncovered_outcomes(course):
    replace_in_file(course / SOLUTION_PATH, "return A @ x", "return A @ x.T")
    replace_in_file(course / "exercises/course.yaml", "outcomes:", "outcomes:\n  LO2: More")
    notes = get_finding_text(course, kind="note", seeds=2)
    assert "`x` for `x.T`" in notes
    assert "covers LO2" in notes


def test_forbidden_calls_apply_to_alternative_solutions(course):
    replace_in_file(course / SPEC_PATH, "sizes:", "forbid: [numpy.dot, numpy.linalg]\nsizes:")
    assert "`row_by_row` is marked wrong" in get_finding_text(course)


def test_unknown_name_in_allow_is_rejected_at_its_line(course):
    replace_in_file(course / SPEC_PATH, "sizes:", "forbid: [numpy.linalg]\nsizes:")
    line = replace_in_file(course / SPEC_PATH, "sizes:", "allow: [numpy.linalg.nrom]\nsizes:")
    with pytest.raises(SpecError, match=rf":{line}: .*`numpy\.linalg\.nrom`"):
        grader.load("week-1", course)


@pytest.mark.parametrize("value", ["inf", "nan", "Infinity", '"1e999"'])
def test_non_finite_tolerance_is_rejected(course, value):
    create_exercise(course, "week-1", "q", is_question=True)
    path = course / "exercises/week-1/q.yaml"
    replace_in_file(path, "points: 1", f"points: 1\ntolerance: {value}")
    with pytest.raises(SpecError, match="`tolerance` is not valid"):
        grader.load("week-1", course)


@pytest.mark.parametrize("value", ["inf", "-inf", "nan"])
def test_non_finite_plot_data_is_rejected(course, value):
    plot = f"plot: {{title: T, data: {{x: [0, 1], y: [0, {value}]}}, curves: [grid]}}\ntitle:"
    replace_in_file(course / "exercises/week-1/assignment.yaml", "title:", plot)
    with pytest.raises(SpecError, match=r"assignment\.yaml:2: .* is not valid"):
        grader.load("week-1", course)
