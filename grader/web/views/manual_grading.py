"""The marking pages: one exercise across the class, with no names, and its rubric."""

from flask import Blueprint, flash, redirect, request, url_for
from werkzeug import Response
from wtforms import BooleanField, Field, IntegerField, SelectMultipleField
from wtforms.validators import NumberRange

from grader.errors import InvalidRequestError
from grader.model.manual_grades import ManualGrade
from grader.services.access import can_change_class
from grader.services.form_state import FormReceipt
from grader.services.manual import manual_answers, manual_grading_queue, rubrics
from grader.services.manual.manual_grading import save_manual_grade
from grader.services.transaction import Transaction
from grader.web.context import begin_read, get_actor, get_runtime, get_signed_in_user
from grader.web.forms import Form, NumberField, TextField, get_return_path, handle_form
from grader.web.pages import render_page

blueprint = Blueprint("manual_grading", __name__, url_prefix="/staff/assignments/<slug>/marking")

_MAX_REVISION = 10**6


class GradeForm(Form):
    revision = IntegerField("The revision", [NumberRange(0, _MAX_REVISION)])
    items = SelectMultipleField("Rubric", validate_choice=False)
    has_no_item = BooleanField()
    comments = SelectMultipleField("Comments", coerce=int, validate_choice=False)
    remark = TextField()
    is_reusable = BooleanField()
    adjustment = NumberField("Adjust by")


class RubricForm(Form):
    new_text = TextField()
    new_points = NumberField("Points")
    new_comment = TextField()
    deleted_items = SelectMultipleField("Delete", validate_choice=False)
    archived_comments = SelectMultipleField("Take off the list", coerce=int, validate_choice=False)


def create_rubric_form() -> RubricForm:
    """Return a RubricForm that also has a field for each item and comment that the page showed."""
    fields: dict[str, Field] = {}
    for name in request.form:
        if name.startswith("points."):
            fields[name] = NumberField("Points")
        elif name.startswith(("text.", "comment.")):
            fields[name] = TextField()
    form: RubricForm = type("SubmittedRubricForm", (RubricForm,), fields)()
    return form


@blueprint.get("")
def show_progress(slug: str) -> str:
    with begin_read() as transaction:
        assignment = transaction.get_assignment(slug)
        progress = manual_answers.list_grading_progress(transaction, assignment)
    return render_page("marking_home", assignment, progress=progress)


@blueprint.get("/<exercise_id>/next")
def open_next_answer(slug: str, exercise_id: str) -> Response:
    """Lease the next pending answer and redirect to it, or else say who has the rest."""
    holder, after_key = _get_lease_holder(), request.args.get("after", "")
    with get_runtime().offering.begin_write(get_actor()) as transaction:
        assignment = transaction.get_assignment(slug)
        answer_key = manual_grading_queue.lease_next_answer(
            transaction, assignment, exercise_id, holder, after_key
        )
        if answer_key:
            url = url_for(".show_answer", slug=slug, exercise_id=exercise_id, answer_key=answer_key)
            return redirect(url, 303)
        leases = manual_grading_queue.load_other_leases(transaction, assignment, holder)
        pending_keys = manual_grading_queue.list_pending_keys(transaction, assignment, exercise_id)
    if names := sorted({leases[key] for key in pending_keys}):
        flash(f"What is left of this exercise is being marked by {', '.join(names)}.")
    else:
        flash("No answer to this exercise is left for you to mark.")
    return redirect(url_for(".show_progress", slug=slug), 303)


@blueprint.get("/<exercise_id>/answers")
def show_answers(slug: str, exercise_id: str) -> str:
    """List the answers: all, those that use the item `with`, or those graded `before` an item."""
    with begin_read() as transaction:
        assignment = transaction.get_assignment(slug)
        rubric = rubrics.load_rubric(transaction, assignment, exercise_id)
        answers = manual_answers.list_answers(transaction, assignment, exercise_id)
        items = {item.id: item for item in rubric.items}
        if used_item := items.get(request.args.get("with", "")):
            answers = [
                answer
                for answer in answers
                if answer.grade and used_item.id in answer.grade.rubric_item_ids
            ]
        if later_item := items.get(request.args.get("before", "")):
            answer_keys = rubrics.find_keys_graded_before_item(
                transaction, assignment, exercise_id, later_item.id
            )
            answers = [answer for answer in answers if answer.key in answer_keys]
    return render_page(
        "marking_answers",
        assignment,
        exercise=rubric.exercise,
        answers=answers,
        used_item=used_item,
        later_item=later_item,
    )


