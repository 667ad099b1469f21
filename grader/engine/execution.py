"""Run all the processes of one submission: the main session, and one for each isolated job."""

import json
import posixpath
from collections.abc import Callable, Mapping
from functools import partial

from grader.engine.harness.execution_log import ExecutionLog
from grader.engine.harness.protocol import LoadMode, Program, Stage, Task
from grader.engine.plan import Job, Plan
from grader.engine.sandbox.process import SandboxProcess
from grader.engine.sandbox.session import CorrectnessCheck, Session

Files = Mapping[str, bytes]
ProcessFactory = Callable[[Files], SandboxProcess]

_WHOLE_FILE = (0, 0)  # a rewind point, as step and line, that cuts nothing off
_EMPTY_RESULT = b'{"value":null}'
_MALFORMED_JSON_ERRORS = (ValueError, TypeError, RecursionError)


def run_submission(
    start_process: ProcessFactory,
    plan: Plan,
    program: Program,
    files: Files,
    is_correct: CorrectnessCheck,
) -> ExecutionLog:
    """Run all of `plan` on `program`, and return the combined log.

    `start_process` starts a process that contains the given `files`. `is_correct` selects the
    answers that get diagnostic tasks and retries.
    """
    session = Session(partial(start_process, files), plan, program, files)
    log = session.run(is_correct)
    _run_isolated_jobs(start_process, session, files, LoadMode.REQUIRED)
    for name in dict.fromkeys(job.task.name for job in plan.isolated_jobs):
        if log.get_reply(Stage.PRACTICE, name) and not is_correct(name, log):
            _retry_answer(name, start_process, session, files, is_correct)
    return log


def _retry_answer(
    name: str,
    start_process: ProcessFactory,
    session: Session,
    files: Files,
    is_correct: CorrectnessCheck,
) -> None:
    """Rerun the wrong answer `name` at its rewind point; put a correct run in `session`'s log."""
    plan = session.plan.restrict_to_exercise(name)
    tasks = plan.practice_tasks + plan.hidden_tasks + [job.task for job in plan.isolated_jobs]
    points = [session.rewind_points[name]] if name in session.rewind_points else []
    if name in plan.data_dependent_variables:
        # A variable's last assignment counts as scratch work only if it ignores the data.
        if not _has_constant_result(tasks, session.log):
            points = []
        # The isolated jobs ran only the required statements, which may have omitted a dependency.
        if session.program.load_mode == LoadMode.ALL:
            points.append(_WHOLE_FILE)
    for step, line in points:
        program = session.program._replace(end_step=step)
        retry = Session(partial(start_process, files), plan, program, files)
        retry.run(_assume_correct)
        _run_isolated_jobs(start_process, retry, files, LoadMode.ALL)
        if is_correct(name, retry.log):
            session.log.replace_replies(name, tasks, retry.log)
            if line:
                session.log.rewind_lines[name] = line
            return


def _assume_correct(name: str, log: ExecutionLog) -> bool:
    """Return True, so that a session runs neither diagnostic tasks nor retries."""
    return True


def _has_constant_result(tasks: list[Task], log: ExecutionLog) -> bool:
    """Return whether the replies to `tasks` in `log` contain exactly one distinct result."""
    try:
        replies = [json.loads(log.replies.get(task.id, b"[]")) for task in tasks]
        return len({json.dumps(result) for reply in replies for result in reply}) == 1
    except _MALFORMED_JSON_ERRORS:
        return False


def _run_isolated_jobs(
    start_process: ProcessFactory, session: Session, files: Files, load_mode: LoadMode
) -> None:
    """Run the isolated jobs of `session` whose answers exist, adding the replies to its log."""
    for job in session.plan.isolated_jobs:
        task = job.task
        if session.log.is_cancelled(task):
            continue
        is_first_task = task.stage is Stage.PRACTICE and task.group_index == 0
        is_answered = session.log.get_reply(Stage.PRACTICE, task.name)
        if is_answered or (is_first_task and not job.data_files):
            _run_isolated_job(job, start_process, session, files, load_mode)


def _run_isolated_job(
    job: Job, start_process: ProcessFactory, session: Session, files: Files, load_mode: LoadMode
) -> None:
    """Run `job` in a new process, with `load_mode` if it has data files, and update `session.log`.

    Only the task's reply and terminations are kept, because the process may read hidden data.
    """
    task, program, log = job.task, session.program, session.log
    if job.data_files:
        files = {
            path: job.data_files.get(posixpath.basename(path), content)
            for path, content in files.items()
        }
        program = program._replace(functions=(), variables=(task.name,))
        if load_mode is LoadMode.REQUIRED:
            program = program._replace(load_mode=load_mode)
    plan = session.plan._replace(practice_tasks=[task], hidden_tasks=[], diagnostic_tasks=[])
    job_log = Session(partial(start_process, files), plan, program, files).run(_assume_correct)
    log.terminations |= job_log.terminations
    reply = job_log.replies.get(task.id)
    if job.data_files:
        # The cases of a group share one task id, so each appends its result to one JSON list.
        earlier_results = log.replies.get(task.id, b"[]")[1:-1]
        results = filter(None, [earlier_results, _extract_single_result(reply)])
        log.replies[task.id] = b"[%s]" % b",".join(results)
    elif reply:
        log.replies[task.id] = reply


def _extract_single_result(reply: bytes | None) -> bytes:
    """Return the JSON of the only result in `reply`, or of a null value if it is malformed."""
    try:
        (result,) = json.loads(reply or b"")
        return json.dumps(result).encode()
    except _MALFORMED_JSON_ERRORS:
        return _EMPTY_RESULT
