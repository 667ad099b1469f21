"""Find the row of a file that holds the headings, and the columns that identify a student."""

import re
from collections.abc import Callable

from grader.lms.files.gradebooks.kinds import NAME_ROLES, ColumnRole, RoleIndices
from grader.lms.files.gradebooks.localized_headers import HEADINGS_BY_ROLE, normalize_text

MAX_HEADING_LENGTH = 500
_SAMPLE_ROW_COUNT = 200  # from which a column's role is inferred
_MIN_MATCH_FRACTION = 0.8
_EMAIL = re.compile(r"[^@\s,;|]+@[^@\s,;|]+")
_SIS_ID = re.compile(r"#?[A-Za-z]{0,3}[0-9]{4,12}")
_LOGIN = re.compile(r"#?[a-z][a-z0-9._-]*")
_QUALIFIED_HEADING = re.compile(r"([^(（]+)[(（][^\d)）]+[)）]")
_BLACKBOARD_SUFFIX = re.compile(r"\] ?\|[0-9]+$")


def find_roles(header: list[str]) -> RoleIndices:
    """Return the role of each column of `header` whose heading is known."""
    unused_indices: dict[str, int] = {}
    for index, heading in enumerate(header):
        unused_indices.setdefault(normalize_text(heading[:MAX_HEADING_LENGTH]), index)
    roles = {}
    for role, headings in HEADINGS_BY_ROLE.items():
        if match := next((heading for heading in headings if heading in unused_indices), None):
            roles[role] = unused_indices.pop(match)
    return roles


def infer_roles(known_roles: RoleIndices, rows: list[list[str]], column_count: int) -> RoleIndices:
    """Return the roles beyond `known_roles` that the first `column_count` cells of `rows` show."""
    inferred_roles: RoleIndices = {}

    def find_columns(predicate: Callable[[str], object]) -> list[int]:
        used_indices = {*known_roles.values(), *inferred_roles.values()}
        return [
            index
            for index in range(column_count)
            if index not in used_indices
            and _is_identity_column([row[index] for row in rows[:_SAMPLE_ROW_COUNT]], predicate)
        ]

    def assign_role(role: ColumnRole, indices: list[int]) -> None:
        if indices and role not in known_roles:
            inferred_roles[role] = indices[0]

    assign_role(ColumnRole.EMAIL, find_columns(_EMAIL.fullmatch))
    if NAME_ROLES & known_roles.keys():
        return inferred_roles
    # With no known heading for a name, the headings are in an unlisted language.
    assign_role(ColumnRole.SIS_ID, find_columns(_SIS_ID.fullmatch))
    assign_role(ColumnRole.LOGIN, find_columns(_LOGIN.fullmatch))
    name_indices = find_columns(_is_name)
    has_adjacent_names = len(name_indices) > 1 and name_indices[1] == name_indices[0] + 1
    if has_adjacent_names and not all(" " in row[name_indices[0]] for row in rows):
        assign_role(ColumnRole.FIRST_NAME, name_indices)
        assign_role(ColumnRole.LAST_NAME, name_indices[1:])
    else:
        assign_role(ColumnRole.NAME, name_indices)
    return inferred_roles


def score_header_row(row: list[str], next_row: list[str]) -> float:
    """Return how much `row`, which is above `next_row`, resembles a header. 0 is not at all."""
    known_count = len(find_roles(row).keys() - {ColumnRole.GROUP})
    # A Moodle worksheet has `Last modified (submission)` and `Last modified (grade)`.
    stems = list(find_qualified_headings(row).values())[-2:]
    is_worksheet = len(stems) == 2 and stems[0] == stems[1]
    is_blackboard = len(row) > 1 and any(_BLACKBOARD_SUFFIX.search(cell[-30:]) for cell in row)
    is_above_ids = not any(map(_is_identifier, row)) and any(
        heading and _is_identifier(cell) for heading, cell in zip(row, next_row, strict=False)
    )
    return known_count + 2 * is_worksheet + is_blackboard + is_above_ids / 2


def find_qualified_headings(header: list[str]) -> dict[int, str]:
    """Return, by index, the text before the bracket of each heading like `Modified (grade)`."""
    matches = map(_QUALIFIED_HEADING.fullmatch, header)
    return {index: match[1] for index, match in enumerate(matches) if match}


def _is_identifier(cell: str) -> bool:
    return bool(_EMAIL.fullmatch(cell) or _SIS_ID.fullmatch(cell))


def _is_name(cell: str) -> bool:
    is_letter = len(cell) == 1 and cell.isascii()
    return cell[0].isalpha() and not (cell.islower() or is_letter or any(map(str.isdigit, cell)))


def _is_identity_column(cells: list[str], predicate: Callable[[str], object]) -> bool:
    """Return whether nearly all `cells` meet `predicate`, and most differ, unlike a section's."""
    filled_cells = list(filter(None, cells))
    matches = list(filter(predicate, filled_cells))
    is_mostly_distinct = 2 * len(set(matches)) > len(cells)
    return is_mostly_distinct and len(matches) >= _MIN_MATCH_FRACTION * len(filled_cells)
