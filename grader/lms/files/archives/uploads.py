"""The types that a download is read into, and the steps that its layouts share."""

from collections import Counter
from collections.abc import Callable, Iterable
from itertools import count
from typing import Any, NamedTuple

from grader.engine.submission.files import File, Files
from grader.model.lms import Lms
from grader.model.people import Person

FEEDBACK_FILENAME = "feedback.html"

RosterLookup = Callable[[Person], int | None]  # returns a person's index in the roster, or None


class Upload(NamedTuple):
    """One student's or group's latest attempt, under their own file names."""

    people: list[Person]
    files: Files
    is_late: bool | None = None
    submitted_at: str = ""
    stored_results: dict[str, Any] | None = None  # what the LMS's autograder run wrote
    feedback_path: str = ""  # the entry of a feedback zip that the LMS gives to `people`
    lms_attempt_number: int = 0  # where the LMS numbers uploads, a later one has a higher number
    manual_points: float | None = None  # added by staff in the LMS to the score of `stored_results`


class Download(NamedTuple):
    """No Person.id occurs twice in `uploads`. `notices` are for the instructor."""

    lms: Lms
    uploads: list[Upload]
    notices: list[str]
    is_single_submission: bool = False  # known only by the name that the LMS gave it


def build_download(
    lms: Lms,
    uploads: list[Upload],
    unmatched_paths: Iterable[str] = (),
    notices: Iterable[str] = (),
) -> Download:
    """Return `uploads` as a Download: sorted, and with a suffix on each id that several share.

    Its notices are `notices`, and one for each such id and each entry in `unmatched_paths`.
    """
    id_counts = Counter(person.id for upload in uploads for person in upload.people)
    suffixes = count(1)
    notices = list(notices)
    uploads = sorted(uploads, key=lambda upload: upload.people)
    for upload_index, upload in enumerate(uploads):
        for person_index, person in enumerate(upload.people):
            if id_counts[person.id] == 1:
                continue
            candidate_ids = (f"{person.id}~{suffix}" for suffix in suffixes)
            new_id = next(candidate for candidate in candidate_ids if candidate not in id_counts)
            upload.people[person_index] = person._replace(id=new_id)
            # The LMS could give the feedback to the other person with that id.
            uploads[upload_index] = upload._replace(feedback_path="")
            notices.append(
                f"{person.label} shares that id with another upload, so is listed as {new_id}."
            )
    source = "layout" if lms is Lms.DIRECTORY else f"{lms.label} download"
    unmatched_notices = [
        f"{name} belongs to no student in this {source}, so it was not graded."
        for name in sorted({path.partition("/")[0] for path in unmatched_paths})
    ]
    return Download(lms, uploads, sorted(notices) + unmatched_notices)


def add_file(files: Files, name: str, file: File) -> None:
    """Add `file` to `files` as `name`, or in a subdirectory `copy N` if that name is taken."""
    path, copy_number = name, 1
    while path in files:
        # Skipping past the earlier copies keeps the time linear in their number.
        copy_number = 2 if copy_number == 1 else max(copy_number, len(files)) + 1
        path = f"copy {copy_number}/{name}"
    files[path] = file


def describe_superseded_files(
    person: Person, earlier_names: Iterable[str], latest_files: Files
) -> list[str]:
    """Return a notice about `person` if one of `earlier_names` is not among `latest_files`.

    Some students submit their files one at a time, and only the last attempt is graded.
    """
    names = ", ".join(sorted(set(earlier_names) - latest_files.keys()))
    notice = f"{person.label}: the latest attempt counts, and only an earlier one has {names}."
    return [notice] if names else []
