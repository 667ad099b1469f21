"""The staff's list of an assignment's students, and each student's page with its forms."""

from functools import partial

from flask import Blueprint, request
from markupsafe import Markup
from werkzeug import Response

from grader.gradebook.course_total import CellStatus
from grader.reports.feedback_page import FeedbackPageRenderer
from grader.reports.staff_page import StaffPageRenderer
from grader.services.accounts.sections import list_sections
from grader.services.course import load_course_settings
from grader.services.form_state import FormReceipt
from grader.services.grades.audit_log import list_grade_changes, list_override_history
from grader.services.grades.overrides import apply_override, describe_override
from grader.services.grades.policies import load_student_policy, set_extension
from grader.services.grades.regrade_requests import list_student_requests
from grader.services.grades.student_details import load_student_details, load_student_files
from grader.services.grades.student_lists import load_student_page
from grader.services.outputs.reports import create_file_loader
from grader.services.transaction import Transaction
from grader.web import times
from grader.web.context import begin_read, get_course_settings, get_runtime
from grader.web.forms import handle_form
from grader.web.override_forms import StudentOverrideForm
from grader.web.pages import render_frame, render_page, send_attempt_files
from grader.web.policy_forms import ExtensionForm
from grader.web.regrade_panels import add_panels
from grader.web.staff_pages import (
    adapt_grade,
    build_table_query,
    create_page_links,
    get_student_path,
    parse_student_query,
)

blueprint = Blueprint("students", __name__, url_prefix="/staff/assignments/<slug>/students")

_MAX_HISTORY_COUNT = 20  # on a student's page; the Changes page has the rest


@blueprint.get("")
def show_students(slug: str) -> str:
    query, status = parse_student_query(), request.args.get("status", type=CellStatus)
    with begin_read() as transaction:
        assignment = transaction.get_assignment(slug)
        page = load_student_page(transaction, assignment, query, status)
        sections = list_sections(transaction)
    return render_page(
        "students",
        assignment,
        query=query,
        status=status,
        students=page.students,
        pagination=page.pagination,
        sections=sections,
        build_query=build_table_query,
    )


@blueprint.get("/<int:user_id>")
def show_student(slug: str, user_id: int) -> str:
    with begin_read() as transaction:
        assignment = transaction.get_assignment(slug)
        details = load_student_details(transaction, assignment, user_id)
        student_policy = load_student_policy(transaction, assignment, user_id)
        override_history = list_override_history(transaction, assignment, user_id)
        changes = list_grade_changes(
            transaction, assignment, user_id=user_id, max_count=_MAX_HISTORY_COUNT
        )
        requests = list_student_requests(transaction, user_id, assignment)
    zone = get_course_settings().time_zone
    frame = render_frame(
        assignment,
        footer="student_footer",
        now=transaction.now,
        details=details,
        student_policy=student_policy,
        override_history=override_history,
        changes=changes,
        zone_name=zone.key,
        describe_override=describe_override,
        format_deadline_input=partial(times.format_deadline_input, zone=zone),
    )
    actions = render_page("student_header", assignment, details=details, requests=requests)
    frame = add_panels(
        frame._replace(actions=Markup(actions)),
        "regrade_panel_staff",
        assignment,
        [item.exercise_id for item in requests],
        requests,
        details=details,
        last_override_id=override_history[-1].override.id if override_history else 0,
        is_released=details.record.policy.is_released(transaction.now),
    )
    load_files = create_file_loader(get_runtime().offering)
    renderer = StaffPageRenderer(assignment.compiled, load_files, create_page_links(slug))
    return renderer.render(adapt_grade(details.grade), frame)


@blueprint.get("/<int:user_id>/feedback")
def show_feedback(slug: str, user_id: int) -> str:
    """Show the feedback page as it is once nothing is withheld."""
    with begin_read() as transaction:
        assignment = transaction.get_assignment(slug)
        record, grade, _ = load_student_details(transaction, assignment, user_id)
    frame = render_frame(assignment, "student_feedback_header", record=record)
    renderer = FeedbackPageRenderer(assignment.compiled, record.policy.show_keys)
    return renderer.render(adapt_grade(grade), frame)


@blueprint.get("/<int:user_id>/attempts/<int:number>")
def download_attempt(slug: str, user_id: int, number: int) -> Response:
    with begin_read() as transaction:
        assignment = transaction.get_assignment(slug)
        contents = load_student_files(transaction, assignment, user_id, number)
    return send_attempt_files(slug, contents)


@blueprint.post("/<int:user_id>/overrides")
@handle_form(StudentOverrideForm)
def add_override(
    transaction: Transaction, form: StudentOverrideForm, slug: str, user_id: int
) -> FormReceipt:
    assignment = transaction.get_assignment(slug)
    apply_override(transaction, assignment, form.create_override(user_id), form.get_seen_state())
    return FormReceipt("The change is recorded.", get_student_path(slug, user_id))


@blueprint.post("/<int:user_id>/extension")
@handle_form(ExtensionForm)
def save_extension(
    transaction: Transaction, form: ExtensionForm, slug: str, user_id: int
) -> FormReceipt:
    assignment = transaction.get_assignment(slug)
    extension = load_student_policy(transaction, assignment, user_id).extension
    zone = load_course_settings(transaction).time_zone
    edits = form.get_extension_edits(extension.closes_at if extension else None, zone)
    message = "Nothing was changed."
    if set_extension(transaction, assignment, user_id, edits):
        policy = load_student_policy(transaction, assignment, user_id).policy
        message = "Saved."
        if policy.has_closed(transaction.now):
            message = "Saved. It has closed for this student, so they cannot hand work in."
    return FormReceipt(message, get_student_path(slug, user_id))
