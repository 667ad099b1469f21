"""The fuzz target for typed mathematics: reading, judging, feedback, storing and the preview."""

import json
import warnings

from grader.engine.judge.answers import get_notation
from grader.engine.judge.questions import judge_question
from grader.kit.answer_preview import render_preview
from tests.mathematics.support import build_question, judge_answer

SEEDS = [
    r"[2xy + y e^(xy), \frac{x^2}{\sqrt[3]{|y|}} - sin^2 x]",
    "sech(x − 1)² · ln y / √2 + max(0, x₁) ** -1.5e-3",
    r"v = \begin{pmatrix} 1 & -2 \\ 3 & 4 \end{pmatrix}^T / 3",
    "span{(1, -1, 0), [0 1 -1]}\n2½, -2 1/2, 0,5",
    "λ1 = 3, 1 ± 2i",
    "np.array([[1. 2.]\n [3. 4.]]).T",
]


def create_mathematics_target(directory):
    """Fuzz every kind of mathematical question with one text."""
    variables = ["x", "y", "x1"]
    questions = [
        build_question("1/3", is_exact=True),
        build_question([[1, 2], [3, 4]]),
        build_question([1, 2], equivalence="scale"),
        build_question([1, 2], equivalence="sign", is_exact=True),
        build_question([3, "1+2i", "1-2i"], equivalence="order"),
        build_question([[-1, 1, 0], [-1, 0, 1]], equivalence="basis"),
        build_question("x log(y)", variables),
        build_question(["x", "y"], variables, equivalence="scale"),
    ]

    def process_input(data):
        text = data.decode(errors="replace")
        for question in questions:
            with warnings.catch_warnings():
                warnings.simplefilter("error")
                verdict, feedback = judge_answer(question, text)
            feedback.text.encode()
            assert "<script" not in render_preview([text], get_notation(question))
            if verdict.score == question.points and len(text) < 100:
                stored = judge_question(question, json.loads(verdict.answer))
                assert stored.score == verdict.score, verdict.answer

    return process_input, [seed.encode() for seed in SEEDS]
