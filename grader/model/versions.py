"""Select the version of an assignment in which a submission is graded."""

from collections.abc import Sequence
from typing import NamedTuple

UNKNOWN_VERSION = "?"  # the label for a version id in a submission that matches no version


class AllocatedVersion(NamedTuple):
    """The version that a student was given. `label` is empty if that is unknown."""

    label: str = ""
    is_binding: bool = False  # staff chose it, so it applies whatever the submission states


def select_version(stated_labels: Sequence[str], allocated: AllocatedVersion) -> str:
    """Return the label of the version to grade in, or "" if that is ambiguous.

    `allocated` applies unless the submission's `stated_labels` contradict it and it is not binding.
    """
    if allocated.is_binding or allocated.label in stated_labels or not stated_labels:
        return allocated.label
    if len(stated_labels) == 1 and stated_labels[0] != UNKNOWN_VERSION:
        return stated_labels[0]
    return ""
