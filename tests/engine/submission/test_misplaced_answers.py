"""An answer that cannot be executed where it is never scores 0 without an explanation."""

import html
import json

import pytest

from tests.support import (
    build_kit,
    build_sample_source,
    get_failed_exercises,
    index_exercises,
)

STUB = {"fixed_hidden_layer.py": build_kit()["fixed_hidden_layer.py"]}
FULL_SOURCE, PARTIAL_SOURCE = (
    build_sample_source(),
    build_sample_source(train=None, q_outer_shape=None),
)
TRAIN = "def train(t, y):\n    return fit_least_squares(design_matrix(t), y)\n"
HIGHLIGHTED_HTML = html.escape(FULL_SOURCE).replace("def ", '<span class="k">def</span>&nbsp;')

UPLOADS_BY_REASON = {
    "lab.py is a web page": {"lab.py": f"\ufeff\n<!DOCTYPE html>\n<pre>\n{FULL_SOURCE}</pre>"},
    "lab.ipynb is a web page": STUB | {"lab.ipynb": '<html lang="en"><p>Sign in</p></html>'},
    "a.html has answers": STUB | {"a.html": f"<pre>{HIGHLIGHTED_HTML}</pre>"},
    "a.md has answers": build_kit() | {"a.md": f"# Mine\n```python\n{TRAIN}```"},
    "a.tex has answers": STUB | {"a.tex": "q_why_rank_one = 'a'"},
    "a.jpeg is a picture": STUB | {"a.jpeg": b"\xff\xd8"},
}


@pytest.mark.parametrize("reason", UPLOADS_BY_REASON)
def test_answers_in_another_format_are_not_graded(grade, reason):
    result = grade(UPLOADS_BY_REASON[reason])
    assert result["score"] is None
    assert reason in result["reason"]


def test_an_untouched_kit_scores_zero_without_notes(grade):
    result = grade(build_kit() | {"notes.md": "I ran out of time on train."})
    assert result["score"] == 0
    assert result["notes"] == []
    assert {exercise["status"] for exercise in result["exercises"]} == {"missing"}


def test_python_saved_as_text_beside_the_stub_is_graded(grade):
    assert not get_failed_exercises(grade(STUB | {"answers.txt": FULL_SOURCE}))


def build_notebook_upload(cell_type, text):
    cells = [
        {"cell_type": "code", "source": PARTIAL_SOURCE},
        {"cell_type": cell_type, "source": text},
    ]
    return {"a.ipynb": json.dumps({"cells": cells})}


TRAIN_AFTER_PLACEHOLDER = TRAIN.replace(":\n", ":\n    raise NotImplementedError()\n")
MISPLACED_ANSWERS = [
    ("train", "in a text cell", build_notebook_upload("markdown", f"```\n{TRAIN}```")),
    ("q_outer_shape", "in a text cell", build_notebook_upload("raw", "`q_outer_shape = (3, 7)`")),
    ("train", "is in b.md", {"a.py": PARTIAL_SOURCE, "b.md": TRAIN}),
    ("train", "is in b.py", {"a.py": PARTIAL_SOURCE, "b.py": TRAIN}),
    ("train", "a comment or a string, at line 2", {"a.py": f'"""\n{TRAIN}"""\n{PARTIAL_SOURCE}'}),
    (
        "q_outer_shape",
        "a comment or a string",
        {"a.py": f"# q_outer_shape = 3, 7\n{PARTIAL_SOURCE}"},
    ),
    (
        "train",
        "inside something else",
        {"a.py": f"class A:\n  def train(t, y): return t\n{PARTIAL_SOURCE}"},
    ),
]


@pytest.mark.parametrize(
    ("name", "location", "files"), MISPLACED_ANSWERS, ids=[case[1] for case in MISPLACED_ANSWERS]
)
def test_feedback_gives_the_location_of_a_misplaced_answer(grade, name, location, files):
    result = index_exercises(grade(files))[name]
    assert result["status"] == "error"
    assert result["score"] == 0
    assert location in result["feedback"]


def test_a_correct_answer_after_the_placeholder_earns_slip_credit(grade):
    result = index_exercises(grade({"a.py": TRAIN_AFTER_PLACEHOLDER + PARTIAL_SOURCE}))["train"]
    assert result["score"] == result["max_score"] / 2
    assert result["line"] == 2
    assert "still raises NotImplementedError" in result["feedback"]
