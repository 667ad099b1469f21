"""Store and load the files of submissions. Equal contents are stored once."""

import hashlib
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any, NamedTuple

from sqlalchemy import Row, select
from sqlalchemy.dialects.sqlite import insert
from sqlalchemy.orm import Session

from grader.engine.submission.files import File, Files
from grader.engine.submission.upload import MAX_UPLOAD_BYTES, MAX_ZIP_BYTES
from grader.errors import InvalidSubmissionError
from grader.storage.bulk import CHUNK_SIZE, insert_rows, iter_chunks
from grader.storage.schema.submissions import BlobRow, BlobSegmentRow, SubmissionFileRow

_MIN_SHARED_SEGMENT_BYTES = 2**16
_MAX_QUOTE_COUNT = 50_000
_MAX_BATCH_BYTES = 2**23


class StoredFile(NamedTuple):
    name: str
    size: int
    blob_sha256: str | None
    read_error: str  # why it has no blob


def store_blobs(session: Session, uploads: Iterable[Files]) -> list[list[StoredFile]]:
    """Store the contents of `uploads`, and return the files of each, for `attach_files`.

    A file that is past the upload limits, or cannot be read, gets a `read_error` and no blob.
    """
    contents: dict[str, bytes] = {}
    stored_uploads = [_read_upload(files, contents) for files in uploads]
    blobs: dict[str, bytes | None] = {}
    segment_rows = []
    for sha256, content in contents.items():
        segments = _split_segments(content)
        if len(segments) == 1:
            blobs[sha256] = content
            continue
        blobs[sha256] = None
        for position, segment in enumerate(segments):
            segment_sha256 = hashlib.sha256(segment).hexdigest()
            blobs[segment_sha256] = segment
            segment_rows.append(
                {"blob_sha256": sha256, "position": position, "segment_sha256": segment_sha256}
            )
    blob_rows = [{"sha256": sha256, "content": content} for sha256, content in blobs.items()]
    for table, rows in ((BlobRow, blob_rows), (BlobSegmentRow, segment_rows)):
        if rows:
            session.connection().execute(insert(table).on_conflict_do_nothing(), rows)
    return stored_uploads


def compute_files_digest(files: Sequence[StoredFile]) -> str:
    """Return a digest of the names and contents of `files`."""
    return hashlib.sha256(ascii(sorted(map(tuple, files))).encode()).hexdigest()


def attach_files(session: Session, files_by_submission_id: dict[int, list[StoredFile]]) -> None:
    """Record that each submission in `files_by_submission_id` consists of those files."""
    rows = [
        {"submission_id": submission_id, "position": position, **file._asdict()}
        for submission_id, files in files_by_submission_id.items()
        for position, file in enumerate(files)
    ]
    insert_rows(session, SubmissionFileRow, rows)


def load_files(session: Session, submission_id: int) -> Files:
    """Return the files of `submission_id`, read into memory."""
    return load_file_batch(session, [submission_id])[submission_id]


def load_file_batch(session: Session, submission_ids: Sequence[int]) -> dict[int, Files]:
    """Return the files of the leading `submission_ids`, read into memory, by submission id.

    The batch has the first id, and ends at CHUNK_SIZE ids or once it reaches _MAX_BATCH_BYTES.
    """
    rows_by_id: dict[int, list[Row[Any]]] = {key: [] for key in submission_ids[:CHUNK_SIZE]}
    for row in session.execute(
        select(SubmissionFileRow.__table__)
        .where(SubmissionFileRow.submission_id.in_(rows_by_id))
        .order_by(SubmissionFileRow.submission_id, SubmissionFileRow.position)
    ):
        rows_by_id[row.submission_id].append(row)
    batch, byte_count = {}, 0
    for submission_id, rows in rows_by_id.items():
        batch[submission_id] = rows
        byte_count += sum(row.size for row in rows)
        if byte_count >= _MAX_BATCH_BYTES:
            break
    digests = {row.blob_sha256 for rows in batch.values() for row in rows if row.blob_sha256}
    blobs = _load_blobs(session, sorted(digests))
    return {
        submission_id: {
            row.name: File(
                row.size, partial(_get_content, blobs.get(row.blob_sha256), row.read_error)
            )
            for row in rows
        }
        for submission_id, rows in batch.items()
    }


def _read_upload(files: Files, contents: dict[str, bytes]) -> list[StoredFile]:
    """Describe each of `files`, and add what can be read to `contents`, by its SHA-256."""
    stored_files = []
    remaining_bytes = MAX_UPLOAD_BYTES + MAX_ZIP_BYTES
    for name, file in files.items():
        max_bytes = MAX_ZIP_BYTES if name.lower().endswith(".zip") else MAX_UPLOAD_BYTES
        if file.size > min(remaining_bytes, max_bytes):
            stored_files.append(StoredFile(name, file.size, None, f"{name} is too large."))
            continue
        remaining_bytes -= file.size
        try:
            content = file.read()
        except InvalidSubmissionError as error:
            stored_files.append(StoredFile(name, file.size, None, str(error)))
            continue
        sha256 = hashlib.sha256(content).hexdigest()
        contents[sha256] = content
        stored_files.append(StoredFile(name, file.size, sha256, ""))
    return stored_files


def _split_segments(content: bytes) -> list[bytes]:
    """Split `content` around each very long quoted string.

    Every notebook from a kit holds the self-check as one such string, which is then stored once.
    """
    if len(content) <= _MIN_SHARED_SEGMENT_BYTES or content.count(b'"') > _MAX_QUOTE_COUNT:
        return [content]
    segments = []
    segment_start = offset = 0
    for piece in content.split(b'"'):
        if len(piece) > _MIN_SHARED_SEGMENT_BYTES:
            segments += [content[segment_start:offset], piece]
            segment_start = offset + len(piece)
        offset += len(piece) + 1
    segments.append(content[segment_start:])
    return [segment for segment in segments if segment]


def _load_blobs(session: Session, digests: Sequence[str]) -> dict[str, bytes]:
    """Return the content of each of `digests`, with the segments of a split one joined."""
    contents = {}
    for chunk in iter_chunks(digests):
        rows = session.execute(
            select(BlobRow.sha256, BlobRow.content).where(BlobRow.sha256.in_(chunk))
        )
        segment_digests: dict[str, list[str]] = {}
        for sha256, content in rows:
            if content is None:
                segment_digests[sha256] = []
            else:
                contents[sha256] = content
        if not segment_digests:
            continue
        for sha256, segment_sha256 in session.execute(
            select(BlobSegmentRow.blob_sha256, BlobSegmentRow.segment_sha256)
            .where(BlobSegmentRow.blob_sha256.in_(segment_digests))
            .order_by(BlobSegmentRow.blob_sha256, BlobSegmentRow.position)
        ):
            segment_digests[sha256].append(segment_sha256)
        segments = _load_blobs(session, sorted(set().union(*segment_digests.values())))
        for sha256, own_digests in segment_digests.items():
            contents[sha256] = b"".join(segments[digest] for digest in own_digests)
    return contents


def _get_content(content: bytes | None, read_error: str) -> bytes:
    if content is None:
        raise InvalidSubmissionError(read_error)
    return content
