"""An assignment's fingerprint covers what affects scores, and nothing else."""

import subprocess
from pathlib import Path

import pytest

from grader.course.compile import canonical_source
from grader.course.compile.fingerprint import compute_fingerprint
from grader.course.loader import Course
from tests.support import find_python, load_specs
from tests.term import Term

EXTRA_DEFINITION = "\n@{}\ndef adds(x):\n    return x + x\n\n\n@mistake("


def get_fingerprint(term):
    course = Course(term.course)
    return compute_fingerprint(course.load_assignment("vectors"), str(course.spec.seed))


@pytest.mark.parametrize(
    ("filename", "old", "new", "is_changed"),
    [
        ("double.yaml", "Return twice x.", "Give 2x.  ", False),
        ("double.yaml", "three entries", "any three", False),
        ("double.yaml", "points: 4", "# Four.\npoints: 4.0\ntolerance: 1e-6", False),
        ("double.yaml", "[LO1]", "[LO2]", False),
        ("q_rank.yaml", "Exactly one, why: One", "Always one, why: Either", False),
        ("assignment.yaml", "double, total", "total, double", False),
        ("assignment.yaml", "order:", "hand_in: Upload it.\norder:", False),
        ("course.yaml", "outcomes:", "mastery: 0.7\noutcomes:\n  LO3: New.", False),
        ("double.py", "You square", "You are squaring", False),
        ("double.py", "def double(x):", "def double(x: list) -> list:  # 2x\n    'Twice.'", False),
        ("double.py", "\n@mistake(", EXTRA_DEFINITION.format("also_right"), False),
        ("double.py", "\n@mistake(", EXTRA_DEFINITION.format("mistake()"), True),
        ("double.yaml", "points: 4", "points: 5", True),
        ("double.yaml", "[LO1]}", "[LO1], tier: Extension}", True),
        ("double.yaml", "[1, 3, 5]", "[1, 3, 6]", True),
        ("double.yaml", "name: ordinary", "name: usual", True),
        ("double.yaml", "points: 4", "points: 4\ntolerance: 1e-3", True),
        ("double.yaml", "points: 4", "points: 4\nlimits: {seconds: 1}", True),
        ("q_rank.yaml", "answer: a", "answer: b", True),
        ("course.yaml", "seed: 7", "seed: 8", True),
        ("double.py", "2 * x", "3 * x", True),
        ("double.py", "0.25", "0.5", True),
        ("double.py", "x**2", "x**3", True),
    ],
)
def test_edit_changes_fingerprint_only_if_it_affects_scores(
    tmp_path, filename, old, new, is_changed
):
    term = Term(tmp_path)
    original = get_fingerprint(term)
    term.edit_course(filename, old, new)
    assert (get_fingerprint(term) != original) == is_changed


@pytest.mark.parametrize(
    ("path", "is_changed"),
    [
        ("solutions/vectors/helper.py", True),
        ("solutions/vectors/data/points.csv", True),
        ("solutions/shared.py", True),
        ("solutions/unused.py", False),
        ("solutions/vectors/total.py~", False),
        ("solutions/next_week/f.py", False),
        ("exercises/next-week/f.yaml", False),
    ],
)
def test_new_file_changes_fingerprint_only_if_it_can_be_used(tmp_path, path, is_changed):
    term = Term(tmp_path)
    term.edit_course("total.py", "def total", "import shared\ndef total")
    original = get_fingerprint(term)
    term.write_file(f"course/{path}", "x = 1")
    assert (get_fingerprint(term) != original) == is_changed


def test_fingerprint_is_stable_across_releases(tmp_path):
    """If it changed, every stored result would appear to be for another assignment."""
    assert get_fingerprint(Term(tmp_path)) == "b8aea22e771e6135"


def test_fingerprint_hashes_yaml_keys_and_not_attribute_names(tmp_path):
    term = Term(tmp_path)
    term.edit_course("double.yaml", "points: 4", "points: 4\nmay_change: [x]\nleast_scale: 1")
    assert get_fingerprint(term) == "6d484c68297d9ed7"


def test_fingerprint_with_pools_and_rubrics_is_stable_across_releases():
    assert compute_fingerprint(load_specs("unit-5-exam"), "seed") == "985659e623c72660"


@pytest.mark.parametrize("python_version", ["3.10", "3.x"])
def test_canonical_source_is_the_same_under_every_python(python_version):
    sample = "class A:\n def f(s, *a, k=u''): return f'{a!r:>{k}}é{s}' 'x', {**k}, 1e9j, b''"
    module_source = Path(canonical_source.__file__).read_text("utf-8")
    program = f"{module_source}\nprint(canonicalize_source({sample.encode()!r}))"
    output = subprocess.check_output([find_python(python_version), "-c", program], text=True)
    assert output.strip() == canonical_source.canonicalize_source(sample.encode())
