"""Read results back from the result JSON.

Release 0.1.0 stored nothing else. The same readers serve a result that Gradescope stored, and an
output directory that has lost its record.sqlite.
"""

import json
from pathlib import Path
from typing import Any, cast

import msgspec

from grader.errors import GraderError
from grader.model.lms import Lms
from grader.model.result_json import RESULT_FORMAT, ResultJson, ResultsDocument
from grader.model.results import FailureCause, GradingResult
from grader.storage.migrations.legacy.rows import LegacyExerciseResult, LegacyNote, LegacyResult

_INHERITED_DIAGNOSES = ("follow-through", "faulty-helper")
# The JSON has only a note's text. This phrase occurs in the note that one of two files was chosen.
_REVIEW_PHRASE = " was graded rather than "


def read_results_document(path: Path) -> ResultsDocument:
    """Return the validated contents of the results.json at `path`.

    Raises GraderError if the file is unreadable, damaged or in a newer format.
    """
    try:
        document = json.loads(path.read_bytes())
        _check_format(document, path)
        Lms(msgspec.convert(document, ResultsDocument)["lms"])
        for result_json in document["results"]:
            before_overrides = result_json.get("before_override", result_json)
            parse_grading_result(before_overrides)
            msgspec.convert(before_overrides, ResultJson)
    except OSError as error:
        raise GraderError(f"{path} cannot be read: {error.strerror}.") from None
    except (ValueError, KeyError, TypeError, RecursionError, msgspec.ValidationError) as error:
        message = f"{path} is damaged, or was not written by this grader ({error})."
        raise GraderError(message) from None
    return cast(ResultsDocument, document)


def parse_grading_result(result_json: Any) -> GradingResult:
    """Return the result that `result_json`, one student's JSON, holds.

    Raises KeyError, TypeError, ValueError or msgspec.ValidationError if it is malformed.
    """
    return parse_legacy_result(result_json).to_model()


def parse_legacy_result(result_json: Any) -> LegacyResult:
    """Return `parse_grading_result` of `result_json` as a legacy record holds it."""
    exercises = msgspec.convert(result_json["exercises"], list[LegacyExerciseResult])
    for exercise in exercises:
        if exercise.diagnosis in _INHERITED_DIAGNOSES and not exercise.caused_by:
            exercise.caused_by = "a helper"  # release 0.1.0 did not name it
    return LegacyResult(
        exercises=exercises,
        fingerprint=result_json["assignment_fingerprint"],
        notes=[LegacyNote(text, _REVIEW_PHRASE in text) for text in result_json["notes"]],
        file=result_json.get("file"),
        curve=tuple(result_json.get("curve", ())),
        failure_cause=FailureCause(result_json["fault"]) if "fault" in result_json else None,
        failure_reason=result_json.get("reason", ""),
        submission_hash=result_json.get("submission_hash", ""),
        grader_version=result_json["grader_version"],
        version=result_json.get("version", ""),
        stated_versions=tuple(result_json.get("stated_versions", ())),
        matching_version=result_json.get("fits_version", ""),
    )


def _check_format(document: Any, path: Path) -> None:
    """Raise GraderError if `document`, which was read from `path`, states a newer format."""
    stated_format = document.get("format") if isinstance(document, dict) else None
    if isinstance(stated_format, int) and stated_format > RESULT_FORMAT:
        raise GraderError(
            f"{path} has format {stated_format}, which is newer than this grader's, "
            f"{RESULT_FORMAT}. Upgrade the grader."
        )
