"""Alembic runs this file to apply or generate revisions, in the caller's transaction."""

from alembic import context

from grader.storage.schema import Base

context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=Base.metadata,
    render_as_batch=True,  # SQLite alters a table by copying it
)
context.run_migrations()
