"""Decide whether a wrong answer has a repair, which is what earns it the `slip` partial credit.

The search only proposes edits. One counts if the repaired submission is graded as correct.
"""

import ast
from collections.abc import Callable
from functools import cached_property, partial
from typing import NamedTuple

from grader.engine.assessor import Assessor
from grader.engine.execution import Files, run_submission
from grader.engine.harness.protocol import LoadMode, Program
from grader.engine.harness.statements import PARSE_ERRORS
from grader.engine.judge.code_exercises import CodeJudge
from grader.engine.judge.context import JudgeContext
from grader.engine.judge.evaluation import Evaluation
from grader.engine.plan import Plan
from grader.engine.repair.search import RepairSearch, SearchResult
from grader.engine.repair.target import RepairTarget
from grader.engine.repair.units import Edit
from grader.engine.sandbox.process import SandboxProcess
from grader.engine.sandbox.session import Session
from grader.engine.submission.outline import parse_source
from grader.model.results import Status
from grader.model.submission import Submission

_MAX_CONFIRMATION_COUNT = 3
_MAX_CACHED_SEARCH_COUNT = 2000
_MIN_BATCH_SECONDS = 2.0  # the CPU limit of a batch, for work that the step count does not measure

ProcessFactory = Callable[[Files], SandboxProcess]


class ConfirmedRepair(NamedTuple):
    """An `edit` with which the answer is graded as correct."""

    edit: Edit
    source: str  # what was appended to the file of the edited unit


class AnswerRunner:
    """Runs the answer that `judge` judges again, in new processes from `start_process`.

    `program` is what was executed under `plan` to produce `context`.
    """

    def __init__(
        self,
        judge: CodeJudge,
        context: JudgeContext,
        plan: Plan,
        program: Program,
        start_process: ProcessFactory,
    ) -> None:
        self._judge = judge
        self._context = context
        self._plan = plan
        self.start_process = start_process
        self.program = program._replace(
            skipped_steps=tuple(context.log.statement_terminations),
            load_mode=LoadMode.REQUIRED if context.log.required_only else program.load_mode,
        )

    @cached_property
    def target(self) -> RepairTarget:
        """The answer's code. May raise one of PARSE_ERRORS, as for code that is nested deeply."""
        context = self._context
        statements = self._judge.get_answer_source(context).definitions
        other_names = set(self._plan.functions) - {self._judge.exercise.id}
        return RepairTarget(context.submission, context.sources, statements, other_names)

    def evaluate(self) -> Evaluation | None:
        """Return the evaluation of the unedited answer, or None if it gave no usable reply."""
        return self._judge.evaluate(self._context.log)

    def create_trial_session(self) -> Session:
        """Return a session in which edits of `target` can be tried."""
        exercise = self._judge.exercise
        time_limit = {exercise.id: max(_MIN_BATCH_SECONDS, 3 * exercise.seconds)}
        plan = self._plan._replace(time_limits=self._plan.time_limits | time_limit)
        return self._create_session(plan, self.target.build_setup_program(self.program))

    def create_call_session(self) -> Session:
        """Return a session in which the unedited answer can be called."""
        return self._create_session(self._plan, self.program)

    def _create_session(self, plan: Plan, program: Program) -> Session:
        files = self._context.submission.files
        return Session(partial(self.start_process, files), plan, program, files)


class RepairFinder:
    """Finds confirmed repairs for the exercises of `plan`. It is thread-safe."""

    def __init__(self, assessor: Assessor, plan: Plan) -> None:
        self._assessor = assessor
        self._plan = plan
        self._cached_searches: dict[tuple[object, ...], SearchResult] = {}

    def search_edits(self, evaluation: Evaluation, runner: AnswerRunner) -> SearchResult:
        """Return the edits that pass the small cases, for the wrong answer in `evaluation`.

        `runner` runs that answer. Equal code shares one search.
        """
        try:
            target = runner.target
            code_key = target.compute_cache_key(target.build_setup_program(runner.program))
            key = (evaluation.exercise.id, code_key, evaluation.is_trivial, *evaluation.passed)
            result = self._cached_searches.get(key)
            if result is None:
                result = RepairSearch(target, evaluation, runner.create_trial_session).find_edits()
        except PARSE_ERRORS:
            return SearchResult([], [])
        if len(self._cached_searches) >= _MAX_CACHED_SEARCH_COUNT:
            self._cached_searches = {}
        self._cached_searches[key] = result
        return result

    def confirm_repair(
        self, exercise_id: str, edits: list[Edit], runner: AnswerRunner
    ) -> ConfirmedRepair | None:
        """Return the first of `edits` with which `runner`'s answer to `exercise_id` is correct."""
        for edit in edits[:_MAX_CONFIRMATION_COUNT]:
            target = runner.target
            try:
                source = ast.unparse(parse_source(target.apply_edit(edit)))
            except PARSE_ERRORS:
                continue
            repaired = _append_source(target.submission, target.units[edit.unit_index].file, source)
            if self._is_graded_correct(exercise_id, repaired, runner.program, runner.start_process):
                return ConfirmedRepair(edit, source)
        return None

    def _is_graded_correct(
        self,
        exercise_id: str,
        repaired: Submission,
        program: Program,
        start_process: ProcessFactory,
    ) -> bool:
        """Return whether `repaired` gets full credit on `exercise_id`, source rules included."""
        assessor = self._assessor
        plan = self._plan.restrict_to_exercise(exercise_id)
        program = program._replace(source=repaired.source)
        log = run_submission(start_process, plan, program, repaired.files, assessor.is_correct)
        if not assessor.is_correct(exercise_id, log):
            return False
        context = assessor.create_context(repaired, log)
        return assessor.exercise_judges[exercise_id].judge(context).status is Status.CORRECT


def _append_source(submission: Submission, file: str, source: str) -> Submission:
    """Return `submission` with `source` appended to the helper `file`, or the main file for ""."""
    main_source, files = submission.source, dict(submission.files)
    if file:
        files[file] += f"\n{source}\n".encode()
    else:
        main_source += f"\n{source}\n"
    return Submission(main_source, submission.path, files)
