"""What release 0.2.0 (commit f861438) stored opens whole.

That release wrote both fixtures, so neither may be regenerated. All their people and answers are
made up, and model-written. format-2.zip has a course, every stored kind of row, and:

- results/: Canvas downloads, gradebooks, and an override of each action.
- gradescope-results/: a result from Gradescope, with points that were added there.
- exam-results/: a version list, a binding version, and work in the wrong version.
- canvas/: what an interim and a final `grader canvas` posted.
- served/: accounts, dates, an extension, a draft, an ungraded upload, manual grades and LTI.
"""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path
from zipfile import ZipFile

import pytest

import grader
from grader.cli import main
from grader.errors import GraderError
from grader.services.offering import Offering
from grader.storage.migrations.legacy import submissions
from tests.compatibility.make_joined_students import LONG_SOURCE
from tests.lms.fake_canvas import TOKEN, FakeCanvas
from tests.term import RIGHT, SIX
from tests.web.fake_platform import FakePlatform
from tests.web.support import BrowserClient, ServiceFixture, parse_html, wait_until

LMS_PLACEHOLDER = "http://lms.invalid"  # the fixture has this for the platform's address
HOMEWORK_PATH = "/staff/assignments/vectors"


def extract_fixture(name, directory):
    with ZipFile(Path(__file__).with_name(name)) as archive:
        archive.extractall(directory)
    return directory


@pytest.fixture
def stored(tmp_path, shared_pool):
    return extract_fixture("format-2.zip", tmp_path)


@pytest.fixture
def joined(tmp_path, shared_pool):
    return extract_fixture("joined-students.zip", tmp_path)


def query(path, statement, *parameters):
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        return database.execute(statement, parameters).fetchall()


def read_results(directory):
    document = json.loads((directory / "results.json").read_bytes())
    return {result["student"]: result for result in document["results"]}


def grade_newcomer(stored, name, assignment="vectors"):
    """Grade one new file into the directory `name` of `stored`, and return the document."""
    (stored / "newcomer.py").write_text(RIGHT)
    options = {"course": stored / "course", "out": stored / name}
    return grader.grade(assignment, stored / "newcomer.py", **options)


def read_legacy_values(path, table, kind):
    column = "name" if table == "facts" else "kind"
    rows = query(path, f"SELECT data FROM {table} WHERE {column} = ?", kind)
    return [json.loads(data) for (data,) in rows]


@pytest.mark.parametrize(
    ("assignment", "name", "expected_scores"),
    [
        ("vectors", "results", {"101": 7, "102": 10.5, "103": 6, "104": 5}),
        ("exam", "exam-results", dict.fromkeys(["101", "102", "103", "104", "105"])),
        ("exam", "served/exam", {"101": 9, "102": None}),
        ("vectors", "served/vectors", {"101": 10, "102": 8, "lti-2296abbda2": 7}),
    ],
)
def test_results_are_computed_again_unchanged(stored, assignment, name, expected_scores):
    expected = read_results(stored / name)
    (stored / name / "results.json").unlink()
    document = grade_newcomer(stored, name, assignment)
    actual = read_results(stored / name)
    del actual["newcomer"]
    assert {student: result["score"] for student, result in actual.items()} == expected_scores
    assert list(actual.items()) == list(expected.items())
    assert len(document["changes"]) == 1


def test_students_are_joined_as_they_were(joined):
    expected = read_results(joined / "results")
    document = grade_newcomer(joined, "results")
    actual = read_results(joined / "results")
    del actual["newcomer"]
    scores = {student: result["score"] for student, result in actual.items()}
    assert scores == {"1": 10, "2": 11, "4": 7, "Cedar Sample": 8, "Fir Sample": 8, "Oak Sample": 4}
    assert list(actual.items()) == list(expected.items())
    assert len(document["changes"]) == 1
    assert any("Fir Sample could be any of" in notice for notice in document["notices"])


