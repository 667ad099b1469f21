"""What release 0.1.0 left with its users opens whole. See make_first_release.py."""

import json
from pathlib import Path
from zipfile import ZipFile

import pytest

import grader
from grader.cli import main
from grader.errors import GraderError
from grader.util.safe_files import write_generated_files
from tests.support import LAB, ROOT, build_sample_source
from tests.term import CLASS, RIGHT, Term, format_canvas_name

STORED_SCORES = {"101": 7, "102": 10, "103": 0}


@pytest.fixture
def term(tmp_path, shared_pool):
    with ZipFile(Path(__file__).with_name("first-release.zip")) as archive:
        archive.extractall(tmp_path)
    return Term(tmp_path)


def grade_late_file(term, **options):
    return term.grade(term.write_file(format_canvas_name(104), RIGHT), **options)


def test_results_of_an_unchanged_course_open_whole(term):
    before = term.results
    document = grade_late_file(term, gradebook=term.write_export({101: 70, 102: 100, 103: 0}))
    assert document["changes"] == ["Sample, Elm (104): new, 10/10"]
    assert all(
        "their download again" in notice or "feedback.zip" in notice
        for notice in document["notices"]
    )
    assert term.gradebook == {101: 70, 102: 100, 103: 0, 104: 100}
    for student, old in before.items():
        for field in old.keys() - {"assignment_fingerprint", "before_override"}:
            is_by_hand = student == "103" and field == "outcomes"
            assert term.results[student][field] == ({} if is_by_hand else old[field]), field


def test_its_overrides_stay_on_their_work(term):
    term.edit_course("total.yaml", "points: 4", "points: 4.0")
    export = term.write_export({101: 70, 102: 100, 103: 0})
    assert not term.grade(gradebook=export)["changes"]
    assert {result["attempts"] for result in term.results.values()} == {1}
    document = term.grade(
        term.write_download(CLASS | {101: RIGHT}, first_attachment_id=8000), gradebook=export
    )
    assert term.gradebook == {101: 100, 102: 100, 103: 0}
    assert ["double was set to 1/4" in notice for notice in document["notices"]] == [True]


def test_the_marks_that_it_wrote_may_be_replaced(term):
    term.write_overrides()
    grade_late_file(term, gradebook=term.write_export({101: 70, 102: 95, 103: 0}))
    assert term.gradebook == {101: 60, 103: 80, 104: 100}


def test_a_result_with_no_stored_work_keeps_its_mark_and_is_flagged(term):
    term.edit_course("total.yaml", "points: 4", "points: 14")
    term.edit_course("assignment.yaml", ", q_rank", "")
    (term.course / "exercises/vectors/q_rank.yaml").rename(term.course / "exercises/vectors/q.yaml")
    document = grade_late_file(term, gradebook=term.write_export())
    assert term.gradebook == {101: 70, 102: 100, 103: 0, 104: 90}
    assert [student for student, r in term.results.items() if r.get("outdated")] == list(
        STORED_SCORES
    )
    assert any("(102) keeps 10/10, from an earlier version" in n for n in document["notices"])
    term.grade()
    assert term.scores["102"] == 18
    assert "outdated" not in term.results["102"]


def test_rewording_after_the_upgrade_outdates_nothing(term):
    grade_late_file(term)
    term.edit_course("double.yaml", "twice x", "2x")
    document = grade_late_file(term)
    assert not document["changes"]
    assert not any(r.get("outdated") for r in term.results.values())


def test_a_second_key_says_whose_answer_it_could_not_try(term):
    term.write_overrides("{exercise: q_rank, accept: b, reason: Unclear.}")
    assert "(103)'s answer to q_rank is not in the record" in grade_late_file(term)["notices"][0]


def test_results_that_it_gave_up_come_back_with_the_download(term):
    term.out = term.directory / "outdated"
    grade_late_file(term)
    assert term.results["101"]["fault"] == "outdated"
    assert "6 of 10" in term.results["101"]["reason"]
    term.grade()
    assert [term.scores[student] for student in STORED_SCORES] == [
        8,
        10,
        8,
    ]  # a slip now earns half


