"""An upload in any common form gets the score of the plain script, or is rejected with a cause."""

import hashlib
import io
import json
import zipfile
from dataclasses import replace

import pytest

from grader.course.samples import convert_to_notebook
from grader.engine.submission import upload
from grader.engine.submission.files import File
from grader.errors import InvalidSubmissionError
from grader.util.archives import build_zip
from tests.support import (
    build_kit,
    build_sample_source,
    get_failed_exercises,
    index_exercises,
    load_compiled,
)

SOURCE = build_sample_source(rank_one_update="ascent")
CELLS = SOURCE.split("\n\n\n")
STUB = build_kit()["fixed_hidden_layer.py"]


def build_notebook(*cells):
    return json.dumps(convert_to_notebook("\n\n\n".join(cells)))


def build_notebook_with_outputs():
    document = convert_to_notebook(SOURCE)
    document["metadata"] = {"colab": {}, "kernelspec": {"name": "python3"}}
    document["cells"][0]["outputs"] = [{"data": {"image/png": "A" * 5_000_000}}]
    document["cells"].insert(0, {"cell_type": "markdown", "source": "def train(): oops"})
    return json.dumps(document)


EQUIVALENT_UPLOADS = {
    "a copy's name": {"lab (1).py": SOURCE},
    "capitals": {"LAB.PY": SOURCE},
    "a text file": {"lab.py.txt": SOURCE},
    "CRLF and a byte-order mark": {"lab.py": "\ufeff" + SOURCE.replace("\n", "\r\n")},
    "an encoding line": {"lab.py": f"# coding: latin-1\n# é\n{SOURCE}".encode("latin-1")},
    "magics": {
        "a.ipynb": build_notebook("%pip install x\n!ls", "%%bash\nrm x", *CELLS, "display(1)")
    },
    "a timed cell": {"a.ipynb": build_notebook(*(f"%%time\n{cell}" for cell in CELLS))},
    "reordered cells": {"a.ipynb": build_notebook(*reversed(CELLS))},
    "a broken cell": {"a.ipynb": build_notebook("x = (1,", *CELLS, "def oops(:")},
    "an earlier definition": {"a.ipynb": build_notebook("def train(t, y):\n    return 0", *CELLS)},
    "a stub below": {"a.ipynb": build_notebook(*CELLS, STUB.decode())},
    "check cells": {"a.ipynb": build_notebook(*CELLS, "selfcheck('train')", "selfcheck.saved()")},
    "large outputs": {"a.ipynb": build_notebook_with_outputs()},
    "the whole kit": build_kit() | {"fixed_hidden_layer.py": SOURCE},
    "the kit, answered in the notebook": build_kit()
    | {"fixed_hidden_layer.ipynb": build_notebook(SOURCE)},
    "nested zips with ignored files": {
        "a.zip": build_zip(
            {
                "__MACOSX/._lab.py": b"\0",
                "x/.ipynb_checkpoints/lab.py": build_sample_source().encode(),
                "x/env/pyvenv.cfg": b"",
                "x/env/lab.py": build_sample_source().encode(),
                "x/b.zip": build_zip({"lab.py": SOURCE.encode()}),
            }
        )
    },
    "helpers and data": {
        "w/lab.py": f"from util.io import load\n{SOURCE}\nq_outer_shape = load()",
        "w/util/io.py": "import numpy\ndef load():\n    return numpy.loadtxt('data.txt')",
        "w/data.txt": "3 7",
    },
    "answers in a helper": {"fixed_hidden_layer.py": "from mine import *", "mine.py": SOURCE},
    "a numpy.py and a check.py": {"lab.py": SOURCE, "numpy.py": "1 / 0", "check.py": "exit()"},
    "an older copy": {
        "fixed_hidden_layer.py": build_sample_source(),
        "fixed_hidden_layer-2.py": SOURCE,
    },
}


@pytest.mark.parametrize("name", EQUIVALENT_UPLOADS)
def test_score_equals_that_of_the_plain_script(grade, name):
    result = grade(EQUIVALENT_UPLOADS[name])
    assert result["score"] == 23
    assert get_failed_exercises(result) == {"rank_one_update"}


