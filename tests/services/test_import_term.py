"""No score is lost, or changes unlisted, through the events of a term."""

import os
import random
import re
import shutil
import sqlite3
from contextlib import closing

import pytest

import grader
from grader.cli import main
from grader.engine.versions import VersionGrader
from grader.errors import GraderError
from grader.model.results import FailureCause, create_not_graded_result
from grader.util.archives import build_zip
from tests.term import CLASS, EIGHT, NAMES, RIGHT, SEVEN, SIX, build_source, format_canvas_name

INITIAL_SCORES = {"101": 6, "102": 10, "103": 8}
ONE_OF_FOUR = "{student: 101, exercise: double, score: 1, reason: Near enough.}"


def has_notice(document, *parts):
    return any(all(part in notice for part in parts) for notice in document["notices"])


def test_rewording_and_then_a_late_file_moves_nobody_else(term):
    term.grade(gradebook=term.write_export())
    term.edit_course("double.yaml", "Return twice x.", "Give 2x.")
    term.edit_course("double.yaml", "Double a vector", "Twice over")
    term.edit_course("course.yaml", "  LO2:", "  LO3: Next week's.\n  LO2:")
    term.edit_course("total.yaml", "[LO1]", "[LO3]")
    term.edit_course("assignment.yaml", "double, total", "total, double")
    document = term.grade(
        term.write_file(format_canvas_name(104), RIGHT), gradebook=term.write_export()
    )
    assert document["changes"] == ["Sample, Elm (104): new, 10/10"]
    assert not document["notices"]
    assert term.gradebook == {101: 60, 102: 100, 103: 80, 104: 100}
    assert {tag: part["score"] for tag, part in term.results["101"]["outcomes"].items()} == {
        "LO1": 0,
        "LO2": 2,
        "LO3": 4,
    }
    assert "Twice over" in term.read_output("feedback/101.html")


@pytest.mark.parametrize(
    ("file", "old", "new", "change"),
    [
        (
            "total.yaml",
            "points: 4",
            "points: 6",
            "6/10 → 8/12 (total 4 → 6; the assignment changed)",
        ),
        ("double.py", "2 * x", "x + 2", "6/10 → 10/10 (double 0 → 4; the assignment changed)"),
        (
            "double.yaml",
            "practice: [{x: [1, 3, 5]}]",
            "practice: [{x: [2, 2, 2]}]\n    hidden: [{x: {value: 'np.full(3, 2.0)'}}]",
            "6/10 → 10/10 (double 0 → 4",
        ),
    ],
)
def test_a_change_of_marking_regrades_everyone_from_their_stored_work(term, file, old, new, change):
    term.grade()
    (term.directory / "download.zip").unlink()
    term.edit_course(file, old, new)
    document = term.grade(term.write_file(format_canvas_name(104), RIGHT))
    assert document["changes"][0].startswith(f"samplealder (101): {change}")
    assert len({result["assignment_fingerprint"] for result in term.results.values()}) == 1


def test_a_new_grader_regrades_everyone(term):
    term.grade()
    with closing(sqlite3.connect(term.out / "record.sqlite")) as connection, connection:
        connection.execute("UPDATE grading_result SET grader_version = '0'")
    term.grade(term.write_file(format_canvas_name(104), RIGHT))
    assert {result["grader_version"] for result in term.results.values()} == {grader.__version__}


def test_a_fault_of_ours_in_regrading_costs_no_mark(term, monkeypatch):
    term.grade()
    term.edit_course("total.yaml", "points: 4", "points: 6")
    with monkeypatch.context() as patch:

        def fail_all(self, uploads, *_):
            result = create_not_graded_result(self.assignment, FailureCause.GRADER, "It broke.")
            return enumerate([result] * len(uploads))

        patch.setattr(VersionGrader, "grade_all", fail_all)
        assert has_notice(term.grade(), "101", "keeps their earlier marks. It broke.")
    assert term.scores == INITIAL_SCORES
    assert term.results["101"]["outdated"]
    term.grade(term.write_file(format_canvas_name(104), RIGHT))
    assert term.scores == {"101": 8, "102": 12, "103": 10, "104": 12}


