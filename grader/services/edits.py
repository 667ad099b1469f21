"""Merge a form's edits into current values, so that a stale page undoes nobody's change."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from grader.errors import ConflictError


class Edit(NamedTuple):
    """One field of a form: the value that the page showed, and the value that was submitted."""

    original: Any
    submitted: Any


def merge_edits(current: Mapping[str, Any], edits: Mapping[str, Edit]) -> dict[str, Any]:
    """Return the new value of each field in `edits` that was edited and differs from `current`.

    Raise ConflictError, with their current values, if others changed any of those fields too.
    """
    changes = {
        name: edit.submitted
        for name, edit in edits.items()
        if edit.submitted not in (edit.original, current[name])
    }
    conflicts = {name: current[name] for name in changes if current[name] != edits[name].original}
    if conflicts:
        raise ConflictError("Someone else changed this after you loaded the page.", conflicts)
    return changes
