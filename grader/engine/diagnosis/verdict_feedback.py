"""Select and assemble the feedback for any verdict."""

from grader.engine.diagnosis.code_feedback import explain_failed_cases
from grader.engine.diagnosis.error_messages import ErrorFormatter
from grader.engine.diagnosis.feedback import Feedback
from grader.engine.diagnosis.missing_feedback import explain_missing_answer
from grader.engine.diagnosis.question_feedback import explain_answer
from grader.engine.diagnosis.timeouts import format_termination_id
from grader.engine.diagnosis.violations import explain_violation
from grader.engine.excerpts import extract_excerpt
from grader.engine.harness.execution_log import Termination
from grader.engine.judge.context import JudgeContext
from grader.engine.judge.follow_through import FollowThroughOutcome, Rejection
from grader.engine.judge.missing_answers import MissingAnswer
from grader.engine.judge.verdicts import (
    BrokenCheck,
    FailedCases,
    FailedTests,
    MissingPackage,
    Outcome,
    Reason,
    Verdict,
)
from grader.engine.suites.failure_feedback import explain_failed_tests
from grader.model.exercises import (
    CodeExercise,
    CodeReviewExercise,
    Exercise,
    Question,
    SuiteExercise,
)

_OUTCOME_FEEDBACK = {
    Outcome.CORRECT: Feedback("Correct."),
    Outcome.UNCHECKED: Feedback(
        "Your answer is well formed. Whether it is right is not checked here."
    ),
    Outcome.MALFORMED_REPLY: Feedback("Your code garbled or withheld its answers."),
    Outcome.BLANK: Feedback("Nothing is written in the place for this answer."),
    Outcome.AWAITING_MANUAL_GRADE: Feedback("A person marks this."),
}
# Each follows "because", with the helper's name in place of the braces.
_REJECTION_TEMPLATES = {
    Rejection.TRIVIAL_HELPER: (
        "your `{}` hardly depends on its input, which would make this a different exercise"
    ),
    Rejection.MALFORMED_HELPER_VALUE: "your `{}` does not give finite values of the right shape",
    Rejection.SINGULAR_HELPER_VALUE: (
        "your `{}` gives a matrix whose columns are all but dependent, so no one answer is right"
    ),
    Rejection.WRONG_VALUE: "this is not the right answer for your own `{}` either",
}


def explain_verdict(exercise: Exercise, verdict: Verdict, context: JudgeContext) -> Feedback:
    """Return the feedback for `verdict` on the answer to `exercise` in `context`."""
    follow_through = verdict.follow_through
    if follow_through and follow_through.is_credited:
        return _explain_follow_through(follow_through)
    if verdict.violation:
        feedback = explain_violation(verdict.violation, context.submission)
    else:
        feedback = _explain_reason(exercise, verdict.reason, context)
    if follow_through and follow_through.rejection and not verdict.has_known_mistake:
        cause = _REJECTION_TEMPLATES[follow_through.rejection].format(follow_through.helper_id)
        feedback = feedback.append_line(f"There are no follow-through marks, because {cause}.")
    if verdict.incorrect_helper:
        feedback = _add_helper_warning(feedback, verdict)
    if not feedback.code and verdict.is_incorrect and isinstance(exercise, CodeExercise):
        file, line, _ = context.get_definition(exercise.id)
        code = extract_excerpt(context.submission, file, line, is_fault=False)
        feedback = feedback._replace(code=code)
    return feedback


def _explain_reason(exercise: Exercise, reason: Reason, context: JudgeContext) -> Feedback:
    """Return the feedback for `reason` alone, on the answer to `exercise` in `context`."""
    match reason:
        case Outcome.BLANK if isinstance(exercise, CodeReviewExercise):
            return Feedback(f"`{exercise.code_exercise_id}` is not written.")
        case Outcome():
            return _OUTCOME_FEEDBACK[reason]
        case FailedCases():
            return explain_failed_cases(reason, context)
        case FailedTests():
            assert isinstance(exercise, SuiteExercise)
            return explain_failed_tests(exercise, reason, context)
        case MissingAnswer():
            return explain_missing_answer(exercise, reason, context)
        case MissingPackage(package):
            return Feedback(
                f"Not graded, through no fault of yours: this needs {package}, which the "
                "course allows but which is not installed here. "
                f"Install it with `pip install {package}` and run again."
            )
        case BrokenCheck(message):
            return Feedback(
                f"Not graded, through no fault of yours: {message}. The course staff can mend it."
            )
        case Termination():
            formatter = ErrorFormatter.from_context(context)
            text = formatter.describe_termination(reason, exercise.time_limit)
            return Feedback(text, format_termination_id(reason))
        case _:
            assert isinstance(exercise, Question)
            return explain_answer(exercise, reason)


def _explain_follow_through(outcome: FollowThroughOutcome) -> Feedback:
    """Return the feedback for the credited follow-through `outcome`."""
    helper_id = outcome.helper_id
    text = (
        f"Follow-through marks: this is right given your own `{helper_id}`, which has a mistake. "
        f"You lose the marks for that only once, in `{helper_id}`."
    )
    if outcome.rejection:
        cause = _REJECTION_TEMPLATES[outcome.rejection].format(helper_id)
        text += f"\nSome cases could not be credited, because {cause}."
    return Feedback(text, "follow-through")


def _add_helper_warning(feedback: Feedback, verdict: Verdict) -> Feedback:
    """Return `feedback` with a warning about the incorrect helper in `verdict`."""
    warning = f"This uses your `{verdict.incorrect_helper}`, which is not right yet"
    if not verdict.caused_by:
        return feedback.append_line(f"{warning}. That may play a part.")
    text = f"{warning}, so start there.\n{feedback.text}"
    return feedback._replace(text=text, diagnosis="faulty-helper", behavior_digest="")
