"""A student's feedback page. It is rendered from their grade alone, so it shows no one else's."""

from functools import cache, lru_cache
from typing import Any

from markupsafe import Markup

from grader.model.assignment import Assignment
from grader.model.attempts import SubmissionSource
from grader.model.grades import Grade
from grader.model.results import AnswerReceipt, Subtotal
from grader.reports.cards import CardRenderer
from grader.reports.chart import Chart
from grader.reports.free_text import render_comment, render_free_text_answer
from grader.reports.mastery import get_score_fraction, is_mastered
from grader.reports.navigation import EMPTY_FRAME, PageFrame
from grader.reports.questions import format_student_answer
from grader.reports.text import describe_late_penalty, format_overrides
from grader.util.templates import get_environment

# The service stores such answers as a notebook, which the student has never seen.
_TYPED_SOURCES = (SubmissionSource.PAGE, SubmissionSource.DRAFT)


class FeedbackPageRenderer:
    """Renders feedback pages for `assignment`, with the questions' keys if `show_keys`."""

    def __init__(self, assignment: Assignment, show_keys: bool) -> None:
        self._assignment = assignment
        self._card_renderer = CardRenderer(assignment, show_keys)
        self._template = get_environment().get_template("reports/feedback.html.j2")
        self._macros: Any = get_environment().get_template("reports/feedback_macros.html.j2").module
        # Most plots are the same for many students.
        self._create_chart_cached = cache(self._create_chart)
        self._render_plot_cached = lru_cache(256)(self._render_plot)

    def render(
        self,
        grade: Grade,
        frame: PageFrame = EMPTY_FRAME,
        withheld_notice: str = "",
        *,
        labels_mastery: bool = True,
    ) -> str:
        """Return the HTML page for `grade`, inside `frame`.

        If `grade` has only some of the results, `withheld_notice` says which are not shown yet.
        `labels_mastery` is false where mastery depends on practice too.
        """
        cards = self._card_renderer.render_cards(grade)
        if footers := frame.card_footers:
            cards = [(result, card + footers.get(result.id, "")) for result, card in cards]
        core_cards = [card for result, card in cards if not result.is_extension]
        extension_cards = [card for result, card in cards if result.is_extension]
        outcome_bars = [
            self._render_outcome_bar(tag, subtotal, labels_mastery)
            for tag, subtotal in grade.totals.outcomes.items()
        ]
        plot = Markup()
        if self._assignment.plot and cards and grade.attempt:
            plot = self._render_plot_cached(grade.result.version, grade.result.curve)
        return self._template.render(
            assignment=self._assignment,
            grade=grade,
            frame=frame,
            is_typed=grade.attempt is not None and grade.attempt.source in _TYPED_SOURCES,
            withheld_notice=withheld_notice,
            override_messages=map(render_comment, format_overrides(grade.active_overrides)),
            late_message=describe_late_penalty(grade),
            receipts=self._list_receipts(grade),
            core_cards=Markup("".join(core_cards)),
            extension_cards=Markup("".join(extension_cards)),
            outcome_bars=Markup("".join(outcome_bars)),
            plot=plot,
        )

    def _list_receipts(self, grade: Grade) -> list[tuple[AnswerReceipt, str, Markup | None]]:
        """Return each receipt of `grade`, with its answer as text and as a rendered essay."""
        questions = self._assignment.get_version(grade.result.version).questions
        return [
            (
                receipt,
                format_student_answer(questions.get(receipt.exercise_id), receipt),
                render_free_text_answer(receipt.text) if receipt.text else None,
            )
            for receipt in grade.result.receipts
        ]

    def _render_outcome_bar(self, tag: str, subtotal: Subtotal, labels_mastery: bool) -> Markup:
        fraction = get_score_fraction(subtotal)
        bar = self._macros.render_outcome_bar(
            tag=tag,
            description=self._assignment.outcomes[tag],
            subtotal=subtotal,
            fraction=fraction,
            is_mastered=labels_mastery
            and is_mastered(fraction, self._assignment.mastery_threshold),
        )
        return Markup(bar)

    def _create_chart(self, version_label: str) -> Chart:
        plot = self._assignment.get_version(version_label).plot
        assert plot
        return Chart(plot)

    def _render_plot(self, version_label: str, curve: tuple[float, ...]) -> Markup:
        """Return the plot of version `version_label` with a student's `curve`, if not empty."""
        chart = self._create_chart_cached(version_label)
        polyline = chart.format_polyline(curve)
        return Markup(self._macros.render_plot(chart, polyline, chart.is_off_scale(curve)))
