"""A progress bar for long runs."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

ProgressCallback = Callable[[int, int], None]  # takes the completed count and the total count

_INITIAL_DELAY_SECONDS = 0.7
_REFRESH_INTERVAL_SECONDS = 0.25


@contextmanager
def show_progress() -> Iterator[ProgressCallback | None]:
    """Yield a callback that draws a bar once the run is long, or None if stderr is no terminal."""
    next_refresh_time = time.monotonic() + _INITIAL_DELAY_SECONDS
    bar = None

    def update_bar(completed_count: int, total_count: int) -> None:
        nonlocal next_refresh_time, bar
        if time.monotonic() < next_refresh_time:
            return
        if bar is None:
            if completed_count >= total_count:
                return
            # Importing rich would add 8% to a single submission, which shows no bar.
            from rich.console import Console  # noqa: PLC0415
            from rich.progress import Progress  # noqa: PLC0415

            bar = Progress(console=Console(stderr=True), transient=True, auto_refresh=False)
            stack.enter_context(bar).add_task("Grading")
        bar.update(bar.task_ids[0], completed=completed_count, total=total_count, refresh=True)
        next_refresh_time = time.monotonic() + _REFRESH_INTERVAL_SECONDS

    with ExitStack() as stack:
        yield update_bar if sys.stderr.isatty() else None
