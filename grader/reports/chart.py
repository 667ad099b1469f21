"""Lay out an assignment's plot in SVG coordinates."""

import math
from collections.abc import Iterable, Sequence

from grader.model.assignment import Plot

_LEFT, _RIGHT, _TOP, _BOTTOM = 44, 508, 10, 250  # the edges of the axes, as in the template
_MAX_COORDINATE = 9999
_MAX_TICK_INTERVAL_COUNT = 6


class Chart:
    """The axes, data points and reference curve of `plot`, which are the same for all students."""

    def __init__(self, plot: Plot) -> None:
        self.title = plot.title
        self.x_name = plot.x
        self.y_name = plot.y
        grid, xs, ys = (plot.values[name].tolist() for name in ("grid", plot.x, plot.y))
        y_min, y_max = min(*ys, *plot.reference_curve), max(*ys, *plot.reference_curve)
        margin = (y_max - y_min) / 4 or 1
        self._x_range = grid[0], grid[-1]
        self._y_range = y_min - margin, y_max + margin
        self._grid_coordinates = [f"{self._scale_x(x):.0f}" for x in grid]
        self.points = [
            (round(self._scale_x(x)), round(self._scale_y(y))) for x, y in zip(xs, ys, strict=True)
        ]
        self.x_ticks = [(round(self._scale_x(x)), f"{x:g}") for x in _choose_ticks(*self._x_range)]
        self.y_ticks = [(round(self._scale_y(y)), f"{y:g}") for y in _choose_ticks(*self._y_range)]
        self.reference_polyline = self.format_polyline(plot.reference_curve.tolist())

    def format_polyline(self, curve: Iterable[float]) -> str:
        """Return the SVG `points` attribute for `curve`, the y values on the plot's grid."""
        ys = (min(max(self._scale_y(y), -_MAX_COORDINATE), _MAX_COORDINATE) for y in curve)
        return " ".join(f"{x},{y:.1f}" for x, y in zip(self._grid_coordinates, ys, strict=False))

    def is_off_scale(self, curve: Sequence[float]) -> bool:
        """Return whether any value in `curve` is outside the y axis."""
        y_min, y_max = self._y_range
        return any(y < y_min or y > y_max for y in curve)

    def _scale_x(self, x: float) -> float:
        x_min, x_max = self._x_range
        return _LEFT + (_RIGHT - _LEFT) * float((x - x_min) / (x_max - x_min))

    def _scale_y(self, y: float) -> float:
        y_min, y_max = self._y_range
        return _BOTTOM - (_BOTTOM - _TOP) * float((y - y_min) / (y_max - y_min))


def _choose_ticks(minimum: float, maximum: float) -> list[float]:
    """Return ticks from `minimum` to `maximum`, spaced by 1, 2 or 5 times a power of ten."""
    span = maximum - minimum
    unit = 10.0 ** math.floor(math.log10(span / _MAX_TICK_INTERVAL_COUNT))
    steps = (unit * factor for factor in (1, 2, 5, 10))
    step = next(step for step in steps if span / step <= _MAX_TICK_INTERVAL_COUNT)
    return [step * i for i in range(math.ceil(minimum / step), math.floor(maximum / step) + 1)]