def test_one_file_with_an_lms_name_is_that_students_new_attempt(term):
    term.grade()
    document = term.grade(term.write_file(format_canvas_name(101, 9999, "LATE_"), RIGHT))
    assert document["changes"] == [
        "samplealder (101): 6/10 → 10/10 (double 0 → 4; a new submission)"
    ]
    assert has_notice(term.grade(), "graded attempt 1, but attempt 2 is the one that counts")
    assert term.scores == INITIAL_SCORES | {"101": 10}
    assert (term.results["101"]["attempts"], term.results["101"]["late"]) == (2, True)


def test_a_name_that_only_looks_like_canvass_takes_nobodys_mark(term):
    term.grade()
    term.grade(term.write_file("hw_101_9999_final.py", RIGHT))
    assert term.scores == INITIAL_SCORES | {"hw_101_9999_final": 10}


def test_someone_whose_file_is_gone_keeps_their_mark(term):
    file = term.write_file("class/ash.py", SIX)
    term.grade(file.parent)
    document = term.grade(file.rename(file.with_name("elm.py")).parent)
    assert has_notice(document, "ash is no longer in this folder")
    assert term.scores == {"ash": 6, "elm": 6}


def test_an_old_download_undoes_no_newer_one(term):
    term.grade(term.write_download({101: RIGHT, 102: RIGHT}, "new.zip", first_attachment_id=8000))
    term.grade()
    assert term.scores["101"] == 10


def test_a_file_that_is_changed_back_counts_again(term):
    for text, score in ((SIX, 6), (RIGHT, 10), (SIX, 6)):
        document = term.grade(term.write_file("class/ash.py", text).parent)
        assert term.scores == {"ash": score}
    assert has_notice(document, "attempt 1 of 2 counts, though attempt 2 earned more")


@pytest.mark.parametrize(
    ("name", "with_export"),
    [("alder.py", True), ("S101.py", True), ("101.py", False), ("Alder Sample.py", False)],
)
def test_an_emailed_file_and_the_download_are_one_person(term, name, with_export):
    term.grade(term.write_file(name, SEVEN))
    document = term.grade(gradebook=term.write_export() if with_export else None)
    assert term.scores == INITIAL_SCORES
    assert term.results["101"]["attempts"] == 2
    assert "7/10 → 6/10" in document["changes"][0]
    assert sorted(page.stem for page in (term.out / "feedback").iterdir()) == list(INITIAL_SCORES)
    term.write_overrides("{student: 101, use_attempt: 1, reason: You sent this in time.}")
    term.grade(gradebook=term.write_export())
    assert term.gradebook == {101: 70, 102: 100, 103: 80}


def test_a_file_can_be_given_to_a_student_afterwards(term):
    term.grade(gradebook=term.write_export())
    assert has_notice(term.grade(term.write_file("hw.py", RIGHT)), "hw matches no row", "--student")
    term.grade(term.directory / "hw.py", student="alder")
    assert term.scores == INITIAL_SCORES | {"101": 10}


def test_a_file_that_was_nobodys_can_be_removed(term):
    term.grade(term.write_file("trial.py", RIGHT))
    term.write_overrides("{student: trial, remove: true, reason: My own test.}")
    assert "trial: 10/10 → not listed" in term.grade()["changes"]
    assert term.scores == INITIAL_SCORES


def test_an_unreadable_upload_costs_no_earlier_mark(term):
    term.grade()
    document = term.grade(
        term.write_file(format_canvas_name(102, 9999).replace(".py", ".pdf"), "%PDF")
    )
    assert term.scores == INITIAL_SCORES
    assert has_notice(document, "attempt 1 of 2 counts", "PDF")


def test_an_export_of_one_section_loses_nobody(term):
    term.write_overrides("{student: elm, score: 5, reason: Marked on paper.}")
    term.grade(gradebook=term.write_export())
    assert not term.grade(gradebook=term.write_export(users=[102]))["changes"]
    assert term.gradebook == {102: 100}
    assert term.scores == INITIAL_SCORES | {"104": 5}


