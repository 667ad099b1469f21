"""The names of the files that staff upload to an LMS."""

GRADEBOOK_FILENAME = "gradebook.csv"
CHANGED_GRADEBOOK_FILENAME = "gradebook-changed.csv"
FEEDBACK_ZIP_FILENAME = "feedback.zip"
CHANGED_ZIP_FILENAME = "feedback-changed.zip"

LMS_FILENAMES = (
    GRADEBOOK_FILENAME,
    CHANGED_GRADEBOOK_FILENAME,
    FEEDBACK_ZIP_FILENAME,
    CHANGED_ZIP_FILENAME,
)
