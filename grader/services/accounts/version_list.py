"""Read and write versions.csv, which says who gets which version. This needs no database."""

import hashlib
from collections import Counter
from pathlib import Path

from grader.errors import GraderError
from grader.gradebook.identity import IdentityIndex
from grader.lms.files.gradebooks.gradebook import read_gradebook, read_people
from grader.model.assignment import Assignment, check_issued_versions
from grader.model.people import Identity, Person
from grader.reports.csv_export import encode_csv
from grader.util.text import sanitize_line

VERSION_LIST_FILE = "versions.csv"
_LABEL_HEADER = "version"
_VERSION_ID_HEADER = "stamp"
_PERSON_HEADERS = ["ID", "Name", "SIS User ID", "Login", "Email"]  # the fields of Person

VersionList = list[tuple[Person, str]]  # each student, with the label of their version


def parse_version_label(assignment: Assignment, text: str, source: str) -> str:
    """Return the version label in `text`. Raise GraderError, naming `source`, if it is unknown."""
    if not assignment.version_labels:
        raise GraderError(f"{source}: {assignment.id} has no versions.")
    label = text.strip().upper()
    if label not in assignment.version_labels:
        raise GraderError(
            f"{source}: `{sanitize_line(text, 40)}` is not a version of {assignment.id}. "
            f"Use one of: {', '.join(assignment.version_labels)}."
        )
    return label


def read_version_list(path: Path, assignment: Assignment) -> VersionList:
    """Return the rows of `path` that state a version of `assignment`. Raise GraderError."""
    gradebook = read_gradebook(path, [_LABEL_HEADER], None)
    table, label_index = gradebook.table, gradebook.column.index_in_file
    if label_index is None:
        raise GraderError(
            f"{path} has no column `{_LABEL_HEADER}`. `grader release --roster` writes it."
        )
    for index in table.find_columns(_VERSION_ID_HEADER).values():
        check_issued_versions(
            assignment, table.collect_values(index), path, "If not, delete that list."
        )
    # The roster parser keeps only one of a row's ids, so our own columns are read directly.
    person_indices = list(table.find_columns(*_PERSON_HEADERS).values())
    rows = []
    for row in gradebook.rows:
        person = row.person
        if len(person_indices) == len(_PERSON_HEADERS):
            person = Person(*(row.cells[index] for index in person_indices))
        if row.cells[label_index].strip():
            source = f"{path}, {sanitize_line(person.label, 100)}"
            rows.append((person, parse_version_label(assignment, row.cells[label_index], source)))
    return rows


def build_version_list(assignment: Assignment, roster_path: Path, previous_path: Path) -> bytes:
    """Return versions.csv for the students of `roster_path`, with the versions spread evenly.

    If `previous_path` exists, everyone in that list stays in it, with the same version.
    """
    rows = read_version_list(previous_path, assignment) if previous_path.exists() else []
    people = read_people(roster_path)
    previous_people = {person for person, _ in rows}
    previous_index = IdentityIndex([Identity(None, person)] for person, _ in rows)
    matches = previous_index.find_apart([[Identity(None, person)] for person in people])
    new_people = [
        person
        for person, match in zip(people, matches, strict=True)
        if not match.is_one_person and person not in previous_people
    ]
    label_counts = Counter(label for _, label in rows)
    labels = [""] * len(new_people)
    sort_keys = [_compute_sort_key(assignment, person.id) for person in new_people]
    for index in sorted(range(len(new_people)), key=sort_keys.__getitem__):
        labels[index] = select_least_used_label(assignment, label_counts, new_people[index].id)
        label_counts[labels[index]] += 1
    rows += zip(new_people, labels, strict=True)
    version_ids = get_version_ids(assignment)
    lines = [
        [*person, label, f"{assignment.id}-{label}.zip", version_ids[label]]
        for person, label in rows
    ]
    return encode_csv([[*_PERSON_HEADERS, _LABEL_HEADER, "kit", _VERSION_ID_HEADER], *lines])


def select_least_used_label(
    assignment: Assignment, label_counts: Counter[str], student_id: str
) -> str:
    """Return the label that `label_counts` has least of. A hash of `student_id` breaks ties."""
    return min(
        assignment.version_labels,
        key=lambda label: (label_counts[label], _compute_sort_key(assignment, student_id, label)),
    )


def get_version_ids(assignment: Assignment) -> dict[str, str]:
    """Return the version id of each label of `assignment`."""
    return dict(assignment.version_set.version_ids) if assignment.version_set else {}


def _compute_sort_key(assignment: Assignment, *texts: str) -> bytes:
    """Return a hash of `texts`, so that a student's version is not predictable from the roster."""
    version_ids = get_version_ids(assignment).values()
    return hashlib.sha256(ascii([*version_ids, *texts]).encode()).digest()
