"""Render the service's pages, and send downloads."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from flask import g, get_flashed_messages, request, send_file
from flask_wtf.csrf import generate_csrf
from markupsafe import Markup
from werkzeug import Response
from werkzeug.datastructures import FileStorage
from werkzeug.utils import secure_filename

from grader.errors import GraderError
from grader.reports.free_text import render_free_text_answer
from grader.reports.navigation import PageFrame
from grader.services.actors import Permission
from grader.services.catalog import CourseAssignment
from grader.services.form_state import find_rejected_form
from grader.util.archives import build_zip
from grader.util.templates import render_template
from grader.web import practice_parts, times
from grader.web.context import begin_read, get_actor, get_course_settings, get_runtime
from grader.web.form_values import REJECTED_PARAMETER, FormValues, RejectedForm


def render_page(template: str, assignment: CourseAssignment | None = None, **values: Any) -> str:
    """Render `templates/web/{template}.html.j2` with `values` and `assignment`'s navigation."""
    settings = get_course_settings()
    rejected = get_rejected_form()
    common_values = {
        "actor": get_actor(),
        "Permission": Permission,
        "practice": practice_parts,
        "ended_term_name": g.get("past_term_name") or settings.ended_term_name,
        "is_past_term_open": "past_term_name" in g,
        "course_title": settings.title,
        "assignment": assignment,
        "path": request.path,
        "full_path": request.full_path.removesuffix("?"),
        "rejected": rejected,
        "get_form_values": partial(FormValues, rejected=rejected),
        "render_text": render_free_text_answer,
        "generate_csrf": generate_csrf,
        "generate_request_id": partial(secrets.token_hex, 8),
        "get_flashed_messages": get_flashed_messages,
        "format_time": partial(times.format_time, zone=settings.time_zone),
        "format_deadline": partial(times.format_deadline, zone=settings.time_zone),
    }
    return render_template(f"web/{template}.html.j2", **(common_values | values))


def render_frame(
    assignment: CourseAssignment, header: str = "", footer: str = "", **values: Any
) -> PageFrame:
    """Return the navigation and the templates `header` and `footer`, to go around a report."""
    above = render_page("navigation", assignment)
    if header:
        above += render_page(header, assignment, **values)
    below = render_page(footer, assignment, **values) if footer else ""
    return PageFrame(Markup(above), Markup(below))


def get_rejected_form() -> RejectedForm | None:
    """Return the refused form that this request's URL refers to, if it is the user's own."""
    token = request.args.get(REJECTED_PARAMETER)
    if token and "rejected_form" not in g:
        with begin_read() as transaction:
            content = find_rejected_form(transaction, token)
        g.rejected_form = RejectedForm(**content) if content else None
    rejected: RejectedForm | None = g.get("rejected_form")
    return rejected


def send_download(file_name: str, content: bytes) -> Response:
    """Send `content` as an attachment. It may be a student's, so no browser may show or run it."""
    return send_file(BytesIO(content), "application/octet-stream", True, file_name)


def send_attempt_files(slug: str, contents: dict[str, bytes]) -> Response:
    """Send an attempt at `slug` whose files are `contents`: its one file, or else a zip."""
    if len(contents) == 1:
        ((name, content),) = contents.items()
        return send_download(name.rpartition("/")[2] or slug, content)
    return send_download(f"{slug}-attempt.zip", build_zip(contents))


@contextmanager
def save_temporarily(file: FileStorage) -> Iterator[Path]:
    """Yield the path of a copy of the uploaded `file`, which student code cannot read.

    The message of a GraderError from the body names the file without its directory.
    """
    with TemporaryDirectory(dir=get_runtime().offering.data_directory, prefix=".") as directory:
        path = Path(directory, secure_filename(file.filename or "")[-100:] or "upload")
        file.save(path)
        try:
            yield path
        except GraderError as error:
            error.args = (str(error).replace(str(path), path.name),)
            raise
