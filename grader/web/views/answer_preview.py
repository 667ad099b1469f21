"""The live preview of a typed mathematical answer. It reads no question, so it can leak no key."""

import msgspec
from flask import Blueprint, request

from grader.engine.mathematics.reading import Notation
from grader.engine.mathematics.syntax import MAX_TEXT_LENGTH
from grader.errors import InvalidRequestError
from grader.kit.answer_preview import render_preview
from grader.web.rate_limit import limiter

blueprint = Blueprint("answer_preview", __name__)

_MAX_NOTATION_LENGTH = 1000
_MAX_BOX_COUNT = 2000


@blueprint.post("/preview/mathematics")
@limiter.limit("100 per 30 seconds")
def preview_mathematics() -> str:
    """Return the HTML of how the `text` fields are read in `notation`, for mathematics.js."""
    try:
        encoded = request.form.get("notation", "")[:_MAX_NOTATION_LENGTH]
        notation = msgspec.json.decode(encoded, type=Notation)
    except msgspec.DecodeError as error:
        raise InvalidRequestError(f"`notation` is invalid: {error}.") from None
    texts = request.form.getlist("text")
    if len(texts) > _MAX_BOX_COUNT or sum(map(len, texts)) > 2 * MAX_TEXT_LENGTH:
        raise InvalidRequestError(f"An answer has at most {MAX_TEXT_LENGTH:,} characters.")
    return render_preview(texts, notation)
