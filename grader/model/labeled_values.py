"""A data frame or a series, as its plain values and the labels of their rows and columns."""

from typing import Any, NamedTuple

import numpy as np

_MAX_LABEL_COUNT = 1000  # a longer axis is compared by position alone
_MAX_LABEL_LENGTH = 80


class Labels(NamedTuple):
    """The labels of each axis, as text. An axis that is only numbered from 0 has none."""

    rows: tuple[str, ...] = ()
    columns: tuple[str, ...] = ()


class LabeledArray(np.ndarray[Any, Any]):
    """A numeric table. An array that is computed from it has no labels."""

    labels = Labels()


class LabeledList(list[Any]):
    """The rows of a table that has text in it."""

    labels = Labels()


def get_labels(value: Any) -> Labels:
    """Return the labels that `attach_labels` gave `value`, if any."""
    return value.labels if isinstance(value, LabeledArray | LabeledList) else Labels()


def read_labels(value: Any) -> Labels:
    """Return the labels of `value`, which may be a pandas data frame or series."""
    if not hasattr(value, "iloc"):
        return get_labels(value)
    return Labels(*map(_read_axis, value.axes))


def attach_labels(value: Any, labels: Labels) -> Any:
    """Return the array or list `value` with `labels`. Raise ValueError unless they fit it."""
    shape = np.shape(value if isinstance(value, np.ndarray) else np.array(value, object))
    for axis, axis_labels in enumerate(labels):
        if axis_labels and shape[axis : axis + 1] != (len(axis_labels),):
            raise ValueError(f"{len(axis_labels)} labels do not fit axis {axis} of shape {shape}")
    labeled = value.view(LabeledArray) if isinstance(value, np.ndarray) else LabeledList(value)
    labeled.labels = labels
    return labeled


def strip_labels(value: Any) -> Any:
    """Return `value` as a plain array or list if it has labels, and else unchanged."""
    if isinstance(value, LabeledArray):
        return np.asarray(value)
    return list(value) if isinstance(value, LabeledList) else value


def align_axis(value: Any, target: Any, axis: int) -> Any:
    """Return `value` with `axis` in the order of the labels of `target`.

    Return it unchanged unless both have the same distinct labels on `axis`.
    """
    labels = list(get_labels(value))
    own, expected = labels[axis], get_labels(target)[axis]
    if own == expected or sorted(own) != sorted(set(expected)):
        return value
    indices_by_label = {label: index for index, label in enumerate(own)}
    indices = [indices_by_label[label] for label in expected]
    if isinstance(value, np.ndarray):
        aligned = np.take(np.asarray(value), indices, axis)
    else:
        aligned = np.take(np.array(value, object), indices, axis).tolist()
    labels[axis] = expected
    return attach_labels(aligned, Labels(*labels))


def _read_axis(axis: Any) -> tuple[str, ...]:
    """Return the labels in the pandas index `axis`, or () if it is long or only counts."""
    if len(axis) > _MAX_LABEL_COUNT or list(axis) == list(range(len(axis))):
        return ()
    return tuple(str(label)[:_MAX_LABEL_LENGTH] for label in axis)
