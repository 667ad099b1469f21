"""A new term: what it keeps, what stays readable, and a kill at each of its steps."""

import os
import shutil
from contextlib import closing
from datetime import date, datetime
from pathlib import Path
from zipfile import ZipFile
from zoneinfo import ZoneInfo

import pytest

from grader.cli import main
from grader.course.draft.importer import import_source
from grader.course.loader import Course
from grader.course.reseeding import replace_seed
from grader.errors import GraderError, PermissionDeniedError
from grader.services.actors import SYSTEM_ACTOR
from grader.services.runtime import ServiceRuntime
from grader.services.service_paths import ServicePaths, find_service_paths
from grader.services.terms import archive, term_change
from grader.storage.policies import load_policies
from grader.storage.schema import Base
from tests.course.notebooks import create_nbgrader_cell, write_notebook
from tests.support import LAB
from tests.web.fake_platform import SETTINGS_PATH
from tests.web.support import STAFF_PATH, BrowserClient, build_source, extract_text, is_rejected
from tests.web.test_backup import run_backup
from tests.web.test_lti_launches import FRAME_HEADERS, get_field_value
from tests.web.test_lti_scores import set_code_points

TERMS_PATH = "/staff/terms"
TERM_NAME = "Autumn 2026"
OVERRIDES = "overrides: [{student: ash, bonus: 1, reason: Found a slip.}]"


class Killed(BaseException):
    """Stands for the end of the process, which no handler sees."""


def start_new_term(service, **values):
    values = {"name": TERM_NAME, "first_day": "2029-07-02", **values}
    return service.owner.submit_form(TERMS_PATH, "/new", ignores_unfinished_work="y", **values)


def add_graded_student(service):
    """Give Ash 6 points for work, and 1 by overrides.yaml. Return their browser."""
    student = service.add_user("Ash Sample")
    student.submit_source(build_source())
    directory = service.paths.data_directory / LAB
    directory.mkdir(exist_ok=True)
    (directory / "overrides.yaml").write_text(OVERRIDES)
    service.owner.post(f"{STAFF_PATH}/override-file")
    return student


def get_seed(service):
    return Course(service.paths.course_directory).spec.seed


def read_past_gradebook(service):
    service.owner.submit_form(TERMS_PATH, "/open")
    return service.owner.get(f"{STAFF_PATH}/grades.csv").text


def test_a_new_term_has_the_course_with_later_dates_and_nobody_in_it(service):
    zone = ZoneInfo("Europe/Paris")
    service.set_policy(time_zone=zone.key)
    service.set_policy(opens_at="2026-11-02T09:00", closes_at="2027-12-06T23:59", max_attempts="3")
    student, old_seed = add_graded_student(service), get_seed(service)
    service.add_user("Bay Sample", section_name="Evening")
    stale_form = service.owner.find_form(STAFF_PATH, "/policy")
    old_fingerprint = service.query("SELECT fingerprint FROM assignment")
    assert "The new term has started" in extract_text(start_new_term(service))

    ((opens_at, closes_at, max_attempts),) = service.query(
        "SELECT opens_at, closes_at, max_attempts FROM submission_policy"
    )
    assert opens_at == datetime(2029, 7, 2, 9, tzinfo=zone).timestamp()  # in summer time
    assert closes_at == datetime(2030, 8, 6, tzinfo=zone).timestamp()
    assert max_attempts == 3
    assert get_seed(service) != old_seed
    assert service.query("SELECT fingerprint FROM assignment") != old_fingerprint
    assert service.query("SELECT name FROM user") == [("Owner Sample",)]
    filled_tables = {
        name for name in Base.metadata.tables if service.query(f"SELECT 1 FROM {name}")
    }
    assert filled_tables == {
        *("course", "assignment", "assignment_revision", "outcome", "submission_policy"),
        *("user", "enrollment", "session", "service_secret"),
    }
    assert student.get("/").status_code == 401
    assert student.get(f"/link/{student.link_token}").status_code == 404
    assert stale_form.submit().status_code == 403
    repeating = service.add_user("Ash Sample")
    service.set_policy()
    repeating.submit_source(build_source())
    service.restart()
    assert service.get_scores() == {"ash": 6}


