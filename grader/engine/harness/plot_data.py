"""Extract the contents of a matplotlib plot as plain data, whichever calls drew it.

matplotlib is optional, so each function imports what it needs.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from grader.engine.harness.plot_stubs import enable_plotting
from grader.model.values import OpaqueValue

_NO_MARKER_STYLES = ("None", "none", " ", "", None)


@contextmanager
def use_temporary_figure() -> Iterator[None]:
    """Enable plotting on a new figure inside the block, then close the figures that it opened."""
    from matplotlib import pyplot  # noqa: PLC0415

    with enable_plotting():
        existing_figures = set(pyplot.get_fignums())
        pyplot.figure()
        try:
            yield
        finally:
            for number in set(pyplot.get_fignums()) - existing_figures:
                pyplot.close(number)


def extract_plot_data(plot: Any) -> Any:
    """Return the data and labels of `plot`, an Axes or a Figure that has one, as a dict.

    Returns None for None, and an OpaqueValue for any other type.
    """
    from matplotlib.axes import Axes  # noqa: PLC0415
    from matplotlib.figure import Figure  # noqa: PLC0415

    axes = plot.axes[0] if isinstance(plot, Figure) and plot.axes else plot
    if axes is None:
        return None
    if not isinstance(axes, Axes):
        return OpaqueValue(f"a value of type {type(axes).__name__}")
    points, lines = _extract_points_and_lines(axes)
    legend = axes.get_legend()
    return {
        "points": points,
        "lines": lines,
        "bars": _extract_bars(axes),
        "images": [np.asarray(image.get_array(), float) for image in axes.images],
        "title": axes.get_title() or _get_figure_label(axes.figure, "suptitle"),
        "xlabel": axes.get_xlabel() or _get_figure_label(axes.figure, "supxlabel"),
        "ylabel": axes.get_ylabel() or _get_figure_label(axes.figure, "supylabel"),
        "xscale": axes.get_xscale(),
        "yscale": axes.get_yscale(),
        "legend": [text.get_text() for text in legend.get_texts()] if legend else [],
    }


def _extract_points_and_lines(axes: Any) -> tuple[Any, list[Any]]:
    """Return the visible markers of `axes` as one (n, 2) array, and one such array per line."""
    from matplotlib.collections import LineCollection, PathCollection  # noqa: PLC0415

    points = [np.empty((0, 2))]
    lines = []
    for line in filter(_is_visible, axes.get_lines()):
        vertices = np.asarray(line.get_xydata(), float)
        if line.get_transform() != axes.transData:  # axline, axhline and axvline
            display_vertices = line.get_transform().transform(vertices)
            vertices = axes.transData.inverted().transform(display_vertices)
        if line.get_marker() not in _NO_MARKER_STYLES:
            points.append(vertices)
        if line.get_linestyle() != "None" and len(vertices) > 1:
            lines.append(vertices)
    for collection in filter(_is_visible, axes.collections):
        if isinstance(collection, PathCollection):
            points.append(np.asarray(collection.get_offsets(), float))
        elif isinstance(collection, LineCollection):
            lines += [np.asarray(segment, float) for segment in collection.get_segments()]
    return np.concatenate(points), lines


def _extract_bars(axes: Any) -> Any:
    """Return the center and height of each bar in `axes`, as an (n, 2) array."""
    from matplotlib.container import BarContainer  # noqa: PLC0415

    bars = [
        (bar.get_x() + bar.get_width() / 2, bar.get_height())
        for container in axes.containers
        if isinstance(container, BarContainer)
        for bar in container
    ]
    return np.reshape(bars, (-1, 2))


def _get_figure_label(figure: Any, name: str) -> str:
    """Return the text of `figure`'s label `name`, which has no getter before matplotlib 3.8."""
    if get_label := getattr(figure, f"get_{name}", None):
        return str(get_label())
    label = getattr(figure, f"_{name}", None)
    return str(label.get_text()) if label else ""


def _is_visible(artist: Any) -> bool:
    return bool(artist.get_visible() and np.any(artist.get_alpha() != 0))
