"""Replace the legacy files of a data directory by one database, keeping them as copies."""

import os
import shutil
import time
from contextlib import ExitStack, closing
from pathlib import Path

from sqlalchemy import text
from sqlalchemy.orm import Session

from grader.errors import GraderError
from grader.storage.database import DATABASE_FORMAT, Database, read_database_format
from grader.storage.migrations.legacy import outputs, staff_input, submissions
from grader.storage.migrations.legacy.context import ImportContext
from grader.storage.migrations.legacy.lti import import_lti
from grader.storage.migrations.legacy.record import LegacyRecord, read_record
from grader.storage.migrations.legacy.results_directory import add_results_json
from grader.storage.migrations.legacy.service_rows import LegacyAccount, LegacySettings
from grader.storage.migrations.legacy.store import LegacyStore
from grader.storage.migrations.legacy.users import UserImporter
from grader.storage.schema.content import AssignmentRow, CourseRow
from grader.storage.schema.sessions import ServiceSecretRow
from grader.util.paths import DATABASE_FILENAME, LEGACY_SERVICE_DATABASE, SERVICE_DIRECTORY

KEPT_FILE_SUFFIX = ".before-upgrade"
_DEFAULT_MASTERY_THRESHOLD = 0.8  # until the assignment's files are next read
_IMPORT_STEPS = (
    submissions.import_attempts,
    submissions.import_pending_uploads,
    staff_input.import_overrides,
    staff_input.import_manual_grades,
    staff_input.import_policies,
    staff_input.import_drafts,
    staff_input.import_versions,
    outputs.import_snapshot,
    outputs.import_output_files,
    outputs.import_gradebook_export,
    outputs.import_sent_scores,
)


def migrate_directory(data_directory: Path) -> None:
    """Build the database of `data_directory` from its legacy files. The caller holds its lock.

    The database takes its place in one rename, once it is verified, so a kill at any point loses
    nothing. Each legacy SQLite file is kept, with KEPT_FILE_SUFFIX. Raise GraderError.
    """
    path = data_directory / DATABASE_FILENAME
    new_path = data_directory / f".{DATABASE_FILENAME}.new"
    for leftover in data_directory.glob(f"{new_path.name}*"):
        leftover.unlink()
    with ExitStack() as stack:
        stack.callback(new_path.unlink, missing_ok=True)
        with ExitStack() as stores:
            service_path = data_directory / SERVICE_DIRECTORY / LEGACY_SERVICE_DATABASE
            service = None
            if service_path.is_file():
                service = stores.enter_context(closing(LegacyStore(service_path)))
            records = _read_records(data_directory, stores, is_served=service is not None)
            with closing(Database(new_path)) as database:
                database.create_schema()
                with database.begin_write() as session:
                    _import_records(session, data_directory, records, service)
                    _verify_database(session, data_directory)
        old_paths = [store.path for store in (service, *(item.store for item in records)) if store]
        if path in old_paths:
            shutil.copyfile(path, _create_kept_file(path))
            old_paths.remove(path)
        os.replace(new_path, path)
    for old_path in old_paths:
        os.replace(old_path, _create_kept_file(old_path))


def _create_kept_file(path: Path) -> Path:
    """Return the path under which `path` is kept, having made both private."""
    path.chmod(0o600)
    kept_path = path.with_name(path.name + KEPT_FILE_SUFFIX)
    kept_path.touch(0o600)
    return kept_path


def _read_records(data_directory: Path, stores: ExitStack, is_served: bool) -> list[LegacyRecord]:
    """Return the record of `data_directory`, or if it `is_served` and has none, of each assignment.

    Their files stay open and locked until `stores` exits.
    """
    if record := _read_directory(data_directory, stores):
        return [record]
    directories = sorted(data_directory.glob("[!.]*/")) if is_served else []
    records = (_read_directory(path, stores) for path in directories if path.is_dir())
    # A copy of an assignment's directory under another name was never served.
    return [record for record in records if record and record.slug == record.directory.name]


def _read_directory(directory: Path, stores: ExitStack) -> LegacyRecord | None:
    """Return the legacy record in `directory`, if any. Its file is open until `stores` exits."""
    path = directory / DATABASE_FILENAME
    database_format = read_database_format(path)
    if database_format >= DATABASE_FORMAT:
        return None
    record = LegacyRecord(directory)
    if database_format:
        record = read_record(stores.enter_context(closing(LegacyStore(path))))
    if record.manifest is None:
        add_results_json(record)
    return record if record.store or record.snapshot else None


def _import_records(
    session: Session, data_directory: Path, records: list[LegacyRecord], service: LegacyStore | None
) -> None:
    """Store `records`, which are in `data_directory`, and the accounts and keys of `service`."""
    now = time.time()
    settings = service.read_fact("Settings", LegacySettings) if service else None
    if settings:
        session.add(ServiceSecretRow(secret_key=settings.secret_key))
    session.add(_create_course_row(records, settings.time_zone if settings else ""))
    accounts = service.read_entries("Account", LegacyAccount) if service else {}
    user_importer = UserImporter(session, accounts, now)
    assignment_ids = {}
    for record in records:
        snapshot = record.snapshot
        assignment = AssignmentRow(
            slug=record.slug,
            title=snapshot.title if snapshot else record.slug,
            fingerprint="",  # see `adoption`
            mastery_threshold=snapshot.mastery_threshold
            if snapshot
            else _DEFAULT_MASTERY_THRESHOLD,
            output_directory=record.directory.relative_to(data_directory).as_posix(),
        )
        session.add(assignment)
        session.flush()
        assignment_ids[record.slug] = assignment.id
        users = user_importer.import_students(record)
        context = ImportContext(session, record, assignment.id, users, user_importer, now)
        for import_step in _IMPORT_STEPS:
            import_step(context)
    if service:
        import_lti(session, service, user_importer.user_ids_by_account_key, assignment_ids, now)


def _create_course_row(records: list[LegacyRecord], time_zone: str) -> CourseRow:
    """Return the course of `records` in `time_zone`. What they do not state is ""."""
    course = CourseRow(title="", directory="", seed_digest="", time_zone=time_zone)
    for record in records:
        if owner := record.owner:
            course.title = owner.course_title
            course.directory = owner.course_directory
            course.seed_digest = owner.seed_digest
        elif record.snapshot:
            course.title = course.title or record.snapshot.course_title
    return course


def _verify_database(session: Session, data_directory: Path) -> None:
    """Raise GraderError unless SQLite finds the new database of `data_directory` consistent."""
    session.flush()
    outcome = session.scalar(text("PRAGMA integrity_check"))
    if outcome != "ok":
        raise GraderError(
            f"{data_directory} could not be upgraded ({outcome}). Nothing was changed."
        )
