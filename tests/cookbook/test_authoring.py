"""Specs that the cookbook does not cover, and the errors for invalid ones."""

import pytest

import grader
from grader.engine.grading import Grader
from grader.errors import SpecError
from grader.model.assignment import serialize_assignment, strip_secrets
from tests.course.courses import write_exercise
from tests.support import grade_to_json, index_exercises

SPEC_HEADER = "title: T\ntags: {outcomes: [LO1]}\npoints: 4\nstatement: S\ncredit: {slip: 0}\n"
IMPORTS = "import numpy as np\nimport pytest\nfrom grader.authoring import *\n"
VECTOR_SPEC = "signature: f(x)\ninputs: {x: {shape: [3]}}\n"
NORMALIZE = "def f(x):\n    return x / np.linalg.norm(x)\n"
RETURN_PAIR = "def f(x):\n    return x, 2 * x\n"


@pytest.fixture
def compile_exercise(tmp_path):
    """Compile an assignment whose one exercise, `f`, has `spec` and `solution`."""

    def compile_exercise(spec, solution=""):
        write_exercise(tmp_path, "f", SPEC_HEADER + spec, IMPORTS + solution)
        return grader.load("a", tmp_path)

    return compile_exercise


@pytest.fixture
def create_grader(compile_exercise, pool):
    """Return a function that grades source on the exercise with `spec` and `solution`."""

    def create_grader(spec, solution=""):
        exercise_grader = Grader(compile_exercise(spec, solution), pool)

        def grade_source(source):
            result = grade_to_json(exercise_grader, f"import numpy as np\n{source}")
            return index_exercises(result)["f"]

        return grade_source

    return create_grader


@pytest.mark.parametrize(
    ("inputs", "correct", "incorrect"),
    [
        ("{x: {type: text, choices: [a b, 'Ab, c']}}", "x.upper().split()", "x.split()"),
        ("{x: {type: text, choices: [a b, Cd]}}", "x.title()", "x.title().lower()"),
        ("{x: {dtype: bool, shape: [5]}}", "bool(x[0] ^ x[1])", "bool(x[0] | x[1] | x[2])"),
        ("{x: {dtype: complex, shape: [3]}}", "np.vdot(x, x[::-1] * 1j)", "x @ x[::-1] * 1j"),
        (
            "{x: {type: dict, value: \"{'a': rng.rand(), 2: [1]}\"}}",
            "{'b': x['a'] * 1e-9, 'c': 1e3}",
            "{'b': x['a'] * 2e-6, 'c': 1e3}",
        ),
        ("{x: {type: set, shape: [6], dtype: int}}", "{abs(i) for i in x}", "x"),
        ("{x: {dtype: int, range: [25, 40]}}", "3**x", "3**x + 1"),
        ("{x: {dtype: int, range: [50, 90]}}", "[3**x, None]", "[3**x - 1, None]"),
        ("{x: {shape: [4]}}", "np.argsort(x) + 10**7", "np.argsort(-x) + 10**7"),
    ],
)
def test_values_of_each_type_are_compared(create_grader, inputs, correct, incorrect):
    grade = create_grader(f"signature: f(x)\ninputs: {inputs}", f"def f(x):\n    return {correct}")
    assert grade(f"def f(x):\n    return {correct}")["score"] == 4
    assert grade(f"def f(x):\n    return {incorrect}")["score"] < 4


def test_mutating_a_list_argument_gets_partial_credit(create_grader):
    spec = "signature: f(x)\ninputs: {x: {type: list, shape: [5]}}"
    grade = create_grader(spec, "def f(x):\n    return sorted(x)[2]")
    result = grade("def f(x):\n    x.sort()\n    return x[2]")
    assert result["score"] == 3
    assert "changes its argument `x`" in result["feedback"]


@pytest.mark.parametrize(
    ("assertion", "expected_text"),
    [
        (
            "assert answer @ answer == pytest.approx(1), f'{answer @ answer:.0f} is not 1.'",
            "4 is not 1.",
        ),
        ("assert answer == pytest.approx(expected, abs=1e-9)", "Say it."),
        ("np.testing.assert_allclose(answer, expected)", "Say it.\n    Not equal to tolerance"),
    ],
)
def test_check_can_use_pytest_and_numpy_assertions(create_grader, assertion, expected_text):
    check = f"@check\ndef c(answer, expected):\n    'Say it.'\n    {assertion}"
    grade = create_grader(VECTOR_SPEC, NORMALIZE + check)
    assert grade("def f(x):\n    return list(x / (x @ x) ** 0.5)")["score"] == 4
    assert expected_text in grade("def f(x):\n    return 2 * x / (x @ x) ** 0.5")["feedback"]


