"""`grader canvas` against a fake Canvas. The lab's 25 points scale to Canvas's 50."""

import json
import os
import re
import shutil
import subprocess
from contextlib import closing

import pytest

from grader.cli import main
from grader.errors import GraderError
from grader.lms.canvas import session
from grader.lms.canvas.post import Post
from grader.lms.urls import is_secure_url
from grader.services.accounts.enrollments import remove_students
from grader.services.accounts.users import find_user_id
from grader.services.offering import Offering
from tests.lms.fake_canvas import TOKEN, FakeCanvas
from tests.support import LAB, ROOT, build_command, build_sample_source

CORRECT_SOURCE = build_sample_source()  # 36 points before the final run, and 50 in it
WRONG_SOURCE = build_sample_source(rank_one_update="gradient-only")  # 30, and 44
OVERRIDES = """\
overrides:
- {student: 1, exercise: rank_one_update, score: 3, reason: Only the sign.}
- {student: 1, exercise: q_why_rank_one, score: 0, reason: Not your answer.}
- {student: sample2, score: 5, reason: Handed in on paper.}
"""


@pytest.fixture
def canvas(monkeypatch, tmp_path):
    monkeypatch.setenv("CANVAS_TOKEN", TOKEN)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    monkeypatch.setattr(session, "RETRY_DELAYS_SECONDS", (0, 0, 0))
    with FakeCanvas() as server:
        yield server


def build_arguments(canvas, *options):
    id_options = ["--course-id", "1", "--assignment-id", "2"]
    return ["canvas", LAB, "--url", canvas.url, *id_options, *map(str, options)]


def run_sync(canvas, *options):
    """Run `grader canvas` with `options` against `canvas`, and return its exit status."""
    return main(build_arguments(canvas, *options))


def submit_all(canvas, user_ids, text, filename="lab.py"):
    for user_id in user_ids:
        canvas.submit(user_id, text, filename)


def count_comments(canvas):
    return {user_id: len(canvas.get_comments(user_id)) for user_id in canvas.submissions}


def read_scores(output_directory):
    results = json.loads((output_directory / "results.json").read_text())["results"]
    return {result["student"]: result["score"] for result in results}


def test_a_dry_run_writes_nothing(canvas, capsys):
    canvas.submit(1, WRONG_SOURCE)
    assert run_sync(canvas) == 0
    assert "would post: 30 of 50" in capsys.readouterr().out
    assert not any(line.startswith("PUT") for line, _ in canvas.requests)


def test_interim_and_final_runs_for_a_paginated_class(canvas):
    canvas.submit(1, build_sample_source(q_why_rank_one="a"))
    canvas.submit(2, build_sample_source(q_why_rank_one="b"))
    canvas.submit(3, WRONG_SOURCE)
    canvas.submit(4, CORRECT_SOURCE, excused=True)
    canvas.submit(5, CORRECT_SOURCE)
    canvas.set_grade(5, 7)
    canvas.submit(6, "%PDF", "lab.pdf")
    canvas.enroll(7)

    assert run_sync(canvas, "--post") == 0
    assert run_sync(canvas, "--post") == 0
    assert canvas.get_scores() == {1: 36, 2: 36, 3: 30, 4: None, 5: 7, 6: None, 7: None}
    assert count_comments(canvas) == {1: 1, 2: 1, 3: 1, 4: 0, 5: 0, 6: 1, 7: 0}
    assert canvas.get_comments(1) == canvas.get_comments(2)
    assert "is a PDF" in canvas.get_comments(6)[0]
    first_page, second_page = (
        re.sub(r"Sample \d|submission \w+|Your answer: <code>\w", "", canvas.get_pages(user_id)[0])
        for user_id in (1, 2)
    )
    assert first_page == second_page
    assert "q_why_rank_one" not in first_page
    assert "marked later" in first_page

    assert run_sync(canvas, "--post", "--final") == 0
    assert run_sync(canvas, "--post") == 0
    assert canvas.get_scores() == {1: 50, 2: 48, 3: 44, 4: None, 5: 7, 6: None, 7: None}
    assert "Rank counts independent columns" in canvas.get_comments(2)[-1]
    assert "Rank counts independent columns" in canvas.get_pages(2)[-1]
    for user_id in (1, 2, 3, 6):
        names = re.findall(r"Sample \d", "".join(canvas.get_pages(user_id)))
        assert set(names) == {f"Sample {user_id}"}


