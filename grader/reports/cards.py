"""The card that shows one exercise's result, on a feedback page or a staff page."""

from collections.abc import Container
from functools import lru_cache
from typing import Any

from markupsafe import Markup

from grader.model.assignment import Assignment
from grader.model.grades import Grade
from grader.model.results import ExerciseResult, Status
from grader.reports.free_text import render_comment, render_free_text_answer
from grader.reports.questions import (
    format_student_answer,
    get_chosen_letters,
    number_exercises,
    render_question,
)
from grader.reports.text import format_overrides
from grader.util.templates import get_environment


class CardRenderer:
    """Renders cards for `assignment`. Those `for_staff` also show keys and repairs, collapsed."""

    def __init__(self, assignment: Assignment, show_keys: bool, for_staff: bool = False) -> None:
        self._assignment = assignment
        self._show_keys = show_keys
        self._for_staff = for_staff
        self._macros: Any = get_environment().get_template("reports/feedback_macros.html.j2").module
        # Most cards are the same for many students.
        self._render_card_cached = lru_cache(5000)(self._render_card)

    def render_cards(
        self, grade: Grade, linked_ids: Container[str] = ()
    ) -> list[tuple[ExerciseResult, Markup]]:
        """Return each exercise result in `grade` with its card.

        The cards of `linked_ids` link to their code, further down the page. An unreadable
        submission's ungraded exercises get no card, since the page gives the reason once.
        """
        overrides = grade.active_overrides
        cards = []
        for result in grade.result.exercises:
            if grade.result.file is None and result.status is Status.NOT_GRADED:
                continue
            messages = format_overrides(overrides, result.id) if overrides else ()
            is_linked = result.id in linked_ids
            card = self._render_card_cached(grade.result.version, result, messages, is_linked)
            cards.append((result, card))
        return cards

    def _render_card(
        self,
        version_label: str,
        result: ExerciseResult,
        override_messages: tuple[str, ...],
        is_linked: bool,
    ) -> Markup:
        """Return the card for `result`, with the exercise as version `version_label` sets it."""
        version = self._assignment.get_version(version_label)
        question = version.questions.get(result.id)
        title = result.id
        if exercise := version.exercises_by_id.get(result.id):
            title = f"{number_exercises(version)[result.id]}. {exercise.title}"
        is_free_text = result.text and result.id in version.free_text_exercises
        is_marked = result.text and result.id in version.manual_exercises
        card = self._macros.render_card(
            title=title,
            result=result,
            override_messages=map(render_comment, override_messages),
            feedback_html=render_comment(result.feedback) if is_marked else None,
            question=render_question(version, result.id),
            chosen_letters=get_chosen_letters(question, result),
            student_answer=format_student_answer(question, result),
            free_text_html=render_free_text_answer(result.text) if is_free_text else None,
            show_key=self._show_keys,
            for_staff=self._for_staff,
            is_linked=is_linked,
        )
        return Markup(card)
