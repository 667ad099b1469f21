"""The page with all that staff need for one student's appeal. It is never given to the student."""

from markupsafe import Markup

from grader.model.assignment import Assignment
from grader.model.attempts import Attempt
from grader.model.grades import Grade
from grader.model.results import GradingResult, Status
from grader.reports.cards import CardRenderer
from grader.reports.listing import FileLoader, Listing, render_listing
from grader.reports.navigation import EMPTY_FRAME, STAFF_PAGE_LINKS, PageFrame, PageLinks
from grader.reports.overrides import list_override_effects
from grader.reports.review_flags import describe_review_flags
from grader.reports.text import format_person
from grader.util.templates import get_environment
from grader.util.text import format_score


class StaffPageRenderer:
    """Renders staff pages for `assignment`, with the files from `load_files` and the `links`."""

    def __init__(
        self, assignment: Assignment, load_files: FileLoader, links: PageLinks = STAFF_PAGE_LINKS
    ) -> None:
        self._assignment = assignment
        self._load_files = load_files
        self._links = links
        self._card_renderer = CardRenderer(assignment, show_keys=False, for_staff=True)
        self._template = get_environment().get_template("reports/staff.html.j2")

    def render(self, grade: Grade, frame: PageFrame = EMPTY_FRAME) -> str:
        """Return the HTML page for `grade` and all of its attempts, inside `frame`."""
        listing = Listing(Markup(), ())
        if grade.attempt:
            exercise_ids = {result.id for result in grade.result.exercises}
            listing = render_listing(grade.attempt, self._load_files, exercise_ids)
        cards = self._card_renderer.render_cards(grade, listing.anchored_names)
        # The footer of an exercise that has no card comes last, so that it is not lost.
        footers = dict(frame.card_footers)
        blocks = [card + footers.pop(result.id, "") for result, card in cards]
        attempts = []
        for attempt in grade.attempts:
            is_counted = attempt is grade.attempt
            html = listing.html if is_counted else render_listing(attempt, self._load_files).html
            attempts.append((attempt, is_counted, _format_automatic_score(attempt.result), html))
        return self._template.render(
            assignment=self._assignment,
            grade=grade,
            frame=frame,
            student_label=format_person(grade.person),
            report_url=self._links.report_url,
            feedback_url=self._links.get_feedback_url(grade),
            review_flags=describe_review_flags(grade, include_notes=False),
            override_effects=list_override_effects(grade),
            cards=Markup().join([*blocks, *footers.values()]),
            has_listing=bool(listing.html),
            attempts=attempts,
        )


def list_rendered_attempts(grade: Grade) -> list[Attempt]:
    """Return the attempts of `grade` in the order in which its page loads their files."""
    return sorted(grade.attempts, key=lambda attempt: attempt is not grade.attempt)


def _format_automatic_score(grading_result: GradingResult) -> str:
    """Return the score in `grading_result` as text, before overrides and manual grading."""
    results = [result for result in grading_result.exercises if not result.is_extension]
    automatic_results = [
        result for result in results if result.status is not Status.AWAITING_MANUAL_GRADE
    ]
    score = None if grading_result.failure_cause else sum(result.score or 0 for result in results)
    text = format_score(score, sum(result.max_score for result in automatic_results))
    return f"{text} before marking by hand" if len(automatic_results) < len(results) else text
