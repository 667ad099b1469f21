"""Every solution and known mistake of both courses scores the same in WebAssembly and natively."""

import pytest

from grader.course.compile.assignment import compile_assignment, load_assignment_solutions
from grader.course.loader import Course
from grader.course.samples import generate_sample_source
from grader.engine.grading import Grader
from tests.support import ROOT, build_upload

SPECS_BY_ID = {
    specs.id: specs
    for course_root in (ROOT, ROOT / "docs/cookbook")
    for specs in Course(course_root).load_assignments()
}


def compute_verdicts(grader, uploads):
    """Return the id, status and score of each exercise, by the index of each of `uploads`."""
    return {
        index: tuple((item.id, item.status, item.score) for item in result.exercises)
        for index, result in grader.grade_all(uploads, jobs=1)
    }


@pytest.mark.parametrize("assignment_id", SPECS_BY_ID)
def test_wasm_and_landlock_give_the_same_verdicts(get_pool, assignment_id):
    specs = SPECS_BY_ID[assignment_id]
    choices = [{}]
    for exercise_id, solution in load_assignment_solutions(specs).items():
        names = [*solution.alternatives, *(mistake.id for mistake in solution.mistakes)]
        choices += [{exercise_id: name} for name in names]
    sources = [generate_sample_source(specs, choice) for choice in choices]
    uploads = [build_upload({"lab.py": source}) for source in sources]
    assignment = compile_assignment(specs)
    actual = compute_verdicts(Grader(assignment, get_pool("wasm")), uploads)
    expected = compute_verdicts(Grader(assignment, get_pool("landlock")), uploads)
    for index, choice in enumerate(choices):
        assert actual[index] == expected[index], choice
    assert 0 not in [score for _, _, score in expected[0]]
    assert len(set(expected.values())) > 3