def test_file_that_was_stored_in_pieces_is_whole(joined):
    Offering(joined / "results").close()
    statement = "SELECT size FROM submission_file WHERE name = '4.py'"
    assert query(joined / "results/record.sqlite", statement) == [(len(LONG_SOURCE),)]
    (joined / "4.py").write_text(LONG_SOURCE)
    grader.grade("vectors", joined / "4.py", course=joined / "course", out=joined / "results")
    assert read_results(joined / "results")["4"]["attempts"] == 1


@pytest.mark.parametrize("is_one_page_without_keys", [False, True])
def test_show_keys_is_remembered_only_if_every_page_has_them(joined, is_one_page_without_keys):
    if is_one_page_without_keys:
        (joined / "results/feedback/4.html").write_text("<p>No key</p>")
    Offering(joined / "results").close()
    statement = "SELECT show_keys FROM output_run ORDER BY id DESC LIMIT 1"
    assert query(joined / "results/record.sqlite", statement) == [(not is_one_page_without_keys,)]


def test_points_added_in_gradescope_are_kept(stored):
    grade_newcomer(stored, "gradescope-results")
    assert read_results(stored / "gradescope-results")["S101"]["score"] == 8.5


def test_gradebook_is_written_from_the_stored_export(stored):
    gradebook = stored / "results/gradebook.csv"
    expected = gradebook.read_bytes()
    gradebook.unlink()
    grade_newcomer(stored, "results")
    assert gradebook.read_bytes() == expected


def test_issued_versions_still_cannot_change(stored):
    path = stored / "course/exercises/exam/assignment.yaml"
    path.write_text(path.read_text().replace("[2, 3, 5, 7]", "[11, 13, 17, 19]"))
    with pytest.raises(GraderError, match="other numbers"):
        grade_newcomer(stored, "exam-results", "exam")


def test_grades_sent_to_canvas_are_not_posted_again(stored, monkeypatch):
    monkeypatch.setenv("CANVAS_TOKEN", TOKEN)
    with FakeCanvas() as canvas:
        canvas.submit(1, RIGHT)
        canvas.submit(2, SIX)
        canvas.enroll(3)
        for user, score in {1: 50, 2: 30}.items():
            canvas.set_grade(user, score, grader_id=900)
        arguments = [
            *("canvas", "vectors", "--course", str(stored / "course"), "--url", canvas.url),
            *("--course-id", "1", "--assignment-id", "2", "--state", str(stored / "canvas")),
        ]
        assert main([*arguments, "--post", "--final"]) == 0
    assert [line for line, _ in canvas.requests if "/files/" in line or "PUT" in line] == []


@pytest.mark.parametrize("is_backup", [False, True])
def test_served_directory_opens_whole(stored, pool, is_backup):
    if is_backup:  # which has only the databases and overrides.yaml
        for pattern in ("*/*.csv", "*/*.json"):
            for path in (stored / "served").glob(pattern):
                path.unlink()
    legacy_path = stored / "served/.service/service.sqlite"
    accounts = read_legacy_values(legacy_path, "entries", "Account")
    tokens = {account["identity"][1][1]: account["token"] for account in accounts}
    (signing_key,) = read_legacy_values(legacy_path, "facts", "SigningKey")
    platform = FakePlatform(None)
    for table in ("facts", "entries"):
        statement = f"UPDATE {table} SET data = CAST(replace(data, ?, ?) AS BLOB)"
        query(legacy_path, statement, LMS_PLACEHOLDER, platform.url)

    paths = stored / "course", stored / "served"
    platform.service = service = ServiceFixture(paths, pool)
    with platform.listen(), closing(service):
        wait_until(lambda: "Yew" in platform.scores)  # the LMS had refused it
        platform.wait_for_sync()
        # Ash's score is unchanged, but its comment now says that marks wait for Birch's extension.
        assert sorted(post["userId"] for post in platform.posts) == ["Ash", "Yew"]
        assert platform.scores == {"Ash": (8, 10), "Yew": (5, 10)}
        expected_scores = {"101": 10, "102": 8, "104": 10, "lti-2296abbda2": 7}
        assert service.get_scores("vectors") == expected_scores
        assert service.get_scores("exam") == {"101": 9, "102": None}

        teacher = BrowserClient(service, tokens["Teacher"])
        policy = teacher.find_form(HOMEWORK_PATH, "/policy").values
        assert policy["closes_at"] == "2998-01-01T00:00"
        assert policy["max_attempts"] == "3"
        assert policy["attempt_selection"] == "best"
        assert "2999" in BrowserClient(service, tokens["Birch Sample"]).read_text(
            "/assignments/vectors"
        )
        cedar = BrowserClient(service, tokens["Cedar Sample"])
        draft_page = parse_html(cedar.get("/assignments/vectors"))
        assert [box["value"] for box in draft_page.select("input[checked]")] == ["b"]
        assert cedar.get("/lti/keys").json["keys"][0]["n"] == signing_key["jwk"]["n"]
        assert service.query("SELECT max(revision) FROM manual_grade") == [(2,)]
        assert service.query("SELECT withdrawn_by FROM override") == [("Teacher",), ("",)]


