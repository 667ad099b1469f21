"""Judge an answer that is a function, a class or a computed variable."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from grader.engine.harness.execution_log import ExecutionLog, Termination, TerminationReason
from grader.engine.harness.protocol import Stage, format_task_id
from grader.engine.judge.checks import BrokenCheckError
from grader.engine.judge.context import JudgeContext
from grader.engine.judge.evaluation import Evaluation
from grader.engine.judge.exercise_judge import ExerciseJudge
from grader.engine.judge.follow_through import judge_follow_through
from grader.engine.judge.known_mistakes import find_known_mistake
from grader.engine.judge.missing_answers import MissingAnswer, MissingAnswerKind
from grader.engine.judge.partial_credit import compute_credit, has_multiple_guesses
from grader.engine.judge.replies import parse_call_results
from grader.engine.judge.source_rules import AnswerSource
from grader.engine.judge.verdicts import BrokenCheck, FailedCases, Outcome, Verdict
from grader.engine.plan import group_cases
from grader.model.calls import CallResult, Failure, FailureKind
from grader.model.exercises import CodeExercise, Exercise
from grader.model.results import Status

_MAX_CACHE_BYTES = 2 * 2**20  # for each exercise
_CACHE_ENTRY_OVERHEAD_BYTES = 1000

_Replies = tuple[bytes | None, ...]  # one for each task of the exercise


class CodeJudge(ExerciseJudge[CodeExercise]):
    def __init__(self, exercise: CodeExercise, missing_packages: Collection[str]) -> None:
        super().__init__(exercise, missing_packages)
        self._task_ids: list[str] = []
        self._task_groups: list[tuple[int, int]] = []  # each task's group index and case count
        for stage, group_index, cases in group_cases(exercise):
            self._task_ids.append(format_task_id(stage, exercise.id, group_index))
            self._task_groups.append((group_index, len(cases)))
        is_unchecked = exercise.has_secret_answer and not exercise.hidden_cases
        outcome = Outcome.UNCHECKED if is_unchecked else Outcome.CORRECT
        self._correct_verdict = Verdict(Status.CORRECT, exercise.points, outcome)
        # Many answers in a class give identical replies, which are judged once.
        self._evaluation_cache: dict[_Replies, Evaluation | None] = {}
        self._verdict_cache: dict[tuple[_Replies, bytes | None], Verdict] = {}
        self._cache_bytes = 0

    def is_correct(self, log: ExecutionLog) -> bool:
        try:
            evaluation = self.evaluate(log)
        except BrokenCheckError:
            return True  # The exercise will not be graded, so no diagnostic call can help.
        return evaluation is not None and all(evaluation.passed)

    def evaluate(self, log: ExecutionLog) -> Evaluation | None:
        """Return the evaluation of the replies in `log`. May raise BrokenCheckError.

        Return None if a reply is missing or malformed, and no termination explains that.
        """
        replies = self._get_replies(log)
        if any(name == self.exercise.id for name, _ in log.terminations):
            return self._evaluate_replies(replies, log)
        try:
            return self._evaluation_cache[replies]
        except KeyError:
            evaluation = self._evaluate_replies(replies, log)
        reply_bytes = sum(len(reply) for reply in replies if reply)
        self._cache_bytes += _CACHE_ENTRY_OVERHEAD_BYTES + reply_bytes
        if self._cache_bytes > _MAX_CACHE_BYTES:
            self._evaluation_cache = {}
            self._verdict_cache = {}
            self._cache_bytes = 0
        self._evaluation_cache[replies] = evaluation
        return evaluation

    def judge(self, context: JudgeContext) -> Verdict:
        try:
            verdict = self._judge_values(context)
            if not verdict.score and verdict.status not in (Status.WRONG, Status.ERROR):
                return verdict
            violation = self.get_answer_source(context).find_violation()
        except BrokenCheckError as error:
            return Verdict(Status.NOT_GRADED, None, BrokenCheck(str(error)))
        if violation:
            return Verdict(Status.WRONG, 0.0, verdict.reason, is_final=True, violation=violation)
        return verdict

    def revise_verdict(
        self,
        context: JudgeContext,
        verdicts: Mapping[str, Verdict],
        judges: Mapping[str, ExerciseJudge[Exercise]],
    ) -> Verdict:
        verdict = verdicts[self.exercise.id]
        spec = self.exercise.follow_through
        if spec and spec.helper in verdicts and verdicts[spec.helper].is_incorrect:
            helper_judge = judges[spec.helper]
            source = self.get_answer_source(context)
            if isinstance(helper_judge, CodeJudge) and not source.find_violation():
                verdict = self._apply_follow_through(verdict, helper_judge, context.log)
        if verdict.caused_by or verdict.has_known_mistake:
            return verdict
        helper_id = self._find_incorrect_helper(context, verdicts)
        if not helper_id:
            return verdict
        # A helper that passes its ordinary cases may well not be the cause.
        is_cause = not _passes_ordinary_cases(judges[helper_id], context.log)
        return replace(verdict, incorrect_helper=helper_id, caused_by=helper_id if is_cause else "")

    def get_answer_source(self, context: JudgeContext) -> AnswerSource:
        """Return the source of this exercise's answer in the submission of `context`."""

        def get_results() -> Sequence[CallResult]:
            evaluation = self.evaluate(context.log)
            return evaluation.results if evaluation else ()

        file, line, _ = context.get_definition(self.exercise.id)
        return AnswerSource(lambda: context.sources, self.exercise, file, line, get_results)

    def _get_replies(self, log: ExecutionLog) -> _Replies:
        return tuple(map(log.replies.get, self._task_ids))

    def _parse_probe_results(self, log: ExecutionLog) -> list[CallResult] | None:
        """Return the result in `log` of each argument probe, or None if the reply is unusable."""
        if not self.exercise.probes:
            return []
        reply = log.get_reply(Stage.PROBES, self.exercise.id)
        return parse_call_results(reply, len(self.exercise.probes))

    def _evaluate_replies(self, replies: _Replies, log: ExecutionLog) -> Evaluation | None:
        """Return `evaluate`'s result for `replies`. A task terminated in `log` fails entirely."""
        exercise_id = self.exercise.id
        results: list[CallResult] = []
        unreported_indices: set[int] = set()
        terminated_groups: set[int] = set()  # whose termination is already attributed to a call
        for (group_index, case_count), reply in zip(self._task_groups, replies, strict=True):
            task_results = parse_call_results(reply, case_count)
            if task_results is not None:
                results += task_results
                continue
            termination = find_termination(log, exercise_id, group_index)
            if termination is None:
                return None
            is_terminated_in_task = (
                (exercise_id, group_index) in log.terminations
                and group_index not in terminated_groups
                and termination.reason is not TerminationReason.BUDGET
            )
            terminated_groups.add(group_index)
            terminated_call = termination.call_index if is_terminated_in_task else None
            unreported_indices.update(
                len(results) + index for index in range(case_count) if index != terminated_call
            )
            failure = Failure(FailureKind.STOPPED, file=termination.file, line=termination.line)
            results += [CallResult(failure=failure)] * case_count
        return Evaluation(self.exercise, results, unreported_indices)

    def _judge_values(self, context: JudgeContext) -> Verdict:
        """Return the verdict on the replies in `context`, before source rules are applied."""
        log = context.log
        if self._task_ids[0] not in log.replies and (self.exercise.id, 0) not in log.terminations:
            return self._judge_missing_answer(context)
        evaluation = self.evaluate(log)
        if evaluation is None:
            return Verdict(Status.ERROR, 0.0, Outcome.MALFORMED_REPLY, is_final=True)
        if all(evaluation.passed):
            return self._correct_verdict
        pairs = zip(evaluation.results, evaluation.passed, strict=True)
        failures = [result.failure for result, passed in pairs if result.failure and not passed]
        if not failures:
            return self._judge_wrong_values(evaluation, log)
        always_fails = len(failures) == len(evaluation.cases)
        has_correct_part = any(any(verdict.part_correctness) for verdict in evaluation.verdicts)
        is_stub = failures[0].exception_type == "NotImplementedError" and not has_correct_part
        if always_fails and is_stub:
            return self._judge_stub(context, failures[0])
        if verdict := self._judge_missing_package(failures, context):
            return verdict
        return _judge_failed_cases(evaluation, self._parse_probe_results(log))

    def _judge_wrong_values(self, evaluation: Evaluation, log: ExecutionLog) -> Verdict:
        """Return the verdict on `evaluation`, in which no call raised, cached by `log`."""
        key = self._get_replies(log), log.get_reply(Stage.PROBES, self.exercise.id)
        verdict = self._verdict_cache.get(key)
        if verdict is None:
            verdict = _judge_failed_cases(evaluation, self._parse_probe_results(log))
            self._verdict_cache[key] = verdict
        return verdict

    def _judge_stub(self, context: JudgeContext, failure: Failure) -> Verdict:
        """Return the verdict on an answer that raises the NotImplementedError `failure`.

        It is `missing`, unless `context` shows a failed attempt to replace the stub.
        """
        verdict = self._judge_missing_answer(context)
        if verdict.status is not Status.MISSING:
            return verdict
        stub = MissingAnswer(MissingAnswerKind.UNIMPLEMENTED_STUB, failure.file, failure.line)
        return replace(verdict, reason=stub)

    def _apply_follow_through(
        self, verdict: Verdict, helper_judge: "CodeJudge", log: ExecutionLog
    ) -> Verdict:
        """Return `verdict` with the follow-through outcome for `helper_judge`'s answer in `log`."""
        evaluation = self.evaluate(log)
        helper_evaluation = helper_judge.evaluate(log)
        helper_reply = log.get_reply(Stage.HELPER, self.exercise.id)
        helper_results = parse_call_results(helper_reply, len(self.exercise.cases))
        probe_results = helper_judge._parse_probe_results(log)
        if not evaluation or not helper_evaluation or not helper_results or probe_results is None:
            return verdict
        outcome = judge_follow_through(
            evaluation, verdict.score or 0, helper_evaluation, probe_results, helper_results
        )
        if not outcome.is_credited:
            return replace(verdict, follow_through=outcome)
        return Verdict(
            Status.PARTIAL if outcome.rejection else Status.CORRECT,
            outcome.score,
            verdict.reason,
            is_final=True,
            follow_through=outcome,
            caused_by=outcome.helper_id,
        )

    def _find_incorrect_helper(self, context: JudgeContext, verdicts: Mapping[str, Verdict]) -> str:
        """Return the id of the incorrect answer with the lowest score that this one uses, or ""."""
        helper_ids = [
            name
            for name in context.get_definition(self.exercise.id).used_names
            if name in verdicts and not verdicts[name].is_independently_correct
        ]
        return min(helper_ids, key=lambda name: verdicts[name].score or 0, default="")


