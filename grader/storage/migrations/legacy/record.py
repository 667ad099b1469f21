"""Everything that an earlier release stored about one assignment."""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import msgspec

from grader.engine.submission.files import File, Files
from grader.errors import InvalidSubmissionError
from grader.storage.database import DamagedDatabaseError
from grader.storage.migrations.legacy import rows
from grader.storage.migrations.legacy.store import LegacyStore

GRADEBOOK_DESTINATION = "gradebook"
# It begins a list of the pieces between double quotes, each either bytes or the key of a row.
_PIECES_MARKER = b"\xc1"
_FileEntry = tuple[bytes, int, bytes | None, bytes]  # name, size, content, why it is unreadable


@dataclass
class LegacyRecord:
    """Mappings are by student key, which is an identity's key or `row N` and a roster row's key."""

    directory: Path
    store: LegacyStore | None = None  # None if there is only a results.json
    owner: rows.LegacyOwner | None = None
    snapshot: rows.LegacySnapshot | None = None
    manifest: rows.LegacyManifest | None = None
    export: rows.LegacyExport | None = None
    policy: rows.LegacyPolicy | None = None
    roster: rows.LegacyRoster = field(default_factory=rows.LegacyRoster)
    submitters: list[rows.LegacySubmitter] = field(default_factory=list)
    attempts: list[rows.LegacyAttempt] = field(default_factory=list)
    uploads: list[rows.LegacyUpload] = field(default_factory=list)
    overrides: list[rows.LegacyOverride] = field(default_factory=list)
    extensions: dict[str, rows.LegacyExtension] = field(default_factory=dict)
    drafts: dict[str, rows.LegacyDraft] = field(default_factory=dict)
    allocations: dict[str, rows.LegacyAllocation] = field(default_factory=dict)
    version_list: rows.LegacyVersionList | None = None
    issued_versions: rows.LegacyIssuedVersions | None = None
    manual_grades: dict[str, rows.LegacyManualGrade] = field(default_factory=dict)  # by answer key
    comments: dict[str, rows.LegacyComment] = field(default_factory=dict)  # by their id
    rubric_changes: list[rows.LegacyRubricChange] = field(default_factory=list)
    fetched_attempts: rows.LegacyFetchedAttempts | None = None
    # By destination, and then by student key.
    sent_scores: dict[str, dict[str, rows.LegacySentScores]] = field(default_factory=dict)

    @property
    def slug(self) -> str:
        """The assignment's id, or "" if no run has finished."""
        source = self.owner or self.snapshot
        return source.slug if source else ""

    def read_files(self, files_key: str) -> Files:
        """Return the files that are stored under `files_key`. Raise DamagedDatabaseError."""
        assert self.store
        try:
            packed = _read_packed_files(self.store, files_key)
            entries = msgspec.msgpack.decode(packed, type=list[_FileEntry])
        except (IndexError, msgspec.DecodeError) as error:
            raise DamagedDatabaseError(self.store.path, error) from None
        return {
            name.decode(errors="surrogatepass"): File(size, partial(_get_content, content, reason))
            for name, size, content, reason in entries
        }


def read_record(store: LegacyStore) -> LegacyRecord:
    """Return the contents of `store`, which is a record.sqlite in format 1 or 2."""
    sent_scores: dict[str, dict[str, rows.LegacySentScores]] = defaultdict(dict)
    for destination, key, data in store.query("SELECT place, key, data FROM sent ORDER BY rowid"):
        sent_scores[destination][store.decode(key, str)] = store.decode(data, rows.LegacySentScores)
    return LegacyRecord(
        directory=store.path.parent,
        store=store,
        owner=store.read_fact("Owner", rows.LegacyOwner),
        snapshot=store.read_fact("Published", rows.LegacySnapshot),
        manifest=store.read_fact("Written", rows.LegacyManifest),
        export=store.read_fact("Export", rows.LegacyExport),
        policy=store.read_fact("Terms", rows.LegacyPolicy),
        roster=store.read_fact("Roster", rows.LegacyRoster) or rows.LegacyRoster(),
        submitters=store.read_table("senders", rows.LegacySubmitter),
        attempts=_read_attempts(store),
        uploads=list(store.read_entries("Received", rows.LegacyUpload).values()),
        overrides=store.read_table("decisions", rows.LegacyOverride),
        extensions=store.read_entries("Extension", rows.LegacyExtension),
        drafts=store.read_entries("Draft", rows.LegacyDraft),
        allocations=store.read_entries("Dealt", rows.LegacyAllocation),
        version_list=store.read_fact("VersionList", rows.LegacyVersionList),
        issued_versions=store.read_fact("HandedOut", rows.LegacyIssuedVersions),
        manual_grades=store.read_entries("HandMark", rows.LegacyManualGrade),
        comments=store.read_entries("Comment", rows.LegacyComment),
        rubric_changes=list(store.read_entries("RubricChange", rows.LegacyRubricChange).values()),
        fetched_attempts=store.read_fact("Fetched", rows.LegacyFetchedAttempts),
        sent_scores=dict(sent_scores),
    )


def _read_attempts(store: LegacyStore) -> list[rows.LegacyAttempt]:
    """Return the attempts in `store`, oldest first, each with its exercise results."""
    if store.query("PRAGMA user_version") == [(1,)]:
        return store.read_table("attempts", rows.LegacyAttempt)
    exercises_by_key = store.read_entries("ExerciseMark", rows.LegacyExerciseResult)
    attempts = []
    for attempt, keys in store.read_table("attempts", tuple[rows.LegacyAttempt, list[str]]):
        if not exercises_by_key.keys() >= set(keys):
            raise DamagedDatabaseError(store.path, "an exercise's result is missing")
        attempt.result.exercises += [exercises_by_key[key] for key in keys]
        attempts.append(attempt)
    return attempts


def _read_packed_files(store: LegacyStore, key: str) -> bytes:
    """Return the row `key` of `works` in `store`, joined if it is stored in pieces."""
    stored = bytes(store.query("SELECT files FROM works WHERE key = ?", key)[0][0])
    if not stored.startswith(_PIECES_MARKER):
        return stored
    pieces = msgspec.msgpack.decode(stored.removeprefix(_PIECES_MARKER))
    return b'"'.join(
        _read_packed_files(store, piece) if isinstance(piece, str) else piece for piece in pieces
    )


def _get_content(content: bytes | None, reason: bytes) -> bytes:
    if content is None:
        raise InvalidSubmissionError(reason.decode(errors="surrogatepass"))
    return content
