"""Questions built in memory, and a small course on disk, for the tests of typed mathematics."""

import numpy as np
import yaml

from grader.engine.diagnosis.feedback import Feedback
from grader.engine.diagnosis.question_feedback import explain_answer
from grader.engine.judge.questions import judge_question
from grader.engine.mathematics.reading import Notation, read_answer, serialize_answer
from grader.model.exercises import (
    DEFAULT_QUESTION_TOLERANCE,
    AnswerKey,
    Equivalence,
    PartialCredit,
    Question,
    QuestionKind,
    Variable,
)
from grader.model.results import Status

ASSIGNMENT = "paper"


def build_question(
    key, variables=(), equivalence=None, is_exact=False, tolerance=DEFAULT_QUESTION_TOLERANCE
):
    """Return a one-point question with `key`. Each of `variables` is a name or a Variable."""
    variables = [Variable(item) if isinstance(item, str) else item for item in variables]
    equivalence = Equivalence(equivalence) if equivalence else None
    shape = np.shape(key)[equivalence is Equivalence.BASIS :]
    notation = Notation(shape, tuple(variable.name for variable in variables), equivalence)
    answer = serialize_answer(read_answer(key, notation))
    kind = QuestionKind.ARRAY if shape else QuestionKind.NUMBER
    return Question(
        *("q", "Title", [], [], False, 1.0),
        kind=QuestionKind.EXPRESSION if variables else kind,
        options=[],
        key=AnswerKey(answer, "Explanation.", tolerance, [], False, {}, {}),
        shape=list(shape),
        partial_credit=PartialCredit(),
        statement="Statement.",
        option_texts={},
        variables=variables,
        equivalence=equivalence,
        is_exact=is_exact,
    )


def judge_answer(question, value):
    """Return the verdict on `value` as the answer to `question`, and its feedback."""
    verdict = judge_question(question, value)
    if verdict.status is Status.CORRECT:
        return verdict, Feedback("Correct.")
    return verdict, explain_answer(question, verdict.reason)


def is_accepted(question, value):
    return judge_question(question, value).status is Status.CORRECT


def write_course(root, specs, solutions=None, **assignment_keys):
    """Write a course under `root` with the questions `specs` and `solutions`, each by id."""
    directory = root / "exercises" / ASSIGNMENT
    directory.mkdir(parents=True)
    course = {"format": 1, "title": "Course", "seed": "5c1e" * 8, "outcomes": {"LO1": "Compute"}}
    files = {"../course": course, "assignment": {"title": "On paper", **assignment_keys}}
    for question_id, spec in specs.items():
        files[question_id] = {
            "title": question_id.title(),
            "tags": {"outcomes": ["LO1"]},
            "points": 1,
            "statement": "Work it out.",
            "explanation": "By elimination.",
            **spec,
        }
    for name, data in files.items():
        (directory / f"{name}.yaml").write_text(yaml.safe_dump(data, sort_keys=False), "utf-8")
    for question_id, source in (solutions or {}).items():
        path = root / "solutions" / ASSIGNMENT / f"{question_id}.py"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"import numpy as np\nfrom grader.authoring import *\n{source}", "utf-8")
    return root