def test_a_new_terms_results_wait_for_its_last_section(service):
    service.set_policy(closes_at="2020-02-01T00:00")
    service.add_user("Bay Sample", section_name="Evening")
    service.owner.submit_form(STAFF_PATH, "/sections/1/dates", closes_at="2020-02-03T00:00")
    start_new_term(service)
    student = service.add_user("Ash Sample")
    with service.offering.begin_read() as transaction:
        policy = load_policies(transaction.session, 1, [student.user_id])[student.user_id]
    assert policy.releases_at == policy.closes_at + 2 * 86400


def test_a_past_term_keeps_a_source_notebook_from_anywhere_in_the_course(service):
    root = service.paths.course_directory
    (root / "sources").mkdir()
    (root / "sources/value.txt").write_text("2")
    answer = "### BEGIN SOLUTION\nx = int(open('value.txt').read())\n### END SOLUTION"
    cells = [
        create_nbgrader_cell(answer, "answer", solution=True),
        create_nbgrader_cell("assert x == 2", "check", grade=True, points=1),
    ]
    write_notebook(root / "sources/extra.ipynb", cells)
    import_source(root, "extra", root / "sources/extra.ipynb")
    start_new_term(service)
    shutil.rmtree(root / "sources")
    course = Course(service.paths.data_directory / ".terms" / TERM_NAME / ".course")
    assert course.load_assignment("extra").notebook.read_files(["value.txt"]) == {"value.txt": b"2"}


def test_the_past_term_is_read_with_its_own_course_and_cannot_be_changed(service):
    student = add_graded_student(service)
    start_new_term(service)
    shutil.rmtree(service.paths.course_directory / "solutions")
    current_form = service.owner.find_form(STAFF_PATH, "/policy")
    assert ",7," in read_past_gradebook(service)
    student_path = f"{STAFF_PATH}/students/{student.user_id}"
    assert f"{TERM_NAME} has ended" in service.owner.read_text(student_path)
    past_form = service.owner.find_form(STAFF_PATH, "/policy")
    assert past_form.submit(max_attempts="9").status_code == 403
    assert current_form.submit(max_attempts="9").status_code == 403
    service.owner.submit_form("/staff", "/open")
    assert "Ash" not in service.owner.read_text("/staff/people")
    assert past_form.submit(max_attempts="9").status_code == 403

    past_term = service.runtime.open_past_term(TERM_NAME)
    service.offering, current_offering = past_term.offering, service.offering
    with pytest.raises(PermissionDeniedError, match="has ended"):
        set_code_points(service, student, 1)
    service.offering = current_offering
    for name in ("..", "Unknown", f"../.terms/{TERM_NAME}"):
        assert service.owner.post(f"{TERMS_PATH}/open", name=name).status_code == 404


def test_registrations_and_keys_carry_over_but_contexts_do_not(platform, service):
    student = platform.launch("Yew")
    student.submit_source(build_source())
    platform.wait_for_sync()
    key_set = student.get("/lti/keys").json
    framed = platform.launch("Yew", headers=FRAME_HEADERS)
    start_new_term(service)
    assert student.get("/lti/keys").json == key_set
    assert f"belongs to {TERM_NAME}" in extract_text(platform.launch("Yew").response)
    assert f"It belonged to {TERM_NAME}" in service.owner.read_text(SETTINGS_PATH)

    service.set_policy()
    platform.launch("Oak", "Instructor", context=2)
    service.owner.submit_form(SETTINGS_PATH, "/2/admit")
    platform.launch("Yew", context=2).submit_source(build_source(has_code=False))
    platform.wait_for_sync()
    assert platform.scores_by_line_item == {1: {"Yew": (4, 6)}, 2: {"Yew": (0, 6)}}
    service.owner.submit_form(SETTINGS_PATH, "/1/admit")
    ticket = {"ticket": get_field_value(framed.response, "ticket")}
    assert BrowserClient(service).client.post("/lti/continue", data=ticket).status_code == 403


def test_a_refused_request_changes_nothing(service):
    service.set_policy(closes_at="2020-02-01T00:00")
    old_seed = get_seed(service)
    requests = {
        "letters, digits": {"name": "../x"},
        "Give the day": {"first_day": ""},
        "has to start after": {"first_day": "2019-01-01"},
        "would already have closed": {"first_day": "2020-06-01"},
    }
    for expected, values in requests.items():
        assert expected in extract_text(start_new_term(service, **values))
    path = service.paths.course_directory / "exercises" / LAB / "assignment.yaml"
    path.write_text("title: The lab\nhelp: false\n")
    assert "have changed since they were loaded" in extract_text(start_new_term(service))
    assert get_seed(service) == old_seed
    assert not service.offering.has_ended()


