"""Who has which version of the bundled exam."""

from collections import Counter
from contextlib import closing

import pytest

from grader.model.people import Person
from grader.model.versions import AllocatedVersion
from grader.services.accounts.allocations import (
    bind_version,
    get_allocated_version,
    get_or_allocate_version,
    import_version_list,
)
from grader.services.accounts.rosters import add_student
from grader.services.assignments import activate_assignment
from grader.services.catalog import AssignmentContent
from grader.services.offering import Offering
from tests.exams.support import EXAM
from tests.support import ROOT, load_compiled, load_specs


@pytest.fixture
def transaction(tmp_path):
    with closing(Offering(tmp_path, ROOT)) as offering, offering.begin_write() as transaction:
        content = AssignmentContent(load_specs(EXAM), load_compiled(EXAM))
        activate_assignment(transaction, content, ".")
        yield transaction


@pytest.fixture
def exam(transaction):
    return transaction.get_assignment(EXAM)


@pytest.fixture
def import_list(transaction, exam, tmp_path):
    def import_rows(*rows):
        path = tmp_path / "versions.csv"
        path.write_text("\n".join(["Student ID,Name,version", *rows]))
        import_version_list(transaction, exam, path)

    return import_rows


def test_allocation_is_even_and_stable(transaction, exam):
    people = [Person("", "Kit Sample", str(number)) for number in range(16)]
    user_ids = [add_student(transaction, person) for person in people]
    versions = [get_or_allocate_version(transaction, exam, user_id) for user_id in user_ids]
    assert set(Counter(versions).values()) == {2}
    assert [get_or_allocate_version(transaction, exam, key) for key in user_ids] == versions


def test_list_applies_to_a_student_who_is_added_later(transaction, exam, import_list):
    import_list("31,Al Ash,c")
    user_id = add_student(transaction, Person("", "Al Ash", "31"))
    assert get_allocated_version(transaction, exam, user_id) == AllocatedVersion("C")


def test_new_list_replaces_the_old_but_not_a_binding_version(transaction, exam, import_list):
    user_ids = [add_student(transaction, Person("", f"Kit {key}", key)) for key in "123"]
    import_list("1,Kit 1,A", "2,Kit 2,A", "3,Kit 3,A")
    bind_version(transaction, exam, user_ids[0], "D")
    import_list("1,Kit 1,B", "2,Kit 2,B")
    labels = [get_allocated_version(transaction, exam, user_id).label for user_id in user_ids]
    assert labels == ["D", "B", ""]


def test_rows_that_disagree_allocate_nothing(transaction, exam, import_list):
    user_id = add_student(transaction, Person("", "Al Ash", "31"))
    import_list("31,Al Ash,A", "031,Al Ash,B")
    assert get_allocated_version(transaction, exam, user_id) == AllocatedVersion()
