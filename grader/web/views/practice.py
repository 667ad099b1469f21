"""The practice pages: a user's own mastery and problems, and the class's mastery for staff."""

from functools import partial
from math import ceil

from flask import Blueprint, redirect, request, url_for
from werkzeug import Response

from grader.errors import InvalidRequestError, NotFoundError
from grader.services.form_state import FormReceipt
from grader.services.practice import class_mastery, problems
from grader.services.practice.mastery import load_own_mastery
from grader.web.context import begin_read, get_actor, get_runtime
from grader.web.forms import Form, handle_slow_form
from grader.web.pages import render_page, send_download
from grader.web.rate_limit import limiter
from grader.web.staff_pages import get_id_parameter
from grader.web.views import student_runs

blueprint = Blueprint("practice", __name__)
_STUDENTS_PER_PAGE = 200


@blueprint.get("/practice")
def show_own_mastery() -> str:
    return render_page("practice_home")


@blueprint.get("/practice/next")
def open_next_problem() -> Response:
    """Redirect to the user's unanswered problem, which is drawn first if they have none."""
    problem_id, outcome = problems.open_next_problem(
        get_runtime().offering,
        get_actor(),
        request.args.get("outcome", ""),
        prefers_code=request.args.get("kind") == "code",
    )
    return redirect(url_for(".show_problem", problem_id=problem_id, outcome=outcome), 303)


@blueprint.get("/practice/problems/<int:problem_id>")
def show_problem(problem_id: int) -> str:
    with begin_read() as transaction:
        stored = problems.load_problem(transaction, problem_id)
        own_mastery = load_own_mastery(transaction)
    tags = stored.problem.exercise.outcomes
    outcome = request.args.get("outcome", "")
    outcome = outcome if outcome in tags else tags[0]
    return render_page("practice_problem", stored=stored, own_mastery=own_mastery, outcome=outcome)


@blueprint.post("/practice/problems/<int:problem_id>/answer")
@limiter.limit("60 per minute")
@handle_slow_form()
def answer_problem(_form: Form, problem_id: int) -> FormReceipt:
    runtime, actor = get_runtime(), get_actor()
    grade_code = partial(runtime.practice_runner.grade, actor.user_id)
    values = request.form.to_dict(flat=False)
    problems.answer_problem(runtime.offering, actor, problem_id, values, grade_code)
    return _create_receipt(problem_id)


@blueprint.post("/practice/problems/<int:problem_id>/run")
@student_runs.limit_runs
def run_examples(problem_id: int) -> tuple[Response, int]:
    try:
        with begin_read() as transaction:
            problem = problems.load_problem(transaction, problem_id).problem
        return student_runs.start_run(problems.get_problem_handout(problem))
    except (InvalidRequestError, NotFoundError) as error:
        return student_runs.describe_refusal(error)


@blueprint.post("/practice/problems/<int:problem_id>/solution")
@handle_slow_form()
def reveal_solution(_form: Form, problem_id: int) -> FormReceipt:
    problems.reveal_solution(get_runtime().offering, get_actor(), problem_id)
    return _create_receipt(problem_id)


@blueprint.get("/staff/mastery")
def show_class_mastery() -> str:
    section_id = get_id_parameter("section")
    with begin_read() as transaction:
        report = class_mastery.load_class_mastery(transaction, section_id)
        mistakes = class_mastery.list_common_mistakes(transaction, section_id)
    page_count = ceil(len(report.students) / _STUDENTS_PER_PAGE) or 1
    page_number = min(get_id_parameter("page") or 1, page_count)
    start = (page_number - 1) * _STUDENTS_PER_PAGE
    return render_page(
        "practice_class",
        report=report,
        mistakes=mistakes,
        section_id=section_id,
        students=report.students[start : start + _STUDENTS_PER_PAGE],
        page_number=page_number,
        page_count=page_count,
    )


@blueprint.get("/staff/mastery.csv")
def download_class_mastery() -> Response:
    with begin_read() as transaction:
        report = class_mastery.load_class_mastery(transaction, get_id_parameter("section"))
    return send_download("mastery.csv", report.build_csv())


def _create_receipt(problem_id: int) -> FormReceipt:
    """Return the receipt that leads to `problem_id`, keeping the outcome that is practised."""
    outcome = request.form.get("outcome", "")[:200]
    location = url_for(".show_problem", problem_id=problem_id, outcome=outcome, _anchor="verdict")
    return FormReceipt("", location)
