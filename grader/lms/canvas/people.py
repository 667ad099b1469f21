"""Recognize the account that Canvas's Student View uses."""

import re

from grader.model.people import Person

_TEST_STUDENT_NAMES = ("Student, Test", "Test Student")
_TEST_STUDENT_LOGIN = re.compile("[0-9a-f]{40}")


def is_canvas_test_student(person: Person) -> bool:
    """Return whether `person` is that account. Canvas translates its name, but not its login."""
    has_test_login = bool(_TEST_STUDENT_LOGIN.fullmatch(person.login))
    return not person.sis_id and (has_test_login or person.name in _TEST_STUDENT_NAMES)
