"""Extracting free-text answers from each upload format."""

import json
import subprocess
import sys

import pytest

from grader.engine.submission.free_text import (
    MAX_ANSWER_LENGTH,
    PLACEHOLDER,
    format_answer_comments,
)
from grader.model.results import Status
from tests.exams.support import (
    FREE_TEXT_ID,
    REVIEW_ID,
    VARYING_FREE_TEXT_ID,
    build_correct_source,
    build_unversioned_source,
    fill_notebook,
    fill_script,
    get_exercise_result,
    get_kit_files,
    get_version,
    sum_automatic_scores,
)
from tests.support import build_upload

HEADING = "# Why"
BODY = '$\\nabla \\underbrace{\\xi}_{\\theta} \\\\ a$ is "fixed"'
BODY += "\n\n    A @ c\n\n## 1. So\n\nends in \\"
TEXT = f"{HEADING}\n\n{BODY}"


def build_script(free_text):
    starter = get_kit_files("B")["unit_5_exam.py"].decode()
    return fill_script(starter, build_unversioned_source("B"), free_text)


def build_notebook(free_text=PLACEHOLDER):
    starter = get_kit_files("B")["unit_5_exam.ipynb"].decode()
    return fill_notebook(starter, build_unversioned_source("B"), free_text)


def build_split_notebook():
    """Return a notebook whose answer continues in a second cell."""
    notebook = json.loads(build_notebook(HEADING))
    cells = notebook["cells"]
    index = next(index for index, cell in enumerate(cells) if cell["source"] == HEADING)
    cells.insert(index + 1, {"cell_type": "raw", "source": BODY})
    return json.dumps(notebook)


def export_notebook(format_markdown):
    """Return the answered notebook as a script, with `format_markdown` applied to text cells."""
    parts = []
    for cell in json.loads(build_notebook(TEXT))["cells"]:
        text = "".join(cell["source"])
        parts.append(text if cell["cell_type"] == "code" else format_markdown(text))
    return "\n\n".join(parts)


def format_as_comments(text):
    return "\n".join(f"# {line}" for line in text.split("\n"))


def build_minimal_script(extra_source):
    """Return a script that has a version line, `extra_source` and code, but nothing of the kit."""
    version_line = f"# Version {get_version('B').version_id}"
    return f"{version_line}\n{extra_source}\n{build_unversioned_source('B')}"


UPLOAD_BUILDERS = {
    "script": lambda: {"a.py": build_script(TEXT)},
    "no raw prefix": lambda: {"a.py": build_script(TEXT).replace('r"""', '"""')},
    "BOM and CRLF": lambda: {"a.py": "\ufeff" + build_script(TEXT).replace("\n", "\r\n")},
    "unclosed string": lambda: {"a.py": build_script(TEXT).replace(f'{TEXT}\n"""', TEXT)},
    "no markers": lambda: {"a.py": build_minimal_script(f"{FREE_TEXT_ID} = '''{TEXT}\n'''")},
    "web form": lambda: {"a.py": build_minimal_script(format_answer_comments(FREE_TEXT_ID, TEXT))},
    "notebook": lambda: {"a.ipynb": build_notebook(TEXT)},
    "two cells": lambda: {"a.ipynb": build_split_notebook()},
    "separate file": lambda: {
        "a.py": build_script(""),
        "b.ipynb": fill_notebook(get_kit_files("B")["unit_5_exam.ipynb"], "", TEXT),
    },
    "Jupyter export": lambda: {"a.py": export_notebook(format_as_comments)},
    "Colab export": lambda: {
        "a.py": export_notebook(lambda text: f'"""{text}\n"""').replace('\n"""\n\n"""', "\n\n")
    },
}


@pytest.mark.parametrize("upload_format", UPLOAD_BUILDERS)
def test_answer_is_extracted_verbatim(grader, upload_format):
    result = grader.grade(build_upload(UPLOAD_BUILDERS[upload_format]()))
    assert get_exercise_result(result, FREE_TEXT_ID).text == TEXT
    assert sum_automatic_scores(result) == 22
    assert not result.failure_cause
    assert get_exercise_result(result, VARYING_FREE_TEXT_ID).status is Status.MISSING


def test_text_on_the_marker_line_is_part_of_the_answer(grader):
    marker_end = "marks it. Keep this line."
    notebook = build_notebook().replace(marker_end, f"{marker_end} As Ac.", 1)
    result = grader.grade(build_upload({"a.ipynb": notebook}))
    assert get_exercise_result(result, FREE_TEXT_ID).text == "As Ac."


def test_triple_quotes_in_an_answer_do_not_break_the_code(grader):
    text = 'He said """so""" and\nleft.'
    result = grader.grade(build_upload({"a.py": build_script(text)}))
    assert get_exercise_result(result, FREE_TEXT_ID).text == text
    assert sum_automatic_scores(result) == 22
    assert not result.notes


@pytest.mark.parametrize("filename", ["unit_5_exam.py", "unit_5_exam.ipynb"])
def test_unmodified_starter_has_no_answers(grader, filename):
    result = grader.grade(build_upload({filename: get_kit_files("B")[filename]}))
    outcomes = {(exercise.status, exercise.score) for exercise in result.exercises}
    assert outcomes == {(Status.MISSING, 0)}
    assert not result.notes


def test_possibly_misplaced_answer_is_flagged_for_review(grader):
    uploads = [{"a.py": build_minimal_script("")}, {"a.py": build_script(""), "essay.pdf": "%PDF"}]
    for contents in uploads:
        notes = grader.grade(build_upload(contents)).notes
        assert any(FREE_TEXT_ID in note.text for note in notes if note.needs_review)


def test_truncated_answers_with_different_endings_stay_distinct(grader):
    texts = set()
    for ending in "ab":
        result = grader.grade(build_upload({"a.py": build_script("x" * 30_000 + ending)}))
        texts.add(get_exercise_result(result, FREE_TEXT_ID).text)
    assert len(texts) == 2
    assert max(map(len, texts)) < MAX_ANSWER_LENGTH + 200


def test_code_review_includes_invalid_code_and_helpers(grader):
    invalid_code = "def fit_output_layer(t, y):\n    # least squares\n    return solve(t, y\n"
    result = grader.grade(build_upload({"a.py": build_script("") + invalid_code}))
    assert "# least squares" in get_exercise_result(result, REVIEW_ID).text
    result = grader.grade(build_upload({"a.py": build_correct_source("B")}))
    assert "def shifted_design" in get_exercise_result(result, REVIEW_ID).text


def test_self_check_reports_free_text_as_answered(tmp_path):
    for name, content in get_kit_files("B").items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(content)
    (tmp_path / "unit_5_exam.py").write_text(build_script(TEXT), "utf-8")
    command = [sys.executable, "check.py"]
    output = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
    assert f"answered {FREE_TEXT_ID}" in output
    assert f"to do    {VARYING_FREE_TEXT_ID}" in output
    assert "3 of 3 coding" in output
    assert REVIEW_ID not in output
