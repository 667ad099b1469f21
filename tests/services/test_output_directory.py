"""Writing an output directory from the database, and the class's grades that reports show."""

import json
import os
import stat
import sys
from contextlib import closing

import pytest

from grader.errors import GraderError, PermissionDeniedError
from grader.model.overrides import OverrideAction
from grader.model.people import Role
from grader.reports.staff_page import StaffPageRenderer
from grader.services.actors import SYSTEM_ACTOR, Actor, RoleGrant
from grader.services.outputs.output_directory import write_output_files
from grader.services.outputs.output_manifest import OutputWriter
from grader.services.outputs.reports import load_assignment_grades
from grader.services.run_options import RunOptions
from grader.storage.schema.people import EnrollmentRow, SectionRow, UserRow
from tests.services.served_class import SLUG, ServedClass


@pytest.fixture
def served(term):
    with closing(ServedClass(term)) as served:
        served.submit(101, ["double"])
        served.submit(102)
        yield served


def write_files(served):
    return write_output_files(served.offering, SYSTEM_ACTOR, SLUG, RunOptions())


def load_grades(served, actor=SYSTEM_ACTOR):
    with served.offering.begin_read(actor) as transaction:
        return load_assignment_grades(transaction, transaction.get_assignment(SLUG))


def get_page_inodes(directory):
    return {
        f"{path.parent.name}/{path.stem}": path.stat().st_ino for path in directory.glob("*/*.html")
    }


def test_changes_are_the_net_of_the_audit_log(served):
    assert write_files(served).changes == ()
    served.submit(101, ["total"])
    served.submit(101)
    served.add_override(101, OverrideAction.BONUS, points=1)
    served.submit(102, ["total"])
    served.submit(102)
    served.submit(103)
    expected = (
        "Sample, Alder (101): 6/10 → 11/10 (double 0 → 4; a new submission, an override)",
        "Sample, Cedar (103): new, 10/10",
    )
    assert write_files(served).changes == expected
    grades = write_files(served)
    assert grades.changes == ()
    assert [tuple(run.lines) for run in grades.history] == [expected]


def test_interrupted_write_lists_its_changes_again(served, term, monkeypatch):
    write_files(served)
    served.submit(101)
    commit = OutputWriter.commit

    def commit_and_interrupt(writer):
        commit(writer)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(OutputWriter, "commit", commit_and_interrupt)
        write_files(served)
    grades = write_files(served)
    assert len(grades.changes) == 1
    assert grades.notices == []
    assert not list(term.out.glob("*edited*"))


def test_upload_during_rendering_is_accepted_and_listed_next_time(served, term, monkeypatch):
    render = StaffPageRenderer.render

    def submit_and_render(renderer, grade):
        served.submit(103)  # this would deadlock inside a write transaction
        return render(renderer, grade)

    with monkeypatch.context() as patch:
        patch.setattr(StaffPageRenderer, "render", submit_and_render)
        write_files(served)
    assert term.scores == {"101": 6, "102": 10}
    assert write_files(served).changes == ("Sample, Cedar (103): new, 10/10",)


def test_only_changed_pages_are_written_again(served, term):
    write_files(served)
    old_inodes = get_page_inodes(term.out)
    served.add_override(101, OverrideAction.COMMENT)
    write_files(served)
    changed = {
        page for page, inode in get_page_inodes(term.out).items() if inode != old_inodes[page]
    }
    assert changed == {"feedback/101", "staff-only/101"}


def test_corrected_name_reaches_every_file(served, term):
    write_files(served)
    with served.offering.begin_write() as transaction:
        transaction.session.get(UserRow, served.get_user_id(101)).name = "Corrected, Name"
    write_files(served)
    for name in ("report.html", "grades.csv", "feedback/101.html", "staff-only/101.html"):
        assert "Corrected, Name" in term.read_output(name)


def test_removed_student_leaves_every_file(served, term):
    write_files(served)
    with served.offering.begin_write() as transaction:
        user_id = served.get_user_id(101)
        transaction.session.query(EnrollmentRow).filter_by(user_id=user_id).one().removed_at = 1
    write_files(served)
    assert term.scores == {"102": 10}
    assert set(get_page_inodes(term.out)) == {"feedback/102", "staff-only/102"}


def test_foreign_report_is_not_replaced(served, term):
    term.write_file(term.out / "report.html", "mine")
    with pytest.raises(GraderError, match="which this grader did not write"):
        write_files(served)
    assert term.read_output("report.html") == "mine"


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX permissions")
def test_generated_files_are_private(served, term):
    old_umask = os.umask(0o022)
    try:
        write_files(served)
    finally:
        os.umask(old_umask)
    paths = [path for path in term.out.rglob("*") if not path.name.startswith(".")]
    assert term.out / "staff-only/101.html" in paths
    assert {stat.S_IMODE(path.stat().st_mode) for path in paths} == {0o600, 0o700}


def test_results_file_survives_a_name_that_is_not_text(served, term):
    with served.offering.begin_write() as transaction:
        transaction.session.get(UserRow, served.get_user_id(101)).name = "bad \udcff"
    write_files(served)
    assert json.loads(term.read_output("results.json"))["results"][0]["name"] == "bad \udcff"


def test_student_with_queued_work_is_not_absent(served):
    served.queue_submission(103)
    assert [person.id for person in load_grades(served).absent] == ["104"]


def test_section_staff_see_nothing_of_other_sections(served):
    write_files(served)
    served.submit(102, ["double"])
    write_files(served)
    served.add_row(SectionRow(id=9, name="Nine"))
    served.add_row(EnrollmentRow(user_id=served.get_user_id(101), role=Role.STUDENT, section_id=9))
    grades = load_grades(served, Actor("A TA", (RoleGrant(Role.TA, 9),)))
    assert [grade.person.id for grade in grades.grades] == ["101"]
    assert grades.absent == ()
    assert grades.history == ()
    assert len(load_grades(served).history) == 1


def test_student_cannot_load_the_class(served):
    with pytest.raises(PermissionDeniedError):
        load_grades(served, Actor("A student", (RoleGrant(Role.STUDENT),)))
