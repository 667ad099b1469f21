"""The ledger's rows for one Canvas assignment, addressed by Canvas's user ids."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from sqlalchemy import select, update

from grader.errors import GraderError
from grader.gradebook.record import StudentRecord
from grader.lms.canvas.state import (
    PostState,
    get_last_output_directory,
    save_last_output_directory,
)
from grader.model.lms import DestinationKind, Lms
from grader.model.people import Identity, Person
from grader.services.catalog import AssignmentContent
from grader.services.grades.class_grades import list_student_ids
from grader.services.grades.override_file import OVERRIDE_FILE_NAME
from grader.services.grades.records import iter_records
from grader.services.lms.sent_scores import (
    SentScores,
    get_or_create_line_item,
    get_or_create_sync_ids,
    load_scores_by_sync_id,
    replace_scores,
)
from grader.services.locations import find_data_directory
from grader.services.offering import Offering
from grader.services.renames import find_assignment_row
from grader.services.transaction import Transaction
from grader.storage.migrations.canvas_ledger import read_legacy_ledger
from grader.storage.people import get_namespace, get_roster_namespace
from grader.storage.schema.lms import GradeSyncRow, LineItemRow
from grader.storage.schema.overrides import OverrideRow
from grader.storage.schema.people import ExternalIdentityRow
from grader.util.locks import lock_directory
from grader.util.paths import DATABASE_FILENAME

# A lock apart from the output directory's, which stays free between passes for `grader grade`.
_LOCK_DIRECTORY = ".canvas"


class CanvasLedger:
    """What was fetched from and posted to `destination`, for the assignment `content`.

    The caller holds the Canvas lock of `output_directory`, so nothing else writes these rows.
    """

    def __init__(
        self,
        offering: Offering,
        content: AssignmentContent,
        destination: str,
        state_directory: Path,
        output_directory: Path,
    ) -> None:
        self.offering = offering
        self.output_directory = output_directory
        self.fetched_attempt_numbers: dict[int, int] = {}
        self._content = content
        self._destination = destination
        self._state_directory = state_directory
        self._states: dict[int, PostState] = {}
        self._inherited_states: dict[int, PostState] = {}  # from elsewhere, and not yet stored
        self._user_ids: dict[int, int] = {}
        self._enrolled_user_ids: set[int] = set()
        self.reload()

    def reload(self) -> None:
        """Read the users and the ledger again, since staff may have merged or removed users."""
        with self.offering.begin_read() as transaction:
            self._user_ids = _load_user_ids(transaction)
            self._enrolled_user_ids = set(list_student_ids(transaction))
            assignment_row = find_assignment_row(transaction, self._content.files)
            query = (
                select(GradeSyncRow)
                .join(LineItemRow)
                .filter_by(kind=DestinationKind.CANVAS_API, url=self._destination)
                .filter_by(assignment_id=assignment_row.id if assignment_row else None)
            )
            rows = {row.user_id: row for row in transaction.session.scalars(query)}
            scores = load_scores_by_sync_id(transaction, [row.id for row in rows.values()])
            self._states, self.fetched_attempt_numbers = {}, {}
            for canvas_id, user_id in self._user_ids.items():
                if row := rows.get(user_id):
                    self._states[canvas_id] = _convert_row(row, scores[row.id])
                    if row.fetched_attempt_number:
                        self.fetched_attempt_numbers[canvas_id] = row.fetched_attempt_number

    def get_state(self, canvas_id: int) -> PostState:
        return self._inherited_states.get(canvas_id) or self._states.get(canvas_id, PostState())

    def list_states(self) -> dict[int, PostState]:
        """Return the stored state of each Canvas user who was sent anything."""
        return {key: state for key, state in self._states.items() if state != PostState()}

    def inherit_states(self, states: Mapping[int, PostState]) -> None:
        """Use `states` in place of the stored ones, and store them once their users exist."""
        self._inherited_states.update(states)

    def is_enrolled(self, canvas_id: int) -> bool:
        return self._user_ids.get(canvas_id) in self._enrolled_user_ids

    def save_state(self, canvas_id: int, state: PostState) -> None:
        with self.offering.begin_write() as transaction:
            self._write_states(transaction, {canvas_id: state})

    def record_import(self, attempt_numbers: Mapping[int, int]) -> None:
        """Record that `attempt_numbers`, by Canvas user id, are imported, and their users exist."""
        with self.offering.begin_write() as transaction:
            self._user_ids = _load_user_ids(transaction)
            self._enrolled_user_ids = set(list_student_ids(transaction))
            inherited_ids = self._inherited_states.keys() & self._user_ids.keys()
            self._write_states(transaction, {key: self.get_state(key) for key in inherited_ids})
            changed_ids = [
                canvas_id
                for canvas_id, number in attempt_numbers.items()
                if number != self.fetched_attempt_numbers.get(canvas_id)
                if canvas_id in self._user_ids
            ]
            rows = [
                {"id": sync_id, "fetched_attempt_number": attempt_numbers[canvas_id]}
                for canvas_id, sync_id in self._get_sync_ids(transaction, changed_ids).items()
            ]
            if rows:
                transaction.session.execute(update(GradeSyncRow), rows)
        self.fetched_attempt_numbers = dict(attempt_numbers)
        save_last_output_directory(self._state_directory, self.output_directory)

    def load_records(self, canvas_ids: Sequence[int]) -> dict[int, StudentRecord]:
        """Return the record of each of `canvas_ids` who has a grade and is not excluded."""
        known_ids = [canvas_id for canvas_id in canvas_ids if canvas_id in self._user_ids]
        user_ids = [self._user_ids[canvas_id] for canvas_id in known_ids]
        with self.offering.begin_read() as transaction:
            assignment = transaction.get_assignment(self._content.compiled.id)
            records = zip(known_ids, iter_records(transaction, assignment, user_ids), strict=True)
            return {key: item for key, item in records if item.has_grade and not item.exclusion}

    def _write_states(self, transaction: Transaction, states: Mapping[int, PostState]) -> None:
        """Store `states`, by Canvas user id."""
        for canvas_id, sync_id in self._get_sync_ids(transaction, list(states)).items():
            state, row = states[canvas_id], transaction.session.get_one(GradeSyncRow, sync_id)
            row.lms_attempt_number = state.attempt_number
            row.comment = state.comment_id
            row.is_final = state.is_final
            row.was_visible = state.was_visible
            row.is_legacy_post = state.is_legacy
            replace_scores(transaction, {sync_id: SentScores(state.points)})
            self._states[canvas_id] = state
            self._inherited_states.pop(canvas_id, None)

    def _get_sync_ids(self, transaction: Transaction, canvas_ids: Sequence[int]) -> dict[int, int]:
        """Return the id of the `grade_sync` row of each of `canvas_ids`, which may be new."""
        assignment = transaction.get_assignment(self._content.compiled.id)
        line_item_id = get_or_create_line_item(
            transaction, assignment.id, DestinationKind.CANVAS_API, self._destination
        )
        user_ids = [self._user_ids[canvas_id] for canvas_id in canvas_ids]
        sync_ids = get_or_create_sync_ids(transaction, line_item_id, user_ids)
        return {canvas_id: sync_ids[self._user_ids[canvas_id]] for canvas_id in canvas_ids}


@contextmanager
def open_canvas_ledger(
    state_directory: Path,
    output_directory: Path | None,
    content: AssignmentContent,
    destination: str,
) -> Iterator[CanvasLedger]:
    """Lock and yield the ledger of `output_directory`, or for None of the last one that was used.

    It inherits the posts to `destination` from that last one, and from a posted.json in
    `state_directory`. Raise GraderError if the last output directory is needed but gone, or has
    overrides for `content` that the new one lacks.
    """
    state_directory.mkdir(parents=True, exist_ok=True, mode=0o700)
    last_directory = get_last_output_directory(state_directory).resolve()
    if output_directory is None and not last_directory.is_dir():
        raise GraderError(f"The results were last in {last_directory}, which is gone. Give --out.")
    directory = output_directory.resolve() if output_directory else last_directory
    last_database_path = find_data_directory(last_directory) / DATABASE_FILENAME
    previous_states = {}
    if directory != last_directory and last_directory.is_dir() and last_database_path.is_file():
        with _open_ledger(content, destination, state_directory, last_directory) as previous:
            if _has_overrides(previous, content) and not (directory / OVERRIDE_FILE_NAME).exists():
                raise GraderError(
                    f"This assignment has overrides in {last_directory}, which {directory} lacks. "
                    "Move that whole folder there, or leave out --out."
                )
            previous_states = previous.list_states()
    with _open_ledger(content, destination, state_directory, directory) as ledger:
        stored_states = ledger.list_states()
        legacy_states = {
            canvas_id: PostState(
                tuple(post.grades),
                post.attempt,
                is_final=post.final,
                is_legacy=bool(post.fingerprint),
            )
            for canvas_id, post in read_legacy_ledger(state_directory).items()
            if canvas_id not in stored_states
        }
        ledger.inherit_states(legacy_states | previous_states)
        if not previous_states:  # or else once they are stored, so that a failed run loses none
            save_last_output_directory(state_directory, directory)
        yield ledger


@contextmanager
def _open_ledger(
    content: AssignmentContent, destination: str, state_directory: Path, directory: Path
) -> Iterator[CanvasLedger]:
    """Lock the output directory `directory` against other Canvas runs, and yield its ledger."""
    directory.mkdir(parents=True, exist_ok=True, mode=0o700)
    with (
        lock_directory(directory / _LOCK_DIRECTORY),
        closing(Offering(find_data_directory(directory), content.files.course.root)) as offering,
    ):
        yield CanvasLedger(offering, content, destination, state_directory, directory)


def _has_overrides(ledger: CanvasLedger, content: AssignmentContent) -> bool:
    """Return whether the offering of `ledger` has an active override for `content`."""
    with ledger.offering.begin_read() as transaction:
        row = find_assignment_row(transaction, content.files)
        query = select(OverrideRow.id).filter_by(assignment_id=row and row.id, withdrawn_at=None)
        return transaction.session.scalar(query.limit(1)) is not None


def _load_user_ids(transaction: Transaction) -> dict[int, int]:
    """Return the id of each user who is known from Canvas, by Canvas's id."""
    identity = Identity(Lms.CANVAS, Person(""))
    user_ids = {}
    # The identity under which work was submitted comes last, so it prevails.
    for namespace in (get_roster_namespace(identity, ""), get_namespace(identity, "")):
        query = select(ExternalIdentityRow.value, ExternalIdentityRow.user_id)
        for value, user_id in transaction.session.execute(query.filter_by(namespace=namespace)):
            if user_id and value.isdecimal():
                user_ids[int(value)] = user_id
    return user_ids


def _convert_row(row: GradeSyncRow, scores: SentScores) -> PostState:
    return PostState(
        points=scores.points,
        attempt_number=row.lms_attempt_number,
        comment_id=row.comment,
        is_final=row.is_final,
        was_visible=row.was_visible,
        is_legacy=row.is_legacy_post,
    )