def test_a_new_attempt_replaces_a_posted_grade_but_not_a_manual_grade(canvas):
    canvas.submit(1, WRONG_SOURCE, points_deducted=5)
    canvas.submit(2, WRONG_SOURCE)
    run_sync(canvas, "--post")
    canvas.set_grade(2, 31)
    submit_all(canvas, (1, 2), CORRECT_SOURCE)
    run_sync(canvas, "--post")
    assert canvas.get_scores() == {1: 36 - 5, 2: 31}
    assert count_comments(canvas) == {1: 2, 2: 1}


def test_a_manual_grade_entered_during_grading_is_kept(canvas):
    canvas.submit(1, CORRECT_SOURCE)
    canvas.faults = [("GET /files", lambda: canvas.set_grade(1, 3))]
    run_sync(canvas, "--post")
    assert canvas.get_scores() == {1: 3}


def test_a_manual_grade_entered_between_read_and_write_is_restored(canvas, capsys):
    def set_grade_and_drop_response():
        canvas.set_grade(3, 0)
        return "drop after"

    submit_all(canvas, range(1, 6), CORRECT_SOURCE)
    canvas.set_grade(4, 7)
    canvas.set_grade(4, None)  # a cleared grade must not be restored
    canvas.faults = [
        ("PUT .*/1$", lambda: canvas.set_grade(1, 3)),
        ("PUT .*/2$", lambda: canvas.set_grade(2, None, excused=True)),
        ("PUT .*/3$", set_grade_and_drop_response),
        ("PUT .*/5$", lambda: canvas.faults.append(("feed", 401))),
    ]
    for _ in range(2):
        assert run_sync(canvas, "--post") == 0
        assert canvas.get_scores() == {1: 3, 2: None, 3: 0, 4: 36, 5: 36}
    assert canvas.submissions[2]["excused"]
    output = capsys.readouterr().out
    assert output.count("just as we posted") == 3
    assert output.count("history could not be checked") == 1
    run_sync(canvas, "--final")
    assert "left alone: its grade of 3" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("pattern", "fault"),
    [
        ("PUT", 429),
        ("PUT", 403),
        ("PUT", 502),
        ("PUT", "drop before"),
        ("PUT", "drop after"),
        ("PUT", "grade only"),
        ("PUT", "comment only"),
        ("GET .*submissions$", 429),
        ("GET .*submissions$", "drop before"),
        ("GET /files", "truncate"),
        ("GET /files", 503),
        ("POST .*/files$", 500),
        ("POST /storage", "drop after"),
    ],
)
def test_after_a_transient_fault_everyone_has_one_grade_and_one_comment(canvas, pattern, fault):
    submit_all(canvas, (1, 2, 3), CORRECT_SOURCE)
    canvas.faults = [(pattern, fault)] * 2
    assert run_sync(canvas, "--post") == 0
    assert not canvas.faults
    assert canvas.get_scores() == {1: 36, 2: 36, 3: 36}
    assert count_comments(canvas) == {1: 1, 2: 1, 3: 1}
    assert [len(canvas.get_pages(user_id)) for user_id in (1, 2, 3)] == [1, 1, 1]


@pytest.mark.parametrize("pattern", ["PUT .*/1$", "GET /files/1/"])
def test_a_persistent_fault_affects_one_student_for_one_pass(canvas, pattern):
    submit_all(canvas, (1, 2), CORRECT_SOURCE)
    canvas.faults = [(pattern, 500)] * 99
    assert run_sync(canvas, "--post") == 1
    assert canvas.get_scores() == {1: None, 2: 36}
    assert not canvas.get_comments(1)
    canvas.faults = []
    assert run_sync(canvas, "--post") == 0
    assert canvas.get_scores() == {1: 36, 2: 36}


