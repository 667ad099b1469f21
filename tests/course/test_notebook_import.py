"""`grader new --from`, and the kit of an assignment that has a source notebook."""

import json

import nbformat
import pytest

from grader.course.loader import Course
from grader.errors import GraderError
from tests.course.notebooks import (
    NBGRADER_CELLS,
    PNG_BASE64,
    build_kit,
    create_cell,
    create_markdown,
    create_nbgrader_cell,
    create_output,
    get_points,
    import_into_course,
    list_kit_sources,
    load_lab,
    write_nbgrader_source,
    write_notebook,
)

SOLUTION = "### BEGIN SOLUTION\n{}\n### END SOLUTION"


@pytest.fixture(scope="module")
def nbgrader_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("nbgrader")
    import_into_course(directory, write_nbgrader_source(directory))
    return directory


@pytest.fixture(scope="module")
def kit(nbgrader_directory):
    return build_kit(nbgrader_directory)


def import_cells(directory, cells, **metadata):
    return import_into_course(directory, write_notebook(directory / "a.ipynb", cells, **metadata))


def get_kit_text(kit):
    """Return all files of `kit` but the checker's code, which is the grader's own."""
    return b"\0".join(data for name, data in kit.items() if "/grader/" not in name).decode("latin1")


def test_each_exercise_gets_a_short_spec_with_its_points(nbgrader_directory):
    assert get_points(load_lab(nbgrader_directory)[1]) == {"factor": 3.5, "total": 1, "why": 3}
    lines = (nbgrader_directory / "course/exercises/lab/factor.yaml").read_text().splitlines()
    assert lines[1:] == [
        "title: Factor it",
        "tags: {outcomes: [LO1]}",
        "points: 3.5",
        "cell: cell-0a1b",
    ]


def test_student_notebook_keeps_every_other_cell_in_order(kit):
    nbformat.validate(nbformat.reads(kit["lab.ipynb"].decode(), 4))
    expected = [NBGRADER_CELLS[index]["source"] for index in (0, 1, 2, 4, 6, 8, 9, 11)]
    sources = list_kit_sources(kit)
    assert [source for source in sources if source in expected] == expected
    assert sources[sources.index("assert R.shape == (2, 2)") + 1] == 'selfcheck("factor")'
    assert PNG_BASE64 in kit["lab.ipynb"].decode()
    assert {"b.csv", "helpers.py", "figures/axes.png"} <= kit.keys()
    assert "marks.csv" not in kit


@pytest.mark.parametrize("secret", ["reduced", "identity", "add.reduce", "preserves", "STORED"])
def test_kit_has_no_secret(kit, secret):
    assert secret not in get_kit_text(kit)


def test_handout_has_the_lesson_with_its_figures(kit):
    page = kit["handout.html"].decode()
    assert page.count('src="data:image/png;base64,') == 2
    assert "<math>" in page
    texts = ["Least squares", "b = load()", "def factor", "assert total", "That is all."]
    assert sorted(texts, key=page.index) == texts


def test_lesson_cannot_break_its_page(tmp_path):
    html = "<style>p { display: none }</style></section><form><div onclick='f()'>Text $\\frac{$"
    import_into_course(
        tmp_path, write_nbgrader_source(tmp_path, [create_markdown(html), *NBGRADER_CELLS])
    )
    lesson = build_kit(tmp_path)["handout.html"].decode().split('<div class="lesson">')[1]
    assert lesson.startswith("<div>Text $\\frac{$</div>")


def test_metadata_and_attachments_of_a_solution_are_not_released(tmp_path):
    answer = create_markdown(
        "Prove it.\n" + SOLUTION.format("![](attachment:proof.png) ![](proof.svg)"),
        attachments={"proof.png": {"image/png": PNG_BASE64}},
        metadata={"backup": "SECRET"},
    )
    (tmp_path / "proof.svg").write_text("SECRET")
    import_cells(tmp_path, [answer], widgets={"state": "SECRET"})
    text = get_kit_text(build_kit(tmp_path))
    assert "Prove it." in text
    assert "SECRET" not in text
    assert PNG_BASE64 not in text


def test_edit_to_the_source_reaches_the_next_kit(tmp_path):
    path = import_into_course(tmp_path, write_nbgrader_source(tmp_path)).source_path
    fingerprint = load_lab(tmp_path)[1].fingerprint
    (path.parent / "new.png").write_bytes(b"new")
    path.write_text(path.read_text().replace("That is all.", "![](new.png)").replace("STORED", ""))
    assert build_kit(tmp_path)["new.png"] == b"new"
    assert load_lab(tmp_path)[1].fingerprint == fingerprint
    path.write_text(path.read_text().replace("1.5e-9", "1e-3"))
    assert load_lab(tmp_path)[1].fingerprint != fingerprint