def test_check_message_does_not_reveal_a_hidden_case(create_grader):
    check = "@check\ndef c(x, answer):\n    'Fixed.'\n    assert answer.any(), f'Given {x}'"
    spec = (
        "signature: f(x)\ninputs: {x: {shape: [2000]}}\n"
        "groups: [{name: a, about: b, practice: [{x: np.ones(2000)}]}]"
    )
    grade = create_grader(spec, NORMALIZE + check)
    result = grade("def f(x):\n    return x * (x.std() == 0) + 0 * x")
    assert "Fixed." in result["feedback"]
    assert "Given" not in result["feedback"]


def test_broken_check_leaves_the_exercise_ungraded(create_grader):
    check = "@check\ndef c(answer):\n    assert abs(answer).max() <= 1, typo"
    grade = create_grader(VECTOR_SPEC, NORMALIZE + check)
    assert grade("def f(x):\n    return 99 * x")["score"] is None


@pytest.mark.parametrize(
    ("decorator", "is_in_kit"), [("@check", True), ("@check(secret=True)", False)]
)
def test_only_a_secret_check_is_omitted_from_the_kit(compile_exercise, decorator, is_in_kit):
    check = f"{decorator}\ndef c(answer):\n    assert answer.any(), 'sentinel'"
    assignment = strip_secrets(compile_exercise(VECTOR_SPEC, NORMALIZE + check))
    assert ("sentinel" in serialize_assignment(assignment)) == is_in_kit


def test_rules_and_checks_apply_to_the_source(create_grader):
    spec = "signature: f(n)\ninputs: {n: {dtype: int, range: [1, 30]}}\nrules: [recursion]"
    recursive = "def f(n):\n    return n and n + f(n - 1)\n"
    mutually_recursive = "def g(n):\n    return f(n)\n" + recursive.replace("+ f", "+ g")
    check = "@check\ndef short(source):\n    assert len(source.splitlines()) < 4, 'Be brief.'"
    grade = create_grader(spec, recursive + check)
    assert grade(recursive)["score"] == 4
    assert "calls itself" in grade("def f(n):\n    return n * (n + 1) // 2")["feedback"]
    assert "Be brief" in grade(mutually_recursive)["feedback"]


def test_slow_code_loses_one_group_and_is_not_reported_as_an_infinite_loop(create_grader):
    groups = "[{name: a, about: small}, {name: b, about: large, hidden: [{count: 1, n: 30000}]}]"
    spec = (
        "signature: f(x)\nsizes: {n: 4}\ninputs: {x: {shape: [n]}}\n"
        f"limits: {{seconds: 0.2}}\ngroups: {groups}"
    )
    grade = create_grader(spec, "def f(x):\n    return x.cumsum()")
    result = grade("def f(x):\n    return [sum(x[: i + 1]) for i in range(len(x))]")
    assert result["score"] == 2
    assert "too slow, not endless" in result["feedback"]


def test_answers_too_large_for_one_process_are_split_across_several(create_grader):
    groups = ", ".join(
        f"{{name: g{index}, about: large, hidden: [{{count: 1, n: 600}}]}}" for index in range(3)
    )
    spec = (
        "signature: f(x)\nsizes: {n: 2}\ninputs: {x: {shape: [n]}}\n"
        f"groups: [{{name: a, about: b}}, {groups}]"
    )
    grade = create_grader(spec, "def f(x):\n    return np.outer(x, x)")
    assert grade("def f(x):\n    return x[:, None] * x")["score"] == 4
    assert grade("def f(x):\n    return x[:500, None] * x[:500]")["score"] == 1


def test_exception_in_a_hint_does_not_affect_the_status(create_grader):
    hints = "hints: [{value: '[0][int(abs(answer).max() > 1)]', says: Hm.}]"
    grade = create_grader(VECTOR_SPEC + hints, NORMALIZE)
    assert grade("def f(x):\n    return np.exp(x) + 2")["status"] == "wrong"


@pytest.mark.parametrize(
    ("key", "answer", "expected_score"),
    [
        ("[n, N]", "(n, N)", 4),
        ("[n, N]", "(N, n)", 0),
        ("[n, N]", "n x N", 4),
        ("[m, n]", "M x N", 4),
    ],
)
def test_shape_is_case_sensitive_only_if_the_question_uses_both_cases(
    create_grader, key, answer, expected_score
):
    grade = create_grader(f"question: shape\nanswer: {key}\nexplanation: E")
    assert grade(f"f = {answer!r}")["score"] == expected_score


