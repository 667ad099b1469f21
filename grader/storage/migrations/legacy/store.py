"""Read a legacy SQLite file, whose rows are JSON in the tables `facts` and `entries`."""

import json
import sqlite3
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from grader.errors import GraderError
from grader.storage.database import DamagedDatabaseError

Row = TypeVar("Row")


class LegacyStore:
    """It holds the file's write lock until `close`, so that an older grader cannot add to it."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._connection = sqlite3.connect(path, isolation_level=None, timeout=1)
        try:
            # This folds in the write-ahead log, and fails if a service still has the file open.
            self.query("PRAGMA journal_mode = DELETE")
            self.query("BEGIN IMMEDIATE")
        except GraderError:
            self.close()
            raise

    def close(self) -> None:
        self._connection.close()

    def query(self, statement: str, *parameters: object) -> list[Any]:
        """Return the rows of `statement` with `parameters`. Raise GraderError."""
        try:
            return self._connection.execute(statement, parameters).fetchall()
        except sqlite3.Error as error:
            if "locked" in str(error):
                raise GraderError(
                    f"An older grader is using {self.path}. Stop it, so that this can be upgraded."
                ) from None
            raise DamagedDatabaseError(self.path, error) from None

    def read_fact(self, name: str, row_type: type[Row]) -> Row | None:
        """Return the one `row_type` that is stored under `name`, if there is one."""
        rows = self.query("SELECT data FROM facts WHERE name = ?", name)
        return self.decode(rows[0][0], row_type) if rows else None

    def read_entries(self, kind: str, row_type: type[Row]) -> dict[str, Row]:
        """Return each `row_type` that is stored as `kind`, by its key, oldest first."""
        rows = self.query("SELECT key, data FROM entries WHERE kind = ? ORDER BY id", kind)
        return {self.decode(key, str): self.decode(data, row_type) for key, data in rows}

    def read_table(self, table: str, row_type: type[Row]) -> list[Row]:
        """Return each row of `table` as a `row_type`, oldest first."""
        rows = self.query(f"SELECT data FROM {table} ORDER BY rowid")
        return [self.decode(data, row_type) for (data,) in rows]

    def decode(self, data: bytes, row_type: type[Row]) -> Row:
        """Return the JSON `data` as a `row_type`. Raise DamagedDatabaseError."""
        try:
            # msgspec's own parser refuses the lone surrogates that a file name can have.
            return msgspec.convert(json.loads(data), row_type, str_keys=True)
        except (ValueError, TypeError, msgspec.ValidationError) as error:
            raise DamagedDatabaseError(self.path, error) from None
