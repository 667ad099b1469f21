"""The values that a form is rendered with: the current ones, or those of a refused submission."""

from typing import NamedTuple

ORIGINAL_PREFIX = "original."  # of the hidden copy of a tracked field
REJECTED_PARAMETER = "rejected"


class RejectedForm(NamedTuple):
    form_id: str
    message: str
    values: dict[str, list[str]]
    conflict_names: list[str]  # the fields that someone else has changed


class FieldValue(NamedTuple):
    shown: str
    original: str  # what an edit of a tracked field is compared with
    has_conflict: bool = False


class FormValues:
    def __init__(self, form_id: str, rejected: RejectedForm | None) -> None:
        """`rejected` is used only if it is of the form `form_id`."""
        self.rejected = rejected if rejected and rejected.form_id == form_id else None

    def get_field(self, name: str, current: str) -> FieldValue:
        """Return what to render for the field `name`, whose stored value is `current`.

        A field that was edited keeps what was typed. Once the user has been shown a conflict, the
        original becomes `current`, so that submitting again replaces it.
        """
        if self.rejected is None:
            return FieldValue(current, current)
        typed = "".join(self.rejected.values.get(name, [])[:1])
        if name in self.rejected.conflict_names:
            return FieldValue(typed, current, has_conflict=True)
        original = self.rejected.values.get(ORIGINAL_PREFIX + name, [current])[0]
        if typed == original:
            return FieldValue(current, current)
        return FieldValue(typed, original)

    def get_selected(self, name: str, current: list[str]) -> list[str]:
        """Return the values to select in the group of check boxes `name`, given `current`."""
        return self.rejected.values.get(name, []) if self.rejected else current
