"""Files as they reach an instructor after the first download, or with no LMS at all."""

import zipfile
from contextlib import nullcontext

import pytest

from grader.errors import GraderError
from grader.util.archives import build_zip
from tests.term import CLASS, EIGHT, NAMES, RIGHT, SEVEN, SIX, format_canvas_name


def write_zip(term, name, files):
    return term.write_file(name, build_zip({path: text.encode() for path, text in files.items()}))


def read_changed_rows(term):
    return {
        int(row["ID"]): float(row["Vectors (9)"])
        for row in term.read_table("gradebook-changed.csv")
    }


@pytest.mark.parametrize("late", ["LATE_", ""])
def test_a_file_graded_alone_counts_whatever_its_number(term, late):
    term.grade()
    file = term.write_file(format_canvas_name(101, 999, late), RIGHT)
    for path in (file, file, term.write_download()):
        term.grade(path)
        assert term.scores["101"] == 10


def test_late_work_in_a_download_comes_after_work_that_was_on_time(term):
    term.grade()
    files = {format_canvas_name(101, 999, "LATE_"): RIGHT, format_canvas_name(102): RIGHT}
    term.grade(write_zip(term, "later.zip", files))
    assert term.scores["101"] == 10


def test_without_the_export_nobody_leaves_the_gradebook(term):
    term.grade(gradebook=term.write_export({103: 95}))
    term.grade(term.write_file("elm.py", SEVEN))
    assert term.gradebook == {101: 60, 102: 100, 104: 70}
    assert read_changed_rows(term) == {104: 70}
    for source, score in ((RIGHT, 100), (SIX + "# again", 60)):  # the first may have been imported
        term.grade(term.write_file("alder.py", source))
        assert read_changed_rows(term) == {101: score, 104: 70}
    term.grade(gradebook=term.write_export())
    assert not (term.out / "gradebook-changed.csv").exists()


def test_a_page_says_when_the_gradebook_keeps_another_mark(term):
    def list_warned_pages():
        with zipfile.ZipFile(term.out / "feedback.zip") as pages:
            return [name for name in pages.namelist() if b"another mark" in pages.read(name)]

    term.grade(gradebook=term.write_export({101: 95}))
    assert list_warned_pages() == ["samplealder_101_7101_feedback.py"]
    assert "another mark" in term.read_output("feedback/101.html")
    term.grade(gradebook=term.write_export({101: 95}), replace_marks=True)
    assert not list_warned_pages()


def test_another_assignments_download_wipes_no_marks(term):
    term.grade()
    other = {user: f"def other():\n    return {user}\n" for user in CLASS}
    with pytest.raises(GraderError, match="another assignment's"):
        term.grade(term.write_download(other, "other.zip", 9000))
    term.grade(term.write_download({101: other[101]}, "other.zip", 9000))
    assert term.scores == {"101": 0, "102": 10, "103": 8}


@pytest.mark.parametrize(
    "layout",
    [
        "{login}/hw.py",
        "week 1/S{user}/src/hw.py",
        "Sample, {name}.py",
        "hw1_{login}.py",
        "{name} Sample - hw.py",
        "section {user}/{login}/hw.py",
    ],
)
def test_the_gradebook_shows_a_plain_zips_layout(term, layout):
    names = {
        user: layout.format(user=user, name=NAMES[user], login=NAMES[user].lower())
        for user in CLASS
    }
    files = {names[user]: source for user, source in CLASS.items()} | {"README.md": "Week 1"}
    document = term.grade(write_zip(term, "all.zip", files), gradebook=term.write_export())
    assert term.gradebook == {101: 60, 102: 100, 103: 80}
    assert len(document["results"]) == 3


def test_and_that_of_a_folder_around_the_class(term):
    for user, source in CLASS.items():
        term.write_file(f"in/all/{NAMES[user].lower()}/hw.py", source)
    term.grade(term.directory / "in", gradebook=term.write_export())
    assert term.gradebook == {101: 60, 102: 100, 103: 80}


