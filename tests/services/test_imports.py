"""What an import stores, and how it shares the database with a running service."""

import os
import sqlite3
import stat
import sys
from contextlib import closing
from dataclasses import replace

import pytest

from grader.engine.versions import VersionGrader
from grader.errors import GraderError
from grader.gradebook.grades import compute_grade
from grader.model.grades import ChangeCause
from grader.model.results import FailureCause, create_not_graded_result
from grader.services.accounts.users import find_user_id
from grader.services.grades.records import load_record
from grader.services.grades.results import record_results
from grader.services.offering import Offering
from grader.util.archives import build_zip
from grader.util.locks import lock_directory
from grader.util.paths import SERVICE_DIRECTORY
from tests.term import RIGHT, SEVEN, SIX, format_canvas_name

INITIAL_SCORES = {"101": 6, "102": 10, "103": 8}


@pytest.fixture
def served_offering(term):
    """An offering that is open as a service has it, whose assignment's directory is `term.out`."""
    data_directory = term.directory / "served"
    (data_directory / SERVICE_DIRECTORY).mkdir(parents=True)
    term.out = data_directory / "vectors"
    with closing(Offering(data_directory, term.course)) as offering:
        offering.database.enable_write_ahead_log()
        term.grade(gradebook=term.write_export())
        yield offering


def load_grade(offering, display_id):
    with offering.begin_read() as transaction:
        assignment = transaction.get_assignment("vectors")
        record = load_record(transaction, assignment, find_user_id(transaction, display_id))
        return compute_grade(assignment.compiled, record)


def execute_sql(data_directory, statement):
    """Run `statement` at once, or raise OperationalError if the database is locked."""
    connection = sqlite3.connect(data_directory / "record.sqlite", timeout=0)
    with closing(connection), connection:
        return connection.execute(statement).fetchall()


def test_an_emailed_file_counts_at_once_in_a_served_directory(term, served_offering):
    term.grade(term.write_file("hw.py", RIGHT), student="alder")
    assert load_grade(served_offering, "101").score == 10
    assert term.scores == INITIAL_SCORES | {"101": 10}
    assert not (term.out / "record.sqlite").exists()


def test_a_service_follows_the_revision_that_a_run_made_current(term, served_offering):
    assert load_grade(served_offering, "101").score == 6
    term.edit_course("total.yaml", "points: 4", "points: 6")
    term.grade(term.write_file("elm.py", RIGHT))
    grade = load_grade(served_offering, "101")
    assert (grade.score, grade.is_outdated) == (8, False)


def test_an_emailed_file_outranks_uploads_that_await_grading(term, served_offering):
    execute_sql(
        served_offering.data_directory,
        "INSERT INTO submission (assignment_id, user_id, source, source_path, lms, files_digest, "
        "digest, rank, lms_timestamp, lms_attempt_number, feedback_path, is_manual_grading_done) "
        "SELECT assignment_id, user_id, 'upload', '', lms, '', 'queued', 5, '', 0, '', 0 "
        "FROM submission LIMIT 1",
    )
    term.grade(term.write_file("alder.py", RIGHT))
    assert load_grade(served_offering, "101").attempt.rank == 6


def test_a_regrade_does_not_make_a_refused_upload_count(term, served_offering):
    term.grade(term.write_file("birch.py", "def double(x):\n    raise NotImplementedError\n"))
    execute_sql(served_offering.data_directory, "UPDATE submission SET source = 'upload'")
    term.edit_course("total.yaml", "points: 4", "points: 6")
    term.grade(term.write_file("elm.py", RIGHT))
    assert term.scores["102"] == 12


def test_the_database_can_be_written_while_student_code_runs(term, served_offering, monkeypatch):
    grade_all, write_counts = VersionGrader.grade_all, []

    def write_and_grade(self, uploads, *arguments):
        for item in grade_all(self, uploads, *arguments):
            execute_sql(served_offering.data_directory, "UPDATE course SET time_zone = 'UTC'")
            write_counts.append(1)
            yield item

    monkeypatch.setattr(VersionGrader, "grade_all", write_and_grade)
    term.edit_course("total.yaml", "points: 4", "points: 6")
    term.grade(term.write_file("elm.py", SEVEN))
    assert len(write_counts) == 4, "the new file and three stored ones"


@pytest.mark.parametrize(
    ("directory", "message"),
    [("served", "is served|served course"), ("served/other", "keeps the results of vectors in")],
)
def test_a_served_assignment_has_one_output_directory(term, served_offering, directory, message):
    with pytest.raises(GraderError, match=message):
        term.grade(out=term.directory / directory)


