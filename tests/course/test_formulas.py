"""Formulas under `vary` give the same numbers in every run, and no round-off."""

import pytest

from grader.course.formulas import evaluate_formula
from grader.course.parameters import substitute_in_prose
from grader.errors import SpecError
from tests.exams.test_versions import write_course

QUESTION = """
title: Sum
tags: {outcomes: [LO1]}
points: 1
vary: {%s}
question: number
statement: Add the entries of <<v>>.
answer: <<v.sum()>>
explanation: Add them.
"""


def draw_vectors(root, vary):
    """Return the id and the vector `v` of each version of a question that has `vary`."""
    files = write_course(root, q_sum=QUESTION % vary).load_assignments()[0]
    versions = files.versions.values()
    return {version.version_id: version.exercise_parameters["q_sum"]["v"] for version in versions}


def test_rng_draws_the_same_distinct_values_in_every_run(tmp_path):
    vary = "v: 'rng.integers(1, 9, 3)', require: v.sum() > 12"
    vectors = draw_vectors(tmp_path / "first", vary)
    assert vectors == draw_vectors(tmp_path / "second", vary)
    assert len({tuple(vector) for vector in vectors.values()}) == 3
    assert min(map(sum, vectors.values())) > 12


def test_version_id_changes_with_a_drawn_value(tmp_path):
    small = draw_vectors(tmp_path / "small", "v: 'rng.integers(1, 9, 3)', require: v.sum() < 9")
    large = draw_vectors(tmp_path / "large", "v: 'rng.integers(1, 9, 3)', require: v.sum() > 18")
    assert not small.keys() & large.keys()


@pytest.mark.parametrize(
    "formula",
    [
        "np.random.randint(1, 9, 3)",
        "np.random.default_rng().integers(1, 9, 3)",
        "np.random.RandomState(None).rand(3)",
        "np.random.default_rng(np.random.randint(9)).random(3)",
        '[__import__("random").random()]',
        '[hash("a")]',
    ],
)
def test_unseeded_formula_is_refused_at_its_line(tmp_path, formula):
    with pytest.raises(SpecError, match=r"q_sum.yaml:\d+.*each run"):
        draw_vectors(tmp_path, f"v: '{formula}'")


def test_explicitly_seeded_generator_is_accepted():
    assert evaluate_formula("np.random.RandomState(a).randint(100)", {"a": 0}) == 44


def test_rng_is_refused_in_a_placeholder():
    with pytest.raises(ValueError, match="only under `vary`"):
        substitute_in_prose("<<rng.integers(9)>>", {"a": 1})


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("np.cos(np.pi / 2)", "0"),
        ("np.sin(np.pi)", "0"),
        ("0.1 + 0.2 - 0.3", "0"),
        ("np.sqrt(a) ** 2 - a", "0"),
        ("[1, np.cos(np.pi / a)]", "(1, 0)"),
        ("latex([np.cos(np.pi / a), 1])", r"\begin{bmatrix} 0 \\ 1 \end{bmatrix}"),
        ("2.0 ** -52", "2.22044604925e-16"),
        ("np.exp(-40)", "4.24835425529e-18"),
        ("tiny / 3 + a * tiny", "2.33333333333e-20"),
        ("[1, tiny + tiny]", "(1, 2e-20)"),
    ],
)
def test_round_off_is_zero_and_small_numbers_are_kept(formula, expected):
    assert substitute_in_prose(f"<<{formula}>>", {"a": 2, "tiny": 1e-20}) == expected
