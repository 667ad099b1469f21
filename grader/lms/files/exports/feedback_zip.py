"""Build the zips of feedback. The content of each entry suits its extension."""

import io
import json
import re
from collections.abc import Callable, Mapping
from zipfile import ZipFile
from zlib import crc32

from grader.lms.files.archives.uploads import FEEDBACK_FILENAME
from grader.lms.files.exports.feedback_recipients import FeedbackRecipients
from grader.lms.files.exports.filenames import CHANGED_ZIP_FILENAME, FEEDBACK_ZIP_FILENAME
from grader.model.grades import Grade
from grader.model.lms import Lms
from grader.reports.text import FEEDBACK_FILE_WIDTH, format_feedback
from grader.util.archives import build_zip, write_zip_entry

PageRenderer = Callable[[Grade], bytes]

_PREAMBLE = "This is the feedback on your work, not the file that you handed in."


def build_feedback_zips(
    recipients: FeedbackRecipients, render_page: PageRenderer, previous_zips: Mapping[str, bytes]
) -> dict[str, bytes]:
    """Return the zips for `recipients` by file name. One uncompressed page is held at a time.

    Canvas adds a comment for each uploaded entry, so it also gets a zip of only the entries that
    differ from those in `previous_zips`, the previous run's.
    """
    previous_zip = previous_zips.get(FEEDBACK_ZIP_FILENAME, b"")
    tracks_changes = recipients.lms is Lms.CANVAS and bool(previous_zip)
    previous_checksums = _read_checksums(previous_zip) if tracks_changes else {}
    full_buffer, changed_buffer = io.BytesIO(), io.BytesIO()
    with ZipFile(full_buffer, "w") as full_zip, ZipFile(changed_buffer, "w") as changed_zip:
        for path, grade in recipients.grades_by_path.items():
            content = _build_entry(path.rpartition(".")[2], grade, render_page)
            write_zip_entry(full_zip, path, content)
            if tracks_changes and previous_checksums.get(path) != crc32(content):
                write_zip_entry(changed_zip, path, content)
    zips = {FEEDBACK_ZIP_FILENAME: full_buffer.getvalue()}
    if changed_zip.filelist:
        zips[CHANGED_ZIP_FILENAME] = changed_buffer.getvalue()
    elif CHANGED_ZIP_FILENAME in previous_zips and zips[FEEDBACK_ZIP_FILENAME] == previous_zip:
        # Staff may not have uploaded it yet.
        zips[CHANGED_ZIP_FILENAME] = previous_zips[CHANGED_ZIP_FILENAME]
    return zips


def _read_checksums(zip_data: bytes) -> dict[str, int]:
    with ZipFile(io.BytesIO(zip_data)) as archive:
        return {entry.filename: entry.CRC for entry in archive.infolist()}


def _build_entry(extension: str, grade: Grade, render_page: PageRenderer) -> bytes:
    """Return the feedback on `grade` as a valid file of the type `extension`.

    Canvas shows the entry under the name of the student's own file, such as `hw.py`.
    """
    if extension == "html":
        return render_page(grade)
    if extension == "zip":
        return build_zip({FEEDBACK_FILENAME: render_page(grade)})
    text = f"{_PREAMBLE}\n\n{format_feedback(grade, FEEDBACK_FILE_WIDTH)}\n"
    if extension == "py":
        text = "".join(f"# {line}".rstrip() + "\n" for line in text.replace("\0", "").splitlines())
    elif extension in ("ipynb", "md"):
        fence = "`" * max(map(len, ["``", *re.findall("`+", text)])) + "`"
        text = f"{fence}text\n{text}{fence}\n"
    if extension == "ipynb":
        cell = {"cell_type": "markdown", "metadata": {}, "source": text}
        text = json.dumps({"cells": [cell], "metadata": {}, "nbformat": 4, "nbformat_minor": 4})
    return text.encode(errors="replace")
