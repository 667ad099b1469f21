"""Manually graded exercises. The judge only extracts the text to be graded."""

from grader.engine.excerpts import extract_excerpt
from grader.engine.judge.context import JudgeContext
from grader.engine.judge.exercise_judge import ExerciseJudge
from grader.engine.judge.verdicts import Outcome, Verdict
from grader.engine.submission.free_text import truncate_answer
from grader.engine.submission.outline import build_outline
from grader.model.exercises import CodeReviewExercise, FreeTextExercise
from grader.model.results import Status


class FreeTextJudge(ExerciseJudge[FreeTextExercise]):
    def judge(self, context: JudgeContext) -> Verdict:
        return _judge_text(context.submission.free_text_answers.get(self.exercise.id, ""))


class CodeReviewJudge(ExerciseJudge[CodeReviewExercise]):
    def judge(self, context: JudgeContext) -> Verdict:
        return _judge_text(truncate_answer(_extract_code(context, self.exercise.code_exercise_id)))


def _judge_text(text: str) -> Verdict:
    """Return a verdict that holds `text` for manual grading, or `missing` if it is empty."""
    if not text:
        return Verdict(Status.MISSING, 0.0, Outcome.BLANK)
    return Verdict(Status.AWAITING_MANUAL_GRADE, None, Outcome.AWAITING_MANUAL_GRADE, text=text)


def _extract_code(context: JudgeContext, name: str) -> str:
    """Return the source in `context` of the answer `name` and its helpers, even if invalid."""
    submission = context.submission
    answer_file = context.get_definition(name).file
    name = submission.former_names.get(name, name)
    outline = build_outline(submission.get_source(answer_file), submission.starter_sources)
    definition_lines = [
        definition.line
        for definition in outline.definitions
        if definition.name == name and definition.is_implemented and not definition.is_nested
    ]
    if not definition_lines:
        return ""
    answer_line = definition_lines[-1]
    blocks = []
    is_answer_parsed = False
    for file, node in context.find_dependencies(name):
        first_line, last_line = node.lineno, node.end_lineno or node.lineno
        blocks.append("\n".join(submission.get_lines(file)[first_line - 1 : last_line]))
        if file == answer_file and first_line <= answer_line <= last_line:
            is_answer_parsed = True
    if not is_answer_parsed:
        excerpt = extract_excerpt(submission, answer_file, answer_line, is_fault=False)
        if excerpt:
            blocks.insert(0, "\n".join(text for _, text in excerpt.lines))
    return "\n\n\n".join(dict.fromkeys(blocks))
