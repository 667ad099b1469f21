"""The Run button's requests, which editor.js sends. They change nothing that is stored."""

from flask import Blueprint, jsonify, request
from werkzeug import Response

from grader.engine.practice_runs import RunResult
from grader.errors import InvalidRequestError, NotFoundError, PermissionDeniedError
from grader.kit.answer_form import normalize_values
from grader.services.uploads.handouts import Handout
from grader.services.uploads.student_work import open_handout
from grader.util.templates import render_template
from grader.web.context import get_actor, get_runtime
from grader.web.rate_limit import limiter

blueprint = Blueprint("student_runs", __name__)

limit_runs = limiter.shared_limit("30 per minute", scope="runs")
_RESULT_TIMEOUT_SECONDS = 0.3


@blueprint.post("/assignments/<slug>/run")
@limit_runs
def run_exercise(slug: str) -> tuple[Response, int]:
    label = request.args.get("version", "")
    _, handout = open_handout(get_runtime().offering, get_actor(), slug, label, is_for_run=True)
    return start_run(handout)


@blueprint.get("/runs/<run_id>")
def show_run(run_id: str) -> tuple[Response, int]:
    """Return the run's result as JSON, or with status 202 the URL at which to ask again."""
    result = get_runtime().runs.wait_for_run(get_actor(), run_id, _RESULT_TIMEOUT_SECONDS)
    if result is None:
        return jsonify(url=f"/runs/{run_id}"), 202
    return jsonify(
        html=render_template("web/run_result.html.j2", run=result), fault=_get_fault(result)
    ), 200


def start_run(handout: Handout) -> tuple[Response, int]:
    """Run the request's `exercise` of `handout` on its code, and respond as `show_run` does."""
    values = {name: normalize_values(items) for name, items in request.form.lists()}
    exercise_id = request.form.get("exercise", "")
    return show_run(get_runtime().runs.start_run(get_actor(), handout, values, exercise_id))


@blueprint.errorhandler(InvalidRequestError)
@blueprint.errorhandler(NotFoundError)
@blueprint.errorhandler(PermissionDeniedError)
def describe_refusal(error: Exception) -> tuple[Response, int]:
    status = 404 if isinstance(error, NotFoundError) else 400
    return jsonify(error=str(error)), 403 if isinstance(error, PermissionDeniedError) else status


def _get_fault(result: RunResult) -> dict[str, object] | None:
    """Return the line at fault in `result`, with the location whose end names its box."""
    code = result.exercise.code
    if code is None or not code.fault_line or result.exercise.is_correct_without_feedback:
        return None
    return {"location": code.location, "line": code.fault_line}
