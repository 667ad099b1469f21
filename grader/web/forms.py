"""Handle a POST: validate it, apply it once, and redirect, keeping what was typed if it fails."""

import hashlib
from collections.abc import Callable
from functools import wraps
from math import isfinite
from typing import Any
from urllib.parse import parse_qsl, urlencode

from flask import flash, redirect, request
from flask_wtf import FlaskForm
from werkzeug import Response
from wtforms import Field, StringField

from grader.errors import (
    ConflictError,
    GraderError,
    InvalidRequestError,
    NotFoundError,
    PermissionDeniedError,
)
from grader.services.edits import Edit
from grader.services.form_state import FormReceipt, find_receipt, save_receipt, save_rejected_form
from grader.services.transaction import Transaction
from grader.web.context import get_actor, get_runtime
from grader.web.form_values import ORIGINAL_PREFIX, REJECTED_PARAMETER, RejectedForm

FormView = Callable[..., FormReceipt]
_MAX_MESSAGE_LENGTH = 500  # it travels in a cookie


class Form(FlaskForm):  # type: ignore[misc]
    class Meta:
        csrf = False  # CSRFProtect has checked the token before any view runs

    def get_edits(self, *names: str) -> dict[str, Edit]:
        """Return the original and submitted value of the tracked fields `names`, or of all."""
        originals = type(self)(prefix=ORIGINAL_PREFIX)
        return {name: Edit(originals[name].data, self[name].data) for name in names or self.data}


class TextField(StringField):
    """Text without surrounding space, whose lines end in LF. It is "" if the field is absent."""

    data: str

    def process_formdata(self, valuelist: list[str]) -> None:
        self.data = valuelist[0].replace("\r\n", "\n").strip() if valuelist else ""


class NumberField(Field):
    """A finite number with a decimal point or comma. It is None if the field is empty."""

    def process_formdata(self, valuelist: list[str]) -> None:
        self.data = None
        text = valuelist[0].strip() if valuelist else ""
        if not text:
            return
        try:
            number = float(text.replace(",", ".").replace("−", "-"))
        except ValueError:
            number = float("nan")
        if not isfinite(number):
            raise ValueError(f"`{text[:40]}` is not a number.")
        self.data = number


def handle_form(
    form_class: Callable[[], Form] = Form,
) -> Callable[[FormView], Callable[..., Response]]:
    """Decorate `view(transaction, form, **url_values)`, which returns a FormReceipt.

    The view runs in one write transaction, which also stores its receipt. A repeat of the same
    request gets that receipt, and the view is not run again.
    """

    def decorate(view: FormView) -> Callable[..., Response]:
        @wraps(view)
        def apply_view(form: Form, **url_values: Any) -> FormReceipt:
            return apply_once(lambda transaction: view(transaction, form, **url_values))

        return handle_slow_form(form_class)(apply_view)

    return decorate


def handle_slow_form(
    form_class: Callable[[], Form] = Form,
) -> Callable[[FormView], Callable[..., Response]]:
    """Decorate `view(form, **url_values)`, which returns a FormReceipt.

    This is for a view that must not hold the write lock throughout. It opens its own transactions,
    and has to be idempotent by itself.
    """

    def decorate(view: FormView) -> Callable[..., Response]:
        @wraps(view)
        def respond(**url_values: Any) -> Response:
            try:
                receipt = view(_parse_form(form_class), **url_values)
            except GraderError as error:
                if not _is_correctable(error):
                    raise
                return _redirect_to_form(error)
            get_runtime().wake_workers()
            if receipt.message:
                flash(receipt.message[:_MAX_MESSAGE_LENGTH])
            return redirect(receipt.location, 303)

        return respond

    return decorate


def apply_once(apply_change: Callable[[Transaction], FormReceipt]) -> FormReceipt:
    """Call `apply_change` in a write transaction, unless this request already has a receipt."""
    request_digest = _compute_request_digest()
    with get_runtime().offering.begin_write(get_actor()) as transaction:
        receipt = find_receipt(transaction, request_digest)
        if receipt is None:
            receipt = apply_change(transaction)
            save_receipt(transaction, request_digest, receipt)
    return receipt


def get_return_path() -> str:
    """Return the path and query of the page that the submitted form was on."""
    location = request.form.get("return_to", "")
    is_local = location.startswith("/") and location[1:2] not in ("/", "\\")
    if not (is_local and location.isprintable()):
        return "/"
    path, _, query = location.partition("?")
    parameters = [pair for pair in parse_qsl(query) if pair[0] != REJECTED_PARAMETER]
    return f"{path}?{urlencode(parameters)}" if parameters else path


def _parse_form(form_class: Callable[[], Form]) -> Form:
    """Return the request as a `form_class`. Raise InvalidRequestError naming each invalid field."""
    form = form_class()
    if not form.validate():
        messages = [f"{field.label.text}: {field.errors[0]}" for field in form if field.errors]
        raise InvalidRequestError("\n".join(messages))
    return form


def _is_correctable(error: GraderError) -> bool:
    """Return whether the user is shown `error` beside their form.

    A student is shown only refusals, since another error could quote the course's files.
    """
    if isinstance(error, PermissionDeniedError | NotFoundError):
        return False
    return isinstance(error, InvalidRequestError) or get_actor().is_staff


def _redirect_to_form(error: GraderError) -> Response:
    """Keep the submitted values with `error`, and redirect to the page that shows them again."""
    values = request.form.to_dict(flat=False)
    values.pop("csrf_token", None)
    conflict_names = list(error.current_values) if isinstance(error, ConflictError) else []
    message = error.page_text or str(error)
    rejected = RejectedForm(request.form.get("form_id", ""), message, values, conflict_names)
    with get_runtime().offering.begin_write(get_actor()) as transaction:
        token = save_rejected_form(transaction, rejected._asdict())
    location = get_return_path()
    separator = "&" if "?" in location else "?"
    return redirect(f"{location}{separator}{REJECTED_PARAMETER}={token}", 303)


def _compute_request_digest() -> str:
    """Return a digest of the request's path, fields and files.

    Each rendered form has its own `request_id` field, so equal digests mean one form sent twice.
    """
    fields = sorted(request.form.items(multi=True))
    digest = hashlib.sha256(ascii([request.path, fields]).encode())
    for _, file in request.files.items(multi=True):
        digest.update(ascii([file.filename, hashlib.sha256(file.read()).hexdigest()]).encode())
        file.seek(0)
    return digest.hexdigest()
