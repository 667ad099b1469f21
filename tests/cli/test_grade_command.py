"""From a download to the results directory, and again."""

import csv
import json
import re
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

import grader
from grader.errors import GraderError
from grader.util.archives import build_zip
from grader.util.safe_files import StagingDirectory
from tests.support import (
    LAB,
    build_sample_source,
    get_scores_by_student,
    replace_in_file,
    run_grader,
)

WRONG = build_sample_source(rank_one_update="ascent")


@pytest.fixture
def workspace(tmp_path, shared_pool):
    (tmp_path / "class").mkdir()
    for name, text in {"ash.py": build_sample_source(), "elm.py": WRONG, "oak.pdf": "%PDF"}.items():
        (tmp_path / "class" / name).write_text(text, "utf-8")
    return tmp_path


def grade_path(workspace, path="class", assignment=LAB, out="out", **options):
    return grader.grade(assignment, workspace / path, out=workspace / out, **options)


def read_rows(path):
    return list(csv.reader(path.read_text("utf-8-sig").splitlines()))


def read_all_files(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


LAYOUTS = {
    "canvas": (
        "samplenoa_LATE_412_9_lab.py",
        "Student,ID,Section,Quiz (7),Fixed hidden layer (8)\n    Points Possible,,,5,50\n"
        '"Sample, Noa",412,A,4,\n"Sample, Kit",413,A,3,\n',
        ["Student,ID,Section,Fixed hidden layer (8)", '"Sample, Noa",412,A,46'],
    ),
    "moodle": (
        "Noa Sample_31_assignsubmission_file/lab.py",
        "Identifier;Full name;Grade;Maximum Grade;Last modified (grade)\n"
        "Participant 31;Noa Sample;;10,00;-\n",
        [
            "Identifier;Full name;Grade;Maximum Grade;Last modified (grade)",
            "Participant 31;Noa Sample;9,2;10,00;-",
        ],
    ),
    "blackboard": (
        "Lab_noa_attempt_2027-01-02-10-00-00_lab.py",
        "Last Name,First Name,Username,fixed-hidden-layer [Total Pts: 100 Score] |7\n"
        "Sample,Noa,noa,\n",
        [
            '"Last Name","First Name","Username","fixed-hidden-layer [Total Pts: 100 Score] |7"',
            '"Sample","Noa","noa","92"',
        ],
    ),
    "brightspace": (
        "71-900 - Noa Sample - Oct 10, 2026 905 AM/lab.py",
        "OrgDefinedId,Last Name,First Name,Fixed hidden layer Points Grade <Numeric MaxPoints:25>,"
        "End-of-Line Indicator\n#007,Sample,Noa,,#\n",
        None,
    ),
}


@pytest.mark.parametrize("lms", LAYOUTS)
def test_from_each_lms_to_its_gradebook(tmp_path, shared_pool, lms):
    name, export, expected = LAYOUTS[lms]
    (tmp_path / "download.zip").write_bytes(build_zip({name: WRONG.encode()}))
    (tmp_path / "export.csv").write_text(export)
    assert grade_path(tmp_path, "download.zip", gradebook=tmp_path / "export.csv")["lms"] == lms
    written = (tmp_path / "out/gradebook.csv").read_text("utf-8-sig").splitlines()
    written = [re.sub(r',"(Grading Notes|","SMART_TEXT)".*', "", line) for line in written]
    assert written == expected if expected else written[1].endswith("007,23,#")


def test_what_is_written(workspace):
    document = grade_path(workspace)
    assert json.loads((workspace / "out/results.json").read_bytes()) == json.loads(
        json.dumps(document)
    )
    assert [row[:5] for row in read_rows(workspace / "out/grades.csv")[1:]] == [
        ["ash", "", "graded", "", "25"],
        ["elm", "", "graded", "", "23"],
        ["oak", "", "not_graded", "", ""],
    ]
    first = document["results"][0]
    assert first["submission_hash"]
    assert first["assignment_fingerprint"]
    assert first["grader_version"]
    assert "ascent" not in (workspace / "out/feedback/ash.html").read_text("utf-8")


def test_keys_appear_only_when_asked_for(workspace):
    for show_keys in (False, True):
        grade_path(workspace, show_keys=show_keys)
        page = (workspace / "out/feedback/elm.html").read_text("utf-8")
        assert ("the line through g" in page) == show_keys


def test_one_late_file_loses_nobody(workspace):
    grade_path(workspace)
    (workspace / "elm.py").write_text(build_sample_source(), "utf-8")
    assert "a new submission" in grade_path(workspace, "elm.py")["changes"][0]
    assert sorted(row[4] for row in read_rows(workspace / "out/grades.csv")[1:]) == ["", "25", "25"]


@pytest.mark.parametrize(
    ("text", "score"),
    [("", 23), ("# none yet", 23), ('overrides: [{student: elm, score: "1.5", reason: x}]', 1.5)],
)
def test_overrides_as_people_leave_them(workspace, text, score):
    (workspace / "out").mkdir()
    (workspace / "out/overrides.yaml").write_text(text)
    assert grade_path(workspace)["results"][1]["score"] == score


def test_what_is_not_ours_is_never_overwritten(workspace):
    grade_path(workspace)
    with pytest.raises(GraderError, match=f"holds the results of {LAB}"):
        grade_path(workspace, assignment="curvature")
    (workspace / "out/feedback/notes.txt").write_text("mine")
    (workspace / "out/grades.csv").write_text("mine too")
    grade_path(workspace)
    assert {b"mine", b"mine too"} <= set(read_all_files(workspace / "out").values())
    with closing(sqlite3.connect(workspace / "out/record.sqlite")) as connection:
        connection.execute("PRAGMA user_version = 99")
    with pytest.raises(GraderError, match="newer than this grader's"):
        grade_path(workspace)
    (workspace / "out/record.sqlite").unlink()
    replace_in_file(workspace / "out/results.json", '"format":1', '"format":2')
    with pytest.raises(GraderError, match="newer than this grader's"):
        grade_path(workspace)
    (workspace / "out/results.json").unlink()
    with pytest.raises(GraderError, match="this grader did not write"):
        grade_path(workspace)


@pytest.mark.parametrize("failing", ["feedback/elm.html", "report.html", "results.json"])
def test_a_full_disk_leaves_the_earlier_results_whole(workspace, monkeypatch, failing):
    grade_path(workspace)
    before, write = read_all_files(workspace / "out"), StagingDirectory.write
    (workspace / "class/elm.py").write_text(build_sample_source(), "utf-8")

    def write_until_full(self, name, *rest, **options):
        if name == failing:
            raise OSError(28, "No space left on device")
        write(self, name, *rest, **options)

    monkeypatch.setattr(StagingDirectory, "write", write_until_full)
    with pytest.raises(OSError, match="No space"):
        grade_path(workspace)
    database = workspace / "out/record.sqlite"  # which keeps the new work for the next run
    assert read_all_files(workspace / "out") | {database: b""} == before | {database: b""}
    monkeypatch.setattr(StagingDirectory, "write", write)
    assert "23/25 → 25/25" in grade_path(workspace)["changes"][0]


def test_outcomes_are_joined_across_assignments(workspace):
    grade_path(workspace)
    (workspace / "class/elm.py").write_text(
        build_sample_source("next-token", softmax=None), "utf-8"
    )
    (workspace / "class/ash.py").unlink()
    grade_path(workspace, assignment="next-token", out="second")
    assert run_grader("outcomes", "out", "second", "--out", "all", cwd=workspace).returncode == 0
    table = {
        row["student"]: row
        for row in csv.DictReader((workspace / "all/outcomes.csv").open(encoding="utf-8-sig"))
    }
    assert [table[s]["assignments graded"] for s in ("ash", "elm", "oak")] == ["1", "2", "0"]
    assert (table["elm"]["U5-LO7 %"], table["ash"]["U5-LO3 %"]) == ("91.3", "")
    assert "given 2 times" in run_grader("outcomes", "out", "out", cwd=workspace).stderr


def test_the_command_prints_a_table_or_feedback_or_json(workspace):
    (workspace / "class/oak.pdf").unlink()
    table = run_grader("grade", LAB, workspace / "class")
    assert table.returncode == 0
    assert "2 of 2 graded" in table.stdout
    assert "gradient ascent" in run_grader("grade", LAB, workspace / "class/elm.py").stdout
    single = json.loads(run_grader("grade", LAB, workspace / "class", "--one", "--json").stdout)
    assert list(get_scores_by_student(single)) == ["class"]
    assert "U5-LO4" in run_grader("list").stdout
    refused = run_grader("grade", "fixed-hiden-layer", workspace / "class")
    assert refused.returncode == 2
    assert f"Did you mean `{LAB}`" in refused.stderr


def list_modules_after(*arguments):
    """Return the modules that a new interpreter has imported after `grader` ran `arguments`."""
    program = "import sys, grader.cli; print(grader.cli.main(sys.argv[1:]), *sys.modules)"
    output = subprocess.check_output([sys.executable, "-c", program, *arguments], text=True)
    exit_status, *modules = output.splitlines()[-1].split()
    assert exit_status == "0"
    return set(modules)


def test_grading_without_an_output_directory_imports_no_database_library(workspace):
    modules = list_modules_after("grade", LAB, workspace / "class/elm.py")
    assert not modules & {"sqlite3", "sqlalchemy", "alembic", "flask"}


def test_grading_into_a_directory_imports_neither_alembic_nor_flask(workspace):
    modules = list_modules_after(
        "grade", LAB, workspace / "class/elm.py", "--out", workspace / "out"
    )
    assert modules & {"sqlalchemy", "alembic", "flask"} == {"sqlalchemy"}
