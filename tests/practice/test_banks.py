"""What the commands do with a practice bank."""

import re
import zipfile

import pytest

import grader
from grader.course.bank import Bank
from grader.course.loader import Course
from grader.course.verify import bank as bank_verifier
from grader.errors import SpecError
from tests.practice.support import BANK, FILES, QUIZ, SUM_SPEC, write_course
from tests.test_docs import read_code_blocks

SUM_PATH = f"exercises/{BANK}/q_sum.yaml"
SOLUTION_PATH = f"solutions/{BANK}/double.py"


@pytest.fixture
def few_draws(monkeypatch):
    monkeypatch.setattr(bank_verifier, "DRAW_COUNT", 30)


def list_failures(root, changed_files):
    findings = grader.verify(BANK, course=write_course(root, changed_files))
    return [finding.message for finding in findings if finding.is_failure]


def test_sound_bank_verifies_with_the_course(tmp_path):
    findings = grader.verify(course=write_course(tmp_path))

    assert not [finding for finding in findings if finding.is_failure]
    assert ("ok", f"{BANK}/q_sum", "200 draws, 200 different; 1 mistake explained") in findings
    assert ("ok", f"{BANK}/double", "200 draws; 1 mistake explained") in findings
    notes = [finding.subject for finding in findings if "only once" in finding.message]
    assert notes == [f"{BANK}/q_product"]


@pytest.mark.usefixtures("few_draws")
@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("<<a - b>>", "<<a + b + a % 5>>", "This wrong answer equals the right one"),
        ("answer: <<a + b>>", "answer: <<np.log(a + b)>>", "cannot be worked with by hand"),
        ("Add <<a>>", "Add <<a / 7>>", "cannot be worked with by hand"),
        ("Count on", "$x^$", "cannot be typeset"),
    ],
)
def test_verify_finds_a_faulty_question(tmp_path, old, new, expected):
    (message,) = list_failures(tmp_path, {SUM_PATH: SUM_SPEC.replace(old, new)})
    assert expected in message


@pytest.mark.usefixtures("few_draws")
def test_verify_finds_an_answer_that_is_right_in_every_draw(tmp_path):
    spec = SUM_SPEC.replace("question: number", "question: array\nequivalence: scale")
    spec = spec.replace(": <<a + b>>", ": [<<a>>, <<a>>]").replace("<<a - b>>", "[1, 2]")
    (message,) = list_failures(tmp_path, {SUM_PATH: spec})
    assert "so repeating it would reach mastery" in message


@pytest.mark.usefixtures("few_draws")
def test_verify_finds_a_mistake_in_code_that_passes_in_some_draws(tmp_path):
    spec_path = f"exercises/{BANK}/double.yaml"
    solution = FILES[SOLUTION_PATH].replace("x * x", "x * varied.k")
    changed_files = {
        spec_path: FILES[spec_path] + "vary: {k: [2, 3, 4, 5, 6, 7]}\n",
        SOLUTION_PATH: solution,
    }
    assert list_failures(tmp_path, changed_files) == ["With k = 2: `squared` is accepted."]


@pytest.mark.parametrize(
    ("changed_files", "expected"),
    [
        ({f"exercises/{QUIZ}/q_copy.yaml": SUM_SPEC}, "quiz/q_copy has the same `statement`"),
        (
            {f"exercises/{QUIZ}/double.yaml": "signature: double(v)\nstatement: Reworded."},
            "quiz/double has the same `signature`",
        ),
        (
            {
                SUM_PATH: "title: Why\ntags: {outcomes: [LO1]}\npoints: 1\nstatement: Why?\n"
                "rubric: {reason: {points: 1, text: A reason.}}"
            },
            "cannot have a `rubric`",
        ),
    ],
)
def test_bank_is_refused(tmp_path, changed_files, expected):
    course = Course(write_course(tmp_path, changed_files))
    with pytest.raises(SpecError, match=expected):
        Bank(course, BANK)


@pytest.mark.usefixtures("few_draws")
def test_manuals_example_verifies(tmp_path):
    bank_spec, exercise_spec = read_code_blocks("practice.md", "yaml")
    files = {
        "exercises/course.yaml": FILES["exercises/course.yaml"],
        "exercises/drills/assignment.yaml": bank_spec,
        "exercises/drills/dot_product.yaml": exercise_spec,
    }
    findings = grader.verify("drills", course=write_course(tmp_path, files, base_files={}))
    assert [finding.kind for finding in findings] == ["ok"]


def test_bank_is_in_nothing_graded(tmp_path):
    course = write_course(tmp_path / "course")
    with pytest.raises(grader.GraderError, match="is a practice bank, so it is not graded"):
        grader.export("gradescope", BANK, tmp_path / "bank.zip", course=course)

    with zipfile.ZipFile(
        grader.export("gradescope", QUIZ, tmp_path / "quiz.zip", course=course)
    ) as bundle:
        assert not [name for name in bundle.namelist() if b"q_sum" in bundle.read(name)]


def test_release_writes_worksheets_apart_from_their_keys(tmp_path):
    changed_files = {f"exercises/{BANK}/assignment.yaml": "title: A\npractice: true\nversions: 2\n"}
    course, output_directory = write_course(tmp_path / "course", changed_files), tmp_path / "out"

    keys, worksheets = grader.release(BANK, output_directory, course=course)

    assert len(list(worksheets.iterdir())) == len(list(keys.iterdir())) == 6
    drawn_terms = set()
    for name in ("1-LO1-A.html", "1-LO1-B.html"):
        worksheet = (worksheets / name).read_text("utf-8")
        first, second = map(int, re.search(r"Add (\d+) and (\d+)", worksheet).groups())
        drawn_terms.add((first, second))
        assert "Count on" not in worksheet
        assert f"Count on from {first} to reach {first + second}" in (keys / name).read_text(
            "utf-8"
        )
    assert len(drawn_terms) == 2
    assert "x + x" not in (worksheets / "2-LO2-A.html").read_text("utf-8")
