"""Open a course offering's SQLite file, and run transactions on it."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from json import JSONDecodeError
from pathlib import Path
from typing import Any

from sqlalchemy import URL, create_engine, event, text
from sqlalchemy.exc import DatabaseError, IntegrityError, OperationalError
from sqlalchemy.orm import Session

from grader.errors import GraderError
from grader.storage.schema import Base

# SQLite's `user_version`, by which a release that knows only formats 1 and 2 refuses the file.
DATABASE_FORMAT = 3
SCHEMA_REVISION = "0002"  # the head of the Alembic revisions
BUSY_TIMEOUT_SECONDS = 120
_INVALID_ENUM_PHRASE = "not among the defined enum values"  # SQLAlchemy raises a plain LookupError


class DamagedDatabaseError(GraderError):
    def __init__(self, path: Path, cause: object) -> None:
        super().__init__(f"{path} is damaged ({cause}). Put a backup in its place.")


class Database:
    """Any thread or process may use the file. SQLite lets one of them write at a time."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.engine = create_engine(
            URL.create("sqlite", database=str(path)),
            # With no isolation level the driver starts no transaction, so `begin` can choose how.
            connect_args={"timeout": BUSY_TIMEOUT_SECONDS, "isolation_level": None},
            max_overflow=-1,
        )
        event.listen(self.engine, "connect", _configure_connection)
        # SQLite polls for its write lock with growing sleeps, so our threads queue here instead.
        self._write_queue = threading.Lock()
        self._uses_write_ahead_log = False

    def close(self) -> None:
        """Close the connections, and fold the write-ahead log into the file if nobody uses it."""
        self.engine.dispose()
        if self._uses_write_ahead_log:
            with suppress(GraderError):
                self._run_pragmas("busy_timeout = 0", "journal_mode = DELETE")
            self.engine.dispose()

    def create_schema(self) -> None:
        """Create the current schema in this file, which is readable by its owner alone."""
        self.path.touch(mode=0o600)
        with self.begin_write() as session:
            if session.scalar(text("PRAGMA user_version")) == DATABASE_FORMAT:
                return  # another process was first
            Base.metadata.create_all(session.connection())
            # This is Alembic's `stamp`, without the time that importing Alembic takes.
            session.execute(text("CREATE TABLE alembic_version (version_num TEXT PRIMARY KEY)"))
            session.execute(text(f"INSERT INTO alembic_version VALUES ('{SCHEMA_REVISION}')"))
            session.execute(text(f"PRAGMA user_version = {DATABASE_FORMAT}"))

    def write_copy(self, path: Path) -> None:
        """Write one snapshot of the database to the new file `path`, which is private."""
        path.touch(mode=0o600)
        with self._translate_errors(), self.engine.connect() as connection:
            connection.exec_driver_sql("VACUUM INTO ?", (str(path),))

    def enable_write_ahead_log(self) -> None:
        """Let readers and the writer run at once until `close`. This needs a local disk."""
        self._run_pragmas("journal_mode = WAL")
        self._uses_write_ahead_log = True

    @contextmanager
    def begin_read(self) -> Iterator[Session]:
        """Yield a session that sees one snapshot, and is rolled back at the end."""
        with self._translate_errors(), Session(self.engine) as session:
            session.execute(text("BEGIN"))
            yield session

    @contextmanager
    def begin_write(self) -> Iterator[Session]:
        """Yield a session that holds the write lock, and commit it unless the body raises."""
        with self._write_queue, self._translate_errors(), Session(self.engine) as session:
            session.execute(text("BEGIN IMMEDIATE"))
            yield session
            session.commit()

    def _run_pragmas(self, *pragmas: str) -> None:
        with self._translate_errors(), self.engine.connect() as connection:
            for pragma in pragmas:
                connection.exec_driver_sql(f"PRAGMA {pragma}")

    @contextmanager
    def _translate_errors(self) -> Iterator[None]:
        """Raise a GraderError that names the file in place of an error from SQLite or a row."""
        try:
            yield
        except OperationalError as error:  # such as a full disk
            raise GraderError(f"{self.path} cannot be used: {error.orig}.") from error
        except IntegrityError:  # a bug in the caller, not damage
            raise
        except DatabaseError as error:
            raise DamagedDatabaseError(self.path, error.orig) from error
        except JSONDecodeError as error:  # in a column that holds JSON
            raise DamagedDatabaseError(self.path, error) from error
        except LookupError as error:
            if _INVALID_ENUM_PHRASE not in str(error):
                raise
            raise DamagedDatabaseError(self.path, error) from error


def read_database_format(path: Path) -> int:
    """Return the format of the SQLite file at `path`, or 0 if it is missing or empty.

    Raise GraderError if it is damaged, or another program's.
    """
    if not path.is_file():
        return 0
    try:
        with closing(sqlite3.connect(path, timeout=BUSY_TIMEOUT_SECONDS)) as connection:
            database_format, table_count = connection.execute(
                "SELECT user_version, (SELECT count(*) FROM sqlite_master) FROM pragma_user_version"
            ).fetchone()
    except sqlite3.OperationalError as error:
        raise GraderError(f"{path} cannot be used: {error}.") from None
    except sqlite3.Error as error:
        raise DamagedDatabaseError(path, error) from None
    if table_count and not database_format:
        raise GraderError(f"{path} was not written by this grader.")
    return int(database_format)


def _configure_connection(connection: sqlite3.Connection, _record: Any) -> None:
    connection.execute("PRAGMA foreign_keys = ON")
    connection.execute("PRAGMA synchronous = FULL")  # an acknowledged upload survives power loss