def test_an_override_belongs_to_the_work_that_it_was_made_on(term):
    term.grade()
    term.write_overrides(ONE_OF_FOUR)
    term.grade()
    assert term.scores["101"] == 7
    term.grade(term.write_file(format_canvas_name(101, 8000), build_source(double="x + 3")))
    assert term.scores["101"] == 7, "new work that earns the same keeps it"
    document = term.grade(term.write_file(format_canvas_name(101, 9000), RIGHT))
    assert term.scores["101"] == 10
    assert has_notice(document, "double was set to 1/4", "earns 4/4")
    assert "Overrides that have lapsed" in term.read_output("report.html")
    assert "Near enough" not in term.read_output("feedback/101.html")
    term.write_overrides(ONE_OF_FOUR.replace("Near enough", "Reworded"))
    assert not term.grade()["changes"]
    term.write_overrides(ONE_OF_FOUR.replace("}", ", attempt: 3}"))
    term.grade()
    assert term.scores["101"] == 7


def test_an_override_is_on_the_work_that_staff_had_seen(term):
    term.grade()
    term.write_overrides(ONE_OF_FOUR)
    term.grade(term.write_download(CLASS | {101: RIGHT}, first_attachment_id=8000))
    assert term.scores["101"] == 10


def test_an_override_outlasts_regrading_and_is_listed_if_it_now_costs_marks(term):
    term.write_overrides(ONE_OF_FOUR)
    term.grade()
    term.edit_course("double.py", "2 * x", "x + 2")
    assert has_notice(term.grade(), "101", "which stays, though the work now earns 4/4")
    assert term.scores["101"] == 7


def test_a_total_by_hand_stays_and_masters_nothing(term, capsys):
    term.grade()
    term.write_overrides("{student: 103, score: 0, reason: Copied.}")
    document = term.grade(term.write_file(format_canvas_name(103, 9000), RIGHT))
    assert has_notice(document, "the total was set to 0/10", "stays, though new work earns 10/10")
    result = term.results["103"]
    assert (result["score"], result["outcomes"], result["set_by_hand"]) == (0, {}, True)
    assert term.read_table("grades.csv")[2]["LO1"] == "set by hand"
    assert "✓ mastered" not in term.read_output("feedback/103.html")
    assert main(["outcomes", str(term.out), "--out", str(term.out)]) == 0
    assert "LO1  mastered by 1 of 2" in capsys.readouterr().out
    row = term.read_table("outcomes.csv")[2]
    assert (row["LO1 %"], row["outcomes mastered"]) == ("set by hand", "0")


def test_a_mark_that_we_did_not_write_is_left_alone(term):
    term.grade(gradebook=term.write_export())
    term.edit_course("total.yaml", "points: 4", "points: 14")
    export = term.write_export({101: 95, 102: 100, 103: "80.00"})
    assert has_notice(term.grade(gradebook=export), "Alder", "has 95 in the export", "80 here")
    assert term.gradebook == {102: 100, 103: 90}
    assert "already in the gradebook" in term.read_output("report.html")
    # The 80 was ours, but the LMS has since printed_hash our 90, so someone has put it back.
    term.grade(gradebook=term.write_export({103: 90}))
    export = term.write_export({101: 95, 102: "B+", 103: 80})
    term.grade(gradebook=export, replace_marks=["alder"])
    assert term.gradebook == {101: 80}
    term.grade(gradebook=export, replace_marks=True)
    assert term.gradebook == {101: 80, 102: 100, 103: 90}


def test_a_mark_of_ours_that_is_withdrawn_is_listed(term):
    term.write_overrides("{student: elm, score: 5, reason: Marked on paper.}")
    term.grade(gradebook=term.write_export())
    term.write_overrides()
    document = term.grade(gradebook=term.write_export({104: 50}))
    assert document["changes"] == ["Sample, Elm (104): 5/10 → not listed"]
    assert has_notice(document, "Elm", "still has our 50")


