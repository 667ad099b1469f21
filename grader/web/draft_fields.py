"""Read a draft's edits from a request, and choose the values that its form is rendered with."""

from collections.abc import Mapping
from typing import NamedTuple

from grader.kit.answer_form import is_too_long, normalize_values
from grader.services.uploads.drafts import DraftField, FieldEdit
from grader.web.form_values import RejectedForm

TAG_PREFIX = "revision."  # of the hidden field that holds another field's tag


class ShownField(NamedTuple):
    values: list[str]
    tag: str
    other_values: list[str] | None = None  # what another page saved, if `values` conflict with it
    is_oversized: bool = False


def parse_edits(form_values: Mapping[str, list[str]]) -> dict[str, FieldEdit]:
    """Return each field of `form_values`, with the tag that was sent for it."""
    return {
        name: FieldEdit(normalize_values(values), "".join(form_values.get(TAG_PREFIX + name, [])))
        for name, values in form_values.items()
    }


def get_shown_fields(
    draft: Mapping[str, DraftField], rejected: RejectedForm | None
) -> dict[str, ShownField]:
    """Return the fields of `draft`, with the values that `rejected` could not save."""
    fields = {name: ShownField(field.values, field.tag) for name, field in draft.items()}
    if rejected is None:
        return fields
    for name, edit in parse_edits(rejected.values).items():
        if name not in draft or edit.values == draft[name].values:
            continue
        if name in rejected.conflict_names:
            fields[name] = ShownField(edit.values, draft[name].tag, draft[name].values)
        elif is_too_long(edit.values):
            fields[name] = ShownField(edit.values, edit.tag, is_oversized=True)
    return fields
