"""The files that `grader release` writes."""

import ast
import json
from zipfile import ZipFile

import nbformat
import pytest

import grader
from grader.course.loader import Course
from grader.errors import GraderError
from grader.kit.plain_text import convert_to_plain_text
from grader.util.markdown import render_markdown
from tests.course.courses import create_course
from tests.support import ASSIGNMENTS, LAB, ROOT, build_kit, load_compiled, replace_in_file

SECRET_FIELDS = {"hidden_cases", "key", "follow_through"}


def test_the_zip_has_the_files_of_the_directory(tmp_path):
    grader.release(LAB, tmp_path, course=ROOT)
    with ZipFile(tmp_path / f"{LAB}.zip") as archive:
        contents = {name.partition("/")[2]: archive.read(name) for name in archive.namelist()}
    assert contents == {name: (tmp_path / name).read_bytes() for name in build_kit()}


@pytest.mark.parametrize("assignment_id", ASSIGNMENTS)
def test_the_stub_is_annotated_and_documented(assignment_id):
    source = build_kit(assignment_id)[f"{load_compiled(assignment_id).module_name}.py"]
    functions = [node for node in ast.parse(source).body if isinstance(node, ast.FunctionDef)]
    assert functions
    for function in functions:
        assert function.returns
        assert ast.get_docstring(function)
        assert all(parameter.annotation for parameter in function.args.args)


@pytest.mark.parametrize("assignment_id", ASSIGNMENTS)
def test_the_notebook_is_valid_and_checks_every_exercise(assignment_id):
    assignment = load_compiled(assignment_id)
    text = build_kit(assignment_id)[f"{assignment.module_name}.ipynb"].decode()
    notebook = nbformat.reads(text, nbformat.NO_CONVERT)
    nbformat.validate(notebook)
    for exercise in assignment.exercises:
        assert f'selfcheck("{exercise.id}")' in [cell.source for cell in notebook.cells]


def test_the_kit_has_no_hidden_case_key_or_compiler():
    exercises = json.loads(build_kit()["_checker/assignment.json"])["assignment"]["exercises"]
    secrets = [
        item for exercise in exercises for item in exercise.items() if item[0] in SECRET_FIELDS
    ]
    assert {field for field, _ in secrets} == SECRET_FIELDS
    assert not any(value for _, value in secrets)
    assert not [name for name in build_kit() if "/compile/" in name or "solutions" in name]


@pytest.mark.parametrize(
    ("added_text", "expected_leak"),
    [
        ("Try `W - alpha*np.outer(g, h)`.", "the code of `rank_one_update`"),
        ("`(W) - (alpha * np.outer(g, h))`", "the code of `rank_one_update`"),
        ("`def f(k, x): return (design_matrix(x) @ k)`", "the code of `predict`"),
        ("Column j is h[j] times g, so the column space is the line through g.", "the key to"),
        ("{seed}", "the seed"),
    ],
)
def test_a_leak_is_rejected_before_anything_is_written(tmp_path, added_text, expected_leak):
    create_course(tmp_path, empty=False)
    line = added_text.format(seed=Course(tmp_path).spec.seed)
    spec_path = tmp_path / "exercises" / LAB / "predict.yaml"
    replace_in_file(spec_path, "statement: |\n", f"statement: |\n  {line}\n")
    with pytest.raises(GraderError, match=expected_leak):
        grader.release(LAB, tmp_path / "kit", course=tmp_path)
    assert not (tmp_path / "kit").exists()


def test_a_new_release_replaces_only_unedited_files(tmp_path):
    create_course(tmp_path, empty=False)
    stub_path = tmp_path / "kit/fixed_hidden_layer.py"
    spec_path = tmp_path / "exercises" / LAB / "train.yaml"
    grader.release(LAB, stub_path.parent, course=tmp_path)
    replace_in_file(spec_path, "Train the last layer", r'Train """it""" \now')
    grader.release(LAB, stub_path.parent, course=tmp_path)
    train_function = ast.parse(stub_path.read_text("utf-8")).body[5]
    assert r"Train '''it''' \now" in ast.get_docstring(train_function)
    stub_path.write_text("edited")
    with pytest.raises(GraderError, match=r"fixed_hidden_layer\.py"):
        grader.release(LAB, stub_path.parent, course=tmp_path)
    assert stub_path.read_text() == "edited"


@pytest.mark.parametrize("field", ["version_id", "stamp"])
def test_a_released_version_cannot_change_in_either_kit_format(tmp_path, field):
    path = tmp_path / "A/_checker/assignment.json"
    path.parent.mkdir(parents=True)
    path.write_text(json.dumps({"assignment": {"id": "unit-5-exam", field: "A-0000"}}))
    with pytest.raises(GraderError, match="version A"):
        grader.release("unit-5-exam", tmp_path, course=ROOT)


@pytest.mark.parametrize(
    ("markdown", "expected"),
    [
        (r"$\|Ac - y\|^2$", "‖Ac - y‖^2"),
        (r"$\frac{a + b}{2} x^T$", "((a + b)/2) xᵀ"),
        (r"$e^{a + b}$", "e^(a + b)"),
        (r"$\operatorname{tr}(A) \unknown x$", "tr(A) unknown x"),
        ("`$x$`", "`$x$`"),
    ],
)
def test_plain_text_preserves_the_meaning_of_formulas(markdown, expected):
    assert convert_to_plain_text(markdown) == expected


def test_html_in_a_statement_is_escaped():
    assert "<script" not in render_markdown("<script>1</script> $a < b$")


@pytest.mark.parametrize("assignment_id", ASSIGNMENTS)
def test_the_handout_renders_in_a_browser(tmp_path, open_page, assignment_id):
    (tmp_path / "handout.html").write_bytes(build_kit(assignment_id)["handout.html"])
    page = open_page(tmp_path / "handout.html", width=375)
    assert page.locator(".exercise").count() == len(load_compiled(assignment_id).exercises)
    assert page.locator("math").first.bounding_box()["width"] > 0
    assert "$" not in page.inner_text("body")
    assert "\\" not in page.inner_text("body")
