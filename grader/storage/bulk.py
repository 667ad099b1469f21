"""Read and write many rows at once."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypeVar

from sqlalchemy import func, insert, select
from sqlalchemy.orm import InstrumentedAttribute, Session

from grader.storage.schema import Base

Item = TypeVar("Item")

CHUNK_SIZE = 200  # ids in one `IN` clause, which also bounds the rows that are in memory


def iter_chunks(items: Sequence[Item]) -> Iterator[Sequence[Item]]:
    """Yield `items` in slices of at most CHUNK_SIZE."""
    for start in range(0, len(items), CHUNK_SIZE):
        yield items[start : start + CHUNK_SIZE]


def insert_rows(session: Session, table: type[Base], rows: Sequence[Mapping[str, Any]]) -> None:
    """Insert `rows`, which all have the same keys, into `table` without creating ORM objects."""
    if rows:
        session.flush()
        session.connection().execute(insert(table), list(rows))


def get_next_id(session: Session, id_column: InstrumentedAttribute[int]) -> int:
    """Return the first of the unused values of `id_column`. `session` holds the write lock."""
    return (session.scalar(select(func.max(id_column))) or 0) + 1
