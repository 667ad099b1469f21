"""Fictional practice for the demo's class, so that the staff's pages have something to show."""

import random
from collections.abc import Sequence

from grader.kit.problems import iter_problems
from grader.services.access import load_actor
from grader.services.practice.banks import iter_bank_exercises
from grader.services.practice.problems import record_answer, store_problem
from grader.services.transaction import Transaction


def add_sample_practice(transaction: Transaction, user_ids: Sequence[int]) -> None:
    """Have each of `user_ids` answer some questions, with the key or with a listed mistake."""
    samples = []
    for exercise in iter_bank_exercises(transaction.catalog):
        problem = next(iter_problems(exercise.bank, exercise.id, "demo"))
        if problem.question and (key := problem.question.key) and key.wrong_answers:
            answers = [key.answer, *(answer for answer, _ in key.wrong_answers)]
            samples.append((problem, list(map(problem.judge_answer, answers))))
    rng, actor = random.Random(5), transaction.actor
    for user_id in user_ids:
        transaction.actor = load_actor(transaction, user_id)
        success_rate = rng.betavariate(5, 1.5)
        for problem, (correct, *wrong) in samples[: rng.randint(0, 2 * len(samples))]:
            for _ in range(rng.randint(1, 2)):
                result = correct if rng.random() < success_rate else rng.choice(wrong)
                record_answer(transaction, store_problem(transaction, problem), {}, result)
    transaction.actor = actor