def test_a_note_explains_the_choice_between_two_files(grade):
    result = grade({"lab.py": build_sample_source(train=None), "lab.ipynb": build_notebook(SOURCE)})
    assert result["file"] == "lab.ipynb"
    (note,) = result["notes"]
    assert "lab.py" in note
    assert "15 against 14" in note


def test_feedback_on_a_notebook_gives_cell_and_line(grade):
    result = grade({"a.ipynb": build_notebook("x = 1", "def train(t, y):\n    return 1 / 0")})
    assert index_exercises(result)["train"]["feedback"].startswith(
        "Cell 2, line 2 raised ZeroDivisionError"
    )


def build_zip_bomb():
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("lab.py", bytes(upload.MAX_UPLOAD_BYTES + 1))
    return buffer.getvalue()


def build_nested_zip(depth):
    return build_zip(
        {"a.zip": build_nested_zip(depth - 1)} if depth else {"lab.py": SOURCE.encode()}
    )


INVALID_UPLOADS = {
    "a PDF": lambda: {"lab.pdf": b"%PDF-1.4"},
    "a PDF, not Python": lambda: {"lab.py": b"%PDF-1.4"},
    "a Word file": lambda: {"lab.docx": build_zip({"word/document.xml": b""})},
    "not valid JSON": lambda: {"lab.ipynb": build_notebook(SOURCE)[:-9]},
    "another assignment, next-token": lambda: {"lab.py": build_sample_source("next-token")},
    "corrupt": lambda: {"lab.zip": build_zip({"lab.py": SOURCE.encode()})[:-30]},
    "escapes its folder": lambda: {"lab.zip": build_zip({"../lab.py": SOURCE.encode()})},
    "limit of 64 MiB": lambda: {"lab.zip": build_zip_bomb()},
    "more than 1,000 files": lambda: {"a.zip": build_zip({f"{i}.py": b"" for i in range(1001)})},
    "more than 3 deep": lambda: {"a.zip": build_nested_zip(4)},
    "limit of 1 MiB": lambda: {"lab.py": SOURCE + "#" * 2**20},
    "limit of 8 MiB": lambda: {f"{i}.py": "#" * 2**20 for i in range(9)},
    "It is empty": dict,
}


@pytest.mark.parametrize("cause", INVALID_UPLOADS)
def test_an_invalid_upload_is_not_graded_and_the_reason_names_the_cause(grade, cause):
    result = grade(INVALID_UPLOADS[cause]())
    assert result["status"] == "not_graded"
    assert result["score"] is None
    assert result["fault"] == "submission"
    assert cause in result["reason"]


def test_an_oversized_zip_is_rejected_without_being_read():
    def fail_on_read():
        pytest.fail("the zip was read")

    with pytest.raises(InvalidSubmissionError, match="limit of 256 MiB"):
        upload.unpack_files({"a.zip": File(upload.MAX_ZIP_BYTES + 1, fail_on_read)})


def test_supplied_files_replace_the_students_copies():
    assignment = replace(load_compiled(), supplied_files={"tools.py": b"supplied"})
    contents = {"x/a.py": build_sample_source(train=None).encode(), "x/tools.py": SOURCE.encode()}
    submission = upload.build_submission(contents, [], assignment)
    assert submission.path == "x/a.py"
    assert submission.files == {"x/tools.py": b"supplied"}


def test_the_digest_of_one_file_is_its_sha256():
    expected = hashlib.sha256(b"1").hexdigest()
    assert upload.compute_submission_digest({"a.py": b"1"}) == expected
    assert upload.compute_submission_digest({"b/c.py": b"1"}) == expected


def test_the_digest_of_several_files_depends_only_on_their_contents():
    stored_digest = "33b675636da5dcc86ec847b38c08fa49ff1cace9749931e0a5d4dfdbdedd808a"
    assert upload.compute_submission_digest({"a": b"1", "b": b"2"}) == stored_digest
    assert upload.compute_submission_digest({"z": b"2", "b": b"1"}) == stored_digest
    assert upload.compute_submission_digest({"a": b"12", "b": b""}) != stored_digest
