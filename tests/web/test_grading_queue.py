"""Retries, recovery and fairness of the grading queue, and regrades."""

import threading

import pytest
from sqlalchemy import update

from grader.engine.versions import VersionGrader
from grader.errors import ConflictError, GraderError, InvalidRequestError, PermissionDeniedError
from grader.model.attempts import JobState
from grader.model.people import Role
from grader.services.access import load_actor
from grader.services.actors import SYSTEM_ACTOR
from grader.services.runtime import ServiceRuntime
from grader.services.uploads import jobs, regrades
from grader.storage.schema.jobs import GradingJobRow
from tests.support import LAB, replace_in_file
from tests.web.student_support import update_dates
from tests.web.support import STUDENT_PATH, build_source, wait_until

FEEDBACK_PATH = f"{STUDENT_PATH}/feedback"


@pytest.fixture
def ash(service, monkeypatch):
    monkeypatch.setattr(jobs, "RETRY_DELAY_SECONDS", 0)
    return service.add_user("Ash Sample")


def intercept_grading(monkeypatch, before_grading):
    """Have `before_grading(files)` called before each submission is graded."""
    grade = VersionGrader.grade

    def grade_after_callback(grader, files, allocation):
        before_grading(files)
        return grade(grader, files, allocation)

    monkeypatch.setattr(VersionGrader, "grade", grade_after_callback)


def fail_grading(monkeypatch, failure_count):
    """Make the next `failure_count` tries fail, and return the list that records each try."""
    tries = []

    def record_try(files):
        tries.append(files)
        if len(tries) <= failure_count:
            raise GraderError("A cause for staff.")

    intercept_grading(monkeypatch, record_try)
    return tries


def list_failed_jobs(service, client):
    with service.offering.begin_read() as transaction:
        transaction.actor = load_actor(transaction, client.user_id)
        return jobs.list_failed_jobs(transaction, transaction.get_assignment(LAB).id)


def call_service(service, function, *arguments):
    """Return `function(transaction, assignment, *arguments)`, called in a write transaction."""
    with service.offering.begin_write() as transaction:
        return function(transaction, transaction.get_assignment(LAB), *arguments)


def edit_choice_spec(service, old_text, new_text):
    path = service.paths.course_directory / "exercises" / LAB / "q_why_rank_one.yaml"
    replace_in_file(path, old_text, new_text)


def run_regrade(service):
    service.runtime.regrade_assignment(SYSTEM_ACTOR, LAB)
    service.wait_for_grading()
    return call_service(service, regrades.find_regrade)


def test_transient_failure_is_retried(service, ash, monkeypatch):
    fail_grading(monkeypatch, jobs.MAX_TRY_COUNT - 1)
    ash.upload(build_source())
    service.wait_for_grading()
    assert service.get_scores() == {"ash": 6}


def test_lasting_failure_is_listed_and_blocks_nothing(service, ash, monkeypatch):
    update_dates(service, max_attempts=1)
    tries = fail_grading(monkeypatch, jobs.MAX_TRY_COUNT)
    ash.upload(build_source())
    service.wait_for_grading()
    assert len(tries) == jobs.MAX_TRY_COUNT
    (job,) = list_failed_jobs(service, service.owner)
    assert (job.user_id, job.error) == (ash.user_id, "A cause for staff.")
    assert list_failed_jobs(service, service.add_user("Tam", Role.TA, "Another section")) == []
    with pytest.raises(PermissionDeniedError):
        list_failed_jobs(service, ash)
    assert "cost no attempt" in ash.read_text(FEEDBACK_PATH)
    assert "A cause for staff" not in ash.read_text(FEEDBACK_PATH)
    ash.submit_source(build_source(has_code=False))
    with service.offering.begin_write() as transaction:
        assert jobs.retry_failed_jobs(transaction, transaction.get_assignment(LAB).id) == 1
    service.wait_for_grading()
    assert list_failed_jobs(service, service.owner) == []
    assert service.get_scores() == {"ash": 2}  # the later upload still counts


@pytest.mark.parametrize(("try_count", "score"), [(1, 6), (jobs.MAX_TRY_COUNT, None)])
def test_interrupted_job_is_retried_a_bounded_number_of_times(service, ash, try_count, score):
    service.runtime.workers.close()
    ash.upload(build_source(), follow_redirects=False)
    with service.offering.begin_write() as transaction:
        interruption = update(GradingJobRow).values(state=JobState.RUNNING, try_count=try_count)
        transaction.session.execute(interruption)
    service.restart()
    service.wait_for_grading()
    assert service.get_scores() == {"ash": score}
    assert len(list_failed_jobs(service, service.owner)) == (score is None)


def test_result_that_could_not_be_stored_is_computed_again(service, ash, monkeypatch):
    def fail_once(*arguments):
        monkeypatch.undo()
        raise GraderError("The disk is full.")

    monkeypatch.setattr(jobs, "finish_job", fail_once)
    ash.submit_source(build_source())
    assert service.get_scores() == {"ash": 6}


