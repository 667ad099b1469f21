"""Show staff a student's own pages, by running the student's views as that student."""

import re

from flask import Blueprint, current_app, g, make_response
from werkzeug import Response
from werkzeug.exceptions import HTTPException, NotFound

from grader.errors import GraderError
from grader.services.grades.student_access import load_preview_actor
from grader.web.context import begin_read
from grader.web.pages import render_page

blueprint = Blueprint("student_preview", __name__)

_STUDENT_BLUEPRINT = "student_work"
# In text that a user wrote, `<` and `"` are escaped, so these match only the page's own markup.
_SCRIPT = re.compile(r"<script [^<>]*></script>")
_CONTROL_TAG = re.compile(r"<(?:button|input|select|textarea)\b")
_LOCAL_LINK = re.compile(r'href="/(?!/|static/)')


@blueprint.get("/staff/students/<int:user_id>/view/")
@blueprint.get("/staff/students/<int:user_id>/view/<path:student_path>")
def show_student_view(user_id: int, student_path: str = "") -> Response:
    """Return what `user_id` gets at `student_path` now, with no script and no working control."""
    endpoint, url_values = current_app.url_map.bind("").match(f"/{student_path}", "GET")
    if endpoint.partition(".")[0] != _STUDENT_BLUEPRINT:
        raise NotFound("Only a student's assignments and feedback can be shown as they see them.")
    with begin_read() as transaction:
        student = load_preview_actor(transaction, user_id, url_values.get("slug"))
    banner = render_page("preview_banner", student=student)
    viewer = g.signed_in_user
    g.signed_in_user = viewer._replace(actor=student)
    try:
        response = make_response(current_app.view_functions[endpoint](**url_values))
    except (GraderError, HTTPException) as error:
        response = make_response(current_app.handle_user_exception(error))
    finally:
        g.signed_in_user = viewer
    prefix = f"/staff/students/{user_id}/view"
    if response.location:
        response.location = prefix + response.location
    elif response.mimetype == "text/html":
        page = _SCRIPT.sub("", response.get_data(as_text=True))
        page = _CONTROL_TAG.sub(r"\g<0> disabled", page)
        page = _LOCAL_LINK.sub(f'href="{prefix}/', page)
        response.set_data(page.replace("<body>", f"<body>{banner}", 1))
    return response