def test_a_crash_during_a_write_neither_repeats_nor_blocks_a_post(canvas):
    def kill_process():
        process.kill()
        return "drop after"

    canvas.submit(1, WRONG_SOURCE)
    canvas.faults = [("PUT", kill_process)]
    process = subprocess.Popen(build_command(*build_arguments(canvas, "--post")))
    assert process.wait() < 0
    assert run_sync(canvas, "--post") == 0
    assert count_comments(canvas) == {1: 1}
    canvas.submit(1, CORRECT_SOURCE)
    assert run_sync(canvas, "--post") == 0
    assert canvas.get_scores() == {1: 36}


def test_watch_posts_each_new_attempt(canvas):
    canvas.submit(1, WRONG_SOURCE)
    command = build_command(*build_arguments(canvas, "--watch", "--post", "--interval", "0.05"))
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert "posted: 30 of 50" in process.stdout.readline()
            assert run_sync(canvas, "--post") == 2  # a concurrent run is rejected
            canvas.submit(1, CORRECT_SOURCE)
            assert "attempt 2: posted: 36 of 50" in process.stdout.readline()
        finally:
            process.terminate()


def test_the_token_reaches_no_other_host_student_or_file(canvas, capsys, caplog, tmp_path):
    caplog.set_level("DEBUG")
    source = "import os\ndef train(t, y):\n    raise ValueError(str(os.environ.values()))"
    with FakeCanvas() as other_host:
        canvas.file_host = other_host
        canvas.submit(1, source)
        assert run_sync(canvas, "--post") == 0
        canvas.pagination_host = other_host
        canvas.enroll(2)
        canvas.enroll(3)
        assert run_sync(canvas, "--post") == 2
    assert other_host.requests == [("GET /files/1/1", None), ("POST /storage/0", None)]
    stored_texts = [path.read_text("latin-1") for path in tmp_path.rglob("*") if path.is_file()]
    for text in (*capsys.readouterr(), caplog.text, *stored_texts, *canvas.get_comments(1)):
        assert TOKEN not in text


def test_points_are_not_read_as_a_grading_scheme_label(canvas):
    canvas.grading_scheme = {"30": 4}
    canvas.submit(1, WRONG_SOURCE)
    run_sync(canvas, "--post")
    assert canvas.get_scores() == {1: 30}


def test_a_comment_is_escaped(canvas):
    canvas.submit(1, "def train(t, y):\n    raise ValueError('while i<n: a &lt b')")
    run_sync(canvas, "--post")
    (comment,) = canvas.get_comments(1)
    assert "while i<n: a &lt b" in comment
    assert "Ref-" in comment


def test_the_comment_id_matches_comments_that_are_already_in_canvas():
    post = Post(attempt_number=1, points=36.0, text="Feedback", visible_grade=None, is_final=False)
    assert post.comment == "Feedback\n\nRef-21de61d77cfd86b6"


def test_a_missing_submission_grade_is_replaced_but_not_a_manual_zero(canvas):
    canvas.set_grade(1, 0, grader_id=None)
    canvas.set_grade(2, 0)
    canvas.set_grade(3, 10, grader_id=None)
    submit_all(canvas, (1, 2, 3), CORRECT_SOURCE)
    run_sync(canvas, "--post")
    assert canvas.get_scores() == {1: 36, 2: 0, 3: 36}


def test_a_rejected_page_does_not_block_the_grade(canvas, capsys):
    canvas.submit(1, CORRECT_SOURCE)
    canvas.faults = [("POST", 400)] * 9
    assert run_sync(canvas, "--post") == 0
    assert canvas.get_scores() == {1: 36}
    assert count_comments(canvas) == {1: 1}
    assert "without the page" in capsys.readouterr().out


def test_an_attempt_after_the_final_feedback_counts_only_if_accepted(canvas, capsys, tmp_path):
    final_options = ("--post", "--final", "--out", tmp_path / "out")
    submit_all(canvas, (1, 2), WRONG_SOURCE)
    run_sync(canvas, *final_options)
    assert "are hidden" not in capsys.readouterr().out
    submit_all(canvas, (1, 2), CORRECT_SOURCE)
    run_sync(canvas, *final_options)
    assert canvas.get_scores() == {1: 44, 2: 44}
    assert "--accept 1" in capsys.readouterr().out
    assert read_scores(tmp_path / "out") == {"1": 22, "2": 22}
    run_sync(canvas, "--final", "--accept", "2")  # a dry run
    run_sync(canvas, *final_options, "--accept", "1")
    run_sync(canvas, *final_options)
    assert canvas.get_scores() == {1: 50, 2: 44}