def test_unfinished_work_has_to_be_confirmed(platform, service):
    platform.launch("Yew").submit_source(build_source())
    platform.wait_for_sync()
    response = service.owner.submit_form(TERMS_PATH, "/new", name=TERM_NAME)
    assert is_rejected(response)
    assert "that may still change: 1" in extract_text(response)


@pytest.mark.parametrize(
    ("owner", "name"),
    [
        (term_change, "write_archive"),
        (archive, "flush_to_disk"),
        (term_change, "replace_seed"),
        (term_change, "replace_contents"),
        (ServiceRuntime, "_load_assignments"),
    ],
)
def test_a_kill_at_any_step_is_completed_by_the_next_start(service, monkeypatch, owner, name):
    def kill_process(*_):
        raise Killed

    add_graded_student(service)
    request = term_change.TermChangeRequest(TERM_NAME, date(2029, 7, 2))
    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(owner, name, kill_process)
        service.runtime.start_new_term(SYSTEM_ACTOR, request)
    service.restart()
    assert service.get_scores() == {}
    assert not service.runtime.problems
    archive_directory = service.paths.data_directory / ".terms" / TERM_NAME
    assert (archive_directory / LAB / "overrides.yaml").read_text() == OVERRIDES
    assert Course(archive_directory / ".course").spec.seed != get_seed(service)
    assert ",7," in read_past_gradebook(service)


def test_after_a_full_disk_nothing_is_sent_and_the_page_finishes_it(platform, service, monkeypatch):
    def fail_write(*_, **__):
        raise OSError("No space left on device")

    platform.is_published = False
    set_code_points(service, platform.launch("Yew"), 1)
    with monkeypatch.context() as patch:
        patch.setattr(shutil, "copytree", fail_write)
        assert "No space left" in extract_text(start_new_term(service))
    platform.is_published = True
    with pytest.raises(PermissionDeniedError):
        service.add_user("Ash Sample")
    assert "has started" in extract_text(service.owner.submit_form(TERMS_PATH, "/new"))
    assert platform.posts == []


def test_a_backup_and_outcomes_cover_past_terms(service, tmp_path):
    add_graded_student(service)
    start_new_term(service)
    assert run_backup(service, tmp_path / "backup.zip") == 0
    with ZipFile(tmp_path / "backup.zip") as backup:
        backup.extractall(tmp_path / "restored")
    original_directory = service.paths.data_directory
    service.paths = ServicePaths(service.paths.course_directory, tmp_path / "restored")
    service.restart()
    shutil.rmtree(original_directory)
    assert ",7," in read_past_gradebook(service)

    archive_directory = tmp_path / "restored/.terms" / TERM_NAME
    assert main(["outcomes", str(archive_directory), "--out", str(tmp_path / "outcomes")]) == 0
    assert "Ash Sample" in "".join(map(Path.read_text, (tmp_path / "outcomes").glob("*.csv")))
    with closing(ServiceRuntime(find_service_paths(archive_directory, None))) as runtime:
        assert runtime.offering.has_ended()
        assert not runtime.problems


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("seed: 12  # secret\r\n", 'seed: "ab"  # secret\r\n'),
        ("seed: 'a # b'\n", 'seed: "ab"\n'),
        ("seed: two words\n", 'seed: "ab"\n'),
        ("seed:\n  12\n", None),
    ],
)
def test_only_the_seed_of_the_course_file_changes(tmp_path, line, expected):
    path = tmp_path / "exercises/course.yaml"
    path.parent.mkdir()
    path.write_bytes(f"\ufeff{line}title: é\n".encode())
    if expected:
        replace_seed(tmp_path, "ab")
    else:
        with pytest.raises(GraderError, match="on one line"):
            replace_seed(tmp_path, "ab")
    assert path.read_bytes() == f"\ufeff{expected or line}title: é\n".encode()
    assert os.listdir(path.parent) == ["course.yaml"]
