"""`grader canvas`."""

import os
import sys
import time
from argparse import Namespace
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import NoReturn

from grader.cli.parser import CANVAS_TOKEN_VARIABLES
from grader.course.location import find_course, get_private_directories
from grader.engine.sandbox.pool import SandboxPool
from grader.engine.versions import VersionGrader
from grader.errors import GraderError
from grader.lms.canvas import state
from grader.lms.canvas.client import CanvasClient, CanvasError
from grader.lms.canvas.publisher import SyncEvent, SyncStatus
from grader.lms.canvas.session import parse_origin
from grader.reports.text import format_staff_notices
from grader.services.catalog import compile_content
from grader.services.lms.canvas_ledger import open_canvas_ledger
from grader.services.lms.canvas_sync import CanvasSync, SyncOptions
from grader.services.locations import find_data_directory
from grader.services.run_options import RunOptions
from grader.util.process import restore_garbage_collection
from grader.util.text import indent_text, sanitize_line

_MAX_INTERVAL_SECONDS = 86_400
_MAX_NOTICE_LENGTH = 2000


def run_command(arguments: Namespace) -> int:
    """Grade the new attempts on Canvas, once or repeatedly, and return the exit status."""
    token = _read_token()
    _check_arguments(arguments)
    course_root = find_course(arguments.course)
    address = parse_origin(arguments.url), arguments.course_id, arguments.assignment_id
    state_directory = Path(arguments.state or state.get_default_state_directory(*address))
    requested_directory = Path(arguments.out) if arguments.out else None
    output_directory = requested_directory or state.get_last_output_directory(state_directory)
    run_options = RunOptions(
        course=arguments.course,
        out=output_directory,
        show_keys=arguments.show_keys,
        mastery=arguments.mastery,
        versions=arguments.versions,
    )
    run_options.check()
    sync_options = SyncOptions(arguments.post or arguments.watch, arguments.final, arguments.accept)
    private_paths = [*get_private_directories(course_root), state_directory, output_directory]
    private_paths.append(find_data_directory(output_directory))
    with SandboxPool(private_paths=private_paths) as pool:
        content = compile_content(course_root, arguments.assignment)
        if arguments.mastery:
            compiled = replace(content.compiled, mastery_threshold=arguments.mastery)
            content = content._replace(compiled=compiled)
        client = CanvasClient(*address, token)
        with open_canvas_ledger(
            state_directory, requested_directory, content, client.destination
        ) as ledger:
            grader = VersionGrader(content.compiled, pool)
            sync = CanvasSync(client, ledger, content, grader, run_options, sync_options)
            if arguments.watch:
                restore_garbage_collection()
                _sync_forever(sync, arguments.interval)
            return _sync_once(sync, output_directory)


def _read_token() -> str:
    """Return the access token from the environment. Raises GraderError if there is none."""
    token = next(filter(None, map(os.environ.get, CANVAS_TOKEN_VARIABLES)), "").strip()
    if not (token and token.isascii() and token.isprintable()):
        variable = CANVAS_TOKEN_VARIABLES[0]
        raise GraderError(f"Put your Canvas access token in the variable {variable}.")
    return token


def _check_arguments(arguments: Namespace) -> None:
    if not 0 < arguments.interval <= _MAX_INTERVAL_SECONDS:
        raise GraderError(
            f"--interval must be above 0 and at most {_MAX_INTERVAL_SECONDS:,} seconds, "
            f"not {arguments.interval:g}."
        )
    if arguments.accept and not arguments.final:
        raise GraderError("--accept needs --final.")


def _sync_once(sync: CanvasSync, output_directory: Path) -> int:
    """Run and print one pass of `sync`. Returns 1 if an attempt failed or needs a decision."""
    counts = Counter[SyncStatus]()
    for event in sync.run_pass():
        _print_event(event)
        counts[event.status] += 1
    summary = ", ".join(f"{count} {status.value}" for status, count in counts.items())
    print(summary or "Nothing is new.")
    if sync.assignment_grades:
        notices_only = sync.assignment_grades._replace(grades=[], notices=sync.notices)
        if notices := format_staff_notices(notices_only):
            print(f"\n{notices}")
        print(f"\nOpen {output_directory / 'report.html'}, which links to each student's feedback.")
    if counts[SyncStatus.WOULD_POST]:
        print("Nothing was posted. Add --post to do so.")
    if sync.hidden_grade_count:
        print(_format_hidden_grades_notice(sync.hidden_grade_count))
    return int(bool(counts[SyncStatus.FAILED] or counts[SyncStatus.NEEDS_DECISION]))


def _sync_forever(sync: CanvasSync, interval_seconds: float) -> NoReturn:
    """Run a pass of `sync` every `interval_seconds`, printing each event and notice only once."""
    printed_keys: set[object] = set()
    while True:
        try:
            _print_new_events(sync, printed_keys)
        except GraderError as error:
            # After one successful pass, an error in overrides.yaml must not end the watch.
            if not (sync.assignment_grades or isinstance(error, CanvasError)):
                raise
            print(f"grader: {error} Trying again later.", file=sys.stderr)
        time.sleep(interval_seconds)


def _print_new_events(sync: CanvasSync, printed_keys: set[object]) -> None:
    """Run a pass of `sync`; print the events and notices not in `printed_keys`, and add them."""
    for event in sync.run_pass():
        submission = event.submission
        key = submission.user_id, submission.attempt_number, event.status, event.detail
        if key not in printed_keys:
            printed_keys.add(key)
            _print_event(event)
    notices = [notice.text for notice in sync.notices]
    if sync.hidden_grade_count:
        notices.append(_format_hidden_grades_notice(sync.hidden_grade_count))
    for notice in notices:
        if notice not in printed_keys:
            printed_keys.add(notice)
            print(sanitize_line(notice, _MAX_NOTICE_LENGTH), flush=True)


def _print_event(event: SyncEvent) -> None:
    label = event.submission.person.label
    if event.submission.attempt_number:
        label += f", attempt {event.submission.attempt_number}"
    comment = f"\n{indent_text(event.comment)}\n" if event.comment else ""
    print(f"{label}: {event.status.value}: {event.detail}{comment}", flush=True)


def _format_hidden_grades_notice(grade_count: int) -> str:
    subject = "grades are" if grade_count > 1 else "grade is"
    return (
        f"{grade_count} {subject} hidden from students by Canvas's posting policy, "
        "with the feedback. To show them, choose Post Grades in its gradebook."
    )