def test_slow_jobs_delay_only_their_own_students(service, ash, monkeypatch):
    release, started_names = threading.Event(), []

    def block_slow_files(files):
        started_names.extend(files)
        if "slow.py" in files:
            release.wait(60)

    intercept_grading(monkeypatch, block_slow_files)
    slow_students = [service.add_user(f"Slow{index}") for index in range(4)]
    try:
        for student in slow_students:
            student.upload("x = 1", "slow.py", follow_redirects=False)
        slow_students[0].upload("x = 2", "second.py", follow_redirects=False)
        ash.upload(build_source(), follow_redirects=False)
        wait_until(lambda: service.get_scores() == {"ash": 6})
        assert "second.py" not in started_names
    finally:
        release.set()


def test_job_that_ran_under_an_older_revision_is_run_again(service, ash, monkeypatch):
    def revise_once(files):
        monkeypatch.undo()
        edit_choice_spec(service, "points: 1", "points: 3")
        service.runtime.regrade_assignment(SYSTEM_ACTOR, LAB)

    intercept_grading(monkeypatch, revise_once)
    ash.upload(build_source())
    service.wait_for_grading()
    assert service.get_scores() == {"ash": 8}


def test_regrade_changes_nothing_until_it_is_applied(service, ash):
    ash.submit_source(build_source())
    service.add_user("Elm Sample").submit_source(build_source(choice="b"))
    edit_choice_spec(service, "points: 1", "points: 3")
    regrade = run_regrade(service)
    moves = call_service(service, regrades.preview_regrade)
    assert [(move.person.id, move.old.score, move.new.score) for move in moves] == [
        ("ash", 6, 8),
        ("elm", 5, 5),
    ]
    assert moves[0].exercise_changes == "q_why_rank_one 1 → 3"
    assert service.get_scores() == {"ash": 6, "elm": 5}
    call_service(service, regrades.apply_regrade, regrade.id, "More points.")
    assert service.get_scores() == {"ash": 8, "elm": 5}
    log = service.query("SELECT new_score, reason FROM grade_change WHERE cause = 'regrade'")
    assert log == [(8, "More points."), (5, "More points.")]
    run_regrade(service)
    assert call_service(service, regrades.preview_regrade) == []


def test_only_the_finished_regrade_that_was_previewed_can_be_applied(service, ash):
    ash.submit_source(build_source())
    discarded = run_regrade(service)
    call_service(service, regrades.discard_regrade, discarded.id)
    service.runtime.workers.close()
    service.runtime.regrade_assignment(SYSTEM_ACTOR, LAB)
    with pytest.raises(ConflictError):
        call_service(service, regrades.apply_regrade, discarded.id)
    unfinished = call_service(service, regrades.find_regrade)
    with pytest.raises(InvalidRequestError, match="still being graded"):
        call_service(service, regrades.apply_regrade, unfinished.id)


def test_regrade_that_fails_keeps_the_earlier_result(service, ash, monkeypatch):
    ash.submit_source(build_source())
    fail_grading(monkeypatch, jobs.MAX_TRY_COUNT)
    regrade = run_regrade(service)
    assert regrade.failed_count == 1
    call_service(service, regrades.apply_regrade, regrade.id)
    assert service.get_scores() == {"ash": 6}


def test_restart_prepares_a_regrade_only_of_outdated_results(service, ash):
    ash.submit_source(build_source())
    service.restart()
    assert call_service(service, regrades.find_regrade) is None
    edit_choice_spec(service, "points: 1", "points: 3")
    service.restart()
    service.wait_for_grading()
    (move,) = call_service(service, regrades.preview_regrade)
    assert move.new.score == 8


def test_second_service_is_refused(service, pool):
    with pytest.raises(GraderError, match="served already"):
        ServiceRuntime(service.paths, pool)


@pytest.mark.parametrize("is_renamed", [False, True])
def test_assignment_that_cannot_be_loaded_is_listed_and_hidden(service, ash, is_renamed):
    ash.submit_source(build_source())
    exercises = service.paths.course_directory / "exercises"
    (exercises / "quiz").mkdir()
    (exercises / "quiz/assignment.yaml").write_text("title: The quiz\n")
    (exercises / "quiz/q_a.yaml").write_bytes(
        (exercises / LAB / "q_why_rank_one.yaml").read_bytes()
    )
    service.runtime.load_course()
    if not is_renamed:
        (exercises / LAB / "assignment.yaml").write_text("title: [")
    else:
        (exercises / LAB).rename(exercises / "renamed")
    service.restart()
    ash = service.reconnect(ash)
    assert LAB in service.runtime.problems
    assert ash.get("/").status_code == 200
    assert ash.get(STUDENT_PATH).status_code == 404
    assert service.get_scores() == {"ash": 6}
