"""Infer the layout of a class's files from the students whom the roster lists."""

from collections.abc import Iterator

from grader.engine.submission.files import Files
from grader.lms.files.archives import directory
from grader.lms.files.archives.archive_classification import is_code
from grader.lms.files.archives.layouts import iter_unwrapped_levels
from grader.lms.files.archives.pattern import MAX_SKIPPED_DEPTH, LayoutPattern, suggest_pattern
from grader.lms.files.archives.uploads import Download, RosterLookup, Upload

_COMMON_PATTERNS = ("{id}", "{id}_", "{id} - ", "{id}-", "*_{id}", "* - {id}", "*_{id}_", "*({id})")


def read_by_roster(
    files: Files, has_conflicts: bool, find_roster_index: RosterLookup
) -> Download | None:
    """Return `files` in the layout that finds the most listed students, or None if none fits.

    A layout fits if it finds at least two, and they are at least half of the uploads with code.
    `has_conflicts` says that some of `files` define the same exercise.
    """
    if len(files) < 2:
        return None
    *_, innermost_files = iter_unwrapped_levels(files)
    best_candidate, best_count = None, 1
    for pattern, download in _iter_candidates(innermost_files, has_conflicts):
        uploads = list(filter(_has_code, download.uploads))
        listed_count = len({find_roster_index(upload.people[0]) for upload in uploads} - {None})
        if listed_count > best_count and 2 * listed_count >= len(uploads):
            best_candidate, best_count = (pattern, download), listed_count
            if listed_count == len(uploads) and not download.notices:
                break
    if best_candidate is None:
        return None
    pattern, download = best_candidate
    uploads, notices = [], []
    if pattern:
        notices.append(f"Going by the gradebook, the layout was taken to be '{pattern}'.")
    for upload in download.uploads:
        if _has_code(upload) or find_roster_index(upload.people[0]) is not None:
            uploads.append(upload)
        else:
            notices.append(f"{upload.people[0].id} is no student's work, so it was not graded.")
    return Download(download.lms, uploads, notices + download.notices)


def _iter_candidates(files: Files, has_conflicts: bool) -> Iterator[tuple[str, Download]]:
    """Yield each pattern to try with its reading of `files`. "" is one upload for each entry.

    Part of a name is taken for an id only if `has_conflicts`, which suggests several students.
    """
    yield "", directory.read_uploads(files)
    if not has_conflicts:
        return
    depths = range(MAX_SKIPPED_DEPTH + 1)
    patterns = ["*/" * depth + pattern for pattern in _COMMON_PATTERNS for depth in depths]
    patterns.append(suggest_pattern(sorted(filter(_may_hold_code, files))))
    for pattern in dict.fromkeys(patterns):
        yield pattern, LayoutPattern(pattern).read_uploads(files)


def _has_code(upload: Upload) -> bool:
    return any(map(_may_hold_code, upload.files))


def _may_hold_code(path: str) -> bool:
    return is_code(path) or path.lower().endswith(".zip")
