"""The `diagnosis` ids in the result JSON, each with a model-written answer that gets it."""

import json

import pytest

import grader
from tests.support import ROOT

MATRIX = "{A: {shape: [m, n]}, B: {shape: [m, n]}}"
# By exercise: its inputs and outputs in YAML, and the body of its reference.
EXERCISES = {
    "product": (f"inputs: {MATRIX}\nreturns: {{shape: [m, n]}}", "return A * B"),
    "norms": (f"inputs: {MATRIX}\nreturns: {{shape: [m]}}", "return (A * B).sum(1)"),
    "rotate": (f"inputs: {MATRIX}\nreturns: {{shape: [m, n]}}", "return A + 1j * B"),
    "pair": (
        f"inputs: {MATRIX}\nreturns: [{{name: s, shape: [m, n]}}, {{name: p, shape: [m, n]}}]",
        "return A + B, A * B",
    ),
    "table": (
        f"inputs: {MATRIX}\nreturns: {{keys: {{s: {{shape: [m, n]}}, p: {{shape: [m, n]}}}}}}",
        "return {'s': A + B, 'p': A * B}",
    ),
    "update": (f"inputs: {MATRIX}\nchanges: {{A: {{shape: [m, n]}}}}", "A += B"),
    "sign": (
        f"inputs: {MATRIX}\nreturns: {{labels: [up, down]}}",
        "return 'up' if A[0, 0] > B[0, 0] else 'down'",
    ),
    "words": (f"inputs: {MATRIX}", "return [f'n{x:.1f}' for x in (A + B).ravel()]"),
    "phrase": (f"inputs: {MATRIX}", "return f'Sum is {(A + B).sum():.1f}'"),
}
MODEL_SOURCE = """\
class Model:
    def __init__(self, A):
        self.A = A
    def fit(self, B):
        self.total = self.A + B
        return self
"""
WORDS = "[f'n{x:.1f}' for x in (A + B).ravel()]"
# By diagnosis id: the exercise, and the body of a wrong answer to it.
FUNCTION_BODIES = {
    "argument-changed": ("product", "A *= B; return A"),
    "argument-ignored": ("product", "return np.sin(A) * 3 + A ** 3"),
    "conjugated": ("rotate", "return A - 1j * B"),
    "constant-answer": ("product", "return np.zeros(A.shape)"),
    "diagonal-matrix": ("norms", "return np.diag(np.sin(A + B).sum(1))"),
    "entrywise-function": ("product", "return np.exp(A * B)"),
    "extra-items": ("product", "return A * B, 'done'"),
    "imprecise": ("product", "return A * B + 1e-4 * np.sin(100 * A)"),
    "input-returned": ("product", "return A"),
    "items-missing-or-extra": ("words", f"return {WORDS}[1:]"),
    "key-missing": ("table", "return {'s': A + B}"),
    "leftover-raise": ("product", "raise NotImplementedError\n    return A * B"),
    "line-missing-or-extra": ("product", "return (A * B)[1:]"),
    "lines-off": ("product", "C = A * B; C[0] = np.sin(C[0] + 1); return C"),
    "not-a-dict": ("table", "return 3"),
    "not-a-tuple": ("pair", "return 3"),
    "not-finite": ("product", "return A * B * np.nan"),
    "not-in-place": ("update", "A = A + B"),
    "not-numbers": ("product", "return str(A * B)"),
    "nothing-returned": ("product", "A * B"),
    "only-one-line": ("product", "return (A * B)[0]"),
    "raises-ZeroDivisionError": ("product", "return 1 // 0"),
    "reduced": ("product", "return (A * B).sum()"),
    "right-values-wrong-shape": ("product", "return (A * B).ravel()"),
    "rounded": ("product", "return (A * B).round(2)"),
    "scrambled-layout": ("product", "return (A * B).T.ravel()"),
    "term-missing-or-extra": ("product", "return A * B + A"),
    "transposed": ("product", "return (A * B).T"),
    "unknown-label": ("sign", "return 'sideways'"),
    "wrong-factor": ("product", "return 3 * A * B"),
    "wrong-offset": ("product", "return A * B + 0.25"),
    "wrong-order": ("product", "return (A * B)[::-1]"),
    "wrong-shape": ("product", "return np.ones((9, 9, 2)) * A.sum() * B.sum()"),
    "wrong-sign": ("product", "return -A * B"),
    "wrong-text": ("phrase", "return f'sum is {(A + B).sum():.1f}'"),
    "wrong-type": ("words", f"return set({WORDS})"),
}
# By diagnosis id: the exercise, and a whole file.
SOURCES = {
    diagnosis: (exercise, f"import numpy as np\ndef {exercise}(A, B):\n    {body}\n")
    for diagnosis, (exercise, body) in FUNCTION_BODIES.items()
} | {
    "commented-out": ("product", "x = 1\n# def product(A, B):\n#     return A * B\n"),
    "near-miss-name": ("product", "def Product(A, B):\n    return A * B\n"),
    "nested": ("product", "def main():\n    def product(A, B):\n        return A * B\n"),
    "not-a-function": ("product", "product = 3\n"),
    "not-defined": ("product", "def product(A, B):\n    return A * * B )\n"),
    "self-not-returned": ("Model", MODEL_SOURCE.replace("return self", "pass")),
    "parameters": ("product", "def product(A):\n    return A\n"),
}
COOKBOOK_SOURCES = {"typed-in": ("slope", "slope = 1.5\n")}