@pytest.mark.parametrize(
    ("name", "student", "files"),
    [
        ("elm.zip", None, ["loops.py", "vectorised.py"]),
        ("elm.zip", None, [format_canvas_name(101)]),
        (format_canvas_name(104).replace(".py", ".zip"), None, ["alder/hw.py", "birch/hw.py"]),
        ("hw.zip", None, ["week 1/elm/hw.py"]),
        ("ours.zip", "elm", ["alder.py", "birch.py"]),
    ],
)
def test_one_students_zip_is_theirs_whatever_is_in_it(term, name, student, files):
    term.grade(gradebook=term.write_export())
    term.grade(write_zip(term, name, dict.fromkeys(files, SEVEN)), student=student)
    assert term.gradebook == {101: 60, 102: 100, 103: 80, 104: 70}


@pytest.mark.parametrize(
    ("name", "files"),
    [
        ("104.zip", ["alder/hw.py", "birch/hw.py"]),
        ("submissions.zip", ["hw (1).py", "hw (2).py"]),
        ("all.zip", ["alder/hw.py", "noa/hw.py"]),
    ],
)
def test_a_zip_that_may_be_a_class_or_a_student_is_refused(term, name, files):
    path = write_zip(term, name, dict(zip(files, (SIX, EIGHT), strict=True)))
    with pytest.raises(GraderError, match="several students"):
        term.grade(path, gradebook=term.write_export())


def test_a_late_file_is_known_by_its_id_after_a_change_of_name(term):
    term.grade(gradebook=term.write_export())
    term.grade(term.write_file("marriedalder_LATE_101_9000_hw.py", RIGHT))
    assert term.gradebook[101] == 100


@pytest.mark.parametrize(("name", "is_refused"), [("Bo Ash", 1), ("Cy Oak", 1), ("Al Oak", 0)])
def test_a_moodle_number_does_not_pass_to_another_student(term, name, is_refused):
    def write_moodle_zip(*people):
        files = {f"{label}_assignsubmission_file/hw.py": source for label, source in people}
        return write_zip(term, "moodle.zip", files)

    term.grade(write_moodle_zip(("Al Ash_31", RIGHT), ("Bo Ash_32", SIX)))
    with pytest.raises(GraderError, match="number 31") if is_refused else nullcontext():
        term.grade(write_moodle_zip((f"{name}_31", SEVEN)))
    assert term.scores == {"31": 10 if is_refused else 7, "32": 6}


def test_a_file_that_is_given_to_two_students_is_listed(term):
    term.grade(term.write_file("hw.py", SIX), student="alder")
    assert not term.grade(term.write_file("hw.py", SEVEN), student="birch")["notices"]
    (notice,) = term.grade(term.directory / "hw.py", student="elm")["notices"]
    assert notice.startswith("This file counts for birch too.")


def test_a_mark_that_the_last_export_has_no_row_for_is_listed(term):
    term.grade(gradebook=term.write_export())
    term.grade(term.write_file("cedar.py", RIGHT), gradebook=term.write_export(users=[103, 104]))
    notices = term.grade(term.write_file("alder.py", RIGHT))["notices"]
    assert sum("is not in gradebook.csv" in notice for notice in notices) == 1


def test_moodles_drafts_are_listed_or_else_said_to_be_unknown(term):
    download = write_zip(term, "moodle.zip", {"Al Ash_31_assignsubmission_file/hw.py": RIGHT})
    (notice,) = term.grade(download)["notices"]
    assert "may hold drafts" in notice
    worksheet = (
        "Identifier,Full name,Grade,Maximum Grade,Last modified (grade),Status\n"
        "Participant 31,Al Ash,,10,-,Draft (not submitted)\n"
    )
    (notice,) = term.grade(download, gradebook=term.write_file("sheet.csv", worksheet))["notices"]
    assert "is only a draft" in notice


def test_dropping_an_exercise_changes_nothing_for_work_that_was_not_graded(term):
    term.write_file("class/ash.pdf", "%PDF"), term.write_file("class/elm.py", RIGHT)
    term.grade(term.directory / "class")
    term.write_overrides("{drop: total, reason: Unclear.}")
    assert term.grade(term.directory / "class")["changes"] == ["elm: 10/10 → 6/6 (an override)"]