@blueprint.get("/<exercise_id>/answers/<answer_key>")
def show_answer(slug: str, exercise_id: str, answer_key: str) -> str:
    with begin_read() as transaction:
        assignment = transaction.get_assignment(slug)
        exercise_scope = transaction, assignment, exercise_id
        answer = manual_answers.load_answer(*exercise_scope, answer_key)
        rubric = rubrics.load_rubric(*exercise_scope, answer.version)
        overrides = manual_answers.list_prevailing_overrides(*exercise_scope, answer_key)
        adjacent_keys = manual_grading_queue.find_adjacent_keys(*exercise_scope, answer_key)
        pending_keys = manual_grading_queue.list_pending_keys(*exercise_scope)
        leases = manual_grading_queue.load_other_leases(
            transaction, assignment, _get_lease_holder()
        )
    return render_page(
        "marking",
        assignment,
        version=assignment.compiled.get_version(answer.version),
        rubric=rubric,
        answer=answer,
        overrides=overrides,
        adjacent_keys=adjacent_keys,
        pending_count=len(pending_keys),
        max_pending_count=manual_grading_queue.MAX_PENDING_COUNT,
        lease_name=leases.get(answer_key),
        max_text_length=rubrics.MAX_TEXT_LENGTH,
    )


@blueprint.post("/<exercise_id>/answers/<answer_key>")
@handle_form(GradeForm)
def save_grade(
    transaction: Transaction, form: GradeForm, slug: str, exercise_id: str, answer_key: str
) -> FormReceipt:
    assignment = transaction.get_assignment(slug)
    comment_ids, remark = list(form.comments.data or ()), form.remark.data or ""
    if not (form.items.data or form.adjustment.data or form.has_no_item.data):
        raise InvalidRequestError("Tick what applies, or else tick that none does.")
    if remark and form.is_reusable.data:
        comment_ids += [rubrics.get_or_create_comment(transaction, assignment, exercise_id, remark)]
        remark = ""
    grade = ManualGrade(
        exercise_id=exercise_id,
        rubric_item_ids=tuple(form.items.data or ()),
        comment_ids=tuple(comment_ids),
        remark=remark,
        adjustment=form.adjustment.data or 0.0,
        revision=form.revision.data or 0,
    )
    save_manual_grade(transaction, assignment, answer_key, grade)
    location = url_for(".open_next_answer", slug=slug, exercise_id=exercise_id, after=answer_key)
    return FormReceipt("", location)


@blueprint.get("/<exercise_id>/rubric")
def show_rubric(slug: str, exercise_id: str) -> str:
    """Show the rubric. The parameter `answer` is the key of the answer to go back to."""
    with begin_read() as transaction:
        assignment = transaction.get_assignment(slug)
        rubric = rubrics.load_rubric(transaction, assignment, exercise_id)
        log = rubrics.list_rubric_log(transaction, assignment, exercise_id)
    return render_page(
        "rubric",
        assignment,
        rubric=rubric,
        log=log,
        is_editable=can_change_class(get_actor()),
        answer_key=request.args.get("answer", ""),
    )


@blueprint.post("/<exercise_id>/rubric")
@handle_form(create_rubric_form)
def save_rubric(
    transaction: Transaction, form: RubricForm, slug: str, exercise_id: str
) -> FormReceipt:
    exercise_scope = transaction, transaction.get_assignment(slug), exercise_id
    old_rubric = rubrics.load_rubric(*exercise_scope)
    edits = {name: edit for name, edit in form.get_edits().items() if "." in name}
    rubrics.update_rubric(*exercise_scope, edits)
    for item_id in form.deleted_items.data or ():
        rubrics.delete_rubric_item(*exercise_scope, item_id)
    for comment_id in form.archived_comments.data or ():
        rubrics.archive_comment(*exercise_scope, comment_id)
    if form.new_text.data or form.new_points.data is not None:
        rubrics.add_rubric_item(*exercise_scope, form.new_points.data, form.new_text.data or "")
    if form.new_comment.data:
        rubrics.get_or_create_comment(*exercise_scope, form.new_comment.data)
    is_changed = rubrics.load_rubric(*exercise_scope) != old_rubric
    message = "Saved. Every mark follows the change." if is_changed else "Nothing was changed."
    return FormReceipt(message, get_return_path())


def _get_lease_holder() -> str:
    """Return the id of this browser's session."""
    user = get_signed_in_user()
    return str(user.session_id) if user else ""