def write_file(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, "utf-8")


def write_course(course):
    settings = {"format": 1, "title": "Sample", "seed": 7, "outcomes": {"LO1": "Compute."}}
    write_file(course / "exercises/course.yaml", json.dumps(settings))
    write_file(course / "exercises/lab/assignment.yaml", "title: Lab\nhelp: false\n")
    practice = (
        "{A: [[0.317, 2.713, -1.1], [3.9, 0.5, 1.3]], B: [[2.1, -1.3, 4.7], [1.7, 3.3, 6.1]]}"
    )
    for name, (spec, body) in EXERCISES.items():
        write_file(
            course / f"exercises/lab/{name}.yaml",
            f"title: Sample\ntags: {{outcomes: [LO1]}}\npoints: 1\nstatement: Compute it.\n"
            f"signature: {name}(A, B)\nsizes: {{m: [2, 3], n: [4, 6]}}\n{spec}\n"
            f"groups: [{{name: ordinary, about: any, practice: [{practice}]}}]\n",
        )
        write_file(course / f"solutions/lab/{name}.py", f"def {name}(A, B):\n    {body}\n")
    write_file(
        course / "exercises/lab/Model.yaml",
        "title: Sample\ntags: {outcomes: [LO1]}\npoints: 1\nstatement: Write it.\n"
        "signature: Model(A)\ninputs: {A: {shape: [3]}, B: {shape: [3]}}\n"
        "steps: [{do: fit(B)}, {do: total, shape: [3]}]\n",
    )
    write_file(course / "solutions/lab/Model.py", MODEL_SOURCE)


def grade_sources(sources, assignment, course, directory):
    """Return the `diagnosis` that each of `sources` gets, by the id that it is expected to get."""
    for diagnosis, (_, source) in sources.items():
        write_file(directory / f"{diagnosis}.py", source)
    diagnoses = {}
    for result in grader.grade(assignment, directory, course=course)["results"]:
        exercise_id = sources[result["student"]][0]
        (exercise,) = (item for item in result["exercises"] if item["id"] == exercise_id)
        diagnoses[result["student"]] = exercise.get("diagnosis")
    return diagnoses


def test_general_diagnosis_ids(tmp_path):
    write_course(tmp_path / "course")
    diagnoses = grade_sources(SOURCES, "lab", tmp_path / "course", tmp_path / "submissions")
    assert diagnoses == {diagnosis: diagnosis for diagnosis in SOURCES}


def test_diagnosis_ids_of_variables(tmp_path):
    diagnoses = grade_sources(COOKBOOK_SOURCES, "learning", ROOT / "docs/cookbook", tmp_path)
    assert diagnoses == {diagnosis: diagnosis for diagnosis in COOKBOOK_SOURCES}


@pytest.mark.parametrize(
    "diagnosis",
    [
        *("exception-missing", "faulty-helper", "follow-through", "in-another-file"),
        *("in-text-cell", "incomplete-choice", "malformed-answer", "other-randomness"),
        *("runs-text", "stops-the-watch", "wrong-form"),
    ],
)
def test_remaining_ids_are_literals(diagnosis):
    """These need a special exercise or upload, so only their spelling is checked here."""
    sources = (path.read_text("utf-8") for path in (ROOT / "grader/engine").rglob("*.py"))
    assert any(f'"{diagnosis}"' in source for source in sources)
