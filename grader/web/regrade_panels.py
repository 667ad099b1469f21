"""The regrade requests that go under each exercise's card, on a student's page or the staff's."""

from collections.abc import Iterable, Sequence
from typing import Any

from markupsafe import Markup

from grader.model.attempts import Attempt
from grader.reports.navigation import PageFrame
from grader.services.catalog import CourseAssignment
from grader.services.grades.regrade_requests import RegradeRequest, load_own_requests
from grader.services.manual.rubrics import MAX_TEXT_LENGTH
from grader.services.uploads.student_work import StudentWork
from grader.web.context import begin_read
from grader.web.pages import get_rejected_form, render_page


def add_own_requests(frame: PageFrame, work: StudentWork, attempt: Attempt | None) -> PageFrame:
    """Return `frame` with the actor's requests in `work`, for the feedback page of `attempt`.

    Only the page of the attempt that counts offers a new request.
    """
    with begin_read() as transaction:
        own = load_own_requests(transaction, work)
    grade = work.released.grade
    counted_digest = grade.attempt.digest if grade.attempt else ""
    is_counted = attempt is None or attempt.digest == counted_digest
    requestable_ids = own.requestable_ids if is_counted else set()
    rejected = get_rejected_form()
    # A refused request keeps its text, even if no form is offered for it any more.
    if rejected and rejected.form_id.startswith("regrade."):
        requestable_ids |= {rejected.form_id.removeprefix("regrade.")}
    return add_panels(
        frame,
        "regrade_panel_own",
        work.assignment,
        requestable_ids | {item.exercise_id for item in own.requests},
        own.requests,
        requestable_ids=requestable_ids,
        closes_at=own.closes_at,
        seen_digest=attempt.digest if attempt else "",
    )


def add_panels(
    frame: PageFrame,
    template: str,
    assignment: CourseAssignment,
    exercise_ids: Iterable[str],
    requests: Sequence[RegradeRequest],
    **values: Any,
) -> PageFrame:
    """Return `frame` with `template` under the card of each of `exercise_ids`.

    It is rendered with `values`, and with those of `requests` that are about that exercise.
    """
    panels = {
        exercise_id: Markup(
            render_page(
                template,
                assignment,
                exercise_id=exercise_id,
                requests=[item for item in requests if item.exercise_id == exercise_id],
                max_text_length=MAX_TEXT_LENGTH,
                **values,
            )
        )
        for exercise_id in exercise_ids
    }
    return frame._replace(card_footers=panels)
