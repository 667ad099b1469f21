"""Track which files in an output directory are generated, so that no other file is replaced."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from zlib import crc32

from sqlalchemy import delete, select, tuple_

from grader.errors import GraderError
from grader.lms.files.exports.filenames import GRADEBOOK_FILENAME, LMS_FILENAMES
from grader.reports.navigation import STAFF_DIRECTORY
from grader.reports.student_pages import FEEDBACK_DIRECTORY, PagePathAllocator
from grader.services.transaction import Transaction
from grader.storage.bulk import insert_rows, iter_chunks
from grader.storage.schema.content import AssignmentRow
from grader.storage.schema.exports import OutputFileRow
from grader.util.safe_files import StagingDirectory

REPORT_FILENAME = "report.html"
RESULTS_FILENAME = "results.json"
GRADES_FILENAME = "grades.csv"
OVERRIDES_FILENAME = "overrides.yaml"

# The path and checksum of each generated file. A page's checksum is a digest of its input.
Manifest = frozenset[tuple[str, str]]


def load_manifest(transaction: Transaction, slug: str) -> Manifest:
    """Return the generated files of the assignment `slug`, which need not exist yet."""
    rows = transaction.session.execute(
        select(OutputFileRow.path, OutputFileRow.checksum)
        .join(AssignmentRow, AssignmentRow.id == OutputFileRow.assignment_id)
        .where(AssignmentRow.slug == slug)
    )
    return frozenset((path, checksum) for path, checksum in rows)


def update_manifest(
    transaction: Transaction, assignment_id: int, old: Manifest, new: Manifest
) -> None:
    """Change the stored manifest of `assignment_id` from `old` to `new`."""
    key = tuple_(OutputFileRow.path, OutputFileRow.checksum)
    for chunk in iter_chunks(sorted(old - new)):
        paths = [path for path, _ in chunk]  # SQLite uses no index for `key` alone
        transaction.session.execute(
            delete(OutputFileRow).where(
                OutputFileRow.assignment_id == assignment_id,
                OutputFileRow.path.in_(paths),
                key.in_(chunk),
            )
        )
    rows = [
        {"assignment_id": assignment_id, "path": path, "checksum": checksum}
        for path, checksum in sorted(new - old)
    ]
    insert_rows(transaction.session, OutputFileRow, rows)


def check_foreign_files(directory: Path, manifest: Manifest) -> None:
    """Raise GraderError if a write would replace something in `directory` outside `manifest`."""
    generated_names = {path for path, _ in manifest}
    if manifest:
        generated_names |= {REPORT_FILENAME, FEEDBACK_DIRECTORY}
    if (directory / STAFF_DIRECTORY).is_dir():
        generated_names.add(STAFF_DIRECTORY)
    names = (REPORT_FILENAME, FEEDBACK_DIRECTORY, GRADES_FILENAME, GRADEBOOK_FILENAME)
    for name in (*names, STAFF_DIRECTORY):
        if name not in generated_names and os.path.lexists(directory / name):
            raise GraderError(
                f"{directory} holds {name}, which this grader did not write. "
                "Nothing was changed; choose another --out folder."
            )


class OutputWriter:
    """Stages one write of `directory`, whose generated files are those in `old_manifest`."""

    def __init__(self, directory: Path, old_manifest: Manifest, staging: StagingDirectory) -> None:
        check_foreign_files(directory, old_manifest)
        self.directory = directory
        self.old_manifest = old_manifest
        self._staging = staging
        self._old_checksums: dict[str, set[str]] = {}
        for path, checksum in old_manifest:
            self._old_checksums.setdefault(path, set()).add(checksum)
        self._new_checksums: dict[str, str] = {}
        self._existing_pages = {
            f"{subdirectory}/{name}"
            for subdirectory in (FEEDBACK_DIRECTORY, STAFF_DIRECTORY)
            if (directory / subdirectory).is_dir()
            for name in os.listdir(directory / subdirectory)
        }

    @property
    def new_manifest(self) -> Manifest:
        return frozenset(self._new_checksums.items())

    def create_path_allocator(self) -> PagePathAllocator:
        """Return an allocator that avoids the files which others put beside the pages."""
        foreign_paths = self._existing_pages - self._old_checksums.keys()
        return PagePathAllocator(path.partition("/")[2] for path in foreign_paths)

    def read_unedited_files(self, filenames: Iterable[str]) -> dict[str, bytes]:
        """Return the content of each of `filenames` that is as the last write left it."""
        contents = self._read_files(filenames)
        return {name: data for name, data in contents.items() if self._is_unedited(name, data)}

    def preserve_edited_files(self, new_filenames: Iterable[str]) -> list[str]:
        """Stage a copy of each edited file that this write replaces or removes; return notices."""
        affected_names = {*new_filenames, *self._old_checksums}
        names = (GRADES_FILENAME, RESULTS_FILENAME, *LMS_FILENAMES)
        notices = []
        for name, data in self._read_files(filter(affected_names.__contains__, names)).items():
            if not self._is_unedited(name, data):
                copy_name = name.replace(".", f"-edited-{crc32(data):08x}.")
                self._staging.write(copy_name, data)
                notices.append(
                    f"{name} had been edited, and is kept as {copy_name}. "
                    f"Set marks in {OVERRIDES_FILENAME}."
                )
        return notices

    def keep_page(self, path: str, digest: str) -> bool:
        """Keep the page at `path` if it was rendered from the input `digest`; return whether."""
        is_current = path in self._existing_pages and self._old_checksums.get(path) == {digest}
        if is_current:
            self._new_checksums[path] = digest
        return is_current

    def stage_page(self, path: str, digest: str, content: bytes) -> None:
        self._staging.write(path, content)
        self._new_checksums[path] = digest

    def stage_checked_files(self, contents: Mapping[str, bytes]) -> None:
        """Stage `contents`, by file name, with checksums that will show a later edit."""
        for name, data in contents.items():
            self._staging.write(name, data)
            self._new_checksums[name] = str(crc32(data))

    def stage_unchecked_file(self, name: str, content: bytes) -> None:
        self._staging.write(name, content)

    def commit(self) -> None:
        """Remove the generated files that this write lacks, and move the staged ones into place."""
        # Removal is first: where letter case is ignored, a new page may have an old one's name.
        for path in self._old_checksums.keys() - self._new_checksums.keys():
            if _is_removable(path):
                (self.directory / path).unlink(missing_ok=True)
        self._staging.commit()

    def _read_files(self, filenames: Iterable[str]) -> dict[str, bytes]:
        paths = (self.directory / name for name in filenames)
        return {path.name: path.read_bytes() for path in paths if path.is_file()}

    def _is_unedited(self, name: str, data: bytes) -> bool:
        return str(crc32(data)) in self._old_checksums.get(name, ())


def _is_removable(path: str) -> bool:
    """Return whether `path` is a page or a file for the LMS. An old manifest may list others."""
    parent, _, _ = path.rpartition("/")
    return path in LMS_FILENAMES or parent in (FEEDBACK_DIRECTORY, STAFF_DIRECTORY)
