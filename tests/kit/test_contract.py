"""How a stub and its contract describe inputs and outputs."""

import numpy as np

import grader
from grader.course.loader import Course
from grader.kit.prompts import AssignmentRenderer
from grader.model.assignment import strip_secrets
from tests.course.courses import create_course

SPEC_HEADER = "title: T\ntags: {outcomes: [LO1]}\npoints: 1\nstatement: Do it.\n"


def build_prompt(root, spec, reference):
    """Return the prompt of an exercise `f` with `spec` and `reference`, in a course at `root`."""
    create_course(root)
    files = {
        "exercises/a/assignment.yaml": "title: A",
        "exercises/a/f.yaml": SPEC_HEADER + spec,
        "solutions/a/f.py": reference,
    }
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    assignment = strip_secrets(grader.load("a", root))
    return AssignmentRenderer(Course(root).load_assignment("a"), assignment).prompts[0]


def test_types_include_none_if_a_case_has_it(tmp_path):
    spec = """
signature: f(xs, above=None)
sizes: {n: [1, 4]}
inputs: {xs: {type: list, shape: [n], dtype: int}, above: {dtype: int}}
groups:
  - name: ordinary
    about: lists
    practice: [{xs: [1, 2], above: 5}, {xs: [1, 2]}]
"""
    reference = "def f(xs, above=None):\n    return next((x for x in xs if x > (above or 0)), None)"
    prompt = build_prompt(tmp_path, spec, reference)
    assert prompt.header == "def f(xs: list, above: int | None = None) -> int | None:"
    assert "above: an integer, or None\nReturns: an integer or None\n" in prompt.contract
    assert "xs = [1, 2]\n    above = 5" in prompt.contract


def test_a_generated_example_is_not_degenerate(tmp_path):
    spec = """
signature: f(A)
sizes: {m: [1, 3], n: [1, 3]}
inputs: {A: {shape: [m, n], dtype: int}}
groups: [{name: ordinary, about: matrices, hidden: [{count: 20}]}]
"""
    contract = build_prompt(tmp_path, spec, "def f(A):\n    return A.T").contract
    example = contract.partition("Example:")[2]
    matrix_source = example.partition("A = ")[2].partition("f(A)")[0].strip()
    assert min(eval(matrix_source, {"np": np}).shape) > 1


def test_a_class_stub_has_every_method_that_its_steps_call(tmp_path):
    spec = """
signature: f()
inputs: {a: {}, b: {}}
steps: [{do: add(a)}, {do: add(b)}, {do: len(self)}, {do: "self[0] + self.last()"}, {do: a in self}]
"""
    reference = "class f(list):\n    add = list.append\n    def last(self): return self[-1]"
    body = build_prompt(tmp_path, spec, reference).body
    assert [line for line in body.split("\n") if "def" in line] == [
        "def __init__(self):",
        "def add(self, a):",
        "def __len__(self):",
        "def __getitem__(self, index):",
        "def last(self):",
        "def __contains__(self, item):",
    ]
