"""Which files to upload to the LMS, where, and in which order."""

from collections.abc import Container
from typing import NamedTuple

from grader.lms.files.exports.filenames import (
    CHANGED_GRADEBOOK_FILENAME,
    CHANGED_ZIP_FILENAME,
    FEEDBACK_ZIP_FILENAME,
    GRADEBOOK_FILENAME,
)
from grader.lms.files.gradebooks import Gradebook
from grader.lms.files.gradebooks.kinds import GradebookKind
from grader.model.lms import Lms

_FEEDBACK_INSTRUCTIONS = {
    Lms.CANVAS: 'on the Canvas assignment\'s page, choose "Re-Upload Submissions".',
    Lms.MOODLE: 'in the Moodle assignment, choose "Upload multiple feedback files in a zip". '
    'It needs the feedback type "Feedback files".',
    Lms.BRIGHTSPACE: 'on the Brightspace assignment\'s submissions, choose "Add Feedback Files". '
    "They arrive as drafts.",
}
_GRADEBOOK_INSTRUCTIONS = {
    GradebookKind.CANVAS: "in Canvas, choose Grades > Import.",
    GradebookKind.MOODLE_WORKSHEET: 'in the Moodle assignment, choose "Upload grading worksheet".',
    GradebookKind.MOODLE_EXPORT: "in Moodle, choose Grades > Import > CSV file.",
    GradebookKind.BLACKBOARD: "in Blackboard's Grade Center, choose Work Offline > Upload.",
    GradebookKind.BRIGHTSPACE: "in Brightspace, choose Grades > Import. "
    "This publishes the feedback.",
    GradebookKind.ROSTER: "import it wherever you keep the marks.",
}


class UploadStep(NamedTuple):
    filename: str
    instructions: str


def create_gradebook_step(
    gradebook: Gradebook, filenames: Container[str], imported_at: str
) -> UploadStep:
    """Return the step that imports the scores for `gradebook`, given the written `filenames`.

    `imported_at` dates an export that an earlier run stored, and is "" for one that is new.
    """
    instructions = _describe_gradebook_import(gradebook)
    if not imported_at:
        return UploadStep(GRADEBOOK_FILENAME, instructions)
    risk = "would undo any mark that was entered in the LMS since"
    if CHANGED_GRADEBOOK_FILENAME in filenames:
        return UploadStep(
            CHANGED_GRADEBOOK_FILENAME,
            f"{instructions} It has the marks that changed after the export of {imported_at}. "
            f"{GRADEBOOK_FILENAME} has everyone's, for a first import, but {risk}.",
        )
    return UploadStep(
        GRADEBOOK_FILENAME,
        f"{instructions} Skip this if you have imported since {imported_at}: it has no new mark, "
        f"and {risk}.",
    )


def add_feedback_step(
    steps: list[UploadStep], lms: Lms, filenames: Container[str], *, is_unchanged: bool
) -> list[UploadStep]:
    """Return `steps` with the upload of the feedback zip to `lms`, in the order that it needs.

    `filenames` are the written files. `is_unchanged` says that the zip equals the previous run's.
    """
    instructions = _FEEDBACK_INSTRUCTIONS[lms]
    if CHANGED_ZIP_FILENAME in filenames:
        instructions += (
            f" If you uploaded the one before, take {CHANGED_ZIP_FILENAME}, with only what is new."
        )
    elif is_unchanged:
        instructions += " Skip this if you uploaded the one before: it has nothing new."
    elif lms is Lms.CANVAS:
        instructions += " Do it once, as each upload adds a comment."
    step = UploadStep(FEEDBACK_ZIP_FILENAME, instructions)
    # Moodle's zip would make the worksheet stale. Brightspace publishes on importing the scores.
    return [step, *steps] if lms is Lms.BRIGHTSPACE else [*steps, step]


def _describe_gradebook_import(gradebook: Gradebook) -> str:
    kind = gradebook.file_format.kind
    instructions = _GRADEBOOK_INSTRUCTIONS[kind]
    if comments := gradebook.column.comments:
        instructions += " It holds the feedback too."
        if comments.text_index is None:
            instructions += (
                " If staff have written comments there, first export again with comments."
            )
    elif kind is GradebookKind.BLACKBOARD:
        instructions += (
            " For it to hold the feedback too, export this column again with its comments."
        )
    return instructions