def find_termination(log: ExecutionLog, exercise_id: str, group_index: int) -> Termination | None:
    """Return the termination in `log` that ended group `group_index` of `exercise_id`, if any.

    A termination in group 0 cancels the other groups.
    """
    terminations = log.terminations
    return terminations.get((exercise_id, group_index)) or terminations.get((exercise_id, 0))


def _passes_ordinary_cases(judge: ExerciseJudge[Exercise], log: ExecutionLog) -> bool:
    """Return whether `judge`'s answer in `log` is code that passes every case of group 0."""
    evaluation = judge.evaluate(log) if isinstance(judge, CodeJudge) else None
    return evaluation is not None and 0 not in evaluation.failed_groups


def _judge_failed_cases(evaluation: Evaluation, probe_results: list[CallResult] | None) -> Verdict:
    """Return the verdict on `evaluation`, which has failed cases. It carries `probe_results`."""
    mistake = find_known_mistake(evaluation)
    credit = compute_credit(evaluation, mistake)

    failure = evaluation.example_result.failure
    failure_kind = failure.kind if failure else None
    if failure_kind is FailureKind.STOPPED:
        status = Status.LIMIT
    elif credit.score:
        status = Status.PARTIAL
    else:
        status = Status.ERROR if failure else Status.WRONG
    is_final = (
        has_multiple_guesses(evaluation)
        or failure_kind is FailureKind.FORBIDDEN
        or (status is Status.LIMIT and not evaluation.has_practice_failure)  # merely slow
    )
    reason = FailedCases(evaluation, probe_results, mistake, credit)
    return Verdict(status, credit.score, reason, is_final=is_final)