def test_the_course_is_never_chosen_in_silence(term, monkeypatch, capsys):
    monkeypatch.chdir(term.directory)
    with pytest.raises(GraderError, match="holds one: course"):
        grader.load("vectors")
    monkeypatch.chdir(term.course / "exercises")
    assert main(["list"]) == 0
    assert f"Using the course in {term.course}" in capsys.readouterr().out
    monkeypatch.chdir(term.write_file("elsewhere/note", "").parent)
    assert main(["list"]) == 0
    assert "Using the bundled course" in capsys.readouterr().out


def test_results_belong_to_one_course(term):
    term.grade()
    term.course = shutil.move(term.course, term.directory / "moved")
    term.grade()
    term.edit_course("course.yaml", "seed: 7", "seed: 8")
    term.grade()
    term.course = shutil.copytree(term.course, term.directory / "another")
    term.edit_course("course.yaml", "seed: 8", "seed: 9")
    with pytest.raises(GraderError, match=r"results of another course.*moved"):
        term.grade()


def test_the_hash_for_an_appeal_does_not_depend_on_the_files_name(term):
    term.grade()
    (printed_hash,) = re.findall(r"submission (\w+),", term.read_output("feedback/101.html"))
    result = term.grade(term.write_file("appeal.py", SIX), out=None)["results"][0]
    assert result["submission_hash"][:16] == printed_hash


def test_what_staff_can_decide(term):
    term.write_overrides(
        "{exercise: q_rank, accept: B, reason: The question was unclear.}",
        "{drop: total, reason: It was not taught.}",
        "{student: birch, bonus: 1.5, reason: You found a slip in the notes.}",
        "{student: 101, exercise: double, comment: Come and see me.}",
        "{student: elm, exercise: double, score: 3, reason: Done at the board.}",
        "{student: fir, score: 2, no_upload: true, reason: Done on paper.}",
    )
    document = term.grade(gradebook=term.write_export())
    assert term.scores == {"101": 2, "102": 7.5, "103": 6, "104": 3, "fir": 2}
    assert term.gradebook == {101: 33.33, 102: 125, 103: 100, 104: 50}
    assert len(document["results"]) == 5
    assert not document["absent"]
    assert term.results["101"]["outcomes"]["LO1"] == {"score": 0, "max_score": 4}
    assert term.results["103"]["before_override"]["score"] == 8
    reasons = {"101": "Come and see", "102": "a slip", "103": "unclear", "104": "at the board"}
    for student in reasons:
        page = term.read_output(f"feedback/{student}.html")
        assert "not taught" in page
        assert [s for s in reasons if reasons[s] in page] == [student]


def test_a_bonus_for_everyone_leaves_a_total_by_hand_alone(term):
    term.write_overrides(
        "{student: everyone, bonus: 1, reason: x}", "{student: 103, score: 0, reason: x}"
    )
    term.grade()
    assert term.scores == {"101": 7, "102": 11, "103": 0}


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ("{student: ivy, score: 1, reason: x}", "not among these students"),
        ("{student: 101, score: 11, reason: x}", "most that this can score is 10"),
        ("{student: 101, score: 1}", "lacks `reason`"),
        ("{student: 101, exercise: duble, score: 1, reason: x}", "Did you mean `double`"),
        ("{exercise: double, score: 1, reason: x}", "lacks `student`"),
        ("{student: 101, reason: x}", "one of `score`"),
        ("{student: 101, score: 1, bonus: 1, reason: x}", "one of `score`"),
        ("{exercise: double, drop: no, reason: x}", "`drop: true`"),
        ("{exercise: double, accept: 1, reason: x}", "not a question"),
        ("{exercise: q_rank, accept: z, reason: x}", "not an answer"),
        ("{student: 101, use_attempt: 2, reason: x}", "no attempt 2"),
    ],
)
def test_a_bad_override_is_refused_at_its_line(term, entry, cause):
    term.write_overrides(entry)
    with pytest.raises(GraderError, match=f"overrides.yaml:2: .*{cause}"):
        term.grade()
    assert sorted(os.listdir(term.out)) == [".grader.lock", "overrides.yaml"]


