"""One term of a course: its database, and the transactions that every operation runs in."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from grader.services.actors import SYSTEM_ACTOR, Actor
from grader.services.catalog import Catalog
from grader.services.grades.grade_refresh import has_invalidated_grades, refresh_grades
from grader.services.transaction import Transaction
from grader.storage.migrations.upgrade import open_database
from grader.storage.terms import find_term_end, protect_ended_term

# A change for a whole class recomputes this many grades in each transaction. The pause between two
# lets a waiting upload take the write lock.
REFRESH_BATCH_SIZE = 50
_REFRESH_PAUSE_SECONDS = 0.002


class Offering:
    """Any number of threads and processes may have the same `data_directory` open."""

    def __init__(
        self,
        data_directory: Path,
        course_directory: Path | None = None,
        clock: Callable[[], float] = time.time,
    ) -> None:
        """Open the database in `data_directory`, creating or migrating it if need be."""
        self.data_directory = data_directory
        self.catalog = Catalog(course_directory)
        self.clock = clock
        self.database = open_database(data_directory)

    def close(self) -> None:
        self.database.close()

    def has_ended(self) -> bool:
        """Return whether this term has ended, and so is read-only."""
        with self.database.begin_read() as session:
            return find_term_end(session) is not None

    @contextmanager
    def begin_read(self, actor: Actor = SYSTEM_ACTOR) -> Iterator[Transaction]:
        """Yield a transaction for `actor` that sees one snapshot and changes nothing."""
        with self.database.begin_read() as session:
            yield Transaction(session, self.catalog, actor, self.clock())

    @contextmanager
    def begin_write(
        self, actor: Actor = SYSTEM_ACTOR, *, may_change_ended_term: bool = False
    ) -> Iterator[Transaction]:
        """Yield a transaction for `actor` that commits unless the body raises. Do not nest it.

        The grades that it invalidated are recomputed before it commits. Those past
        REFRESH_BATCH_SIZE are recomputed in further transactions, before the block is left.
        In an ended term a write raises PermissionDeniedError, unless `may_change_ended_term`.
        """
        with self.database.begin_write() as session:
            if not may_change_ended_term:
                protect_ended_term(session)
            transaction = Transaction(session, self.catalog, actor, self.clock())
            yield transaction
            if actor.is_preview:
                session.rollback()
                return
            if transaction.invalidation_count:
                refresh_grades(transaction, min(transaction.invalidation_count, REFRESH_BATCH_SIZE))
        if transaction.invalidation_count:
            self.refresh_remaining_grades()

    @contextmanager
    def begin_dry_run(self, actor: Actor = SYSTEM_ACTOR) -> Iterator[Transaction]:
        """Yield a write transaction for `actor` that is always rolled back. Do not nest it."""
        with self.database.begin_write() as session:
            yield Transaction(session, self.catalog, actor, self.clock())
            session.rollback()

    def refresh_remaining_grades(self) -> None:
        """Recompute every invalidated grade, including those that a killed process left."""
        while True:
            with self.begin_read() as transaction:
                if not has_invalidated_grades(transaction):
                    return
            time.sleep(_REFRESH_PAUSE_SECONDS)
            with self.begin_write() as transaction:
                refresh_grades(transaction, REFRESH_BATCH_SIZE)