def test_a_results_directory_inside_a_served_one_keeps_its_own_database(term):
    term.grade()
    (term.directory / SERVICE_DIRECTORY).mkdir()
    term.grade(term.write_file("elm.py", RIGHT))
    assert term.scores == INITIAL_SCORES | {"elm": 10}


def test_a_directory_that_another_run_is_writing_is_refused(term):
    with lock_directory(term.out), pytest.raises(GraderError, match="Another run is writing"):
        term.grade()


def test_an_interrupted_run_changes_nothing(term):
    def raise_interrupt(_completed_count, _total_count):
        raise KeyboardInterrupt

    term.grade()
    before = (term.out / "record.sqlite").read_bytes()
    term.edit_course("total.yaml", "points: 4", "points: 6")
    path = term.write_download({101: RIGHT, 104: RIGHT}, first_attachment_id=8000)
    with pytest.raises(KeyboardInterrupt):
        term.grade(path, gradebook=term.write_export(), progress=raise_interrupt)
    assert (term.out / "record.sqlite").read_bytes() == before


def test_the_same_download_again_adds_no_submission_or_result(term):
    for _ in range(2):
        term.grade()
    counts = "SELECT count(*), (SELECT count(*) FROM grading_result) FROM submission"
    assert execute_sql(term.out, counts) == [(3, 3)]


def test_uploads_that_are_stored_in_several_batches_keep_their_owners(term, monkeypatch):
    monkeypatch.setattr("grader.services.importing.import_grading._MAX_BUFFERED_UPLOAD_BYTES", 1)
    monkeypatch.setattr("grader.services.importing.import_grading._MAX_LOADED_SUBMISSION_BYTES", 1)
    term.grade()
    term.edit_course("total.yaml", "points: 4", "points: 6")
    term.grade(term.write_file("elm.py", RIGHT))
    assert term.scores == {"101": 8, "102": 12, "103": 10, "elm": 12}


def test_work_whose_file_names_were_corrected_is_regraded_under_those(term):
    def write_upload(helper_name):
        files = {helper_name: b"FACTOR = 2\n", "hw.py": source.encode()}
        return term.write_file("ash.zip", build_zip(files))

    source = "import helper\n" + RIGHT.replace("2 * x", "helper.FACTOR * x")
    term.grade(write_upload("helpr.py"), one=True)
    assert term.scores["ash"] < 10
    term.grade(write_upload("helper.py"), one=True)
    assert term.scores == {"ash": 10}
    term.edit_course("total.yaml", "points: 4", "points: 6")
    term.grade(term.write_file("elm.py", RIGHT))
    assert term.scores == {"ash": 12, "elm": 12}


def test_a_stray_file_that_is_given_to_a_student_outranks_their_attempts(term):
    term.grade(gradebook=term.write_export())
    term.grade(term.write_file(format_canvas_name(101, 8000), SEVEN))
    path = term.write_file("hw.py", RIGHT)
    term.grade(path)
    term.grade(path, student="alder")
    assert term.scores == INITIAL_SCORES | {"101": 10}
    term.grade(term.write_file("hw.py", SIX))
    assert term.scores["101"] == 10, "the file's name must not come to mean that student"


@pytest.mark.parametrize("is_grader_failure", [False, True])
def test_a_stale_or_failed_result_never_replaces_a_current_one(term, is_grader_failure):
    term.grade()
    with closing(Offering(term.out, term.course)) as offering:
        attempt = load_grade(offering, "101").attempt
        new_result = replace(load_grade(offering, "102").result, fingerprint="earlier")
        with offering.begin_write() as transaction:
            assignment = transaction.get_assignment("vectors")
            if is_grader_failure:
                new_result = create_not_graded_result(assignment.compiled, FailureCause.GRADER, "x")
            results = [(attempt.id, new_result)]
            kept_ids = record_results(transaction, assignment, results, ChangeCause.REGRADE)
        assert load_grade(offering, "101").result == attempt.result
    assert kept_ids == {attempt.id}


@pytest.mark.skipif(sys.platform == "win32", reason="has no permission bits")
@pytest.mark.parametrize("has_directory", [False, True])
def test_the_database_is_private_whatever_the_umask(term, has_directory):
    previous_umask = os.umask(0o022)
    try:
        if has_directory:
            term.out.mkdir()
        term.grade()
    finally:
        os.umask(previous_umask)
    assert stat.S_IMODE((term.out / "record.sqlite").stat().st_mode) == 0o600
    assert stat.S_IMODE(term.out.stat().st_mode) == (0o755 if has_directory else 0o700)