def test_staff_hear_that_the_class_was_marked_by_two_releases(term):
    phrase = "3 marks are from an earlier release"
    assert sum(phrase in notice for notice in grade_late_file(term)["notices"]) == 1
    assert not any(phrase in notice for notice in term.grade()["notices"])


def test_an_outdated_mark_is_listed_as_it_was_overridden(term):
    term.edit_course("double.yaml", "points: 4", "points: 5")
    term.write_overrides("{student: 102, score: 0, reason: Copied.}")
    assert any("(102) keeps 0/" in notice for notice in grade_late_file(term)["notices"])


def test_a_run_that_it_left_half_moved_is_finished(term):
    (term.out / ".grader-complete").mkdir()
    (term.out / "results.json").rename(term.out / ".grader-complete/results.json")
    grade_late_file(term)
    assert term.scores == STORED_SCORES | {"104": 10}


def test_its_results_are_not_graded_with_another_course(term):
    term.edit_course("course.yaml", "Sample course", "Another course")
    with pytest.raises(GraderError, match="another course"):
        grade_late_file(term)


def test_its_results_from_the_bundled_course_belong_to_that(term, monkeypatch):
    document = json.loads(term.read_output("results.json"))
    result = document["results"][1] | {"assignment_fingerprint": "e4500394c91d30e9"}
    term.write_file(
        "lab/results.json", json.dumps(document | {"assignment": LAB, "results": [result]})
    )
    monkeypatch.chdir(ROOT)
    grader.grade(LAB, term.write_file("ash.py", build_sample_source()), out=term.directory / "lab")
    term.out = term.directory / "lab"
    assert term.scores == {"102": 10, "ash": 25}


def test_outcomes_read_its_results_as_they_are(term):
    assert main(["outcomes", str(term.out / "results.json"), "--out", str(term.out)]) == 0
    assert [row["LO1 %"] for row in term.read_table("outcomes.csv")] == [
        "62.5",
        "100",
        "set by hand",
    ]
    assert not (term.out / "record.sqlite").exists()


@pytest.mark.parametrize("out", [None, "reports"])
def test_a_result_that_gradescope_kept(term, out):
    def report():
        options = {"course": term.course, "out": out and term.directory / out}
        document = grader.report("vectors", term.directory / "gradescope", **options)
        (result,) = document["results"]
        assert (result["score"], result["max_score"]) == (7, 10)
        assert result["exercises"][0]["mistake"] == "squares"
        return document["notices"]

    assert not report()
    term.edit_course("total.yaml", "points: 4", "points: 6")
    assert "keeps 7/10, from an earlier version" in report()[0]


def test_a_notebook_from_its_kit_is_graded(term):
    notebook = term.directory / "kit/vectors.ipynb"
    notebook.write_bytes(notebook.read_bytes().replace(b"raise NotImplementedError", b"return 2*x"))
    (result,) = term.grade(notebook, out=None)["results"]
    assert (result["score"], result["notes"]) == (4, [])


def test_a_kit_is_released_over_its_kit(term):
    kit, fresh = term.directory / "kit", term.directory / "fresh"
    edited = term.write_file("kit/_checker/grader/judge/show.py", "mine")
    for out in (kit, fresh):
        grader.release("vectors", out, course=term.course)
    new, old = ({p.relative_to(top) for p in top.rglob("*.*")} for top in (fresh, kit))
    assert old == new | {edited.relative_to(kit)}


def test_last_weeks_zip_is_not_stale(tmp_path):
    write_generated_files(tmp_path, {"week1.zip": b"1", "parts/old.py": b""})
    write_generated_files(tmp_path, {"week2.zip": b"2", "parts/new.py": b""})
    assert sorted(p.name for p in tmp_path.rglob("[!.]*.*")) == ["new.py", "week1.zip", "week2.zip"]