def test_old_files_are_kept(stored):
    old_paths = list((stored / "served").glob("*/*.sqlite"))
    contents = {path: path.read_bytes() for path in old_paths}
    Offering(stored / "served").close()
    assert len(old_paths) == 3
    for path in old_paths:
        assert not path.exists()
        assert path.with_name(f"{path.name}.before-upgrade").read_bytes() == contents[path]


def test_failed_verification_changes_nothing(stored, monkeypatch):
    path = stored / "results/record.sqlite"
    before = path.read_bytes()
    monkeypatch.setattr(submissions, "load_files", lambda *_: {})
    with pytest.raises(GraderError, match="could not be upgraded"):
        Offering(path.parent)
    assert path.read_bytes() == before
    assert list(path.parent.glob("*record*")) == [path]


def test_interrupted_upgrade_is_repeated(stored):
    shutil.copy(stored / "results/record.sqlite", stored / "results/.record.sqlite.new")
    grade_newcomer(stored, "results")
    assert read_results(stored / "results")["102"]["score"] == 10.5


def test_directory_that_the_old_service_has_open_is_refused(stored):
    with closing(sqlite3.connect(stored / "served/.service/service.sqlite")) as old_service:
        old_service.execute("PRAGMA journal_mode = WAL")
        old_service.execute("SELECT * FROM facts").fetchall()
        with pytest.raises(GraderError, match="older grader"):
            Offering(stored / "served")
    assert not (stored / "served/record.sqlite").exists()


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE attempts SET data = '{'",
        "UPDATE decisions SET data = '{}'",
        "DELETE FROM works",
        "DELETE FROM entries",
        "DROP TABLE sent",
    ],
)
def test_damaged_row_is_reported(stored, statement):
    query(stored / "results/record.sqlite", statement)
    with pytest.raises(GraderError, match=r"record\.sqlite is damaged"):
        Offering(stored / "results")


def test_record_of_format_1_has_its_exercises_inline(stored):
    path = stored / "results/record.sqlite"
    expected = read_results(path.parent)
    rows = query(path, "SELECT key, data FROM entries WHERE kind = 'ExerciseMark'")
    exercises = {json.loads(key): json.loads(data) for key, data in rows}
    for row_id, data in query(path, "SELECT id, data FROM attempts"):
        attempt, keys = json.loads(data)
        attempt["marks"]["exercises"] = [exercises[key] for key in keys]
        query(path, "UPDATE attempts SET data = ? WHERE id = ?", json.dumps(attempt), row_id)
    query(path, "PRAGMA user_version = 1")
    grade_newcomer(stored, "results")
    assert read_results(path.parent)["101"] == expected["101"]