def test_source_inside_the_course_is_not_copied(tmp_path):
    path = write_nbgrader_source(tmp_path / "course")
    assert import_into_course(tmp_path, path).source_path == path
    assert "b.csv" in build_kit(tmp_path)


def test_new_exercise_needs_a_spec_and_a_second_import_adds_only_that(tmp_path):
    path = import_into_course(tmp_path, write_nbgrader_source(tmp_path)).source_path
    added = create_nbgrader_cell("Because.", "more", "markdown", solution=True, points=2)
    write_notebook(path, [*NBGRADER_CELLS, added])
    with pytest.raises(GraderError, match=r"`more` .* has no spec"):
        load_lab(tmp_path)
    assert list(import_into_course(tmp_path, path).exercises) == ["more"]
    assert load_lab(tmp_path)[1].max_score == 9.5
    with pytest.raises(GraderError, match="already reads"):
        import_into_course(tmp_path, write_nbgrader_source(tmp_path))


def test_one_exercise_can_be_imported_by_name(tmp_path):
    import_into_course(tmp_path, write_nbgrader_source(tmp_path), "factor")
    assert get_points(load_lab(tmp_path)[1]) == {"factor": 3.5}
    assert "add.reduce" not in get_kit_text(build_kit(tmp_path))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (json.dumps({"cells": [create_cell("a = 1\n# SOLN\nb = 2")]}), "cell 1, line 2: `SOLN`"),
        (json.dumps({"cells": [create_cell("a = 1")]}), "has no exercise"),
        (json.dumps({"cells": [create_cell("# BEGIN SOLUTION", "raw")]}), "no `END SOLUTION`"),
        (json.dumps({"cells": [create_nbgrader_cell("", "a", points="x")]}), "Points must be"),
        ('{"cells": [', "not a notebook of format 4"),
    ],
)
def test_invalid_source_stops_the_import(tmp_path, content, message):
    (tmp_path / "a.ipynb").write_text(content)
    with pytest.raises(GraderError, match=message):
        import_into_course(tmp_path, tmp_path / "a.ipynb")
    assert not Course(tmp_path / "course").exercise_ids
    assert not (tmp_path / "course/notebooks").exists()


def test_files_that_only_secret_code_uses_are_withheld(tmp_path):
    for name in ("input.csv", "output.csv", "truth.csv", "fast.py"):
        (tmp_path / name).write_text("1")
    (tmp_path / "earlier.py").write_text(SOLUTION.format("SECRET = 1"))
    solution = "import fast, scipy\nx = np.loadtxt('input.csv')\nnp.savetxt('output.csv', x)"
    hidden_test = "# BEGIN HIDDEN TESTS\nassert x == np.loadtxt('truth.csv')\n# END HIDDEN TESTS"
    cells = ["import numpy as np, earlier", SOLUTION.format(solution), hidden_test]
    report = import_cells(tmp_path, list(map(create_cell, cells)))
    kit = build_kit(tmp_path)
    assert kit.keys() & {"input.csv", "output.csv", "truth.csv", "fast.py"} == {"input.csv"}
    assert b"NotImplementedError" in kit["earlier.py"]
    assert "SECRET" not in get_kit_text(kit)
    assert load_lab(tmp_path)[1].packages == ["numpy", "scipy"]
    assert any("fast.py, output.csv, truth.csv" in remark for remark in report.remarks)


def test_supplied_module_that_repeats_a_solution_stops_the_release(tmp_path):
    path = write_nbgrader_source(tmp_path)
    with (path.parent / "helpers.py").open("a") as stream:
        stream.write('\ndef qr(A):\n    return np.linalg.qr(np.asarray(A), mode="reduced")\n')
    import_into_course(tmp_path, path)
    with pytest.raises(GraderError, match=r"give away the solution in .*cell 4"):
        build_kit(tmp_path)


@pytest.mark.parametrize(
    ("code", "key"),
    [
        ("import inspect\nassert 'for' not in inspect.getsource(factor)", "`rules`"),
        ("with mock.patch('numpy.linalg.qr', None):\n    factor(A)", "`forbid`"),
        ("np.linalg.qr = None\nfactor(A)", "`forbid`"),
    ],
)
def test_test_that_cannot_cross_the_sandbox_is_named_and_not_run(tmp_path, code, key):
    cells = [*NBGRADER_CELLS[:6], create_nbgrader_cell(code, "style", points=1)]
    report = import_into_course(tmp_path, write_nbgrader_source(tmp_path, cells))
    assert any("`style`" in remark and key in remark for remark in report.remarks)
    assignment = load_lab(tmp_path)[1]
    assert {test.name for test in assignment.suites["factor"].tests} == {"product", "orthogonal"}
    assert assignment.max_score == 4.5