def test_undelivered_final_feedback_blocks_no_attempt(canvas):
    canvas.submit(1, WRONG_SOURCE)
    canvas.faults = [("PUT", 500)] * 4
    assert run_sync(canvas, "--post", "--final") == 1
    canvas.submit(1, CORRECT_SOURCE)
    assert run_sync(canvas, "--post", "--final") == 0
    assert canvas.get_scores() == {1: 50}


def test_hidden_grades_are_reported_and_block_no_attempt(canvas, capsys):
    canvas.assignment["post_manually"] = True
    submit_all(canvas, (1, 2), WRONG_SOURCE)
    run_sync(canvas, "--post", "--final")
    assert "2 grades are hidden" in capsys.readouterr().out
    canvas.submit(1, CORRECT_SOURCE)
    canvas.post_grades()
    canvas.submit(2, CORRECT_SOURCE)
    run_sync(canvas, "--post", "--final")
    assert canvas.get_scores() == {1: 50, 2: 44}
    assert "are hidden" not in capsys.readouterr().out


def test_an_earlier_grade_is_reported_if_the_last_upload_is_unreadable(canvas, capsys):
    canvas.submit(1, CORRECT_SOURCE)
    canvas.set_grade(2, 0, grader_id=None)
    run_sync(canvas, "--post")
    submit_all(canvas, (1, 2), "%PDF", "lab.pdf")
    for _ in range(2):
        capsys.readouterr()
        assert run_sync(canvas, "--post", "--final") == 1
        output = capsys.readouterr().out
        assert "for an earlier attempt" in output
        assert "grade of 0 still stands" in output
    assert canvas.get_scores() == {1: 50, 2: 0}
    assert "is a PDF" in canvas.get_comments(1)[-1]


def test_reports_match_those_of_grade_and_overrides_are_posted(canvas, tmp_path):
    output_directory = tmp_path / "out"
    canvas.submit(1, WRONG_SOURCE)
    canvas.enroll(2)
    canvas.enroll(3)
    run_sync(canvas, "--post", "--out", output_directory)
    submission_path = tmp_path / "sample1_1_9001_lab.py"
    submission_path.write_text(WRONG_SOURCE, "utf-8")
    main(["grade", LAB, str(submission_path), "--out", str(tmp_path / "offline")])
    assert read_scores(output_directory) == {"1": 22}
    assert read_scores(tmp_path / "offline") == {"1": 22}
    assert {"report.html", "grades.csv", "feedback"} < set(os.listdir(output_directory))
    assert "Sample 3" in (output_directory / "report.html").read_text("utf-8")

    (output_directory / "overrides.yaml").write_text(OVERRIDES)
    run_sync(canvas, "--post")  # --out is remembered
    assert canvas.get_scores() == {1: 34, 2: None, 3: None}  # a total is withheld
    feedback = canvas.get_comments(1)[-1] + canvas.get_pages(1)[-1]
    assert "Only the sign." in feedback
    assert "Not your answer." not in feedback
    run_sync(canvas, "--post", "--final")
    assert canvas.get_scores() == {1: 46, 2: 10, 3: None}
    assert read_scores(output_directory)["1"] == 23
    assert run_sync(canvas, "--post", "--out", tmp_path / "other") == 2


def test_posts_follow_the_results_to_another_output_directory(canvas, tmp_path):
    submit_all(canvas, (1, 2), WRONG_SOURCE)
    run_sync(canvas, "--post", "--out", tmp_path / "first")
    canvas.faults = [("GET .*submissions$", 400)]
    assert run_sync(canvas, "--post", "--out", tmp_path / "second") == 2
    canvas.submit(2, CORRECT_SOURCE)
    assert run_sync(canvas, "--post", "--out", tmp_path / "second") == 0
    shutil.rmtree(tmp_path / "first")
    assert run_sync(canvas, "--post") == 0
    assert canvas.get_scores() == {1: 30, 2: 36}
    assert count_comments(canvas) == {1: 1, 2: 2}


