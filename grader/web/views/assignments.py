"""The staff's home page, and each assignment's Overview with its forms."""

from functools import partial

from flask import Blueprint, request

from grader.services.access import can_change_class, require_class_wide_change
from grader.services.course import load_course_settings
from grader.services.form_state import FormReceipt
from grader.services.grades.audit_log import list_override_history
from grader.services.grades.override_file import reload_override_file
from grader.services.grades.overrides import apply_override, describe_override, withdraw_override
from grader.services.grades.policies import (
    PolicyAction,
    list_policy_scopes,
    load_policy_values,
    update_policy,
    update_time_zone,
)
from grader.services.grades.student_lists import (
    count_outdated_grades,
    count_students,
    count_submitters,
    list_assignment_summaries,
)
from grader.services.lms.grade_sync_status import get_sync_status
from grader.services.staff_tasks import list_tasks
from grader.services.transaction import Transaction
from grader.services.uploads.jobs import count_pending_jobs, list_failed_jobs, retry_failed_jobs
from grader.services.uploads.regrades import find_regrade
from grader.web import times
from grader.web.context import begin_read, get_actor, get_course_settings, get_runtime
from grader.web.forms import Form, get_return_path, handle_form, handle_slow_form
from grader.web.override_forms import ClassAcceptForm, ClassDropForm
from grader.web.pages import render_page
from grader.web.policy_forms import CoursePolicyForm, SectionPolicyForm
from grader.web.staff_pages import get_overview_path

blueprint = Blueprint("assignments", __name__, url_prefix="/staff")


@blueprint.get("")
def show_assignments() -> str:
    runtime = get_runtime()
    with begin_read() as transaction:
        summaries = list_assignment_summaries(transaction)
        student_count = count_students(transaction)
        tasks = list_tasks(transaction)
    return render_page(
        "staff_assignments",
        now=transaction.now,
        summaries=summaries,
        tasks=tasks,
        student_count=student_count,
        problems=dict(runtime.problems),
        is_results_directory=runtime.paths.only_slug is not None,
        can_change_class=can_change_class(get_actor()),
    )


@blueprint.post("/course")
@handle_slow_form()
def reload_course(form: Form) -> FormReceipt:
    get_runtime().load_course(get_actor())
    return FormReceipt("The course's list of assignments was read again.", "/staff")


@blueprint.get("/assignments/<slug>")
def show_overview(slug: str) -> str:
    settings, is_class_editor = get_course_settings(), can_change_class(get_actor())
    with begin_read() as transaction:
        assignment = transaction.get_assignment(slug)
        state = {
            "scopes": list_policy_scopes(transaction, assignment),
            "submitter_count": count_submitters(transaction, assignment.id),
            "outdated_count": count_outdated_grades(transaction, assignment),
            "pending_count": count_pending_jobs(transaction, assignment.id),
            "failed_jobs": list_failed_jobs(transaction, assignment.id),
            "sync_status": get_sync_status(transaction, assignment),
            "override_history": list_override_history(transaction, assignment),
            "regrade": find_regrade(transaction, assignment) if is_class_editor else None,
        }
    versions = assignment.compiled.all_versions
    exercises_by_id = {item.id: item for version in versions for item in version.exercises}
    return render_page(
        "overview",
        assignment,
        now=transaction.now,
        settings=settings,
        can_change_class=is_class_editor,
        exercises=list(exercises_by_id.values()),
        time_zone_names=times.list_time_zone_names(),
        describe_override=describe_override,
        format_time_input=partial(times.format_time_input, zone=settings.time_zone),
        format_deadline_input=partial(times.format_deadline_input, zone=settings.time_zone),
        **state,
    )


@blueprint.post("/assignments/<slug>/policy")
@handle_form(CoursePolicyForm)
def save_course_policy(transaction: Transaction, form: CoursePolicyForm, slug: str) -> FormReceipt:
    is_changed = _save_policy(transaction, form, slug, None)
    zone_edit = form.get_edits("time_zone")["time_zone"]
    if zone_edit.submitted and update_time_zone(transaction, zone_edit):
        message = f"Saved. All times are now shown in {zone_edit.submitted}; check the dates."
        return FormReceipt(message, get_overview_path(slug))
    return _create_policy_receipt(slug, is_changed)


@blueprint.post("/assignments/<slug>/sections/<int:section_id>/dates")
@handle_form(SectionPolicyForm)
def save_section_policy(
    transaction: Transaction, form: SectionPolicyForm, slug: str, section_id: int
) -> FormReceipt:
    return _create_policy_receipt(slug, _save_policy(transaction, form, slug, section_id))


@blueprint.post("/assignments/<slug>/drop")
@handle_form(ClassDropForm)
def drop_exercise(transaction: Transaction, form: ClassDropForm, slug: str) -> FormReceipt:
    apply_override(transaction, transaction.get_assignment(slug), form.create_override())
    return FormReceipt("The exercise is out of everyone's total.", get_overview_path(slug))


@blueprint.post("/assignments/<slug>/accept")
@handle_form(ClassAcceptForm)
def accept_answer(transaction: Transaction, form: ClassAcceptForm, slug: str) -> FormReceipt:
    require_class_wide_change(transaction)
    assignment = transaction.get_assignment(slug)
    apply_override(transaction, assignment, form.create_override(assignment.compiled))
    message = "Whoever gave that answer now has the question's points."
    return FormReceipt(message, get_overview_path(slug))


@blueprint.post("/assignments/<slug>/withdraw/<int:override_id>")
@handle_form()
def withdraw_change(
    transaction: Transaction, form: Form, slug: str, override_id: int
) -> FormReceipt:
    withdraw_override(transaction, transaction.get_assignment(slug), override_id)
    return FormReceipt("The change is withdrawn.", get_return_path())


@blueprint.post("/assignments/<slug>/override-file")
@handle_slow_form()
def reload_overrides(form: Form, slug: str) -> FormReceipt:
    is_changed = reload_override_file(get_runtime().offering, get_actor(), slug)
    message = "overrides.yaml is applied." if is_changed else "overrides.yaml has no new changes."
    return FormReceipt(message, get_overview_path(slug))


@blueprint.post("/assignments/<slug>/retry")
@handle_form()
def retry_jobs(transaction: Transaction, form: Form, slug: str) -> FormReceipt:
    count = retry_failed_jobs(transaction, transaction.get_assignment(slug).id)
    return FormReceipt(f"Uploads to try again: {count}.", get_overview_path(slug))


def _save_policy(
    transaction: Transaction, form: SectionPolicyForm, slug: str, section_id: int | None
) -> bool:
    """Save `form` as the policy of `section_id` in `slug`, and return whether that changed."""
    assignment = transaction.get_assignment(slug)
    values = load_policy_values(transaction, assignment, section_id)
    edits = form.get_policy_edits(values, load_course_settings(transaction).time_zone)
    action = PolicyAction.SAVE
    if "open_now" in request.form:
        action = PolicyAction.OPEN_NOW
    elif "close_now" in request.form:
        action = PolicyAction.CLOSE_NOW
    return update_policy(transaction, assignment, edits, section_id, action)


def _create_policy_receipt(slug: str, is_changed: bool) -> FormReceipt:
    message = "Saved." if is_changed else "Nothing was changed."
    return FormReceipt(message, get_overview_path(slug))
