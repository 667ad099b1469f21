"""Stub the student's matplotlib calls, so that figures are not drawn, shown or saved."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from opcode import opmap
from types import FrameType, FunctionType
from typing import Any

from grader.engine.harness.failures import StudentFileResolver
from grader.engine.harness.ipython_stubs import NullObject

_OUTPUT_FUNCTIONS = frozenset(
    [
        "draw",
        "draw_idle",
        "flush_events",
        "ginput",
        "imsave",
        "pause",
        "save",
        "savefig",
        "show",
        "tight_layout",
        "to_html5_video",
        "to_jshtml",
        "waitforbuttonpress",
    ]
)
# Figures and axes are slow to create, and can be reused because almost nothing is drawn on them.
_CACHED_FUNCTIONS = frozenset(
    ["figure", "subplots", "subplot", "subplot_mosaic", "axes", "add_subplot", "add_axes", "twinx"]
)
_POP_TOP = opmap["POP_TOP"]
_CACHE = opmap.get("CACHE")

_is_plotting_enabled = False
_skipped_call_count = 0
_original_functions: dict[Any, dict[str, FunctionType]] = {}  # by module or class, then by name


def get_skipped_call_count() -> int:
    """Return the number of matplotlib calls that have been skipped in this process."""
    return _skipped_call_count


@contextmanager
def enable_plotting() -> Iterator[None]:
    """Let plots be drawn inside the block. They are still neither shown nor saved."""
    global _is_plotting_enabled
    _is_plotting_enabled = True
    try:
        yield
    finally:
        _is_plotting_enabled = False


@contextmanager
def stub_plotting(resolve_file: StudentFileResolver) -> Iterator[None]:
    """Apply `install_plot_stubs` in the block; then restore matplotlib and close new figures."""
    pyplot = sys.modules.get("matplotlib.pyplot")
    existing_figures = set(pyplot.get_fignums() if pyplot else ())
    install_plot_stubs(resolve_file)
    try:
        yield
    finally:
        for owner in list(_original_functions):
            for name, function in _original_functions.pop(owner).items():
                setattr(owner, name, function)
        if pyplot := sys.modules.get("matplotlib.pyplot"):
            for number in set(pyplot.get_fignums()) - existing_figures:
                pyplot.close(number)


def install_plot_stubs(resolve_file: StudentFileResolver) -> bool:
    """Stub matplotlib for callers that `resolve_file` accepts; return whether pyplot is loaded.

    No function is wrapped twice, so a fork server can install the stubs for all its children.
    """
    pyplot = sys.modules.get("matplotlib.pyplot")
    if pyplot is None:
        return False
    # matplotlib is optional.
    import matplotlib  # noqa: PLC0415
    from matplotlib.animation import Animation  # noqa: PLC0415
    from matplotlib.backends.backend_agg import FigureCanvasAgg  # noqa: PLC0415
    from matplotlib.projections import get_projection_class, get_projection_names  # noqa: PLC0415

    axes_classes = map(get_projection_class, get_projection_names())
    classes: list[type] = [*axes_classes, pyplot.Figure, Animation, FigureCanvasAgg]
    if pdf_backend := sys.modules.get("matplotlib.backends.backend_pdf"):
        classes.append(pdf_backend.PdfPages)
    owners = {matplotlib, pyplot, *(base for cls in classes for base in cls.__mro__)}
    for owner in owners - _original_functions.keys():
        _original_functions[owner] = {
            name: value
            for name, value in vars(owner).items()
            if not name.startswith("_") and isinstance(value, FunctionType)
        }
        for name, function in _original_functions[owner].items():
            setattr(owner, name, _create_stub(function, name, resolve_file))
    return True


def _create_stub(
    function: FunctionType, name: str, resolve_file: StudentFileResolver
) -> Callable[..., Any]:
    """Return a wrapper of `function` that skips a student's call unless its result is used."""
    cached_results: dict[str, Any] = {}

    @wraps(function)
    def call_if_needed(*arguments: Any, **options: Any) -> Any:
        global _skipped_call_count
        caller = sys._getframe(1)
        is_output = name in _OUTPUT_FUNCTIONS
        is_student_call = resolve_file(caller.f_code.co_filename) is not None
        if not is_student_call or (_is_plotting_enabled and not is_output):
            return function(*arguments, **options)
        if is_output or _is_result_discarded(caller):
            _skipped_call_count += 1
            return None
        try:
            if name not in _CACHED_FUNCTIONS:
                return function(*arguments, **options)  # such as the counts of a histogram
            key = repr((arguments, options))
            if key not in cached_results:
                cached_results[key] = function(*arguments, **options)
            return cached_results[key]
        except Exception:  # the call may depend on an earlier one that was skipped
            return NullObject()

    return call_if_needed


def _is_result_discarded(caller: FrameType) -> bool:
    """Return whether the call in progress in `caller` is an expression statement."""
    # Each instruction has two bytes, and inline caches may follow the call.
    opcodes = caller.f_code.co_code[caller.f_lasti + 2 : caller.f_lasti + 40 : 2]
    return next((opcode for opcode in opcodes if opcode != _CACHE), None) == _POP_TOP