def test_a_late_file_rewrites_one_page_and_a_deleted_view_comes_back(term):
    term.grade()
    page, inode = term.out / "feedback/102.html", (term.out / "feedback/102.html").stat().st_ino
    for name in ("feedback/103.html", "results.json", "grades.csv"):
        (term.out / name).unlink()
    term.grade(term.write_file(format_canvas_name(101, 9000), EIGHT))
    assert page.stat().st_ino == inode
    assert term.read_output("feedback/103.html")
    assert term.scores == INITIAL_SCORES | {"101": 8}


def test_a_damaged_record_is_refused_and_the_marks_can_be_had_back(term):
    term.grade()
    term.write_file("results/record.sqlite", "not a database" * 100)
    with pytest.raises(GraderError, match="move it away"):
        term.grade()
    (term.out / "record.sqlite").unlink()
    assert not term.grade(term.write_file(format_canvas_name(101), SIX))["changes"]
    assert term.scores == INITIAL_SCORES


def test_a_groups_members_share_its_attempts(term):
    roster = term.write_file("roster.csv", "Name,Username,Group\nA Ash,ash,Owls\nE Elm,elm,Owls\n")
    download = term.write_file(
        "moodle.zip", build_zip({"Owls_3_assignsubmission_file/hw.py": SIX.encode()})
    )
    term.grade(download, gradebook=roster)
    term.grade(term.write_file("elm.py", RIGHT))
    assert not term.grade(download, gradebook=roster)["changes"]
    assert term.scores == {"ash": 6, "elm": 10}


def test_a_file_name_that_is_not_text(term):
    for _ in range(2):
        term.grade(term.write_file("class/caf\udce9.py", RIGHT).parent)
    assert term.scores == {"caf\udce9": 10}


@pytest.mark.parametrize("seed", range(int(os.environ.get("TERMS", 1))))
def test_a_term_of_random_events(term, seed):
    rng, sources = random.Random(seed), [RIGHT, SIX, SEVEN, EIGHT, "%PDF"]
    imported_scores, edited_scores, entries, previous_totals = {}, {}, {}, {}
    points = 4
    downloads = [term.write_download(CLASS, "0.zip")]
    for week in range(1, 13):
        user, path, event = rng.choice(list(NAMES)), rng.choice(downloads), rng.randrange(7)
        attachment_id = 7000 + 1000 * week
        if event == 0:
            uploads = {student: rng.choice(sources) for student in rng.sample(list(NAMES), 3)}
            path = term.write_download(uploads, f"{week}.zip", attachment_id)
            downloads.append(path)
        elif event == 1:
            name = format_canvas_name(user, attachment_id, "LATE_")
            path = term.write_file(name, rng.choice(sources))
        elif event == 2:
            stem = rng.choice([NAMES[user].lower(), f"S{user}"])
            path = term.write_file(f"{stem}.py", rng.choice(sources))
        elif event == 3:
            term.edit_course("total.yaml", f"points: {points}", f"points: {points + 1}")
            points += 1
        elif event == 4:
            actions = ["exercise: double, score: 1", "score: 5", "exercise: total, drop: true"]
            entries[user] = f"{{student: {user}, {rng.choice(actions)}, reason: x}}"
            term.write_overrides(*entries.values())
        elif event == 5:
            edited_scores[user] = 99.5
        export = term.write_export(imported_scores | edited_scores)
        changes = term.grade(path, gradebook=export)["changes"]
        results = term.results.values()
        totals = {result["name"]: (result["score"], result["max_score"]) for result in results}
        assert len(totals) == len(results), "one person is listed twice"
        for name, total in previous_totals.items():
            assert totals[name] == total or any(line.startswith(name) for line in changes)
        expected_scores = {}
        for student in NAMES.keys() - edited_scores:
            score, max_score = totals.get(f"Sample, {NAMES[student]}", (None, 0))
            if score is not None:
                expected_scores[student] = round(100 * score / max_score, 2)
        assert term.gradebook == pytest.approx(expected_scores, abs=0.011)
        assert not term.grade(path, gradebook=export)["changes"], "the same command moved a score"
        imported_scores, previous_totals = imported_scores | term.gradebook, totals