def test_nothing_is_posted_for_a_removed_student(canvas, capsys, tmp_path):
    submit_all(canvas, (1, 2), CORRECT_SOURCE)
    run_sync(canvas, "--out", tmp_path / "out")
    with closing(Offering(tmp_path / "out")) as offering, offering.begin_write() as transaction:
        remove_students(transaction, [find_user_id(transaction, "2")])
    assert run_sync(canvas, "--post") == 0
    assert canvas.get_scores() == {1: 36, 2: None}
    assert "left alone: removed" in capsys.readouterr().out


def test_a_token_that_cannot_include_names_and_comments_posts_nothing(canvas, capsys):
    canvas.submit(1, CORRECT_SOURCE)
    canvas.allows_includes = False
    assert run_sync(canvas, "--post") != 0
    assert "Allow Include Parameters" in capsys.readouterr().err
    assert canvas.get_scores() == {1: None}


@pytest.mark.parametrize(
    "user", [{"name": "Test Student"}, {"name": "Élève test", "login_id": "0a" * 20}]
)
def test_the_test_student_gets_a_grade_but_is_not_in_the_reports(canvas, tmp_path, user):
    canvas.submit(1, WRONG_SOURCE, user=user)
    canvas.submit(2, CORRECT_SOURCE)
    run_sync(canvas, "--post", "--out", tmp_path / "out")
    assert canvas.get_scores() == {1: 30, 2: 36}
    assert read_scores(tmp_path / "out") == {"2": 25}


def test_the_ledger_of_release_0_1_0_is_migrated(canvas, tmp_path):
    """That release wrote the file after a final run for user 1 and an interim run for the rest."""
    shutil.copy(ROOT / "tests/lms/data/posted-0.1.0.json", tmp_path / "posted.json")
    for user_id, points in {1: 44, 2: 30, 3: 30}.items():
        canvas.submit(user_id, WRONG_SOURCE)
        canvas.set_grade(user_id, points)
    canvas.submit(4, "%PDF", "lab.pdf")
    submit_all(canvas, (1, 2), CORRECT_SOURCE)
    assert run_sync(canvas, "--post", "--state", tmp_path) == 0
    assert canvas.get_scores() == {1: 44, 2: 36, 3: 30, 4: None}
    assert count_comments(canvas) == {1: 0, 2: 1, 3: 0, 4: 0}
    run_sync(canvas, "--post", "--final", "--state", tmp_path, "--out", tmp_path / "out")
    assert canvas.get_scores() == {1: 44, 2: 50, 3: 44, 4: None}
    assert read_scores(tmp_path / "out") == {"1": 22, "2": 25, "3": 22, "4": None}


def test_a_group_assignment_is_rejected(canvas, capsys):
    canvas.assignment["group_category_id"] = 4
    assert run_sync(canvas) == 2
    assert "Assign grades to each student individually" in capsys.readouterr().err


def test_an_unknown_assignment_names_the_options(canvas, capsys):
    assert run_sync(canvas, "--assignment-id", "77") == 2
    message = capsys.readouterr().err
    assert "assignment 77" in message
    assert "--assignment-id" in message


def test_an_invalid_or_missing_token_is_reported(canvas, capsys, monkeypatch):
    monkeypatch.setenv("CANVAS_TOKEN", "stale")
    assert run_sync(canvas) == 2
    assert "refused the token" in capsys.readouterr().err
    monkeypatch.setattr(os, "environ", {})
    assert run_sync(canvas) == 2
    assert "CANVAS_TOKEN" in capsys.readouterr().err


def test_an_insecure_url_is_rejected():
    assert session.parse_origin("Canvas.example.edu/courses/1") == "https://canvas.example.edu"
    with pytest.raises(GraderError, match="--url"):
        session.parse_origin("http://canvas.example.edu")
    assert not is_secure_url("http://canvas.example.edu\\@localhost/")