@pytest.mark.parametrize(
    ("spec", "solution", "expected_pattern"),
    [
        (
            VECTOR_SPEC + "returns: [{name: a}, {name: b}]\ncompare: [{value: a, says: S}]",
            RETURN_PAIR,
            "No `compare` mentions `b`",
        ),
        (
            "signature: f(x)\ninputs: {x: {shape: [3, 3], structure: symmetric, range: [0, 1]}}",
            NORMALIZE,
            "`range` would be ignored",
        ),
        (
            "signature: f(x)\ninputs: {x: {shape: [3], range: [5, 6], value: np.ones(3)}}",
            NORMALIZE,
            "`range` would be ignored",
        ),
        (
            "signature: f(x)\ninputs: {x: {shape: [3], range: [5, 6], structure: zero}}",
            NORMALIZE,
            "`range` would be ignored",
        ),
        (VECTOR_SPEC, "def f(x):\n    return object()", "returns a value of type object"),
        (
            VECTOR_SPEC + "returns: {shape: [3]}",
            "def f(x):\n    return {'a': len}",
            "returns a function",
        ),
        (VECTOR_SPEC + "returns: {keys: {a: {}}}", NORMALIZE, "a dict with this key"),
        (VECTOR_SPEC, "def f(x):\n    x += 1\n    return x", "list it in `may_change`"),
        (
            VECTOR_SPEC + "groups: [{name: a, about: b}, {name: c, about: d, raises: KeyError}]",
            NORMALIZE,
            "does not raise KeyError",
        ),
        (
            VECTOR_SPEC,
            NORMALIZE + "@check\ndef c(x, answer):\n    assert (answer == f(x)).all()",
            "would carry it into the kit",
        ),
        (VECTOR_SPEC, NORMALIZE + "@check\ndef c(y, answer):\n    pass", "cannot be given `y`"),
        (
            VECTOR_SPEC,
            NORMALIZE + "@check\ndef c(answer):\n    assert False, 'No.'",
            "reference itself is marked wrong",
        ),
        (VECTOR_SPEC + "returns: {type: plot}", NORMALIZE, "judged by a @check"),
        (VECTOR_SPEC + "starter: 'x = ('", NORMALIZE, "starter code is not Python"),
        (VECTOR_SPEC + "returns: [{name: a}, {name: a}]", RETURN_PAIR, "two are `a`"),
    ],
)
def test_invalid_exercise_is_rejected(compile_exercise, spec, solution, expected_pattern):
    with pytest.raises(SpecError, match=expected_pattern) as error:
        compile_exercise(spec, solution)
    assert "OpaqueValue(" not in str(error.value)


@pytest.mark.parametrize(
    ("spec", "solution", "expected_text"),
    [
        (
            VECTOR_SPEC,
            NORMALIZE + "@check\ndef c(answer):\n    assert answer @ answer < 2",
            "passes as all zeros",
        ),
        (
            VECTOR_SPEC + "rules: [no-loops]",
            "def f(x):\n    return [i for i in x]",
            "breaks a rule",
        ),
        (
            "signature: f(x, k=2)\ninputs: {x: {}}",
            "def f(x, k=2):\n    return k * x",
            "No hidden case passes `k`",
        ),
        (
            "signature: f(x, k=2)\ninputs: {x: {}, k: {range: [3, 9]}}",
            "def f(x, k=2):\n    return k * x",
            "leaves `k` to its default",
        ),
    ],
)
def test_verify_fails_on_weak_checks_violated_rules_and_untested_defaults(
    compile_exercise, tmp_path, spec, solution, expected_text
):
    compile_exercise(spec, solution)
    findings = grader.verify(course=tmp_path, seeds=2)
    assert any(expected_text in finding.message for finding in findings if finding.is_failure)


@pytest.mark.parametrize(
    ("content", "expected_text"),
    [
        ("a;b\n1;2\n", "its first line must be a,b"),
        ("a,b\n", "it has no data"),
        ("a,b\n1,2\n3\n", "the line '3' does not have 2 values"),
        ("a,b\n1,2\n3,n/a\n", "`b` cannot be made"),
    ],
)
def test_invalid_supplied_data_is_rejected_by_filename(
    compile_exercise, tmp_path, content, expected_text
):
    (tmp_path / "exercises/a/supplied").mkdir(parents=True)
    (tmp_path / "exercises/a/supplied/d.csv").write_text(content)
    spec = "signature: f\ninputs: {a: {shape: [2]}, b: {shape: [2]}}\ndata: {d.csv: [a, b]}"
    with pytest.raises(SpecError, match=rf":8: The supplied d\.csv .*: {expected_text}"):
        compile_exercise(spec, "def f(a, b):\n    return a @ b")


def test_hidden_inputs_over_the_limit_are_rejected_at_their_line(compile_exercise):
    spec = """signature: f(x)
inputs: {x: {shape: [900000]}}
groups: [{name: a, about: b, hidden: [{count: 100}]}]"""
    with pytest.raises(SpecError, match=r":8: .* more than 10,000,000 entries"):
        compile_exercise(spec, "def f(x):\n    return x[0]")