def test_otter_source(tmp_path):
    def create_raw(source):
        return create_cell(source, "raw")

    config = '""" # BEGIN TEST CONFIG\npoints: 3\nhidden: true\n""" # END TEST CONFIG\n'
    cells = [
        create_raw("# ASSIGNMENT CONFIG\ngenerate: {token: SECRET}"),
        create_raw("# BEGIN QUESTION\nname: q1\npoints: 4"),
        create_raw("# BEGIN SOLUTION"),
        create_cell("count = len('SECRET')  # SOLUTION"),
        create_raw("# END SOLUTION"),
        create_raw("# BEGIN TESTS"),
        create_cell("count % 2", outputs=create_output("0")),
        create_cell(config + "count == 6 or 'SECRET'", outputs=create_output("True")),
        create_raw("# END TESTS"),
        create_raw("# END QUESTION"),
        create_raw("# BEGIN QUESTION\nname: q2\nmanual: true\npoints: 2"),
        create_markdown("Why?"),
        create_raw("# BEGIN SOLUTION"),
        create_markdown("It is SECRET."),
        create_raw("# END SOLUTION"),
        create_raw("# END QUESTION"),
        create_cell("## Ignore ##\nprint('SECRET')"),
    ]
    import_cells(tmp_path, cells)
    assignment, kit = load_lab(tmp_path)[1], build_kit(tmp_path)
    assert get_points(assignment) == {"q1": 4, "q2": 2}
    tests = assignment.suites["q1"].tests
    assert [(test.weight, test.is_hidden) for test in tests] == [(1, False), (3, True)]
    assert assignment.manual_exercises["q2"].model_answer == "It is SECRET."
    assert "count = ..." in list_kit_sources(kit)
    assert "SECRET" not in get_kit_text(kit)


def test_unmarked_script_keeps_signatures_and_loses_bodies_and_helpers(tmp_path):
    (tmp_path / "vectors.py").write_text(
        "import math\n\n\ndef _square(x):\n"
        "    return x * x  # the SECRET is to multiply it by itself\n\n\n"
        'def norm(v):\n    """The length.\n\n    >>> norm([3, 4])\n    5.0\n    """\n'
        "    return math.sqrt(sum(map(_square, v)))\n"
        "    # or len('SECRET'), which is not as good\n\n\n"
        "def twice(x): return x + x + 0 * len('SECRET')\n"
    )
    (tmp_path / "test_vectors.py").write_text(
        "import vectors\n\n\ndef test_twice():\n    assert vectors.twice(2) == 4\n\n\n"
        "def test_hidden_text():\n    assert vectors.twice(len('SECRET')) == 12\n"
    )
    import_into_course(tmp_path, tmp_path / "test_vectors.py")
    assignment, kit = load_lab(tmp_path)[1], build_kit(tmp_path)
    assert {name: len(suite.tests) for name, suite in assignment.suites.items()} == {
        "norm": 1,
        "twice": 2,
    }
    stub = kit["lab.py"].decode()
    compile(stub, "lab.py", "exec")
    assert stub.count("raise NotImplementedError") == 2
    assert ">>> norm([3, 4])" in stub
    assert "SECRET" not in get_kit_text(kit)


def test_unnamed_exercises_keep_their_specs_when_cells_move_or_change(tmp_path):
    def create_question(number, wording="Why"):
        return [create_markdown(f"{wording} {number}?"), create_markdown(SOLUTION.format(number))]

    path = import_cells(tmp_path, create_question(1) + create_question(2)).source_path
    write_notebook(path, create_question(2, "How") + create_question(1))
    exercises = load_lab(tmp_path)[1].manual_exercises
    assert [(item.id, item.statement) for item in exercises.values()] == [
        ("answer_2", "How 2?"),
        ("answer", "Why 1?"),
    ]


def test_test_files_of_otter_are_not_released_with_their_directory(tmp_path):
    cases = [{"code": ">>> x > 0\nTrue"}, {"code": ">>> x == len('SECRET')\nTrue", "hidden": True}]
    (tmp_path / "tests").mkdir()
    (tmp_path / "tests/q1.py").write_text(f"test = { ({'suites': [{'cases': cases}]})!r}")
    sources = [
        "grader = otter.Notebook(tests_dir='tests')",
        "x = 6 # SOLUTION",
        "grader.check('q1')",
    ]
    import_cells(tmp_path, list(map(create_cell, sources)))
    assert len(load_lab(tmp_path)[1].suites["q1"].tests) == 2
    assert "SECRET" not in get_kit_text(build_kit(tmp_path))
